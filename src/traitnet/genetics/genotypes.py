"""The alleles behind a genotype's label."""

import re
from collections.abc import Collection, Hashable, Iterable, Sequence
from functools import lru_cache

from traitnet.data.cells import PLAIN_NUMBER

_PAIR = re.compile(r"([^/|\s]+)[/|]([^/|\s]+)|([A-Za-z])[ :_]?([A-Za-z])|([+-])([+-])")
_WHOLE_NUMBER = re.compile(r"\d{1,3}(?:[.,]0+)?|\d(?:\.\d+)?[Ee]\+0[0-2]")
PARENTAL = {"A": ("A", "A"), "H": ("A", "B"), "B": ("B", "B")}
PARTIAL = frozenset({"C", "D"})  # R/qtl's "not AA" and "not BB"


def alleles_of(label: str) -> tuple[str, str] | None:
    """The two alleles of AG, A/G or A|G, in the order written."""
    match = _PAIR.fullmatch(label)
    return (match[1] or match[3] or match[5], match[2] or match[4] or match[6]) if match else None


def parental_codes(calls: Collection[str]) -> dict[str, tuple[str, str]] | None:
    """The alleles of codes such as B/H/D, for B6 by DBA. Only beside A are C and D partial."""
    initials = set(calls) - {"H"}
    if "H" not in calls or not initials & PARTIAL or not initials < {"B", *PARTIAL}:
        return None
    first, second = sorted(initials if len(initials) == 2 else {"B", *initials})
    return {first: (first, first), "H": (first, second), second: (second, second)}


@lru_cache(maxsize=4096)
def state_alleles(states: tuple[str, ...]) -> tuple[tuple[str, str], ...] | None:
    """The alleles of each state, also of A/H/B, 0/1/2 and 1/2/3; None for other codes."""
    codes = parental_codes([state.upper() for state in states]) or PARENTAL
    if "H" in states and not {state.upper() for state in states} <= codes.keys():
        codes = _around_heterozygote(states)
    elif len(states) == 3 and states in (("0", "1", "2"), ("1", "2", "3"), ("-1", "0", "1")):
        codes = dict(zip(states, PARENTAL.values(), strict=True))
    elif "0" in states:
        codes = dict(zip("012", PARENTAL.values(), strict=True))
    pairs = [codes.get(state.upper()) or alleles_of(state) for state in states]
    return tuple(pair for pair in pairs if pair) if all(pairs) else None


def _around_heterozygote(states: tuple[str, ...]) -> dict[str, tuple[str, str]]:
    """The alleles of a cross's own initials, such as L/H/S; none unless H lies between them."""
    at = states.index("H")
    before, after = states[:at], states[at + 1 :]
    if len(before) > 1 or len(after) > 1 or any(len(state) > 1 for state in states):
        return {}
    first, second = (side[0].upper() if side else "other" for side in (before, after))
    return {first: (first, first), "H": (first, second), second: (second, second)}


@lru_cache(maxsize=4096)
def chromosome_name(written: str) -> str:
    """The name without `chr`, and 01 or 1E+00 as 1, so that files which differ so still agree."""
    name = written[3:].lstrip("_") if written[:3].lower() == "chr" else written
    name = name if name[:2].lower() != "om" else written  # "chromosome_1" is a name of its own
    if _WHOLE_NUMBER.fullmatch(name):
        return f"{float(name.replace(',', '.')):g}"
    return name.upper() if name.lower() in ("x", "y", "z", "w", "mt") else name or written


def state_numbers(labels: Iterable[str], states: Sequence[str], genotype: bool) -> list[int | None]:
    """The state that each label means, if one: 1.0 is 1, TRUE is True, and the call C/G is GC."""

    def meaning(label: str) -> Hashable:
        if genotype and (alleles := alleles_of(label)):
            return frozenset(alleles)
        if PLAIN_NUMBER.fullmatch(label):
            return float(label)
        return label.lower() if label.lower() in ("true", "false") else label.strip()

    exact = {state: i for i, state in enumerate(states)}
    meanings = list(map(meaning, states))
    alike = {key: i for i, key in enumerate(meanings) if meanings.count(key) == 1}
    return [exact[label] if label in exact else alike.get(meaning(label)) for label in labels]
