"""Means of broken lines and steps in the traits of stacked networks.

They follow from a trait's characteristic function, which is one more factor per genotype.
"""

import math
import threading
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet.inference.stacked.elimination import NONE
from traitnet.inference.stacked.forest import Factors, Sums
from traitnet.inference.stacked.likelihood import ENDS, EXACT, leading, powers
from traitnet.inference.stacked.posterior import Posterior
from traitnet.inference.stacked.series import Curves, Windows
from traitnet.inference.stacked.stack import Stack

# The SDs at which the Gaussians of a trait and of the findings end, for a broken line. On a real
# cross and on log-normal traits, the worst mean was then off by 4e-5 SDs.
_REACH, _FINDINGS_REACH = 4.5, 5.4
_MOST_WAVES = 50_000  # past this, the engine answers each network sooner
_MOST_WORK = 10**6  # the same for terms times cells of the tree, per slot
_NOTHING = 1e-10  # in SDs of a trait's noise: a weight that only rounding has made
_CELLS = 2**19  # of the waves at one time
_MOST_CELLS = 2**22  # the same for one network, which cannot be divided
_TINY = 1e-30  # an imaginary step so small that it gives a derivative


class _Shapes(NamedTuple):
    """Of some traits, each in some network: a mean, plus a centred sum of effects, plus noise."""

    networks: Ints
    curves: Ints
    effects: Floats  # (shapes, states - 1, loci), beside each locus's first state
    variances: Floats
    means: Floats  # (shapes, rows)
    centres: Floats  # (shapes, rows): the means of the sums


class _Loci(NamedTuple):
    """The discrete nodes on which the traits depend, in some networks."""

    nodes: Ints  # (networks, loci), padded with others
    cells: Ints  # (networks, states, loci)
    effects: Floats  # (networks, traits, states - 1, loci), beside each locus's first state

    def of_states(self, by_state: Floats) -> Floats:
        """(networks, states, loci, k), from (networks, all states, k)."""
        return np.asarray(by_state[np.arange(len(by_state))[:, None, None], self.cells])

    def take(self, networks: Ints) -> "_Loci":
        return _Loci._make(part[networks] for part in self)


