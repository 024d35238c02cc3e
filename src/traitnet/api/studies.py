"""A study's data: reading it, mapping its QTLs, and simulating one."""

from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from traitnet._core.errors import InputError, require_choice, unknown
from traitnet._core.files import PathLike, filling
from traitnet._core.names import Names
from traitnet.api.options import (
    PERMUTATIONS,
    READING,
    SCAN_ALPHA,
    Data,
    ScaleOptions,
    WorkerOptions,
)
from traitnet.api.public import public
from traitnet.api.settings import among, dataset, settings, stated, workers
from traitnet.io.options import ReadOptions

if TYPE_CHECKING:
    import pandas as pd

    from traitnet.data.dataset import Dataset
    from traitnet.mapping.scan import Scan

_USUAL_SAMPLES = {"clinic": 5000, "cross": 300, "panel": 2000, "tissue": 180}


@public(*READING)
def read(
    *data: Data,
    genotypes: Names | None = None,
    covariates: Names | None = None,
    outcome: Names | None = None,
    **options: Any,
) -> "Dataset":
    """Read files, data frames or datasets, and join them by sample id.

    Returns
    -------
    Dataset
        The `variables`, each with its role and type, and the `samples`. See `to_frame()`.

    Examples
    --------
    >>> study = tn.simulate("tissue", "skin", traits=2)
    >>> data = tn.read("skin/data.csv", covariates="tissue")
    >>> [variable.role for variable in data.variables]
    ['covariate', 'trait', 'trait']
    """
    return dataset(data, {"probabilities": False} | stated(locals()))


@public(*READING)
def inspect(
    *data: Data,
    genotypes: Names | None = None,
    covariates: Names | None = None,
    outcome: Names | None = None,
    **options: Any,
) -> "pd.DataFrame":
    """Show how the files were understood: each variable's role, type and values.

    Returns
    -------
    DataFrame
        One row for each variable.

    Examples
    --------
    >>> study = tn.simulate("tissue", "skin", traits=2)
    >>> tn.inspect("skin/data.csv", covariates="tissue")["role"].tolist()
    ['covariate', 'trait', 'trait']
    """
    options = stated(locals())
    from traitnet.io.study.read import inspect

    return inspect(*data, **{"probabilities": False} | among(options, ReadOptions))


@public(*READING, ScaleOptions, WorkerOptions)
def scan(
    *data: Data,
    genotypes: Names | None = None,
    covariates: Names | None = None,
    traits: Names | None = None,
    permutations: int = PERMUTATIONS,
    alpha: float = SCAN_ALPHA,
    all_markers: bool = False,
    cis_window: float | None = None,
    pcs: int | None = None,
    kinship: bool | None = None,
    seed: int = 0,
    **options: Any,
) -> "Scan":
    """Test every marker against every trait, and list each trait's peaks on each chromosome.

    Parameters
    ----------
    alpha
        The chance that a trait without a QTL has a significant peak anywhere in the genome.
    all_markers
        List every marker's effect, standard error and p, instead of the peaks.
    cis_window
        How near its gene a cis peak lies, in the units of the map.
    kinship
        Use a mixed model, or do not. By default it is used if the genotypes show relatives.

    Returns
    -------
    Scan
        `table` has the peaks, `thresholds` each trait's LOD at `alpha`, `curve(trait)` every LOD.

    Examples
    --------
    >>> data, truth = tn.simulate("cross", traits=4)
    >>> peaks = tn.scan(data, traits="Gene1", permutations=100).table
    >>> peaks.query("significant")["trait"].unique().tolist()
    ['Gene1']
    """
    options = stated(locals())
    from traitnet.api.scales import on_named_scales
    from traitnet.mapping.scan import Scanning, scan

    if permutations == 0 and alpha != SCAN_ALPHA:
        raise InputError("--alpha sets the thresholds, and `--permutations 0` gives none.")
    scanning = settings(Scanning, options)
    return scan(on_named_scales(dataset(data, options), options), scanning, workers(options))


