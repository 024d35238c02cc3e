"""What a cohort is adjusted for unasked: ancestry, sex and the load of variants."""

import re
from collections.abc import Mapping

import numpy as np

from traitnet._core.arrays import Bools, Floats, thinned
from traitnet._core.errors import InputError, counted, log, require_whole
from traitnet.data.cohort import MARKER_FREQUENCY, Cohort
from traitnet.gene_model.evidence import rarity
from traitnet.gene_model.status import design_of, refuse_separation, separating
from traitnet.genetics.ancestry import FEWEST_MARKERS, MOST_COMPONENTS, principal_components

_MOST_MARKERS, _MOST_CELLS = 4000, 50_000_000
# XIST, and genes of Y that most tissues express, in people and mice.
_FEMALE = re.compile(r"(?:XIST|ENSG00000229807|ENSMUSG00000086503)(?:[.|].*)?", re.IGNORECASE)
_MALE = re.compile(
    r"(?:RPS4Y1|DDX3Y|KDM5D|EIF1AY|UTY|USP9Y|EIF2S3Y|ENSG00000(?:129824|067048|012817|198692"
    r"|183878|114374)|ENSMUSG000000(?:69045|69049|56673|68457))(?:[.|].*)?",
    re.IGNORECASE,
)
_TWO_GROUPS = 0.8  # of the variance; halving a normal distribution explains 0.64
_SAME = 0.8  # a squared correlation, as when 1 in 20 is mislabelled
_FEWEST_GENES_FOR_LOAD, _STANDS_OUT = 200, 3  # the last in standard errors
_UNEVEN_LOAD, _LOAD_RATIO = 4, 1.2  # in standard errors, and between the groups


def ancestry_of(cohort: Cohort, pcs: int | None, seed: int) -> dict[str, Floats]:
    """Components by name, each (people,): `pcs` of them, or as many as stand out from noise.

    They come from one common variant in each gene.
    """
    require_whole("--pcs", pcs or 0, 0, MOST_COMPONENTS)
    variants, n = cohort.variants, len(cohort.samples)
    if variants is None or variants.somatic:
        if pcs:
            raise InputError(f"--pcs is {pcs}, but ancestry needs inherited genotypes. Omit it.")
        return {}
    common = np.flatnonzero(variants.marker)
    markers = np.sort(common[np.unique(variants.gene[common], return_index=True)[1]])
    if pcs == 0 or (pcs is None and len(markers) < FEWEST_MARKERS):
        few = f"it takes {FEWEST_MARKERS} genes with a common variant, and there are {len(markers)}"
        log.info("Ancestry: not adjusted, as %s.", few if pcs is None else "--pcs is 0")
        return {}
    most = min(_MOST_MARKERS, _MOST_CELLS // n)
    carriers = variants.carriers.take(thinned(markers, most))
    dosages = np.zeros((len(carriers.counts), n))
    dosages[np.repeat(np.arange(len(dosages)), carriers.counts), carriers.people] = carriers.copies
    components = principal_components(dosages, pcs, seed)
    if len(components):
        found = counted(len(components), "principal component")
        log.info("Ancestry: adjusting for %s of the genotypes (`--pcs 0` turns this off).", found)
    else:
        log.info("Ancestry: not adjusted, as no component of the genotypes stands out from noise.")
    return {f"ancestry PC{i}": component for i, component in enumerate(components, 1)}


def load_of(cohort: Cohort, kept: Bools, covariates: Mapping[str, Floats]) -> dict[str, Floats]:
    """Each person's log number of rare variants, if one group has clearly more across the genome.

    Genes that stand out are not counted, so that causal ones do not make the difference.
    """
    variants, status, n = cohort.variants, cohort.status, len(cohort.status)
    if variants is None or len(np.unique(variants.gene[kept])) < _FEWEST_GENES_FOR_LOAD:
        return {}
    kept = kept & (variants.somatic | (rarity(variants) < MARKER_FREQUENCY))
    carriers, design = variants.carriers, design_of(covariates, n)
    in_cases = carriers.sums(status[carriers.people])
    cases, everyone = (np.bincount(variants.gene, x * kept) for x in (in_cases, carriers.counts))
    usual = cases.sum() / max(everyone.sum(), 1)
    ordinary = (cases - usual * everyone) ** 2 <= _STANDS_OUT**2 * everyone * status.var()
    counted_people = carriers.people[np.repeat(kept & ordinary[variants.gene], carriers.counts)]
    load = np.log1p(np.bincount(counted_people, minlength=n))
    left, contrast = (x - design @ (x @ design) / n for x in (load, status))
    slope = left @ contrast / (contrast @ contrast)
    if abs(slope) < np.log(_LOAD_RATIO) or (
        n * slope**2 * (contrast @ contrast) < _UNEVEN_LOAD**2 * (left @ left)
    ):
        return {}
    column = {"the load of rare variants": load}
    refuse_separation(
        column, status, "Call both groups in one way, on the regions that both cover."
    )
    log.info(
        "Load: adjusting for it, as cases have %.2g times as many rare variants.", np.exp(slope)
    )
    return column


def sex_of(cohort: Cohort, covariates: Mapping[str, Floats]) -> dict[str, Floats]:
    """Sex as a covariate, if it can be found, the groups differ in it, and it is not one yet."""
    status, n = cohort.status, len(cohort.status)
    sex, origin = cohort.sex, "the table of samples"
    if (sex is None or np.isnan(sex).any()) and (expressed := _expressed_sex(cohort)) is not None:
        sex, origin = expressed, "the expression of XIST and Y genes"
    if sex is None or len(np.unique(sex[known := np.isfinite(sex)])) < 2:
        return {}
    sex = np.where(known, sex, sex[known].mean())
    centred, design = sex - sex.mean(), design_of(covariates, n)
    with_status = np.corrcoef(sex, status)[0, 1] ** 2
    if n * with_status < 1 or ((centred @ design) ** 2).sum() / n > _SAME * centred @ centred:
        return {}
    column = {"sex" if "sex" not in covariates else "inferred sex": sex}
    if with_status > _SAME or separating({**covariates, **column}, status):
        log.warning(
            "Sex all but gives status away, so it cannot be adjusted for. Genes that differ "
            "between the sexes will be called."
        )
        return {}
    log.info("Sex: adjusting for it, as the groups differ in it. It comes from %s.", origin)
    return column


def _expressed_sex(cohort: Cohort) -> Floats | None:
    """(people,): 1 for a male, if the genes that tell sex split the people clearly in two."""
    if cohort.expression is None:
        return None
    genes = cohort.genes[: len(cohort.expression)]
    sides = np.array([bool(_MALE.fullmatch(x)) - bool(_FEMALE.fullmatch(x)) for x in genes])
    values = np.ma.masked_invalid(cohort.expression[sides != 0] * sides[sides != 0, None])
    values = (values - values.mean(axis=1, keepdims=True)).filled(0)
    if not (score := values.sum(axis=0)).any():
        return None
    rising, below = np.sort(score), np.arange(1, len(score))
    explained = np.cumsum(rising)[:-1] ** 2 * len(score) / (below * below[::-1])
    male = score > rising[explained.argmax()]
    if explained.max() < _TWO_GROUPS * score @ score:
        return None
    # One gene that is far out in some patients must not pass for sex against the others.
    agree = [np.corrcoef(row, male)[0, 1] > 0.5 for row in values if row.any()]
    return male * 1.0 if 2 * sum(agree) > len(agree) else None
