"""PLINK's bed and pgen files, each with its two text files of variants and samples."""

import itertools
from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import lru_cache
from io import BufferedReader
from os import fsencode
from pathlib import Path
from typing import IO, Any

import numpy as np

from traitnet._core.arrays import Ints
from traitnet._core.errors import InputError, counted, log
from traitnet._core.files import opened, protect
from traitnet.data.cells import GAPS, PLAIN_NUMBER, Entry, merged
from traitnet.data.packed.calls import CallFile, Layout
from traitnet.data.variable import SAMPLE_FILE, Variable
from traitnet.io import text
from traitnet.io.extras import reading_as, require
from traitnet.io.genotypes.marker_filter import Selection
from traitnet.io.genotypes.packing import Packer
from traitnet.io.genotypes.variants import Collector, Site, Sites
from traitnet.io.genotypes.vcf import is_failure
from traitnet.io.tables.ids import first_repeat, with_families
from traitnet.io.tables.part import Gathered, Part, by_individual, loader

_MAIN_FILE = {".bim": ".bed", ".fam": ".bed", ".pvar": ".pgen", ".psam": ".pgen"}
_FAM_HEADER = ["FID", "IID", "PAT", "MAT", "SEX", "phenotype"]
_BED_MAGIC = b"\x6c\x1b\x01"


def main_file(path: Path) -> Path | None:
    """The bed or pgen file of the set that this path names, by any member or by their prefix."""
    if path.name.lower().endswith(".pvar.zst"):
        path = path.with_suffix("")
    kind = path.suffix.lower()
    if kind in _MAIN_FILE:
        main = path.with_suffix(_MAIN_FILE[kind])
        return None if kind == ".psam" and not main.exists() else main
    if kind == ".bed" and path.is_file() and not path.with_suffix(".bim").exists():
        with opened(path) as stream:  # tensorQTL's phenotypes are text, and also end in .bed
            return path if stream.read(2) == _BED_MAGIC[:2] else None
    if kind in (".bed", ".pgen"):
        return path
    sets = (Path(f"{path}{end}") for end in (".pgen", ".bed"))
    return None if path.is_file() else next(filter(Path.is_file, sets), None)


def read_plink(path: Path, selection: Selection) -> Part:
    """The set's samples. Loading gives the chosen markers, then the sample file's columns."""
    people = read_people(sample_file(path))

    n_samples = len(people.samples or ())

    def load(rows: Ints | None) -> list[Entry]:
        collector = Collector(str(path), selection)
        collect(path, n_samples, rows, collector)
        return collector.entries() + people.load(rows)

    def gather(rows: Ints | None) -> Gathered:
        packer = Packer(str(path), selection, Layout.of(n_samples, rows))
        collect(path, n_samples, rows, packer)
        found = packer.gathered()
        return found._replace(entries=found.entries + people.load(rows))

    return replace(
        people,
        source=str(path),
        load=load,
        gather=gather,
        notation=by_individual(str(path), people.samples),
        selected=True,
    )


def sample_file(path: Path) -> Path:
    """The .psam or .fam file beside this .bed or .pgen file."""
    with opened(path):
        return _companion(path, *([] if _is_bed(path) else [".psam"]), ".fam")


def read_people(path: Path) -> Part:
    """A .fam or .psam file alone."""
    samples, full_ids, columns = _read_samples(path)
    notation = by_individual(str(path), samples)
    return Part(str(path), samples, loader(columns), notation, full_ids=full_ids)


def collect(path: Path, n_samples: int, rows: Ints | None, collector: Collector) -> None:
    """Hand the collector these individuals' genotypes at each site that it chooses."""
    with reading_as("PLINK genotypes", path):
        (_read_bed if _is_bed(path) else _read_pgen)(path, n_samples, rows, collector)


def _is_bed(path: Path) -> bool:
    return path.suffix.lower() == ".bed"


def _companion(path: Path, *endings: str) -> Path:
    for ending in endings:
        if path.with_suffix(ending).is_file():
            return path.with_suffix(ending)
    raise InputError(f"{path} needs {path.with_suffix(endings[0]).name} in the same folder.")


