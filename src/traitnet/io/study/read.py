"""A study's files as one Dataset."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Unpack, cast

import numpy as np
import pandas as pd

from traitnet._core.errors import InputError, counted, listing, log
from traitnet._core.names import matcher
from traitnet.data.cells import Entry
from traitnet.data.dataset import Dataset, Role, Variable
from traitnet.data.founders import column_names
from traitnet.data.genome import Genome
from traitnet.genetics.cases import as_outcome, asked_cases
from traitnet.genetics.chromosomes import x_markers
from traitnet.io.genotypes.marker_filter import Selection
from traitnet.io.options import Order, ReadOptions, asked_orders, check, names
from traitnet.io.study import roles
from traitnet.io.study.carried import carried_orders, carry
from traitnet.io.study.conform import AlleleError, conformed
from traitnet.io.study.founders import as_loci, loci_for, wants_probabilities
from traitnet.io.study.labels import refuse_unclear_covariates
from traitnet.io.study.loading import Loaded, find_sex, load, without_repeats
from traitnet.io.study.numeric import FEW_VALUES
from traitnet.io.study.ordered import in_order, is_graded, orders_by_name
from traitnet.io.study.packed import with_packed
from traitnet.io.study.replicates import averaged
from traitnet.io.study.sex import as_sex, code_x_by_sex
from traitnet.io.study.sources import Source, Sources, flattened
from traitnet.io.study.types import Type, check_gap_codes, settle

__all__ = ["ReadOptions", "Source", "Sources", "inspect", "read", "read_for"]

_ROLES: dict[str, Role] = {
    "genotypes": "genotype",
    "covariates": "covariate",
    "outcome": "outcome",
    "traits": "trait",
}

# In a real panel a few markers have a third allele. On the wrong strand, many have.
_ODD_SHARE = 0.1


def read(
    *sources: Sources, like: Sequence[Variable] = (), **options: Unpack[ReadOptions]
) -> Dataset:
    """Read files, data frames or datasets, and join them by sample id.

    Tables, R/qtl and R/qtl2 crosses, VCF, BCF and PLINK files are told apart by name and layout.
    The options are those of the command line, described in docs/input.md:

        read("cross.csv", genotypes="Qchr*", covariates=["sex", "age"])

    Where neither options nor files say otherwise, columns are read `like` a model's variables.
    """
    check(options)
    given = flattened(sources)
    if len(given) == 1 and isinstance(given[0], Dataset) and _is_ready(given[0], options):
        return given[0]
    selection = Selection(options)
    samples, inputs, genome = load(given, options, selection, packing=True)
    sex = find_sex(inputs, options)
    claims = _claims(inputs, options)
    carried = carry(like, inputs, claims)
    dropped, ranks = claims.pop("drop"), claims.pop("ordered")
    orders = orders_by_name(options, ranks)
    for loaded in inputs:
        loaded.entries = [e for e in loaded.entries if e.variable.name not in dropped]
    without_repeats(inputs)
    kinds = {kind: claims.pop(kind) for kind in ("discrete", "continuous")}
    for option, rival in (("continuous", kinds), ("genotypes", claims)):
        winners = roles.decide({option: rival[option], "ordered": ranks})
        ranks = {name: rank for name, rank in ranks.items() if winners[name] == "ordered"}
    orders = {name: orders.get(name, ()) for name in ranks}
    types = cast(dict[str, Type], roles.decide(kinds) | dict.fromkeys(orders, "discrete"))
    chosen = {name: _ROLES[option] for name, option in roles.decide(claims, "traits").items()}
    # An outcome or a covariate that is named as precisely stays one, and only gets its order.
    held = {name: max(x.get(name, -1) for x in claims.values()) for name in ranks}
    chosen |= {name: "trait" for name, rank in ranks.items() if rank > held[name]}
    with_cases = _known_outcomes(inputs)
    entries, markers = list[Entry](), list[Entry]()
    for loaded in inputs:
        loaded.entries = _with_roles(loaded, chosen, types, len(inputs) > 1)
    if len(inputs) > 1 and all(e.variable.role != "genotype" for x in inputs for e in x.entries):
        for loaded in inputs:
            loaded.entries = roles.as_binary_markers(loaded.entries, loaded.part.source)
    _mark_sex(inputs, sex, genome, options)
    for loaded in inputs:
        found = loaded.entries
        if names(options, "traits"):
            found = [e for e in found if e.variable.role != "trait" or e.variable.name in chosen]
        unchecked = {e.variable.name for e in found if not e.settled}
        unchecked &= {
            *(x for x in orders if not orders[x]),
            *(x for x in carried if carried[x].states),
        }
        found = settle(found, types, loaded.notation)
        check_gap_codes([e for e in found if e.variable.name in unchecked], loaded.notation)
        markers += [entry for entry in found if entry.variable.role == "genotype"]
        narrowed = selection.narrows and not loaded.part.selected
        entries += selection.among(found, genome) if narrowed else found
    untyped = {e.variable.name for x in inputs for e in x.entries if not e.settled} - types.keys()
    refuse_unclear_covariates(entries, untyped)
    selection.report([entry.variable for entry in entries])
    if not entries:
        raise InputError(f"No variable is left in {listing(x.part.source for x in inputs)}.")
    orders |= carried_orders(carried, entries)
    entries = _with_orders(entries, orders, names(options, "case"), with_cases)
    if not wants_probabilities(options, genome.cross):
        data = _dataset(code_x_by_sex(entries, sex, genome), samples, genome)
        homes = {e.variable.name: i for i, loaded in enumerate(inputs) for e in loaded.entries}
        return averaged(with_packed(data, [loaded.held for loaded in inputs], homes))
    kept = {entry.variable.name for entry in entries}
    entries += [marker for marker in markers if marker.variable.name not in kept]
    loci = as_loci(code_x_by_sex(entries, sex, genome), kept, sex, samples, genome)
    return averaged(_dataset(loci, samples, genome))


def _with_orders(
    entries: Sequence[Entry], orders: Mapping[str, Order], words: Sequence[str], settled: set[str]
) -> list[Entry]:
    """Grades from low to high, and each outcome's case second. `words` are those of --case."""
    entries = [
        in_order(entry, orders.get(entry.variable.name, ()))
        if is_graded(entry.variable, orders.get(entry.variable.name))
        else entry
        for entry in entries
    ]
    cases = asked_cases(words, [entry.variable for entry in entries])
    for i, (variable, *_) in enumerate(entries):
        name, binary = variable.name, len(variable.states) < 3 or not variable.ordered
        if name in cases or (variable.role == "outcome" and binary):
            given = variable.states[-1] if orders.get(name) and variable.states else None
            entries[i] = as_outcome(entries[i], cases.get(name, given), name in settled)
    return entries


