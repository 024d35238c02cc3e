"""Males have one X, and in birds females have one Z. They are coded as homozygotes: 0 or 2."""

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
_MALE = frozenset({"m", "male", "males", "man", "men", "xy", "zz", "1"})
_FEMALE = frozenset({"f", "female", "females", "woman", "women", "w", "xx", "zw", "0", "2"})
_UNKNOWN = frozenset({"u", "unknown", "-9", *(gap.lower() for gap in GAPS)})
# The ends of the human X pair with Y. These bounds cover them in both GRCh37 and GRCh38.
_PAIRED_BELOW, _PAIRED_ABOVE = 2_781_479, 154_931_044
_HUMAN_X, _LONGEST_HUMAN = 156_040_895, 249_250_621
_SEVERAL = 5  # heterozygous calls, which are more than errors of typing
_CODES = (("A", "H", "B"), ("B", "H", "D"), ("0", "1", "2"), ("1", "2", "3"))


def code_x_by_sex(entries: Sequence[Entry], sex: Entry | None, genome: Genome) -> list[Entry]:
    """Code single copies of X or Z in one way, however the input wrote them, and say so."""
    coded = list(entries)
    on_x = x_markers([entry.variable for entry in entries], genome)
    if not on_x or (genome.cross and genome.cross.inbred):
        return coded
    human = _may_be_human(genome)
    pending = [
        i
        for i, e in enumerate(entries)
        if e.variable.name in on_x and _awaits_coding(e, genome, human)
    ]
    if not pending:
        return coded
    markers = [entries[i] for i in pending]
    chromosome = locus_of(markers[0].variable.name, genome).chromosome or "X"
    if sex is None:
        # Without heterozygotes, sex could change nothing.
        if any(not m.variable.discrete or _heterozygous(m).any() for m in markers):
            log.warning(
                "No column gives sex, so the calls on chromosome %s (%s) are used as written, "
                "as if everyone had two copies. Add a column called sex, or name it with --sex.",
                chromosome,
                listing((marker.variable.name for marker in markers), 3),
            )
        return coded
    single = with_one_copy(sex, chromosome)
    if single.any():
        for i, entry in zip(pending, _coded(markers, single, chromosome, genome), strict=True):
            coded[i] = entry
    return coded


def with_one_copy(sex: Entry, chromosome: str) -> Bools:
    """The males, or on Z the females."""
    return _of_sex(sex, _FEMALE if chromosome == "Z" else _MALE)


def as_sex(entry: Entry) -> Entry:
    """Mark the column that gives sex. Without a role, it becomes a covariate for X alone."""
    variable = replace(entry.variable, sex=True)
    if not variable.role_known:
        variable = replace(variable, role="covariate", role_known=True, x_only=True)
    return entry._replace(variable=variable)


def _may_be_human(genome: Genome) -> bool:
    """Whether every locus would fit on our chromosomes."""
    return not genome.cross and all(
        (locus.physical or 0) <= (_HUMAN_X if locus.chromosome in ("X", "23") else _LONGEST_HUMAN)
        and locus.chromosome != "Z"
        and not ((name := locus.chromosome or "").isdecimal() and int(name) > 26)
        for locus in genome.loci.values()
    )


def _awaits_coding(entry: Entry, genome: Genome, human: bool) -> bool:
    variable = entry.variable
    if variable.founders:
        return False
    locus = locus_of(variable.name, genome)
    at = locus.physical if locus.unit == "bp" and human and locus.chromosome != "Z" else None
    paired = at and (LARGEST_MAP_POSITION < at <= _PAIRED_BELOW or _PAIRED_ABOVE <= at <= _HUMAN_X)
    return not (paired or variable.haploid_calls or variable.coded_by_sex or variable.ploidy != 2)


def _of_sex(sex: Entry, words: frozenset[str]) -> Bools:
    text = sex.text_cells()
    labels = [label.lower() for label in text.labels]
    if strange := set(labels) - _MALE - _FEMALE - _UNKNOWN:
        raise InputError(
            f"{sex.variable.name} holds {listing(map(repr, sorted(strange)))}, but X "
            "is coded by sex. Write male and female, or name another column with --sex."
        )
    words -= {"0"} if "2" in labels else set()  # unknown, for PLINK
    return np.array([label in words for label in labels])[text.codes]


def _coded(markers: list[Entry], single: Bools, chromosome: str, genome: Genome) -> list[Entry]:
    """`single` tells who has one copy of the chromosome."""
    x, who = ("Z", "female") if chromosome == "Z" else ("X", "male")
    mixed = [_heterozygous(marker) for marker in markers]
    in_single = np.array([calls[single].sum() for calls in mixed])
    in_others = np.array([calls[~single].sum() for calls in mixed])
    total, n_single, n_others = int(in_single.sum()), single.sum(), max((~single).sum(), 1)
    named = chromosome == x
    # 23 may be an autosome, unless the males lack the many homozygotes that the others have.
    expected = sum(int((m.column[~single] > 1).sum()) for m in markers) * n_single
    if (named or expected >= _SEVERAL * n_others) and (total or not markers[0].variable.discrete):
        codes = [_three_codes(marker.variable.states, genome) for marker in markers]
        counts = all(codes[i] or not marker.variable.discrete for i, marker in enumerate(markers))
        if counts and not any((marker.column[single] > 1).any() for marker in markers):
            log.info("%s chromosome: %ss were written as 0/1, and are now %s.", x, who, HOMOZYGOUS)
            return [_doubled(*pair, single) for pair in zip(markers, codes, strict=True)]
    # In cattle and dogs 23 is an autosome, and in some tables 1 is female.
    usual = in_others.sum() / n_others if in_others.any() else 0.1 * len(markers)
    if total / n_single > usual / 2 and (total >= _SEVERAL or not named):
        if named:
            log.warning(
                "%s chromosome: %ss are often heterozygous, so the calls are used as written. "
                "Check the column that gives sex.",
                x,
                who,
            )
        return markers
    log.info("%s chromosome: %ss are %s.", x, who, HOMOZYGOUS)
    # Other species' pseudoautosomal regions show only in their calls.
    rate = in_single / n_single
    paired = (in_single >= _SEVERAL) & (rate > 0.05) & (rate > in_others / n_others / 2)
    paired &= not genome.cross
    if lost := int(in_single[~paired].sum()):
        log.warning("%s in %ss on %s left missing.", counted(lost, "heterozygous call"), who, x)
    return [
        marker if two_copies else _blanked(marker, calls & single, who)
        for marker, calls, two_copies in zip(markers, mixed, paired, strict=True)
    ]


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
    if len(states) == 3 and genome.cross and "H" in states:
        return states
    return next((codes for codes in _CODES if states in (codes, codes[:2], codes[:1])), ())


def _doubled(entry: Entry, states: tuple[str, ...], single: Bools) -> Entry:
    column = np.where(single & (entry.column > 0), 2 * entry.column, entry.column)
    return Entry(replace(entry.variable, states=states, coded_by_sex=True), column, True)


def _blanked(entry: Entry, wrong: Bools, who: str) -> Entry:
    variable = replace(entry.variable, coded_by_sex=True)
    if count := int(wrong.sum()):
        variable = variable.remarked(f"{counted(count, f'heterozygous {who}')} left missing")
    return Entry(variable, np.where(wrong, MISSING, entry.column), True)
