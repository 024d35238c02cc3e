"""How good a network is: beside another network, or on data."""

import numpy as np
import pandas as pd

from traitnet.network.equivalence import Pattern, equivalence_class
from traitnet.network.graph import nodes_in, topological_order
from traitnet.network.structure import Edge, Structure


def compare(found: Structure, truth: Structure) -> pd.DataFrame:
    """Precision and recall of the links, and the pairs on which the equivalence classes differ."""
    ours, theirs = class_arcs(found), class_arcs(truth)
    links, real = ({frozenset(arc) for arc in arcs} for arcs in (ours, theirs))
    shared = len(links & real)
    shd = len({frozenset(arc) for arc in ours ^ theirs})
    counts = {
        "edges": len(links),
        "true_edges": len(real),
        "extra": len(links) - shared,
        "missing": len(real) - shared,
        "misdirected": shd - len(links ^ real),
        "precision": shared / len(links) if links else np.nan,
        "recall": shared / len(real) if real else np.nan,
        "shd": shd,
    }
    return pd.DataFrame([counts])


def class_arcs(structure: Structure) -> set[Edge]:
    """The arcs of its equivalence class, with an unoriented edge in both directions."""
    names = list(structure.nodes)
    number = {name: i for i, name in enumerate(names)}
    arcs = {edge: (number[edge[0]], number[edge[1]]) for edge in structure.edges}
    arrows = [arc for edge, arc in arcs.items() if edge not in structure.undirected]
    pattern = Pattern.of(len(names), arrows, [arcs[edge] for edge in structure.undirected])
    dag = pattern.extension(
        topological_order([nodes_in(above) for above in pattern.parents], names)
    )
    if dag is None:  # associations among markers can hide a collider; the stored arrows show it
        dag = [nodes_in(above) for above in Pattern.of(len(names), arcs.values(), ()).parents]
    pattern = equivalence_class(dag)
    return {
        (names[parent], names[child])
        for child in range(len(names))
        for parent in nodes_in(pattern.parents[child] | pattern.undirected_at[child])
    }
