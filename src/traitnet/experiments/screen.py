"""Every node lowered and raised in turn."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet._core.errors import InputError, counted, listing
from traitnet._core.frames import text_array
from traitnet._core.names import matching
from traitnet._core.parallel import Workers
from traitnet.data.display import Displayed
from traitnet.experiments.ensemble.spread import disputed
from traitnet.experiments.notes import sampling_note, scale_notes
from traitnet.experiments.respond import respond_each
from traitnet.experiments.response import SEPARATED, to_table
from traitnet.experiments.sweep import check_table_rows, levels, shown_values
from traitnet.inference.engine import Budget
from traitnet.inference.evidence import Evidence
from traitnet.inference.sampling.sampled import default_draws
from traitnet.inference.singles import shared_interventions
from traitnet.network.network import Network

_FULL_SHARES = 32  # past this many sources, they share the budget so that time stays in bounds
_TASKS, _MOST_IN_TASK = 32, 64  # sources in one task share their matrix products


class _Part(NamedTuple):
    """The effects of one source."""

    source: int
    values: Any  # (levels,), as users would give them
    columns: dict[str, Any]  # each (levels * slots that it can move,)
    draws: int
    disputed: dict[str, float]


class _Reach(NamedTuple):
    """Of one source on each node that it can move, itself included."""

    nodes: Ints
    influence: Floats  # the absolute jsi, summed over states and averaged over the source's levels
    unsettled: Bools

    @classmethod
    def of(cls, network: Network, part: _Part) -> "_Reach":
        slots, sizes, after = (
            part.columns[name].reshape(len(part.values), -1) for name in ("slot", "jsi", "after")
        )
        nodes, places = np.unique(network.graph.slot_nodes[slots[0]], return_inverse=True)
        known = np.count_nonzero(~np.isnan(sizes), axis=0)
        influence = np.bincount(places, np.nansum(np.abs(sizes), axis=0) / np.maximum(known, 1))
        return cls(nodes, influence, np.bincount(places, np.isnan(after).any(axis=0)) > 0)  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False, repr=False)
class Screen(Displayed):
    """What `screen` found. `movers(target)` ranks the sources for one node.

    Attributes:
        table: The rows of `perturb` that each `source` can move, at each `value` that it took.
        summary: One row per source: `influence`, `reached`, `unsettled` and `strongest`.
        disputed: For each (source, node) without rows, the share of the ensemble in which it moves,
            if that is a quarter or more; the greatest first.
        notes: What a reader must know beside the table.
        network, intervene: The question.
    """

    network: Network
    intervene: bool
    _parts: list[_Part]
    notes: list[str]

    def _shown(self) -> tuple[str, pd.DataFrame]:
        return "Sources by how far they move the network", self.summary

    @cached_property
    def table(self) -> pd.DataFrame:
        network, parts = self.network, self._parts
        columns = {
            name: np.concatenate([part.columns.get(name, _no_error(part, name)) for part in parts])
            for name in max((part.columns for part in parts), key=len)
        }
        rows = np.array([len(part.columns["slot"]) for part in parts])
        levels = np.array([len(part.values) for part in parts])
        first = np.array(network.graph.first_slots)[[part.source for part in parts]]
        leading = {
            "source": network.slot_labels["node"].take(first.repeat(rows)),
            "value": np.concatenate([p.values for p in parts]).repeat(
                (rows // levels).repeat(levels)
            ),
        }
        return to_table(network, leading, columns)

    @cached_property
    def disputed(self) -> dict[tuple[str, str], float]:
        return _disputes(self.network, self._parts)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """Sources by how far they move the rest of the network."""
        reaches, names = self._reaches, list(self.network.names)
        strongest = [
            names[reach.nodes[reach.influence.argmax()]] if reach.influence.any() else None
            for reach in reaches.values()
        ]
        return self._ranked(
            list(reaches),
            influence=np.array([reach.influence.sum() for reach in reaches.values()]),
            reached=np.array([len(reach.nodes) - 1 for reach in reaches.values()]),
            unsettled=np.array([reach.unsettled.sum() for reach in reaches.values()]),
            strongest=text_array(strongest),
        )

    def movers(self, target: str) -> pd.DataFrame:
        """Sources by how far they move one node."""
        node = self.network.index(target)
        found = {
            source: (reach.influence[place], reach.unsettled[place])
            for source, reach in self._reaches.items()
            for place in np.flatnonzero(reach.nodes == node)
            if source != node
        }
        influence, unsettled = np.array(list(found.values()), dtype=float).reshape(-1, 2).T
        return self._ranked(list(found), influence=influence, unsettled=unsettled.astype(np.int64))

    @cached_property
    def _reaches(self) -> dict[int, _Reach]:
        return {part.source: _Reach.of(self.network, part) for part in self._parts}

    def _ranked(self, sources: list[int], **columns: Any) -> pd.DataFrame:
        names = text_array([self.network.nodes[source].name for source in sources])
        table = pd.DataFrame({"source": names, **columns})
        return table.sort_values("influence", ascending=False, kind="stable", ignore_index=True)


class _Screening(NamedTuple):
    network: Network
    sd: float
    intervene: bool
    budget: Budget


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
        usual = None if network.ordered else default_draws(int(len(network.nodes) / share))
        memory, draws = budget.memory, budget.draws or usual
        budget = replace(budget, memory=memory * share, common=memory, draws=draws)
    step = min(-(-len(chosen) // _TASKS), _MOST_IN_TASK)
    tasks = [chosen[start : start + step] for start in range(0, len(chosen), step)]
    shared = intervene and not network.ensemble and shared_interventions(network, budget)
    if shared and not workers.scheduler and all(map(shared.covers, chosen)):
        workers = replace(
            workers, threads=1
        )  # all that is left is Python, where threads take turns
    job = _Screening(network, sd, intervene, budget)
    parts = [part for some in workers.map(_screened, job, tasks, "Screening") for part in some]
    return Screen(network, intervene, parts, _notes(network, parts))


def _screened(job: _Screening, sources: list[int]) -> list[_Part]:
    network, parts = job.network, []
    questions = [
        Evidence((source,), levels(network, source, job.sd, 2, job.budget)[None], cut)
        for source in sources
        for cut in [job.intervene << source]
    ]
    responses = respond_each(network, questions, job.budget)
    for source, evidence, response in zip(sources, questions, responses, strict=True):
        slots = np.flatnonzero(response.relation != SEPARATED)
        rows = np.flatnonzero(response.possible)
        shown = shown_values(network.nodes[source], evidence.values[0, rows])
        values = np.asarray(shown, dtype=object if network.graph.state_slots.any() else float)
        draws = max(response.before.draws, response.after.draws)
        columns = response.columns(slots, rows)
        parts.append(_Part(source, values, columns, draws, disputed(response)))
    return [part for part in parts if len(part.values)]


def _notes(network: Network, parts: list[_Part]) -> list[str]:
    names = list(network.names)
    notes = [sampling_note(draws) for draws in [max(part.draws for part in parts)] if draws]
    notes += scale_notes(network, -1)
    if unsettled := [names[p.source] for p in parts if np.isnan(p.columns["after"]).any()]:
        notes.append(
            f"The effects of {counted(len(unsettled), 'source')} ({listing(unsettled)}) depend on "
            "arrows that the data cannot orient, so they have a range (do_low to do_high). "
            "`traitnet edges` lists those edges; settle them with --require."
        )
    if disputes := _disputes(network, parts):
        pairs = [f"{source} on {node} in {x:.0%}" for (source, node), x in disputes.items()]
        notes.append(
            "Left out as separated in the reported network, but found in part of its ensemble: "
            f"{counted(len(pairs), 'effect')} ({listing(pairs)}). `traitnet perturb` shows them, "
            "with share_moved."
        )
    return notes


def _disputes(network: Network, parts: list[_Part]) -> dict[tuple[str, str], float]:
    found = {
        (network.nodes[part.source].name, node): share
        for part in parts
        for node, share in part.disputed.items()
    }
    return dict(sorted(found.items(), key=lambda item: -item[1]))


def _no_error(part: _Part, name: str) -> Any:
    """The standard errors of a source that was answered exactly, where others were sampled."""
    return part.columns[name.removeprefix("se_")] * 0 if name.startswith("se_") else None
