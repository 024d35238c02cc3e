"""Sweeps, screens, predictions, and interventions on edges that have no direction."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from twins import assert_same_beliefs, beliefs_in, enumerated, random_network, snp, trait

import traitnet as tn
from traitnet.experiments.orientations import orientations
from traitnet.inference import engine
from traitnet.network.checks import checked

FIGURES = ["before", "after", "var_before", "var_after", "jsi", "fold_change"]


def assert_same_figures(found, expected):
    assert found["node"].tolist() == expected["node"].tolist()
    assert found["relation"].tolist() == expected["relation"].tolist()
    np.testing.assert_allclose(found[FIGURES], expected[FIGURES], atol=1e-9)


def test_jsi_and_fold_change_follow_their_definitions():
    network = checked([snp("Q"), trait("A", shifts={"Q": (-1, 0, 1)}), trait("B", 0, {"A": -1})])
    table = tn.perturb(network, {"A": 1.0}).table
    p0, p1 = table["before"][:3], table["after"][:3]
    assert table["jsi"][:3].tolist() == pytest.approx(abs(p1 - p0) * np.log(p1 / p0) / 2)
    assert table["fold_change"][:3].tolist() == pytest.approx(p1 / p0)
    assert np.isnan(table["jsi"][3])
    assert table["jsi"][4] == pytest.approx(-((1 / 2.5 + 1) + 2.5 + 1 / 2.5 - 2) / 4)
    assert tn.perturb(network, {"A": 1e-12}).table["jsi"][4] == 0


@pytest.mark.parametrize("intervene", [False, True])
@pytest.mark.parametrize("nodes", [["X3"], ["Q1"], ["X1", "X4"], ["Q0", "X5"], ["Q0", "Q2"]])
@pytest.mark.parametrize("local", ["mixed", "additive", "full"])
def test_each_point_of_a_sweep_is_a_perturbation(local, nodes, intervene):
    network = random_network(6, 3, 7, local)
    table = tn.sweep(network, *nodes, points=3, intervene=intervene, given={"X6": 0.5}).table
    points = table.groupby(["value", "value2"][: len(nodes)], sort=False)
    assert points.ngroups == np.prod([len(network[name].states) or 3 for name in nodes])
    for values, rows in points:
        findings = dict(zip(nodes, values, strict=True))
        given, do = ({}, findings) if intervene else (findings, {})
        assert_same_figures(rows, tn.perturb(network, given | {"X6": 0.5}, do).table)


def test_a_sweep_spans_two_prior_sds():
    values = tn.sweep(checked([trait("A", 5, variance=4), trait("B")]), "A").table["value"].unique()
    assert values == pytest.approx(np.linspace(1, 9, 21))


def test_planted_response_groups_are_recovered():
    random = np.random.default_rng(0)
    planted = {"up 1": 0.9, "up 2": 0.4, "down 1": -0.7, None: 0.01}
    genes = {f"{label}.{i}": label for label in planted for i in range(5)}
    slopes = {gene: planted[label] * random.uniform(0.92, 1.08) for gene, label in genes.items()}
    nodes = [trait(gene, 0, {"hub": slope}, 1 - slope**2) for gene, slope in slopes.items()]
    sweep = tn.sweep(checked([trait("hub"), *nodes]), "hub")
    assert sweep.groups == {gene: label for gene, label in genes.items() if label}
    assert set(sweep.table.query("node == 'up 2.3'")["group"]) == {"up 2"}


@pytest.mark.parametrize("intervene", [False, True])
def test_a_screen_is_every_perturbation_without_the_separated_nodes(intervene):
    network = random_network(9, 3, 6)
    table = tn.screen(network, intervene=intervene, threads=2).table
    points = table.groupby(["source", "value"], sort=False)
    assert points.ngroups == sum(size or 2 for size in network.sizes)
    for (source, value), rows in points:
        effect = tn.perturb(network, **{"do" if intervene else "given": {source: value}})
        assert_same_figures(rows, effect.table.query("relation != 'separated'"))


def test_a_screen_ranks_the_sources():
    chain = [trait("A"), trait("B", 0, {"A": 1}), trait("C", 0, {"B": 1}), trait("alone")]
    screen = tn.screen(checked(chain), intervene=True)
    summary = screen.summary.set_index("source")
    assert summary["reached"].to_dict() == {"A": 2, "B": 1, "C": 0, "alone": 0}
    assert summary.loc["A", "strongest"] == "B"
    assert summary.loc["B", "influence"] == pytest.approx((8 * (1 / 3 + 1) + 3 + 1 / 3 - 2) / 4)
    assert screen.movers("C")["source"].tolist() == ["B", "A"]


@pytest.mark.parametrize("by_pattern", [False, True])
@pytest.mark.parametrize("seed", range(6))
def test_predict_equals_perturb_row_by_row(monkeypatch, seed, by_pattern):
    monkeypatch.setattr(engine, "_PLANNING_CELLS", 0 if by_pattern else 10**6)
    network = random_network(seed, 3, 5, ["mixed", "additive", "full"][seed % 3])
    frame = tn.sample(network, 14, seed=seed).to_frame()
    frame = frame.mask(np.random.default_rng(seed).random(frame.shape) < 0.15 * seed)
    for target in ("Q1", "X2"):
        predicted = (
            tn.predict(network, frame, target=target).set_index("id").select_dtypes("number")
        )
        for name, row in frame.drop(columns=target).iterrows():
            expected = beliefs_in(tn.perturb(network, row.dropna().to_dict()).table)[target]
            assert predicted.loc[name].to_numpy() == pytest.approx(expected, abs=1e-9)


def test_held_out_likelihood_matches_enumeration():
    network = random_network(2, 3, 4)
    frame = tn.sample(network, 8).to_frame()
    frame = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.3)
    expected = [enumerated(network, row.dropna().to_dict())[1] for _, row in frame.iterrows()]
    assert tn.heldout(network, frame)["log_likelihood"].tolist() == pytest.approx(expected)


def test_predict_names_an_impossible_individual():
    copy = ((1.0, 0.0), (0.0, 1.0))
    network = checked([snp("P", ((0.5, 0.5),)), snp("Q", copy, ("P",)), snp("R", copy, ("P",))])
    frame = pd.DataFrame({"id": ["m1", "m2"], "Q": ["a", "a"], "R": ["a", "b"]})
    with pytest.raises(tn.InputError, match="individual m2 is impossible"):
        tn.predict(network, frame, target="P")


@pytest.mark.parametrize("local", ["additive", "full", "discrete"])
def test_an_unoriented_edge_gives_the_range_over_refitted_orientations(local):
    truth = random_network(5, *((4, 0) if local == "discrete" else (1, 3)), most_parents=3)
    traits = tuple(replace(node, role="trait") for node in truth.nodes[1:])
    truth = replace(truth, nodes=(truth.nodes[0], *traits))
    data, (root, *names) = tn.sample(truth, 3000), truth.names
    options = {"prior": 0, "local": "additive" if local == "discrete" else local}

    def fitted(order):
        return tn.fit(data, list(itertools.combinations([root, *order], 2)), **options)

    network = replace(fitted(names), undirected=frozenset(itertools.combinations(names, 2)))
    do = {names[1]: "a" if local == "discrete" else 2.0}
    choices = orientations(network, 1 << network.index(names[1]))
    assert len(choices) == 4
    for choice in choices:
        assert_same_beliefs(enumerated(choice, {root: "a"})[0], enumerated(network, {root: "a"})[0])
    afters = [
        tn.perturb(fitted(order), do=do).table.sort_values(["node", "state"])["after"].to_numpy()
        for order in itertools.permutations(names)
    ]
    effect = tn.perturb(network, do=do)
    table = effect.table.sort_values(["node", "state"])
    assert table["do_low"].to_numpy() == pytest.approx(np.min(afters, axis=0), abs=0.01)
    assert table["do_high"].to_numpy() == pytest.approx(np.max(afters, axis=0), abs=0.01)
    assert set(table["node"][table["after"].isna()]) == {names[0], names[2]}
    assert "`require`" in effect.notes[0]
    assert np.isnan(tn.perturb(network, {names[2]: do[names[1]]}, do).log_evidence)


@pytest.mark.parametrize(
    ("findings", "message"),
    [
        (["--given", "a=1"], "no node 'a' in the model. Did you mean 'A'?"),
        (["--given", "Q=z"], "no state 'z' in Q. Choose from a, b, c"),
        (["--given", "A=low"], "A is continuous, so it needs a number"),
        (["--given", "A=nan"], "A is continuous, so it needs a number"),
        (["--given", "A"], "NODE=VALUE"),
        (["--given", "A=1", "--given", "A=2"], "given twice"),
        (["--given", "A=1", "--do", "A=2"], "both observed and set"),
        (["--do", "A=1+-0.5"], "sets A to one value"),
        (["--given", "Q=a:1,b:-1"], "not negative"),
        (["--given", "Q=a:0"], "impossible"),
        (["--memory", "lots"], "500MB"),
    ],
)
def test_bad_findings_get_a_clear_message(run, tmp_path, findings, message):
    tn.save(checked([snp("Q"), trait("A")]), tmp_path / "m.json")
    assert message in run("perturb", tmp_path / "m.json", *findings).error


def test_the_command_takes_uncertain_evidence(run, tmp_path):
    network = random_network(1, 2, 3)
    tn.save(network, tmp_path / "m.json")
    result = run(
        "perturb", tmp_path / "m.json", "--given", "X2=-1+-0.5", "--given", "Q0=a:0.9,b:0.1"
    )
    expected, log_evidence = enumerated(network, {"X2": (-1, 0.5), "Q0": {"a": 0.9, "b": 0.1}})
    assert_same_beliefs(beliefs_in(result.table), expected)
    assert f"{log_evidence:.10g}" in result.err


@pytest.mark.parametrize(
    ("question", "noted"),
    [
        ({"given": {"x": 17.9}}, False),
        ({"given": {"x": 18.1}}, True),
        ({"given": {"x": (18.1, 1.0)}}, False),
        ({"do": {"x": 1.9}}, True),
        ({"do": {"x": 10}, "versus": {"x": 0}}, True),
    ],
)
def test_a_value_over_four_sds_out_is_noted(question, noted):
    network = checked([trait("x", 10, variance=4.0), trait("y", slopes={"x": 0.5})])
    notes = " ".join(tn.perturb(network, **question).notes)
    assert ("A value of x lies over 4 SDs from its mean" in notes) == noted
