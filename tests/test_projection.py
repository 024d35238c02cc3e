"""Ancestry components stay right in the model: for new people, and beside the markers."""

import json

import numpy as np
import pandas as pd
import pytest
from test_ancestry import pooled

import traitnet as tn


def people(codes):
    """Two populations, whose difference in y no single marker carries. 400 to learn, 200 new."""
    dosages, group = pooled(5, 600, 300, fst=0.15)
    dosages = dosages[np.abs(dosages.mean(axis=1) - 1) < 0.6]
    telling = np.abs(np.corrcoef(dosages, group)[-1, :-1]).argsort()[-3:]
    signs = np.sign(np.corrcoef(dosages[telling], group)[-1, :-1])
    y = 3 * group + signs @ dosages[telling] + np.random.default_rng(0).normal(size=600)
    frame = pd.DataFrame(np.array(codes)[dosages.T.astype(int)]).add_prefix("rs").assign(y=y)
    frame.insert(0, "id", [f"p{i}" for i in range(600)])
    return frame[:400], frame[400:]


def error(model, new):
    return np.mean((tn.predict(model, new, target="y")["mean"] - new["y"].to_numpy()) ** 2)


@pytest.mark.parametrize(
    ("codes", "options"),
    [(("AA", "AG", "GG"), {}), ((0, 1, 2), {}), (("AA", "AG", "GG"), {"continuous": "rs*"})],
)
def test_new_people_are_projected(codes, options, tmp_path):
    old, new = people(codes)
    network = tn.learn(old, genotypes="rs*", **options)
    tn.save(network, path := tmp_path / "m.json")
    saved = json.loads(path.read_text())
    assert saved["format"] == 2
    assert len(saved["scores"][0]["weights"]["PC1"]) <= 300
    assert error(path, new) < 1.35
    assert set(old.columns[1:]) < set(network.names)
    needed = {*network["y"].parents, "y", "id"}
    half = [name for i, name in enumerate(new) if i % 2 or name in needed]
    assert error(path, new[half]) < 1.45
    table = tn.perturb(path).table.set_index("node")
    assert table.loc["y", "var_before"] == pytest.approx(old["y"].var(), rel=0.1)
    assert table.loc["PC1", "var_before"] == pytest.approx(1, rel=0.12)
    assert set(tn.heldout(path, new[:5])["n"]) == {len(network.nodes)}
    refitted = tn.fit(old, tn.edges(network), genotypes="rs*", **options)
    assert error(refitted, new) == pytest.approx(error(path, new))


def test_loadings_pass_through_select_and_its_file(tmp_path):
    old, new = people(("AA", "AG", "GG"))
    kept = tn.select(old, target="y", genotypes="rs*", permutations=200)
    tn.save(kept, tmp_path / "kept.csv")
    network = tn.learn(tmp_path / "kept.csv", bootstrap=5)
    assert len(network.nodes) < 10
    markers = [name for name in network["y"].parents if name.startswith("rs")]
    counts = [pd.concat([old, new])[name].str.count("G") for name in markers]
    design = np.column_stack([np.ones(600), np.arange(600) % 2, *counts])  # the true populations
    best = design[400:] @ np.linalg.lstsq(design[:400], old["y"])[0]
    assert error(network, new) < 1.15 * np.mean((best - new["y"]) ** 2)
    projected = tn.predict(network, old, target="y")["mean"]
    own = tn.predict(network, tmp_path / "kept.csv", target="y")["mean"]
    np.testing.assert_allclose(projected, own, atol=1e-6)
    # With the network's own markers alone, ancestry is inferred from those.
    few = new[[name for name in new if name in network.names]]
    assert error(network, few) < 0.5 * new["y"].var()


def test_wheat_has_the_variances_of_its_data(reference):
    folder = reference / "data" / "wheat"
    markers = folder / "genotypes.csv.gz"
    network = tn.learn(markers, folder / "yields.csv", genotypes=str(markers), restarts=0)
    drawn = tn.sample(network, 5000).to_frame().filter(like="yield")
    assert drawn.var().to_numpy() == pytest.approx(1, abs=0.2)


def test_tetraploid_lines_are_projected():
    dosages, group = pooled(6, 400, 200)
    dosages += np.roll(dosages, 2, axis=1)  # two more copies, from the same population
    frame = pd.DataFrame(dosages.T).add_prefix("rs")
    frame["y"] = 3 * group + np.random.default_rng(0).normal(size=400)
    kept = tn.select(frame[:300], target="y", genotypes="rs*", permutations=100)
    assert error(tn.learn(kept), frame[300:]) < 1.5
