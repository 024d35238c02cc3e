"""No path leads back to an earlier tier, even through traits that are in none."""

import itertools
from collections import Counter

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from test_searches import METHODS, all_dags, best_score, scores_of
from test_weak_effects import contrast, slope

import traitnet as tn
from traitnet.learning.recipe import Recipe
from traitnet.learning.structure import problem_of
from traitnet.network.constraints import Constraints
from traitnet.network.equivalence import equivalence_class
from traitnet.network.graph import nodes_in


def downhill(seed, traits=5, count=300):
    """Each trait follows from some of those with lower numbers."""
    random, values = np.random.default_rng(seed), np.zeros((count, traits))
    for child in range(traits):
        slopes = random.uniform(0.3, 0.7, child) * (random.random(child) < 2.5 / traits)
        slopes[-1:] = 0.6
        values[:, child] = values[:, :child] @ slopes + random.normal(size=count)
    return pd.DataFrame(values).add_prefix("t")


def leads_back(edges, tiers):
    graph = nx.DiGraph(list(edges))
    graph.add_nodes_from(itertools.chain(*tiers))
    pairs = (itertools.product(*two) for two in itertools.combinations(tiers, 2))
    return any(nx.has_path(graph, late, early) for early, late in itertools.chain(*pairs))


def arcs_of(dag):
    return [(f"t{p}", f"t{c}") for c, parents in enumerate(dag) for p in nodes_in(int(parents))]


@pytest.fixture(scope="module", params=[[["t4"], ["t0"]], [["t3"], ["t4"], ["t1"]]], ids=str)
def in_order(request):
    """Tiers against the data's grain, and all the graphs that keep to them."""
    tiers = request.param
    return tiers, np.array([dag for dag in all_dags(5) if not leads_back(arcs_of(dag), tiers)])


def problem_in(tiers, frame):
    data = tn.read(frame)
    return problem_of(data.variables, data.matrix(), Recipe(constraints=Constraints(tiers=tiers)))


@pytest.mark.parametrize("seed", range(4))
def test_searches_reach_the_best_graph_that_keeps_to_the_tiers(in_order, seed):
    tiers, dags = in_order
    problem = problem_in(tiers, downhill(seed))
    for method in ("exact", "order"):
        assert best_score(problem, method) == pytest.approx(
            scores_of(dags, problem).max(), abs=1e-6
        )


def test_mcmc_draws_from_the_graphs_that_keep_to_the_tiers(in_order):
    (tiers, dags), frame = in_order, downhill(0, count=40)
    scores = scores_of(dags, problem_in(tiers, frame))
    posterior = np.exp(scores - scores.max()) / np.exp(scores - scores.max()).sum()
    network = tn.learn(frame, method="mcmc", score="ebic", tier=tiers, as_is="*")
    drawn = Counter(edge for member in network.ensemble.members for edge in member.edges)
    for parent, child in itertools.permutations(range(5), 2):
        expected = posterior @ (dags[:, child] >> parent & 1)
        assert drawn[f"t{parent}", f"t{child}"] / 500 == pytest.approx(expected, abs=0.07)


@pytest.mark.parametrize("seed", range(8))
def test_an_edge_is_undirected_if_it_can_turn_within_the_tiers(in_order, seed):
    tiers, dags = in_order
    network = tn.learn(downhill(seed, count=100), tier=tiers)
    own = [[int(name[1]) for name in network[f"t{i}"].parents] for i in range(5)]
    links, pattern = set(map(frozenset, network.edges)), equivalence_class(own)
    alike = [
        set(arcs_of(dag))
        for dag in dags[np.bitwise_count(dags).sum(axis=1) == len(links)]
        if set(map(frozenset, arcs_of(dag))) == links
        and equivalence_class([nodes_in(int(x)) for x in dag]) == pattern
    ]
    assert network.undirected == set(network.edges) - set.intersection(*alike)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", ["plain", "ordered", "gaps"])
