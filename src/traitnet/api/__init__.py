"""The public functions, where paths and frames are accepted."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import numpy as np
import pandas as pd

from traitnet._core.errors import InputError, log
from traitnet._core.files import PathLike
from traitnet._core.parallel import WorkerOptions
from traitnet.api import gene_studies
from traitnet.api.gene_studies import Cohort, GeneOptions, GeneSource
from traitnet.api.recipes import (
    FitOptions,
    LearnOptions,
    RecoveryOptions,
    prepared,
    recipe_from,
    split,
)
from traitnet.api.reporting import report
from traitnet.api.scan_options import ScanOptions, SelectOptions
from traitnet.api.simulated import simulate
from traitnet.data.dataset import Dataset
from traitnet.experiments import perturb as perturbing
from traitnet.experiments import predict as predicting
from traitnet.experiments import sample as sampling
from traitnet.experiments import screen as screening
from traitnet.experiments import sweep as sweeping
from traitnet.experiments.findings import Findings
from traitnet.experiments.perturb import Effect
from traitnet.experiments.screen import Screen
from traitnet.experiments.sweep import Sweep
from traitnet.gene_model.ranking import GeneRanking
from traitnet.inference.engine import DEFAULT_MEMORY, Budget, parse_memory
from traitnet.inference.exact.junction import JunctionTree, strong_junction_tree
from traitnet.io.networks.formats import convert, load, save
from traitnet.io.networks.structures import StructureSource, read_structure
from traitnet.io.study.read import ReadOptions, Sources, inspect, read, read_for
from traitnet.io.study.sources import flattened
from traitnet.learning import assessment
from traitnet.learning import fit as fitting
from traitnet.learning import learn as learning
from traitnet.learning import recovery as recovering
from traitnet.learning.recovery import Recovery
from traitnet.mapping import scan as scanning
from traitnet.mapping import select as selection
from traitnet.mapping.scan import Scan
from traitnet.network.edges import blanket_table, edge_table
from traitnet.network.network import Network
from traitnet.plotting.plot import plot

__all__ = [
    "Cohort",
    "Dataset",
    "Effect",
    "GeneRanking",
    "InputError",
    "JunctionTree",
    "Network",
    "Recovery",
    "Scan",
    "Screen",
    "Sweep",
    "blanket",
    "compare",
    "convert",
    "edges",
    "fit",
    "heldout",
    "inspect",
    "junction_tree",
    "learn",
    "load",
    "perturb",
    "plot",
    "predict",
    "rank_genes",
    "read",
    "recovery",
    "report",
    "sample",
    "save",
    "scan",
    "screen",
    "select",
    "simulate",
    "sweep",
]

Model = Network | PathLike


def scan(*data: Sources, **options: Unpack[ScanOptions]) -> Scan:
    """Test every marker against every trait. `table` has each trait's peak on each chromosome."""
    reading, workers, own = split(options, ScanOptions)
    return scanning.scan(read(*data, **reading), scanning.Scanning(**own), workers)


def select(*data: Sources, target: str, **options: Unpack[SelectOptions]) -> Dataset:
    """Cut a genome-wide study down to the traits around a target, and their markers."""
    reading, workers, own = split(options, SelectOptions)
    choice = selection.Selecting(**own)
    return selection.select(read(*data, **reading), target, choice, workers)


def rank_genes(samples: GeneSource, **options: Unpack[GeneOptions]) -> GeneRanking:
    """Rank genes by the probability that their variants or expression explain who is a case."""
    return gene_studies.rank_genes(samples, options)


def learn(*data: Sources, **options: Unpack[LearnOptions]) -> Network:
    """Learn a network's structure and parameters. The options are listed in docs/learning.md."""
    reading, workers, own = split(options, LearnOptions)
    dataset = prepared(read(*data, **reading), own)
    return _made_from(data, learning.learn(dataset, recipe_from(own), workers))


def fit(data: Sources, structure: StructureSource, **options: Unpack[FitOptions]) -> Network:
    """Fit the parameters of a given structure: edges, an adjacency matrix or another model."""
    reading, _, own = split(options, FitOptions)
    edges, recipe = read_structure(structure), recipe_from(own)
    dataset = prepared(read(data, **reading), own)
    return _made_from([data], fitting.fit(dataset, edges, recipe))


def compare(found: StructureSource, truth: StructureSource) -> pd.DataFrame:
    """Precision and recall of the links, and the structural Hamming distance of the classes."""
    return assessment.compare(read_structure(found), read_structure(truth))


def heldout(
    model: Model,
    *data: Sources,
    memory: str | float = DEFAULT_MEMORY,
    draws: int | None = None,
    seed: int = 0,
    **reading: Unpack[ReadOptions],
) -> pd.DataFrame:
    """Each individual's log likelihood, for comparing models on data that they have not seen."""
    network = _network(model)
    individuals = read_for(network.variables, *data, **reading)
    return predicting.heldout(network, individuals, _budget(memory, draws, seed))


