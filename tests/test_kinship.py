"""The mixed model in `scan` and `select`, against plain generalised least squares."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats
from test_ancestry import pooled, study
from test_scan import f2
from test_select import names

import traitnet as tn
from traitnet.genetics import kinship
from traitnet.mapping.batches import heritability_levels

GEMMA = [
    ("rs13476184_G", -0.4409, 0.1086, 5.09e-05),
    ("rs13476158_G", -0.3750, 0.1097, 0.000647),
    ("rs3714825_C", 0.2974, 0.1158, 0.0103),
]


def siblings(random, families, size, chromosomes=10, markers=40):
    """Allele counts, named as chr1_0, with about one crossover on each chromosome."""
    shape, counts = (families * size, chromosomes, markers), 0
    frequencies = random.uniform(0.1, 0.5, shape[1:])
    for _ in range(2):
        parents = (random.random((2, families, *shape[1:])) < frequencies).repeat(size, axis=1)
        switches = random.random(shape) < 1 / markers
        switches[..., 0] = random.random(shape[:2]) < 0.5
        counts = counts + np.where(switches.cumsum(axis=2) % 2, *parents).astype(float)
    columns = [f"chr{c + 1}_{m}" for c in range(chromosomes) for m in range(markers)]
    return pd.DataFrame(counts.reshape(shape[0], -1), columns=columns)


def polygenic(random, calls, traits, heritability):
    genetic = stats.zscore(calls.to_numpy() @ random.normal(size=(calls.shape[1], traits)))
    values = heritability**0.5 * genetic
    values += (1 - heritability) ** 0.5 * random.normal(size=values.shape)
    return pd.DataFrame(values).add_prefix("t")


def plain_kinship(calls):
    centred = (calls - calls.mean()).fillna(0).to_numpy()
    return centred @ centred.T / (centred**2).sum() * len(calls)


def plain_fit(covariance, design, values):
    """Slopes, their covariance, the weighted RSS, and the restricted deviance."""
    inverse = np.linalg.inv(covariance)
    information, free = design.T @ inverse @ design, len(values) - design.shape[1]
    slopes = np.linalg.solve(information, design.T @ inverse @ values)
    rss = (values - design @ slopes) @ inverse @ (values - design @ slopes)
    logs = np.linalg.slogdet(covariance)[1] + np.linalg.slogdet(information)[1]
    return slopes, np.linalg.inv(information) * rss / free, rss, logs + free * np.log(rss)


@pytest.mark.parametrize("room", [0, 2**27])
def test_the_scan_is_generalised_least_squares(room, monkeypatch):
    monkeypatch.setattr(kinship, "_KEPT_CELLS", room)
    random = np.random.default_rng(0)
    calls = siblings(random, 30, 5, 4, 10)
    frame = polygenic(random, calls, 2, 0.6).assign(age=random.normal(size=150))
    frame["t0"] = (50 + 4 * frame["t0"] + frame["age"]).mask(random.random(150) < 0.1)
    frame["t1"] = (frame["t1"] > 0.5) * 1.0
    calls = calls.mask(random.random(calls.shape) < 0.03)
    options = {"genotypes": "chr*", "covariates": "age", "outcome": "t1", "permutations": 0}
    result = tn.scan(calls.join(frame), kinship=True, all_markers=True, **options)
    for trait, level in zip(("t0", "t1"), heritability_levels(result.panel), strict=True):
        rows = frame[trait].notna().to_numpy()
        values, null = frame[trait][rows].to_numpy(), frame[rows][["age"]].assign(one=1).to_numpy()

        def covariance(h, markers, rows=rows):
            return h * plain_kinship(markers)[rows][:, rows] + (1 - h) * np.eye(rows.sum())

        best = optimize.minimize_scalar(
            lambda h, x=null, y=values: plain_fit(covariance(h, calls), x, y)[3], bounds=(0, 0.98)
        ).x
        assert result.heritability["heritability"][trait] == pytest.approx(best, abs=0.003)
        assert level == pytest.approx(best, abs=0.03)
        for row in result.table.query("trait == @trait").iloc[::7].itertuples():
            others = calls.drop(columns=calls.filter(like=f"chr{row.chromosome}_").columns)
            dosages = calls[row.marker][rows]
            design = np.column_stack([dosages.fillna(dosages.mean()), null])
            before = plain_fit(covariance(level, others), null, values)[2]
            slopes, errors, after, _ = plain_fit(covariance(level, others), design, values)
            plain = rows.sum() / 2 * np.log10(before / after), slopes[0], errors[0, 0] ** 0.5
            assert_allclose((row.lod, row.effect, row.se), plain, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("shape", ["normal", "yes/no", "skewed"])
def test_siblings_have_no_more_false_qtls_than_alpha_allows(shape):
    random = np.random.default_rng(1)
    calls = siblings(random, 25, 8)
    traits = polygenic(random, calls.iloc[:, :200], 100, 0.7)
    traits = {"normal": traits, "yes/no": (traits > 0.8) * 1.0, "skewed": np.exp(traits)}[shape]

    def false(**options):
        table = tn.scan(calls.join(traits), genotypes="chr*", permutations=100, **options).table
        table = table[table["significant"] & (table["chromosome"].astype(int) > 5)]
        return table["trait"].nunique() / 100

    assert false() <= 0.08
    assert false(kinship=False, pcs=0) > 0.12


@pytest.mark.parametrize(("families", "size"), [(50, 6), (20, 15)])
def test_a_familys_surroundings_are_no_qtl(families, size):
    random = np.random.default_rng(5)
    calls = siblings(random, families, size)
    homes = random.normal(size=(families, 100)).repeat(size, axis=0)
    traits = pd.DataFrame(homes + random.normal(0, 0.5, homes.shape)).add_prefix("t")
    table = tn.scan(calls.join(traits), genotypes="chr*", permutations=100).table
    assert table.query("significant")["trait"].nunique() <= 10
    assert (table["significant"] == (table["p"] <= 0.05)).all()


def test_heritability_and_its_error_are_right_on_average(caplog):
    random = np.random.default_rng(2)
    calls = siblings(random, 100, 4)
    caplog.set_level("INFO", "traitnet")
    frame = calls.join(polygenic(random, calls, 100, 0.4))
    found = tn.scan(frame, genotypes="chr*", permutations=0).heritability
    assert found["heritability"].mean() == pytest.approx(0.4, abs=0.03)
    assert 0.6 < found["heritability"].std() / found["se"].mean() < 1.3
    assert "show relatives" in caplog.text
    assert "Heritability: from" in caplog.text


@pytest.mark.parametrize("seed", range(3))
def test_only_relatives_get_the_mixed_model(seed):
    random = np.random.default_rng(seed)

    def related(calls):
        return kinship.shows_relatives(tn.read(calls, genotypes="*"), 0)

    def unmapped(calls):
        return calls.set_axis([f"m{i}" for i in range(calls.shape[1])], axis=1)

    for families, size in ((200, 4), (300, 2), (20, 30)):
        assert related(siblings(random, families, size, 20, 30))
    assert related(unmapped(siblings(random, 200, 4)))
    for others in (siblings(random, 500, 1), f2(random, 60, 5, 30), f2(random, 600, 20, 10)):
        assert not related(others)
        assert not related(unmapped(others))
    assert not kinship.shows_relatives(study(pooled(seed, 400, 1000)[0]), 0)


def test_select_and_row_order_among_relatives():
    random = np.random.default_rng(3)
    calls = siblings(random, 50, 6)
    traits = polygenic(random, calls, 8, 0.3)
    causal = calls.filter(like="chr3_").std().idxmax()
    frame = calls.join(traits.assign(t0=traits["t0"] + calls[causal]))
    options = {"genotypes": "chr*", "permutations": 200}
    kept = tn.select(frame, target="t0", **options)
    assert names(kept, "genotype") == {causal}
    assert (
        len(names(tn.select(frame, target="t0", kinship=False, pcs=0, **options), "genotype")) > 1
    )
    one, other = (tn.scan(x, traits="t0", **options).table for x in (frame, frame[::-1]))
    pd.testing.assert_frame_equal(one, other, check_exact=True)


def test_the_limit_on_individuals(monkeypatch):
    random = np.random.default_rng(4)
    frame = siblings(random, 50, 4).assign(y=random.normal(size=200))
    monkeypatch.setattr(kinship, "MOST_INDIVIDUALS", 100)
    with pytest.raises(tn.InputError, match=r"show relatives.*up to 100 individuals"):
        tn.scan(frame, genotypes="chr*")
    table = tn.scan(frame, genotypes="chr*", kinship=False, permutations=0).table
    assert table["heritability"].isna().all()


def test_related_mice(reference):
    """GEMMA 0.98.5's Wald tests, with sex, and its centred kinship from chromosomes 2 to 19."""
    files = reference / "data/hs-mice/mice.bed", reference / "data/hs-mice/traits.csv"
    traits = ["Obesity.EndNormalBW", "Litter"]
    result = tn.scan(files, traits=traits, covariates="sex", all_markers=True, permutations=100)
    assert not result.peaks.query("trait == 'Litter'")["significant"].any()
    weight = result.table.query("trait == 'Obesity.EndNormalBW'").set_index("marker")
    for marker, effect, se, p in GEMMA:
        found = weight.loc[marker]
        assert found.allele == "B"
        assert_allclose([found.effect, found.se], [effect, se], rtol=0.02)
        assert np.log(found.p_marker) == pytest.approx(np.log(p), rel=0.03)


