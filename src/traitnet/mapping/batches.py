"""Traits in batches, and their fits at a panel's blocks of markers, with or without kinship."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Bools, Floats, Reals, Singles
from traitnet.mapping.association import (
    UNTESTED,
    MarkerFit,
    Markers,
    fewest_calls,
    rest_on_one,
    with_gaps_at_the_mean,
)
from traitnet.mapping.packed.fits import Terms, fit_of, terms_of
from traitnet.mapping.panel import MarkerBlock, Panel
from traitnet.stats.linear import basis_of, fitted, inverse_root, squares, unit_residuals
from traitnet.stats.mixed import MOST_HERITABLE, Whitener
from traitnet.stats.replicates import Weights, covariance_of
from traitnet.stats.tridiagonal import Tridiagonal

_BATCH_CELLS, _BATCH_TRAITS = 2**22, 4096
_CURVE_CELLS = 2**25  # a batch's LODs on one chromosome
_FEW_PATTERNS = 8  # so many sets of gaps each get a batch, as does any that many traits share
_SHARED_BY_MANY = 64
_GAPPED_CELLS = 2**22  # of all the sums that a fit with gaps holds
_ROUNDING = 1e-4  # the share of a marker's squares below which what is left may be rounding


class Batch(NamedTuple):
    """Traits on the same individuals, with the same covariates and heritability."""

    rows: Bools
    design: Floats  # (columns, rows)
    values: Floats  # (traits, rows), as `unit_residuals` gives them, and 0 for a gap
    sizes: Floats  # (traits,): the residuals' lengths in the traits' own units
    observed: Bools | None = None  # if the traits differ in their gaps; never with kinship
    heritability: float = 0.0
    permuted: bool = False  # then the values are independent already, and rough sums will do
    noise_share: float = 0.0  # if lines are weighted for their replicates
    tolerated: float = 0.0  # if permuted, as `tolerated_gaps` gives it


class Fitted(NamedTuple):
    block: MarkerBlock
    markers: Markers | None  # None if the calls were packed
    some: slice  # of the batch's traits
    fit: MarkerFit


BlockFit = tuple[MarkerBlock, slice, MarkerFit]  # with the traits of a batch that it is for


def batch_size(panel: Panel) -> int:
    """How many traits to test at a time."""
    return max(1, min(_BATCH_TRAITS, _BATCH_CELLS // len(panel.data)))


def same_gaps(panel: Panel, traits: Sequence[int]) -> list[list[int]]:
    """The traits in groups that have exactly the same individuals."""
    alike: dict[bytes, list[int]] = {}
    for start in range(0, len(traits), size := batch_size(panel)):
        some = traits[start : start + size]
        for trait, gaps in zip(some, map(bytes, np.isnan(panel.values(some))), strict=True):
            alike.setdefault(gaps, []).append(trait)
    return list(alike.values())


def groups_of(panel: Panel, traits: Sequence[int]) -> list[list[int]]:
    """The traits in batches: those with the same gaps together, and then the rest."""
    alike = same_gaps(panel, traits)
    if panel.polygenic or panel.replication:
        levels = np.c_[heritability_levels(panel), noise_levels(panel)].tolist().__getitem__
        groups = [list(g) for group in alike for _, g in groupby(sorted(group, key=levels), levels)]
    else:
        least = 1 if len(alike) <= _FEW_PATTERNS else _SHARED_BY_MANY
        groups = [group for group in alike if len(group) >= least]
        rest = [trait for group in alike if len(group) < least for trait in group]
        # With packed calls, each of those has its own table of the covariates, of 24 rows or more.
        most = (
            max(2, batch_size(panel) // (len(panel.design) + 12))
            if panel.layout
            else len(traits) + 1
        )
        groups += [rest[i : i + most] for i in range(0, len(rest), most)]
    longest = int(np.bincount(panel.chromosome_of).max())
    size = max(1, min(batch_size(panel), _CURVE_CELLS // longest))
    return [group[i : i + size] for group in groups for i in range(0, len(group), size)]


def heritability_levels(panel: Panel) -> Floats:
    """(traits,): each heritability, rounded so that traits can share their weights.

    Its standard error is seldom below 1 / sqrt(n), and rounding errs by up to half of that.
    """
    if not panel.polygenic:
        return np.zeros(len(panel.traits))
    step = min(max(np.floor(100 / np.sqrt(len(panel.data))), 1), 5) / 100
    return np.asarray(
        np.minimum((panel.polygenic.heritability / step).round() * step, MOST_HERITABLE)
    )


def noise_levels(panel: Panel) -> Floats:
    """(traits,): the share of each one's variance that goes with the number of replicates."""
    return panel.replication.shares if panel.replication else np.zeros(len(panel.traits))


