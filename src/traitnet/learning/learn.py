"""A network from data: the columns that count, then the structure, then the parameters."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from traitnet._core.arrays import Bools, Floats
from traitnet._core.errors import InputError, counted, listing, log
from traitnet._core.parallel import Workers
from traitnet._core.streams import random_stream
from traitnet.data.cells import Entry
from traitnet.data.dataset import Dataset, Variable
from traitnet.data.rare import without_lone_states
from traitnet.genetics.ancestry import with_ancestry
from traitnet.genetics.cases import as_outcome
from traitnet.genetics.markers import behaves_as_cross
from traitnet.learning.confounding import roughly_filled, with_ancestry_links
from traitnet.learning.ensembles import Members, ensemble_of
from traitnet.learning.genome.mixed import MixedModel
from traitnet.learning.genome.study import is_related, study_to_learn
from traitnet.learning.hidden.carried import with_carried
from traitnet.learning.hidden.explanation import Extended
from traitnet.learning.hidden.weak import WeakLinks
from traitnet.learning.omissions import check_nothing_omitted
from traitnet.learning.parameters.assembly import Assembly
from traitnet.learning.parameters.liabilities import liabilities_in
from traitnet.learning.recipe import Recipe
from traitnet.learning.redundancy import Redundancy, redundancy
from traitnet.learning.scores.founders import with_loci_numbered
from traitnet.learning.search.mcmc import Diagnostics
from traitnet.learning.structure import find_structure, problem_of, without_spurious_links
from traitnet.network.constraints import Constraints
from traitnet.network.directions import Directions
from traitnet.network.hidden import confounded_pairs
from traitnet.network.network import Network

MOST_NODES = 5_000
FEWEST_INDIVIDUALS = 5


def learn(data: Dataset, recipe: Recipe, workers: Workers) -> Network:
    _check_size(sum(variable.role != "genotype" for variable in data.variables), data)
    data = with_carried(data, recipe.hidden if recipe.seeks_hidden else 0).sorted()
    data = _with_scanned_outcomes(data, recipe.constraints)
    related = is_related(data, recipe)
    if len(data.variables) > MOST_NODES and not (related or behaves_as_cross(data)):
        _check_size(len(data.variables), data)
    if not related or data.genome.kinship or recipe.pcs is not None:  # else kinship holds it
        adjusted = with_ancestry(data, recipe.pcs, recipe.seed)
        data = data if adjusted is data else adjusted.sorted()
    data, relatives, left_out = study_to_learn(data, related, recipe)
    _check_size(len(data.variables), data)
    variables, matrix, rows, aside = _usable_columns(without_lone_states(data), recipe.constraints)
    recipe = replace(recipe, constraints=_for_kept_columns(recipe.constraints, aside))
    problem = problem_of(variables, matrix, recipe, [*aside.reasons, *left_out])
    nodes = len(variables) + len(left_out)
    problem = problem.among(nodes)
    if mixed := relatives and MixedModel(variables, matrix, relatives.among(rows), recipe, nodes):
        if len(liabilities_in(variables)) > 1:  # no probit checks the mixed model's graphs
            filled = replace(problem, matrix=roughly_filled(variables, matrix))
            problem = replace(problem, rules=without_spurious_links(filled, recipe, None))
        variables, matrix, problem = mixed.variables, mixed.matrix, mixed.problem(problem)
    found = find_structure(problem, recipe, workers, mixed)
    fitting, seed, ensemble, best = recipe.fitting, recipe.seed, None, found.explanation
    (dag,), weights = with_ancestry_links(problem, [best.dag]), problem.weights
    random = random_stream(seed, "hidden causes") if best.factors else None
    whole = Extended(
        best._replace(dag=dag), found.problem, variables, matrix, random, weights, True
    )
    check_nothing_omitted(whole.variables, whole.matrix, whole.dag, problem.rules)

    odds = whole.padded(problem.log_odds)
    assembly = Assembly(whole.variables, whole.matrix, recipe.score, fitting, seed, odds)
    links = WeakLinks(found.problem, recipe, dag, related=bool(mixed))
    network = whole.folded(links.added_to(assembly.network(whole.dag, recipe.settings), whole))
    _report_hidden(network)
    if found.diagnostics:
        _report(found.diagnostics)
        network = replace(
            network, provenance={**network.provenance, "mcmc": found.diagnostics._asdict()}
        )
    directions = Directions(network, problem.rules, [variable.name for variable in variables])
    if recipe.kind:
        steps = partial(with_ancestry_links, problem), directions.finished
        members = Members(recipe.kind, links, variables, seed, best.near, *steps)
        ensemble = ensemble_of(found.ensemble, members, workers)
    network = replace(network, twins=aside.twins, ensemble=ensemble)
    return directions.finished(mixed.restored(network) if mixed else network)


def _check_size(nodes: int, data: Dataset) -> None:
    if nodes > MOST_NODES:
        raise InputError(
            f"`learn` takes up to {MOST_NODES:,} variables, not {len(data.variables):,}. Cut the "
            "study down with `traitnet select`, --traits or --region."
        )


def _with_scanned_outcomes(data: Dataset, constraints: Constraints) -> Dataset:
    """A yes/no column without a role is an outcome if it has required QTLs, as from a scan."""
    if not constraints.use_roles or all(v.discrete or v.role != "trait" for v in data.variables):
        return data
    markers = {variable.name for variable in data.variables if variable.role == "genotype"}
    scanned = {child for parent, child in constraints.required if parent in markers}
    scanned -= {parent for parent, _ in constraints.required}
    variables, columns = list(data.variables), list(data.columns)
    for i, variable in enumerate(data.variables):
        if variable.name in scanned and len(variable.states) == 2 and not variable.role_known:
            log.info("%s has two values and a QTL, so it is taken as an outcome.", variable.name)
            outcome = as_outcome(Entry(variable, columns[i], True))
            variables[i], columns[i] = outcome.variable, outcome.column
    return replace(data, variables=tuple(variables), columns=tuple(columns))


def _usable_columns(
    data: Dataset, constraints: Constraints
) -> tuple[list[Variable], Floats, Bools, Redundancy]:
    data = with_loci_numbered(data)
    matrix = data.matrix()
    rows = np.asarray(~np.isnan(matrix).all(axis=0))
    matrix = matrix if rows.all() else matrix.compress(rows, axis=1)
    if matrix.shape[1] < FEWEST_INDIVIDUALS:
        raise InputError(
            f"The data have {counted(matrix.shape[1], 'individual')}, and learning a network needs "
            f"at least {FEWEST_INDIVIDUALS}."
        )
    aside = redundancy(data.variables, matrix, constraints.named)
    if aside.reasons:
        reasons = (f"{name} ({why})" for name, why in aside.reasons.items())
        log.warning("Set aside: %s.", listing(reasons, 30))
    kept = [i for name, i in data.names.items() if name not in aside.reasons]
    if not kept:
        raise InputError("No column varies, so there is nothing to learn.")
    variables = [data.variables[i] for i in kept]
    if constraints.use_roles:
        _ask_for_roles([variable for variable in variables if variable.role != "outcome"])
    return variables, matrix[kept] if aside.reasons else matrix, rows, aside


def _for_kept_columns(constraints: Constraints, aside: Redundancy) -> Constraints:
    """A required or forbidden edge passes from a column that was set aside to its twin."""
    kept = {twin: name for name, twins in aside.twins.items() for twin in twins}
    edges, forbidden = (
        [(kept.get(parent, parent), kept.get(child, child)) for parent, child in named]
        for named in (constraints.required, constraints.forbidden)
    )
    pairs = zip(edges, constraints.required, strict=True)
    required = [edge for edge, given in pairs if edge[0] != edge[1] or edge == given]
    if lost := [f"{a} -> {b}" for a, b in required if a in aside.reasons or b in aside.reasons]:
        log.warning("These required edges are left out with their columns: %s.", listing(lost))
    return replace(constraints, required=required, forbidden=forbidden)


def _ask_for_roles(variables: Sequence[Variable]) -> None:
    unsure = [v.name for v in variables if v.discrete and not v.role_known]
    if unsure and not all(variable.discrete or variable.ancestry for variable in variables):
        example = unsure[0] if unsure[0].isidentifier() else repr(unsure[0])
        raise InputError(
            f"What are these discrete columns: {listing(unsure)}? A discrete node sits upstream of "
            "every continuous one, which is right for a genotype or sex, and wrong for a disease. "
            "Add one of these for each (patterns such as 'rs*' work):\n"
            f"  `--genotypes {example}`    a marker\n"
            f"  `--covariates {example}`   sex, tissue, batch or treatment\n"
            f"  `--ordered {example}`      a yes/no or graded trait, with any causes and effects\n"
            f"  `--outcome {example}`      a disease or another result, on which no trait depends\n"
            f"  `--continuous {example}`   a count or a score\n"
            f"  `--drop {example}`         leave it out"
        )


def _report_hidden(network: Network) -> None:
    if factors := sum(cause.kind == "factor" for cause in network.hidden):
        log.info(
            "Allowing for %s behind the traits. `traitnet hidden` shows what they explain, and "
            "`--hidden 0` leaves them out.",
            counted(factors, "hidden factor"),
        )
    if pairs := confounded_pairs(network.hidden):
        named = listing(f"{first} and {second}" for _, first, second in pairs)
        log.info("The genotypes show that these pairs share a hidden cause: %s.", named)


def _report(diagnostics: Diagnostics) -> None:
    summary = (
        f"R-hat of the score is {diagnostics.r_hat:.3f}, and no edge's support has a standard "
        f"error above {diagnostics.disagreement:.3f}"
    )
    if diagnostics.converged:
        log.info("The chains agree: %s.", summary)
    else:
        log.warning(
            "The chains have not converged: %s. Raise --steps, or use --bootstrap.", summary
        )
