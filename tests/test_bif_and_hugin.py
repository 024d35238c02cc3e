import gzip
import itertools
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pyagrum
import pytest
from example_models import assert_same_nodes, awkward_discrete, mixed, with_everything
from numpy.testing import assert_allclose

import traitnet as tn
from traitnet._core.errors import InputError
from traitnet.io.networks.formats import load, save
from traitnet.network.checks import checked
from traitnet.network.nodes import DiscreteNode, GaussianNode

BIF_FILES = ["asia.bif", "alarm.bif"] + [
    f"{name}.bif.gz"
    for name in ("hepar2", "hailfinder", "win95pts", "andes", "pigs", "munin1", "link")
]
HUGIN_FILES = ["waste_incinerator.net", "mixed_parents.net", "chest_clinic.net", "golf.net"]

BIF = """network unknown {
}
variable snp {
  type discrete [ 3 ] { AA, AB, BB };
}
variable coat {
  type discrete [ 2 ] { dark, pale };
}
probability ( snp ) {
  table 0.25, 0.5, 0.25;
}
probability ( coat | snp ) {
  (BB) 0.3, 0.7;
  (AA) 0.1, 0.9;
  (AB) 0.2, 0.8;
}
"""
COAT_ROWS = "(BB) 0.3, 0.7;\n  (AA) 0.1, 0.9;\n  (AB) 0.2, 0.8;"

HUGIN = """net { }
node snp { states = ("AA" "AB"); }
continuous node fat { }
continuous node mass { label = "100% (lean); {dry}"; }
potential (snp) { data = (0.4 0.6); }
potential (fat) { data = normal(1, 2); }
potential (mass | fat snp) {
  data = (normal(3 - 0.5 * fat, 0.25)  % snp = "AA
          normal(-fat + 1e-1 + -2, 4));
}
"""


@pytest.fixture
def loaded(tmp_path):
    def loaded(text, suffix):
        path = tmp_path / f"model{suffix}"
        path.write_text(text, encoding="utf-8")
        return load(path)

    return loaded


def assert_same_as_pyagrum(network, path, by_position=False):
    """pyAgrum reads probabilities in single precision."""
    theirs = pyagrum.loadBN(str(path))
    assert theirs.size() == len(network.nodes)
    for position, node in enumerate(network.nodes):
        family = [*network.parents[position], position]
        names = [
            theirs.variable(i).name() if by_position else network.nodes[i].name for i in family
        ]
        if not by_position:
            assert theirs.variable(node.name).labels() == node.states
        table = theirs.cpt(names[-1]).reorganize(names[::-1])
        assert_allclose(table.toarray().reshape(node.table.shape), node.table, atol=1e-6)


@pytest.mark.parametrize("name", BIF_FILES)
def test_published_bif_files_agree_with_pyagrum(reference, tmp_path, name):
    source = reference / "networks" / name
    plain = tmp_path / "plain.bif"
    content = source.read_bytes()
    plain.write_bytes(gzip.decompress(content) if name.endswith(".gz") else content)
    assert_same_as_pyagrum(load(source), plain)


@pytest.mark.parametrize("name", HUGIN_FILES)
def test_published_hugin_files_agree_with_their_json_twins(reference, name):
    source = reference / "networks" / name
    assert_same_nodes(load(source), load(source.with_suffix(".json")), 1e-15)


@pytest.mark.parametrize("name", BIF_FILES + HUGIN_FILES)
def test_published_files_survive_a_round_trip_and_load_in_pyagrum(reference, tmp_path, name):
    network = load(reference / "networks" / name)
    discrete = all(network.sizes)
    for suffix in [".net", ".bif"] if discrete else [".net"]:
        path = tmp_path / f"copy{suffix}"
        save(network, path)
        assert_same_nodes(load(path), network)
        if discrete:
            assert_same_as_pyagrum(network, path, by_position=True)


