"""Networks from whole genomes and from relatives, against plain generalised least squares."""

import json

import numpy as np
import pandas as pd
import pytest

import traitnet as tn
from traitnet.stats.independent import Independent
from traitnet.stats.linear import basis_of

MARKERS = [f"chr{c}_{m}000000" for c in range(1, 11) for m in range(1, 21)]
QTL = MARKERS[45]


def gametes(random, parents):
    switches = random.random(parents[:, 0].shape) < 0.05
    switches[:, :, 0] = random.random(switches.shape[:2]) < 0.5
    return np.where(switches.cumsum(axis=2) % 2, parents[:, 1], parents[:, 0]).astype(int)


def families(seed, people=400, traits=6):
    """Ten sibships. QTL -> a -> b, and the other traits share nothing but their families."""
    random = np.random.default_rng(seed)
    founders = random.random((2, 10, 2, 10, 20)) < 0.5
    counts = sum(gametes(random, side[np.arange(people) % 10]) for side in founders)
    counts = counts.reshape(people, -1)
    own = (counts - counts.mean(axis=0)) @ random.standard_normal((200, traits))
    own = 0.8 * own / own.std(axis=0) + 0.6 * random.standard_normal(own.shape)
    table = pd.DataFrame(own, columns=list("abcdefghij")[:traits])
    table["a"] += counts[:, 45]
    table["b"] += 0.6 * table["a"]
    calls = pd.DataFrame(np.array(["AA", "AB", "BB"])[counts], columns=MARKERS)
    ids = pd.DataFrame({"id": [f"m{i}" for i in range(people)]})
    return pd.concat([ids, table, calls], axis=1), counts


def kinship_of(counts):
    centred = counts - counts.mean(axis=0)
    return centred @ centred.T / centred.var(axis=0).sum()


def gls(covariance, design, values):
    weighed = np.linalg.solve(covariance, design.T).T
    inverse = np.linalg.inv(weighed @ design.T)
    return inverse @ weighed @ values, inverse


def trait_links(network):
    return {frozenset(edge) for edge in network.edges if edge[0] not in MARKERS}


@pytest.fixture(scope="module")
def study():
    return families(0)


@pytest.fixture(scope="module")
def network(study):
    return tn.learn(study[0])


def test_least_squares_on_independent_values_is_generalised_least_squares(study):
    table, counts = study
    kinship, design = kinship_of(counts), np.vstack([np.ones(400), counts[:, [45, 100]].T])
    covariance, values = 0.6 * kinship + 0.4 * np.eye(400), table["a"].to_numpy()
    independent = Independent(kinship.astype(np.float32), 0.6, basis_of(design))
    slopes, inverse = gls(covariance, design, values)
    found, left = np.linalg.lstsq(design.T, independent(values[None])[0])[:2]
    residuals = values - slopes @ design
    assert found == pytest.approx(slopes, abs=1e-4)
    assert left[0] == pytest.approx(residuals @ np.linalg.solve(covariance, residuals), rel=1e-4)
    doubt = np.linalg.lstsq(design.T, independent.further_doubt().T)[0]
    together = doubt @ doubt.T + np.linalg.inv(design @ design.T)
    assert together.diagonal()[1:] == pytest.approx(inverse.diagonal()[1:], rel=0.05)


def test_families_give_no_edges_of_their_own():
    mixed = plain = 0
    for seed in range(1, 4):
        table = families(seed)[0]
        found = tn.learn(table)
        assert frozenset("ab") in trait_links(found)
        mixed += len(trait_links(found)) - 1
        plain += len(trait_links(tn.learn(table[list("abcdef")]))) - 1
    assert mixed <= 1 < 5 < plain


def test_the_notes_and_the_model_tell_what_was_done(study, run, tmp_path):
    study[0].to_csv(tmp_path / "data.csv", index=False)
    result = run("learn", tmp_path / "data.csv", "-o", tmp_path / "model.json")
    for words in ("the genotypes show relatives", "Heritability: from", "of the 200 become nodes"):
        assert words in result.err
    model = tn.load(tmp_path / "model.json")
    assert 0.4 < np.mean([h for h, _ in model.polygenic.heritability.values()]) < 0.8
    assert (QTL, "a") in model.edges
    saved = json.loads((tmp_path / "model.json").read_text())["polygenic"]
    assert {len(x) for x in saved["scores"]["weights"].values()} == {200}
    refused = run("learn", tmp_path / "data.csv", "--all-markers", "-o", tmp_path / "all.json")
    assert "--no-kinship" in refused.err
    with pytest.raises(tn.InputError, match="is for traits and outcomes"):
        tn.learn(study[0][MARKERS], kinship=True)


