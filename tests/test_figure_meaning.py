"""Figures and the terminal's tables say what they seem to say."""

import re
import sys
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from drawn import assert_legible, fill, patches, pathway, trait, unoriented, with_outcome, words
from matplotlib.colors import to_hex, to_rgb
from scipy.stats import norm

import traitnet as tn
from traitnet.data.founders import pair_names
from traitnet.data.transforms import Transform
from traitnet.network.checks import checked
from traitnet.network.hidden import HiddenCause
from traitnet.network.network import Ensemble
from traitnet.network.nodes import DiscreteNode, GaussianNode, OrderedNode
from traitnet.plotting.kinds import KINDS
from traitnet.plotting.parts import colours, wording


@pytest.fixture
def draw(tmp_path):
    return lambda result, **options: tn.plot(result, tmp_path / "figure.svg", **options)


@pytest.fixture
def terminal(run, tmp_path, monkeypatch):
    """The lines that a command shows of a model, with single spaces."""
    monkeypatch.setenv("COLUMNS", "240")

    def show(command, network, *options):
        tn.save(network, tmp_path / "model.json")
        monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
        out = re.sub(r"\x1b.*?m", "", run(command, tmp_path / "model.json", *options).out)
        return [" ".join(line.split()) for line in out.splitlines()]

    return show


def redness(colour):
    red, _, blue = to_rgb(colour)
    return red - blue


def contested(reversed_in):
    """A -> B, which so many of ten members reverse."""
    along, against = [trait("A"), trait("B", "A")], [trait("A", "B"), trait("B")]
    members = [along] * (10 - reversed_in) + [against] * reversed_in
    network = checked(along)
    ensemble = Ensemble("bootstrap", tuple(replace(network, nodes=tuple(m)) for m in members))
    return replace(network, ensemble=ensemble)


def founder_cross():
    states = pair_names(tuple("ABCDEFGH"))
    chances = np.array([[1 if x[0] == x[-1] else 2 for x in states]]) / 64
    shifts = {"L": np.array([float(state.count("C")) for state in states])}
    child = GaussianNode("Y", (), (), np.zeros(1), np.zeros((1, 0)), np.ones(1), shifts)
    return checked([DiscreteNode("L", states, (), chances, "genotype"), child])


def test_a_node_that_only_resamples_move_says_so(draw, terminal):
    effect = tn.perturb(contested(6), do={"B": 1})
    assert "moves in 60%" in words(draw(effect))
    assert "does not respond" not in words(draw(effect))
    sweep = tn.sweep(contested(6), "B", intervene=True)
    for ax in (draw(effect, kind="ranked"), draw(effect, kind="belief"), draw(sweep)):
        assert "A (60%)" in words(ax)
    (row,) = [x for x in terminal("perturb", contested(6), "--do", "B=1") if x.startswith("A ")]
    assert "separated*" in row
    assert "0.6" in row.split()
    assert "moves in" not in words(draw(tn.perturb(contested(1), do={"B": 1})))


@pytest.mark.parametrize(("members", "marked"), [(2, False), (3, True), (6, True)])
def test_notes_tables_and_figures_dispute_the_same_nodes(draw, terminal, members, marked):
    network, share = contested(members), f"{members}0%"
    effect, screen = tn.perturb(network, do={"B": 1}), tn.screen(network, intervene=True)
    ax = draw(screen)
    signs = [
        f"A ({share})" in " ".join(effect.notes),
        f"B on A in {share}" in " ".join(screen.notes),
        screen.disputed == {("B", "A"): pytest.approx(members / 10)},
        "separated*" in " ".join(terminal("perturb", network, "--do", "B=1")),
        f"moves in {share}" in words(draw(effect)),
        "moves in 25% or more" in words(ax),
    ]
    assert signs == [marked] * len(signs)
    columns, rows = ([x.get_text() for x in f()] for f in (ax.get_xticklabels, ax.get_yticklabels))
    cells = {(rows[int(y)], columns[int(x)]) for line in ax.lines for x, y in line.get_xydata()}
    assert cells == ({("B low", "A"), ("B high", "A")} if marked else set())


