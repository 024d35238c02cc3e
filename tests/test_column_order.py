"""Layouts are told by their headings, wherever those are."""

import numpy as np
import pandas as pd
import pytest
from reading import locus, read_text, variable, written

import traitnet as tn
from traitnet.io.cohort.read import read_cohort

PEOPLE = pd.DataFrame({"FID": list("ffgg"), "IID": list("abcd")})
STATUS = [1, 2, -9, 2]
RAW = PEOPLE.assign(PAT=0, MAT=0, SEX=[1, 2, 1, 2], PHENOTYPE=STATUS).assign(
    **{f"rs{i}_A": np.roll([0, 1, 2, 2], i) for i in range(9)}, weight_kg=[70.5, 61.5, 80.5, 55.5]
)
PHENOTYPES = PEOPLE.assign(pheno=STATUS, **{f"t{i}": [i, 0.5, 0.7, 1.1] for i in range(9)})
TASSEL = pd.DataFrame({"<Marker>": list("abcd"), "m1": [0, 1, 0.5, 1], "m2": [1, 0, 0, 0.5]})


@pytest.mark.parametrize("table", [RAW, PHENOTYPES, TASSEL])
@pytest.mark.parametrize("seed", [None, 1, 2])
def test_columns_in_any_order(tmp_path, table, seed):
    order = np.random.default_rng(seed).permutation(table.columns) if seed else table.columns[::-1]
    plain, moved = (
        read_text(tmp_path, x.to_csv(index=False, sep="\t")) for x in (table, table[order])
    )
    assert list(moved.samples) == list("abcd")
    assert {x.name: x for x in moved.variables} == {x.name: x for x in plain.variables}
    pd.testing.assert_frame_equal(moved.to_frame(), plain.to_frame(), check_like=True)


def test_columns_added_to_an_export_are_no_markers(tmp_path):
    data = read_text(tmp_path, RAW.assign(Remarks=["redo", "", "", "ok"]).to_csv(index=False))
    roles = {x.name: x.role for x in data.variables if x.role != "genotype"}
    assert roles == {"weight_kg": "trait", "sex": "covariate", "phenotype": "outcome"}
    assert variable(data, "rs0").allele == "A"


def test_qtltools_counts_starts_from_zero_and_takes_anything_in_its_fifth_column(tmp_path):
    rows = "#chr start end pid info strand a b c", "1 9999 10000 e1 3 + 1.5 2.5 4.1"
    text = "\n".join([*rows, "1 20000 20003 e2 7 - 2.5 0.5 1.1"]).replace(" ", "\t")
    data = tn.read(written(tmp_path, "levels.bed", text))
    assert list(data.samples) == list("abc")
    assert [locus(data, name).physical for name in ("e1", "e2")] == [10000, 20002]


@pytest.mark.parametrize("text", ["centre,id\nx,a\nx,b\ny,c\ny,d\n", "a\nb\nc\nd\n"])
def test_those_sequenced_may_be_in_any_column(tmp_path, text):
    people = pd.DataFrame({"id": list("abcde"), "status": [1, 1, 0, 0, 0]})
    calls = pd.DataFrame({"gene": ["A"], "consequence": "stop_gained", "sample": "b"})
    options = {"variants": calls, "sequenced": written(tmp_path, "all.csv", text)}
    assert list(read_cohort(people, options).samples) == list("abcd")
