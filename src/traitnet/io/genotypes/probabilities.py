"""Founder probabilities that were computed elsewhere: R/qtl2's, or columns of a table."""

import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from string import ascii_uppercase
from typing import Any

import numpy as np

from traitnet._core.arrays import Floats, Reals
from traitnet._core.errors import InputError, counted, listing, log
from traitnet._core.files import PathLike
from traitnet.data.cells import Entry, Notation, TextCells
from traitnet.data.dataset import Variable
from traitnet.data.founders import column_names, locus_variable
from traitnet.data.genome import Cross, Genome, Locus
from traitnet.genetics.genotypes import chromosome_name
from traitnet.io.extras import reading_as, require
from traitnet.io.tables.numbers import to_numbers
from traitnet.io.tables.part import Part, by_individual, loader
from traitnet.io.text import read_limited

_HEADING = re.compile(r"(.+)[_.:]([^_.:]+)")
_ROUNDING = 0.03  # how far from 1 rounded probabilities may sum
_NEARLY_ALL = 0.9  # if so many rows sum to 1, the others are mistakes


def read_r_probabilities(path: PathLike) -> Part | None:
    """The saved result of calc_genoprob() or genoprob_to_alleleprob(); None for other objects."""
    source = str(path)
    rdata = require("rdata", "r", source)
    content = read_limited(path)
    with reading_as("R data", source), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about R classes that it reads as plain lists
        parsed = rdata.parser.parse_data(content)
        facts = rdata.conversion.convert_attrs(parsed.object, rdata.conversion.convert)
        if "calc_genoprob" not in facts.get("class", ()):
            return None
        arrays = rdata.conversion.convert(parsed)
        cross, on_x = Cross(str(facts["crosstype"][0])), np.asarray(facts["is_x_chr"]).tolist()
        names = [[x[axis].values.tolist() for axis in x.dims] for x in arrays.values()]
    samples, entries = names[0][0], []
    for (chromosome, array), (ids, labels, markers), x in zip(
        arrays.items(), names, on_x, strict=True
    ):
        if ids != samples:
            raise InputError(f"In {source}, chromosome {chromosome} has other individuals.")
        founders, shares = _founders_in(labels)
        paired = not cross.inbred and (len(founders) > 3 or len(founders[0]) == 1)
        values = np.matmul(array.values.transpose(2, 0, 1), shares, dtype=np.float32)
        at = Locus("X" if x else chromosome_name(str(chromosome)))
        entries += [
            Entry(locus_variable(marker, founders, paired), column, True, at)
            for marker, column in zip(markers, values, strict=True)
        ]
    notation = by_individual(source, samples)
    return Part(source, samples, loader(entries), notation, genome=Genome(cross=cross))


def _founders_in(labels: Sequence[str]) -> tuple[tuple[str, ...], Floats]:
    """The columns to keep, and (labels, those): what each of AA, AB or the male AY gives them."""
    if all(len(label) == 2 for label in labels) and labels[0][0] == labels[0][1]:
        alleles = list(dict.fromkeys(label[0] for label in labels))
        alleles += sorted({label[1] for label in labels} - {"Y", *alleles})
        pairs = [[x[0], x[1] if x[1] in alleles else x[0]] for x in labels]
        if {a for a, b in pairs if a == b} >= set(alleles[: 1 if len(alleles) == 2 else None]):
            if len(alleles) > 2:
                counts = [[pair.count(allele) / 2 for allele in alleles] for pair in pairs]
                return tuple(alleles), np.array(counts)
            genotypes = ["".join(sorted(pair, key=alleles.index)) for pair in pairs]
            kept = tuple(dict.fromkeys(genotypes))
            return kept, np.eye(len(kept))[[*map(kept.index, genotypes)]]
    return tuple(labels), np.eye(len(labels))


