"""Tables with a row for each variant: plain ones, ANNOVAR's, VEP's and MAF files."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from traitnet._core.arrays import Floats
from traitnet._core.errors import InputError, listing, log, unknown
from traitnet.data.cells import GAPS, Cells, Notation, TextCells, as_text_cells, merged
from traitnet.data.consequences import Consequence, effect_of
from traitnet.io.cohort.annotations.alleles import Note, genes_in, info_value, worst_by_gene
from traitnet.io.cohort.annotations.annovar import GeneEffects, gene_effects
from traitnet.io.cohort.annotations.scores import NO_SCORE, Score, asked_score, number_in, worse_end
from traitnet.io.cohort.options import GeneOptions
from traitnet.io.options import TableSource
from traitnet.io.tables import headings
from traitnet.io.tables.delimited import Delimited
from traitnet.io.tables.grid import Grid
from traitnet.io.tables.numbers import is_number, to_numbers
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
_BUILD = r"(?:bp|1based|(?:hg|grch|mm|b|build)\d+)*"
POSITION = (rf"(?:pos|position|bp){_BUILD}", rf"(?:{headings.START.pattern}|startpos){_BUILD}")
END = (headings.END.pattern,)
REFERENCE = (r"ref|ref(?:erence)?allele|reference",)
ALTERNATIVE = (r"alt|alt(?:ernat(?:iv)?e)?allele|tumorseqallele2", r"allele")
SAMPLE = (r"tumorsamplebarcode", headings.SAMPLE.pattern, r"patient(?:id)?")
_SCORE, _FREQUENCY = ("score",), (r"(?:allele)?freq(?:uency)?|m?af|gnomad[eg]?af", r"frequency\w+")
_EXTRA_KEY = re.compile(r";([^;=]+)=")
_POINT = re.compile(r"\.\d")
_WRAPPED = re.compile(r"\d\)|[\d.](?:[;&]|%3B)|:\d|\.\d*,|,\d*\.")  # benign(0.2), 0.1,0.2, A:0.2
# The tables of VEP, ANNOVAR and MAF writers hold whatever scores the program had, unasked.
_BY_ANNOTATOR = (r"uploadedvariation|exonicfunc\w*|variantclassification",)
_PLAIN_TERM = re.compile(r"missense|synonymous|stop.?gain|nonsense|frame.?shift", re.IGNORECASE)


def numbers_of(grid: Grid, column: int) -> Floats:
    """(rows,): the column as numbers, with NaN for gaps."""
    cells = grid.columns[column]
    if not isinstance(cells, TextCells):
        return np.asarray(cells, dtype=np.float64)
    notation = Notation(grid.placer(), grid.decimal)
    return to_numbers(grid.header[column], cells, notation, advise=False)


class VariantTable:
    def __init__(self, source: TableSource, options: GeneOptions) -> None:
        numeric = re.compile("|".join([*_FREQUENCY, *POSITION]))
        asked = options.get("score"), options.get("frequency")

        def is_text(name: str) -> bool:
            return not (name in asked or _is_score(name) or numeric.fullmatch(headings.key(name)))

        table = open_table(source, options.get("sheet"))
        if isinstance(table, Delimited) and table.header[-1] == "Otherinfo":
            # Before 2019, ANNOVAR had one heading for all the columns that it copied.
            width = max(map(len, table.head), default=0)
            table.header += [f"Otherinfo{i}" for i in range(2, width - len(table.header) + 2)]
        grid = checked(grid_of(table, is_text, options.get("decimal")))
        wanted = "SYMBOL", options.get("gene_column")
        self.grid = _with_extra_columns(grid, lambda key: key in wanted or not is_text(key))
        self._keys, self._options = list(map(headings.key, self.grid.header)), options
        self._place = self.grid.placer()
        self.by_vep = "uploadedvariation" in self._keys or {"Location", "Allele"} <= {*grid.header}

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
            if self.find(CHROMOSOME) is not None and self.find(VARIANT) is None:
                raise self.lacks("positions", "Head it 'pos'.")
            return None
        values, name = numbers_of(self.grid, at), self.grid.header[at]
        if not (whole := values == np.round(values)).all():
            place = self._place(name, int(whole.argmin()))
            raise InputError(f"{place} is not a whole number. Give each variant its position.")
        return list(values.astype(np.int64).tolist())

    @cached_property
    def notes(self) -> list[Sequence[Note]]:
        """For each row, one for each gene that it names."""
        if (at := self.find(GENE, self._options.get("gene_column"))) is None:
            raise self.lacks("genes", "Head it 'gene', or name it with --gene-column.")
        genes = self.grid.text(at)
        if self.by_vep and "gene_column" not in self._options and (ids := self.text(["gene"])):
            # VEP's id stands in for a symbol that the gene lacks, as in its CSQ field.
            genes = [y if x in ("", "-") else x for x, y in zip(genes, ids, strict=True)]
        found = self._annovar_effects(at, genes) or self._effects(genes)
        score, scores = self._scores()
        notes = [
            worst_by_gene(
                [Note(x, effect, score.oriented(value, effect), known) for x, effect in some]
            )
            for some, value, known in zip(found, scores, self._frequencies(), strict=True)
        ]
        score.check()
        return notes

    def _annovar_effects(self, gene_column: int, genes: list[str]) -> list[GeneEffects] | None:
        """By the columns of the same set of genes, such as refGene, if the table is ANNOVAR's."""
        at = self.find(CONSEQUENCE)
        if at is None or not self._keys[at].startswith("exonicfunc"):
            return None
        model = self._keys[gene_column].removeprefix("gene")
        if f"exonicfunc{model}" not in self._keys:
            model = self._keys[at].removeprefix("exonicfunc")
        terms = []
        for kind in ("func", "exonicfunc"):
            if (column := self.find([kind + model])) is not None:
                self._effects_in(column)  # which names the place of an unknown term
            terms.append([""] * len(genes) if column is None else self.grid.text(column))
        regions, exonic = (["" if x in GAPS else x for x in some] for some in terms)
        changes = self.text([f"aachange{model}"]) or [""] * len(genes)
        return list(map(gene_effects, regions, genes, exonic, changes))

    def _effects(self, genes: list[str]) -> list[GeneEffects]:
        at = self.find(CONSEQUENCE)
        if at is None:
            at = next((i for i, x in enumerate(self.grid.columns) if _holds_terms(x)), None)
        if at is None:
            log.info("%s has no consequences, so its variants count as missense.", self.grid.source)
        effects = [Consequence.UNSPECIFIED] * len(genes) if at is None else self._effects_in(at)
        named = {cell: genes_in(cell) for cell in set(genes)}
        return [
            [(x, effect) for x in named[cell]] for cell, effect in zip(genes, effects, strict=True)
        ]

    def _effects_in(self, column: int) -> list[Consequence]:
        words, effects = as_text_cells(self.grid.columns[column]), []
        for label in words.labels:
            try:
                effects.append(effect_of("" if label in GAPS else label))
            except InputError as error:
                place = self._place(self.grid.header[column], words.first_row([label])[0])
                raise InputError(f"{place}: {error}") from error
        return [effects[code] for code in words.codes.tolist()]

    def _score_column(self) -> int | None:
        if self._options.get("score"):
            return self.find((), asked_score(self._options))
        # The MAF format has a column called Score, which is about the call.
        at = None if "sequencesource" in self._keys else self.find(_SCORE)
        found = [i for i, name in enumerate(self.grid.header) if _is_score(name)]
        found = [i for i in found if _holds_numbers(self.grid.columns[i])]
        if at is not None or not found:
            return at
        names = listing(self.grid.header[i] for i in found)
        if self.find(_BY_ANNOTATOR) is not None:
            log.info("%s: to use one of %s, name it with --score.", self.grid.source, names)
            return None
        if len(found) > 1:
            raise InputError(
                f"{self.grid.source} has several scores: {names}. Name one with --score, or add "
                f"`--score {NO_SCORE}`."
            )
        return found[0]

    def _scores(self) -> tuple[Score, list[float]]:
        at = self._score_column()
        score = Score(self._options, "" if at is None else self.grid.header[at])
        return score, self._numbers(at, "scores", score.worst_in)

    def _frequencies(self) -> list[float]:
        at = self.find(_FREQUENCY, self._options.get("frequency"))
        name = "" if at is None else self.grid.header[at]
        return self._numbers(at, "frequencies", lambda text, place: number_in(text, name, place))

    def _numbers(self, at: int | None, what: str, read: Callable[[str, str], float]) -> list[float]:
        if at is None:
            return [np.nan] * len(self.grid.rows)
        cells, name = self.grid.columns[at], self.grid.header[at]
        log.info("%s: variant %s come from the column %s.", self.grid.source, what, name)
        labels = cells.labels if isinstance(cells, TextCells) else ()
        if not isinstance(cells, TextCells) or not any(map(_WRAPPED.search, labels)):
            percent = "%" in name and not any(label.endswith("%") for label in labels)
            return list((numbers_of(self.grid, at) / (100 if percent else 1)).tolist())
        if not any(map(_POINT.search, labels)):
            labels = tuple(label.replace(",", ".") for label in labels)
        values = [read(label, f"In {self.grid.source}, ") for label in labels]
        return [values[code] for code in cells.codes.tolist()]


def _with_extra_columns(grid: Grid, wanted: Callable[[str], bool]) -> Grid:
    """VEP's default table as --tab would write it, with a column for each wanted key of Extra."""
    if "Extra" not in grid.header:
        return grid
    extra = as_text_cells(grid.columns[grid.header.index("Extra")])
    keys = list(filter(wanted, dict.fromkeys(_EXTRA_KEY.findall(";".join(["", *extra.labels])))))
    columns = [merged(extra.codes, [info_value(x, key) for x in extra.labels]) for key in keys]
    return replace(grid, header=[*grid.header, *keys], columns=[*grid.columns, *columns])


def _is_score(heading: str) -> bool:
    return "score" in heading.lower() or worse_end(heading) is not None


def _holds_numbers(cells: Cells) -> bool:
    if isinstance(cells, TextCells):
        return any(is_number(x) or _WRAPPED.search(x) for x in cells.labels)
    return bool(np.isfinite(cells).any())


def _holds_terms(cells: Cells) -> bool:
    """Whether these are consequences, whatever their heading."""
    if not isinstance(cells, TextCells):
        return False
    plain = np.array([bool(_PLAIN_TERM.search(label)) for label in cells.labels])
    return bool(plain[cells.codes].mean() > 0.1)
