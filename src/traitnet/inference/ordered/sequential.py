"""Sequential draws of states and liabilities (the GHK simulator), with a Kalman filter between.

Given what has been drawn and found so far, the hidden continuous nodes are Gaussian. So they are
never drawn, and a node that comes after the last finding gives its probabilities, not one state.
Draws before a finding may be tilted towards it, and their weights undo that.
"""

import math

import numpy as np

from traitnet._core.arrays import Floats, Ints
from traitnet._core.compiled import address_of, call_address, kernel, summing_kernel
from traitnet.inference.exact.vector_math import exp_of_negative, log_of_positive
from traitnet.inference.ordered.layout import Model, Proposal, Space, Tally
from traitnet.inference.ordered.schedule import CHOOSES, DRAWS_LIABILITY, HIDDEN, Schedule
from traitnet.inference.ordered.states import (
    TINY,
    choose,
    draw_liabilities,
    expected_liabilities,
    fill_chances,
    fill_offers,
)

_ONE_LANE = 0, 0, 1, 1  # the last arguments of `_visit`

_Job = tuple[int, Model, Schedule, Proposal, Space]  # its first


def draw_groups(
    model: Model, plan: Schedule, proposal: Proposal, space: Space, tally: Tally, groups: Ints
) -> None:
    """Fill in these groups' masses, which must be 0, and moments. Enumeration takes one island."""
    arrays = model, plan, proposal, space
    job = address_of(_draw_state, *arrays, *[0] * 6), *arrays
    _draw_groups(address_of(_visit, *job, *[0] * 7), job, tally, groups)


@kernel
def _regress(model: Model, space: Space, node: int, lanes: int) -> int:
    """Fill in the node's `rows` and `means`. Returns where its continuous parents start."""
    rows, means, values, terms = space.rows, space.means, space.values, model.terms
    at, stop, term = model.first_parent[node], model.first_parent[node + 1], model.first_term[node]
    for lane in range(lanes):
        rows[lane] = means[lane] = 0
    for _ in range(model.switches[node]):
        states, size = values[model.parents[at]], model.sizes[model.parents[at]]
        for lane in range(lanes):
            rows[lane] = rows[lane] * size + int(states[lane])
        at += 1
    while at < stop and model.sizes[model.parents[at]]:
        states, shifts = values[model.parents[at]], terms[term:]
        for lane in range(lanes):
            means[lane] += shifts[np.uint32(states[lane])]
        term += model.sizes[model.parents[at]]
        at += 1
    length = model.sizes[node] if model.tabled[node] else 2 + stop - at
    for lane in range(lanes):
        rows[lane] = term + rows[lane] * length
        means[lane] += terms[np.uint64(rows[lane])]
    for i in range(stop - at):
        inputs, slopes = values[model.parents[at + i]], terms[2 + i :]
        if model.switches[node]:
            for lane in range(lanes):
                means[lane] += slopes[np.uint64(rows[lane])] * inputs[lane]
        else:
            slope = slopes[term]
            for lane in range(lanes):
                means[lane] += slope * inputs[lane]
    return int(at)


@kernel
def _filter(
    model: Model, space: Space, node: int, at: int, own: int, known: int, error: float,
    hidden: bool, absorbs: bool, width: int,
) -> None:  # fmt: skip
    """The spread and gains of a group's step `own`, after `known` hidden nodes."""
    covariance, gains, spreads = space.covariance, space.gains[own], space.spreads[own]
    slopes, parents = space.choice.shares, model.parents[at : model.first_parent[node + 1]]
    for j in range(known + 1):
        for lane in range(width):
            gains[j, lane] = 0
    for stage in range(2):  # covariances with the hidden nodes, and from those its own variance
        for i in range(len(parents)):
            place = space.places[parents[i]]
            if place >= 0:
                for lane in range(width):
                    slopes[lane] = model.terms[space.rows[lane] + 2 + i]
                for j in range(known * stage, known + stage):
                    source, target = gains[place] if stage else covariance[place, j], gains[j]
                    for lane in range(width):
                        target[lane] += slopes[lane] * source[lane]
    for lane in range(width):
        gains[known, lane] = max(gains[known, lane], 0.0) + model.terms[space.rows[lane] + 1]
        spreads[lane] = math.sqrt(gains[known, lane] + error * error)
        if absorbs and not spreads[lane] > 1e-14 * abs(space.means[lane]):
            space.log_weights[lane], spreads[lane] = math.nan, 1.0
    for lane in range(width, len(spreads)):
        spreads[lane] = spreads[0]
    if hidden:
        space.hidden[known], space.places[node] = node, known
        for j in range(known + 1):
            for lane in range(width):
                covariance[known, j, lane] = covariance[j, known, lane] = gains[j, lane]
    for i in range((known + hidden) * absorbs):
        for lane in range(width):
            gains[i, lane] /= spreads[lane]
    for i in range((known + hidden) * absorbs):
        for j in range(known + hidden):
            target, one, other = covariance[i, j], gains[i], gains[j]
            for lane in range(width):
                target[lane] -= one[lane] * other[lane]


