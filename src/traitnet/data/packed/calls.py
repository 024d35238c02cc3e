"""Calls at two bits each, as in a bed file: a row for each marker, four individuals to a byte."""

import io
import os
import tempfile
import threading
import weakref
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any, Self

import numpy as np
from numpy.typing import NDArray

from traitnet._core.arrays import Ints
from traitnet._core.errors import InputError

Bytes = NDArray[np.uint8]
Words = NDArray[np.uint64]

_HELD_BYTES = 2**24  # a smaller file is kept in memory
_SENT_BYTES = 2**30  # and one up to this size goes to a cluster's workers with the job
_BLOCK_BYTES = 2**18
_SKIPPED_BYTES = 2**14  # reading past so many is quicker than seeking
_COPIES = np.array([2, -1, 1, 0], dtype=np.int8)  # of the second allele, by code
_FOUR_CALLS = _COPIES[np.arange(256)[:, None] >> np.arange(0, 8, 2) & 3].view(np.uint32).ravel()
_EVEN, _ODD = np.uint64(0x5555555555555555), np.uint64(0xAAAAAAAAAAAAAAAA)


class CallFile:
    """Rows of equal width, in a bed file or in scratch space. Any thread may read."""

    def __init__(self, stream: IO[bytes], width: int, start: int = 0, path: Path | None = None):
        self._stream, self.width, self._start, self._path = stream, width, start, path
        self._lock, self._stamp = threading.Lock(), self._state()
        weakref.finalize(self, stream.close)

    @classmethod
    def at(cls, path: Path, width: int, start: int) -> Self:
        """A file whose rows begin `start` bytes in. It stays open, and so may be deleted."""
        if path.stat().st_size <= _HELD_BYTES:
            return cls(io.BytesIO(path.read_bytes()), width, start)
        return cls(path.open("rb", buffering=0), width, start, path.absolute())

    @classmethod
    def scratch(cls, width: int) -> Self:
        """An empty one, which has no name on disk and vanishes with the program."""
        return cls(tempfile.SpooledTemporaryFile(_HELD_BYTES), width)

    def append(self, rows: Bytes) -> Ints:
        """The numbers that the new rows get."""
        first = self._stream.seek(0, os.SEEK_END) // self.width
        self._stream.write(rows.tobytes())
        return np.arange(first, first + len(rows))

    def rows(self, numbers: Ints) -> Bytes:
        """(numbers, width)."""
        if len(numbers) and (np.diff(numbers) == 1).all():
            return self.stretch(int(numbers[0]), int(numbers[-1]))
        found, order = np.empty((len(numbers), self.width), np.uint8), np.argsort(numbers)
        apart = np.diff(numbers[order]) > 1 + min(8, _SKIPPED_BYTES // self.width)
        for run in np.split(order, np.flatnonzero(apart) + 1) if len(numbers) else ():
            first, last = int(numbers[run[0]]), int(numbers[run[-1]])
            found[run] = self.stretch(first, last)[numbers[run] - first]
        return found

    def stretch(self, first: int, last: int) -> Bytes:
        """These two rows and all between them."""
        if self._state() != self._stamp:
            raise InputError(f"{self._path} has changed since it was read. Read it again.")
        with self._lock:
            self._stream.seek(self._start + first * self.width)
            content = self._stream.read((last + 1 - first) * self.width)
        return np.frombuffer(content, np.uint8).reshape(-1, self.width)

    def _state(self) -> tuple[int, int] | None:
        if self._path is None:
            return None
        status = os.fstat(self._stream.fileno())
        return status.st_size, status.st_mtime_ns

    def __getstate__(self) -> tuple[Any, ...]:
        if self._path and self._stamp and self._stamp[0] > _SENT_BYTES:
            return str(self._path), self._stamp, self.width, self._start
        with self._lock:
            self._stream.seek(0)
            return self._stream.read(), None, self.width, self._start

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        source, stamp, width, start = state
        if stamp is None:
            CallFile.__init__(self, io.BytesIO(source), width, start)
        elif not (path := Path(source)).is_file():
            raise InputError(
                f"{path} is too large to send to the workers, and one cannot find it. Put it where "
                "all of them see it under that name."
            )
        else:
            CallFile.__init__(self, path.open("rb", buffering=0), width, start, path)
            self._stamp = stamp


@dataclass(frozen=True, eq=False)
class Layout:
    """Where a study's individuals lie in a row. None may be there twice: see `are_distinct`."""

    individuals: Ints
    width: int  # in bytes

    @classmethod
    def of(cls, samples: int, rows: Ints | None) -> Self:
        """These of a file's samples, or all."""
        return cls(np.arange(samples) if rows is None else rows, -(-samples // 4))

    @property
    def block(self) -> int:
        """How many rows to take at a time, so that they stay in the processor's cache."""
        return max(1, _BLOCK_BYTES // self.width)

    def packed(self, copies: Ints) -> Bytes:
        """Rows from (markers, individuals) of 0, 1 or 2 copies, and -1 for a missing call."""
        sources = np.zeros(4 * self.width, np.intp)
        sources[self.individuals] = np.arange(len(self.individuals))
        fours = copies.astype(np.int8, copy=False).take(sources, axis=1).view("<u4") & 0x03030303
        # One multiplication moves the counts of four bytes side by side.
        counts = (fours * np.uint32(0x01041040) >> 24).astype(np.uint8)
        return np.asarray(~(counts ^ counts >> 1 & 0x55))

    def copies(self, rows: Bytes) -> NDArray[np.int8]:
        """The inverse of `packed`."""
        return np.asarray(_FOUR_CALLS.take(rows).view(np.int8).take(self.individuals, axis=1))

    @cached_property
    def bits(self) -> Ints:
        """(individuals,): the bit that stands for each in `classes`. A row's halves alternate."""
        half, place = np.divmod(self.individuals, 32 * -(-self.width // 16))
        return np.asarray(2 * place + half)

    @cached_property
    def mask(self) -> Words:
        """The bits of all the individuals."""
        present = np.zeros(64 * -(-self.width // 16), dtype=bool)
        present[self.bits] = True
        return np.packbits(present, bitorder="little").view("<u8")

    def classes(self, rows: Bytes) -> Words:
        """(4, markers, words): a bit for everyone with 0 copies, with 1, with 2, and no call."""
        half = 8 * len(self.mask)
        halves = np.zeros((2, len(rows), half), np.uint8)
        for padded, part in zip(halves, (rows[:, :half], rows[:, half:]), strict=True):
            padded[:, : part.shape[1]] = part
        first, second = halves.view("<u8")
        low = (first & _EVEN | (second & _EVEN) << 1) & self.mask
        high = ((first & _ODD) >> 1 | second & _ODD) & self.mask
        found = np.empty((4, *low.shape), np.uint64)
        np.bitwise_and(low, high, out=found[0])
        np.bitwise_xor(high, found[0], out=found[1])
        np.bitwise_xor(low | high, self.mask, out=found[2])
        np.bitwise_xor(low, found[0], out=found[3])
        return found


def are_distinct(rows: Ints | None) -> bool:
    return rows is None or len(np.unique(rows)) == len(rows)


def sizes_of(classes: Words) -> Ints:
    """How many individuals each class has: the array without its last axis."""
    return np.asarray(np.einsum("...w->...", np.bitwise_count(classes), dtype=np.int64))
