from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from browsing import Reader, chromium, content_of, unpacked
from drawn import AWKWARD, pathway, ranking, trait, unoriented, with_ensemble, with_outcome
from twins import random_network

import traitnet as tn
from traitnet.data.transforms import Transform
from traitnet.io.rankings import save_ranking
from traitnet.network.checks import checked
from traitnet.network.nodes import DiscreteNode
from traitnet.plotting.parts import colours
from traitnet.reports import sliders


@pytest.fixture(scope="module")
def context():
    with chromium() as context:
        yield context


@pytest.fixture
def reader(context):
    reader = Reader(context)
    yield reader
    reader.page.close()
    assert reader.problems == []


@pytest.fixture
def show(reader, tmp_path):
    def show(source, **options):
        tn.report(source, tmp_path / "report.html", threads=1, **options)
        return reader.open(tmp_path / "report.html")

    return show


@pytest.fixture(scope="module")
def genes():
    return ranking(["=1+1", *AWKWARD])


def rescaled():
    nodes = list(with_outcome().nodes)
    nodes[1] = replace(nodes[1], transform=Transform("log"))
    nodes[3] = replace(nodes[3], intercepts=np.array([1e9]))
    return checked(nodes)


@pytest.mark.parametrize(
    ("make", "experiments", "options"),
    [
        (with_ensemble, [("A", "given", 3), ("A", "do", 14), ("Q", "given", 1)], {}),
        (rescaled, [("A", "given", 17), ("Down", "given", 2), ("Disease", "given", 1)], {}),
        (unoriented, [("B", "do", 1)], {}),
        (pathway, [("Q", "given", 0), ("Up", "given", 9)], {"memory": 0, "draws": 2000}),
    ],
)
def test_the_sliders_numbers_are_those_of_perturb(reader, show, make, experiments, options):
    network = make()
    show(network, **options)
    for name, mode, stop in experiments:
        reader.choose(name, mode)
        value = reader.slide(stop)
        expected = tn.perturb(network, **{mode: {name: value}}, **options).table
        found = reader.table()
        for column in ("node", "state", "relation"):
            assert found[column].fillna("").tolist() == expected[column].fillna("").tolist()
        for column in {*found.columns[3:]} & {*expected.columns[3:]}:
            np.testing.assert_allclose(found[column], expected[column], 1e-6, 1e-9, err_msg=column)
        assert set(expected) == set(found)
        changes = [own["after"] - own["before"] for own in (found, expected)]
        np.testing.assert_allclose(*changes, atol=1e-5)


def test_the_picture_and_the_table_follow_the_slider(reader, show):
    network = with_ensemble()
    page = show(network)
    reader.node("Up").click()
    reader.settled()
    low = reader.fill("A")
    value = reader.slide(page.get_attribute("#slider", "max"))
    row = tn.perturb(network, {"Up": value}).table.set_index("node").loc["A"]
    cells = next(cells for cells in reader.rows("#effects") if cells[0] == "A")
    assert cells[2] == f"{row.after:.2f}"
    assert f"{row.change_low:+.2f} to {row.change_high:+.2f}" in cells[3]
    assert cells[5] == f"{row.jsi:+.2f}"
    assert reader.node("A").locator("text").last.text_content() == f"{row.after - row.before:+.3g}"
    (red, _, blue), (less_red, _, more_blue) = (
        bytes.fromhex(c[1:]) for c in (reader.fill("A"), low)
    )
    assert red > blue
    assert less_red < more_blue
    assert [reader.fill(name) for name in ("Up", "Apart")] == [colours.OBSERVED, colours.WHITE]

    page.check("[value=do]")
    assert reader.settled().inner_text("#finding") == f"Setting Up to {value}"
    assert [reader.fill(name) for name in ("Up", "A")] == [colours.SET, colours.WHITE]
    assert "cut by the intervention" in page.inner_text("#legend")


def test_an_effect_that_depends_on_directions_has_a_range(reader, show):
    page = show(unoriented())
    reader.choose("B", "do")
    assert reader.node("C").locator("ellipse").get_attribute("stroke") == colours.DOUBT
    assert "cannot orient" in page.inner_text("#notes")
    assert all(" to " in cells[3] for cells in reader.rows("#effects"))


