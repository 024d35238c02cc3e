"""The files of a gene study as one Cohort."""

from collections.abc import Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd

from traitnet._core.arrays import Bools, Ints
from traitnet._core.errors import InputError, counted, listing, log
from traitnet._core.files import extension
from traitnet._core.garbage import without_garbage_collection
from traitnet.data.cohort import Cohort, Dropped, Variants
from traitnet.io.cohort.annotations.info_fields import fields_of
from traitnet.io.cohort.annotations.lookup import read_annotations
from traitnet.io.cohort.annotations.scores import Score, asked_score
from traitnet.io.cohort.barcodes import by_patient
from traitnet.io.cohort.calls import GenotypeFile
from traitnet.io.cohort.carriers import NO_GENE, Gatherer
from traitnet.io.cohort.expression import read_expression, unversioned
from traitnet.io.cohort.mutations import Mutations
from traitnet.io.cohort.options import GeneOptions
from traitnet.io.cohort.people import read_people
from traitnet.io.cohort.pooled import Pool, pooled_samples
from traitnet.io.cohort.vcf_text import open_genotypes
from traitnet.io.genotypes import plink
from traitnet.io.genotypes.marker_filter import Selection
from traitnet.io.options import ReadOptions, TableSource, check, names
from traitnet.io.study.join import Pairs, join, read_id_map
from traitnet.io.study.loading import load_rows
from traitnet.io.study.sources import Source, flattened, open_sources, refuse_idle_options
from traitnet.io.tables.part import Part, by_individual, loader
from traitnet.io.tables.table import R_FILES, WORKBOOKS

_TABLE_OPTIONS = (
    "id",
    "missing",
    "not_missing",
    "discrete",
    "sheet",
    "samples_in",
    "decimal",
    "covariates",
)
_MOST_CASE_VALUES, _GENES_IN_A_GENOME = 5, 20_000
_NEEDS = {
    "variants": (
        "annotations",
        "sequenced",
        "gene_column",
        "score",
        "worse",
        "frequency",
        "keep_failed",
    ),
    "expression": ("expression_scale", "drop"),
}

VariantFile = GenotypeFile | Mutations


def read_cohort(samples: TableSource, options: GeneOptions) -> Cohort:
    """The people who are in every input and have a status, with their variants and expression."""
    _check_needs(options)
    given = {name: value for name, value in options.items() if name in _TABLE_OPTIONS}
    reading, pairs = cast(ReadOptions, given), read_id_map(options.get("id_map"))
    check(reading)
    options = _with_sheet_settled(samples, options)
    files = _open_variants(options)
    pooled = pooled_samples([file for file in files if isinstance(file, GenotypeFile)])
    tables = _open_tables(samples, options.get("expression"), reading, pairs)
    parts = [part for _, part in tables]
    listed = [("the variant files", pooled)] if pooled else [(x.source, x.samples) for x in files]
    parts += [Part(x, its_ids, loader([]), by_individual(x, ())) for x, its_ids in listed]
    ids, rows = join(parts if pairs else by_patient(parts), pairs)
    assert ids is not None

    dropped = Dropped()
    dropped.add("sample", "not in every input", (), len(parts[0].samples or ()) - len(ids))
    table, *levels = load_rows(tables, rows[: len(tables)], reading)
    usable, status, covariates, column, case_values, sex = read_people(table, options, dropped)
    inputs = {"status column": column}
    if len(case_values) <= _MOST_CASE_VALUES and not _name_people(case_values, ids):
        inputs["case value"] = ", ".join(case_values)
    inputs |= {x: str(y) for x, y in options.items() if x in ("score", "frequency", "gene_column")}
    measured: list[str] = []
    expression = None
    if levels:
        drop, scale = names(cast(ReadOptions, options), "drop"), options.get("expression_scale")
        measured, expression, found = read_expression(
            levels.pop(), usable, status, scale, drop, dropped
        )
        inputs["expression scale"] = found
    genes = _Numbering(measured)
    kept = [(np.arange(len(ids)) if x is None else x)[usable] for x in rows[len(tables) :]]
    pool = Pool([pooled[row] for row in kept[0]]) if pooled else None
    variants = (
        _read_variants(files, pool or kept, status, genes, dropped, options) if files else None
    )
    if measured and variants is not None:
        _check_shared(genes.names, len(measured), variants)
    people = [one for one, used in zip(ids, usable, strict=True) if used]
    return Cohort(
        genes.names, people, status, covariates, variants, expression, dropped, inputs, sex
    )


def _with_sheet_settled(samples: TableSource, options: GeneOptions) -> GeneOptions:
    """--sheet is for the samples and expression, or else for a table of variants."""
    if "sheet" not in options:
        return options
    given = [options.get(name) for name in ("expression", "variants", "annotations")]
    sources = flattened([samples, *(cast(Source, x) for x in given if x is not None)])
    refuse_idle_options(sources, {"sheet": options["sheet"]})
    paths = (x for x in (samples, given[0]) if isinstance(x, str | PathLike))
    if any(extension(path) in (*WORKBOOKS, *R_FILES) for path in paths):
        return cast(GeneOptions, {x: value for x, value in options.items() if x != "sheet"})
    return options


def _name_people(values: list[str], ids: Sequence[str]) -> bool:
    """Whether any holds a sample id, as a family's name may. Codes such as 1 name nobody."""
    return any(one in value for value in values if len(value) > 1 for one in ids if len(one) > 1)


