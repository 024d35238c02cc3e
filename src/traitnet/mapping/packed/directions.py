"""Markers made ready for permutations, straight from their packed calls."""

import numpy as np

from traitnet._core.arrays import Bools, Floats, Ints, Singles
from traitnet._core.compiled import summing_kernel
from traitnet.data.packed.calls import Bytes, Layout
from traitnet.mapping.association import are_untested, expected_null
from traitnet.mapping.packed.carriers import Carriers
from traitnet.mapping.packed.fits import Terms
from traitnet.mapping.shifts import Directions


class PackedDirections:
    """For these individuals of a study, and a basis of their covariates."""

    def __init__(self, layout: Layout, rows: Bools, basis: Floats) -> None:
        self.layout, self.places = layout, layout.individuals[rows]
        self.covariates = Terms(layout, rows, basis, basis[:0])
        self.basis = basis.T.astype(np.float32, "C")

    def of(self, calls: Bytes, columns: int) -> Directions:
        carriers = Carriers(self.layout.classes(calls), self.covariates.individuals)
        _, _, weights, slopes, df, rank = self.covariates.solved(carriers, columns)
        n, (individuals, covariates) = carriers.calls.astype(np.float64), self.basis.shape
        tested = ~are_untested(n, df, n - rank - df, individuals)
        found = Directions.blank(individuals, columns, n, df, tested)
        scales = 1 / np.sqrt(expected_null(n - rank, individuals - covariates))
        lanes = found.table.shape[2]
        padded = np.zeros((covariates, columns, lanes), np.float32)
        padded[:, :, : len(n)] = slopes[:columns].swapaxes(0, 1) * scales
        fitted = found.table.reshape(individuals, -1)[:, : columns * lanes]
        np.matmul(self.basis, padded.reshape(covariates, -1), out=fitted)
        values, markers = np.zeros((columns, 3, lanes), np.float32), np.arange(len(n))
        for listed in range(2):
            copies = (carriers.largest + 1 + listed) % 3
            values[:, copies, markers] = weights[:, :columns, listed].T * scales
        codes = np.zeros((calls.shape[1], lanes), np.uint8)
        codes[:, : len(n)] = calls.T
        _leave_residuals(codes, self.places, values, found.table)
        return found


@summing_kernel
def _leave_residuals(codes: Bytes, places: Ints, values: Singles, table: Singles) -> None:
    """Take what the table holds from each genotype's value, (columns, copies, lanes)."""
    for individual in range(len(table)):
        fours, shift = codes[places[individual] >> 2], 2 * (places[individual] & 3)
        low_bit, high_bit = np.uint8(1 << shift), np.uint8(2 << shift)
        for column in range(len(values)):
            row, own = table[individual, column], values[column]
            none, one, two = own[0], own[1], own[2]
            for j in range(len(row)):
                low, high = np.float32(fours[j] & low_bit > 0), np.float32(fours[j] & high_bit > 0)
                value = two[j] + high * (one[j] - two[j]) + low * (none[j] - one[j])
                row[j] = np.float32(low <= high) * (value - row[j])
        for column in range(len(values), table.shape[1]):
            row = table[individual, column]
            for j in range(len(row)):
                row[j] = np.float32(fours[j] & (low_bit | high_bit) != low_bit)
