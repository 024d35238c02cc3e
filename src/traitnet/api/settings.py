"""From the options of a call to the settings and inputs of the inner layers."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, Any, TypeVar, cast

from traitnet._core.errors import InputError, listing
from traitnet._core.names import as_list, matcher, matching, separated
from traitnet._core.options import defaults
from traitnet.api.options import BudgetOptions, Data, Model
from traitnet.io.options import ReadOptions

if TYPE_CHECKING:
    from traitnet._core.parallel import Workers
    from traitnet.data.dataset import Dataset, Variable
    from traitnet.inference.engine import Budget
    from traitnet.network.network import Network

Options = Mapping[str, Any]
Settings = TypeVar("Settings")

_ROLES = {"genotypes": "genotype", "covariates": "covariate", "outcome": "outcome"}


def stated(arguments: Options) -> dict[str, Any]:
    """From a function's `locals()`, its named arguments and `**options` that are not None."""
    merged = {**arguments, **arguments.get("options", {})}
    return {name: value for name, value in merged.items() if value is not None}


def among(options: Options, group: type) -> Any:
    return {name: value for name, value in options.items() if name in group.__annotations__}


def settings(kind: type[Settings], options: Options, /, **others: Any) -> Settings:
    """A dataclass in which each field takes the option of its name, unless `others` has it."""
    names = {field.name for field in fields(cast(Any, kind))}
    return kind(**{name: options[name] for name in names & options.keys()} | others)


def workers(options: Options) -> "Workers":
    from traitnet._core.parallel import Workers

    return settings(Workers, options)


def budget(options: Options) -> "Budget":
    from traitnet.inference.engine import Budget, parse_memory

    memory = options.get("memory", defaults(BudgetOptions)["memory"])
    return settings(Budget, options, memory=parse_memory(memory))


def as_network(model: Model) -> "Network":
    from traitnet.io.networks.formats import load
    from traitnet.network.network import Network

    if not isinstance(model, Network | str | os.PathLike):
        raise InputError(
            f"A model is a Network or a file name, not a {type(model).__name__}. `learn` makes one."
        )
    return model if isinstance(model, Network) else load(model)


def dataset(data: Sequence[Data], options: Options, like: Sequence["Variable"] = ()) -> "Dataset":
    from traitnet.io.study.read import read

    return read(*data, like=like, **among(options, ReadOptions))


def new_individuals(
    network: "Network", data: Sequence[Data], options: Options, target: str | None = None
) -> "Dataset":
    """The model's variables, other than the target, read as the model has them.

    With a target, the polygenic scores come too.
    """
    from traitnet.data.dataset import Variable
    from traitnet.data.scores import MarkerScores, polygenic_name
    from traitnet.genetics.scores import markers_behind, with_scores
    from traitnet.io.study.read import read_for

    _check_roles(network.variables, options, target)
    wanted = [variable for variable in network.variables if variable.name != target]
    scores, extra = list(network.scores), []
    if target and network.polygenic and (polygenic := network.polygenic.scores):
        weights = {polygenic_name(trait): x for trait, x in polygenic.weights.items()}
        scores, extra = (
            [*scores, MarkerScores(polygenic.markers, weights)],
            [*map(Variable, weights)],
        )
    markers = markers_behind(scores, network.names)
    spare = {marker.name for marker in markers}
    found = read_for([*wanted, *markers], *data, spare=spare, **among(options, ReadOptions))
    dropped = matcher(as_list(options.get("drop")))
    found = with_scores(found, scores, [v for v in wanted if not dropped(v.name)] + extra)
    kept = {*network.names, *(variable.name for variable in extra)}
    return found.keep(i for name, i in found.names.items() if name in kept)


def _check_roles(variables: Sequence["Variable"], options: Options, target: str | None) -> None:
    """A model fixes roles, types and cases. Options may repeat these, but cannot change them."""
    from traitnet.io.study.ordered import as_given, orders_by_name

    by_name = {variable.name: variable for variable in variables}
    for option in [x for x in (*_ROLES, "discrete", "continuous", "traits") if options.get(x)]:
        words = as_list(options[option])
        words = [word for word in words if word in by_name or not os.path.isfile(word)]  # noqa: PTH113
        named = matching(words, by_name, "node", f"the model, as --{option} asks")
        if option == "traits":
            kept = {*named, target}
            left = [v.name for v in variables if v.role == "trait" and v.name not in kept]
            if words and left:
                raise InputError(f"--traits cannot narrow a model. Name {listing(left)} in --drop.")
            continue
        for variable in map(by_name.__getitem__, named):
            kind = "discrete" if variable.discrete else "continuous"
            either = option not in _ROLES and variable.transform is not None
            if not either and _ROLES.get(option, option) not in (variable.role, kind):
                raise InputError(
                    f"--{option} cannot change the model, in which {variable.name} is a {kind} "
                    f"{variable.role}. Leave it out, or learn the model again with it."
                )
    for name, order in orders_by_name(among(options, ReadOptions), by_name, "the model").items():
        variable = by_name[name]
        possible = variable.has_liability or (variable.discrete and variable.role == "covariate")
        if not possible or (order and as_given(variable, order) != variable.states):
            form = " < ".join(variable.states) if variable.has_liability else "not ordered"
            raise InputError(
                f"--ordered cannot change the model, in which {name} is {form}. Leave it out, or "
                "learn the model again with it."
            )
    cases = [(v.name, v.states[-1]) for v in variables if v.role == "outcome"]
    spellings = {word for name, case in cases for word in (case, f"{name}={case}")}
    if other := set(separated(as_list(options.get("case")), spellings)) - spellings:
        raise InputError(
            f"--case is {min(other)}, but the model has fixed its cases: "
            f"{listing(map('='.join, cases)) or 'none'}. Leave it out."
        )
