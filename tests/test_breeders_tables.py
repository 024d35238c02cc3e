"""Tables as plant breeders keep them: polyploid calls, -1/0/1, and trials of lines under gen."""

import numpy as np
import pandas as pd
import pytest
from reading import cells, read_text, variable, written

import traitnet as tn

LINES = [f"L{i}" for i in range(60)]
SPELLINGS = {
    "letters": lambda copies, size: "A" * (size - copies) + "G" * copies,
    "A and B": lambda copies, size: "A" * (size - copies) + "B" * copies,
    "slashes": lambda copies, size: "/".join("0" * (size - copies) + "1" * copies),
}


def panel(ploidy=4):
    random = np.random.default_rng(0)
    copies = pd.DataFrame(random.binomial(ploidy, 0.5, (60, 25)), LINES).add_prefix("m")
    traits = pd.DataFrame({"y": copies["m3"] + random.normal(0, 0.3, 60)})
    return copies.rename_axis("id"), traits.rename_axis("id")


@pytest.mark.parametrize("ploidy", [4, 6])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_polyploid_calls_are_dosages(spelling, ploidy, tmp_path):
    copies, traits = panel(ploidy)
    calls = copies.map(SPELLINGS[spelling], size=ploidy)
    calls.iloc[:3, 0] = ["NA", "N" * ploidy, "NC"]
    path = written(tmp_path, "calls.csv", calls.T.rename_axis("Marker").to_csv())
    data = tn.read(path, traits)
    assert {(v.role, v.ploidy) for v in data.variables[:25]} == {("genotype", ploidy)}
    assert cells(data, "m0") == [None] * 3 + copies["m0"].tolist()[3:]
    lod = -30 * np.log10(1 - copies["m3"].corr(traits["y"]) ** 2)
    peak = tn.scan(data, permutations=0, pcs=0, kinship=False).peaks.iloc[0]
    assert (peak["marker"], peak["lod"]) == ("m3", pytest.approx(lod, rel=1e-4))


@pytest.mark.parametrize("new", [["AAAA", "AAAA"], ["GGGG", "GAAA"]])
def test_new_polyploids_are_counted_as_the_model_counts(new):
    copies, traits = panel()
    calls = copies[["m3"]].map(SPELLINGS["letters"], size=4)
    model = tn.fit([calls, traits], [("m3", "y")], genotypes="m3")
    line = np.polyfit(copies["m3"], traits["y"], 1)
    found = tn.predict(model, pd.DataFrame({"m3": new}), target="y")["mean"]
    assert found.tolist() == pytest.approx(np.polyval(line, [x.count("G") for x in new]), abs=0.05)
    with pytest.raises(tn.InputError, match="strand"):
        tn.predict(model, pd.DataFrame({"m3": ["TTCC", "TTTC"]}), target="y")


def test_haplotypes_and_genome_groups_stay_states_and_a_slip_is_named():
    frame = pd.DataFrame({"h": ["AAGG", "AGAG", "GGGG"] * 9, "group": ["AAAB", "AABB", "ABBB"] * 9})
    data = tn.read(frame, genotypes="h")
    assert [(v.role, len(v.states)) for v in data.variables] == [("genotype", 3), ("trait", 3)]
    calls = panel()[0].map(SPELLINGS["letters"], size=4)
    calls.iloc[5, 2] = "AAG"
    with pytest.raises(tn.InputError, match="m2 holds 'AAG', which is not a genotype"):
        tn.read(calls)


@pytest.mark.parametrize("codes", [(-1, 0, 1), (-1, 1)])
@pytest.mark.parametrize("heading", ["gen", "geno"])
def test_a_trial_is_joined_to_centred_markers(heading, codes):
    random = np.random.default_rng(1)
    markers = pd.DataFrame(random.choice(codes, (60, 25)), LINES).add_prefix("m")
    trial = pd.DataFrame({heading: LINES * 3, "y": random.normal(size=180)})
    data = tn.read(markers.rename_axis(heading).reset_index(), trial)
    assert [v.role for v in data.variables] == ["genotype"] * 25 + ["trait"]
    assert cells(data, "m0") == markers["m0"].astype(str).tolist()
    assert cells(data, "y") == pytest.approx(trial.groupby(heading)["y"].mean()[LINES].tolist())
    assert len(tn.read(trial, id=heading)) == 60
    assert len(tn.read(trial)) == 180  # alone, it may as well be a generation


def test_a_small_trait_beside_plinks_export_is_no_marker(tmp_path):
    rows = (f"f i{i} 0 0 1 -9 {i % 3} {1 + i / 20} {i % 2}\n" for i in range(12))
    header = "FID IID PAT MAT SEX PHENOTYPE rs1_A hdl_mmol age_cat\n"
    data = read_text(tmp_path, header + "".join(rows))
    roles = [variable(data, name).role for name in ("rs1", "hdl_mmol", "age_cat")]
    assert roles == ["genotype", "trait", "trait"]
