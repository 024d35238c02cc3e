"""The options that every reader of study data shares."""

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Literal, TypedDict, Union

from traitnet._core.errors import InputError, listing, require_choice, require_range, unknown
from traitnet._core.files import PathLike
from traitnet._core.names import Names, as_list
from traitnet._core.options import Default

if TYPE_CHECKING:
    import pandas as pd
    from narwhals.typing import IntoFrame

TableSource = Union[PathLike, "pd.DataFrame", "IntoFrame"]
Order = tuple[str, ...]  # from low to high; empty where the states must show it themselves


class TableOptions(TypedDict, total=False):
    """Reading"""

    id: Names
    """The column of sample ids; several, if the files name it differently."""
    covariates: Names
    """Columns such as sex, age or batch, which no trait can cause."""
    case: Names
    """The value of the outcome that marks a case; or for one column, such as status=2."""
    discrete: Names
    """Treat these columns as categories."""
    continuous: Names
    """Treat these columns as quantities."""
    drop: Names
    """Leave these columns out."""
    missing: Names
    """A value that means missing, such as -9; or for one column, such as status=0."""
    not_missing: Names
    """A number that was measured, although it looks like a code for a missing value."""
    id_map: TableSource | Mapping[str, str]
    """A table of two columns that pairs the ids of one file with those of another."""
    sheet: str
    """The sheet of a workbook, or the object in an .rda file."""
    samples_in: Literal["rows", "columns"]
    """Where the tables hold their samples, if that is not clear."""
    decimal: Literal[".", ","]
    """The decimal mark, if that is not clear."""


class ReadOptions(TableOptions, total=False):
    """Reading"""

    genotypes: Names
    """Columns of genotypes: names, a pattern such as 'rs*', or one of the files."""
    outcome: Names
    """A result on which no trait depends: two values, such as case and control, or grades."""
    ordered: Names | Mapping[str, Sequence[object]]
    """A yes/no or graded trait with any parents and children: NAME, or NAME=LOW,...,HIGH."""
    traits: Names
    """Keep only these traits."""
    map: TableSource | Sequence[TableSource]
    """A table of marker or gene positions."""
    region: Names
    """Keep the markers in a region, such as 19 or 19:45400000-45420000."""
    markers: Names
    """Keep these markers: names, a pattern, or a file with one name on each line."""
    min_maf: float
    """Keep the markers whose minor allele has at least this frequency."""
    pass_only: bool
    """Leave out a VCF record that failed a filter, even if --markers or a model names it."""
    hard_calls: bool
    """Use the called genotypes of a file that also holds imputed dosages."""
    probabilities: Annotated[bool, Default(None)]
    """Use founder probabilities in place of calls; by default, with more than two founders."""
    sex: str
    """The column that gives sex, if it is not called sex or gender."""


def names(options: ReadOptions, option: str) -> list[str]:
    """The values of a repeatable option, however many were given."""
    return as_list(options.get(option))


def asked_orders(options: ReadOptions, known: Collection[str]) -> dict[str, Order]:
    """Each word of --ordered, a name or a pattern, with the order that it gives."""
    given = options.get("ordered")
    if isinstance(given, Mapping):
        return {str(word): tuple(as_list(order)) for word, order in given.items()}
    orders = dict[str, Order]()
    for text in as_list(given):
        word, _, order = (text, "", "") if text in known else text.partition("=")
        states = tuple(map(str.strip, order.split(","))) if order else ()
        if states and orders.get(word.strip(), states) not in (states, ()):
            raise InputError(f"--ordered gives two orders for {word}. Keep one.")
        orders[word.strip()] = states or orders.get(word.strip(), ())
    return orders


def measured(options: ReadOptions) -> frozenset[float]:
    """The numbers that --not-missing gives."""
    try:
        return frozenset(map(float, names(options, "not_missing")))
    except ValueError as error:
        given = listing(names(options, "not_missing"))
        raise InputError(f"--not-missing is {given}, but takes one number each time.") from error


def check(options: ReadOptions) -> None:
    for option in sorted(options.keys() - ReadOptions.__annotations__):
        raise unknown("option", option, ReadOptions.__annotations__)
    require_range("--min-maf", options.get("min_maf") or 0.0, 0, 0.5)
    require_choice("--samples-in", options.get("samples_in") or "rows", ("rows", "columns"))
    measured(options)
    if options.get("decimal") not in (None, ".", ","):
        raise InputError(f"--decimal is {options['decimal']!r}, but must be '.' or ','.")
