"""A QTL scan: every marker against every trait, with thresholds from permutations."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from traitnet._core.arrays import Floats, Ints
from traitnet._core.errors import InputError, counted, listing, log, require_range, unknown
from traitnet._core.parallel import Workers
from traitnet._core.streams import random_stream
from traitnet.data.dataset import Dataset
from traitnet.data.display import Displayed
from traitnet.genetics.ancestry import with_ancestry
from traitnet.genetics.kinship import needs_kinship
from traitnet.genetics.markers import behaves_as_cross
from traitnet.mapping.association import Estimates
from traitnet.mapping.founders import founder_effects, with_founder_columns, with_major_loci_apart
from traitnet.mapping.further import with_further_peaks
from traitnet.mapping.heritability import family_inflation, with_kinship
from traitnet.mapping.locations import locations, marker_positions
from traitnet.mapping.panel import Panel, panel_of
from traitnet.mapping.peaks import Peaks, lod_curve, survey
from traitnet.mapping.permutation import Null, null_distributions
from traitnet.mapping.pools import Pools, pools_of
from traitnet.mapping.shifts import shift_count
from traitnet.mapping.tables import marker_table, peak_table

MOST_PERMUTATIONS = 100_000
MOST_PRODUCTS = 10**14  # individuals times markers times traits, or times permutations
_GAIN_OF_SHIFTS = 10  # so many times as many permutations take no longer
MOST_ROWS = 20_000_000
_FEW_CARRIERS = 3
# Times a pool's highest permutation. Its traits' LODs at a rare genotype agree within a quarter.
_BEYOND_DOUBT = 1.5


@dataclass(frozen=True)
class Scanning:
    permutations: int = 1000  # with 0, only LODs
    alpha: float = 0.05
    pcs: int | None = None
    cis_window: float | None = None
    seed: int = 0
    kinship: bool | None = None  # by default, if there are relatives
    all_markers: bool = False

    def __post_init__(self) -> None:
        require_range("--permutations", self.permutations, 0, MOST_PERMUTATIONS)
        require_range("--alpha", self.alpha, 1e-5, 0.9)
        require_range("--cis-window", self.cis_window or 0, 0, 10**12)
        require_range("--seed", self.seed, 0, 2**63 - 1)
        if 0 < self.permutations < (needed := max(10, int(np.ceil(1 / self.alpha - 1 - 1e-9)))):
            raise InputError(
                f"--permutations is {self.permutations}, but a threshold at `--alpha {self.alpha}` "
                f"takes at least {needed:,}."
            )


@dataclass(frozen=True, eq=False, repr=False)
class Scan(Displayed):
    """`peaks` has each trait's peaks on each chromosome; `curve` gives one trait's every LOD."""

    table: pd.DataFrame  # the peaks, or with `all_markers` every trait at every marker
    peaks: pd.DataFrame
    thresholds: "pd.Series[float]"  # by trait; NaN without permutations
    inflation: float  # genomic: near 1 if most markers have no effect and nothing confounds them
    panel: Panel
    founder_effects: pd.DataFrame  # trait, marker, founder, effect, se; with many founders

    @property
    def title(self) -> str:
        sizes = counted(len(self.thresholds), "trait"), counted(len(self.panel.markers), "marker")
        return "Scan of {} at {}".format(*sizes)

    @cached_property
    def heritability(self) -> pd.DataFrame:
        """By trait, its `heritability` and `se`; NaN without the mixed model."""
        polygenic = self.panel.polygenic
        estimate, se = (polygenic.heritability, polygenic.se) if polygenic else (np.nan, np.nan)
        return pd.DataFrame({"heritability": estimate, "se": se}, index=self.thresholds.index)

    @cached_property
    def markers(self) -> pd.DataFrame:
        """Every marker along the genome, with its chromosome and position."""
        panel = self.panel
        return pd.DataFrame(
            {
                "marker": panel.names(panel.markers),
                "chromosome": np.array(panel.chromosomes, dtype=object)[panel.chromosome_of],
                "position": marker_positions(panel),
            }
        )

    def curve(self, trait: str) -> pd.DataFrame:
        """`markers` with the trait's LOD at each, which is empty where nothing could be tested."""
        names = self.thresholds.index.tolist()
        if trait not in names:
            raise unknown("trait", trait, names, "the scan")
        return self.markers.assign(lod=lod_curve(self.panel, names.index(trait)))


