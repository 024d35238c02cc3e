"""Every trait on one footing: the same individuals, covariates and weights for relatives."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Bools, Floats, Ints, Reals, thinned
from traitnet._core.streams import random_stream
from traitnet.mapping.association import lod_of, with_gaps_at_the_mean
from traitnet.mapping.batches import Batch, fits, weighed
from traitnet.mapping.panel import MarkerBlock, Panel
from traitnet.stats.linear import (
    basis_of,
    fitted,
    inverse_root,
    mean_filled,
    squares,
    unit_residuals,
)
from traitnet.stats.low_rank import leading_eigenvectors, noise_edge
from traitnet.stats.mixed import Whitener

UNLINKED = 2.0  # a LOD, less a half for each column beyond the first
_WILD = 3.5  # standard deviations
_FEWEST_TRAITS, _MOST_TRAITS = 50, 1500  # behind the hidden factors
_MOST_FACTORS, _ROWS_PER_FACTOR = 15, 7
_NOISE_MARGIN = 1.2


class View(NamedTuple):
    panel: Panel
    rows: Bools
    basis: Floats  # (columns, rows), orthonormal: the covariates and any hidden factors
    whitener: Whitener | None

    def values(self, traits: Ints, tame: bool = False) -> tuple[Floats, Bools]:
        """The traits as `adjusted` gives them, and where they are observed."""
        values = self.panel.values(traits.tolist()).compress(self.rows, axis=1)
        observed = np.isfinite(values)
        return self.adjusted(centred(values, tame)), observed

    def adjusted(self, values: Reals) -> Floats:
        """Rows without gaps, whitened and free of the basis."""
        values = self.whitener(values) if self.whitener else values
        return np.asarray(values - fitted(values, self.basis), dtype=np.float64)

    def loci(self, markers: Sequence[int]) -> tuple[Floats, Bools]:
        """The markers' columns (columns, rows), adjusted, and who is called at them.

        As in a scan, a missing call among relatives is the mean, as is one at several markers.
        """
        parts = [self.panel.columns(self.panel.block_of(marker), self.rows) for marker in markers]
        columns = np.vstack([with_gaps_at_the_mean(*part)[0][:, 0] for part in parts])
        filled = self.panel.polygenic or len(parts) > 1
        return self.adjusted(columns), parts[0][1][0] | bool(filled)

    def bases(self, anchors: Sequence[Sequence[int]]) -> list[tuple[Floats, Bools]]:
        """As `loci` for each set of markers, but orthonormal. Plain markers are done at once."""
        panel, sets = self.panel, sorted(set(map(tuple, anchors)))
        plain = [x[0] for x in sets if len(x) == 1 and panel.block_of(x[0]).columns == 1]
        found: dict[tuple[int, ...], tuple[Floats, Bools]] = {}
        if plain:
            columns, called = panel.columns(MarkerBlock(0, np.array(plain), 1), self.rows)
            whole = with_gaps_at_the_mean(columns, called)[0][0]
            left = self.adjusted(whole)
            left *= inverse_root(squares(left), squares(whole))[:, None]
            for marker, row, known in zip(plain, left, called | bool(panel.polygenic), strict=True):
                found[marker,] = row[None][: int(row.any())], known
        for markers in set(sets).difference(found):
            columns, called = self.loci(markers)
            found[markers] = (
                basis_of(columns)[: len(columns) * (squares(columns).max() > 1e-8)],
                called,
            )
        return [found[tuple(markers)] for markers in anchors]

    def given(self, columns: Floats) -> "View":
        """With these adjusted columns among the covariates."""
        return self._replace(basis=basis_of(np.vstack([self.basis, columns])))

    def factors(self, traits: Ints) -> Floats:
        """(factors, rows): the directions that these traits share beyond chance."""
        size = self.basis.shape[1] - len(self.basis)
        most = min(_MOST_FACTORS, size // _ROWS_PER_FACTOR)
        if len(traits) < _FEWEST_TRAITS or not most:
            return self.basis[:0]
        values = self.values(thinned(traits, _MOST_TRAITS), tame=True)[0]
        unit = unit_rows(values).astype(np.float32)
        random = random_stream(0, "factors behind mediation")
        sizes, vectors = leading_eigenvectors(
            lambda block: unit.T @ (unit @ block), unit.shape[1], most + 10, 5, random
        )
        noise = _NOISE_MARGIN * noise_edge(len(unit), size) / size
        return np.asarray(vectors[:most][sizes[:most] > noise], dtype=np.float64)


def view_of(
    panel: Panel, heritability: float, chromosome: int | None = None, rows: Bools | None = None
) -> View:
    """As the scan sees one chromosome, or with None any of them."""
    rows = np.ones(len(panel.data), dtype=bool) if rows is None else rows
    design, name = panel.design, None if chromosome is None else panel.chromosomes[chromosome]
    if chromosome is None:
        design = np.vstack([design, panel.x_design])
    design = design[:, rows]
    batch = Batch(rows, design, design[:1], np.ones(1), heritability=heritability)
    return View(panel, rows, *weighed(panel, batch, name)[1:])


def centred(values: Floats, tame: bool = False) -> Floats:
    """With gaps at 0. If `tame`, wild values are drawn in, so that no conclusion rests on one."""
    observed = np.isfinite(values)
    values = values if observed.all() else mean_filled(values)
    left = values - values.mean(axis=1, keepdims=True)
    left *= (squares(left) > 1e-24 * squares(values))[:, None]
    for _ in range(2 * tame):
        limit = _WILD * np.sqrt(squares(left) / np.maximum(observed.sum(axis=1), 1))[:, None]
        wild = np.flatnonzero(np.abs(left).max(axis=1, initial=0) > limit[:, 0])
        drawn = left[wild].clip(-limit[wild], limit[wild])
        left[wild] = drawn - drawn.mean(axis=1, keepdims=True)
    return np.asarray(left)


def unit_rows(values: Floats) -> Floats:
    return np.asarray(values / (np.sqrt(squares(values))[:, None] + 1e-300))


def batch_from(
    panel: Panel, values: Floats, rows: Bools, heritability: float, given: Sequence[Floats] = ()
) -> Batch:
    """Any values (traits, rows) without gaps, as a scan takes them, given more covariates."""
    design = np.vstack([panel.design[:, rows], *given])
    left = unit_residuals(values, basis_of(design))
    return Batch(rows, design, left, np.ones(len(left)), heritability=heritability)


class Curves(NamedTuple):
    markers: Ints  # the distinct ones, in order
    lods: Floats  # (traits, markers), shrunk so that they are chi-squared in small samples too
    columns: Floats  # (markers,)


def curves_of(panel: Panel, batch: Batch, blocks: Sequence[MarkerBlock]) -> Curves:
    markers = np.sort(np.concatenate([block.markers for block in blocks]))
    lods, columns = np.zeros((len(batch.values), len(markers))), np.ones(len(markers))
    for block, _, some, fit in fits(panel, batch, blocks):
        places = markers.searchsorted(block.markers)
        size = np.maximum(fit.residual_df + fit.df / 2 - 1, 0)
        lods[some, places] = lod_of(np.maximum(fit.share, 0), size)
        columns[places] = np.maximum(fit.df[0], 1)
    return Curves(markers, lods, columns)
