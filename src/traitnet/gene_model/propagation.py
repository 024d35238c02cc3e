"""Belief propagation over the genes that may matter, with scans of the rest in between."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Floats, Ints
from traitnet.gene_model import messages
from traitnet.gene_model.counts import sigmoid
from traitnet.gene_model.messages import Gene, GeneEvidence
from traitnet.gene_model.priors import Sparsity
from traitnet.gene_model.status import StatusModel

TOLERANCE, MOST_SWEEPS, MOST_SCANS = 1e-3, 200, 7
_FEWEST_ACTIVE, _MOST_ACTIVE, _WORTH_ACTIVATING = 100, 1000, 0.1
_IMAGINARY_GENES = 20  # how firmly the prior on modes holds
_CHUNK = 16  # genes whose tables are held at once


class GeneModel(NamedTuple):
    evidence: GeneEvidence
    status: StatusModel
    modes: Floats  # (strengths, profiles)
    sparsity: Sparsity
    log_support: Floats  # (genes, strengths): evidence from mean shifts, for modes of profile 0


class Belief(NamedTuple):
    """About one gene, given that it is causal."""

    log_bf: float
    modes: Floats
    harmful: Floats  # by variant
    hits: Floats  # as in `Gene`
    message: Floats


class Propagation:
    """The state of one fit. Inactive genes send the message "no hit"."""

    def __init__(self, model: GeneModel) -> None:
        self.model, self.status, self.modes = model, model.status, model.modes
        evidence, n = model.evidence, len(model.status.status)
        most, shape = int(np.diff(evidence.first_variant).max()), model.modes.shape
        spaces = (2, n), (*shape, most), shape, shape, (3, n)
        self._gene = Gene(*map(np.empty, spaces))
        self._log_b = np.zeros((len(evidence.row), *shape))
        self.active: Ints = np.arange(0)
        self._messages = np.zeros((0, 2, n))
        self.sweeps = self.scans = 0
        self.converged = False
        self.scan()
        self.log_bf_alone = self.log_bf

    def run(self) -> None:
        """Settle the likeliest genes and scan the rest, in turn, until no other gene is waiting."""
        while self.scans < MOST_SCANS and not self.converged:
            count = min(max(_FEWEST_ACTIVE, int(4 * self.pip.sum())), _MOST_ACTIVE)
            self.activate(np.argsort(-self.log_odds - self.log_bf, kind="stable")[:count])
            settled = self.settle(TOLERANCE, learn=True)
            self.scan()
            waiting = np.delete(self.pip, self.active).max(initial=0) >= _WORTH_ACTIVATING
            self.converged = settled and not waiting

    def scan(self) -> None:
        """Weigh each inactive gene against the hits of the active ones."""
        self._listen(self.table_without(np.arange(0)))
        inactive = np.delete(np.arange(len(self._log_b)), self.active)
        messages.scan(self.model.evidence, inactive, self._gene, self._log_b)
        self.scans += 1
        self._weigh()

    def activate(self, genes: Ints) -> None:
        """Make these the genes that send messages. Those that were active keep theirs."""
        held = dict(zip(self.active.tolist(), self._messages, strict=True))
        self.active, self._messages = genes, np.zeros((len(genes), *self._messages.shape[1:]))
        for g, message in zip(genes.tolist(), self._messages, strict=True):
            message[:] = held.get(g, 0)

    def settle(self, tolerance: float, learn: bool) -> bool:
        """Sweep until nothing moves. Returns whether that was reached."""
        log_odds, pace, drift = self.log_odds, 1.0, 0.0
        for _ in range(MOST_SWEEPS):
            pip, status = self.pip, self.status
            # A higher prior gives more hits, which lowers every gene's evidence and so the prior.
            # That can swing for ever, unless the prior moves by less after each turn.
            before, drift = drift, float((self.log_odds - log_odds).mean())
            pace = max(pace / 2, 0.05) if before * drift < 0 else min(pace * 1.2, 1.0)
            log_odds = log_odds + pace * (self.log_odds - log_odds)
            moved, sums = self._sweep(log_odds)
            if learn:
                self.status = status.improved(sums)
                counts = _IMAGINARY_GENES * self.model.modes
                counts = counts + np.tensordot(pip, self.mode_shares, 1)
                self.modes = counts / counts.sum()
            self._weigh()
            steps = self.pip - pip, self.status.coefficients - status.coefficients
            moved = max(moved, abs(self.status.effect - status.effect))
            if max(moved, *(abs(step).max() for step in steps)) < tolerance:
                return True
        return False

    def table_without(self, genes: Ints) -> Floats:
        """(sums, people): P(status | a sum), averaged over the hits of all other active genes."""
        return absorbed(self.status.table(), *self._messages[~np.isin(self.active, genes)])

    def tables(self, genes: Ints) -> Iterator[tuple[int, Floats]]:
        """Each of these genes with `table_without` it, by halving."""
        sent = dict(zip(self.active.tolist(), self._messages, strict=True))

        def halves(table: Floats, some: list[int]) -> Iterator[tuple[int, Floats]]:
            if len(some) < 2:
                yield from ((g, table) for g in some)
                return
            left, right = some[: len(some) // 2], some[len(some) // 2 :]
            for half, others in ((left, right), (right, left)):
                yield from halves(absorbed(table, *(sent[g] for g in others if g in sent)), half)

        return halves(self.table_without(genes), genes.tolist())

    def belief(self, g: int, table: Floats, evidence: GeneEvidence | None = None) -> Belief:
        """About a gene whose own hits are not in the table."""
        evidence, gene = evidence or self.model.evidence, self._gene
        self._listen(table)
        log_bf = messages.believe(evidence, g, gene, self._log_priors(np.array([g]))[0], np.inf)
        message = np.zeros_like(gene.ratios)
        messages.send(gene, message)
        count = evidence.first_variant[g + 1] - evidence.first_variant[g]
        harmful = np.einsum("ck,ckv->v", gene.modes, gene.harmful[:, :, :count])
        return Belief(log_bf, gene.modes.copy(), harmful, gene.hits.clip(0, 1), message)

    def _listen(self, table: Floats) -> None:
        zero = self.status.zero
        self._gene.ratios[:] = table[[zero + 1, max(zero - 1, 0)]] / table[zero]

    def _log_priors(self, genes: Ints | slice) -> Floats:
        """(genes, strengths, profiles): the log prior of each mode."""
        support = self.model.log_support[genes]
        with np.errstate(divide="ignore"):
            priors = np.tile(np.log(self.modes), (len(support), 1, 1))
        priors[:, :, 0] += support
        return priors

    def _weigh(self) -> None:
        shares = self._log_b + self._log_priors(slice(None))
        top = shares.max(axis=(1, 2), keepdims=True)
        total = np.exp(shares - top, out=shares).sum(axis=(1, 2), keepdims=True)
        self.mode_shares, self.log_bf = shares / total, (top + np.log(total)).ravel()
        self.log_odds = self.model.sparsity.log_odds(self.log_bf)
        self.pip = sigmoid(self.log_odds + self.log_bf)

    def _sweep(self, log_odds: Floats) -> tuple[float, Floats]:
        """Returns the largest change in a message, and the distribution of each person's sum."""
        chunks = [slice(i, i + _CHUNK) for i in range(0, len(self.active), _CHUNK)]
        later = [self.status.table()]
        for chunk in chunks[:0:-1]:
            later.append(absorbed(later[-1], *self._messages[chunk][::-1]))
        tables, sums = np.empty((_CHUNK, *later[0].shape)), np.zeros((2, *later[0].shape))
        sums[0, self.status.zero] = 1
        moved = 0.0
        for chunk in chunks:
            genes = self.active[chunk]
            tables[len(genes) - 1] = later.pop()
            priors = self._log_priors(genes), log_odds
            state = self._messages[chunk], tables, sums, self._log_b
            step = messages.sweep(self.model.evidence, genes, self._gene, *priors, *state)
            moved = max(moved, step)
        self.sweeps += 1
        return moved, sums[0]


def absorbed(table: Floats, *sent: Floats) -> Floats:
    """The table, averaged over the hits that these messages describe."""
    spaces = np.empty_like(table), np.empty_like(table)
    for i, message in enumerate(sent):
        messages.absorb(table, message, spaces[i % 2])
        table = spaces[i % 2]
    return table
