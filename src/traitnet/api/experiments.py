"""Questions to a model: what follows if some nodes are observed or set."""

from typing import TYPE_CHECKING, Any, TypeVar

from traitnet._core.errors import log
from traitnet._core.names import Names, as_list
from traitnet.api.options import READING, SD, BudgetOptions, Data, Findings, Model, WorkerOptions
from traitnet.api.public import public
from traitnet.api.settings import as_network, budget, new_individuals, stated, workers

if TYPE_CHECKING:
    import pandas as pd

    from traitnet.data.dataset import Dataset
    from traitnet.experiments.perturb import Effect
    from traitnet.experiments.screen import Screen
    from traitnet.experiments.sweep import Sweep

Result = TypeVar("Result", "Effect", "Screen", "Sweep")


@public(BudgetOptions)
def perturb(
    model: Model,
    given: Findings | None = None,
    do: Findings | None = None,
    *,
    versus: Findings | None = None,
    seed: int = 0,
    **options: Any,
) -> "Effect":
    """Observe or set some nodes, and see what happens to all the others.

    Parameters
    ----------
    versus
        Compare with NODE=VALUE, another value of a node that is set or observed, not with the
        prior. Adds differences, ratios and odds ratios.

    Returns
    -------
    Effect
        `table` has each node's belief before and after, and `mixtures(node)` the whole of it.

    Notes
    -----
    Findings may be a dict by node. Each value is a state or a number, a pair (value, measurement
    SD), or a dict with a likelihood for each state. Answers are exact unless their tables would
    pass `memory`; `exact` tells which.

    Examples
    --------
    >>> data, truth = tn.simulate("cross", traits=4)
    >>> table = tn.perturb(truth, do={"Gene1": -1.5}).table
    >>> set(table[table["node"].str.startswith("D1M")]["relation"])
    {'separated'}
    """
    options = stated(locals())
    from traitnet.experiments.perturb import perturb

    return _with_notes_logged(perturb(as_network(model), given, do, budget(options), versus))


@public(BudgetOptions)
def sweep(
    model: Model,
    *nodes: Names,
    sd: float = SD,
    points: int = 21,
    intervene: bool = False,
    given: Findings | None = None,
    do: Findings | None = None,
    seed: int = 0,
    **options: Any,
) -> "Sweep":
    """Take one node, or two, through their range and follow all the others.

    Parameters
    ----------
    nodes
        The one or two nodes to sweep.
    points
        How many values a continuous node takes. A discrete one takes each of its states.

    Returns
    -------
    Sweep
        `table` has the rows of `perturb` at each point. `given` and `do` hold at every one.

    Examples
    --------
    >>> data, truth = tn.simulate("cross", traits=4)
    >>> table = tn.sweep(truth, "Gene1", points=5, intervene=True).table
    >>> len(table.query("node == 'Gene2'"))
    5
    """
    options = stated(locals())
    from traitnet.experiments.sweep import sweep

    network, names = as_network(model), [name for several in nodes for name in as_list(several)]
    return _with_notes_logged(
        sweep(network, names, sd, points, intervene, given, do, budget(options))
    )


@public(BudgetOptions, WorkerOptions)
def screen(
    model: Model,
    *,
    sources: Names | None = None,
    sd: float = SD,
    intervene: bool = False,
    seed: int = 0,
    **options: Any,
) -> "Screen":
    """Lower and raise every node in turn, and find those that move the network most.

    Parameters
    ----------
    sources
        Screen only these nodes: names or patterns.

    Returns
    -------
    Screen
        `table` has every effect. `summary` ranks the sources by how far they move the network,
        and `movers(target)` by how far they move one node.

    Examples
    --------
    >>> data, truth = tn.simulate("cross", traits=4)
    >>> sorted(tn.screen(truth, sources="Gene1,Gene2", intervene=True).summary["source"])
    ['Gene1', 'Gene2']
    """
    options = stated(locals())
    from traitnet.experiments.screen import screen

    network, words = as_network(model), None if sources is None else as_list(sources)
    return _with_notes_logged(
        screen(network, words, sd, intervene, budget(options), workers(options))
    )


@public(*READING, BudgetOptions)
def predict(
    model: Model, *data: Data, target: str, drop: Names | None = None, seed: int = 0, **options: Any
) -> "pd.DataFrame":
    """Predict one node for each new individual, from whatever else is known of them.

    The model fixes each column's role and type: options may repeat these, but not change them.

    Parameters
    ----------
    target
        The node to predict. Its own column, if the data have one, is not used.

    Returns
    -------
    DataFrame
        For each individual, the probability of each state of `target`, or its mean and variance.

    Examples
    --------
    >>> data, truth = tn.simulate("tissue", samples=10)
    >>> len(tn.predict(truth, data, target="tissue"))
    10
    """
    options = stated(locals())
    from traitnet.experiments.prediction.predict import predict

    network = as_network(model)
    network.index(target)
    return predict(
        network, new_individuals(network, data, options, target), target, budget(options)
    )


@public()
def sample(
    model: Model, samples: int = 100, *, do: Findings | None = None, seed: int = 0
) -> "Dataset":
    """Draw individuals from a model.

    Parameters
    ----------
    samples
        How many individuals to draw.

    Returns
    -------
    Dataset
        The individuals, with the model's roles and types.

    Examples
    --------
    >>> data, truth = tn.simulate("cross", traits=4)
    >>> tn.sample(truth, 3, do={"Gene1": 2}).to_frame()["Gene1"].tolist()
    [2.0, 2.0, 2.0]
    """
    from traitnet._core.streams import random_stream
    from traitnet.experiments.sample import sample

    # Or these would be the very individuals that `simulate` gave for the same seed.
    own_seed = int(random_stream(seed, "sample").integers(2**62))
    return sample(as_network(model), samples, do, own_seed)


def _with_notes_logged(result: Result) -> Result:
    for note in result.notes:
        log.warning(note)
    return result
