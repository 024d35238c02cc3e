"""Sequential draws of states and liabilities (the GHK simulator), with a Kalman filter between.

Given what has been drawn and found so far, the hidden continuous nodes are Gaussian. So they are
never drawn, and a node that comes after the last finding gives its probabilities, not one state.
Draws before a finding may be tilted towards it, and their weights undo that.
"""

import math

from traitnet._core.arrays import Floats, Ints
from traitnet._core.compiled import kernel
from traitnet.inference.ordered.layout import Model, Proposal, Space, Tally
from traitnet.inference.ordered.schedule import CHOOSES, DRAWS_LIABILITY, HIDDEN, Schedule
from traitnet.inference.ordered.states import (
    CHANCE,
    LOG_ROOT_TAU,
    OFFER,
    TAKEN,
    TAKEN_LIABILITY,
    TINY,
    choose,
    explore,
    fill_chances,
    liability,
)

# A rare state may explain a later finding, so each node spreads this much over all its states;
# less where there are many, or the weights would scatter.
_EXPLORED, _FULLY_EXPLORED_NODES = 0.06, 8


@kernel
def _filter(
    space: Space, gains: Floats, parents: Ints, terms: Floats, node: int, known: int, error: float,
    hidden: bool, absorbs: bool,
) -> float:  # fmt: skip
    """One step's covariances, among `known` hidden nodes. Returns the SD of its surprise.

    `terms` are the node's own variance, and then its slopes on these parents.
    """
    covariance, explained = space.covariance, 0.0
    for j in range(known):
        gains[j] = 0
    for i in range(len(parents)):
        place = space.places[parents[i]]
        for j in range(known if place >= 0 else 0):
            gains[j] += terms[1 + i] * covariance[place, j]
    for i in range(len(parents)):
        if space.places[parents[i]] >= 0:
            explained += terms[1 + i] * gains[space.places[parents[i]]]
    variance = terms[0] + max(explained, 0.0)
    if hidden:
        space.hidden[known], space.places[node], gains[known] = node, known, variance
        for j in range(known + 1):
            covariance[known, j] = covariance[j, known] = gains[j]
    spread, count = math.sqrt(variance + error * error), (known + hidden) * absorbs
    for j in range(count):
        gains[j] /= spread
    for i in range(count):
        for j in range(count):
            covariance[i, j] -= gains[i] * gains[j]
    return spread


@kernel
def _visit(
    model: Model, plan: Schedule, proposal: Proposal, space: Space, group: int, start: int,
    end: int, island: int, number: int, fresh: bool,
) -> float:  # fmt: skip
    """Take a run of steps, and return its log weight. Unless `fresh`, covariances are as before.

    The weight is NaN where a finding has no variance, which takes the general sampler.
    """
    values, states, found = space.values, space.states, space.found
    terms, sizes, parents = model.terms, model.sizes, model.parents
    row, first, last_finding = plan.rows[group], plan.first[group], plan.last_finding[group]
    explored = _EXPLORED / max(1, plan.blind[group] / _FULLY_EXPLORED_NODES)
    log_weight, digits, enumerated = 0.0, number, plan.cells[group] > 0
    for step in range(start, end):
        node, flags, own = plan.nodes[step], plan.flags[step], step - first
        size, slot, finding = sizes[node], model.first_slot[node], plan.values[row, node]
        hidden, liable = flags & HIDDEN > 0, flags & DRAWS_LIABILITY > 0
        absorbs = liable or (size == 0 and not math.isnan(finding))
        at, stop, term = (
            model.first_parent[node],
            model.first_parent[node + 1],
            model.first_term[node],
        )
        configuration, mean, surprise = 0, 0.0, 0.0
        for i in range(at, at + model.switches[node]):
            configuration = configuration * sizes[parents[i]] + int(values[parents[i]])
        if not model.tabled[node]:
            at += model.switches[node]
            while at < stop and sizes[parents[at]]:
                mean += terms[term + int(values[parents[at]])]
                term += sizes[parents[at]]
                at += 1
            term += configuration * (2 + stop - at)
            mean += terms[term]
            for i in range(at, stop):
                mean += terms[term + 2 + i - at] * values[parents[i]]
            if fresh:
                space.spreads[own] = _filter(
                    space, space.gains[own], parents[at:stop], terms[term + 1 :], node,
                    plan.earlier[step], plan.errors[node], hidden, absorbs,
                )  # fmt: skip
        spread = space.spreads[own]

        if hidden:
            values[node] = mean
        if size:
            low, high = (0, size) if math.isnan(finding) else (int(finding), int(finding) + 1)
            tilted = step < last_finding and flags > HIDDEN and not enumerated
            shift = proposal.shifts[row, node] if tilted and liable else 0.0
            if model.tabled[node]:
                for s in range(low, high):
                    states[CHANCE, s] = terms[term + configuration * size + s]
            else:
                fill_chances(states, model.tops[slot:], low, high, mean + shift * spread, spread)
            weight = 0.0
            for s in range(low, high):
                factor = proposal.factors[row, slot + s] if tilted else 1.0
                states[OFFER, s] = states[CHANCE, s] * plan.likelihoods[slot + s] * factor
                weight += states[OFFER, s]
            if not weight > TINY:
                return -math.inf
            for s in range(size if step >= last_finding else 0):
                found[slot + s, 0] = states[OFFER, s] / weight if low <= s < high else 0.0
            if tilted:
                weight = explore(
                    states, space.records[slot:], low, high, weight, explored / size, liable
                )

            state, share = low, 0.5
            if flags & CHOOSES and enumerated:
                state, digits = digits % size, digits // size
                weight = states[OFFER, state]
            elif flags > HIDDEN:
                point = number * proposal.strides[node] + proposal.offsets[island, node]
                # Folding makes the integrand periodic, which a lattice needs.
                state, share = choose(states, low, high, abs(2 * (point - int(point)) - 1) * weight)
            values[node] = state
            if liable:
                surprise = liability(states, model.quantiles, state, share)
            if tilted:
                space.records[slot + state, TAKEN] = 1
                space.records[slot + state, TAKEN_LIABILITY] = surprise
                weight *= (
                    states[CHANCE, state] * plan.likelihoods[slot + state] / states[OFFER, state]
                )
            if step <= last_finding or enumerated:
                log_weight += math.log(weight) - shift * (surprise + shift / 2)
            surprise += shift
        elif absorbs:
            if not spread > 1e-9 * abs(mean):
                return math.nan
            surprise = (finding - mean) / spread
            log_weight -= surprise * surprise / 2 + math.log(spread) + LOG_ROOT_TAU
        for j in range(plan.earlier[step] + hidden if absorbs else 0):
            values[space.hidden[j]] += space.gains[own, j] * surprise

        # Each node is read as soon as no finding is left to move it.
        for done in range(first if step == last_finding else max(step, last_finding), step + 1):
            other = plan.nodes[done]
            its, place = model.first_slot[other], space.places[other]
            for s in range(sizes[other] if done < step else 0):
                found[its + s, 0] = values[other] == s
            if not sizes[other]:
                found[its, 0] = values[other]
                if fresh:
                    found[its, 1] = max(space.covariance[place, place], 0.0) if place >= 0 else 0.0
    return log_weight


