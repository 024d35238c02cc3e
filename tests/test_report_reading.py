"""What a reader of the report sees and does, in Chromium and in Firefox."""

import io
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from browsing import ChromiumTab, Tab, chromium
from drawn import AWKWARD, pathway, ranking, trait, unoriented, with_ensemble, words
from firefox import FirefoxTab, firefox

import traitnet as tn
from traitnet.data.founders import pair_names
from traitnet.data.genome import Locus
from traitnet.data.scores import MarkerScores, ScoredMarker
from traitnet.data.transforms import Transform
from traitnet.network.checks import checked
from traitnet.network.hidden import HiddenCause
from traitnet.network.network import EdgeEffect, Ensemble
from traitnet.network.nodes import DiscreteNode, OrderedNode
from traitnet.plotting.parts import colours
from traitnet.reports import sliders

WIDE, PHONE = (1280, 800), (390, 800)


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def new_tab(request):
    start, kind = {"chromium": (chromium, ChromiumTab), "firefox": (firefox, FirefoxTab)}[
        request.param
    ]
    with start() as browser:
        yield lambda: kind(browser)


@pytest.fixture
def tab(new_tab):
    browser = new_tab()
    browser.resize(*WIDE)
    yield Tab(browser)
    browser.close()
    assert browser.problems == []


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """The address of the report on what a function makes, which is written once."""
    folder, made = tmp_path_factory.mktemp("reports"), {}

    def written(make):
        if make not in made:
            made[make] = folder / f"{make.__name__}.html"
            tn.report(make(), made[make], threads=1)
        return made[make].as_uri()

    return written


def large():
    """Gene0 has 11 parents and 40 children, and the others descend from those."""
    roots = [trait(f"Cause{i}", locus="Q") for i in range(11)]
    hub = trait("Gene0", *(root.name for root in roots), slope=0.2)
    rest = [trait(f"Gene{i}", f"Gene{(i > 40) * (i // 3)}") for i in range(1, 108)]
    return checked([pathway().nodes[0], *roots, hub, *rest])


def disputed():
    """In three networks of five, Up is a cause of A; and in one, of Apart."""
    nodes = pathway().nodes
    turned = tn.Network((nodes[0], trait("A", "Up", locus="Q"), trait("Up"), *nodes[3:]))
    further = checked([*nodes[:5], trait("Apart", "Up")])
    members = (turned, turned, turned, further, pathway())
    return replace(pathway(), ensemble=Ensemble("bootstrap", members))


def varied():
    """An outcome, a logged trait, a placed marker, a confounder and a factor."""
    nodes = list(pathway().nodes)
    nodes[3] = replace(nodes[3], transform=Transform("log"))
    nodes[5] = trait("Age", "A", slope=12)
    liability = replace(trait("Disease", "Up", slope=0.4), intercepts=np.array([-1.5]))
    effects = {
        ("Up", "Disease"): EdgeEffect(0.4, 0.05, "unit", None),
        ("Q", "A"): EdgeEffect(3, 0.1, "allele", "B"),
    }
    hidden = (
        HiddenCause("H1", "confounder", {"Up": 0.5, "Still": 0.5}),
        HiddenCause("H2", "factor", {"Down": 0.3, "Age": 0.4}),
    )
    network = checked([*nodes, OrderedNode.over(liability, ("control", "case"))])
    return replace(
        network, effects=effects, hidden=hidden, loci={"Q": Locus("3", 81_832_000, "bp")}
    )


def table_of(tab):
    text = dict.fromkeys(["node", "state"], str)
    return pd.read_csv(io.StringIO(tab.saved("Table")), dtype=text)


def fills(tab):
    return dict(
        tab.each(".node", "[e.ariaLabel, e.querySelector('.outline').getAttribute('fill')]")
    )


def warmth(fill):
    red, _, blue = bytes.fromhex(fill[1:])
    return red - blue


