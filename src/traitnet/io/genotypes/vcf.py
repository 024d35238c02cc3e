"""VCF and BCF, through htslib; but for the usual records of a large file, see vcf_text.py."""

import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import numpy as np

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet._core.errors import InputError
from traitnet._core.files import opened
from traitnet.data.cells import Entry
from traitnet.data.packed.calls import Bytes, CallFile, Layout
from traitnet.io.extras import reading_as
from traitnet.io.genotypes.marker_filter import Selection, region_key
from traitnet.io.genotypes.packing import Packer
from traitnet.io.genotypes.variants import (
    ABSENT,
    Collector,
    Site,
    Sites,
    check_size,
    copies_in,
    scaled,
)
from traitnet.io.genotypes.vcf_text import CONTIG, records_in
from traitnet.io.tables.part import Gathered, Part, by_individual

_Collector = TypeVar("_Collector", bound=Collector)

_SMALL_BYTES = 2**24  # htslib reads so much text in the time that compiled code takes to load
_LAST_POSITION = 2**31 - 1
_LEADING_PHASE = re.compile(rb"\t[/|][\d.]")
_ANY_OTHER = ("<NON_REF>", "<*>")  # a gVCF's stand-ins for an allele that was not seen
# Minimac uses FILTER to say where a variant came from.
_NO_FAILURES = frozenset({"PASS", ".", "", "GENOTYPED", "GENOTYPED_ONLY", "IMPUTED"})


def read_vcf(path: Path, selection: Selection) -> Part:
    with open_vcf(path) as reader:
        samples = list(reader.samples)
        if selection.regions and _index(path):  # the other chromosomes will not be read
            for name in reader.seqnames:
                selection.covers(name, None)
    if not samples:
        raise InputError(f"{path} has no samples, and so no genotypes. Give a VCF file that does.")

    def collected(rows: Ints | None, new: Callable[[], _Collector]) -> _Collector:
        layout = Layout.of(len(samples), rows)
        if not selection.narrows and not selection.hard_calls and _index(path):
            with open_vcf(path) as reader, suppress(ValueError):  # an index need not hold counts
                if reader.contains("DS"):
                    check_size(path, reader.num_records * len(layout.individuals))
        if not (selection.regions and _index(path)):
            # Whatever goes wrong, htslib will meet it too, and the message will give its place.
            with suppress(InputError, UnicodeDecodeError):
                if _collect_text(path, rows, collector := new(), len(samples)):
                    return collector
        collector = new()
        add = partial(_add, path, rows, collector)
        stream_records(path, add, regions=selection.regions, upper_case=True)
        return collector

    def checked(entries: list[Entry]) -> list[Entry]:
        if not entries and not selection.narrows:
            raise InputError(
                f"{path} has no records with genotypes (GT) or dosages (DS) that passed their "
                "filters. `--markers '*'` keeps those that failed."
            )
        return entries

    def load(rows: Ints | None) -> list[Entry]:
        return checked(collected(rows, partial(Collector, str(path), selection)).entries())

    def gather(rows: Ints | None) -> Gathered:
        packer = partial(Packer, str(path), selection, Layout.of(len(samples), rows))
        found = collected(rows, packer).gathered()
        return found if found.markers else found._replace(entries=checked(found.entries))

    notation = by_individual(str(path), samples)
    return Part(str(path), samples, load, notation, selected=True, gather=gather)


@contextmanager
def open_vcf(path: Path) -> Iterator[Any]:
    try:
        import cyvcf2
    except ImportError as error:
        raise InputError(
            f"{path} needs the package cyvcf2, which does not run on Windows. Install it, or "
            "convert the file with `plink2 --vcf FILE --make-bed`."
        ) from error
    with opened(path) as stream:
        start = stream.read(16)
    if not start.startswith((b"##fileformat=VCF", b"BCF", b"\x1f\x8b")):
        raise InputError(
            f"{path} does not start with ##fileformat=VCF, as a VCF file must. Add that line, "
            "and save the file as plain UTF-8 with no byte-order mark."
        )
    cyvcf2.cyvcf2.set_htslib_log_level(0)
    advice = "Check that it is whole, has tabs in its #CHROM line, and names no sample twice."
    with reading_as("VCF", path, advice):
        # An absolute path, since htslib would take some names for web addresses.
        reader = cyvcf2.VCF(str(path.absolute()))
        try:
            yield reader
        finally:
            reader.close()