@kernel
def _draw_state(
    model: Model, plan: Schedule, proposal: Proposal, space: Space, group: int, step: int,
    island: int, number: int, place_value: int, lanes: int,
) -> float:  # fmt: skip
    """A discrete node's step. Where states are enumerated, its own is a digit of the number."""
    node, flags, own, choice = (
        plan.nodes[step],
        plan.flags[step],
        step - plan.first[group],
        space.choice,
    )
    row, size, slot = plan.rows[group], model.sizes[node], model.first_slot[node]
    finding, enumerated, liable = (
        plan.values[row, node],
        plan.cells[group] > 0,
        flags & DRAWS_LIABILITY > 0,
    )
    low, high = (0, size) if math.isnan(finding) else (int(finding), int(finding) + 1)
    tilted = step < plan.last_finding[group] and flags > HIDDEN and not enumerated
    shift = proposal.shifts[row, node] if tilted and liable else 0.0
    states, surprises, logs = space.values[node, :lanes], space.surprises[own], space.log_weights
    if model.tabled[node]:
        for s in range(low, high):
            for lane in range(lanes):
                choice.chances[s, lane] = model.terms[space.rows[lane] + s]
    else:
        fill_chances(
            choice, model.normal, model.tops[slot:], low, high, space.means[:lanes],
            space.spreads[own], shift, enumerated or lanes == 1,
        )  # fmt: skip
    factors = proposal.factors[row, slot:] if tilted else space.ones
    fill_offers(choice, plan.likelihoods[slot:], factors, low, high, lanes)
    for s in range(size):
        found = space.offered[slot + s, 0] if tilted else space.found[slot + s, 0]
        offers, possible = choice.offers[s], 1.0 * (low <= s < high)
        for lane in range(lanes):
            found[lane] = offers[lane] * possible
        if tilted and liable and proposal.learning and possible:
            expected_liabilities(choice, s, space.offered[slot + s, 1, :lanes])
    if step <= plan.last_finding[group]:
        _weigh(logs, choice.totals, lanes)

    if flags & CHOOSES and enumerated:
        for lane in range(lanes):
            states[lane] = state = (number + lane) // place_value % size
            choice.totals[lane] = choice.offers[state, lane]
        _weigh(logs, choice.totals, lanes)
    elif flags > HIDDEN:
        stride, offset = proposal.strides[node], proposal.offsets[island, node]
        for lane in range(lanes):  # folding makes the integrand periodic, which a lattice needs
            point = (number + lane) * stride + offset
            choice.shares[lane] = abs(2 * (point - np.floor(point)) - 1)
        choose(choice, states, low, high, proposal.floors[row, slot:], tilted)
    if liable:
        draw_liabilities(choice, model.normal, states, surprises)
    if tilted:
        for lane in range(lanes):
            state = np.uint32(states[lane])
            plain = space.offered[slot + state, 0, lane] / factors[state]
            choice.totals[lane] *= plain / max(choice.taken[lane], TINY)
        _weigh(logs, choice.totals, lanes)
        for lane in range(lanes):
            surprises[lane] = surprises[lane] * liable + shift
            logs[lane] -= shift * (surprises[lane] - shift / 2)
    return 0.0


@kernel
def _weigh(log_weights: Floats, factors: Floats, lanes: int) -> None:
    for lane in range(lanes):
        log = log_of_positive(factors[lane])
        log_weights[lane] += log if factors[lane] > TINY else -math.inf


