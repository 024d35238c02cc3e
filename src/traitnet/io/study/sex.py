"""The X chromosome, of which males have one copy. They are coded as homozygotes: 0 or 2."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from traitnet._core.arrays import Bools
from traitnet._core.errors import InputError, counted, listing, log
from traitnet.data.cells import GAPS, Entry
from traitnet.data.dataset import MISSING
from traitnet.data.genome import Genome
from traitnet.data.summary import HOMOZYGOUS
from traitnet.genetics.chromosomes import LARGEST_MAP_POSITION, locus_of, x_markers
from traitnet.genetics.genotypes import alleles_of, state_alleles

# 1 is male both for PLINK (1/2) and for R/qtl (0/1).
_MALE = frozenset({"m", "male", "males", "man", "men", "xy", "1"})
_FEMALE = frozenset({"f", "female", "females", "woman", "women", "w", "xx", "0", "2"})
_UNKNOWN = frozenset({"u", "unknown", "-9", *(gap.lower() for gap in GAPS)})
# The ends of the human X pair with Y. These bounds cover them in both GRCh37 and GRCh38.
_PAIRED_BELOW, _PAIRED_ABOVE = 2_781_479, 154_931_044
_CODES = (("A", "H", "B"), ("B", "H", "D"), ("0", "1", "2"), ("1", "2", "3"))


def code_x_by_sex(entries: Sequence[Entry], sex: Entry | None, genome: Genome) -> list[Entry]:
    """Code males' X genotypes in one way, however the input wrote them, and say so."""
    coded = list(entries)
    on_x = x_markers([entry.variable for entry in entries], genome)
    pending = [
        i for i, e in enumerate(entries) if e.variable.name in on_x and _awaits_coding(e, genome)
    ]
    if not pending:
        return coded
    markers = [entries[i] for i in pending]
    if sex is None:
        log.warning(
            "No column gives sex, so the calls on the X chromosome (%s) are used as written, "
            "as if everyone had two copies. Add a column called sex, or name it with --sex.",
            listing((marker.variable.name for marker in markers), 3),
        )
        return coded
    male = _males(sex)
    if male.any():
        for i, entry in zip(pending, _coded(markers, male, genome), strict=True):
            coded[i] = entry
    return coded


def as_sex(entry: Entry) -> Entry:
    """Mark the column that gives sex. Without a role, it becomes a covariate for X alone."""
    variable = replace(entry.variable, sex=True)
    if not variable.role_known:
        variable = replace(variable, role="covariate", role_known=True, x_only=True)
    return entry._replace(variable=variable)


def _awaits_coding(entry: Entry, genome: Genome) -> bool:
    variable = entry.variable
    locus = locus_of(variable.name, genome)
    at = locus.physical if locus.unit == "bp" and not genome.cross else None
    paired = at and (LARGEST_MAP_POSITION < at <= _PAIRED_BELOW or at >= _PAIRED_ABOVE)
    return not (paired or variable.haploid_calls or variable.coded_by_sex)


def _males(sex: Entry) -> Bools:
    text = sex.text_cells()
    labels = [label.lower() for label in text.labels]
    if strange := set(labels) - _MALE - _FEMALE - _UNKNOWN:
        raise InputError(
            f"{sex.variable.name} holds {listing(map(repr, sorted(strange)))}, but X "
            "is coded by sex. Write male and female, or name another column with --sex."
        )
    return np.array([label in _MALE for label in labels])[text.codes]


def _coded(markers: list[Entry], male: Bools, genome: Genome) -> list[Entry]:
    mixed = [_heterozygous(marker) for marker in markers]
    in_males = sum(int(calls[male].sum()) for calls in mixed)
    in_others = sum(int(calls[~male].sum()) for calls in mixed)
    only_x = all(locus_of(m.variable.name, genome).chromosome == "X" for m in markers)
    # 23 may be an autosome, unless the males lack the many homozygotes that the others have.
    expected = sum(int((m.column[~male] > 1).sum()) for m in markers) * male.sum()
    is_x = only_x or expected >= 5 * max((~male).sum(), 1)
    if is_x and (in_males or not markers[0].variable.discrete):
        codes = [_three_codes(marker.variable.states, genome) for marker in markers]
        counts = all(codes[i] or not marker.variable.discrete for i, marker in enumerate(markers))
        if counts and not any((marker.column[male] > 1).any() for marker in markers):
            log.info("X chromosome: males were written as 0/1, and are now %s.", HOMOZYGOUS)
            return [_doubled(*pair, male) for pair in zip(markers, codes, strict=True)]
    # In cattle and dogs 23 is an autosome, and in some tables 1 is female.
    usual = in_others / (~male).sum() if in_others else 0.1 * len(markers)
    common = in_males / male.sum() > usual / 2
    if common and (in_males >= 5 or not only_x):
        if only_x:
            log.warning(
                "X chromosome: males are often heterozygous, so the calls are used as written. "
                "Check the column that gives sex."
            )
        return markers
    log.info("X chromosome: males are %s.", HOMOZYGOUS)
    if in_males:
        log.warning("%s in males on X left missing.", counted(in_males, "heterozygous call"))
    pairs = zip(markers, mixed, strict=True)
    return [_blanked(marker, calls & male) for marker, calls in pairs]


def _heterozygous(entry: Entry) -> Bools:
    pairs = state_alleles(entry.variable.states)
    if not pairs:
        return np.zeros(len(entry.column), dtype=bool)
    return np.array([*(first != second for first, second in pairs), False])[entry.column]


def _three_codes(states: tuple[str, ...], genome: Genome) -> tuple[str, ...]:
    """The codes of a marker at which a male may be written as heterozygous, or else none."""
    pair = alleles_of(states[-1]) if genome.cross and len(states) == 2 else None
    if pair and pair[0] != pair[1]:
        return (*states, states[0].replace(*pair))
    return next((codes for codes in _CODES if states in (codes, codes[:2], codes[:1])), ())


def _doubled(entry: Entry, states: tuple[str, ...], male: Bools) -> Entry:
    column = np.where(male & (entry.column > 0), 2 * entry.column, entry.column)
    return Entry(replace(entry.variable, states=states, coded_by_sex=True), column, True)


def _blanked(entry: Entry, wrong: Bools) -> Entry:
    variable = replace(entry.variable, coded_by_sex=True)
    if count := int(wrong.sum()):
        variable = variable.remarked(f"{counted(count, 'heterozygous male')} left missing")
    return Entry(variable, np.where(wrong, MISSING, entry.column), True)
