"""Each edge's fitted effect, with its standard error and the allele that it counts."""

import math
import operator
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from traitnet._core.arrays import Floats
from traitnet.data.dataset import Variable
from traitnet.data.transforms import is_automatic
from traitnet.genetics.genotypes import state_alleles
from traitnet.learning.parameters.batch import Job, Rows
from traitnet.learning.parameters.design import ParentDesign
from traitnet.learning.parameters.estimation import Fitting
from traitnet.learning.parameters.regressions import Regressions
from traitnet.learning.scores.founders import coded
from traitnet.network.graph import Parents
from traitnet.network.network import EdgeEffect
from traitnet.network.nodes import GaussianNode, Node, Nodes, OrderedNode
from traitnet.network.structure import Edge
from traitnet.stats.ordinal import cut_scores, derivatives, row_terms

_TIED = 1e-7  # of the widest difference among shifts

_Steps = tuple[tuple[float, ...] | None, str, str | None]


def ordinary_effects(
    variables: Sequence[Variable], rows: Rows, dag: Parents, nodes: Nodes, fitting: Fitting
) -> dict[int, dict[Edge, EdgeEffect]]:
    """By child, `edge_effects` for all families that need only least squares without weights."""
    found, jobs = dict[int, dict[Edge, EdgeEffect]](), list[Job]()
    curved = {i for i, v in enumerate(variables) if v.transform and v.transform.automatic}
    for child, parents in enumerate(dag):
        if not parents or nodes[child].has_liability:
            continue
        steps = _steps(variables[child])[0] if variables[child].states else ()
        if steps is None:
            found[child] = {}
        elif curved.isdisjoint((child, *parents)) and steps == _ranks(len(steps)):
            jobs += [] if variables[child].founders else [(0, child, parents)]
    if not jobs or (rows.weights != 1).any():
        return found
    fits = Regressions(variables, rows, jobs, fitting.local, fitting.fewest_rows, covariances=True)
    for (_, child, parents), terms in zip(jobs, fits.terms(), strict=True):
        if terms is None:
            continue
        node, found[child] = nodes[child], {}
        own = _own_effects(node)
        for parent, term in zip(map(variables.__getitem__, parents), terms, strict=True):
            effects = own.get(parent.name, term.effects)
            found[child][parent.name, node.name] = _effect(
                parent, effects, term.amounts, [term.covariance]
            )
    return found


def edge_effects(
    variables: Sequence[Variable], rows: Floats, weights: Floats, node: Node, fitting: Fitting
) -> dict[Edge, EdgeEffect]:
    """For a family's complete rows, with the child last.

    An additive node gives its own slopes and shifts. Any other gives those of an additive
    regression: the average effect on a trait, or on the allele count or rank of a discrete node.
    """
    if not any(is_automatic(variable.transform) for variable in variables):
        return _effects(variables, rows, weights, node, fitting, curved=False)
    unscaled = np.array(
        [
            v.transform.undo(row) if v.transform and v.transform.automatic else row
            for v, row in zip(variables, rows, strict=True)
        ]
    )
    if not isinstance(node, OrderedNode):
        return _effects(variables, unscaled, weights, node, fitting, curved=True)
    # A liability has no units of its own, so only the step in each parent changes.
    effects = _effects(variables, rows, weights, node, fitting, curved=False)
    for parent, scores, values in zip(variables[:-1], rows, unscaled, strict=False):
        if is_automatic(parent.transform):
            products = np.cov(values, scores, aweights=weights)[0]
            effect, rate = effects[parent.name, node.name], float(products[1] / products[0])
            effects[parent.name, node.name] = effect._replace(
                size=effect.size * rate, error=effect.error and effect.error * rate
            )
    return effects