def assert_nothing_is_cut_off(tab, width):
    assert tab.each("html", "e.scrollWidth") <= [width]
    assert not any(tab.each(".scroll, .card", "e.scrollWidth > e.clientWidth && e.clientWidth > 0"))


def test_any_gene_of_a_large_network_can_be_asked(tab, written):
    tab.open(written(large))
    assert len(tab.each("#source option", "e.value")) == 1 + 120
    for name, mode in (("Gene37", "given"), ("Cause3", "do")):
        tab.find(name)
        tab.click(f"[name=mode][value={mode}]")
        value = tab.each("#slider", "e.getAttribute('aria-valuetext')")[0].replace("\u2212", "-")
        assert name in tab.text("#finding")
        expected, found = tn.perturb(large(), **{mode: {name: value}}).table, table_of(tab)
        for column in ("before", "after", "var_after", "jsi"):
            np.testing.assert_allclose(found[column], expected[column], 1e-6, 1e-7)


@pytest.mark.parametrize("window", [WIDE, PHONE])
@pytest.mark.parametrize("name", ["Gene0", "Gene20"])
def test_a_chosen_node_is_legible_with_all_its_neighbours(tab, written, window, name):
    tab.browser.resize(*window)
    tab.open(written(large) + "#node=Gene90&view=whole")
    tab.find(name)
    assert set(tab.nodes()) == {end for edge in large().edges if name in edge for end in edge}
    size = "e.querySelector('text').getAttribute('font-size') * e.getScreenCTM().a"
    assert min(tab.each(".node", size)) >= 10.5
    boxes, stage = pd.DataFrame(tab.boxes(".node .outline")), tab.boxes("#stage")[0]
    assert stage["left"] <= boxes["left"].min() < boxes["right"].max() <= stage["right"]
    assert stage["top"] <= boxes["top"].min() < boxes["bottom"].max() <= stage["bottom"]
    left, right, top, bottom = (
        boxes[side].to_numpy() for side in ("left", "right", "top", "bottom")
    )
    touching = (left < right[:, None]) & (top < bottom[:, None])
    assert (touching & touching.T).sum() == len(boxes)
    assert_nothing_is_cut_off(tab, window[0])


@pytest.mark.parametrize("window", [WIDE, PHONE])
def test_the_answer_comes_into_sight(tab, written, window):
    tab.browser.resize(*window)
    tab.open(written(large) + "#node=Gene20")
    tab.click("#links button", "Gene61")
    assert "Gene61" in tab.text("#finding")
    assert all(
        0 <= box["top"] < box["bottom"] <= 800 for box in tab.boxes("#finding, #slider, .node")
    )
    tab.click("[value=moved]")
    assert {"Gene61", "Gene20", "Gene0"} <= set(tab.nodes())
    assert min(tab.each(".node", "e.getScreenCTM().a")) > 1.15


@pytest.mark.parametrize("window", [WIDE, PHONE])
@pytest.mark.parametrize(
    ("make", "question"),
    [(disputed, "node=Up&mode=do"), (varied, "node=Up"), (unoriented, "node=B&mode=do")],
)
def test_no_column_is_cut_off(tab, written, window, make, question):
    tab.browser.resize(*window)
    tab.open(f"{written(make)}#{question}")
    assert tab.rows("#effects")
    assert_nothing_is_cut_off(tab, window[0])


def test_the_keyboard_is_a_few_presses_from_the_edges(tab, written):
    tab.open(written(large))
    tab.find("Gene20")
    assert len(tab.rows("#effects")) == 60
    tab.press("Tab", "Enter", "ArrowDown", "Enter")
    assert "Gene60" in tab.text("#finding")
    tab.press(*["Tab"] * 4)
    assert tab.each("#links :focus", "e.innerText") == ["←\xa0Gene20"]


