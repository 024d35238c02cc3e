"""What a reader must know beside the numbers."""

from collections.abc import Iterator, Sequence

import numpy as np

from traitnet._core.arrays import Ints
from traitnet._core.errors import listing
from traitnet.experiments.response import DO, SEPARATED, Response
from traitnet.inference.beliefs import MEAN
from traitnet.network.network import Network
from traitnet.network.nodes import Node, OrderedNode
from traitnet.network.nodes.scales import shown_scale


def scale_notes(network: Network, shown: int) -> list[str]:
    """What a reader must know about the answers for this set of nodes."""
    nodes, notes = [node for i, node in enumerate(network.nodes) if shown >> i & 1], []
    if scaled := [f"{node.name} ({scale})" for node in nodes if (scale := shown_scale(node))]:
        notes.append(f"Means and variances are on a transformed scale for {listing(scaled)}.")
    binary = [n for n in nodes if isinstance(n, OrderedNode) and len(n.states) == 2]
    if sampled := [n.name for n in binary if n.role == "outcome" and n.prevalence is None]:
        notes.append(
            f"The risks of {listing(sampled)} are those of the sample. If cases and controls were "
            "recruited separately, learn again with --prevalence for those of the population."
        )
    return notes


def sampling_note(draws: int) -> str:
    return (
        f"Some answers were sampled ({draws:,} draws), as exact tables would pass --memory or "
        "several ordered traits or outcomes are related. The se_ columns are their standard errors."
    )


def borrowing_notes(response: Response) -> list[str]:
    """Say so where an answer mostly rests on parent combinations that had no fit of their own."""
    network, first, notes = response.network, response.network.graph.first_slots, []
    for index, node in enumerate(network.nodes):
        borrows = node.borrowed or node.borrowed_shifts
        if not borrows or response.relation[first[index]] in (SEPARATED, DO):
            continue
        for names, states in _borrowed_states(network, node):
            slots = (
                first[network.index(name)] + state
                for name, state in zip(names, states, strict=True)
            )
            weights = np.prod([response.after.moments[MEAN, state] for state in slots], axis=0)
            if weights.sum(axis=0).max() > 0.5:
                worst = states[:, weights.max(axis=1).argmax()]
                where = listing(
                    f"{n}={network[n].states[s]}" for n, s in zip(names, worst, strict=True)
                )
                notes.append(
                    f"Too few or no observations support {node.name} at {where}; its answer there "
                    "is borrowed from the pooled fit."
                )
    return notes


def _borrowed_states(network: Network, node: Node) -> Iterator[tuple[Sequence[str], Ints]]:
    """Some parents, and (those parents, combinations) of their states."""
    if node.borrowed and (names := node.switches):
        shape = [len(network[name].states) for name in names]
        yield names, np.array(np.unravel_index(node.borrowed, shape))
    for name, states in node.borrowed_shifts.items():
        yield [name], np.array([states], dtype=np.intp)
