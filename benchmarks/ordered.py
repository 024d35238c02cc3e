"""How well `learn` finds networks with ordered traits, also where its assumptions do not hold."""

import numpy as np
import pandas as pd
from harness import show

import traitnet as tn

KINDS = "probit", "logistic", "rare", "unordered effects", "strong", "skewed"


def random_network(seed, kind="probit", samples=5000, nodes=15, ordered=6):
    """A study, the names of its traits with two to four grades, and its true edges."""
    random = np.random.default_rng(seed)
    graded, values, arcs = random.choice(nodes, ordered, replace=False).tolist(), [], []
    for node in range(nodes):
        if kind == "logistic" and node in graded:
            value = random.logistic(size=samples) / 1.7
        elif kind == "skewed":
            value = (random.gamma(4, size=samples) - 4) / 2
        else:
            value = random.normal(size=samples)
        for parent in random.choice(node, min(node, random.integers(1, 3)), replace=False):
            cause = values[parent]
            if kind == "unordered effects" and parent in graded:
                cause = random.permutation(5)[cause]
            size = random.uniform(0.3, 0.7) * (3 if kind == "strong" and node in graded else 1)
            value += size * random.choice([-1, 1]) * (cause - cause.mean()) / cause.std()
            arcs.append((parent, node))
        if node in graded:
            cuts = 1 + graded.index(node) % 3
            shares = (
                [0.95, 0.98, 0.995][:cuts]
                if kind == "rare"
                else np.arange(1, cuts + 1) / (cuts + 1)
            )
            value = np.searchsorted(np.quantile(value, shares), value)
        values.append(value)
    names = [f"x{number}" for number in random.permutation(nodes)]
    frame = pd.DataFrame(dict(zip(names, values, strict=True)))
    return frame, [names[node] for node in graded], [(names[a], names[b]) for a, b in arcs]


def accuracy():
    for kind in KINDS:
        scores = [
            [
                tn.compare(tn.learn(frame, threads=1, **{role: names}), edges).loc[
                    0, ["precision", "recall"]
                ]
                for role in ("ordered", "continuous")
            ]
            for frame, names, edges in (random_network(seed, kind) for seed in range(12))
        ]
        yield kind, *np.mean(np.array(scores, dtype=float), axis=0).ravel()


def main():
    header = ["Simulation", "Ordered: precision", "Recall", "Continuous: precision", "Recall"]
    show("Ordered traits", header, accuracy())
