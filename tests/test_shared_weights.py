"""One factorisation of the kinship for many traits gives what each trait's own gives."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose
from test_kinship import plain_kinship, polygenic, siblings

import traitnet as tn
from traitnet.mapping import peaks
from traitnet.stats.linear import basis_of
from traitnet.stats.mixed import heritability_of


def test_shared_weights_change_no_result(monkeypatch):
    random = np.random.default_rng(0)
    calls = siblings(random, 30, 5, 4, 12)
    frame = polygenic(random, calls, 11, 0.7)
    frame.iloc[:, 2:] = frame.iloc[:, 2:].mask(random.random((150, 9)) < 0.15)
    frame["twin"] = 1000 - 3 * frame["t5"]
    frame["sex"] = random.choice(["F", "M"], 150)
    calls.columns = calls.columns.str.replace("chr4", "chrX")
    calls["chr1_3"] = frame["t2"].isna() * 1.0  # constant among those who have t2
    calls["chr1_6"] = calls["chr1_3"].mask(frame.index == frame["t2"].idxmax(), 1)  # one carrier
    calls["chr1_4"] = calls["chr1_4"].where(frame["t3"].isna() | (frame.index < 8))
    for place in range(12, 24):  # identical among those who have t4
        calls.iloc[:, place] = calls.iloc[:, 17].where(frame["t4"].notna(), calls.iloc[:, place])
    calls["chr2_5"] = frame["age"] = calls["chr1_9"]  # a covariate leaves nothing of these
    calls.iloc[:, 24:] = calls.iloc[:, 24:].mask(random.random((150, 24)) < 0.1)
    options = {"genotypes": "chr*", "covariates": "age", "permutations": 0, "threads": 1}
    options |= {"kinship": True, "all_markers": True}
    apart, made = tn.scan(calls.join(frame), **options), []

    class Counted(peaks.SharedWeights):
        def fits(self, number):
            made.append(number)
            return super().fits(number)

    monkeypatch.setattr(peaks, "_SHARING_INDIVIDUALS", 0)
    monkeypatch.setattr(peaks, "_SHARING_BATCHES", 2)
    monkeypatch.setattr(peaks, "SharedWeights", Counted)
    shared = tn.scan(calls.join(frame), **options)
    assert len(made) >= 4 * 8
    lods = shared.table.set_index(["trait", "marker"])["lod"]
    assert (
        lods[[("t2", "chr1_3"), ("t2", "chr1_6"), ("t3", "chr1_4"), ("t0", "chr2_5")]].isna().all()
    )
    pd.testing.assert_frame_equal(shared.table, apart.table, rtol=1e-3, atol=1e-4)
    one, other = (x.peaks.set_index(["trait", "marker"]).sort_index() for x in (shared, apart))
    pd.testing.assert_frame_equal(one, other, rtol=1e-3, atol=1e-4)


def test_heritability_is_the_same_alone_and_among_many():
    random = np.random.default_rng(1)
    calls = siblings(random, 40, 4, 5, 20)
    values = np.vstack([polygenic(random, calls, 3, h).T for h in (0, 0.5, 1)])
    kinship = plain_kinship(calls).astype(np.float32)
    basis = basis_of(np.vstack([np.ones(160), random.normal(size=160)]))
    alone = np.hstack([heritability_of(kinship, basis, row[None]) for row in values])
    assert_allclose(alone, heritability_of(kinship, basis, values), atol=1e-4)
