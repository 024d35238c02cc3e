"""What a model's hidden causes do to the measured nodes."""

import math

import numpy as np
import pandas as pd

from traitnet._core.frames import text_array
from traitnet.inference.beliefs import VARIANCE
from traitnet.inference.engine import Budget, Engine
from traitnet.network.hidden import confounded_pairs
from traitnet.network.network import Network
from traitnet.network.nodes import GaussianNode


def hidden_table(network: Network, budget: Budget) -> pd.DataFrame:
    """A row for each factor and node that it moves, and for each pair that has a confounder."""
    rows: list[tuple[str, str, str | None, float, float, float, float]] = []
    factors = [cause for cause in network.hidden if cause.kind == "factor"]
    variances = Engine.of(network).prior(budget).moments[VARIANCE, :, 0] if factors else None
    for factor in factors:
        totals: dict[str, float] = {}
        for i in network.order:
            if isinstance(node := network.nodes[i], GaussianNode) and variances is not None:
                inherited = [totals.get(parent, 0) for parent in node.continuous_parents]
                loading = factor.loadings.get(node.name, 0)
                totals[node.name] = total = loading + float(node.coefficients[0] @ inherited)
                whole = variances[network.graph.first_slots[i]] or math.nan
                if node.name in factor.loadings:
                    shown = loading, total**2 / whole, math.nan, math.nan
                    rows.append((factor.name, node.name, None, *shown))
    members = network.ensemble.members if network.ensemble else ()
    found = [{frozenset(pair[1:]) for pair in confounded_pairs(m.hidden)} for m in members]
    for cause, *pair in confounded_pairs(network.hidden):
        correlation = math.prod(cause.loadings[name] / _noise(network, name) for name in pair)
        support = np.mean([frozenset(pair) in pairs for pairs in found]) if found else math.nan
        rows.append((cause.name, pair[0], pair[1], math.nan, math.nan, correlation, float(support)))
    names = "cause", "node", "partner", "loading", "explained", "correlation", "support"
    columns = ([row[i] for row in rows] for i in range(len(names)))
    return pd.DataFrame(
        {
            name: text_array(cells) if i < 3 else np.array(cells, dtype=float)
            for i, (name, cells) in enumerate(zip(names, columns, strict=True))
        }
    )


def _noise(network: Network, name: str) -> float:
    """The SD of what a node's measured parents and the factors leave."""
    node = network[name]
    assert isinstance(node, GaussianNode)
    confounders = (cause for cause in network.hidden if cause.kind == "confounder")
    return math.sqrt(node.variances[0] + sum(c.loadings.get(name, 0) ** 2 for c in confounders))