def test_a_node_shows_its_change_in_its_own_units(draw):
    age = replace(trait("Age", "A", slope=1.65), variances=np.array([150.0]))
    logged = replace(trait("Lipid", "A", slope=-0.5), transform=Transform("log"))
    text = words(draw(tn.perturb(checked([trait("A"), age, logged]), {"A": 1})))
    assert "Age +1.65 " in text
    assert "Lipid \N{MINUS SIGN}0.5 (log)" in text


def test_a_risk_that_halves_is_blue_with_its_ratio(draw):
    # A liability of variance 2 has a risk of 2%, and one of variance 1 has 1% once X is known.
    intercept = norm.ppf(0.02) * 2**0.5
    liability = replace(trait("Disease", "X", slope=1), intercepts=np.array([intercept]))
    disease = OrderedNode.over(liability, ("control", "case"))
    network = checked([trait("X"), disease, trait("Large", "X", slope=9)])
    effect = tn.perturb(network, do={"X": norm.ppf(0.01) - intercept})
    assert "case: 2.0% → 1.0% \N{MULTIPLICATION SIGN}0.50" in words(draw(effect))
    assert redness(fill(draw(effect), "Disease")) < -0.3
    assert "(\N{MULTIPLICATION SIGN}0.50)" in words(draw(effect, kind="ranked"))


def test_maps_colour_a_risk_by_its_odds(draw):
    screen = tn.screen(with_outcome(), sources="Up")
    ax = draw(screen, nodes="Disease")
    assert [label.get_text() for label in ax.get_xticklabels()] == ["Disease = case"]
    before, after = screen.table.query("state == 'case'")[["before", "after"]].to_numpy().T
    expected = np.log(after / (1 - after) / (before / (1 - before))) / np.log(4)
    shades = np.sort(ax.collections[0].get_array().ravel())
    np.testing.assert_allclose(shades, np.sort(expected).clip(-1, 1))
    assert "Odds ratio" in words(ax)
    assert "Jeffreys" not in words(ax)
    assert "Odds ratio" in words(draw(tn.sweep(with_outcome(), "Up", "Q", points=3)))


@pytest.mark.parametrize(
    ("reversed_in", "key"), [(1, None), (4, "direction in doubt"), (9, "more often reversed")]
)
def test_an_arrow_shows_doubt_about_its_direction(draw, reversed_in, key):
    ax = draw(contested(reversed_in))
    assert (fill(ax, "A -> B head") == colours.WHITE) == bool(key)
    assert (patches(ax)["A -> B"].get_linestyle() != "-") == (reversed_in == 9)
    for text in ("direction in doubt", "more often reversed", "direction not known"):
        assert (text in words(ax)) == (text == key)


def test_pairs_that_share_a_hidden_cause_are_linked(draw, monkeypatch):
    causes = (
        HiddenCause("U", "confounder", {"A": 0.5, "Up": 0.5, "Apart": 0.5}),
        HiddenCause("F", "factor", {"Down": 0.3, "Still": 0.3}),
    )
    network = replace(pathway(), hidden=causes)
    for result in (network, tn.perturb(network, do={"Up": 1})):
        ax = draw(result)
        tails = {name for name in patches(ax) if name.endswith(" tail")}
        assert tails == {"Up -> A tail", "A -> Apart tail"}
        assert "A -> Up head" in patches(ax)
        assert "share a hidden cause" in words(ax)
        assert "1 hidden factor" in words(ax)
        assert_legible(ax.figure, monkeypatch)
    assert "share a hidden cause" not in words(draw(network, nodes=["Q", "A"]))