def test_back_reload_and_a_link_restore_the_question(tab, written):
    def shown():
        controls = tab.each("#source, #slider, #least, :checked[name]", "e.value")
        return tab.text("#finding"), controls, tab.rows("#effects"), tab.nodes()

    tab.open(written(with_ensemble))
    tab.find("Up")
    observed = shown()
    tab.click("[name=mode][value=do]")
    tab.set("#slider", 17)
    tab.set("#least", 0.5)
    tab.click("header a")
    intervened, link = shown(), tab.address
    assert intervened[0].startswith("Setting Up to ")
    tab.browser.reload()
    tab.settle()
    assert shown() == intervened
    tab.open(written(unoriented))
    tab.browser.back()
    tab.settle()
    assert shown() == intervened
    tab.browser.back()
    tab.settle()
    assert shown() == observed
    tab.open(written(unoriented))
    tab.open(link)
    assert shown() == intervened


def test_an_address_that_does_not_fit_the_file(tab, written):
    tab.open(
        written(with_ensemble) + "#node=<b>Gone&mode=x&value=x&view=constructor&part=x&least=x"
    )
    assert "asks for <b>Gone" in tab.text("#notes")
    assert tab.text("#finding").startswith("Observing")
    assert tab.text("#least-text") == "any"
    tab.open(written(with_ensemble) + "#node=Up&value=0.49")
    assert tab.text("#finding") == "Observing Up = 0.5"


def test_what_only_the_ensemble_moves_is_named(tab, written):
    tab.open(written(disputed) + "#node=Up&mode=do")
    rows = {row[0]: row for row in tab.rows("#effects")}
    assert set(rows) == {"A", "Down"}
    assert "moves in 60% of the ensemble" in rows["A"][3]
    assert tab.nodes()["A"] == ["A", "moves in 60%"]
    assert "Apart in 20%" in tab.text("#left-out")
    assert "cannot respond" not in tab.text("body")


@pytest.mark.parametrize(
    ("make", "name", "mode", "value"),
    [(varied, "A", "given", -2), (varied, "Q", "do", "AB"), (unoriented, "B", "do", 1)],
)
def test_nodes_say_what_those_of_the_figure_say(tab, written, make, name, mode, value):
    tab.open(f"{written(make)}#node={name}&mode={mode}&value={value}&view=whole")
    figure = words(tn.plot(tn.perturb(make(), **{mode: {name: value}})))
    nodes = tab.nodes()
    assert sum(map(len, nodes.values())) >= 2 * len(nodes)
    for lines in nodes.values():
        assert " ".join(lines) in figure


def test_changes_are_in_units_and_a_risk_has_its_ratio(tab, written):
    tab.open(written(varied) + "#node=Up&mode=do&value=-2&view=whole")
    risk = tn.perturb(varied(), do={"Up": -2}).table.iloc[-1]
    assert tab.nodes()["Disease"][1:] == [
        f"case: {risk.before:.0%} → {100 * risk.after:.2g}%",
        f"\N{MULTIPLICATION SIGN}{risk.fold_change:.2g}",
    ]
    assert warmth(fills(tab)["Disease"]) < -60
    tab.open(written(varied) + "#node=A&mode=do&value=1&view=whole")
    assert tab.nodes()["Age"][1] == "+12"
    assert tab.nodes()["Down"][1] == "\N{MINUS SIGN}0.8 (log)"
    assert tab.nodes()["Q"][1] == "chr3: 81.83 Mb"


def test_doubtful_directions_and_hidden_causes_are_drawn(tab, written):
    tab.open(written(disputed) + "#node=Up&view=near")
    assert tab.each(".edge .head", "[e.getAttribute('fill'), e.getAttribute('stroke')]") == [
        ["#fff", colours.DOUBT]
    ]
    assert "direction in doubt" in tab.text("#legend")
    assert "40% this way" in tab.text("#links")
    tab.open(written(varied) + "#node=Still&view=near")
    assert set(tab.nodes()) == {"Still", "A", "Up"}
    assert tab.each(".edge .head", "e.getAttribute('fill')").count(colours.HIDDEN) == 2
    assert "share a hidden cause" in tab.text("#legend")
    assert "↔ Up shares a hidden cause" in tab.text("#links")
    tab.find("Age")
    assert "H2 (+0.4)" in tab.text("#notes")
    assert "1 hidden factor" in tab.text("#shown")


