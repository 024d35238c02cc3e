"""Rank the genes of a cohort."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from traitnet._core.arrays import Bools
from traitnet._core.errors import (
    InputError,
    counted,
    listing,
    log,
    require_choice,
    require_range,
    require_whole,
)
from traitnet._core.parallel import Workers
from traitnet._core.streams import check_seed
from traitnet.data.cohort import Cohort, Dropped, column_of
from traitnet.data.consequences import Consequence
from traitnet.gene_model import tables
from traitnet.gene_model.confounders import ancestry_of, load_of, sex_of
from traitnet.gene_model.evidence import observe, rarity
from traitnet.gene_model.posterior import RankingProblem, solve, solve_shuffled
from traitnet.gene_model.priors import Links, numbered_links, weights_of
from traitnet.gene_model.ranking import CALL_LEVEL, GeneRanking, Summary
from traitnet.gene_model.status import design_of, informative_share, refuse_separation
from traitnet.version import __version__

MOST_PERMUTATIONS = 100_000
_UNEVEN_CALLING = 10.83  # chi-squared at p = 0.001
_UNEVEN_SHARE = 0.02
_FEW_INFORMATIVE = 0.25


@dataclass(frozen=True, kw_only=True)
class Settings:
    max_maf: float | None = None
    pcs: int | None = None
    mean_shifts: bool = False
    permutations: int = 0
    seed: int = 0
    weights: Mapping[str, float] | None = None
    network: Links | None = None
    causal_genes: Mapping[int, float] | None = None

    def __post_init__(self) -> None:
        require_range("--max-maf", self.max_maf or 0, 0, 0.5)
        require_whole("--permutations", self.permutations, 0, MOST_PERMUTATIONS)
        check_seed(self.seed)
        require_choice("value of mean_shifts", str(self.mean_shifts), ("True", "False", "1", "0"))

    def recorded(self) -> dict[str, str | int | float | bool | None]:
        """Numbers as they are; of a table, only that it was given."""
        plain = int | float | None
        values = ((k, v.item() if isinstance(v, np.generic) else v) for k, v in vars(self).items())
        return {name: value if isinstance(value, plain) else "given" for name, value in values}


def rank(cohort: Cohort, settings: Settings, workers: Workers) -> GeneRanking:
    """Every gene with its probability of being causal, and what explains the leading ones."""
    status, dropped = cohort.status, cohort.dropped.copy()
    weights = weights_of(cohort.genes, settings.weights)
    links = None if settings.network is None else numbered_links(cohort.genes, settings.network)
    kept = _usable_variants(cohort, settings.max_maf, dropped)
    refuse_separation(cohort.covariates, status, "Leave it out of --covariates.")
    covariates = cohort.covariates | ancestry_of(cohort, settings.pcs, settings.seed)
    if len(covariates) > len(cohort.covariates):
        refuse_separation(covariates, status, "Match the groups, or accept that with `--pcs 0`.")
    covariates |= sex_of(cohort, covariates)
    covariates |= load_of(cohort, kept, covariates)
    columns = list(dict.fromkeys(map(column_of, covariates)))
    design = design_of(covariates, len(status))
    if (share := informative_share(design, status)) < _FEW_INFORMATIVE:
        log.warning(
            "Status is nearly given away by %s: the %d people tell as much as about %d would. "
            "Genes may be missed. Match the groups, or adjust for less.",
            listing(columns),
            len(status),
            round(share * len(status)),
        )
    observed = observe(cohort, kept, design, settings.mean_shifts, settings.seed)
    problem = RankingProblem(
        observed, status, design, weights, settings.causal_genes, links, settings.seed
    )
    found = solve(problem)
    observed = observed._replace(evidence=observed.evidence._replace(levels=found.levels))
    if cohort.expression is not None:
        flat = np.isnan(found.shift[: len(cohort.expression)])
        if flat.all() and cohort.variants is None:
            raise InputError("No gene's expression varies among these people. Check --expression.")
        dropped.add_where("expression row", "the same in most people", cohort.genes, flat)
    if cohort.variants is not None:
        second = cohort.variants.carriers.counts[kept].sum() - len(observed.evidence.people)
        dropped.add("genotype", "the person has a worse variant in the gene", (), int(second))

    table = tables.gene_table(cohort, observed, found)
    shuffles = workers.map(solve_shuffled, problem, range(settings.permutations), "Shuffling")
    if shuffles:
        best = np.sort([shuffle.best_log_bf for shuffle in shuffles])
        as_good = len(best) - np.searchsorted(best, table["log_bf"].to_numpy() - 1e-9)
        table["permutation_p"] = (1 + as_good) / (1 + len(best))
    fit, shares = found.fit, tables.by_mechanism(found.fit.modes).tolist()
    summary = Summary(
        cases=int(status.sum()),
        controls=int((~status).sum()),
        covariates=columns,
        converged=fit.converged,
        sweeps=fit.sweeps,
        scans=fit.scans,
        hit_log_odds=fit.status.effect,
        mechanisms=dict(zip(tables.MECHANISMS, shares, strict=True)),
        shuffled_calls=[shuffle.calls for shuffle in shuffles],
        settings=settings.recorded(),
        version=__version__,
        inputs=cohort.inputs,
    )
    variants, patients = tables.explanations(cohort, observed, found)
    ranking = GeneRanking(table, variants, patients, dropped.to_frame(), summary)
    _report(ranking)
    return ranking


def _usable_variants(cohort: Cohort, max_maf: float | None, dropped: Dropped) -> Bools:
    """(variants,): which to use. The others are added to `dropped`."""
    if (variants := cohort.variants) is None:
        return np.zeros(0, dtype=np.bool_)
    kept = np.ones(len(variants.gene), dtype=np.bool_)
    for reason, unusable in (
        ("silent", variants.effect == Consequence.SILENT),
        ("above --max-maf", rarity(variants) > (1 if max_maf is None else max_maf + 1e-12)),
        ("called unevenly in cases and controls", _unevenly_called(cohort)),
        ("no carrier", variants.carriers.counts == 0),
    ):
        dropped.add_where("variant", reason, variants.names, kept & unusable)
        kept &= ~unusable
    if not kept.any():
        reasons = dropped.reasons("variant")
        raise InputError(f"No variant is left to use ({reasons}). Check annotations and filters.")
    return kept


def _unevenly_called(cohort: Cohort) -> Bools:
    """(variants,): those whose gaps in one group would pass for a lack of carriers."""
    assert cohort.variants is not None
    sizes, called = np.bincount(cohort.status), cohort.variants.called
    overall = called.sum(axis=1) / sizes.sum()
    gap = called[:, 1] / sizes[1] - called[:, 0] / sizes[0]
    noise = overall * (1 - overall) * (1 / sizes).sum()
    return np.asarray((gap**2 > _UNEVEN_CALLING * noise) & (abs(gap) > _UNEVEN_SHARE))


def _report(ranking: GeneRanking) -> None:
    summary = ranking.summary
    for kind, reason, count, _ in ranking.dropped.itertuples(index=False):
        log.info("Left out %s: %s.", counted(count, kind), reason)
    steps = f"{counted(summary.sweeps, 'sweep')} and {counted(summary.scans, 'scan')}"
    if summary.converged:
        log.info("Converged after %s.", steps)
    else:
        log.warning("Not converged after %s. Check the calls with --permutations.", steps)
    called = f"{len(ranking.calls)} of {counted(len(ranking.table), 'gene')}"
    groups = counted(summary.cases, "case"), counted(summary.controls, "control")
    log.info("%s called at q <= %g, from %s and %s.", called, CALL_LEVEL, *groups)
    if calls := summary.shuffled_calls:
        share = f"{np.count_nonzero(calls)} of {counted(len(calls), 'run')} had a call"
        log.info("With status shuffled, %s: %.2g calls on average.", share, np.mean(calls))
