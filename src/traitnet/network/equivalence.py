"""Partly directed graphs: which arrows the data can orient, and the DAGs that fit the rest."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

from traitnet.network.graph import Parents, as_set, nodes_in, reached

Arc = tuple[int, int]


@dataclass
class Pattern:
    """For each node, the sets of its parents, its children and its neighbours by a plain line."""

    parents: list[int]
    children: list[int]
    undirected_at: list[int]

    @classmethod
    def of(
        cls, count: int, arrows: Iterable[Sequence[int]], undirected: Iterable[Sequence[int]]
    ) -> Self:
        pattern = cls([0] * count, [0] * count, [0] * count)
        for one, other in undirected:
            pattern.undirected_at[one] |= 1 << other
            pattern.undirected_at[other] |= 1 << one
        for parent, child in arrows:
            pattern.orient(parent, child)
        return pattern

    def copy(self) -> "Pattern":
        return Pattern(list(self.parents), list(self.children), list(self.undirected_at))

    def near(self, node: int) -> int:
        return self.parents[node] | self.children[node] | self.undirected_at[node]

    def leads(self, start: int, end: int) -> bool:
        """Whether arrows lead from start to end."""
        return bool(reached(self.children, self.children[start]) >> end & 1)

    def unlink(self, one: int, other: int) -> None:
        self.undirected_at[one] &= ~(1 << other)
        self.undirected_at[other] &= ~(1 << one)

    def orient(self, parent: int, child: int) -> None:
        self.unlink(parent, child)
        self.parents[child] |= 1 << parent
        self.children[parent] |= 1 << child

    def close(self) -> Self:
        """Orient each line whose other direction would need a cycle or a new collider."""
        changed, parents = any(self.parents), self.parents
        while changed:
            changed, entered = False, as_set(i for i, above in enumerate(parents) if above)
            for node, undirected in enumerate(self.undirected_at):
                # Every rule needs an arrow into one of the two.
                if others := undirected if parents[node] else undirected & entered:
                    for other in nodes_in(others):
                        if self.compels(node, other):
                            self.orient(node, other)
                            changed, entered = True, entered | 1 << other
        return self

    def compels(self, a: int, b: int) -> bool:
        """Meek's (1995) four rules, for the line a - b."""
        if self.parents[a] & ~self.near(b) or self.children[a] & self.parents[b]:
            return True
        between = self.undirected_at[a] & self.parents[b]
        if between and any(between & ~self.near(c) & ~(1 << c) for c in nodes_in(between)):
            return True
        far = self.undirected_at[a] & ~self.near(b) & ~(1 << b)
        return bool(far) and any(
            self.parents[c] & far for c in nodes_in(self.near(a) & self.parents[b])
        )

    def extension(self, order: Sequence[int], force: bool = False) -> list[list[int]] | None:
        """The parents in a DAG with no new collider (Dor and Tarsi 1992), kept near `order`.

        Where there is none, `force` accepts new colliders.
        """
        left, waiting = as_set(order), list(reversed(order))
        parents: list[list[int]] = [[] for _ in order]

        def sinks() -> Iterator[int]:
            return (node for node in waiting if not self.children[node] & left)

        def is_safe(node: int) -> bool:
            near, undirected = self.near(node) & left, nodes_in(self.undirected_at[node] & left)
            return all(near & ~self.near(other) == 1 << other for other in undirected)

        while waiting:
            node = next(chain(filter(is_safe, sinks()), sinks() if force else ()), None)
            if node is None:
                return None
            parents[node] = nodes_in(self.near(node) & left)
            waiting.remove(node)
            left ^= 1 << node
        return parents

    def settled_at(self, nodes: int) -> Iterator["Pattern"]:
        """Every way to orient the undirected edges at these nodes. The pattern must be closed."""
        node = next((node for node in nodes_in(nodes) if self.undirected_at[node]), None)
        if node is None:
            yield self
            return
        other = nodes_in(self.undirected_at[node])[0]
        for arrow in ((node, other), (other, node)):
            choice = self.copy()
            choice.orient(*arrow)
            yield from choice.close().settled_at(nodes)


def equivalence_class(dag: Parents, known: Callable[[int, int], bool] | None = None) -> Pattern:
    """Keep the arrows of colliders, those that are `known`, and all that these compel."""
    count = len(dag)
    parents, pattern = [0] * count, Pattern([0] * count, [0] * count, [0] * count)
    arcs = [(parent, child) for child, family in enumerate(dag) for parent in family]
    for parent, child in arcs:
        parents[child] |= 1 << parent
    for parent, child in arcs:
        unlinked = parents[child] & ~(parents[parent] | 1 << parent)
        collides = unlinked and any(not parents[o] >> parent & 1 for o in nodes_in(unlinked))
        if collides or (known and known(parent, child)):
            pattern.parents[child] |= 1 << parent
            pattern.children[parent] |= 1 << child
        else:
            pattern.undirected_at[child] |= 1 << parent
            pattern.undirected_at[parent] |= 1 << child
    return pattern.close()