def _effects(
    variables: Sequence[Variable],
    rows: Floats,
    weights: Floats,
    node: Node,
    fitting: Fitting,
    curved: bool,
) -> dict[Edge, EdgeEffect]:
    """`curved`: the node is linear on another scale, so here it has only an average slope."""
    *parents, child = variables
    response = rows[-1]
    if child.states:
        steps = _steps(child)[0]
        if steps is None:
            return {}
        response = np.array(steps)[response.astype(np.intp)]
    design = ParentDesign(variables, rows, range(len(parents)), fitting.local, fitting.fewest_rows)
    columns, lightest = design.columns, weights.min()
    robust = curved or lightest < weights.max()  # unequal variances, or weights
    if isinstance(node, OrderedNode):
        fitted = _own_effects(node)
        information, scores = _probit_terms(node, parents, rows, columns, weights)
        covariance = _inverse(information)
    else:
        weighted = columns * weights
        information = weighted @ columns.T
        inverse = _inverse(information)
        coefficients = inverse @ (weighted @ response)
        if curved or not (fitted := _own_effects(node)):
            fitted = _by_parent(*design.parameters(coefficients)[1:])
        spare = len(response) - round(np.vdot(inverse, information))
        residuals = response - coefficients @ columns
        variance = weights @ residuals**2 / spare if spare > 0 else np.nan
        covariance = inverse * variance
        scores = columns * (residuals / (variance or 1)) if robust else columns[:0]
    covariances = covariance[None]
    if robust:
        scores = scores * weights
        sandwich = covariance @ (scores @ scores.T) @ covariance
        # Under separation the scores vanish. The lightest weight still bounds the error.
        covariances = np.array([sandwich, covariance * lightest])

    effects = {}
    for i, parent in enumerate(parents):
        coding, counts = design.codings[i], list[float]()
        if parent.states:
            counts = np.bincount(rows[i].astype(np.intp), weights, len(parent.states)).tolist()
        else:
            coding = 1 / coding[None, 1:]
        run = slice(design.places[i].start, design.places[i].stop)
        spread = (coding @ covariances[:, run, run] @ coding.T).tolist()
        effects[parent.name, child.name] = _effect(parent, fitted[parent.name], counts, spread)
    return effects


def _effect(
    parent: Variable,
    effects: Sequence[float],
    counts: Sequence[float],
    covariances: Sequence[Sequence[Sequence[float]]],
) -> EdgeEffect:
    """From a slope, or the states' shifts and counts. Of their covariances, the widest counts."""
    if parent.states:
        contrast, per, allele = _contrast(parent, effects, counts)
    else:
        contrast, allele = [1.0], parent.allele
        per = "allele" if parent.role == "genotype" else "unit"
    variances = [abs(_dot(contrast, [_dot(contrast, row) for row in x])) for x in covariances]
    error = math.sqrt(max(variances)) if sum(variances) > 0 else None
    return EdgeEffect(_dot(contrast, effects), error, per, allele)


def _dot(one: Iterable[float], other: Iterable[float]) -> float:
    """For a few numbers, at which NumPy is slow."""
    return float(sum(map(operator.mul, one, other)))


def _own_effects(node: Node) -> dict[str, Sequence[float]]:
    """Each parent's slope or shifts, if the node is additive."""
    if isinstance(node, GaussianNode) and not node.discrete_parents:
        return _by_parent(*_additive_parameters(node))
    return {}


def _by_parent(slopes: dict[str, float], shifts: dict[str, Floats]) -> dict[str, Sequence[float]]:
    return {name: [x] for name, x in slopes.items()} | {n: x.tolist() for n, x in shifts.items()}


def _inverse(information: Floats) -> Floats:
    """A trace of ridge gives a redundant column a huge standard error instead of none."""
    ridged = information.copy()
    ridged.flat[:: len(ridged) + 1] += 1e-11 * information[0, 0]
    return np.asarray(np.linalg.inv(ridged))


def _additive_parameters(node: Node) -> tuple[dict[str, float], dict[str, Floats]]:
    assert isinstance(node, GaussianNode)
    return dict(zip(node.continuous_parents, node.coefficients[0], strict=True)), dict(node.shifts)


