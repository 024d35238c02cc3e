"""A table as a person should see it on a terminal, with footnotes. Pipes and files get it whole."""

import numpy as np
import pandas as pd

from traitnet._core.errors import listing
from traitnet._core.frames import text_array
from traitnet.experiments.ensemble.spread import DISPUTED
from traitnet.network.edges import step_text
from traitnet.network.network import Network

_MOST_STATES, _STATES_KEPT = 8, 4  # a node of more states than the first shows the second
_RANGES = {"after": ("do_low", "do_high"), "change": ("do_change_low", "do_change_high")}

Footnoted = tuple[pd.DataFrame, list[str]]


def readable(table: pd.DataFrame, network: Network | None) -> Footnoted:
    """Rows keep their index."""
    if {"node", "state", "relation", "before", "after"} <= set(table):
        table, notes = _fewer_states(table)
        for step in (_ranges, _doubts):
            table, more = step(table)
            notes += more
        return table, notes
    if network is not None and {"from", "per", "allele"} <= set(table):
        return _steps(table, network)
    return table, []


def _fewer_states(table: pd.DataFrame) -> Footnoted:
    """A locus of eight founders has 36 states."""
    keys = table[[name for name in ("source", "value", "value2", "node") if name in table]]
    groups = table.groupby([keys[name] for name in keys], sort=False, dropna=False).ngroup()
    many = groups.map(groups.value_counts()) > _MOST_STATES
    ends = table[[name for name in ("after", *_RANGES["after"]) if name in table]]
    moves = ends.sub(table["before"], axis=0).abs().max(axis=1).fillna(0)
    ranks = moves.groupby(groups).rank(method="first", ascending=False)
    fixed = table["relation"].isin(["given", "do"]) & (table["after"] == 0)
    left_out = many & (fixed | (ranks > np.where(moves > 0, _STATES_KEPT, 1)))
    if not left_out.any():
        return table, []
    names = listing(table.loc[left_out, "node"].unique(), 4)
    note = f"Of {names}, only the leading states are shown. -o FILE or a pipe gives all."
    return table[~left_out], [note]


def _ranges(table: pd.DataFrame) -> Footnoted:
    """The ends of a range show only where they differ."""
    table, notes = table.copy(), []
    for name, ends in _RANGES.items():
        if ends[0] in table:
            ranged = table[name].isna() & table[ends[0]].notna()
            table.loc[~ranged, list(ends)] = np.nan
            if table[name].isna().any():
                table[name] = (
                    table[name]
                    .astype(object)
                    .where(table[name].notna(), "unknown")
                    .mask(ranged, "range")
                )
            if ranged.any():
                notes.append(f"{name} lies from {ends[0]} to {ends[1]}")
    why = "over the orientations of undirected edges. That is no 95% interval."
    return table, [f"range: {' and '.join(notes)}, {why}"] if notes else []


def _doubts(table: pd.DataFrame) -> Footnoted:
    notes = []
    if "change_low" in table and table["change_low"].notna().any():
        notes.append("change_low, change_high: the 95% interval of the change over the ensemble.")
    if "share_moved" in table:
        moved = (table["relation"] == "separated") & (table["share_moved"] >= DISPUTED)
        if moved.any():
            table = table.assign(relation=table["relation"].mask(moved, "separated*"))
            notes.append("* Unmoved in this network, but moved in share_moved of the ensemble.")
    return table, notes


def _steps(table: pd.DataFrame, network: Network) -> Footnoted:
    steps = [
        None
        if pd.isna(per)
        else step_text(network[parent], per, None if pd.isna(allele) else allele)
        for parent, per, allele in zip(table["from"], table["per"], table["allele"], strict=True)
    ]
    notes = []
    if "scale" in table and (table["scale"] == "liability").any():
        notes.append(
            "liability: the probit scale, so no risk or odds ratio. `traitnet perturb` gives risks."
        )
    return table.assign(per=text_array(steps)).drop(columns="allele"), notes
