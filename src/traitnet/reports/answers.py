"""Every answer that one slider can show, computed ahead: the page only looks them up."""

from typing import Any, NamedTuple

import numpy as np

from traitnet._core.arrays import Floats, Ints
from traitnet.experiments.response import CONNECTED, SEPARATED, Response
from traitnet.experiments.units import own_prior
from traitnet.inference.engine import Budget
from traitnet.inference.evidence import Evidence
from traitnet.network.network import Network
from traitnet.plotting.parts.changes import Changes
from traitnet.plotting.parts.colours import Scale
from traitnet.plotting.parts.labels import tick_labels
from traitnet.reports.curves import encoded, polynomials
from traitnet.reports.notes import answer_notes
from traitnet.reports.page import packed

SHADES = 25  # colours on each side of no change
_ROOMY = 5  # from so many digits, they are spent on a certainty coming back as exactly 0 or 1
_RAREST = 1e-6  # a rarer state keeps no more decimal places
# Each of these is kept as its difference from the first of some others that has a number.
_BASES = {
    "after": ["before"],
    "var_after": ["var_before"],
    "do_low": ["after", "before"],
    "do_high": ["after", "before"],
}
_MEANS = ("before", "after", "do_low", "do_high", "change_low", "change_high")
_ROUGH = ("var_after", "jsi", "shade")  # the page shows fewer of their digits, or none
_DERIVED = ("slot", "relation", "fold_change")


class Baseline(NamedTuple):
    """Each line before any experiment, and the decimal places of its first digit that matters."""

    before: Floats
    var_before: Floats
    mean_places: Ints
    variance_places: Ints

    @classmethod
    def of(cls, network: Network, budget: Budget) -> "Baseline":
        mean, variance = own_prior(network, budget).moments[:2, :, 0]
        discrete = network.graph.state_slots
        squares = np.where(variance > 0, variance, 1)
        unit = np.where(discrete, np.maximum(np.minimum(mean, 1 - mean), _RAREST), np.sqrt(squares))
        places = (-np.floor(np.log10(sizes) + 0.3).astype(np.intp) for sizes in (unit, squares))
        return cls(mean, np.where(discrete, np.nan, variance), *places)


class Slider(NamedTuple):
    source: int
    intervene: bool
    text: str
    influence: float  # how far it moves the others, in their SDs
    sampled: bool


class Answers(NamedTuple):
    """One source, observed or set, at each of its values."""

    values: list[Any]  # as `perturb` takes them
    evidence: Evidence
    response: Response

    def slider(self, baseline: Baseline, digits: int) -> Slider:
        response, changes = self.response, Changes(self.response)
        points = np.flatnonzero(response.possible)
        sampled = bool(response.before.draws or response.after.draws)
        # A separated node has figures of its own only from an ensemble, or from sampling.
        everything = bool(response.network.ensemble) or sampled
        lines = np.flatnonzero((response.relation != SEPARATED) | everything)
        scale = Scale.covering(changes.information[:, points])
        levels = self.evidence.values[0, points]
        content: dict[str, Any] = {"values": [self.values[i] for i in points]}
        if len(points):
            cells = {
                name: column.reshape(len(points), len(lines))
                for name, column in response.columns(lines, points).items()
                if name not in _DERIVED
            }
            # These are smooth without their sign, which is that of the change.
            cells["jsi"] = np.abs(cells["jsi"])
            cells["shade"] = SHADES * np.abs(changes.shades(scale)[lines].T[points])
            own = Baseline._make(part[lines] for part in baseline)
            content |= {
                "levels": levels.tolist(),
                "relations": response.relation[response.network.graph.first_slots[:-1]].tolist(),
                "everything": everything,
                "columns": _columns(cells, own, polynomials(levels), digits),
                "ticks": tick_labels(scale),
                "notes": answer_notes(response, self.evidence),
            }
        influence = float(changes.reach[response.relation == CONNECTED].sum())
        source, intervene = self.evidence.nodes[0], bool(self.evidence.cut)
        return Slider(source, intervene, packed(content), influence, sampled)


def _columns(
    cells: dict[str, Floats], baseline: Baseline, basis: Floats, digits: int
) -> dict[str, Any]:
    columns = {}
    for name, numbers in cells.items():
        unit = "mean_places" if name.removeprefix("se_") in _MEANS else None
        unit = "variance_places" if "var_" in name else unit
        # One member in thousands must not round to none.
        own_digits = {"shade": 0, "share_moved": max(digits, 4)}.get(name, digits)
        bases = _BASES.get(name, [])
        base = np.nan_to_num(getattr(baseline, name, 0.0))
        for other in reversed(bases):
            base = np.where(np.isnan(cells[other]), base, cells[other])
        places = own_digits + (getattr(baseline, unit) if unit else 0)
        step = 3 if name in _ROUGH and digits < _ROOMY else 0.25 if own_digits >= _ROOMY else 1
        curves = encoded((numbers - base) * 10.0**places, basis, step)
        columns[name] = curves | {"bases": bases, "unit": unit, "digits": own_digits}
    return columns