def recovery(
    model: Model,
    samples: int | Sequence[int],
    *,
    replicates: int = 20,
    **options: Unpack[RecoveryOptions],
) -> Recovery:
    """Draw studies of these sizes from the model, learn each again, and report what is found."""
    sizes = np.atleast_1d(samples).tolist()
    network, (_, workers, own) = _network(model), split(options, RecoveryOptions)
    own = recovering.as_learned(network, own)
    return recovering.recovery(network, sizes, replicates, recipe_from(own), workers)


def edges(model: Model, *, around: str | None = None) -> pd.DataFrame:
    """Each edge with its strength and support; with `around`, those of one Markov blanket."""
    return edge_table(_network(model), around)


def blanket(model: Model, target: str) -> pd.DataFrame:
    """The nodes of a Markov blanket, each with the share of the ensemble that has it there."""
    return blanket_table(_network(model), target)


def perturb(
    model: Model,
    given: Findings = None,
    do: Findings = None,
    *,
    memory: str | float = DEFAULT_MEMORY,
    draws: int | None = None,
    seed: int = 0,
) -> Effect:
    """Every node's belief before and after observing (`given`) or setting (`do`) some nodes.

    A finding is a state or a number, a pair (value, measurement SD), or a likelihood per state.
    Answers are exact unless their tables would pass `memory`; then discrete states are sampled.
    """
    effect = perturbing.perturb(_network(model), given, do, _budget(memory, draws, seed))
    _tell(effect.notes)
    return effect


def sweep(
    model: Model,
    *nodes: str | Sequence[str],
    sd: float = 2.0,
    points: int = 21,
    intervene: bool = False,
    given: Findings = None,
    do: Findings = None,
    memory: str | float = DEFAULT_MEMORY,
    draws: int | None = None,
    seed: int = 0,
) -> Sweep:
    """`perturb` at each value of one node, or on the grid of two.

    A continuous node takes `points` equal steps within `sd` prior SDs of its mean; a discrete
    one takes each of its states. `given` and `do` hold at every point.
    """
    budget = _budget(memory, draws, seed)
    names = [name for own in nodes for name in ([own] if isinstance(own, str) else own)]
    result = sweeping.sweep(_network(model), names, sd, points, intervene, given, do, budget)
    _tell(result.notes)
    return result


def screen(
    model: Model,
    *,
    sources: str | Sequence[str] | None = None,
    sd: float = 2.0,
    intervene: bool = False,
    memory: str | float = DEFAULT_MEMORY,
    draws: int | None = None,
    seed: int = 0,
    **working: Unpack[WorkerOptions],
) -> Screen:
    """Lower and raise each node in turn by `sd` prior SDs, or put it in each of its states."""
    chosen = [sources] if isinstance(sources, str) else sources
    budget = _budget(memory, draws, seed)
    result = screening.screen(
        _network(model), chosen, sd, intervene, budget, split(working, WorkerOptions)[1]
    )
    _tell(result.notes)
    return result


def predict(
    model: Model,
    *data: Sources,
    target: str,
    memory: str | float = DEFAULT_MEMORY,
    draws: int | None = None,
    seed: int = 0,
    **reading: Unpack[ReadOptions],
) -> pd.DataFrame:
    """For each individual, the probability of each state of `target`, or its mean and variance.

    All else that is known of the individual is evidence; the target's own column is not.
    """
    network = _network(model)
    network.index(target)
    others = [variable for variable in network.variables if variable.name != target]
    individuals = read_for(others, *data, **reading)
    return predicting.predict(network, individuals, target, _budget(memory, draws, seed))


def sample(model: Model, samples: int, *, do: Findings = None, seed: int = 0) -> Dataset:
    """Individuals drawn from the model, with some nodes set by `do`."""
    return sampling.sample(_network(model), samples, do, seed)


def junction_tree(model: Model) -> JunctionTree:
    """The strong junction tree: moral graph, fill-in edges, cliques, separators and root."""
    return strong_junction_tree(_network(model))


def _network(model: Model) -> Network:
    if not isinstance(model, Network | str | os.PathLike):
        raise InputError(
            f"A model is a Network or a file name, not a {type(model).__name__}. `learn` makes one."
        )
    return model if isinstance(model, Network) else load(model)


def _made_from(data: Sequence[Sources], network: Network) -> Network:
    """Record the names of the files, without their folders."""
    files = [
        Path(source).name for source in flattened(data) if isinstance(source, str | os.PathLike)
    ]
    return replace(network, provenance={"data": files, **network.provenance}) if files else network


def _budget(memory: str | float, draws: int | None, seed: int) -> Budget:
    return Budget(parse_memory(memory), draws, seed)


def _tell(notes: list[str]) -> None:
    for note in notes:
        log.warning(note)
