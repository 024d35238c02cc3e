"""A polyploid's calls written in full, such as AAAG or 0/0/1/1, as dosages."""

import re
from functools import lru_cache

import numpy as np

from traitnet.data.cells import Entry, Notation, TextCells
from traitnet.io.tables.calls import PLOIDIES, is_no_call

_CALL = re.compile(r"[ACGTBN]+|[ACGTBN\d.](?:[/|][ACGTBN\d.])+")
_FAILED = frozenset("N.")


def polyploid_dosage(entry: Entry, notation: Notation) -> Entry | None:
    """The copies of one allele, if the column holds such calls of no more than two alleles."""
    text = entry.cells
    if not isinstance(text, TextCells) or not (calls := polyploid_calls(text, notation)):
        return None
    other, *counted = sorted(set("".join(calls)))
    if len(counted) > 1:
        return None
    allele = counted[0] if counted else other
    copies = np.array([call.count(allele) if call else np.nan for call in calls])
    variable = entry.variable.changed(
        ploidy=len(max(calls)), allele=allele, other_allele=other if counted else None
    )
    return Entry(variable, copies[text.codes], True, entry.locus)


def polyploid_calls(text: TextCells, notation: Notation) -> tuple[str, ...]:
    """Each label's alleles, which are '' for a gap; nothing if the labels are not such calls."""
    return _calls(text.labels, notation.gaps(text.labels))


@lru_cache(maxsize=4096)
def _calls(labels: tuple[str, ...], gaps: frozenset[str]) -> tuple[str, ...]:
    written = [label for label in labels if label not in gaps and not is_no_call(label)]
    if not all(map(_CALL.fullmatch, written)):
        return ()
    alleles = {x: re.sub("[/|]", "", x) for x in written if _FAILED.isdisjoint(x)}
    sizes = set(map(len, alleles.values()))
    # AAGG beside AGAG are haplotypes, as the order of a call's letters would mean nothing.
    bare = [label for label in alleles if label.isalpha()]
    haplotypes = len({"".join(sorted(label)) for label in bare}) < len(bare)
    if len(sizes) != 1 or not sizes.issubset(PLOIDIES) or haplotypes:
        return ()
    return tuple(alleles.get(label, "") for label in labels)
