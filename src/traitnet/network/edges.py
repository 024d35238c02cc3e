"""What a network says about each edge, and about a node's Markov blanket."""

from collections import Counter

import numpy as np
import pandas as pd

from traitnet._core.frames import text_array
from traitnet.network.graph import markov_blanket
from traitnet.network.network import Network
from traitnet.network.nodes import Node
from traitnet.network.nodes.scales import shown_scale


def edge_table(network: Network, around: str | None = None) -> pd.DataFrame:
    """One row per edge; with `around`, only the edges that define that node's Markov blanket."""
    if around is None:
        return _with_scales(network, network.edge_table(network.edges))
    shares = blanket_table(network, around).set_index("node")["support"]
    families = {around} | {child for parent, child in network.edges if parent == around}
    table = network.edge_table([edge for edge in network.edges if edge[1] in families])
    table["member"] = table["from"].where(table["from"] != around, table["to"])
    table["member_support"] = shares.reindex(table["member"]).to_numpy()
    return _with_scales(network, table)


def _with_scales(network: Network, table: pd.DataFrame) -> pd.DataFrame:
    """With `scale`, if any effect is not in its child's own units; and with `note` last."""
    if "effect" in table:
        rows = zip(table["to"], table["effect"].notna(), strict=True)
        scales = [_effect_scale(network[child]) if known else None for child, known in rows]
        if any(scales):
            table["scale"] = text_array(scales)
    if "note" in table:
        table["note"] = table.pop("note")
    return table


def _effect_scale(child: Node) -> str | None:
    if child.has_liability:
        return "liability"
    if not child.states:
        return shown_scale(child)
    if child.transform:
        return "quantile"
    is_count = child.role == "genotype" and len(child.states) > 2
    return "allele count" if is_count else f"chance of {child.states[-1]}"


def step_text(parent: Node, per: str, allele: str | None) -> str:
    """What an edge's effect is for each of, such as "copy of A" or "log unit"."""
    if per != "allele":
        return f"{scale} {per}" if (scale := shown_scale(parent)) else per
    if allele is None:
        return "counted allele"
    genotype = allele.removeprefix("that of ")
    return f"copy of {allele}" if genotype == allele else f"allele of genotype {genotype}"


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