@pytest.mark.parametrize("suffix", [".bif", ".net"])
def test_awkward_names_come_back_and_pyagrum_takes_the_file(tmp_path, suffix):
    network, path = awkward_discrete(), tmp_path / f"model{suffix}"
    save(network, path)
    assert_same_nodes(load(path), network)
    assert_same_as_pyagrum(network, path, by_position=True)


@pytest.mark.parametrize("suffix", [".bif", ".net"])
def test_reads_what_pyagrum_writes(tmp_path, suffix):
    pyagrum.initRandom(1)
    path = tmp_path / f"model{suffix}"
    pyagrum.saveBN(pyagrum.fastBN("a{x|y}->c[3]<-b[1,4];c->d"), str(path))
    assert_same_as_pyagrum(load(path), path)


@pytest.mark.parametrize("name", ["m.BIF", "m.Net.GZ", "m.bif.gz", "m.JSON.gz"])
def test_extensions_may_be_in_any_case_and_gzipped(tmp_path, name):
    save(awkward_discrete(), tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(b"\x1f\x8b") == name.lower().endswith(".gz")
    assert_same_nodes(load(tmp_path / name), awkward_discrete())


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", ""),
        (COAT_ROWS, "table 0.1 0.2 0.3 0.9 0.8 0.7;"),
        (COAT_ROWS, "(BB) .3 .7; default 2e-1, 8E-1; (AA) 0.1, /* ; */ 0.9; // (AB) 1, 0;"),
        ("coat | snp", '"coat" "snp"'),
        ("{ AA, AB, BB };", '{"AA" "AB" "BB"}; property source = http://a/b; property "x;y";'),
        ("[ 3 ] { AA, AB, BB }", "[3]{AA AB\nBB}"),
        ("unknown {", '"two words" { property version 1.0;'),
        ("\n", "\r\n"),
        ("network", "\ufeffnetwork"),
    ],
)
def test_bif_dialects(loaded, old, new):
    coat = loaded(BIF.replace(old, new), ".bif")["coat"]
    assert coat.table.tolist() == [[0.1, 0.9], [0.2, 0.8], [0.3, 0.7]]


def test_a_bif_table_lists_the_child_slowest_and_the_last_parent_fastest(loaded, tmp_path):
    text = BIF + "variable ill { type discrete [2] { y, n }; }\nprobability (ill | snp, coat) "
    network = loaded(text + "{ table 0.1 0.2 0.3 0.4 0.5 0.6 0.9 0.8 0.7 0.6 0.5 0.4; }", ".bif")
    assert network["ill"].table[:, 0].tolist() == [0.1, 0.2, 0.3, 0.4, 0.5, 0.6]
    assert_same_as_pyagrum(network, tmp_path / "model.bif")


def test_bnlearn_leaves_spaces_and_signs_in_bif_names(loaded):
    text = BIF.replace("AA", "no call").replace("AB", "+/-").replace("snp", "rs 1.x-2")
    network = loaded(text, ".bif")
    assert network["rs 1.x-2"].states == ("no call", "+/-", "BB")
    assert network["coat"].table[:, 0].tolist() == [0.1, 0.2, 0.3]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.1, 0.9;", "0.1, 0.9", r"line 15: '\(AB\)"),
        ("variable coat", "varible coat", "line 6: 'varible"),
        ("0.8;\n}", "0.8;", "line 15: the file ends"),
        ("[ 3 ]", "[ 4 ]", "line 4: snp announces 4 states, but lists 3"),
        ("dark, pale", "dark, dark", "line 6: coat lists a state more than once"),
        ("variable coat", "variable snp", "line 6: snp is declared a second time"),
        ("| snp", "| snip", "line 12: There is no node 'snip'.*Did you mean 'snp'"),
        ("| snp", "| coat", "line 12: .*more than once"),
        ("(AB)", "(AC)", "line 15: There is no state 'AC' in snp"),
        ("(AB)", "(AA)", r"line 15: coat already has probabilities for \(AA\)"),
        ("(AB)", "(AB, AA)", "line 15: .*must name 1 state"),
        ("(AB) 0.2, 0.8;", "", r"line 12: coat has no probabilities for \(AB\)"),
        ("0.2, 0.8", "0.2, 0.3, 0.5", "line 15: coat needs 2 probabilities here, not 3"),
        ("0.2, 0.8", "0.2,\n0.8.1", "line 16: .*'0.8.1'"),
        ("0.2, 0.8", "0.2, 0.3", "line 12: Row 2 of the table of coat is 0.2, 0.3"),
        ("0.25, 0.5, 0.25", "-0.25, 1, 0.25", "line 9: .*snp.*negative"),
        ("probability ( snp ) {\n  table 0.25, 0.5, 0.25;\n}", "", "line 3: snp has no distrib"),
        ("( snp ) {\n  table", "( snp | coat ) { default", "cycle: snp -> coat -> snp"),
        (BIF, "", "no nodes"),
    ],
)
def test_bif_errors_give_the_line(loaded, old, new, message):
    with pytest.raises(InputError, match=message):
        loaded(BIF.replace(old, new), ".bif")