def gathered(
    entries: list[Entry],
    known: Mapping[str, Variable],
    is_genotype: Callable[[str], bool | None],
    notation: Notation,
) -> list[Entry]:
    """The entries, with one locus in place of each set of columns such as Q13_A to Q13_H.

    `known` has the variables of a roles file or a model. `is_genotype` gives what the options say
    of a column, if anything: parts of a whole may as well be cell types or ancestries.
    """
    by_name = {e.variable.name: e for e in entries if not e.settled}
    groups: dict[str, list[str]] = defaultdict(list)
    for name in by_name:
        if heading := _HEADING.fullmatch(name):
            groups[heading[1]].append(heading[2])
    groups |= {name: [*saved.founders] for name, saved in known.items() if saved.founders}
    found: dict[str, tuple[list[str], Reals]] = {}
    for name, labels in groups.items():
        headings = column_names(name, labels)
        if not by_name.keys() >= set(headings):
            headings = [
                x for mark in ".:" for label in labels if (x := name + mark + label) in by_name
            ]
        if len(labels) < 2 or len(headings) != len(labels) or name in by_name:
            continue
        said = {*map(is_genotype, headings)}
        asked = said == {True} or (name in known and known[name].role == "genotype")
        lettered = len(labels) > 2 and "".join(labels) == ascii_uppercase[: len(labels)]
        if False in said or not (asked or lettered):
            continue
        cells = [by_name[heading].cells for heading in headings]
        try:
            values = np.transpose(
                [
                    to_numbers(heading, x, notation) if isinstance(x, TextCells) else x
                    for heading, x in zip(headings, cells, strict=True)
                ]
            ).astype(float)
        except InputError:
            if name in known:
                raise
            continue
        if (asked or (values % 1 > 0).any()) and _adds_up(values, headings, notation):
            found[name] = headings, values
    if not found:
        return entries
    paired = _has_pairs([values for _, values in found.values()])
    loci, used = {}, set()
    for name, (headings, values) in found.items():
        saved = known.get(name, Variable(name))
        founders, shares = _founders_in(groups[name])
        pairs = len(groups[name]) > len(founders) > 2 and shares.max(axis=1).min() < 1
        genotypes = len(founders) < 4 and founders[0] == founders[0][0] * 2
        locus = locus_variable(name, founders, (paired or pairs) and not genotypes)
        if saved.founders:
            locus, shares = saved, np.eye(len(headings))
        column = (values / values.sum(axis=1, keepdims=True)) @ shares
        loci[headings[0]] = Entry(locus, column.astype(np.float32), True)
        used.update(headings)
    if new := [entry.variable for entry in loci.values() if entry.variable.name not in known]:
        copies = "pairs of" if len(new[0].states) > len(new[0].founders) else "one of"
        log.info(
            "Probabilities of %s, at which individuals have %s %s: %s.",
            counted(len(new), "marker"),
            copies,
            listing(new[0].founders, 20),
            listing((locus.name for locus in new), 3),
        )
    kept = (e for e in entries if e.variable.name in loci or e.variable.name not in used)
    return [loci.get(entry.variable.name, entry) for entry in kept]


def _adds_up(values: Floats, headings: Sequence[str], notation: Notation) -> bool:
    """Whether the rows sum to 1, or to 2 as dosages do. A few that do not are an error."""
    empty, totals = np.isnan(values).all(axis=1), values.sum(axis=1)
    for whole in (1, 2):
        right = (np.abs(totals / whole - 1) <= _ROUNDING) & (values >= 0).all(axis=1)
        if right.any() and right[~empty].mean() >= _NEARLY_ALL:
            for row in np.flatnonzero(~right & ~empty).tolist():
                raise InputError(
                    f"{notation.place(headings[0], row)} starts the probabilities "
                    f"{listing(map('{:g}'.format, values[row]), 20)}, which should sum to {whole} "
                    "with none below 0. Correct them, or leave them all empty."
                )
            return True
    return False


def _has_pairs(loci: Sequence[Any]) -> bool:
    """Most inbred lines have one clear founder. In an outbred stock most have two halves."""
    tops = np.concatenate([values.max(axis=1) / values.sum(axis=1) for values in loci])
    return bool(np.mean(tops[~np.isnan(tops)] > 0.6) < 0.6)
