"""Each edge's fitted effect, with its standard error and the allele that it counts."""

from collections.abc import Sequence

import numpy as np

from traitnet._core.arrays import Floats
from traitnet.data.dataset import Variable
from traitnet.data.transforms import is_automatic
from traitnet.genetics.genotypes import state_alleles
from traitnet.learning.parameters.design import ParentDesign
from traitnet.learning.parameters.estimation import Fitting
from traitnet.learning.scores.founders import coded
from traitnet.network.network import EdgeEffect
from traitnet.network.nodes import GaussianNode, Node, OrderedNode
from traitnet.network.structure import Edge
from traitnet.stats.ordinal import cut_scores, derivatives, row_terms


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
        response = steps[response.astype(np.intp)]
    design = ParentDesign(variables, rows, range(len(parents)), fitting.local, fitting.fewest_rows)
    columns, lightest = design.columns, weights.min()
    robust = curved or lightest < weights.max()  # unequal variances, or weights
    if isinstance(node, OrderedNode):
        slopes, shifts = _additive_parameters(node)
        information, scores = _probit_terms(node, parents, rows, columns, weights)
        covariance = _inverse(information)
    else:
        weighted = columns * weights
        information = weighted @ columns.T
        inverse = _inverse(information)
        coefficients = inverse @ (weighted @ response)
        additive = isinstance(node, GaussianNode) and not (node.discrete_parents or curved)
        slopes, shifts = (
            _additive_parameters(node) if additive else design.parameters(coefficients)[1:]
        )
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
        if parent.states:
            counts = np.bincount(rows[i].astype(np.intp), weights, len(parent.states)).astype(float)
            contrast, per, allele = _contrast(parent, shifts[parent.name], counts)
            size, along = float(contrast @ shifts[parent.name]), contrast @ design.codings[i]
        else:
            size, along = float(slopes[parent.name]), 1 / design.codings[i][1:]
            per, allele = "allele" if parent.role == "genotype" else "unit", parent.allele
        run = slice(design.places[i].start, design.places[i].stop)
        error = np.abs(covariances[:, run, run] @ along @ along).max() ** 0.5
        effects[parent.name, child.name] = EdgeEffect(
            size, float(error) if error > 0 else None, per, allele
        )
    return effects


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


def _steps(variable: Variable) -> tuple[Floats | None, str, str | None]:
    """The states as numbers if they have an order, what a step of one is, and its allele."""
    states = variable.states
    pairs = state_alleles(states) if variable.role == "genotype" else None
    if pairs and len({allele for pair in pairs for allele in pair}) == 2:
        last = pairs[-1]
        allele = last[0] if last[0] not in pairs[0] else last[1]
        if pairs[0].count(allele) > last.count(allele):
            allele = last[0]
        # Numbered codes name no allele, only the genotype that is counted towards.
        name = f"that of {states[-1]}" if states[0].lstrip("-").isdigit() else allele
        return np.array([pair.count(allele) for pair in pairs], dtype=float), "allele", name
    if len(states) == 2:
        return (
            np.arange(2.0),
            f"{states[1]} vs {states[0]}",
            states[1] if variable.role == "genotype" else None,
        )
    if variable.has_liability:
        return np.arange(float(len(states))), "grade", None
    return np.arange(float(len(states))) if variable.transform else None, "quantile", None


def _contrast(variable: Variable, shifts: Floats, counts: Floats) -> tuple[Floats, str, str | None]:
    """Weights on the states' shifts: the slope through them, or else their widest difference."""
    steps, per, allele = _steps(variable)
    if steps is not None:
        centred = steps - steps @ counts / counts.sum()
        return centred * counts / max(float(centred**2 @ counts), 1e-300), per, allele
    low, high = shifts.argmin(), shifts.argmax()
    identity = np.eye(len(shifts))
    return (
        identity[high] - identity[low],
        f"{variable.states[high]} vs {variable.states[low]}",
        None,
    )
