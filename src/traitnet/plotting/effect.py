"""An effect on the network: each node coloured by how it responds."""

from dataclasses import replace

import numpy as np

from traitnet.experiments.perturb import Effect
from traitnet.experiments.response import CONNECTED, DO, GIVEN, SEPARATED
from traitnet.plotting.diagram import symbols
from traitnet.plotting.diagram.diagram import Diagram, Key, Mark
from traitnet.plotting.diagram.sheet import draw_diagram
from traitnet.plotting.parts import labels, wording
from traitnet.plotting.parts.canvas import Canvas
from traitnet.plotting.parts.changes import Changes
from traitnet.plotting.parts.colours import Scale, shade_colour
from traitnet.plotting.parts.focus import (
    MOST_FINDINGS,
    MOST_IDLE,
    Focus,
    first_readable,
    idle_markers,
    is_readable,
    moved_most,
    neighbours_in,
    showing,
)

_OBSERVED, _SET, _SEPARATED, _UNSETTLED = ((mark, text) for text, mark in symbols.LOOKS.items())
_LOOKS = (_OBSERVED, _SET, symbols.RANGED_KEY, _UNSETTLED, symbols.SOMETIMES_KEY, _SEPARATED)


def on_network(effect: Effect, canvas: Canvas, focus: Focus) -> None:
    network, changes = effect.network, Changes(effect.response)
    shown, why = _view(effect, changes, focus)
    rows = [int(changes.shown_lines(name)[0]) for name in shown]
    sizes = changes.information[rows, 0]
    scale = Scale.covering(sizes)

    marks, looks, sometimes = {}, [], changes.may_respond()
    for name, row, shade in zip(shown, rows, changes.shades(scale)[rows, 0], strict=True):
        look = symbols.SOMETIMES_KEY if name in sometimes else _look(changes, row, shade)
        style = look[0] if look else Mark()
        if look in (None, symbols.RANGED_KEY):
            style = replace(style, fill=shade_colour(shade))
        detail = _detail(effect, changes, name, row)
        if name in sometimes:
            detail.append(f"moves in {labels.percent(sometimes[name])}")
        plain = symbols.placed_mark(network, name)
        detail = [*plain.detail, *detail]
        marks[name] = replace(style, lines=plain.lines, shape=plain.shape, detail=detail)
        looks.append(look)
    strokes, edge_keys = symbols.strokes_among(network, shown)
    strokes |= {e: symbols.CUT for e in strokes if e[1] in effect.do and strokes[e].arrow}
    links, link_keys = symbols.shared_causes(network, shown)
    keys: list[Key] = [look for look in _LOOKS if look in looks]
    keys += symbols.shape_keys([network[name] for name in shown], filled=False) + link_keys
    keys += symbols.drawn_keys([symbols.CUT_KEY, *edge_keys], strokes.values())
    keys += symbols.state_keys([network[n] for n in shown if changes.relation(n) == CONNECTED])
    weak = effect.response.network is not effect.network
    notes = (
        showing(len(shown), len(network.nodes), why),
        labels.factor_note(network),
        "Effects too weak for an edge count too." * weak,
    )
    title, note = labels.effect_title(effect), " ".join(filter(None, notes))
    bar = None if np.isnan(sizes).all() else scale
    draw_diagram(Diagram(title, marks, strokes | links, keys, note, bar), canvas)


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
    if is_readable(neighbours) and len(idle_markers(network, neighbours)) <= MOST_IDLE:
        return list(network.names), ""

    why = "the evidence and those that respond most" if findings else "the first in the model"
    responders = changes.responders() | dict.fromkeys(changes.may_respond(), 0.0)
    return moved_most(network, findings, effect.do, responders), why


def _look(changes: Changes, row: int, shade: float) -> tuple[Mark, str] | None:
    relation = changes.response.relation[row]
    if relation != CONNECTED:
        return {GIVEN: _OBSERVED, DO: _SET, SEPARATED: _SEPARATED}[relation]
    if np.isnan(shade):
        return _UNSETTLED
    return symbols.RANGED_KEY if changes.unsettled[row, 0] else None


def _detail(effect: Effect, changes: Changes, name: str, row: int) -> list[str]:
    node = effect.network[name]
    if name in effect.do:
        return [f"set to {labels.finding_text(node, effect.do[name])}"]
    if name in effect.given:
        return [f"= {labels.finding_text(node, effect.given[name])}"]
    before, still = changes.before[row, 0], changes.relation(name) == SEPARATED
    moves = changes.moves(row)
    if not node.states:
        return [] if still else [wording.change(node, moves)]
    state = labels.state_text(node.states[row - changes.lines(name)[0]])
    if still:
        asked = node.has_liability or not (effect.do or effect.given)
        return [f"{state} {labels.chance(node, before)}"] if asked else []
    ratio = wording.ratio(before, moves) if node.has_liability else ""
    return list(filter(None, [f"{state} {wording.chances(node, before, moves)}", ratio]))
