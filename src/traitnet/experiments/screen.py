"""Every node lowered and raised in turn."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from traitnet._core.errors import InputError, counted, listing
from traitnet._core.frames import text_array
from traitnet._core.names import matching
from traitnet._core.parallel import Workers
from traitnet.data.display import Displayed
from traitnet.experiments.notes import sampling_note, scale_notes
from traitnet.experiments.respond import respond
from traitnet.experiments.response import SEPARATED, to_table
from traitnet.experiments.sweep import check_table_rows, levels, shown_values
from traitnet.inference.engine import Budget
from traitnet.inference.evidence import Evidence
from traitnet.inference.sampling.sampled import default_draws
from traitnet.network.network import Network

_FULL_SHARES = 32  # past this many sources, they share the budget so that time stays in bounds


@dataclass(frozen=True, eq=False, repr=False)
class Screen(Displayed):
    """What `screen` found. `movers(target)` ranks the sources for one node.

    Attributes:
        table: The rows of `perturb` that each `source` can move, at each `value` that it took.
        summary: One row per source: `influence`, `reached`, `unsettled` and `strongest`.
        notes: What a reader must know beside the table.
        network, intervene: The question.
    """

    network: Network
    intervene: bool
    table: pd.DataFrame
    notes: list[str]

    def _shown(self) -> tuple[str, pd.DataFrame]:
        return "Sources by how far they move the network", self.summary

    @cached_property
    def summary(self) -> pd.DataFrame:
        """Sources by how far they move the rest of the network."""
        return _ranked(self.table)

    def movers(self, target: str) -> pd.DataFrame:
        """Sources by how far they move one node."""
        self.network.index(target)
        rows = self.table[(self.table["node"] == target) & (self.table["source"] != target)]
        return _ranked(rows).drop(columns=["reached", "strongest"])


def _ranked(table: pd.DataFrame) -> pd.DataFrame:
    """`influence` is the absolute jsi summed over nodes, and averaged over the source's levels."""
    moved = table["relation"] == "connected"
    sizes = pd.DataFrame({"size": table["jsi"].abs(), "unsettled": table["after"].isna()})
    keys = [table["source"], table["node"]]
    by_state = sizes.groupby([*keys, table["state"]], sort=False, dropna=False).mean()
    by_node = by_state.groupby(level=["source", "node"], sort=False).sum().reset_index()
    by_node["unsettled"] = by_node["unsettled"] > 0
    by_node["reached"] = moved.groupby(keys, sort=False).any().to_numpy()
    by_source = by_node.groupby("source", sort=False)
    summary = (
        by_source[["size", "reached", "unsettled"]].sum().rename(columns={"size": "influence"})
    )
    strongest = by_node.loc[by_source["size"].idxmax(), "node"].to_numpy()
    summary["strongest"] = pd.Series(text_array(strongest), summary.index).where(
        summary["influence"] > 0
    )
    return summary.sort_values("influence", ascending=False, kind="stable").reset_index()


class _Screening(NamedTuple):
    network: Network
    sd: float
    intervene: bool
    budget: Budget


class _Part(NamedTuple):
    columns: dict[str, Any]
    draws: int
    unsettled: bool


def screen(
    network: Network,
    sources: Sequence[str] | None,
    sd: float,
    intervene: bool,
    budget: Budget,
    workers: Workers,
) -> Screen:
    names = matching("*" if sources is None else sources, network.names, "node", "the model")
    chosen = [network.names[name] for name in names]
    if not chosen:
        raise InputError("A screen needs at least one source.")
    runs = sum(network.sizes[node] or 2 for node in chosen)
    check_table_rows(runs * network.graph.first_slots[-1], "--sources")
    share = min(1, _FULL_SHARES / len(chosen))
    if share < 1:
        draws = budget.draws or default_draws(int(len(network.nodes) / share))
        budget = replace(budget, memory=budget.memory * share, draws=draws)
    parts = workers.map(
        _one_source, _Screening(network, sd, intervene, budget), chosen, "Screening"
    )

    columns = {
        name: np.concatenate([part.columns.get(name, _no_error(part, name)) for part in parts])
        for name in max((part.columns for part in parts), key=len)
    }
    first = np.repeat(
        np.array(network.graph.first_slots)[chosen], [len(p.columns["slot"]) for p in parts]
    )
    leading = {
        "source": network.slot_labels["node"].take(first),
        "value": columns.pop("value"),
    }
    notes = [sampling_note(draws) for draws in [max(part.draws for part in parts)] if draws]
    notes += scale_notes(network, -1)
    if unsettled := [
        network.nodes[n].name for n, p in zip(chosen, parts, strict=True) if p.unsettled
    ]:
        notes.append(
            f"The effects of {counted(len(unsettled), 'source')} ({listing(unsettled)}) depend on "
            "arrows that the data cannot orient, so they have a range (do_low to do_high). "
            "`traitnet edges` lists those edges; settle them with --require."
        )
    return Screen(network, intervene, to_table(network, leading, columns), notes)


def _one_source(job: _Screening, source: int) -> _Part:
    network, node = job.network, job.network.nodes[source]
    values = levels(network, source, job.sd, 2, job.budget)
    evidence = Evidence((source,), values[None], cut=1 << source if job.intervene else 0)
    response = respond(network, evidence, job.budget)
    slots, rows = np.flatnonzero(response.relation != SEPARATED), np.flatnonzero(response.possible)
    columns = response.columns(slots, rows)
    shown = np.asarray(
        shown_values(node, values[rows]), dtype=object if any(network.sizes) else float
    )
    columns["value"] = shown.repeat(len(slots))
    draws = max(response.before.draws, response.after.draws)
    return _Part(columns, draws, bool(np.isnan(columns["after"]).any()))


def _no_error(part: _Part, name: str) -> Any:
    """The standard errors of a source that was answered exactly, where others were sampled."""
    return part.columns[name.removeprefix("se_")] * 0 if name.startswith("se_") else None
