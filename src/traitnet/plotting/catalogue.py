"""The function that draws each kind of figure. Importing this loads Matplotlib."""

from collections.abc import Callable
from functools import partial
from typing import Any

from traitnet.plotting import (
    belief,
    effect,
    founders,
    genes,
    junction,
    network,
    patients,
    ranked,
    recovery,
    scan,
    screen,
    traces,
)
from traitnet.plotting.mediation import candidates, hotspots
from traitnet.plotting.parts.canvas import Canvas
from traitnet.plotting.parts.focus import Focus
from traitnet.plotting.sweep import bands, curves, grid

_TREE = {"junction-tree": junction.cliques, "moral": junction.moral}
# By subject and kind, as in `kinds.KINDS`.
FIGURES: dict[str, dict[str, Callable[[Any, Canvas, Focus], None]]] = {
    "network": {"network": network.network, **_TREE, "traces": traces.traces},
    "effect": {"network": effect.on_network, "ranked": ranked.ranked, "belief": belief.belief},
    "sweep": {"curves": curves.curves, "change": bands.change, "states": bands.states},
    "grid": {"heatmap": grid.heatmap, "surface": grid.surface, "states": grid.states},
    "screen": {"heatmap": screen.heatmap},
    "junctiontree": {**_TREE},
    "recovery": {"curves": recovery.curves, "edges": recovery.edges},
    "scan": {"lod": scan.lod, "peaks": scan.peaks, "founders": founders.effects},
    "mediation": {"given": candidates.given},
    "drivers": {"hotspots": hotspots.hotspots},
    "generanking": {
        "posterior": genes.posterior,
        "patients": patients.hits_by_patient,
        "named-patients": partial(patients.hits_by_patient, ids=True),
    },
}
