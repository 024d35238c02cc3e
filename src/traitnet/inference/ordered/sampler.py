"""Rounds of sequential draws: first to learn a proposal, then with more until they are precise."""

import numpy as np

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet._core.streams import random_stream
from traitnet.inference.beliefs import MEAN, MEAN_ERROR, VARIANCE, Beliefs
from traitnet.inference.evidence import Evidence
from traitnet.inference.ordered.lattice import next_prime, strides
from traitnet.inference.ordered.layout import Model, Proposal, Space, Tally
from traitnet.inference.ordered.schedule import schedule
from traitnet.inference.ordered.sequential import draw_groups
from traitnet.inference.query import Query
from traitnet.inference.sampling.islands import pooled
from traitnet.network.graph import nodes_in

# Standard errors of probabilities, and of means in SDs. What is reported is itself an estimate,
# so the aim lies below the promise of 0.002.
_PRECISE, _ROUGH = 0.0016, 0.02
ISLANDS = 16
_COUNTS = (31, 127, 509, 1021, 2039, 4093, 8191, 16381, 32749)  # points on an island: primes
# The least for a question of up to this many rows. Most need no more, and so share their draws.
_USUAL_COUNTS = {4: 2039, 32: 509}
_SHAPE_COUNTS = 4093, 251  # draws for the shape of a belief: precise, and rough or of many rows
_FEW_ROWS = max(_USUAL_COUNTS)
_LONGEST_LEAP = 32  # times as many points: errors of few draws foretell no further
_MOST_WORK = 2**28  # steps, in one round of one group
_CONVERGENCE = 0.75  # errors fall as about this power of the count
_LEARNING_COUNT = 127  # larger rounds keep no records, unless the proposal is poor
_MOST_PILOTS, _REFINEMENTS = 16, 3
# A rare state may explain a later finding, so each node spreads this much over all its states;
# less past this many nodes, or the weights would scatter.
_EXPLORED, _FULLY_EXPLORED = 0.06, 8
_KEPT_SHARE = 0.4  # of a state's posterior chance, whatever was drawn before it
_HEAVY = 3  # SDs of the weights; tuned on findings of probability 1e-8
_LEAST_VARIANCE = 0.15  # limits the steps of a shift
_POOR, _GOOD = (
    0.2,
    0.7,
)  # effective shares of draws: pilots go on below one, learning below the other
_FEWEST_EFFECTIVE = 100  # draws; with fewer, standard errors cannot be trusted


