"""From the options of `learn`, `fit` and `recovery` to a Recipe, and to the data that it is for."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from traitnet._core.errors import InputError, counted, listing, log
from traitnet._core.names import as_list
from traitnet.api.scales import on_model_scales
from traitnet.api.settings import dataset, settings
from traitnet.data.dataset import Dataset, Variable
from traitnet.genetics import cases
from traitnet.io.networks.structure_tables import Suggested
from traitnet.io.networks.structures import read_edge_values, read_structure
from traitnet.io.study.sources import Sources, flattened
from traitnet.learning.options import DEFAULTS
from traitnet.learning.recipe import Recipe
from traitnet.learning.scores.score import Score
from traitnet.learning.search.methods import Search
from traitnet.network.constraints import Constraints
from traitnet.network.network import Network
from traitnet.network.structure import Edge

_LEVELS = 21  # of a range of significance levels


def modelled(
    make: Callable[[Dataset], Network],
    sources: Sequence[Sources],
    options: Mapping[str, Any],
    automatic: bool = True,
    like: Sequence[Variable] = (),
) -> Network:
    """The network that `make` gives for the data on their scales, with its limits and sources."""
    data = dataset(sources, options, like)
    _check_options(data, options)
    data, limits = on_model_scales(data, options, automatic)
    network = make(data)
    limits = {n.name: limits[n.name] for n in network.nodes if n.name in limits and not n.states}
    files = [Path(x).name for x in flattened(sources) if isinstance(x, str | os.PathLike)]
    provenance = {"data": files, **network.provenance} if files else network.provenance
    markers = (node.name for node in network.nodes if node.role == "genotype")
    loci = {name: data.genome.loci[name] for name in markers if name in data.genome.loci}
    return replace(network, limits=limits, loci=loci, provenance=provenance)


def _check_options(data: Dataset, options: Mapping[str, Any]) -> None:
    """Refuse an option that could do nothing with these data."""
    for variable in data.variables if options.get("prevalence") is not None else ():
        if variable.role == "outcome" and variable.case_guessed:
            raise InputError(
                f"--prevalence is the share of cases, but the values of {variable.name} do not "
                f"tell which is the case. {cases.way_out(variable)}"
            )
    if options.get("adjust") and all(v.role != "covariate" for v in data.variables):
        raise InputError(
            "--adjust is for covariates, and there is none. Name some in --covariates."
        )
    for_genotypes = {
        "--max-genotype-parents": "max_genotype_parents" in options,
        "--no-genotype-edges": options.get("no_genotype_edges"),
        "`--local dosage`": options.get("local") == "dosage",
    }
    for flag, given in for_genotypes.items():
        if given and all(v.role != "genotype" for v in data.variables):
            raise InputError(
                f"{flag} is for genotypes, and there is none. Name some in --genotypes."
            )
    if options.get("local") == "full" and all(v.tabled for v in data.variables):
        raise InputError("--local is for continuous traits, and the data have none.")


def recipe_from(options: Mapping[str, Any]) -> Recipe:
    options = {**DEFAULTS, **options}
    if options.get("discretise") is not None and options["local"] != DEFAULTS["local"]:
        raise InputError("--local is for continuous traits, and --discretise leaves none.")
    odds = options.get("edge_odds", {})
    return settings(
        Recipe,
        options,
        score=settings(Score, options, name=options["score"]),
        search=settings(Search, options),
        constraints=settings(
            Constraints,
            options,
            required=_edges(options.get("require", ()), required=True),
            forbidden=_edges(options.get("forbid", ()), required=False),
            tiers=[as_list(tier) for tier in _several(options.get("tier", ()))],
            genotype_edges=not options.get("no_genotype_edges"),
            use_roles=not options.get("unconstrained"),
        ),
        edge_odds=odds if isinstance(odds, Mapping) else read_edge_values(odds, "odds"),
        alphas=_levels(options["alpha"]),
    )


def for_names(recipe: Recipe, names: Collection[str]) -> Recipe:
    """Without the pairs of `mediate` that are not both among these."""
    if not isinstance(recipe.edge_odds, Suggested):
        return recipe
    odds = {edge: x for edge, x in recipe.edge_odds.items() if all(end in names for end in edge)}
    log.info("--edge-odds has %s among these traits.", counted(len(odds), "pair"))
    return replace(recipe, edge_odds=odds)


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
    for level in _several(alpha):
        try:
            low, *high = map(float, str(level).split(":", 1))
            levels += (
                np.geomspace(low, high[0], _LEVELS).tolist()
                if high and min(low, *high) > 0
                else [low, *high]
            )
        except ValueError:
            raise InputError(
                f"--alpha is {level!r}. Give a level, or a range such as 0.001:0.1."
            ) from None
    return tuple(levels)
