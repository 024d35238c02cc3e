"""From a problem to a graph, and an ensemble of others, by whichever method was chosen."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Floats, Ints
from traitnet._core.errors import require_range
from traitnet._core.names import matching
from traitnet._core.parallel import Workers
from traitnet._core.streams import random_stream
from traitnet.data.dataset import Variable
from traitnet.learning.completion import completed, redrawn
from traitnet.learning.confounding import linked_by_ancestry_alone
from traitnet.learning.ensembles import (
    Learn,
    Resamples,
    averaged_dag,
    member_weights,
    with_thin_edges_resampled,
)
from traitnet.learning.genome.mixed import MixedModel
from traitnet.learning.hidden.carried import carried_scores
from traitnet.learning.hidden.explanation import Explanation, explained
from traitnet.learning.hidden.factors import FEWEST_TRAITS, find_factors
from traitnet.learning.overlap import OverlapCheck
from traitnet.learning.parameters.liabilities import (
    as_population,
    as_quantities,
    liabilities_in,
    outcomes_in,
    population_weights,
)
from traitnet.learning.problem import Problem
from traitnet.learning.recipe import Recipe
from traitnet.learning.scores.score import outlier_costs
from traitnet.learning.search.loci import with_split_loci
from traitnet.learning.search.mcmc import Diagnostics, posterior_dags
from traitnet.learning.search.methods import default_restarts, run, run_on_resamples
from traitnet.learning.search.pc import pc_dag
from traitnet.learning.search.probit import ProbitCheck
from traitnet.network.constraints import Rules, rules_for
from traitnet.network.graph import Parents
from traitnet.network.structure import Edge

_MOST_BARRINGS = 4


class Found(NamedTuple):
    explanation: Explanation
    ensemble: Sequence[Parents] | Resamples
    diagnostics: Diagnostics | None
    problem: Problem  # with its gaps filled, as the ensemble saw them


def problem_of(
    variables: Sequence[Variable], matrix: Floats, recipe: Recipe, aside: Sequence[str] = ()
) -> Problem:
    weights, outcomes = (
        population_weights(variables, matrix, recipe.prevalence),
        outcomes_in(variables),
    )
    variables = as_quantities(variables, outcomes if len(outcomes) == 1 else ())  # if childless
    rules = rules_for(recipe.constraints, variables, aside)
    if any(variable.ancestry for variable in variables):
        rules.allowed[linked_by_ancestry_alone(variables, matrix) & ~rules.required] = False
    odds = _log_odds(recipe.edge_odds, [variable.name for variable in variables], aside)
    odds = odds - outlier_costs(variables, matrix, recipe.score)
    return Problem(variables, matrix, recipe.score, rules, odds, ~np.isnan(matrix), weights)


def find_structure(
    problem: Problem, recipe: Recipe, workers: Workers, mixed: MixedModel | None = None
) -> Found:
    start, seed, kind, drawn, best = None, recipe.seed, recipe.kind, problem, None
    if not problem.observed.all():
        problem, start = completed(problem, recipe.fitting, random_stream(seed, "completion"))
        drawn = problem
        if kind in ("bootstrap", "mcmc"):
            drawn = redrawn(problem, start, recipe.fitting, random_stream(seed, "imputations"))
    if mixed and kind in ("bootstrap", "mcmc"):
        drawn = mixed.doubted(drawn, random_stream(seed, "kinship"))
    if carried := carried_scores(problem):
        problem, drawn = (replace(each, factors=carried) for each in (problem, drawn))
    elif recipe.hidden or (recipe.seeks_hidden and len(problem.traits) >= FEWEST_TRAITS):
        searched = _as_searched(problem, recipe)
        best = find_dag(searched, recipe, start)
        if found := find_factors(searched, best, recipe.hidden, random_stream(seed, "factors")):
            (factors, start), best = found, None
            problem, drawn = (replace(each, factors=factors) for each in (problem, drawn))
    ordered, by_tests = liabilities_in(problem.variables), recipe.search.method == "pc"
    if ordered and (kind or by_tests):
        rules = without_spurious_links(_as_searched(problem, recipe), recipe, start)
        if rules is not problem.rules:
            problem, drawn = (replace(each, rules=rules) for each in (problem, drawn))
            start = start and [[p for p in x if rules.allowed[c, p]] for c, x in enumerate(start)]
            best = None
    searched, resampled = (_as_searched(each, recipe) for each in (problem, drawn))

    dags, diagnostics, pending = list[Parents](), None, None
    if kind == "mcmc":
        dags, diagnostics = posterior_dags(
            searched, recipe.members, recipe.chains, recipe.steps, seed, workers
        )
        dags = with_thin_edges_resampled(dags, searched, seed)
    elif kind == "pc":
        dags = workers.map(_pc_at_level, (searched, recipe), sorted(recipe.alphas), "Testing")
    elif kind == "bootstrap":
        pending = Resamples(resampled, partial(_resample_learner, recipe), recipe.bootstrap, seed)
        if recipe.cutoff or ordered:  # probits are best fitted for all members at once
            dags, pending = pending.dags(workers), None
    if kind and recipe.prevalence:  # the search saw too few cases to find the outcome's parents
        weights = (member_weights(kind, problem, seed, number) for number in range(len(dags)))
        dags = list(map(partial(_with_outcome_parents, problem), dags, weights))

    dag: Parents
    if recipe.cutoff or kind == "mcmc":
        dag = averaged_dag(dags, problem.rules, recipe.cutoff or 0.5)
        dag = with_split_loci(dag, dags, problem, recipe.cutoff or 0.5)
    elif kind == "pc":
        dag = dags[len(dags) // 2]
    else:
        dag = best or find_dag(searched, recipe, start)
        if ordered and not by_tests:
            dag = ProbitCheck(searched).sparsest(dag, random_stream(seed, "grades"))
        if recipe.prevalence:
            dag = _with_outcome_parents(problem, dag)
    population = np.tile(problem.weights, problem.copies) if recipe.prevalence else None
    problem = problem.for_confounders()
    explanation = explained(problem, dag, population) if recipe.seeks_hidden else Explanation(dag)
    return Found(
        explanation,
        pending or dags,
        diagnostics,
        replace(drawn.for_confounders(), factors=explanation.factors),
    )


def _as_searched(problem: Problem, recipe: Recipe) -> Problem:
    if not recipe.prevalence:
        return problem
    return as_population(problem, random_stream(recipe.seed, "population"))


def _with_outcome_parents(problem: Problem, dag: Parents, weights: Floats | None = None) -> Parents:
    return ProbitCheck(problem, weights).with_parents(outcomes_in(problem.variables)[0], dag)


def without_spurious_links(problem: Problem, recipe: Recipe, start: Parents | None) -> Rules:
    """The rules for graphs that no probit checks. Barring a link may bring in a proxy for it."""
    if recipe.search.method == "pc":
        recipe = Recipe(seed=recipe.seed)
    for turn in range(_MOST_BARRINGS):
        check, dag = ProbitCheck(problem), find_dag(problem, recipe, start)
        spurious = check.spurious(dag, check.sparsest(dag, random_stream(recipe.seed, "bar", turn)))
        if not spurious.any():
            break
        rules = problem.rules._replace(allowed=problem.rules.allowed & ~spurious)
        problem, start = replace(problem, rules=rules), None
    return problem.rules


def find_dag(problem: Problem, recipe: Recipe, start: Parents | None = None) -> Parents:
    if recipe.search.method == "pc":
        return _pc_at_level((problem, recipe), recipe.alphas[0])
    space = problem.space()
    run(space, recipe.search, random_stream(recipe.seed, "search"), start)
    if problem.observed.all():
        return space.dag
    check = OverlapCheck(problem)
    return check.improved(check.without_echoes(space.dag))


def _pc_at_level(job: tuple[Problem, Recipe], alpha: float) -> Parents:
    from traitnet.learning.search.independence import Tester

    problem, recipe = job
    shares = 1.0 if problem.observed.all() else problem.overlaps / problem.individuals
    data = problem.variables, problem.matrix, recipe.test, problem.score.local, problem.copies
    tester = Tester(*data, shares, problem.factor_values)
    tabled = np.array([variable.tabled for variable in problem.variables])
    return pc_dag(lambda *sets: tester(*sets).p_values, tabled, problem.rules, alpha)


def _resample_learner(recipe: Recipe, problem: Problem) -> Learn:
    """By default a resample gets a lighter search: hundreds average out what each misses."""
    if recipe.search.method == "pc":
        return lambda picks, _: [
            find_dag(replace(problem, matrix=problem.matrix[:, rows]), recipe) for rows in picks
        ]
    search, space = recipe.search, problem.space()
    if search.restarts is None and search.method in ("order", "hc"):
        restarts = default_restarts(space.nodes) // 25 if search.method == "order" else 0
        search = replace(search, restarts=restarts)

    def learn_from(picks: Ints, randoms: Sequence[np.random.Generator]) -> list[Parents]:
        dags = run_on_resamples(space, search, picks, randoms)
        if problem.observed.all():
            return dags
        check = OverlapCheck(problem)
        return list(map(check.improved, map(check.without_echoes, dags), picks, randoms))

    return learn_from


def _log_odds(odds: Mapping[Edge, float], names: list[str], aside: Sequence[str]) -> Floats | float:
    if not odds:
        return 0.0
    places = {name: i for i, name in enumerate([*names, *aside])}
    matrix = np.zeros((len(places),) * 2)
    for (parent, child), value in odds.items():
        require_range(f"The odds of {parent} -> {child}", value, 1e-300, 1e300)
        named = (
            matching(end, places, place="the data, as --edge-odds asks") for end in (child, parent)
        )
        matrix[np.ix_(*([places[name] for name in end] for end in named))] = math.log(value)
    return matrix[: len(names), : len(names)]
