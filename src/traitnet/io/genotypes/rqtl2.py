"""R/qtl2 crosses: a YAML or JSON control file with its tables, in a folder or a zip file."""

import json
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from traitnet._core.arrays import Ints
from traitnet._core.errors import InputError, counted, listing, log
from traitnet._core.files import PathLike, extension, read_bytes
from traitnet.data.cells import GAPS, Entry, merged
from traitnet.data.dataset import MISSING, Variable
from traitnet.data.genome import NOWHERE, Cross, Genome, Locus
from traitnet.genetics.genotypes import chromosome_name, state_alleles
from traitnet.io import text
from traitnet.io.archives import Archive
from traitnet.io.extras import reading_as
from traitnet.io.genotypes.matrix import CallMatrix, call_matrix
from traitnet.io.genotypes.rqtl import CONTROL_FILES
from traitnet.io.tables.calls import call_label
from traitnet.io.tables.delimited import Delimited
from traitnet.io.tables.grid import Grid
from traitnet.io.tables.ids import sample_ids
from traitnet.io.tables.orientation import checked, upright
from traitnet.io.tables.part import Part, by_individual, loader
from traitnet.io.tables.positions import loci_in, overlaid
from traitnet.io.tables.transposed import turned

_MAX_CONTROL_BYTES = 2**20
_DEFAULT_CODES = {"A": "1", "H": "2", "B": "3", "D": "4", "C": "5"}
_TWO_GENOTYPES = ("bc", "riself", "risib", "dh", "haploid")
_PARTIAL = (4, 5)  # "not 3" and "not 1", except where the phase is known


def read_folder(path: PathLike) -> list[Part]:
    """A part for each table that this control file names."""

    def fetch(name: str) -> tuple[bytes, str]:
        return text.read_limited(Path(path).parent / name), str(Path(path).parent / name)

    return _ControlFile(read_bytes(path, _MAX_CONTROL_BYTES), str(path), fetch).parts()


def read_zip(archive: Archive, source: str) -> list[Part]:
    """A part for each table that the archive's control file names."""
    controls = [name for name in archive.names if extension(name) in CONTROL_FILES]
    controls = [name for name in controls if extension(name) != ".json"] or controls
    if len(controls) != 1:
        raise InputError(
            f"{source} should hold one table, or one R/qtl2 control file with its tables. "
            f"It holds {listing(archive.names) or 'nothing'}. Unpack it and name the files."
        )

    def fetch(name: str) -> tuple[bytes, str]:
        member = posixpath.normpath(posixpath.join(posixpath.dirname(controls[0]), name))
        if member not in archive.names:
            raise InputError(f"{controls[0]} names {name}, which is not in {source}. Add it.")
        return archive.read(member), f"{source}/{member}"

    return _ControlFile(archive.read(controls[0])[:_MAX_CONTROL_BYTES], source, fetch).parts()


