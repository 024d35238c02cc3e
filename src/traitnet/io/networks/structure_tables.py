"""Structures that are written as tables: edge lists, `scan` results and adjacency matrices."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import NamedTuple

from traitnet._core.errors import InputError, counted, listing, log, unknown
from traitnet.io.tables.numbers import number_in
from traitnet.network.structure import Edge, Structure

_END_COLUMNS = (
    ("from", "to"),
    ("source", "target"),
    ("parent", "child"),
    ("cause", "effect"),
    ("regulator", "target"),
    ("tf", "target"),
    ("src", "dst"),
    ("tail", "head"),
    ("start", "end"),
    ("node1", "node2"),
    ("fromnode", "tonode"),
    ("sourcenode", "targetnode"),
)
_TRUTH = dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), True) | dict.fromkeys(
    ("false", "f", "no", "n", "0", "0.0"), False
)
_MOST_ODDS = 100  # the network is usually learned from the same individuals
_UNNAMED_PAIRS = (["v1", "v2"], ["x1", "x2"], ["0", "1"])  # the defaults of R and pandas


class EdgeCells(NamedTuple):
    header: list[str]
    rows: list[list[str]]
    place: str
    header_is_certain: bool = True  # a file's first line may be an edge

    @property
    def keys(self) -> list[str]:
        return [_key(name) for name in self.header]

    def cell(self, row: int, column: int) -> str:
        """A value and its place, for a message."""
        where = f"row {row + 1} of {self.place}, column {self.header[column]!r}"
        return f"{self.rows[row][column]!r} in {where},"


class _Link(NamedTuple):
    edge: Edge
    directed: bool | None = None  # None where the table does not say


def table_structure(table: EdgeCells, merge_opposites: bool) -> Structure:
    keys = table.keys
    nodes: Sequence[str] = ()
    if {"trait", "marker", "significant"} <= set(keys):
        if table.rows and not any(row[keys.index("significant")] for row in table.rows):
            raise InputError(
                f"{table.place} is a scan made with `--permutations 0`, so no peak is known to be "
                "significant. Scan again with permutations."
            )
        scanned = _edges(table, keys.index("marker"), keys.index("trait"))
        links = [_Link(edge) for row, edge in scanned if _truth(table, row, "significant")]
    elif nodes := _matrix_nodes(table):
        links = _matrix_links(table, nodes, merge_opposites)
    elif endpoints := _end_columns(table):
        stated = "directed" in keys
        links = [
            _Link(edge, _truth(table, row, "directed") if stated else None)
            for row, edge in _edges(table, *endpoints)
        ]
    elif len(keys) == 2 and not table.header_is_certain:
        log.info("%s has no `from` and `to`, so its first row is taken as an edge.", table.place)
        listed = EdgeCells(["from", "to"], [table.header, *table.rows], table.place)
        links = [_Link(edge) for _, edge in _edges(listed, 0, 1)]
    else:
        raise InputError(
            f"Cannot find edges in {table.place}, whose columns are {listing(table.header)}. Name "
            "two of them `from` and `to`, or give a square matrix with one row per column."
        )
    return _structure(nodes, links, merge_opposites)


def table_anchors(table: EdgeCells) -> list[tuple[str, str]]:
    """Pairs of a trait and a marker. Of a scan's table, only significant cis peaks count."""
    keys = table.keys
    if not {"trait", "marker"} <= set(keys):
        raise InputError(
            f"--anchors needs the columns trait and marker, but has {listing(table.header)}."
        )
    pairs = [pair for _, pair in _edges(table, keys.index("trait"), keys.index("marker"))]
    if "significant" in keys:  # a trans QTL may be the trait's cause's, or its consequence's
        cis = ["location" in keys and row[keys.index("location")] == "cis" for row in table.rows]
        if not any(cis):
            raise InputError("--anchors is a scan with no cis peak. Leave it out, or add --map.")
        peaks = set(table_structure(table, merge_opposites=False).edges)
        pairs = [pair for pair in compress(pairs, cis) if pair[::-1] in peaks]
    if not pairs:
        raise InputError("--anchors has no marker for any trait. Add one, or leave it out.")
    return list(dict.fromkeys(pairs))


class Suggested(dict[Edge, float]):
    """Odds from a whole genome, so that they may name traits that a smaller study lacks."""


def mediated_odds(table: EdgeCells) -> Suggested:
    """From the table of `mediate`: 1 more than the odds of each direct effect, up to a limit.

    No edge is marked down, as a low probability mostly means that the anchor could not tell.
    """
    odds, position = Suggested(), table.keys.index("direct")
    for row, edge in _edges(table, table.keys.index("source"), table.keys.index("target")):
        if not 0 <= (chance := number_in(table.rows[row][position])) <= 1:
            raise InputError(f"{table.cell(row, position)} must be a probability, from 0 to 1.")
        odds[edge] = max(odds.get(edge, 1), 1 / max(1 - chance, 1 / _MOST_ODDS))
    return odds


