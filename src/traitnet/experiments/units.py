"""Beliefs about traits with an automatic scale, brought back to the traits' own units.

The mean of a curved function depends on the whole belief, which is a mixture of Gaussians. The
function is a broken line, so each Gaussian's part has a closed form.
"""

from collections.abc import Iterator
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from traitnet._core.arrays import Floats, Ints
from traitnet.data.transforms import Transform, clipped, is_automatic
from traitnet.experiments.response import SEPARATED, Response
from traitnet.inference.beliefs import MEAN, MEAN_ERROR, VARIANCE, VARIANCE_ERROR, Beliefs
from traitnet.inference.engine import Budget, Engine
from traitnet.inference.evidence import Evidence
from traitnet.inference.gaussian import Inputs, posterior
from traitnet.inference.mixtures import Gaussians
from traitnet.inference.moments import Moments, mixture
from traitnet.inference.sampling.particles import (
    ENOUGH,
    effective_share,
    from_prior,
    relative,
    tempered,
)
from traitnet.inference.stacked.own_units import own_moments
from traitnet.network.graph import as_set, nodes_in, union
from traitnet.network.network import Network

_MOST_COMPONENTS = 3**8  # a larger mixture takes a Fourier series, or else its shape is sampled
_MEMORY = 2**27
_DRAWS, _SAMPLED_ROWS = 2048, 5
_SEQUENTIAL_ROWS = 256
_BINS = 2  # to an SD; components in one bin are merged, which keeps their mean and variance
_CELLS = 240

_scaled: WeakKeyDictionary[Network, int] = WeakKeyDictionary()
_priors: WeakKeyDictionary[Beliefs, Beliefs] = WeakKeyDictionary()


def scaled_nodes(network: Network) -> int:
    """The set of nodes that have an automatic scale."""
    if network not in _scaled:
        nodes = enumerate(network.nodes)
        _scaled[network] = as_set(i for i, node in nodes if is_automatic(node.transform))
    return _scaled[network]


def in_own_units(
    response: Response, oriented: Network, evidence: Evidence, budget: Budget
) -> Response:
    """`oriented` is the network that gave the beliefs after the evidence."""
    network = response.network
    if not (scaled := scaled_nodes(network)):
        return response
    before = _own_prior(network, response.before, budget)
    moved = as_set(network.graph.slot_nodes[response.relation != SEPARATED].tolist())
    after = own_beliefs(oriented, evidence, response.after, scaled & moved, budget)
    after.log_evidence = after.log_evidence + log_jacobian(network, evidence, scaled)
    still = network.graph.slots_of(nodes_in(scaled & ~moved))
    after.moments[:, still] = before.moments[:, still]
    return replace(response, before=before, after=after, gaussian=(response.before, response.after))


def log_jacobian(network: Network, evidence: Evidence, nodes: int) -> Floats:
    """(rows,): what turns the log density of findings on these nodes into that in their units."""
    total = np.zeros(evidence.rows)
    for node, values in zip(evidence.nodes, evidence.values, strict=True):
        if (nodes & ~evidence.cut) >> node & 1:
            transform = _transform(network, node)
            total += np.nan_to_num(np.log(transform.slope(transform.undo(values))))
    return total


def own_prior(network: Network, budget: Budget) -> Beliefs:
    return _own_prior(network, Engine.of(network).prior(budget), budget)


def _own_prior(network: Network, prior: Beliefs, budget: Budget) -> Beliefs:
    if prior not in _priors:
        _priors[prior] = own_beliefs(network, Evidence(), prior, scaled_nodes(network), budget)
    return _priors[prior]


def own_beliefs(
    network: Network, evidence: Evidence, beliefs: Beliefs, targets: int, budget: Budget
) -> Beliefs:
    """A copy of the beliefs, with these nodes in their own units."""
    moments, first = beliefs.moments.copy(), network.graph.first_slots
    for node in nodes_in(targets & evidence.certain):
        moments[MEAN, first[node]] = _transform(network, node).given(moments[MEAN, first[node]])
    possible = np.flatnonzero(beliefs.log_evidence > -np.inf)
    hidden = targets & ~evidence.certain if len(possible) else 0
    evidence = evidence.rows_at(possible)
    if hidden and not (beliefs.draws or budget.rough) and _is_large(network, evidence, hidden):
        for node, exact in own_moments(network, evidence, hidden):
            moments[:2, first[node], possible], hidden = exact, hidden ^ 1 << node
    for node, rows, parts in _mixtures(network, evidence, hidden, budget):
        found = beliefs.moments[:, first[node], possible[rows]]
        mean, variance = _own_moments(_transform(network, node), parts, *found[:2])
        stretch = variance / np.where(found[VARIANCE] > 0, found[VARIANCE], np.inf)
        errors = found[MEAN_ERROR] * np.sqrt(stretch), found[VARIANCE_ERROR] * stretch
        moments[:, first[node], possible[rows]] = mean, variance, *errors
    return replace(beliefs, moments=moments)


