"""What a report was given, sorted by kind."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from traitnet._core.errors import InputError
from traitnet.gene_model.ranking import GeneRanking
from traitnet.io.saved import load
from traitnet.network.network import Network
from traitnet.reports.study import Result


class Inputs(NamedTuple):
    network: Network | None
    ranking: GeneRanking | None
    results: list[Result]
    file: str | None  # the name of the network's or the ranking's

    @classmethod
    def of(cls, source: object) -> "Inputs":
        given: Sequence[Any] = source if isinstance(source, list | tuple) else [source]
        if not given:
            raise InputError("There is nothing to report on. Give a model or a result.")
        found = cls(None, None, [], None)
        for item in given:
            file = Path(item).name if isinstance(item, str | os.PathLike) else None
            match load(item) if file is not None else item:
                case Network() if found.network:
                    raise InputError("A report shows one model. Make another for the second.")
                case Network() as network:
                    found = found._replace(network=network, file=file)
                case GeneRanking() if len(given) > 1:
                    raise InputError("A ranking of genes has a report of its own. Give it alone.")
                case GeneRanking() as ranking:
                    found = found._replace(ranking=ranking, file=file)
                case other:
                    found.results.extend(Result.of(table, file) for table in _tables(other, file))
        return found


def _tables(result: object, file: str | None) -> list[pd.DataFrame]:
    from traitnet.mapping.mediation.mediate import Mediation
    from traitnet.mapping.scan import Scan

    match result:
        case Scan():
            return [result.peaks] + [result.table] * ("p_marker" in result.table)
        case Mediation(table=table) | (pd.DataFrame() as table):
            return [table]
    raise InputError(
        f"Cannot report on {file or f'a {type(result).__name__}'}. Give a model, or a result of "
        "`scan`, `mediate` or `genes`."
    )
