"""Learning a network, looking into it, and judging it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from traitnet._core.names import Names
from traitnet.api.options import (
    READING,
    BudgetOptions,
    ConstraintOptions,
    Data,
    Graph,
    Model,
    ScaleOptions,
    TransformOptions,
    WorkerOptions,
)
from traitnet.api.public import public
from traitnet.api.settings import as_network, budget, new_individuals, stated, workers
from traitnet.learning.options import Local, Method, ModelOptions, ScoreName, SearchOptions

if TYPE_CHECKING:
    import pandas as pd

    from traitnet.inference.exact.junction import JunctionTree
    from traitnet.learning.recovery import Recovery
    from traitnet.network.network import Network


@public(
    *READING,
    ScaleOptions,
    TransformOptions,
    ModelOptions,
    SearchOptions,
    ConstraintOptions,
    WorkerOptions,
)
def learn(
    *data: Data,
    genotypes: Names | None = None,
    covariates: Names | None = None,
    outcome: Names | None = None,
    bootstrap: int | None = None,
    hidden: int | None = None,
    method: Method | None = None,
    local: Local | None = None,
    require: Graph | Sequence[Graph] | None = None,
    forbid: Graph | Sequence[Graph] | None = None,
    prevalence: float | None = None,
    pcs: int | None = None,
    kinship: bool | None = None,
    all_markers: bool = False,
    seed: int = 0,
    **options: Any,
) -> "Network":
    """Learn a network's structure and parameters.

    Parameters
    ----------
    kinship
        Use a mixed model, or do not. By default it is used if the genotypes show relatives.
    all_markers
        Make every marker of a whole cross a node, and not only the QTLs.

    Returns
    -------
    Network
        The model, for `edges`, `perturb` and `save`. Resamples are in its `ensemble`.

    Examples
    --------
    >>> data, truth = tn.simulate("cross", traits=4)
    >>> network = tn.learn(data, bootstrap=10, require="Gene1->Gene2")
    >>> ("Gene1", "Gene2") in network.edges, len(network.ensemble.members)
    (True, 10)
    """
    options = stated(locals())
    from traitnet.api.recipes import for_names, modelled, recipe_from
    from traitnet.learning.learn import learn

    recipe, team = recipe_from(options), workers(options)
    return modelled(
        lambda scaled: learn(scaled, for_names(recipe, scaled.names), team), data, options
    )


@public(*READING, ScaleOptions, TransformOptions, ModelOptions)
def fit(
    data: Data,
    structure: Graph,
    *,
    genotypes: Names | None = None,
    covariates: Names | None = None,
    outcome: Names | None = None,
    local: Local | None = None,
    prevalence: float | None = None,
    kinship: bool | None = None,
    seed: int = 0,
    **options: Any,
) -> "Network":
    """Fit the parameters of a structure that you give.

    Skewed traits and wild values are treated as in `learn`, unless `prior` is 0.

    Parameters
    ----------
    structure
        An edge list, an adjacency matrix, a bnlearn model string or another model. A model's
        roles, types and orders carry over, unless options say otherwise.
    kinship
        Use a mixed model, or do not. By default it is used if the genotypes show relatives.

    Returns
    -------
    Network
        The model. A column that the structure does not name is a node without edges.

    Examples
    --------
    >>> data, truth = tn.simulate("cross", traits=4)
    >>> list(tn.fit(data, [("Gene1", "Gene2")]).edges)
    [('Gene1', 'Gene2')]
    """
    options = stated(locals())
    from traitnet.api.recipes import modelled, recipe_from
    from traitnet.io.networks.structures import read_graph, read_structure
    from traitnet.learning.fit import fit
    from traitnet.network.network import Network

    source, recipe = read_graph(structure), recipe_from(options)
    graph, like = read_structure(source), source.variables if isinstance(source, Network) else ()
    return modelled(lambda data: fit(data, graph, recipe), [data], options, recipe.prior > 0, like)


@public()
def edges(model: Model, *, around: str | None = None) -> "pd.DataFrame":
    """List a model's edges, with how sure each one is.

    Parameters
    ----------
    around
        Keep to this node's Markov blanket: its parents, children and their other parents.

    Returns
    -------
    DataFrame
        One row for each edge: `from`, `to`, `directed`, `strength`, `support`, `effect` and more.

    Examples
    --------
    >>> data, truth = tn.simulate("cross", traits=4)
    >>> tn.edges(tn.fit(data, [("Gene1", "Gene2")]))[["from", "to"]].to_numpy().tolist()
    [['Gene1', 'Gene2']]
    """
    from traitnet.network.edges import edge_table

    return edge_table(as_network(model), around)


@public(BudgetOptions)
def hidden(model: Model, *, seed: int = 0, **options: Any) -> "pd.DataFrame":
    """List a model's hidden causes: factors behind many traits, and confounders of two.

    Returns
    -------
    DataFrame
        For each factor (`cause`) and `node`, its `loading` and the share of the node's variance
        that it has `explained`. For a confounder, the `node` and its `partner`, the `correlation`
        that it gives them, and its `support` in the ensemble.

    Examples
    --------
    >>> data, truth = tn.simulate("cross", traits=8)
    >>> set(tn.hidden(tn.learn(data, hidden=1))["cause"])
    {'factor1'}
    """
    options = stated(locals())
    from traitnet.experiments.hidden import hidden_table

    return hidden_table(as_network(model), budget(options))


@public()
def blanket(model: Model, target: str) -> "pd.DataFrame":
    """List the nodes of a Markov blanket: a node's parents, children and their other parents.

    Parameters
    ----------
    target
        The node whose blanket it is.

    Returns
    -------
    DataFrame
        One row for each node, with the share of the ensemble that has it in the blanket.

    Examples
    --------
    >>> data, truth = tn.simulate("cross", traits=4)
    >>> len(tn.blanket(tn.fit(data, [("Gene1", "Gene3"), ("Gene2", "Gene3")]), "Gene1"))
    2
    """
    from traitnet.network.edges import blanket_table

    return blanket_table(as_network(model), target)


@public()
def junction_tree(model: Model) -> "JunctionTree":
    """Build the strong junction tree of a model.

    Returns
    -------
    JunctionTree
        Its `cliques` and `root`, the `moral_edges` and `fill_edges`, and a `table` of cliques.

    Examples
    --------
    >>> data, truth = tn.simulate("tissue", traits=1)
    >>> len(tn.junction_tree(truth).cliques)
    1
    """
    from traitnet.inference.exact.junction import strong_junction_tree

    return strong_junction_tree(as_network(model))


@public()
def compare(found: Graph, truth: Graph) -> "pd.DataFrame":
    """Compare two networks: precision, recall and structural Hamming distance.

    Parameters
    ----------
    found
        A model, an edge list or an adjacency matrix.
    truth
        The network to hold it against.

    Returns
    -------
    DataFrame
        One row. `precision` and `recall` are of the links, and `shd` of the equivalence classes.

    Examples
    --------
    >>> tn.compare([("A", "B")], [("A", "B"), ("B", "C")])["recall"].item()
    0.5
    """
    from traitnet.io.networks.structures import read_structure
    from traitnet.learning.assessment import compare

    return compare(read_structure(found), read_structure(truth))


@public(*READING, BudgetOptions)
def heldout(
    model: Model, *data: Data, drop: Names | None = None, seed: int = 0, **options: Any
) -> "pd.DataFrame":
    """The log likelihood of individuals that the model has not seen. Higher is better.

    The model fixes each column's role and type: options may repeat these, but not change them.

    Returns
    -------
    DataFrame
        One row for each individual, with its `log_likelihood`. That is on the scale of any
        `log` or `rank_normal`, and `in_own_units` is then the one to compare between models.

    Examples
    --------
    >>> data, truth = tn.simulate("cross", traits=4)
    >>> tn.heldout(truth, tn.sample(truth, 20, seed=1))["log_likelihood"].shape
    (20,)
    """
    options = stated(locals())
    from traitnet.experiments.prediction.predict import heldout

    network = as_network(model)
    return heldout(network, new_individuals(network, data, options), budget(options))


@public(ModelOptions, SearchOptions, ConstraintOptions, WorkerOptions)
def recovery(
    model: Model,
    samples: int | Sequence[int],
    *,
    replicates: int = 20,
    method: Method | None = None,
    local: Local | None = None,
    score: ScoreName | None = None,
    seed: int = 0,
    **options: Any,
) -> "Recovery":
    """Would a study of this size find this network? Simulate some, and learn each again.

    Parameters
    ----------
    samples
        The sizes of study to try.
    replicates
        How many studies of each size.
    local
        How genotypes act on a trait; by default, as in the model.
    score
        The measure of a network; by default the model's, with its penalty.

    Returns
    -------
    Recovery
        `table` has the mean figures of `compare` for each size, `runs` those of each study, and
        `edges` how often each edge is found.

    Examples
    --------
    >>> data, truth = tn.simulate("cross", traits=4)
    >>> tn.recovery(truth, [50, 200], replicates=2).table["samples"].tolist()
    [50, 200]
    """
    options = stated(locals())
    import numpy as np

    from traitnet.api.recipes import for_names, recipe_from
    from traitnet.learning.recovery import as_learned, recovery

    network, sizes = as_network(model), np.atleast_1d(samples).tolist()
    recipe = for_names(recipe_from(as_learned(network, options)), network.names)
    return recovery(network, sizes, replicates, recipe, workers(options))
