"""A dataset's variables and columns as sequences, where most of them are packed markers.

Code that goes through every item works, but slowly. `Dataset` has quicker ways.
"""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, overload

from traitnet._core.arrays import Ints
from traitnet.data.packed.markers import PackedMarkers
from traitnet.data.variable import Column, Variable

Item = TypeVar("Item")


@dataclass(frozen=True, eq=False, repr=False)
class _Mixed(Sequence[Item], Generic[Item]):
    unpacked: tuple[Item, ...]
    markers: PackedMarkers
    slots: Ints  # for each place, its marker; or if negative, ~ its place in `unpacked`

    @abstractmethod
    def _one(self, marker: int) -> Item: ...

    def _made(self, markers: Ints) -> Iterator[Item]:
        return map(self._one, markers.tolist())

    def at(self, places: Any) -> Iterator[Item]:
        """The items at these places."""
        slots = self.slots[places]
        made = self._made(slots[slots >= 0])
        return (next(made) if slot >= 0 else self.unpacked[~slot] for slot in slots.tolist())

    def __len__(self) -> int:
        return len(self.slots)

    def __iter__(self) -> Iterator[Item]:
        return self.at(slice(None))

    @overload
    def __getitem__(self, place: int) -> Item: ...
    @overload
    def __getitem__(self, place: slice) -> tuple[Item, ...]: ...
    def __getitem__(self, place: int | slice) -> Item | tuple[Item, ...]:
        if isinstance(place, slice):
            return tuple(self.at(place))
        slot = int(self.slots[place])
        return self.unpacked[~slot] if slot < 0 else self._one(slot)


class Variables(_Mixed[Variable]):
    def _one(self, marker: int) -> Variable:
        return self.markers.variable(marker)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, tuple | Variables) and tuple(self) == tuple(other)


class Columns(_Mixed[Column]):
    def _one(self, marker: int) -> Column:
        return self.markers.column(marker)

    def _made(self, markers: Ints) -> Iterator[Column]:
        return self.markers.columns(markers)