def _read_samples(path: Path) -> tuple[list[str], list[str] | None, list[Entry]]:
    """The ids, the same as FID_IID if there are families, and the other columns."""
    lines = text.as_utf8(text.read_limited(path), str(path)).decode().splitlines()
    header, rows = _FAM_HEADER, []
    for number, line in enumerate(lines, 1):
        if line.startswith(("#FID", "#IID")):
            header = line[1:].split()
        elif line.strip() and not line.startswith("#"):
            tabbed = line.strip().split("\t")
            fields = tabbed if len(tabbed) == len(header) else line.split()
            if len(fields) < len(header):
                raise InputError(
                    f"{path}, line {number} has {counted(len(fields), 'field')}, but needs "
                    f"{len(header)}: {' '.join(header)}."
                )
            rows.append(fields[: len(header)])
    if not rows or "IID" not in header:
        raise InputError(f"{path} lists no samples.")
    columns = dict(zip(header, map(list, zip(*rows, strict=True)), strict=True))
    samples = columns.pop("IID")
    full_ids = None
    if "FID" in columns:
        full_ids = list(map("{}_{}".format, columns["FID"], samples))
        samples = with_families(columns["FID"], samples)
    if repeat := first_repeat(samples):
        raise InputError(f"{path} lists the sample {samples[repeat[0]]!r} twice. Rename one.")
    described = {key: x for key, x in columns.items() if key not in ("FID", "PAT", "MAT", "SID")}
    return samples, full_ids, sample_columns(path, described)


def sample_columns(path: object, columns: dict[str, list[str]]) -> list[Entry]:
    """Those of a sample file's columns that hold anything, with PLINK's codes understood."""
    entries = (_sample_column(path, *item) for item in columns.items())
    return [entry for entry in entries if entry.text_cells().labels != ("",)]


def _sample_column(path: object, name: str, cells: list[str]) -> Entry:
    variable = Variable(name, origin=SAMPLE_FILE)
    cells = ["" if cell in GAPS or cell in ("-9", "-9.0", "NONE") else cell for cell in cells]
    values = set(cells) - {""}
    if name.upper() == "SEX":
        variable = replace(variable, name="sex", role="covariate", role_known=True)
        sexes = {"1": "male", "M": "male", "2": "female", "F": "female"}
        cells = [sexes.get(cell[:1].upper(), "") for cell in cells]
    elif name.lower().startswith("pheno") and values == {"0", "1"}:
        log.warning("%s: %s is 0 or 1, and is kept so; PLINK takes 0 for missing.", path, name)
    elif values <= {"0", "1", "2"} and (name.lower().startswith("pheno") or values >= {"1", "2"}):
        cells = [{"1": "control", "2": "case"}.get(cell, "") for cell in cells]
        if values >= {"1", "2"}:
            variable = replace(variable, role="outcome", role_known=True)
    return Entry(variable, merged(np.arange(len(cells)), cells))


def _bim_sites(path: Path, size: int) -> Iterator[Sites]:
    """From so many lines at a time."""
    with opened(path) as stream:
        first = 1
        while lines := list(itertools.islice(stream, size)):
            text = b"".join(lines).decode("utf-8-sig" if first == 1 else "utf-8")
            words = text.split()
            if len(words) != 6 * len(lines) or not "".join(words[3::6]).isdecimal():
                numbered = enumerate(text.split("\n"), first)
                words = [word for line in numbered for word in _bim_fields(path, *line)]
            chromosomes, names, cm, positions, second, reference = (words[i::6] for i in range(6))
            alleles = list(map(_bim_alleles, reference, second))
            genetic = list(map(_genetic_position, cm))
            yield Sites(
                names, chromosomes, [*map(int, positions)], alleles, genetic, [""] * len(cm)
            )
            first += len(lines)


def _bim_fields(path: Path, number: int, line: str) -> list[str]:
    """The six of a line, or none if it is blank."""
    if len(fields := line.split()) == 5:
        fields.insert(2, "0")
    if fields and (len(fields) != 6 or not fields[3].lstrip("-").isdigit()):
        raise InputError(
            f"{path}, line {number} must have a chromosome, name, perhaps cM, position "
            f"and two alleles, but is {' '.join(fields)[:80]!r}."
        )
    return fields


@lru_cache(maxsize=256)
def _bim_alleles(reference: str, second: str) -> tuple[str, ...]:
    return (reference,) if second in ("0", ".") else (reference, second)


@lru_cache(maxsize=16)
def _genetic_position(written: str) -> float:
    return float(written) if PLAIN_NUMBER.fullmatch(written) else 0


