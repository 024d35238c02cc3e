"""Founder probabilities: computed from calls, or given."""

import itertools
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from breeding import FOUNDERS, breed
from numpy.testing import assert_allclose

import traitnet as tn
from traitnet._core.errors import InputError
from traitnet.genetics.founders.markov import Chain, posteriors

QTL2 = Path(__file__).parent / "data" / "founders"
DESIGNS = [*FOUNDERS, "f2", "bc", "ail", "riself", "risib", "dh"]
EXACT = ("f2", "bc", "dh", "riself", "risib", "riself4", "risib4", "risib8")


def loci(data):
    return {v.name: x for v, x in zip(data.variables, data.columns, strict=True) if v.founders}


def plain_posteriors(chain, calls, individual):
    """Forward-backward with a full matrix over ordered copies, in logarithms."""
    shares, copies = chain.shares[:, individual], chain.founders.shape[1]
    states = list(itertools.product(range(len(shares)), repeat=copies))
    listed = [sorted(state) for state in chain.founders.tolist()]
    kinds = chain.kinds[:, [listed.index(sorted(state)) for state in states]]
    seen = chain.emissions[kinds, calls[:, individual, None]]
    steps = []
    for redraw in chain.redraws[:, individual]:
        one = (1 - redraw) * np.eye(len(shares)) + redraw * shares
        steps.append(np.kron(one, one) if copies == 2 else one)
    forward, backward = [shares[np.array(states)].prod(axis=1) * seen[0]], [np.ones(len(states))]
    for m, step in enumerate(steps):
        forward.append(forward[-1] / forward[-1].sum() @ step * seen[m + 1])
        backward.append(steps[-1 - m] @ (seen[-1 - m] * backward[-1] / backward[-1].sum()))
    joint = np.array(forward) * backward[::-1]
    dosages = np.eye(len(shares))[np.array(states)].mean(axis=1)
    return joint / joint.sum(axis=1, keepdims=True) @ dosages


@pytest.mark.parametrize(("founders", "copies"), [(2, 1), (19, 1), (2, 2), (8, 2)])
@pytest.mark.parametrize("markers", [1, 1500])
def test_the_kernel_matches_plain_forward_backward(founders, copies, markers):
    random, count = np.random.default_rng(founders), 70
    states = np.array([*itertools.combinations_with_replacement(range(founders), copies)])
    shares = random.dirichlet(np.ones(founders), count).T
    shares[:, 1] = np.append(0, shares[1:, 1]) / shares[1:, 1].sum()
    redraws = random.random((markers - 1, count)) ** 8
    kinds, emissions = random.integers(5, size=(markers, len(states))), random.random((5, 4)) ** 3
    chain = Chain(states, shares, redraws, kinds, emissions, states[:, [0, -1]])
    calls = random.integers(4, size=(markers, count))
    found = posteriors(chain, calls, founders)
    for i in (0, 1, 63, 69):  # the result is stored in single precision
        assert_allclose(found[:, :, i], plain_posteriors(chain, calls, i), rtol=2e-7, atol=1e-30)


@pytest.mark.parametrize("design", DESIGNS)
def test_probabilities_match_those_of_qtl2(design, tmp_path):
    ours = tn.read(breed(tmp_path, design).control, probabilities=True)
    theirs = tn.read(QTL2 / f"{design}.rds")
    assert theirs.samples == ours.samples
    assert loci(ours).keys() == loci(theirs).keys()
    # The order in which a line's eight founders were crossed is used on X only.
    tolerance = 1e-4 if design in EXACT else 0.04 if design in ("riself8", "ail3") else 0.006
    for variable in theirs.variables:
        assert_allclose(loci(ours)[variable.name], loci(theirs)[variable.name], atol=tolerance)
        assert len(ours.variables[ours.index(variable.name)].states) == len(variable.states)


@pytest.mark.parametrize("design", ["do", "risib8"])
def test_dense_markers_find_the_true_founders(design, tmp_path):
    bred = breed(tmp_path, design, count=40, markers=200, spacing=0.1)
    found = loci(tn.read(bred.control, probabilities=True))
    errors = [found[x] - np.eye(8)[bred.origins[x]].mean(axis=1) for x in found]
    assert np.abs(errors).sum(axis=2).mean() / 2 < 0.06


def test_reading_keeps_calls_unless_asked(tmp_path, run):
    control = breed(tmp_path, "do").control
    assert not loci(tn.read(control))
    assert "probabilities" not in run("inspect", control).out
    assert "probabilities of A, B, C" in run("inspect", control, "--probabilities").out


def test_markers_that_are_left_out_still_inform_the_rest(tmp_path):
    control = breed(tmp_path, "do").control
    whole = loci(tn.read(control, probabilities=True))
    some = loci(tn.read(control, probabilities=True, markers=["c1m3", "cXm1"]))
    assert list(some) == ["c1m3", "cXm1"]
    for name, column in some.items():
        assert_allclose(column, whole[name])


