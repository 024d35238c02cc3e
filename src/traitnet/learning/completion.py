"""Structure from data with gaps."""

from dataclasses import replace

import numpy as np

from traitnet._core.arrays import Bools, Floats
from traitnet.learning.overlap import FEWEST_SHARED, OverlapCheck, thin_pairs
from traitnet.learning.parameters.estimation import Fitting
from traitnet.learning.parameters.expectation_maximisation import informative, steps_needed
from traitnet.learning.parameters.graphs import fit_graphs
from traitnet.learning.parameters.imputation import Imputer
from traitnet.learning.problem import Problem
from traitnet.learning.scores.score import Score
from traitnet.learning.search.methods import Search, default_restarts, run
from traitnet.learning.search.space import Space
from traitnet.network.graph import Parents, children_of
from traitnet.network.network import Network

# Tuned on eqtl with a fifth of the cells blank, seeds 0 to 7, and checked on sim and on noise.
_FEW_ROUNDS, _ROUNDS = 3, 6
_ROUNDS_PER_GAPS = 20  # times the largest share of the individuals who lack an end of some pair
_COPIES = 5
_EM_STEPS = 2  # in a round; but one is enough where few rounds are
_SWEEPS = 3
_DISCOUNTS = 1.5, 2.5  # powers of the observed share, with traits and without, on the penalty
_LEAST_PENALTY = 0.3
_SHORTCUT_DISCOUNT = 0.7
_MOST_REPEATS, _LAST_CELLS = 4, 2**21  # more copies at the end, as their noise passes for evidence
_DRAWS = 20  # imputations for an ensemble
_MOST_STEPS_APART = 6  # of two of those
_ROWS_TO_START = 3  # per node of a family