@dataclass(frozen=True, eq=False)
class Scanned:
    """A scan as arrays, with each trait's highest peak on each chromosome."""

    panel: Panel
    peaks: Peaks
    nulls: list[Null]  # a trait that is in two goes by the later
    thresholds: Floats  # (traits,)
    excess: Floats  # (traits,): the factor by which each one's LODs outdo the permutations'
    inflation: float
    estimates: Estimates | None

    def p_values(self, traits: Ints, lods: Floats) -> Floats:
        """Genome-wide, for each pair of a trait and a LOD."""
        found, pools = np.full(len(traits), np.nan), np.full(len(self.thresholds), -1)
        for number, null in enumerate(self.nulls):
            pools[null.traits] = number
        order = np.argsort(pools[traits], kind="stable")
        starts = pools[traits][order].searchsorted(range(len(self.nulls)))
        for null, pooled in zip(self.nulls, np.split(order, starts)[1:], strict=True):
            found[pooled] = null.p_values(lods[pooled] / self.excess[traits[pooled]])
        return found


def scan(data: Dataset, scanning: Scanning, workers: Workers) -> Scan:
    """The peaks and thresholds of every trait, allowing for ancestry and relatives."""
    data, related = adjusted_for_scan(data.take(scan_order(data)), scanning)
    found = scanned(data, related, scanning, workers)
    panel, thresholds = found.panel, found.thresholds
    peaks = with_further_peaks(panel, found.peaks, thresholds, workers)
    peaks = peaks.take(_highest_first(peaks))
    evidence = _evidence(panel, peaks)
    passed = evidence > thresholds[peaks.trait]
    table = peak_table(
        panel,
        peaks,
        passed,
        thresholds,
        found.p_values(peaks.trait, evidence),
        locations(panel, peaks.trait, peaks.marker, scanning.cis_window),
    )
    report_rare(panel, peaks.marker[passed])
    effects = founder_effects(panel, peaks, workers)
    table = with_founder_columns(table, effects)
    effects = table[["trait", "marker"]].join(effects.set_index("peak"), how="inner")
    shown = marker_table(panel, found.estimates) if found.estimates else table
    by_trait = pd.Series(thresholds, pd.Index(panel.names(panel.traits), name="trait"))
    return Scan(shown, table, by_trait, found.inflation, panel, effects.reset_index(drop=True))


def scan_order(data: Dataset) -> Ints:
    """Row numbers in an order that the values decide, and yet in which no trait has a trend."""
    return data.individual_order()[random_stream(0, "scan order").permutation(len(data))]


def adjusted_for_scan(data: Dataset, scanning: Scanning) -> tuple[Dataset, bool]:
    """The data with any ancestry components, and whether they get the mixed model.

    A study too large to scan is refused.
    """
    roles = [variable.role for variable in data.unpacked.values()]
    markers = roles.count("genotype") + len(data.packed or ())
    traits = roles.count("trait") + roles.count("outcome")
    _check_size(len(data), markers, traits, MOST_PRODUCTS, "traits", "--traits")
    if scanning.all_markers:
        _check_rows(traits, markers, "markers")
    related = markers > 0 and needs_kinship(data, scanning.kinship, scanning.seed)
    if related and scanning.pcs is None:  # kinship holds ancestry too
        return data, True
    return with_ancestry(data, scanning.pcs, scanning.seed), related


def scanned(data: Dataset, related: bool, scanning: Scanning, workers: Workers) -> Scanned:
    """The scan with the covariates that the data have, ancestry among them or not."""
    cross = data.genome.cross
    outbred = related and (not behaves_as_cross(data) or bool(cross and len(cross.alleles) > 2))
    outbred = outbred and not any(variable.founders for variable in data.unpacked.values())
    panel = panel_of(data, additive=outbred)
    _check_rows(len(panel.traits), len(panel.chromosomes), "chromosomes")
    if outbred:
        log.info("Each marker is tested by the copies of one allele, as is usual among relatives.")
    if related:
        panel = with_kinship(panel, workers)
    pools = pools_of(panel) if scanning.permutations else None
    permutations = len(pools.traits) * scanning.permutations if pools else 0
    sizes = len(data), len(panel.markers), permutations
    most = MOST_PRODUCTS * (_GAIN_OF_SHIFTS if shift_count(len(data), permutations) > 1 else 1)
    _check_size(*sizes, most, "permutations", "--permutations")
    panel, (peaks, ratios, estimates) = with_major_loci_apart(
        panel, survey(panel, scanning.all_markers, workers), workers
    )
    names = panel.names(panel.traits)
    _report_untested([names[i] for i in np.setdiff1d(range(len(names)), peaks.trait)], len(names))
    nulls, thresholds, excess = [], np.full(len(names), np.nan), np.ones(len(names))
    if pools:
        excess = family_inflation(panel, workers)
        deflated = peaks._replace(lod=peaks.lod / excess[peaks.trait])
        nulls = _nulls(panel, pools, deflated, scanning, workers)
    for null in nulls:
        thresholds[null.traits] = null.threshold(scanning.alpha) * excess[null.traits]
    inflation = float(np.median(ratios)) if len(ratios) else np.nan
    every = Estimates(*estimates[0]) if estimates else None
    return Scanned(panel, peaks, nulls, thresholds, excess, inflation, every)