def test_a_plain_table_with_a_map_is_taken_for_what_it_shows(tmp_path):
    bred = breed(tmp_path, "f2", count=30)
    calls = pd.read_csv(tmp_path / "geno.csv").filter(regex="id|c1")
    positions = pd.read_csv(tmp_path / "gmap.csv").rename(columns={"pos": "cM"})
    found = loci(tn.read(calls, genotypes="c1*", map=positions, probabilities=True))
    declared = loci(tn.read(bred.control, probabilities=True))
    assert_allclose(found["c1m2"], declared["c1m2"])
    with pytest.raises(InputError, match="need a genetic map"):
        tn.read(calls, genotypes="c1*", probabilities=True)
    with pytest.raises(InputError, match="written by its parents"):
        tn.read(
            calls.assign(c1m0=["AG", "GG"] * 15), genotypes="c1*", map=positions, probabilities=True
        )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cross_info": {}}, "individual i0 needs its number of generations"),
        ({"crosstype": "dof1"}, "not known for the cross type dof1"),
        ({"crosstype": "magic19"}, "has 19 founders, but founder_geno gives 8"),
    ],
)
def test_an_incomplete_design_is_named_with_the_way_out(tmp_path, run, change, message):
    control = Path(breed(tmp_path, "do", count=30).control)
    control.write_text(json.dumps(json.loads(control.read_text()) | change))
    refused = run("scan", control)
    assert refused.status == 2
    assert message in refused.err
    assert "--no-probabilities" in refused.err
    assert run("scan", control, "--no-probabilities", "--permutations", "0").status == 0


def table_of(rows, labels="ABC", name="Q"):
    frame = pd.DataFrame(rows, columns=[f"{name}_{label}" for label in labels])
    return frame.assign(id=[f"i{i}" for i in range(len(frame))])


HALVES = [[0.5, 0.5, 0], [0, 0.48, 0.52], [1, 0, 0], [0.5, 0, 0.5]] * 5
LINES = [[0.9, 0.1, 0], [0, 1, 0], [0.5, 0, 0.5], [0, 0.02, 0.98]] * 5


@pytest.mark.parametrize("options", [{}, {"genotypes": "Q_*"}, {"genotypes": "Q"}])
@pytest.mark.parametrize(("rows", "states"), [(HALVES, 6), (LINES, 3)])
def test_a_column_for_each_founder_is_one_locus(rows, states, options):
    for scale in (1, 2):
        data = tn.read(table_of(scale * np.array(rows)), **options)
        assert [(v.name, len(v.states)) for v in data.variables] == [("Q", states)]
        assert_allclose(data.columns[0], rows, atol=1e-7)


def test_other_parts_of_a_whole_stay_columns():
    cells = table_of(LINES, ["Tcell", "Bcell", "other"], "share")
    assert not loci(tn.read(cells))
    assert not loci(tn.read(table_of(LINES), covariates="Q_*"))
    assert not loci(tn.read(table_of(np.eye(3)[[0, 1, 2] * 4])))
    assert list(loci(tn.read(cells, genotypes="share_*"))) == ["share"]


def test_a_row_that_does_not_add_up_is_named():
    with pytest.raises(InputError, match=r"0.5, 0.9, 0, which should sum to 1"):
        tn.read(table_of([*HALVES, [0.5, 0.9, 0]]))
    assert tn.read(table_of([*HALVES, [np.nan] * 3])).gaps(0).tolist() == [False] * 20 + [True]


@pytest.mark.parametrize("design", ["do", "magic19", "f2", "bc"])
def test_a_saved_dataset_keeps_its_loci(design, tmp_path):
    data = tn.read(breed(tmp_path, design).control, probabilities=True)
    tn.save(data, tmp_path / "saved.csv")
    again = tn.read(tmp_path / "saved.csv")
    assert again.variables == data.variables
    assert again.genome.loci == data.genome.loci
    assert_allclose(loci(again)["c1m4"], loci(data)["c1m4"], atol=3e-6)
    assert "c1m4" not in tn.read(tmp_path / "saved.csv", drop="c1m4").names


def test_given_probabilities_stand_in_for_the_calls_of_their_cross(tmp_path):
    data = tn.read(breed(tmp_path, "do").control, QTL2 / "do.rds")
    assert_allclose(loci(data)["c1m1"], loci(tn.read(QTL2 / "do.rds"))["c1m1"])
    assert data.genome.locus("c1m1").position > 0
    assert "y" in data.names


@pytest.mark.parametrize("rows", [slice(None), slice(1, None, 2)])
def test_a_backcross_may_be_to_either_parent(tmp_path, rows):
    declared = loci(tn.read(breed(tmp_path, "bc", count=40).control, probabilities=True))
    calls = pd.read_csv(tmp_path / "geno.csv").replace({"A": "BB", "H": "BA", "B": "AA"})
    calls = calls.assign(sex=["f", "m"] * 20)[rows]
    positions = pd.read_csv(tmp_path / "gmap.csv").rename(columns={"pos": "cM"})
    data = tn.read(calls, genotypes="c*", map=positions, probabilities=True)
    assert data.variables[data.index("cXm3")].founders == ("BB", "BA", "AA")
    for name in ("c1m3", "cXm3"):
        assert_allclose(loci(data)[name], declared[name][rows])


@pytest.mark.parametrize("sex", [{}, {"sex": "f"}])
def test_the_x_of_an_f2s_daughters_has_one_copy_that_varies(sex):
    """With no direction given, the calls show it."""
    calls = pd.DataFrame({"a": list("AHBA"), "x1": list("AHAH"), "x2": ["A", "H", None, None]})
    positions = pd.DataFrame({"marker": ["a", "x1", "x2"], "chr": list("1XX"), "cM": [0, 0, 20]})
    data = tn.read(calls.assign(**sex), genotypes="a,x*", map=positions, probabilities=True)
    crossed = (1 - np.exp(-0.4)) / 2
    changed = crossed * 0.998 + (1 - crossed) * 0.002
    expected = [[1 - changed, changed, 0], [changed, 1 - changed, 0]]
    assert_allclose(loci(data)["x2"][2:], expected, atol=1e-6)


def test_listerias_x_is_scanned_as_by_rqtl(reference):
    path = reference / "data" / "rqtl-listeria" / "listeria.csv"
    table = tn.scan(path, probabilities=True, permutations=0).table.set_index("chromosome")
    assert_allclose(table["lod"][["5", "X"]], [6.3730, 0.7314], atol=1e-3)