def _is_ready(data: Dataset, options: ReadOptions) -> bool:
    done = any(variable.founders for variable in data.unpacked.values())
    to_compute = wants_probabilities(options, data.genome.cross) and not done
    return options.keys() <= {"probabilities"} and not to_compute


def read_for(
    variables: Sequence[Variable],
    *sources: Sources,
    spare: Collection[str] = (),
    **options: Unpack[ReadOptions],
) -> Dataset:
    """Read new individuals: those of a model's variables that they have, as the model has them.

    A variable with a transform comes as continuous raw values. If none of the variables is in
    the input, the dataset has no columns. `spare` names markers that others can stand in for: a
    few of those may have other alleles than the model's, and are left out.
    """
    check(options)
    samples, inputs, genome = load(
        flattened(sources), options, Selection(options, variables), variables
    )
    sex = find_sex(inputs, options)
    dropped = matcher(names(options, "drop"))
    wanted = {v.name: v for v in variables if not dropped(v.name)}
    if sex is None and (implying := next((x for x in inputs if x.implied_sex), None)):
        implying.entries += filter(None, [implying.implied_sex])
    loci = loci_for(list(wanted.values()), options, genome.cross)
    for loaded in inputs:
        if any(entry.variable.name in loci for entry in loaded.entries):
            entries = roles.find_genotypes(
                loaded.entries, loaded.notation, loaded.part.source, False
            )
            calls = settle(
                [e for e in entries if e.variable.role == "genotype"], {}, loaded.notation
            )
            calls = as_loci(code_x_by_sex(calls, sex, genome), loci, sex, samples, genome)
            loaded.entries = [e for e in loaded.entries if e.variable.name not in loci] + calls
        loaded.entries = [entry for entry in loaded.entries if entry.variable.name in wanted]
    without_repeats(inputs)
    found, odd = {}, dict[str, AlleleError]()
    markers = {name for name, variable in wanted.items() if variable.role == "genotype"}
    for loaded in inputs:
        entries = roles.as_genotypes(loaded.entries, markers, loaded.part.source)
        x_names = x_markers([entry.variable for entry in entries], genome)
        on_x = settle([e for e in entries if e.variable.name in x_names], {}, loaded.notation)
        for name, entry in {
            e.variable.name: e for e in entries + code_x_by_sex(on_x, sex, genome)
        }.items():
            try:
                found[name] = conformed(entry, wanted[name], loaded.notation)
            except AlleleError as error:
                if name not in spare:
                    raise
                odd[name] = error
        entries = [entry for entry in entries if entry.variable.name in found]
        check_gap_codes([found[e.variable.name] for e in entries if not e.settled], loaded.notation)
    if len(odd) > _ODD_SHARE * (len(odd) + len(found)):
        raise next(iter(odd.values()))
    if odd:
        log.warning("Left out, as their alleles are not the model's: %s.", listing(odd))
    return _dataset([found[name] for name in wanted if name in found], samples, genome)