@kernel
def _read(model: Model, space: Space, node: int, lanes: int, width: int) -> None:
    """Enter a node's state or mean in `found`, and its variance if covariances have any `width`."""
    slot, place, values = model.first_slot[node], space.places[node], space.values[node]
    for s in range(model.sizes[node]):
        found = space.found[slot + s, 0]
        for lane in range(lanes):
            found[lane] = values[lane] == s
    if not model.sizes[node]:
        means, variances = space.found[slot, 0], space.found[slot, 1]
        for lane in range(lanes):
            means[lane] = values[lane]
        for lane in range(len(variances) if width else 0):
            variance = space.covariance[place, place, min(lane, width - 1)] if place >= 0 else 0.0
            variances[lane] = max(variance, 0.0)


@kernel
def _visit(
    draw_state: int, model: Model, plan: Schedule, proposal: Proposal, space: Space, group: int,
    start: int, end: int, island: int, number: int, lanes: int, width: int,
) -> float:  # fmt: skip
    """Take a run of steps. Covariances are worked out in `width` lanes; for 0, they are as before.

    A weight becomes NaN where a finding has no variance, which takes the general sampler.
    """
    first, last_finding, place_value = plan.first[group], plan.last_finding[group], 1
    for step in range(start, end):
        node, flags, own = plan.nodes[step], plan.flags[step], step - first
        size, finding = model.sizes[node], plan.values[plan.rows[group], node]
        hidden, known = flags & HIDDEN > 0, plan.earlier[step]
        absorbs = flags & DRAWS_LIABILITY > 0 or (size == 0 and not math.isnan(finding))
        at = _regress(model, space, node, lanes)
        if width and not model.tabled[node]:
            _filter(model, space, node, at, own, known, plan.errors[node], hidden, absorbs, width)
        means, surprises, values = space.means, space.surprises[own], space.values[node]
        for lane in range(lanes * hidden):
            values[lane] = means[lane]
        if size:
            turn = group, step, island, number, place_value, lanes
            call_address(draw_state, (model, plan, proposal, space, *turn))
            place_value *= size if flags & CHOOSES and plan.cells[group] else 1
        elif absorbs:
            spreads, logs = space.spreads[own], space.log_weights
            for lane in range(lanes):
                surprises[lane] = (finding - means[lane]) / spreads[lane]
                logs[lane] -= surprises[lane] ** 2 / 2 + log_of_positive(
                    spreads[lane] * math.tau**0.5
                )
        for j in range((known + hidden) * absorbs):
            values, gains, gain = (
                space.values[space.hidden[j]],
                space.gains[own, j],
                space.gains[own, j, 0],
            )
            if width > 1:
                for lane in range(lanes):
                    values[lane] += gains[lane] * surprises[lane]
            elif gain != 0:
                for lane in range(lanes):
                    values[lane] += gain * surprises[lane]
        # Each node is read as soon as no finding is left to move it.
        for done in range(
            first if step == last_finding else max(step, last_finding), step + (size == 0)
        ):
            _read(model, space, plan.nodes[done], lanes, width)
    return 0.0


@summing_kernel
def _blend(
    model: Model, space: Space, tally: Tally, nodes: Ints, row: int, island: int, start: int,
    end: int, mass: float,
) -> float:  # fmt: skip
    """Mix some lanes, whose weights are in `means`, into an island's moments. Returns its mass."""
    weights, total = space.means[start:end], mass
    for lane in range(len(weights)):
        total += weights[lane]
    for node in nodes[: len(nodes) if total > mass else 0]:
        for slot in range(model.first_slot[node], model.first_slot[node + 1]):
            column, means, variances = (
                tally.columns[slot],
                space.found[slot, 0, start:],
                space.found[slot, 1, start:],
            )
            if column >= 0:
                centre, gaps, squares = (
                    tally.means[row, island, column] if mass else means[0],
                    0.0,
                    0.0,
                )
                for lane in range(len(weights)):
                    gap = means[lane] - centre
                    gaps += weights[lane] * gap
                    squares += weights[lane] * (gap * gap + variances[lane])
                squares += mass * tally.variances[row, island, column] if mass else 0.0
                tally.means[row, island, column] = centre + gaps / total
                tally.variances[row, island, column] = max(
                    squares / total - (gaps / total) ** 2, 0.0
                )
    return total


