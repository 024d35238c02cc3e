"""New individuals' genotypes are held to the alleles and coding of the model."""

import numpy as np
import pandas as pd
import pytest
from reading import cells, written

import traitnet as tn


@pytest.fixture
def case(reference, monkeypatch):
    return lambda name: monkeypatch.chdir(reference / "cases" / name)


def test_tetraploids_are_predicted_from_calls_or_a_table(case):
    case("tetraploid-dosage")
    inputs = {"calls.vcf": {}, "dosage.csv": {"genotypes": "dosage.csv"}}
    for name, options in inputs.items():
        data = tn.read(name, "traits.csv", **options)
        model = tn.learn(name, "traits.csv", markers="pm10", **options)
        line = np.polyval(np.polyfit(cells(data, "pm10"), cells(data, "starch"), 1), [0, 1, 4])
        for new in inputs:
            predicted = tn.predict(model, new, target="starch")["mean"].to_numpy()
            at = [cells(data, "pm10").index(copies) for copies in (0, 1, 4)]
            assert predicted[at] == pytest.approx(line, abs=0.05)


@pytest.mark.parametrize("continuous", ["rs*", ()])
def test_predict_refuses_the_wrong_strand_and_impossible_dosages(case, continuous):
    case("strand-and-dosage")
    model = tn.learn("train.csv", continuous=continuous)
    same = tn.predict(model, "one_same.csv", target="y")["mean"][0]
    assert same == pytest.approx(2.53, abs=0.01 if continuous else 0.2)
    assert len(tn.predict(model, "train.csv", target="y")) == len(pd.read_csv("train.csv"))
    for name, cause in [
        ("one_flipped", "rs1"),
        ("many_AT_flipped", "rs2 seems to be typed on the other strand"),
        ("dos_bad", "rs1 holds"),
    ]:
        with pytest.raises(tn.InputError, match=cause):
            tn.predict(model, f"{name}.csv", target="y")


@pytest.mark.parametrize(("least", "refused"), [(0, 3), (-1, 2), (1, 0)])
def test_predict_keeps_to_the_coding_of_the_model(least, refused):
    calls = np.arange(30) % 3 + least
    frame = pd.DataFrame({"m": calls, "y": calls + np.sin(np.arange(30))})
    model = tn.fit(frame, [("m", "y")], genotypes="m", continuous="m")
    found = tn.predict(model, pd.DataFrame({"m": [least, least + 2, -9]}), target="y")["mean"]
    assert found.tolist() == pytest.approx([least, least + 2, least + 1], abs=0.2)
    with pytest.raises(tn.InputError, match=f"holds {refused}"):
        tn.predict(model, pd.DataFrame({"m": [refused]}), target="y")


def test_an_export_that_counts_the_other_allele_is_turned(tmp_path):
    def export(heading, copies):
        rows = [f"f p{i} 0 0 1 {c + i / 100 + 0.5} {c}" for i, c in enumerate(copies)]
        return written(
            tmp_path, "p.raw", "\n".join([f"FID IID PAT MAT SEX PHENOTYPE {heading}", *rows])
        )

    model = tn.fit(export("m_A(/G)", [0, 1, 2] * 8), [("m", "phenotype")], drop="sex")
    same = tn.predict(model, export("m_A", [0, 1, 2]), target="phenotype")["mean"].tolist()
    assert tn.predict(model, export("m_G", [2, 1, 0]), target="phenotype")["mean"].tolist() == same


@pytest.mark.parametrize(
    ("seen", "unseen", "foreign"), [(["AA", "AG"], "GG", "CC"), ([0, 1], 2, 7)]
)
def test_a_genotype_that_the_model_never_saw_is_a_gap(caplog, seen, unseen, foreign):
    frame = pd.DataFrame({"m": seen * 10, "y": np.arange(20) % 2 + np.sin(np.arange(20)) / 9})
    model = tn.fit(frame, [("m", "y")], genotypes="m")
    found = tn.predict(model, pd.DataFrame({"m": [seen[1], unseen]}), target="y")["mean"]
    assert found.tolist() == pytest.approx([1, 0.5], abs=0.1)
    assert "never saw it" in caplog.text
    with pytest.raises(tn.InputError, match="not a state of m"):
        tn.predict(model, pd.DataFrame({"m": [foreign]}), target="y")
