"""Means of broken lines and steps in a trait of stacked networks.

Within a window, |x| and the sign of x are Fourier series of odd harmonics. So their means follow
from the trait's characteristic function, which is one more factor per genotype along the chain.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet.data.transforms import Transform
from traitnet.inference.stacked.chain import Complexes
from traitnet.inference.stacked.likelihood import farthest, powers
from traitnet.inference.stacked.posterior import EXACT, Posterior

# The SDs at which the Gaussians of a trait and of the findings end, for a broken line. Tuned on
# log-normal traits of random networks, where the worst mean was then off by 3e-5 of itself.
_REACH = 5.4
_MOST_WAVES = 50_000  # past this, the engine answers each network sooner
_LEAST_CHANCE = 1e-8  # the series is good to 1e-14, which a ratio of rarer risks would show
_NOTHING = 1e-10  # in SDs of a trait's noise: a weight that only rounding has made


class _Series(NamedTuple):
    networks: Ints
    half: float  # the window is this far to each side of the mean
    rates: Floats  # (harmonics,)
    waves: Complexes  # (networks, harmonics, rows): the mean of exp(i rate x)


@dataclass(frozen=True)
class Trait:
    """After the evidence, it is its mean, plus a centred sum of genotypes' effects, plus noise."""

    posterior: Posterior
    means: Floats  # (networks, rows)
    effects: Floats  # (networks, states)
    variances: Floats  # (networks,): of the noise
    moved: Bools  # (networks,): whether its belief can differ from its prior

    @classmethod
    def each(cls, posterior: Posterior, slots: list[int]) -> Iterator[Self]:
        stack, findings = posterior.acted.stack, posterior.findings
        forms, states = posterior.acted.forms(slots), stack.layout.states
        weighted = forms * stack.noise[..., None]
        gains = findings.forms.swapaxes(1, 2) @ weighted
        variances = (forms * weighted).sum(axis=1) - (gains**2).sum(axis=1)
        effects = forms[:, states] - findings.effects @ gains
        shifted = forms[:, states] * posterior.states.changes.any(axis=2, keepdims=True)
        noise = stack.noise[:, posterior.acted.slots, None]
        pushed = np.sqrt(noise) + (noise == 0)
        causes = gains, shifted, posterior.acted.pushes[:, slots].swapaxes(1, 2) * pushed
        moved = np.abs(np.hstack(causes)).sum(axis=1) > _NOTHING * np.sqrt(stack.noise[:, slots])
        means = stack.means[:, slots, None] + posterior.changes[:, slots]
        for i in range(len(slots)):
            yield cls(posterior, means[:, i], effects[..., i], variances[:, i], moved[:, i])

    def in_own_units(self, transform: Transform, wanted: Bools) -> Floats:
        """(networks, rows): the trait's mean. NaN where it is not wanted, or would take long."""
        found, (bends, _, slopes) = np.full(self.means.shape, np.nan), transform.pieces
        turns = np.diff(slopes)
        for some, half, rates, waves in self._series(wanted, _REACH):
            means = self.means[some]
            gaps = np.abs(means[..., None] - bends)
            near = turns * (gaps < half)
            weights = (near @ np.exp(-1j * np.outer(bends, rates))) / rates**2
            series = np.einsum("mrh,mhr->mr", weights, waves).real
            spread = (near * (half - gaps)).sum(axis=2) - 2 / half * series
            found[some] = transform.drawn(means) + spread / 2
        return found

    def between(self, cuts: Floats, wanted: Bools) -> Floats:
        """(networks, states, rows): each chance, or NaN. `cuts` is (networks, states - 1)."""
        above = np.full((*cuts.shape, self.means.shape[1]), np.nan)
        for some, half, rates, waves in self._series(wanted, EXACT):
            gaps = self.means[some, None] - cuts[some, :, None]
            signs = ((np.exp(-1j * cuts[some, :, None] * rates) / rates) @ waves).imag * 2 / half
            above[some] = (1 + np.where(np.abs(gaps) < half, signs, np.sign(gaps))) / 2
        chances = -np.diff(above, axis=1, prepend=1, append=0)
        return np.where(chances > _LEAST_CHANCE, chances, np.nan)

    def _series(self, wanted: Bools, reach: float) -> Iterator[_Series]:
        posterior, stack = self.posterior, self.posterior.acted.stack
        chances = stack.means[:, stack.layout.states, None] + posterior.states.changes
        centres = self.effects[:, None] @ chances
        spreads = np.sqrt(np.maximum(self.variances, 1e-200))
        halves = farthest(stack.layout, self.effects[..., None], centres)[:, 0] + reach * spreads
        harmonics = 1 + reach * halves / spreads / math.pi
        further = np.sqrt(reach**2 - 2 * np.log(posterior.states.heights))
        likelihood = posterior.likelihood(np.minimum(further, EXACT), whole=True)
        wanted = wanted & (harmonics * likelihood.counts <= _MOST_WAVES)
        cells = harmonics * max(stack.chain.widths, default=1)
        for some, factors, weights, _ in likelihood.terms(wanted, cells):
            half = halves[some].max()
            count = math.ceil(reach * half / spreads[some].min() / math.pi)
            rates = (2 * np.arange(count) + 1) * math.pi / (2 * half)
            first = np.exp(1j * rates[0] * np.pad(self.effects[some], ((0, 0), (0, 1))))
            own = np.ones((*first.shape, count + 1), dtype=complex)  # rate 0 gives the likelihood
            own[..., 1:] = powers(first * first, count) * first[..., None]
            sums = stack.chain.take(some).expectation(own, factors) @ weights
            offsets = (self.means[some, None] - centres[some]) * rates[:, None]
            noise = self.variances[some, None, None] * rates[:, None] ** 2 / 2
            yield _Series(
                some, half, rates, sums[:, 1:] / sums[:, :1] * np.exp(1j * offsets - noise)
            )