@summing_kernel
def _record(
    model: Model, plan: Schedule, proposal: Proposal, space: Space, tally: Tally, group: int,
    lanes: int, scale: float,
) -> None:  # fmt: skip
    """Add the lanes to the records, after multiplying those by `scale`."""
    row, weights = plan.rows[group], space.means
    for step in range(plan.first_random[group], plan.last_finding[group]):
        node, surprises = plan.nodes[step], space.surprises[step - plan.first[group]]
        states, shift, liable = (
            space.values[node],
            proposal.shifts[row, node],
            plan.flags[step] & DRAWS_LIABILITY > 0,
        )
        for s in range(model.sizes[node] if plan.flags[step] > HIDDEN else 0):
            slot = model.first_slot[node] + s
            record, chances, expected = (
                tally.records[row, slot],
                space.offered[slot, 0],
                space.offered[slot, 1],
            )
            taken = excess = squares = offered = liability = 0.0
            for lane in range(lanes):
                weight, gap = (
                    weights[lane] * (states[lane] == s),
                    surprises[lane] - shift - expected[lane],
                )
                taken, excess, squares = (
                    taken + weight,
                    excess + weight * gap,
                    squares + weight * gap * gap,
                )
                weight = weights[lane] * chances[lane]
                offered, liability = offered + weight, liability + weight * expected[lane]
            for kind, added in enumerate(
                (taken, excess * liable, squares, offered, liability * liable)
            ):
                record[kind] = record[kind] * scale + added


@kernel
def _begin(visit: int, job: _Job, group: int, lanes: int) -> int:
    """Take the steps that all draws share, and give every lane the result.

    Returns the number of hidden nodes so far, which are in `kept`.
    """
    _, model, plan, _, space = job
    first, start, end = plan.first[group], plan.first_random[group], plan.first[group + 1]
    for node in plan.nodes[first:end]:
        for at in range(model.first_parent[node] - 1, model.first_parent[node + 1]):
            other = node if at < model.first_parent[node] else model.parents[at]
            finding, space.places[other] = plan.values[plan.rows[group], other], -1
            for lane in range(lanes):
                space.values[other, lane] = finding
    space.log_weights[0], kept = 0.0, plan.earlier[start] if start < end else 0
    call_address(visit, (*job, group, first, start, *_ONE_LANE))
    for i in range(kept):
        space.kept[i, kept] = space.values[space.hidden[i], 0]
        for j in range(kept):
            space.kept[i, j] = space.covariance[i, j, 0]
    for node in plan.nodes[first:start]:
        for slot in range(model.first_slot[node], model.first_slot[node + 1]):
            for lane in range(lanes):
                space.found[slot, 0, lane] = space.found[slot, 0, 0]
    return int(kept)


@kernel
def _draw_groups(visit: int, job: _Job, tally: Tally, groups: Ints) -> None:
    _, model, plan, proposal, space = job
    logs, weights = space.log_weights, space.means
    apart = tally.masses.shape[1] > len(proposal.offsets)
    for group in groups:
        row, masses, cells = plan.rows[group], tally.masses[group], plan.cells[group]
        start, end = plan.first_random[group], plan.first[group + 1]
        count, islands = cells or proposal.points, 1 if cells else len(proposal.offsets)
        kept = _begin(visit, job, group, min(count, len(logs)))
        shared, top, squares, nodes = logs[0], -math.inf, 0.0, plan.nodes[plan.first[group] : end]
        for island in range(islands):
            for number in range(0, count, len(logs)):
                lanes = min(count - number, len(logs))
                width = lanes if plan.switching[group] else int(island + number == 0)
                for i in range(kept):
                    for lane in range(lanes):
                        space.values[space.hidden[i], lane] = space.kept[i, kept]
                    for j in range(kept if width else 0):
                        for lane in range(width):
                            space.covariance[i, j, lane] = space.kept[i, j]
                for lane in range(lanes):
                    logs[lane] = 0
                call_address(visit, (*job, group, start, end, island, number, lanes, width))

                before = top
                for lane in range(lanes):
                    top = max(top, logs[lane])
                    shared += 0.0 if logs[lane] < math.inf else math.nan
                scale = exp_of_negative(before - top)
                for other in range(len(masses) if top > before else 0):
                    masses[other] *= scale
                squares *= scale * scale
                for lane in range(lanes):
                    weights[lane] = exp_of_negative(logs[lane] - top)
                for lane in range(lanes):
                    squares += weights[lane] ** 2
                for lane in range(lanes if apart else 1):
                    own, stop = (number + lane, lane + 1) if apart else (island, lanes)
                    masses[own] = _blend(
                        model, space, tally, nodes, row, own, lane, stop, masses[own]
                    )
                if proposal.learning and not cells:
                    _record(model, plan, proposal, space, tally, group, lanes, scale)
        tally.log_scales[group] = shared + top - (0.0 if cells else math.log(count * islands))
        tally.squares[group] = squares
