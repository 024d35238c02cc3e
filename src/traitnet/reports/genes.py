"""The report on a ranking of genes: what its page is given."""

from dataclasses import asdict
from typing import Any

import pandas as pd

from traitnet._core.errors import InputError, counted
from traitnet.gene_model.ranking import CALL_LEVEL, GeneRanking
from traitnet.io.results import delimited
from traitnet.plotting.parts.colours import HITS, MECHANISMS
from traitnet.reports.page import Facts, Part, flattened, packed
from traitnet.version import __version__


def genes_part(ranking: GeneRanking, file: str | None, samples: bool) -> Part:
    if samples and ranking.patients is None:
        raise InputError(
            f"--samples asks for patients, but {file or 'this ranking'} was saved without them. "
            "Save it again with `--with-patients`."
        )
    tables = {"genes": ranking.table, "variants": ranking.variants}
    if samples and ranking.patients is not None:
        tables["patients"] = ranking.patients
    summary = ranking.summary
    content = {
        "tables": packed({name: _columns(table) for name, table in tables.items()}),
        "downloads": {
            name: packed("".join(delimited(table, ",", guard=True)))
            for name, table in tables.items()
        },
        "cases": summary.cases,
        "controls": summary.controls,
        "callLevel": CALL_LEVEL,
        "converged": summary.converged,
        "colours": MECHANISMS | HITS,
    }
    title = f"{len(ranking.calls):,} of {counted(len(ranking.table), 'gene')} called"
    lead = (
        f"At a false discovery rate of {CALL_LEVEL:.0%}, from {counted(summary.cases, 'case')} and "
        f"{counted(summary.controls, 'control')}. Choose a gene to see its evidence."
    )
    return Part("genes", title, lead, ["genes"], content, _facts(ranking, file, samples))


def _columns(table: pd.DataFrame) -> dict[str, list[Any]]:
    return {str(name): column.tolist() for name, column in table.items()}


def _facts(ranking: GeneRanking, file: str | None, samples: bool) -> Facts:
    fit = asdict(ranking.summary)
    data = {"result file": file, **fit.pop("inputs")}
    data |= {key: fit.pop(key) for key in ("cases", "controls", "covariates")}
    settings, version = fit.pop("settings"), fit.pop("version")
    shares = {k: f"{v:.0%}" for k, v in fit.pop("mechanisms").items()}
    if calls := fit.pop("shuffled_calls"):
        fit["calls with status shuffled"] = (
            f"{sum(calls) / len(calls):.2g} in a run, of {len(calls):,}"
        )
    # The examples of what was left out can be sample ids, so only the counts are given.
    dropped = ranking.dropped[["kind", "reason", "count"]].itertuples(index=False)
    report = {
        "ranking made by": f"traitnet {version}",
        "report made by": f"traitnet {__version__}",
        "sample ids and patients' values": "included" if samples else "none are in this file",
    }
    return {
        "Data": flattened(data),
        "Left out": {f"{kind}: {reason}": f"{count:,}" for kind, reason, count in dropped},
        "Settings": flattened(settings),
        "Fit": flattened(fit),
        "Causal genes by mechanism": shares,
        "This report": flattened(report),
    }
