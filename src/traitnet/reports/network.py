"""The report on a network: what its page is given."""

import csv
from collections import Counter
from io import StringIO
from typing import Any

import numpy as np
import pandas as pd

from traitnet._core.errors import counted, log
from traitnet._core.parallel import Workers
from traitnet.experiments.ensemble.spread import DISPUTED
from traitnet.io.results import delimited
from traitnet.network.edges import edge_table, step_text
from traitnet.network.network import Network
from traitnet.network.nodes.scales import shown_scale
from traitnet.plotting.diagram import symbols
from traitnet.plotting.diagram.diagram import DETAIL_SIZE, LEADING, NAME_SIZE, Mark
from traitnet.plotting.parts import labels
from traitnet.plotting.parts.changes import is_risk
from traitnet.plotting.parts.colours import shade_colour
from traitnet.plotting.parts.wording import unit
from traitnet.reports.answers import SHADES, Baseline
from traitnet.reports.drawing import PageDiagram, legend, look
from traitnet.reports.notes import node_note
from traitnet.reports.page import Facts, Part, about_the_file, flattened
from traitnet.reports.settings import used_settings
from traitnet.reports.sliders import (
    Choices,
    Precision,
    all_sliders,
    chosen_sources,
    with_members,
)

_AS_GOOD_AS_EXACT = 7  # digits
_SCRIPTS = (
    *("shapes", "viewport", "graph", "closeups", "legend"),
    *("curves", "answers", "tables", "downloads", "network"),
)


def network_part(network: Network, file: str | None, choices: Choices, workers: Workers) -> Part:
    sources = chosen_sources(network, choices.sources)
    asked = with_members(network, choices.members)
    baseline, drawing = Baseline.of(asked, choices.budget), PageDiagram(network)
    sliders, precision = all_sliders(asked, baseline, sources, choices, workers)
    limits = _limits(network, asked, len(sources), precision)
    for limit in limits:
        log.info(limit)

    causes = {parent for node in network.nodes if node.role == "outcome" for parent in node.parents}

    def interest(source: int) -> tuple[bool, bool, bool, float]:
        """The page opens on a trait that moves much, and above all an outcome."""
        node = network.nodes[source]
        moves = sliders[source, False].influence
        return node.role != "genotype", not node.states, node.name in causes, moves

    content = {
        "nodes": _nodes(drawing),
        "lines": _slots(network) | baseline._asdict(),
        "edges": _edges(drawing),
        "whole": drawing.whole(),
        "sources": sources,
        "opening": max(sources, key=interest),
        "sliders": [sliders[source, cut].text for source in sources for cut in (False, True)],
        "limits": limits,
        "factorNote": labels.factor_note(network),
        "style": _style(drawing),
    }
    sampled = any(slider.sampled for slider in sliders.values())
    lead = "Choose a node and drag its slider to see what the model expects of all the others."
    facts = _facts(network, file, choices, sampled)
    return Part("network", labels.network_title(network), lead, _SCRIPTS, content, facts)


def _nodes(drawing: PageDiagram) -> list[dict[str, Any]]:
    network = drawing.network
    state_keys = symbols.state_keys(network.nodes)
    return [
        drawing.node(node.name)
        | {
            "name": node.name,
            "role": node.role,
            "states": node.states,
            "stateLabels": [labels.state_text(state) for state in node.states],
            "ordered": node.has_liability,
            "risk": is_risk(node),
            "scale": shown_scale(node),
            "unit": unit(node),
            "place": labels.marker_place(node.name, network),
            "sort": symbols.shape_keys([node], filled=False)[0][1],
            "stateKey": state_keys.index(symbols.state_keys([node])[0]),
            "firstLine": first,
            "note": node_note(network, node),
        }
        for node, first in zip(network.nodes, network.graph.first_slots, strict=False)
    ]


def _slots(network: Network) -> dict[str, Any]:
    labels = pd.DataFrame(network.slot_labels)
    # The cells of a download are spelt as in any CSV file of ours, which no spreadsheet will run.
    text = "".join(delimited(labels, ",", guard=True))
    return {
        "node": network.graph.slot_nodes,
        "cells": list(csv.reader(StringIO(text, newline="")))[1:],
    }


