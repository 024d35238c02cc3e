"""The options of every command that reads a study's files."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, cast

from cyclopts import Parameter

if TYPE_CHECKING:
    from traitnet.io.options import ReadOptions

Files = Annotated[
    list[Path], Parameter(help="Tables, R/qtl crosses, VCF or PLINK files, joined by sample id.")
]
# A lone hyphen is a common way to write a missing value.
Words = Annotated[tuple[str, ...], Parameter(allow_leading_hyphen=True, show_default=False)]
Names = Annotated[tuple[str, ...], Parameter(show_default=False)]


@Parameter(name="*", group="Reading")
@dataclass(frozen=True, kw_only=True)
class Reading:
    id: Names = ()
    """The column of sample ids; repeat it if the files name it differently."""
    genotypes: Names = ()
    """Columns of genotypes: a name, a pattern such as 'rs*', or one of the files. Repeatable."""
    covariates: Names = ()
    """Columns such as sex, age or batch, which no trait can cause."""
    outcome: Names = ()
    """A column with two values, such as case and control."""
    case: Words = ()
    """The value of the outcome that marks a case; or for one column, such as status=2."""
    traits: Names = ()
    """Keep only these traits."""
    discrete: Names = ()
    """Treat these columns as categories."""
    continuous: Names = ()
    """Treat these columns as quantities."""
    drop: Names = ()
    """Leave these columns out."""
    missing: Words = ()
    """A value that means missing, such as -9; or for one column, such as status=0."""
    map: Annotated[tuple[Path, ...], Parameter(show_default=False)] = ()
    """A table of marker or gene positions. Repeatable."""
    id_map: Path | None = None
    """A table of two columns that pairs the ids of one file with those of another."""
    region: Names = ()
    """Keep the markers in a region, such as 19 or 19:45400000-45420000. Repeatable."""
    markers: Names = ()
    """Keep these markers: a name, a pattern, or a file with one name on each line."""
    min_maf: float | None = None
    """Keep the markers whose minor allele has at least this frequency."""
    pass_only: Annotated[bool, Parameter(show_default=False)] = False
    """Leave out the VCF records that failed a filter."""
    hard_calls: Annotated[bool, Parameter(show_default=False)] = False
    """Use the called genotypes of a file that also holds imputed dosages."""
    sex: str | None = None
    """The column that gives sex, if it is not called sex or gender."""
    sheet: str | None = None
    """The sheet of a workbook, or the object in an .rda file."""
    samples_in: Literal["rows", "columns"] | None = None
    """Where the tables hold their samples, if that is not clear."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, if that is not clear."""

    def options(self) -> ReadOptions:
        """The options that were given, as keywords for the API."""
        return cast("ReadOptions", {name: value for name, value in vars(self).items() if value})


DEFAULT_READING = Reading()
