"""Many questions of one node each, answered by work that they share."""

import threading
from collections.abc import Iterator, Sequence
from weakref import WeakKeyDictionary

import numpy as np

from traitnet.experiments.orientations import _enter_findings, oriented_responses
from traitnet.experiments.response import Response
from traitnet.experiments.units import in_own_units, scaled_nodes
from traitnet.inference.beliefs import Beliefs
from traitnet.inference.engine import Budget, Engine, is_single
from traitnet.inference.evidence import Evidence
from traitnet.inference.stacked.interventions import Interventions
from traitnet.network.background import intervened
from traitnet.network.network import Network

_lock = threading.Lock()
_interventions: WeakKeyDictionary[Network, Interventions | None] = WeakKeyDictionary()


def shared_answers(
    network: Network, questions: Sequence[Evidence], budget: Budget
) -> dict[int, tuple[Beliefs, int]]:
    """By question, where work can be shared: the beliefs after it, and the nodes it reaches."""
    engine = Engine.of(network)
    if engine.prior(budget).draws:
        return {}
    single = {i: each.nodes[0] for i, each in enumerate(questions) if is_single(each)}
    seen = [i for i in single if not questions[i].cut]
    answers = zip(seen, engine.infer_each([questions[i] for i in seen], budget), strict=True)
    found = {i: (beliefs, engine.graph.relatives[single[i]]) for i, beliefs in answers}
    if len(seen) < len(single):
        with _lock:
            if network not in _interventions:
                _interventions[network] = Interventions.of(network, budget.common_memory)
        if shared := _interventions[network]:
            some = [i for i, node in single.items() if i not in found and shared.covers(node)]
            acted = zip(some, shared.beliefs([questions[i] for i in some]), strict=True)
            found |= {i: (each, shared.reached[single[i]]) for i, each in acted if each}
    return found


def oriented_each(
    network: Network, questions: Sequence[Evidence], budget: Budget
) -> Iterator[list[Response]]:
    known, graph = shared_answers(network, questions, budget), network.graph
    for i, evidence in enumerate(questions):
        if i not in known:
            yield oriented_responses(network, evidence, budget)
            continue
        (after, connected), before = known[i], Engine.of(network).prior(budget)
        moved = graph.slots_within(connected & (1 << len(network.nodes)) - 1)
        moments = np.empty((4, evidence.rows, len(moved))).swapaxes(1, 2)
        moments[:] = before.moments
        moments[:, moved] = after.moments[:, moved]
        after.moments = moments
        _enter_findings(network, evidence, after)
        relation = moved.astype(np.intp)
        relation += graph.slots_within(evidence.everything)
        relation += graph.slots_within(evidence.cut)
        response = Response(network, relation, before, after)
        if scaled_nodes(network):
            response = in_own_units(response, intervened(network, evidence.cut), evidence, budget)
        yield [response]
