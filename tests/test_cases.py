import numpy as np
import pandas as pd
import pytest
from reading import cells, variable

import traitnet as tn
from traitnet.io.datasets import write_dataset


def people(control, case):
    random = np.random.default_rng(0)
    ldl = random.normal(size=300)
    ill = ldl + random.normal(size=300) > 0
    return pd.DataFrame({"ldl": ldl, "age": np.exp(ldl), "dis": np.where(ill, case, control)})


@pytest.mark.parametrize(
    "pair",
    [
        "non-diabetic/diabetic",
        "CTL/AD",
        "well/sick",
        "Noncase/Case",
        "not affected/affected",
        "no cancer/cancer",
        "none/asthma",
        "healthy/unhealthy",
        "tumour-free/tumour",
        "0/1",
    ],
)
def test_the_case_is_second(pair, caplog):
    caplog.set_level("INFO", "traitnet")
    control, case = pair.split("/")
    data = tn.read(people(control, case), outcome="dis")
    assert variable(data, "dis").states == (control, case)
    assert f"The case is {case}." in caplog.text
    assert "guess" not in caplog.text


@pytest.mark.parametrize(("control", "case"), [("PD", "AD"), ("2", "1")])
def test_prevalence_needs_a_known_case(control, case, tmp_path):
    frame = people(control, case).drop(columns="age")
    with pytest.raises(tn.InputError, match="Add `case="):
        tn.learn(frame, outcome="dis", prevalence=0.05)
    data = tn.read(frame, outcome="dis", case=f"dis={case}")
    assert cells(data, "dis") == frame["dis"].tolist()
    write_dataset(data, tmp_path / "saved.csv")
    model = tn.learn(tmp_path / "saved.csv", outcome="dis", prevalence=0.05)
    risks = tn.perturb(model).table.query("node == 'dis'").set_index("state")["before"]
    assert risks[case] == pytest.approx(0.05, abs=0.015)


def test_case_names_the_outcome_and_must_be_a_value():
    assert variable(tn.read(people("PD", "AD"), case="AD"), "dis").role == "outcome"
    with pytest.raises(tn.InputError, match=r"'ad'.*dis \(AD, PD\)"):
        tn.read(people("PD", "AD"), outcome="dis", case="ad")


def test_rescaling_takes_lists_but_not_bins():
    frame = people("no", "yes").drop(columns="dis").abs()
    assert [node.transform.kind for node in tn.fit(frame, [], log="ldl,age").nodes] == ["log"] * 2
    with pytest.raises(tn.InputError, match="beside `discretise`"):
        tn.learn(frame, log="ldl", discretise=3)
