"""The likelihood of findings as a sum of terms, each a product of one factor per genotype.

Such a product takes one pass along the chain. Continuous findings are Gaussian around a sum of
genotypes' effects, so the terms can be the frequencies of a Fourier integral. Where few genotypes
have effects, it is cheaper to list their configurations.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet.inference.stacked.chain import Complexes
from traitnet.inference.stacked.stack import Layout

_NO_EFFECT = 1e-13  # in SDs of a finding: what rounding leaves of a path that `do` has cut
_CELLS = 2**16  # of the messages at one time, so that they stay in the processor's cache


class Terms(NamedTuple):
    """Of some networks. The likelihood is the real part of the sum, with a peak of 1."""

    networks: Ints
    factors: Complexes  # (networks, states + 1, terms)
    weights: Complexes  # (networks, terms, rows)
    cancel: bool  # they are waves, the first of which has frequency 0


@dataclass(frozen=True)
class Likelihood:
    """Given the genotypes, the continuous findings here are independent with variance 1.

    A Gaussian is taken to end `reach` SDs out. With `whole`, the imaginary part of the sum is 0,
    which takes twice the frequencies.
    """

    layout: Layout
    masks: Floats  # (states + 1,): the likelihood of each, from the discrete findings
    effects: Floats  # (networks, states, findings)
    values: Floats  # (networks, findings, rows): the sums of effects that would fit exactly
    reach: Floats  # (networks,)
    whole: bool = False

    @cached_property
    def counts(self) -> Floats:
        """(networks,): about how many terms each needs."""
        return np.minimum(self._configurations, self._frequencies)

    def terms(self, wanted: Bools, cells: Floats | float) -> Iterator[Terms]:
        """In groups of like size, for work on so many cells per term."""
        listed, sizes = self._configurations <= self._frequencies, self.counts * cells
        for kind, make in ((listed, self._listed), (~listed, self._waves)):
            order = np.flatnonzero(wanted & kind)
            order = order[np.argsort(-sizes[order], kind="stable")]
            while len(order):
                some, order = np.split(order, [math.ceil(_CELLS / sizes[order[0]])])
                yield make(some)

    @cached_property
    def _farthest(self) -> Floats:
        return farthest(self.layout, self.effects, self.values)

    @cached_property
    def _frequencies(self) -> Floats:
        """Those in a ball, or in half of one."""
        findings, reach = self.effects.shape[2], self.reach[:, None]
        volume = math.pi ** (findings / 2) / math.gamma(findings / 2 + 1) * (1 + self.whole) / 2
        with np.errstate(over="ignore"):
            box = np.prod(reach * (self._farthest + reach) / math.tau, axis=1)
        return np.asarray(volume * box + 1)

    @cached_property
    def _radices(self) -> Ints:
        """(networks, nodes): the number of states, or 1 for a node with no effect."""
        acting = (np.abs(self.effects) > _NO_EFFECT).any(axis=2)
        return np.where(np.logical_or.reduceat(acting, self.layout.starts, 1), self.layout.sizes, 1)

    @cached_property
    def _configurations(self) -> Floats:
        return np.asarray(np.exp(np.log(self._radices).sum(axis=1).clip(max=99)).round())

    def _listed(self, networks: Ints) -> Terms:
        layout, radices = self.layout, self._radices[networks].astype(np.intp)
        counts, strides = radices.prod(axis=1), radices.cumprod(axis=1) // radices
        numbers = np.arange(counts.max())
        digits = numbers // strides[..., None] % radices[..., None]
        nodes = np.arange(len(layout.sizes)).repeat(layout.sizes)
        chosen = digits[:, nodes] == (np.arange(len(nodes)) - layout.starts[nodes])[:, None]
        sums = self.effects[networks].swapaxes(1, 2) @ chosen
        squares = ((sums[..., None] - self.values[networks, :, None]) ** 2).sum(axis=1)
        weights = np.exp((squares.min(axis=1, keepdims=True) - squares) / 2)
        weights *= (numbers < counts[:, None])[..., None]
        factors = np.zeros((len(networks), len(self.masks), len(numbers)), dtype=complex)
        factors[:, :-1] = (chosen | (radices[:, nodes, None] == 1)) * self.masks[:-1, None]
        return Terms(networks, factors, weights.astype(complex), cancel=False)

    def _waves(self, networks: Ints) -> Terms:
        reach = self.reach[networks].max()
        steps = math.tau / (self._farthest[networks].max(axis=0) + reach)
        most = (reach / steps).astype(np.intp)
        grid = np.indices(2 * most + 1).reshape(len(steps), -1).T - most
        grid = grid if self.whole else grid[len(grid) // 2 :]
        squares = ((grid * steps) ** 2).sum(axis=1)
        grid, squares = (each[squares <= reach**2] for each in (grid, squares))
        heights = np.exp(-squares / 2) * np.prod(steps / math.sqrt(math.tau))
        heights[1:] *= 1 if self.whole else 2
        effects = np.zeros((len(networks), len(self.masks), len(steps)))
        effects[:, :-1] = self.effects[networks] * steps
        factors = _turned(effects, grid)
        if (self.masks[:-1] < 1).any():
            factors *= self.masks[:, None]
        weights = _turned(self.values[networks].swapaxes(1, 2) * -steps, grid) * heights
        return Terms(networks, factors, weights.swapaxes(1, 2), cancel=True)


def farthest(layout: Layout, effects: Floats, values: Floats) -> Floats:
    """(networks, k): from any of the values, (networks, k, rows), to any sum of nodes' effects."""
    low, high = (
        end.reduceat(effects, layout.starts, axis=1).sum(axis=1) for end in (np.minimum, np.maximum)
    )
    return np.asarray(np.maximum(high - values.min(axis=2), values.max(axis=2) - low))


def powers(base: Complexes, count: int) -> Complexes:
    """(..., count): the 0th, the first and so on. Products are far cheaper than exponentials."""
    found = np.empty((count, *base.shape), dtype=complex)
    found[0] = 1
    for power in range(1, count):
        np.multiply(found[power - 1], base, out=found[power])
    return np.moveaxis(found, 0, -1)


def _turned(angles: Floats, grid: Ints) -> Complexes:
    """(..., frequencies): exp(i angles . multiples), for angles that are (..., findings)."""
    found = np.ones((*angles.shape[:-1], len(grid)), dtype=complex)
    for angle, multiples in zip(np.moveaxis(angles, -1, 0), grid.T, strict=True):
        table = powers(np.exp(1j * angle), np.abs(multiples).max() + 1)
        if multiples.min() < 0:
            table = np.concatenate([table, table[..., :0:-1].conj()], axis=-1)
        found *= table[..., multiples]
    return found
