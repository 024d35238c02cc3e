import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import traitnet as tn
from traitnet.mapping import scan as scanning


def f2(random, mice, chromosomes=3, markers=6):
    """Calls along chromosomes, named as chr1_10, on which neighbours mostly agree."""
    crossovers = random.random((2, mice, chromosomes, markers)) < 0.15
    crossovers[..., 0] = random.random((2, mice, chromosomes)) < 0.5
    copies = (crossovers.cumsum(axis=3) % 2).sum(axis=0).reshape(mice, -1)
    names = [f"chr{c + 1}_{10 * m}" for c in range(chromosomes) for m in range(markers)]
    return pd.DataFrame(copies.astype(float), columns=names)


def plain_lod(frame, trait, marker, covariates, dosage):
    frame = frame[[trait, marker, *covariates]].dropna()
    null = pd.get_dummies(frame[covariates].assign(one=1), dtype=float).to_numpy(float)
    terms = frame[[marker]] if dosage else pd.get_dummies(frame[marker], dtype=float)
    values = frame[trait].to_numpy(float)
    before, after = (
        ((values - design @ np.linalg.lstsq(design, values, rcond=1e-10)[0]) ** 2).sum()
        for design in (null, np.hstack([null, terms]))
    )
    return len(frame) / 2 * np.log10(before / after), len(frame)


@pytest.mark.parametrize("dosage", [False, True])
@pytest.mark.parametrize("covariates", [[], ["age", "batch"]])
@pytest.mark.parametrize(("no_calls", "no_values"), [(0, 0), (0.2, 0), (0, 0.1), (0.2, 0.1)])
def test_lods_are_those_of_plain_regression(no_calls, no_values, covariates, dosage):
    random = np.random.default_rng(1)
    calls = f2(random, 90, 2, 3)
    calls["chr2_20"] = calls["chr2_20"].clip(0, 1)
    if dosage:
        calls = (calls + random.normal(0, 0.1, calls.shape)).clip(0, 2)
    traits = pd.DataFrame(random.normal(size=(90, 10))).add_prefix("t")
    others = pd.DataFrame({"age": random.normal(50, 9, 90), "batch": random.choice([*"xyz"], 90)})
    traits["t0"] += 1e6 + calls["chr1_10"] + others["age"] / 10
    traits["t1"] = (traits["t1"] + calls["chr2_0"] > 1).astype(float)
    traits["t2"] = random.choice([1.0, 2, 4], 90)
    others.loc[3, "age"] = np.nan
    calls = calls.mask(random.random(calls.shape) < no_calls)
    traits = traits.mask(random.random(traits.shape) < no_values)
    frame = pd.concat([calls, traits, others[covariates]], axis=1)
    result = tn.scan(frame, genotypes="chr*", covariates=covariates, outcome="t1", permutations=0)
    assert len(result.table) == 20
    for peak in result.table.itertuples():
        own = [name for name in calls if name.startswith(f"chr{peak.chromosome}_")]
        plain = {name: plain_lod(frame, peak.trait, name, covariates, dosage) for name in own}
        assert peak.marker == max(plain, key=plain.get)
        assert_allclose((peak.lod, peak.n), plain[peak.marker], atol=1e-6)
    plain = [plain_lod(frame, "t0", name, covariates, dosage)[0] for name in calls]
    assert_allclose(result.curve("t0")["lod"], plain, atol=1e-6)


@pytest.mark.parametrize(
    ("folder", "files", "options"),
    [
        ("rqtl-listeria", ["listeria.csv"], []),
        ("rqtl-hyper", ["hyper.csv"], []),
        ("qtl2-iron", ["iron.zip"], []),
        ("yeast-brem-eqtl", ["genotypes.tsv.gz", "expression.tsv.gz"], ["--traits", "LEU2"]),
    ],
)
def test_peaks_of_r_qtl(reference, run, folder, files, options):
    peak = json.loads((reference / "data/facts.json").read_text())[folder]["scanone_mr_peak"]
    table = run("scan", *(reference / "data" / folder / name for name in files), *options).table
    assert list(table)[:6] == ["trait", "marker", "chromosome", "lod", "n", "significant"]
    best = table[table["trait"] == peak["trait"]].iloc[0]
    assert (best.marker, str(best.chromosome), best.n, best.significant) == (
        (peak["marker"], peak["chr"], peak["n_used"], True)
    )
    assert best.lod == pytest.approx(peak["lod"], abs=1e-4)


@pytest.mark.parametrize(
    ("file", "genotypes", "trait", "marker", "lod"),
    [
        ("kidney/kidney.csv", "Qchr*", "Cyp4a31", "Qchr4", 23.4983),
        ("mouse-liver-hdl/hdl.csv", "c1,c2,c4,c7,c12", "HDL", "c1", 9.9027),
    ],
)
def test_lods_of_candidate_loci(reference, file, genotypes, trait, marker, lod):
    curve = tn.scan(reference / "data" / file, genotypes=genotypes, permutations=0).curve(trait)
    assert curve.set_index("marker")["lod"][marker] == pytest.approx(lod, abs=1e-4)


