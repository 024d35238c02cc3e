"""The compiled sum over frequencies: complex passes over a tree of conditional probabilities.

At frequency w each state is weighted by exp(i w effect). That leaves a tree again, so its means and
covariances come from the usual messages, only in complex numbers. `LANES` frequencies go together.
"""

import cmath
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from traitnet._core.arrays import Floats, Ints
from traitnet._core.compiled import kernel, summing_kernel

Complexes = NDArray[np.complex128]

LANES = 16
_FADED = 1e-15  # a contrast times its frequency's share, below which two loci are as if unlinked
_NOTHING = 1e-290  # the squared size of a message whose frequency no longer counts


class Layout(NamedTuple):
    """The tree by step, with the cells of its tables numbered as in `Program`."""

    first_cell: Ints
    first_message: Ints
    first_state: Ints
    first_child: Ints
    children: Ints
    first_place: Ints
    places: Ints  # for each cell of a step's parent, the cell of that step's separator
    depths: Ints
    first: Ints  # of the subtree's run of indicators
    own: Ints  # the step's own indicators, which start the run
    below: Ints  # the length of the run
    states: Ints  # by indicator: the state that it stands for
    ends: Ints  # by indicator: where its root's run ends, and with it all dependence


class Sums(NamedTuple):
    """Sparse sums of indicators, one for each target, with ascending `indicators`."""

    first_term: Ints
    indicators: Ints
    weights: Floats  # (rows or 1, terms)
    sizes: Floats  # (rows or 1, targets): the sum of each one's squared weights


class Space(NamedTuple):
    """Scratch for one row."""

    tables: Complexes  # (cells, lanes): P(variable | separator)
    separators: Complexes  # (separators' cells, lanes): the messages, and later the marginals
    marginals: Complexes  # (states, lanes): the phases, and later the marginals
    joint: Complexes  # like `tables`
    weights: Complexes  # (lanes,)
    faded: Floats  # (lanes,): the largest contrast that cannot matter
    scratch: Complexes  # (the most cells of a separator, lanes)
    # E[indicator | separator's cell] less that for its first cell. A step reads its children's half
    # and writes the other: (2, cells, lanes, real and imaginary, indicators).
    contrasts: Floats
    live: Ints  # (steps, lanes): how much of each run has contrasts that have not faded
    covariances: Floats  # the upper triangle, summed over frequencies


@summing_kernel
def _collect(
    tree: Layout, space: Space, given: Floats, effects: Floats, start: int, lanes: int, step: float
) -> None:
    """Pass messages to the roots, whose product goes into the weights."""
    tables, messages, phases = space.tables, space.separators, space.marginals
    for state in range(len(effects)):
        phase = turn = 1 + 0j
        if effects[state]:
            phase = cmath.rect(1.0, effects[state] * step * start)
            turn = cmath.rect(1.0, effects[state] * step)
        for lane in range(lanes):
            phases[state, lane] = phase
            phase *= turn
    for node in range(len(tree.depths)):
        first, last = tree.first_cell[node], tree.first_cell[node + 1]
        message = tree.first_message[node]
        width, cell = tree.first_message[node + 1] - message, first
        for state in range(tree.first_state[node], tree.first_state[node + 1]):
            for _ in range(width):
                for lane in range(lanes):
                    tables[cell, lane] = phases[state, lane] * given[cell]
                cell += 1
        for child in tree.children[tree.first_child[node] : tree.first_child[node + 1]]:
            for cell in range(first, last):
                place = tree.places[tree.first_place[child] + cell - first]
                incoming, table = messages[tree.first_message[child] + place], tables[cell]
                for lane in range(lanes):
                    table[lane] *= incoming[lane]
        for place in range(width):
            for lane in range(lanes):
                total = 0j
                for cell in range(first + place, last, width):
                    total += tables[cell, lane]
                messages[message + place, lane] = total
                inverse = total.conjugate() * (1 / (total.real**2 + total.imag**2 + _NOTHING))
                for cell in range(first + place, last, width):
                    tables[cell, lane] *= inverse
        if not tree.depths[node]:
            for lane in range(lanes):
                space.weights[lane] *= messages[message, lane]