def _nulls(
    panel: Panel, pools: Pools, peaks: Peaks, scanning: Scanning, workers: Workers
) -> list[Null]:
    """Those of the pools, and then of closer ones where a peak's verdict is in doubt.

    A pool's threshold can be too low for its wildest traits, so a peak must pass both.
    """
    settings = scanning.permutations, scanning.seed, workers
    nulls = null_distributions(panel, pools, *settings)
    doubts = np.full((len(panel.traits), 2), np.inf)
    for null in (null for null in nulls if len(null.traits) > 1):
        doubts[null.traits] = null.threshold(scanning.alpha), _BEYOND_DOUBT * null.maxima[-1]
    low, high = doubts[peaks.trait].T
    doubtful = (peaks.lod > low) & (peaks.lod < high)
    narrow = pools.narrowed(peaks.trait[doubtful], low[doubtful])
    return nulls + null_distributions(panel, narrow, *settings) if narrow.traits else nulls


def _highest_first(peaks: Peaks) -> Ints:
    """The order in which the top of a long table is the part to read. Ties go by name."""
    order = np.argsort(-peaks.lod)
    same = np.diff(peaks.lod[order], prepend=np.nan, append=np.nan) == 0
    tied = order[places := np.flatnonzero(same[1:] | same[:-1])]
    order[places] = tied[np.lexsort((peaks.marker[tied], peaks.trait[tied], -peaks.lod[tied]))]
    return order


def _evidence(panel: Panel, peaks: Peaks) -> Floats:
    """The LOD that is tested: a chromosome's highest as it is, and later ones given the others."""
    keys = peaks.trait * len(panel.chromosomes) + panel.chromosome_of[peaks.marker]
    later = pd.Index(keys).duplicated()
    return np.where(later, peaks.lod_given, peaks.lod)


def _check_rows(traits: int, count: int, what: str) -> None:
    if traits * count > MOST_ROWS:
        raise InputError(
            f"{traits:,} traits on {count:,} {what} make {traits * count:,} rows, and a scan "
            f"gives up to {MOST_ROWS:,}. Choose some with --traits or --region."
        )


def report_rare(panel: Panel, peaks: Ints) -> None:
    """Warn if any of these markers, one for each significant peak, has very few carriers."""
    data, additive, markers = panel.data, panel.additive, panel.names(panel.markers[peaks])
    places = dict(zip(markers, panel.markers[peaks].tolist(), strict=True))
    calls = {
        name: data.columns[i] for name, i in places.items() if data.columns[i].dtype.kind == "i"
    }
    counts = {name: np.bincount(column[column >= 0]) for name, column in calls.items()}
    rare = [
        name
        for name, sizes in counts.items()
        if (sizes.sum() - sizes.max() if additive else sizes[sizes > 0].min()) < _FEW_CARRIERS
    ]
    if affected := int(pd.Index(markers).isin(rare).sum()):
        log.warning(
            "Significant peaks that may rest on a genotype of one or two individuals: %s, at %s. "
            "Consider --min-maf%s.",
            f"{affected:,}",
            listing(rare, 3),
            "" if additive else ", or --continuous for these markers",
        )


def _check_size(
    individuals: int, markers: int, count: int, most: int, what: str, option: str
) -> None:
    if (products := individuals * markers * count) > most:
        raise InputError(
            f"{individuals:,} individuals, {markers:,} markers and {count:,} {what} make "
            f"{products:.1e} products, and a scan takes up to {most:.0e}. Cut it down "
            f"with {option}, --region or --min-maf."
        )


def _report_untested(untested: list[str], total: int) -> None:
    reason = "constant, nearly empty, explained by the covariates, or without a marker that varies"
    if len(untested) == total:
        raise InputError(f"No trait can be tested. These are {reason}: {listing(untested)}.")
    if untested:
        log.warning("Not tested, being %s: %s.", reason, listing(untested))
