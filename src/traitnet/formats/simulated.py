"""A simulated study as a folder of files, with the truth beside the data."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from traitnet.data.dataset import Dataset
from traitnet.errors import require_choice, unknown
from traitnet.experiments.predict import sample
from traitnet.files import PathLike, make_folder
from traitnet.formats.networks import save
from traitnet.formats.results import write_table
from traitnet.network.network import Network
from traitnet.simulation.cross import cross_network
from traitnet.simulation.panel import panel_network
from traitnet.simulation.tissue import tissue_network

_KINDS: dict[str, tuple[Callable[..., Network], int]] = {
    "cross": (cross_network, 300),
    "panel": (panel_network, 2000),
    "tissue": (tissue_network, 180),
}


class Study(NamedTuple):
    data: Dataset
    truth: Network


def simulate(
    kind: str,
    folder: PathLike | None = None,
    *,
    samples: int | None = None,
    seed: int = 0,
    **design: Any,
) -> Study:
    """Simulate a study. A folder gets data.csv, and the truth as truth.json and edges.csv."""
    require_choice("kind of study", kind, _KINDS)
    build, usual_size = _KINDS[kind]
    for option in design:
        if option not in (options := inspect.signature(build).parameters):
            raise unknown("option", option, options, f"a simulated {kind}")
    truth = build(seed=seed, **design)
    data = sample(truth, usual_size if samples is None else samples, None, seed)
    if folder is not None:
        make_folder(folder)
        write_table(data.to_frame().reset_index(), Path(folder, "data.csv"))
        save(truth, Path(folder, "truth.json"))
        save(truth.structure, Path(folder, "edges.csv"))
    return Study(data, truth)
