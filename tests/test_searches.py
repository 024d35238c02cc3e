"""Every search, against enumeration and under every constraint."""

import itertools
from collections import Counter
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from twins import random_network

import traitnet as tn
from traitnet.learning.recipe import Recipe
from traitnet.learning.scores.score import Score
from traitnet.learning.search.methods import Search, run, run_on_resamples
from traitnet.learning.search.pc import pc_dag
from traitnet.learning.structure import problem_of
from traitnet.network.constraints import Constraints
from traitnet.network.equivalence import equivalence_class
from traitnet.network.graph import nodes_in

METHODS = ["order", "hc", "tabu", "anneal", "beam", "exact", "pc", "mcmc"]


def all_dags(count):
    """Each DAG once, as a set of parents per node."""
    pairs = list(itertools.combinations(range(count), 2))
    found = set()
    for order in itertools.permutations(range(count)):
        for present in itertools.product((0, 1), repeat=len(pairs)):
            parents = [0] * count
            for a, b in itertools.compress(pairs, present):
                parents[order[b]] |= 1 << order[a]
            found.add(tuple(parents))
    return sorted(found)


@pytest.fixture(scope="module")
def dags_of_five():
    return np.array(all_dags(5))


def scores_of(dags, problem):
    scorer, local = problem.space().scorer, np.full((5, 32), -np.inf)
    for child, parents in itertools.product(range(5), range(32)):
        own = nodes_in(parents)
        if problem.rules.allowed[child, own].all():
            odds = np.broadcast_to(problem.log_odds, (5, 5))[child, own] - scorer.per_edge
            local[child, parents] = scorer.row(child, own, np.full(5, -np.inf)) + odds.sum()
    return local[range(5), dags].sum(axis=1)


def best_score(problem, method, seed=0):
    space = problem.space()
    run(space, Search(method), np.random.default_rng(seed))
    return space.score


@pytest.mark.parametrize("seed", range(6))
def test_searches_reach_the_best_of_all_graphs(dags_of_five, seed):
    data = tn.sample(random_network(seed, *[(5, 0), (0, 5), (2, 3)][seed % 3], most_parents=3), 400)
    problem = problem_of(data.variables, data.matrix(), Recipe())
    best = scores_of(dags_of_five, problem).max()
    for method in ("exact", "order"):
        assert best_score(problem, method) == pytest.approx(best, abs=1e-6), method
    assert best - 1 < best_score(problem, "anneal") < best + 1e-6
    for method in ("hc", "tabu", "beam"):
        assert best - 12 < best_score(problem, method) < best + 1e-6, method


@pytest.mark.parametrize("method", ["order", "hc", "tabu", "beam"])
@pytest.mark.parametrize("kinds", [(9, 0), (4, 4)])
def test_resamples_in_one_space_are_each_searched_afresh(kinds, method):
    data = tn.sample(random_network(3, *kinds, most_parents=3), 300)
    problem = problem_of(data.variables, data.matrix(), Recipe())
    picks = np.random.default_rng(0).integers(300, size=(5, 300))
    randoms = [np.random.default_rng(seed) for seed in range(5)]
    dags = run_on_resamples(problem.space(), Search(method), picks, randoms)
    for seed, (rows, dag) in enumerate(zip(picks, dags, strict=True)):
        space = replace(problem, matrix=problem.matrix[:, rows]).space()
        run(space, Search(method), np.random.default_rng(seed))
        assert dag == space.dag


@pytest.mark.parametrize(
    ("kinds", "score"), [((5, 0), "bdeu"), ((0, 5), "bge"), ((2, 3), "ebic"), ((0, 5), "bic")]
)
def test_mcmc_matches_enumeration(dags_of_five, kinds, score):
    data = tn.sample(random_network(7, *kinds, most_parents=3), 80).sorted()
    scores = scores_of(
        dags_of_five, problem_of(data.variables, data.matrix(), Recipe(Score(score)))
    )
    posterior = np.exp(scores - scores.max()) / np.exp(scores - scores.max()).sum()
    network = tn.learn(data, method="mcmc", score=score)
    sampled = Counter(edge for member in network.ensemble.members for edge in member.edges)
    for (a, one), (b, other) in itertools.combinations(enumerate(data.names), 2):
        linked = posterior @ ((dags_of_five[:, a] >> b | dags_of_five[:, b] >> a) & 1)
        assert (sampled[one, other] + sampled[other, one]) / 500 == pytest.approx(linked, abs=0.03)
    assert network.provenance["mcmc"]["r_hat"] < 1.05
    assert (tn.edges(network)["support"] >= 0.5).all()


@pytest.mark.parametrize("name", ["mouse", "hdl"])
def test_the_default_search_finds_the_exact_optimum_on_real_data(reference, name):
    data = tn.read(
        reference / f"scores/{name}.csv", genotypes="Qchr*" if name == "mouse" else "c[0-9]*"
    )
    problem = problem_of(data.sorted().variables, data.sorted().matrix(), Recipe())
    found = [best_score(problem, "order", seed) for seed in range(20)]
    assert found == pytest.approx([best_score(problem, "exact")] * 20, abs=1e-6)


