"""Whole-file reads and writes, gzipped or plain."""

import gzip
import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from traitnet._core.errors import InputError

PathLike = str | os.PathLike[str]

MAX_TEXT_BYTES = 2**30


def extension(path: PathLike) -> str:
    """The suffix that names the format, in lower case and without any `.gz`."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def is_gzipped(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".gz"


@contextmanager
def opened(path: PathLike) -> Iterator[IO[bytes]]:
    """Open a file for reading; any failure to open or unpack it becomes an InputError."""
    try:
        with gzip.open(path) if is_gzipped(path) else Path(path).open("rb") as stream:
            yield cast(IO[bytes], stream)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {_reason(error)}.") from error


def read_bytes(path: PathLike, limit: int = MAX_TEXT_BYTES, advice: str = "") -> bytes:
    with opened(path) as stream:
        size = Path(path).stat().st_size
        check_limit(path, size, limit, advice)
        pieces = [stream.read(size)]
        size = len(pieces[0])
        while piece := stream.read(2**24):  # the rest of a pipe or a gzipped file
            pieces.append(piece)
            size += len(piece)
            check_limit(path, size, limit, advice)
    return b"".join(pieces)


def check_limit(source: object, size: int, limit: int, advice: str) -> None:
    if size > limit:
        message = f"{source} holds more than the limit of {limit / 2**20:,.0f} MB. {advice}"
        raise InputError(message.rstrip())


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once it has been written whole."""
    target = Path(path).resolve()
    scratch = target.with_name(f".{os.getpid()}.{target.name}")
    try:
        if target.exists() and not target.is_file():
            raise InputError(f"Cannot write {path}: it is not a regular file. Give a file name.")
        try:
            yield scratch
            with scratch.open("rb+") as stream:
                os.fsync(stream.fileno())
            if target.exists():
                shutil.copymode(target, scratch)
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {_reason(error)}.") from error


def write_bytes(path: PathLike, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(gzip.compress(content, 6, mtime=0) if is_gzipped(path) else content)


def make_folder(path: PathLike) -> None:
    try:
        Path(path).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {path}: {_reason(error)}.") from error


def _reason(error: Exception) -> str:
    return (getattr(error, "strerror", None) or str(error)).rstrip(".").lower()
