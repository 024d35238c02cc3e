"""Leave-one-out messages for any function of a count of independent binary variables.

The count's distribution is convolved up a balanced tree, and the function is correlated back down
(Tarlow et al. 2012). Each node keeps only the band of counts that are not negligible. A band is as
wide as the root of the node's size, so direct products cost O(n) a level and need no FFT. All terms
are then positive, and small ones keep their digits.

Counts outside the band are reached by tilting, which is exact: add t to every log odds and divide
the function by exp(t * count). One pass takes O(n log n) and covers about 20 standard deviations.
Passes are added until Chernoff's bound shows that the remaining counts cannot matter.
"""

import math
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet._core.compiled import summing_kernel

_BAND = 1e-40  # a node drops the counts that are less likely than this
_TRUSTED = 1e-24  # so the root is right to round-off down to here
_NEGLIGIBLE = 32.0  # in log units, below every expectation
WIDEST_GAP = 300.0  # past this, the count next to a likely one would underflow
_RANGE = 300.0  # of the function within one pass, in log units


class Expectations(NamedTuple):
    """With S the count of all variables but one, for each choice of that one."""

    off: Floats  # log E[f(S)]
    on: Floats  # log E[f(S + 1)]


def count_messages(log_odds: Floats, log_potential: Floats) -> Floats:
    """The log odds that a potential on the counts 0..n sends to each of n variables."""
    off, on = leave_one_out(log_odds, log_potential)
    return on - off


def leave_one_out(log_odds: Floats, log_potential: Floats) -> Expectations:
    """Two of (n,), for a potential on the counts 0..n, which may be -inf.

    Sorted log odds must step by at most WIDEST_GAP.
    """
    tree = _Tree(log_odds)
    found = Expectations(*np.full((2, len(log_odds)), -np.inf))
    pending = np.array(log_potential, dtype=np.float64)
    while (count := _most_pressing(pending, tree.bound, found)) is not None:
        if (tilt := tree.known_tilt(count)) is None:
            # Finding a tilt tightens the bound, which often clears this count without a pass.
            tree.find_tilt(count)
            continue
        counts, _ = tree.up(tilt, count)
        tilted = pending[counts] - tilt * (counts - count) - pending[count]
        near = abs(tilted) < _RANGE
        off, on = tree.down(counts[near], np.exp(tilted[near]))
        scale = tree.log_norm - tree.log_norms + pending[count] - tilt * count
        np.logaddexp(found.off, off + scale, out=found.off)
        np.logaddexp(found.on, on + scale + tilt, out=found.on)
        pending[counts[near]] = -np.inf
    return found


def count_log_probabilities(log_odds: Floats, wanted: Bools) -> Floats:
    """log P(count = k) for each k in 0..n that is wanted, and NaN for some of the others."""
    tree = _Tree(log_odds)
    found = np.full(len(log_odds) + 1, np.nan)
    while len(left := np.flatnonzero(wanted & np.isnan(found))):
        tilt = tree.find_tilt(int(left[0]))
        counts, probabilities = tree.up(tilt, int(left[0]))
        found[counts] = np.log(probabilities) + tree.log_norm - tilt * counts
    return found


def narrowed(log_odds: Floats) -> Floats:
    """The log odds with each vast gap among them, or to 0, closed to what still means certainty."""
    values = np.append(log_odds, 0.0)
    if np.ptp(values) <= WIDEST_GAP / 2:
        return log_odds
    order = np.argsort(values)
    excess = np.maximum(np.diff(values[order]) - WIDEST_GAP / 2, 0)
    removed = np.empty_like(values)
    removed[order] = np.append(0.0, np.cumsum(excess))
    return np.asarray(log_odds - (removed[:-1] - removed[-1]))


def softplus(x: Floats) -> Floats:
    """log(1 + exp(x)), several times as fast as `np.logaddexp`."""
    return np.asarray(np.maximum(x, 0) + np.log1p(np.exp(-abs(x))))


def sigmoid(x: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-np.maximum(x, -700))))


def _most_pressing(pending: Floats, bound: Floats, found: Expectations) -> int | None:
    """The count that may add most to some expectation, unless none can add anything."""
    others = np.maximum(bound[:-1], bound[1:])  # bounds P(S = k), whoever is left out
    for potential, known, step in ((pending[:-1], found.off, 0), (pending[1:], found.on, 1)):
        most = potential + others
        best = int(most.argmax())
        if most[best] > known.min() - _NEGLIGIBLE:
            return best + step
    return None


class _Bands(NamedTuple):
    """Nodes 0..n-1 are the variables, and node n + m joins nodes 2m and 2m + 1."""

    lowest: Ints  # the first count of each node's band
    start: Ints  # where its band lies in the two lists below
    length: Ints
    probabilities: Floats
    expectations: Floats