def test_fit_matches_generalised_least_squares(study):
    table, counts = study
    table = table.drop(columns=list("bcdef"))
    fitted = tn.fit(table, [(QTL, "a")], local="dosage", prior=0)
    assert set(fitted.names) == {QTL, "a"}
    h, values = fitted.polygenic.heritability["a"][0], table["a"].to_numpy()
    covariance = h * kinship_of(counts) + (1 - h) * np.eye(400)
    design = np.vstack([np.ones(400), counts[:, 45]])
    slopes, inverse = gls(covariance, design, values)
    residuals = values - slopes @ design
    error = (inverse[1, 1] * residuals @ np.linalg.solve(covariance, residuals) / 398) ** 0.5
    effect = fitted.effects[QTL, "a"]
    assert effect.size == pytest.approx(slopes[1], abs=1e-3)
    assert effect.error == pytest.approx(error, rel=0.03)
    assert tn.fit(table, [(QTL, "a")], kinship=False).polygenic is None


def test_the_model_has_the_spread_of_the_data(study, network):
    drawn = tn.sample(network, 20_000)
    drawn = drawn if isinstance(drawn, pd.DataFrame) else drawn.to_frame()
    for name in "abcdef":
        assert drawn[name].std() == pytest.approx(study[0][name].std(), rel=0.12)


def test_resamples_vary_as_much_as_the_mixed_model_says(study):
    found = tn.learn(study[0], bootstrap=100, local="dosage", require=f"{QTL}->a", threads=1)
    slopes = [np.diff(member["a"].shifts[QTL])[0] for member in found.ensemble.members]
    assert 0.75 < np.std(slopes) / found.effects[QTL, "a"].error < 1.6


def test_gaps_and_hidden_factors(study):
    table, random = families(4, traits=10)[0], np.random.default_rng(0)
    traits = list("abcdefghij")
    table[traits] += random.standard_normal((400, 1))
    table[traits] = table[traits].mask(random.random((400, 10)) < 0.1)
    table.loc[7, traits] = np.nan
    found = tn.learn(table)
    assert [cause.kind for cause in found.hidden].count("factor") == 1
    assert frozenset("ab") in trait_links(found)
    assert len(trait_links(found)) <= 3


@pytest.mark.parametrize("options", [{}, {"prevalence": 0.2}, {"local": "full"}])
def test_an_outcome(study, options):
    table = study[0].copy()
    table["ill"] = np.where(table.pop("b") > 1, "case", "control")
    found = tn.learn(table, outcome="ill", bootstrap=2, threads=1, **options)
    assert found["ill"].continuous_parents == ("a",)
    assert all(member["ill"].has_liability for member in found.ensemble.members)
    assert found["ill"].coefficients[0, 0] == pytest.approx(0.6, abs=0.2)
    if not options:
        risks = tn.predict(found, table[["id", "a"]], target="ill")["p_case"]
        assert risks.mean() == pytest.approx((table["ill"] == "case").mean(), abs=0.03)


def test_kinship_survives_select(study, network, tmp_path):
    small = tn.select(study[0], target="b", permutations=100, size=6, alpha=0.5, pcs=0)
    tn.save(small, tmp_path / "small.csv")
    table = pd.read_csv(tmp_path / "small.csv")
    table[::-1].to_csv(tmp_path / "small.csv", index=False)
    found = tn.learn(tmp_path / "small.csv").polygenic.heritability
    assert found["b"] == pytest.approx(network.polygenic.heritability["b"], abs=0.011)
    table.replace({"id": {"m3": "new"}}).to_csv(tmp_path / "small.csv", index=False)
    with pytest.raises(tn.InputError, match="does not have new"):
        tn.learn(tmp_path / "small.csv")


