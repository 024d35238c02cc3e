"""A table as a person should see it on a terminal, with footnotes. Pipes and files get it whole."""

import numpy as np
import pandas as pd

from traitnet._core.errors import listing
from traitnet._core.frames import text_array
from traitnet.experiments.ensemble.spread import DISPUTED
from traitnet.network.edges import step_text
from traitnet.network.network import Network

_MOST_STATES, _STATES_KEPT = 8, 4  # a node of more states than the first shows the second
_RANGE = ["do_low", "do_high"]
MEASURES = "before", "after", "change", "ratio", "odds_ratio"

Footnoted = tuple[pd.DataFrame, list[str]]


def readable(table: pd.DataFrame, network: Network | None) -> Footnoted:
    """Rows keep their index."""
    if {"node", "state", "relation", "before", "after"} <= set(table):
        table, notes = _fewer_states(table)
        for step in (_doubts, _contrast if "odds_ratio" in table else _ranges):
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
    ends = table[[name for name in ("after", *_RANGE) if name in table]]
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
    if _RANGE[0] not in table:
        return table, []
    table, after = table.copy(), table["after"]
    ranged = after.isna() & table[_RANGE[0]].notna()
    table.loc[~ranged, _RANGE] = np.nan
    if after.isna().any():
        table["after"] = after.astype(object).where(after.notna(), "unknown").mask(ranged, "range")
    note = (
        "range: after lies from do_low to do_high, over the orientations of undirected edges. "
        "That is no 95% interval."
    )
    return table, [note] if ranged.any() else []


def _contrast(table: pd.DataFrame) -> Footnoted:
    """What moves, with each measure beside its interval. A pair in a cell is a range."""

    def pairs(prefix: str) -> pd.Series:
        ends = table.reindex(columns=[f"{prefix}_low", f"{prefix}_high"]).dropna()
        found = pd.Series(list(ends.itertuples(index=False, name=None)), ends.index, dtype=object)
        return found.reindex(table.index)

    notes = ["-o FILE or a pipe gives all rows and columns."]
    if (moved := table["relation"].isin(["connected", "separated*"])).any():
        if still := listing(table.loc[table["relation"] == "separated", "node"].unique()):
            notes.insert(0, f"Unmoved: {still}.")
        table = table[moved]
    shown, ranged = table[["node", "state", "relation"]].copy(), False
    for name in MEASURES:
        values, ends = table[name], pairs("do" if name == "after" else f"do_{name}")
        ranged |= bool((values.isna() & ends.notna()).any())
        shown[name] = values.astype(object).where(values.notna(), ends)
        shown[f"{name}_95%"] = pairs(name)
    shown["change"] = shown["change"].where(shown["change"].notna(), "unknown")
    if "share_moved" in table and (table["share_moved"] < 1).any():
        shown["share_moved"] = table["share_moved"]
    if ranged:
        notes.insert(0, "A range outside the 95% columns is over the directions that are unknown.")
    return shown, notes


def _doubts(table: pd.DataFrame) -> Footnoted:
    notes = []
    if "change_low" in table and table["change_low"].notna().any():
        notes.append(
            "95%: the interval over the ensemble."
            if "odds_ratio" in table
            else "change_low, change_high: the 95% interval of the change over the ensemble."
        )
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
