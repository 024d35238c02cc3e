"""Match the individuals of several inputs by id, never by position."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from traitnet._core.arrays import Ints
from traitnet._core.errors import InputError, counted, listing, log
from traitnet.io.options import TableSource
from traitnet.io.tables.dates import are_dates
from traitnet.io.tables.ids import as_r_name, first_repeat
from traitnet.io.tables.numbers import is_fraction
from traitnet.io.tables.part import Part
from traitnet.io.tables.table import text_rows

Pairs = Sequence[tuple[str, str]]


class Joined(NamedTuple):
    samples: tuple[str, ...] | None  # in the order and spelling of the first input
    rows: list[Ints | None]  # of each input; None if that is all of them, in order


def read_id_map(source: TableSource | Mapping[str, str] | None) -> Pairs:
    """Pairs of ids for one individual. A header does no harm, since it matches nobody."""
    if source is None:
        return []
    if isinstance(source, Mapping):
        return [(str(one), str(other)) for one, other in source.items()]
    rows = text_rows(source)
    columns = list(zip(*rows, strict=True))
    for is_remark in _SIGNS_OF_REMARKS:
        if len(rest := [x for x in columns if not is_remark(x)]) >= 2 and len(columns) > 2:
            columns = rest
    if len(columns) != 2:
        raise InputError(
            f"--id-map needs a table with two columns of ids, but this one has {len(columns)}: "
            f"{listing(column[0] for column in columns)}."
        )
    return list(dict.fromkeys(pair for pair in zip(*columns, strict=True) if all(pair)))


# In the order of their strength. Each sees a column with its heading.
_SIGNS_OF_REMARKS: tuple[Callable[[Sequence[str]], bool], ...] = (
    lambda cells: bool(re.search("remark|note|comment|descr", cells[0].lower())),
    lambda cells: 2 * len(set(cells[1:]) - {""}) < len(cells),
    lambda cells: are_dates(cells[1:]) or any(map(is_fraction, cells)),
    lambda cells: any(" " in cell for cell in cells[1:]),
)


def join(parts: Sequence[Part], pairs: Pairs) -> Joined:
    """The ids that every part has, and their rows in each."""
    if len(parts) == 1:
        samples = parts[0].samples
        return Joined(None if samples is None else tuple(samples), [None])
    for part in parts:
        if part.samples is None:
            raise InputError(
                f"Found no sample ids in {part.source}, and inputs are never joined by position. "
                "Name the column with --id, or add `--samples-in columns`."
            )
    ids = _translated(parts, pairs)
    ids = _as_before_r(parts, _without_family_prefixes(parts, ids))
    spelt, ids = ids[0], _with_families(parts, ids)
    shared = set(ids[0]).intersection(*ids[1:])
    if not shared:
        shown = "; ".join(f"{part.source} has {listing(part.samples or (), 3)}" for part in parts)
        raise InputError(
            f"No sample id is in every input: {shown}.{_near_miss(ids, shared)} Make the ids "
            "agree, name their column with --id, or pair them with --id-map."
        )
    samples = tuple(one for one in ids[0] if one in shared)
    _report(parts, ids, shared)
    written = tuple(name for name, one in zip(spelt, ids[0], strict=True) if one in shared)
    return Joined(written, [_positions(its_ids, samples) for its_ids in ids])


def _positions(its_ids: Sequence[str], samples: tuple[str, ...]) -> Ints | None:
    if tuple(its_ids) == samples:
        return None
    position = {one: i for i, one in enumerate(its_ids)}
    return np.array([position[one] for one in samples])


def _translated(parts: Sequence[Part], pairs: Pairs) -> list[Sequence[str]]:
    """Each input's ids in the first input's terms."""
    ids = [part.samples or () for part in parts]
    if not pairs:
        return ids
    sides = [{pair[side] for pair in pairs} for side in (0, 1)]
    fits = [[len(side.intersection(its_ids)) for side in sides] for its_ids in ids]
    # Where both columns fit alike, the first belongs to the first input.
    home = int(fits[0][1] > fits[0][0])
    for i, (part, fit) in enumerate(zip(parts, fits, strict=True)):
        if i == 0 or not fit[1 - home] or fit[1 - home] < fit[home]:
            continue
        present = set(ids[i])
        usable = [(pair[1 - home], pair[home]) for pair in pairs if pair[1 - home] in present]
        if repeat := first_repeat([alias for alias, _ in usable]):
            (alias, one), (_, other) = (usable[at] for at in repeat)
            raise InputError(f"--id-map pairs {alias!r} with both {one!r} and {other!r}. Keep one.")
        names = dict(usable)
        # An unpaired id that the map gives to someone else must match nobody.
        ids[i] = [names.get(one, f"{one}\0" if one in sides[home] else one) for one in ids[i]]
        if repeat := first_repeat(ids[i]):
            one, other = ((part.samples or ())[at] for at in repeat)
            raise InputError(
                f"--id-map makes both {one!r} and {other!r} of {part.source} into "
                f"{ids[i][repeat[0]]!r}. Keep one for each individual."
            )
    return ids


def _with_families(parts: Sequence[Part], ids: list[Sequence[str]]) -> list[Sequence[str]]:
    """PLINK knows a person by FID and IID together, and other programs as FID_IID."""
    full = [part.full_ids or its_ids for part, its_ids in zip(parts, ids, strict=True)]
    plain, by_family = (len(set(x[0]).intersection(*x[1:])) for x in (ids, full))
    return full if by_family > plain or (by_family and all(x.full_ids for x in parts)) else ids


def _as_before_r(parts: Sequence[Part], ids: list[Sequence[str]]) -> list[Sequence[str]]:
    """R reads Tz-1 in a header as Tz.1 and 700B as X700B. Undo that where only one id fits."""
    everyone = set[str]().union(*ids)
    restored = list(ids)
    for i, (part, its_ids) in enumerate(zip(parts, ids, strict=True)):
        absent = everyone.difference(its_ids)
        if not absent or any(as_r_name(one) != one for one in its_ids):
            continue
        taken = set[str]().union(*(x for x in ids if not absent.isdisjoint(x)))
        origins = defaultdict(list)
        for one in absent:
            origins[as_r_name(one)].append(one)
        was = {x: origins[x][0] for x in its_ids if len(origins[x]) == 1 and x not in taken}
        if was:
            restored[i] = [was.get(one, one) for one in its_ids]
            examples = listing((f"{new} is {old}" for new, old in was.items()), 3)
            log.warning(
                "%s has %s as R rewrites them: %s.", part.source, counted(len(was), "id"), examples
            )
    return restored


def _without_family_prefixes(
    parts: Sequence[Part], ids: list[Sequence[str]]
) -> list[Sequence[str]]:
    """PLINK writes a VCF file's ids as FID_IID, with 0 or the id itself for no family."""
    if set(ids[0]).intersection(*ids[1:]):
        return ids
    bare = [[_FAMILY.sub(r"\1\2", one) for one in its_ids] for its_ids in ids]
    if any(map(first_repeat, bare)) or not set(bare[0]).intersection(*bare[1:]):
        return ids
    for part, its_ids, stripped in zip(parts, ids, bare, strict=True):
        if changed := [(a, b) for a, b in zip(its_ids, stripped, strict=True) if a != b]:
            written, matched = changed[0]
            log.warning(
                "%s: no id matched, so PLINK's family prefix %r was removed: %s is %s.",
                part.source,
                written.removesuffix(matched),
                written,
                matched,
            )
    return list(bare)


