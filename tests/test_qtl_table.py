"""Further peaks, intervals, effects and far-out p-values of `scan`, and what `select` keeps."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from test_scan import f2, plain_lod
from test_select import names

import traitnet as tn


def mapped(calls):
    places = [(name, *name[3:].split("_")) for name in calls]
    return pd.DataFrame(places, columns=["name", "chr", "pos"]).astype({"pos": float})


def plain_effect(frame, trait, marker, covariates):
    frame = frame[[trait, marker, *covariates]].dropna()
    design = frame[[marker, *covariates]].assign(one=1).to_numpy(float)
    slopes, (left,), *_ = np.linalg.lstsq(design, frame[trait].to_numpy())
    free = len(frame) - design.shape[1]
    se = np.sqrt(left / free * np.linalg.inv(design.T @ design)[0, 0])
    return slopes[0], se, 2 * stats.t.sf(abs(slopes[0] / se), free)


@pytest.mark.parametrize(("no_calls", "no_values"), [(0, 0), (0.1, 0), (0.1, 0.1)])
def test_effects_are_those_of_plain_regression(no_calls, no_values):
    random = np.random.default_rng(0)
    calls, age = f2(random, 120, 2, 3), random.normal(size=120)
    traits = pd.DataFrame(7 * random.normal(size=(120, 10)) + 100).add_prefix("t")
    traits["t0"] += 5 * calls["chr1_10"] + 3 * age
    calls = calls.mask(random.random(calls.shape) < no_calls)
    calls["chr1_11"] = 2 - calls["chr1_10"]
    frame = calls.join(traits.mask(random.random(traits.shape) < no_values)).assign(age=age)
    written = frame.assign(**{m: calls[m].map({0: "CC", 1: "CT", 2: "TT"}) for m in calls})
    result = tn.scan(written, covariates="age", permutations=0, all_markers=True)
    columns = "trait marker chromosome position lod n effect se allele p_marker"
    assert (list(result.table), len(result.table)) == (columns.split(), 70)
    for row in result.table.itertuples():
        plain = plain_effect(frame, row.trait, row.marker, ["age"])
        assert_allclose((row.effect, row.se, row.p_marker), plain, rtol=1e-6)
        assert_allclose((row.lod, row.n), plain_lod(frame, row.trait, row.marker, ["age"], False))
    assert set(result.table["allele"]) == {"T"}
    for peak in result.peaks.itertuples():
        plain = plain_effect(frame, peak.trait, peak.marker, ["age"])
        assert_allclose((peak.effect, peak.se), plain[:2], rtol=1e-6)
        assert peak.variance_explained == pytest.approx(1 - 10 ** (-2 * peak.lod / peak.n))


def test_a_marker_with_three_alleles_has_a_p_but_no_effect():
    random = np.random.default_rng(1)
    frame = pd.DataFrame({"m": random.choice(["A/A", "A/C", "A/G", "C/G"], 80)})
    frame["y"] = random.normal(size=80) + (frame["m"] == "A/G")
    row = tn.scan(frame, genotypes="m", permutations=0, all_markers=True).table.iloc[0]
    assert np.isnan(row.effect)
    assert pd.isna(row.allele)
    plain = stats.f_oneway(*(group["y"] for _, group in frame.groupby("m")))
    assert row.p_marker == pytest.approx(plain.pvalue)


def test_intervals_reach_the_first_markers_past_the_drop():
    random = np.random.default_rng(2)
    calls = f2(random, 150, 2, 12)
    calls["chr1_51"] = calls["chr1_50"]
    traits = {f"t{i}": 0.7 * calls["chr1_50"] + random.normal(size=150) for i in range(30)}
    result = tn.scan(calls.assign(**traits), genotypes="chr*", map=mapped(calls), permutations=0)
    for peak in result.table.itertuples():
        curve = result.curve(peak.trait).query("chromosome == @peak.chromosome")
        near = np.flatnonzero(curve["lod"] >= peak.lod - 1.5)
        ends = curve.iloc[[max(near[0] - 1, 0), min(near[-1] + 1, len(curve) - 1)]]
        assert [peak.low, peak.high] == ends["position"].tolist()
        assert [peak.low_marker, peak.high_marker] == ends["marker"].tolist()
    assert len(result.table.query("chromosome == '1' and low <= 50 <= high")) >= 28


@pytest.mark.parametrize("second", [1, -1])
@pytest.mark.parametrize("traits", [1, 4])
def test_two_qtls_on_one_chromosome(second, traits):
    random = np.random.default_rng(3)
    calls = f2(random, 400, 2, 10)
    values = 1.3 * calls["chr1_20"] + second * 0.8 * calls["chr1_60"]
    frame = calls.assign(**{f"t{i}": values + random.normal(size=400) for i in range(traits)})
    options = {"genotypes": "chr*", "map": mapped(calls), "permutations": 200}
    peaks = tn.scan(frame, **options).table.query("trait == 't0' and chromosome == '1'")
    assert peaks["marker"].tolist() == ["chr1_20", "chr1_60"]
    assert peaks["significant"].all()
    assert (peaks["p"] < 1e-6).all()
    assert_allclose(peaks["effect"], [1.3, second * 0.8], atol=0.2)
    assert (peaks["low"].tolist(), peaks["high"].tolist()) == ([10, 50], [30, 70])
    given = plain_lod(frame.astype({"chr1_20": str}), "t0", "chr1_60", ["chr1_20"], False)[0]
    alone = plain_lod(frame, "t0", "chr1_60", [], False)[0]
    assert_allclose(peaks.iloc[1][["lod", "lod_given"]].astype(float), [alone, given])
    kept = tn.select(frame, target="t0", size=1, **options)
    assert names(kept, "genotype") == {"chr1_20", "chr1_60"}


@pytest.mark.parametrize("gaps", [0, 0.2])
def test_one_strong_qtl_between_markers_is_one_peak(gaps):
    random = np.random.default_rng(4)
    calls = f2(random, 400, 1, 9)
    hidden = calls.pop("chr1_40")
    traits = {f"t{i}": 2 * hidden + random.normal(size=400) for i in range(40)}
    frame = calls.mask(random.random(calls.shape) < gaps).assign(**traits)
    assert 40 <= len(tn.scan(frame, genotypes="chr*", permutations=200).table) <= 44


def shuffled_maxima(calls, values, random, count):
    """The highest LOD of plain permutations, by the sums of each genotype class."""
    values = random.permuted(np.tile(values - values.mean(), (count, 1)), axis=1)
    shares = np.zeros(count)
    for marker in calls:
        classes = pd.get_dummies(calls[marker], dtype=float).to_numpy()
        between = ((values @ classes) ** 2 / classes.sum(axis=0)).sum(axis=1)
        shares = np.maximum(shares, between / (values[0] @ values[0]))
    return -len(calls) / 2 * np.log10(1 - shares)


@pytest.mark.parametrize("shape", ["normal", "skewed", "heavy", "yes/no"])
@pytest.mark.parametrize("rarest", [0.03, 0.4])
def test_p_beyond_the_permutations_is_near_that_of_many_more(shape, rarest):
    random = np.random.default_rng(5)
    calls = pd.DataFrame(random.binomial(2, random.uniform(rarest, 0.5, 8), (80, 8)))
    values = {
        "normal": random.normal(size=80),
        "skewed": random.lognormal(size=80),
        "heavy": random.standard_t(3, 80),
        "yes/no": (np.arange(80) < 10) * 1.0,
    }[shape]
    maxima = np.sort(shuffled_maxima(calls, values, random, 40_000))
    # Whichever trait is scanned, its values are these; one of many shuffles is far out.
    shuffles = pd.DataFrame(random.permuted(np.tile(values, (3000, 1)), axis=1).T).add_prefix("t")
    frame = calls.add_prefix("rs").join(shuffles)
    top = tn.scan(frame, genotypes="rs*", permutations=0).table["trait"].unique()[:5].tolist()
    peaks = tn.scan(frame, genotypes="rs*", traits=top, permutations=100).table
    peaks = peaks.drop_duplicates("trait")
    plain = (len(maxima) + 1 - maxima.searchsorted(peaks["lod"] - 1e-9)) / len(maxima)
    assert plain.max() < 0.005
    assert (peaks["p"] > plain / 2).all()
    if shape == "normal":
        assert (peaks["p"] < 10 * plain).any()


def test_a_few_heavy_seeds_in_a_rare_class(reference):
    """30,000 plain permutations give 0.0019."""
    path = reference / "data/qtl2-populations/arabmagic_tair9.zip"
    peak = tn.scan(path, traits="seed_weight", kinship=False, probabilities=False).table.iloc[0]
    assert peak.marker == "MN1_13671674"
    assert 0.0009 < peak.p < 0.008


@pytest.mark.parametrize("placed", [False, True])
def test_markers_without_a_chromosome_are_not_on_x(placed):
    random = np.random.default_rng(6)
    calls, male = f2(random, 100, 1, 4), random.random(100) < 0.5
    frame = calls.assign(y=3 * male + calls["chr1_10"] + random.normal(size=100))
    frame = frame.assign(sex=np.where(male, "M", "F")).rename(columns={"chr1_10": "chr_unknown"})
    options = {"map": mapped(calls.drop(columns="chr1_10"))} if placed else {}
    curve = tn.scan(frame, genotypes="chr*", permutations=0, **options).curve("y")
    lod = curve.set_index("marker")["lod"]["chr_unknown"]
    assert lod == pytest.approx(plain_lod(frame, "y", "chr_unknown", [], False)[0])


@pytest.mark.parametrize("name", ["X", "Z"])
@pytest.mark.parametrize(("markers", "kind"), [(3, "cross"), (3, "people"), (40, "people")])
def test_a_sex_difference_is_no_qtl_even_without_sex(name, markers, kind):
    random = np.random.default_rng(7)
    single = random.random((300, 1)) < 0.5
    if kind == "cross":
        one, other = f2(random, 300, 1, markers).to_numpy() % 2, 0
        autosomes = f2(random, 300, 4, 6)
    else:
        one, other = random.binomial(1, 0.4, (2, 300, markers))
        autosomes = pd.DataFrame(random.binomial(2, 0.2, (300, 24))).add_prefix("chr1_")
    calls = pd.DataFrame(np.where(single, 2 * one, one + other)).add_prefix(f"chr{name}_")
    frame = autosomes.join(calls).assign(height=3 * single[:, 0] + random.normal(size=300))
    table = tn.scan(frame, genotypes="chr*", permutations=0).table
    assert table["lod"].max() < 4
    assert (name in set(table["chromosome"])) == (kind == "people")


@pytest.fixture(scope="module")
def skewed():
    random = np.random.default_rng(8)
    calls = f2(random, 120, 3, 4)
    logs = {f"t{i}": calls.iloc[:, i % 12] + random.normal(size=120) for i in range(24)}
    frame = calls.assign(**{name: np.exp(values).round(1) + 1 for name, values in logs.items()})
    return frame.mask(random.random(frame.shape) < 0.03).assign(age=random.integers(20, 60, 120))


def test_row_order_changes_nothing(skewed):
    options = {"genotypes": "chr*", "covariates": "age", "permutations": 100}
    shuffled = skewed.sample(frac=1, random_state=0)
    for traits in ("t1", "t*"):
        one, other = (tn.scan(x, traits=traits, **options).table for x in (skewed, shuffled))
        pd.testing.assert_frame_equal(one, other, check_exact=True)
    one, other = (tn.select(x, target="t0", **options).to_frame() for x in (skewed, shuffled))
    assert one.iloc[shuffled.index].reset_index(drop=True).equals(other.reset_index(drop=True))
    assert_allclose(one["t0"], skewed["t0"])


def test_scales(skewed):
    options = {"genotypes": "chr*", "permutations": 100}
    logs = skewed.assign(**np.log(skewed.filter(regex="^t")))
    one, other = tn.scan(skewed, log="t*", **options), tn.scan(logs, **options)
    pd.testing.assert_frame_equal(one.table, other.table)
    one, other = (tn.scan(x, rank_normal="t*", **options).table for x in (skewed, logs))
    pd.testing.assert_frame_equal(one, other)
    kept = tn.select(skewed, target="t0", log="t*", **options)
    assert list(kept.names) == list(tn.select(logs, target="t0", **options).names)
    assert_allclose(kept.to_frame()["t0"], skewed["t0"])
    assert not any(variable.transform for variable in kept.variables)


def test_a_strong_correlate_is_kept_without_a_qtl():
    random = np.random.default_rng(9)
    frame = f2(random, 200).join(pd.DataFrame(random.normal(size=(200, 60))).add_prefix("noise"))
    frame["diet"] = random.normal(size=200)
    frame["target"] = frame["chr1_10"] + frame["diet"] + random.normal(size=200)
    frame.loc[0, ["target", "noise0", "noise1"]] = 14, 40, 40
    frame.loc[120:, "diet"] = np.nan
    assert names(tn.select(frame, target="target", genotypes="chr*"), "trait") == {"target", "diet"}


@pytest.mark.parametrize(
    ("options", "lod"), [({}, 2.476), ({"map": "map.csv"}, 2.476), ({"covariates": "sex"}, 7.734)]
)
def test_unmapped_markers_with_sex(reference, monkeypatch, options, lod):
    monkeypatch.chdir(reference / "cases/unmapped-markers-with-sex")
    table = tn.scan("genotypes.csv", "traits.csv", all_markers=True, **options).table
    assert table.set_index("marker")["lod"]["mk5"] == pytest.approx(lod, abs=1e-3)