def completed(
    problem: Problem, fitting: Fitting, random: np.random.Generator
) -> tuple[Problem, Parents]:
    """Structural EM (Friedman 1997): search on imputed copies, then impute again from the result.

    Imputed values echo the network that drew them: they hide the edges that it lacks and vouch for
    those that it has. So the rounds let edges in cheaply, and a later search of the problem charges
    each edge for the share of its evidence that was imputed.
    """
    rules, nodes = problem.rules, len(problem.variables)
    judged = (problem.overlaps >= FEWEST_SHARED) | rules.required
    problem = replace(problem, rules=rules._replace(allowed=rules.allowed & judged))
    thin = thin_pairs(problem.overlaps, problem.individuals)
    shares = np.maximum(problem.overlaps, 1) / problem.individuals
    discrete = all(variable.discrete for variable in problem.variables)
    lenient, odds = _lenient(problem, shares, thin, _DISCOUNTS[discrete])

    # Discrete families need many kicks, and continuous ones are dear at a low penalty.
    restarts = default_restarts(nodes) // 4 if discrete else 10
    imputer, dag = Imputer(problem.matrix, _COPIES, random), None
    problem = replace(problem, matrix=imputer.matrix, copies=_COPIES)
    rounds = min(max(round(_ROUNDS_PER_GAPS * (1 - shares.min())), _FEW_ROUNDS), _ROUNDS)
    steps = _EM_STEPS if rounds > _FEW_ROUNDS else 1
    for turn in range(rounds):
        bonus = _shortcut_odds(problem, thin, dag)
        space = Space(
            replace(problem, score=lenient).scorer(), problem.rules, odds + bonus / shares
        )
        run(space, Search(restarts=restarts), random, dag)
        dag = OverlapCheck(replace(problem, log_odds=problem.log_odds + bonus)).improved(space.dag)
        if turn == rounds - 1 and not discrete:
            imputer.repeat(min(max(_LAST_CELLS // problem.matrix.size, 1), _MOST_REPEATS))
        useful = informative(problem.observed, dag)
        for step in range(steps + (turn == rounds - 1)):
            used = useful if step else _rows_to_start(problem.observed, thin, dag, useful)
            imputer.update(_fitted(problem, dag, fitting, used), _SWEEPS)
            problem = replace(problem, matrix=imputer.matrix, copies=imputer.copies)
    assert dag is not None
    return replace(problem, recovered=_recovered(problem) * ~thin), dag


def redrawn(
    problem: Problem, dag: Parents, fitting: Fitting, random: np.random.Generator
) -> Problem:
    """The completed problem with copies that differ as much as the true values might.

    Each is drawn from parameters that are themselves drawn, by data augmentation (Tanner and Wong
    1987). A resample of one copy then varies by both terms of Rubin's rule.
    """
    one, used = problem.only_copy(0), informative(problem.observed, dag)
    imputer, draws = Imputer(np.where(one.observed, one.matrix, np.nan), 1, random), []
    steps = min(steps_needed(one.observed, used, dag) // 5, _MOST_STEPS_APART)
    for _ in range(_DRAWS):
        for _ in range(steps):
            weights = one.individuals * random.dirichlet(np.ones(one.individuals))
            imputer.update(_fitted(one, dag, fitting, used, weights), 2 * _SWEEPS)
            one = replace(one, matrix=imputer.matrix)
        draws.append(one.matrix)
    return replace(problem, matrix=np.hstack(draws), copies=_DRAWS)


def _recovered(problem: Problem) -> Floats:
    """[child, parent]: how far the copies agree in a discrete parent's gaps, beyond chance.

    Linked markers all but fill each other's gaps, and those rows then count for a trait.
    """
    shares = np.zeros(len(problem.variables))
    discrete = np.array([variable.discrete for variable in problem.variables])
    for node in np.flatnonzero(discrete & ~problem.observed.all(axis=1)):
        draws = problem.matrix[node].reshape(problem.copies, -1)[:, ~problem.observed[node]]
        chance = 1 - np.sum((np.bincount(draws.ravel().astype(np.intp)) / draws.size) ** 2)
        shares[node] = max(1 - np.mean(draws[1:] != draws[:-1]) / max(chance, 1e-9), 0)
    return np.outer(~discrete, shares)


def _lenient(
    problem: Problem, shares: Floats, thin: Bools, discount: float
) -> tuple[Score, Floats]:
    """The score and the edges' log odds during the rounds. Thin edges get no discount."""
    plain = Score(local=problem.score.local)
    penalties = np.maximum(shares**discount, _LEAST_PENALTY)
    usual = float(np.where(thin, 1, penalties).mean())
    penalties = np.where(thin, 1 / shares, penalties)
    costs = replace(problem, score=plain).edge_costs(problem.individuals)
    return replace(plain, penalty=usual), problem.log_odds - costs * (penalties - usual)


def _shortcut_odds(problem: Problem, thin: Bools, dag: Parents | None) -> Floats | float:
    """A discount for thin edges that close a triangle, or else a chain's order would stick."""
    if dag is None or not thin.any():
        return 0.0
    near = np.zeros_like(thin)
    for parents, children in zip(dag, children_of(dag), strict=True):
        near[np.ix_([*parents, *children], [*parents, *children])] = True
    return _SHORTCUT_DISCOUNT * problem.edge_costs(np.maximum(problem.overlaps, 2)) * (near & thin)


def _rows_to_start(observed: Bools, thin: Bools, dag: Parents, useful: Bools) -> Bools:
    """From mostly imputed rows, EM would take dozens of steps to give a new edge its size."""
    used = useful.copy()
    for child, parents in enumerate(dag):
        ends = [parent for parent in parents if thin[child, parent]]
        rows = observed[[child, *ends]].all(axis=0)
        if ends and rows.sum() > _ROWS_TO_START * (len(parents) + 1):
            used[child] = rows
    return used


def _fitted(
    problem: Problem,
    dag: Parents,
    fitting: Fitting,
    used: Bools,
    weights: Floats | float = 1.0,
) -> Network:
    matrix, copies = problem.matrix, problem.copies
    each = np.full((1, matrix.shape[1]), weights / copies)
    smooth = replace(fitting, prior=max(fitting.prior, 1))
    seen, rows = np.tile(problem.observed, copies), [np.tile(used, copies)]
    (nodes,) = fit_graphs(problem.variables, matrix, [dag], each, smooth, seen, rows)
    return Network(nodes)