def test_ranges_scales_and_alleles_are_named(tab, written):
    tab.open(written(unoriented) + "#node=B&mode=do&value=1")
    assert tab.rows("#effects")[0][3] == "0.00 to +0.80 range over directions after: 0.00 to 0.80"
    assert warmth(fills(tab)["C"]) > 30
    assert tab.each("#effects .range", "e.className") == ["up range"] * 2
    assert not any(word in tab.text("main") for word in ("do_low", "--", "95%"))
    tab.open(written(varied) + "#node=Disease")
    assert "per unit, on the liability scale" in tab.text("#links")
    tab.find("Q")
    assert "per copy of B" in tab.text("#links")


def test_a_saved_picture_states_its_threshold_and_only_what_it_draws(tab, written):
    def picture():
        return " ".join(ElementTree.fromstring(tab.saved("SVG")).itertext())

    tab.open(written(disputed) + "#node=Down&view=whole")
    assert all(text in picture() for text in ("No threshold of support", "in doubt", "genotype"))
    assert "the weakest has 100%" in picture()
    tab.click("[value=near]")
    tab.set("#least", 0.9)
    assert "support under 90% are hidden" in picture()
    assert not any(text in picture() for text in ("in doubt", "genotype", "separated", "20%"))


def learnt():
    return tn.learn(tn.simulate("cross", traits=4)[0], bootstrap=60, threads=1)


def test_intervals_are_the_commands_and_settings_those_used(tab, written):
    tab.open(written(learnt) + "#node=Gene1&value=-1")
    expected, found = tn.perturb(learnt(), {"Gene1": -1}).table, table_of(tab)
    for column in ("change_low", "change_high", "sign_agreement", "share_moved"):
        np.testing.assert_allclose(found[column], expected[column], 1e-6, 1e-9)
    terms = set(tab.each("#about dt", "e.innerText"))
    assert {"bootstrap", "search method", "score name"} <= terms
    assert not terms & {"chains", "members", "alphas", "test", "search width", "score iss", "draws"}


def risky():
    """An outcome below a skewed trait, with an ensemble."""
    values, noise = np.random.default_rng(0).normal(size=(2, 400))
    ill = values + noise > 0.5
    frame = pd.DataFrame({"Level": np.exp(values), "Ill": np.where(ill, "yes", "no")})
    return tn.learn(frame, outcome="Ill", bootstrap=10, threads=1)


def test_an_interval_is_not_taken_for_that_of_the_ratio(tab, written):
    tab.open(written(risky) + "#node=Level")
    _, interval, ratio = tab.each("#effects tbody td:nth-child(4) div", "e.textContent")
    assert re.fullmatch(r"95%: \S+ to \S+\spt", interval)
    assert ratio.startswith("risk \N{MULTIPLICATION SIGN}")


def test_a_skewed_trait_opens_low_and_marks_its_mean_where_it_is(tab, written):
    tab.open(written(risky) + "#node=Level")
    assert float(tab.each("#slider", "e.ariaValueText")[0]) < 0.6  # its median is 1
    low, high = (float(x) for x in tab.each("#stops span:not(.mean)", "e.innerText"))
    mean, (track,) = float(tab.text("#stops .mean").split()[1].rstrip(",")), tab.boxes("#stops")
    (tick,) = tab.each("#stops", "parseFloat(getComputedStyle(e, '::before').left)")
    assert tick / track["width"] == pytest.approx((mean - low) / (high - low), abs=0.01)
    assert tab.boxes("#stops .mean")[0]["right"] < track["left"] + 0.6 * track["width"]


def founders():
    states = pair_names(tuple("ABCDEFGH"))
    locus = DiscreteNode("L", states, (), np.full((1, 36), 1 / 36), "genotype")
    return checked([locus, replace(trait("T"), shifts={"L": np.sin(np.arange(36.0))})])