@summing_kernel
def _distribute(tree: Layout, space: Space, lanes: int) -> None:
    separators = space.separators
    for node in range(len(tree.depths) - 1, -1, -1):
        first, message = tree.first_cell[node], tree.first_message[node]
        if not tree.depths[node]:
            for lane in range(lanes):
                separators[message, lane] = 1
        cell = first
        for state in range(tree.first_state[node], tree.first_state[node + 1]):
            marginal = space.marginals[state]
            for lane in range(lanes):
                marginal[lane] = 0
            for place in range(message, tree.first_message[node + 1]):
                joint, table, separator = space.joint[cell], space.tables[cell], separators[place]
                for lane in range(lanes):
                    both = table[lane] * separator[lane]
                    joint[lane] = both
                    marginal[lane] += both
                cell += 1
        for child in tree.children[tree.first_child[node] : tree.first_child[node + 1]]:
            for place in range(tree.first_message[child], tree.first_message[child + 1]):
                for lane in range(lanes):
                    separators[place, lane] = 0
            for cell in range(first, tree.first_cell[node + 1]):
                place = tree.places[tree.first_place[child] + cell - first]
                separator, joint = separators[tree.first_message[child] + place], space.joint[cell]
                for lane in range(lanes):
                    separator[lane] += joint[lane]


@summing_kernel
def _add_real_parts(
    total: Floats, factors: Complexes, parts: Floats, start: int, counts: Ints, lanes: int
) -> None:
    """Add the real part of each lane's factor times its (real, imaginary) run of `parts`."""
    total = total[start:]
    for lane in range(lanes):
        a, b = factors[lane].real, factors[lane].imag
        real, imaginary = parts[lane, 0, start:], parts[lane, 1, start:]
        for i in range(counts[lane] if a or b else 0):
            total[i] += a * real[i] - b * imaginary[i]


@summing_kernel
def _add_products(
    total: Floats, factors: Complexes, parts: Floats, start: int, counts: Ints, lanes: int,
    fresh: bool,
) -> None:  # fmt: skip
    """Add each lane's factor times its run of `parts` to that of `total`, or to 0 if `fresh`."""
    for lane in range(lanes):
        a, b = factors[lane].real, factors[lane].imag
        real, imaginary = parts[lane, 0, start:], parts[lane, 1, start:]
        total_real, total_imaginary = total[lane, 0, start:], total[lane, 1, start:]
        for i in range(counts[lane]):
            x, y = real[i], imaginary[i]
            total_real[i] = a * x - b * y + (0.0 if fresh else total_real[i])
            total_imaginary[i] = a * y + b * x + (0.0 if fresh else total_imaginary[i])