def own_mixture(transform: Transform | None, belief: Gaussians, given: bool) -> Gaussians:
    """A belief in its trait's own units, as narrow Gaussians side by side and points at limits."""
    from scipy.special import ndtr

    if transform is None or not transform.automatic:
        return belief
    weights, means, variances = belief
    if not variances.any():
        return Gaussians(weights, (transform.given if given else transform.drawn)(means), variances)
    spreads = np.sqrt(variances) + 1e-12
    held = weights > 1e-9
    ends = (means - 5 * spreads)[held].min(), (means + 5 * spreads)[held].max()
    edges = np.linspace(*ends, _CELLS + 1)
    shares = np.diff([weights @ ndtr((edge - means) / spreads) for edge in edges])
    values = transform.drawn(edges)
    return Gaussians(shares / shares.sum(), values[1:] / 2 + values[:-1] / 2, np.diff(values) ** 2)


def own_draws(network: Network, name: str, draws: Floats, interventions: Evidence) -> Floats:
    """A continuous node's draws in its own units, and within its limits unless it was set."""
    transform = network[name].transform
    if interventions.cut >> network.index(name) & 1:
        return transform.given(draws) if transform else draws
    values = transform.drawn(draws) if transform else draws
    return clipped(values, network.limits.get(name, (None, None)))


def _transform(network: Network, node: int) -> Transform:
    transform = network.nodes[node].transform
    assert transform is not None
    return transform


def _is_large(network: Network, evidence: Evidence, targets: int) -> bool:
    query = Engine.of(network).query(evidence, targets)
    sizes = (query.cells(query.supports[node] & query.free) for node in nodes_in(targets))
    return not (query.skewed or query.drawn) and max(sizes) > _MOST_COMPONENTS


def _mixtures(
    network: Network, evidence: Evidence, targets: int, budget: Budget
) -> Iterator[tuple[int, Ints, Gaussians]]:
    """A node, some rows, and its mixture in each of them, (rows, components)."""
    if not targets:
        return
    engine = Engine.of(network)
    query, everyone = engine.query(evidence, targets), np.arange(evidence.rows)
    if query.skewed or query.drawn:
        for start in range(0, evidence.rows, _SEQUENTIAL_ROWS):
            some = np.arange(start, min(start + _SEQUENTIAL_ROWS, evidence.rows), dtype=np.intp)
            found = engine.sampler(query, evidence.rows_at(some), budget).components()
            for node, *parts in zip(nodes_in(query.targets), *found, strict=True):
                yield node, some, Gaussians(*parts)
        return
    sizes = {n: query.cells(query.supports[n] & query.free) for n in nodes_in(targets)}
    single = as_set(n for n, size in sizes.items() if size == 1)
    for node in nodes_in(single):
        yield node, everyone, Gaussians(*np.ones((3, evidence.rows, 1)))
    # Gaps leave nodes free that most rows have, so only the engine can say what is too large.
    most = np.inf if np.isnan(evidence.values).any() else _MOST_COMPONENTS
    small = as_set(n for n, size in sizes.items() if size <= most) & ~single
    yield from _sampled(network, evidence, everyone, targets & ~small & ~single, budget)
    if not small:
        return
    families, memory = tuple(1 << node for node in nodes_in(small)), min(budget.memory, _MEMORY)
    left = np.ones(evidence.rows, dtype=bool)
    for node, done, _, *parts in engine.row_by_row(evidence, memory, small):
        left[done] = False
        yield node, done, Gaussians(*parts)
    if not len(rest := np.flatnonzero(left)):
        return
    evidence = evidence if left.all() else evidence.take(rest)
    for batch, part, solver in engine.batches(evidence, memory, small, families):
        rows = rest[batch]
        if solver is None:
            yield from _sampled(network, part, rows, small, budget)
            continue
        for family, weights, _, moments in solver.mixtures(solver.calibrate(part), part):
            node = family.bit_length() - 1
            tables = np.broadcast_arrays(
                weights, moments.means[node], moments.variance(node), np.empty(len(rows))
            )
            yield node, rows, Gaussians(*(table.reshape(-1, len(rows)).T for table in tables[:3]))