def test_a_range_of_one_sign_has_its_colour(draw):
    rising, falling = (tn.perturb(unoriented(), do={"B": value}) for value in (1, -1))
    assert redness(fill(draw(rising), "C")) > 0.2 > -0.2 > redness(fill(draw(falling), "C"))
    (bar,) = draw(falling, kind="ranked", nodes="C").patches
    assert to_hex(bar.get_edgecolor()) == colours.DOWN
    (span,) = draw(rising, kind="belief", nodes="C").patches
    assert (span.get_x(), span.get_width()) == pytest.approx((0, 0.8))
    assert "middle of a range" in words(draw(tn.screen(unoriented(), intervene=True)))


def test_a_screen_keeps_a_strong_source_whose_effects_are_ranges(draw):
    weak = [n for i in range(25) for n in (trait(f"S{i}"), trait(f"T{i}", f"S{i}", slope=0.1))]
    network = replace(checked([*weak, *unoriented().nodes]), undirected=unoriented().undirected)
    ax = draw(tn.screen(network, intervene=True))
    assert "B high" in [label.get_text() for label in ax.get_yticklabels()]


def test_a_range_of_both_signs_has_neither(draw):
    # Setting B lowers C directly, and raises it through A if B is above A.
    child = replace(trait("C", "A", "B", "Z"), coefficients=np.array([[2.0, -0.3, 1]]))
    nodes = [trait("A"), trait("B", "A"), trait("Z"), child]
    network = replace(checked(nodes), undirected=frozenset({("A", "B")}))
    ax = draw(tn.perturb(network, do={"B": 1}))
    assert fill(ax, "C") == colours.UNSETTLED
    assert f"\N{MINUS SIGN}0.3 to +{2 * 0.8 / 1.64 - 0.3:.3g}" in words(ax)


def test_a_range_of_risks_whose_ends_print_alike_is_one_number():
    node = with_outcome().nodes[-1]
    assert wording.chances(node, 0.45, np.array([-0.109, -0.107])) == "45% → 34%"


def test_the_terminal_labels_a_range(terminal):
    lines = terminal("perturb", unoriented(), "--do", "B=1")
    assert any(line.startswith("C connected 0 range") for line in lines)
    assert "orientations" in lines[-1]
    assert "do_low" not in " ".join(terminal("perturb", pathway(), "--do", "A=1"))


def test_the_terminal_shows_a_contrast_beside_its_interval(terminal, monkeypatch):
    monkeypatch.setenv("COLUMNS", "50")
    lines = terminal("perturb", unoriented(), "--do", "B=1", "--versus", "B=0")
    found = tn.perturb(unoriented(), do="B=1", versus="B=0").table.set_index("node").loc["C"]
    assert any(f"0 to {found['do_change_high']:.3g}" in x for x in lines if x.startswith("C "))
    monkeypatch.setenv("COLUMNS", "240")
    lines = terminal("perturb", contested(6), "--do", "B=1", "--versus", "B=0")
    assert "change change_95%" in lines[0]
    assert "var_before" not in lines[0]
    assert lines[2].startswith("A separated* 0 0 0 0 to ")
    assert not any(line.startswith("B ") for line in lines)
    assert "B do 0 1 1" in " ".join(terminal("perturb", contested(0), "--do=B=1", "--versus=B=0"))


def test_an_effect_names_its_scale_and_allele(terminal):
    random = np.random.default_rng(0)
    copies = random.integers(3, size=400)
    level = copies + random.normal(size=400)
    data = pd.DataFrame(
        {
            "snp": np.array(["AA", "AG", "GG"])[copies],
            "ldl": np.exp(level),
            "disease": np.where(level + random.normal(size=400) > 1, "case", "control"),
        }
    )
    network = tn.fit(data, [("snp", "ldl"), ("ldl", "disease")], outcome="disease", log="ldl")
    assert tn.edges(network)["scale"].tolist() == ["log", "liability"]
    lines = terminal("edges", network)
    assert lines[2].endswith("copy of G log")
    assert lines[3].endswith("log unit liability")
    assert "probit" in lines[4]