@summing_kernel
def _pair_with(tree: Layout, space: Space, node: int, child: int, lanes: int) -> None:
    """Add the covariances of a child's indicators with those before them in its parent's run."""
    first, cells = tree.first_cell[node], tree.first_cell[node + 1] - tree.first_cell[node]
    width = tree.first_message[node + 1] - tree.first_message[node]
    message = tree.first_message[child]
    child_width = tree.first_message[child + 1] - message
    contrasts, shared = space.contrasts[tree.depths[child] % 2], space.scratch
    places, sibling = tree.places[tree.first_place[child] :], tree.first_child[node]
    for indicator in range(tree.first[node], tree.first[child]):
        for place in range(child_width):
            for lane in range(lanes):
                shared[place, lane] = 0
        state = indicator - tree.first[node] + 1
        if state <= tree.own[node]:
            for cell in range(state * width, (state + 1) * width):
                total, joint = shared[places[cell]], space.joint[first + cell]
                for lane in range(lanes):
                    total[lane] += joint[lane]
        else:
            while indicator >= tree.first[tree.children[sibling + 1]]:
                sibling += 1
            other = tree.children[sibling]
            for cell in range(cells):
                place = tree.places[tree.first_place[other] + cell]
                total, joint = shared[places[cell]], space.joint[first + cell]
                for lane in range(lanes if place else 0):
                    if indicator - tree.first[other] < space.live[other, lane]:
                        parts = contrasts[place, lane]
                        total[lane] += joint[lane] * complex(
                            parts[0, indicator], parts[1, indicator]
                        )
        for lane in range(lanes):
            mean = 0j
            for place in range(child_width):
                mean += shared[place, lane]
            for place in range(1, child_width):
                shared[place, lane] -= mean * space.separators[message + place, lane]
                shared[place, lane] *= space.weights[lane]
        for place in range(1, child_width):
            _add_real_parts(
                space.covariances[indicator], shared[place], contrasts[place], tree.first[child],
                space.live[child], lanes,
            )  # fmt: skip


@summing_kernel
def _pass_up(tree: Layout, space: Space, node: int, child: int, lanes: int) -> None:
    """Turn the contrasts of a child's indicators into those over its parent's separator."""
    tables, places = space.tables[tree.first_cell[node] :], tree.places[tree.first_place[child] :]
    size = tree.first_state[node + 1] - tree.first_state[node]
    width = tree.first_message[node + 1] - tree.first_message[node]
    old, new = space.contrasts[tree.depths[child] % 2], space.contrasts[tree.depths[node] % 2]
    factors, start, live = space.scratch[0], tree.first[child], space.live[child]
    for place in range(1, width):
        fresh = True
        for state in range(size):
            here, base = state * width + place, state * width
            for side in range(1 + (places[here] != places[base])):
                source = places[base] if side else places[here]
                ours, theirs = 1.0 * (places[here] == source), 1.0 * (places[base] == source)
                if source:
                    for lane in range(lanes):
                        factors[lane] = tables[here, lane] * ours - tables[base, lane] * theirs
                    _add_products(new[place], factors, old[source], start, live, lanes, fresh)
                    fresh = False
    for lane in range(lanes):
        end = tree.first[node] + space.live[node, lane]
        for place in range(1, width):
            for indicator in range(end, start):  # those of an earlier child that have faded
                new[place, lane, 0, indicator] = new[place, lane, 1, indicator] = 0.0
        end, total = start + live[lane], 0.0
        while end > start:
            for place in range(1, width):
                total += abs(new[place, lane, 0, end - 1]) + abs(new[place, lane, 1, end - 1])
            if total > space.faded[lane]:
                break
            end, total = end - 1, 0.0
        space.live[node, lane] = end - tree.first[node]


@summing_kernel
def _add_covariances(tree: Layout, space: Space, lanes: int) -> None:
    for node in range(len(tree.depths)):
        start, cell = tree.first[node], tree.first_cell[node]
        width = tree.first_message[node + 1] - tree.first_message[node]
        contrasts = space.contrasts[tree.depths[node] % 2]
        for lane in range(lanes):
            space.live[node, lane] = tree.own[node]
        for own in range(tree.own[node]):
            marginal = space.marginals[tree.states[start + own]]
            for other in range(own, tree.own[node]):
                total, others = 0.0, space.marginals[tree.states[start + other]]
                for lane in range(lanes):
                    both = marginal[lane] * (1.0 * (own == other) - others[lane])
                    total += (space.weights[lane] * both).real
                space.covariances[start + own, start + other] += total
            given = space.tables[cell + (own + 1) * width :]
            for place in range(1, width):
                for lane in range(lanes):
                    contrast = given[place, lane] - given[0, lane]
                    contrasts[place, lane, 0, start + own] = contrast.real
                    contrasts[place, lane, 1, start + own] = contrast.imag
        for child in tree.children[tree.first_child[node] : tree.first_child[node + 1]]:
            if tree.below[child]:
                _pair_with(tree, space, node, child, lanes)
                _pass_up(tree, space, node, child, lanes)