def _read_bed(path: Path, n_samples: int, rows: Ints | None, collector: Collector) -> None:
    layout, variants = Layout.of(n_samples, rows), _companion(path, ".bim")
    with opened(variants) as stream:
        n_sites = sum(map(bool, map(bytes.strip, stream)))
    expected = len(_BED_MAGIC) + n_sites * layout.width
    if path.stat().st_size != expected:
        deque(_bim_sites(variants, layout.block), 0)  # a damaged line would be the better clue
        raise InputError(
            f"{path} has {path.stat().st_size:,} bytes, but {counted(n_samples, 'sample')} and "
            f"{counted(n_sites, 'variant')} take {expected:,}. Use the .bim and .fam files that "
            "were made with it."
        )
    with opened(path) as stream:
        if stream.read(len(_BED_MAGIC)) != _BED_MAGIC:
            raise ValueError("it does not start as the files of PLINK 1.0 and later do")
    file = CallFile.at(path, layout.width, len(_BED_MAGIC))
    for numbers, sites in collector.choose(_bim_sites(variants, layout.block)):
        collector.add_packed(sites, file, numbers, layout)


def _unpacked(path: Path) -> AbstractContextManager[IO[bytes]]:
    if path.suffix.lower() != ".zst":
        return opened(path)
    return BufferedReader(require("pyarrow", "pgen", path).input_stream(path, compression="zstd"))


def _failed_filters(path: Path) -> Iterator[str]:
    """For each variant of a .pvar file, the filters that it failed. pgenlib omits them."""
    with _unpacked(path) as stream:
        header = next((line for line in stream if not line.startswith(b"##")), b"").split()
        if header[:1] == [b"#CHROM"] and b"FILTER" in header:
            column = header.index(b"FILTER")
            for line in filter(bytes.strip, stream):
                verdict = line.split(None, column + 1)[column].decode()
                yield verdict if is_failure(verdict) else ""
    yield from itertools.repeat("")


def _pvar_sites(pvar: Any, path: Path) -> Iterator[Site]:
    for i, failed in zip(range(pvar.get_variant_ct()), _failed_filters(path), strict=False):
        codes = [pvar.get_allele_code(i, k).decode() for k in range(pvar.get_allele_ct(i))]
        yield Site(
            pvar.get_variant_id(i).decode(),
            pvar.get_variant_chrom(i).decode(),
            pvar.get_variant_pos(i),
            (codes[0], *(code for code in codes[1:] if code not in ("0", "."))),
            failed=failed,
        )


def _read_pgen(path: Path, n_samples: int, rows: Ints | None, collector: Collector) -> None:
    pgenlib = require("pgenlib", "pgen", path)
    variants = _companion(path, ".pvar", ".pvar.zst", ".bim")
    protect(variants)
    layout = Layout.of(n_samples, rows)
    with (
        pgenlib.PvarReader(fsencode(variants)) as pvar,
        pgenlib.PgenReader(fsencode(path), n_samples, pvar=pvar) as reader,
    ):
        every = _pvar_sites(pvar, variants)
        blocks = iter(lambda: list(itertools.islice(every, layout.block)), [])
        for numbers, sites in collector.choose(map(Sites.of, blocks)):
            chosen = numbers.astype(np.uint32), list(sites.each())
            _add_pgen_block(reader, *chosen, layout.individuals, collector)


def _add_pgen_block(
    reader: Any, numbers: Ints, sites: list[Site], rows: Ints, collector: Collector
) -> None:
    shape = len(sites), reader.get_raw_sample_ct()
    counts, dosages = np.zeros(shape, np.int8), np.zeros(shape, np.float32)
    alleles = np.empty(2 * shape[1], dtype=np.int32)
    if two := [number for number, x in zip(numbers, sites, strict=True) if len(x.alleles) <= 2]:
        reader.read_list(np.array(two), counts[: len(two)])
        reader.read_dosages_list(np.array(two), dosages[: len(two)])
    # A dosage is a multiple of 2^-14, which single precision holds exactly.
    biallelic = zip((dosages == counts).all(axis=1), counts.take(rows, 1), dosages, strict=True)
    for number, site in zip(numbers.tolist(), sites, strict=True):
        if len(site.alleles) > 2:
            reader.read_alleles(number, alleles)
            collector.add_alleles(site, np.maximum(alleles.reshape(-1, 2)[rows], -1))
            continue
        whole, copies, imputed = next(biallelic)
        if whole or collector.selection.wants_calls(site.name):
            collector.add_counts(site, copies)
        else:
            imputed = imputed[rows].astype(np.float64)
            collector.add_dosages(site, np.where(imputed < 0, np.nan, imputed))
