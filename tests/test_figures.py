import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from drawn import (
    AWKWARD,
    LONG,
    assert_legible,
    fill,
    patches,
    pathway,
    trait,
    unoriented,
    with_ensemble,
    words,
)
from matplotlib import pyplot
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.text import Annotation
from twins import random_network

import traitnet as tn
from traitnet.network.checks import checked
from traitnet.plotting.diagram.diagram import outline
from traitnet.plotting.diagram.layout import along, lay_out
from traitnet.plotting.kinds import KINDS
from traitnet.plotting.network import network_diagram
from traitnet.plotting.parts import colours
from traitnet.plotting.parts.canvas import text_width
from traitnet.plotting.parts.colours import Scale
from traitnet.plotting.parts.focus import Focus

# Matplotlib only warns when it gives up on a layout.
# Older releases give up on laying out a surface's panels, and draw them a little tighter.
TIGHTER = ["ignore:constrained_layout not applied"] * (matplotlib.__version_info__[:3] < (3, 11, 2))
pytestmark = pytest.mark.filterwarnings("error::UserWarning", *TIGHTER)


def results(network, one, other):
    return {
        "network": network,
        "effect": tn.perturb(network, {one: 2}),
        "sweep": tn.sweep(network, one),
        "grid": tn.sweep(network, one, other, points=5),
        "screen": tn.screen(network),
    }


@pytest.fixture
def draw(tmp_path):
    return lambda result, **options: tn.plot(result, tmp_path / "figure.svg", **options)


@pytest.fixture(scope="module")
def awkward():
    return results(with_ensemble(LONG, *AWKWARD[:3]), LONG, "%fat")


@pytest.mark.parametrize(
    ("subject", "kind"),
    [
        (subject, kind)
        for subject in ("network", "effect", "sweep", "grid", "screen")
        for kind in KINDS[subject]
        if kind != "traces"
    ],
)
def test_labels_are_apart_and_on_the_page(awkward, draw, monkeypatch, subject, kind):
    ax = draw(awkward[subject], kind=kind)
    if kind != "surface":  # the boxes of slanted labels overlap where the letters do not
        assert_legible(ax.figure, monkeypatch)


@pytest.mark.parametrize("subject", ["network", "effect", "sweep", "screen"])
def test_names_show_as_text(tmp_path, subject):
    tn.plot(results(pathway(*AWKWARD), "$x_$", "%fat")[subject], tmp_path / "figure.svg")
    text = " ".join(ElementTree.parse(tmp_path / "figure.svg").getroot().itertext())
    assert all(name in text for name in AWKWARD[:3])
    assert AWKWARD[3] in text or subject == "sweep"


def test_long_names_that_differ_in_the_middle_stay_apart(draw):
    names = [f"{'a' * 30}_{middle}_{'z' * 30}" for middle in ("Tlr12", "Mecr")]
    ax = draw(tn.perturb(pathway("A", *names), {"A": 2}), kind="ranked")
    assert "_Tlr12_" in words(ax)
    assert "_Mecr_" in words(ax)


def test_nodes_are_coloured_by_their_response(draw):
    ax = draw(tn.perturb(pathway(), {"A": 2}))
    (red, _, blue), (less_red, _, more_blue) = to_rgb(fill(ax, "Up")), to_rgb(fill(ax, "Down"))
    assert red > blue
    assert more_blue > less_red
    assert fill(ax, "A") == colours.OBSERVED
    assert fill(ax, "Apart") == colours.WHITE != fill(ax, "Still")
    assert "= 2" in words(ax)
    assert "AB: 50% → >99%" in words(ax)


def test_an_intervention_cuts_incoming_edges(draw):
    ax = draw(tn.perturb(pathway(), do={"A": 2}))
    assert fill(ax, "A") == colours.SET
    assert [name for name in patches(ax) if name.endswith(" cut")] == ["Q -> A cut"]


def test_unsettled_effects_show_their_range(draw):
    effect = tn.perturb(unoriented(), do={"B": 1})
    ax = draw(effect)
    assert "0 to +0.8" in words(ax)
    assert not [name for name in patches(ax) if name.endswith((" head", " cut"))]
    row = effect.table.set_index("node").loc["C"]
    (bar,) = draw(effect, kind="ranked", nodes="C").patches
    assert bar.get_width() == pytest.approx((row.do_high - row.do_low) / row.var_before**0.5)
    assert "unknown directions" in words(draw(effect, kind="belief"))
    assert "unknown directions" in words(draw(tn.sweep(unoriented(), "B", intervene=True)))