def test_a_founder_locus_takes_a_few_rows(terminal, run, tmp_path):
    for options, states in (
        (["--given", "Y=3"], "(C/.|./C)"),
        (["--do", "L=C"], "C/C"),
    ):
        rows = [x for x in terminal("perturb", founder_cross(), *options) if x.startswith("L ")]
        assert 1 <= len(rows) <= 4
        assert all(re.match(f"L {states} ", row) for row in rows)
    assert run("perturb", tmp_path / "model.json", "-o", tmp_path / "all.tsv").status == 0
    assert len(pd.read_csv(tmp_path / "all.tsv", sep="\t")) == 37


def test_a_founder_locus_is_drawn_by_its_founders(draw, monkeypatch):
    effect = tn.perturb(founder_cross(), {"Y": 3})
    ax = draw(effect, kind="belief", nodes="L")
    before, after = np.reshape([bar.get_height() for bar in ax.patches], (2, 8))
    states = effect.table.query("node == 'L'")
    np.testing.assert_allclose(before, 1 / 8)
    assert after[2] == pytest.approx(states["after"] @ states["state"].str.count("C") / 2)
    ax = draw(tn.screen(founder_cross()))
    assert len(ax.get_yticklabels()) == 8 + 2
    assert_legible(ax.figure, monkeypatch)


def test_a_sweep_of_a_founder_locus_is_drawn_at_its_homozygotes(draw):
    ax = draw(tn.sweep(founder_cross(), "L"), kind="change")
    assert [x.get_text() for x in ax.get_xticklabels()] == [f"{x}/{x}" for x in "ABCDEFGH"]
    (curve,) = [line for line in ax.lines if line.get_label() == "Y"]
    np.testing.assert_allclose(curve.get_ydata(), 2 * (np.arange(8) == 2) - 0.25)
    for kind in ("heatmap", "surface"):
        network = checked([*founder_cross().nodes, trait("X"), trait("Z", "X", "Y")])
        assert "H/H" in words(draw(tn.sweep(network, "L", "X", points=3), kind=kind))
    shares = draw(tn.sweep(founder_cross(), "Y"), kind="states").lines
    np.testing.assert_allclose(sum(line.get_ydata() for line in shares), 1)


def test_a_contrast_names_both_sides(draw):
    effect = tn.perturb(pathway(), do={"A": 2}, versus={"A": 1})
    assert "setting A = 2 versus A = 1" in words(draw(effect))
    assert "Up +0.8 " in words(draw(effect))
    assert "before" not in words(draw(effect, kind="belief"))
    ranged = tn.perturb(unoriented(), do={"B": 2}, versus={"B": 1})
    for kind in ("network", "ranked"):
        assert "0 to +0.8" in words(draw(ranged, kind=kind))


def test_a_contrast_whose_sides_are_ranges_keeps_signs_and_sds(draw):
    wide = replace(trait("C", "B", slope=-30), variances=np.array([2500.0]))
    liability = replace(trait("Disease", "C", slope=-0.01), intercepts=np.array([-1.0]))
    chain = checked([trait("B"), wide, OrderedNode.over(liability, ("no", "yes"))])
    network = replace(chain, undirected=frozenset({("B", "C")}))
    effect = tn.perturb(network, do={"B": 2}, versus={"B": 1})
    assert effect.table["before"][1:].isna().all()
    assert "may rise or fall" not in words(draw(effect))
    assert redness(fill(draw(effect), "C")) < 0 < redness(fill(draw(effect), "Disease"))
    (bar,) = draw(effect, kind="ranked", nodes="C").containers[-1]
    assert abs(bar.get_width()) == pytest.approx(30 / (30**2 + 2500) ** 0.5)
    assert "Before →" not in words(draw(effect, kind="ranked"))
    beliefs = draw(effect, kind="belief")
    assert words(beliefs).count("depends on unknown directions") == 2
    assert not any(ax.axison for ax in beliefs.figure.axes)  # empty axes would read as no risk


