"""Structure from data with gaps."""

from dataclasses import replace

import numpy as np

from traitnet.learning.parameters.estimation import Fitting
from traitnet.learning.parameters.expectation_maximisation import fit_imputed
from traitnet.learning.parameters.imputation import Imputer
from traitnet.learning.problem import Problem
from traitnet.learning.scores.score import Score
from traitnet.learning.search.methods import Search, default_restarts, run
from traitnet.network.graph import Parents

_ROUNDS = 6
_COPIES = 5
_EM_STEPS = 2
_DISCOUNT = 2.5  # the power of the observed share that multiplies the penalty during the rounds


def completed(
    problem: Problem, fitting: Fitting, random: np.random.Generator
) -> tuple[Problem, Parents]:
    """Structural EM (Friedman 1997): search on imputed copies, then impute again from the result.

    Imputed values echo the network that drew them: they hide the edges that it lacks and vouch for
    those that it has. So the rounds let edges in cheaply, and the problem that is returned charges
    each edge for the share of its evidence that was imputed.
    """
    seen = problem.observed.astype(np.float32)
    nodes, rows = seen.shape
    shares = np.maximum((seen @ seen.T).astype(float), 1) / rows
    plain = Score(local=problem.score.local)
    lenient = replace(plain, penalty=max(float(shares.mean()) ** _DISCOUNT, 0.3))
    smooth = replace(fitting, prior=max(fitting.prior, 1))

    # Discrete families need many kicks, and continuous ones are dear at a low penalty.
    restarts = default_restarts(nodes) // 4 if all(v.states for v in problem.variables) else 10
    imputer, dag = Imputer(problem.matrix, _COPIES, random), None
    for _ in range(_ROUNDS):
        space = replace(problem, matrix=imputer.matrix, copies=_COPIES, score=lenient).space()
        run(space, Search(restarts=restarts), random, dag)
        dag = space.dag
        for _ in range(_EM_STEPS):
            imputer.update(fit_imputed(problem.variables, imputer, dag, smooth), sweeps=3)

    columns = np.array([max(len(variable.states) - 1, 1) for variable in problem.variables])
    costs = plain.per_edge(rows, nodes) + plain.per_parameter(rows) * np.outer(columns, columns)
    log_odds = problem.log_odds - costs * (1 / shares - 1)
    return replace(problem, matrix=imputer.matrix, copies=_COPIES, log_odds=log_odds), space.dag
