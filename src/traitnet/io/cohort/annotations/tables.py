"""Tables with a row for each variant: plain ones, ANNOVAR's, VEP's and MAF files."""

import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from traitnet._core.arrays import Floats
from traitnet._core.errors import InputError, listing, log, unknown
from traitnet.data.cells import GAPS, Notation, TextCells, as_text_cells
from traitnet.data.consequences import Consequence, effect_of
from traitnet.io.cohort.annotations.alleles import Note, number_in, oriented
from traitnet.io.cohort.options import GeneOptions
from traitnet.io.options import TableSource
from traitnet.io.tables import headings
from traitnet.io.tables.grid import Grid
from traitnet.io.tables.numbers import to_numbers
from traitnet.io.tables.orientation import checked
from traitnet.io.tables.table import grid_of, open_table

# Headings without case or punctuation, the preferred first.
GENE = (r"hugosymbol|(?:gene)?symbol|genename", r"generefgene\w*", r"genes?", r"gene\w*gene|geneid")
CONSEQUENCE = (
    r"(?:mostsevere)?consequences?|variantclassification",
    r"exonicfuncrefgene\w*",
    r"exonicfunc\w*|(?:variant)?(?:effect|annotation)|class|csq|function|mutationtype",
    r"impact",
)
VARIANT = (r"(?:uploaded)?varia(?:nt|tion)(?:id|name)?", r"id|snp(?:id)?|rsid|marker(?:id)?|name")
CHROMOSOME = (headings.CHROMOSOME.pattern,)
POSITION = (r"pos|position|bp", headings.START.pattern)
REFERENCE = (r"ref|ref(?:erence)?allele|reference",)
ALTERNATIVE = (r"alt|alt(?:ernat(?:iv)?e)?allele|tumorseqallele2", r"allele")
SAMPLE = (r"tumorsamplebarcode", headings.SAMPLE.pattern, r"patient(?:id)?")
_SCORE, _FREQUENCY = ("score",), (r"frequency|freq|m?af|gnomad[eg]?af",)
_WRAPPED = re.compile(r"\d[);&]|:\d")  # as in benign(0.2), 0.1;0.2 or A:0.2
_NO_GENE = frozenset(("", ".", "-", "Unknown", "NONE", "UNKNOWN"))


def numbers_of(grid: Grid, column: int) -> Floats:
    """(rows,): the column as numbers, with NaN for gaps."""
    cells = grid.columns[column]
    if not isinstance(cells, TextCells):
        return np.asarray(cells, dtype=np.float64)
    notation = Notation(grid.placer(), grid.decimal)
    return to_numbers(grid.header[column], cells, notation, advise=False)


class VariantTable:
    def __init__(self, source: TableSource, options: GeneOptions) -> None:
        numeric = re.compile("|".join([*_SCORE, *_FREQUENCY, *POSITION]))
        asked = options.get("score"), options.get("frequency")

        def is_text(name: str) -> bool:
            return name not in asked and not numeric.fullmatch(headings.key(name))

        self.grid = checked(grid_of(open_table(source), is_text, options.get("decimal")))
        self._keys, self._options = list(map(headings.key, self.grid.header)), options
        self._place = self.grid.placer()

    def find(self, patterns: Sequence[str], name: str | None = None) -> int | None:
        """The number of the column with this name, or else of the first that fits a pattern."""
        if name and name not in self.grid.header:
            raise unknown("column", name, self.grid.header, self.grid.source)
        if name:
            return self.grid.header.index(name)
        found = (headings.find(re.compile(pattern), self._keys) for pattern in patterns)
        return next((at for at in found if at is not None), None)

    def text(self, patterns: Sequence[str]) -> list[str] | None:
        at = self.find(patterns)
        return None if at is None else self.grid.text(at)

    def lacks(self, what: str, way_out: str) -> InputError:
        columns = listing(self.grid.header)
        return InputError(f"{self.grid.source} has no column of {what}, only {columns}. {way_out}")

    def positions(self) -> list[int] | None:
        if (at := self.find(POSITION)) is None:
            return None
        values, name = numbers_of(self.grid, at), self.grid.header[at]
        if not (whole := values == np.round(values)).all():
            place = self._place(name, int(whole.argmin()))
            raise InputError(f"{place} is not a whole number. Give each variant its position.")
        return list(values.astype(np.int64).tolist())

    @cached_property
    def notes(self) -> list[list[Note]]:
        """For each row, one for each gene that it names."""
        if (at := self.find(GENE, self._options.get("gene_column"))) is None:
            raise self.lacks("genes", "Head it 'gene', or name it with --gene-column.")
        words = as_text_cells(self.grid.columns[at])
        split = (dict.fromkeys(re.split(r" *[;,] *|\\x3b", label)) for label in words.labels)
        genes = [[gene for gene in some if gene not in _NO_GENE] for some in split]
        scores = self._numbers(_SCORE, self._options.get("score"), "scores")
        frequencies = self._numbers(_FREQUENCY, self._options.get("frequency"), "frequencies")
        scores = np.asarray(oriented(scores, self._options.get("score", "")))
        columns = words.codes.tolist(), self._effects(), scores.tolist(), frequencies.tolist()
        return [
            [Note(gene, effect, score, frequency) for gene in genes[code]]
            for code, effect, score, frequency in zip(*columns, strict=True)
        ]

    def _effects(self) -> list[Consequence]:
        if (at := self.find(CONSEQUENCE)) is None:
            log.warning(
                "%s has no column called consequence, so all its variants count as missense.",
                self.grid.source,
            )
            return [Consequence.UNSPECIFIED] * len(self.grid.rows)
        effects = self._effects_in(at)
        # ANNOVAR leaves ExonicFunc empty outside exons, and says in Func where the variant is.
        region = self._keys[at].removeprefix("exonic")
        if region == self._keys[at] or region not in self._keys:
            return effects
        pairs = zip(effects, self._effects_in(self._keys.index(region)), strict=True)
        return [place if effect == Consequence.UNSPECIFIED else effect for effect, place in pairs]

    def _effects_in(self, column: int) -> list[Consequence]:
        words, effects = as_text_cells(self.grid.columns[column]), []
        for label in words.labels:
            try:
                effects.append(effect_of("" if label in GAPS else label))
            except InputError as error:
                place = self._place(self.grid.header[column], words.first_row([label])[0])
                raise InputError(f"{place}: {error}") from error
        return [effects[code] for code in words.codes.tolist()]

    def _numbers(self, patterns: Sequence[str], name: str | None, what: str) -> Floats:
        if (at := self.find(patterns, name)) is None:
            return np.full(len(self.grid.rows), np.nan)
        cells, name = self.grid.columns[at], self.grid.header[at]
        log.info("%s: variant %s come from the column %s.", self.grid.source, what, name)
        if not isinstance(cells, TextCells) or not any(map(_WRAPPED.search, cells.labels)):
            return numbers_of(self.grid, at)
        place = f"In {self.grid.source}, "
        return np.array([number_in(label, name, place) for label in cells.labels])[cells.codes]
