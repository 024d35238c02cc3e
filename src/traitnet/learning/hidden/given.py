"""A model's hidden causes, fitted again along with its edges."""

from collections.abc import Sequence
from dataclasses import replace

from traitnet._core.arrays import Floats
from traitnet._core.streams import random_stream
from traitnet.data.dataset import Variable
from traitnet.learning.completion import completed
from traitnet.learning.hidden.carried import carried_scores
from traitnet.learning.hidden.explanation import Explanation, Extended
from traitnet.learning.hidden.factors import first_factors
from traitnet.learning.recipe import Recipe
from traitnet.learning.structure import problem_of
from traitnet.network.graph import Parents
from traitnet.network.structure import Structure


def with_hidden_causes(
    structure: Structure,
    variables: Sequence[Variable],
    matrix: Floats,
    dag: Parents,
    recipe: Recipe,
) -> Extended:
    problem, random = (
        problem_of(variables, matrix, recipe),
        random_stream(recipe.seed, "given causes"),
    )
    if not problem.observed.all():
        problem = completed(problem, recipe.fitting, random)[0]
    factors = carried_scores(problem)
    if structure.factors and factors is None:
        factors = first_factors(problem, dag, structure.factors, random)
    places = {variable.name: i for i, variable in enumerate(variables)}
    pairs = [(places[first], places[second]) for first, second in structure.confounded]
    found = Explanation(dag, factors, pairs)
    return Extended(
        found, replace(problem, factors=factors), variables, matrix, random, problem.weights, True
    )
