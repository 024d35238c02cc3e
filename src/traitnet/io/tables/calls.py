"""Read a column of genotype calls, in any of their many spellings."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from traitnet._core.errors import InputError, listing, log
from traitnet.data.cells import Entry, TextCells
from traitnet.data.dataset import MISSING, Variable
from traitnet.data.founders import as_states
from traitnet.genetics.genotypes import PARENTAL, PARTIAL, alleles_of, parental_codes, state_alleles

NUCLEOTIDES = frozenset("ACGT")
PLOIDIES = (4, 6, 8)
_NO_CALLS = frozenset({"NN", "N/N", "00", "0 0", "NC", "NoCall", "??", "?/?", "N", "U"})
# JoinMap's codes for a full-sib family, and those of a dominant marker in it.
_OUTCROSS = [
    frozenset(codes.split())
    for codes in ("ll lm", "nn np", "hh hk kk", "ac ad bc bd", "ee ef eg fg")
]
_DOMINANT = ("h-", "k-")


class Coding(NamedTuple):
    states: tuple[str, ...]
    numbers: tuple[int, ...]  # the state of each label
    evident: bool  # whether such labels can hardly be anything but genotypes
    partial: tuple[str, ...] = ()


def familiar_calls(labels: Collection[str]) -> list[str]:
    """Those labels that are spelt as genotypes commonly are: AG, AB, AAAG, or A/H/B."""
    if "H" in labels:
        return sorted(PARENTAL.keys() & labels)
    alleles = {x: x if len(x) in PLOIDIES else alleles_of(x) or "?" for x in labels}
    return sorted(x for x in labels if set(alleles[x]) <= NUCLEOTIDES | {"B"})


def call_label(first: str, second: str, alleles: Collection[str]) -> str:
    """AG where every allele is one letter, +- for an indel, and otherwise such as A/AT."""
    letters = all(len(allele) == 1 and allele.isalpha() for allele in alleles)
    letters = letters or set(alleles) <= {"+", "-"}
    return f"{first}{'' if letters else '/'}{second}"


def is_no_call(label: str, states: Collection[str] = ()) -> bool:
    """Whether the label marks a call that failed, or that only rules out one of the states."""
    partial = label.startswith("not ") or (
        label in PARTIAL and "H" in states and not parental_codes(states)
    )
    return partial or label in _NO_CALLS or label in _DOMINANT or label == "-9"


@lru_cache(maxsize=4096)
def coding(labels: tuple[str, ...], gaps: frozenset[str]) -> Coding | None:
    """Read labels as genotypes, homozygote, heterozygote, homozygote; None if they are not."""
    indel = "+-" in labels or "-+" in labels
    if "++" in labels and (not indel or "+" in labels):  # a grade
        return None
    calls = [label for label in labels if label not in gaps or (indel and label == "--")]
    # NN is a failed call, unless N is an allele, as for the NZB mouse.
    n_is_allele = any(len(set(p)) == 2 and "N" in p for p in map(alleles_of, calls) if p)
    calls = [call for call in calls if call not in _NO_CALLS or (n_is_allele and call == "NN")]
    partial = [call for call in calls if call.startswith("not ") or call in _DOMINANT]
    letters = str.lower if "h" in calls or calls in (["a", "b"], ["b", "a"]) else str.upper
    parental = list(map(letters, PARENTAL))
    if parents := parental_codes([call.upper() for call in calls]):
        parental = list(map(letters, parents))
    elif letters("H") in calls:
        partial += sorted(set(map(letters, PARTIAL)).intersection(calls))
    calls = [call for call in calls if call not in partial]
    if calls and set(parental) >= set(calls):
        states = tuple(state for state in parental if state in calls)
        state_of = {call: call for call in calls}
        evident = letters("H") in calls and len(calls) > 1
    elif paired := _paired(calls):
        states, state_of, evident = paired
        evident = evident or (len(calls) > 1 and any(map(frozenset(calls).issubset, _OUTCROSS)))
    elif calls and (partial or set(calls) <= NUCLEOTIDES):  # such as 1/2/3, or inbred A and G
        states, state_of, evident = tuple(sorted(calls)), {call: call for call in calls}, False
    else:
        return None
    numbers = tuple(states.index(state_of[x]) if x in state_of else MISSING for x in labels)
    return Coding(states, numbers, evident, tuple(partial))


def _paired(calls: list[str]) -> tuple[tuple[str, ...], dict[str, str], bool] | None:
    pairs = {call: pair for call in sorted(calls) if (pair := alleles_of(call))}
    letters = {allele for pair in pairs.values() for allele in pair}
    # Beside AA and AG, a lone G is a hemizygous call.
    lone = sorted(set(calls) - pairs.keys())
    double = next((call for call, (a, b) in pairs.items() if a == b), None)
    known = NUCLEOTIDES if letters <= NUCLEOTIDES else letters
    if not pairs or (lone and not (double and known.issuperset(lone))):
        return None
    spelt = {x: double.replace(pairs[double][0], x) for x in lone} if double else {}
    pairs |= {allele: (allele, allele) for allele in lone}
    letters.update(lone)
    capitals = {allele.upper() for allele in letters}
    if len(letters) > 2 and capitals <= NUCLEOTIDES:
        pairs = {call: (a.upper(), b.upper()) for call, (a, b) in pairs.items()}
        letters = capitals
    if "0" in letters and letters & NUCLEOTIDES:  # PLINK's missing allele
        pairs = {call: pair for call, pair in pairs.items() if "0" not in pair}
        letters.remove("0")
    spelling: dict[frozenset[str], str] = {}
    for call, pair in pairs.items():
        spelling.setdefault(frozenset(pair), spelt.get(call, call))
    # The heterozygote's spelling gives the order of the alleles: SB lies between SS and BB.
    heterozygotes = [pairs[call] for alleles, call in spelling.items() if len(alleles) == 2]
    order = heterozygotes[0] if len(letters) == 2 and heterozygotes else sorted(letters)
    ranked = sorted(spelling, key=lambda alleles: _rank([order.index(a) for a in alleles]))
    familiar = any(letters <= set(kind) for kind in ("ACGT", "AB", "01", "+-"))
    mendelian = len(capitals) == 1 and bool(heterozygotes)  # such as Aa and aa
    evident = len(letters) <= 2 and (familiar or mendelian or len(spelling) == 3)
    state_of = {call: spelling[frozenset(pair)] for call, pair in pairs.items()}
    return tuple(spelling[alleles] for alleles in ranked), state_of, evident


def _rank(alleles: list[int]) -> tuple[int, int]:
    return max(alleles), min(alleles)


def called(variable: Variable, text: TextCells, found: Coding) -> Entry:
    """The settled genotype that a coding makes of a column."""
    partial = sum(int(text.counts()[text.labels.index(label)]) for label in found.partial)
    variable = replace(variable, states=found.states, partial_calls=partial)
    return Entry(variable, text.recode(found.numbers), True)


def as_dosage(entry: Entry, allele: str | None = None) -> Entry:
    """Called genotypes as copies of an allele, by default that of the last homozygote."""
    variable = entry.variable
    pairs = state_alleles(variable.states)
    if pairs is None and len(variable.states) <= 2 and all(len(x) == 1 for x in variable.states):
        pairs = tuple((state, state) for state in variable.states)  # inbred lines, such as B and D
    if pairs is None or len({one for pair in pairs for one in pair}) > 2:
        raise InputError(
            f"{variable.name} cannot be continuous: its states {', '.join(variable.states)} are "
            "neither numbers nor genotypes of two alleles."
        )
    allele = allele or pairs[-1][1]
    copies = np.array([*(pair.count(allele) for pair in pairs), np.nan])
    other = next((one for pair in pairs for one in pair if one != allele), None)
    variable = replace(variable, states=(), allele=allele, other_allele=other)
    return Entry(variable, copies[entry.column], True)


def minor_frequency(entry: Entry, codes: tuple[str, ...]) -> float:
    """The share of alleles other than the commonest.

    `codes` are the states of all the table's markers: 1 and 2 are haploid unless 0 or 3 occurs.
    """
    states, column = entry.variable.states, as_states(entry.variable, entry.column)
    if not states:
        known = column[~np.isnan(column)]
        return float(0.5 - abs(known.mean() / entry.variable.ploidy - 0.5)) if len(known) else 0.0
    counts = np.bincount(column[column != MISSING], minlength=len(states)).tolist()
    known_states = codes if state_alleles(codes) else states
    alleles = dict(zip(known_states, state_alleles(known_states) or (), strict=False))
    copies: Counter[str] = Counter()
    for state, count in zip(states, counts, strict=True):
        for allele in alleles.get(state, (state, state)):
            copies[allele] += count
    return (copies.total() - max(copies.values())) / max(copies.total(), 1)


def report_partial_calls(entries: Iterable[Entry]) -> None:
    """Warn of the markers that lost calls such as R/qtl's "not AA"."""
    if names := [entry.variable.name for entry in entries if entry.variable.partial_calls]:
        log.warning("Calls that only rule out one genotype are missing at %s.", listing(names))
