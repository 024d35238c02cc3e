"""Structures in: model files, bnlearn model strings, and the tables of `structure_tables`."""

import os
import re
from collections.abc import Iterable, Sequence, Set
from pathlib import Path

import msgspec
import pandas as pd

from traitnet._core.errors import InputError
from traitnet._core.files import PathLike, extension, opened, read_bytes
from traitnet.io.networks.model_files import MODEL_FORMATS, load
from traitnet.io.networks.structure_tables import (
    EdgeCells,
    table_anchors,
    table_structure,
    table_values,
)
from traitnet.io.options import TableSource
from traitnet.io.tables.frames import as_pandas
from traitnet.io.tables.table import decode, text_rows
from traitnet.network.network import Network
from traitnet.network.structure import Edge, Structure

StructureSource = TableSource | Network | Structure | Iterable[Sequence[str]]

# R prints a string after `[1]` and between quotes, and people paste that. A separator after a
# bracket means a table whose first name is bracketed.
_MODEL_STRING = re.compile(r'\s*+(?:\[1\] +(?="))?"?(\[(?!.*\]"?[,;\t])[^"]*+)"?\s*')
_FAMILY = re.compile(r"\[([^\[\]|]+)(?:\|([^\[\]|]+))?\]\s*")


def read_structure(source: StructureSource, *, merge_opposites: bool = True) -> Structure:
    """The edges of a model, edge list, scan, adjacency matrix, model string or list of pairs.

    A pair given in both directions is one undirected edge, unless `merge_opposites` is false, as
    a list of forbidden edges needs. Such lists are also why cycles are not looked for here.
    """
    graph = read_graph(source, merge_opposites=merge_opposites)
    return graph.structure if isinstance(graph, Network) else graph


def read_graph(source: StructureSource, *, merge_opposites: bool = True) -> Network | Structure:
    """As `read_structure`, but a model stays whole."""
    if isinstance(source, Network | Structure):
        return source
    if isinstance(source, str) and _is_model_string(source):
        return _model_string(source, "the model string")
    if isinstance(source, str | os.PathLike):
        bracket = _opens_with_bracket(source)
        if extension(source) in MODEL_FORMATS and not bracket:
            return load(source)
        if bracket and extension(source) != ".json":
            text = decode(read_bytes(source))
            if _MODEL_STRING.fullmatch(text):
                return _model_string(text, str(source))
    return table_structure(_cells(source), merge_opposites)


def read_edge_values(source: TableSource, column: str) -> dict[Edge, float]:
    """One number per edge, from a table with the columns `from`, `to` and `column`."""
    return table_values(_cells(source), column)


def read_anchors(source: TableSource) -> list[tuple[str, str]]:
    """Pairs of a trait and a marker that acts on it."""
    return table_anchors(_cells(source))


def _is_model_string(text: str) -> bool:
    """A file's name may open with a bracket too, but it will not end in one."""
    return text.rstrip().endswith(("]", '"')) and bool(_MODEL_STRING.fullmatch(text))


def _opens_with_bracket(path: PathLike) -> bool:
    if not Path(path).is_file():  # a pipe can be read only once
        return False
    with opened(path) as stream:
        return re.match(rb"[^\w{/%]*\[", stream.read(64)) is not None


def _model_string(text: str, place: str) -> Structure:
    body = _MODEL_STRING.sub(r"\1", text, count=1)
    families: dict[str, list[str]] = {}
    position = 0
    while position < len(body):
        family = _FAMILY.match(body, position)
        names = [family[1], *(family[2].split(":") if family[2] else ())] if family else [""]
        child, *parents = (name.strip() for name in names)
        if not (family and child and all(parents)):
            raise InputError(
                f"Cannot read {place} at {body[position : position + 30]!r}. "
                "Write each node with its parents, as in [A][B|A][C|A:B]."
            )
        if families.setdefault(child, parents) is not parents:
            raise InputError(f"{child} has two entries in {place}. Merge them.")
        position = family.end()
    edges = dict.fromkeys(
        (parent, child) for child, parents in families.items() for parent in parents
    )
    return Structure(tuple(families | dict.fromkeys(parent for parent, _ in edges)), tuple(edges))


def _cells(source: TableSource | Iterable[Sequence[str]]) -> EdgeCells:
    place, source = "the table of edges", as_pandas(source)
    if isinstance(source, str | os.PathLike):
        place = str(source)
        if extension(source) == ".json":
            source = _records(source)
    elif not isinstance(source, pd.DataFrame):
        source, place = _pairs(source), "the list of edges"
    header, *rows = text_rows(source)
    is_frame = isinstance(source, pd.DataFrame)
    if is_frame and header == ["0", "1"]:
        header = ["from", "to"]
    return EdgeCells(header, rows, place, header_is_certain=is_frame)


def _pairs(source: object) -> pd.DataFrame:
    pairs = []
    for pair in source if isinstance(source, Iterable) else [source]:
        endpoints = (
            list(pair) if isinstance(pair, Iterable) and not isinstance(pair, str | Set) else []
        )
        if len(endpoints) != 2:
            raise InputError(f"{pair!r} is not an edge. Give pairs such as ('parent', 'child').")
        pairs.append(endpoints)
    return pd.DataFrame(pairs, columns=["from", "to"], dtype=object)


def _records(path: PathLike) -> pd.DataFrame:
    """A result table that was saved as JSON."""
    try:
        records = msgspec.json.decode(decode(read_bytes(path)), type=list[dict[str, object]])
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path} is neither a model nor a table of edges: {error}.") from error
    return pd.DataFrame(records, dtype=object) if records else _pairs([])
