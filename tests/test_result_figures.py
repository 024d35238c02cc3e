"""Figures of outcomes, recovery, chains, scans and genes."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from drawn import AWKWARD, LONG, assert_legible, fill, pathway, ranking, with_outcome, words
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure

import traitnet as tn
from traitnet.learning.search.mcmc import Diagnostics
from traitnet.plotting.catalogue import FIGURES
from traitnet.plotting.kinds import KINDS
from traitnet.plotting.parts.colours import HITS

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

CHAINS = Diagnostics(1.5, 0.02, [[-10.0, -12.0, -11.0], [-20.0, -21.0, -19.0]])


@pytest.fixture
def draw(tmp_path):
    return lambda result, **options: tn.plot(result, tmp_path / "figure.svg", **options)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    cross = tn.simulate("cross", tmp_path_factory.mktemp("cross"), samples=100, traits=3).data
    network = pathway(LONG, *AWKWARD[:3])
    return {
        "network": replace(network, provenance={"mcmc": CHAINS._asdict()}),
        "recovery": tn.recovery(network, [20, 200], replicates=2, threads=1),
        "scan": tn.scan(cross, permutations=20, threads=1),
        "generanking": ranking([LONG, *AWKWARD]),
    }


EVERY_KIND = [
    (subject, kind)
    for subject in ("recovery", "scan", "generanking")
    for kind in KINDS[subject]
    if kind != "founders"  # it needs such a cross, and is tested with them
]


@pytest.mark.parametrize(("subject", "kind"), [*EVERY_KIND, ("network", "traces")])
def test_labels_are_apart_and_a_given_panel_is_used(results, draw, monkeypatch, subject, kind):
    assert_legible(draw(results[subject], kind=kind).figure, monkeypatch)
    ax = Figure(figsize=(5, 3)).add_subplot()
    assert tn.plot(results[subject], kind=kind, ax=ax) is ax
    FigureCanvasAgg(ax.figure).draw()
    assert ax.has_data()


def test_an_outcome_is_told_by_its_risk(draw):
    network = with_outcome()
    ax = draw(tn.perturb(network, {"Up": 3}))
    red, _, blue = to_rgb(fill(ax, "Disease"))
    assert red > blue
    assert "case: " in words(ax)
    assert "control" not in words(draw(tn.perturb(network, {"Up": -3}), kind="ranked"))
    sweep = tn.sweep(network, "Up", points=5)
    risks = sweep.table.query("state == 'case'")["after"]
    panel = draw(sweep).figure.axes[1]
    np.testing.assert_allclose(panel.lines[0].get_ydata(), risks)
    assert panel.get_ylim()[1] < 2 * risks.max() < 1


def test_traces_are_the_chains_scores(results, draw):
    ax = draw(results["network"], kind="traces")
    assert [list(line.get_ydata()) for line in ax.lines] == [[0, -2, -1], [-10, -11, -9]]
    assert "not converged" in words(ax)
    with pytest.raises(tn.InputError, match="method='mcmc'"):
        draw(pathway(), kind="traces")


def test_recovery_curves_are_the_tables(results, draw):
    recovery = results["recovery"]
    curves = {line.get_label(): line for ax in draw(recovery).figure.axes for line in ax.lines}
    for column in ("recall", "precision", "missing"):
        np.testing.assert_allclose(curves[column].get_ydata(), recovery.table[column])
    cells = draw(recovery, kind="edges").collections[0].get_array()
    assert cells.sum() == recovery.edges["found"].sum()


def test_a_scan_has_each_marker_in_its_chromosome(results, draw):
    scan = results["scan"]
    best = scan.table.iloc[0]
    ax = draw(scan, nodes=best.trait)
    lods = np.concatenate([line.get_ydata() for line in ax.lines if line.get_label() == "LOD"])
    np.testing.assert_allclose(lods, scan.curve(best.trait)["lod"])
    threshold, peak = ax.lines[-2:]
    assert threshold.get_ydata()[0] == best.threshold
    nearest = np.abs(ax.get_xticks() - peak.get_xdata()).argmin()
    assert ax.get_xticklabels()[nearest].get_text() == best.chromosome
    dots = draw(scan, kind="peaks").collections[0].get_offsets()
    assert len(dots) == scan.table["significant"].sum()


def test_a_scan_without_a_map_or_thresholds(draw):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({f"m{i}": random.choice(["AA", "AB"], 40) for i in range(4)})
    frame["$x_$"] = random.normal(size=40) + 3 * (frame["m2"] == "AB")
    scan = tn.scan(frame, permutations=0, pcs=0)
    assert "at m2" in words(draw(scan))
    assert "$x_$" in words(draw(scan, kind="peaks"))
    with pytest.raises(tn.InputError, match="no trait 'weight'"):
        draw(scan, nodes="weight")
    with pytest.raises(tn.InputError, match="needs a network"):
        draw(scan, around="m2")


def test_bars_are_the_genes_posteriors(results, draw):
    genes = results["generanking"]
    bars = sorted(draw(genes).patches, key=lambda bar: bar.get_y())
    np.testing.assert_allclose([bar.get_width() for bar in bars], genes.table["pip"][:20])


def test_patients_are_named_only_on_request(results, draw, tmp_path):
    genes = results["generanking"]
    ax = draw(genes, kind="patients", nodes="$x_$")
    assert "patient-" not in (tmp_path / "figure.svg").read_text(encoding="utf-8")
    colours = [to_hex(colour) for colour in ax.collections[0].get_facecolors()]
    assert colours.count(HITS["low expression"]) >= 24
    assert "patient-030" in words(draw(genes, kind="named-patients"))
    with pytest.raises(tn.InputError, match="--with-patients"):
        draw(replace(genes, patients=None), kind="patients")


def test_naming_fewer_patients_keeps_both_groups(results, draw):
    genes = results["generanking"]
    crowd = genes.patients.iloc[[0] * 300].assign(
        sample=[f"p{i}" for i in range(300)], status=["case"] * 280 + ["control"] * 20
    )
    ax = draw(replace(genes, patients=crowd), kind="named-patients")
    assert ax.get_xlabel() == "140 cases | 10 controls"


@pytest.mark.parametrize("slope", [0.8, -0.8])
def test_the_height_of_a_surface_is_labelled_within_the_page(draw, slope):
    sweep = tn.sweep(pathway(slope=slope), "Up", "Down", points=5)
    ax = draw(sweep, kind="surface", nodes=["A", "Q"])
    FigureCanvasAgg(ax.figure).draw()
    assert ax.zaxis.label.get_window_extent().x0 > 5


def test_commands_draw_recovery_and_traces(run, results, tmp_path):
    model, figure = tmp_path / "model.json", tmp_path / "figure.svg"
    tn.save(results["network"], model)
    assert run("recovery", model, "--samples", 30, "--replicates", 1, "--plot", figure).status == 0
    assert "true edges found" in figure.read_text(encoding="utf-8")
    assert run("edges", model, "--kind", "traces", "--plot", figure).status == 0
    assert "R-hat is 1.500" in figure.read_text(encoding="utf-8")


def test_every_kind_that_is_offered_has_a_function():
    assert {subject: tuple(kinds) for subject, kinds in FIGURES.items()} == KINDS


@pytest.mark.parametrize(
    ("subject", "kind", "options", "message"),
    [
        ("network", "traces", ["nodes"], "whole network"),
        ("network", "traces", ["around"], "whole network"),
        ("network", "junction-tree", ["nodes", "around"], "not both"),
        ("recovery", "edges", ["nodes", "around"], "not both"),
    ],
)
def test_an_option_that_would_be_ignored_is_refused(results, subject, kind, options, message):
    with pytest.raises(tn.InputError, match=message):
        tn.plot(
            results[subject], kind=kind, **dict.fromkeys(options, results["network"].nodes[0].name)
        )


def test_letters_that_no_font_has_are_named_once(tmp_path, caplog):
    values = np.random.default_rng(0).normal(size=(30, 2))
    network = tn.learn(
        pd.DataFrame(values, columns=["\N{LINEAR B SYLLABLE B008 A}x", "gr\xf6\xdfe"])
    )
    tn.plot(network, tmp_path / "network.png")
    (said,) = (message for message in caplog.messages if "No font" in message)
    assert said.startswith("No font here has \N{LINEAR B SYLLABLE B008 A}. ")
