"""Scores and tests of independence, against bnlearn and against plain recomputation."""

import json
import math

import numpy as np
import pytest
from scipy.special import chdtrc, gammaln
from twins import random_network

import traitnet as tn
from traitnet.data.dataset import Variable
from traitnet.learning.assessment import class_arcs
from traitnet.learning.scores.sample import UNFIT
from traitnet.learning.scores.score import Score, Scorer
from traitnet.learning.search import independence
from traitnet.network.graph import markov_blanket
from traitnet.network.structure import Structure

CASES = ["yeast", "mouse_genotypes", "hdl_traits", "hdl", "mouse"]
SCORES = {
    "loglik": Score("bic", 0),
    "aic": Score("aic"),
    "bic": Score("bic"),
    "bde": Score("bdeu"),
    "bde_iss1": Score("bdeu"),
    "bde_iss10": Score("bdeu", iss=10),
    "k2": Score("k2"),
}
BGE_PRIORS = {"bge": {}, "bge_mu5_w30_nu1": {"iss": 5, "freedom": 20, "prior_mean": 1.0}}


def plain_bge(matrix, child, parents, iss=1, freedom=2, prior_mean=None):
    """A family's BGe score under any prior, from the marginal likelihood of two sets of columns."""
    n, scale = matrix.shape[1], iss * (freedom - 1) / (iss + 1)
    gaps = np.zeros(len(matrix)) if prior_mean is None else matrix.mean(axis=1) - prior_mean
    posterior = scale * np.eye(len(matrix)) + (n - 1) * np.cov(matrix)
    posterior += n * iss / (n + iss) * np.outer(gaps, gaps)

    def marginal(nodes):
        k = len(nodes)
        total = k / 2 * (math.log(iss / (n + iss)) - n * math.log(math.pi))
        for j in range(1, k + 1):
            total += math.lgamma((n + freedom + j) / 2) - math.lgamma((freedom + j) / 2)
        log_determinant = np.linalg.slogdet(posterior[np.ix_(nodes, nodes)])[1] if k else 0
        return (
            total + ((freedom + k) * k * math.log(scale) - (n + freedom + k) * log_determinant) / 2
        )

    return marginal([child, *parents]) - marginal(parents)


class Case:
    def __init__(self, reference, name):
        self.expected = json.loads((reference / "scores/expected_scores.json").read_text())[
            "cases"
        ][name]
        data = tn.read(reference / "scores" / self.expected["file"])
        self.data = data.keep(data.names[node] for node in self.expected["parents"])
        self.local = "full" if name in ("hdl", "mouse") else "additive"
        self.parents = {n: self.numbers(own) for n, own in self.expected["parents"].items()}

    def numbers(self, names):
        return [self.data.names[name] for name in names]

    def scorer(self, name):
        score = SCORES[name.removesuffix("-cg").removesuffix("-g")]
        return Scorer(
            self.data.variables, self.data.matrix(), Score(**vars(score) | {"local": self.local})
        )

    def unbiased(self, child, parents):
        """What bnlearn's unbiased variances add to the maximum-likelihood log likelihood."""
        discrete = [i for i in parents if self.data.variables[i].states]
        if self.data.variables[child].states:
            return 0
        groups = np.unique(self.data.matrix()[discrete], axis=1, return_counts=True)[1]
        used = len(parents) - len(discrete) + 1
        return -sum(n * math.log(n / (n - used)) - used for n in groups) / 2

    def unbiased_gain(self, child, given, other):
        return self.unbiased(child, [*given, other]) - self.unbiased(child, given)

    def test(self, name, x, y, given):
        x, y = sorted((x, y), key=lambda i: self.data.variables[i].discrete)
        tester = independence.Tester(
            self.data.variables, self.data.matrix(), name.split("-")[0], self.local
        )
        (statistic,), (p_value,) = tester(x, [y], given)
        if name == "mi-cg" and (given or self.data.variables[y].discrete):
            statistic += 2 * self.unbiased_gain(x, given, y)
            p_value = chdtrc(tester.freedom(x, [y], given)[0], statistic)
        return statistic, p_value