def test_every_method_keeps_every_member_to_the_tiers(method, kind):
    frame, tiers = downhill(1, traits=9), [["t8", "t6"], ["t3"], ["t0"]]
    options = {"members": 20} if method == "mcmc" else {"bootstrap": 6, "cutoff": 0.3}
    if kind == "ordered":
        frame[["t2", "t5", "t8"]] = np.digitize(frame[["t2", "t5", "t8"]], [-0.5, 0.5])
        options |= {"ordered": "t2,t5,t8"} | {"cutoff": None}
    if kind == "gaps":
        frame.loc[100:, ["t1", "t4", "t7"]] = np.nan
    network = tn.learn(frame, method=method, tier=tiers, threads=1, **options)
    for member in (network, *network.ensemble.members):
        assert len(member.edges) > 3
        assert not leads_back(member.edges, tiers)


def test_required_edges_may_not_lead_back():
    with pytest.raises(tn.InputError, match="a path from a later"):
        tn.learn(downhill(0), tier=["t2", "t0"], require=["t0->t1", "t1->t2"])


def test_a_contrast_does_not_move_a_trait_that_comes_before_an_earlier_tier():
    random = np.random.default_rng(0)
    first, noise = random.normal(size=(2, 600))
    dose = (0.1 * first + random.normal(size=600) > 0).astype(int)
    frame = pd.DataFrame({"first": first, "early": first + noise, "dose": dose})
    frame["after"] = dose + random.normal(size=600)
    options = {"ordered": "dose", "tier": ["early", "dose"], "require": "first->early"}
    for forbid in ([], "first->dose"):
        network = tn.learn(frame, forbid=forbid, **options)
        table = tn.perturb(network, do={"dose": 1}, versus={"dose": 0}).table
        ends = table.set_index("node").loc[["first", "early"], ["do_change_low", "do_change_high"]]
        assert (ends == 0).all(axis=None)


def test_an_edge_in_doubt_is_not_turned_against_the_tiers():
    random = np.random.default_rng(0)
    age, first, *noise = random.normal(size=(4, 600))
    dose = (0.6 * age + 0.25 * first + noise[0] > 0).astype(int)
    frame = pd.DataFrame({"age": age, "first": first, "dose": dose})
    frame["early"] = first + age + noise[1]
    options = {"ordered": "dose", "tier": ["early", "dose"], "forbid": "early->dose"}
    network = tn.learn(frame, covariates="age", bootstrap=20, threads=1, **options)
    assert {("first", "early"), ("first", "dose")} <= set(network.edges)
    table = tn.perturb(network, do={"dose": 1}, versus={"dose": 0}).table.set_index("node")
    assert (table.filter(regex="^(do_)?change").loc["early"] == 0).all()


@pytest.mark.parametrize("ordered", [[], ["exposed"]])
def test_traits_in_no_tier_do_not_cost_a_contrast_its_weak_confounders(ordered):
    random = np.random.default_rng(0)
    before, noise = random.normal(size=(1500, 12)), random.normal(size=(4, 1500))
    frame = pd.DataFrame(before).add_prefix("t")
    shared = 0.07 * before.sum(axis=1) + 0.5 * before[:, 0]
    frame["exposed"] = (shared + noise[0] > 0) * 1 if ordered else shared + noise[0]
    frame["level"] = 0.6 * frame["exposed"] + shared + noise[1]
    frame["side"] = 0.6 * frame["exposed"] + 0.6 * frame["t1"] + noise[2]
    frame["sign"] = 0.6 * frame["level"] + 0.6 * frame["t2"] + noise[3]
    network = tn.learn(frame, tier=["t*", "exposed", "level"], ordered=ordered, hidden=0)
    regression = slope(frame, "level", "exposed", *frame.columns[:12])
    assert contrast(network)[0]["change"] == pytest.approx(regression, abs=0.002)
