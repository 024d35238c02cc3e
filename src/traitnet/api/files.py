"""Results to files and back, and as figures and reports."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Union

from traitnet._core.errors import InputError
from traitnet._core.files import PathLike, write_bytes
from traitnet._core.names import Names
from traitnet.api.options import SD, BudgetOptions, Graph, Model
from traitnet.api.public import public
from traitnet.api.settings import budget, stated, workers
from traitnet.plotting.kinds import check_path

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from traitnet.gene_model.ranking import GeneRanking
    from traitnet.mapping.mediation.mediate import Mediation
    from traitnet.mapping.scan import Scan

Reported = Union[Model, "GeneRanking", "Scan", "Mediation", "pd.DataFrame"]


@public()
def save(
    result: object = None,
    path: PathLike | None = None,
    *,
    with_patients: bool = False,
    network: object = None,
) -> None:
    """Save a result in the format that the file's name asks for, whole or not at all.

    Parameters
    ----------
    result
        A network, a dataset, a gene ranking, a table, or any result that has a `table`.
    path
        For a network: a model (.json, .bif, .net), a drawing (.graphml, .dot) or an edge list.
        For a table: .tsv, .csv, .json, .parquet or .xlsx. A dataset's roles go into
        PATH.roles.json. A gene ranking is saved whole as .json, and otherwise as its table.
    with_patients
        Put sample ids and each patient's values into a gene ranking's .json file too.
    network
        Another name for `result`.

    Returns
    -------
    None

    Examples
    --------
    >>> data, truth = tn.simulate("cross", traits=4)
    >>> tn.save(truth, "model.json")
    >>> tn.save(tn.perturb(truth, do={"Gene1": -1}), "effect.xlsx")
    """
    from traitnet.io.saved import save

    if path is None or (result is None) == (network is None):
        raise InputError("Give one result and a file name, as in tn.save(network, 'model.json').")
    save(network if result is None else result, path, with_patients)


@public()
def load(path: PathLike) -> Any:
    """Open what `save` or a command saved.

    Parameters
    ----------
    path
        A model (.json, .bif, .net), a dataset with its roles file, a gene ranking or a table.

    Returns
    -------
    Network, Dataset, GeneRanking or DataFrame
        Whichever the file holds. A result that was saved as its table comes back as that table.

    Examples
    --------
    >>> data, truth = tn.simulate("cross", traits=4)
    >>> tn.save(data, "study.csv")
    >>> tn.load("study.csv").variables == data.variables
    True
    """
    from traitnet.io.saved import load

    return load(path)


@public()
def convert(source: Graph, target: PathLike) -> None:
    """Convert a network from one file format to another.

    Parameters
    ----------
    source
        A model (.json, .bif, .net), an edge list, an adjacency matrix or a bnlearn model string.
    target
        A model (.json, .bif, .net), a drawing (.graphml, .dot) or an edge list (.tsv, .csv).
        Add .gz to compress it.

    Returns
    -------
    None

    Examples
    --------
    >>> tn.convert([("A", "B")], "edges.tsv")
    >>> tn.load("edges.tsv")["to"].tolist()
    ['B']
    """
    from traitnet.io.networks.formats import convert

    convert(source, target)


@public()
def plot(
    result: object,
    file: PathLike | None = None,
    *,
    kind: str | None = None,
    ax: "Axes | None" = None,
    around: str | None = None,
    nodes: Names | None = None,
) -> "Axes":
    """Draw a network, or the result of any analysis.

    Parameters
    ----------
    result
        A network or a result itself, and not its table.
    file
        Save a figure: .png, .svg or .pdf.
    kind
        Which figure, of those that docs/figures.md lists for each result.
    ax
        A Matplotlib panel to draw on, in place of a new figure. A surface needs a 3D one.
    around
        Keep to this node's Markov blanket: its parents, children and their other parents.
    nodes
        Draw only these nodes, traits or genes: names, or a pattern such as 'Cyp*'.

    Returns
    -------
    Axes
        The first panel; `.figure.axes` has them all. Without `file`, pyplot holds the figure.

    Raises
    ------
    InputError
        If the result has no such kind, or the kind would ignore an option: traces take neither
        `nodes` nor `around`, and only a network and its moral graph take both at once.

    Examples
    --------
    >>> data, truth = tn.simulate("cross", traits=4)
    >>> axes = tn.plot(tn.perturb(truth, do={"Gene1": -1}), "effect.svg", kind="ranked")
    """
    from traitnet.plotting.plot import plot

    return plot(result, file, kind=kind, ax=ax, around=around, nodes=nodes)


@public(BudgetOptions)
def report(
    source: Reported | Sequence[Reported],
    file: PathLike,
    *,
    sources: Names | None = None,
    members: int | None = None,
    sd: float = SD,
    samples: bool = False,
    seed: int = 0,
    threads: int | None = None,
    **options: Any,
) -> None:
    """Write one HTML file that anyone can open and explore, offline and without Python.

    Parameters
    ----------
    source
        A gene ranking; or any of a model and results of `scan` and `mediate`, in a list. Each may
        be the file that holds it.
    file
        Where to save the page.
    sources
        Give only these nodes a slider: names, or a pattern such as 'Cyp*'.
    members
        How many networks of the ensemble give the intervals. By default all.
    samples
        In a report on genes, include sample ids and each patient's values.

    Returns
    -------
    None

    Examples
    --------
    >>> data, truth = tn.simulate("cross", traits=4)
    >>> tn.report(truth, "report.html", sources="Gene1")
    >>> tn.report([tn.scan(data), tn.mediate(data), truth], "study.html")
    """
    options = stated(locals())
    from traitnet.reports.genes import genes_part
    from traitnet.reports.inputs import Inputs
    from traitnet.reports.network import network_part
    from traitnet.reports.page import page
    from traitnet.reports.sliders import Choices
    from traitnet.reports.study import Study

    check_path(file, "report", (".html", ".htm"))
    choices = Choices(sources, members, sd, budget(options))
    network, ranking, results, name = Inputs.of(source)
    if samples and not ranking:
        raise InputError("--samples is for a report on genes: no other holds individuals.")
    if not network and (sources or members is not None or sd != SD or "draws" in options):
        raise InputError(
            "--sd, --draws, --sources and --members are for a report on a network, not on "
            f"{'genes' if ranking else 'tables alone'}."
        )
    parts = [Study(results).part()] if results else []
    if network:
        parts.append(network_part(network, name, choices, workers(options)))
    if ranking:
        parts.append(genes_part(ranking, name, samples))
    write_bytes(file, page(parts).encode())
