"""Several inputs, matrices with samples in columns, and new individuals for a model."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from reading import assert_same, cells, variable, vcf, written

from traitnet._core.errors import InputError
from traitnet.data.dataset import Dataset, Variable
from traitnet.data.genome import Cross, Genome, Locus
from traitnet.data.transforms import Transform
from traitnet.io.datasets import write_dataset
from traitnet.io.study.read import read, read_for


def frame(ids, **columns):
    return pd.DataFrame({"id": ids.split(), **columns})


def test_inputs_are_joined_by_id_and_the_lost_are_named(caplog):
    data = read([frame("a b c", x=[1.5, 2.5, 3.5]), frame("d c a", y=[4.5, 3.1, 1.1])])
    assert data.samples == ("a", "c")
    assert (cells(data, "x"), cells(data, "y")) == ([1.5, 3.5], [1.1, 3.1])
    assert "1 of input 1 (b); 1 of input 2 (d)" in caplog.text


def test_inputs_are_never_joined_by_position():
    with pytest.raises(InputError, match="never joined by position"):
        read(pd.DataFrame({"x": [1.5, 2.5]}), pd.DataFrame({"y": [1.5, 2.5]}))


@pytest.mark.parametrize("other", ["S-7-01", "s.7", "fam_S-7", "S-007"])
def test_ids_that_nearly_match_are_pointed_out(other):
    with pytest.raises(InputError, match=f"Perhaps 'S-7' and '{other}' are one"):
        read(frame("S-7", x=[1.5]), frame(other, y=[1.5]))


@pytest.mark.parametrize("pairs", ["a r2\nb r1\n", "run,person\nr2,a\nr1,b\n"])
def test_an_id_map_works_either_way_round(tmp_path, pairs):
    runs = written(tmp_path, "runs.csv", "probe,r1,r2,r3\ng,1.5,2.5,3.5\n")
    data = read(frame("a b", x=[0.5, 0.7]), runs, id_map=written(tmp_path, "map.txt", pairs))
    assert (data.samples, cells(data, "g")) == (("a", "b"), [2.5, 1.5])


def test_an_id_map_between_two_numberings_matches_nobody_by_chance():
    first, second = frame("1 2 3", x=[1.5, 2.5, 3.5]), frame("1 2 3", y=[1.1, 2.1, 3.1])
    data = read(first, second, id_map={"1": "2", "2": "3"})
    assert (data.samples, cells(data, "y")) == (("1", "2"), [2.1, 3.1])


def test_a_variable_in_two_inputs_must_agree():
    first = frame("a b", age=[30.5, 40.5])
    assert list(read(first, frame("b a", age=[40.5, 30.5], y=[1.5, 2.5])).names) == ["age", "y"]
    with pytest.raises(InputError, match="age is in both"):
        read(first, frame("a b", age=[40.5, 30.5]))


@pytest.mark.parametrize(
    "content",
    [
        "gene,s1,s2\ng1,1.5,2.5\ng2,NA,1000.5\n",
        "gene;s1;s2\ng1;1,5;2,5\ng2;NA;1.000,5\n",
        "#1.2\n2\t2\nName\tDescription\ts1\ts2\ng1\tone\t1.5\t2.5\ng2\ttwo\t\t1000.5\n",
        "#chr\tstart\tend\tgene_id\ts1\ts2\nchr1\t10\t20\tg1\t1.5\t2.5\nchr2\t1\t2\tg2\t.\t1000.5\n",
        "s1,s2,gene\n1.5,2.5,g1\n,1000.5,g2\n",
    ],
)
def test_a_matrix_with_samples_in_columns_is_turned(tmp_path, content):
    data = read(written(tmp_path, "matrix.txt", content))
    assert data.samples == ("s1", "s2")
    np.testing.assert_array_equal(data.matrix(), [[1.5, 2.5], [np.nan, 1000.5]])
    if "chr" in content:
        assert data.genome.locus(data.variables[0].name)[:2] == ("1", 15)


def test_an_unlabelled_matrix_is_turned_by_the_other_ids_or_on_request(tmp_path):
    path = written(tmp_path, "m.csv", ",a,b,c\nrs,AA,AG,GG\nx,1.5,2.5,3.5\n")
    turned = read(path, samples_in="columns")
    assert (cells(turned, "rs"), cells(turned, "x")) == (["AA", "AG", "GG"], [1.5, 2.5, 3.5])
    assert_same(read(path, frame("c b a", y=[1.5, 2.5, 0.5]), drop="y"), turned)


def test_a_wide_matrix_of_codes_beside_another_file_holds_genotypes(tmp_path):
    codes = np.random.default_rng(0).integers(-1, 3, size=(4, 30))
    path = tmp_path / "calls.csv"
    pd.DataFrame(codes, index=list("abcd")).add_prefix("m").to_csv(path)
    assert {v.role for v in read(path).variables} == {"trait"}
    for data in read(path, genotypes=path), read(path, frame("a b c d", y=[0.5] * 4), drop="y"):
        assert {v.role for v in data.variables} == {"genotype"}
        expected = np.where(codes < 0, np.nan, codes)
        np.testing.assert_array_equal(data.to_frame().astype(float), expected)


def test_a_tables_markers_are_chosen_by_region_name_and_frequency():
    calls = frame("a b c d", m1=[2, 2, 2, 1], m2=[0, 1, 2, 2], m3=[1, 1, 0, 2], y=[0.5] * 4)
    places = pd.DataFrame({"snp": ["m1", "m2", "m3"], "chr": ["chr1", 1, 2], "pos": [5, 9, 5]})

    def kept(**options):
        return " ".join(read(calls, genotypes="m*", map=places, **options).names)

    assert kept(region="1") == "m1 m2 y"
    assert kept(region=["chr1:6-10", "2:5"]) == "m2 m3 y"
    assert kept(markers="m1,m3") == "m1 m3 y"
    assert kept(min_maf=0.2) == "m2 m3 y"
    with pytest.raises(InputError, match="No marker is left"):
        kept(region="3")


@pytest.mark.parametrize("name", ["s.csv", "s.tsv.gz", "s.parquet", "s.xlsx"])
@pytest.mark.parametrize("samples", [("007", "NA", "=1+1"), None])
def test_a_saved_dataset_comes_back_exactly(tmp_path, name, samples):
    variables = (
        Variable("id", "genotype", ("+/+", "+/-", "-/-"), True, remarks=("a note",)),
        Variable("+x", "covariate", ("NA", "1.10", "1.1", "é"), True),
        Variable("count"),
        Variable("a,b"),
    )
    exact = 0.3 if name.endswith("xlsx") else 0.1 + 0.2  # Excel keeps 16 digits
    columns = ([2, -1, 0], [0, -1, 1], [1.0, np.nan, 2.0], [exact, np.nan, -1e-300])
    genome = Genome({"id": Locus("X", 12.5, "Mb", 7.0)}, Cross("f2", {"+/+": "1"}, ("+", "-")))
    data = Dataset(variables, tuple(map(np.array, columns)), samples, genome)
    write_dataset(data, tmp_path / name)
    assert_same(read(tmp_path / name), data)
    assert variable(read(tmp_path / name, covariates="count"), "count").role == "covariate"


MODEL = [
    Variable("snp", "genotype", ("CC", "CG", "GG")),
    Variable("code", "genotype", ("1", "2", "3")),
    Variable("region", "covariate", ("EU", "NA")),
    Variable("weight"),
    Variable("absent"),
]


def test_new_individuals_take_the_models_types_and_states(tmp_path):
    path = written(tmp_path, "new.csv", "weight,snp,junk,code,region\n3,G/C,1 kg,3.0,NA\n")
    data = read_for(MODEL, path)
    assert data.variables == tuple(MODEL[:4])
    assert data.matrix().ravel().tolist() == [1, 2, 1, 3.0]
    empty = read_for(MODEL, written(tmp_path, "gaps.csv", "id,snp,code,weight\nx,,NA,\n"))
    assert empty.samples == ("x",)
    assert np.isnan(empty.matrix()).all()


def test_a_models_variable_is_never_taken_for_the_ids():
    data = read_for(MODEL, pd.DataFrame({"region": ["EU", "NA"]}))
    assert (data.samples, cells(data, "region")) == (None, ["EU", "NA"])


def test_a_state_that_the_model_lacks_is_refused_with_its_cell(tmp_path):
    with pytest.raises(InputError, match=r"row 3: snp holds 'AG'.*CC, CG, GG"):
        read_for(MODEL, written(tmp_path, "new.csv", "snp\nCC\nAG\n"))


def test_a_transformed_variable_comes_raw():
    binned = Variable("x", states=("low", "high"), transform=Transform("bins", (1.5,)))
    data = read_for([binned], pd.DataFrame({"x": [1, 2]}))
    assert (data.variables, cells(data, "x")) == ((replace(binned, states=()),), [1, 2])


def test_variant_files_meet_the_models_alleles(tmp_path):
    records = ["1 5 snp G . GT 0/0 ./.", "1 6 d A T GT 0/1 1/1", "1 7 e A T GT:DS 0/0:0.25 1/1:2"]
    model = [MODEL[0], *(Variable(name, "genotype", allele="A") for name in "de")]
    data = read_for(model, vcf(tmp_path, "a b", *records))
    assert [cells(data, name) for name in data.names] == [["GG", None], [1, 0], [1.75, 0]]
