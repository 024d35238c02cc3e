"""The options of `learn`, `fit` and `recovery`, and the files that they name."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict, cast

import numpy as np

from traitnet._core.errors import InputError, listing, unknown
from traitnet._core.names import Names, as_list, matching
from traitnet._core.parallel import WorkerOptions, Workers
from traitnet.data import cases
from traitnet.data.dataset import Dataset
from traitnet.data.rescale import rescaled
from traitnet.io.networks.structures import StructureSource, read_edge_values, read_structure
from traitnet.io.options import ReadOptions, TableSource
from traitnet.learning.recipe import Recipe
from traitnet.learning.scores.score import Local, Score, ScoreName
from traitnet.learning.search.methods import Method, Search
from traitnet.network.constraints import Constraints
from traitnet.network.structure import Edge

_LEVELS = 21  # of a range of significance levels


class _ModelOptions(TypedDict, total=False):
    local: Local
    prior: float
    score: ScoreName
    penalty: float
    iss: float
    seed: int


class RecipeOptions(_ModelOptions, total=False):
    method: Method
    restarts: int
    width: int
    bootstrap: int
    cutoff: float
    alpha: float | str | Sequence[float | str]
    test: Literal["mi", "x2", "zf", "cor"]
    members: int
    chains: int
    steps: int
    require: StructureSource | Sequence[StructureSource]
    forbid: StructureSource | Sequence[StructureSource]
    edge_odds: TableSource | Mapping[Edge, float]
    tier: Sequence[Names]
    max_parents: int
    max_genotype_parents: int
    adjust: bool
    no_genotype_edges: bool
    unconstrained: bool


class FitOptions(ReadOptions, _ModelOptions, total=False):
    log: Names
    rank_normal: Names
    discretise: int
    prevalence: float


class RecoveryOptions(RecipeOptions, WorkerOptions, total=False):
    pass


class LearnOptions(FitOptions, RecoveryOptions, total=False):
    pcs: int


def split(options: Mapping[str, Any], kind: type) -> tuple[ReadOptions, Workers, dict[str, Any]]:
    """The options for reading, the workers, and the rest. None stands for the default."""
    known = kind.__annotations__
    for name in options:
        if name not in known:
            raise unknown("option", name, known)
    given = {name: value for name, value in options.items() if value is not None}
    reading, working = (
        {name: given.pop(name) for name in group.__annotations__ if name in given}
        for group in (ReadOptions, WorkerOptions)
    )
    return cast(ReadOptions, reading), Workers(**working), given


def prepared(data: Dataset, options: Mapping[str, Any]) -> Dataset:
    def columns(option: str) -> set[int]:
        patterns, place = _several(options.get(option, ())), "--" + option.replace("_", "-")
        if patterns and options.get("discretise") is not None:
            raise InputError(
                f"{place} does nothing beside --discretise, as quantiles are the same on any "
                "scale. Leave one out."
            )
        named = matching(patterns, data.names, place=f"the data, as {place} asks")
        found = set(map(data.index, named))
        if found and all(data.variables[i].discrete for i in found):
            raise InputError(f"{place} is for continuous columns, and {listing(patterns)} is not.")
        return found

    for variable in data.variables if options.get("prevalence") is not None else ():
        if variable.role == "outcome" and cases.is_guessed(variable):
            raise InputError(
                f"--prevalence is the share of cases, but the values of {variable.name} do not "
                f"tell which is the case. {cases.way_out(variable)}"
            )
    return rescaled(data, columns("log"), columns("rank_normal"), options.get("discretise"))


def recipe_from(options: Mapping[str, Any]) -> Recipe:
    def pick(*names: str) -> dict[str, Any]:
        return {name: options[name] for name in names if name in options}

    odds = options.get("edge_odds", {})
    return Recipe(
        Score(options.get("score", Score.name), **pick("penalty", "iss", "local")),
        Search(**pick("method", "restarts", "width")),
        Constraints(
            _edges(options.get("require", ()), required=True),
            _edges(options.get("forbid", ()), required=False),
            [as_list(tier) for tier in _several(options.get("tier", ()))],
            genotype_edges=not options.get("no_genotype_edges"),
            use_roles=not options.get("unconstrained"),
            **pick("max_parents", "max_genotype_parents", "adjust"),
        ),
        odds if isinstance(odds, Mapping) else read_edge_values(odds, "odds"),
        alphas=_levels(options.get("alpha", Recipe.alphas)),
        **pick("prevalence", "pcs"),
        **pick("prior", "bootstrap", "cutoff", "test", "members", "chains", "steps", "seed"),
    )


def _several(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple | set | np.ndarray) else [value]


def _edges(sources: Any, required: bool) -> list[Edge]:
    """From tables and models, from pairs, and from text such as `A->B`."""
    edges: list[Edge] = []
    for source in _several(sources):
        if isinstance(source, str) and "->" in source and not Path(source).exists():
            parent, _, child = source.partition("->")
            source = (parent.strip(), child.strip())
        is_pair = isinstance(source, tuple | list) and all(isinstance(end, str) for end in source)
        structure = read_structure(
            [source] if is_pair and source else source, merge_opposites=False
        )
        if required and structure.undirected:
            open_edges = listing(f"{one} - {other}" for one, other in sorted(structure.undirected))
            raise InputError(
                f"A required edge needs a direction, and these have none: {open_edges}."
            )
        edges += [
            *structure.edges,
            *((child, parent) for parent, child in sorted(structure.undirected)),
        ]
    return edges


def _levels(alpha: Any) -> tuple[float, ...]:
    levels: list[float] = []
    for given in _several(alpha):
        try:
            low, *high = map(float, str(given).split(":", 1))
            levels += (
                np.geomspace(low, high[0], _LEVELS).tolist()
                if high and min(low, *high) > 0
                else [low, *high]
            )
        except ValueError:
            raise InputError(
                f"--alpha is {given!r}. Give a level, or a range such as 0.001:0.1."
            ) from None
    return tuple(levels)
