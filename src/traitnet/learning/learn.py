"""A network from data: the columns that count, the search, the ensemble and the parameters."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from traitnet.arrays import Floats, Ints
from traitnet.data.dataset import Dataset, Variable
from traitnet.errors import InputError, counted, listing, log, require_range
from traitnet.learning.assembly import assemble, parents_first, provenance_of
from traitnet.learning.completion import completed
from traitnet.learning.ensembles import averaged_dag, bootstrap_dags, ensemble_of, undirected_edges
from traitnet.learning.estimation import Fitting
from traitnet.learning.problem import Problem
from traitnet.learning.redundancy import redundancy
from traitnet.learning.scoring.score import Score, outlier_costs
from traitnet.learning.search.mcmc import Diagnostics, posterior_dags
from traitnet.learning.search.methods import Search, default_restarts, run
from traitnet.learning.search.pc import pc_dag
from traitnet.network.constraints import Constraints, matching, rules_for
from traitnet.network.graph import Parents
from traitnet.network.network import EnsembleKind, Network
from traitnet.network.structure import Edge
from traitnet.parallel import Workers, task_random

MOST_NODES = 5_000
MOST_MEMBERS = 10_000
FEWEST_INDIVIDUALS = 5


@dataclass(frozen=True)
class Recipe:
    """Every choice that shapes a learned network."""

    score: Score = field(default_factory=Score)
    search: Search = field(default_factory=Search)
    constraints: Constraints = field(default_factory=Constraints)
    edge_odds: Mapping[Edge, float] = field(default_factory=dict)
    prior: float = 1.0
    bootstrap: int = 0
    cutoff: float | None = None  # average the ensemble at this support; for MCMC, 0.5 by default
    alphas: Sequence[float] = (0.01,)
    test: Any = "mi"
    members: int = 500
    chains: int = 4
    steps: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        require_range("--bootstrap", self.bootstrap, 0, MOST_MEMBERS)
        require_range("--members", self.members, 1, MOST_MEMBERS)
        require_range("--chains", self.chains, 2, 1000)
        require_range("--steps", 1 if self.steps is None else self.steps, 1, 10**12)
        require_range("The number of --alpha levels", len(self.alphas), 1, 1000)
        for alpha in self.alphas:
            require_range("--alpha", alpha, 1e-300, 0.9)
        method = self.search.method
        if self.cutoff is not None:
            require_range("--cutoff", self.cutoff, 0.01, 1)
            if self.kind is None:
                raise InputError(
                    "--cutoff averages an ensemble. Add --bootstrap N or --method mcmc."
                )
        if self.bootstrap and self.kind != "bootstrap":
            raise InputError(
                f"This run of {method} makes its own ensemble, so leave out --bootstrap."
            )
        if method != "pc" and (tuple(self.alphas), self.test) != (Recipe.alphas, Recipe.test):
            raise InputError(f"--alpha and --test are for --method pc, not {method}.")

    @property
    def fitting(self) -> Fitting:
        return Fitting(self.score.local, self.prior)

    @property
    def kind(self) -> EnsembleKind | None:
        if self.search.method == "mcmc":
            return "mcmc"
        return "pc" if len(self.alphas) > 1 else "bootstrap" if self.bootstrap else None


class Found(NamedTuple):
    dag: Parents
    ensemble: Sequence[Parents] = ()
    diagnostics: Diagnostics | None = None


def learn(data: Dataset, recipe: Recipe, workers: Workers) -> Network:
    variables, matrix, aside, twins = _usable_columns(data.sorted(), recipe.constraints)
    problem, start = problem_of(variables, matrix, recipe, aside), None
    log_odds = problem.log_odds
    if np.isnan(matrix).any():
        problem, start = completed(problem, recipe.fitting, task_random(recipe.seed, 4))
    dag, others, diagnostics = find_structure(problem, recipe, workers, start)

    fitting, seed = recipe.fitting, recipe.seed
    provenance = provenance_of(matrix, _settings(recipe))
    if diagnostics:
        provenance["mcmc"] = diagnostics._asdict()
        _report(diagnostics)
    network = replace(
        assemble(variables, matrix, dag, recipe.score, fitting, seed, log_odds),
        undirected=undirected_edges(dag, problem.rules.settles, [v.name for v in variables]),
        twins=twins,
        ensemble=ensemble_of(recipe.kind, others, problem, fitting, seed) if recipe.kind else None,
        provenance=provenance,
    )
    return parents_first(network)


def problem_of(
    variables: Sequence[Variable], matrix: Floats, recipe: Recipe, aside: Sequence[str] = ()
) -> Problem:
    rules = rules_for(recipe.constraints, variables, aside)
    odds = _log_odds(recipe.edge_odds, [variable.name for variable in variables], aside)
    odds = odds - outlier_costs(variables, matrix, recipe.score)
    return Problem(variables, matrix, recipe.score, rules, odds)


def find_structure(
    problem: Problem, recipe: Recipe, workers: Workers, start: Parents | None = None
) -> Found:
    dags, diagnostics, seed = list[Parents](), None, recipe.seed
    if recipe.kind == "mcmc":
        dags, diagnostics = posterior_dags(
            problem, recipe.members, recipe.chains, recipe.steps, seed, workers
        )
    elif recipe.kind == "pc":
        dags = workers.map(_pc_at_level, (problem, recipe), sorted(recipe.alphas), "Testing")
    elif recipe.kind == "bootstrap":
        dags = bootstrap_dags(
            problem, partial(_resample_learner, recipe), recipe.bootstrap, seed, workers
        )
    if recipe.cutoff or recipe.kind == "mcmc":
        return Found(averaged_dag(dags, problem.rules, recipe.cutoff or 0.5), dags, diagnostics)
    if recipe.kind == "pc":
        return Found(dags[len(dags) // 2], dags)
    return Found(find_dag(problem, recipe, start), dags)


def find_dag(problem: Problem, recipe: Recipe, start: Parents | None = None) -> Parents:
    if recipe.search.method == "pc":
        return _pc_at_level((problem, recipe), recipe.alphas[0])
    space = problem.space()
    run(space, recipe.search, task_random(recipe.seed, 0), start)
    return space.dag


def _pc_at_level(job: tuple[Problem, Recipe], alpha: float) -> Parents:
    from traitnet.learning.independence import Tester  # SciPy is slow to import

    problem, recipe = job
    tester = Tester(
        problem.variables, problem.matrix, recipe.test, problem.score.local, problem.copies
    )
    return pc_dag(lambda *sets: tester(*sets).p_values, tester.sizes > 0, problem.rules, alpha)


def _resample_learner(
    recipe: Recipe, problem: Problem
) -> Callable[[Ints, np.random.Generator], Parents]:
    """By default a resample gets a lighter search: hundreds average out what each misses."""
    if recipe.search.method == "pc":
        return lambda rows, _: find_dag(replace(problem, matrix=problem.matrix[:, rows]), recipe)
    search, space = recipe.search, problem.space()
    if search.restarts is None:
        search = replace(
            search, restarts=default_restarts(space.nodes) // 25 if search.method == "order" else 0
        )

    def learn_from(rows: Ints, random: np.random.Generator) -> Parents:
        space.resample(rows)
        run(space, search, random)
        return space.dag

    return learn_from


def _usable_columns(
    data: Dataset, constraints: Constraints
) -> tuple[list[Variable], Floats, list[str], dict[str, tuple[str, ...]]]:
    if len(data.variables) > MOST_NODES:
        raise InputError(
            f"`learn` takes up to {MOST_NODES:,} variables, not {len(data.variables):,}. Cut the "
            "study down with `traitnet select`, --traits or --region."
        )
    matrix = data.matrix()
    matrix = matrix[:, ~np.isnan(matrix).all(axis=0)]
    if matrix.shape[1] < FEWEST_INDIVIDUALS:
        raise InputError(
            f"The data have {counted(matrix.shape[1], 'individual')}, and learning a network needs "
            f"at least {FEWEST_INDIVIDUALS}."
        )
    reasons, twins = redundancy(data.variables, matrix, constraints.named)
    if reasons:
        log.warning(
            "Set aside: %s.", listing((f"{name} ({why})" for name, why in reasons.items()), 30)
        )
    if lost := [f"{name} {reasons[name]}" for name in sorted(constraints.named & reasons.keys())]:
        log.warning("Required edges are left out with their column: %s.", listing(lost))
    kept = [i for name, i in data.names.items() if name not in reasons]
    if not kept:
        raise InputError("No column varies, so there is nothing to learn.")
    variables = [data.variables[i] for i in kept]
    if constraints.use_roles:
        _ask_for_roles(variables)
    return variables, matrix[kept], list(reasons), twins


def _ask_for_roles(variables: Sequence[Variable]) -> None:
    unsure = [v.name for v in variables if v.discrete and not v.role_known]
    if unsure and not all(variable.discrete for variable in variables):
        example = unsure[0] if unsure[0].isidentifier() else repr(unsure[0])
        raise InputError(
            f"What are these discrete columns: {listing(unsure)}? A discrete node sits upstream of "
            "every continuous one, which is right for a genotype or sex, and wrong for a disease. "
            "Add one of these for each (patterns such as 'rs*' work):\n"
            f"  --genotypes {example}    a marker\n"
            f"  --covariates {example}   sex, tissue, batch or treatment\n"
            f"  --outcome {example}      a disease or another result, with two values\n"
            f"  --continuous {example}   a count or a score\n"
            f"  --drop {example}         leave it out"
        )


def _log_odds(odds: Mapping[Edge, float], names: list[str], aside: Sequence[str]) -> Floats | float:
    if not odds:
        return 0.0
    everything = [*names, *aside]
    matrix = np.zeros((len(everything),) * 2)
    for (parent, child), value in odds.items():
        require_range(f"The odds of {parent} -> {child}", value, 1e-300, 1e300)
        ends = (matching(name, everything, "--edge-odds") for name in (child, parent))
        matrix[np.ix_(*ends)] = math.log(value)
    return matrix[: len(names), : len(names)]


def _settings(recipe: Recipe) -> dict[str, Any]:
    odds = [[*edge, value] for edge, value in recipe.edge_odds.items()]
    return asdict(replace(recipe, edge_odds={})) | {"edge_odds": odds}


def _report(diagnostics: Diagnostics) -> None:
    figures = (
        f"R-hat of the score is {diagnostics.r_hat:.3f}, and no edge's support has a standard "
        f"error above {diagnostics.disagreement:.3f}"
    )
    if diagnostics.converged:
        log.info("The chains agree: %s.", figures)
    else:
        log.warning(
            "The chains have not converged: %s. Raise --steps, or use --bootstrap.", figures
        )