def test_it_works_by_keyboard(reader, show):
    page = show(pathway())
    press, place = page.keyboard.press, lambda: reader.node("A").bounding_box()
    for _ in range(7):  # the link, the search, the views, three buttons, and the picture
        press("Tab")
    start = place()
    press("ArrowRight")
    assert place()["x"] < start["x"]
    press("+")
    assert place()["width"] > start["width"]
    press("0")
    assert place() == start
    for key in ("Tab", "ArrowUp", "Enter"):
        press(key)
    assert reader.settled().inner_text("#finding") == "Observing Q = AA"
    press("ArrowRight")
    assert page.inner_text("#finding") == "Observing Q = AB"
    for key in ("Shift+Tab", "ArrowRight"):
        press(key)
    assert reader.settled().inner_text("#finding") == "Setting Q to AB"


def test_dragging_pans_and_edges_are_filtered_by_support(reader, show):
    network = with_ensemble()
    bare = checked([*network.nodes[:4], trait("Still"), trait("Apart")])
    members = (*network.ensemble.members, bare)
    page = show(replace(network, ensemble=replace(network.ensemble, members=members)))
    start, title = reader.node("Up").bounding_box(), page.inner_text("#finding")
    reader.node("Up").drag_to(reader.node("Q"))
    assert reader.node("Up").bounding_box()["y"] < start["y"]
    assert page.inner_text("#finding") == title
    for least, shown in (("0.75", 4), ("0.8", 3)):
        page.fill("#least", least)
        assert page.locator(".edge:not([display])").count() == shown


def test_names_are_text_in_the_page_and_in_downloads(reader, show):
    odd = DiscreteNode("=1+1", ("<!--", '+/+,"'), (), np.array([[0.5, 0.5]]))
    network = checked([odd, *pathway(*AWKWARD).nodes])
    page = show(replace(network, provenance={"settings": {"<i>": "</dd><b>$title"}}))
    reader.choose("$x_$")
    for name in [*AWKWARD, "=1+1"]:
        assert reader.node(name).locator("text").first.text_content() == name
    assert set(AWKWARD[1:3]) <= {cells[0] for cells in reader.rows("#effects")}
    assert "</dd><b>$title" in page.inner_text("#about")
    table = reader.table()
    assert table.loc[1, ["node", "state"]].tolist() == ["'=1+1", "'+/+,\""]
    assert set(AWKWARD) <= set(table["node"])
    picture = ElementTree.parse(reader.download("Picture (SVG)")).getroot()
    assert {*AWKWARD, "observed"} <= set(picture.itertext())
    assert reader.download("Picture (PNG)").read_bytes().startswith(b"\x89PNG")


def test_a_large_network_has_close_ups_and_can_be_searched(reader, show):
    network = checked([trait("X0"), *(trait(f"X{i}", f"X{i // 3}") for i in range(1, 250))])
    page = show(network, sources=["X2", "X7"])
    assert "sliders for 2 of the 250 nodes" in page.inner_text("#limits")
    page.check("[value=moved]")
    assert "Showing 16 of 250" in page.inner_text("#shown")
    page.fill("#search", "x200")
    assert [cells[0] for cells in reader.rows("#effects")] == ["X200"]
    page.keyboard.press("Escape")
    assert len(reader.rows("#effects")) == 60
    page.fill("#search", "x200")
    page.press("#search", "Enter")
    assert "X200 has no slider" in reader.settled().inner_text("#notes")
    assert [cells[0].split() for cells in reader.rows("#links")] == [["←", "X66"]]
    assert page.locator(".node").count() == 2
    page.check("[value=whole]")
    boxes = page.locator(".node").evaluate_all("all => all.map(n => n.getBoundingClientRect())")
    x, y, width, height = (np.array([b[k] for b in boxes]) for k in ("x", "y", "width", "height"))
    overlaps = (abs(x - x[:, None]) < width) & (abs(y - y[:, None]) < height)
    assert overlaps.sum() == len(boxes) == 250


def test_a_single_node_with_an_impossible_state(reader, show):
    page = show(checked([DiscreteNode("Q", ("AA", "AB"), (), np.array([[0.0, 1.0]]))]))
    assert page.inner_text("#finding") == "Observing Q = AB"
    assert "not recorded in the model" in page.inner_text("#about")


def test_the_report_on_genes(reader, show, genes):
    page = show(genes)
    assert [cells[1] for cells in reader.rows("#genes")] == genes.table["gene"].tolist()
    page.focus("#search")
    page.keyboard.type("=1")
    page.keyboard.press("Enter")
    own = genes.variants[genes.variants["gene"] == "=1+1"]
    assert page.inner_text("#evidence h2") == "=1+1"
    assert [cells[0] for cells in reader.rows("#evidence")] == own["variant"].tolist()
    page.fill("#search", "")
    page.get_by_role("button", name="Cases").click()
    assert reader.rows("#genes")[0][6] == str(genes.table["carriers_cases"].max())
    page.locator("#genes tbody button").first.press("ArrowDown")
    assert page.inner_text("#evidence h2") == reader.rows("#genes")[1][1]
    saved = reader.table("Genes (CSV)")
    np.testing.assert_allclose(saved["pip"], genes.table["pip"])
    assert "'=1+1" in saved["gene"].tolist()
    assert "patient-0" in show(genes, samples=True).inner_text("#evidence")


