"""One observed additive trait, exactly, with no table over its genotypes.

The trait is a sum of genotypes' effects and Gaussian noise, so its density is a Fourier integral,
and at each frequency the likelihood is a product of one factor per genotype. The distribution is
first tilted until the observed value is its mean, which keeps the precision however far out that
lies. The frequencies follow from bounds on the error.
"""

import math
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet.inference.exact.forms import Indicators
from traitnet.inference.exact.spectrum import LANES, Layout, Space, Sums, integrate
from traitnet.inference.exact.tree import Calibrated, Factors, Tree
from traitnet.inference.moments import mixture
from traitnet.network.nodes.discrete import safe_log

# Each try's bound on the error, and the error to allow for with rounding, which limits the second.
# Both are shares of a Gaussian's peak.
_TRIES = (1e-13, 5e-13), (1e-17, 1e-15)
_DENSITY_ERROR, _VARIANCE_ERROR = 1e-11, 2e-10  # the most, as shares of themselves
_ROUNDED = 256  # past this many frequencies, the rounding of the phases grows with their number
_LAST_SQUARED = 20  # a shared noise enters times the frequency, so its sum ends less precisely
_MOST_FREQUENCIES = 2**15  # enough where the noise is 1e-7 of the variance
_MOST_SPLITS = 4
_MOST_STEPS = 80
_RARE = 1e-3  # a state that becomes this much less likely has lost digits
_CELLS_AT_ONCE = 2**19


class UnresolvedError(Exception):
    """The finding's noise is too small beside the gaps between its genotypes' sums."""


class Findings(NamedTuple):
    """Independent rows, along the last axis: in each, effects + noise was observed to be `gaps`."""

    logs: Floats  # (cells, rows): log P(variable | separator) before the finding
    effects: Floats  # (states, rows)
    gaps: Floats
    noise: Floats  # variances
    variances: Floats  # (targets, rows): of each target's own noise
    shared: Floats  # (targets, rows): the covariance of that with the finding's
    forms: Ints  # the row of the targets' weights

    def take(self, rows: Ints) -> "Findings":
        return Findings._make(values[..., rows] for values in self)


class Posterior(NamedTuple):
    """Along the last axis, the rows. A target is its sum of indicators plus its own noise."""

    log_density: Floats
    marginals: Floats
    means: Floats
    variances: Floats
    errors: Floats  # of the variances, which may be small differences of large terms

    @property
    def imprecise(self) -> Bools:
        return self.errors > _VARIANCE_ERROR * self.variances

    def put(self, rows: Ints, part: "Posterior") -> None:
        for whole, some in zip(self, part, strict=True):
            whole[..., rows] = some


class Tilt(NamedTuple):
    """The distribution times exp(slope * (effects + noise - gap)), normalised."""

    slopes: Floats
    log_scale: Floats  # of what it was divided by
    calibrated: Calibrated