def test_one_huge_value_does_not_wash_out_the_scale():
    scale = Scale.covering([500, 0.5, -0.4, 0.3, np.nan, np.inf])
    assert scale.clipped
    assert scale.position(0.5) >= 0.5
    assert scale.colour(500) == scale.colour(np.inf) == colours.DIVERGING[-1]


def test_width_follows_strength_and_the_blanket_stands_out(draw):
    network = replace(pathway(), strengths={("A", "Up"): 30.0, ("A", "Down"): 2.0})
    ax = draw(network, around="Up")
    assert patches(ax)["A -> Up"].get_linewidth() > patches(ax)["A -> Down"].get_linewidth()
    assert [fill(ax, name) for name in ("Up", "A", "Down")] == [
        colours.ACCENT,
        colours.ROLES["trait"],
        colours.WHITE,
    ]


@pytest.mark.parametrize(("traits", "parents"), [(20, 3), (50, 2), (18, 17)])
def test_no_edge_runs_through_a_node(traits, parents):
    network = random_network(1, 4, traits, "additive", parents)
    diagram = network_diagram(network, Focus())
    layout = lay_out(diagram, text_width)
    points = np.vstack([along(route.points, 20) for route in layout.routes.values()])
    for name, (centre, width, height) in layout.places.items():
        border = centre + outline(diagram.marks[name].shape, width - 2, height - 2)
        assert not matplotlib.path.Path(border).contains_points(points).any(), name


def test_a_cut_edge_is_crossed_away_from_other_edges():
    network = random_network(1, 4, 14, "additive", 3)
    routes = lay_out(network_diagram(network, Focus()), text_width).routes

    def crowded(place_on):
        count = 0
        for route in routes.values():
            others = np.vstack([along(x.points, 200) for x in routes.values() if x is not route])
            count += np.hypot(*(others - place_on(route)).T).min() < 2
        return count

    assert crowded(lambda route: along(route.points[-4:], 2)[1]) > 0
    assert crowded(lambda route: route.middle) == 0


def test_a_large_network_shows_a_part_and_says_so(draw, monkeypatch):
    network = checked([trait("X0"), *(trait(f"X{i}", f"X{i // 3}") for i in range(1, 1000))])
    ax = draw(network, around="X200")
    assert {"X200", "X66", "X600"} <= patches(ax).keys()
    assert "40 of 1,000 nodes" in words(ax)
    assert {"X200", "X66"} <= patches(draw(tn.perturb(network, {"X200": 2}))).keys()
    assert_legible(draw(tn.sweep(network, "X1", points=5)).figure, monkeypatch)
    with pytest.raises(tn.InputError, match="too many for one figure"):
        draw(network, nodes="*")


def test_ranked_intervals_are_the_ensembles(draw):
    effect = tn.perturb(with_ensemble(), {"A": 2})
    row = effect.table.set_index("node").loc["Up"]
    (interval,) = draw(effect, kind="ranked", nodes="Up").collections[0].get_segments()
    expected = np.array([row.change_low, row.change_high]) / row.var_before**0.5
    np.testing.assert_allclose(interval[:, 0], expected)


def test_a_belief_is_the_true_mixture(draw):
    ax = draw(tn.perturb(pathway(), {"Up": 1}), kind="belief", nodes="A")
    x, y = ax.lines[0].get_data()
    expected = sum(np.exp(-((x - mean) ** 2) / 2) for mean in (-1.5, 1.5)) / 2 / np.sqrt(2 * np.pi)
    np.testing.assert_allclose(y, expected)
    assert np.trapezoid(*ax.lines[1].get_data()[::-1]) == pytest.approx(1, abs=0.01)


def test_curves_break_where_the_sign_flips(draw):
    sweep = tn.sweep(pathway(), "A", points=10)
    ax = draw(sweep)
    curves = {line.get_label(): line for line in ax.lines}
    y = curves["Up"].get_ydata()
    assert not (y[1:] * y[:-1] < 0).any()
    np.testing.assert_allclose(y[~np.isnan(y)], sweep.table.query("node == 'Up'")["jsi"])
    assert curves["Down"].get_color() == colours.group_key(sweep.groups["Down"])[1]
    assert [label.get_text() for label in ax.figure.axes[1].findobj(Annotation)] == ["AA", "AB"]


def test_a_grid_has_the_first_node_across(draw):
    network = checked([trait("A"), trait("B"), trait("C", "A")])
    cells = draw(tn.sweep(network, "A", "B", points=4), nodes="C").collections[0].get_array()
    assert (cells == cells[0]).all()
    assert cells[0, 0] < 0 < cells[0, -1]


