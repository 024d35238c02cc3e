"""A table of calls as one array, for the formats whose codes hold for every marker."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Ints
from traitnet._core.errors import InputError
from traitnet.data.cells import as_text_cells
from traitnet.io.tables.grid import Grid


class CallMatrix(NamedTuple):
    source: str
    markers: list[str]
    samples: list[str]
    labels: list[str]
    cells: Ints  # (markers, samples): places in `labels`

    def cell(self, marker: int, sample: int) -> str:
        """Where a call is and what it holds, for a message."""
        place = f"{self.source}, individual {self.samples[sample]}: {self.markers[marker]}"
        return f"{place} holds {self.labels[self.cells[marker, sample]][:60]!r}"

    def widened(self, samples: list[str]) -> "CallMatrix":
        """The matrix for these samples, with empty cells for those that it lacks."""
        if samples == self.samples:
            return self
        column = {one: i for i, one in enumerate(self.samples)}
        padded = np.pad(self.cells, ((0, 0), (0, 1)), constant_values=len(self.labels))
        cells = padded[:, [column.get(one, -1) for one in samples]]
        return self._replace(samples=samples, labels=[*self.labels, ""], cells=cells)

    def checked(self) -> "CallMatrix":
        """The matrix, unless it has no calls or names a sample twice."""
        if not self.cells.size:
            raise InputError(f"{self.source} has no calls. It needs markers and individuals.")
        if len(set(self.samples)) < len(self.samples):
            twice = next(one for one in self.samples if self.samples.count(one) > 1)
            raise InputError(f"{self.source} lists the sample {twice!r} twice. Rename one.")
        return self


def call_matrix(grid: Grid, name_column: int, columns: Sequence[int]) -> CallMatrix:
    """These columns as samples, with a marker in each row."""
    places: dict[str, int] = {}
    cells = np.empty((len(columns), len(grid.rows)), dtype=np.int32)
    for row, column in zip(cells, columns, strict=True):
        text = as_text_cells(grid.columns[column])
        known = [places.setdefault(label, len(places)) for label in text.labels]
        np.array(known, dtype=np.int32).take(text.codes, out=row)
    samples = [grid.header[column] for column in columns]
    return CallMatrix(grid.source, grid.text(name_column), samples, list(places), cells.T)
