"""The same distribution under other directions of its unoriented edges.

They agree on every observation, but not on interventions. A probit one way and a shift the other
agree only nearly, so such an edge is turned by fitting to the model's own distribution.
"""

from dataclasses import replace
from itertools import islice

import numpy as np

from traitnet._core.arrays import Bools, Floats
from traitnet._core.errors import InputError, listing
from traitnet.experiments.response import DO, GIVEN, Response
from traitnet.experiments.units import in_own_units, scaled_nodes
from traitnet.experiments.weak_effects import placings
from traitnet.inference.beliefs import MEAN, MEAN_ERROR, Beliefs
from traitnet.inference.engine import Budget, Engine
from traitnet.inference.evidence import Evidence
from traitnet.inference.gaussian import Regression, reverse_arc
from traitnet.inference.singles import Answer
from traitnet.inference.stacked.posterior import slot_values
from traitnet.network.background import intervened
from traitnet.network.equivalence import Pattern
from traitnet.network.network import Network
from traitnet.network.nodes import DiscreteNode, GaussianNode, Node
from traitnet.network.structure import Edge

MOST_ORIENTATIONS = 4096


def oriented_responses(
    network: Network,
    evidence: Evidence,
    budget: Budget,
    known: Answer | None = None,
    prior: Beliefs | None = None,
) -> list[Response]:
    """One response for each orientation that matters. An answer that is `known` holds for all.

    With weak effects an orientation has a second, for the nodes that could come on either side.
    A contrast uses the prior only for what is alike on both sides, so another `prior` may stand in.
    """
    prior = prior or Engine.of(network).prior(budget)
    if known:
        acted = intervened(network, evidence.cut) if scaled_nodes(network) else network
        return [_response(network, acted, evidence, budget, prior, known)]
    found = []
    for oriented in orientations(network, evidence.cut):
        late, early, unplaced = placings(network, oriented or network, evidence)
        found.append(_answered(network, oriented and late, evidence, budget, prior))
        if oriented and unplaced:
            other = _answered(network, early, evidence, budget, prior)
            found.append(_spliced(found[-1], other, network.graph.slots_within(unplaced)))
    return found


def _answered(
    network: Network, oriented: Network | None, evidence: Evidence, budget: Budget, prior: Beliefs
) -> Response:
    acted = intervened(oriented or network, evidence.cut)
    choice = Engine.of(acted)
    connected = choice.query(evidence).connected & (1 << len(network.nodes)) - 1
    if len(acted.nodes) == len(network.nodes):
        after = choice.infer(evidence, budget)
    else:
        after = choice.infer(evidence, budget, connected)
        after.moments = after.moments[:, : network.graph.first_slots[-1]]
    if oriented is None:  # nothing can be said of whatever the evidence could reach
        connected = Engine.of(network).query(replace(evidence, cut=0)).connected
        if evidence.everything == evidence.cut:
            connected &= ~network.background | evidence.cut
        after.moments[:2] = np.nan
    return _response(network, acted, evidence, budget, prior, Answer(after, connected))


def _spliced(response: Response, other: Response, slots: Bools) -> Response:
    """The response, with the other's beliefs in these slots."""
    moments = np.where(slots[:, None], other.after.moments, response.after.moments)
    relation = np.where(slots, other.relation, response.relation)
    return replace(response, relation=relation, after=replace(response.after, moments=moments))


def _response(
    network: Network,
    acted: Network,
    evidence: Evidence,
    budget: Budget,
    before: Beliefs,
    answer: Answer,
) -> Response:
    graph, engine, after = network.graph, Engine.of(network), answer.beliefs
    connected = answer.connected & (1 << len(network.nodes)) - 1
    moved = graph.slots_within(connected)
    estimated = before.draws and before.moments[MEAN_ERROR:, moved].any()
    if estimated and not (after.draws or evidence.contrast):
        # What could be answered exactly should not be compared with an estimate.
        exact = engine.infer(Evidence(), budget, connected)
        before = replace(before, moments=np.where(moved[:, None], exact.moments, before.moments))
    # Slots lie side by side in memory, as NumPy is slow along an axis of two or three rows.
    moments = before.moments.swapaxes(1, 2).repeat(evidence.rows, axis=1).swapaxes(1, 2)
    moments[:, moved] = after.moments[:, moved]
    certain = graph.slots_within(evidence.certain).nonzero()[0]
    moments[:, certain] = 0
    moments[MEAN, certain] = slot_values(graph, evidence, certain)
    relation = moved.astype(np.intp)
    for nodes, kind in ((evidence.everything, GIVEN), (evidence.cut, DO)):
        if nodes:
            relation[graph.slots_within(nodes)] = kind
    after.moments = moments
    return in_own_units(Response(network, relation, before, after), acted, evidence, budget)


def extremes(choices: Floats, possible: Bools) -> tuple[Floats, Floats]:
    """Along the first axis, among the possible choices; NaN if one of those has no answer."""
    unknown = (np.isnan(choices) & possible).any(axis=0)
    low, high = (np.where(unknown, np.nan, end.reduce(choices)) for end in (np.fmin, np.fmax))
    return low, high


def unsettled_edges(network: Network, cut: int) -> list[Edge]:
    """The unoriented edges at the nodes that are set. No other edge's direction matters."""
    names = network.names
    edges = network.undirected - network.background_edges if cut else ()
    return sorted(edge for edge in edges if any(cut >> names[n] & 1 for n in edge))


