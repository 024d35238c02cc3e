"""The likelihood of many continuous findings, from a sample of its frequencies.

A grid of frequencies grows as a power of the findings, so quasi-random ones take its place. The
integral is moved to its saddle point, where the waves cancel least: that tilts the genotypes
towards the findings. Each frequency still sums over all genotypes exactly, so a node's error
shrinks with its link to the findings, and one that has none stays exactly still.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet._core.streams import random_stream
from traitnet.inference.ordered.lattice import strides
from traitnet.inference.stacked.elimination import NONE
from traitnet.inference.stacked.forest import Complexes, Factors
from traitnet.inference.stacked.likelihood import Likelihood, Terms, in_groups
from traitnet.inference.stacked.stack import Stack

_FEW_TERMS = 1000  # up to this, the exact sum is about as quick
_COUNTS = 31, 251, 2039  # frequencies on each island, tried in turn: primes
_ISLANDS = 4
# The largest standard error of a state's chance: for means, and for the shapes around them.
_AIMS = 0.01, 0.05
_RATIO_AIM, _RARE = 0.05, 1e-3  # for ratios: as a share of the chance, or of this if it is rarer
_MOST_CELLS = 2**23  # of one network's terms
_NEWTON_STEPS = 2
_TINY = 1e-30  # an imaginary step so small that it gives a derivative


@dataclass(frozen=True)
class Saddle:
    """Stands in for a `Likelihood`, whose exact terms it keeps where they are few."""

    stack: Stack
    exact: Likelihood
    ratios: bool  # of the rows' chances will be taken, so small ones need their digits

    @property
    def counts(self) -> Floats:
        """(networks,): how many terms each needs, unless it must be tried again."""
        return np.where(self.sampled, self._size(_COUNTS[0]), self.exact.counts)

    @property
    def sampled(self) -> Bools:
        few = _FEW_TERMS * (1 + self.exact.whole)
        return np.asarray(self.exact.counts > max(few, self._size(_COUNTS[0])))

    def _size(self, count: int) -> int:
        return _ISLANDS * count * len(self.exact.values.T) * (1 + self.exact.whole)

    def terms(self, wanted: Bools, cells: float) -> Iterator[Terms]:
        """The weights are NaN where even the most frequencies leave the answer in doubt."""
        left, aim = wanted & self.sampled, _AIMS[self.exact.whole]
        yield from self.exact.terms(wanted & ~left, cells)
        counts = [_COUNTS[0], *(x for x in _COUNTS[1:] if self._size(x) * cells <= _MOST_CELLS)]
        shape = len(left), _ISLANDS, 1, self.exact.values.shape[1]
        for count in counts if left.any() else ():
            # Like networks would share the error of shared points, and so shift their interval.
            offsets = random_stream(0, "frequencies", count).random(shape)
            for some in in_groups(left, np.full(len(left), cells * self._size(count))):
                with np.errstate(all="ignore"):  # as where the discrete findings are impossible
                    terms, errors = self._terms(some, _points(count, offsets[some]))
                precise, hopeful = errors < aim, errors**2 * count < aim**2 * counts[-1]
                terms.weights[~precise], left[some] = np.nan, hopeful & ~precise
                if (done := ~left[some]).any():
                    yield _taken(terms, done)

    def _terms(self, some: Ints, points: Floats) -> tuple[Terms, Floats]:
        loci = slice((self.exact.loci[some] != NONE).sum(axis=1).max())
        effects, values = self.exact.effects[some, loci], self.exact.values[some].swapaxes(1, 2)
        tilts, tilted, axes = self._saddle(some, effects, values)
        count, (rows, findings), size = len(some), values.shape[1:], points.shape[2]
        frequencies = axes @ points[:, None]  # (networks, rows, findings, points)
        angles = effects.reshape(count, 1, -1, findings) @ frequencies
        waves = _waves(angles.swapaxes(1, 2)).reshape(*tilted.shape, -1)
        factors = self._factors(some, waves * tilted[..., None])
        split = self.stack.forest.split(factors)
        phases = _waves(((tilts - values)[:, :, None] @ frequencies)[:, :, 0])
        phases[..., 0] = 0
        parts = split.reshape(count, -1, 2, rows, size)[..., 1:]
        shape = count, -1, rows, _ISLANDS, (size - 1) // _ISLANDS
        real, imaginary = (parts[:, :, i].reshape(shape) for i in range(2))
        own = phases[..., 1:].reshape(count, *shape[2:])
        joint = np.einsum("msrik,mrik->msri", real, own.real)
        joint -= np.einsum("msrik,mrik->msri", imaginary, own.imag)
        totals = joint[:, : self.stack.layout.sizes[0]].sum(axis=1, keepdims=True)
        errors = (joint / totals).std(axis=3, ddof=1) / _ISLANDS**0.5
        if self.ratios and not self.exact.whole:
            chances = np.maximum(joint.sum(axis=3) / totals.sum(axis=3), _RARE)
            errors *= np.maximum(_AIMS[0] / (_RATIO_AIM * chances), 1)
        errors = errors.max(axis=(1, 2))
        errors[totals.min(axis=(1, 2, 3)) <= 0] = np.inf
        weights = (phases[..., None] * np.eye(rows)[:, None]).reshape(count, -1, rows) / size
        if self.exact.whole:
            both = np.concatenate([factors.values, factors.values.conj()], axis=3)
            factors, weights = factors._replace(values=both), np.hstack([weights, weights.conj()])
            split = np.concatenate([split, split * [[1], [-1]]], axis=3)
        return Terms(factors, weights, True, split), errors

    def _saddle(self, some: Ints, effects: Floats, values: Floats) -> tuple[Floats, Floats, Floats]:
        """Each row's tilt, by Newton's method; its factors, whose product has a mean of 1; and the
        principal axes of the tilted sum of effects, the longest first.
        """
        (count, rows, findings), layout = values.shape, self.stack.layout
        loci, tilts = self.exact.loci[some, : effects.shape[1]], np.zeros(values.shape)
        for step in range(_NEWTON_STEPS + 1):
            logs = effects @ tilts.swapaxes(1, 2)[:, None]
            tilted = np.exp(logs - logs.max(axis=2, keepdims=True))
            tilted *= self.exact.masks[some, : effects.shape[1]]
            probes = tilted[..., None] * (1 + 1j * _TINY * effects[:, :, :, None])
            split = self.stack.forest.split(self._factors(some, probes))
            totals = split[:, : layout.sizes[0]].sum(axis=1).reshape(count, 2, rows, findings)
            means = np.nan_to_num(totals[:, 1] / totals[:, 0] / _TINY)
            by_state = split[np.arange(count)[:, None, None], layout.cells[loci], 1] / _TINY
            flat = (x.reshape(count, -1, x.shape[-1]) for x in (by_state, effects))
            squares = (next(flat).swapaxes(1, 2) @ next(flat)).reshape(count, rows, findings, -1)
            squares = np.nan_to_num(squares / totals[:, 0, :, :1, None])
            levels, axes = np.linalg.eigh(squares - means[..., None] * means[:, :, None])
            if step < _NEWTON_STEPS:
                along = (values - means - tilts)[:, :, None] @ axes / (1 + levels[:, :, None])
                tilts += (along * axes).sum(axis=3)
        tilted[:, 0] /= totals[:, None, 0, :, 0]
        return tilts, tilted, axes[..., ::-1]

    def _factors(self, some: Ints, values: Complexes) -> Factors:
        """From (networks, loci, states, rows, terms of a row)."""
        loci = self.exact.loci[some, : values.shape[1]].copy()
        return Factors(some, loci, np.ascontiguousarray(values.reshape(*values.shape[:3], -1)))


def _taken(terms: Terms, kept: Bools) -> Terms:
    if kept.all():
        return terms
    factors, split = Factors._make(x[kept] for x in terms.factors), terms.split
    return Terms(factors, terms.weights[kept], True, split if split is None else split[kept])


def _points(count: int, offsets: Floats) -> Floats:
    """(networks, findings, 1 + islands * count): 0, and each island's standard normal points."""
    from scipy.special import ndtri

    networks, findings = len(offsets), offsets.shape[-1]
    shares = np.arange(count)[:, None] * strides(count, findings) + offsets
    points = ndtri(shares - np.floor(shares)).reshape(networks, -1, findings).swapaxes(1, 2)
    return np.dstack([np.zeros((networks, findings)), points])


def _waves(angles: Floats) -> Complexes:
    """exp(i angles). Single precision is ample, and ten times as quick."""
    angles, found = angles.astype(np.float32), np.empty(angles.shape, complex)
    found.real, found.imag = np.cos(angles), np.sin(angles)
    return found