class Traits:
    """A curve of each of some slots. `numbers`, (networks, traits), chooses among the `curves`.

    With `moments`, the series run to their end, and results have a last axis: mean and variance.
    """

    def __init__(
        self, stack: Stack, slots: Ints, curves: Curves, numbers: Ints, moments: bool = False
    ) -> None:
        self.stack, self.slots, self.curves, self.numbers = stack, slots, curves, numbers
        self._forms = forms = stack.traced(stack.units(slots))
        self._everyone, self._own = np.arange(len(forms)), self._acting(forms)
        self._loci = self._loci_of(self._own, forms)
        self._variances = np.einsum("mrt,mrt,mr->mt", forms, forms, stack.noise)
        exact = curves.steps or moments
        self._reach, self._findings_reach = (EXACT, EXACT) if exact else (_REACH, _FINDINGS_REACH)
        self._summed = Windows.moments if moments else Windows.averages
        self._last = (2,) if moments else ()
        self._lock, self._by_state = threading.Lock(), list[Floats]()

    def averages(self, posterior: Posterior, cases: Ints, wanted: Bools) -> tuple[Bools, Floats]:
        """Which of the wanted traits can differ from their priors, and the means of their curves.

        The posterior is of these `cases` among the networks. The results are (cases, traits) and
        (those that can differ, rows), NaN where it would take long. Without evidence, all can.
        """
        acted, evidence, slots = posterior.acted, posterior.evidence, self.slots
        stack, pushes = acted.stack, acted.pushes[:, slots]
        cut, seen = stack.traced(stack.units(acted.slots)), posterior.findings.forms
        gains = acted.solved(seen * stack.noise[..., None])[:, slots]
        loci = self._loci.take(cases)
        moved = self._moved(posterior, loci, gains, cut) if evidence.everything else True
        wanted = wanted & moved & posterior.states.sure[:, None]
        some, traits = wanted.nonzero()
        if not len(some):
            return wanted, np.empty((0, evidence.rows, *self._last))
        if posterior.lone is not None and evidence.rows > 1:  # as in a screen, which asks for all
            found = self._given_each_state()[posterior.lone][:, cases[some], traits]
            return wanted, found.swapaxes(0, 1)

        shared = stack.solved(cut * stack.noise[..., None])
        lost = (pushes * (2 * shared[:, slots] - pushes @ shared[:, acted.slots])).sum(axis=2)
        variances = np.maximum(self._variances[cases] - lost, stack.noise[:, slots])
        # A finding's own genotypes explain it away, and so move every trait that it informs.
        if (further := self._acting(seen) & ~self._own[cases]).any():
            loci = self._loci_of(self._own[cases] | further, self._forms[cases])
        parts = self._beside_first(np.dstack([cut, seen]), loci.cells)
        effects = loci.effects - _mixed(np.dstack([pushes, gains]), parts)
        chances = loci.of_states(stack.chances[..., None] + posterior.states.changes)[:, 1:]
        centres = _flat(effects) @ chances.reshape(len(cases), -1, evidence.rows)
        shapes = _Shapes(
            some,
            self.numbers[cases][wanted],
            effects[wanted],
            (variances - (gains**2).sum(axis=2))[wanted],
            (stack.means[:, slots, None] + posterior.changes[:, slots])[wanted],
            centres[wanted],
        )
        return wanted, self._after(posterior, loci, shapes)

    def _moved(self, posterior: Posterior, loci: _Loci, gains: Floats, cut: Floats) -> Bools:
        """(cases, traits): by a node that is set, noise that is inferred or a genotype that is."""
        acted = posterior.acted
        pushes, noise = acted.pushes[:, self.slots], acted.stack.noise
        spreads = np.sqrt(noise[:, None, acted.slots])
        causes = np.abs(np.dstack([gains, pushes * (spreads + (spreads == 0))])).sum(axis=2)
        changed = loci.of_states(posterior.states.changes).any(axis=(1, 3))
        if changed.any():
            effects = loci.effects
            if len(acted.slots):
                effects = effects - _mixed(pushes, self._beside_first(cut, loci.cells))
            causes += np.einsum("mtsl,ml->mt", np.abs(effects), changed.astype(float))
        return np.asarray(causes > _NOTHING * np.sqrt(noise[:, self.slots]))

    def _acting(self, forms: Floats) -> Bools:
        """(networks, discrete nodes): those in any of these forms, (networks, rows, k)."""
        layout = self.stack.layout
        return np.asarray(np.asarray(forms.any(axis=2))[:, layout.states[layout.cells]].any(axis=2))

    def _loci_of(self, acting: Bools, forms: Floats) -> _Loci:
        cells = self.stack.layout.cells[nodes := leading(acting)].swapaxes(1, 2)
        return _Loci(nodes, cells, self._beside_first(forms, cells))

    def _beside_first(self, forms: Floats, cells: Ints) -> Floats:
        """(networks, k, states - 1, loci), from forms that are (networks, rows, k)."""
        own = forms[np.arange(len(cells))[:, None, None], self.stack.layout.states[cells]]
        return np.ascontiguousarray(np.moveaxis(own[:, 1:] - own[:, :1], 3, 1))

    def _windows(self, shapes: _Shapes) -> Windows:
        low, high = _ends(shapes.effects)
        farthest = np.maximum(high - shapes.centres.min(axis=1), shapes.centres.max(axis=1) - low)
        spreads = np.sqrt(np.maximum(shapes.variances, 1e-200))
        halves = farthest + self._reach * spreads
        counts = np.ceil(np.minimum(self._reach * halves / spreads / math.pi, 2 * _MOST_WAVES))
        places = shapes.means, shapes.means - shapes.centres
        return Windows(shapes.curves, halves, counts.astype(np.intp), spreads**2, *places)

    def _after(self, posterior: Posterior, acting: _Loci, shapes: _Shapes) -> Floats:
        forest, windows = posterior.acted.stack.forest, self._windows(shapes)
        loci, layout = acting.nodes, self.stack.layout
        further = np.sqrt(self._findings_reach**2 - 2 * np.log(posterior.states.heights))
        likelihood = posterior.likelihood(np.minimum(further, EXACT), whole=True)
        counts = windows.counts * likelihood.counts[shapes.networks]
        work = np.bincount(shapes.networks, counts, len(loci)) * (1 + forest.cells)
        quick = (work > 0) & (work <= _MOST_WORK * layout.slots)
        quick[shapes.networks[counts > _MOST_WAVES]] = False
        found = np.full((*shapes.means.shape, *self._last), np.nan)
        angles = shapes.effects * (math.pi / 2 / windows.halves)[:, None, None]
        for terms in likelihood.terms(quick, len(layout.states) + 1):
            factors, weights, _, split = terms
            group, places = factors.networks, np.full(len(loci), NONE)
            places[group] = each = np.arange(len(group))
            still = Sums(each, loci[group], np.zeros_like(angles[: len(each)]), np.ones_like(each))
            weights = weights / forest.waves(factors, weights, still).real[:, None]
            some = np.flatnonzero(places[shapes.networks] != NONE)
            own = Windows._make(part[some] for part in windows)
            sums = Sums(places[shapes.networks[some]], loci[group], angles[some], own.counts)
            if split is None and posterior.states.sampled:
                split = forest.split(factors)
            if split is not None:  # centres must agree with the terms, if either is from a sample
                joint = terms.joint(split)
                chances = joint / joint[:, : layout.sizes[0]].sum(axis=1, keepdims=True)
                chances = acting.take(group).of_states(chances)[sums.among, 1:]
                centres = np.einsum("wsl,wslr->wr", shapes.effects[some], chances)
                own = own._replace(offsets=own.means - centres)
            found[some] = self._summed(own, self.curves, forest.waves(factors, weights, sums))
        return found

    def _given_each_state(self) -> Floats:
        """(states, networks, traits). One pass for each trait serves every state of every node."""
        with self._lock:
            if not self._by_state:
                self._by_state.append(np.stack(list(map(self._split, range(len(self.slots)))), 2))
        return self._by_state[0]

    def _split(self, trait: int) -> Floats:
        stack, everyone, effects = self.stack, self._everyone, self._loci.effects[:, trait]
        prior = self._loci.of_states(stack.chances[..., None])[:, 1:, :, 0]
        offsets = stack.means[:, self.slots[trait]] - (effects * prior).sum(axis=(1, 2))
        ends, variances = np.stack(_ends(effects), axis=1), self._variances[:, trait]
        shapes = _Shapes(everyone, self.numbers[:, trait], effects, variances, ends, ends)
        windows, states = self._windows(shapes), len(stack.layout.states)
        found = np.full((len(everyone), states, *self._last), np.nan)
        order = np.argsort(-windows.counts, kind="stable")
        order = order[windows.counts[order] <= min(_MOST_WAVES, _MOST_CELLS // states)]
        while len(order):
            count = windows.counts[order[0]]
            some, order = np.split(order, [math.ceil(_CELLS / count / states)])
            curves, halves = windows.curves[some], windows.halves[some]
            later = effects[some].swapaxes(1, 2)[..., None]
            first = np.exp(later * (0.5j * math.pi / halves[:, None, None, None]))
            values = np.ones((*later.shape[:2], later.shape[2] + 1, 1 + count), complex)
            values[:, :, 1:, :1] += 1j * _TINY * later
            values[:, :, 1:, 1:] = powers(first[..., 0] ** 2, count) * first
            loci = np.where(later.any(axis=(2, 3)), self._loci.nodes[some], NONE)
            split = stack.forest.split(Factors(some, loci, values))
            split /= np.maximum(stack.chances[some], 1e-250)[..., None, None]
            waves = np.empty((len(some), count, states), np.complex128)
            waves.real, waves.imag = split[..., 1:].transpose(2, 0, 3, 1)
            shifts = offsets[some, None].repeat(states, axis=1)
            places = shifts + split[:, :, 1, 0] / _TINY, shifts
            each = Windows(
                curves, halves, np.full(len(some), count), windows.variances[some], *places
            )
            found[some] = self._summed(each, self.curves, waves.reshape(-1, states))
        return found.swapaxes(0, 1)


def _ends(effects: Floats) -> tuple[Floats, ...]:
    """The least and the greatest sum of effects that are (sums, states - 1, loci)."""
    return tuple(end.reduce(effects, axis=1, initial=0).sum(axis=1) for end in ENDS)


def _flat(values: Floats) -> Floats:
    return values.reshape(*values.shape[:2], math.prod(values.shape[2:]))


def _mixed(weights: Floats, parts: Floats) -> Floats:
    """(networks, k, ...): sums of parts, (networks, j, ...), by weights, (networks, k, j)."""
    return (weights @ _flat(parts)).reshape(*weights.shape[:2], *parts.shape[2:])