def batch_of(panel: Panel, traits: Sequence[int], given: Sequence[int] = ()) -> Batch:
    """These traits free of the covariates, on the individuals who have any of them.

    The `given` markers count as covariates, and individuals without their calls are left out.
    """
    values, design = panel.values(traits), panel.design
    for marker in given:
        columns, called = panel.columns(panel.block_of(marker), np.ones(len(panel.data), bool))
        design, values = np.vstack([design, columns[:, 0]]), np.where(called, values, np.nan)
    observed = np.isfinite(values)
    rows = np.asarray(observed.any(axis=0))
    if not rows.any():
        return Batch(~rows, design, np.zeros_like(values), np.zeros(len(values)))
    if not rows.all():
        values, observed, design = values[:, rows], observed[:, rows], design[:, rows]
    if observed.all():
        residuals = unit_residuals(values, basis_of(design))
        sizes = np.vecdot(residuals, values - values[:, :1])
        level = float(heritability_levels(panel)[traits[0]])
        share = float(noise_levels(panel)[traits[0]])
        return Batch(rows, design, residuals, sizes, heritability=level, noise_share=share)
    residuals, sizes = np.zeros_like(values), np.zeros(len(values))
    for trait, known in enumerate(observed):
        if len(measured := values[trait, known]):
            left = unit_residuals(measured[None], basis_of(design[:, known]))[0]
            residuals[trait, known], sizes[trait] = left, left @ (measured - measured[0])
    return Batch(rows, design, residuals, sizes, observed)


class Weighed(NamedTuple):
    """A batch as the tests on one chromosome see it."""

    batch: Batch
    basis: Floats
    whitener: Whitener | None


def weighed(panel: Panel, batch: Batch, chromosome: str | None) -> Weighed:
    """With the covariates of this chromosome, and whitened by the kinship at the others."""
    on_x, basis = _is_adjusted_x(panel, chromosome), _basis_on(panel, batch, chromosome)
    values = batch.values
    if whitener := _whitener(panel, batch, chromosome):
        basis = basis_of(np.asarray(whitener(basis), np.float64))
        values = values if batch.permuted else np.asarray(whitener(values), np.float64)
    if whitener or (on_x and batch.observed is None):
        left = values - fitted(values, basis)
        lengths = squares(left)
        left *= inverse_root(lengths, squares(values))[:, None]
        batch = batch._replace(values=left, sizes=batch.sizes * np.sqrt(lengths))
    return Weighed(batch, basis, whitener)


def _whitener(panel: Panel, batch: Batch, chromosome: str | None) -> Whitener | None:
    if not (batch.heritability or batch.noise_share):
        return None
    noise = panel.replication.noise[batch.rows] if panel.replication else np.ones(1)
    if not panel.polygenic:
        return Weights(noise, batch.noise_share)
    kinship = panel.polygenic.kinship.matrix(batch.rows, without=chromosome)
    if not batch.noise_share:
        return Whitener(kinship, batch.heritability)
    return Whitener(covariance_of(kinship, batch.heritability, noise, batch.noise_share), 1)


def _is_adjusted_x(panel: Panel, chromosome: str | None) -> bool:
    return chromosome is not None and chromosome == panel.x and len(panel.x_design) > 0


def _basis_on(panel: Panel, batch: Batch, chromosome: str | None) -> Floats:
    designs = [batch.design, panel.x_design[:, batch.rows]]
    return basis_of(np.vstack(designs[: 1 + _is_adjusted_x(panel, chromosome)]))


def dense_columns(
    panel: Panel, block: MarkerBlock, rows: Bools, whitener: Whitener | None
) -> tuple[Reals, Bools]:
    """As `Panel.columns`, and whitened if the individuals are related or weighted."""
    columns, called = panel.columns(block, rows)
    if not (panel.polygenic or whitener):
        return columns, called
    # Or each marker's individuals would need their own weights.
    filled, called = with_gaps_at_the_mean(columns, called)
    if block.columns == 1:
        filled[0, rest_on_one(filled[0])] = 0
    return whitener(filled) if whitener else filled, called


