"""The true network of a clinic's patients: smoking, diabetes, a treatment and heart disease."""

import numpy as np

from traitnet.data.dataset import Role
from traitnet.network.checks import checked
from traitnet.network.network import Network
from traitnet.network.nodes import DiscreteNode, GaussianNode, OrderedNode


def clinic_network(*, seed: int = 0) -> Network:
    """Treatment goes to those with high blood pressure. The network is the same for any seed."""
    smoking = _linear("smoking", 1.5, 1, {"age": -0.03}, sex=(0, 0.4))
    diabetes = _linear("diabetes", -6.2, 1, {"age": 0.025, "bmi": 0.13}, smoking=(0, 0.2, 0.5))
    treated = _linear("treated", -11.2, 1, {"bp": 0.08})
    risks = {"age": 0.045, "later_bp": 0.025}
    chd = _linear("chd", -7.2, 1, risks, smoking=(0, 0.25, 0.6), diabetes=(0, 0.6))
    return checked(
        [
            DiscreteNode("sex", ("female", "male"), (), np.full((1, 2), 0.5), "covariate"),
            _linear("age", 55, 10, {}, "covariate"),
            OrderedNode.over(
                smoking, ("never", "former", "current"), cuts=np.array([0, 0.7]), role="trait"
            ),
            _linear("bmi", 22, 3.5, {"age": 0.08}),
            _linear("bp", 75, 13, {"age": 0.55, "bmi": 1.0}),
            OrderedNode.over(diabetes, ("no", "yes"), role="trait"),
            OrderedNode.over(treated, ("no", "yes"), role="trait"),
            _linear("later_bp", 14, 6, {"bp": 0.9}, treated=(0, -10)),
            OrderedNode.over(chd, ("no", "yes")),
        ]
    )


def _linear(
    name: str,
    intercept: float,
    noise: float,
    slopes: dict[str, float],
    role: Role = "trait",
    **shifts: tuple[float, ...],
) -> GaussianNode:
    fit = [intercept], [list(slopes.values())], [noise**2]
    intercepts, coefficients, variances = (np.array(part, dtype=float) for part in fit)
    steps = {parent: np.array(shift, dtype=float) for parent, shift in shifts.items()}
    return GaussianNode(name, (), tuple(slopes), intercepts, coefficients, variances, steps, role)
