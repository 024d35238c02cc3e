"""Lines measured many times."""

import numpy as np
import pandas as pd
import pytest

import traitnet as tn
from traitnet.genetics import replication


@pytest.fixture
def plots():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"line": [f"L{i:02d}" for i in range(20)] * 3})
    table["site"] = np.repeat(["north", "south", "west"], 20)
    table["height"] = 50 + random.standard_normal(60) + 10 * (table["site"] == "west")
    table["m1"] = np.tile(random.choice(["AA", "BB"], 20), 3)
    return table[:52]


def test_means_allow_for_an_unbalanced_covariate(plots):
    data = tn.read(plots, covariates="site").to_frame()
    sites = pd.get_dummies(plots["site"], dtype=float)
    design = pd.get_dummies(plots["line"], dtype=float).join(sites - sites.mean())
    expected = np.linalg.lstsq(design, plots["height"])[0][:20]
    assert list(data.columns) == ["height", "m1"]
    assert data["height"].tolist() == pytest.approx(expected.tolist())


def test_missing_values_stay_out_of_the_means(plots):
    plots = plots.drop(columns="site")
    plots.loc[[0, 1, 21, 41], "height"] = -9
    heights = tn.read(plots, missing="-9").to_frame()["height"]
    assert heights["L00"] == pytest.approx(plots["height"][[20, 40]].mean())
    assert np.isnan(heights["L01"])


def test_lines_join_in_either_order(plots):
    calls, heights = plots[["line", "m1"]][2:20][::-1], plots[["line", "height"]]
    for tables in ((calls, heights), (heights, calls)):
        data = tn.read(*tables).to_frame().sort_index()
        assert data["m1"].tolist() == plots["m1"][2:20].tolist()
        assert data["height"].tolist() == pytest.approx(
            heights.groupby("line")["height"].mean()[2:].tolist()
        )


def test_what_cannot_be_averaged_is_refused(plots):
    with pytest.raises(tn.InputError, match="differ in site, which is discrete"):
        tn.read(plots)
    with pytest.raises(tn.InputError, match="cannot be paired"):
        tn.read(plots[["line", "height"]], plots[["line", "m1"]])
    plots.loc[0, "m1"] = "AB"
    with pytest.raises(tn.InputError, match="L00 differ at the marker m1"):
        tn.read(plots, covariates="site")


def test_numbers_are_lines_only_on_request(plots):
    table = plots[["height"]].assign(entry=plots.index % 20 + 40)
    with pytest.raises(tn.InputError, match="entry is repeated"):
        tn.read(table)
    assert len(tn.read(table, id="entry")) == 20


def trial(seed, lines=120, markers=30, traits=1, effect=0.0, between=0.4, counts=(1, 1, 2, 12)):
    """Calls by line, plots, and the number of plots of each line. Only y0 may have a QTL."""
    random, names = np.random.default_rng(seed), [f"L{i:03d}" for i in range(lines)]
    calls = random.integers(2, size=(lines, markers))
    columns = [f"chr{1 + i % 5}_{1000 * (i + 1)}" for i in range(markers)]
    genotypes = pd.DataFrame(np.where(calls, "BB", "AA"), pd.Index(names, name="line"), columns)
    sizes, means = np.resize(counts, lines), between * random.standard_normal((lines, traits))
    means[:, 0] += effect * calls[:, 0]
    values = means.repeat(sizes, axis=0) + random.standard_normal((sizes.sum(), traits))
    table = pd.DataFrame(values).add_prefix("y").assign(line=np.repeat(names, sizes))
    return genotypes.reset_index(), table[["line", *table.columns[:-1]]], sizes


def generalised(covariance, response, *regressors):
    """The last regressor's slope, its standard error and its LOD."""
    root = np.linalg.inv(np.linalg.cholesky(covariance))
    design, y = root @ np.column_stack([np.ones(len(root)), *regressors]), root @ response
    slopes, (left,) = np.linalg.lstsq(design, y)[:2]
    error = np.sqrt(np.linalg.inv(design.T @ design)[-1, -1] * left / (len(y) - len(slopes)))
    return slopes[-1], error, len(y) / 2 * np.log10(np.linalg.lstsq(design[:, :-1], y)[1][0] / left)


def plain_variances(means, sizes):
    """Each line's variance, at the likeliest of the shares that are tried."""
    noise = 1 / sizes / np.mean(1 / sizes)
    tried = [1 - share + share * noise for share in np.arange(50) / 50]

    def restricted_deviance(v):
        left = (np.square(means - np.average(means, weights=1 / v)) / v).sum()
        return (len(v) - 1) * np.log(left) + np.log(v).sum() + np.log((1 / v).sum())

    return min(tried, key=restricted_deviance)


def test_a_scan_is_weighted_least_squares():
    genotypes, table, sizes = trial(1, traits=3, effect=0.6)
    table["y2"] += 5 * np.random.default_rng(0).standard_normal(len(sizes)).repeat(sizes)
    found = tn.scan(genotypes, table, all_markers=True, permutations=0, pcs=0).table
    for row in found.itertuples():
        means = table.groupby("line")[row.trait].mean().to_numpy()
        copies = 2.0 * (genotypes[row.marker] == "BB")
        expected = generalised(np.diag(plain_variances(means, sizes)), means, copies)
        assert (abs(row.effect), row.se, row.lod) == pytest.approx(np.abs(expected), abs=1e-5)


