"""Many questions of one node each, answered by work that they share."""

import threading
from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

from traitnet.inference.beliefs import Beliefs
from traitnet.inference.engine import Budget, Engine, is_single
from traitnet.inference.evidence import Evidence
from traitnet.inference.stacked.interventions import Interventions
from traitnet.network.network import Network

_lock = threading.Lock()
_interventions: WeakKeyDictionary[Network, Interventions | None] = WeakKeyDictionary()


class Answer(NamedTuple):
    beliefs: Beliefs
    connected: int  # the nodes that the evidence reaches; only their beliefs are meant


def shared_answers(
    network: Network, questions: Sequence[Evidence], budget: Budget
) -> dict[int, Answer]:
    """By the number of the question, for those that can share work."""
    engine = Engine.of(network)
    single = {i: each.nodes[0] for i, each in enumerate(questions) if is_single(each)}
    seen = [i for i in single if not questions[i].cut]
    answers = zip(seen, engine.infer_each([questions[i] for i in seen], budget), strict=True)
    found = {i: Answer(beliefs, engine.graph.relatives[single[i]]) for i, beliefs in answers}
    if len(seen) < len(single) and (shared := shared_interventions(network, budget)):
        some = [i for i, node in single.items() if i not in found and shared.covers(node)]
        acted = zip(some, shared.beliefs([questions[i] for i in some]), strict=True)
        found |= {i: Answer(each, shared.reached[single[i]]) for i, each in acted if each}
    return found


def shared_interventions(network: Network, budget: Budget) -> Interventions | None:
    with _lock:
        if network not in _interventions:
            _interventions[network] = Interventions.of(network, budget.common_memory)
    return _interventions[network]