@pytest.fixture(params=CASES)
def case(reference, request):
    return Case(reference, request.param)


@pytest.mark.parametrize("rows", [5, 64, 257, 700])
def test_gains_match_plain_counts_in_small_tables_and_in_large_ones(rows):
    sizes, random = [2, 2, 3, 1, 4, 2, 10, 3, 30], np.random.default_rng(rows)
    variables = [Variable(f"v{i}", states=tuple(map(str, range(n)))) for i, n in enumerate(sizes)]
    codes = random.integers(np.c_[sizes], size=(len(sizes), rows))
    scorer = Scorer(variables, codes.astype(float), Score("bdeu"))

    def plain(parents):
        counts = np.zeros([sizes[i] for i in (*parents, 0)])
        np.add.at(counts, tuple(codes[[*parents, 0]]), 1)
        cells, lines = (
            gammaln(x + 1 / x.size) - gammaln(1 / x.size) for x in (counts, counts.sum(-1))
        )
        return cells.sum() - lines.sum()

    for parents in ([], [3], [2], [1, 4], [1, 2, 5], [6, 7], [8, 4]):
        gains = np.r_[-np.inf, np.zeros(len(sizes) - 1)]
        assert scorer.row(0, parents, gains) == pytest.approx(plain(parents))
        expected = [plain({*parents} ^ {i}) - plain(parents) for i in range(1, len(sizes))]
        assert gains[1:] == pytest.approx(expected, abs=1e-8)


def test_scores_match_bnlearn(case):
    for name, by_node in case.expected["scores"].items():
        if name.startswith(("bds", "bge")):
            continue
        scorer = case.scorer(name)
        for node, expected in by_node.items():
            child, parents = case.data.names[node], case.parents[node]
            score = scorer.row(child, parents, np.zeros(len(case.parents)))
            score += case.unbiased(child, parents)
            assert score == pytest.approx(expected, rel=1e-9), (name, node)


@pytest.mark.parametrize("prior", BGE_PRIORS)
def test_plain_bge_matches_bnlearn(reference, prior):
    case = Case(reference, "hdl_traits")
    for node, expected in case.expected["scores"][prior].items():
        child, parents = case.data.names[node], case.parents[node]
        found = plain_bge(case.data.matrix(), child, parents, **BGE_PRIORS[prior])
        assert found == pytest.approx(expected, rel=1e-9), node


@pytest.mark.parametrize("iss", [1, 5])
def test_bge_is_the_plain_one_on_standardised_columns(iss):
    random = np.random.default_rng(0)
    matrix = random.normal(size=(5, 5)) @ random.normal(3, 2, size=(5, 40))
    variables = [Variable(name, "trait") for name in "abcde"]
    scaled, gains = matrix / matrix.std(axis=1, keepdims=True), np.zeros(5)
    gains[0] = -np.inf
    score = Scorer(variables, matrix, Score("bge", iss=iss)).row(0, [1, 2], gains)
    plain = plain_bge(scaled, 0, [1, 2], iss)
    assert score == pytest.approx(plain - 40 * math.log(matrix[0].std()), rel=1e-9)
    toggled = [plain_bge(scaled, 0, sorted({1, 2} ^ {node}), iss) for node in range(1, 5)]
    assert gains[1:] == pytest.approx(np.array(toggled) - plain, abs=1e-8)


def test_arc_strengths_match_bnlearn(case):
    for name, arcs in case.expected["arc_strength"].items():
        for arc in arcs:
            parent, child = case.numbers([arc["from"], arc["to"]])
            others = [other for other in case.parents[arc["to"]] if other != parent]
            if name in ("mi", "zf", "mi-cg"):
                found = case.test(name, child, parent, others)[1]
                assert found == pytest.approx(arc["strength"], rel=1e-6, abs=0), arc
                continue
            if name == "bge":
                matrix = case.data.matrix()
                gain = plain_bge(matrix, child, others) - plain_bge(
                    matrix, child, [*others, parent]
                )
                assert gain == pytest.approx(arc["strength"], abs=1e-7), arc
                continue
            gains = np.zeros(len(case.parents))
            case.scorer(name).row(child, [*others, parent], gains)
            gains -= case.unbiased_gain(child, others, parent)
            assert gains[parent] == pytest.approx(arc["strength"], abs=1e-7), arc


