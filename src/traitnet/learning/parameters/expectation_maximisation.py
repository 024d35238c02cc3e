"""Parameters for a given graph. Where values are missing, by expectation-maximisation."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import starmap

import numpy as np

from traitnet._core.arrays import Bools, Floats
from traitnet._core.errors import log
from traitnet._core.streams import random_stream
from traitnet.data.dataset import Variable
from traitnet.inference.engine import Engine
from traitnet.inference.evidence import Evidence
from traitnet.inference.exact.solver import Mixture
from traitnet.learning.parameters.estimation import Family, FamilyRows, Fitting
from traitnet.learning.parameters.estimators import estimate
from traitnet.learning.parameters.imputation import Imputer
from traitnet.network.graph import Parents, as_set, topological_order
from traitnet.network.network import Network
from traitnet.network.nodes import Node

_MOST_STEPS = 200
_CONVERGED = 1e-11  # gain in log likelihood per individual
_EXACT_WORK = 2**24  # table cells in one exact E step; past this, the step is sampled
_WORK_PER_NODE = 2**14  # what each node of each plan costs, in the same unit
_ROWS_TO_START = (
    3  # per node of a family; with fewer complete rows, a family starts from random fillings
)
_SAMPLED_ROWS = 40_000
_SAMPLED_STEPS = 5, 12, 100  # with few gaps; the fewest with many; the most
_STEPS_PER_GAPS = 40  # times their share, from the first of those to the second
_THINNER = 4  # the early steps draw so many times fewer copies
_WEIGHTS_AT_ONCE = 2**21


def fit_families(
    variables: Sequence[Variable],
    matrix: Floats,
    families: Sequence[Mapping[int, Sequence[int]]],
    weights: Floats,
    fitting: Fitting,
    seen: Bools | None = None,
    used: Sequence[Bools] = (),
) -> list[dict[int, Node]]:
    """Some children of each graph, under its own row of weights. Graphs share the work on a family.

    `seen` is like `matrix`, and false where a value was imputed. So is each graph's entry of
    `used`, where a row is left out of that node's fit.
    """
    users = defaultdict(list)
    for number, some_families in enumerate(families):
        for child, parents in some_families.items():
            users[child, tuple(parents)].append(number)
    batches = []
    for (child, parents), numbers in users.items():
        family = Family(variables, child, parents)
        step = max(1, _WEIGHTS_AT_ONCE // (matrix.shape[1] * len(family.scope)))
        batches += [(family, numbers[i : i + step]) for i in range(0, len(numbers), step)]
    everyone = np.ones(matrix.shape[1], dtype=bool)

    def job(family: Family, numbers: list[int]) -> tuple[Family, FamilyRows]:
        child, own = family.node, weights.take(numbers, axis=0)
        own = own * [used[number][child] for number in numbers] if used else own
        return family, family.rows(matrix, own, everyone if seen is None else seen[child])

    found: list[dict[int, Node]] = [{} for _ in families]
    fits = estimate(starmap(job, batches), fitting)
    for (family, numbers), nodes in zip(batches, fits, strict=True):
        for number, node in zip(numbers, nodes, strict=True):
            found[number][family.node] = node
    return found


def informative(observed: Bools, dag: Parents) -> Bools:
    """Like `observed`: where a node or one of its descendants has a value.

    Any other row leaves the node's family out of the likelihood, and could only slow EM down.
    """
    found = observed.copy()
    for node in reversed(topological_order(dag, [""] * len(dag))):
        found[list(dag[node])] |= found[node]
    return found


def fit_parameters(
    variables: Sequence[Variable],
    matrix: Floats,
    dag: Parents,
    fitting: Fitting,
    random: np.random.Generator,
    weights: Floats,
) -> tuple[Node, ...]:
    """From (variables, individuals), with NaN for gaps."""
    em = Em(variables, matrix, dag, fitting, weights)
    for _ in em.steps(random):
        pass
    return em.result()


class Em:
    """Only the families with gaps, and in those only the incomplete rows, need the engine."""

    def __init__(
        self,
        variables: Sequence[Variable],
        matrix: Floats,
        dag: Parents,
        fitting: Fitting,
        weights: Floats,
    ) -> None:
        self.variables, self.dag, self.fitting = variables, dag, fitting
        gaps = np.isnan(matrix)
        incomplete = gaps.any(axis=0)
        self.whole, self.incomplete_rows = matrix[:, ~incomplete], matrix[:, incomplete]
        self.whole_weights, self.incomplete_weights = weights[~incomplete], weights[incomplete]
        self.informative = informative(~gaps[:, incomplete], dag)
        whole = np.count_nonzero(gaps, axis=1) == 0
        families = [Family(variables, child, parents) for child, parents in enumerate(dag)]
        self.families = [family for family in families if not whole[family.scope].all()]
        self.matrix, self.rows = matrix, dict[int, FamilyRows]()

        # Start from each family's complete rows, smoothed so that no incomplete row is impossible.
        filled = Imputer(matrix, 1, random_stream(0, "start of EM")).matrix
        self.nodes: list[Node] = []
        for family in families:
            usable = ~gaps[family.scope].any(axis=0)
            enough = usable.sum() > _ROWS_TO_START * len(family.scope) or usable.all()
            rows = family.rows(filled, (weights * usable if enough else weights)[None])
            prior = max(fitting.prior, 1) if family in self.families else fitting.prior
            self.nodes += estimate([(family, rows)], replace(fitting, prior=prior))[0]

    def steps(self, random: np.random.Generator) -> Iterator[Network]:
        """The network after each step. Without a prior, exact steps never lower the likelihood."""
        previous = None
        for _ in range(_MOST_STEPS):
            if not self._expect():
                yield from self._sampled_steps(random)
                return
            yield self._maximise(ml=True)
            fit = self.log_likelihood
            if previous is not None and abs(fit - previous) < _CONVERGED * self.matrix.shape[1]:
                return
            previous = fit
        log.info(
            "EM stopped after %d steps; the gaps leave some parameters barely determined.",
            _MOST_STEPS,
        )

    def result(self) -> tuple[Node, ...]:
        return self._maximise(ml=False).nodes

    def _maximise(self, ml: bool) -> Network:
        jobs = ((family, self.rows[family.node]) for family in self.families)
        for family, (node,) in zip(self.families, estimate(jobs, self.fitting, ml), strict=True):
            self.nodes[family.node] = node
        return Network(tuple(self.nodes))

    def _expect(self) -> bool:
        """Complete each family's rows exactly, unless that is impossible or too much work."""
        if any(node.has_liability for node in self.nodes):  # a probit needs more than moments
            return False
        engine = Engine.of(Network(tuple(self.nodes)))
        discrete = np.array([variable.discrete for variable in self.variables])
        values = np.where(discrete[:, None], np.floor(self.incomplete_rows), self.incomplete_rows)
        evidence = Evidence(tuple(range(len(self.nodes))), values).take(slice(None))
        sets = tuple(as_set(family.scope) for family in self.families)
        batches, work = [], 0
        for rows, part, solver in engine.batches(
            evidence, 8 * _EXACT_WORK, (1 << len(self.nodes)) - 1, sets
        ):
            work += _WORK_PER_NODE * len(self.nodes) + len(rows) * (
                solver.plan.cells if solver else 0
            )
            if solver is None or work > _EXACT_WORK:
                return False
            batches.append((rows, part, solver))

        parts = [[family.rows(self.whole, self.whole_weights[None])] for family in self.families]
        self.log_likelihood = 0.0
        for rows, part, solver in batches:
            weights, calibrated = self.incomplete_weights[rows], solver.calibrate(part)
            known = self.incomplete_rows[:, rows]
            self.log_likelihood += float(calibrated.log_evidence @ weights)
            for family, pieces, mixture in zip(
                self.families, parts, solver.mixtures(calibrated, part), strict=True
            ):
                family_weights = weights * self.informative[family.node, rows]
                pieces.append(_expected_rows(family, mixture, part, family_weights, known))
        self.rows = {
            family.node: _joined(pieces)
            for family, pieces in zip(self.families, parts, strict=True)
        }
        return True

    def _sampled_steps(self, random: np.random.Generator) -> Iterator[Network]:
        """Monte Carlo EM: the E step draws many completions of each incomplete row."""
        count = self.incomplete_rows.shape[1]
        copies = min(max(_SAMPLED_ROWS * 30 // (count * (30 + len(self.nodes))), 4), 200)
        copies = round(copies / _THINNER) * _THINNER
        if not any(node.has_liability for node in self.nodes):
            log.info(
                "The gaps are too many for exact EM, so each row's were sampled %d times.", copies
            )
        imputer = Imputer(self.incomplete_rows, copies // _THINNER, random, self.matrix)
        weights, seen, used = self._layout(1)
        steps = steps_needed(seen, used * weights, self.dag)
        for step in range(steps):
            # The noise of few copies fades as the error of the start does.
            if is_late := step == steps - max(steps // 2, 2):
                imputer.repeat(_THINNER)
            if is_late or not step:
                weights, seen, used = self._layout(imputer.copies)
            imputer.update(Network(tuple(self.nodes)), sweeps=2 if step else 6)
            matrix = np.hstack([self.whole, imputer.matrix])
            self.rows = {
                family.node: family.rows(matrix, weights * used[[family.node]], seen[family.node])
                for family in self.families
            }
            yield self._maximise(ml=True)

    def _layout(self, copies: int) -> tuple[Floats, Bools, Bools]:
        """For the whole rows and then copies of the others: weights, what is seen, what is used."""
        weights = np.append(self.whole_weights, np.tile(self.incomplete_weights / copies, copies))
        seen, used = (
            np.hstack([np.ones_like(self.whole, dtype=bool), np.tile(flags, copies)])
            for flags in (~np.isnan(self.incomplete_rows), self.informative)
        )
        return weights, seen, used


def steps_needed(seen: Bools, weights: Floats | Bools, dag: Parents) -> int:
    """A step closes about the observed share of the distance left; 2% of it may remain."""
    shares = [
        weights[child, seen[child] & seen[other]].sum() / weights[child].sum()
        for child, parents in enumerate(dag)
        for other in (*parents, child)
    ]
    least, (few, usual, most) = max(min(shares), 1e-9), _SAMPLED_STEPS
    return int(np.clip(4 / least, np.clip(_STEPS_PER_GAPS * (1 - least), few, usual), most))


def _expected_rows(
    family: Family, mixture: Mixture, evidence: Evidence, row_weights: Floats, known: Floats
) -> FamilyRows:
    """One weighted row for each individual and each state of the discrete nodes in the mixture."""
    weights, moments = mixture.weights * row_weights, mixture.moments
    kept = weights > 0

    def flat(table: Floats) -> Floats:
        return np.broadcast_to(table, weights.shape)[kept]

    count, hidden = len(family.continuous), moments.means
    states = np.empty((len(family.discrete), int(kept.sum())))
    values = np.empty((count, states.shape[1]))
    covariances = np.zeros((count, *values.shape))
    for i, node in enumerate(family.discrete):
        states[i] = flat(np.where(np.isnan(known[node]), mixture.states[node], known[node]))
    for i, node in enumerate(family.continuous):
        values[i] = flat(hidden[node] if node in hidden else evidence.by_node[node])
        for j, other in enumerate(family.continuous[: i + 1]):
            if node in hidden and other in hidden:
                covariances[i, j] = covariances[j, i] = flat(moments.covariance(node, other))
    seen = ~np.isnan(flat(evidence.by_node.get(family.node, np.nan)))
    return FamilyRows(states, values, weights[kept][None], seen, covariances)


def _joined(parts: list[FamilyRows]) -> FamilyRows:
    whole, *others = parts
    count = len(whole.values)
    covariances = [np.zeros((count, count, whole.weights.size))]
    covariances += [part.covariances for part in others if part.covariances is not None]
    return FamilyRows(
        np.hstack([part.states for part in parts]),
        np.hstack([part.values for part in parts]),
        np.hstack([part.weights for part in parts]),
        np.hstack([part.seen for part in parts]),
        np.concatenate(covariances, axis=2),
    )