def test_a_screen_puts_like_sources_together(draw):
    ax = draw(tn.screen(pathway(), sources=["Up", "Down"]))
    rows = [label.get_text() for label in ax.get_yticklabels()]
    assert {"Up high", "Down low"} in (set(rows[:2]), set(rows[2:]))


def test_the_junction_tree_shows_its_root_and_separators(draw):
    tree = tn.junction_tree(random_network(3, 3, 6))
    ax = draw(tree)
    assert fill(ax, "clique 0") == colours.ACCENT
    assert all(f"separator {i}" in patches(ax) for i in range(1, len(tree.cliques)))
    links = [name for name in patches(draw(tree, kind="moral")) if " -> " in name]
    assert len(links) == len(tree.moral_edges) + len(tree.fill_edges)


@pytest.mark.parametrize("subject", ["network", "effect", "sweep", "grid", "screen"])
def test_every_result_draws_on_the_callers_panel(awkward, subject):
    ax = Figure(figsize=(4, 3)).add_subplot()
    assert tn.plot(awkward[subject], ax=ax) is ax
    FigureCanvasAgg(ax.figure).draw()
    assert ax.has_data()
    assert tuple(ax.figure.get_size_inches()) == (4, 3)


def test_a_diagram_follows_the_size_of_its_panel(monkeypatch):
    ax = tn.plot(tn.perturb(pathway(), {"A": 2}), ax=Figure(figsize=(9, 9)).add_subplot())
    ax.figure.set_size_inches(4, 4)
    assert_legible(ax.figure, monkeypatch)


@pytest.mark.parametrize("suffix", [".png", ".svg", ".pdf"])
def test_saving_is_repeatable_and_leaves_no_trace(tmp_path, suffix):
    effect, files = tn.perturb(pathway(), {"A": 2}), [tmp_path / (n + suffix) for n in "ab"]
    tn.plot(effect, files[0])
    with matplotlib.rc_context({"font.size": 30, "savefig.bbox": "tight"}):
        settings = matplotlib.rcParams.copy()
        tn.plot(effect, files[1])
        assert dict.items(matplotlib.rcParams) == dict.items(settings)
    assert files[0].read_bytes() == files[1].read_bytes()
    assert not pyplot.get_fignums()


def test_without_a_file_pyplot_holds_the_figure():
    with pytest.raises(tn.InputError, match="A is continuous"):
        tn.plot(tn.sweep(pathway(), "Up"), kind="states", nodes="A")
    figure = tn.plot(pathway()).figure
    assert pyplot.get_fignums() == [figure.number]
    pyplot.close(figure)


@pytest.mark.parametrize("subject", ["effect", "sweep", "screen"])
def test_a_network_in_which_nothing_responds(draw, subject):
    result = results(checked([trait("A"), trait("B")]), "A", "B")[subject]
    assert "respond" in words(draw(result))


def test_a_table_is_not_a_result(draw):
    with pytest.raises(tn.InputError, match="Cannot draw a DataFrame"):
        draw(tn.edges(pathway()))


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tn.save(pathway(), "model.json")
    return "model.json"


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ("edges --kind junction-tree", "strong root"),
        ("edges --around Up", "Markov blanket of Up"),
        ("perturb --given A=1 --kind ranked", "prior SDs"),
        ("sweep Q", "observing Q"),
        ("sweep A Q --points 4 --kind surface --nodes Up --nodes D*", "Down"),
        ("screen --intervene", "setting each node"),
    ],
)
def test_commands_save_figures(run, model, tmp_path, command, shown):
    name, *options = command.split()
    assert run(name, model, *options, "--plot", "figure.svg").status == 0
    assert shown in (tmp_path / "figure.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--plot a.jpg", ".png, .svg, .pdf"),
        ("--plot nowhere/a.png", "no folder nowhere"),
        ("--plot a.png --kind surface", "curves, change, states"),
        ("--plot a.png --nodes Dwn", "Did you mean 'Down'"),
        ("--kind change", "Add --plot"),
    ],
)
def test_a_bad_request_is_refused_before_the_work(run, model, options, message):
    result = run("sweep", model, "A", *options.split())
    assert message in result.error
    assert not result.out


def test_drawing_libraries_load_only_to_draw():
    code = """if True:
        import sys, traitnet.cli.sweep
        assert not {"numpy", "pandas", "numba"} & set(sys.modules)
        import traitnet.api
        assert not {"matplotlib", "pygraphviz"} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", code], check=True)
