"""The roles, types and orders that a model gives to the columns that it is fitted to again."""

from collections.abc import Mapping, Sequence

from traitnet.data.cells import Entry
from traitnet.data.dataset import Variable
from traitnet.io.options import Order
from traitnet.io.study.loading import Loaded

_OPTIONS = {"genotype": "genotypes", "covariate": "covariates", "outcome": "outcome"}


def carry(
    model: Sequence[Variable], inputs: Sequence[Loaded], claims: Mapping[str, dict[str, int]]
) -> dict[str, Variable]:
    """Add to the options' claims what they and the files leave open. Returns those given a type."""
    columns = {
        entry.variable.name
        for loaded in inputs
        for entry in loaded.entries
        if not (entry.variable.role_known or entry.variable.name in loaded.part.saved)
    }
    typed = {}
    for variable in (variable for variable in model if variable.name in columns):
        name, role = variable.name, _OPTIONS.get(variable.role)
        said = {option for option, named in claims.items() if name in named}
        rivals = {*_OPTIONS.values(), "traits", "ordered"}
        if role == "outcome":
            rivals.add("continuous")
        if role and not said & rivals:
            claims[role][name] = 0
        retyped = said & {"discrete", "continuous", "ordered", "genotypes"}
        if retyped or role == "genotypes" or (variable.transform and variable.discrete):
            continue
        kind = "discrete" if variable.discrete else "continuous"
        claims["ordered" if variable.ordered else kind][name] = 0
        typed[name] = variable
    return typed


def carried_orders(typed: Mapping[str, Variable], entries: Sequence[Entry]) -> dict[str, Order]:
    """The model's order of each grade or outcome, unless the data have states that it lacks."""
    return {
        known.name: known.states
        for variable, *_ in entries
        if (known := typed.get(variable.name))
        and known.has_liability
        and (known.ordered or variable.role == "outcome")
        and {*variable.states} <= {*known.states}
    }
