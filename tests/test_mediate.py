"""`mediate` against plain regressions, simulated truth, and causes that are known."""

import numpy as np
import pandas as pd
import pytest
from mediation_studies import study
from scipy import stats

import traitnet as tn
from traitnet.mapping.mediation.moments import joined, moments_of
from traitnet.stats.linear import basis_of, fitted

QUICK = {"permutations": 200, "threads": 1}
COLUMNS = "source target marker probability direct effect effect_low effect_high lod lod_given"


def residual_squares(y, *columns):
    design = np.column_stack([np.ones(len(y)), *columns])
    return ((y - design @ np.linalg.lstsq(design, y)[0]) ** 2).sum()


def chain(n=400, seed=0):
    """Q1 -> A -> B -> C, with a confounder of A and B. `near` has a QTL of its own at Q1."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({f"Q{i}": random.binomial(2, 0.5, n) for i in range(1, 6)})
    noise = iter(random.standard_normal((20, n)))
    frame["age"] = next(noise)
    frame["A"] = 1.5 * frame["Q1"] + frame["age"] + next(noise)
    frame["B"] = 0.8 * frame["A"] - frame["age"] + 0.7 * next(noise)
    frame["C"] = -0.7 * frame["B"] + 0.7 * next(noise)
    frame["near"] = 1.5 * frame["Q1"] + next(noise)
    return frame.assign(**{f"other{i}": next(noise) for i in range(8)})


def run(frame, **options):
    return tn.mediate(frame, genotypes="Q*", covariates="age", **QUICK, **options)


def anchors(*pairs):
    return pd.DataFrame(pairs, columns=["trait", "marker"])


@pytest.mark.parametrize("options", [{"target": "B"}, {"anchors": anchors(("A", "Q1"))}])
def test_lods_are_those_of_plain_regressions_on_the_same_individuals(options):
    frame = chain().drop(columns=["Q2", "Q3", "Q4", "Q5"])
    for name, step in (("A", 5), ("B", 7), ("Q1", 11)):
        frame.loc[::step, name] = np.nan
    row = (
        run(frame, **options)
        .table.query("source == 'A' and target == 'B' and marker == 'Q1'")
        .iloc[0]
    )
    kept = frame.dropna()
    y, age, x, locus = kept["B"], kept["age"], kept["A"], pd.get_dummies(kept["Q1"]) * 1.0
    for name, given in (("lod", [age]), ("lod_given", [age, x])):
        ratio = residual_squares(y, *given) / residual_squares(y, *given, locus)
        assert row[name] == pytest.approx(len(kept) / 2 * np.log10(ratio), abs=1e-5)


def test_a_mediator_is_told_from_a_linked_gene_and_from_the_reverse():
    table = run(chain().drop(columns="C"), target="B").table
    assert table.columns.tolist() == COLUMNS.split()
    assert table["source"][0] == "A"
    assert table["probability"][0] > 0.8
    assert table["probability"][1] < 0.15
    assert table["effect_low"][0] < 0.8 < table["effect_high"][0]
    assert run(chain(), target="A").table["probability"].max() < 0.3
    assert run(chain(), target="near").table["probability"].max() < 0.05


def test_an_effect_through_another_trait_is_not_direct():
    table = run(chain(), source="A", anchors=anchors(("A", "Q1"))).table.set_index("target")
    assert (table.loc[["B", "C"], "probability"] > 0.9).all()
    assert table.loc["B", "direct"] > 0.9 > 0.1 > table.loc["C", "direct"]
    assert table.loc["near", "probability"] < 0.5
    assert table.loc["C", "effect_low"] < -0.56 < table.loc["C", "effect_high"]
    assert len(table) == 11  # few pairs were asked for, so all are listed


def instrumented(random, columns, strength, n=150):
    basis, locus = basis_of(np.ones((1, n))), random.binomial(2, 0.4, (columns, n)).astype(float)
    hidden = random.standard_normal(n)
    x = strength * locus.sum(axis=0) + hidden + random.standard_normal(n)
    y = 0.5 * x - 1.5 * hidden + random.standard_normal(n)
    locus, x, y = (part - fitted(part, basis) for part in (locus, x, y))
    everyone = np.ones(n, dtype=bool)
    return moments_of(basis, basis_of(locus), x, everyone, y[None], everyone[None]), locus, x, y


def test_one_anchor_gives_the_ratio_and_the_interval_of_anderson_and_rubin():
    moments, (locus,), x, y = instrumented(np.random.default_rng(1), 1, 1.0)
    effect, *ends = (part[0] for part in moments.effects())
    assert effect == pytest.approx((locus @ y) / (locus @ x))
    for end in ends:
        assert stats.linregress(locus, y - end * x).pvalue == pytest.approx(0.05)


@pytest.mark.parametrize(("columns", "strength"), [(1, 1), (1, 0.2), (2, 0.5), (7, 0.5), (7, 0.15)])
def test_intervals_cover_with_strong_and_weak_anchors(columns, strength):
    random = np.random.default_rng(2)
    moments = joined(instrumented(random, columns, strength)[0] for _ in range(1000))
    _, low, high = moments.effects()
    assert 0.92 < ((low < 0.5) & (high > 0.5)).mean() < (0.98 if strength > 0.3 else 0.99)
    assert (np.isinf(low).mean() > 0.1) == (strength < 0.3)  # and no ends cover all the more


@pytest.mark.parametrize("second", [0, 0.5])
def test_intervals_allow_for_a_linked_qtl_of_the_target(second):
    random, n, count = np.random.default_rng(6), 400, 150
    switches = random.random((2, n, 20)) < [0.5] + [0.05] * 19
    frame = pd.DataFrame((switches.cumsum(axis=2) % 2).sum(axis=0)).add_prefix("Q")
    places = pd.DataFrame({"name": frame.columns, "chr": 1, "pos": 5.0 * np.arange(20)})
    x = 1.5 * frame["Q5"].to_numpy()[:, None] + random.standard_normal((n, 1))
    y = 0.5 * x + second * frame[["Q12"]].to_numpy() + random.standard_normal((n, count))
    frame = frame.assign(x=x).join(pd.DataFrame(y).add_prefix("y"))
    options = {"genotypes": "Q*", "map": places, "anchors": anchors(("x", "Q5")), **QUICK}
    table = tn.mediate(frame, source="x", **options).table
    assert len(table) == count
    assert ((table["effect_low"] < 0.5) & (table["effect_high"] > 0.5)).mean() > 0.9
    # The plain interval is 0.19 wide, and misses most of the time if there is a second path.
    assert (table["effect_high"] - table["effect_low"]).median() < (0.45 if second else 0.23)


def test_one_linkage_does_not_make_each_of_two_traits_the_cause_of_the_other():
    random, n = np.random.default_rng(7), 200
    frame = pd.DataFrame({f"Q{i}": random.binomial(2, 0.5, n) for i in range(6)})
    frame["age"], common, *noise = random.standard_normal((4, n))
    common = common + 1.5 * (frame["Q0"] + frame["Q1"])
    frame = frame.assign(A=common + 0.2 * noise[0], B=common + 0.2 * noise[1])
    places = pd.DataFrame({"name": [f"Q{i}" for i in range(6)], "chr": range(1, 7), "pos": 1})
    table = run(frame, map=places).table
    assert sorted(table["source"]) == ["A", "B"]
    assert table["probability"].sum() <= 1 + 1e-9


def test_drivers_tell_the_cis_window_once(caplog):
    with caplog.at_level("INFO", "traitnet"):
        tn.mediate(study(13, genes=40, hubs=1).read(), drivers=True, permutations=20, threads=1)
    assert caplog.text.count("A peak is cis within") == 1


def test_several_anchors_give_an_effect_on_an_outcome_and_say_when_they_disagree(caplog):
    random, n = np.random.default_rng(3), 4000
    frame = pd.DataFrame({f"Q{i}": random.binomial(2, 0.4, n) for i in range(6)})
    frame["age"], hidden = random.standard_normal((2, n))
    frame["LDL"] = 0.4 * frame.filter(like="Q").sum(axis=1) + hidden + random.standard_normal(n)
    frame["ill"] = np.where(random.random(n) < 0.3 + 0.1 * frame["LDL"], "yes", "no")
    frame["urate"] = frame["Q0"] + hidden + random.standard_normal(n)
    given = anchors(*(("LDL", f"Q{i}") for i in range(6)))
    table = run(frame, source="LDL", anchors=given, outcome="ill").table.set_index("target")
    assert table.loc["ill", "probability"] > 0.8
    assert table.loc["ill", "effect_low"] < 0.1 < table.loc["ill", "effect_high"]
    assert table.loc["ill", "p_agreement"] > 0.01
    assert table.loc["urate", "p_agreement"] < 1e-6
    assert table.loc["urate", "probability"] < 0.1
    assert "disagree" in caplog.text


@pytest.mark.parametrize("given", [False, True])
def test_calls_hold_among_linked_qtls_hidden_factors_noise_and_gaps(given):
    made = study(11, gaps=0.03)
    table = tn.mediate(made.read(), anchors=made.anchors if given else None, **QUICK).table
    assert (table["direct"] <= table["probability"]).all()
    assert table["probability"].is_monotonic_decreasing
    for column, kind in (("probability", "total"), ("direct", "direct")):
        calls = table[table[column] > 0.9]
        assert len(calls) >= 15
        assert (made.truth(calls, kind) != 0).mean() >= 0.85


@pytest.mark.parametrize("mode", ["cis", "given", "target", "drivers"])
def test_shuffled_genotypes_give_no_call(mode):
    made = study(12, genes=100).shuffled(0)
    options = {"given": {"anchors": made.anchors}, "target": {"target": "g9*"}}
    options = options.get(mode, {"drivers": mode == "drivers"})
    assert not (tn.mediate(made.read(), **options, **QUICK).table["probability"] > 0.9).any()


def test_a_hotspot_is_found_with_its_driver_and_drawn(tmp_path):
    made = study(13, hubs=1, noise=0.2)
    result = tn.mediate(made.read(), drivers=True, **QUICK)
    columns = "marker chromosome position targets source probability"
    assert result.table.columns.tolist() == columns.split()
    best = result.table.iloc[0]
    assert best["source"] == "g0"
    assert (made.total.loc["g0", result.members[best["marker"]]] != 0).mean() > 0.9
    ax = tn.plot(result, tmp_path / "hotspots.png")
    assert any(text.get_text().startswith("g0 ") for text in ax.texts)


def test_the_figure_names_the_mediator_at_its_lod():
    result = run(chain().drop(columns="C"), target="B")
    label = tn.plot(result).texts[0]
    assert label.get_text().startswith("A ")
    assert label.xy[1] == pytest.approx(result.table["lod_given"][0], abs=1e-3)


@pytest.mark.parametrize("options", [{"target": "g5*"}, {}, {"drivers": True}])
def test_kinship_checkpoints_threads_and_row_order(options, tmp_path):
    made = study(14, n=150, genes=80, hubs=1, gaps=0.002)
    options = options | {"kinship": True, "permutations": 50}
    first = tn.mediate(made.read(), threads=1, checkpoint=tmp_path / "work", **options).table
    assert "g0" in first["source"][:5].tolist()
    resumed = tn.mediate(made.read(), threads=1, checkpoint=tmp_path / "work", **options).table
    pd.testing.assert_frame_equal(resumed, first)
    turned = made._replace(frame=made.frame[::-1].reset_index(drop=True))
    pd.testing.assert_frame_equal(tn.mediate(turned.read(), threads=2, **options).table, first)


@pytest.mark.parametrize(
    "options", [{"target": "B"}, {}, {"anchors": anchors(("flat", "Q1"), ("A", "Q1"), ("C", "Q9"))}]
)
def test_constant_copied_and_empty_traits_are_left_out(options):
    frame = chain().assign(flat=1.0, Q9=0, few=lambda x: x["A"].where(x.index < 4))
    table = run(frame.assign(copy=frame["B"] * 2), continuous="flat,few", **options).table
    assert table["probability"].between(0, 1).all()
    assert "A" in table["source"].tolist()
    assert not table[["source", "target"]].isin(["flat", "few"]).any(axis=None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "Q1"}, "is a genotype"),
        ({"target": []}, "empty list"),
        ({"source": ()}, "empty list"),
        ({"anchors": pd.DataFrame(columns=["trait", "marker"])}, "no marker for any trait"),
        ({"target": "nea"}, "near"),
        ({"source": "other0"}, "No anchor for other0"),
        ({"drivers": True, "target": "A"}, "cannot go with"),
        ({"anchors": anchors(("A", "Q77"))}, "Q77"),
        ({"anchors": pd.DataFrame({"a": ["A"], "b": ["Q1"]})}, "trait and marker"),
    ],
)
def test_errors_name_the_cause(options, message):
    with pytest.raises(tn.InputError, match=message):
        run(chain(100), **options)


def test_a_scan_gives_only_its_cis_peaks_as_anchors():
    scan = anchors(("A", "Q1"), ("B", "Q1"), ("C", "Q2"))
    scan = scan.assign(significant=[True, True, False], location=["cis", "trans", "cis"])
    assert set(run(chain(), anchors=scan).table["source"]) == {"A"}
    with pytest.raises(tn.InputError, match="no cis peak"):
        run(chain(), anchors=scan.assign(location="trans"))


def test_select_keeps_a_mediator_that_other_traits_would_crowd_out():
    frame = chain()
    random = np.random.default_rng(5)
    for i in range(6):
        frame[f"echo{i}"] = frame["B"] + 0.4 * random.standard_normal(len(frame))
    kept = tn.select(frame, target="B", genotypes="Q*", covariates="age", size=3, threads=1)
    assert "A" in kept.names
    assert sum(variable.role == "trait" for variable in kept.variables) == 3


def test_learn_takes_the_table_as_odds(tmp_path):
    table = pd.DataFrame({"source": list("BBC"), "target": "A", "direct": [0.2, 0.75, 1]})
    tn.save(table, tmp_path / "pairs.tsv")
    network = tn.learn(chain()[["A", "B"]], edge_odds=tmp_path / "pairs.tsv")
    assert network.provenance["settings"]["edge_odds"] == [["B", "A", 4.0]]
    with_absent, without = (
        tn.recovery(network, 30, replicates=2, edge_odds=odds, threads=1).table
        for odds in (tmp_path / "pairs.tsv", {("B", "A"): 4.0})
    )
    pd.testing.assert_frame_equal(with_absent, without)


def test_nnt_mediates_for_tmem68_and_not_the_reverse(reference):
    files = [
        reference / "data/tmem68" / x for x in ("founders.csv", "proteins.csv.gz", "covariates.csv")
    ]
    data = tn.read(files, covariates="sex,diet")
    table = tn.mediate(data, target="Tmem68,Nnt", **QUICK).table.set_index(["source", "target"])
    assert table.index[0] == ("Nnt", "Tmem68")
    assert table["probability"].iloc[0] > 0.9 > 0.1 > table["probability"].iloc[1]
    assert table["lod"].iloc[0] == pytest.approx(28.71, abs=0.005)
    assert table.loc[("Tmem68", "Nnt"), "lod_given"] == pytest.approx(5.46, abs=0.005)


def test_the_known_drivers_of_yeast_come_first(reference):
    folder = reference / "data/yeast-brem-eqtl"
    maps = [folder / "marker_positions.tsv", folder / "gene_positions.tsv"]
    files = folder / "genotypes.tsv.gz", folder / "expression.tsv.gz"
    table = tn.mediate(files, map=maps, drivers=True, permutations=100).table
    known = {"AMN1", "LEU2", "MATALPHA1", "URA3", "GPA1", "HAP1"}
    assert len(known & set(table.drop_duplicates("marker")["source"])) >= 5
    assert known <= set(table.groupby("marker").head(3)["source"])


def test_direct_effects_in_another_simulator(reference):
    folder = reference / "data/sysgensim/sparse-300"
    files = folder / "genotypes.tsv.gz", folder / "expression.tsv.gz"
    table = tn.mediate(files, genotypes="Q_*", anchors=folder / "anchors.tsv", **QUICK).table
    edges = pd.read_csv(folder / "edges.tsv", sep="\t")
    table = table.merge(edges, how="left").sort_values("direct", ascending=False)
    true = table["sign"].notna()
    assert (true.cumsum() / np.arange(1, len(true) + 1))[true].sum() / len(edges) > 0.6
    assert true[table["direct"] > 0.9].mean() > 0.85
