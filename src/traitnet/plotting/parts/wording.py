"""A node's response in words. `moves` is its change, or the two ends of a range, or empty."""

from math import isnan

from traitnet._core.arrays import Floats
from traitnet.network.nodes import Node
from traitnet.network.nodes.scales import shown_scale
from traitnet.plotting.parts.labels import chance, number, short, signed

UNKNOWN = "unknown"
TIMES = "\N{MULTIPLICATION SIGN}"


def change(node: Node, moves: Floats) -> str:
    """Such as "+1.65", or "0 to +0.3 (log)"."""
    return " to ".join(map(signed, moves)) + unit(node) if len(moves) else UNKNOWN


def unit(node: Node) -> str:
    """What follows a continuous node's numbers, unless they are in the units of the data."""
    words = (
        f"copies of {short(node.allele, 8)}"
        if node.allele and not node.states
        else shown_scale(node)
    )
    return f" ({words})" if words else ""


def chances(node: Node, before: float, moves: Floats) -> str:
    """Such as "20% → 9.8%". A contrast can have a difference where neither side has one value."""
    if isnan(before):
        return f"{change(node, 100 * moves)}{' points' * bool(len(moves))}"
    after = " to ".join(dict.fromkeys(chance(node, before + move) for move in moves))
    return f"{chance(node, before)} → {after or UNKNOWN}"


def ratio(before: float, moves: Floats) -> str:
    """After over before. Near 1, it has the digits to differ from 1 by a hundredth."""
    ratios = 1 + moves / before if before > 0 else ()
    return " to ".join(TIMES + (f"{x:.2f}" if 0.1 <= x < 10 else number(x, 2)) for x in ratios)
