"""An effect on the network: each node coloured by how it responds."""

from dataclasses import replace

import numpy as np

from traitnet.experiments.perturb import Effect
from traitnet.experiments.response import CONNECTED, DO, GIVEN, SEPARATED
from traitnet.plotting.diagram import symbols
from traitnet.plotting.diagram.diagram import Diagram, Key, Mark
from traitnet.plotting.diagram.sheet import draw_diagram
from traitnet.plotting.parts import labels
from traitnet.plotting.parts.canvas import Canvas
from traitnet.plotting.parts.changes import Changes
from traitnet.plotting.parts.colours import Scale
from traitnet.plotting.parts.focus import (
    MOST_FINDINGS,
    Focus,
    first_readable,
    is_readable,
    moved_most,
    neighbours_in,
    showing,
)

_OBSERVED, _SET, _SEPARATED, _UNSETTLED = symbols.LOOKS


def on_network(effect: Effect, canvas: Canvas, focus: Focus) -> None:
    network, changes = effect.network, Changes(effect.response)
    shown, why = _view(effect, changes, focus)
    row_of = {name: int(changes.shown_lines(name)[0]) for name in shown}
    looks = {name: _look(changes, name) for name in shown}
    sizes = {name: changes.jsi[row_of[name], 0] for name in shown if not looks[name]}
    scale = Scale.covering(list(sizes.values()))

    marks = {}
    for name in shown:
        look = looks[name]
        style = symbols.LOOKS[look] if look else Mark(fill=scale.colour(sizes[name]))
        plain = symbols.plain_mark(network[name])
        detail = _detail(effect, changes, name, row_of[name])
        marks[name] = replace(style, lines=plain.lines, shape=plain.shape, detail=detail)
    strokes, edge_keys = symbols.strokes_among(network, shown)
    keys: list[Key] = [(mark, x) for x, mark in symbols.LOOKS.items() if x in looks.values()]
    if cut := [edge for edge in strokes if edge[1] in effect.do and strokes[edge].arrow]:
        strokes |= dict.fromkeys(cut, symbols.CUT)
        keys.append(symbols.CUT_KEY)
    nodes = [network[name] for name in shown]
    keys += symbols.shape_keys(nodes, filled=False) + edge_keys
    keys += symbols.state_keys(nodes)
    note = showing(len(shown), len(network.nodes), why)
    title = labels.effect_title(effect)
    draw_diagram(Diagram(title, marks, strokes, keys, note, scale if sizes else None), canvas)


def _view(effect: Effect, changes: Changes, focus: Focus) -> tuple[list[str], str]:
    network = effect.network
    neighbours = neighbours_in(network.names, network.edges)
    findings = [*effect.do, *effect.given]
    if focus.nodes:
        return list(dict.fromkeys([*findings[:MOST_FINDINGS], *focus.nodes])), "as chosen"
    if focus.around is not None:
        wanted = [focus.around, *findings[:MOST_FINDINGS], *focus.blanket]
        why = f"the evidence and the Markov blanket of {labels.short(focus.around)}"
        return first_readable(neighbours, wanted), why
    if is_readable(neighbours):
        return list(network.names), ""

    why = "the evidence and those that respond most" if findings else "the first in the model"
    return moved_most(network, findings, effect.do, changes.responders()), why


def _look(changes: Changes, name: str) -> str | None:
    relation, row = changes.relation(name), changes.shown_lines(name)[0]
    if relation == CONNECTED:
        return _UNSETTLED if np.isnan(changes.jsi[row, 0]) else None
    return {GIVEN: _OBSERVED, DO: _SET, SEPARATED: _SEPARATED}[relation]


def _detail(effect: Effect, changes: Changes, name: str, row: int) -> list[str]:
    node = effect.network[name]
    if name in effect.do:
        return [f"set to {labels.finding_text(node, effect.do[name])}"]
    if name in effect.given:
        return [f"= {labels.finding_text(node, effect.given[name])}"]
    unsettled, limits = changes.unsettled[row, 0], changes.do_range[:, row, 0]
    if node.states:
        state = labels.state_text(node.states[row - changes.lines(name)[0]])
        chances = limits + changes.before[row] if unsettled else changes.after[row]
        return [f"{state} {' to '.join(labels.chance(node, value) for value in chances)}"]
    if unsettled:
        sds = limits / changes.spread[row, 0]
        return [" to ".join(labels.number(round(sd, 2)) for sd in sds) + " SD"]
    jsi = changes.jsi[row, 0]
    if changes.relation(name) == SEPARATED or np.isnan(jsi):
        return []
    return [labels.signed(jsi).replace("inf", "∞")]
