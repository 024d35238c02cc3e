"""Individuals with gaps of their own, answered without plans, against enumeration and the plans."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from twins import enumerated, random_network, snp, trait, without_roles

import traitnet as tn
from traitnet.inference import engine
from traitnet.inference.exact import quadrature, rowwise
from traitnet.network.checks import checked
from traitnet.network.hidden import HiddenCause
from traitnet.network.nodes import OrderedNode


@pytest.fixture
def answered(monkeypatch):
    """Even the smallest networks go row by row. Lists the rows that do."""
    monkeypatch.setattr(engine, "_FEW_PLANS", 0)
    monkeypatch.setattr(rowwise, "_FREE_STATES", 200)
    numbers, rows = [], rowwise.Rowwise.rows

    def counted(*arguments):
        for some in rows(*arguments):
            numbers.extend(some.numbers)
            yield some

    monkeypatch.setattr(rowwise.Rowwise, "rows", counted)
    return numbers


def with_gaps(network, count, share, seed=1):
    people = tn.sample(network, count, seed=seed).to_frame()[list(network.names)]
    return people.mask(np.random.default_rng(seed).random(people.shape) < share)


def answers(network, people, target):
    """What `predict` gives, and then the log likelihood."""
    predicted = tn.predict(network, people, target=target).filter(regex="^(p_|mean|variance)")
    return np.c_[predicted, tn.heldout(network, people)["log_likelihood"]]


def one_by_one(network, people, target):
    rows = (people.iloc[[i]].dropna(axis=1) for i in range(len(people)))
    return np.vstack([answers(network, row, target) for row in rows])


@pytest.mark.parametrize("seed", range(12))
def test_any_gaps_match_enumeration(answered, seed):
    local, target = ["additive", "mixed", "full"][seed % 3], ["X6", "X2", "Q1", "X0"][seed % 4]
    network = without_roles(random_network(seed, 4, 7, local, most_parents=3))
    people = with_gaps(network, 12, 0.4, seed)
    rows = [row.dropna() for _, row in people.iterrows()]
    beliefs = [enumerated(network, row.drop(target, errors="ignore"))[0][target] for row in rows]
    expected = np.c_[beliefs, [enumerated(network, row)[1] for row in rows]]
    assert_allclose(answers(network, people, target), expected, 1e-9, 1e-9)
    assert len(answered) == 24


def test_hidden_factors_tie_all_gaps_together(answered):
    network = tn.simulate("cross", traits=20, chromosomes=2, hidden=2, seed=1)[1]
    people = with_gaps(network, 12, 0.2)
    found = answers(network, people, "Gene3")
    assert len(answered) == 24
    assert_allclose(found, one_by_one(network, people, "Gene3"), 1e-9, 1e-9)


@pytest.mark.parametrize(("factors", "target"), [(1, "Gene3"), (2, "Gene3"), (3, 1)])
def test_an_integral_over_the_factors_parts_the_gaps(answered, monkeypatch, factors, target):
    network = tn.simulate("cross", traits=100, chromosomes=10, hidden=factors, seed=1)[1]
    people = with_gaps(network, 8, 0.24)
    target = target if isinstance(target, str) else network.nodes[target].name
    expected, integrals = one_by_one(network, people, target), []

    def counted(*arguments):
        integrals.append(quadrature.integral(*arguments))
        return integrals[-1]

    monkeypatch.setattr(rowwise, "integral", counted)
    monkeypatch.setattr(rowwise, "usual_points", lambda _: 0)
    monkeypatch.setattr(rowwise, "_INTEGRAL_CELLS", 0)
    monkeypatch.setattr(rowwise, "_FREE_STATES", 2)
    assert_allclose(answers(network, people, target), expected, 1e-9, 1e-9)
    assert sum(map(bool, integrals)) >= 6


@pytest.mark.parametrize("target", ["Hub", "Q0", "X0"])
@pytest.mark.parametrize("tied", [False, True])
def test_a_hub_that_mimics_a_factor_keeps_all_its_states(answered, monkeypatch, target, tied):
    def shifts(i):
        own = {f"Q{i}": (0.0, 0.5, 1.0)} if i < 5 else {}
        return own | ({"Hub": (0.0, 2.0, 3.5)} if tied or not own else {})

    loci = [snp(name) for name in ["Hub", "Q0", "Q1", "Q2", "Q3", "Q4"]]
    traits = [trait(f"X{i}", variance=1.0 if i < 5 else 0.1, shifts=shifts(i)) for i in range(17)]
    loadings = {node.name: 0.1 if i < 5 else 1.0 for i, node in enumerate(traits)}
    network = replace(checked([*loci, *traits]), hidden=(HiddenCause("F", "factor", loadings),))
    people = tn.sample(network, 12, seed=1).to_frame()[list(network.names)]
    people[[node.name for node in loci]] = None
    people.loc[people.index[0], ["Hub", "X0"]] = "a", np.nan
    expected = one_by_one(network, people, target)
    monkeypatch.setattr(rowwise, "usual_points", lambda _: 0)
    monkeypatch.setattr(rowwise, "_INTEGRAL_CELLS", 0)
    monkeypatch.setattr(rowwise, "_FREE_STATES", 2)
    monkeypatch.setattr(engine, "_PLANNING_CELLS", 0)
    assert_allclose(answers(network, people, target), expected, 1e-8, 1e-8)
    assert len(answered) == 24


def test_a_density_with_two_peaks_has_no_integral():
    def density(points):
        return np.logaddexp(-8 * (points[:, 0] - 1.5) ** 2, -8 * points[:, 0] ** 2), None

    assert quadrature.integral(density, 1, np.inf) is None


@pytest.mark.parametrize("target", ["X", "Z", "Grade", "Q"])
def test_an_ordered_trait_may_lie_below_and_above_gaps(answered, target):
    liability = trait("Grade", 0.3, {"X": 0.9, "Y": -0.5}, shifts={"Q": (0.0, 0.4, 1.0)})
    network = checked(
        [
            snp("Q"),
            trait("X", shifts={"Q": (-1.0, 0.0, 0.5)}),
            trait("Y", 1.0, {"X": 0.7}, 0.5),
            OrderedNode.over(liability, tuple("abc"), cuts=np.array([0, 1.2]), role="trait"),
            trait("Z", 0.0, {"Y": 0.4}, shifts={"Grade": (0.0, 1.0, 3.0)}),
            snp("Other"),
        ]
    )
    people = with_gaps(network, 30, 0.35).assign(Other="a")
    people.loc[people.index[:2], "X"] = -15.0, 70.0
    found = answers(network, people, target)
    assert len(answered) >= 56
    assert_allclose(found, one_by_one(network, people, target), 1e-9, 1e-9)


def test_a_skewed_target_is_mixed_in_its_own_units(answered):
    people = with_gaps(tn.simulate("cross", traits=8, chromosomes=2, seed=1)[1], 300, 0.15)
    people["Gene3"] = np.exp(people["Gene3"])
    network = tn.learn(people, genotypes="D*")
    assert network["Gene3"].transform.automatic
    found = answers(network, people[:30], "Gene3")
    assert len(answered) == 3 * 30
    assert_allclose(found, one_by_one(network, people[:30], "Gene3"), 1e-3)


def test_related_liabilities_are_left_to_the_sampler(answered):
    network = tn.simulate("clinic", seed=1)[1]
    people = with_gaps(network, 40, 0.3)
    table = tn.heldout(network, people)
    exact = people.iloc[answered]
    assert 20 < len(exact) < 40
    assert not table["se_log_likelihood"].iloc[answered].any()
    expected = [tn.heldout(network, people.iloc[[i]])["log_likelihood"].item() for i in range(40)]
    assert_allclose(table["log_likelihood"], expected, atol=0.02)


@pytest.mark.parametrize(("noise", "rows"), [(1e-12, 40), (0.0, 0)])
def test_a_trait_may_be_a_copy_of_another(answered, noise, rows):
    plain = without_roles(random_network(3, 3, 5, "additive"))
    others = trait("Copy", 1e3, {"X4": 2.0}, noise), trait("Z", 0.0, {"Copy": 0.5, "X1": 1.0})
    network = checked([*plain.nodes, *others])
    people = with_gaps(network, 20, 0.3)
    found = answers(network, people, "X4")
    assert len(answered) == rows
    assert_allclose(found, one_by_one(network, people, "X4"), 1e-6, 1e-15)


def test_an_impossible_individual_is_named(answered):
    step = ((0.9, 0.1, 0.0), (0.1, 0.8, 0.1), (0.0, 0.1, 0.9))
    y = trait("Y", shifts={"R": (0.0, 1.0, 2.0)})
    network = checked([snp("Q"), snp("R", step, ("Q",)), y, replace(y, name="Z")])
    people = with_gaps(network, 20, 0.2).reset_index(drop=True)
    people.loc[4, ["Q", "R"]] = "a", "c"
    assert np.isinf(tn.heldout(network, people)["log_likelihood"]).tolist().index(True) == 4
    assert len(answered) == 19
    with pytest.raises(tn.InputError, match="individual 5"):
        tn.predict(network, people, target="Y")


def test_rows_that_pass_the_memory_take_turns_or_get_plans(answered):
    network = without_roles(random_network(5, 6, 7, "additive"))
    people = with_gaps(network, 60, 0.25)
    expected = tn.predict(network, people, target="X6")
    found = tn.predict(network, people, target="X6", memory="1KB", draws=4096)
    assert 80 < len(answered) < 120
    assert_allclose(found["mean"].iloc[answered[60:]], expected["mean"].iloc[answered[60:]])
    assert_allclose(found["mean"], expected["mean"], atol=0.1)