@pytest.mark.parametrize("gaps", [0, 0.04, 0.3])
def test_threshold_is_that_of_scanning_shuffled_traits(gaps):
    random = np.random.default_rng(2)
    calls, values = f2(random, 100), random.lognormal(size=100)
    calls = calls.mask(random.random(calls.shape) < gaps)
    shuffled = pd.DataFrame(random.permuted(np.tile(values, (3000, 1)), axis=1).T).add_prefix("t")
    table = tn.scan(calls.join(shuffled), genotypes="chr*", permutations=0).table
    threshold = tn.scan(calls.assign(y=values), genotypes="chr*", permutations=4000).thresholds["y"]
    assert 0.035 < (table.groupby("trait")["lod"].max() > threshold).mean() < 0.065


@pytest.mark.parametrize("gaps", [0, 0.05])
def test_pooled_thresholds_are_calibrated_for_every_shape_of_trait(gaps):
    random = np.random.default_rng(3)
    shape = 80, 500
    calls = pd.DataFrame(random.binomial(2, random.uniform(0.04, 0.5, 30), (80, 30)))
    age = calls[0] + random.normal(size=80)
    noises = {"normal": random.normal(size=shape), "skewed": random.lognormal(0, 1.5, shape)}
    traits = pd.concat([pd.DataFrame(v).add_prefix(k) for k, v in noises.items()], axis=1)
    traits = traits.add(3 * age, axis=0).mask(random.random(traits.shape) < gaps)
    frame = calls.add_prefix("rs").join(traits).assign(age=age)
    result = tn.scan(frame, genotypes="rs*", covariates="age", alpha=0.1, permutations=2000)
    for kind in noises:
        own = result.table[result.table["trait"].str.startswith(kind)]
        assert 0.06 < own.groupby("trait")["significant"].any().mean() < 0.14
        assert (own["significant"] == (own["p"] <= 0.1)).all()
    thresholds = result.thresholds
    assert thresholds.filter(like="skewed").mean() > 1.5 * thresholds.filter(like="normal").mean()


def test_threads_and_column_order_change_nothing():
    random = np.random.default_rng(4)
    traits = pd.DataFrame(random.normal(size=(60, 30))).add_prefix("t")
    frame = f2(random, 60, 20, 2).join(traits)
    one, other = (
        tn.scan(columns, genotypes="chr*", permutations=50, threads=threads).table
        for columns, threads in ((frame, 1), (frame.iloc[:, ::-1], 3))
    )
    pd.testing.assert_frame_equal(one, other, check_exact=True)


def test_cis_and_trans():
    random = np.random.default_rng(5)
    calls = f2(random, 200).add(1)
    traits = {name: 2 * calls["chr1_10"] + random.normal(size=200) for name in "abcd"}
    places = [(name, name[3], int(name[5:])) for name in calls]
    genes = [("a", "1", 13), ("b", "1", 45), ("c", "2", 10)]
    positions = pd.DataFrame(places + genes, columns=["name", "chr", "pos"])

    def located(**options):
        table = tn.scan(calls.assign(**traits), genotypes="chr*", map=positions, **options).table
        return (
            table[table["chromosome"] == "1"].sort_values("trait")["location"].fillna("").tolist()
        )

    assert located() == ["cis", "trans", "trans", ""]
    assert located(cis_window=40) == ["cis", "cis", "trans", ""]


@pytest.mark.parametrize(("x_only", "on_autosomes"), [(False, ["sex"]), (True, [])])
def test_x_of_a_cross_is_always_adjusted_for_sex(reference, x_only, on_autosomes):
    data = tn.read(reference / "data/qtl2-iron/iron.zip", covariates="sex", drop="cross_direction")
    variables = tuple(replace(v, x_only=x_only) if v.name == "sex" else v for v in data.variables)
    curve = tn.scan(replace(data, variables=variables)).curve("liver").set_index("marker")["lod"]
    for marker, covariates in (("DXMit16", ["sex"]), ("D16Mit30", on_autosomes)):
        plain, _ = plain_lod(data.to_frame(), "liver", marker, covariates, False)
        assert curve[marker] == pytest.approx(plain)


def test_learn_takes_the_table_even_with_identical_markers(run, tmp_path):
    random = np.random.default_rng(6)
    frame = f2(random, 150, 3, 2).astype(int)
    frame["a"] = frame["chr1_10"] + random.normal(0, 0.5, 150)
    frame["b"] = frame["chr3_0"] + frame["a"] + random.normal(0, 0.5, 150)
    frame["chr1_5"] = 2 - frame["chr1_10"]
    frame.to_csv(tmp_path / "cross.csv", index=False)
    reading = tmp_path / "cross.csv", "--genotypes", "chr*"
    assert run("scan", *reading, "-o", tmp_path / "qtl.tsv").status == 0
    peaks = pd.read_csv(tmp_path / "qtl.tsv", sep="\t").query("significant")
    edges = run("learn", *reading, "--require", tmp_path / "qtl.tsv").table
    required = set(zip(peaks["marker"], peaks["trait"], strict=True))
    assert len(required) == 3
    assert "chr1_10" not in set(peaks["marker"])
    assert required | {("a", "b")} <= set(zip(edges["from"], edges["to"], strict=True))