def _edges(drawing: PageDiagram) -> list[dict[str, Any]]:
    network = drawing.network
    table = edge_table(network)
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    figures = dict(zip(network.edges, rows, strict=True))
    steps = {e: step_text(network[e[0]], x.per, x.allele) for e, x in network.effects.items()}
    return [
        {str(column): cell for column, cell in figures.get(edge, {}).items()}
        | {"from": network.index(edge[0]), "to": network.index(edge[1])}
        | {"stroke": stroke, "step": steps.get(edge)}
        for edge, stroke in drawing.strokes.items()
    ]


def _style(drawing: PageDiagram) -> dict[str, Any]:
    nodes, places = drawing.network.nodes, np.linspace(-1, 1, 2 * SHADES + 1)
    keys = [(mark, text) for text, mark in symbols.LOOKS.items()]
    looks = legend([*keys, symbols.RANGED_KEY, symbols.SOMETIMES_KEY])
    names = "given", "do", "separated", "unsettled", "ranged", "sometimes"
    # The widths come last, under their heading.
    edge_keys = [symbols.CUT_KEY, *drawing.edge_keys]
    kinds = [*(sample for sample, _ in edge_keys), None].index(None)
    return {
        "type": {"name": NAME_SIZE, "detail": DETAIL_SIZE, "leading": LEADING},
        "shades": [look(Mark(fill=shade_colour(place))) for place in places],
        "scaleName": labels.JSI,
        "looks": dict(zip(names, looks, strict=True)),
        "disputed": DISPUTED,
        "cut": symbols.CUT,
        "roleKeys": legend(symbols.shape_keys(nodes, filled=True)),
        "shapeKeys": legend(symbols.shape_keys(nodes, filled=False)),
        "lineKeys": legend(edge_keys[:kinds]),
        "widthKeys": legend(edge_keys[kinds:]),
        "stateKeys": legend(symbols.state_keys(nodes)),
    }


def _limits(network: Network, asked: Network, sources: int, precision: Precision) -> list[str]:
    limits = []
    if sources < len(network.nodes):
        limits.append(f"There are sliders for {sources:,} of the {len(network.nodes):,} nodes.")
    if network.ensemble:
        everyone = len(network.ensemble.members)
        used = len(asked.ensemble.members) if asked.ensemble else 0
        if not used:
            limits.append("The ensemble is left out of the answers, so they have no intervals.")
        elif used < everyone:
            limits.append(
                f"Intervals and agreement use {used:,} of the ensemble's {everyone:,} networks, so "
                "they can differ from those of `traitnet perturb`."
            )
    if precision.digits < _AS_GOOD_AS_EXACT:
        share = f"{10**-precision.digits:.{precision.digits}f}"
        limits.append(f"To keep the file small, answers are kept to about {share} SD.")
    return limits


def _facts(network: Network, file: str | None, choices: Choices, sampled: bool) -> Facts:
    made = {key: value for key, value in network.provenance.items() if key != "settings"}
    individuals, version = made.pop("individuals", None), made.pop("version", None)
    if isinstance(chains := made.pop("mcmc", None), dict):
        made["mcmc"] = {key: value for key, value in chains.items() if key != "traces"}
    roles, ensemble = Counter(node.role for node in network.nodes), network.ensemble
    hidden = Counter(cause.kind for cause in network.hidden)
    data = {
        "model file": file,
        "individuals": individuals or "not recorded in the model",
        "nodes": [counted(count, role) for role, count in roles.items()],
        "hidden causes": [counted(count, kind) for kind, count in hidden.items()],
        "ensemble": f"{len(ensemble.members):,} networks ({ensemble.kind})" if ensemble else "none",
    }
    report: dict[str, Any] = {
        "model made by": f"traitnet {version}" if version else "not recorded in the model",
        "sliders": f"about {choices.sd:g} SDs each side of the mean",
    }
    if sampled:
        memory = f"{choices.budget.memory / 2**20:,.6g} MB"
        report |= {"memory for exact answers": memory, "draws": choices.budget.draws}
        report["seed"] = choices.budget.seed
    return {
        "Data": flattened(data | made),
        "Settings": used_settings(network),
        "This report": about_the_file(report),
    }