class Fourier:
    """The integral over one tree. It holds no parameters, so threads may share it."""

    def __init__(self, tree: Tree, indicators: Indicators) -> None:
        self.tree, self.indicators = tree, indicators
        self.program = program = tree.program([[tree.nodes[s] for s in c] for c in tree.cliques])
        steps, widths = np.arange(len(tree.nodes)), np.diff(program.first_message)
        self.state_steps = steps.repeat(tree.sizes)
        self.cell_states = np.arange(len(self.state_steps)).repeat(widths[self.state_steps])
        depths, places = [0] * len(steps), [np.empty(0, dtype=np.int64)] * len(steps)
        states, ends = np.empty((2, indicators.count), dtype=np.int64)
        for step in reversed(range(len(steps))):
            start, own = indicators.first[step], indicators.own[step]
            states[start : start + own] = program.first_state[step] + 1 + np.arange(own)
            if not depths[step]:
                ends[start : start + indicators.below[step]] = start + indicators.below[step]
            for child in tree.children[step]:
                shape = tree.spread(tree.separators[child], tree.cliques[step])
                cells = np.broadcast_to(np.arange(widths[child]).reshape(shape), tree.shapes[step])
                depths[child], places[child] = depths[step] + 1, cells.ravel()
        lists = (
            program.first_cell,
            program.first_message,
            program.first_state,
            np.cumsum([0, *map(len, tree.children)]),
            [child for children in tree.children for child in children],
            np.cumsum([0, *map(len, places)]),
            np.concatenate([[], *places]),
            depths,
            indicators.first,
            indicators.own,
            indicators.below,
            states,
            ends,
        )
        self.layout = Layout(*(np.array(values, dtype=np.int64) for values in lists))

    @staticmethod
    def cells(tree: Tree, indicators: Indicators) -> int:
        """The size of the scratch space."""
        contrasts = _widest_separator(tree) * indicators.count
        return LANES * (8 * sum(tree.cells) + 4 * contrasts) + indicators.count**2

    def clamped(self, findings: Findings, states: Ints) -> Findings:
        """Each row with one state observed too; with none, where its number is -1."""
        steps = np.append(self.state_steps, -1)[states]
        others = (self.state_steps[self.cell_states, None] == steps) & (
            self.cell_states[:, None] != states
        )
        return findings._replace(logs=np.where(others, -np.inf, findings.logs))

    def posterior(self, findings: Findings, sums: Sums, wanted: Bools) -> Posterior:
        """The `wanted` states keep their relative precision even if they become very unlikely."""
        found, reference = self._solve(findings, sums, _MOST_SPLITS)
        states, rows = np.nonzero((found.marginals < _RARE * reference) & wanted[:, None])
        step = max(1, _CELLS_AT_ONCE // max(len(findings.logs), 1))
        bare = findings._replace(variances=findings.variances[:0], shared=findings.shared[:0])
        for start in range(0, len(rows), step):
            state, row = states[start : start + step], rows[start : start + step]
            joint = self._solve(self.clamped(bare.take(row), state), sums, _MOST_SPLITS, True)[0]
            found.marginals[state, row] = np.exp(joint.log_density - found.log_density[row])
        return found

    def _solve(
        self, findings: Findings, sums: Sums, splits: int, only_density: bool = False
    ) -> tuple[Posterior, Floats]:
        """Also the larger of each state's probabilities before the finding and under the tilt."""
        rows, states = len(findings.gaps), len(self.state_steps)
        found = Posterior(
            np.full(rows, -np.inf), np.zeros((states, rows)), *np.zeros((3, *findings.shared.shape))
        )
        if not (findings.noise > 0).all():
            raise UnresolvedError
        before = self._tilted(findings, np.zeros(rows))
        tilt, spreads = self._saddle(findings, before)
        left, space = np.flatnonzero(before.log_scale > -np.inf), self._space()
        tables, tilted = tilt.calibrated.conditionals, tilt.calibrated.marginals
        resolved = np.ones(rows, dtype=bool)
        for tolerance, allowed in _TRIES:
            if not len(left):
                break
            some, slopes = findings.take(left), tilt.slopes[left]
            grid = self._frequencies(some, slopes, tilt.log_scale[left], spreads[left], tolerance)
            # Effects from a distant first state would turn the phases far, and round them.
            centres = self._means(some.effects, tilted[:, left])
            some = some._replace(
                effects=some.effects - centres[self.state_steps], gaps=some.gaps - centres.sum(0)
            )
            part, density = self._integrate(
                some, slopes, tables[:, left], grid, sums, space, only_density
            )
            part.log_density[:] += tilt.log_scale[left]
            heights = np.minimum(density * spreads[left] * math.sqrt(math.tau), 1)
            error = allowed * np.maximum(grid[1] / _ROUNDED, 1) / heights
            part.errors[:] *= error
            found.put(left, part)
            resolved[left] = error <= _DENSITY_ERROR
            left = left[~resolved[left] | part.imprecise.any(axis=0)]
        if len(left := np.flatnonzero(~resolved)) and splits:
            some = findings.take(left)
            widest = self._variances(some.effects, tilted[:, left]).argmax(axis=0)
            found.put(left, self._split(some, widest, sums, splits - 1, only_density))
        elif len(left):
            raise UnresolvedError
        possible = found.log_density > -np.inf
        return found, np.maximum(before.calibrated.marginals, tilted) * possible

    def _split(
        self, findings: Findings, steps: Ints, sums: Sums, splits: int, only_density: bool
    ) -> Posterior:
        """For a value in a trough between peaks: each state of a step gets its own tilt."""
        rows, states = np.nonzero(steps[:, None] == self.state_steps)
        clamped = self.clamped(findings.take(rows), states)
        parts, _ = self._solve(clamped, sums, splits, only_density)
        merged = []
        for row in range(len(steps)):
            logs, marginals, *moments, errors = (values[..., rows == row] for values in parts)
            total = np.logaddexp.reduce(logs)
            weights = np.exp(logs - total)
            merged.append(
                (total, marginals @ weights, *mixture(weights, *moments), errors @ weights)
            )
        return Posterior(*(np.stack(values, axis=-1) for values in zip(*merged, strict=True)))

    def _tilted(self, findings: Findings, slopes: Floats) -> Tilt:
        logs = findings.logs + (findings.effects * slopes)[self.cell_states]
        factors = Factors.by_row(logs, self.program.first_cell)
        calibrated = Calibrated(self.tree, self.program, factors, len(slopes))
        noise = slopes * (slopes * findings.noise / 2 - findings.gaps)
        return Tilt(slopes, calibrated.log_evidence + noise, calibrated)

    def _means(self, effects: Floats, marginals: Floats) -> Floats:
        """(steps, rows): of each variable's effect."""
        return np.add.reduceat(effects * marginals, self.program.first_state[:-1])

    def _variances(self, effects: Floats, marginals: Floats) -> Floats:
        gaps = effects - self._means(effects, marginals)[self.state_steps]
        return self._means(gaps**2, marginals)

    def _saddle(self, findings: Findings, tilt: Tilt) -> tuple[Tilt, Floats]:
        """A tilt whose mean is within a fifth of an SD of each row's value, and roughly that SD.

        The mean rises with the slope at least as fast as the noise's does, which brackets the root.
        """
        effects, noise, possible = findings.effects, findings.noise, tilt.log_scale > -np.inf
        low, high = np.outer([-np.inf, np.inf], noise)
        variances = last_slopes = last_misses = np.full(len(noise), np.nan)
        for attempt in range(_MOST_STEPS):
            slopes, marginals = tilt.slopes, tilt.calibrated.marginals
            misses = findings.gaps - slopes * noise - np.einsum("sr,sr->r", effects, marginals)
            unlinked = noise + self._variances(effects, marginals).sum(axis=0)
            with np.errstate(all="ignore"):  # the mean's rate of change is the variance
                secants = (last_misses - misses) / (slopes - last_slopes)
            known = variances if attempt else unlinked
            variances = np.where(np.isfinite(secants), np.maximum(secants, noise), known)
            least = np.minimum(variances, unlinked)
            moving = possible & ((misses * misses > least / 25) | (not attempt))
            if not moving.any():
                break
            far = slopes + misses / noise
            low = np.maximum(low, np.minimum(slopes, far))
            high = np.minimum(high, np.maximum(slopes, far))
            # Bold and secant steps take turns; every fourth step bisects, which must converge.
            guess = slopes + misses / (least if attempt % 2 else variances)
            guess = np.where(
                (low <= guess) & (guess <= high) & (attempt % 4 < 3), guess, (low + high) / 2
            )
            last_slopes, last_misses = slopes, misses
            tilt = self._tilted(findings, np.where(moving, guess, slopes))
        return tilt, np.sqrt(variances)

    def _frequencies(
        self, findings: Findings, slopes: Floats, log_scale: Floats, spreads: Floats, error: float
    ) -> tuple[Floats, Ints]:
        """The step between frequencies, and their number.

        A step of 2 pi / period adds in the density at each whole period away, which Chernoff's
        bound limits. The noise's own transform limits what the last frequency leaves out.
        """
        noise = np.sqrt(findings.noise)
        folds = np.log(spreads / noise / error)
        reach = np.sqrt(2 * folds)
        sides = (self._tilted(findings, slopes + side * reach / spreads) for side in (-1, 1))
        rise = np.maximum(*(tilt.log_scale for tilt in sides)) - log_scale
        period = (rise + folds) * spreads / reach
        # Without effects, the one frequency 0 gives the noise's density at its mean.
        flat = ~findings.effects.any(axis=0)
        steps = np.where(flat, math.sqrt(math.tau) / noise, math.tau / period)
        counts = np.where(flat, 1, np.ceil(reach / noise / steps + 0.5))
        if not (counts <= _MOST_FREQUENCIES).all():
            raise UnresolvedError
        return steps, counts.astype(np.int64)

    def _integrate(
        self,
        findings: Findings,
        slopes: Floats,
        tables: Floats,
        grid: tuple[Floats, Ints],
        sums: Sums,
        space: Space,
        only_density: bool,
    ) -> tuple[Posterior, Floats]:
        """The posterior under the tilt, with errors per unit of the density's; and that density."""
        rows, noise, shared = len(slopes), findings.noise, findings.shared
        marginals = np.zeros((rows, len(self.state_steps)))
        moments = np.zeros((rows, 3, len(shared)))
        arrays = map(np.ascontiguousarray, (tables.T, findings.effects.T, shared.T))
        numbers = (values.tolist() for values in (findings.gaps - slopes * noise, noise, *grid))
        outputs = np.empty((rows, 0)) if only_density else marginals, moments
        density = np.array([
            integrate(self.layout, space, sums, sums.weights[form], *row)
            for form, *row in zip(findings.forms, *arrays, *numbers, *outputs, strict=True)
        ])  # fmt: skip
        density = np.maximum(density, 1e-100 / np.sqrt(noise))
        centres, gaps, squares = moments.transpose(1, 2, 0)
        gaps = gaps / density
        explained = shared * (shared / noise)
        added = squares / density - gaps * gaps - (grid[1] == 1) * explained
        means, variances = (
            centres + gaps + shared * slopes,
            np.maximum(findings.variances + added, 0),
        )
        sizes = sums.sizes[findings.forms, : len(shared)].T + _LAST_SQUARED * explained
        return Posterior(safe_log(density), marginals.T / density, means, variances, sizes), density

    def _space(self) -> Space:
        program, count, widest = self.program, self.indicators.count, _widest_separator(self.tree)
        cells = program.first_cell[-1]
        lengths = cells, program.first_message[-1], program.first_state[-1], cells
        tables, separators, marginals, joint = (np.empty((n, LANES), complex) for n in lengths)
        return Space(
            tables,
            separators,
            marginals,
            joint,
            np.empty(LANES, complex),
            np.empty(LANES),
            np.empty((widest, LANES), complex),
            np.empty((2, widest, LANES, 2, count)),
            np.empty((len(self.tree.nodes), LANES), np.int64),
            np.zeros((count, count)),
        )


def sparse_sums(effects: Floats) -> Sums:
    """From (rows or 1, targets, indicators)."""
    targets, indicators = np.nonzero(effects.any(axis=0))
    first_term = np.searchsorted(targets, np.arange(effects.shape[1] + 1))
    weights = np.ascontiguousarray(effects[:, targets, indicators])
    return Sums(first_term, np.ascontiguousarray(indicators), weights, np.vecdot(effects, effects))


def _widest_separator(tree: Tree) -> int:
    return max(
        (cells // size for cells, size in zip(tree.cells, tree.sizes, strict=True)), default=1
    )
