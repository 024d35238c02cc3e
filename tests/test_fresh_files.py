"""Simulated studies: new draws are new individuals, and nobody's file is written over."""

import pytest

import traitnet as tn
from traitnet.cli import main


def test_a_sample_is_not_the_simulated_study_again():
    data, truth = tn.simulate("cross", samples=2000, traits=3)
    study, first, second = (
        each.to_frame()["Gene1"] for each in (data, tn.sample(truth, 2000), tn.sample(truth, 2000))
    )
    assert first.equals(second)
    assert abs(first.corr(study)) < 0.1


def test_the_demo_spares_a_model_that_is_not_its_own(tmp_path):
    (tmp_path / "model.json").write_text("a year's work")
    with pytest.raises(SystemExit, match="2"):
        main(["demo", str(tmp_path)])
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "model.json": "a year's work"
    }