def inspect(*sources: Sources, **options: Unpack[ReadOptions]) -> pd.DataFrame:
    """How the input was understood: each variable's role, type, gaps and values."""
    data = read(*sources, **options)
    ids = "no ids" if data.samples is None else f"ids {listing(data.samples, 3)}"
    size = counted(len(data), "individual"), counted(len(data.variables), "variable")
    log.info("%s (%s) and %s.", size[0], ids, size[1])
    return data.summary()


def _claims(inputs: Sequence[Loaded], options: ReadOptions) -> dict[str, dict[str, int]]:
    """The variables that each option names."""
    known = dict.fromkeys(entry.variable.name for loaded in inputs for entry in loaded.entries)
    for variable in (e.variable for loaded in inputs for e in loaded.entries):
        known |= dict.fromkeys(column_names(variable.name, variable.founders))
    claims = {}
    for option in (*_ROLES, "discrete", "continuous", "ordered", "drop"):
        words = (
            list(asked_orders(options, known)) if option == "ordered" else names(options, option)
        )
        files: dict[str, list[str]] = {}
        for loaded in inputs:
            for word in (word for word in words if word not in known and loaded.is_named_by(word)):
                # Naming a file does not undo what its format says of a column, such as its sex.
                files.setdefault(word, []).extend(
                    entry.variable.name
                    for entry in loaded.entries
                    if option not in _ROLES or not _has_other_role(entry, _ROLES[option])
                )
        if option == "drop":  # ids are no variable, but may well be named here
            columns = [name for loaded in inputs for name in loaded.part.bookkeeping]
            known |= dict.fromkeys(columns)
        claims[option] = roles.named(f"--{option}", words, known, files)
    return claims


def _mark_sex(
    inputs: Sequence[Loaded], sex: Entry | None, genome: Genome, options: ReadOptions
) -> None:
    """X genotypes differ by sex, so a study that has them keeps sex as a covariate."""
    variables = [entry.variable for loaded in inputs for entry in loaded.entries]
    if not options.get("sex") and not x_markers(variables, genome):
        return
    has_traits = any(variable.is_response for variable in variables)
    for loaded in inputs:
        if sex is not None:
            name = sex.variable.name
            loaded.entries = [as_sex(e) if e.variable.name == name else e for e in loaded.entries]
        elif loaded.implied_sex and has_traits:
            log.info("No column gives sex, so it is taken from the haploid calls on X.")
            loaded.entries.append(as_sex(loaded.implied_sex))
            return


def _has_other_role(entry: Entry, role: Role) -> bool:
    return entry.variable.role_known and entry.variable.role != role


def _with_roles(
    loaded: Loaded, chosen: Mapping[str, Role], types: Mapping[str, Type], beside_others: bool
) -> list[Entry]:
    entries = []
    for entry in loaded.entries:
        name = entry.variable.name
        if entry.variable.founders:
            if types.get(name) == "continuous" or chosen.get(name, "genotype") != "genotype":
                raise InputError(f"{name} holds founder probabilities, so it must be a genotype.")
            entries.append(entry)
            continue
        if saved := loaded.part.saved.get(name):
            entry = _as_saved(
                entry,
                saved,
                loaded,
                retyped=name in types
                and saved.role != "outcome"
                and not (saved.ordered and types[name] == "discrete"),
            )
        if name in chosen and entry.variable.x_only:
            entry = entry._replace(variable=replace(entry.variable, x_only=False))
        if chosen.get(name) == "covariate" and _may_be_labels(entry):
            entry = entry._replace(settled=False)
        entries.append(entry.with_role(chosen[name]) if name in chosen else entry)
    return roles.find_genotypes(entries, loaded.notation, loaded.part.source, beside_others)


def _may_be_labels(entry: Entry) -> bool:
    """Whether a dataset holds this as a quantity only because it was no covariate when read."""
    if not entry.settled or entry.variable.discrete or entry.variable.role_known:
        return False
    known = entry.column[~np.isnan(entry.column)]
    return not (known % 1).any() and len(np.unique(known)) > FEW_VALUES


def _as_saved(entry: Entry, saved: Variable, loaded: Loaded, retyped: bool) -> Entry:
    if retyped:
        return Entry(replace(saved, states=(), liability=False), entry.cells)
    try:
        column = conformed(entry, replace(saved, transform=None), loaded.notation).cells
    except InputError as error:
        raise InputError(
            f"{error} If the table was changed on purpose, delete {loaded.path}.roles.json."
        ) from error
    return Entry(saved, column, True)


def _known_outcomes(inputs: Sequence[Loaded]) -> set[str]:
    """The outcomes of a dataset or a saved table, whose case has been settled before."""
    saved = [variable for loaded in inputs for variable in loaded.part.saved.values()]
    given = [entry.variable for loaded in inputs for entry in loaded.entries if entry.settled]
    return {variable.name for variable in saved + given if variable.role == "outcome"}


def _dataset(entries: Sequence[Entry], samples: tuple[str, ...] | None, genome: Genome) -> Dataset:
    variables = tuple(entry.variable for entry in entries)
    return Dataset(
        variables, tuple(entry.column for entry in entries), samples, genome.keep(variables)
    )
