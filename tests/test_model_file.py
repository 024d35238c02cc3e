import gzip
import json
import random
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from example_models import assert_same_nodes, awkward_discrete, mixed, with_everything
from mangling import mangled

from traitnet._core.errors import InputError
from traitnet.io.networks.formats import check_model_path, load, save


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "model.json"
    save(with_everything(), path)
    return path


def test_everything_survives_a_round_trip(path):
    network, found = with_everything(), load(path)
    assert_same_nodes(found, network)
    for field in ("undirected", "strengths", "provenance"):
        assert getattr(found, field) == getattr(network, field)
    for node, twin in zip(network.nodes, found.nodes, strict=True):
        assert (twin.transform, twin.borrowed) == (node.transform, node.borrowed)
    assert found.ensemble.kind == "bootstrap"
    for member, twin in zip(network.ensemble.members, found.ensemble.members, strict=True):
        assert_same_nodes(twin, member)
        assert twin.undirected == member.undirected


def test_numpy_settings_and_paths_can_be_saved(path):
    save(replace(mixed(), provenance={"seed": np.int64(4), "data": Path("a.csv")}), path)
    assert load(path).provenance == {"seed": 4, "data": "a.csv"}


def test_the_example_in_the_manual_loads(path):
    manual = (Path(__file__).parents[1] / "docs" / "models.md").read_text(encoding="utf-8")
    path.write_text(re.search(r"```json\n(.*?)```", manual, re.S)[1])
    assert load(path).edges == (("Q1", "Mecr"), ("Mecr", "weight"))


def replaced(model, keys, value):
    for key in keys[:-1]:
        model = model[key]
    model[keys[-1]] = value


@pytest.mark.parametrize(
    ("keys", "value", "message"),
    [
        (["format"], 4, "uses format 4; this release reads up to 3. Please upgrade"),
        (["format"], "1", r"\$.format"),
        (["nodes"], [], "no nodes"),
        (["nodes", 0, "name"], "Q2", "Q2 is listed more than once"),
        (["nodes", 0, "role"], "gene", r"'gene'.*nodes\[0\].role"),
        (["nodes", 0, "states"], ["f", "f"], "f is listed more than once"),
        (["nodes", 0, "states"], [1, 2], r"nodes\[0\].states"),
        (["nodes", 0, "table"], [[0.4, 0.4]], "sex is 0.4, 0.4"),
        (["nodes", 0, "table"], [[0.4, None]], r"nodes\[0\].table"),
        (["nodes", 0, "table"], [], "sex needs 1 row"),
        (["nodes", 0, "shifts"], {"Q2": [0, 1]}, "sex needs either"),
        (["nodes", 2, "table", 1], [1.0], "Q2 differ in length"),
        (["nodes", 2, "parents"], ["Q7"], "no node 'Q7'"),
        (["nodes", 2, "parents"], ["e5"], "Q2 is discrete"),
        (["nodes", 2, "borrowed"], [3], "`borrowed` of Q2"),
        (["nodes", 2, "transform", "knots"], [1, 2], "transform of Q2"),
        (["nodes", 3, "shifts"], {"e5": [0.0]}, "e5 is continuous"),
        (["nodes", 3, "regressions"], [], "Il-6 needs 1 regression"),
        (["nodes", 3, "regressions", 0, "variance"], -1, "Il-6 has a negative variance"),
        (["nodes", 3, "regressions", 0, "variance"], float("nan"), "damaged"),
        (["nodes", 5, "continuous_parents"], ["e5", "weight (g)"], "cycle"),
        (["nodes", 5, "shifts", "Q2"], [0.0], "one shift for each state of Q2"),
        (["edges", 0, "from"], "sex", "sex -> Q2"),
        (["ensemble", "members"], [], "no members"),
        (["ensemble", "members", 1, "nodes", 0, "states"], ["x", "y"], "Member 2"),
    ],
)
def test_damage_is_named(path, keys, value, message):
    model = json.loads(path.read_bytes())
    replaced(model, keys, value)
    path.write_text(json.dumps(model))
    with pytest.raises(InputError, match=rf"model\.json.*{message}"):
        load(path)


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: content + content,
        lambda content: content.replace(b"sex", b"s\xffx"),
        lambda content: b"[1, 2]",
        lambda content: b'{"format": 1, "nodes": [], "provenance": {"a": ' + b"[" * 100_000,
        gzip.compress,
    ],
)
def test_a_file_that_is_no_model_is_refused(path, damage):
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match="damaged, or is not a traitnet model"):
        load(path)


def test_a_cut_gzip_file_and_a_missing_file_are_refused(path):
    cut = path.with_suffix(".json.gz")
    cut.write_bytes(gzip.compress(path.read_bytes())[:200])
    for source in (cut, path.with_name("absent.bif"), path.parent):
        with pytest.raises(InputError, match="Cannot read"):
            load(source)


@pytest.mark.parametrize("name", ["model", "model.pkl", "model.dot", "model.csv"])
def test_commands_can_refuse_a_name_that_holds_no_model(name):
    with pytest.raises(InputError, match=r"End the name in \.json"):
        check_model_path(name)


@pytest.mark.parametrize(
    ("make", "suffix"),
    [
        (with_everything, ".json"),
        (awkward_discrete, ".bif"),
        (awkward_discrete, ".net"),
        (mixed, ".net"),
    ],
)
def test_a_mangled_file_gives_a_sound_network_or_a_message(tmp_path, make, suffix):
    path, rng = tmp_path / f"model{suffix}", random.Random(1)
    save(make(), path)
    text, survivors = path.read_text(encoding="utf-8"), []
    for _ in range(250):
        path.write_text(mangled(text, rng), encoding="utf-8")
        with suppress(InputError):
            survivors.append(load(path))
    assert 0 < len(survivors) < 200
    for node in (node for network in survivors for node in network.nodes):
        if node.states:
            assert np.allclose(node.table.sum(axis=1), 1)
        else:
            assert np.isfinite(node.intercepts).all()
            assert node.variances.min() >= 0
