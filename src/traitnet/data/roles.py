"""Which variables an option names, and which columns are evidently genotypes."""

import fnmatch
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from traitnet.data import genotypes
from traitnet.data.cells import Entry, Words, Writing
from traitnet.data.dataset import Role
from traitnet.data.types import blocks
from traitnet.errors import InputError, counted, log, unknown

# So many columns of one narrow code are markers, not traits.
MATRIX_WIDTH = 20
# What PLINK, VCFtools and EIGENSOFT write for a missing call among 0, 1 and 2.
_NO_CALL_CODES = (-9.0, -1.0, 9.0)
_BY_FILE, _BY_PATTERN, _BY_NAME = range(3)


def is_pattern(word: str) -> bool:
    return any(letter in word for letter in "*?[")


def matches(word: str, name: str) -> bool:
    """Whether a name, a glob pattern or a list of them with commas stands for this name."""
    return word == name or any(fnmatch.fnmatchcase(name, w.strip()) for w in word.split(","))


def named(
    option: str, words: Sequence[str], names: Collection[str], files: Mapping[str, Sequence[str]]
) -> dict[str, int]:
    """The variables that an option's words stand for, each with how precisely it was named."""
    found: dict[str, int] = {}
    for word in words:
        if word in names:
            chosen = {word: _BY_NAME}
        elif word in files:
            chosen = dict.fromkeys(files[word], _BY_FILE)
        elif "," in word:
            chosen = named(option, [part.strip() for part in word.split(",")], names, files)
        else:
            # A repeated name was numbered on reading; the bare name stands for all its copies.
            pattern = re.compile(fnmatch.translate(word if is_pattern(word) else f"{word}#*"))
            chosen = dict.fromkeys(filter(pattern.match, names), _BY_PATTERN)
            if not chosen:
                raise unknown("column", word, names, f"the data, as {option} asks")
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


def with_role(entry: Entry, role: Role) -> Entry:
    return entry._replace(variable=replace(entry.variable, role=role, role_known=True))


def find_genotypes(
    entries: Sequence[Entry], writing: Writing, source: str, beside_others: bool
) -> list[Entry]:
    """Give the role to the columns whose values show that they are genotypes."""
    undecided = [e for e in entries if not e.variable.role_known and not e.settled]
    found = _spelt_as_genotypes(undecided, writing)
    whole_file = beside_others and len(undecided) >= max(MATRIX_WIDTH, len(entries) / 2)
    codes = _small_codes(undecided).difference(_NO_CALL_CODES) if whole_file else set()
    if 2 in codes and (codes <= {0, 1, 2} or codes <= {1, 2, 3}):
        log.info(
            "%s holds only the codes %s, so its %s are taken as genotypes.",
            source,
            "/".join(f"{code:g}" for code in sorted(codes)),
            counted(len(undecided), "variable"),
        )
        found = {entry.variable.name for entry in undecided}
    marked = [with_role(e, "genotype") if e.variable.name in found else e for e in entries]
    return without_no_calls(marked, source)


def _spelt_as_genotypes(entries: Sequence[Entry], writing: Writing) -> set[str]:
    evident, plausible = set(), set()
    for variable, words, _ in entries:
        if not isinstance(words, Words) or len(words.labels) > 24:
            continue
        found = genotypes.coding(words.labels, writing.gaps(words.labels))
        if found and found.evident:
            evident.add(variable.name)
        elif found and not found.partial and len(found.states) <= 3:
            plausible.add(variable.name)
    # A column of A and B alone may be a treatment group; among many markers it is one more.
    many = len(evident) + len(plausible) >= MATRIX_WIDTH
    return evident | plausible if many else evident


def _small_codes(entries: Sequence[Entry]) -> set[float]:
    """All values of the entries, if they are few whole numbers; otherwise nothing."""
    if any(isinstance(entry.cells, Words) for entry in entries):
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


def without_no_calls(entries: list[Entry], source: str) -> list[Entry]:
    numeric = [
        i
        for i, (variable, cells, settled) in enumerate(entries)
        if variable.role == "genotype" and not settled and not isinstance(cells, Words)
    ]
    codes = _small_codes([entries[i] for i in numeric])
    # Without a 2, the calls may be -1, 0 and 1.
    no_calls = codes & (set(_NO_CALL_CODES) if 2 in codes else {-9.0})
    if no_calls and codes - no_calls <= {-1, 0, 1, 2, 3}:
        written = [f"{code:g}" for code in sorted(no_calls)]
        log.info("%s: a genotype of %s is taken as a missing call.", source, " or ".join(written))
        for i in numeric:
            entries[i] = entries[i].without(written)
    return entries
