"""What a network says about each edge, and about a node's Markov blanket."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from traitnet._core.errors import listing
from traitnet.network.graph import markov_blanket
from traitnet.network.network import Network
from traitnet.network.structure import Edge


def edge_table(network: Network, around: str | None = None) -> pd.DataFrame:
    """One row per edge; with `around`, only the edges that define that node's Markov blanket."""
    edges = network.edges
    if around is not None:
        network.index(around)
        families = {around} | {child for parent, child in edges if parent == around}
        edges = tuple(edge for edge in edges if edge[1] in families)
    support, direction_support = edge_support(network, edges)
    table = pd.DataFrame(
        {
            "from": pd.array([parent for parent, _ in edges], dtype="str"),
            "to": pd.array([child for _, child in edges], dtype="str"),
            "directed": np.array([edge not in network.undirected for edge in edges], dtype=bool),
            "strength": np.array([network.strengths.get(edge, np.nan) for edge in edges]),
            "support": np.array(support),
            "direction_support": np.array(direction_support),
        }
    )
    if network.effects:
        effects = [network.effects.get(edge, (None,) * 4) for edge in edges]
        types: dict[str, Any] = {"effect": float, "se": float, "per": "str", "allele": "str"}
        table = table.join(pd.DataFrame(effects, columns=list(types)).astype(types))
    if around is not None:
        shares = blanket_table(network, around).set_index("node")["support"]
        table["member"] = table["from"].where(table["from"] != around, table["to"])
        table["member_support"] = shares.reindex(table["member"]).to_numpy()
    if any(name in network.twins for edge in edges for name in edge):
        table["note"] = pd.array([twin_note(network, edge) or None for edge in edges], dtype="str")
    return table


def twin_note(network: Network, names: Iterable[str]) -> str:
    twins = ((name, network.twins.get(name)) for name in names)
    return "; ".join(f"{listing(own)} cannot be told from {name}" for name, own in twins if own)


def edge_support(network: Network, edges: Sequence[Edge]) -> tuple[list[float], list[float]]:
    """The share of members that link each pair, and the share of those that point this way."""
    if not network.ensemble:
        return [np.nan] * len(edges), [np.nan] * len(edges)
    votes = direction_votes(network.ensemble.members)
    links = [votes[edge] + votes[edge[::-1]] for edge in edges]
    return (
        [count / (2 * len(network.ensemble.members)) for count in links],
        [
            votes[edge] / count if count else np.nan
            for edge, count in zip(edges, links, strict=True)
        ],
    )


def direction_votes(members: Sequence[Network]) -> Counter[Edge]:
    """Two votes per member and edge: both for its direction, or one each way if it has none."""
    votes: Counter[Edge] = Counter()
    for member in members:
        votes.update(member.edges)
        votes.update(edge[::-1] if edge in member.undirected else edge for edge in member.edges)
    return votes


def blanket_table(network: Network, target: str) -> pd.DataFrame:
    """Each node that is in the target's Markov blanket in the network or in any member."""
    node = network.index(target)
    own = markov_blanket(network.parents, node)
    members = network.ensemble.members if network.ensemble else ()
    counts = Counter(i for member in members for i in markov_blanket(member.parents, node))
    found = sorted(own | set(counts), key=lambda i: (i not in own, -counts[i], i))

    def relation(other: int) -> str:
        if other in network.parents[node]:
            return "parent"
        if node in network.parents[other]:
            return "child"
        return "spouse" if other in own else "outside"

    return pd.DataFrame(
        {
            "node": pd.array([network.nodes[i].name for i in found], dtype="str"),
            "relation": pd.array([relation(i) for i in found], dtype="str"),
            "support": np.array([counts[i] / len(members) if members else np.nan for i in found]),
        }
    )