@pytest.mark.parametrize("seed", range(15))
def test_pc_with_an_oracle_returns_the_true_class(seed):
    network = random_network(seed, *[(8, 0), (3, 6), (0, 9)][seed % 3], most_parents=3)
    graph = nx.DiGraph([(p, child) for child, own in enumerate(network.parents) for p in own])
    graph.add_nodes_from(range(len(network.nodes)))

    def oracle(node, others, given):
        return np.array(
            [float(nx.is_d_separator(graph, node, other, set(given))) for other in others]
        )

    data = tn.sample(network, 10)
    rules = problem_of(data.variables, data.matrix(), Recipe()).rules
    dag = pc_dag(oracle, np.array(network.sizes) > 0, rules, 0.5)
    assert equivalence_class(dag) == equivalence_class(network.parents)


def test_classes_with_known_arrows_match_enumeration():
    def signature(dag):
        links = {frozenset((p, c)) for c in range(4) for p in nodes_in(dag[c])}
        pairs = (
            (c, pair) for c in range(4) for pair in itertools.combinations(nodes_in(dag[c]), 2)
        )
        return frozenset(links), frozenset(x for x in pairs if frozenset(x[1]) not in links)

    classes = {}
    for dag in all_dags(4):
        classes.setdefault(signature(dag), []).append(dag)
    for dags in classes.values():
        for dag in dags[:6]:
            arcs = [(p, c) for c in range(4) for p in nodes_in(dag[c])]
            for known in itertools.combinations(arcs, min(2, len(arcs))):
                fitting = [d for d in dags if all(d[c] >> p & 1 for p, c in known)]
                pattern = equivalence_class(
                    list(map(nodes_in, dag)), lambda *arc, k=known: arc in k
                )
                assert pattern.parents == np.bitwise_and.reduce(fitting).tolist()


@pytest.fixture(scope="module")
def study():
    frame = tn.sample(random_network(11, 4, 7, "additive", most_parents=3), 500).to_frame()
    return tn.read(frame, genotypes="Q*", covariates="X0")


@pytest.mark.parametrize("method", METHODS)
def test_every_method_honours_every_constraint(study, method):
    strongest = tn.edges(tn.learn(study)).query("`from` >= 'X1'").nlargest(1, "strength").iloc[0]
    barred = strongest["from"], strongest["to"]
    network = tn.learn(
        study,
        method=method,
        **({"members": 20} if method == "mcmc" else {"bootstrap": 4}),
        require=[("X6", "X1"), "Q3->X2"],
        forbid=[barred, "Q0->X*"],
        tier=["X5,X6", "X[34]"],
        max_parents=3,
        max_genotype_parents=1,
        adjust=True,
        no_genotype_edges=True,
    )
    for member in (network, *network.ensemble.members):
        edges = set(member.edges)
        assert nx.is_directed_acyclic_graph(nx.DiGraph(member.edges))
        assert edges >= {("X6", "X1"), ("Q3", "X2"), *(("X0", f"X{i}") for i in range(1, 7))}
        assert not edges & {barred, *itertools.product(("X3", "X4"), ("X5", "X6"))}
        assert ("X6", "X1") not in member.undirected
        for node in member.nodes:
            loci = [parent for parent in node.parents if parent.startswith("Q")]
            assert len(node.parents) <= (0 if node.states else 3)
            assert len(loci) <= 1
            assert "Q0" not in loci
            assert node.name != "X0" or set(node.parents) == set(loci)


def test_exact_search_is_best_under_constraints_too(study):
    constraints = Constraints([("X6", "X1")], max_parents=2, max_genotype_parents=1)
    problem = problem_of(study.variables, study.matrix(), Recipe(constraints=constraints))
    found = max(best_score(problem, "order", seed) for seed in range(5))
    assert best_score(problem, "exact") == pytest.approx(found, abs=1e-6)


def test_prior_odds_move_an_edge_and_its_strength(study):
    plain = tn.learn(study)
    edge = next(edge for edge in plain.edges if edge[0].startswith("Q") and edge[1].startswith("X"))
    favoured = tn.learn(study, edge_odds={edge: 100})
    assert favoured.strengths[edge] == pytest.approx(plain.strengths[edge] + 2)
    assert edge not in tn.learn(study, edge_odds={edge: 1e-200}).edges


def test_without_constraints_a_trait_may_cause_a_genotype():
    frame = tn.sample(random_network(2, 4, 0), 300).to_frame()
    with pytest.raises(tn.InputError, match="a trait cannot be a parent of a genotype"):
        tn.learn(frame, genotypes="Q0", require="Q1->Q0")
    assert ("Q1", "Q0") in tn.learn(
        frame, genotypes="Q0", require="Q1->Q0", unconstrained=True
    ).edges


@pytest.mark.parametrize("method", METHODS)
def test_no_search_hangs_on_degenerate_data(method):
    random = np.random.default_rng(0)
    frame = tn.sample(random_network(3, 3, 9), 8).to_frame()
    frame["near"] = frame["X1"] + frame["X2"] + 1e-4 * random.normal(size=8)
    frame["rare"] = [0, 0, 0, 0, 0, 0, 0, 1]
    options = {"members": 10, "steps": 10**4} if method == "mcmc" else {"bootstrap": 3}
    network = tn.learn(
        frame, genotypes=["Q*", "rare"], method=method, score="aic", penalty=0, **options
    )
    assert tn.learn(frame[["X1"]], method=method, **options).edges == ()
    assert np.isfinite(tn.perturb(network, {"X1": 1}).table["after"]).all()
