"""Scans and networks on founder probabilities, against plain least squares and R/qtl2."""

import json

import numpy as np
import pandas as pd
import pytest
from breeding import breed
from drawn import assert_legible
from numpy.testing import assert_allclose

import traitnet as tn
from traitnet._core.errors import InputError

EFFECTS = np.array([1.5, -1.5, 0, 0, 1, -1, 0, 0])
QTL, LETTERS = "c2m20", [*"ABCDEFGH"]


def pathway(origins, random):
    first = EFFECTS[origins[QTL]].mean(axis=1)
    first += 0.7 * random.normal(size=len(first))
    second = 0.8 * first + 0.6 * random.normal(size=len(first))
    return {"first": first, "second": second, "noise": random.normal(size=len(first))}


@pytest.fixture(scope="module", params=["do", "risib8"])
def bred(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    return breed(folder, request.param, 400, 40, autosomes=3, spacing=1, traits=pathway)


@pytest.fixture(scope="module")
def table(bred):
    """The traits, and the probabilities at the QTL."""
    return tn.read(bred.control, probabilities=True, markers=QTL, drop="sex").to_frame()


def regression(table, trait, *others):
    """Each founder's mean where the other regressors are 0, and the residuals."""
    table = table.dropna(subset=[trait, *others])
    design = table[[*table.filter(like=f"{QTL}_"), *others]].to_numpy()
    slopes = np.linalg.lstsq(design, table[trait])[0]
    return slopes[:8], table[trait].to_numpy() - design @ slopes


def with_gaps(table, *traits):
    random = np.random.default_rng(1)
    return table.assign(**{x: table[x].mask(random.random(len(table)) < 0.15) for x in traits})


@pytest.mark.parametrize("copies", [0, 12])  # many traits with their own gaps share a batch
def test_a_scan_is_least_squares_on_the_probabilities(table, copies):
    names = [f"copy{i}" for i in range(copies)]
    table = with_gaps(table.assign(**dict.fromkeys(names, table["first"])), "second", *names)
    for _, peak in tn.scan(table, permutations=0).table.iterrows():
        means, residuals = regression(table, peak["trait"])
        values = table[peak["trait"]].dropna()
        lod = len(values) / 2 * np.log10(values.var(ddof=0) / residuals.var())
        assert peak["lod"] == pytest.approx(lod, rel=1e-4)
        effects = peak[[f"effect_{x}" for x in LETTERS]].to_numpy(float)
        assert_allclose(effects, means - values.mean(), atol=0.025)  # the prior shrinks by 1%
        assert peak["effect"] == peak[f"effect_{peak['allele']}"]


def test_standard_errors_are_those_of_least_squares(table):
    found = tn.scan(table, traits="first", permutations=0).founder_effects
    design, residuals = table.filter(like=QTL).to_numpy(), regression(table, "first")[1]
    contrasts = np.eye(8) - design.mean(axis=0)
    covariance = np.linalg.inv(design.T @ design) * residuals.var(ddof=8)
    assert_allclose(found["se"], np.sqrt(np.diag(contrasts @ covariance @ contrasts.T)), rtol=0.01)


def test_many_founders_are_scanned_by_probabilities_and_kinship(bred, monkeypatch):
    scan = tn.scan(bred.control, permutations=100, alpha=0.01)
    found = scan.table.query("significant")
    assert sorted(found["trait"]) == ["first", "second"]
    peak, at = found.iloc[0], scan.markers.set_index("marker")["position"][QTL]
    assert peak["chromosome"] == "2"
    assert peak["low"] <= at <= peak["high"]
    assert peak["heritability"] > 0
    assert scan.curve("first")["lod"].max() == pytest.approx(peak["lod"], rel=1e-4)
    own = scan.founder_effects.query("trait == 'first' and marker == @peak.marker")
    assert (np.abs(own["effect"] - EFFECTS) < 4 * own["se"]).all()
    every = tn.scan(bred.control, traits="first", permutations=0, all_markers=True).table
    assert every["lod"].max() == pytest.approx(peak["lod"], rel=1e-4)
    calls = tn.scan(bred.control, traits="first", permutations=0, probabilities=False)
    assert calls.table["lod"].max() < peak["lod"]
    assert_legible(tn.plot(scan, kind="founders").figure, monkeypatch)
    with pytest.raises(InputError, match="more than two founders"):
        tn.plot(calls, kind="founders")


def test_two_loci_on_a_chromosome_each_get_their_own_effects(tmp_path):
    def trait(origins, random):
        parts = EFFECTS[origins["c1m15"]] + EFFECTS[::-1][origins["c1m45"]]
        return {"y": parts.mean(axis=1) + random.normal(size=len(parts))}

    control = breed(tmp_path, "do", 400, 60, spacing=0.5, traits=trait).control
    found = tn.scan(control, permutations=100).table.query("significant").sort_values("position")
    assert_allclose(found.filter(like="effect_"), [EFFECTS, EFFECTS[::-1]], atol=0.8)


def test_two_founders_keep_dominance_and_the_effect_of_an_allele(tmp_path):
    def trait(origins, random):
        copies = origins["c1m4"].sum(axis=1)
        return {"y": copies + (copies == 1) + random.normal(size=len(copies))}

    control = breed(tmp_path, "f2", 200, traits=trait).control
    peak = tn.scan(control, probabilities=True, permutations=0).table.iloc[0]
    table = tn.read(control, probabilities=True).to_frame()
    design, y = table.filter(like=peak["marker"]).to_numpy(), table["y"].to_numpy()
    left = y - design @ np.linalg.lstsq(design, y)[0]
    assert peak["lod"] == pytest.approx(100 * np.log10(y.var() / left.var()), rel=1e-4)
    assert peak["allele"] == "B"
    assert peak["effect"] == pytest.approx(np.polyfit(design @ [0, 1, 2], y, 1)[0], rel=1e-4)


@pytest.mark.parametrize("gaps", [(), ("noise",), ("second",)])
def test_setting_a_founder_gives_its_least_squares_mean(table, gaps):
    table = with_gaps(table, *gaps)
    edges = [(QTL, "first"), (QTL, "second"), ("first", "second")]
    network = tn.fit(table, edges, prior=0)
    first, second = regression(table, "first")[0], regression(table, "second", "first")[0]
    second += first * network["second"].coefficients[0, 0]
    for i in (0, 1, 5):
        effect = tn.perturb(network, do={QTL: LETTERS[i]}).table.set_index("node")
        assert effect["after"]["first"] == pytest.approx(first[i], abs=1e-5)
        assert effect["after"]["second"] == pytest.approx(second[i], abs=1e-5)
    assert effect["before"]["first"] == pytest.approx(table["first"].mean(), abs=1e-5)
    if len(network[QTL].states) > 8:
        effect = tn.perturb(network, do={QTL: "BA"}).table.set_index("node")
        assert effect["after"]["first"] == pytest.approx(first[:2].mean(), abs=1e-5)


def test_an_outcome_has_an_effect_for_each_founder(table):
    table = table.assign(ill=table["first"] > 0).drop(columns=["first", "second", "noise"])
    network = tn.learn(table, outcome="ill")
    risks = [tn.perturb(network, do={QTL: x}).table["after"].iloc[-1] for x in "ACB"]
    assert risks[0] > 0.9
    assert 0.3 < risks[1] < 0.7
    assert risks[2] < 0.1


def test_predictions_use_the_probabilities_in_full(bred, table):
    network = tn.fit(table[[*table.filter(like=QTL), "first"]], [(QTL, "first")], prior=0)
    means, residuals = regression(table, "first")
    columns = table.filter(like=QTL)
    for source in (columns, columns.iloc[:, ::-1], bred.control):
        found = tn.predict(network, source, target="first")
        assert_allclose(found["mean"], columns.to_numpy() @ means, atol=1e-4)
    unknown = tn.predict(network, columns.mask(columns.index.to_series() == "i0"), target="first")
    assert unknown["mean"][0] == pytest.approx(table["first"].mean(), abs=1e-5)
    both, alone = (tn.heldout(network, x)["log_likelihood"] for x in (table, columns))
    variance = residuals.var(ddof=8)
    assert_allclose(
        both - alone, -(residuals**2 / variance + np.log(2 * np.pi * variance)) / 2, atol=1e-3
    )
    with pytest.raises(InputError, match="Name them alike"):
        tn.predict(network, columns.rename(columns={f"{QTL}_H": f"{QTL}_Z"}), target="first")


def test_three_commands_lead_from_a_cross_to_an_intervention(bred, tmp_path, run):
    small, model = tmp_path / "small.csv", tmp_path / "model.json"
    run("select", bred.control, "--target", "second", "--permutations", "200", "-o", small)
    edges = run("learn", small, "--bootstrap", "20", "-o", model).table
    locus = edges.query("to == 'first'")["from"].item()
    assert locus.startswith("c2m")
    sure = edges.query("strength > 1")  # among four nodes, chance alone gives a weak edge at times
    assert set(zip(sure["from"], sure["to"], strict=True)) == {
        (locus, "first"),
        ("first", "second"),
    }
    effect = run("perturb", model, "--do", f"{locus}=B").table.set_index("node").loc["second"]
    assert effect["after"] == pytest.approx(0.8 * EFFECTS[1], abs=0.35)
    assert effect["change_low"] < effect["after"] - effect["before"] < effect["change_high"] < 0
    assert "chances" not in model.read_text()
    network = tn.load(model)
    assert set(tn.sweep(network, locus, intervene=True).table["value"]) == {*network[locus].states}
    assert locus in set(tn.screen(network).table["source"])
    assert (locus, "first") in tn.learn(tn.sample(network, 400)).edges


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("arabmagic_tair9", {}),
        ("do", {"covariates": "Sex", "log": ["WBC", "NEUT"]}),
        ("b6btbr", {"covariates": "Sex", "probabilities": True}),
    ],
)
def test_peaks_match_those_of_qtl2(reference, name, options):
    folder = reference / "data" / "qtl2-populations"
    theirs = pd.DataFrame(json.loads((folder / f"{name}.peaks.json").read_text())).query("lod > 6")
    ours = tn.scan(folder / f"{name}.zip", permutations=0, **options).table
    ours = theirs[["trait", "chromosome"]].merge(ours, how="left")
    assert_allclose(ours["lod"], theirs["lod"], rtol=0.06)
    assert (ours["position"].to_numpy() >= theirs["low"] - 1e-3).all()
    assert (ours["position"].to_numpy() <= theirs["high"] + 1e-3).all()


