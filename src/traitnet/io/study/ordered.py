"""Ordered traits and graded outcomes: which columns --ordered names, and their states' order."""

from collections.abc import Collection, Sequence
from itertools import pairwise

import numpy as np

from traitnet._core.errors import InputError, listing, log
from traitnet._core.names import matching
from traitnet.data.cells import Entry, state_values
from traitnet.data.dataset import MISSING, Variable
from traitnet.data.grades import graded
from traitnet.genetics.cases import case_among
from traitnet.genetics.genotypes import state_numbers
from traitnet.io.options import Order, ReadOptions, asked_orders

MOST_GRADES = 20


def orders_by_name(
    options: ReadOptions, names: Collection[str], place: str = "the data"
) -> dict[str, Order]:
    """An order that is given for a name outranks one for a pattern, and any outranks none."""
    asked = asked_orders(options, names)
    words = sorted(asked, key=lambda word: (bool(asked[word]), word in names))
    place += ", as --ordered asks"
    return {name: asked[word] for word in words for name in matching(word, names, place=place)}


def is_graded(variable: Variable, order: Order | None) -> bool:
    """Whether its states are to be put in order. Among an outcome's 0, 1 and 2, 0 may be missing.

    `order` is None unless --ordered names it.
    """
    if variable.role != "outcome" or order:
        return order is not None
    if len(variable.states) < 3 or order is not None:
        return len(variable.states) > 2
    if variable.ordered or (values := state_values(variable.states)) is None:
        return variable.ordered or graded(variable.states) is not None
    steps = {high - low for low, high in pairwise(values[: len(variable.states)].tolist())}
    return steps == {1} and variable.states != ("0", "1", "2")


def in_order(entry: Entry, order: Order = ()) -> Entry:
    """The settled entry with its states from low to high. A trait gets a liability."""
    variable, name = entry.variable, entry.variable.name
    if variable.role == "genotype":
        raise InputError(f"{name} is a genotype, and --ordered is for traits. Leave it out there.")
    if not variable.states:  # it has no values
        return entry
    if (count := max(len(variable.states), len(order))) > MOST_GRADES:
        raise InputError(
            f"{name} has {count:,} different values, and an ordered trait can have {MOST_GRADES}. "
            f"Group them, or use `--continuous {name}`."
        )
    states = as_given(variable, order) if order else _evident(variable)
    numbers = np.array([*map(states.index, variable.states), MISSING], dtype=entry.column.dtype)
    if len(states) > 2 or variable.role != "outcome":
        log.info("%s: %s.", name, " < ".join(states))
    variable = variable.changed(states=states, ordered=True, liability=variable.role == "trait")
    return Entry(variable, numbers[entry.column], True)


def _evident(variable: Variable) -> Order:
    name, states = variable.name, variable.states
    if variable.ordered or len(states) == 1:
        return states
    if found := graded(states):
        return found
    if len(states) == 2 and (case := case_among(states)):
        return states if case == states[1] else states[::-1]
    example = f"{name}={','.join(states)}"
    raise InputError(
        f"The values of {name} do not show their order: {listing(states, MOST_GRADES)}. List them "
        f"from low to high, in the form `--ordered {example!r}`. If one of them means missing, "
        "name it in --missing."
    )


def as_given(variable: Variable, order: Sequence[str]) -> Order:
    """The order as the data spell it. A state that nobody has keeps its place."""
    name, order = variable.name, _rejoined(order, variable.states)
    if len(set(order)) < max(len(order), 2) or "" in order:
        raise InputError(
            f"--ordered needs two or more different values for {name}, from low to high, but has "
            f"{listing(map(repr, order))}."
        )
    places = state_numbers(variable.states, tuple(order), False)
    pairs = list(zip(variable.states, places, strict=True))
    spelt = {place: state for state, place in pairs if place is not None}
    if unlisted := [state for state in variable.states if state not in spelt.values()]:
        raise InputError(
            f"{name} holds {listing(map(repr, unlisted))}, which --ordered does not list among "
            f"{listing(order, MOST_GRADES)}. Add it in its place, or correct it, or use "
            f"`--missing {f'{name}={unlisted[0]}'!r}`."
        )
    if absent := [state for place, state in enumerate(order) if place not in spelt]:
        log.info("Nobody's %s is %s.", name, listing(absent))
    return tuple(spelt.get(place, state) for place, state in enumerate(order))


def _rejoined(parts: Sequence[str], states: Collection[str]) -> list[str]:
    """The parts of a list, joined again where a state has commas of its own."""
    split = {tuple(map(str.strip, state.split(","))): state for state in states}
    order, start = [], 0
    while start < len(parts):
        stops = (stop for stop in range(len(parts), start, -1) if tuple(parts[start:stop]) in split)
        stop = next(stops, start + 1)
        order.append(split.get(tuple(parts[start:stop]), parts[start]))
        start = stop
    return order
