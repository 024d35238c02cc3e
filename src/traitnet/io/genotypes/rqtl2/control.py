"""An R/qtl2 control file: its checked settings, and the tables that it names."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

import yaml

from traitnet._core.errors import InputError
from traitnet.data.cells import Entry
from traitnet.io import text
from traitnet.io.extras import reading_as
from traitnet.io.tables.delimited import Delimited
from traitnet.io.tables.grid import Grid
from traitnet.io.tables.orientation import checked, upright
from traitnet.io.tables.part import Part
from traitnet.io.tables.transposed import turned

_DEFAULT_CODES = {"A": "1", "H": "2", "B": "3", "D": "4", "C": "5"}


class ControlFile:
    """`fetch` gives the content of a file that the control file names, and its name in messages."""

    def __init__(self, content: bytes, source: str, fetch: Callable[[str], tuple[bytes, str]]):
        self.source, self._fetch = source, fetch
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
        self.settings: dict[str, Any] = control
        if not self.words("geno"):
            raise InputError(f"In {source}, geno must name the file of genotypes.")
        self.type = "".join(self.words("crosstype"))
        self.genotypes = self.codes("genotypes") or _DEFAULT_CODES
        if not all(code in "123456789" and len(code) == 1 for code in self.genotypes.values()):
            raise InputError(
                f"In {source}, genotypes must give each call a number from 1 up, as in `A: 1`. "
                "List the calls that are missing under na.strings."
            )

    def words(self, key: str) -> list[str]:
        value = self.settings.get(key) or []
        words = value if isinstance(value, list) else [value]
        if not all(isinstance(word, str) for word in words):
            raise InputError(f"In {self.source}, {key} must be a word or a list of words.")
        return words

    def codes(self, key: str) -> dict[str, str]:
        codes = self.settings.get(key) or {}
        if not isinstance(codes, dict) or not all(isinstance(x, str) for x in codes.values()):
            raise InputError(f"In {self.source}, {key} must be pairs such as `A: 1`.")
        return codes

    def grid(self, name: str, all_text: bool = False) -> Grid:
        content, source = self._fetch(name)
        content = text.as_utf8(content, source)
        mark = re.escape("".join(self.words("comment.char")).encode())
        if mark and (top := re.match(rb"(?:%b[^\r\n]*[\r\n]+)+" % mark, content)):
            # Empty lines stand in for the comments, so that rows keep their numbers.
            content = b"\n" * len(top[0].splitlines()) + content[top.end() :]
        separator = "".join(self.words("sep"))
        used = len(separator) == 1 and separator.encode() in content
        table = Delimited(content, source, separator if used else None)
        return checked(table.grid(lambda heading: all_text or heading == table.header[0]))

    def is_transposed(self, section: str) -> bool:
        return str(self.settings.get(f"{section}_transposed")).lower() in ("true", "yes", "1")

    def tables(self, section: str) -> Iterator[Part]:
        for grid in map(self.grid, self.words(section)):
            yield turned(grid, 0) if self.is_transposed(section) else upright(grid, 0)

    def entries(self, part: Part) -> list[Entry]:
        gaps = self.words("na.strings")
        return [entry.without(gaps) for entry in part.load(None)]
