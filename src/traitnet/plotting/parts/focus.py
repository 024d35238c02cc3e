"""Which nodes a figure shows: those asked for, or as many of the most telling as can be read."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from traitnet._core.names import matching
from traitnet.network.graph import markov_blanket
from traitnet.network.network import Network
from traitnet.plotting.parts.labels import short

MOST_NODES = 60
MOST_EDGES = 130
MOST_FINDINGS = 12  # shown of a large network ahead of the nodes that respond
_NEIGHBOURHOOD = 40  # nodes shown of a network that is too large

MOST_IDLE = 20  # markers with no edge but to other markers; more would bury the traits

T = TypeVar("T")


@dataclass(frozen=True)
class Focus:
    """What the user asked to see."""

    nodes: tuple[str, ...] = ()
    around: str | None = None
    blanket: tuple[str, ...] = ()  # `around`, then its Markov blanket

    @classmethod
    def of(cls, network: Network, nodes: str | Sequence[str] | None, around: str | None) -> "Focus":
        named = tuple(matching(nodes, network.names, "node", "the model"))
        if around is None:
            return cls(named)
        others = sorted(markov_blanket(network.parents, network.index(around)))
        return cls(named, around, (around, *(network.nodes[i].name for i in others)))

    @property
    def asked(self) -> tuple[str, ...]:
        return self.nodes or self.blanket

    def pick(self, sizes: Mapping[str, float], most: int) -> list[str]:
        """The nodes named, in that order; or else the largest, within the blanket if any."""
        if self.nodes:
            return list(self.nodes)
        names = [name for name in sizes if not self.blanket or name in self.blanket]
        return sorted(names, key=lambda name: (name != self.around, -sizes[name]))[:most]

    def left_out(self, shown: int, total: int, noun: str = "responding nodes") -> str:
        """The note for a figure of what `pick` chose."""
        if self.nodes:
            return ""
        within = f" in the Markov blanket of {short(self.around)}" if self.around else ""
        return showing(shown, total, f"those that move most{within}", noun)


def neighbours_in(nodes: Iterable[T], links: Iterable[tuple[T, T]]) -> dict[T, list[T]]:
    neighbours: dict[T, list[T]] = {node: [] for node in nodes}
    for one, other in links:
        neighbours[one].append(other)
        neighbours[other].append(one)
    return neighbours


def spreading(neighbours: Mapping[T, Sequence[T]], starts: Iterable[T]) -> dict[T, T | None]:
    """What can be reached from the starts, nearest first, each with the step back."""
    back: dict[T, T | None] = dict.fromkeys(starts)
    queue = deque(back)
    while queue:
        node = queue.popleft()
        for other in neighbours[node]:
            if other not in back:
                back[other] = node
                queue.append(other)
    return back


def is_readable(neighbours: Mapping[str, Sequence[str]]) -> bool:
    return len(neighbours) <= MOST_NODES and sum(map(len, neighbours.values())) <= 2 * MOST_EDGES


def first_readable(neighbours: Mapping[str, Sequence[str]], wanted: Iterable[str]) -> list[str]:
    """The first of the wanted nodes, until they or their edges would crowd the page."""
    shown: dict[str, None] = {}
    edges = 0
    for name in dict.fromkeys(wanted):
        edges += sum(other in shown for other in neighbours[name])
        if len(shown) == _NEIGHBOURHOOD or edges > 2 * _NEIGHBOURHOOD:
            break
        shown[name] = None
    return list(shown)


def moved_most(
    network: Network, findings: Sequence[str], do: Iterable[str], responders: Mapping[str, float]
) -> list[str]:
    """The evidence and the nodes that respond most, with the paths that join them to it."""
    neighbours = neighbours_in(network.names, network.edges)
    moving = {*findings, *responders}
    paths = {name: [n for n in adjacent if n in moving] for name, adjacent in neighbours.items()}
    back = spreading(paths, findings)

    def telling() -> Iterator[str]:
        yield from findings[:MOST_FINDINGS]
        yield from (parent for name in [*do][:3] for parent in network[name].parents)
        for name in sorted(responders, key=lambda name: -responders[name]):
            path = [name]
            while (step := back.get(path[-1])) is not None:
                path.append(step)
            yield from reversed(path)
        yield from findings or network.names

    return first_readable(neighbours, telling())


def graph_view(
    network: Network, neighbours: Mapping[str, Sequence[str]], focus: Focus
) -> tuple[list[str], str]:
    """The nodes to draw, and a sentence about any that are left out."""
    everything = list(neighbours)
    if focus.nodes:
        shown = list(dict.fromkeys([*focus.nodes, *focus.blanket[:1]]))
        return shown, showing(len(shown), len(everything), "as chosen")
    idle = idle_markers(network, neighbours)
    if is_readable(neighbours) and len(idle) <= MOST_IDLE:
        return everything, ""
    if focus.around is not None:
        shown = first_readable(neighbours, spreading(neighbours, focus.blanket))
        why = f"the neighbourhood of {short(focus.around)}"
        return shown, showing(len(shown), len(everything), why)
    loose = {name for name in everything if not neighbours[name]}
    for left_out, why in (
        (idle, "as the rest are markers linked to no trait"),
        (idle | loose, "as the rest have no edges" + ", or only to markers" * bool(idle - loose)),
    ):
        rest = {
            n: [x for x in neighbours[n] if x not in left_out]
            for n in everything
            if n not in left_out
        }
        if rest and is_readable(rest):
            return list(rest), showing(len(rest), len(everything), why)

    # A marker is shown beside its traits, but leads no further: it can have hundreds.
    markers = _markers(network)
    onward = {name: () if name in markers else x for name, x in neighbours.items()}
    hubs = sorted(onward, key=lambda n: (network[n].role != "outcome", -len(onward[n])))
    wanted, why = spreading(onward, hubs[:1]), f"the neighbourhood of {short(hubs[0])}"
    if len(wanted) < _NEIGHBOURHOOD:
        why = "the parts with the busiest nodes"
        for hub in hubs[:MOST_NODES]:
            wanted |= spreading(onward, [hub])
    shown = first_readable(neighbours, wanted)
    return shown, showing(len(shown), len(everything), why)


def idle_markers(network: Network, neighbours: Mapping[str, Sequence[str]]) -> set[str]:
    markers = _markers(network)
    return {name for name in markers if markers.issuperset(neighbours[name])}


def _markers(network: Network) -> set[str]:
    """None, if there is nothing else to draw."""
    markers = {node.name for node in network.nodes if node.role == "genotype"}
    return markers if len(markers) < len(network.nodes) else set()


def showing(shown: int, total: int, why: str, noun: str = "nodes") -> str:
    return f"Showing {shown:,} of {total:,} {noun}, {why}." if shown < total else ""
