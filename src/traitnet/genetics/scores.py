"""Weighted sums of markers, for the individuals of any dataset."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from traitnet._core.arrays import Floats
from traitnet._core.errors import counted, listing, log
from traitnet.data.cells import state_values
from traitnet.data.dataset import Dataset, Variable
from traitnet.data.scores import MarkerScores, ScoredMarker
from traitnet.genetics.genotypes import alleles_of
from traitnet.genetics.markers import dosages_of

_LEAST_COVERED = 0.25  # of a score's squared weights; with less, an individual's score is unknown
_BLOCK = 256


def scored_marker(data: Dataset, place: int) -> ScoredMarker:
    """The marker as a count of one allele if it can be, so that new calls have a value too."""
    variable = data.variables[place]
    marker = ScoredMarker(
        variable.name, 0, variable.allele, variable.other_allele, (), variable.ploidy
    )
    if variable.founders:
        marker = ScoredMarker(variable.name, 0, states=variable.states)
    elif state_values(variable.states) is None:
        pairs = list(map(alleles_of, variable.states))
        alleles = list(dict.fromkeys(allele for pair in pairs for allele in pair or ()))
        if all(pairs) and len(alleles) == 2:
            marker = ScoredMarker(variable.name, 0, alleles[1], alleles[0])
        else:
            marker = ScoredMarker(variable.name, 0, states=variable.states)
    return replace(marker, mean=round(float(np.nanmean(_dosages(data, marker))), 5))


def markers_behind(scores: Iterable[MarkerScores], known: Collection[str]) -> list[Variable]:
    """The variables to read, beyond those that are `known`, in order to compute these scores."""
    markers = {m.name: m for found in scores for m in found.markers if m.name not in known}
    return [
        Variable(
            m.name,
            "genotype",
            m.states,
            True,
            allele=m.allele,
            other_allele=m.other_allele,
            ploidy=m.ploidy,
        )
        for m in markers.values()
    ]


def with_scores(
    data: Dataset, scores: Iterable[MarkerScores], wanted: Sequence[Variable]
) -> Dataset:
    """The data with each wanted score that they lack and that their markers can give."""
    lacking = {variable.name: variable for variable in wanted if variable.name not in data.names}
    for found in scores:
        columns = {name: x for name, x in computed(found, data).items() if name in lacking}
        if (unknown := np.isnan(list(columns.values()))).any():
            log.warning(
                "%s have too few of the %s behind %s, which must then be inferred from the rest.",
                f"{unknown.any(axis=0).sum():,} of the {len(data):,} individuals",
                counted(len(found.markers), "marker"),
                listing(columns),
            )
        columns = {name: x for name, x in columns.items() if not np.isnan(x).all()}
        variables = (*data.variables, *map(lacking.__getitem__, columns))
        data = replace(data, variables=variables, columns=(*data.columns, *columns.values()))
    return data


def computed(scores: MarkerScores, data: Dataset) -> dict[str, Floats]:
    """Each score, (individuals,). The markers that an individual has stand in for the others."""
    weights = np.array(list(scores.weights.values()))
    shares = weights**2 / (weights**2).sum(axis=1, keepdims=True)
    sums, covered = np.zeros((2, len(weights), len(data)))
    for places, centred in centred_blocks(scores.markers, data):
        sums += weights[:, places] @ np.nan_to_num(centred)
        covered += shares[:, places] @ ~np.isnan(centred)
    values = sums / np.where(covered >= _LEAST_COVERED, covered, np.nan)
    return dict(zip(scores.weights, values, strict=True))


def centred_blocks(
    markers: Sequence[ScoredMarker], data: Dataset
) -> Iterator[tuple[list[int], Floats]]:
    """The places of some markers that the data have, and (those, individuals) of dosage - mean."""
    present = [i for i, marker in enumerate(markers) if marker.name in data.names]
    for start in range(0, len(present), _BLOCK):
        places = present[start : start + _BLOCK]
        yield places, np.array([_dosages(data, markers[i]) - markers[i].mean for i in places])


def _dosages(data: Dataset, marker: ScoredMarker) -> Floats:
    place = data.names[marker.name]
    variable, column = data.variables[place], data.columns[place]
    if (numbers := state_values(variable.states)) is not None and not variable.founders:
        values = numbers[column] if variable.states else column
        swapped = marker.other_allele and variable.allele == marker.other_allele
        return marker.ploidy - values if swapped else values
    if not marker.allele:
        return np.asarray(dosages_of(data, [place])[0])
    pairs = (alleles_of(state) for state in variable.states)
    return np.array([*(p.count(marker.allele) if p else np.nan for p in pairs), np.nan])[column]
