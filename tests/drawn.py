"""Small results to draw, and ways to read a figure back."""

import itertools
from dataclasses import replace

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.text import Text

import traitnet as tn
from traitnet.data.cohort import Cohort
from traitnet.network.checks import checked
from traitnet.network.network import Ensemble
from traitnet.network.nodes import DiscreteNode, GaussianNode, OrderedNode

AWKWARD = ["$x_$", "%fat", "</script>", "IFN-γ"]  # noqa: RUF001
LONG = "ENSMUSG00000028910_mitochondrial_reductase"


def trait(name, *parents, slope=0.8, locus=None, role="trait"):
    shifts = {locus: np.array([-1.5, 1.5])} if locus else {}
    slopes = np.full((1, len(parents)), slope)
    return GaussianNode(name, (), parents, np.zeros(1), slopes, np.ones(1), shifts, role)


def pathway(a="A", up="Up", down="Down", still="Still", slope=0.8):
    return checked(
        [
            DiscreteNode("Q", ("AA", "AB"), (), np.array([[0.5, 0.5]]), "genotype"),
            trait(a, locus="Q"),
            trait(up, a, slope=slope),
            trait(down, a, slope=-slope),
            trait(still, a, slope=0),
            trait("Apart"),
        ]
    )


def with_ensemble(*names):
    members = tuple(pathway(*names, slope=slope) for slope in (0.6, 0.8, 1.0))
    return replace(pathway(*names), ensemble=Ensemble("bootstrap", members))


def with_outcome():
    """A rare disease, so that its likeliest state is never the one of interest."""
    liability = replace(
        trait("Disease", "Up", slope=0.2, role="outcome"), intercepts=np.array([-2.0])
    )
    return checked([*pathway().nodes, OrderedNode.over(liability, ("control", "case"))])


def unoriented():
    chain = checked([trait("A"), trait("B", "A"), trait("C", "B")])
    return replace(chain, undirected=frozenset(chain.edges))


def ranking(names=AWKWARD, people=300, genes=30):
    """The first gene acts by its variants, the second by low expression, the third by both."""
    random = np.random.default_rng(0)
    status = np.arange(people) < people // 2
    dosages = (random.random((4 * genes, people)) < 0.004).astype(int)
    expression = random.normal(size=(genes, people))
    for case in range(28):
        dosages[case % 4, case] = 1
    expression[1, 28:52] -= 6
    for case in range(52, 68):
        dosages[8 + case % 4, case] = 1
    expression[2, 68:84] += 6
    cohort = Cohort.from_arrays(
        status,
        dosages=dosages,
        variant_genes=np.arange(4 * genes) // 4,
        consequences=["stop_gained", "missense_variant"] * (2 * genes),
        expression=expression,
        genes=[*names, *(f"G{i}" for i in range(len(names), genes))],
        samples=[f"patient-{i:03}" for i in range(people)],
    )
    return tn.rank_genes(cohort)


def patches(ax):
    return {patch.get_label(): patch for patch in ax.patches}


def fill(ax, name):
    return to_hex(patches(ax)[name].get_facecolor())


def words(ax):
    return " ".join(text.get_text() for text in ax.figure.findobj(Text))


def assert_legible(figure, monkeypatch):
    """No text that is drawn leaves the page or touches another."""
    drawn, original = {}, Text.draw

    def record(text, renderer):
        original(text, renderer)
        if text.get_visible() and text.get_text():
            drawn[text] = Text.get_window_extent(text, renderer).padded(-1)

    with monkeypatch.context() as patch:
        patch.setattr(Text, "draw", record)
        FigureCanvasAgg(figure).draw()
    for text, box in drawn.items():
        assert all(figure.bbox.contains(*corner) for corner in box.corners()), text
    for one, other in itertools.combinations(drawn, 2):
        assert not drawn[one].overlaps(drawn[other]), (one, other)