def test_a_locus_of_eight_founders(tab, written):
    tab.open(written(founders) + "#node=L&value=C/G")
    expected = tn.perturb(founders(), {"L": "C/G"}).table
    np.testing.assert_allclose(table_of(tab)["after"], expected["after"], atol=1e-9)
    assert "pair of the 8 founders" in tab.text("#notes")
    tab.find("T")
    assert len(tab.rows("#effects")) == 6
    assert "a search lists all" in tab.text("#left-out")


def graded():
    """A yes/no trait and a graded one in the middle of a path, and an ancestry component."""
    smokes = OrderedNode.over(trait("Smokes", "PC1"), ("no", "yes"), role="trait")
    liability = replace(trait("Grade"), shifts={"Smokes": np.array([0, 1.0])})
    grade = OrderedNode.over(
        liability, ("low", "mid", "high"), cuts=np.array([0, 1.0]), role="trait"
    )
    weight = replace(trait("Weight"), shifts={"Grade": np.array([0, 1, 3.0])})
    network = checked([trait("PC1", role="covariate"), smokes, grade, weight])
    return replace(network, scores=(MarkerScores((ScoredMarker("m", 1),), {"PC1": (1.0,)}),))


@pytest.mark.parametrize(
    ("name", "mode", "value"), [("Smokes", "do", "yes"), ("Weight", "given", 2)]
)
def test_ordered_traits_anywhere(tab, written, name, mode, value):
    tab.open(f"{written(graded)}#node={name}&mode={mode}&value={value}&view=whole")
    effect, found = tn.perturb(graded(), **{mode: {name: value}}), table_of(tab)
    for column in ("before", "after", "fold_change"):
        np.testing.assert_allclose(found[column], effect.table[column], 1e-6, 1e-9)
    assert " ".join(tab.nodes()["Grade"]) in words(tn.plot(effect))
    listed = [row[0] for row in tab.rows("#effects")]
    assert [x for x in listed if "Grade" in x] == ["Grade = low", "Grade = mid", "Grade = high"]
    assert "Smokes = no" not in listed
    assert "ordered trait" in tab.text("#legend")
    tab.find("PC1")
    assert "a score over 1 marker" in tab.text("#notes")


def test_the_coarsest_answers_are_as_close_as_the_page_says(tab, tmp_path, monkeypatch):
    monkeypatch.setattr(sliders, "_LADDER", (sliders.Precision(3, 10),))
    tn.report(varied(), tmp_path / "report.html")
    tab.open((tmp_path / "report.html").as_uri() + "#node=A&value=1")
    expected, found = tn.perturb(varied(), {"A": 1}).table, table_of(tab)
    assert "about 0.001 SD" in tab.text("#limits")
    errors = (found["after"] - expected["after"]) / np.sqrt(expected["var_before"].fillna(0.25))
    assert 0 < errors.abs().max() < 0.003


def study():
    """A QTL acts on the second trait only through the first."""
    random = np.random.default_rng(0)
    markers = random.integers(0, 2, (300, 6))
    first = 2 * markers[:, 2] + random.normal(size=300)
    traits = {AWKWARD[2]: first, AWKWARD[3]: first + random.normal(size=300)}
    traits["Other"] = random.normal(size=300)
    calls = {f"m{i}": np.array(["AA", "AB"])[markers[:, i]] for i in range(6)}
    frame = pd.DataFrame({"id": [f"mouse-{i}" for i in range(300)], **calls, **traits})
    places = {"marker": list(calls), "chromosome": list("112233"), "position": [5.0, 60.0] * 3}
    data = tn.read(frame, map=pd.DataFrame(places))
    return [tn.scan(data), tn.mediate(data, target=AWKWARD[3]), tn.learn(data)]


