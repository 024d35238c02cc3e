"""The options for reading a cohort's files."""

from collections.abc import Sequence
from typing import Literal

from traitnet._core.names import Names
from traitnet.io.options import TableOptions, TableSource


class GeneOptions(TableOptions, total=False):
    """Cohort"""

    variants: TableSource | Sequence[TableSource]
    """VCF, BCF or PLINK files, by region or by group of people, or one MAF file."""
    annotations: TableSource
    """Each variant's gene and consequence: a table, an annotated VCF or a BED file of genes."""
    expression: TableSource
    """A table of genes by samples, or samples by genes."""
    status: str
    """The column that tells cases from controls, if it is not called status or phenotype."""
    control: Names
    """The value that marks a control, if not all others do."""
    sequenced: TableSource | list[str] | tuple[str, ...]
    """For a MAF file: everyone who was sequenced, one id on each line."""
    gene_column: str
    """The annotation that names genes, such as Gene for VEP's Ensembl ids."""
    score: str
    """The annotation that says how harmful a missense variant is, such as REVEL; or none."""
    worse: Literal["higher", "lower"]
    """Which scores are the harmful ones, if the score's name does not tell."""
    frequency: str
    """The annotation with population allele frequencies; by default, the cohort's are used."""
    keep_failed: bool
    """Keep the VCF records and MAF rows that failed a filter."""
    expression_scale: Literal["log", "counts"]
    """By default, told from the values. TPM and the like go as counts."""
