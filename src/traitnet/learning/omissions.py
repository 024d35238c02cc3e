"""Strong dependences that the user allows, but for which the model's form has no edge."""

from collections.abc import Sequence

import numpy as np

from traitnet._core.arrays import Floats
from traitnet._core.errors import InputError
from traitnet.data.cells import state_values
from traitnet.data.dataset import Variable
from traitnet.learning.parameters.design import ParentDesign
from traitnet.network.constraints import Rules
from traitnet.network.graph import Parents
from traitnet.stats.design import indicators
from traitnet.stats.glm import fit_binary, probit
from traitnet.stats.linear import basis_of, fitted, mean_filled, unit_residuals

_STRONG = 0.3  # a partial correlation, of the liability in the case of a state
_SURE = 5.0  # standard errors; chance passes this once in two million tests
_MOST_TESTED = 100  # pairs, those that correlate most
_FEWEST_ROWS = 20  # beyond the coefficients


def check_nothing_omitted(
    variables: Sequence[Variable], matrix: Floats, dag: Parents, rules: Rules
) -> None:
    """Stop if two nodes that cannot be linked still depend strongly, given their parents."""
    measured = variables[: len(rules.allowed)]  # hidden causes may follow
    tabled = np.array([variable.tabled for variable in measured])
    outcomes = np.array([variable.role == "outcome" for variable in measured])
    # [child, parent]. Links with ancestry components are dealt with in confounding.py.
    wanted = rules.permitted & ((tabled[:, None] & ~tabled) | (~outcomes[:, None] & outcomes))
    wanted &= ~(rules.allowed | rules.allowed.T)
    if not wanted.any():
        return
    ancestry = [variable.ancestry for variable in measured]
    wanted[ancestry] = wanted[:, ancestry] = False
    pairs = np.argwhere(wanted & ~np.tril(wanted.T))
    if len(pairs) > _MOST_TESTED:
        unit = unit_residuals(mean_filled(matrix), np.ones((1, matrix.shape[1])))
        alike = np.abs(unit @ unit.T)[pairs[:, 0], pairs[:, 1]]
        pairs = pairs[np.argsort(-alike, kind="stable")[:_MOST_TESTED]]
    found = [(_dependence(variables, matrix, dag, *pair), *pair) for pair in pairs.tolist()]
    if found and max(found)[0] >= _STRONG:
        child, parent = map(int, max(found)[1:])
        raise _omission(variables[parent], variables[child], rules.permitted[parent, child])


def _dependence(
    variables: Sequence[Variable], matrix: Floats, dag: Parents, one: int, other: int
) -> float:
    """The largest sure partial correlation of the two, which their parents should bring to 0."""
    family = [*sorted({*dag[one], *dag[other]}), one, other]
    rows, members = matrix[family], [variables[i] for i in family]
    rows = rows[:, ~np.isnan(rows).any(axis=0)]
    if rows.shape[1] < _FEWEST_ROWS + sum(len(member.states) or 1 for member in members):
        return 0.0
    design = ParentDesign(members, rows, range(len(family) - 2), "additive").columns
    (first, kept_first), (second, kept_second) = (
        _left(members[i], rows[i], design) for i in (-2, -1)
    )
    products = first @ second.T
    # Of two errors, the larger guards against rare states, outliers and unequal variances.
    plain = np.sqrt(np.outer((first**2).sum(axis=1), (second**2).mean(axis=1)))
    robust = np.sqrt(np.maximum(first**2 @ (second**2).T - products**2 / rows.shape[1], 0))
    sure = np.abs(products) > _SURE * np.maximum(plain, robust)
    sizes = np.abs(products) / rows.shape[1] / np.outer(kept_first, kept_second)
    return float(sizes[sure].max(initial=0))


def _left(variable: Variable, values: Floats, design: Floats) -> tuple[Floats, Floats]:
    """(states or 1, rows): what the design leaves; and its slope on a standard normal residual."""
    if not variable.states:
        left = values[None] - fitted(values[None], basis_of(design))
        return left, left.std(axis=1) + 1e-300
    states = np.unique(values.astype(np.intp))
    everyone, residuals = np.ones((1, len(values))), []
    for cases in indicators(values.astype(np.intp), states[-1:] if len(states) < 3 else states):
        residuals.append(fit_binary(probit, design, cases, everyone, 1e-4).slopes[0])
    # A probit's score is the expected residual of its liability, and that slope is its variance.
    return np.array(residuals), np.var(residuals, axis=1) + 1e-300


def _omission(parent: Variable, child: Variable, either_way: bool) -> InputError:
    if parent.role == "outcome":
        why, binary = f"{parent.name} is an outcome, and so cannot be a parent of a trait", parent
        ways = [f"`--ordered {parent.name}`, and not --outcome, to let traits depend on it"]
    else:
        why, binary = (
            f"the discrete {child.name} cannot be a child of the continuous {parent.name}",
            child,
        )
        ways = [f"`--ordered {child.name}`, in place of its role, if it is yes/no or graded"]
        if len(child.states) == 2:
            ways.append(f"`--outcome {child.name}`, if nothing else follows from it")
    if state_values(binary.states) is not None:
        ways.append(f"`--continuous {binary.name}`, in place of its role, to take it as a score")
    ways.append(f"`--drop {binary.name}`, to learn without it")
    edges = [(parent, child), (child, parent)][: 1 + int(either_way)]
    forbidden = " and ".join(f"`--forbid '{a.name}->{b.name}'`" for a, b in edges)
    ways.append(f"{forbidden}, to accept a model without the dependence")
    return InputError(
        f"{parent.name} and {child.name} depend strongly on each other, beyond what their parents "
        f"explain, and the model would leave that out: {why}. Use one of these:\n  "
        + "\n  ".join(ways)
    )
