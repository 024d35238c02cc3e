"""A cross's calls turned into the probability of each founder at each marker."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from traitnet._core.arrays import Bools, Floats, Ints, Singles
from traitnet._core.errors import InputError, counted, listing, log
from traitnet.data.dataset import Dataset, Variable
from traitnet.data.founders import locus_variable
from traitnet.data.genome import Cross
from traitnet.genetics.chromosomes import not_autosomes, x_chromosome
from traitnet.genetics.founders.designs import NAMES, Design, descent_of, design_of, redraws
from traitnet.genetics.founders.markov import Chain, posteriors
from traitnet.genetics.genotypes import state_alleles

ERROR_RATE = 0.002  # of a call
MOST_CELLS = 2**31  # individuals times markers times founders, at 4 bytes each
_INSTEAD = "or use the calls as they are with --no-probabilities"

# Calls are 0 for a gap, then 1, 2 and 3 for the first homozygote, the heterozygote and the second.
# Rows are the genotypes 0 to 3 in the same way, and then an unknown allele beside either known one.
_RIGHT, _WRONG = 1 - ERROR_RATE, ERROR_RATE
_TWO_COPIES = np.array(
    [
        [1, 1, 1, 1],
        [1, _RIGHT, _WRONG / 2, _WRONG / 2],
        [1, _WRONG / 2, _RIGHT, _WRONG / 2],
        [1, _WRONG / 2, _WRONG / 2, _RIGHT],
        [1, _RIGHT, 1, _WRONG],
        [1, _WRONG, 1, _RIGHT],
    ]
)
_DAUGHTERS: dict[tuple[int, ...], tuple[int, ...]] = {(0,): (1, 2), (1,): (2, 3)}
_KIND_OF_PAIR = np.array([[0, 4, 0, 5], [4, 1, 4, 2], [0, 4, 0, 5], [5, 2, 5, 3]])


def _one_copy(possible: Sequence[int]) -> Floats:
    """Where only two genotypes can occur, a call of the third tells nothing."""
    emissions = np.ones((4, 4))
    emissions[np.ix_(possible, possible)] = [[_RIGHT, _WRONG], [_WRONG, _RIGHT]]
    return emissions


def with_probabilities(data: Dataset, males: Bools | None, wanted: Collection[str]) -> Dataset:
    """The data with probabilities in place of the calls of the wanted markers."""
    called = [i for i, v in enumerate(data.variables) if v.role == "genotype" and not v.founders]
    pedigree = Pedigree(data, males, called)
    variables, columns = list(data.variables), list(data.columns)
    done = 0
    for places, on_x in pedigree.chromosomes():
        asked = [variables[i].name in wanted for i in places]
        if any(asked):
            found, locus = pedigree.probabilities(places, on_x), pedigree.locus(on_x)
            for marker in np.flatnonzero(asked).tolist():
                i = places[marker]
                variables[i] = locus_variable(variables[i].name, *locus)
                columns[i] = found[marker].T
            done += sum(asked)
    log.info(
        "Using the probabilities of %d founders at %s, for the design %s.",
        pedigree.design.founders,
        counted(done, "marker"),
        pedigree.name,
    )
    return replace(data, variables=tuple(variables), columns=tuple(columns))


def locus_of_cross(cross: Cross) -> tuple[tuple[str, ...], bool]:
    """The names of more than two founders, and whether an individual has a pair of them."""
    named = len(set(cross.alleles)) == len(cross.founders)
    return cross.alleles if named else cross.founders, not cross.inbred


@dataclass(frozen=True, eq=False)
class Pedigree:
    """A cross's calls with their design. `called` has the places of the markers in the data."""

    data: Dataset
    males: Bools | None
    called: Sequence[int]

    @cached_property
    def cross(self) -> Cross:
        return self.data.genome.cross or Cross()

    @cached_property
    def markers(self) -> list[Variable]:
        return [self.data.variables[i] for i in self.called]

    @cached_property
    def x(self) -> str | None:
        return x_chromosome(self.markers, self.data.genome)

    @cached_property
    def autosomal(self) -> set[tuple[str, ...]]:
        """The sets of states that markers have off X."""
        locus = self.data.genome.locus
        return {v.states for v in self.markers if not self.x or locus(v.name).chromosome != self.x}

    @cached_property
    def name(self) -> str:
        """The design. Where no file declares it, the autosomes' genotypes show it."""
        if self.cross.type:
            return self.cross.type
        seen = {state for states in self.autosomal for state in states}
        codes = {self.codes[state] for state in seen or self.codes}
        if len(codes) == 3:
            return "f2"
        return "bc" if 2 in codes else "risib" if self.x else "riself"

    @cached_property
    def design(self) -> Design:
        design = design_of(self.name)
        if design is None:
            raise InputError(
                f"Founder probabilities are not known for the cross type {self.name}. Choose from "
                f"{listing(NAMES, 30)}; {_INSTEAD}."
            )
        if design.founders > 2 and len(self.cross.founders) != design.founders:
            raise InputError(
                f"The cross type {self.name} has {design.founders} founders, but founder_geno "
                f"gives {len(self.cross.founders)}. Correct the control file, {_INSTEAD}."
            )
        if (cells := len(self.data) * len(self.called) * design.founders) > MOST_CELLS:
            raise InputError(
                f"These individuals, markers and founders make {cells:,} probabilities, and the "
                f"limit is {MOST_CELLS:,}. Thin the markers in the files, {_INSTEAD}."
            )
        return design

    @cached_property
    def codes(self) -> dict[str, int]:
        """Each call as 1, 2 or 3, which must mean the same at every marker."""
        codings = {marker.states for marker in self.markers}
        labels = {label for states in codings for label in states}
        declared = {label: int(code) for label, code in self.cross.codes.items() if code < "4"}
        design = design_of(self.cross.type or "")
        lines = design and design.founders == 2 and self.cross.inbred
        if labels and labels <= declared.keys() and () not in codings:
            return {x: 2 * code - 1 if lines else code for x, code in declared.items()}
        # A backcross's autosomes show its first parent, and only X can add the other.
        ranked = sorted(
            codings, key=lambda states: (states not in self.autosomal, -len(states), states)
        )
        widest = tuple(dict.fromkeys(label for states in ranked for label in states))
        pairs = state_alleles(widest)
        alleles = {allele for pair in pairs or () for allele in pair}
        if () in codings or len(alleles) > 2 or len(widest) not in (2, 3):
            raise InputError(
                "--probabilities needs a cross in which every marker is written by its parents, as "
                f"A, H and B, but the markers have {listing(sorted(labels)) or 'dosages'}. Leave "
                "it out, or give the cross in R/qtl2's format with the founders' genotypes."
            )
        mixed = [a != b for a, b in pairs] if pairs else [False, len(widest) == 3, False]
        others = iter((1, 3))
        return {x: 2 if two else next(others, 3) for x, two in zip(widest, mixed, strict=False)}

    def genotypes(self, on_x: bool) -> list[int]:
        """Of two founders: the codes that are columns. A backcross's male X can add the third."""
        if self.design.copies == 2:
            return [1, 2, 3]
        if self.name != "bc":
            return [1, 3]
        return sorted({1, 2, *self.codes.values()}) if on_x else [1, 2]

    def locus(self, on_x: bool) -> tuple[tuple[str, ...], bool]:
        """The names of the columns, and whether an individual has a pair of them."""
        if self.design.founders > 2:
            return locus_of_cross(self.cross)
        labels = dict(zip((1, 2, 3), "AHB", strict=True))
        labels |= {code: label for label, code in reversed(self.codes.items())}
        return tuple(labels[code] for code in self.genotypes(on_x)), False

    def chromosomes(self) -> Iterator[tuple[list[int], bool]]:
        """The places of each chromosome's markers along the genetic map, and whether it is X."""
        genome, found = self.data.genome, dict[str, list[tuple[float, float, str, int]]]()
        skipped, unmapped = not_autosomes(self.markers, genome) - {self.x}, []
        for i, marker in zip(self.called, self.markers, strict=True):
            at = genome.locus(marker.name)
            if at.chromosome is None or at.genetic is None or at.chromosome in skipped:
                unmapped.append(marker.name)
            else:
                found.setdefault(at.chromosome, []).append(
                    (at.genetic, at.physical or 0, marker.name, i)
                )
        if not found:
            raise InputError(
                "Founder probabilities need a genetic map. Give --map a table with the columns "
                f"marker, chromosome and cM, {_INSTEAD}."
            )
        if unmapped:
            log.warning("Used as calls, being off the genetic map: %s.", listing(unmapped))
        for chromosome, markers in found.items():
            yield [marker[-1] for marker in sorted(markers)], chromosome == self.x

    def probabilities(self, places: Sequence[int], on_x: bool) -> Singles:
        """(markers, columns, individuals), for the markers of one chromosome in order."""
        calls, width = self.calls(places), len(self.locus(on_x)[0])
        result = np.empty((len(places), width, len(self.data)), dtype=np.float32)
        for rows, chain in self.chains(places, on_x):
            found = posteriors(chain, calls[:, rows], width)
            if len(rows) == len(self.data):
                return found
            result[:, :, rows] = found
        return result

    def calls(self, places: Sequence[int]) -> Ints:
        """(markers, individuals): 1, 2 or 3, and 0 for a gap."""
        variables, columns = self.data.variables, self.data.columns
        codings = {
            states: np.array([*map(self.codes.__getitem__, states), 0], dtype=np.uint8)
            for states in {variables[i].states for i in places}
        }
        return np.array([codings[variables[i].states].take(columns[i]) for i in places])

    def chains(self, places: Sequence[int], on_x: bool) -> Iterator[tuple[Ints, Chain]]:
        """Each group of individuals that can have the same genotypes, with its model."""
        names, design = [self.data.variables[i].name for i in places], self.design
        gaps = np.diff([self.data.genome.locus(name).genetic or 0.0 for name in names])
        shares, expansions = self._descents(on_x)
        alleles = np.tile([1, 3], (len(names), 1))
        if design.founders > 2:
            given, unknown = self.cross.founder_calls, "0" * design.founders
            digits = "".join(given.get(name, unknown) for name in names).encode()
            alleles = np.frombuffer(digits, np.uint8).reshape(len(names), -1) - ord("0")
            alleles = np.where((alleles == 1) | (alleles == 3), alleles, 0)
        groups = self._possible(places, on_x)
        for possible in sorted(set(groups)):
            rows = np.flatnonzero([group == possible for group in groups])
            if len(possible) == 3:
                founders = np.transpose(np.tril_indices(design.founders))
                kinds = _KIND_OF_PAIR[alleles[:, founders[:, 0]], alleles[:, founders[:, 1]]]
                emissions = _TWO_COPIES
            else:
                founders = np.arange(design.founders)[:, None]
                kinds = np.array([0, possible[0], 0, possible[1]])[alleles]
                emissions = _one_copy(possible)
            columns = founders[:, [0, -1]]
            if design.founders == 2:
                columns = np.searchsorted(self.genotypes(on_x), kinds[0])[:, None].repeat(2, axis=1)
            chances = redraws(design, gaps, expansions[rows])
            yield rows, Chain(founders, shares[:, rows], chances, kinds, emissions, columns)

    def _descents(self, on_x: bool) -> tuple[Floats, Floats]:
        """The founders' shares, (founders, individuals), and each individual's expansion."""
        descents = {}
        for row, info in enumerate(self.info):
            try:
                if info not in descents:
                    descents[info] = descent_of(self.name, self.design, info, on_x)
            except InputError as needed:
                who = self.data.samples[row] if self.data.samples else row + 1
                raise InputError(
                    f"For the cross type {self.name}, individual {who} needs {needed}. Give that "
                    f"under cross_info in the control file, {_INSTEAD}."
                ) from None
        shares, expansions = zip(*map(descents.__getitem__, self.info), strict=True)
        return np.transpose(shares), np.array(expansions, dtype=float)

    @cached_property
    def info(self) -> list[tuple[int, ...]]:
        return [self.cross.info.get(x, ()) for x in self.data.samples or [""] * len(self.data)]

    def _possible(self, places: Sequence[int], on_x: bool) -> list[tuple[int, ...]]:
        """For each individual, the codes that it can have where the founders differ."""
        usual: tuple[int, ...] = (1, 2) if self.name == "bc" else (1, 3)
        usual = (1, 2, 3) if self.design.copies == 2 else usual
        if not on_x or usual == (1, 3) or (self.name == "bc" and 3 not in self.genotypes(on_x)):
            return [usual] * len(self.data)
        males = np.zeros(len(self.data), dtype=bool) if self.males is None else self.males
        if self.name == "f2":
            # Where all are of one sex and one direction, an F2's X has only two genotypes.
            seen = tuple(code for code in np.unique(self.calls(places)[:, ~males]).tolist() if code)
            usual = seen if len(seen) == 2 and (2 in seen or self.males is None) else usual
        groups: list[tuple[int, ...]] = [usual] * len(self.data)
        if self.males is not None and self.name == "f2":
            # A daughter has her father's X whole, and the direction of the cross tells whose it is.
            groups = [_DAUGHTERS.get(info, usual) for info in self.info]
        return [(1, 3) if male else group for male, group in zip(males, groups, strict=True)]