def stream_records(
    path: Path,
    consume: Callable[[Site, Any], None],
    *,
    regions: Sequence[tuple[str, float, float]] = (),
    upper_case: bool = False,
    sites_only: bool = False,
) -> None:
    """Hand `consume` each record's site and its cyvcf2 `Variant`, which is valid for that call.

    With an index, records outside `regions` are skipped. `upper_case` is for the alleles. A record
    without a FORMAT column is damage, unless `sites_only` allows it.
    """
    site = None
    with open_vcf(path) as reader:
        try:
            for record in _records(reader, path, regions):
                # cyvcf2 crashes if asked for the alleles of a blank or unfinished line.
                if not sites_only and not record.FORMAT:
                    if record.CHROM.strip():
                        raise ValueError("no FORMAT")
                    continue
                alleles = (record.REF, *record.ALT)
                if upper_case:
                    alleles = tuple(a if "<" in a else a.upper() for a in alleles)
                site = Site(record.ID or ".", record.CHROM, record.POS, alleles)
                consume(site, record)
        except (InputError, MemoryError):
            raise
        except Exception as error:  # cyvcf2 raises a bare Exception, which names no record
            _refuse_leading_phase(path)
            where = site and f"the record after {site.chromosome}:{site.position}"
            raise InputError(
                f"{path} is damaged or cut short at {where or 'its first record'}. Check that "
                "each line is a record, with tabs between its fields and a call for every sample."
            ) from error


def _refuse_leading_phase(path: Path) -> None:
    with opened(path) as stream:
        if not re.match(rb"##fileformat=VCFv4\.[4-9]", stream.readline(100)):
            return
        for number, line in enumerate(stream, 2):
            if not line.startswith(b"#") and _LEADING_PHASE.search(line):
                raise InputError(
                    f"{path}, line {number} has a call with a leading phase indicator, such as "
                    "|0|1. VCF 4.4 allows that, but the installed cyvcf2 cannot read it. Remove "
                    "the / or | at the start of each call; phase is not used."
                )


def _index(path: Path) -> bool:
    """Whether the file has an index. One that is older, beyond a copy's delay, may be stale."""
    indexes = (path.with_name(path.name + end) for end in (".tbi", ".csi"))
    return any(i.is_file() and i.stat().st_mtime > path.stat().st_mtime - 60 for i in indexes)


def _records(reader: Any, path: Path, regions: Sequence[tuple[str, float, float]]) -> Iterator[Any]:
    if not _index(path):
        _declare_contigs(reader, path)
    if not regions or not _index(path):
        yield from reader
        return
    for name in reader.seqnames:
        reached = 0
        for on, start, end in sorted(regions):
            first, last = max(int(start), reached + 1), int(min(end, _LAST_POSITION))
            if on == region_key(name) and first <= last:
                # A long deletion overlaps the query though it starts before it.
                yield from (one for one in reader(f"{name}:{first}-{last}") if first <= one.POS)
                reached = last


def _declare_contigs(reader: Any, path: Path) -> None:
    """On a contig that the header lacks, cyvcf2 overlooks a damaged record and then crashes."""
    with opened(path) as stream:
        if not stream.readline(100).startswith(b"##"):
            return
        names = dict.fromkeys(line[: line.find(b"\t")] for line in stream if b"#" not in line[:1])
    for name in filter(CONTIG.fullmatch, names):
        reader.add_to_header(f"##contig=<ID={name.decode()}>")


def _collect_text(path: Path, rows: Ints | None, collector: Collector, samples: int) -> bool:
    """Read the file with htslib for its unusual records only. False if it is small, or no text."""
    with opened(path) as stream:
        if not stream.read(16).startswith(b"##fileformat=VCF"):
            return False
        stream.seek(_SMALL_BYTES)
        if not stream.read(1):
            return False
    layout, hard_calls = Layout.of(samples, rows), collector.selection.hard_calls
    file = CallFile.scratch(layout.width)
    with opened(path) as stream, TemporaryDirectory() as folder:
        header = bytearray()
        for line in stream:
            header += line
            if line.startswith(b"#CHROM"):
                break
        for sites, calls, others in records_in(stream, samples, hard_calls, is_failure):
            runs = _usual_runs(sites, calls, collector, file, layout)
            next(runs)
            if others:
                (rest := Path(folder, "rest.vcf")).write_bytes(b"".join([header, *others]))

                def add(site: Site, record: Any, runs: Iterator[None] = runs) -> None:
                    _add(path, rows, collector, site, record)
                    next(runs)

                stream_records(rest, add, upper_case=True)
            deque(runs, 0)  # htslib passes over a blank line
    return True


