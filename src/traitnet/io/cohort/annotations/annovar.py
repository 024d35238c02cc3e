"""ANNOVAR's gene annotation, from its table or from the INFO field of its VCF file."""

import math
import re
from collections.abc import Collection, Sequence
from functools import lru_cache

from traitnet._core.errors import InputError, unknown
from traitnet.data.consequences import Consequence, effect_of
from traitnet.io.cohort.annotations.alleles import Note, allele_value, genes_in, worst_by_gene
from traitnet.io.cohort.annotations.scores import Score, number_in
from traitnet.io.cohort.options import GeneOptions
from traitnet.io.genotypes.variants import Site

_DETAIL = re.compile(r"\([^()]*\)")  # as in A(dist=11566) or A(NM_1:c.1+2T>G,NM_2:c.1+2T>G)

GeneEffects = list[tuple[str, Consequence]]


@lru_cache(maxsize=4096)
def gene_effects(regions: str, genes: str, exonic: str, changes: str) -> GeneEffects:
    """From Func, Gene, ExonicFunc and AAChange. `exonic;splicing` by `A;B` is a region for each."""
    places = re.split(r"[;,]|\\x3b", regions)
    groups = _DETAIL.sub("", genes).replace(r"\x3b", ";").split(";")
    coding = effect_of(exonic)
    effects = [coding if x in ("exonic", "", ".") else effect_of(x) for x in places]
    if len(groups) < len(effects):
        effects = [max(effects) if coding == Consequence.UNSPECIFIED else coding]
    if len(groups) > len(effects):  # Commas became semicolons, but changes name the exonic genes.
        first = (f"{gene}:" in changes or ":" not in changes for gene in groups[1:-1])
        effects = [effects[0], *(effects[0 if x else -1] for x in first), effects[-1]]
    pairs = zip(groups, effects, strict=False)
    return [(gene, effect) for group, effect in pairs for gene in genes_in(group)]


def gene_model(fields: Collection[str], asked: str | None) -> str | None:
    """The set of genes, such as refGene, by which a VCF file with these fields was annotated."""
    models = [x.removeprefix("Gene.") for x in fields if x.startswith("Gene.")]
    models = [x for x in models if f"ExonicFunc.{x}" in fields and asked in (None, f"Gene.{x}")]
    return min(models, key=lambda name: not name.startswith("refGene"), default=None)


class AnnovarFields:
    def __init__(
        self, declared: dict[str, str], model: str, source: str, options: GeneOptions, score: Score
    ) -> None:
        self._declared, self._source, self._score = declared, source, score
        self._keys = [f"{kind}.{model}" for kind in ("Func", "Gene", "ExonicFunc", "AAChange")]
        self._frequency = options.get("frequency", "")
        for name in (score.name, self._frequency):
            if name and name not in declared:
                raise unknown("field", name, declared, source)

    def notes(self, site: Site, info: str) -> Sequence[Sequence[Note]]:
        try:
            return [self._noted(site, info, allele) for allele in range(len(site.alleles) - 1)]
        except InputError as error:
            raise InputError(f"{self._source}, {site.by_position}: {error}") from error

    def _noted(self, site: Site, info: str, allele: int) -> Sequence[Note]:
        def text(name: str) -> str:
            return allele_value(info, name, self._declared.get(name, ""), site, allele)

        if len(site.alleles) > 2 and f";{info}".count(f";{self._keys[1]}=") == 1:
            raise InputError("Only one of its alleles is annotated. Annotate the file again.")
        score = self._score.worst_in(text(self._score.name)) if self._score.name else math.nan
        known = number_in(text(self._frequency), self._frequency) if self._frequency else math.nan
        return worst_by_gene(
            [
                Note(gene, effect, self._score.oriented(score, effect), known)
                for gene, effect in gene_effects(*map(text, self._keys))
            ]
        )