@pytest.mark.parametrize("between", [0.3, 1, 5])
def test_weights_follow_the_variance_between_lines(between):
    genotypes, table, sizes = trial(2, lines=2000, markers=5, between=between)
    replication = tn.scan(genotypes, table, permutations=0).panel.replication
    within = np.mean(1 / sizes)
    share = replication.shares[0] if replication else 0
    assert share == pytest.approx(within / (within + between**2), abs=0.12)


def test_related_lines_get_both_kinship_and_weights():
    genotypes, table, sizes = trial(3, markers=100)
    dosages = (genotypes.iloc[:, 1:] == "BB").to_numpy(float)
    table["y0"] += 0.12 * (dosages @ np.random.default_rng(0).standard_normal(100)).repeat(sizes)
    result = tn.scan(genotypes, table, kinship=True, all_markers=True, permutations=0)
    h, share = round(result.heritability.iloc[0, 0] * 20) / 20, result.panel.replication.shares[0]
    assert min(h, share) > 0
    others = (dosages - dosages.mean(axis=0))[:, np.arange(100) % 5 > 0]
    kinship = others @ others.T / np.square(others).sum(axis=1).mean()
    own = 1 - h + min(share, 1 - h) * (1 / sizes / np.mean(1 / sizes) - 1)
    means = table.groupby("line")["y0"].mean().to_numpy()
    expected = generalised(h * kinship + np.diag(own), means, dosages[:, 0])[2]
    assert result.table.set_index("marker")["lod"]["chr1_1000"] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("between", [0.15, 2])
def test_null_traits_have_no_excess_of_peaks(monkeypatch, between):
    counts = 1, 1, 1, 2, 30
    genotypes, table, sizes = trial(4, lines=80, traits=2000, between=between, counts=counts)

    def rate():
        return tn.scan(genotypes, table).table.groupby("trait")["significant"].any().mean()

    # Estimated weights take up some of a chance peak among the few lines that count most.
    assert 0.015 < rate() < 0.07
    share = np.mean(1 / sizes) / (np.mean(1 / sizes) + between**2)
    monkeypatch.setattr(replication, "noise_shares", lambda *_: np.full(2000, share))
    assert 0.035 < rate() < 0.07


def test_equal_numbers_give_the_result_of_the_means():
    genotypes, table, _ = trial(5, traits=2, effect=1, counts=(3,))
    means = tn.read(genotypes, table).to_frame().reset_index()
    assert not tn.read(genotypes, table).genome.replicates
    found, expected = (tn.scan(*x, permutations=50).table for x in ((genotypes, table), (means,)))
    pd.testing.assert_frame_equal(found, expected, check_exact=True)


def test_empty_plots_are_no_replicates(plots):
    plots.loc[[0, 20, 1], "height"] = np.nan
    counts = tn.read(plots.drop(columns="site")).genome.replicates
    assert [counts[line] for line in ("L00", "L01", "L02", "L19")] == [1, 2, 3, 2]


def test_fit_is_weighted_least_squares():
    genotypes, table, sizes = trial(6, markers=1, traits=2, effect=0.5)
    table["y1"] += 0.5 * table["y0"]
    edges = pd.DataFrame({"from": ["chr1_1000", "y0"], "to": ["y0", "y1"]})
    model = tn.fit(tn.read(genotypes, table), edges, prior=0)
    means = table.groupby("line").mean()
    variances = np.mean([plain_variances(means[y].to_numpy(), sizes) for y in means], axis=0)
    first = generalised(np.diag(variances), means["y0"], genotypes["chr1_1000"] == "BB")
    second = generalised(np.diag(variances), means["y1"], means["y0"])
    effects = model.effects
    assert effects["chr1_1000", "y0"].size / effects["chr1_1000", "y0"].error == pytest.approx(
        first[0] / first[1], rel=0.03
    )
    assert effects["y0", "y1"].size == pytest.approx(second[0], abs=0.01)
    assert model.polygenic is None


def test_counts_pass_through_select_to_learn(run, tmp_path):
    genotypes, table, sizes = trial(7, traits=3, effect=1.2)
    small, model = tmp_path / "small.csv", tmp_path / "model.json"
    genotypes.to_csv(tmp_path / "calls.csv", index=False)
    table.to_csv(tmp_path / "plots.csv", index=False)
    sources = tmp_path / "calls.csv", tmp_path / "plots.csv"
    assert "Weights: " in run("select", *sources, "--target", "y0", "-o", small).err
    assert tn.read(small).genome.replicates == dict(zip(genotypes["line"], sizes, strict=True))
    assert "Weights: " in run("learn", small, "-o", model).err
    assert ("chr1_1000", "y0") in tn.load(model).effects
    assert "L000" not in model.read_text()