def orientations(network: Network, cut: int) -> list[Network | None]:
    """One equivalent network for each choice of parents for the nodes that are set.

    None stands for a choice that needs a discrete node below a continuous one.
    """
    unsettled = unsettled_edges(network, cut)
    if not unsettled:
        return [network]
    arcs = {edge: (network.names[edge[0]], network.names[edge[1]]) for edge in network.edges}
    lines = network.undirected - network.background_edges
    arrows = [arc for edge, arc in arcs.items() if edge not in lines]
    pattern = Pattern.of(len(network.nodes), arrows, map(arcs.__getitem__, lines))
    choices = list(islice(pattern.close().settled_at(cut), MOST_ORIENTATIONS + 1))
    if len(choices) > MOST_ORIENTATIONS:
        raise InputError(
            f"The edges at the nodes that are set can point in more than {MOST_ORIENTATIONS:,} "
            f"ways. Settle some with --require: {edge_listing(unsettled)}."
        )
    return [_reoriented(network, choice.extension(network.order)) for choice in choices]


def edge_listing(edges: list[Edge]) -> str:
    return listing(f"{one} - {other}" for one, other in edges)


def _reoriented(network: Network, dag: list[list[int]] | None) -> Network | None:
    """Between equivalent DAGs, some edge that differs is always covered (Chickering 1995)."""
    wrong = [
        (parent, child)
        for child, parents in enumerate(network.parents)
        for parent in parents
        if dag is None or parent not in dag[child]
    ]
    whole = network.whole
    nodes = list(whole.nodes)
    turned = {node for arc in wrong for node in arc}
    if dag and any(isinstance(nodes[p], DiscreteNode) and not nodes[c].states for p, c in wrong):
        return None
    if dag and any(nodes[node].has_liability for node in turned):
        return _refitted(network, {node: dag[node] for node in turned})
    while wrong:
        covered = (
            (p, c) for p, c in wrong if {*nodes[p].parents, nodes[p].name} == set(nodes[c].parents)
        )
        arc = next(covered, None)
        if dag is not None and arc is None and network.hidden:  # a factor has only one end
            return None
        if dag is None or arc is None:
            raise InputError("The model marks edges as undirected that cannot be reversed.")
        family = Network(
            (*(whole[name] for name in nodes[arc[0]].parents), *(nodes[i] for i in arc))
        )
        nodes[arc[0]], nodes[arc[1]] = _reversed(family)
        wrong.remove(arc)
    return network if nodes == list(whole.nodes) else Network(tuple(nodes), causal=network.causal)


def _refitted(network: Network, families: dict[int, list[int]]) -> Network:
    from traitnet.learning.parameters.projection import projected

    whole, measured = network.whole, len(network.nodes)
    for child, parents in families.items():
        families[child] = [*parents, *(x for x in whole.parents[child] if x >= measured)]
    fits = projected(whole, families)
    nodes = tuple(fits.get(i, node) for i, node in enumerate(whole.nodes))
    return Network(nodes, causal=network.causal)


def _reversed(family: Network) -> tuple[Node, Node]:
    """Reverse the edge between the last two nodes, which share all the others as parents."""
    *shared, parent, child = family.nodes
    if isinstance(parent, DiscreteNode) and isinstance(child, DiscreteNode):
        sizes = [family.sizes[family.names[name]] for name in child.parents]
        axes = [child.parents.index(name) for name in (*parent.parents, parent.name)]
        given = child.table.reshape(*sizes, -1).transpose(*axes, -1)
        joint = parent.table[:, None, :] * given.reshape(*parent.table.shape, -1).swapaxes(1, 2)
        margin = joint.sum(axis=2, keepdims=True)
        table = np.where(margin > 0, joint, parent.table[:, None, :]).reshape(margin.size, -1)
        table /= table.sum(axis=1, keepdims=True)
        return (
            replace(parent, parents=(*parent.parents, child.name), table=table, borrowed=()),
            replace(child, parents=parent.parents, table=margin[:, :, 0], borrowed=()),
        )
    assert isinstance(parent, GaussianNode)
    assert isinstance(child, GaussianNode)
    upper, lower = len(shared), len(shared) + 1
    discrete = [i for i, node in enumerate(shared) if node.states]
    switches = discrete if parent.discrete_parents or child.discrete_parents else []
    grid = np.indices([family.sizes[i] for i in switches])
    states = dict.fromkeys(discrete, 0) | dict(zip(switches, map(np.ravel, grid), strict=True))
    equations = [
        Regression(*node.regression((family.sizes, [*map(family.index, node.parents)], states)))
        for node in (parent, child)
    ]
    if not switches:
        # A shift is a slope on its genotype's indicators, and is reversed like one.
        for equation, node in zip(equations, (parent, child), strict=True):
            equation.slopes |= {family.names[name]: s - s[0] for name, s in node.shifts.items()}
    equations[0].slopes[lower] = reverse_arc(upper, *equations)
    return (
        _continuous(parent, equations[0], family, switches),
        _continuous(child, equations[1], family, switches),
    )


def _continuous(
    node: GaussianNode, equation: Regression, family: Network, switches: list[int]
) -> GaussianNode:
    count = int(np.prod([family.sizes[i] for i in switches]))

    def column(values: Floats) -> Floats:
        return np.broadcast_to(values, count).astype(float)

    inputs = [i for i in equation.slopes if not family.sizes[i]]
    return replace(
        node,
        discrete_parents=tuple(family.nodes[i].name for i in switches),
        continuous_parents=tuple(family.nodes[i].name for i in inputs),
        intercepts=column(equation.intercept),
        coefficients=np.array([column(equation.slopes[i]) for i in inputs]).reshape(-1, count).T,
        variances=column(equation.variance),
        shifts={family.nodes[i].name: s for i, s in equation.slopes.items() if family.sizes[i]},
        borrowed=(),
        borrowed_shifts={},
    )
