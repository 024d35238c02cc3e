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


def graph_view(neighbours: Mapping[str, Sequence[str]], focus: Focus) -> tuple[list[str], str]:
    """The nodes to draw, and a sentence about any that are left out."""
    everything = list(neighbours)
    if focus.nodes:
        shown = list(dict.fromkeys([*focus.nodes, *focus.blanket[:1]]))
        return shown, showing(len(shown), len(everything), "as chosen")
    if is_readable(neighbours):
        return everything, ""
    linked = {
        name: adjacent for name, adjacent in neighbours.items() if adjacent or name == focus.around
    }
    if linked and is_readable(linked):
        return list(linked), showing(len(linked), len(everything), "as the rest have no edges")
    hubs = sorted(everything, key=lambda name: -len(neighbours[name]))
    starts = focus.blanket or hubs[:1]
    wanted = spreading(neighbours, starts)
    why = f"the neighbourhood of {short(starts[0])}"
    if not focus.around and len(wanted) < _NEIGHBOURHOOD:
        why = "the parts with the busiest nodes"
        for hub in hubs[:MOST_NODES]:
            wanted |= spreading(neighbours, [hub])
    shown = first_readable(neighbours, wanted)
    return shown, showing(len(shown), len(everything), why)


def showing(shown: int, total: int, why: str, noun: str = "nodes") -> str:
    return f"Showing {shown:,} of {total:,} {noun}, {why}." if shown < total else ""