def table_values(table: EdgeCells, column: str) -> dict[Edge, float]:
    if {"source", "target", "direct"} <= set(table.keys) and _key(column) not in table.keys:
        return mediated_odds(table)
    endpoints = _end_columns(table)
    if not endpoints:
        raise InputError(f"{table.place} needs a header with `from`, `to` and `{column}`.")
    if _key(column) not in table.keys:
        raise unknown("column", column, table.header, table.place)
    position = table.keys.index(_key(column))
    values: dict[Edge, float] = {}
    for row, edge in _edges(table, *endpoints):
        value = number_in(table.rows[row][position])
        if math.isnan(value):
            raise InputError(f"{table.cell(row, position)} must be a number.")
        if values.setdefault(edge, value) != value:
            raise InputError(
                f"{table.cell(row, position)} is a second value for {' -> '.join(edge)}. Keep one."
            )
    return values


def _key(name: str) -> str:
    return re.sub(r"[\s_.#]", "", name).lower()


def _truth(table: EdgeCells, row: int, key: str) -> bool:
    column = table.keys.index(key)
    truth = _TRUTH.get(table.rows[row][column].strip().lower())
    if truth is None:
        raise InputError(f"{table.cell(row, column)} must be true or false.")
    return truth


def _end_columns(table: EdgeCells) -> tuple[int, int] | None:
    keys = table.keys
    for parent, child in _END_COLUMNS:
        if parent in keys and child in keys:
            return keys.index(parent), keys.index(child)
    if len(keys) == 3 and not keys[0] and keys[1:] in _UNNAMED_PAIRS:
        return 1, 2
    return None


def _edges(table: EdgeCells, parent: int, child: int) -> Iterator[tuple[int, Edge]]:
    for row, cells in enumerate(table.rows):
        for column in (parent, child):
            if not cells[column].strip():
                raise InputError(f"{table.cell(row, column)} must name a node.")
        yield row, (cells[parent], cells[child])


def _matrix_nodes(table: EdgeCells) -> list[str]:
    """The nodes of an adjacency matrix, in the order of its rows; none for any other table."""
    size = len(table.rows)
    names, columns = [row[0] for row in table.rows], table.header[1:]
    if size > 1 and sorted(names) == sorted(columns):
        return names
    if not size or _end_columns(table):
        return []
    if size == len(table.header):
        diagonal = [_entry(row[i]) for i, row in enumerate(table.rows)]
        # Three edges without a header are square too, even if their nodes are numbers.
        return [] if any(diagonal) or math.isnan(_entry(names[-1])) else table.header
    if size == len(columns) > 1 and not math.isnan(_entry(table.rows[0][1])):
        row_numbers = [list(map(str, range(first, first + size))) for first in (0, 1)]
        if not table.header[0] and names in row_numbers:
            return columns
        if set(names) & set(columns):
            raise InputError(
                f"The rows and columns of the matrix in {table.place} must name the same nodes, "
                f"but differ in {listing(sorted(set(names) ^ set(columns)))}."
            )
    return []


def _entry(text: str) -> float:
    word = text.strip().lower()
    return {"": 0.0, "false": 0.0, "true": 1.0}.get(word, number_in(word))


def _matrix_links(table: EdgeCells, nodes: Sequence[str], merge_opposites: bool) -> list[_Link]:
    if len(set(nodes)) < len(nodes):
        raise InputError(f"The matrix in {table.place} names a node twice: {listing(nodes)}.")
    weights: dict[Edge, float] = {}
    first = len(table.header) - len(nodes)
    for row, cells in enumerate(table.rows):
        for column in range(first, len(cells)):
            if cells[column] == "0" or not (weight := _entry(cells[column])):
                continue
            if math.isnan(weight):
                raise InputError(f"{table.cell(row, column)} must be 1 for an edge or 0 for none.")
            edge = nodes[row], table.header[column]
            if merge_opposites and weights.get(edge[::-1], weight) != weight:
                raise InputError(
                    f"{table.cell(row, column)} gives {' -> '.join(edge)}, but the opposite edge "
                    "has another weight. Set one to 0, or both to 1 for an undirected edge."
                )
            weights[edge] = weight
    if set(weights.values()) - {1}:
        log.info("Every entry of %s that is not 0 counts as an edge.", table.place)
    return [_Link(edge) for edge in weights]


def _structure(nodes: Sequence[str], links: Sequence[_Link], merge_opposites: bool) -> Structure:
    first: dict[Edge, _Link] = {}
    undirected: set[Edge] = set()
    merged: set[Edge] = set()
    for link in links:
        edge = link.edge
        opposite = first.get(edge[::-1]) if merge_opposites and edge[0] != edge[1] else None
        # Two opposite edges that are both said to be directed are a cycle, for others to report.
        if opposite and not (opposite.directed and link.directed):
            merged.add(opposite.edge)
            continue
        first.setdefault(edge, link)
        if link.directed is False:
            undirected.add(edge)
    if merged - undirected:
        pairs = counted(len(merged - undirected), "pair")
        log.info("Treating %s given in both directions as undirected.", pairs)
    names = dict.fromkeys([*nodes, *(name for edge in first for name in edge)])
    return Structure(tuple(names), tuple(first), frozenset(undirected | merged))