def _sampled(
    network: Network, evidence: Evidence, rows: Ints, targets: int, budget: Budget
) -> Iterator[tuple[int, Ints, Gaussians]]:
    """Each run of rows shares the shape of its middle one, (1, draws)."""
    for run in np.array_split(np.arange(len(rows)), min(len(rows), _SAMPLED_ROWS)) * bool(targets):
        one = evidence.take(run[[len(run) // 2]])
        query = Engine.of(network).query(one, targets)
        job = query, network.whole.nodes, one, _DRAWS, budget.seed
        states, log_weights = from_prior(*job)
        if effective_share(log_weights)[0] < ENOUGH:
            states, log_weights = tempered(*job)
        inputs, weights = Inputs.of(query, network.whole.nodes, one), relative(log_weights)[0]
        support = union(query.supports, targets)
        moments = Moments(posterior(query, support, states, inputs))
        for node in nodes_in(targets):
            parts = weights / weights.sum(), moments.means[node], moments.variance(node)
            yield (
                node,
                rows[run],
                Gaussians(*(p.reshape(1, -1) for p in np.broadcast_arrays(*parts))),
            )


def _own_moments(
    transform: Transform, parts: Gaussians, mean: Floats, variance: Floats
) -> tuple[Floats, Floats]:
    """(rows,) each, for mixtures of this shape that have this mean and variance."""
    from scipy.special import ndtr

    weights, places, shares = _merged(parts)
    means = mean[:, None] + np.sqrt(variance)[:, None] * places
    spreads = np.maximum(np.sqrt(variance[:, None] * shares), 1e-100)[..., None]
    bends, intercepts, slopes = transform.pieces
    z = np.clip((np.r_[-np.inf, bends, np.inf] - means[..., None]) / spreads, -40, 40)
    density = np.exp(-z * z / 2) / np.sqrt(2 * np.pi)
    chance, first = np.diff(ndtr(z)), -np.diff(density)
    second = chance - np.diff(z * density)
    # On each piece the trait is centre + level + rise * z, for a standard normal z.
    centre = transform.drawn(mean)
    level, rise = intercepts + slopes * means[..., None] - centre[:, None, None], slopes * spreads
    shift = (weights * (level * chance + rise * first).sum(axis=-1)).sum(axis=-1)
    squares = level * (level * chance + 2 * rise * first) + rise * rise * second
    return centre + shift, np.maximum((weights * squares.sum(axis=-1)).sum(axis=-1) - shift**2, 0)


def _merged(parts: Gaussians) -> Gaussians:
    """The mixtures with mean 0 and variance 1, and with components that are alike merged."""
    weights = parts.weights
    mean, variance = mixture(*parts)
    variance = np.maximum(variance, 1e-300)[:, None]
    places, shares = (parts.means - mean[:, None]) / np.sqrt(variance), parts.variances / variance
    if weights.shape[1] <= 3:
        return Gaussians(weights, places, shares)
    # The odd offsets keep round numbers off the edges, where rounding would choose the bin.
    kinds = np.floor(places.clip(-8, 8) * _BINS + 0.437) * 32
    kinds += np.floor(np.log2(shares.clip(2.0**-8, 2.0**7)) * 2 + 0.437)
    kinds = (kinds - kinds.min()).astype(np.intp)
    used = np.bincount(kinds.ravel()) > 0
    count = int(used.sum())
    bins = ((used.cumsum() - 1)[kinds] + count * np.arange(len(weights))[:, None]).ravel()

    def summed(terms: Floats) -> Floats:
        sums = np.bincount(bins, terms.ravel(), count * len(weights))
        return np.asarray(sums, dtype=np.float64).reshape(-1, count)

    total = summed(weights)
    first, second = (
        summed(weights * x) / np.maximum(total, 1e-300) for x in (places, places * places + shares)
    )
    return Gaussians(total, first, np.maximum(second - first * first, 0))