class _Tree:
    def __init__(self, log_odds: Floats) -> None:
        n = len(log_odds)
        if not np.diff(np.sort(log_odds)).max(initial=0) <= WIDEST_GAP:
            raise ValueError("the log odds are too far apart; see `narrowed`")
        self._log_odds, self._untilted = log_odds, softplus(log_odds)
        self._counts = np.arange(n + 1.0)
        self._means: dict[float, float] = {}  # the mean count at each tilt that was tried
        self._found: list[tuple[float, float, float]] = []  # mean, reach and tilt
        self.bound = np.zeros(n + 1)  # on log P(count)
        room = n * (n.bit_length() + 4)
        lowest, start, length = np.zeros((3, 2 * n - 1), dtype=np.int64)
        start[:n], length[:n] = np.arange(0, 2 * n, 2), 2
        self._bands = _Bands(lowest, start, length, np.empty(room), np.empty(room))

    def known_tilt(self, count: int) -> float | None:
        return next((t for mean, reach, t in self._found if abs(count - mean) < reach), None)

    def find_tilt(self, count: int) -> float:
        """A tilt under which this count is about the mean, by Newton's method within a bracket."""
        n, tried = len(self._log_odds), self._means
        target, margin = min(max(count, 0.3), n - 0.3), math.log(n) + 2
        low = max([-self._log_odds.max() - margin, *(t for t in tried if tried[t] < target)])
        high = min([margin - self._log_odds.min(), *(t for t in tried if tried[t] > target)])
        tilt = min(tried, key=lambda t: abs(tried[t] - target), default=0.0)
        for _ in range(200):
            p = sigmoid(self._log_odds + tilt)
            mean, variance = float(p.sum()), float(p @ (1 - p))
            tried[tilt] = mean
            if abs(mean - target) < 0.2 + math.sqrt(variance):
                break
            low, high = (tilt, high) if mean < target else (low, tilt)
            if variance > 1e-9 and 1e-9 < mean < n - 1e-9:
                gap = math.log(target * (n - mean) / (mean * (n - target)))
                tilt += gap * mean * (n - mean) / (n * variance)
            tilt = tilt if low < tilt < high else (low + high) / 2
        else:
            raise FloatingPointError("the log odds are too large to tilt")
        spread = math.sqrt(variance)
        self._found.append((mean, 0.55 + max(spread, 3 * spread - 3), tilt))
        self._normalise(tilt)
        np.minimum(self.bound, self.log_norm - tilt * self._counts, out=self.bound)
        return tilt

    def _normalise(self, tilt: float) -> None:
        self.log_norms = softplus(self._log_odds + tilt) - self._untilted
        self.log_norm = float(self.log_norms.sum())

    def up(self, tilt: float, count: int) -> tuple[Ints, Floats]:
        """The counts that this tilt gets right, `count` among them, and their probabilities."""
        bands, n = self._bands, len(self._log_odds)
        self._normalise(tilt)
        bands.probabilities[0 : 2 * n : 2] = sigmoid(-self._log_odds - tilt)
        bands.probabilities[1 : 2 * n : 2] = sigmoid(self._log_odds + tilt)
        _convolve_up(bands, n)
        root = bands.probabilities[bands.start[-1] :][: bands.length[-1]]
        counts = bands.lowest[-1] + np.arange(len(root))
        trusted = (root > _TRUSTED) | (counts == count)
        assert count in counts
        return counts[trusted], root[trusted]

    def down(self, counts: Ints, values: Floats) -> Expectations:
        """The tilted expectations of the function that has these values, and is 0 elsewhere."""
        bands, n = self._bands, len(self._log_odds)
        root = bands.expectations[bands.start[-1] :][: bands.length[-1]]
        root[:] = 0
        root[counts - bands.lowest[-1]] = values
        _correlate_down(bands, n)
        with np.errstate(divide="ignore"):
            return Expectations(*np.log(bands.expectations[: 2 * n]).reshape(n, 2).T)


@summing_kernel
def _convolve_up(bands: _Bands, n: int) -> None:
    lowest, start, length, values, _ = bands
    free = 2 * n
    for node in range(n, 2 * n - 1):
        one = 2 * (node - n)
        left, right = values[start[one] :], values[start[one + 1] :]
        size = length[one] + length[one + 1] - 1
        joined = values[free:]
        for k in range(size):
            joined[k] = 0.0
        for j in range(length[one]):
            weight, shifted = left[j], joined[j:]
            for k in range(length[one + 1]):
                shifted[k] += weight * right[k]
        # One negligible count stays at each end, since leaving a variable out shifts counts by one.
        first, last = 0, size - 1
        while joined[first] < _BAND and joined[first + 1] < _BAND:
            first += 1
        while joined[last] < _BAND and joined[last - 1] < _BAND:
            last -= 1
        lowest[node] = lowest[one] + lowest[one + 1] + first
        start[node], length[node] = free + first, last - first + 1
        free += last + 1


@summing_kernel
def _correlate_down(bands: _Bands, n: int) -> None:
    lowest, start, length, values, expected = bands
    for child in range(2 * n - 3, -1, -1):
        parent, sibling = n + child // 2, child ^ 1
        cut = lowest[parent] - lowest[child] - lowest[sibling]
        for k in range(length[child]):
            first, last = max(0, cut - k), min(length[sibling], length[parent] + cut - k)
            weights = values[start[sibling] + first :]
            above = expected[start[parent] + k + first - cut :]
            total = 0.0
            for j in range(last - first):
                total += weights[j] * above[j]
            expected[start[child] + k] = total
