"""Which variables an option names, and which columns are evidently genotypes."""

import re
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from traitnet._core.errors import InputError, counted, log
from traitnet._core.names import matching, separated
from traitnet.data.cells import Entry, Notation, TextCells, number_label
from traitnet.io.study.dosages import NO_CALL_CODES, check_dosages, without_no_calls
from traitnet.io.study.numeric import blocks
from traitnet.io.study.polyploids import polyploid_calls, polyploid_dosage
from traitnet.io.tables.calls import coding

# So many columns of one narrow code are markers, not traits.
MATRIX_WIDTH = 20
# AA and CA are also African American and Caucasian.
_GROUPING = re.compile(r"ethnic|ancestry|origin|(?<![a-z])(?:race|eth|pop|population)(?![a-z])")
_WITHOUT_TWO = ({0, 1}, {-1, 1}, {-1, 0, 1})
_BY_FILE, _BY_PATTERN, _BY_NAME = range(3)


def named(
    option: str, words: Sequence[str], names: Collection[str], files: Mapping[str, Sequence[str]]
) -> dict[str, int]:
    """The variables that an option's words stand for, each with how precisely it was named."""
    found: dict[str, int] = {}
    for word in separated(words, {*names, *files}):
        if word in files and word not in names:
            chosen = dict.fromkeys(files[word], _BY_FILE)
        else:
            matched = matching(word, names, place=f"the data, as {option} asks")
            chosen = dict.fromkeys(matched, _BY_NAME if word in names else _BY_PATTERN)
        found |= {name: max(rank, found.get(name, rank)) for name, rank in chosen.items()}
    return found


def decide(claims: Mapping[str, Mapping[str, int]], weakest: str = "") -> dict[str, str]:
    """For each variable, the option that names it most precisely. `weakest` loses a tie."""
    winners: dict[str, tuple[float, str]] = {}
    for option, ranks in claims.items():
        for name, rank in ranks.items():
            claim = (rank - 0.5 * (option == weakest and rank != _BY_NAME), option)
            held = winners.setdefault(name, claim)
            if held != claim and held[0] == claim[0]:
                raise InputError(
                    f"{name} is named by both --{held[1]} and --{option}. Keep one of them."
                )
            winners[name] = max(held, claim)
    return {name: option for name, (_, option) in winners.items()}


def find_genotypes(
    entries: Sequence[Entry], notation: Notation, source: str, beside_others: bool
) -> list[Entry]:
    """Give the role to the columns whose values show that they are genotypes."""
    found = _code_matrix(entries, source, binary=False) if beside_others else set()
    marked = as_genotypes(
        entries, found or _spelt_as_genotypes(_undecided(entries), notation), source
    )
    check_dosages(marked, notation)
    return [(e.variable.role == "genotype" and polyploid_dosage(e, notation)) or e for e in marked]


def as_binary_markers(entries: list[Entry], source: str) -> list[Entry]:
    """A wide file of 0/1, -1/1 or -1/0/1 holds the markers, if the study has no others."""
    return as_genotypes(entries, _code_matrix(entries, source, binary=True), source)


def _undecided(entries: Sequence[Entry]) -> list[Entry]:
    return [entry for entry in entries if not entry.variable.role_known and not entry.settled]


def as_genotypes(entries: Sequence[Entry], found: set[str], source: str) -> list[Entry]:
    """The entries, with these named as genotypes and their codes for no call blanked."""
    marked = [e.with_role("genotype") if e.variable.name in found else e for e in entries]
    return without_no_calls(marked, source)


def _code_matrix(entries: Sequence[Entry], source: str, binary: bool) -> set[str]:
    """The names of the columns without a role, if they are many and hold only genotypes' codes."""
    undecided = _undecided(entries)
    if len(undecided) < max(MATRIX_WIDTH, len(entries) / 2):
        return set()
    codes = _small_codes(undecided).difference([-9.0] if binary else NO_CALL_CODES)
    counts = 2 in codes and (codes <= {0, 1, 2} or codes <= {1, 2, 3})
    if not (codes in _WITHOUT_TWO if binary else counts):
        return set()
    written, width = "/".join(map(number_label, sorted(codes))), counted(len(undecided), "variable")
    log.info(
        "%s holds only the codes %s, so its %s are taken as genotypes.", source, written, width
    )
    return {entry.variable.name for entry in undecided}


def _spelt_as_genotypes(entries: Sequence[Entry], notation: Notation) -> set[str]:
    evident, plausible = set(), set()
    for variable, text, *_ in entries:
        if not isinstance(text, TextCells) or len(text.labels) > 24:
            continue
        if _GROUPING.search(variable.name.lower()):
            continue
        found = coding(text.labels, notation.gaps(text.labels))
        if found and found.evident:
            evident.add(variable.name)
        elif polyploid_calls(text, notation) or (
            found and not found.partial and len(found.states) <= 3
        ):
            plausible.add(variable.name)
    # A column of A and B alone may be a treatment group; among many markers it is one more.
    many = len(evident) + len(plausible) >= MATRIX_WIDTH
    return evident | plausible if many else evident


def _small_codes(entries: Sequence[Entry]) -> set[float]:
    """All values of the entries, if they are few whole numbers; otherwise nothing."""
    if any(isinstance(entry.cells, TextCells) for entry in entries):
        return set()
    codes: set[float] = set()
    for _, block in blocks(entries):
        explained = np.isnan(block)
        for code in codes:
            explained |= block == code
        codes.update(np.unique(block[~explained]).tolist())
        if len(codes) > 5:
            return set()
    return codes
