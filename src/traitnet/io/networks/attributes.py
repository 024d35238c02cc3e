"""A graph as other programs take it: nodes and edges, each with named attributes."""

from typing import Any, NamedTuple

import pandas as pd

from traitnet.network.edges import edge_table
from traitnet.network.network import Network
from traitnet.network.structure import Edge, Structure


class Attributed(NamedTuple):
    nodes: dict[str, dict[str, Any]]
    edges: dict[Edge, dict[str, Any]]  # an unknown figure is left out


def edge_rows(graph: Network | Structure) -> pd.DataFrame:
    if isinstance(graph, Network):
        return edge_table(graph)
    rows = [(*edge, edge not in graph.undirected) for edge in graph.edges]
    return pd.DataFrame(rows, columns=["from", "to", "directed"])


def attributed(graph: Network | Structure) -> Attributed:
    nodes: dict[str, dict[str, Any]] = {}
    for node in graph.nodes:
        if isinstance(node, str):
            nodes[node] = {}
        elif node.states:
            states = ", ".join(node.states)
            nodes[node.name] = {"role": node.role, "type": "discrete", "states": states}
        else:
            nodes[node.name] = {"role": node.role, "type": "continuous"}
    edges = {
        (row.pop("from"), row.pop("to")): {str(k): v for k, v in row.items() if pd.notna(v)}
        for row in edge_rows(graph).to_dict("records")
    }
    return Attributed(nodes, edges)
