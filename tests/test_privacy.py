"""Nothing that names an individual, or gives their value, reaches a model or its report."""

import base64
import gzip
import re

import numpy as np
import pandas as pd
import pytest

import traitnet as tn


def published(network, folder):
    """The text of the model file and of its report, unpacked."""
    tn.save(network, folder / "m.json")
    tn.report(folder / "m.json", folder / "r.html")
    page = (folder / "r.html").read_text()
    packed = re.findall(r"H4sI[\w+/=]+", page)  # gzip, in base 64
    unpacked = (gzip.decompress(base64.b64decode(part)).decode() for part in packed)
    return "".join([(folder / "m.json").read_text(), page, *unpacked])


def study():
    x, noise = np.random.default_rng(0).normal(size=(2, 200))
    return pd.DataFrame({"x": x, "y": x + noise})


def test_record_numbers(reference, tmp_path):
    network = tn.learn(reference / "cases" / "patient-numbers" / "discrete.csv")
    assert "MRN70" not in published(network, tmp_path)


@pytest.mark.parametrize("options", [{}, {"rank_normal": "viral"}, {"discretise": 3}])
def test_a_value_that_one_person_has(reference, options, tmp_path):
    network = tn.learn(reference / "cases" / "patient-numbers" / "ranks.csv", **options)
    assert "viral" not in network.names
    assert "37.75" not in published(network, tmp_path)


@pytest.mark.parametrize("column", [[7.5] + [0.25] * 199, [7.5, 3.25] + [np.nan] * 198])
def test_a_column_whose_moments_would_give_a_value(column):
    frame = study().assign(dose=column)
    assert "dose" not in tn.learn(frame, continuous="dose").names
    assert "dose" not in tn.fit(frame, [("x", "y")], continuous="dose").names


@pytest.mark.parametrize("lone", [["Orkney"], ["Orkney", "Tiree"]])
def test_a_state_that_one_person_has_is_not_named(lone, tmp_path):
    frame = study().assign(home=(lone + ["north", "south"] * 100)[:200])
    for network in (
        tn.learn(frame, covariates="home", adjust=True, bootstrap=3),
        tn.fit(frame, [("home", "y")], covariates="home"),
    ):
        assert network["home"].states == ("north", "south", "(rare)")
        assert not re.search("Orkney|Tiree", published(network, tmp_path))
        assert len(tn.predict(network, frame, target="y")) == 200


@pytest.mark.parametrize(
    ("child", "local"), [("y", "additive"), ("y", "full"), ("ill", "additive")]
)
def test_a_genotype_that_one_person_has_gets_no_parameter(child, local):
    """Swapping the person's value with another's would otherwise show in that state's answer."""
    frame = study().assign(rs1=["GG"] + ["AA", "AG"] * 99 + ["AA"], ill=lambda f: (f["y"] > 0) * 1)
    answers = []
    for value in (0, 1):
        frame.loc[0, ["y", "ill"]] = 8 * value - 4, value
        network = tn.fit(frame, [("rs1", child)], genotypes="rs1", outcome="ill", local=local)
        table = tn.perturb(network, {"rs1": "GG"}).table
        answers.append(
            [table[table["node"] == child]["after"].iloc[-1], tn.edges(network)["effect"].item()]
        )
    assert answers[0] == pytest.approx(answers[1], abs=0.1)