@pytest.mark.parametrize("wrapper", ["{}", "class Mouse {{ inputs = (); {} }}"])
def test_hugin_means_are_linear_expressions(loaded, wrapper):
    mass = loaded(wrapper.format(HUGIN), ".net")["mass"]
    assert (mass.discrete_parents, mass.continuous_parents) == (("snp",), ("fat",))
    assert mass.intercepts.tolist() == [3, -1.9]
    assert mass.coefficients.tolist() == [[-0.5], [-1]]
    assert mass.variances.tolist() == [0.25, 4]


@pytest.mark.parametrize(
    ("attributes", "states"),
    [
        ('states = ("" ""); subtype = number; state_values = (0 2.5);', ("0", "2.5")),
        ('states = ("" ""); subtype = interval; state_values = (0 1 5);', ("0 - 1", "1 - 5")),
        ('subtype = boolean; states = ("" "");', ("false", "true")),
        (r'states = ("a \"b\"" % first' + '\n "c\\\\");', ('a "b"', "c\\")),
    ],
)
def test_hugin_states(loaded, attributes, states):
    network = loaded(HUGIN.replace('states = ("AA" "AB");', attributes), ".net")
    assert network["snp"].states == states


def test_hugin_weights_are_scaled_with_a_warning(loaded, caplog):
    text = HUGIN.replace("data = (0.4 0.6);", "model_data = (if (a == 1, 2, 3)); data = (1 3);")
    assert loaded(text, ".net")["snp"].table.tolist() == [[0.25, 0.75]]
    assert "line 5: the rows of snp do not sum to 1" in caplog.text


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("(0.4 0.6);", "(0.4 0.6)", "line 5: '}'"),
        ("(0.4 0.6)", "(0.4 0.3 0.3)", "line 5: snp needs 2 probabilities, not 3"),
        ("(0.4 0.6)", "(-0.4 1.4)", "line 5: snp has a negative"),
        ("(0.4 0.6)", "(0 0)", "line 5: Row 1 of the table of snp"),
        ("(0.4 0.6)", "normal(0, 1)", "line 5: The data of snp must consist of probabilities"),
        ("data = (0.4 0.6);", "", "line 5: The potential of snp has no `data`"),
        ("potential (snp)", "potential (snp | fat)", "line 5: snp is discrete"),
        ("normal(1, 2)", "normal(1, -2)", "line 6: fat has a negative variance"),
        ("normal(1, 2)", "(normal(1, 2) normal(1, 2))", "line 6: fat needs 1 normal, not 2"),
        ("0.5 * fat", "0.5 * snp", "line 8: The mean of mass"),
        ("0.5 * fat", "fat * fat", "line 8: The mean of mass"),
        ("3 - 0.5", "3 0.5", "line 8: The mean of mass"),
        ("node snp", "decision snp", "line 2: snp is a decision node"),
        ('states = ("AA" "AB");', "", "line 2: snp has no states"),
    ],
)
def test_hugin_errors_give_the_line(loaded, old, new, message):
    with pytest.raises(InputError, match=message):
        loaded(HUGIN.replace(old, new), ".net")