_FAMILY = re.compile(r"^(?:0_(.+)|(.+)_\2)$")


def _report(parts: Sequence[Part], ids: list[Sequence[str]], shared: set[str]) -> None:
    losses = []
    for part, its_ids in zip(parts, ids, strict=True):
        lost = [
            name for name, one in zip(part.samples or (), its_ids, strict=True) if one not in shared
        ]
        if lost:
            losses.append(f"{len(lost):,} of {part.source} ({listing(lost, 5)})")
    used = f"Joined {len(parts)} inputs by id: {counted(len(shared), 'individual')}."
    if losses:
        log.warning(
            "%s Left out, since they are not in every input: %s.%s",
            used,
            "; ".join(losses),
            _near_miss(ids, shared),
        )
    else:
        log.info("%s", used)


def _near_miss(ids: list[Sequence[str]], shared: set[str]) -> str:
    """A remark on two unmatched ids that differ in case, punctuation, zeros, or at one end."""

    def bare(one: str) -> str:
        return re.sub(r"[\W_]+|(?<!\d)0+(?=\d)", "", one.lower())

    first, *others = ([one for one in its_ids if one not in shared] for its_ids in ids)
    by_bare = {bare(one): one for one in first}
    in_first = set(first)
    for other in (one.rstrip("\0") for some in others for one in some[:200] if one not in in_first):
        pieces = re.split(r"[-_.@]", other)
        trimmed = ("".join(pieces[:-1]), "".join(pieces[1:]), other.removeprefix("X"))
        longer = (
            one for one in first[:200] if re.match(rf"(.+_)?{re.escape(other)}([-_.@]|$)", one)
        )
        near = next((by_bare[bare(x)] for x in (other, *trimmed) if x and bare(x) in by_bare), None)
        if near := near or next(longer, None):
            return f" Perhaps {near!r} and {other!r} are one individual."
    return ""