@summing_kernel
def _add_means(
    tree: Layout, space: Space, sums: Sums, weights: Floats, shared: Floats, start: int,
    lanes: int, step: float, moments: Floats,
) -> None:  # fmt: skip
    """Add each target's mean and squared mean, as gaps from its mean at frequency 0."""
    mean = space.scratch[0]
    for target in range(len(shared)):
        for lane in range(lanes):
            mean[lane] = complex(0.0, shared[target] * step * (start + lane))
        for term in range(sums.first_term[target], sums.first_term[target + 1]):
            marginal, weight = space.marginals[tree.states[sums.indicators[term]]], weights[term]
            for lane in range(lanes):
                mean[lane] += complex(weight * marginal[lane].real, weight * marginal[lane].imag)
        if not start:
            moments[0, target] = mean[0].real
        gaps = squares = 0.0
        for lane in range(lanes):
            gap = mean[lane] - moments[0, target]
            gaps += (space.weights[lane] * gap).real
            squares += (space.weights[lane] * gap * gap).real
        moments[1, target] += gaps
        moments[2, target] += squares


@summing_kernel
def _add_variances(
    tree: Layout, covariances: Floats, sums: Sums, weights: Floats, squares: Floats
) -> None:
    """Add each target's variance within frequencies, and clear the covariances."""
    for target in range(len(squares)):
        end, last = sums.first_term[target], sums.first_term[target + 1]
        for term in range(end, last):
            indicator = sums.indicators[term]
            while end < last and sums.indicators[end] < tree.ends[indicator]:
                end += 1
            row, later, others = covariances[indicator], sums.indicators[term:], weights[term:]
            total = -0.5 * row[indicator] * weights[term]
            for i in range(end - term):
                total += row[np.uint64(later[i])] * others[i]
            squares[target] += 2 * weights[term] * total
    for indicator in range(len(covariances)):
        row = covariances[indicator, indicator:]
        for i in range(tree.ends[indicator] - indicator):
            row[i] = 0.0


@kernel
def integrate(
    tree: Layout, space: Space, sums: Sums, weights: Floats, given: Floats, effects: Floats,
    shared: Floats, gap: float, noise: float, step: float, count: int, marginals: Floats,
    moments: Floats,
) -> float:  # fmt: skip
    """The density of effects + noise at `gap`, by the trapezoid rule on `count` frequencies.

    Adds that density times each state's probability to `marginals`, unless those are empty.
    `moments` is (3, targets): a centre, and then the density times the first and second moments
    about it. `shared` is the covariance of each target's own noise with the finding's.
    """
    density = 0.0
    for start in range(0, count, LANES):
        lanes = min(LANES, count - start)
        for lane in range(lanes):
            frequency = step * (start + lane)
            size = step / (math.pi if start + lane else math.tau)  # -w gives the conjugate of w
            share = math.exp(-0.5 * noise * frequency * frequency)
            space.weights[lane] = cmath.rect(size * share, -frequency * gap)
            space.faded[lane] = _FADED / share
        _collect(tree, space, given, effects, start, lanes, step)
        for lane in range(lanes):
            density += space.weights[lane].real
        if len(marginals) or len(shared):
            _distribute(tree, space, lanes)
        for state in range(len(marginals)):
            for lane in range(lanes):
                marginals[state] += (space.weights[lane] * space.marginals[state, lane]).real
        if len(shared):
            _add_covariances(tree, space, lanes)
            _add_means(tree, space, sums, weights, shared, start, lanes, step, moments)
    if len(shared):
        _add_variances(tree, space.covariances, sums, weights, moments[2])
    return density
