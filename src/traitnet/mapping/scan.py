"""A QTL scan: every marker against every trait, with thresholds from permutations."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from traitnet._core.arrays import Floats
from traitnet._core.errors import InputError, counted, listing, log, require_range, unknown
from traitnet._core.parallel import Workers
from traitnet.data.dataset import Dataset
from traitnet.data.display import Displayed
from traitnet.genetics.ancestry import with_ancestry
from traitnet.mapping.locations import LOCATIONS, locations, marker_positions
from traitnet.mapping.panel import Panel, panel_of
from traitnet.mapping.peaks import Peaks, find_peaks, genomic_inflation, lod_curves
from traitnet.mapping.permutation import bounds_on_p, null_distributions, pools_of

MOST_PERMUTATIONS = 100_000
MOST_PRODUCTS = 10**14  # individuals times markers times traits, or times permutations
MOST_ROWS = 20_000_000
_FEW_CARRIERS = 3


@dataclass(frozen=True)
class Scanning:
    permutations: int = 1000  # with 0, only LODs
    alpha: float = 0.05
    pcs: int | None = None
    cis_window: float | None = None
    seed: int = 0
    locate: bool = True  # whether to label peaks as cis or trans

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


@dataclass(frozen=True, eq=False)
class Scan(Displayed):
    """`table` has each trait's peak on each chromosome; `curve` gives one trait's every LOD."""

    table: pd.DataFrame
    thresholds: "pd.Series[float]"  # by trait; NaN without permutations
    panel: Panel

    @property
    def title(self) -> str:
        sizes = counted(len(self.thresholds), "trait"), counted(len(self.panel.markers), "marker")
        return "Scan of {} at {}".format(*sizes)

    @cached_property
    def inflation(self) -> float:
        """Genomic inflation: near 1 if most markers have no effect and nothing confounds them."""
        return genomic_inflation(self.panel)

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
        return self.markers.assign(lod=lod_curves(self.panel, [names.index(trait)])[0])


def scan(data: Dataset, scanning: Scanning, workers: Workers) -> Scan:
    """The peaks and thresholds of every trait, adjusted for ancestry where that is needed."""
    return scan_as_it_is(adjusted_for_scan(data, scanning), scanning, workers)


def adjusted_for_scan(data: Dataset, scanning: Scanning) -> Dataset:
    """The data with any ancestry components. A study too large to scan is refused."""
    roles = [variable.role for variable in data.variables]
    traits = roles.count("trait") + roles.count("outcome")
    _check_size(len(data), roles.count("genotype"), traits, "traits", "--traits")
    return with_ancestry(data, scanning.pcs, scanning.seed)


def scan_as_it_is(data: Dataset, scanning: Scanning, workers: Workers) -> Scan:
    """The scan with the covariates that the data have, ancestry among them or not."""
    panel = panel_of(data)
    if (rows := len(panel.traits) * len(panel.chromosomes)) > MOST_ROWS:
        raise InputError(
            f"{len(panel.traits):,} traits on {len(panel.chromosomes):,} chromosomes make {rows:,} "
            f"rows, and a scan gives up to {MOST_ROWS:,}. Choose some with --traits or --region."
        )
    pools = pools_of(panel) if scanning.permutations else []
    permutations = len(pools) * scanning.permutations
    _check_size(len(data), len(panel.markers), permutations, "permutations", "--permutations")
    peaks = find_peaks(panel, workers)
    names = panel.names(panel.traits)
    _report_untested([names[i] for i in np.flatnonzero((peaks.lod < 0).all(axis=1))], len(names))
    thresholds, p_values = _significance(panel, peaks, pools, scanning, workers)
    table = _table(panel, peaks, thresholds, p_values, scanning)
    _report_rare(panel.data, table)
    return Scan(table, pd.Series(thresholds, pd.Index(names, name="trait")), panel)


def _significance(
    panel: Panel, peaks: Peaks, pools: list[list[int]], scanning: Scanning, workers: Workers
) -> tuple[Floats, Floats]:
    """Each trait's threshold, and each peak's genome-wide p."""
    thresholds, p_values = np.full(len(panel.traits), np.nan), np.full(peaks.lod.shape, np.nan)
    beyond = np.zeros(peaks.lod.shape, dtype=bool)
    for null in null_distributions(panel, pools, scanning.permutations, scanning.seed, workers):
        thresholds[null.traits] = null.threshold(scanning.alpha)
        p_values[null.traits] = null.p_values(peaks.lod[null.traits])
        beyond[null.traits] = null.outrun_by(peaks.lod[null.traits], scanning.alpha)
    if strong := np.flatnonzero(beyond.any(axis=1)).tolist():
        bounds = np.where(beyond[strong], bounds_on_p(panel, strong, workers), 1)
        p_values[strong] = np.minimum(p_values[strong], bounds)
    return thresholds, p_values


def _report_rare(data: Dataset, table: pd.DataFrame) -> None:
    significant = table[table["significant"].fillna(False)]
    places = {name: data.index(name) for name in significant["marker"].unique()}
    calls = {name: data.columns[i] for name, i in places.items() if data.variables[i].discrete}
    counts = {name: np.bincount(column[column >= 0]) for name, column in calls.items()}
    rare = [name for name, sizes in counts.items() if sizes[sizes > 0].min() < _FEW_CARRIERS]
    if affected := int(significant["marker"].isin(rare).sum()):
        log.warning(
            "Significant peaks that may rest on a genotype of one or two individuals: %s, at %s. "
            "Consider --min-maf, or --continuous for these markers.",
            f"{affected:,}",
            listing(rare, 3),
        )


def _check_size(individuals: int, markers: int, count: int, what: str, option: str) -> None:
    if (products := individuals * markers * count) > MOST_PRODUCTS:
        raise InputError(
            f"{individuals:,} individuals, {markers:,} markers and {count:,} {what} make "
            f"{products:.1e} products, and a scan takes up to {MOST_PRODUCTS:.0e}. Cut it down "
            f"with {option}, --region or --min-maf."
        )


def _report_untested(untested: list[str], total: int) -> None:
    reason = "constant, nearly empty, explained by the covariates, or without a marker that varies"
    if len(untested) == total:
        raise InputError(f"No trait can be tested. These are {reason}: {listing(untested)}.")
    if untested:
        log.warning("Not tested, being %s: %s.", reason, listing(untested))


def _table(
    panel: Panel, peaks: Peaks, thresholds: Floats, p_values: Floats, scanning: Scanning
) -> pd.DataFrame:
    """The highest peaks first, so that the top of a long table is the part to read."""
    traits, chromosomes = np.nonzero(peaks.lod >= 0)
    order = np.argsort(-peaks.lod[traits, chromosomes], kind="stable")
    cells = traits, chromosomes = traits[order], chromosomes[order]
    markers, lods = peaks.marker[cells], peaks.lod[cells]
    passed = lods > thresholds[traits]
    located = np.full(len(traits), -1)
    if scanning.locate:
        located[:] = locations(panel, traits, markers, scanning.cis_window)

    def words(choices: Any, codes: Any) -> Any:
        return pd.array(choices, dtype="string").take(codes, allow_fill=True)

    return pd.DataFrame(
        {
            "trait": words(panel.names(panel.traits), traits),
            "marker": words(panel.names(panel.markers), markers),
            "chromosome": words(panel.chromosomes, chromosomes),
            "lod": lods,
            "n": peaks.n[cells].astype(np.int64),
            "significant": passed
            if scanning.permutations
            else pd.arrays.BooleanArray(passed, mask=np.ones_like(passed)),
            "threshold": thresholds[traits],
            "p": p_values[cells],
            "position": marker_positions(panel)[markers],
            "location": words(LOCATIONS, located),
        }
    )
