"""The junction tree of the free discrete nodes, and what can be read from it once calibrated.

Here a variable is known by its step in the elimination, and every table's axes are in that order.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from traitnet._core.arrays import Floats, Ints
from traitnet.inference.exact.elimination import Elimination
from traitnet.inference.exact.propagation import BLOCK, Program, collect, distribute
from traitnet.network.graph import as_set, nodes_in


class Tree:
    def __init__(self, elimination: Elimination, sizes: Sequence[int]) -> None:
        self.nodes = [node for node, _ in elimination]
        self.step = {node: step for step, node in enumerate(self.nodes)}
        self.sizes = [sizes[node] for node in self.nodes]
        self.cliques = [
            [step, *sorted(self.step[other] for other in nodes_in(near))]
            for step, (_, near) in enumerate(elimination)
        ]
        self.shapes = [[self.sizes[step] for step in clique] for clique in self.cliques]
        self.cells = [math.prod(shape) for shape in self.shapes]
        self.most_cells, self.most_states = max(self.cells, default=1), max(self.sizes, default=1)
        self.separators = [as_set(clique[1:]) for clique in self.cliques]
        self.roots = [step for step, near in enumerate(self.separators) if not near]
        self.children: list[list[int]] = [[] for _ in self.nodes]
        for step, clique in enumerate(self.cliques):
            if len(clique) > 1:
                self.children[clique[1]].append(step)

    def steps(self, nodes: int) -> int:
        """A set of nodes as a set of steps."""
        return as_set(self.step[node] for node in nodes_in(nodes))

    def axes(self, nodes: int) -> list[int]:
        """A set of nodes in the order of the tables' axes."""
        return sorted(nodes_in(nodes), key=self.step.__getitem__)

    def spread(self, steps: int, axes: Sequence[int]) -> list[int]:
        """The shape that lays a table over `steps` along more axes."""
        return [self.sizes[step] if steps >> step & 1 else 1 for step in axes]

    def program(self, scopes: Sequence[Sequence[int]]) -> Program:
        """Lay out the work for factors whose axes are these nodes. Empty scopes take no part."""
        inputs = [
            [(~child, self.cliques[child][1:]) for child in incoming] for incoming in self.children
        ]
        for number, scope in enumerate(scopes):
            if scope:
                axes = [self.step[node] for node in scope]
                inputs[min(axes)].append((number, axes))
        sources, first_stride, strides = [], [], list[int]()
        for clique, incoming in zip(self.cliques, inputs, strict=True):
            for source, axes in incoming:
                along, stride = dict.fromkeys(clique, 0), 1
                for axis in reversed(axes):
                    along[axis] = stride
                    stride *= self.sizes[axis]
                sources.append(source)
                first_stride.append(len(strides))
                strides += along.values()
        lists = (
            _starts(map(len, self.cliques)),
            [length for shape in self.shapes for length in shape],
            _starts(map(len, inputs)),
            sources,
            first_stride,
            strides,
            _starts(self.cells),
            _starts(cells // size for cells, size in zip(self.cells, self.sizes, strict=True)),
            _starts(self.sizes),
        )
        return Program(*(np.array(values, dtype=np.int64) for values in lists))

    def route(self, steps: int, have: "set[int] | dict[int, Floats]") -> Iterator[int]:
        """The sets whose joint tables lead from this one's back to one that we already have.

        A set that holds its first variable's separator is that variable's table times the joint
        table of the rest. Any other is a sum over the set with the separator added.
        """
        while steps not in have:
            yield steps
            first = steps & -steps
            missing = self.separators[first.bit_length() - 1] & ~steps
            steps = steps | missing if missing else steps ^ first


def _starts(lengths: "Iterator[int] | Sequence[int]") -> list[int]:
    return list(accumulate(lengths, initial=0))


class Factors(NamedTuple):
    """Tables of logarithms, end to end. Each has a last axis of the rows or of 1: its width."""

    flat: Floats
    starts: Ints
    widths: Ints
    constant: Any = 0.0  # the sum of those that have no other axis

    @classmethod
    def of(cls, tables: Sequence[Floats]) -> "Factors":
        return cls(
            np.concatenate([[], *tables], axis=None),
            np.array(_starts([table.size for table in tables]), dtype=np.int64),
            np.array([table.shape[-1] for table in tables], dtype=np.int64),
            sum(table for table in tables if table.ndim == 1),
        )

    @classmethod
    def by_row(cls, logs: Floats, starts: Ints, constant: Any = 0.0) -> "Factors":
        """From (cells, rows), and the cell at which each table starts."""
        rows = logs.shape[1]
        return cls(logs.ravel(), starts * rows, np.full(len(starts), rows, np.int64), constant)


class Calibrated:
    """The tree after evidence."""

    def __init__(self, tree: Tree, program: Program, factors: Factors, rows: int):
        self.tree, self.program, self.rows = tree, program, rows
        self.log_evidence = np.zeros(rows) + factors.constant
        self._joints: dict[int, Floats] = {0: np.ones(rows)}
        self._tables = np.empty(program.first_cell[-1] * rows)
        self._messages = np.empty(program.first_message[-1] * rows)
        self._roots = program.first_message[tree.roots]
        if not tree.nodes:
            return
        self._offsets = (
            np.empty(BLOCK * tree.most_states, dtype=np.int64),
            np.empty(tree.most_cells // BLOCK + 1, dtype=np.int64),
        )
        space = self._tables, self._messages, np.empty(BLOCK), *self._offsets
        collect(program, factors.flat, factors.starts, factors.widths, rows, *space)
        self.log_evidence += self._messages.reshape(-1, rows)[self._roots].sum(axis=0)

    @cached_property
    def marginals(self) -> Floats:
        """(the states of each step in turn, rows). The messages become separators' posteriors."""
        marginals = np.zeros((self.program.first_state[-1], self.rows))
        if self.tree.nodes:
            self._messages[:] = 0
            self._messages.reshape(-1, self.rows)[self._roots] = 1
            scratch = np.empty(self.tree.most_cells * self.rows)
            arrays = self._tables, self._messages, marginals.ravel(), scratch
            distribute(self.program, self.rows, *arrays, *self._offsets)
        return marginals

    @property
    def conditionals(self) -> Floats:
        """(the cells of each step in turn, rows)."""
        return self._tables.reshape(-1, self.rows)

    def conditional(self, step: int) -> Floats:
        """P(variable | separator, evidence)."""
        return self._view(self._tables, self.program.first_cell, step, self.tree.shapes[step])

    def separator(self, step: int) -> Floats:
        """P(separator | evidence)."""
        _ = self.marginals
        shape = self.tree.shapes[step][1:]
        return self._view(self._messages, self.program.first_message, step, shape)

    def _view(self, flat: Floats, first: Ints, step: int, shape: list[int]) -> Floats:
        return flat[first[step] * self.rows : first[step + 1] * self.rows].reshape(*shape, -1)

    def joint(self, steps: int) -> Floats:
        """P(these variables | evidence), whether or not they share a clique."""
        for wanted in reversed(list(self.tree.route(steps, self._joints))):
            first, *rest = nodes_in(wanted)
            separator = self.tree.separators[first]
            if separator & ~wanted:
                larger = nodes_in(wanted | separator)
                spare = tuple(axis for axis, step in enumerate(larger) if not wanted >> step & 1)
                self._joints[wanted] = self._joints[wanted | separator].sum(axis=spare)
            else:
                shape = self.spread(separator | 1 << first, [first, *rest])
                given = self.conditional(first).reshape(shape)
                self._joints[wanted] = given * self._joints[wanted ^ 1 << first]
        return self._joints[steps]

    def spread(self, steps: int, axes: Sequence[int]) -> list[int]:
        """`Tree.spread`, and then the rows."""
        return [*self.tree.spread(steps, axes), self.rows]
