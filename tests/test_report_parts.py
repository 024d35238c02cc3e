"""What goes into a report, without a browser."""

import numpy as np
import pandas as pd
import pytest
from browsing import content_of, unpacked
from drawn import pathway, ranking, trait

import traitnet as tn
from traitnet.network.checks import checked
from traitnet.reports import sliders
from traitnet.reports.curves import encoded, polynomials
from traitnet.reports.settings import used_settings


def study_in(file):
    found = unpacked(content_of(file)["study"])
    return {name: pd.DataFrame(found[name]) for name in ("peaks", "pairs", "drivers")}


@pytest.fixture(scope="module")
def results():
    data, truth = tn.simulate("cross", traits=5)
    return tn.scan(data), tn.mediate(data), truth


def test_a_straight_line_takes_two_numbers():
    levels = np.log(np.linspace(1, 9, 21))
    basis = polynomials(levels)
    np.testing.assert_allclose(basis @ basis.T, np.eye(21), atol=1e-12)
    assert len(encoded(1e6 * np.outer(levels - 1, [1, -3.0]), basis, 1)["terms"]) == 2


def test_a_file_keeps_to_its_room_when_the_first_sliders_are_small(tmp_path, monkeypatch):
    """Every other node has no edges, and those alone are in the trial."""
    nodes = [trait(f"X{i}", *[f"X{i - 2}"] * (i % 2 and i > 1)) for i in range(40)]
    network, file = tn.Network(tuple(nodes)), tmp_path / "report.html"
    tn.report(network, file)
    finest = sum(map(len, content_of(file)["sliders"]))
    monkeypatch.setattr(sliders, "MOST_SLIDER_BYTES", 0.8 * finest)
    tn.report(network, file)
    assert sum(map(len, content_of(file)["sliders"])) <= 0.92 * finest


def test_past_the_limit_the_busiest_nodes_get_sliders(tmp_path, monkeypatch):
    monkeypatch.setattr(sliders, "_MOST_PAIRS", 6)
    tn.report(pathway(), tmp_path / "report.html")
    assert content_of(tmp_path / "report.html")["sources"] == [pathway().index("A")]
    with pytest.raises(tn.InputError, match="sliders for up to 1"):
        tn.report(pathway(), tmp_path / "report.html", sources=["Up", "Down"])


@pytest.mark.parametrize("extension", ["tsv", "csv", "json", "xlsx", "parquet"])
def test_saved_results_give_the_page_of_the_results_themselves(run, tmp_path, results, extension):
    names = f"pairs.{extension}", "model.json", f"scan.{extension}"
    files = [tmp_path / name for name in names]
    for result, file in zip((results[1], results[2], results[0]), files, strict=True):
        tn.save(result, file)
    assert run("report", *files, "-o", tmp_path / "files.html").status == 0
    tn.report(results[:2], tmp_path / "objects.html")
    found, expected = (study_in(tmp_path / f"{name}.html") for name in ("files", "objects"))
    assert len(expected["pairs"]) == len(results[1].table) > 0
    assert len(expected["peaks"]) == len(results[0].table)
    for name, table in expected.items():
        pd.testing.assert_frame_equal(found[name], table)


def test_a_mediator_goes_with_the_peak_that_it_explains(tmp_path):
    rows = [("T", "a", "1", 10), ("T", "b", "1", 90), ("T", "c", "2", 5), ("S", "d", "1", 80)]
    scan = pd.DataFrame(rows, columns=["trait", "marker", "chromosome", "position"])
    scan.loc[4] = "S", "e", "3", 80
    markers = ["a", "d", "e c", "e", "unknown"]
    pairs = pd.DataFrame({"source": "S", "target": "T", "marker": markers, "probability": 0.5})
    tn.report([scan.assign(lod=5, significant=True), pairs], tmp_path / "report.html")
    found = study_in(tmp_path / "report.html")
    explained = found["peaks"]["marker"].reindex(found["pairs"]["peak"]).fillna("")
    assert explained.tolist() == ["a", "b", "c", "", ""]


def test_no_other_column_reaches_the_page(tmp_path, results):
    tn.report(results[0].table.assign(carrier="mouse-7"), tmp_path / "report.html")
    assert "mouse-7" not in f"{study_in(tmp_path / 'report.html')['peaks'].to_dict()}"
    assert "mouse-7" not in (tmp_path / "report.html").read_text("utf-8")


def test_results_without_rows(tmp_path, results):
    tn.report([result.table[:0] for result in results[:2]], tmp_path / "report.html")
    assert all(table.empty for table in study_in(tmp_path / "report.html").values())


@pytest.mark.parametrize(
    ("make", "options", "message"),
    [
        (lambda _: [], {}, "nothing to report"),
        (lambda _: [pathway(), pathway()], {}, "one model"),
        (lambda found: [ranking(), found[0]], {}, "Give it alone"),
        (lambda _: pd.DataFrame({"id": ["a"], "risk": [0.1]}), {}, "with the columns id"),
        (lambda _: tn.perturb(pathway()), {}, "Cannot report on a"),
        (lambda found: found[0].table.assign(lod="high"), {}, "Row 1 .* 'high' as its lod"),
        (lambda found: found[0], {"sources": "A"}, "not on tables alone"),
    ],
)
def test_what_cannot_be_reported(tmp_path, results, make, options, message):
    with pytest.raises(tn.InputError, match=message):
        tn.report(make(results), tmp_path / "report.html", **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "listed", "unlisted"),
    [
        ({"method": "pc"}, {"alphas", "test"}, {"chains", "search width", "bootstrap"}),
        ({"method": "tabu", "score": "bge"}, {"search width", "score iss"}, {"score penalty"}),
    ],
)
def test_settings_follow_the_method(options, listed, unlisted):
    data = tn.sample(checked([trait("A"), trait("B", "A")]), 100)
    terms = used_settings(tn.learn(data, **options)).keys()
    assert listed <= terms
    assert not unlisted & terms
