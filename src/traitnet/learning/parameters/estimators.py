"""The estimator for each family of node. Each gives one node for each set of weights."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable

from traitnet.learning.parameters.estimation import Family, FamilyRows, Fitting
from traitnet.learning.parameters.frequencies import frequencies
from traitnet.learning.parameters.least_squares import LeastSquares, Products
from traitnet.learning.parameters.liabilities import Liability
from traitnet.network.nodes import Node

_CELLS_AT_ONCE = 2**16  # of the cross products of one layout; this bounds the memory


def estimate(
    jobs: Iterable[tuple[Family, FamilyRows]], fitting: Fitting, ml: bool = False
) -> list[list[Node]]:
    """For each job, one node for each set of weights, of the kind that its child calls for.

    Regressions with one layout are solved together. Only one job's rows are held at a time.
    `ml` divides sums of squares by the rows, as EM needs, not by the degrees of freedom.
    """
    found: list[list[Node]] = []
    waiting, cells = defaultdict[Hashable, dict[int, Products]](dict), Counter[Hashable]()

    def solve(layout: Hashable) -> None:
        parts, cells[layout] = waiting.pop(layout), 0
        solved = LeastSquares(list(parts.values()), fitting, ml).additive()
        for place, nodes in zip(parts, solved, strict=True):
            found[place] = nodes

    for family, rows in jobs:
        if family.child.states and family.child.has_liability:
            found.append([*Liability(family, rows, fitting).nodes()])
        elif family.child.states:
            found.append(frequencies(family, rows, fitting))
        elif fitting.local == "full" and family.loci and not family.child.has_liability:
            pooled = LeastSquares([Products(family, rows, fitting)], fitting, ml)
            found.append(pooled.by_configuration(rows))
        else:
            part = Products(family, rows, fitting)
            waiting[part.layout][len(found)] = part
            found.append([])
            cells[part.layout] += part.gram.size
            if cells[part.layout] > _CELLS_AT_ONCE:
                solve(part.layout)
    for layout in list(waiting):
        solve(layout)
    return found
