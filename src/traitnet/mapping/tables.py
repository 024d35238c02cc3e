"""The tables of a scan: its peaks, or every marker."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet.mapping.association import Estimates
from traitnet.mapping.locations import LOCATIONS, marker_positions
from traitnet.mapping.panel import Panel
from traitnet.mapping.peaks import Peaks
from traitnet.stats.linear import mean_filled

_TWINS_AT_ONCE = 512


def peak_table(
    panel: Panel, peaks: Peaks, passed: Bools, thresholds: Floats, p_values: Floats, located: Ints
) -> pd.DataFrame:
    """A row for each peak, in their order. `located` has places in LOCATIONS."""
    positions = marker_positions(panel)
    alleles, counted = _alleles(panel, peaks.marker)
    tested = not np.isnan(thresholds).all()
    polygenic = panel.polygenic
    return pd.DataFrame(
        {
            "trait": _words(panel.names(panel.traits), peaks.trait),
            "marker": _names(panel, peaks.marker),
            "chromosome": _words(panel.chromosomes, panel.chromosome_of[peaks.marker]),
            "lod": peaks.lod,
            "n": peaks.n.astype(np.int64),
            "significant": passed
            if tested
            else pd.arrays.BooleanArray(passed, mask=np.ones_like(passed)),
            "threshold": thresholds[peaks.trait],
            "p": p_values,
            "position": positions[peaks.marker],
            "location": _words(LOCATIONS, located),
            "low": positions[peaks.low],
            "high": positions[peaks.high],
            "effect": np.where(counted, peaks.effect, np.nan),
            "se": np.where(counted, peaks.se, np.nan),
            "allele": alleles,
            "variance_explained": peaks.share,
            "lod_given": peaks.lod_given,
            "low_marker": _names(panel, np.where(_ordered(panel, peaks), peaks.low, -1)),
            "high_marker": _names(panel, np.where(_ordered(panel, peaks), peaks.high, -1)),
            "heritability": polygenic.heritability[peaks.trait] if polygenic else np.nan,
        }
    )


def marker_table(panel: Panel, distinct: Estimates) -> pd.DataFrame:
    """A row for each trait and marker, from (traits, markers) of which only twins are unset."""
    from scipy.special import fdtrc

    lod, n, effect, se, residual_df = (part[:, panel.twin] for part in distinct)
    scales = _twin_scales(panel)
    effect, se = (effect * scales).ravel(), (se * np.abs(scales)).ravel()
    lod, n, residual_df = np.where(lod < 0, np.nan, lod).ravel(), n.ravel(), residual_df.ravel()
    traits, markers = np.divmod(np.arange(len(lod)), len(panel.markers))
    alleles, counted = _alleles(panel, markers)
    # A marker with more than two alleles has no one effect, so all its genotypes are tested.
    states = panel.data.each(panel.markers, lambda v: len(v.founders or v.states), int)
    df = np.where(counted, 1, states[markers] - 1)
    free = np.maximum(residual_df + 1 - df, 1)
    whole = np.expm1(2 * np.log(10) * lod / np.maximum(n, 1)) * free / df
    return pd.DataFrame(
        {
            "trait": _words(panel.names(panel.traits), traits),
            "marker": _words(panel.names(panel.markers), markers),
            "chromosome": _words(panel.chromosomes, panel.chromosome_of[markers]),
            "position": marker_positions(panel)[markers],
            "lod": lod,
            "n": n.astype(np.int64),
            "effect": np.where(counted, effect, np.nan),
            "se": np.where(counted, se, np.nan),
            "allele": alleles,
            "p_marker": fdtrc(df, free, np.where(counted, (effect / se) ** 2, whole)),
        }
    )


def _words(choices: Sequence[str | None], codes: Ints) -> Any:
    return pd.array(np.array(choices, dtype=object), dtype="string").take(codes, allow_fill=True)


def _names(panel: Panel, markers: Ints) -> Any:
    """Missing for a negative number."""
    places, distinct = pd.factorize(markers)
    return _words(panel.names(panel.markers[distinct]), np.where(markers < 0, -1, places))


def _ordered(panel: Panel, peaks: Peaks) -> Bools:
    """Whether each peak lies on a chromosome. Markers without one have no order."""
    named = np.array([name is not None for name in panel.chromosomes])
    return named[panel.chromosome_of[peaks.marker]]


def _alleles(panel: Panel, markers: Ints) -> tuple[Any, Bools]:
    """Each marker's allele, and whether it has an effect."""
    places, distinct = pd.factorize(markers)
    return _words(panel.alleles(distinct), places), panel.have_effects(distinct)[places]


def _twin_scales(panel: Panel) -> Floats:
    """(markers,): each one's effect over its twin's, which may count the other allele."""
    scales, everyone = np.ones(len(panel.twin)), np.ones(len(panel.data), dtype=bool)
    twins = np.flatnonzero(panel.twin != np.arange(len(scales)))
    for start in range(0, len(twins), _TWINS_AT_ONCE):
        some = twins[start : start + _TWINS_AT_ONCE]
        dosages, first = (
            mean_filled(panel.genotypes(x, everyone)) for x in (some, panel.twin[some])
        )
        dosages -= dosages.mean(axis=1, keepdims=True)
        scales[some] = np.vecdot(dosages, first) / np.maximum(np.vecdot(dosages, dosages), 1e-300)
    return scales
