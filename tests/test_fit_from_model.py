"""A model that is given as a structure brings its roles, types and orders."""

import numpy as np
import pandas as pd
import pytest

import traitnet as tn

EDGES = [("site", "diet"), ("snp", "score"), ("diet", "score"), ("score", "fate")]
OPTIONS = {
    "genotypes": "snp",
    "covariates": "site",
    "discrete": "site",
    "continuous": "score",
    "ordered": {"diet": ["plain", "mixed", "rich"]},
    "outcome": "fate",
    "case": "early",
}


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    site, snp, diet = random.integers(3, size=(3, 300))
    score = diet + random.integers(3, size=300)
    fate = np.where(score + random.normal(size=300) > 2, "early", "late")
    diet = np.array(["plain", "mixed", "rich"])[diet]
    return pd.DataFrame({"site": site, "snp": snp, "diet": diet, "score": score, "fate": fate})


@pytest.fixture(scope="module")
def model(frame):
    return tn.fit(frame, EDGES, **OPTIONS)


def test_no_option_need_be_typed_again(frame, model, run, tmp_path):
    frame.to_csv(data := tmp_path / "data.csv", index=False)
    tn.save(model, path := tmp_path / "model.json")
    assert run("fit", data, "--structure", path, "-o", tmp_path / "again.json").status == 0
    for again in (tn.load(tmp_path / "again.json"), tn.fit(frame, model)):
        assert again.variables == model.variables
        assert again["fate"].states == ("late", "early")
        pd.testing.assert_frame_equal(tn.edges(again), tn.edges(model))


def test_options_come_first(frame, model):
    again = tn.fit(frame, model, ordered="diet=rich,mixed,plain", case="late", continuous="site")
    assert again["diet"].states == ("rich", "mixed", "plain")
    assert again["fate"].states == ("early", "late")
    assert (again["site"].role, again["site"].states) == ("covariate", ())
    assert tn.fit(frame, model, ordered="fate=late,early")["fate"].role == "trait"


def test_a_state_that_the_new_data_lack_keeps_its_place(frame, model):
    again = tn.fit(frame[frame["diet"] != "mixed"], model)
    assert again["diet"].states == ("plain", "mixed", "rich")


def test_new_data_are_still_checked(frame, model):
    with pytest.raises(tn.InputError, match="diet do not show their order"):
        tn.fit(frame.assign(diet=frame["diet"].replace("rich", "lavish")), model)
    with pytest.raises(tn.InputError, match="-9"):
        tn.fit(frame.assign(site=frame["site"].mask(frame.index < 9, -9)), model)
    with pytest.raises(tn.InputError, match="the structure names it"):
        tn.fit(frame.drop(columns="diet"), model)
