"""Small networks with awkward parts, for the tests of file formats."""

from dataclasses import replace

import numpy as np
from numpy.testing import assert_allclose

from traitnet.data.transforms import Transform
from traitnet.network.checks import checked
from traitnet.network.network import Ensemble
from traitnet.network.nodes import DiscreteNode, GaussianNode

AWKWARD_STATES = {
    "MF(ALPHA)1": ("+/+", "+/-", "-/-"),
    "MF_ALPHA_1": ("A/G", "A_G", "A G"),
    "IFN-\N{GREEK SMALL LETTER GAMMA}": ("01", "1", "1.5", "≥5"),
    "table": ("default", 'say "hi"', "back\\slash"),
    "%fat; {x} // <b>&amp;": ("(0,1]", "50%", "a=b", ""),
    "node": ("two\nlines", " padded "),
}


def awkward_discrete(seed=0):
    rng = np.random.default_rng(seed)
    nodes = []
    for name, states in AWKWARD_STATES.items():
        parents = nodes[-2:][::-1]
        rows = int(np.prod([len(parent.states) for parent in parents]))
        table = rng.dirichlet(np.ones(len(states)), rows)
        role = "trait" if nodes else "genotype"
        nodes.append(DiscreteNode(name, states, tuple(p.name for p in parents), table, role))
    return checked(nodes)


def mixed(seed=0):
    rng = np.random.default_rng(seed)
    none = np.empty((1, 0))
    return checked(
        [
            DiscreteNode("sex", ("f", "m"), (), np.array([[0.4, 0.6]]), "covariate"),
            DiscreteNode("Q 1", ("AA", "AB", "BB"), (), rng.dirichlet([5] * 3, 1), "genotype"),
            DiscreteNode("Q2", ("1", "2"), ("Q 1",), rng.dirichlet([5] * 2, 3), "genotype"),
            GaussianNode("Il-6", (), (), rng.normal(size=1), none, np.array([2e-7])),
            GaussianNode("e5", (), (), np.array([-1e21]), none, np.array([0.0])),
            GaussianNode(
                "weight (g)",
                ("sex",),
                ("e5", "Il-6"),
                rng.normal(size=2),
                rng.normal(size=(2, 2)),
                rng.uniform(1, 2, size=2),
                {"Q2": rng.normal(size=2), "Q 1": rng.normal(size=3)},
                "outcome",
            ),
        ]
    )


def with_everything():
    """A model that uses every key of the model file."""
    sex, q1, q2, il6, e5, weight = mixed().nodes
    nodes = (
        sex,
        q1,
        replace(q2, transform=Transform("bins", (0.5,)), borrowed=(2,)),
        replace(il6, transform=Transform("log")),
        replace(e5, transform=Transform("rank-normal", (1.0, 4.0), (-1.0, 1.0))),
        replace(weight, borrowed=(1,)),
    )
    undirected = frozenset({("Q 1", "Q2")})
    return replace(
        checked(nodes),
        undirected=undirected,
        strengths={("Q 1", "Q2"): 3.25, ("sex", "weight (g)"): -0.5},
        ensemble=Ensemble("bootstrap", (mixed(1), replace(mixed(2), undirected=undirected))),
        provenance={"seed": 3, "method": "order"},
    )


def assert_same_nodes(found, expected, tolerance=0.0):
    assert set(found.names) == set(expected.names)
    for node in expected.nodes:
        twin = found[node.name]
        assert (twin.states, twin.parents, twin.role) == (node.states, node.parents, node.role)
        for field in ["table"] if node.states else ["intercepts", "coefficients", "variances"]:
            assert_allclose(getattr(twin, field), getattr(node, field), rtol=0, atol=tolerance)
        for parent, shift in getattr(node, "shifts", {}).items():
            assert_allclose(twin.shifts[parent], shift, rtol=0, atol=tolerance)
