"""A gene ranking as a JSON file."""

from typing import Annotated

import msgspec
import pandas as pd

from traitnet._core.errors import InputError
from traitnet._core.files import PathLike, read_bytes, write_bytes
from traitnet._core.frames import TEXT
from traitnet.gene_model.ranking import GeneRanking, Summary

FORMAT = 1
KIND = "gene ranking"
_FIXED = "gene pip q log_bf log_bf_alone mechanism carriers_cases carriers_controls"


class _Numbers(msgspec.Struct, tag="float64"):
    values: list[float | None]


class _WholeNumbers(msgspec.Struct, tag="int64"):
    values: list[Annotated[int, msgspec.Meta(ge=0, le=2**62)]]


class _Text(msgspec.Struct, tag="str"):
    values: list[str | None]


_Table = dict[str, _Numbers | _WholeNumbers | _Text]


class _Heading(msgspec.Struct):
    kind: str = ""
    format: int = 0


class _Saved(msgspec.Struct):
    kind: str
    format: int
    summary: Summary
    genes: _Table
    variants: _Table
    dropped: _Table
    patients: _Table | None = None


def save_ranking(ranking: GeneRanking, path: PathLike, *, patients: bool = False) -> None:
    """Sample ids and each patient's values are left out unless `patients` is true."""
    genes, variants, dropped = map(_packed, (ranking.table, ranking.variants, ranking.dropped))
    people = _packed(ranking.patients) if patients and ranking.patients is not None else None
    saved = _Saved(KIND, FORMAT, ranking.summary, genes, variants, dropped, people)
    write_bytes(path, msgspec.json.encode(saved) + b"\n")


def holds_ranking(path: PathLike) -> bool:
    return _heading(read_bytes(path)).kind == KIND


def load_ranking(path: PathLike) -> GeneRanking:
    content = read_bytes(path)
    heading = _heading(content)
    if heading.kind != KIND:
        raise InputError(f"{path} is not a whole gene ranking. Save one with `genes -o FILE.json`.")
    if heading.format != FORMAT:
        raise InputError(
            f"{path} uses format {heading.format}; this release reads {FORMAT}. Use the release "
            "that wrote it, or rank the genes again."
        )
    try:
        saved = msgspec.json.decode(content, type=_Saved)
        table, variants, dropped = map(_unpacked, (saved.genes, saved.variants, saved.dropped))
        patients = None if saved.patients is None else _unpacked(saved.patients)
        if list(table)[:8] != _FIXED.split():
            raise ValueError(f"its genes must start with the columns {_FIXED}")
    except (msgspec.DecodeError, ValueError) as error:
        raise InputError(f"{path} is damaged: {error}. Rank the genes again.") from error
    return GeneRanking(table, variants, patients, dropped, saved.summary)


def _heading(content: bytes) -> _Heading:
    try:
        return msgspec.json.decode(content, type=_Heading)
    except msgspec.DecodeError:
        return _Heading()


def _packed(table: pd.DataFrame) -> _Table:
    kinds = {"f": _Numbers, "i": _WholeNumbers}
    return {
        str(name): kinds.get(column.dtype.kind, _Text)(column.tolist())  # NaN is written as null
        for name, column in table.items()
    }


def _unpacked(table: _Table) -> pd.DataFrame:
    if len({len(column.values) for column in table.values()}) > 1:
        raise ValueError("the columns of a table differ in length")
    kinds = {_Numbers: "float64", _WholeNumbers: "int64", _Text: TEXT}
    return pd.DataFrame({n: pd.Series(x.values, dtype=kinds[type(x)]) for n, x in table.items()})
