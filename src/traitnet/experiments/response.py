"""Beliefs before and after evidence: what perturb, sweep and screen have in common."""

import sys
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.arrays import NumpyExtensionArray

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet._core.frames import text_array
from traitnet.inference.beliefs import MEAN, VARIANCE, Beliefs
from traitnet.network.network import Network

RELATIONS = ("separated", "connected", "given", "do")
SEPARATED, CONNECTED, GIVEN, DO = range(4)
_RELATION_LABELS = text_array(RELATIONS)
_SMALL_TABLE = 10_000  # rows; past this, copying the columns costs more than the public constructor
STILL = 1e-9  # a mean that moves by fewer prior SDs than this has not moved


@dataclass(eq=False)
class Response:
    network: Network
    relation: Ints  # (slots,)
    before: Beliefs  # of one row
    after: Beliefs
    more: dict[str, Floats] = field(default_factory=dict)  # further columns, each (slots, rows)
    notes: list[str] = field(default_factory=list)
    # Before and after on the model's scale, if the two above were brought back to own units.
    gaussian: tuple[Beliefs, Beliefs] | None = None

    @property
    def modelled(self) -> "Response":
        """The response on the model's scale."""
        return Response(self.network, self.relation, *self.gaussian) if self.gaussian else self

    @property
    def possible(self) -> Bools:
        return np.asarray(self.after.log_evidence != -np.inf)

    @property
    def change(self) -> Floats:
        """after - before, and exactly 0 where only rounding would give it a sign."""
        change = self.after.moments[MEAN] - self.before.moments[MEAN]
        return np.where(np.abs(change) <= self.rounding, 0, change)

    @property
    def rounding(self) -> Floats:
        mean, variance = self.before.moments[:2]
        noise = np.abs(mean) * (8 * sys.float_info.epsilon)
        spread = np.where(variance > 0, np.sqrt(variance), 1e-4)
        return np.asarray(np.fmax(STILL * spread, noise))  # in a contrast, before can be a range

    @cached_property
    def jsi(self) -> Floats:
        """Signed Jeffreys information: half the sum of the two Kullback-Leibler divergences.

        A divergence is the same on any scale, so it is taken on the one where traits are Gaussian.
        """
        trait_change, model = self.change, self.modelled
        (m0, v0), (m1, v1) = model.before.moments[:2], model.after.moments[:2]
        change = model.change + 0 * self.after.moments[VARIANCE] if self.gaussian else trait_change
        with np.errstate(all="ignore"):
            size = (m1 - m0) * np.log(m1 / m0) / 2
            if not all(self.network.sizes):
                gaussian = (change**2 * (1 / v0 + 1 / v1) + (v0 - v1) ** 2 / (v0 * v1)) / 4
                size = np.where(self.network.graph.state_slots[:, None], size, gaussian)
            defined = np.isfinite(size) & (self.relation < GIVEN)[:, None]
            return np.where(defined, np.sign(trait_change) * size + 0.0, np.nan)

    def columns(self, slots: Ints, rows: Ints) -> dict[str, Any]:
        """Columns of (rows * slots,): these slots for each of these rows in turn, unlabelled."""
        each_slot = slots[None].repeat(len(rows), axis=0).ravel()
        before = self.before.moments[:, :, 0].take(each_slot, axis=1)
        blank = np.where(self.network.graph.state_slots[each_slot], np.nan, 0)

        def flat(values: Floats) -> Floats:
            return values.take(slots, axis=0).take(rows, axis=1).ravel("F")

        after = flat(self.after.moments[MEAN])
        has_ratio = np.isnan(blank) & (before[MEAN] > 0)
        columns = {
            "slot": each_slot,
            "relation": self.relation[each_slot],
            "before": before[MEAN],
            "after": after,
            "var_before": before[VARIANCE] + blank,
            "var_after": flat(self.after.moments[VARIANCE]) + blank,
            "jsi": flat(self.jsi),
            "fold_change": after / np.where(has_ratio, before[MEAN], np.nan),
        } | {name: flat(values) for name, values in self.more.items()}
        if self.before.draws or self.after.draws:
            columns |= {
                "se_before": before[2],
                "se_after": flat(self.after.moments[2]),
                "se_var_before": before[3] + blank,
                "se_var_after": flat(self.after.moments[3]) + blank,
            } | {name: flat(errors) + 0 * after for name, errors in self._derived_errors().items()}
        return columns

    def _derived_errors(self) -> dict[str, Floats]:
        """The errors of jsi and fold change: how far the four moments' own errors move them."""
        if self.gaussian:
            return self.modelled._derived_errors()
        squares = np.zeros(self.jsi.shape)
        for side in ("before", "after"):
            for moment in (MEAN, VARIANCE):
                beliefs: Beliefs = getattr(self, side)
                moved = beliefs.moments[:2].copy()
                moved[moment] += beliefs.moments[moment + 2]
                other = replace(self, **{side: replace(beliefs, moments=moved)})  # type: ignore[arg-type]
                squares += (np.abs(other.jsi) - np.abs(self.jsi)) ** 2
        (p0, e0), (p1, e1) = self.before.moments[::2], self.after.moments[::2]
        p0 = np.where(self.network.graph.state_slots[:, None] & (p0 > 0), p0, np.nan)
        moving = (self.relation != SEPARATED)[:, None]
        return {
            "se_jsi": np.sqrt(squares) * moving,
            "se_fold_change": np.hypot(e1, e0 * p1 / p0) / p0 * moving,
        }


def to_table(network: Network, leading: dict[str, Any], columns: dict[str, Any]) -> pd.DataFrame:
    """The `leading` columns, each row's node, state and relation, and then the other `columns`."""
    slots = columns["slot"]
    # Taking labels is a fifth of a small query's time, so a table of every slot just copies them.
    whole = slots.tobytes() == np.arange(network.graph.first_slots[-1]).tobytes()
    table = leading | {
        name: labels.copy() if whole else labels.take(slots)
        for name, labels in network.slot_labels.items()
    }
    table |= columns | {"relation": _RELATION_LABELS.take(columns["relation"])}
    del table["slot"]
    if len(slots) > _SMALL_TABLE:
        return pd.DataFrame(table, copy=False)
    # The public constructor adds 0.12 ms, as much as a small query takes. A test compares the two.
    arrays = [np.asarray(c) if type(c) is NumpyExtensionArray else c for c in table.values()]
    frame: pd.DataFrame = pd.DataFrame._from_arrays(  # type: ignore[attr-defined]
        arrays, _header(*table).view(), pd.RangeIndex(len(slots)), verify_integrity=False
    )
    return frame


@cache
def _header(*names: str) -> pd.Index:
    return pd.Index(names)
