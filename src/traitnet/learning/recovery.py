"""Would a study of this size find this network?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from traitnet._core.errors import InputError, require_range, require_whole
from traitnet._core.parallel import Workers
from traitnet._core.streams import random_stream
from traitnet.data.display import Displayed
from traitnet.inference.evidence import Evidence
from traitnet.inference.sampling.ancestral import MOST_CELLS, draw_individuals
from traitnet.learning.assessment import compare
from traitnet.learning.learn import FEWEST_INDIVIDUALS, MOST_NODES
from traitnet.learning.recipe import Recipe
from traitnet.learning.structure import find_structure, problem_of
from traitnet.network.network import Network
from traitnet.network.structure import Structure


@dataclass(frozen=True, eq=False, repr=False)
class Recovery(Displayed):
    """What `recovery` found. `table` has the mean figures for each size of study."""

    network: Network
    studies: Sequence[tuple[int, Structure]]  # each one's size, and what was learned from it

    title = "Recovery by size of study"

    @cached_property
    def runs(self) -> pd.DataFrame:
        """One row for each simulated study."""
        truth = replace(self.network.structure, undirected=frozenset())
        runs = pd.concat([compare(found, truth) for _, found in self.studies], ignore_index=True)
        runs.insert(0, "samples", [size for size, _ in self.studies])
        return runs

    @cached_property
    def table(self) -> pd.DataFrame:
        by_size = self.runs.groupby("samples")
        spreads = by_size[["precision", "recall", "shd"]].std().add_suffix("_sd")
        return by_size.mean().join(spreads).reset_index()

    @cached_property
    def edges(self) -> pd.DataFrame:
        """For each size and true edge, the share of the studies that link its two nodes."""
        links = [(size, set(map(frozenset, found.edges))) for size, found in self.studies]
        rows = [
            (size, *edge, frozenset(edge) in pairs)
            for size, pairs in links
            for edge in self.network.edges
        ]
        table = pd.DataFrame(rows, columns=["samples", "from", "to", "found"])
        return table.groupby(["samples", "from", "to"], sort=False).mean().reset_index()


def as_learned(network: Network, options: dict[str, Any]) -> dict[str, Any]:
    """Unless told otherwise, use the model's own score and kind of local model."""
    settings = network.provenance.get("settings")
    score = settings.get("score") if isinstance(settings, dict) else None
    score = score if isinstance(score, dict) else {}
    switches = any(getattr(node, "discrete_parents", None) for node in network.nodes)
    defaults = {"local": score.get("local", "full" if switches else "additive")}
    if "score" not in options and "name" in score:
        defaults |= {"score": score["name"]} | {
            k: score[k] for k in ("penalty", "iss") if k in score
        }
    return defaults | options


def recovery(
    network: Network, sizes: Sequence[int], replicates: int, recipe: Recipe, workers: Workers
) -> Recovery:
    if not sizes:
        raise InputError("Give the sizes of study to try in --samples, such as 100, 200 and 500.")
    if recipe.bootstrap and recipe.cutoff is None:
        raise InputError(
            "--bootstrap changes the edges that are found only with --cutoff. Add that, or leave "
            "it out."
        )
    require_range("The number of nodes", len(network.nodes), 1, MOST_NODES)
    require_whole("--replicates", replicates, 1, 10_000)
    for size in sizes:
        require_whole("--samples", size, FEWEST_INDIVIDUALS, MOST_CELLS // 10 // len(network.nodes))
    tasks = [(size, number) for size in sorted(set(sizes)) for number in range(replicates)]
    found = workers.map(
        _study, (Network(network.nodes, hidden=network.hidden), recipe), tasks, "Simulating studies"
    )
    return Recovery(network, [(size, graph) for (size, _), graph in zip(tasks, found, strict=True)])


def _study(job: tuple[Network, Recipe], task: tuple[int, int]) -> Structure:
    network, recipe = job
    random = random_stream(recipe.seed, "recovery", *task)
    seed = int(random.integers(2**62))
    # In the model's own order, ties between equivalent edges would fall the right way.
    order = random.permutation(len(network.nodes))
    everything = network.variables
    variables = [everything[i] for i in order]
    matrix = np.ascontiguousarray(draw_individuals(network, Evidence(), task[0], seed)[order])
    recipe = replace(recipe, seed=seed)
    dag = find_structure(problem_of(variables, matrix, recipe), recipe, Workers(1)).explanation.dag
    names = tuple(variable.name for variable in variables)
    edges = tuple((names[p], names[child]) for child, parents in enumerate(dag) for p in parents)
    return Structure(names, edges)
