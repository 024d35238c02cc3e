"""A QTL counts as a whole, however its support is split among linked markers."""

import numpy as np
import pandas as pd
import pytest

import traitnet as tn


def cross_without_its_qtl(seed, lines=150):
    """Six markers that each differ from an untyped QTL in a few lines, and three unlinked ones."""
    random = np.random.default_rng(seed)
    qtl = random.random(lines) < 0.5
    near = [qtl ^ (np.arange(lines) // 4 == i) for i in range(6)]
    far = random.random((3, lines)) < 0.5
    names = [*(f"near{i}" for i in range(6)), *(f"far{i}" for i in range(3))]
    frame = pd.DataFrame(np.where([*near, *far], "AA", "BB").T, columns=names)
    return frame.assign(y=1.2 * qtl + random.normal(size=lines), z=random.normal(size=lines))


@pytest.mark.parametrize("options", [{"bootstrap": 40, "cutoff": 0.75}, {"method": "mcmc"}])
def test_a_locus_gets_one_edge(options):
    for seed in range(4):
        network = tn.learn(cross_without_its_qtl(seed), genotypes="near*,far*", **options)
        assert [name[:-1] for name in network["y"].parents] == ["near"]
        assert not network["z"].parents