def _check_shared(genes: list[str], measured: int, variants: Variants) -> None:
    """Two kinds of name can agree on a few genes, but on far fewer than chance would."""
    varied = np.unique(variants.gene)
    shared = int((varied < measured).sum())
    fewer, more = sorted([len(varied), measured])
    if shared <= fewer * np.clip(0.1 * more / _GENES_IN_A_GENOME, 0.01, 0.1):
        only_varied = [genes[g] for g in varied[shared:][:4]]
        only_measured = [genes[g] for g in np.setdiff1d(np.arange(measured), varied)[:4]]
        raise InputError(
            f"{'Only ' + counted(shared, 'gene') if shared else 'No gene'} can be found with both "
            f"variants ({len(varied):,} genes, such as {', '.join(only_varied)}) and expression "
            f"({measured:,}, such as {', '.join(only_measured)}). Use one kind of name, or try "
            "--gene-column."
        )
    counts = len(varied), measured, shared
    log.info("Genes with variants: %d; with expression: %d; with both: %d.", *counts)


class _Numbering(dict[str, int]):
    """The number of each gene, where an Ensembl id is the same gene in any version."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = list(names)
        self._bare = {unversioned(name): i for i, name in reversed(list(enumerate(names)))}
        super().__init__((name, i) for i, name in enumerate(names))

    def __missing__(self, name: str) -> int:
        self[name] = self._bare.setdefault(unversioned(name), len(self.names))
        if self[name] == len(self.names):
            self.names.append(name)
        return self[name]


def _check_needs(options: GeneOptions) -> None:
    if "variants" not in options and "expression" not in options:
        raise InputError(
            "There is nothing to rank genes by. Give --variants, --expression or both."
        )
    for needed, dependants in _NEEDS.items():
        if needed not in options and (given := [x for x in dependants if x in options]):
            raise InputError(f"--{given[0].replace('_', '-')} is about --{needed}. Give that too.")


def _open_tables(
    samples: TableSource, expression: TableSource | None, options: ReadOptions, pairs: Pairs
) -> list[tuple[Source, Part]]:
    sources, opened = flattened([samples, *([] if expression is None else [expression])]), []
    if isinstance(samples, str | PathLike) and Path(samples).suffix in (".fam", ".psam"):
        opened = [(sources.pop(0), plink.read_people(Path(samples).expanduser()))]
    opened += open_sources(sources, options, Selection({}), pairs)
    if len(opened) != 1 + (expression is not None):
        raise InputError("--samples and --expression must each be one table, and not the same one.")
    for _, part in opened:
        if part.selected:
            raise InputError(f"{part.source} holds genotypes. Give it as --variants.")
    return opened


def _open_variants(options: GeneOptions) -> list[VariantFile]:
    files: dict[object, VariantFile] = {}
    for source in flattened([options["variants"]]) if "variants" in options else ():
        if isinstance(source, pd.DataFrame):
            files[id(source)] = Mutations(source, options)
        elif not (path := Path(cast(Path, source)).expanduser()).name.endswith((".tbi", ".csi")):
            file = open_genotypes(path) or Mutations(path, options)
            if not file.samples:
                raise InputError(
                    f"{path} has no samples, and so no genotypes. If it annotates another file, "
                    "give it as --annotations."
                )
            files[file.source] = file
    somatic = any(isinstance(file, Mutations) for file in files.values())
    if somatic and (len(files) > 1 or "annotations" in options):
        raise InputError(
            "A table of mutations holds its own annotations. Give it alone, as one file."
        )
    if "sequenced" in options and not somatic:
        raise InputError("--sequenced is for a MAF file. Genotype files list their own samples.")
    return list(files.values())


@without_garbage_collection()
def _read_variants(
    files: list[VariantFile],
    rows: list[Ints] | Pool,
    status: Bools,
    genes: dict[str, int],
    dropped: Dropped,
    options: GeneOptions,
) -> Variants:
    if isinstance(files[0], Mutations):
        assert not isinstance(rows, Pool)
        variants = files[0].variants(rows[0], status, genes, dropped)
    else:
        genotypes = cast(list[GenotypeFile], files)
        gatherer, shared = Gatherer(status, dropped, options.get("keep_failed", False)), None
        if "annotations" in options:
            any_order = not all(file.knows_reference for file in genotypes)
            shared = read_annotations(options["annotations"], options, any_order)
        score = Score(options)
        annotators = [shared or fields_of(x.header, x.source, options, score) for x in genotypes]
        for i, (file, annotator) in enumerate(zip(genotypes, annotators, strict=True)):
            if isinstance(rows, Pool):
                rows.read(file, annotator)
            else:
                file.stream(rows[i], partial(gatherer.add, annotator=annotator, source=file.source))
        if isinstance(rows, Pool):
            for block in rows.blocks():
                gatherer.add(block, rows, "the variant files")
        score.check()
        variants = gatherer.variants(genes)
    if variants is None:
        raise InputError(
            f"No variant of {listing(file.source for file in files)} alters a gene "
            f"({dropped.reasons('variant') or 'there are none'}). Check that the annotations have "
            "the same genome build, chromosome names and variant ids."
        )
    if asked_score(options) and np.isnan(variants.score).all():
        raise InputError(f"No missense variant has a {options['score']}. Name another --score.")
    if dropped.count("variant", NO_GENE) > 10 * len(variants.gene):
        log.warning("Few variants are in a gene. Check that the annotations have the same build.")
    return variants