def test_shifts_become_one_regression_per_combination(tmp_path):
    save(mixed(), tmp_path / "model.net")
    before, after = mixed()["weight (g)"], load(tmp_path / "model.net")["weight (g)"]
    assert after.parents == ("sex", "Q2", "Q 1", "e5", "Il-6")
    for row, (sex, q2, q1) in enumerate(itertools.product(range(2), range(2), range(3))):
        mean = before.intercepts[sex] + before.shifts["Q2"][q2] + before.shifts["Q 1"][q1]
        assert after.intercepts[row] == mean
        assert after.coefficients[row].tolist() == before.coefficients[sex].tolist()
        assert after.variances[row] == before.variances[sex]


def test_too_many_shifts_are_refused_before_they_are_expanded(tmp_path):
    snps = [DiscreteNode(f"Q{i}", ("a", "b"), (), np.full((1, 2), 0.5)) for i in range(70)]
    shifts = {snp.name: np.arange(2.0) for snp in snps}
    height = GaussianNode("height", (), (), np.ones(1), np.ones((1, 0)), np.ones(1), shifts)
    with pytest.raises(InputError, match=r"height.*Use \.json"):
        save(checked([*snps, height]), tmp_path / "model.net")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("parents", "children", "message"), [(60, 1, "The table of c0"), (25, 9, "With c1, the tables")]
)
def test_huge_tables_are_refused_before_they_are_made(loaded, parents, children, message):
    roots, leaves = [f"p{i}" for i in range(parents)], [f"c{i}" for i in range(children)]
    lines = [f"variable {name} {{ type discrete [2] {{ a, b }}; }}" for name in roots + leaves]
    families = roots + [f"{leaf} | {', '.join(roots)}" for leaf in leaves]
    lines += [f"probability ({family}) {{ default 0.5, 0.5; }}" for family in families]
    with pytest.raises(InputError, match=message):
        loaded("\n".join(lines), ".bif")


def test_saving_says_what_the_format_drops(tmp_path, caplog):
    save(with_everything(), tmp_path / "model.json")
    assert not caplog.text
    save(with_everything(), tmp_path / "model.net")
    for part in ("ensemble", "direction of 1 edge", "transform of 3 nodes", "strengths"):
        assert part in caplog.text


def test_bif_refuses_continuous_nodes(tmp_path):
    with pytest.raises(InputError, match=r"continuous nodes \(Il-6, e5, weight"):
        save(mixed(), tmp_path / "model.bif")


def test_a_json_model_loads_without_the_parser_library(tmp_path):
    save(mixed(), tmp_path / "model.json")
    code = "import sys, traitnet; traitnet.load(sys.argv[1]); assert 'lark' not in sys.modules"
    subprocess.run([sys.executable, "-c", code, tmp_path / "model.json"], check=True)


@pytest.mark.parametrize(
    ("options", "label"),
    [
        ({}, "x (transformed, not in its own units)"),
        ({"log": "x"}, "x (log)"),
        ({"as_is": "x"}, "x"),
    ],
)
def test_a_hugin_label_says_when_a_node_is_on_another_scale(options, label, tmp_path):
    x, y = np.random.default_rng(0).normal(size=(2, 300))
    save(tn.learn(pd.DataFrame({"x": np.exp(x), "y": x + y}), **options), tmp_path / "m.net")
    labels = re.findall('label = "(.*)"', (tmp_path / "m.net").read_text())
    assert sorted(labels) == [label, "y"]
    assert sorted(load(tmp_path / "m.net").names) == ["x", "y"]