def mean_liabilities(node: OrderedNode, parents: Sequence[Variable], rows: Floats) -> Floats:
    """(rows,), given the parents' values."""
    slopes, shifts = _additive_parameters(node)
    liability = np.full(rows.shape[1], node.intercepts[0])
    for parent, values in zip(parents, rows, strict=False):
        liability += (
            coded(parent, values, shifts[parent.name][:, None])[0]
            if parent.states
            else slopes[parent.name] * values
        )
    return liability


def _probit_terms(
    node: OrderedNode, parents: Sequence[Variable], rows: Floats, columns: Floats, weights: Floats
) -> tuple[Floats, Floats]:
    """The information on the columns' coefficients and the cuts, and each row's scores.

    With two states it is the expected information, as in a GLM, and with more the observed.
    """
    liability = mean_liabilities(node, parents, rows)
    states, size = rows[-1].astype(np.intp), len(node.states)
    terms = row_terms(liability[None], node.cuts[None], states)
    if size == 2:
        others = row_terms(liability[None], node.cuts[None], 1 - states)
        terms = terms._replace(curvatures=-terms.slopes * others.slopes)
    scores = np.vstack([columns * terms.slopes, cut_scores(states, size, terms)[0]])
    return derivatives(columns, states, size, weights[None], terms)[1][0], scores


def step_of(variable: Variable) -> str:
    """What one step in a discrete variable is called."""
    return _steps(variable)[1]


def _steps(variable: Variable) -> _Steps:
    """The states as numbers if they have an order, what a step of one is, and its allele."""
    kinds = variable.role == "genotype", variable.has_liability, variable.transform is not None
    return _steps_among(variable.states, *kinds)


@lru_cache(maxsize=4096)
def _steps_among(states: tuple[str, ...], genotype: bool, graded: bool, binned: bool) -> _Steps:
    pairs = state_alleles(states) if genotype else None
    if pairs and len({allele for pair in pairs for allele in pair}) == 2:
        last = pairs[-1]
        allele = last[0] if last[0] not in pairs[0] else last[1]
        if pairs[0].count(allele) > last.count(allele):
            allele = last[0]
        # Numbered codes name no allele, only the genotype that is counted towards.
        name = f"that of {states[-1]}" if states[0].lstrip("-").isdigit() else allele
        return tuple(float(pair.count(allele)) for pair in pairs), "allele", name
    if len(states) == 2:
        return _ranks(2), f"{states[1]} vs {states[0]}", states[1] if genotype else None
    if graded:
        return _ranks(len(states)), "grade", None
    return _ranks(len(states)) if binned else None, "quantile", None


def _ranks(count: int) -> tuple[float, ...]:
    return tuple(map(float, range(count)))


def _contrast(
    variable: Variable, shifts: Sequence[float], counts: Sequence[float]
) -> tuple[list[float], str, str | None]:
    """Weights on the states' shifts: the slope through them, or else their widest difference."""
    steps, per, allele = _steps(variable)
    if steps is not None:
        mean = _dot(steps, counts) / sum(counts)
        weights = [(step - mean) * count for step, count in zip(steps, counts, strict=True)]
        squares = max(_dot(weights, [step - mean for step in steps]), 1e-300)
        return [weight / squares for weight in weights], per, allele
    # States often tie, as where none has a case. Then the commonest counts, and not rounding.
    weights, slack = [0.0] * len(shifts), _TIED * (max(shifts) - min(shifts))
    commonest = sorted(range(len(shifts)), key=lambda state: -counts[state])
    low, high = (
        next(state for state in commonest if not abs(shifts[state] - end) > slack)
        for end in (min(shifts), max(shifts))
    )
    weights[high] += 1
    weights[low] -= 1
    return weights, f"{variable.states[high]} vs {variable.states[low]}", None
