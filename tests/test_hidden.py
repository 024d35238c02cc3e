"""Hidden factors and confounders: found where they are, and not where they are not."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

import traitnet as tn
from traitnet.learning.hidden.factors import _FactorSearch
from traitnet.stats.factors import Regressions

CALLS = np.array(["AA", "AB", "BB"])
CHAIN = {("t0", "t1"), ("t1", "t2"), ("t3", "t4")}


def study(seed, hidden="factor", size=500, traits=16):
    """Two short chains, each with a QTL at its head, among traits that share a hidden cause."""
    random = np.random.default_rng(seed)
    counts = random.binomial(2, 0.5, (2, size))
    cause = {
        "factor": random.normal(size=size),
        "batches": np.array([-1.2, 0.1, 1.2])[random.integers(3, size=size)],
        "none": np.zeros(size),
    }[hidden]
    x = random.normal(size=(traits, size)) + np.outer(random.uniform(0.5, 0.9, traits), cause)
    x[[0, 3]] += counts
    for parent, child in (0, 1), (1, 2), (3, 4):
        x[child] += 0.6 * x[parent]
    frame = pd.DataFrame(x.T, columns=[f"t{i}" for i in range(traits)])
    return frame.assign(q0=CALLS[counts[0]], q1=CALLS[counts[1]])


def crp_study(seed, effect, size=6000):
    """Three SNPs raise CRP, and a confounder raises both CRP and the liability of a disease."""
    random = np.random.default_rng(seed)
    counts, confounder = random.binomial(2, 0.4, (3, size)), random.normal(size=size)
    crp = 0.5 * (counts.sum(axis=0) - 2.4) + 0.7 * confounder + random.normal(0, 0.7, size)
    sick = effect * crp + 0.7 * confounder + random.normal(size=size) > 1
    snps = {f"rs{i}": CALLS[row] for i, row in enumerate(counts)}
    return pd.DataFrame({**snps, "crp": crp, "chd": np.where(sick, "case", "control")})


def links(network):
    return {tuple(sorted(edge)) for edge in network.edges if edge[0][0] == "t"}


def factors(network):
    return sum(cause.kind == "factor" for cause in network.hidden)


def moved(network, source, target):
    low, high = (
        tn.perturb(network, do={source: value}).table.set_index("node").loc[target, "after"]
        for value in (0, 1)
    )
    return high - low


@pytest.fixture(scope="module")
def model():
    return tn.learn(study(0), bootstrap=40)


def test_em_reaches_the_maximum_of_the_marginal_likelihood():
    x = study(1, traits=6).iloc[:, :6].to_numpy()
    gram = np.corrcoef(x.T)
    regressions = Regressions(gram, range(6), [[], [0], [1], [], [3], []])
    fit = regressions.fit(regressions.start(np.full((1, 6), 6**-0.5), np.array([2.0])), 2000, 1e-13)

    def loss(values):
        residuals = np.eye(6)
        residuals[[1, 2, 4], [0, 1, 3]] = -values[:3]
        covariance = np.outer(values[3:9], values[3:9]) + np.diag(np.exp(values[9:]))
        left = residuals @ gram @ residuals.T
        return np.linalg.slogdet(covariance)[1] + np.trace(np.linalg.solve(covariance, left))

    best = optimize.minimize(loss, np.r_[np.zeros(3), np.full(6, 0.5), np.zeros(6)], tol=1e-10)
    assert_allclose(fit.loadings[:, 0], best.x[3:9], atol=1e-4)
    assert_allclose(fit.variances, np.exp(best.x[9:]), atol=1e-4)
    without = np.log(regressions.variances).sum() + 6
    assert fit.gain == pytest.approx((without - best.fun) / 2, abs=1e-7)


@pytest.mark.parametrize("hidden", ["factor", "batches"])
@pytest.mark.parametrize("seed", range(3))
def test_a_hidden_cause_makes_no_edges(seed, hidden):
    data = study(seed, hidden)
    network = tn.learn(data)
    assert factors(network) == 1
    assert links(network) >= CHAIN
    assert len(links(network) - CHAIN) <= 1 < 10 < len(links(tn.learn(data, hidden=0)) - CHAIN)
    assert moved(network, "t0", "t2") == pytest.approx(0.36, abs=0.08)


@pytest.mark.parametrize("seed", range(3))
def test_nothing_changes_without_a_hidden_cause(seed):
    data = study(seed, "none")
    assert tn.edges(tn.learn(data)).equals(tn.edges(tn.learn(data, hidden=0)))


def test_a_hub_is_not_taken_for_a_factor():
    data = study(2)
    children = [f"t{i}" for i in range(5, 16)]
    data[children] += data[["t0"]].to_numpy() * np.resize([0.8, -0.5, 0.4], 11)
    network = tn.learn(data)
    assert factors(network) == 1
    assert {("t0", child) for child in children} <= set(network.edges)


@pytest.mark.parametrize(
    "options",
    [
        *({"method": method} for method in ("hc", "tabu", "anneal", "beam", "pc")),
        {"method": "mcmc", "members": 20},
        {"method": "exact", "traits": "t?"},
        {"score": "bge"},
        {"local": "dosage"},
        {"hidden": 1, "covariates": "t15"},
    ],
    ids=str,
)
def test_every_search_and_score_allows_for_factors(options):
    network = tn.learn(study(3, size=1000), **options)
    assert factors(network) == 1
    assert links(network) >= CHAIN
    assert len({link for link in links(network) - CHAIN if "t15" not in link}) <= 4


def test_factors_are_found_through_gaps():
    data = study(4)
    traits = data.columns[:16]
    data[traits] = data[traits].mask(np.random.default_rng(0).random((500, 16)) < 0.15)
    network = tn.learn(data, bootstrap=5)
    assert factors(network) == 1
    assert links(network) >= CHAIN
    assert len(links(network) - CHAIN) <= 1
    assert moved(network, "t0", "t1") == pytest.approx(0.6, abs=0.12)


def test_an_outcome_is_adjusted_for_the_factors():
    data = study(5, size=1500, traits=17)
    data["ill"] = np.where(data.pop("t16") + 0.5 * data["t2"] > 1, "yes", "no")
    network = tn.learn(data, outcome="ill")
    assert network["ill"].parents == ("t2",)
    assert len(tn.learn(data, outcome="ill", hidden=0)["ill"].parents) > 2
    assert network["ill"].coefficients.item() == pytest.approx(0.5, abs=0.09)
    risk = tn.perturb(network).table.set_index("state").loc["yes", "before"]
    assert risk == pytest.approx((data["ill"] == "yes").mean(), abs=0.01)


def test_beliefs_are_those_of_the_joint_gaussian(model):
    given = {"q0": "AB", "q1": "BB"}
    names = [f"t{i}" for i in range(16)]
    slopes, means, noise = np.zeros((16, 16)), np.zeros(16), np.zeros(16)
    for i, node in enumerate(map(model.__getitem__, names)):
        slopes[i, list(map(names.index, node.continuous_parents))] = node.coefficients[0]
        shifts = (x[model[q].states.index(given[q])] for q, x in node.shifts.items())
        means[i], noise[i] = node.intercepts[0] + sum(shifts), node.variances[0]
    loadings = np.array([[cause.loadings.get(x, 0) for cause in model.hidden] for x in names])
    paths = np.linalg.inv(np.eye(16) - slopes)
    mean, joint = paths @ means, paths @ (loadings @ loadings.T + np.diag(noise)) @ paths.T

    table = tn.perturb(model, given | {"t7": 2.0}).table.set_index("node").loc[names]
    pull = joint[7] / joint[7, 7]
    assert_allclose(table["after"], mean + pull * (2 - mean[7]), atol=1e-9)
    assert_allclose(table["var_after"], joint.diagonal() - pull * joint[7], atol=1e-9)
    person = pd.DataFrame([given | dict(zip(names, mean + 1, strict=True))])
    genotypes = tn.heldout(model, person[["q0", "q1"]])["log_likelihood"].item()
    density = stats.multivariate_normal(mean, joint).logpdf(mean + 1)
    assert tn.heldout(model, person)["log_likelihood"].item() == pytest.approx(genotypes + density)
    assert set(tn.perturb(model, do={"t7": 2}).table["relation"]) == {"do", "separated"}


def test_samples_have_the_datas_covariance_and_only_its_columns(model):
    drawn, data = tn.sample(model, 20_000).to_frame(), study(0)
    assert set(drawn) == set(data)
    traits = data.columns[:16]
    assert np.abs(drawn[traits].corr() - data[traits].corr()).max(axis=None) < 0.13


def test_the_table_says_what_each_factor_explains(model):
    table = tn.hidden(model).set_index("node")
    data = study(0)
    assert set(table["cause"]) == {"factor1"}
    expected = 1 - 1 / data[[f"t{i}" for i in range(5, 16)]].var()  # each has noise of variance 1
    assert_allclose(table.loc[expected.index, "explained"], expected, atol=0.12)


def test_each_resample_has_its_own_factor(model):
    loadings = [abs(member.hidden[0].loadings["t9"]) for member in model.ensemble.members]
    assert 0.03 < np.std(loadings) < 0.09  # the standard error of a loading is about 0.055


def test_every_command_takes_the_model(model, run, tmp_path):
    tn.save(model, path := tmp_path / "m.json")
    assert json.loads(path.read_text())["format"] == 2
    assert tn.perturb(path, {"t7": 1}).table.equals(tn.perturb(model, {"t7": 1}).table)
    study(9, size=20).to_csv(new := tmp_path / "new.csv", index=False)
    for command in (
        ["edges", path, "--plot", tmp_path / "e.svg"],
        ["perturb", path, "--do", "q0=AA", "--plot", tmp_path / "p.svg", "--kind", "belief"],
        ["sweep", path, "t0", "--points", 3],
        ["screen", path, "--sources", "t0", "--intervene"],
        ["predict", path, new, "--target", "t7"],
        ["recovery", path, "--samples", 200, "--replicates", 2, "--edges"],
        ["compare", path, path],
        ["report", path, "-o", tmp_path / "r.html", "--members", 2, "--sources", "t0"],
    ):
        result = run(*command)
        assert (result.status, "factor1" in result.out) == (0, False), result.err
    assert run("convert", path, tmp_path / "m.net").status == 0
    ours, hugin = (
        tn.perturb(x, {"t7": 1}).table.set_index("node").loc["t9", "after"]
        for x in (model, tmp_path / "m.net")
    )
    assert ours == pytest.approx(hugin)


@pytest.mark.parametrize(
    ("options", "words"),
    [({"hidden": 9}, "at most 7"), ({"hidden": 1, "local": "full"}, "local='additive'")],
)
def test_factors_that_cannot_be_fitted_are_refused(options, words):
    with pytest.raises(tn.InputError, match=words):
        tn.learn(study(0), **options)


def risk_change(network):
    effect = tn.perturb(network, do={"crp": -1.5}).table.set_index("state").loc["case"]
    return effect["after"] - effect["before"], effect["change_low"], effect["change_high"]


@pytest.mark.parametrize("seed", range(2))
def test_a_confounded_biomarker_changes_no_risk(seed):
    data = crp_study(seed, effect=0)
    network = tn.learn(data, outcome="chd", bootstrap=30)
    change, low, high = risk_change(network)
    assert network["chd"].parents == ()
    assert low <= change == 0 <= high
    pair = tn.hidden(network).iloc[0]
    assert (pair["node"], pair["partner"], pair["support"]) == ("crp", "chd", 1)
    assert pair["correlation"] == pytest.approx(0.49 / (0.98 * 1.49) ** 0.5, abs=0.05)
    # Seeing is not doing: a low CRP still goes with a low risk.
    seen = tn.perturb(network, {"crp": -1.5}).table.set_index("state").loc["case", "after"]
    near = data.loc[data["crp"].between(-1.9, -1.1), "chd"]
    assert seen == pytest.approx((near == "case").mean(), abs=0.03)


@pytest.mark.parametrize("effect", [0.3, -0.25])
def test_a_true_effect_beside_a_confounder_is_found(effect):
    network = tn.learn(crp_study(0, effect), outcome="chd", bootstrap=60)
    population = crp_study(1, effect, 400_000)
    truth = stats.norm.sf((1 + 1.5 * effect) / 1.49**0.5) - (population["chd"] == "case").mean()
    change, low, high = risk_change(network)
    assert network["chd"].parents == ("crp",)
    assert low < truth < high
    assert change == pytest.approx(truth, abs=0.03)


def transcriptome(seed, hub=0.0):
    """The chains, of which `select` keeps too few traits to show the factor, and 200 others."""
    data = study(seed, size=300, traits=205)
    module = [f"t{i}" for i in range(100, 205)]
    data[module] += hub * data[["t0"]].to_numpy() * np.resize([1, -1], len(module))
    return data


def test_select_carries_the_factors_of_the_traits_that_it_leaves_out(tmp_path):
    tn.save(tn.select(transcriptome(0), target="t1", size=5), path := tmp_path / "small.csv")
    kept = tn.read(path)
    assert [variable.name for variable in kept.variables if variable.factor] == ["hidden1"]
    network = tn.learn(path, bootstrap=10)
    assert (factors(network), "hidden1" in network.names) == (1, False)
    assert {("t0", "t1"), ("t1", "t2")} <= links(network)
    assert len(links(network) - CHAIN) <= 1  # the best of 200 correlates was chosen
    assert moved(network, "t0", "t1") == pytest.approx(0.6, abs=0.1)
    assert set(tn.learn(path, discretise=3).names) == set(network.names)
    plain = tn.learn(path, hidden=0)
    assert (plain.hidden, set(plain.names)) == ((), set(network.names))
    assert len(links(plain) - CHAIN) >= 2


def test_a_carried_factor_does_not_shift_the_known_directions():
    kept = tn.select(transcriptome(0), target="t1", size=5)
    chain = kept.keep(map(kept.index, ["hidden1", "t0", "t1", "t2"]))
    network = tn.learn(chain, require="t1->t2")
    assert [set(edge) for edge in network.undirected] == [{"t0", "t1"}]


def test_select_keeps_qtls_out_of_the_factors():
    data = transcriptome(1)
    counts = data["q1"].map({"AA": 0, "AB": 1, "BB": 2})
    data[[f"t{i}" for i in range(5, 205)]] += counts.to_numpy()[:, None]
    kept = tn.select(data, target="t1", size=3, hidden=1).to_frame()
    assert abs(np.corrcoef(kept["hidden1"], counts)[0, 1]) < 0.01


def test_select_does_not_take_a_kept_hub_for_a_factor():
    kept = tn.select(transcriptome(2, hub=1.0), target="t0", size=3).to_frame()
    design = np.column_stack([np.ones(300), kept.filter(like="hidden")])
    left = kept["t0"] - design @ np.linalg.lstsq(design, kept["t0"])[0]
    assert left.var() > 0.7 * kept["t0"].var()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("effect", [0.3, -0.3])
def test_a_confounded_effect_on_a_trait_keeps_its_direction(effect, seed):
    random = np.random.default_rng(seed)
    counts, confounder = random.binomial(2, 0.4, (3, 4000)), random.normal(size=4000)
    crp = 0.35 * counts.sum(axis=0) + 0.7 * confounder + random.normal(0, 0.7, 4000)
    bp = effect * crp + 0.7 * confounder + random.normal(size=4000)
    snps = {f"rs{i}": CALLS[row] for i, row in enumerate(counts)}
    network = tn.learn(pd.DataFrame({**snps, "crp": crp, "bp": bp}))
    predicted = np.polyval(np.polyfit(counts.sum(axis=0), crp, 1), counts.sum(axis=0))
    assert set(network.edges) == {*((snp, "crp") for snp in snps), ("crp", "bp")}
    assert moved(network, "crp", "bp") == pytest.approx(np.polyfit(predicted, bp, 1)[0], abs=0.02)


def test_an_effect_that_its_confounder_cancels_is_found():
    network = tn.learn(crp_study(2, effect=-0.35), outcome="chd")
    assert network["chd"].parents == ("crp",)
    assert network["chd"].coefficients.item() < -0.2


@pytest.mark.parametrize("gaps", [0, 0.1])
def test_fit_keeps_a_models_factors(model, gaps):
    data = study(7, size=3000)
    traits = data.columns[:16]
    data[traits] = data[traits].mask(np.random.default_rng(0).random((3000, 16)) < gaps)
    network = tn.fit(data, model)
    assert (factors(network), set(network.edges)) == (1, set(model.edges))
    assert moved(network, "t0", "t1") == pytest.approx(0.6, abs=0.05)
    assert moved(tn.fit(data, model, prior=0), "t0", "t1") > 0.7


def test_fit_keeps_a_models_confounder():
    model = tn.learn(crp_study(0, effect=0), outcome="chd")
    pair = tn.hidden(tn.fit(crp_study(3, effect=0), model, outcome="chd")).iloc[0]
    assert pair["correlation"] == pytest.approx(0.49 / (0.98 * 1.49) ** 0.5, abs=0.05)


def dense_network(seed, shared, traits=120, size=300):
    random = np.random.default_rng(seed)
    x = random.normal(size=(traits, size))
    x += shared * np.outer(random.normal(size=traits), random.normal(size=size))
    for child in range(traits):
        parents = np.flatnonzero(random.random(child) < 6 / traits)
        x[child] += random.choice([-0.8, -0.4, 0.4, 0.8], len(parents)) @ x[parents]
        x[child] /= x[child].std()
    return pd.DataFrame(x.T).add_prefix("t")


def test_only_a_real_factor_starts_the_search_in_a_dense_network(monkeypatch):
    searches, best = [], _FactorSearch.best
    monkeypatch.setattr(_FactorSearch, "best", lambda *job: searches.append(1) or best(*job))
    assert [factors(tn.learn(dense_network(seed, 0))) for seed in range(8)] == [0] * 8
    assert not searches
    assert factors(tn.learn(dense_network(0, 0.3))) == 1


def test_a_factor_that_edges_have_half_absorbed_is_still_sought():
    random, size, traits = np.random.default_rng(2), 100, 40
    factor = random.normal(size=size)
    loadings = 0.7 * random.normal(size=traits) * (random.random(traits) < 0.4)
    x = np.outer(loadings, factor)
    for child in range(traits):
        x[child] += random.normal(size=size)
        count = child and min(child, random.poisson(1.3))
        for parent in random.choice(child, count, replace=False) if child else ():
            x[child] += random.uniform(0.4, 0.8) * x[parent] / x[parent].std()
    assert factors(tn.learn(pd.DataFrame(x.T).add_prefix("t"))) == 1
