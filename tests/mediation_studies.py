"""Simulated crosses with linked QTLs, hidden factors, and noisy or unmeasured causes."""

from typing import NamedTuple

import numpy as np
import pandas as pd

import traitnet as tn


class Study(NamedTuple):
    frame: pd.DataFrame
    map: pd.DataFrame
    anchors: pd.DataFrame  # each measured gene with a cis QTL, and the nearest marker
    direct: pd.DataFrame  # effects, sources by targets
    total: pd.DataFrame

    def read(self, mapped=True):
        return tn.read(self.frame, genotypes="m*", map=self.map if mapped else None)

    def shuffled(self, seed):
        frame, markers = self.frame.copy(), self.frame.filter(regex="^m").columns
        order = np.random.default_rng(seed).permutation(len(frame))
        frame[markers] = frame[markers].to_numpy()[order]
        return self._replace(frame=frame)

    def truth(self, table, kind="total"):
        effects = getattr(self, kind)
        return effects.to_numpy()[
            effects.index.get_indexer(table["source"]), effects.columns.get_indexer(table["target"])
        ]


def study(seed, n=300, genes=300, factors=3, noise=0.4, ploidy=2, gaps=0.0, hubs=4, chromosomes=5):
    """Genes lie 1 cM apart at the closest, markers 4 cM. A fifth of the genes are not measured."""
    random = np.random.default_rng(seed)
    switches = random.random((ploidy, n, chromosomes, 100)) < [0.5] + [0.01] * 99
    genotypes = (switches.cumsum(axis=3) % 2).sum(axis=0).reshape(n, -1)
    standard = (genotypes - ploidy / 2) / (ploidy / 4) ** 0.5

    def sizes(low, high, count):
        return random.uniform(low, high, count) * random.choice([-1, 1], count)

    homes = random.integers(genotypes.shape[1], size=genes)
    cis = sizes(0.4, 1.3, genes) * (random.random(genes) < 0.35)
    cis[:hubs] = sizes(0.9, 1.3, hubs)
    direct = np.zeros((genes, genes))
    for target in range(max(hubs, genes // 10), genes):
        parents = random.integers(target, size=random.poisson(0.6))
        direct[parents, target] = sizes(0.3, 0.7, len(parents))
        if hubs and random.random() < 0.3:
            direct[random.integers(hubs), target] = sizes(0.4, 0.9, 1)[0]
    own = standard[:, homes] * cis + random.standard_normal((n, genes))
    own += random.standard_normal((n, factors)) @ random.normal(0, 0.35, (factors, genes))
    for _ in range(genes // 10):  # hidden causes of two genes, and QTLs that act in other ways
        own[:, random.choice(genes, 2, replace=False)] += random.normal(0, 0.7, (n, 1))
        own[:, random.integers(genes)] += standard[:, random.choice(homes)] * sizes(0.3, 0.7, 1)
    total = np.linalg.inv(np.eye(genes) - direct)
    values = own @ total + random.standard_normal((n, genes)) * random.uniform(0, 2 * noise, genes)
    values[random.random(values.shape) < gaps] = np.nan
    kept = np.flatnonzero(np.arange(genes) % 5 != 3)
    names, places = [f"g{i}" for i in kept], np.arange(2, genotypes.shape[1], 4)
    total = total[np.ix_(kept, kept)]
    frame = pd.DataFrame(genotypes[:, places], columns=[f"m{i}" for i in places])
    frame = frame.join(pd.DataFrame(values[:, kept], columns=names))
    where = np.concatenate([places, homes[kept]])
    positions = {"name": frame.columns, "chr": where // 100 + 1, "pos": where % 100 * 10**6 + 10**6}
    anchored = kept[cis[kept] != 0]
    anchors = {
        "trait": [f"g{i}" for i in anchored],
        "marker": [f"m{i // 4 * 4 + 2}" for i in homes[anchored]],
    }
    # A path through genes that are not measured is direct.
    effects = np.eye(len(kept)) - np.linalg.inv(total), total
    effects = (pd.DataFrame(x.round(9), names, names) for x in effects)
    return Study(frame, pd.DataFrame(positions), pd.DataFrame(anchors), *effects)
