"""Diseases as outcomes: beliefs against simulation, and fits against the truth and against R."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from twins import beliefs_in, enumerated, random_network, snp, trait

import traitnet as tn
from traitnet.network.checks import checked
from traitnet.network.nodes import OrderedNode

STATES = ("control", "case")


def outcome(node):
    return OrderedNode.over(replace(node, variances=np.ones_like(node.variances)), STATES)


def with_outcomes(seed):
    random = np.random.default_rng(seed)
    nodes = random_network(seed, 2, 4, ["mixed", "additive"][seed % 2]).nodes
    diseases = [
        trait(
            name,
            random.normal(0, 0.5),
            {"X3": 0.8, other: random.normal()},
            1,
            {"Q1": random.normal(size=len(nodes[1].states))},
        )
        for name, other in (("D", "X1"), ("E", "X2"), ("F", "X0"))
    ]
    return checked([*nodes, *map(outcome, diseases)])


@pytest.fixture(scope="module")
def lipids():
    ldl = trait("ldl", 3, variance=0.6, shifts={"snp": (0, 0.5, 1)})
    disease = outcome(trait("disease", -6.7, {"ldl": 0.6, "bp": 0.03}))
    return checked(
        [
            replace(snp("snp"), role="genotype", states=("AA", "AG", "GG")),
            ldl,
            trait("bp", 125, variance=225),
            disease,
        ]
    )


@pytest.mark.parametrize("seed", range(4))
def test_beliefs_match_a_million_simulated_people(seed):
    network = with_outcomes(seed)
    people = tn.sample(network, 1_000_000, seed=seed).to_frame()
    for given in (
        {},
        {"D": "case"},
        {"D": "control", "Q0": "a", "X2": (0.5, 0.7)},
        {"E": {"control": 0.2, "case": 0.9}, "X0": (-1.0, 1.0)},
        {"D": "case", "E": "control"},
        {"D": "case", "E": "case", "F": "control", "X1": (0.0, 1.0)},
    ):
        weights = np.ones(len(people))
        for name, finding in given.items():
            if isinstance(finding, tuple):
                weights *= stats.norm.pdf(people[name], *finding)
            else:
                likelihood = finding if isinstance(finding, dict) else {finding: 1}
                weights *= np.array([likelihood.get(s, 0) for s in network[name].states])[
                    people[name].cat.codes
                ]
        effect = tn.perturb(network, given, draws=2**15)
        assert effect.exact == (len(given.keys() & {"D", "E", "F"}) < 2)
        error = (weights @ weights) ** 0.5 / weights.sum() + (0 if effect.exact else 0.01)
        assert effect.log_evidence == pytest.approx(np.log(weights.mean()), abs=5 * error)
        for name, found in beliefs_in(effect.table).items():
            if network[name].states:
                shares = np.bincount(people[name].cat.codes, weights) / weights.sum()
                assert found == pytest.approx(shares, abs=2.5 * error), (given, name)
            else:
                mean = np.average(people[name], weights=weights)
                variance = np.average((people[name] - mean) ** 2, weights=weights)
                assert found[0] == pytest.approx(mean, abs=5 * error * variance**0.5), (given, name)
                assert found[1] == pytest.approx(variance, rel=9 * error), (given, name)


def test_one_outcome_given_another_is_a_bivariate_normal_tail():
    network = checked(
        [trait("A"), outcome(trait("D", -1, {"A": 1})), outcome(trait("E", 0.5, {"A": 2}))]
    )
    both = stats.multivariate_normal.cdf([0, 0], [1, -0.5], [[2, 2], [2, 5]], abseps=1e-12)
    found = beliefs_in(tn.perturb(network, {"D": "case"}).table)["E"][1]
    assert found == pytest.approx(both / stats.norm.cdf(-(0.5**0.5)), abs=1e-8)


def test_a_case_against_all_odds_keeps_its_moments():
    network = checked([trait("A"), outcome(trait("D", -60, {"A": 1}))])
    mean, variance = stats.truncnorm(60 / 2**0.5, np.inf, -60, 2**0.5).stats()
    found = beliefs_in(tn.perturb(network, {"D": "case"}).table)["A"]
    assert found == pytest.approx([(mean + 60) / 2, 0.5 + variance / 4])


@pytest.mark.parametrize("memory", ["1GB", 0])
def test_predict_and_sweep_agree_with_perturb(memory):
    network = checked(with_outcomes(0).nodes[:-1])
    frame = tn.sample(network, 10).to_frame()
    frame = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.4)
    tolerance = 1e-9 if memory else 0.03
    for target in ("D", "X3"):
        others = frame.drop(columns=[target, *["E"] * (target == "X3")])
        predicted = tn.predict(network, others, target=target, memory=memory).select_dtypes(
            "number"
        )
        for found, (_, row) in zip(predicted.to_numpy(), others.iterrows(), strict=True):
            expected = beliefs_in(tn.perturb(network, row.dropna().to_dict()).table)[target]
            assert found[:2] == pytest.approx(expected, abs=tolerance, rel=tolerance)
    for value, rows in tn.sweep(network, "D", memory=memory).table.groupby("value"):
        expected = tn.perturb(network, {"D": value}).table["after"].to_numpy()
        assert rows["after"].to_numpy() == pytest.approx(expected, abs=tolerance)


def test_lowering_ldl_lowers_the_risk_and_leaves_blood_pressure_alone(lipids, run, tmp_path):
    tn.sample(lipids, 2000, seed=1).to_frame().to_csv(tmp_path / "people.csv")
    learned = run(
        "learn",
        tmp_path / "people.csv",
        "--outcome",
        "disease",
        "--bootstrap",
        100,
        "-o",
        tmp_path / "m.json",
    )
    edges = learned.table.set_index(["from", "to"])
    assert set(edges.index) == set(lipids.edges)
    assert edges["directed"].all()
    assert edges.loc[("snp", "ldl"), "allele"] == "G"
    assert ((edges["effect"] - [0.5, 0.03, 0.6]).abs() < 3 * edges["se"]).all()
    result = run("perturb", tmp_path / "m.json", "--do", "ldl=2.5")
    found = result.table.set_index("state").loc["case"]
    change = tn.perturb(lipids, do={"ldl": 2.5}).table.eval("after - before").iloc[-1]
    assert found["change_low"] < change < found["change_high"] < 0
    assert result.table.set_index("node").loc["bp", "relation"] == "separated"
    assert "those of the sample" in result.err
    assert set(
        run("screen", tmp_path / "m.json", "--intervene", "--target", "disease").table["source"]
    ) == {"snp", "ldl", "bp"}
    assert "no outcomes" in run("convert", tmp_path / "m.json", tmp_path / "m.net").error


@pytest.mark.parametrize(
    "options",
    [{"method": "pc"}, {"method": "mcmc", "members": 20}, {"local": "full"}, {"score": "bge"}],
)
def test_every_kind_of_search_takes_an_outcome(lipids, options):
    assert set(tn.learn(tn.sample(lipids, 2000, seed=1), **options).edges) == set(lipids.edges)


def test_gaps_in_the_outcome_and_its_parents(lipids):
    frame = tn.sample(lipids, 6000).to_frame()
    frame = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.2)
    network = tn.learn(frame, outcome="disease", bootstrap=10)
    assert set(network.edges) == set(lipids.edges)
    assert network["disease"].coefficients[0] == pytest.approx([0.03, 0.6], rel=0.15)


def test_prevalence_gives_the_risks_of_the_population(lipids):
    rare = checked([*lipids.nodes[:3], replace(lipids["disease"], intercepts=np.array([-8.0]))])
    people = tn.sample(rare, 200_000).to_frame()
    prevalence = (people["disease"] == "case").mean()
    recruited = people.groupby("disease").head(4000)
    network = tn.learn(recruited, outcome="disease", prevalence=prevalence, bootstrap=20)
    assert set(network.edges) == set(rare.edges)
    assert tn.edges(network)["support"].min() == 1
    found, truth = (tn.perturb(n, do={"ldl": 4.5}) for n in (network, rare))
    assert beliefs_in(found.table, "before")["disease"][1] == pytest.approx(prevalence, rel=0.05)
    assert beliefs_in(found.table)["disease"][1] == pytest.approx(
        beliefs_in(truth.table)["disease"][1], rel=0.1
    )
    assert not found.notes


@pytest.mark.parametrize("prior", [0, 1])
def test_perfect_separation_gives_finite_estimates(prior, caplog):
    frame = pd.DataFrame({"x": np.linspace(-1, 1, 40), "ill": np.repeat([0, 1], 20)})
    network = tn.learn(frame, outcome="ill", prior=prior)
    assert 1 < network["ill"].coefficients[0, 0] < 1e4
    assert beliefs_in(tn.perturb(network, {"x": 0.8}).table)["ill"][1] > 0.99
    assert "perfectly" in caplog.text


def test_only_real_separation_is_reported(caplog):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.normal(size=2000), "site": ["a"] * 1994 + ["b"] * 6})
    frame["ill"] = (2 * frame["x"] + random.normal(size=2000) > 3) | (frame["site"] == "b")
    tn.fit(frame[:1994], [("x", "ill")], outcome="ill", drop="site")
    assert "perfectly" not in caplog.text
    tn.fit(frame, [("x", "ill"), ("site", "ill")], outcome="ill")
    assert "perfectly" in caplog.text


def test_the_fit_is_the_maximum_of_the_probit_likelihood(lipids):
    people = tn.sample(lipids, 500).to_frame()
    design = np.column_stack([np.ones(500), people["bp"] / 100, people["ldl"]])
    signs = 2 * people["disease"].cat.codes - 1
    best = optimize.minimize(
        lambda b: -stats.norm.logcdf(signs * (design @ b)).sum(), np.zeros(3), tol=1e-10
    ).x
    node = tn.fit(people, "[bp][ldl][disease|bp:ldl]", outcome="disease", prior=0)["disease"]
    assert [node.intercepts[0], *node.coefficients[0] * [100, 1]] == pytest.approx(best, abs=1e-4)


def test_asthma_matches_the_probit_glm_of_r(reference):
    path, roles = (
        reference / "data/snpassoc-asthma/asthma.csv",
        ["age", "gender", "country", "smoke"],
    )
    assert (
        "country" in tn.learn(path, outcome="casecontrol", covariates=roles)["casecontrol"].parents
    )
    parents = ["age", "gender", "bmi", "rs1422993"]
    edges = [(parent, "casecontrol") for parent in parents]
    network = tn.fit(path, edges, outcome="casecontrol", covariates=roles, prior=0)
    node, table = network["casecontrol"], tn.edges(network).set_index("from")
    # glm(casecontrol ~ age + bmi + gender + rs1422993, binomial("probit")) in R 4.5.3
    shifts = node.shifts["gender"], node.shifts["rs1422993"]
    found = [node.intercepts[0] + shifts[0][0] + shifts[1][0], *node.coefficients[0]]
    found += [step for shift in shifts for step in shift[1:] - shift[0]]
    assert found == pytest.approx(
        [-0.650208, -0.0199731, 0.02839, -0.242847, 0.202191, 0.0616631], abs=1e-4
    )
    assert table.loc[["age", "bmi", "gender"], "se"].tolist() == pytest.approx(
        [0.0050749, 0.0079374, 0.072708], rel=1e-3
    )


def test_effects_and_standard_errors_are_those_of_a_regression(lipids):
    people = tn.sample(lipids, 400).to_frame()
    expected = stats.linregress(people["snp"].cat.codes, people["ldl"])
    for local in ("dosage", "additive", "full"):
        (edge,) = tn.edges(
            tn.fit(people, [("snp", "ldl")], local=local, drop="disease")
        ).itertuples()
        assert edge.effect == pytest.approx(expected.slope)
        assert edge.se == pytest.approx(expected.stderr, rel=1e-9 if local == "dosage" else 0.01)
        assert (edge.per, edge.allele) == ("allele", "G")


def test_the_panel_is_recovered():
    data, truth = tn.simulate("panel", samples=4000)
    assert data.to_frame()["disease"].value_counts(normalize=True)["case"] == pytest.approx(
        0.2, abs=0.03
    )
    assert tn.compare(tn.learn(data), truth)["shd"].item() <= 1


def test_no_edge_reflects_ancestry_alone():
    data, truth = tn.simulate("panel", samples=800, markers=1200, populations=2)
    pooled = tn.read(data, drop="population")
    real = {frozenset(edge) for edge in truth.edges}

    def false_edges(network):
        from_snps = (edge for edge in network.edges if edge[0].startswith("snp"))
        return [edge for edge in from_snps if frozenset(edge) not in real]

    adjusted = tn.learn(pooled)
    assert "PC1" in adjusted["ldl"].parents
    assert ("snp2", "ldl") in adjusted.edges
    assert len(false_edges(adjusted)) < 10 < len(false_edges(tn.learn(pooled, pcs=0)))


def test_class_probabilities_along_a_sweep_match_enumeration():
    network = tn.learn(tn.simulate("tissue").data, adjust=True)
    assert all("tissue" in node.parents for node in network.nodes[1:])
    for value, rows in tn.sweep(network, "Gene1", points=7).table.groupby("value"):
        expected = enumerated(network, {"Gene1": value})[0]["tissue"]
        assert beliefs_in(rows)["tissue"] == pytest.approx(expected, abs=1e-9)