def graded():
    """X -> Grade -> Marker, with an outcome below the grade."""
    cuts, shifts = np.array([0, 1.0]), {"Grade": np.arange(3.0)}
    grade = OrderedNode.over(trait("Grade", "X"), ("low", "mid", "high"), cuts=cuts, role="trait")
    outcome = OrderedNode.over(replace(trait("Death"), shifts=shifts), ("no", "yes"))
    return checked(
        [trait("X"), trait("Y"), grade, replace(trait("Marker"), shifts=shifts), outcome]
    )


def test_a_graded_trait_shows_its_highest_state(draw):
    before, after = norm.sf(1 / 1.64**0.5), norm.sf(1 - 0.8)
    ax = draw(tn.perturb(graded(), do={"X": 1}))
    assert f"high: {before:.0%} → {after:.0%}" in words(ax)
    assert redness(fill(ax, "Grade")) > 0.3
    assert "ordered trait" in words(ax)
    ax = draw(tn.sweep(graded(), "X", points=5), kind="states", nodes="Grade")
    assert [line.get_label() for line in ax.lines] == [
        f"Grade = {x}" for x in graded()["Grade"].states
    ]


@pytest.mark.parametrize("subject", ["network", "effect", "sweep", "grid", "screen"])
def test_every_figure_takes_ordered_nodes(draw, monkeypatch, subject):
    result = {
        "network": lambda model: model,
        "effect": lambda model: tn.perturb(model, {"Grade": "mid"}),
        "sweep": lambda model: tn.sweep(model, "Grade"),
        "grid": lambda model: tn.sweep(model, "X", "Y", points=3),
        "screen": lambda model: tn.screen(model, intervene=True),
    }[subject](graded())
    for kind in set(KINDS[subject]) - {"traces"}:
        ax = draw(result, kind=kind)
        assert "Death" in words(ax)
        assert "nan" not in words(ax).split()
        if kind != "surface":  # the boxes of slanted labels overlap where the letters do not
            assert_legible(ax.figure, monkeypatch)


def test_a_large_network_is_centred_on_a_trait(draw):
    genes = [trait(f"G{i}", *["Hub"] * (i < 9), locus="Q") for i in range(80)]
    ax = draw(checked([pathway()["Q"], trait("Hub"), *genes]))
    assert {"Hub", "Q", *(f"G{i}" for i in range(9))} <= patches(ax).keys()
    assert "neighbourhood of Q" not in words(ax)


def test_linkage_does_not_bury_the_traits(draw):
    table = np.array([[0.9, 0.1], [0.1, 0.9]])
    chain = ["Q", *(f"M{i}" for i in range(30))]
    markers = [
        DiscreteNode(name, ("AA", "AB"), (parent,), table, "genotype")
        for parent, name in pairwise(chain)
    ]
    ax = draw(checked([*pathway().nodes, *markers]))
    assert set(pathway().names) == patches(ax).keys() & {*pathway().names, *chain}
    assert "6 of 36 nodes" in words(ax)


def test_markers_show_their_positions(draw, tmp_path):
    random = np.random.default_rng(0)
    calls = random.integers(3, size=(2, 100))
    data = pd.DataFrame(np.array(["AA", "AG", "GG"])[calls].T, columns=["rs1", "rs2"])
    data["ldl"] = calls[0] + random.normal(size=100)
    (tmp_path / "map.tsv").write_text("marker\tchr\tpos\nrs1\t19\t44908684\nrs2\tX\t81832\n")
    tn.save(tn.fit(data, [("rs1", "ldl")], map=tmp_path / "map.tsv"), tmp_path / "model.json")
    network = tn.load(tmp_path / "model.json")
    assert "rs1 chr19: 44.91 Mb" in words(draw(network))
    assert "rs1 chr19: 44.91 Mb" in words(draw(tn.perturb(network, {"ldl": 2})))
