"""The results of finished tasks, kept in an SQLite file so that a stopped run can go on."""

import dataclasses
import hashlib
import inspect
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

import msgspec
import numpy as np

from traitnet._core.errors import InputError
from traitnet._core.files import PathLike, protect
from traitnet.version import __version__

_APPLICATION = 0x74726169  # marks the file as ours
_CHECKSUM_BYTES = hashlib.sha256().digest_size


class Checkpoint:
    """One stage of a run: its tasks' results, under a digest of all that went into them."""

    def __init__(self, database: sqlite3.Connection, stage: int, digest: str, kind: Any) -> None:
        self._database, self._stage, self._digest = database, stage, digest
        self._decoder = msgspec.msgpack.Decoder(kind, ext_hook=_unpacked, dec_hook=lambda _, x: x)

    def results(self) -> dict[int, Any]:
        """By task. A damaged result is left out, and so is worked out again."""
        rows = self._database.execute(
            "SELECT task, CAST(result AS BLOB) FROM results WHERE stage = ?", [self._stage]
        )
        return {
            task: self._decoder.decode(signed[_CHECKSUM_BYTES:])
            for task, signed in rows
            if signed and signed == self._signed(task, signed[_CHECKSUM_BYTES:])
        }

    def add(self, task: int, result: Any) -> None:
        row = self._stage, task, self._signed(task, _encode(result))
        self._database.execute("INSERT OR REPLACE INTO results VALUES (?, ?, ?)", row)

    def _signed(self, task: int, content: bytes) -> bytes:
        return hashlib.sha256(f"{self._digest} {task!r} ".encode() + content).digest() + content


@contextmanager
def checkpoint_at(path: PathLike, stage: int, work: object, kind: Any) -> Iterator[Checkpoint]:
    """The stage that does `work`, whose results are of the type `kind`."""
    digest = hashlib.sha256(_encode([__version__, _inputs(work)])).hexdigest()
    try:
        with closing(sqlite3.connect(path, isolation_level=None)) as database:
            protect(path)
            (owner,) = database.execute("PRAGMA application_id").fetchone()
            if owner != _APPLICATION and database.execute("PRAGMA page_count").fetchone()[0]:
                raise sqlite3.DatabaseError("it belongs to another program")
            database.executescript(f"""
                PRAGMA application_id = {_APPLICATION};
                CREATE TABLE IF NOT EXISTS stages (stage PRIMARY KEY, digest);
                CREATE TABLE IF NOT EXISTS results (stage, task, result, PRIMARY KEY (stage, task));
            """)
            database.execute("INSERT OR IGNORE INTO stages VALUES (?, ?)", [stage, digest])
            known = database.execute("SELECT digest FROM stages WHERE stage = ?", [stage])
            if known.fetchone() != (digest,):
                raise InputError(
                    f"The checkpoint {path} was made with other data, settings or another version. "
                    "Go back to those, or delete it to start afresh."
                )
            yield Checkpoint(database, stage, digest, kind)
    except (sqlite3.Error, UnicodeDecodeError) as error:
        raise InputError(
            f"Cannot use {path} as a checkpoint: {error}. Give another file."
        ) from error


def _encode(value: Any) -> bytes:
    return msgspec.msgpack.encode(value, enc_hook=_packed)


def _packed(value: Any) -> Any:
    """NumPy's numbers and arrays, which MessagePack lacks."""
    if isinstance(value, np.generic):
        return value.item()
    cells = value.ravel().tolist() if value.dtype.hasobject else value.tobytes()
    return msgspec.msgpack.Ext(0, _encode([value.dtype.str, value.shape, cells]))


def _unpacked(code: int, content: memoryview) -> Any:
    dtype, shape, cells = msgspec.msgpack.decode(content)
    flat = np.frombuffer(cells, dtype) if isinstance(cells, bytes) else np.array(cells, dtype)
    return flat.reshape(shape).copy()


def _inputs(value: Any) -> Any:
    """What decides a result, for a digest: the same on every run, whatever has been cached."""
    if value is None or isinstance(value, str | bytes | int | float | np.generic | np.ndarray):
        return value
    if isinstance(value, Mapping):
        return _inputs(list(value.items()))
    if isinstance(value, frozenset | set):
        return sorted(_encode(_inputs(item)) for item in value)
    if isinstance(value, list | tuple):
        return list(map(_inputs, value))
    if isinstance(value, partial):
        return _inputs([value.func, value.args, value.keywords])
    if isinstance(value, range | slice) or inspect.isfunction(value):
        return getattr(value, "__qualname__", None) or repr(value)
    if dataclasses.is_dataclass(value):
        parts = [getattr(value, field.name) for field in dataclasses.fields(value) if field.init]
    elif isinstance(value, msgspec.Struct):
        parts = list(msgspec.structs.astuple(value))
    else:
        parts = [value.__getstate__()]
    return _inputs([type(value).__name__, *parts])
