"""Load the joined inputs, as entries that still have their cells as written."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os.path import abspath
from pathlib import Path

import pandas as pd

from traitnet._core.arrays import Ints
from traitnet._core.errors import InputError, unknown
from traitnet._core.names import matcher, matching, separated
from traitnet.data.cells import Entry, Notation
from traitnet.data.dataset import Dataset, Variable
from traitnet.data.genome import Genome, Locus
from traitnet.data.packed.calls import are_distinct
from traitnet.data.variable import SAMPLE_FILE, X_CALLS
from traitnet.genetics.chromosomes import SEX_COLUMNS, x_chromosome
from traitnet.io.genotypes.marker_filter import Selection
from traitnet.io.genotypes.plink import main_file
from traitnet.io.genotypes.probabilities import gathered
from traitnet.io.options import ReadOptions, asked_orders, measured, names
from traitnet.io.study.join import Joined, join, read_id_map
from traitnet.io.study.packed import Held, reconcile
from traitnet.io.study.replicates import with_replicates
from traitnet.io.study.sources import Source, open_sources, refuse_idle_options
from traitnet.io.tables.part import Part, checked_names
from traitnet.io.tables.positions import combined, read_map

Maps = Sequence[Mapping[str, Locus]]


@dataclass
class Loaded:
    """One input's entries, for the individuals of the study."""

    part: Part
    path: Path | None
    entries: list[Entry]
    notation: Notation
    implied_sex: Entry | None = None  # what haploid calls tell, for want of a column
    held: Held | None = None  # the markers that are still packed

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
    packing: bool = False,
) -> tuple[tuple[str, ...] | None, list[Loaded], Genome]:
    """The ids of the individuals that are in every input, each input's entries, and the genome.

    With `packing`, the markers of a large file that need no further step are `held` instead.
    """
    pairs = read_id_map(options.get("id_map"))
    opened = open_sources(sources, options, selection, pairs, model)
    refuse_idle_options(sources, options)
    samples, rows = join([part for _, part in opened], pairs)
    samples, rows = with_replicates([part for _, part in opened], Joined(samples, rows))
    inputs = load_rows(opened, rows, options, packing)
    for loaded in inputs:
        _gather_probabilities(loaded, options, model)
    maps = _given_maps(inputs, options)
    _release_for_genome(inputs, maps, selection, options)
    genome = _genome(inputs, maps)
    _drop_calls_behind_probabilities(inputs)
    for loaded in inputs if genome.cross else ():
        if not loaded.part.saved:
            loaded.entries = list(map(_with_design_marked, loaded.entries))
    return samples, inputs, genome


def load_rows(
    opened: Sequence[tuple[Source, Part]],
    rows: Sequence[Ints | None],
    options: ReadOptions,
    packing: bool = False,
) -> list[Loaded]:
    """Each input's entries for these rows of it."""
    inputs = []
    for (source, part), kept in zip(opened, rows, strict=True):
        path = None if isinstance(source, pd.DataFrame | Dataset) else Path(source)
        found = part.gather(kept) if packing and part.gather and are_distinct(kept) else None
        entries = found.entries if found else part.load(kept)
        last = entries[-1].variable if entries else Variable("")
        implied = entries[-1] if last.origin == X_CALLS and not last.sex else None
        entries = checked_names(entries[:-1] if implied else entries, part.source)
        inputs.append(Loaded(part, path, entries, _notation(part.notation, kept, options), implied))
        if found and found.markers:
            ranks = dict(zip((e.variable.name for e in entries), found.entry_ranks, strict=False))
            inputs[-1].held = held = Held(part.source, ranks, found.markers, found.ranks)
            held.follow(options, inputs[-1].is_named_by)
    _take_released(inputs)
    _blank(inputs, [word for word in names(options, "missing") if word])
    return inputs


def _take_released(inputs: Sequence[Loaded]) -> None:
    for loaded in inputs:
        if loaded.held:
            loaded.entries = loaded.held.with_released(loaded.entries)


def _release_for_genome(
    inputs: Sequence[Loaded], maps: Maps, selection: Selection, options: ReadOptions
) -> None:
    """Unpack the markers that a map, a choice, another input or their chromosome may change."""
    if not (held := [loaded.held for loaded in inputs if loaded.held]):
        return
    variables = [entry.variable for loaded in inputs for entry in loaded.entries]
    crossed = any(loaded.part.genome.cross for loaded in inputs) or options.get("probabilities")
    for loaded in inputs:
        unchosen = selection.narrows and not loaded.part.selected
        if loaded.held and (crossed or unchosen or any(v.founders for v in variables)):
            loaded.held.release_all()
    reconcile(held, [variable.name for variable in variables])
    for one in held:
        one.release_named([name for loci in maps for name in loci])
        one.release_outermost()
    _take_released(inputs)
    variables = [entry.variable for loaded in inputs for entry in loaded.entries]
    for one in held:
        one.release_chromosome(x_chromosome(variables, _genome(inputs, maps)))
    _take_released(inputs)


def _gather_probabilities(loaded: Loaded, options: ReadOptions, model: Sequence[Variable]) -> None:
    words = names(options, "genotypes")
    others = ("covariates", "outcome", "traits", "discrete", "continuous", "drop")
    claimed = matcher(separated(words, ()))
    words_of_others = [word for option in others for word in names(options, option)]
    denied = matcher(separated([*words_of_others, *asked_orders(options, ())], ()))
    whole = options.get("probabilities") or any(map(loaded.is_named_by, words))
    known = {variable.name: variable for variable in model} | dict(loaded.part.saved)

    def is_genotype(name: str) -> bool | None:
        if name in known or denied(name):
            return False
        return True if whole or claimed(name) or claimed(name.rpartition("_")[0]) else None

    loaded.entries = gathered(loaded.entries, known, is_genotype, loaded.notation)


