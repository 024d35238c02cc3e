"""R/qtl2 crosses: a YAML or JSON control file with its tables, in a folder or a zip file."""

import json
import posixpath
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from traitnet._core.errors import InputError, listing
from traitnet._core.files import PathLike, extension, read_bytes
from traitnet.data.cells import GAPS, Entry, merged
from traitnet.data.genome import Cross, Genome, Locus
from traitnet.io import text
from traitnet.io.archives import Archive
from traitnet.io.extras import reading_as
from traitnet.io.genotypes.rqtl import CONTROL_FILES, marker
from traitnet.io.tables.delimited import Delimited
from traitnet.io.tables.grid import Grid
from traitnet.io.tables.orientation import checked, upright
from traitnet.io.tables.part import Part, loader
from traitnet.io.tables.positions import loci_in, overlaid, positioned
from traitnet.io.tables.transposed import turned

_MAX_CONTROL_BYTES = 2**20
_DEFAULT_CODES = {"A": "1", "H": "2", "B": "3", "D": "4", "C": "5"}
_TWO_GENOTYPES = ("bc", "riself", "risib", "dh", "haploid")
_INTERCROSSES = ("f2", "ail")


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
        kind, alleles = "".join(self._words("crosstype")), tuple(self._words("alleles"))
        self._cross = Cross(kind, self._codes("genotypes"), alleles)

    def parts(self) -> list[Part]:
        loci = self._loci()
        genome = Genome(cross=self._cross)
        parts = []
        for section in ("geno", "pheno", "covar"):
            for part in self._tables(section):
                entries = part.load(None)
                if section == "geno":
                    entries = positioned(self._markers(part, entries, loci), loci)
                else:
                    entries = [entry.without(self._words("na.strings")) for entry in entries]
                if section == "covar":
                    entries = [self._covariate(entry) for entry in entries]
                parts.append(replace(part, load=loader(entries), genome=genome))
        if sex_file := self._codes("sex").get("file"):
            part = upright(self._grid(sex_file), 0)
            parts.append(replace(part, load=loader([self._sex(part.load(None)[0])])))
        return parts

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
        table = Delimited(*self._fetch(name))
        return checked(table.grid(lambda heading: all_text or heading == table.header[0]))

    def _tables(self, section: str) -> Iterator[Part]:
        flipped = str(self._control.get(f"{section}_transposed")).lower() in ("true", "yes")
        for name in self._words(section):
            grid = self._grid(name, all_text=section == "geno")
            yield turned(grid, 0) if flipped else upright(grid, 0)

    def _loci(self) -> dict[str, Locus]:
        """Both maps. Results go by the physical one, since genes' positions are physical too."""
        loci: dict[str, Locus] = {}
        by_cm, x = not self._words("pmap"), self._words("x_chr")
        for section, heading in (("gmap", "cM"), ("pmap", "pos")):
            for file in self._words(section):
                grid = self._grid(file)
                grid = replace(grid, header=["marker", "chr", heading][: len(grid.header)])
                for name, locus in loci_in(grid, 0, list(range(1, len(grid.header)))).items():
                    on = "X" if locus.chromosome in x else locus.chromosome
                    locus = locus._replace(chromosome=on, by_cm=by_cm and locus.by_cm)
                    loci[name] = overlaid(loci.get(name), locus)
        return loci

    def _markers(self, part: Part, entries: list[Entry], loci: dict[str, Locus]) -> list[Entry]:
        kind, codes = self._cross.type, self._cross.codes or _DEFAULT_CODES
        labels = {code: label for label, code in reversed(codes.items())}
        meaning = dict.fromkeys([*GAPS, *self._words("na.strings")], "")
        meaning |= {label: labels[code] for label, code in codes.items()}
        if kind in _INTERCROSSES:
            meaning |= {x: f"not {x}" for x, code in codes.items() if code in ("4", "5")}
        third = [label for label, code in codes.items() if code not in ("1", "2")]
        markers = []
        for entry in entries:
            name, texts = entry.variable.name, entry.text_cells()
            if strange := set(texts.labels) - meaning.keys():
                why = f"but {self._source} declares {listing(codes)}. Add it there, or correct it."
                raise part.notation.bad_cell(name, texts, strange, why)
            # In a backcross, a male's X can have the third code.
            exempt = kind == "bc" and name in loci and loci[name].chromosome == "X"
            if kind in _TWO_GENOTYPES and not exempt and set(third) & set(texts.labels):
                why = (
                    f"a third genotype, but the cross type {kind} has only two. In {self._source}, "
                    "give those two the codes 1 and 2, and list any heterozygote under na.strings."
                )
                raise part.notation.bad_cell(name, texts, third, why)
            markers.append(marker(name, merged(texts.codes, [meaning[x] for x in texts.labels])))
        return markers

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