@pytest.mark.parametrize("chromosomes", [1, 2])
def test_kinship_on_request_with_awkward_traits(run, tmp_path, chromosomes):
    random = np.random.default_rng(6)
    calls = siblings(random, 15, 4, chromosomes, 6).astype(int).assign(chr1_99=0)
    noise = random.normal(size=60)
    frame = calls.assign(y=calls["chr1_2"] + noise, flat=1.5, exact=calls["chr1_3"] * 0.3)
    frame = frame.assign(few=np.where(np.arange(60) < 3, noise, np.nan))
    frame.to_csv(tmp_path / "d.csv", index=False)
    words = "scan", tmp_path / "d.csv", "--genotypes", "chr*", "--permutations", 50
    table = run(*words, "--kinship", "--checkpoint", tmp_path / "kept").table
    assert table.iloc[0][["trait", "marker", "significant"]].tolist() == ["exact", "chr1_3", True]
    assert table.iloc[0]["effect"] == pytest.approx(0.3, rel=1e-4)
    assert table["significant"][table["trait"] == "exact"].sum() == 1
    assert "flat" not in set(table["trait"])
    assert table["heritability"].between(0, 0.98).all()
    assert table.equals(run(*words, "--kinship", "--checkpoint", tmp_path / "kept").table)
    assert run(*words, "--no-kinship").table["heritability"].isna().all()


def test_one_carrier_makes_no_peak_and_two_get_a_warning(caplog):
    random = np.random.default_rng(0)
    calls = siblings(random, 40, 4, 5, 20).astype(int)
    calls["chr1_3"] = calls.index.isin([7, 90]) * 1
    calls["chr2_3"] = (calls.index == 7) * 1
    trait = polygenic(random, calls, 1, 0.5)["t0"] + 12 * calls["chr1_3"]
    frame = calls.replace({0: "AA", 1: "AG", 2: "GG"}).assign(height=trait)
    result = tn.scan(frame, genotypes="chr*", kinship=True, permutations=200, alpha=0.5)
    assert np.isnan(result.curve("height").set_index("marker")["lod"]["chr2_3"])
    assert "one or two individuals: 1, at chr1_3" in caplog.text
    assert "continuous" not in caplog.text