class _ControlFile:
    def __init__(self, content: bytes, source: str, fetch: Callable[[str], tuple[bytes, str]]):
        self._source, self._fetch = source, fetch
        with reading_as("an R/qtl2 control file", source):
            written = text.as_utf8(content, source).decode()
            if written.lstrip().startswith("{"):
                control = json.loads(written, parse_int=str, parse_float=str)
            else:  # the base loader keeps a genotype such as N or 01 as text
                control = yaml.load(written, yaml.BaseLoader)
        if not isinstance(control, dict) or not {"crosstype", "geno"} <= control.keys():
            raise InputError(
                f"{source} is not an R/qtl2 control file, which has the keys crosstype and geno. "
                "Give a table, a cross, or VCF or PLINK files."
            )
        self._control: dict[str, Any] = control
        if not self._words("geno"):
            raise InputError(f"In {source}, geno must name the file of genotypes.")
        self._type = "".join(self._words("crosstype"))
        self._genotypes = self._codes("genotypes") or _DEFAULT_CODES
        if not all(code in "123456789" and len(code) == 1 for code in self._genotypes.values()):
            raise InputError(
                f"In {source}, genotypes must give each call a number from 1 up, as in `A: 1`. "
                "List the calls that are missing under na.strings."
            )

    def parts(self) -> list[Part]:
        loci = self._loci()
        matrices = list(self._matrices("geno"))
        typed = list(dict.fromkeys(one for matrix in matrices for one in matrix.samples))
        parts = [self._markers(matrix.widened(typed), loci) for matrix in matrices]
        covariates = list(self._tables("covar"))
        for part in self._tables("pheno"):
            parts.append(replace(part, load=loader(self._entries(part))))
        for part in covariates:
            parts.append(replace(part, load=loader([*map(self._covariate, self._entries(part))])))
        if sex_file := self._codes("sex").get("file"):
            part = upright(self._grid(sex_file), 0)
            parts.append(replace(part, load=loader([self._sex(e) for e in part.load(None)[:1]])))
        info, columns = self._cross_info(covariates)
        direction = columns[0] if columns and self._type == "f2" else None
        if self._type == "f2" and not columns and len(set(info.values())) > 1:
            direction, ways = "pgm", np.array([row[0] for row in info.values()], dtype=float)
            entries = [Entry(Variable(direction), ways).with_role("covariate")]
            notation = by_individual(self._source, list(info))
            parts.append(Part(self._source, list(info), loader(entries), notation))
        declared = self._codes("genotypes"), tuple(self._words("alleles"))
        genome = Genome(cross=Cross(self._type, *declared, *self._founders(), info, direction))
        return [replace(part, genome=genome) for part in parts]

    def _words(self, key: str) -> list[str]:
        value = self._control.get(key) or []
        words = value if isinstance(value, list) else [value]
        if not all(isinstance(word, str) for word in words):
            raise InputError(f"In {self._source}, {key} must be a word or a list of words.")
        return words

    def _codes(self, key: str) -> dict[str, str]:
        codes = self._control.get(key) or {}
        if not isinstance(codes, dict) or not all(isinstance(x, str) for x in codes.values()):
            raise InputError(f"In {self._source}, {key} must be pairs such as `A: 1`.")
        return codes

    def _grid(self, name: str, all_text: bool = False) -> Grid:
        content, source = self._fetch(name)
        content = text.as_utf8(content, source)
        mark = re.escape("".join(self._words("comment.char")).encode())
        if mark and (top := re.match(rb"(?:%b[^\r\n]*[\r\n]+)+" % mark, content)):
            # Empty lines stand in for the comments, so that rows keep their numbers.
            content = b"\n" * len(top[0].splitlines()) + content[top.end() :]
        separator = "".join(self._words("sep"))
        used = len(separator) == 1 and separator.encode() in content
        table = Delimited(content, source, separator if used else None)
        return checked(table.grid(lambda heading: all_text or heading == table.header[0]))

    def _is_transposed(self, section: str) -> bool:
        return str(self._control.get(f"{section}_transposed")).lower() in ("true", "yes", "1")

    def _tables(self, section: str) -> Iterator[Part]:
        for grid in map(self._grid, self._words(section)):
            yield turned(grid, 0) if self._is_transposed(section) else upright(grid, 0)

    def _entries(self, part: Part) -> list[Entry]:
        gaps = self._words("na.strings")
        return [entry.without(gaps) for entry in part.load(None)]

    def _loci(self) -> dict[str, Locus]:
        """Both maps. Results go by the physical one, since genes' positions are physical too."""
        loci: dict[str, Locus] = {}
        by_cm, x = not self._words("pmap"), set(map(chromosome_name, self._words("x_chr")))
        for section, heading in (("gmap", "cM"), ("pmap", "pos")):
            for file in self._words(section):
                grid = self._grid(file)
                if len(grid.header) < 3:
                    raise InputError(
                        f"{grid.source} needs three columns: marker, chromosome and position. "
                        f"It has {listing(grid.header)}."
                    )
                place = Entry(Variable(heading), grid.columns[2]).without(self._words("na.strings"))
                columns = [*grid.columns[:2], place.cells]
                grid = replace(grid, header=["marker", "chr", heading], columns=columns)
                for name, locus in loci_in(grid, 0, [1, 2]).items():
                    on = "X" if locus.chromosome in x - {"Z"} else locus.chromosome
                    locus = locus._replace(chromosome=on, by_cm=by_cm and locus.by_cm)
                    loci[name] = overlaid(loci.get(name), locus)
        return loci

    def _matrices(self, section: str) -> Iterator[CallMatrix]:
        for name in self._words(section):
            grid = self._grid(name, all_text=True)
            columns = range(1, len(grid.header))
            if self._is_transposed(section):
                yield call_matrix(grid, 0, columns).checked()
            else:
                calls = call_matrix(grid, 0, columns)
                samples = sample_ids(grid, 0)
                calls = calls._replace(markers=calls.samples, samples=samples, cells=calls.cells.T)
                yield calls.checked()

    def _numbers(self, matrix: CallMatrix) -> Ints:
        """(markers, individuals): R/qtl2's code for each call. An undeclared one is 0, missing."""
        gaps = self._words("na.strings")
        codes = {x: int(code) for x, code in self._genotypes.items() if x not in gaps}
        numbers = np.array([codes.get(x, 0) for x in matrix.labels], dtype=np.int8)[matrix.cells]
        strange = Counter[str]()
        for i, label in enumerate(matrix.labels):
            if label not in codes and label not in gaps and label not in GAPS:
                strange[label] = int(np.count_nonzero(matrix.cells == i))
        seen = listing(f"{label} ({count:,})" for label, count in strange.most_common())
        if strange.total() > np.count_nonzero(numbers):
            raise InputError(
                f"{matrix.source} holds {seen}, but {self._source} declares {listing(codes)}. "
                "Add them there, under genotypes or na.strings."
            )
        if strange:
            calls = counted(strange.total(), "call")
            log.warning("%s: %s left missing, as undeclared: %s.", matrix.source, calls, seen)
        return np.ascontiguousarray(numbers)

    def _states(self) -> dict[int, str]:
        """The call that each code stands for. Calls that hide their alleles are spelt anew."""
        labels = {int(code): label for label, code in reversed(self._genotypes.items())}
        three = tuple(labels[code] for code in (1, 2, 3) if code in labels)
        zygosity = [len(set(pair)) for pair in state_alleles(three) or ()]
        if len(three) == 3 and zygosity != [1, 2, 1] and self._type not in _TWO_GENOTYPES:
            given = self._words("alleles")
            a, b = given if len(given) == 2 else ("A", "B")
            labels |= {i: call_label(*x, (a, b)) for i, x in enumerate([(a, a), (a, b), (b, b)], 1)}
            spelt = listing(labels[code] for code in (1, 2, 3))
            log.info("%s: the genotypes %s are called %s.", self._source, listing(three), spelt)
        return labels

    def _markers(self, matrix: CallMatrix, loci: dict[str, Locus]) -> Part:
        numbers, labels = self._numbers(matrix), self._states()
        if self._type in _TWO_GENOTYPES:
            self._refuse_third_genotypes(matrix, numbers, loci)
        full = [code for code in sorted(labels) if code not in _PARTIAL or "pk" in self._type]

        @cache
        def coding(seen: tuple[bool, ...]) -> tuple[tuple[str, ...], Ints]:
            codes = list(compress(full, seen)) or full
            state_of = np.full(10, MISSING, dtype=np.int8)
            state_of[codes] = range(len(codes))
            return tuple(labels[code] for code in codes), state_of

        def load(rows: Ints | None) -> list[Entry]:
            calls = numbers if rows is None else numbers.take(rows, axis=1)
            seen = np.transpose([(calls == code).any(axis=1) for code in full]).tolist()
            partial = np.count_nonzero(calls > max(full), axis=1).tolist()
            entries = []
            for name, row, its_codes, lost in zip(
                matrix.markers, calls, seen, partial, strict=True
            ):
                states, state_of = coding(tuple(its_codes))
                variable = Variable(name, "genotype", states, True, partial_calls=lost)
                entries.append(Entry(variable, state_of.take(row), True, loci.get(name)))
            if vague := listing(compress(matrix.markers, partial)):
                log.warning("Calls that only rule out one genotype are missing at %s.", vague)
            return entries

        notation = by_individual(matrix.source, matrix.samples)
        return Part(matrix.source, matrix.samples, load, notation)

    def _refuse_third_genotypes(
        self, matrix: CallMatrix, numbers: Ints, loci: dict[str, Locus]
    ) -> None:
        for i in np.flatnonzero((numbers > 2).any(axis=1)).tolist():
            # In a backcross, a male's X can have the third code.
            if self._type != "bc" or loci.get(matrix.markers[i], NOWHERE).chromosome != "X":
                raise InputError(
                    f"{matrix.cell(i, int((numbers[i] > 2).argmax()))}, a third genotype, but the "
                    f"cross type {self._type} has only two. In {self._source}, give those two the "
                    "codes 1 and 2, and list any heterozygote under na.strings."
                )

    def _founders(self) -> tuple[tuple[str, ...], dict[str, str]]:
        """The founders' names, and each marker's codes in that order."""
        names: list[str] = []
        calls: dict[str, str] = {}
        for matrix in self._matrices("founder_geno"):
            names = names or matrix.samples
            if sorted(matrix.samples) != sorted(names):
                raise InputError(
                    f"{matrix.source} has the founders {listing(matrix.samples)}, but the first "
                    f"file of founder_geno has {listing(names)}. Give each file the same."
                )
            digits = self._numbers(matrix)[:, [*map(matrix.samples.index, names)]] + ord("0")
            calls.update(
                zip(matrix.markers, (row.tobytes().decode() for row in digits), strict=True)
            )
        return tuple(names), calls

    def _cross_info(self, covariates: list[Part]) -> tuple[dict[str, tuple[int, ...]], list[str]]:
        """Each individual's cross_info as numbers, and the covariates that hold it, if any do."""
        given = self._control.get("cross_info") or {}
        codes = dict(given) if isinstance(given, dict) else {"file": given}
        file, named = codes.pop("file", None), codes.pop("covar", [])
        names = [] if file else list(map(str, named if isinstance(named, list) else [named]))
        if not file and not names:
            return {}, []
        for part in [upright(self._grid(str(file)), 0)] if file else covariates:
            entries = {entry.variable.name: entry for entry in part.load(None)}
            if not entries or not entries.keys() >= set(names):
                continue
            columns = []
            for name in names or entries:
                cells = entries[name].text_cells()
                numbers = [str(codes.get(label, label)) for label in cells.labels]
                if odd := [
                    x for x, n in zip(cells.labels, numbers, strict=True) if not n.isdecimal()
                ]:
                    why = f"but cross_info in {self._source} gives it no number. Add it there."
                    raise part.notation.bad_cell(name, cells, odd, why)
                columns.append(np.array(list(map(int, numbers)))[cells.codes].tolist())
            return dict(zip(part.samples or (), zip(*columns, strict=True), strict=True)), names
        raise InputError(
            f"In {self._source}, cross_info names {file or listing(names)}, which gives no column "
            "of the cross's design. Correct the name."
        )

    def _covariate(self, entry: Entry) -> Entry:
        if entry.variable.name == self._codes("sex").get("covar"):
            return self._sex(entry)
        return entry.with_role("covariate")

    def _sex(self, entry: Entry) -> Entry:
        """Codes such as 0 and 1 mean what the control file says; f and m stay as written."""
        codes, texts = self._codes("sex"), entry.text_cells()
        labels = [
            x if x[:1].lower() == codes.get(x, x)[:1].lower() else codes[x] for x in texts.labels
        ]
        return Entry(entry.variable, merged(texts.codes, labels)).with_role("covariate")
