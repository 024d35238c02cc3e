"""Load the joined inputs, as entries that still have their cells as written."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os.path import abspath
from pathlib import Path

import pandas as pd

from traitnet._core.arrays import Ints
from traitnet._core.errors import InputError, unknown
from traitnet._core.names import matching
from traitnet.data.cells import Entry, Notation
from traitnet.data.dataset import Dataset, Variable
from traitnet.genetics.genotypes import CROSS_NOTE
from traitnet.genetics.sex import HAPLOID_NOTE, SEX_COLUMNS
from traitnet.io.genotypes.marker_filter import Selection
from traitnet.io.genotypes.plink import SAMPLE_FILE_NOTE, main_file
from traitnet.io.options import ReadOptions, names
from traitnet.io.study.join import join, read_id_map
from traitnet.io.study.sources import Source, open_sources
from traitnet.io.tables.part import Part, checked_names
from traitnet.io.tables.positions import Place, positioned, read_map


@dataclass
class Loaded:
    """One input's entries, for the individuals of the study."""

    part: Part
    path: Path | None
    entries: list[Entry]
    notation: Notation
    implied_sex: Entry | None = None  # what haploid calls tell, for want of a column

    def is_named_by(self, word: str) -> bool:
        if self.path is None or len(word) > 250:
            return False
        path = Path(abspath(word))  # noqa: PTH100 - tidies the path and keeps its links
        same = self.path.resolve() == (main_file(path) or path).resolve() if word else False
        return same or word == self.path.name


def load(
    sources: Sequence[Source],
    options: ReadOptions,
    selection: Selection,
    model: Sequence[Variable] = (),
) -> tuple[tuple[str, ...] | None, list[Loaded]]:
    """The ids of the individuals that are in every input, and each input's entries for them."""
    pairs = read_id_map(options.get("id_map"))
    opened = open_sources(sources, options, selection, pairs, model)
    samples, rows = join([part for _, part in opened], pairs)
    return samples, load_rows(opened, rows, options)


def load_rows(
    opened: Sequence[tuple[Source, Part]], rows: Sequence[Ints | None], options: ReadOptions
) -> list[Loaded]:
    """Each input's entries for these rows of it."""
    inputs = []
    for (source, part), kept in zip(opened, rows, strict=True):
        path = None if isinstance(source, pd.DataFrame | Dataset) else Path(source)
        entries = part.load(kept)
        implied = entries[-1] if entries and entries[-1].variable.note == HAPLOID_NOTE else None
        entries = checked_names(entries[:-1] if implied else entries, part.source)
        inputs.append(Loaded(part, path, entries, _notation(part.notation, kept, options), implied))
    _blank(inputs, [word for word in names(options, "missing") if word])
    _place(inputs, options)
    _mark_cross_covariates(inputs)
    return inputs


def without_repeats(inputs: Sequence[Loaded]) -> None:
    """Keep a variable that several inputs have once, provided that they agree on it."""
    if len(inputs) < 2:
        return
    own = {_key(e) for x in inputs for e in x.entries if e.variable.note != SAMPLE_FILE_NOTE}
    held: dict[str, tuple[Loaded, Entry]] = {}
    for loaded in inputs:
        kept = []
        for entry in loaded.entries:
            if entry.variable.note == SAMPLE_FILE_NOTE and _key(entry) in own:
                continue  # the user's own table outranks what came along with the genotypes
            holder, first = held.setdefault(entry.variable.name, (loaded, entry))
            if first is entry:
                kept.append(entry)
            elif first.text_cells().text() != entry.text_cells().text():
                raise InputError(
                    f"{entry.variable.name} is in both {holder.part.source} and "
                    f"{loaded.part.source}, with different values. Rename it in one of them, "
                    "or leave it out with --drop."
                )
        loaded.entries = kept


def find_sex(inputs: Sequence[Loaded], options: ReadOptions) -> Entry | None:
    entries = [entry for loaded in inputs for entry in loaded.entries]
    if asked := options.get("sex"):
        by_name = {entry.variable.name: entry for entry in entries}
        if asked not in by_name:
            raise unknown("column", asked, by_name, "the data, as --sex asks")
        return by_name[asked]
    marked = {name for x in inputs for name, saved in x.part.saved.items() if saved.sex}
    found = [e for e in entries if e.variable.sex or e.variable.name in marked]
    found = found or [entry for entry in entries if entry.variable.name.lower() in SEX_COLUMNS]
    return min(found, key=lambda entry: entry.variable.note == SAMPLE_FILE_NOTE, default=None)


def _key(entry: Entry) -> str:
    name = entry.variable.name.lower()
    return "sex" if name in SEX_COLUMNS else name


def _notation(notation: Notation, rows: Ints | None, options: ReadOptions) -> Notation:
    def place(name: str, row: int) -> str:
        return notation.place(name, row if rows is None else int(rows[row]))

    return replace(notation, place=place, literal="" in names(options, "missing"))


def _blank(inputs: Sequence[Loaded], words: list[str]) -> None:
    """Apply --missing VALUE to every table, and --missing COLUMN=VALUE to those columns."""
    for word in words:
        columns, _, value = word.rpartition("=")
        known = [entry.variable.name for loaded in inputs for entry in loaded.entries]
        named = set(matching(columns or None, known, place="the data, as --missing asks"))
        for loaded in inputs:
            loaded.entries = [
                entry.without([value])
                if (entry.variable.name in named if columns else not entry.settled)
                else entry
                for entry in loaded.entries
            ]


def _mark_cross_covariates(inputs: Sequence[Loaded]) -> None:
    """R/qtl reserves two columns for sex and the direction of the cross, in whichever file."""
    if any(entry.variable.note == CROSS_NOTE for loaded in inputs for entry in loaded.entries):
        for loaded in inputs:
            for i, entry in enumerate(loaded.entries):
                if entry.variable.name.lower() in ("sex", "pgm") and not entry.settled:
                    loaded.entries[i] = entry.with_role("covariate")


def _place(inputs: Sequence[Loaded], options: ReadOptions) -> None:
    maps = options.get("map")
    if maps is None:
        return
    known = dict.fromkeys(entry.variable.name for loaded in inputs for entry in loaded.entries)
    places: dict[str, Place] = {}
    for source in maps if isinstance(maps, Sequence) and not isinstance(maps, str) else [maps]:
        places |= read_map(source, known)
    for loaded in inputs:
        loaded.entries = positioned(loaded.entries, places)
