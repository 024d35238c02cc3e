"""The results of finished tasks, kept in an SQLite file so that a stopped run can go on."""

import dataclasses
import hashlib
import inspect
import sqlite3
import sys
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

import msgspec
import numpy as np

from traitnet._core.errors import InputError
from traitnet._core.files import PathLike
from traitnet.version import __version__

_APPLICATION = 0x74726169  # marks the file as ours


class Checkpoint:
    """One stage of a run: its tasks' results, under a digest of all that went into them."""

    def __init__(self, database: sqlite3.Connection, stage: int) -> None:
        self._database, self._stage = database, stage

    def results(self) -> dict[int, Any]:
        rows = self._database.execute(
            "SELECT task, result FROM results WHERE stage = ?", [self._stage]
        )
        return {task: _restored(msgspec.msgpack.decode(result)) for task, result in rows}

    def add(self, task: int, result: Any) -> None:
        row = self._stage, task, msgspec.msgpack.encode(_plain(result))
        self._database.execute("INSERT OR REPLACE INTO results VALUES (?, ?, ?)", row)


@contextmanager
def checkpoint_at(path: PathLike, stage: int, work: object) -> Iterator[Checkpoint]:
    digest = hashlib.sha256(msgspec.msgpack.encode([__version__, _plain(work)])).hexdigest()
    try:
        with closing(sqlite3.connect(path, isolation_level=None)) as database:
            (owner,) = database.execute("PRAGMA application_id").fetchone()
            if owner != _APPLICATION and database.execute("PRAGMA page_count").fetchone()[0]:
                raise sqlite3.DatabaseError("it belongs to another program")
            database.executescript(f"""
                PRAGMA application_id = {_APPLICATION};
                CREATE TABLE IF NOT EXISTS stages (stage PRIMARY KEY, digest);
                CREATE TABLE IF NOT EXISTS results (stage, task, result, PRIMARY KEY (stage, task));
            """)
            database.execute("INSERT OR IGNORE INTO stages VALUES (?, ?)", [stage, digest])
            if (
                database.execute("SELECT digest FROM stages WHERE stage = ?", [stage]).fetchone()[0]
                != digest
            ):
                raise InputError(
                    f"The checkpoint {path} was made with other data, settings or another version. "
                    "Go back to those, or delete it to start afresh."
                )
            yield Checkpoint(database, stage)
    except (sqlite3.Error, msgspec.DecodeError) as error:
        raise InputError(
            f"Cannot use {path} as a checkpoint: {error}. Give another file."
        ) from error


def _plain(value: Any) -> Any:
    """Numbers, text and tagged lists: the same on every run, and no code."""
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | bytes | int | float):
        return value
    if isinstance(value, np.ndarray):
        cells = _plain(value.ravel().tolist()) if value.dtype.hasobject else value.tobytes()
        return ["array", value.dtype.str, value.shape, cells]
    if isinstance(value, Mapping):
        return ["dict", *map(_plain, value.items())]
    if isinstance(value, frozenset | set):
        return ["frozenset", *sorted(map(_plain, value))]
    if type(value) in (list, tuple):
        return [type(value).__name__, *map(_plain, value)]
    if isinstance(value, partial):
        return _plain([value.func, value.args, value.keywords])
    if isinstance(value, range | slice) or inspect.isfunction(value):
        return getattr(value, "__qualname__", None) or repr(value)
    if dataclasses.is_dataclass(value):
        parts = [getattr(value, field.name) for field in dataclasses.fields(value) if field.init]
    else:
        parts = list(value) if isinstance(value, tuple) else [vars(value)]
    return ["record", type(value).__module__, type(value).__name__, *map(_plain, parts)]


def _restored(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    tag, *parts = value
    if tag == "array":
        kind, shape, cells = parts
        flat = (
            np.array(_restored(cells), dtype=object) if kind == "|O" else np.frombuffer(cells, kind)
        )
        return flat.reshape(shape).copy()
    if tag == "record":
        module, name, *parts = parts
        record: Any = getattr(sys.modules.get(module), name, None)
        is_data = dataclasses.is_dataclass(record) or hasattr(record, "_fields")
        if not (is_data and module.startswith("traitnet.")):
            raise sqlite3.DatabaseError(f"it holds an unknown {name}")
        return record(*map(_restored, parts))
    return {"dict": dict, "frozenset": frozenset, "list": list, "tuple": tuple}[tag](
        map(_restored, parts)
    )