@pytest.mark.parametrize("window", [WIDE, PHONE])
def test_from_a_trait_to_its_peak_its_mediator_and_the_network(tab, written, window):
    scan, mediation, _ = study()
    source, target = AWKWARD[2:]
    tab.browser.resize(*window)
    tab.open(written(study))
    tab.find("other", "#trait-search")
    assert "not significant" in tab.text("#peaks")
    tab.set("#trait-search", "")
    tab.click("#traits button", target)
    assert 0 <= tab.boxes("#trait h2")[0]["top"] < 400
    peak = scan.peaks[scan.peaks["trait"] == target].nlargest(1, "lod").iloc[0]
    assert tab.rows("#peaks")[0][:3:2] == ["m2", f"{peak.lod:.1f}"]
    assert len(tab.boxes("#genome .peak")) == 3
    name, probability, *_ = tab.rows("#mediators")[0]
    assert name == f"{source} in the network"
    assert int(probability.partition("%")[0].lstrip(">")) == pytest.approx(
        100 * mediation.table["probability"][0], abs=1
    )
    assert_nothing_is_cut_off(tab, window[0])
    tab.click("#mediators button", "in the network")
    assert tab.text("#finding").replace(" ", "").startswith(f"Observing{source}=")
    assert {source, target, "m2"} <= set(tab.nodes())
    tab.click("#jumps button", "QTLs")
    assert tab.rows("#targets")[0][0].startswith(target)
    for _ in range(2):
        tab.browser.back()
        tab.settle()
    assert tab.text("#trait h2") == target


def tables():
    curve = {"trait": "T", "marker": list("abc"), "chromosome": "1", "position": [1, 2, 3.0]}
    drivers = {"marker": "b", "chromosome": "1", "position": 2.0, "targets": 12}
    pair = {"source": "S", "target": "U", "marker": "x y", "probability": 0.9, "effect": 1.0}
    return [
        pd.DataFrame(curve | {"lod": [1, 7, 2.0], "p_marker": 0.5}),
        pd.DataFrame(drivers | {"source": ["S", None], "probability": [0.8, None]}),
        pd.DataFrame([pair | {"effect_low": -np.inf, "effect_high": np.inf}]),
    ]


def linked_peaks():
    peaks = {"trait": "T", "marker": ["a", "b"], "chromosome": "1", "position": [80.0, 88.0]}
    peaks |= {"effect": 1.5, "se": 0.5, "allele": ["B", "3"]}
    return pd.DataFrame(peaks | {"lod": [50, 30.8], "lod_given": [23, 3.8], "significant": True})


def test_a_further_peak_shows_its_own_evidence(tab, written):
    tab.open(written(linked_peaks))
    assert tab.rows("#peaks")[1][2] == "30.8 3.8 given the others"
    steps = [row[3].partition(" per ")[2] for row in tab.rows("#peaks")]
    assert steps == ["copy of B", "allele of genotype 3"]


def test_tables_without_a_model(tab, written):
    tab.open(written(tables) + "#trait=T")
    assert tab.rows("#peaks") == [["b", "chr 1: 2", "7.0 not tested"]]
    assert tab.each("#genome polyline", "e.points.length") == [3]
    assert tab.rows("#drivers") == [["S", "80%"]]
    tab.click("#drivers button", "S")
    assert tab.rows("#targets") == [["U at x y", "90%", "+1 \N{MINUS SIGN}∞ to ∞"]]
    assert tab.rows("#drives") == [["b, with 12 targets", "80%"]]
    assert tab.each("nav, #network", "1") == []


def test_genes_on_a_phone(tab, written):
    tab.browser.resize(*PHONE)
    tab.open(written(ranking))
    tab.click("#genes tbody button", AWKWARD[2])
    assert 0 <= tab.boxes("#evidence h2")[0]["top"] < 400
    assert tab.rows("#evidence")
    assert_nothing_is_cut_off(tab, PHONE[0])
    tab.browser.reload()
    tab.settle()
    assert tab.text("#evidence h2") == AWKWARD[2]
