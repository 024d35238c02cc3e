"""A simulated study as a folder of files, with the truth beside the data."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from traitnet._core.errors import InputError, require_choice, unknown
from traitnet._core.files import PathLike, make_folder
from traitnet.experiments.sample import sample
from traitnet.io.networks.formats import save
from traitnet.io.results import write_table
from traitnet.network.network import Network
from traitnet.simulation.cross import cross_network
from traitnet.simulation.panel import panel_network
from traitnet.simulation.tissue import tissue_network

_NETWORKS: dict[str, tuple[Callable[..., Network], int]] = {
    "cross": (cross_network, 300),
    "panel": (panel_network, 2000),
    "tissue": (tissue_network, 180),
}


class Study(NamedTuple):
    data: Any  # a Dataset; for a cohort, its folder
    truth: Any  # a Network; for a cohort, a table of genes


def simulate(kind: str, folder: PathLike | None = None, *, seed: int = 0, **design: Any) -> Study:
    """Simulate a `cross`, a human `panel`, a `tissue` study or an exome `cohort`.

    A folder gets data.csv, and the true network as truth.json and edges.csv. A cohort must have a
    folder, for its several files.
    """
    require_choice("kind of study", kind, [*_NETWORKS, "cohort"])
    if kind == "cohort":
        from traitnet.io.cohort.simulated import write_simulated_cohort

        if folder is None:
            raise InputError("A simulated cohort is several files. Give a folder for them.")
        _check(kind, design, write_simulated_cohort)
        return Study(Path(folder), write_simulated_cohort(folder, seed=seed, **design))

    build, usual_size = _NETWORKS[kind]
    samples = design.pop("samples", usual_size)
    _check(kind, design, build)
    truth = build(seed=seed, **design)
    data = sample(truth, samples, None, seed)
    if folder is not None:
        make_folder(folder)
        write_table(data.to_frame().reset_index(), Path(folder, "data.csv"))
        save(truth, Path(folder, "truth.json"))
        save(truth.structure, Path(folder, "edges.csv"))
    return Study(data, truth)


def _check(kind: str, design: dict[str, Any], build: Callable[..., Any]) -> None:
    known = dict.fromkeys(["samples", *inspect.signature(build).parameters])
    for option in design.keys() - known:
        raise unknown("option", option, known, f"a simulated {kind}")
