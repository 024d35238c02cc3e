"""An effect on the network: each node coloured by how it responds."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from traitnet.experiments.perturb import Effect
from traitnet.experiments.response import CONNECTED, DO, GIVEN, SEPARATED
from traitnet.figures import colours
from traitnet.figures.canvas import Canvas
from traitnet.figures.changes import Changes
from traitnet.figures.colours import Scale
from traitnet.figures.diagram import Diagram, Key, Mark, Stroke
from traitnet.figures.focus import (
    Focus,
    first_readable,
    is_readable,
    neighbours_in,
    showing,
    spreading,
)
from traitnet.figures.labels import (
    UNKNOWN_DIRECTIONS,
    effect_title,
    finding_text,
    number,
    percent,
    short,
    signed,
)
from traitnet.figures.sheet import draw_diagram
from traitnet.figures.symbols import plain_mark, shape_keys, strokes_among

_LOOKS = {
    "observed": Mark(fill=colours.OBSERVED, bold=True),
    "set by intervention": Mark(fill=colours.SET, bold=True),
    "separated: cannot respond": Mark(ink=colours.MUTED, dashed=True),
    f"{UNKNOWN_DIRECTIONS} (range of the change)": Mark(fill=colours.UNSETTLED),
}
_OBSERVED, _SET, _SEPARATED, _UNSETTLED = _LOOKS
_CUT = Stroke(colour="#98a0a8", dashed=True, crossed=True)
_MOST_FINDINGS = 12  # shown of a large network ahead of the nodes that respond


def on_network(effect: Effect, canvas: Canvas, focus: Focus) -> None:
    draw_diagram(effect_diagram(effect, focus), canvas)


def effect_diagram(effect: Effect, focus: Focus) -> Diagram:
    network, changes = effect.network, Changes(effect.response)
    shown, why = _view(effect, changes, focus)
    lines = {name: _shown_line(changes, name) for name in shown}
    looks = {name: _look(changes, name) for name in shown}
    sizes = {name: changes.jsi[lines[name], 0] for name in shown if not looks[name]}
    scale = Scale.covering(list(sizes.values()))

    marks = {}
    for name in shown:
        look = looks[name]
        style = _LOOKS[look] if look else Mark(fill=scale.colour(sizes[name]))
        plain, detail = plain_mark(network[name]), _detail(effect, changes, name, lines[name])
        marks[name] = replace(style, lines=plain.lines, shape=plain.shape, detail=detail)
    strokes, edge_keys = strokes_among(network, shown)
    keys: list[Key] = [(_LOOKS[look], look) for look in _LOOKS if look in looks.values()]
    if cut := [edge for edge in strokes if edge[1] in effect.do and strokes[edge].arrow]:
        strokes |= dict.fromkeys(cut, _CUT)
        keys.append((_CUT, "cut by the intervention"))
    nodes = [network[name] for name in shown]
    keys += shape_keys(nodes, filled=False) + edge_keys
    if any(node.states for node in nodes):
        keys.append(
            (None, "A discrete node shows its likeliest state, and has that state's colour.")
        )
    note = showing(len(shown), len(network.nodes), why)
    return Diagram(effect_title(effect), marks, strokes, keys, note, scale if sizes else None)


def _view(effect: Effect, changes: Changes, focus: Focus) -> tuple[list[str], str]:
    network = effect.network
    neighbours = neighbours_in(network.names, network.edges)
    findings = [*effect.do, *effect.given]
    if focus.nodes:
        return list(dict.fromkeys([*findings[:_MOST_FINDINGS], *focus.nodes])), "as chosen"
    if focus.around is not None:
        wanted = [focus.around, *findings[:_MOST_FINDINGS], *focus.blanket]
        why = f"the evidence and the Markov blanket of {short(focus.around)}"
        return first_readable(neighbours, wanted), why
    if is_readable(neighbours):
        return list(network.names), ""

    moving = {*findings, *changes.responders()}
    paths = {name: [n for n in own if n in moving] for name, own in neighbours.items()}
    back = spreading(paths, findings)

    def telling() -> Iterator[str]:
        yield from findings[:_MOST_FINDINGS]
        yield from (parent for name in [*effect.do][:3] for parent in network[name].parents)
        for name in focus.pick(changes.responders(), len(moving)):
            path = [name]
            while (step := back.get(path[-1])) is not None:
                path.append(step)
            yield from reversed(path)
        yield from findings or network.names

    why = "the evidence and those that respond most" if findings else "the first in the model"
    return first_readable(neighbours, telling()), why


def _shown_line(changes: Changes, name: str) -> int:
    lines = changes.lines(name)
    least = np.fmax(changes.after, changes.before + changes.do_range[0])[lines, 0]
    return int(lines[np.nan_to_num(least).argmax()])


def _look(changes: Changes, name: str) -> str | None:
    relation = changes.relation(name)
    if relation == CONNECTED:
        return _UNSETTLED if np.isnan(changes.jsi[_shown_line(changes, name), 0]) else None
    return {GIVEN: _OBSERVED, DO: _SET, SEPARATED: _SEPARATED}[relation]


def _detail(effect: Effect, changes: Changes, name: str, line: int) -> list[str]:
    node = effect.network[name]
    if name in effect.do:
        return [f"set to {finding_text(node, effect.do[name])}"]
    if name in effect.given:
        return [f"= {finding_text(node, effect.given[name])}"]
    unsettled, ends = changes.unsettled[line, 0], changes.do_range[:, line, 0]
    if node.states:
        state = short(node.states[line - changes.lines(name)[0]], 20)
        chances = ends + changes.before[line] if unsettled else changes.after[line]
        state = f"state {state}:" if state[:1].isdigit() else f"{state}:"
        return [f"{state} {' to '.join(map(percent, chances))}"]
    if unsettled:
        return [
            " to ".join(number(round(end / changes.spread[line, 0], 2)) for end in ends) + " SD"
        ]
    jsi = changes.jsi[line, 0]
    if changes.relation(name) == SEPARATED or np.isnan(jsi):
        return []
    return [signed(jsi).replace("inf", "∞")]
