"""The X chromosome, of which males have one copy. They are coded as homozygotes: 0 or 2."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from traitnet._core.arrays import Bools, Ints
from traitnet._core.errors import InputError, counted, listing, log
from traitnet.data.cells import GAPS, Entry
from traitnet.data.dataset import MISSING, Variable
from traitnet.genetics.chromosomes import LARGEST_MAP_POSITION, place_of, x_markers
from traitnet.genetics.genotypes import CROSS_NOTE, alleles_of, noted, state_alleles

SEX_COLUMNS = ("sex", "gender")
HEMIZYGOUS_NOTE = "coded as homozygous (0/2)"
X_ONLY_NOTE = "adjusted for on X"
HAPLOID_NOTE = "from haploid calls on X"

# 1 is male both for PLINK (1/2) and for R/qtl (0/1).
_MALE = frozenset({"m", "male", "males", "man", "men", "xy", "1"})
_FEMALE = frozenset({"f", "female", "females", "woman", "women", "w", "xx", "0", "2"})
_UNKNOWN = frozenset({"u", "unknown", "-9", *(gap.lower() for gap in GAPS)})
# The ends of the human X pair with Y. These bounds cover them in both GRCh37 and GRCh38.
_PAIRED_BELOW, _PAIRED_ABOVE = 2_781_479, 154_931_044
_CODES = (("A", "H", "B"), ("B", "H", "D"), ("0", "1", "2"), ("1", "2", "3"))


def code_x_by_sex(entries: Sequence[Entry], sex: Entry | None) -> list[Entry]:
    """Code males' X genotypes in one way, however the input wrote them, and say so."""
    coded = list(entries)
    on_x = x_markers([entry.variable for entry in entries])
    pending = [i for i, e in enumerate(entries) if e.variable.name in on_x and _awaits_coding(e)]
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
        for i, entry in zip(pending, _coded(markers, male), strict=True):
            coded[i] = entry
    return coded


def as_sex(entry: Entry) -> Entry:
    """Mark the column that gives sex. Without a role, it becomes a covariate for X alone."""
    variable = replace(entry.variable, sex=True)
    if not variable.role_known:
        variable = noted(replace(variable, role="covariate", role_known=True), X_ONLY_NOTE)
    return entry._replace(variable=variable)


def sex_from_ploidy(haploid_calls: Ints) -> Entry:
    """Sex, from each individual's number of haploid calls on X. A few may be deletions."""
    male = haploid_calls > haploid_calls.max() / 5
    variable = Variable("sex", states=("female", "male"), note=HAPLOID_NOTE)
    return Entry(variable, male.astype(np.int8), True)


def _awaits_coding(entry: Entry) -> bool:
    variable = entry.variable
    position = place_of(variable)[1] or 0
    paired = LARGEST_MAP_POSITION < position <= _PAIRED_BELOW or position >= _PAIRED_ABOVE
    paired = paired and CROSS_NOTE not in variable.note
    return not paired and HEMIZYGOUS_NOTE not in variable.note


def _males(sex: Entry) -> Bools:
    words = sex.text_cells()
    labels = [label.lower() for label in words.labels]
    if strange := set(labels) - _MALE - _FEMALE - _UNKNOWN:
        raise InputError(
            f"{sex.variable.name} holds {listing(map(repr, sorted(strange)))}, but X "
            "is coded by sex. Write male and female, or name another column with --sex."
        )
    return np.array([label in _MALE for label in labels])[words.codes]


def _coded(markers: list[Entry], male: Bools) -> list[Entry]:
    mixed = [_heterozygous(marker) for marker in markers]
    in_males = sum(int(calls[male].sum()) for calls in mixed)
    in_others = sum(int(calls[~male].sum()) for calls in mixed)
    only_x = all(place_of(marker.variable)[0] == "X" for marker in markers)
    # 23 may be an autosome, unless the males lack the many homozygotes that the others have.
    expected = sum(int((m.column[~male] > 1).sum()) for m in markers) * male.sum()
    is_x = only_x or expected >= 5 * max((~male).sum(), 1)
    if is_x and (in_males or not markers[0].variable.discrete) and _count_one(markers, male):
        log.info("X chromosome: males were written as 0/1, and are now %s.", HEMIZYGOUS_NOTE)
        return [_stated(_doubled(marker, male)) for marker in markers]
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
    log.info("X chromosome: males are %s.", HEMIZYGOUS_NOTE)
    if in_males:
        log.warning("%s in males on X left missing.", counted(in_males, "heterozygous call"))
    pairs = zip(markers, mixed, strict=True)
    return [_stated(_blanked(marker, calls & male)) for marker, calls in pairs]


def _heterozygous(entry: Entry) -> Bools:
    pairs = state_alleles(entry.variable.states)
    if not pairs:
        return np.zeros(len(entry.column), dtype=bool)
    return np.array([*(first != second for first, second in pairs), False])[entry.column]


def _codes(entry: Entry) -> tuple[str, ...] | None:
    """The three codes of a marker at which a hemizygous male may be written as heterozygous."""
    states = entry.variable.states
    pair = alleles_of(states[-1])
    if CROSS_NOTE in entry.variable.note and pair and len(set(pair)) == len(states) == 2:
        return (*states, states[0].replace(*pair))
    return next((codes for codes in _CODES if states in (codes, codes[:2], codes[:1])), None)


def _count_one(markers: Sequence[Entry], male: Bools) -> bool:
    """Whether the input counts alleles rather than naming them, and no male has more than one."""
    counts = all(not marker.variable.discrete or _codes(marker) for marker in markers)
    return counts and not any((marker.column[male] > 1).any() for marker in markers)


def _doubled(entry: Entry, male: Bools) -> Entry:
    column = np.where(male & (entry.column > 0), 2 * entry.column, entry.column)
    states = (_codes(entry) or ()) if entry.variable.discrete else ()
    return Entry(replace(entry.variable, states=states), column, True)


def _blanked(entry: Entry, wrong: Bools) -> Entry:
    if not wrong.any():
        return entry
    note = f"{counted(int(wrong.sum()), 'heterozygous male')} left missing"
    return Entry(noted(entry.variable, note), np.where(wrong, MISSING, entry.column), True)


def _stated(entry: Entry) -> Entry:
    return entry._replace(variable=noted(entry.variable, f"males {HEMIZYGOUS_NOTE}"))
