"""Whole-file reads and writes, gzipped or plain, and the guard that spares a command's inputs."""

import filecmp
import gzip
import os
import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, cast

from isal import igzip, isal_zlib

from traitnet._core.errors import InputError

PathLike = str | os.PathLike[str]

MAX_TEXT_BYTES = 2**30


@dataclass
class _Guard:
    used: set[object] = field(default_factory=set)  # files that have been read or written
    planned: dict[object, PathLike] = field(default_factory=dict)  # and those to be written


_guards: list[_Guard] = []  # not a context variable, since worker threads open files too


@contextmanager
def sparing_inputs() -> Iterator[None]:
    """Within this, no file that has been read or written can be written over, under any name."""
    _guards.append(_Guard())
    try:
        yield
    finally:
        _guards.pop()


def protect(path: PathLike) -> None:
    """Count a file as used. `opened` does so; call this for one that a library opens by path."""
    for guard in _guards:
        if (file := _identity(path)) in guard.planned:
            raise _overwriting(guard.planned[file])
        guard.used.add(file)


def check_target(path: PathLike) -> None:
    """Before the work, refuse a path that cannot be written, or that turns out to be an input."""
    if not Path(path).parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {Path(path).parent}.")
    for guard in _guards:
        if (file := _identity(path)) in guard.used:
            raise _overwriting(path)
        if isinstance(file, tuple):  # one that does not exist has nothing to lose
            guard.planned[file] = path


def _identity(path: PathLike) -> object:
    """The same for every link to a file, and every spelling of its name."""
    try:
        status = Path(path).stat()
    except OSError:
        return object()
    return status.st_dev, status.st_ino or Path(path).resolve()


def _overwriting(path: PathLike) -> InputError:
    return InputError(
        f"Saving would write over {path}, which this command also uses. Give another name."
    )


def extension(path: PathLike) -> str:
    """The suffix that names the format, in lower case and without any `.gz`."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def is_gzipped(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".gz"


@contextmanager
def opened(path: PathLike) -> Iterator[IO[bytes]]:
    """Open a file for reading; any failure to open or unpack it becomes an InputError."""
    protect(path)
    try:
        with igzip.open(path) if is_gzipped(path) else Path(path).open("rb") as stream:  # type: ignore[no-untyped-call]
            yield cast(IO[bytes], stream)
    except (OSError, EOFError, isal_zlib.error) as error:  # type: ignore[misc]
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
    target = Path(os.path.realpath(path))
    scratch = target.with_name(f".{os.getpid()}.{target.name}")
    try:
        check_target(path)
        if target.exists() and not target.is_file():
            raise InputError(f"Cannot write {path}: it is not a regular file. Give a file name.")
        former = _identity(target)
        with _tidying_on_interrupt():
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
    for guard in _guards:
        guard.planned.pop(former, None)
    protect(target)


@contextmanager
def filling(folder: PathLike) -> Iterator[Path]:
    """Yield a scratch folder whose files then move to `folder`, unless one would change a file.

    It is for files that we name ourselves, and that the user has thus not asked to replace.
    """
    make_folder(folder)
    try:
        with _tidying_on_interrupt(), TemporaryDirectory(prefix=".", dir=folder) as scratch:
            yield Path(scratch)
            moves = {new: Path(folder, new.name) for new in sorted(Path(scratch).iterdir())}
            for new, old in moves.items():
                if old.exists() and not filecmp.cmp(new, old, shallow=False):
                    raise InputError(f"Saving would write over {old}. Give another folder.")
            for new, old in moves.items():
                new.replace(old)
    except OSError as error:
        raise InputError(f"Cannot write in {folder}: {_reason(error)}.") from error


@contextmanager
def _tidying_on_interrupt() -> Iterator[None]:
    """Where Ctrl-C would end the program on the spot, let it first remove scratch files."""
    in_charge = threading.current_thread() is threading.main_thread()
    if abrupt := in_charge and signal.getsignal(signal.SIGINT) == signal.SIG_DFL:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        if abrupt:
            signal.signal(signal.SIGINT, signal.SIG_DFL)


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
