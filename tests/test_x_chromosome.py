import numpy as np
import pandas as pd
import pytest
from reading import cells, variable, vcf

import traitnet as tn

RANDOM = np.random.default_rng(0)
MALE = RANDOM.random(400) < 0.5
ALLELES = RANDOM.binomial(1, 0.4, (2, 400))
COPIES = np.where(MALE, ALLELES[0], ALLELES.sum(axis=0))
CODED = np.where(MALE, 2 * COPIES, COPIES)
PEOPLE = pd.DataFrame(
    {
        "id": [f"s{i}" for i in range(400)],
        "sex": np.where(MALE, "M", "F"),
        "height": 3 * MALE + RANDOM.normal(size=400),
        "weight": CODED + RANDOM.normal(size=400),
    }
)


@pytest.mark.parametrize("chromosome", ["X", "23"])
@pytest.mark.parametrize("column", ["sex", "geschlecht", None])
def test_a_sex_difference_is_no_qtl(tmp_path, chromosome, column):
    calls = (f"{a}" if male else f"{a}/{b}" for male, a, b in zip(MALE, *ALLELES, strict=True))
    path = vcf(tmp_path, " ".join(PEOPLE["id"]), f"{chromosome} 9000000 m A G GT {' '.join(calls)}")
    people = PEOPLE.rename(columns={"sex": column}) if column else PEOPLE.drop(columns="sex")
    options = {"sex": column} if column == "geschlecht" else {}
    lods = tn.scan(path, people, permutations=0, **options).table.set_index("trait")["lod"]
    assert list(lods.index) == ["weight", "height"]
    assert lods["height"] < 2 < 30 < lods["weight"]
    assert tn.scan(path, people, traits="height", **options).table["lod"][0] < 2
    kept = tn.select(path, people, target="weight", **options)
    assert list(kept.names) == ["weight", "m", column or "sex"]


def test_a_scan_of_x_without_sex_warns(caplog):
    tn.scan(PEOPLE.drop(columns="sex").assign(chrX_500=CODED), genotypes="chr*", permutations=0)
    assert "scanned without sex" in caplog.text


def test_males_may_be_written_with_one_letter():
    calls = np.array(["AA", "AG", "GG"])[CODED]
    data = tn.read(PEOPLE.assign(chrX_500=np.where(MALE, np.array(["A", "", "G"])[CODED], calls)))
    assert variable(data, "chrX_500").states == ("AA", "AG", "GG")
    assert cells(data, "chrX_500") == calls.tolist()


def test_males_as_0_and_1_are_recoded_on_23_and_by_name():
    place = pd.DataFrame({"marker": ["m"], "chr": [23], "pos": [9e6]})
    for name, options in [("m", {"map": place}), ("chrX_500", {})]:
        data = tn.read(PEOPLE.assign(**{name: COPIES}), genotypes=name, **options)
        assert data.columns[data.index(name)].tolist() == CODED.tolist()


def test_the_tenth_chromosome_of_yeast_is_not_x():
    data = tn.read(PEOPLE.assign(chrX_5=COPIES, chrXI_5=COPIES), genotypes="chr*")
    assert data.columns[data.index("chrX_5")].tolist() == COPIES.tolist()