def test_what_cannot_be_tested_is_named(caplog):
    random = np.random.default_rng(7)
    calls = f2(random, 40).rename(columns=lambda name: f"m_{name}").assign(m_fixed=1)
    frame = calls.assign(y=random.normal(size=40), flat=2.5, colour=random.choice([*"rgb"], 40))
    frame = frame.assign(age=random.normal(size=40), empty=np.nan, exact=calls.iloc[:, 0] * 0.3)
    frame["months"] = 12 * frame["age"]
    caplog.set_level("INFO", "traitnet")
    result = tn.scan(frame, genotypes="m_*", covariates="age")
    assert result.table["trait"].tolist() == ["exact", "y"]
    assert result.table["chromosome"].isna().all()
    assert np.isfinite(result.table["lod"]).all()
    assert np.isnan(result.curve("y").set_index("marker")["lod"]["m_fixed"])
    for words in ("no order: colour", "flat, months", "one group"):
        assert words in caplog.text


def test_refusals(monkeypatch):
    random = np.random.default_rng(8)
    frame = f2(random, 30).assign(y=random.normal(size=30))
    for data, options, words in [
        (frame, {}, "`genotypes`"),
        (frame, {"genotypes": "chr*", "drop": "y"}, "no trait"),
        (frame, {"genotypes": "chr*", "alpha": 0.0001}, "at least 9,999"),
        (frame, {"genotypes": "chr*", "permutations": -1}, "`permutations` is -1"),
        (frame.head(4), {"genotypes": "chr*"}, "4 individuals"),
    ]:
        with pytest.raises(tn.InputError, match=words):
            tn.scan(data, **options)
    monkeypatch.setattr(scanning, "MOST_PRODUCTS", 10_000)
    with pytest.raises(tn.InputError, match="1,000 permutations"):
        tn.scan(frame, genotypes="chr*")


def test_an_outlier_on_a_rare_genotype_is_no_discovery():
    random = np.random.default_rng(9)
    calls = pd.DataFrame(random.binomial(2, 0.04, (80, 150))).add_prefix("rs")
    values = random.normal(size=(80, 400))
    values[random.integers(80, size=400), np.arange(400)] = random.uniform(20, 200, 400)
    factors = pd.DataFrame(random.normal(size=(80, 5))).add_prefix("factor")
    frame = pd.concat([calls, factors, pd.DataFrame(values).add_prefix("t")], axis=1)
    table = tn.scan(frame, genotypes="rs*", covariates="factor*", permutations=300).table
    assert table["lod"].max() > 50
    assert 0.02 < table["significant"].mean() < 0.085
    assert table["p"].min() > 1e-4


def test_traits_do_not_pool_where_an_outlier_at_a_rare_genotype_sets_their_thresholds(monkeypatch):
    random = np.random.default_rng(5)
    calls = pd.DataFrame(random.binomial(2, 0.06, (300, 150))).add_prefix("rs")
    values = random.normal(size=(300, 1)).clip(-2.5, 2.5).repeat(24, axis=1)
    values[0] = np.linspace(8, 10, 24)
    frame = calls.join(pd.DataFrame(values).add_prefix("t"))
    pooled = tn.scan(frame, genotypes="rs*", pcs=0).thresholds
    monkeypatch.setattr("traitnet.mapping.pools._MOST_UNPOOLED", 24)
    own = tn.scan(frame, genotypes="rs*", pcs=0).thresholds
    np.testing.assert_allclose(pooled, own, atol=0.4)
    assert np.ptp(own) > 5


@pytest.mark.parametrize(("wild", "decisive"), [(10.4, 0.8), (10.4, np.inf), (10.02, 0.8)])
def test_a_pool_gives_its_wildest_trait_no_false_peak(monkeypatch, wild, decisive):
    # A tenth of the people have a private allele, so an outlier meets one by chance that often.
    calls = pd.DataFrame(np.eye(300, 30, dtype=int)).add_prefix("rs")
    values = np.random.default_rng(5).normal(size=(300, 1)).clip(-2.5, 2.5).repeat(60, axis=1)
    values[-1] = 10.0
    values[[0, -1], -1] = wild, values[0, 0]
    frame = calls.join(pd.DataFrame(values).add_prefix("t"))
    monkeypatch.setattr("traitnet.mapping.pools._AFFORDABLE", 1)
    monkeypatch.setattr("traitnet.mapping.pools._MOST_SPLIT", 1)
    monkeypatch.setattr("traitnet.mapping.pools._DECISIVE", decisive)
    result = tn.scan(frame, genotypes="rs*", pcs=0)
    wildest = result.table.iloc[0]
    assert (wildest["trait"], wildest["significant"]) == ("t59", False)
    assert wildest["lod"] > result.thresholds["t0"]
    assert wildest["p"] == pytest.approx(0.1, abs=0.03)