@public(*READING, ScaleOptions, WorkerOptions)
def select(
    *data: Data,
    target: str,
    genotypes: Names | None = None,
    covariates: Names | None = None,
    size: int | None = None,
    alpha: float = 0.01,
    linkage: float = 0.7,
    hidden: int | None = None,
    permutations: int = PERMUTATIONS,
    pcs: int | None = None,
    kinship: bool | None = None,
    seed: int = 0,
    **options: Any,
) -> "Dataset":
    """Cut a genome-wide study down to the traits around a target, and their markers.

    Parameters
    ----------
    target
        The trait to choose around.
    size
        How many traits to keep, with the target. By default from 10 to 30, by cross-validation.
    alpha
        The false discovery rate among the traits that are taken to have a QTL.
    linkage
        The r² from which one marker stands for another.
    hidden
        How many hidden factors to estimate from the other traits; by default, those that stand out.
    kinship
        Use a mixed model, or do not. By default it is used if the genotypes show relatives.

    Returns
    -------
    Dataset
        The smaller study, for `learn`. `save` keeps it with its roles.

    Examples
    --------
    >>> data, truth = tn.simulate("cross")
    >>> kept = tn.select(data, target="Gene1", size=3)
    >>> sum(variable.role == "trait" for variable in kept.variables)
    3
    """
    options = stated(locals())
    from traitnet.api.scales import on_named_scales
    from traitnet.mapping.select import Selecting, select

    choice, study = settings(Selecting, options), dataset(data, options)
    return select(study, on_named_scales(study, options), target, choice, workers(options))


class Study(NamedTuple):
    data: Any  # a Dataset; for a cohort, its folder
    truth: Any  # a Network; for a cohort, a table of genes


@public()
def simulate(
    kind: Literal["cross", "panel", "clinic", "tissue", "cohort"],
    folder: PathLike | None = None,
    *,
    samples: int | None = None,
    traits: int | None = None,
    hidden: int | None = None,
    design: Literal["f2", "backcross"] | None = None,
    chromosomes: int | None = None,
    markers: int | None = None,
    populations: int | None = None,
    genes: int | None = None,
    causal: int | None = None,
    seed: int = 0,
) -> Study:
    """Simulate a study, and leave the truth beside the data.

    Parameters
    ----------
    kind
        A mouse cross; a human panel of SNPs, lipids and a disease; a clinic's patients, with
        ordered traits; three classes of tissue; or the exomes and expression of cases and controls.
    folder
        Gets data.csv, truth.json and edges.csv, or a cohort's several files. No file that is
        there already is changed.
    samples
        How many individuals.
    traits
        How many traits, in a cross or a tissue study.
    hidden
        How many unrecorded batch effects move the traits of a cross.
    design
        The kind of cross; an F2 unless you say.
    chromosomes
        How many chromosomes a cross has.
    markers
        How many linked markers: on each chromosome of a cross, or in all of a panel.
    populations
        How many populations a panel pools.
    genes
        How many genes a cohort has.
    causal
        How many of them are causal.

    Returns
    -------
    data : Dataset
        For a cohort, its folder.
    truth : Network
        For a cohort, a table of genes.

    Examples
    --------
    >>> data, truth = tn.simulate("cross", samples=50, traits=2, chromosomes=1, markers=2)
    >>> len(data), sorted(truth.names)
    (50, ['D1M1', 'D1M2', 'Gene1', 'Gene2'])
    """
    sizes = {x: value for x, value in stated(locals()).items() if x not in ("kind", "folder")}
    from traitnet.experiments.sample import sample
    from traitnet.io.cohort.simulated import write_simulated_cohort
    from traitnet.io.saved import save
    from traitnet.simulation import clinic, cross, panel, tissue

    builders: dict[str, Any] = {
        "cross": cross.cross_network,
        "panel": panel.panel_network,
        "clinic": clinic.clinic_network,
        "tissue": tissue.tissue_network,
        "cohort": write_simulated_cohort,
    }
    require_choice("kind of study", kind, builders)
    known = dict.fromkeys(["samples", *signature(builders[kind]).parameters])
    for option in sorted(sizes.keys() - known):
        raise unknown("option", option, known, f"a simulated {kind}")
    if kind == "cohort":
        if folder is None:
            raise InputError("A simulated cohort is several files. Give a folder for them.")
        with filling(folder) as scratch:
            return Study(Path(folder), write_simulated_cohort(scratch, **sizes))
    individuals = sizes.pop("samples", _USUAL_SAMPLES[kind])
    truth = builders[kind](**sizes)
    data = sample(truth, individuals, None, seed)
    if folder is not None:
        with filling(folder) as scratch:
            save(data.to_frame().reset_index(), scratch / "data.csv")
            save(truth, scratch / "truth.json")
            save(truth.structure, scratch / "edges.csv")
    return Study(data, truth)