def _usual_runs(
    sites: list[Site | None], calls: Bytes, collector: Collector, file: CallFile, layout: Layout
) -> Iterator[None]:
    """Each step adds the usual records up to the next other one, which keeps the file's order."""
    lines, chosen = list[int](), list[Site]()
    for line, site in enumerate([*sites, None]):
        if site is None:
            collector.add_packed(Sites.of(chosen), file, file.append(calls[lines]), layout)
            lines, chosen = [], []
            yield
        elif wanted := collector.chosen(site):
            lines.append(line)
            chosen.append(wanted)


def _add(path: Path, rows: Ints | None, collector: Collector, site: Site, record: Any) -> None:
    kept, choice, left_out = (
        slice(None) if rows is None else rows,
        collector.selection,
        collector.left_out,
    )
    if site.alleles[-1] in _ANY_OTHER:
        site = site._replace(alleles=site.alleles[:-1])
    if (verdict := record.FILTER) and is_failure(verdict):
        site = site._replace(failed=verdict)
    if (wanted := collector.chosen(site)) is None:
        return
    if len(site.alleles) == 1 and (record.ALT or record.end >= record.POS + len(record.REF)):
        left_out["of reference blocks"] += 1
        return
    fields = record.FORMAT
    calls = record.genotype.array()[kept, :-1] if "GT" in fields else None
    imputed = "DS" in fields and len(site.alleles) == 2 and not choice.wants_calls(wanted.name)
    dosages = _dosages(record)[kept] if imputed else None
    if calls is not None and "FT" in fields:
        bad = np.array(list(map(is_failure, record.format("FT").astype(str)[kept])), dtype=bool)
        wanted, calls = collector.without(wanted, "filtered call", bad, calls)
        dosages = None if dosages is None else np.where(bad, np.nan, dosages)
    if dosages is not None and not np.isnan(dosages).all():
        _add_dosages(collector, wanted, dosages, calls, path)
    elif calls is not None:
        collector.add_alleles(wanted, calls)
    else:
        left_out["without genotypes"] += 1


@lru_cache(maxsize=256)
def is_failure(filters: str) -> bool:
    """Whether a FILTER or FT field names a filter that was failed."""
    return not _NO_FAILURES.issuperset(filters.split(";"))


def _dosages(record: Any) -> Floats:
    written = record.format("DS")
    if written.dtype.kind in "SU":  # the header does not declare the field
        values = np.where(np.isin(written, [".", ""]), "nan", written).astype(np.float64)
    else:
        # htslib holds single precision; rounding restores the digits of the file.
        with np.errstate(invalid="ignore"):
            values = written[:, 0].astype(np.float64).round(6)
        values[values < -(2**30)] = np.nan  # its gap among whole numbers
    return np.asarray(values)


def _add_dosages(
    collector: Collector, site: Site, dosages: Floats, calls: Ints | None, path: Path
) -> None:
    ploidy = 2
    if calls is not None:
        dosages = np.where(np.isnan(dosages), copies_in(calls), dosages)
        single: Bools = (calls[:, 1:] == ABSENT).all(axis=1)
        if calls.shape[1] > 2:
            dosages, ploidy = scaled(dosages, calls)
        elif (called := single & (calls[:, 0] >= 0)).any():
            # A lone `.` is haploid too, though some programs write it for any missing call.
            haploid = called | (single & (dosages <= 1))
            site = collector.hemizygous(site, haploid)
            # Some programs already write a haploid dosage on the scale of 0 to 2.
            if dosages[called].max() <= 1:
                dosages = np.where(haploid, 2 * dosages, dosages)
    if (outside := dosages[(dosages < 0) | (dosages > ploidy + 0.01)]).size:
        raise InputError(
            f"{path}: a dosage at {site.chromosome}:{site.position} is {outside[0]:g}, but must "
            f"lie between 0 and {ploidy}, unless the calls (GT) show a higher ploidy. Correct it, "
            "or add --hard-calls."
        )
    collector.add_dosages(site, dosages, ploidy)
