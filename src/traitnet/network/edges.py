"""What a network says about each edge, and about a node's Markov blanket."""

from collections import Counter

import numpy as np
import pandas as pd

from traitnet._core.frames import text_array
from traitnet.network.graph import markov_blanket
from traitnet.network.network import Network


def edge_table(network: Network, around: str | None = None) -> pd.DataFrame:
    """One row per edge; with `around`, only the edges that define that node's Markov blanket."""
    if around is None:
        return network.edge_table(network.edges)
    shares = blanket_table(network, around).set_index("node")["support"]
    families = {around} | {child for parent, child in network.edges if parent == around}
    table = network.edge_table([edge for edge in network.edges if edge[1] in families])
    table["member"] = table["from"].where(table["from"] != around, table["to"])
    table["member_support"] = shares.reindex(table["member"]).to_numpy()
    if "note" in table:
        table["note"] = table.pop("note")
    return table


def blanket_table(network: Network, target: str) -> pd.DataFrame:
    """Each node that is in the target's Markov blanket in the network or in any member."""
    node = network.index(target)
    blanket = markov_blanket(network.parents, node)
    members = network.ensemble.members if network.ensemble else ()
    counts = Counter(i for member in members for i in markov_blanket(member.parents, node))
    found = sorted(blanket | set(counts), key=lambda i: (i not in blanket, -counts[i], i))

    def relation(other: int) -> str:
        if other in network.parents[node]:
            return "parent"
        if node in network.parents[other]:
            return "child"
        return "spouse" if other in blanket else "outside"

    return pd.DataFrame(
        {
            "node": text_array([network.nodes[i].name for i in found]),
            "relation": text_array([relation(i) for i in found]),
            "support": np.array([counts[i] / len(members) if members else np.nan for i in found]),
        }
    )
