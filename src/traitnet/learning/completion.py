"""Structure from data with gaps."""

from dataclasses import replace

import numpy as np

from traitnet.learning.estimation import Fitting
from traitnet.learning.fitting import fit_imputed
from traitnet.learning.imputation import Imputer
from traitnet.learning.problem import Problem
from traitnet.learning.scoring.score import Score
from traitnet.learning.search.methods import Search, run
from traitnet.network.graph import Parents

ROUNDS = [0.4, 0.4, 0.5, 0.6, 0.8, 1.0]
COPIES = 5


def completed(
    problem: Problem, fitting: Fitting, random: np.random.Generator
) -> tuple[Problem, Parents]:
    """Structural EM (Friedman 1997): search on imputed copies, then impute again from the result."""
    imputer, dag = Imputer(problem.matrix, COPIES, random), None
    smooth = replace(fitting, prior=max(fitting.prior, 1))
    for share in ROUNDS:
        score = Score(penalty=share, local=problem.score.local)
        space = replace(problem, matrix=imputer.matrix, copies=COPIES, score=score).space()
        run(space, Search(restarts=20), random, dag)
        dag = space.dag
        for _ in range(2):
            imputer.update(fit_imputed(problem.variables, imputer, dag, smooth), sweeps=3)
    assert dag is not None
    return replace(problem, matrix=imputer.matrix, copies=COPIES), dag