def test_a_long_gene_name_leaves_the_evidence_in_view(show, genes):
    table = genes.table.copy()
    table.loc[0, ["gene", "mechanism"]] = "long" * 20, "coding + high expression"
    table.loc[0, ["outliers_cases", "outliers_controls"]] = 15, 3
    variants = genes.variants.assign(gene="long" * 20, minor_allele="ref")
    page = show(replace(genes, table=table, variants=variants))
    page.set_viewport_size({"width": 1366, "height": 768})
    assert page.eval_on_selector("#ranking", "x => x.scrollWidth <= x.clientWidth")
    for words in ("High outliers in cases", "15 of 150", "3 of 150", "reference allele counted"):
        assert words in page.inner_text("#evidence")


def test_patients_stay_out_unless_asked_for(run, genes, tmp_path):
    result, file = tmp_path / "result.json", tmp_path / "report.html"
    dropped = genes.dropped.assign(examples="patient-299")
    save_ranking(replace(genes, dropped=dropped), result, patients=True)
    for options in ([], ["--samples"]):
        assert run("report", result, "-o", file, *options).status == 0
        content = content_of(file)
        inside = [unpacked(text) for text in (content["tables"], *content["downloads"].values())]
        assert ("patient-" in f"{inside}{file.read_text(encoding='utf-8')}") == bool(options)
    save_ranking(genes, result)
    assert "--with-patients" in run("report", result, "-o", file, "--samples").error


def test_twenty_nodes_are_small_and_repeatable(tmp_path):
    network, files = random_network(0, 4, 16, "additive"), [tmp_path / f"{n}.html" for n in "ab"]
    for threads, file in enumerate(files, 1):
        tn.report(network, file, threads=threads)
    assert files[0].read_bytes() == files[1].read_bytes()
    assert files[0].stat().st_size < 1e6


def test_a_long_wait_is_foretold_and_changes_no_answer(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(sliders, "_FEWEST_TASKS", 2)
    caplog.set_level("INFO", "traitnet")
    for limit in (np.inf, -1):
        assert "quicker" not in caplog.text
        monkeypatch.setattr(sliders, "_LONG_WAIT", limit)
        tn.report(with_ensemble(), tmp_path / f"{limit}.html")
    assert "give fewer `members` or `sources`" in caplog.text
    assert content_of(tmp_path / "inf.html") == content_of(tmp_path / "-1.html")


def test_no_members_are_said_to_give_no_intervals(tmp_path):
    tn.report(with_ensemble(), tmp_path / "report.html", members=0)
    (limit,) = content_of(tmp_path / "report.html")["limits"]
    assert "no intervals" in limit


def test_limits_are_kept_and_stated(tmp_path, monkeypatch):
    monkeypatch.setattr(sliders, "MOST_SLIDER_BYTES", 100)
    tn.report(with_ensemble(), tmp_path / "report.html", sources="A", members=2)
    content = content_of(tmp_path / "report.html")
    assert "2 of the ensemble's 3 networks" in content["limits"][1]
    assert "kept to about 0.01 SD" in content["limits"][2]
    assert 3 <= len(unpacked(content["sliders"][0])["values"]) <= 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o model.json", "Cannot save a report as model.json"),
        ("-o report.pdf", "End the name in .html"),
        ("-o nowhere/a.html", "no folder nowhere"),
        ("--sources Dwn", "Did you mean 'Down'"),
        ("--samples", "for a report on genes"),
        ("--sd 0", "--sd is 0"),
    ],
)
def test_a_bad_request_writes_nothing(run, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    tn.save(pathway(), "model.json")
    assert message in run("report", "model.json", *options.split()).error
    assert [file.name for file in tmp_path.iterdir()] == ["model.json"]


def test_a_report_is_not_written_over_its_model(run, tmp_path):
    tn.save(pathway(), tmp_path / "model.json")
    (tmp_path / "link.html").symlink_to(tmp_path / "model.json")
    before = (tmp_path / "model.json").read_bytes()
    assert (
        "write over" in run("report", tmp_path / "model.json", "-o", tmp_path / "link.html").error
    )
    assert (tmp_path / "model.json").read_bytes() == before