def test_the_mediator_of_tmem68_is_found(reference):
    folder = reference / "data" / "tmem68"
    files = [folder / name for name in ("proteins.csv.gz", "founders.csv", "covariates.csv")]
    data = tn.read(files, traits=["Nnt", "Tmem68"], covariates=["sex", "diet"])
    lods = tn.scan(data, permutations=0).table.set_index("trait")["lod"]
    assert lods["Tmem68"] == pytest.approx(28.71, abs=0.01)
    edges = {edge for edge in tn.learn(data).edges if edge[0] not in ("sex", "diet")}
    assert edges == {("Q13", "Nnt"), ("Nnt", "Tmem68")}


def test_models_that_would_lose_a_locus_say_so(table, caplog):
    with pytest.raises(InputError, match="a regression for each genotype"):
        tn.learn(table, local="full")
    tn.learn(table, discretise=3)
    assert "its QTLs may be missed" in caplog.text


def test_individuals_without_probabilities_are_left_out_or_imputed(table):
    gapped = table.copy()
    gapped.loc[gapped.index[:40], list(table.filter(like=QTL))] = np.nan
    peak, plain = (tn.scan(x, traits="first", permutations=0).table for x in (gapped, table[40:]))
    pd.testing.assert_frame_equal(peak, plain, rtol=1e-5)
    assert set(tn.learn(gapped).edges) == {(QTL, "first"), ("first", "second")}
