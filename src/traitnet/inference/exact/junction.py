"""The strong junction tree of a whole network (Lauritzen 1992), for users to see.

Queries do not build this tree: each triangulates only what its evidence and targets need.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from traitnet.data.display import Displayed
from traitnet.inference.exact.elimination import eliminate, moral_graph
from traitnet.network.graph import as_set, nodes_in
from traitnet.network.network import Network

Link = tuple[str, str]


class Clique(NamedTuple):
    nodes: tuple[str, ...]
    parent: int | None  # the next clique towards the root
    separator: tuple[str, ...]  # shared with the parent
    cells: int  # combinations of its discrete nodes


@dataclass(frozen=True, eq=False, repr=False)
class JunctionTree(Displayed):
    """Clique 0 is the strong root: each separator is discrete, or its clique adds no discrete node.

    Unconnected parts of the network hang from the root by empty separators.

    Attributes:
        cliques: Each one's `nodes`, `parent`, `separator` and `cells`. `root` is the first.
        table: The same, with one row per clique.
        moral_edges, fill_edges: The links of the moral graph, and those that triangulate it.
        elimination_order: The names, continuous nodes first.
        network: The network.
    """

    network: Network
    moral_edges: tuple[Link, ...]
    fill_edges: tuple[Link, ...]  # with the moral edges, these make the triangulated graph
    elimination_order: tuple[str, ...]
    cliques: tuple[Clique, ...]

    title = "Strong junction tree"

    @property
    def root(self) -> Clique:
        return self.cliques[0]

    @property
    def table(self) -> pd.DataFrame:
        table = pd.DataFrame(self.cliques, columns=list(Clique._fields)).rename_axis("clique")
        return table.astype({"parent": "Int64"}).reset_index()


def strong_junction_tree(network: Network) -> JunctionTree:
    """Eliminating every continuous node before any discrete one is what makes the root strong."""
    names = list(network.names)
    sizes = [1 if node.has_liability else len(node.states) or 1 for node in network.nodes]
    moral = moral_graph(as_set((node, *parents)) for node, parents in enumerate(network.parents))
    continuous = network.ordered | as_set(i for i, size in enumerate(network.sizes) if not size)
    steps, _ = eliminate(moral, sizes, first=continuous)
    rank = {node: step for step, (node, _) in enumerate(steps)}

    sets: list[int] = []
    links: list[tuple[int | None, int]] = []
    home: dict[int, int] = {}
    for node, near in reversed(steps):
        parent = home[min(nodes_in(near), key=rank.__getitem__)] if near else 0
        if near and sets[parent] == near:
            home[node] = parent
            sets[parent] |= 1 << node
        else:
            home[node] = len(sets)
            links.append((parent if sets else None, near))
            sets.append(near | 1 << node)

    def named(nodes: int) -> tuple[str, ...]:
        return tuple(names[node] for node in nodes_in(nodes))

    return JunctionTree(
        network,
        tuple((names[a], names[b]) for a in sorted(moral) for b in nodes_in(moral[a]) if a < b),
        tuple((names[a], b) for a, near in steps for b in named(near & ~moral[a])),
        tuple(names[node] for node, _ in steps),
        tuple(
            Clique(
                named(clique), parent, named(near), math.prod(sizes[n] for n in nodes_in(clique))
            )
            for clique, (parent, near) in zip(sets, links, strict=True)
        ),
    )
