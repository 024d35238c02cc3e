"""The facts that reading keeps: both maps, their units, a cross's design, and saved roles."""

import json
from pathlib import Path

import pandas as pd
import pytest
from reading import assert_same, notes, vcf, written

import traitnet as tn
from traitnet._core.errors import InputError
from traitnet.data.genome import Cross, Locus
from traitnet.io.datasets import write_dataset

# What release 0.1.0 saved of `inputs`.
FORMAT_1 = Path(__file__).parent / "data" / "roles_format_1"


def inputs(folder):
    """Small studies that between them have every kind of note, with the options to read them."""
    cross = written(
        folder,
        "cross.csv",
        "id,y,ill,sex,pgm,m1,mx\n,,,,,1,X\n,,,,,2.5,10\n"
        "a,1.5,P,f,0,A,A\nb,2.5,Q,f,1,H,H\nc,0.5,P,m,0,B,A\nd,inf,Q,m,1,C,H\n",
    )
    calls = vcf(
        folder,
        "a b c d",
        "1 5000 d A T GT:DS 0/0:0.05 0/1:1.37 1/1:2 ./.:.",
        "1 6000 h G A GT 0/0 0/. 0/1 1/1",
        "X 9000000 x C T GT 0/1 1/1 1 0",
    )
    traits = written(folder, "y.csv", "id,y\na,1.5\nb,2.5\nc,0.5\nd,3.5\n")
    genes = written(folder, "genes.csv", "gene,chr,pos\ny,1,12.5\n")
    written(folder, "p.bim", "1 r1 0 4000000 A G\nX r2 0 9000000 A G\n")
    written(folder, "p.fam", "0 a 0 0 1 1\n0 b 0 0 1 2\n0 c 0 0 2 1\n0 d 0 0 2 2\n")
    bed = written(folder, "p.bed", bytes([0x6C, 0x1B, 1, 0b11100011, 0b10101110]))
    return {
        "cross": ([cross], {"outcome": "ill"}),
        "dosages": ([calls, traits], {"map": genes}),
        "plink": ([bed], {"continuous": "r1"}),
    }


@pytest.mark.parametrize("study", ["cross", "dosages", "plink"])
def test_the_notes_of_format_1_become_the_facts_that_reading_finds(tmp_path, study):
    files, options = inputs(tmp_path)[study]
    fresh, old = tn.read(files, **options), tn.read(FORMAT_1 / f"{study}.csv")
    assert old.variables == fresh.variables
    assert old.to_frame().equals(fresh.to_frame())
    assert old.genome.cross == fresh.genome.cross
    for name in fresh.names:
        was, now = old.genome.locus(name), fresh.genome.locus(name)
        assert (was.chromosome, was.position) == (now.chromosome, now.position)
        assert was.in_base_pairs == now.in_base_pairs
    for saved in json.loads((FORMAT_1 / f"{study}.csv.roles.json").read_text())["variables"]:
        assert set(saved["note"].split("; ")) - {""} <= set(notes(old)[saved["name"]].split("; "))


@pytest.mark.parametrize("study", ["cross", "dosages", "plink"])
def test_format_2_keeps_every_fact(tmp_path, study):
    files, options = inputs(tmp_path)[study]
    data = tn.read(files, **options)
    write_dataset(data, tmp_path / "saved.csv")
    assert json.loads((tmp_path / "saved.csv.roles.json").read_text())["format"] == 2
    assert_same(tn.read(tmp_path / "saved.csv"), data)


@pytest.mark.parametrize(
    ("roles", "complaint"),
    [
        ('{"format": 4}', "format 4"),
        ('{"format": 1, "id": null, "variables": [1]}', "damaged"),
        ("[]", "damaged"),
    ],
)
def test_a_roles_file_that_cannot_be_read_is_refused(tmp_path, roles, complaint):
    written(tmp_path, "t.csv.roles.json", roles)
    with pytest.raises(InputError, match=complaint):
        tn.read(written(tmp_path, "t.csv", "a\n1\n"))


def test_a_cross_keeps_its_design_and_both_maps_through_select(reference, tmp_path):
    folder = reference / "data/qtl2-iron"
    maps = [pd.read_csv(folder / f"iron_{x}map.csv", comment="#", index_col=0) for x in "pg"]
    kept = tn.select(folder / "iron.yaml", target="liver", permutations=200)
    write_dataset(kept, tmp_path / "kept.csv")
    genome = tn.read(tmp_path / "kept.csv").genome
    codes, info = {"SS": "1", "SB": "2", "BB": "3"}, genome.cross.info
    assert genome.cross == Cross("f2", codes, ("S", "B"), info=info, direction="cross_direction")
    written_as = pd.read_csv(folder / "iron_covar.csv", comment="#", dtype=str).set_index("id")
    ways = {"(SxB)x(SxB)": (0,), "(BxS)x(BxS)": (1,)}
    assert info == {one: ways[way] for one, way in written_as["cross_direction"].items()}
    assert "D16Mit30" in genome.loci
    for name, locus in genome.loci.items():
        (chromosome, physical), (_, genetic) = (one.loc[name] for one in maps)
        assert locus[:4] == (chromosome, pytest.approx(physical), "Mb", pytest.approx(genetic))


def test_a_bim_file_has_a_genetic_map_where_any_distance_is_given(tmp_path):
    inputs(tmp_path)
    for cm, expected in (("0", [None, None]), ("1.5", [0, 1.5])):
        written(tmp_path, "p.bim", f"1 r1 0 40 A G\n1 r2 {cm} 90 A G\n")
        loci = tn.read(tmp_path / "p.bed").genome.loci
        assert [(x.position, x.unit) for x in loci.values()] == [(40, "bp"), (90, "bp")]
        assert [x.genetic for x in loci.values()] == expected


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"pos": 5e6}, Locus("1", 5e6, "bp", 2.5)),
        ({"pos": 5}, Locus("1", 5, "Mb", 2.5)),
        ({"bp": 5}, Locus("1", 5, "bp", 2.5)),
        ({"Mb": 5, "cM": 3}, Locus("1", 5, "Mb", 3)),
        ({"cM": 3}, Locus("1", genetic=3, by_cm=True)),
    ],
)
def test_a_map_adds_to_what_a_cross_says(tmp_path, columns, expected):
    files, _ = inputs(tmp_path)["cross"]
    table = pd.DataFrame([{"marker": "m1", "chr": "1", **columns}])
    assert tn.read(files, map=table).genome.locus("m1") == expected


def test_a_covariate_that_was_asked_for_stays_so_when_a_cross_is_read_again(tmp_path):
    files, _ = inputs(tmp_path)["cross"]
    again = tn.read(tn.read(files, covariates="sex"), drop="ill")
    assert [v.name for v in again.variables if v.x_only] == ["pgm"]


@pytest.mark.parametrize("option", [{"sheet": "a"}, {"pass_only": True}, {"hard_calls": True}])
def test_an_option_for_another_kind_of_file_is_refused(tmp_path, option):
    files, _ = inputs(tmp_path)["cross"]
    with pytest.raises(InputError, match=f"{next(iter(option))}.* none is given"):
        tn.read(files, **option)


def test_a_cis_window_needs_traits_with_positions(reference):
    with pytest.raises(InputError, match="positions of traits"):
        tn.scan(reference / "data/qtl2-iron/iron.zip", cis_window=5, permutations=0)
