"""A real panel has markers with one carrier, and markers with a third allele."""

import pytest
from numpy.testing import assert_allclose
from test_learning_relatives import MARKERS, QTL, families

import traitnet as tn
from traitnet._core.errors import InputError

BASES = {"AA": "AA", "AB": "AG", "BB": "GG"}
LONE = "chr3_21000000"


@pytest.fixture(scope="module")
def table():
    return families(0, traits=2)[0].replace(BASES)


@pytest.fixture(scope="module")
def network(table):
    return tn.learn(table)


def test_a_marker_with_one_carrier_is_no_qtl_and_has_no_weight(table):
    table = table.assign(**{LONE: ["AG", *["AA"] * 399]})
    table.loc[0, "b"] += 9
    network = tn.learn(table, as_is="*")
    assert QTL in network.names
    assert LONE not in network.names
    assert {marker.name for marker in network.polygenic.scores.markers} == set(MARKERS)


def test_a_scores_marker_with_a_third_allele_is_left_out(table, network):
    new, marker = table[["id", *MARKERS]][:30], MARKERS[1]
    expected = tn.predict(network, new.drop(columns=marker), target="a")
    calls = ["AT", "AA"] * 15
    found = tn.predict(network, new.assign(**{marker: calls}), target="a")
    assert_allclose(found["mean"], expected["mean"])


def test_the_wrong_strand_is_still_refused(table, network):
    new = table[["id", *MARKERS[100:]]][:30].replace({"AA": "TT", "AG": "TC", "GG": "CC"})
    with pytest.raises(InputError, match="strand"):
        tn.predict(network, new, target="a")


def test_an_allele_that_a_file_lists_and_nobody_has_is_ignored(table, network, tmp_path):
    new = table[["id", *MARKERS]][:1]
    rows = [f"rs#\talleles\tchrom\tpos\t{new['id'][0]}"]
    for marker in MARKERS:
        call, place = new[marker][0], marker[3:].replace("_", "\t")
        rows.append(f"{marker}\t{call[0]}/T\t{place}\t{call}")
    (path := tmp_path / "new.hmp.txt").write_text("\n".join(rows) + "\n")
    expected = tn.predict(network, new, target="a")
    assert_allclose(tn.predict(network, path, target="a")["mean"], expected["mean"])