def fits(panel: Panel, batch: Batch, blocks: Sequence[MarkerBlock]) -> Iterator[Fitted]:
    """Each block against the batch, some traits at a time."""
    for chromosome, together in groupby(blocks, lambda block: block.chromosome):
        here, basis, whitener = weighed(panel, batch, panel.chromosomes[chromosome])
        values = here.values.astype(np.float32) if batch.permuted else here.values
        terms: list[Terms] = []
        for block in together:
            plain = not (panel.polygenic or whitener or batch.permuted)
            if plain and panel.layout and (calls := panel.calls(block)) is not None:
                terms = terms or terms_of(
                    panel.layout, batch.rows, basis, here.values, batch.observed
                )
                fit = fit_of(terms, panel.layout.classes(calls), block.columns)
                fit = fit._replace(size=here.sizes[:, None])
                yield Fitted(block, None, slice(0, len(values)), fit)
                continue
            columns, called = dense_columns(panel, block, batch.rows, whitener)
            markers = Markers(columns, called, basis, batch.permuted, batch.tolerated)
            step = markers.rows_at_once
            if batch.observed is not None:
                step = max(1, _GAPPED_CELLS // ((len(basis) + len(columns) + 1) ** 2 * len(called)))
            for start in range(0, len(values), step):
                some = slice(start, start + step)
                if batch.observed is None:
                    fit = markers.fit(values[some])
                else:
                    fit = markers.fit_with_gaps(here.values[some], batch.observed[some])
                yield Fitted(block, markers, some, fit._replace(size=here.sizes[some, None]))


class SharedWeights:
    """One chromosome's markers, of one column each, for many batches under the mixed model.

    The fits are those of `fits`, but everyone's kinship is factorised only once. An individual
    whom a batch lacks gets a covariate of their own, which is the same as leaving them out.
    """

    def __init__(
        self, panel: Panel, batches: Sequence[Batch], blocks: Sequence[MarkerBlock]
    ) -> None:
        assert panel.polygenic
        everyone = np.ones(len(panel.data), dtype=bool)
        chromosome = panel.chromosomes[blocks[0].chromosome]
        self.form = Tridiagonal(panel.polygenic.kinship.matrix(everyone, without=chromosome))
        self.rotation = self.form.rotation()
        self.batches, terms = batches, []
        for batch in batches:
            basis = _basis_on(panel, batch, chromosome)
            terms.append(np.zeros((len(basis) + len(batch.values), len(everyone)), np.float32))
            terms[-1][:, batch.rows] = np.vstack(
                [basis, batch.values - fitted(batch.values, basis)]
            )
        ends = np.cumsum([len(measured) for measured in terms])
        self.terms = np.split(self._rotated(np.vstack(terms)), ends[:-1], axis=1)
        self.blocks: list[tuple[MarkerBlock, Singles, Bools, Singles, Singles | None]] = []
        for block in blocks:
            columns, called = panel.columns(block, everyone)
            centred = with_gaps_at_the_mean(columns, called)[0][0]
            missing = None if called.all() else self._rotated(~called)
            self.blocks.append((block, centred, called, self._rotated(centred), missing))

    def _rotated(self, rows: Reals | Bools) -> Singles:
        return self.rotation.T @ rows.T.astype(np.float32, copy=False)

    def fits(self, number: int) -> Iterator[BlockFit]:
        """Each block against all the traits of one batch."""
        from scipy.linalg import cholesky, solve_triangular

        batch, measured = self.batches[number], self.terms[number]
        n, rank = int(batch.rows.sum()), measured.shape[1] - len(batch.values)
        terms = np.hstack([self.rotation[~batch.rows].T, measured])
        terms, fixed = self.form.whitened(terms, batch.heritability), -len(batch.values)
        covariates, values = terms[:, :fixed], terms[:, fixed:]
        factor = cholesky(covariates.T @ covariates, lower=True, check_finite=False)

        def explained(columns: Singles) -> Singles:
            products = (columns.T @ covariates).T
            return np.asarray(solve_triangular(factor, products, lower=True, check_finite=False))

        values = values - covariates @ solve_triangular(factor.T, explained(values))
        lengths = squares(values.T.astype(np.float64))
        values *= inverse_root(lengths, squares(batch.values))
        one, sizes = np.ones((1, 1)), (batch.sizes * np.sqrt(lengths))[:, None]
        for block, centred, called, columns, missing in self.blocks:
            calls = n if missing is None else np.count_nonzero(called & batch.rows, axis=1)
            means = (centred @ batch.rows.astype(np.float32) / np.maximum(calls, 1)).astype(
                np.float32
            )
            if missing is not None:  # a missing call is the mean of this batch's individuals
                columns = columns + missing * means
            among = centred - means[:, None]
            among *= batch.rows if missing is None else called & batch.rows
            columns = self.form.whitened(columns, batch.heritability)
            whole = squares(columns.T).astype(np.float64)
            left = whole - squares(explained(columns).T)
            tested = (left > _ROUNDING * whole) & (calls >= fewest_calls(n)) & (n > rank + 1)
            tested &= ~rest_on_one(among)
            unit = inverse_root(left * tested, whole)[None]
            along = (values.T @ columns) * unit
            share = np.where(tested & values.T.any(axis=1, keepdims=True), along * along, UNTESTED)
            # Markers that differ only in individuals whom the batch lacks must tie.
            top = share.max(axis=1, keepdims=True)
            share = np.where(share > top * (1 - _ROUNDING), top, share)
            counts = n * one, one, (n - rank - 1) * one
            yield block, slice(0, len(share)), MarkerFit(share, *counts, along, one, unit, sizes)
