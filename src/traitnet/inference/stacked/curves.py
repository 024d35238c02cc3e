"""Means of broken lines and steps in a trait of stacked networks.

Within a window, |x| and the sign of x are Fourier series of odd harmonics. So their means follow
from the trait's characteristic function, which is one more factor per genotype along the chain.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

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
_MOST_WORK = 10**6  # the same for terms times moves, per slot; tuned on a real cross of 141 nodes
_SHARED_MOVES = 200  # a group has the terms of its neediest network, so wide chains go alone
_LEAST_CHANCE = 1e-8  # the series is good to 1e-14, which a ratio of rarer risks would show
_NOTHING = 1e-10  # in SDs of a trait's noise: a weight that only rounding has made


class Series(NamedTuple):
    """Of one trait, in some networks."""

    networks: Ints
    means: Floats  # (networks, rows)
    half: float  # the window is this far to each side of the mean
    rates: Floats  # (harmonics,)
    waves: Complexes  # (networks, harmonics, rows): the mean of exp(i rate x)

    def in_own_units(self, transform: Transform) -> Floats:
        """(networks, rows): the trait's mean."""
        (_, means, half, rates, waves), (bends, _, slopes) = self, transform.pieces
        gaps = np.abs(means[..., None] - bends)
        near = np.diff(slopes) * (gaps < half)
        turns = np.exp(-1j * np.outer(bends, rates)) / rates**2
        weights = (near.reshape(means.size, -1) @ turns.view(float)).view(complex)
        series = np.einsum("mrh,mhr->mr", weights.reshape(*means.shape, -1), waves).real
        spread = (near * (half - gaps)).sum(axis=2) - 2 / half * series
        return np.asarray(transform.drawn(means) + spread / 2)

    def between(self, cuts: Floats) -> Floats:
        """(networks, states, rows): each chance, or NaN. `cuts` is (networks, states - 1)."""
        _, means, half, rates, waves = self
        gaps = means[:, None] - cuts[..., None]
        signs = ((np.exp(-1j * cuts[..., None] * rates) / rates) @ waves).imag * 2 / half
        above = (1 + np.where(np.abs(gaps) < half, signs, np.sign(gaps))) / 2
        chances = -np.diff(above, axis=1, prepend=1, append=0)
        return np.where(chances > _LEAST_CHANCE, chances, np.nan)


class Traits:
    """After the evidence, each is its mean, plus a centred sum of genotypes' effects, plus noise.

    `moved` is (networks, traits): whether each belief can differ from its prior.
    """

    def __init__(self, posterior: Posterior, slots: list[int]) -> None:
        stack, findings = posterior.acted.stack, posterior.findings
        forms, states = posterior.acted.forms(slots), stack.layout.states
        weighted = forms * stack.noise[..., None]
        gains = findings.forms.swapaxes(1, 2) @ weighted
        shifted = forms[:, states] * posterior.states.changes.any(axis=2, keepdims=True)
        noise = stack.noise[:, posterior.acted.slots, None]
        pushed = np.sqrt(noise) + (noise == 0)
        causes = gains, shifted, posterior.acted.pushes[:, slots].swapaxes(1, 2) * pushed
        self.posterior, least = posterior, _NOTHING * np.sqrt(stack.noise[:, slots])
        self.moved: Bools = np.abs(np.hstack(causes)).sum(axis=1) > least
        self.means = stack.means[:, slots, None] + posterior.changes[:, slots]
        self.effects = forms[:, states] - findings.effects @ gains  # (networks, states, traits)
        self.variances = (forms * weighted).sum(axis=1) - (gains**2).sum(axis=1)  # of the noise

    def series(self, wanted: Bools, steps: bool) -> Iterator[tuple[int, Series]]:
        """Each with its trait's number, but not in networks where they would take long.

        `wanted` is (networks, traits). Steps need more terms than broken lines do.
        """
        posterior, stack = self.posterior, self.posterior.acted.stack
        reach = EXACT if steps else _REACH
        chances = stack.means[:, stack.layout.states, None] + posterior.states.changes
        centres = self.effects.swapaxes(1, 2) @ chances
        spreads = np.sqrt(np.maximum(self.variances, 1e-200))
        halves = farthest(stack.layout, self.effects, centres) + reach * spreads
        harmonics = reach * halves / spreads / math.pi
        further = np.sqrt(reach**2 - 2 * np.log(posterior.states.heights))
        likelihood = posterior.likelihood(np.minimum(further, EXACT), whole=True)
        chain, offsets = stack.wide_chain, self.means - centres
        terms = np.where(wanted, (1 + harmonics) * likelihood.counts[:, None], 0)
        moves = np.array([len(network.ends) for network in chain.networks])
        work = terms.sum(axis=1) * moves
        quick = (terms.max(axis=1) <= _MOST_WAVES) & (work <= _MOST_WORK * stack.layout.slots)
        wanted = wanted & quick[:, None]
        effects = np.pad(self.effects, ((0, 0), (0, 1), (0, 0)))
        cells = 1 + (harmonics * wanted).max(axis=1) * np.maximum(moves / _SHARED_MOVES, 0.25)
        for group, factors, weights, _ in likelihood.terms(wanted.any(axis=1), cells):
            for trait in np.flatnonzero(wanted[group].any(axis=0)).tolist():
                some = group[among := wanted[group, trait]]
                half = halves[some, trait].max()
                count = math.ceil(reach * half / spreads[some, trait].min() / math.pi)
                rates = (2 * np.arange(count) + 1) * math.pi / (2 * half)
                own = _harmonics(effects[some, :, trait] * rates[0], count)
                sums = chain.take(some).expectation(own, factors[among]) @ weights[among]
                turns = offsets[some, trait, None] * rates[:, None]
                noise = self.variances[some, trait, None, None] * rates[:, None] ** 2 / 2
                waves = sums[:, 1:] / sums[:, :1] * np.exp(1j * turns - noise)
                yield trait, Series(some, self.means[some, trait], half, rates, waves)


def _harmonics(angles: Floats, count: int) -> Complexes:
    """(..., 1 + count): 1, which gives the likelihood; then exp(i angle k) for k = 1, 3, 5..."""
    found, acting = np.ones((*angles.shape, 1 + count), dtype=complex), angles != 0
    first = np.exp(1j * angles[acting])
    found[acting, 1:] = powers(first * first, count) * first[:, None]
    return found
