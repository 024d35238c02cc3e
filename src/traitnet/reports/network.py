"""The report on a network: what its page is given."""

import csv
from collections import Counter
from io import StringIO
from typing import Any

import numpy as np
import pandas as pd

from traitnet._core.errors import counted, log
from traitnet._core.parallel import Workers
from traitnet.experiments.notes import shown_scale
from traitnet.experiments.units import own_prior
from traitnet.inference.beliefs import MEAN, VARIANCE
from traitnet.io.results import delimited
from traitnet.network.edges import edge_table
from traitnet.network.network import Network
from traitnet.plotting.diagram.diagram import DETAIL_SIZE, LEADING, NAME_SIZE, Mark
from traitnet.plotting.diagram.symbols import CUT_KEY, LOOKS, shape_keys, state_keys
from traitnet.plotting.parts.colours import Scale
from traitnet.plotting.parts.focus import moved_most
from traitnet.plotting.parts.labels import JSI, network_title, state_text
from traitnet.reports.drawing import PageDiagram, legend, look
from traitnet.reports.page import Facts, flattened, packed, page
from traitnet.reports.sliders import SHADES, Choices, Slider, chosen_sources, slider, with_members
from traitnet.version import __version__

MOST_SLIDER_BYTES = 26_000_000
_WHOLE, _CLOSE_UP = 40, 30  # a network of more nodes than the first has views of the second
_SCRIPTS = ("shapes", "viewport", "graph", "legend", "answers", "tables", "downloads", "network")

_Task = tuple[str, bool]  # a source, and whether it is set


def network_page(network: Network, file: str | None, choices: Choices, workers: Workers) -> str:
    sources = chosen_sources(network, choices.sources)
    tasks = [(name, intervene) for name in sources for intervene in (False, True)]
    asked = with_members(network, len(tasks), choices.members)
    before = own_prior(asked, choices.budget).moments[:, :, 0]
    found = workers.map(slider, (asked, choices), tasks, "Answering for each slider")
    sliders, drawing = dict(zip(tasks, found, strict=True)), PageDiagram(network)
    limits = _limits(network, asked, len(sources))
    for limit in limits:
        log.info(limit)

    causes = {parent for node in network.nodes if node.has_liability for parent in node.parents}

    def influence(name: str) -> tuple[bool, bool, float]:
        """The page opens on a trait that moves much, and above all an outcome."""
        moved = sliders[name, False].responders
        return not network[name].states, name in causes, sum(moved.values())

    content = {
        "nodes": _nodes(drawing),
        "lines": _slots(network) | {"before": before[MEAN], "var_before": before[VARIANCE]},
        "edges": _edges(drawing),
        "whole": drawing.whole(),
        "sources": [network.index(name) for name in sources],
        "opening": network.index(max(sources, key=influence)),
        "sliders": _packed(sliders, drawing),
        "limits": limits,
        "style": _style(drawing),
    }
    title = network_title(network)
    lead = "Choose a node and drag its slider to see what the model expects of all the others."
    return page("network", title, lead, _SCRIPTS, content, _facts(network, file, choices))


def _packed(sliders: dict[_Task, Slider], drawing: PageDiagram) -> list[str]:
    """With fewer stops on each slider if the file would be too large to send."""
    network, near = drawing.network, {}
    if len(network.nodes) > _WHOLE:
        for (name, intervene), answers in sliders.items():
            names = moved_most(network, [name], [name] * intervene, answers.responders)
            near[name, intervene] = drawing.part(names[:_CLOSE_UP])

    def pack(stride: int) -> list[str]:
        return [packed(s.content(stride) | {"near": near.get(t)}) for t, s in sliders.items()]

    # A number that changes takes more than two bytes, so strides that cannot fit are not tried.
    changing = sum(
        np.count_nonzero(abs(np.diff(cells, axis=0)) > 0)
        for s in sliders.values()
        for cells in s.columns.values()
    )
    for stride in (1, 2, 3):
        if changing / stride < MOST_SLIDER_BYTES / 2:
            texts = pack(stride)
            if sum(map(len, texts)) <= MOST_SLIDER_BYTES:
                return texts
    return pack(5)


def _nodes(drawing: PageDiagram) -> list[dict[str, Any]]:
    network = drawing.network
    return [
        drawing.node(node.name)
        | {
            "name": node.name,
            "role": node.role,
            "states": node.states,
            "stateLabels": [state_text(state) for state in node.states],
            "outcome": node.has_liability,
            "scale": shown_scale(node),
            "firstLine": first,
            "note": network.twin_note([node.name]),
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
    return [
        {str(column): cell for column, cell in row.items()}
        | {"from": network.index(edge[0]), "to": network.index(edge[1])}
        | {"stroke": drawing.strokes[edge]}
        for edge, row in zip(network.edges, rows, strict=True)
    ]


def _style(drawing: PageDiagram) -> dict[str, Any]:
    nodes, places = drawing.network.nodes, np.linspace(-1, 1, 2 * SHADES + 1)
    looks = legend([(mark, text) for text, mark in LOOKS.items()])
    return {
        "type": {"name": NAME_SIZE, "detail": DETAIL_SIZE, "leading": LEADING},
        "shades": [look(Mark(fill=Scale(1).colour(place * abs(place)))) for place in places],
        "scaleName": JSI,
        "looks": dict(zip(("given", "do", "separated", "unsettled"), looks, strict=True)),
        "cut": legend([CUT_KEY])[0],
        "roleKeys": legend(shape_keys(nodes, filled=True)),
        "shapeKeys": legend(shape_keys(nodes, filled=False)),
        "edgeKeys": legend(drawing.edge_keys),
        "stateKeys": legend(state_keys(nodes)),
    }


def _limits(network: Network, asked: Network, sources: int) -> list[str]:
    limits = []
    if sources < len(network.nodes):
        limits.append(
            f"There are sliders for {sources:,} of the {len(network.nodes):,} nodes. "
            "Choose others with --sources."
        )
    if network.ensemble:
        everyone = len(network.ensemble.members)
        used = len(asked.ensemble.members) if asked.ensemble else 0
        if used < everyone:
            limits.append(
                f"Intervals and agreement use {used:,} of the ensemble's {everyone:,} networks, so "
                f"they can differ from those of `traitnet perturb`. --members {everyone} uses all."
            )
    return limits


def _facts(network: Network, file: str | None, choices: Choices) -> Facts:
    made = dict(network.provenance)
    individuals, version = made.pop("individuals", None), made.pop("version", None)
    if isinstance(chains := made.pop("mcmc", None), dict):
        made["mcmc"] = {key: value for key, value in chains.items() if key != "traces"}
    settings = made.pop("settings", {})
    roles, ensemble = Counter(node.role for node in network.nodes), network.ensemble
    data = {
        "model file": file,
        "individuals": individuals or "not recorded in the model",
        "nodes": [counted(count, role) for role, count in roles.items()],
        "ensemble": f"{len(ensemble.members):,} networks ({ensemble.kind})" if ensemble else "none",
    }
    report = {
        "model made by": f"traitnet {version}" if version else "not recorded in the model",
        "report made by": f"traitnet {__version__}",
        "sliders": f"about {choices.sd:g} SDs each side of the mean",
        "memory for exact answers": f"{choices.budget.memory / 2**20:,.6g} MB",
        "draws": choices.budget.draws,
        "seed": choices.budget.seed,
        "individuals' data": "none is in this file",
    }
    return {
        "Data": flattened(data | made),
        "Settings": flattened(settings if isinstance(settings, dict) else {"settings": settings}),
        "This report": flattened(report),
    }