class Sampler:
    """The draws for some rows of evidence. Each node has its own points, whatever the query."""

    def __init__(
        self, model: Model, query: Query, evidence: Evidence, seed: int, rough: bool
    ) -> None:
        graph, rows = query.graph, evidence.rows
        self.model, self.graph, self.seed, self.rough = model, graph, seed, rough
        self.plan = plan = schedule(query, evidence)
        self.space, self.slots = Space.of(model, plan), graph.slots_of(nodes_in(query.targets))
        self.owners = plan.groups[:, graph.slot_nodes[self.slots]]  # (rows, the targets' slots)
        self.shifts, self.factors = np.zeros(plan.values.shape), np.ones((rows, len(model.tops)))
        sizes, blind = model.sizes[graph.slot_nodes], plan.blind[plan.groups[:, graph.slot_nodes]]
        self.least = _EXPLORED / np.maximum(sizes, 1) / np.maximum(blind / _FULLY_EXPLORED, 1)
        self.floors = self.least
        self.counts = np.zeros(len(plan.rows), dtype=np.intp)
        self.recorded = np.zeros(len(plan.rows), dtype=bool)
        self.tally = self._blank(ISLANDS)

    def beliefs(self, draws: int | None) -> tuple[Beliefs, Ints]:
        """The beliefs, and the rows for which these draws fail."""
        counts, rows, sampled = self._counts(draws), self.plan.rows, self.plan.cells == 0
        beliefs = Beliefs.blank(self.graph, len(self.plan.values))
        beliefs.moments[:, self.slots] = self._rounds(counts, bool(draws)).swapaxes(1, 2)
        lost = self._lost() | sampled & (self._effective() < min(_FEWEST_EFFECTIVE, counts[-1]))
        logs = self.tally.log_scales + np.log(np.where(lost, 1, self.tally.masses.sum(axis=1)))
        beliefs.log_evidence += np.bincount(rows, np.where(lost, 0, logs))
        beliefs.log_evidence_error += np.sqrt(np.bincount(rows, self._log_errors() ** 2))
        beliefs.draws = int((self.counts * sampled).max()) * ISLANDS
        return beliefs, np.unique(rows[lost])

    def _rounds(self, counts: list[int], fixed: bool) -> Floats:
        """Take each group up these counts until it is precise. Returns `_summary`'s moments."""
        together, aim = len(self.plan.values) <= _FEW_ROWS, _ROUGH if self.rough else _PRECISE
        self._pilot(counts[0] == _COUNTS[0])
        moments, errors = self._summary()
        far = errors * (self.counts / _LEARNING_COUNT) ** _CONVERGENCE > aim
        if self._refine(far | (counts[0] > _LEARNING_COUNT)):
            moments, errors = self._summary()
        for count in counts:
            going = (self.counts < counts[0]) | self._imprecise(errors, aim) | fixed
            going = (self._alike(going) if together else going) & (self.plan.cells == 0)
            going &= self.counts != count if fixed else self.counts < count
            hopeful = errors * (self.counts / count) ** _CONVERGENCE < aim
            hopeful |= (count >= _LONGEST_LEAP * self.counts) | (count == counts[-1])
            going &= hopeful[going].all() if together else hopeful
            if going.any():
                self._learn(going & (self._effective_share() < _GOOD))
                self._draw(going, count)
                moments, errors = self._summary()
        return moments

    def components(self) -> tuple[Floats, Floats, Floats]:
        """Each draw's weight, mean and variance: (the targets' slots, rows, draws)."""
        count = _SHAPE_COUNTS[self.rough or len(self.plan.values) > _FEW_ROWS]
        self._pilot(False)
        self.plan = self.plan._replace(cells=0 * self.plan.cells)
        self.tally = tally = self._blank(count)
        points = self._strides(count), self._offsets(count)[:1]
        proposal = Proposal(count, False, *points, self.shifts, self.factors, self.floors)
        draw_groups(self.model, self.plan, proposal, self.space, tally, np.unique(self.owners))
        lost = self._lost()[self.owners.T, None]  # those get one standard normal
        weights = np.where(lost, 1, tally.masses[self.owners.T])
        return (
            weights / weights.sum(axis=2, keepdims=True),
            np.where(lost, 0, tally.means.transpose(2, 0, 1)),
            np.where(lost, 1, tally.variances.transpose(2, 0, 1)),
        )

    def _counts(self, draws: int | None) -> list[int]:
        if draws:
            return [next_prime(-(-draws // ISLANDS))]
        steps, hidden = self.space.gains.shape[:2]
        work = steps * ISLANDS * (1 + hidden**2 / 50 * self.plan.switching.any())
        counts = [count for count in _COUNTS if count * work <= _MOST_WORK] or [_COUNTS[0]]
        usual = (count for rows, count in _USUAL_COUNTS.items() if len(self.plan.values) <= rows)
        least = 0 if self.rough else next(usual, 0)
        return [count for count in counts if count >= least] or counts[-1:]

    def _pilot(self, everyone: bool) -> None:
        """Enumerate what can be, and tilt the draws that come before findings."""
        plan = self.plan
        going = (plan.cells > 0) | (plan.first_random < plan.last_finding) | everyone
        for turn in range(_MOST_PILOTS):
            self._draw(going, _COUNTS[0], turn)
            going &= (plan.cells == 0) & (self._effective_share() < _POOR) & ~self._lost()
            if not going.any():
                break
            self._learn(going)

    def _refine(self, groups: Bools) -> bool:
        """Learn some more, before many draws are spent. Returns whether there was any need."""
        for turn in range(_REFINEMENTS):
            groups = groups & (self._effective_share() < _GOOD) & self._tiltable()
            if not groups.any():
                return turn > 0
            self._learn(groups)
            self._draw(groups, _LEARNING_COUNT, 1 + turn)
        return True

    def _tiltable(self) -> Bools:
        plan = self.plan
        return np.asarray(
            (plan.cells == 0) & (plan.first_random < plan.last_finding) & ~self._lost()
        )

    def _draw(self, groups: Bools, count: int, turn: int = 0) -> None:
        tried = groups & (self.counts > 0)
        learning = count <= _LEARNING_COUNT or bool((self._effective_share()[tried] < _POOR).any())
        points = self._strides(count), self._offsets(count, turn)
        proposal = Proposal(count, learning, *points, self.shifts, self.factors, self.floors)
        self.tally.masses[groups], self.counts[groups], self.recorded[groups] = 0, count, learning
        draw_groups(self.model, self.plan, proposal, self.space, self.tally, np.flatnonzero(groups))

    def _strides(self, count: int) -> Floats:
        """Ordered nodes get the best dimensions."""
        model, found = self.model, np.zeros(len(self.model.sizes))
        nodes = [*nodes_in(self.graph.ordered), *np.flatnonzero(model.tabled)]
        found[nodes] = strides(count, len(nodes))
        return found

    def _offsets(self, count: int, turn: int = 0) -> Floats:
        random = random_stream(self.seed, "lattice", count, turn)
        return random.random((len(self.model.sizes), ISLANDS)).T.copy()

    def _learn(self, groups: Bools) -> None:
        """Move the proposal towards what the weighted draws took (the cross-entropy method)."""
        groups = groups & self.recorded & self._tiltable()
        if not groups.any():
            return
        graph, effective = self.graph, self._effective()
        owners, masses = self.plan.groups[:, graph.slot_nodes], self.tally.masses.sum(axis=1)
        trust = (groups * effective / (effective + 1))[owners]
        records = (
            np.where(trust[..., None] > 0, self.tally.records, 0)
            / np.maximum(masses, 1)[owners, None]
        )
        taken, excess, squares, offered, liability = np.moveaxis(records, 2, 0)
        excess, squares = np.add.reduceat([trust * excess, squares], graph.first_slots[:-1], axis=2)
        steps = excess / np.maximum(squares, _LEAST_VARIANCE)
        self.shifts += steps
        taken, offered = np.maximum([taken, offered], 1e-100)
        # A shift moves the states' chances too, which the factors take back.
        moved = np.exp(-(steps[:, graph.slot_nodes] * liability / offered).clip(-50, 50))
        self.factors = (self.factors * (1 + trust * (taken / offered - 1)) * moved).clip(
            1e-100, 1e100
        )
        poor = (groups & (self._effective_share() < _POOR))[owners] | (self.floors > self.least)
        self.floors = np.where(
            poor & (trust > 0), np.maximum(self.least, _KEPT_SHARE * taken), self.floors
        )

    def _effective(self) -> Floats:
        """Each group's effective number of draws. Its largest weight is 1."""
        return np.asarray(self.tally.masses.sum(axis=1) ** 2 / np.maximum(self.tally.squares, 1))

    def _effective_share(self) -> Floats:
        return np.asarray(self._effective() / np.maximum(self.counts * ISLANDS, 1))

    def _lost(self) -> Bools:
        """The groups in which no draw had any weight."""
        return ~np.isfinite(self.tally.log_scales)

    def _imprecise(self, errors: Floats, aim: float) -> Bools:
        few = self._effective() < _FEWEST_EFFECTIVE
        return np.asarray((self.plan.cells == 0) & ((errors > aim) | few) & ~self._lost())

    def _alike(self, groups: Bools) -> Bools:
        """With those of other rows that start at the same node, so that rows keep sharing draws."""
        leaders = self.plan.nodes[self.plan.first[:-1]]
        return np.isin(leaders, leaders[groups])

    def _shares(self) -> Floats:
        masses = self.tally.masses
        return np.asarray(masses / np.maximum(masses.sum(axis=1, keepdims=True), 1e-300))

    def _log_errors(self) -> Floats:
        errors = np.hypot(self._shares().std(axis=1, ddof=1) * ISLANDS**0.5, self._grain())
        return np.where((self.plan.cells == 0) & (errors > 1e-15), errors, 0)

    def _grain(self) -> Floats:
        """What one heavy draw can do: islands that all lack it agree, and are all off."""
        scatter = np.sqrt(np.maximum(1 / np.maximum(self._effective_share(), 1e-12) - 1 - 1e-12, 0))
        return np.asarray(_HEAVY * scatter / np.maximum(ISLANDS * self.counts, 1))

    def _summary(self) -> tuple[Floats, Floats]:
        """The moments, (4, rows, the targets' slots), and each group's largest scaled error."""
        tally, plan, owners = self.tally, self.plan, self.owners
        islands = tally.means.swapaxes(1, 2), tally.variances.swapaxes(1, 2)
        moments, states = (
            pooled(self._shares()[owners], *islands),
            self.graph.state_slots[self.slots],
        )
        spreads = np.sqrt(moments[VARIANCE])  # of a state, how much its chance differs among draws
        # Likewise, a state that is counted can have as many points on every island.
        grain = np.hypot(self._grain(), (plan.blind > 0) / np.maximum(ISLANDS * self.counts, 1))
        missed = _missed_chance(moments[MEAN], spreads) * states
        missed /= np.maximum(ISLANDS * self.counts, 1)[owners]
        moments[MEAN_ERROR] = np.hypot(
            moments[MEAN_ERROR], np.hypot(grain[owners] * spreads, missed)
        )
        moments[2:] *= plan.cells[owners] == 0
        moments[VARIANCE::2, :, states] = 0
        errors = self._log_errors() * (not len(self.slots))
        scales = np.where(states | (spreads == 0), 1, spreads)
        np.maximum.at(errors, owners, moments[MEAN_ERROR] / scales)
        return moments, errors

    def _blank(self, islands: int) -> Tally:
        (rows, slots), groups = self.factors.shape, len(self.plan.rows)
        columns = np.full(slots, -1)
        columns[self.slots] = np.arange(len(self.slots))
        return Tally(
            columns,
            np.zeros((rows, islands, len(self.slots))),
            np.zeros((rows, islands, len(self.slots))),
            np.zeros(groups),
            np.zeros((groups, islands)),
            np.zeros(groups),
            np.zeros((rows, slots, 5)),
        )


def _missed_chance(chances: Floats, spreads: Floats) -> Floats:
    """What a rare state's chance could be in a draw that was just missed, judging by its skew.

    The power is tuned on risks from 1e-3 to 1e-11 that follow a Gaussian cause.
    """
    rarer = np.minimum(chances, 1 - chances).clip(1e-300)
    return np.asarray(np.minimum(rarer * np.minimum(spreads / rarer, 1e6) ** 4, 1))