def test_predictions_are_those_of_gblup_on_half_of_the_kinship_s_eigenvectors(study, tmp_path):
    table, counts = study
    old, new = table.drop(columns=list("abdef"))[:300], table[300:]
    tn.save(tn.fit(old, "[c]"), tmp_path / "model.json")
    model = tn.load(tmp_path / "model.json")
    h, centred = model.polygenic.heritability["c"][0], counts - counts[:300].mean(axis=0)
    kinship = centred @ centred[:300].T / centred[:300].var(axis=0).sum()
    values = old["c"].to_numpy()
    pulls = np.linalg.solve(h * kinship[:300] + (1 - h) * np.eye(300), values - values.mean())
    found = tn.predict(model, new, target="c")
    broad = np.linalg.eigh(kinship[:300])[1][:, 150:]
    expected = values.mean() + h * kinship[300:] @ broad @ (broad.T @ pulls)
    assert found["mean"].to_numpy() == pytest.approx(expected, abs=0.01)
    errors = (found["mean"].to_numpy() - new["c"].to_numpy()) ** 2
    assert 0.65 < errors.mean() / found["variance"].mean() < 1.5


def test_weights_and_genotypes_do_not_give_the_trait_values_back(study):
    table, counts = study
    model = tn.fit(table.drop(columns=list("abdef"))[:300], "[c]")
    scores = tn.predict(model, table.drop(columns=list("abdef"))[:300], target="c")["mean"]
    h, centred = model.polygenic.heritability["c"][0], counts[:300] - counts[:300].mean(axis=0)
    kinship = centred @ centred.T / centred.var(axis=0).sum()
    scores = scores.to_numpy() - scores.mean()
    solved = scores + (1 - h) / h * np.linalg.lstsq(kinship, scores, rcond=1e-6)[0]
    assert np.corrcoef(solved, table["c"][:300])[0, 1] < 0.95


def test_wheat_is_predicted_as_well_as_by_gblup(reference):
    folder = reference / "data/wheat"
    calls, yields = (
        pd.read_csv(folder / x, index_col=0) for x in ("genotypes.csv.gz", "yields.csv")
    )
    new = (pd.read_csv(folder / "folds.csv")["fold"] <= 2).to_numpy()
    calls, yields = (x.copy().reset_index() for x in (calls, yields))
    model = tn.learn(calls[~new], yields[~new], genotypes=list(calls.columns[1:]))

    def accuracy(*data):
        names = yields.columns[1:]
        found = (tn.predict(model, *data, target=x)["mean"].to_numpy() for x in names)
        return np.mean(
            [np.corrcoef(x, yields[y][new])[0, 1] for x, y in zip(found, names, strict=True)]
        )

    gblup = np.mean([0.48, 0.45, 0.38, 0.50])
    assert 0.95 * gblup < accuracy(calls[new]) < gblup + 0.1 < accuracy(calls[new], yields[new])


def test_a_whole_cross_keeps_its_scanned_qtls(reference, run, tmp_path):
    cross, peaks = reference / "data/qtl2-populations/b6btbr.zip", tmp_path / "qtl.tsv"
    run("scan", cross, "-o", peaks)
    result = run("learn", cross, "--require", peaks, "-o", tmp_path / "model.json")
    assert "Kinship" not in result.err
    model = tn.load(tmp_path / "model.json")
    wanted = pd.read_csv(peaks, sep="\t").query("significant and trait == 'log10_insulin_10wk'")
    assert sorted(wanted["chromosome"].astype(int)) == [2, 7, 12, 19]
    assert set(wanted["marker"]) <= set(model["log10_insulin_10wk"].parents)
    assert len(model.nodes) < 25
    assert model["tufted"].has_liability


def test_a_dense_cross_keeps_only_markers_that_matter():
    random = np.random.default_rng(0)
    f1 = np.broadcast_to(np.arange(2)[None, :, None, None], (200, 2, 10, 32))
    counts = (gametes(random, f1) + gametes(random, f1)).reshape(200, -1)
    names = [f"chr{c}_{m}000000" for c in range(1, 11) for m in range(1, 33)]
    table = pd.DataFrame(np.array(["AA", "AB", "BB"])[counts], columns=names)
    table = table.assign(a=2.0 * (counts[:, 40] == 1) + random.standard_normal(200))
    found = tn.learn(table, require=f"{names[300]}->a", forbid=f"{names[200]}->a")
    assert set(found["a"].parents) == {names[40], names[300]}
    assert len(found.nodes) <= 4
    assert found.polygenic is None
    assert len(tn.learn(table, all_markers=True, method="hc", restarts=0).nodes) > 300
