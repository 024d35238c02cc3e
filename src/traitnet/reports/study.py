"""The results of `scan` and `mediate` as the page has them: traits, their peaks, and mediators."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from traitnet._core.errors import InputError, counted, listing
from traitnet.reports.page import Part, about_the_file, packed, rounded

_MOST_MINOR_PEAKS = 150_000  # past this, a trait keeps only its best that is not significant
_CURVE_POINTS, _MOST_CURVE_POINTS = 600, 600_000  # for a trait, and for all
_DIGITS = 4


class _Kind(NamedTuple):
    """A command's table. No other column reaches the page, so no individual's value can."""

    command: str
    needed: str
    words: str
    numbers: str


_KINDS = {
    "peaks": _Kind(
        "scan",
        "trait marker lod significant",
        "trait marker chromosome location allele",
        "position low high lod lod_given significant threshold effect se variance_explained",
    ),
    "markers": _Kind(
        "scan --all-markers",
        "trait marker lod p_marker",
        "trait marker chromosome allele",
        "position lod effect se",
    ),
    "pairs": _Kind(
        "mediate",
        "source target marker probability",
        "source target marker",
        "probability direct effect effect_low effect_high lod lod_given",
    ),
    "drivers": _Kind(
        "mediate --drivers",
        "marker targets source probability",
        "marker chromosome source",
        "position targets probability",
    ),
}


class Result(NamedTuple):
    """One table of a study, with the columns that the page shows."""

    file: str | None
    kind: str
    table: pd.DataFrame

    @classmethod
    def of(cls, table: pd.DataFrame, file: str | None) -> "Result":
        where = file or "the table"
        kinds = [name for name, kind in _KINDS.items() if {*kind.needed.split()} <= {*table}]
        if not kinds:
            raise InputError(
                f"Cannot report on {where}, with the columns {listing(map(str, table))}. Give a "
                "model, or what `scan`, `mediate` or `genes` saved with -o."
            )
        words, numbers = (names.split() for names in _KINDS[kinds[0]][2:])
        table = table.reindex(columns=[*words, *numbers]).reset_index(drop=True)
        table = table.astype(dict.fromkeys(words, "string"))
        for name in numbers:
            cells = table[name].astype(object)
            cells = cells.where(cells.notna(), np.nan)
            table[name] = pd.to_numeric(cells, errors="coerce").astype(float)
            if len(odd := cells[cells.notna() & table[name].isna()]):
                raise InputError(
                    f"Row {odd.index[0] + 1} of {where} has {odd.iloc[0]!r} as its {name}. Give "
                    f"the table as `{_KINDS[kinds[0]].command}` saved it."
                )
        names = [name for name in ("trait", "target", "marker") if name in words]
        return cls(file, kinds[0], table.dropna(subset=names))


class Study:
    def __init__(self, results: Sequence[Result]) -> None:
        self.results = results
        self.markers, self.pairs, self.drivers = map(self._all, ("markers", "pairs", "drivers"))
        self.pairs = self.pairs.sort_values("probability", ascending=False, kind="stable")
        peaks = self._all("peaks")
        unscanned = self.markers[~self.markers["trait"].isin(peaks["trait"])].dropna(subset="lod")
        best = _best(unscanned, ["trait", "chromosome"])
        peaks = _best(_stacked([peaks, best]).reindex(columns=peaks.columns), ["trait", "marker"])
        self.trimmed = int((peaks["significant"] != 1).sum()) > _MOST_MINOR_PEAKS
        if self.trimmed:
            peaks = peaks[(peaks["significant"] == 1) | ~peaks["trait"].duplicated()]
        self.peaks = peaks.reset_index(drop=True)
        named = self.peaks["trait"], self.pairs["target"], self.pairs["source"]
        self.traits = pd.concat([*named, self.drivers["source"]]).dropna().unique().tolist()
        places = ["marker", "chromosome", "position"]
        located = [table[places] for table in (self._all("peaks"), self.markers, self.drivers)]
        self.places = _stacked(located).drop_duplicates("marker").set_index("marker")

    def _all(self, kind: str) -> pd.DataFrame:
        nothing = Result.of(pd.DataFrame(columns=_KINDS[kind].needed.split()), None)
        tables = [result.table for result in (nothing, *self.results) if result.kind == kind]
        table: pd.DataFrame = _stacked(tables)
        return table.drop_duplicates(ignore_index=True)

    def part(self) -> Part:
        tables = {}
        for number, (file, kind, table) in enumerate(self.results, 1):
            where = f" in {file}" if file else ""
            tables[f"{number}. {_KINDS[kind].command}"] = counted(len(table), "row") + where
        if self.trimmed:
            tables["left out"] = "peaks that are not significant, but for each trait's best"
        title = f"Study of {counted(len(self.traits), 'trait')}"
        lead = "Choose a trait to see its peaks, and the traits that may carry their effect."
        facts = {"Results": tables, "This report": about_the_file({})}
        return Part("study", title, lead, ["study"], {"study": self._content()}, facts)

    def _content(self) -> str:
        """Packed tables. `peak` and `hotspot` are rows of other tables, or -1."""
        tables = {
            "peaks": self.peaks.assign(hotspot=self._hotspots()),
            "pairs": self.pairs.assign(peak=self._explained_peaks()),
            "drivers": self.drivers,
            "chromosomes": self._chromosomes(),
        }
        mediated = any(result.kind == "pairs" for result in self.results)
        columns = {name: _columns(table) for name, table in tables.items()}
        return packed(
            columns | {"traits": self.traits, "curves": self._curves(), "mediated": mediated}
        )

    def _chromosomes(self) -> pd.DataFrame:
        """The stretch of each chromosome that the tables mention."""
        ends = self.peaks.melt("chromosome", ["low", "high"], value_name="end")
        ends = ends.rename(columns={"end": "position"})[["chromosome", "position"]]
        places: pd.DataFrame = _stacked([self.places, ends])
        positions = places.groupby("chromosome", sort=False)["position"]
        return positions.agg(low="min", high="max").reset_index()

    def _explained_peaks(self) -> Any:
        """For each pair, its target's peak at its marker, or else the nearest on that chromosome.

        A source can have several anchors, which are written with spaces between them.
        """
        cells = self.pairs["marker"]
        several = cells.str.contains(" ") & ~cells.isin(self.places.index)
        markers = _stacked([cells[~several], cells[several].str.split().explode()], False)
        ends = self.pairs[["target"]].join(markers.astype("string").rename("marker"))
        ends = ends.join(self.places, on="marker").rename_axis("pair").reset_index()
        peaks = self.peaks[["trait", "marker", "chromosome", "position", "significant"]]
        near = ends.merge(
            peaks.rename_axis("peak").reset_index(),
            left_on=["target", "chromosome"],
            right_on=["trait", "chromosome"],
            suffixes=("", "_peak"),
        )
        near["elsewhere"] = near["marker"] != near["marker_peak"]
        near["apart"] = (near["position"] - near["position_peak"]).abs()
        near = near[
            ~near["elsewhere"] | near["chromosome"].notna() & near["marker"].isin(self.places.index)
        ]
        near = near.sort_values(
            ["elsewhere", "significant", "apart"], ascending=[True, False, True]
        )
        nearest = near.drop_duplicates("pair").set_index("pair")["peak"]
        return nearest.reindex(self.pairs.index, fill_value=-1)

    def _hotspots(self) -> Any:
        """For each peak, the first row of a hotspot at its marker or within its interval."""
        spots = self.drivers.drop_duplicates("marker").sort_values("targets")
        found, peaks = np.full(len(self.peaks), -1), self.peaks
        for row, spot in spots.iterrows():  # the largest comes last, and stays
            inside = (peaks["low"] <= spot["position"]) & (spot["position"] <= peaks["high"])
            there = inside & (peaks["chromosome"] == spot["chromosome"])
            found[(there | (peaks["marker"] == spot["marker"])).fillna(False).to_numpy(bool)] = row
        return found

    def _curves(self) -> dict[str, dict[str, Any]]:
        """Each trait's LODs along the genome: the highest in each of a few hundred stretches."""
        markers = self.markers.dropna(subset=["lod", "chromosome", "position"])
        along = markers.drop_duplicates("marker").sort_values(["chromosome", "position"])["marker"]
        points = min(_CURVE_POINTS, _MOST_CURVE_POINTS // max(markers["trait"].nunique(), 1))
        stretches = pd.Series(np.arange(len(along)) * points // max(len(along), 1), along)
        markers = markers.assign(stretch=markers["marker"].map(stretches))
        highest = _best(markers, ["trait", "chromosome", "stretch"]).sort_values("position")
        return {
            str(trait): _columns(curve[["chromosome", "position", "lod"]])
            for trait, curve in highest.groupby("trait")
        }


def _stacked(parts: Sequence[Any], renumber: bool = True) -> Any:
    """Empty parts are left out, or they would decide the columns' types."""
    return pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=renumber)


def _best(table: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """The row with the highest LOD for each of the keys, highest first."""
    return table.sort_values("lod", ascending=False, kind="stable").drop_duplicates(keys)


def _columns(table: pd.DataFrame) -> dict[str, Any]:
    def cells(name: str, column: "pd.Series[Any]") -> Any:
        if column.dtype.kind != "f":
            return column.astype(object).where(column.notna(), None).tolist()
        exact = name in ("position", "low", "high", "targets")
        # An interval without an end is the largest number, since JSON has no infinity.
        numbers = np.nan_to_num(column.to_numpy(), nan=np.nan)
        return numbers if exact else rounded(numbers, np.inf, _DIGITS)

    return {str(name): cells(str(name), column) for name, column in table.items()}
