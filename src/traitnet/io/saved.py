"""Any result to a file, and back."""

from io import BytesIO
from typing import Any

import msgspec
import pandas as pd

from traitnet._core.errors import InputError
from traitnet._core.files import PathLike, extension, read_bytes
from traitnet.data.dataset import Dataset
from traitnet.gene_model.ranking import GeneRanking
from traitnet.io.datasets import write_dataset
from traitnet.io.extras import require
from traitnet.io.rankings import holds_ranking, load_ranking, save_ranking
from traitnet.io.results import roles_path, unguarded, write_table
from traitnet.network.network import Network
from traitnet.network.structure import Structure

_SEPARATORS = {".tsv": "\t", ".txt": "\t", ".csv": ","}
# The columns of results that hold names, which stay text even if all look like numbers.
_NAMES = {
    *("id", "sample", "node", "state", "from", "to", "source", "target", "variable", "member"),
    *("trait", "marker", "gene", "variant", "chromosome", "allele", "predicted"),
}


def save(result: object, path: PathLike, with_patients: bool = False) -> None:
    if isinstance(result, GeneRanking) and extension(path) == ".json":
        if with_patients and result.patients is None:
            raise InputError("--with-patients cannot be met: this ranking was saved without them.")
        save_ranking(result, path, patients=with_patients)
    elif with_patients:
        raise InputError("--with-patients is for a gene ranking that is saved as .json.")
    elif isinstance(result, Network | Structure):
        from traitnet.io.networks import formats

        formats.save(result, path)
    elif isinstance(result, Dataset):
        write_dataset(result, path)
    else:
        table = result if isinstance(result, pd.DataFrame) else getattr(result, "table", None)
        if not isinstance(table, pd.DataFrame):
            raise InputError(
                f"Cannot save a {type(result).__name__}. Give a network, a dataset, a table or a "
                "result that has one, and then the file name."
            )
        labelled = any(table.index.names) or table.index.dtype.kind not in "iu"
        write_table(table.reset_index(allow_duplicates=True) if labelled else table, path)


def load(path: PathLike) -> Network | GeneRanking | Dataset | pd.DataFrame:
    if roles_path(path).is_file():
        from traitnet.io.study.read import read

        return read(path)
    from python_calamine import CalamineError

    kind = extension(path)
    if kind in (*_SEPARATORS, ".xlsx", ".parquet", ".json"):
        content = read_bytes(path)
        if kind != ".json" or content.startswith((b"[{", b"[]")):
            try:
                return _table(content, kind, path)
            except (ValueError, CalamineError) as error:
                raise InputError(f"Cannot load {path} as a saved table: {error}") from error
    return load_whole(path)


def load_whole(path: PathLike) -> Network | GeneRanking:
    """The model or the gene ranking in a file."""
    from traitnet.io.networks import formats

    if extension(path) in (".dot", ".gv", ".graphml"):
        raise InputError(
            f"{path} is a drawing, which cannot be loaded. Give the model's .json file."
        )
    ranked = extension(path) == ".json" and holds_ranking(path)
    return load_ranking(path) if ranked else formats.load(path)


def _table(content: bytes, kind: str, path: PathLike) -> pd.DataFrame:
    if kind == ".parquet":
        require("pyarrow", "parquet", path)
        return pd.read_parquet(BytesIO(content))
    if kind == ".json":
        return pd.DataFrame(msgspec.json.decode(content, type=list[dict[str, Any]]))
    if kind == ".xlsx":  # its cells have types, which pandas would guess again
        table = pd.read_excel(
            BytesIO(content), engine="calamine", dtype=object, keep_default_na=False, na_values=[""]
        )
        return table.infer_objects()
    table = pd.read_csv(
        BytesIO(content),
        sep=_SEPARATORS[kind],
        dtype=dict.fromkeys(_NAMES, str),
        low_memory=False,
        keep_default_na=False,
        na_values=[""],
    )
    if kind == ".csv":
        table = table.rename(columns=unguarded)
        for name in [name for name, column in table.items() if column.dtype.kind == "O"]:
            table[name] = table[name].map(lambda x: unguarded(x) if isinstance(x, str) else x)
    return table
