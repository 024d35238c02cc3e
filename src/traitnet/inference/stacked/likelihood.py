"""The likelihood of findings as a sum of terms, each a product of one factor per genotype.

Such a product takes one pass over the tree. Continuous findings are Gaussian around a sum of
genotypes' effects, so the terms can be the frequencies of a Fourier integral. Where few genotypes
have effects, it is cheaper to list their configurations.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet.inference.stacked.elimination import NONE
from traitnet.inference.stacked.forest import NO_EFFECT, Complexes, Factors
from traitnet.inference.stacked.stack import Stack, product

EXACT = 8.2  # a Gaussian is taken to end so many SDs out, at 3e-15 of its peak
ENDS = np.minimum, np.maximum
_CELLS = 2**19  # of the terms at one time, so that they stay in the processor's cache
_ALIKE = 1.25  # a group has the terms of its neediest network, and at most so many times another's
_FEW_CELLS = 2**15  # up to this, a group is not worth dividing


class Terms(NamedTuple):
    """Of some networks. The likelihood is the real part of the sum, with a peak of 1."""

    factors: Factors
    weights: Complexes  # (networks, terms, rows)
    cancel: bool  # they are waves, the first of which has frequency 0
    split: Floats | None = None  # by state, if that has been needed already

    def joint(self, split: Floats) -> Floats:
        """(networks, states, rows): the chance of each state, times the likelihood given it."""
        parts = np.hstack([self.weights.real, -self.weights.imag])
        return product(split.reshape(*split.shape[:2], -1), parts)


@dataclass(frozen=True)
class Likelihood:
    """Given the genotypes, the continuous findings here are independent with variance 1.

    A Gaussian is taken to end `reach` SDs out. With `whole`, the imaginary part of the sum is 0,
    which takes twice the frequencies.
    """

    loci: Ints  # (networks, loci): the nodes that have an effect or a finding, padded with NONE
    sizes: Ints  # (networks, loci): the number of states, or 1 for a node with no effect
    masks: Floats  # (networks, loci, states, 1): the likelihood from the discrete findings
    effects: Floats  # (networks, loci, states, findings), which is 0 for the first state
    values: Floats  # (networks, findings, rows): the sums of effects that would fit exactly
    reach: Floats  # (networks,)
    whole: bool

    @classmethod
    def of(
        cls, stack: Stack, masks: Floats, effects: Floats, gaps: Floats, reach: Floats, whole: bool
    ) -> Self:
        """From masks and effects over all the states, and the findings' gaps from their means."""
        layout, chances = stack.layout, stack.chances
        masked = np.asarray((masks[layout.cells] < 1).any(axis=1))
        acting = np.zeros((len(effects), len(masked)), bool)
        if effects.shape[2]:
            for later in layout.cells.T[1:]:
                change = effects.take(later, axis=1) - effects.take(layout.starts, axis=1)
                acting |= (np.abs(change) > NO_EFFECT).any(axis=2)
        loci, networks = leading(acting | masked), np.arange(len(effects))[:, None]
        cells, acting = layout.cells[loci], acting[networks, loci]
        own, chances = (x[networks[..., None], cells] for x in (effects, chances))
        own = own - own[:, :, :1]
        values = gaps + np.einsum("mlsf,mls->mf", own, chances)[..., None]
        sizes = np.where(acting, np.array(layout.sizes, np.intp)[loci], 1)
        loci = np.where(acting | masked[loci], loci, NONE)
        return cls(loci, sizes, masks[cells, None], own, values, reach, whole)

    @property
    def counts(self) -> Floats:
        """(networks,): about how many terms each needs."""
        return np.asarray(np.minimum(self._configurations(), self._frequencies()))

    def terms(self, wanted: Bools, cells: float) -> Iterator[Terms]:
        """In groups of like size, for work on so many cells per term."""
        listed, sizes = self._configurations() <= self._frequencies(), self.counts * cells
        for kind, make in ((listed, self._listed), (~listed, self._waves)):
            for some in in_groups(wanted & kind, sizes):
                yield make(some, slice((self.loci[some] != NONE).sum(axis=1).max()))

    def _farthest(self, networks: Ints | slice) -> Floats:
        effects, values = self.effects[networks], self.values[networks]
        low, high = (reduce(end, effects.transpose(2, 0, 1, 3)).sum(axis=1) for end in ENDS)
        return np.asarray(np.maximum(high - values.min(axis=2), values.max(axis=2) - low))

    def _frequencies(self) -> Floats:
        """Those in a ball, or in half of one."""
        findings, reach = self.effects.shape[3], self.reach[:, None]
        volume = math.pi ** (findings / 2) / math.gamma(findings / 2 + 1) * (1 + self.whole) / 2
        with np.errstate(over="ignore"):
            box = np.prod(reach * (self._farthest(slice(None)) + reach) / math.tau, axis=1)
        return np.asarray(volume * box + 1)

    def _configurations(self) -> Floats:
        with np.errstate(over="ignore"):
            return np.asarray(self.sizes.prod(axis=1, dtype=float))

    def _listed(self, networks: Ints, loci: slice) -> Terms:
        radices, masks = self.sizes[networks, loci], self.masks[networks, loci]
        chosen, real = configurations(radices, masks.shape[2])
        sums = np.einsum("mlsf,mlst->mft", self.effects[networks, loci], chosen)
        squares = ((sums[..., None] - self.values[networks, :, None]) ** 2).sum(axis=1)
        weights = np.exp((squares.min(axis=1, keepdims=True) - squares) / 2)
        weights *= real[..., None]
        factors = (chosen | (radices == 1)[..., None, None]) * masks
        return self._terms(networks, loci, factors, weights, cancel=False)

    def _waves(self, networks: Ints, loci: slice) -> Terms:
        reach = self.reach[networks].max()
        steps = math.tau / (self._farthest(networks).max(axis=0) + reach)
        most = (reach / steps).astype(np.intp)
        grid = np.indices(2 * most + 1).reshape(len(steps), -1).T - most
        grid = grid if self.whole else grid[len(grid) // 2 :]
        squares = ((grid * steps) ** 2).sum(axis=1)
        grid, squares = (each[squares <= reach**2] for each in (grid, squares))
        heights = np.exp(-squares / 2) * np.prod(steps / math.sqrt(math.tau))
        heights[1:] *= 1 if self.whole else 2
        masks = self.masks[networks, loci]
        factors = np.repeat(masks.astype(complex), len(grid), axis=3)
        factors[:, :, 1:] *= _turned(self.effects[networks, loci, 1:] * steps, grid)
        weights = _turned(self.values[networks].swapaxes(1, 2) * -steps, grid) * heights
        return self._terms(networks, loci, factors, weights.swapaxes(1, 2), cancel=True)

    def _terms(
        self,
        networks: Ints,
        loci: slice,
        factors: NDArray[Any],
        weights: NDArray[Any],
        cancel: bool,
    ) -> Terms:
        factors, weights = (np.ascontiguousarray(x, complex) for x in (factors, weights))
        return Terms(Factors(networks, self.loci[networks, loci].copy(), factors), weights, cancel)


def in_groups(wanted: Bools, sizes: Floats) -> Iterator[Ints]:
    """The numbers of the wanted networks, in groups of like size."""
    order = np.flatnonzero(wanted)
    order = order[np.argsort(-sizes[order], kind="stable")]
    while len(order):
        most = sizes[order[0]]
        alike = max(np.count_nonzero(sizes[order] * _ALIKE >= most), _FEW_CELLS / most)
        some, order = np.split(order, [math.ceil(min(alike, _CELLS / most))])
        yield some


def configurations(radices: Ints, states: int) -> tuple[Bools, Bools]:
    """Their indicators, (networks, loci, states, configurations), and which are not padding.

    The first locus varies fastest.
    """
    counts, strides = radices.prod(axis=1), radices.cumprod(axis=1) // radices
    numbers = np.arange(counts.max())
    digits = numbers // strides[..., None] % radices[..., None]
    return digits[:, :, None] == np.arange(states)[:, None], numbers < counts[:, None]


def leading(chosen: Bools) -> Ints:
    """The places of those in each row, followed by others up to a common length."""
    return np.argsort(~chosen, kind="stable")[:, : chosen.sum(axis=1).max(initial=0)].copy()


def powers(base: Complexes, count: int) -> Complexes:
    """(..., count): the 0th, the first and so on. Products are far cheaper than exponentials."""
    found = np.empty((count, *base.shape), dtype=complex)
    found[0] = 1
    for power in range(1, count):
        np.multiply(found[power - 1], base, out=found[power])
    return np.moveaxis(found, 0, -1)


def _turned(angles: Floats, grid: Ints) -> Complexes:
    """(..., frequencies): exp(i angles . multiples), for angles that are (..., findings)."""
    parts = []
    for angle, multiples in zip(np.moveaxis(angles, -1, 0), grid.T, strict=True):
        table = powers(np.exp(1j * angle), np.abs(multiples).max() + 1)
        if multiples.min() < 0:
            table = np.concatenate([table, table[..., :0:-1].conj()], axis=-1)
        parts.append(table[..., multiples])
    return reduce(np.multiply, parts)