def test_tests_match_bnlearn(case):
    for test in case.expected["tests"]:
        found = case.test(
            test["test"], *case.numbers([test["x"], test["y"]]), case.numbers(test["z"])
        )
        assert found == pytest.approx((test["statistic"], test["p_value"]), rel=1e-7, abs=0), test


def test_classes_and_blankets_match_bnlearn(case):
    names, expected = list(case.parents), case.expected
    edges = tuple((parent, child) for child, own in expected["parents"].items() for parent in own)
    lines = [tuple(line) for line in expected["cpdag"]["undirected"]]
    arcs = {*map(tuple, expected["cpdag"]["directed"]), *lines, *(line[::-1] for line in lines)}
    assert class_arcs(Structure(tuple(names), edges)) == arcs
    for i, name in enumerate(names):
        blanket = markov_blanket(list(case.parents.values()), i)
        assert blanket == set(case.numbers(expected["markov_blanket"][name]))


def test_a_group_too_small_for_its_regression_cannot_be_scored(reference):
    case = Case(reference, "mouse")
    parents = case.numbers(["Qchr4", "Qchr17", "Qchr15", "Qchr2"])
    assert case.scorer("bic").row(case.data.names["Ak2"], parents, np.zeros(19)) < UNFIT / 2


@pytest.mark.parametrize(
    "score",
    [
        Score(),
        Score(local="full"),
        Score(local="dosage"),
        Score("bge"),
        Score("bdeu", iss=3),
        Score("k2"),
    ],
    ids=str,
)
def test_each_gain_is_the_difference_of_two_scores(score):
    network = random_network(4, 6, 0 if score.name in ("bdeu", "k2") else 6)
    data, random = tn.sample(network, 600), np.random.default_rng(0)
    scorer, count = Scorer(data.variables, data.matrix(), score), len(network.nodes)
    for child in range(count):
        possible = [i for i in range(count) if i != child and (i < 6 or child >= 6)]
        parents = random.choice(possible, random.integers(4), replace=False).tolist()
        gains = np.where(np.isin(range(count), possible), 0, -np.inf)
        here = scorer.row(child, parents, gains)
        for other in possible:
            there = scorer.row(child, sorted({*parents} ^ {other}), np.full(count, -np.inf))
            assert gains[other] == pytest.approx(there - here, abs=1e-7)


@pytest.mark.parametrize("score", [Score(), Score("bic"), Score("bge")], ids=str)
def test_equivalent_graphs_score_the_same(score):
    data = tn.sample(random_network(4, 3, 4), 60)
    scorer = Scorer(data.variables, data.matrix(), score)

    def total(first, second, shared):
        families = (first, shared), (second, [*shared, first])
        return sum(scorer.row(*family, np.full(7, -np.inf)) for family in families)

    assert total(5, 6, [0, 1, 3]) == pytest.approx(total(6, 5, [0, 1, 3]))
    assert total(1, 2, [0]) == pytest.approx(total(2, 1, [0]))


def test_the_additive_likelihood_is_that_of_least_squares():
    data = tn.sample(random_network(4, 3, 4), 200)
    matrix = data.matrix()
    indicators = [matrix[i] == state for i in (0, 1) for state in range(3)]
    design = np.column_stack([*indicators, matrix[3]])
    residuals = matrix[6] - design @ np.linalg.lstsq(design, matrix[6])[0]
    expected = -100 * (math.log(math.tau * np.mean(residuals**2)) + 1)
    found = Scorer(data.variables, matrix, Score("bic", 0)).row(6, [0, 1, 3], np.zeros(7))
    assert found == pytest.approx(expected)