def _drop_calls_behind_probabilities(inputs: Sequence[Loaded]) -> None:
    """Probabilities that are given beside their cross stand in for all of its calls."""
    loci = {e.variable.name for loaded in inputs for e in loaded.entries if e.variable.founders}
    for loaded in inputs if loci else ():
        variables = (entry.variable for entry in loaded.entries)
        calls = {v.name for v in variables if v.role == "genotype" and not v.founders}
        if calls & loci:
            loaded.entries = [e for e in loaded.entries if e.variable.name not in calls]


def without_repeats(inputs: Sequence[Loaded]) -> None:
    """Keep a variable that several inputs have once, provided that they agree on it."""
    if len(inputs) < 2:
        return
    in_tables = {_key(e) for x in inputs for e in x.entries if not _from_sample_file(e)}
    held: dict[str, tuple[Loaded, Entry]] = {}
    for loaded in inputs:
        kept = []
        for entry in loaded.entries:
            if _from_sample_file(entry) and _key(entry) in in_tables:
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
    """The column that --sex names, or that is marked or named as sex, if there is one."""
    entries = [entry for loaded in inputs for entry in loaded.entries]
    if asked := options.get("sex"):
        by_name = {entry.variable.name: entry for entry in entries}
        if asked not in by_name:
            raise unknown("column", asked, by_name, "the data, as --sex asks")
        return by_name[asked]
    marked = {name for x in inputs for name, saved in x.part.saved.items() if saved.sex}
    found = [e for e in entries if e.variable.sex or e.variable.name in marked]
    found = found or [entry for entry in entries if entry.variable.name.lower() in SEX_COLUMNS]
    return min(found, key=_from_sample_file, default=None)


def _from_sample_file(entry: Entry) -> bool:
    return entry.variable.origin == SAMPLE_FILE


def _key(entry: Entry) -> str:
    name = entry.variable.name.lower()
    return "sex" if name in SEX_COLUMNS else name


def _notation(notation: Notation, rows: Ints | None, options: ReadOptions) -> Notation:
    def place(name: str, row: int) -> str:
        return notation.place(name, row if rows is None else int(rows[row]))

    literal = "" in names(options, "missing")
    return replace(notation, place=place, literal=literal, measured=measured(options))


def _blank(inputs: Sequence[Loaded], words: list[str]) -> None:
    """Apply --missing VALUE to every table, and --missing COLUMN=VALUE to those columns."""
    for word in words:
        columns, _, value = word.rpartition("=")
        known = [entry.variable.name for loaded in inputs for entry in loaded.entries]
        named = set(matching(columns or None, known, place="the data, as --missing asks"))
        values = _missing_values(value, inputs)
        for loaded in inputs:
            loaded.entries = [
                entry.without(values)
                if (
                    entry.variable.name in named
                    if columns
                    else not entry.settled or loaded.part.genome.cross
                )
                else entry
                for entry in loaded.entries
            ]


def _missing_values(word: str, inputs: Sequence[Loaded]) -> list[str]:
    """The values in a list with commas, unless some cell holds the whole of it."""
    entries = (entry for loaded in inputs for entry in loaded.entries)
    if "," not in word or any(entry.without([word]) is not entry for entry in entries):
        return [word]
    if re.fullmatch(r"-?\d+,\d+", word):
        raise InputError(
            f"{word} in --missing may be one number or two. Write one with a point, and give two "
            "a --missing each."
        )
    return [value for value in separated([word]) if value]


def _with_design_marked(entry: Entry) -> Entry:
    """A cross's covariates, and R/qtl's two reserved columns in whichever file, are for X alone."""
    variable = entry.variable
    if entry.settled or (
        variable.role != "covariate" and variable.name.lower() not in ("sex", "pgm")
    ):
        return entry
    return entry._replace(variable=replace(variable, x_only=True)).with_role("covariate")


def _given_maps(inputs: Sequence[Loaded], options: ReadOptions) -> Maps:
    if (given := options.get("map")) is None:
        return []
    known = dict.fromkeys(entry.variable.name for x in inputs for entry in x.entries)
    known |= dict.fromkeys(name for x in inputs if x.held for name in x.held.markers.facts.name)
    tables = given if isinstance(given, Sequence) and not isinstance(given, str) else [given]
    return [read_map(table, known) for table in tables]


def _genome(inputs: Sequence[Loaded], given: Maps) -> Genome:
    """What the inputs say. --map outranks them, and an earlier input outranks a later."""
    maps: list[Mapping[str, Locus]] = [
        {**x.part.genome.loci, **{e.variable.name: e.locus for e in x.entries if e.locus}}
        for x in reversed(inputs)
    ]
    crosses = (loaded.part.genome.cross for loaded in inputs)
    loci = combined([*maps, *given])
    # A saved position without a unit may be in cM, and is not to be taken for Mb.
    for saved in (x.part.genome.loci for x in inputs):
        loci |= {
            name: locus
            for name, locus in saved.items()
            if not locus.unit and loci[name]._replace(unit=None) == locus
        }
    kinships = (loaded.part.genome.kinship for loaded in inputs)
    cross, kinship = next(filter(None, crosses), None), next(filter(None, kinships), None)
    replicates = {line: n for x in inputs for line, n in x.part.genome.replicates.items()}
    return Genome(loci, cross, kinship, replicates)