@kernel
def _blend(
    space: Space, wanted: int, columns: Ints, means: Floats, variances: Floats, part: float
) -> None:
    """Mix a draw into an island's moments, with this part of the whole weight."""
    for slot in space.wanted[:wanted]:
        column = columns[slot]
        gap = space.found[slot, 0] - means[column]
        means[column] = space.found[slot, 0] - (1 - part) * gap
        between = (1 - part) * (variances[column] + part * gap * gap)
        variances[column] = between + part * space.found[slot, 1]


@kernel
def _draw_group(
    model: Model, plan: Schedule, proposal: Proposal, space: Space, tally: Tally, group: int
) -> None:
    row, masses, cells = plan.rows[group], tally.masses[group], plan.cells[group]
    first, start, end = plan.first[group], plan.first_random[group], plan.first[group + 1]
    for node in range(len(space.values)):
        space.values[node], space.places[node] = plan.values[row, node], -1
    wanted = kept = 0
    for step in range(first, end):
        node = plan.nodes[step]
        kept += plan.flags[step] & HIDDEN if step < start else 0
        for slot in range(model.first_slot[node], model.first_slot[node + 1]):
            for kind in range(4):
                space.records[slot, kind] = 0
            space.wanted[wanted] = slot
            wanted += tally.columns[slot] >= 0
    for island in range(len(masses)):
        masses[island] = 0

    shared = _visit(model, plan, proposal, space, group, first, start, 0, 0, True)
    for i in range(kept):
        space.kept_means[i] = space.values[space.hidden[i]]
        for j in range(kept):
            space.kept_covariance[i, j] = space.covariance[i, j]
    count, fresh, top, total, squares = cells or proposal.points, True, -math.inf, 0.0, 0.0
    for draw in range((cells or count * len(masses)) if shared > -math.inf else 0):
        island, number = divmod(draw, count)
        for i in range(kept):
            space.values[space.hidden[i]] = space.kept_means[i]
            for j in range(kept if fresh else 0):
                space.covariance[i, j] = space.kept_covariance[i, j]
        log_weight = _visit(model, plan, proposal, space, group, start, end, island, number, fresh)
        if math.isnan(log_weight):
            top = math.nan
            break
        if log_weight > top:
            scale, top = math.exp(top - log_weight), log_weight
            total, squares = total * scale, squares * scale * scale
            for other in range(island + 1):
                masses[other] *= scale
        weight = math.exp(log_weight - top)
        if weight > 0:
            masses[island] += weight
            fresh, total, squares = plan.switching[group], total + weight, squares + weight * weight
            moments = tally.means[row, island], tally.variances[row, island]
            _blend(space, wanted, tally.columns, moments[0], moments[1], weight / masses[island])
            records, part = tally.records[row], weight / total
            for node in plan.nodes[
                start : start if cells else max(start, plan.last_finding[group])
            ]:
                for slot in range(
                    model.first_slot[node], model.first_slot[node] + model.sizes[node]
                ):
                    for kind in range(4):
                        records[slot, kind] += part * (
                            space.records[slot, kind] - records[slot, kind]
                        )
    tally.log_scales[group] = shared + top - (0.0 if cells else math.log(count * len(masses)))
    tally.squares[group] = squares


@kernel
def draw_groups(
    model: Model, plan: Schedule, proposal: Proposal, space: Space, tally: Tally, groups: Ints
) -> None:
    """Fill in these groups' parts of the tally. One that is enumerated has just one island."""
    for group in groups:
        _draw_group(model, plan, proposal, space, tally, group)
