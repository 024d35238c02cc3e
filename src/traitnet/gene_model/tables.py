"""The tables of a ranking: genes, and the variants and patients behind the leading ones."""

from typing import Any

import numpy as np
import pandas as pd

from traitnet._core.arrays import Floats, Ints
from traitnet._core.errors import listing
from traitnet._core.frames import text_array
from traitnet.data.cohort import Carriers, Cohort
from traitnet.data.consequences import Consequence
from traitnet.gene_model.evidence import OUTLIER_SIDES, SHIFT_SIDES, Observed
from traitnet.gene_model.expression import OUTLIER, Z_OF_LEVEL
from traitnet.gene_model.posterior import Posterior
from traitnet.gene_model.propagation import Belief

MECHANISMS = (
    "coding",
    "low expression",
    "high expression",
    "coding + low expression",
    "coding + high expression",
    "mean shift",
)
_EXPLAINED_GENES, _EXPLAINED_PIP = 50, 0.1  # the top genes, and any other as likely as this
_BOTH_MUST_GAIN = 3.0
_LIKELY_HIT = 0.1  # if the gene is causal


def by_mechanism(modes: Floats) -> Floats:
    """Sum the last two axes, strengths and profiles, into the mechanisms."""
    strengths, profiles = modes.shape[-2:]
    sides = np.array(OUTLIER_SIDES + SHIFT_SIDES)[:profiles]
    kinds = np.array([[5, 2, 1]] + [[0, 4, 3]] * (strengths - 1))[:, sides]
    return np.tensordot(modes, np.eye(len(MECHANISMS))[kinds], 2)


def gene_table(cohort: Cohort, observed: Observed, found: Posterior) -> pd.DataFrame:
    """A row for each gene, the likeliest first."""
    evidence, count = observed.evidence, len(cohort.genes)
    carriers = Carriers(evidence.first_carrier[evidence.first_variant], *evidence[-2:])
    cases = carriers.sums(cohort.status[carriers.people])
    called = np.zeros((count, 2), dtype=np.int64)
    if cohort.variants is not None:
        used = observed.variants
        np.maximum.at(called, cohort.variants.gene[used], cohort.variants.called[used])
        called[np.diff(evidence.first_variant) == 0] = np.bincount(cohort.status)
    mechanisms = _mechanisms(found, cases)
    outliers = _outliers(cohort, observed, mechanisms)
    columns = {
        "gene": cohort.genes,
        "pip": found.shared.pip,
        "q": found.q,
        "log_bf": found.shared.log_bf,
        "log_bf_alone": found.log_bf_alone,
        "mechanism": text_array(mechanisms),
        "carriers_cases": cases,
        "carriers_controls": carriers.counts - cases,
        "called_cases": np.maximum(called[:, 1], cases),
        "called_controls": np.maximum(called[:, 0], carriers.counts - cases),
        "outliers_cases": outliers[:, 1],
        "outliers_controls": outliers[:, 0],
        "shift": found.shift,
        "shares_with": text_array(_rival_names(cohort, found)),
    }
    for name in ("log_bf", "log_bf_alone"):  # a gene without data has 0, not round-off
        columns[name] = np.where(np.abs(columns[name]) < 1e-12, 0.0, columns[name])
    return pd.DataFrame(columns).iloc[found.order].reset_index(drop=True)


def _mechanisms(found: Posterior, carrying_cases: Ints) -> list[str | None]:
    """By gene: the one with most evidence, or None if there is no evidence."""
    modes = found.fit.mode_shares.copy()
    for g, belief in found.shared.beliefs.items():
        modes[g] = belief.modes
    # What a gene has no data on keeps its prior, which is no reason to name it.
    modes[carrying_cases == 0, 1:] = 0
    modes[np.isnan(found.shift), :, 1:] = modes[np.isnan(found.shift), 0, 0] = 0
    # Bayes factors. Two mechanisms together can mimic either alone, and so must do clearly better.
    shares = by_mechanism(modes) / np.maximum(by_mechanism(found.fit.modes), 1e-12)
    shares[:, ["+" in name for name in MECHANISMS]] /= _BOTH_MUST_GAIN
    supported = np.maximum(found.shared.log_bf, found.log_bf_alone) > 1e-9
    named = zip(shares.argmax(axis=1), supported & shares.any(axis=1), strict=True)
    return [MECHANISMS[best] if known else None for best, known in named]


def _outliers(cohort: Cohort, observed: Observed, mechanisms: list[str | None]) -> Floats:
    """(genes, 2): controls and cases on the side that the mechanism names, if it names one."""
    counts, evidence = np.full((len(mechanisms), 2), np.nan), observed.evidence
    for g, mechanism in enumerate(mechanisms):
        if mechanism and mechanism.endswith("expression"):
            beyond = (-1 if "low" in mechanism else 1) * Z_OF_LEVEL >= OUTLIER
            outlying = beyond[evidence.levels[evidence.row[g]]]
            counts[g] = np.bincount(cohort.status[outlying], minlength=2)
    return counts


def _rival_names(cohort: Cohort, found: Posterior) -> list[str | None]:
    names: list[str | None] = [None] * len(cohort.genes)
    for group, _ in found.groups:
        for g in group:
            names[g] = listing((cohort.genes[other] for other in group if other != g), 5)
    return names


def explanations(
    cohort: Cohort, observed: Observed, found: Posterior
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tables of variants and of patients."""
    pip, fit = found.shared.pip, found.fit
    leading = found.order[: max(_EXPLAINED_GENES, int((pip >= _EXPLAINED_PIP).sum()))]
    variants, patients = [], []
    for g, table in fit.tables(leading):
        belief = found.shared.beliefs.get(g) or fit.belief(g, table)
        gene = _Explained(cohort, observed, g, belief, float(pip[g]))
        variants.append(gene.variants())
        patients.append(gene.patients())
    return _stacked(variants), _stacked(patients)


def _stacked(parts: list[dict[str, Any]]) -> pd.DataFrame:
    columns = {name: np.concatenate([x[name] for x in parts]) for name in parts[0]}
    return pd.DataFrame({n: text_array(x) if x.dtype == object else x for n, x in columns.items()})


class _Explained:
    def __init__(self, cohort: Cohort, observed: Observed, g: int, belief: Belief, pip: float):
        self._cohort, self._evidence = cohort, observed.evidence
        self._g, self._belief, self._pip = g, belief, pip
        self._in_gene = np.arange(*self._evidence.first_variant[g : g + 2])
        self._numbers = observed.variants[self._in_gene]
        names = cohort.variants.names if cohort.variants else None
        labels = (names[v] if names else str(v) for v in self._numbers.tolist())
        self._names = np.fromiter(labels, "O")

    def variants(self) -> dict[str, Any]:
        variants, numbers = self._cohort.variants, self._numbers
        effect, score, frequency, cases, everyone = numbers, *np.zeros((2, 0)), numbers, numbers
        flipped = np.zeros(0, dtype=np.bool_)
        if variants is not None:
            flipped = variants.flipped[numbers]
            effect, score = variants.effect[numbers], variants.score[numbers]
            carriers, frequency = variants.carriers.take(numbers), variants.frequency[numbers]
            cases, everyone = carriers.sums(self._cohort.status[carriers.people]), carriers.counts
        columns = {
            "variant": self._names,
            "harmful": self._pip * self._belief.harmful,
            "prior": self._evidence.harm[self._in_gene],
            "consequence": np.array([kind.label for kind in Consequence], dtype=object)[effect],
            "score": score,
            "minor_allele": np.where(flipped, "ref", "alt"),
            "frequency": frequency,
            "carriers_cases": cases,
            "carriers_controls": everyone - cases,
        }
        return self._rows(columns, np.argsort(-self._belief.harmful, kind="stable"))

    def patients(self) -> dict[str, Any]:
        evidence, status = self._evidence, self._cohort.status
        carriers = Carriers(*evidence[-3:]).take(self._in_gene)
        variant, copies = np.full(len(status), None), np.zeros(len(status), dtype=np.int64)
        variant[carriers.people] = np.repeat(self._names, carriers.counts)
        copies[carriers.people] = carriers.copies
        coding, expression, _ = self._belief.hits
        hit = coding + expression
        people = np.flatnonzero(hit >= _LIKELY_HIT)
        people = people[np.argsort(-hit[people], kind="stable")]
        columns = {
            "sample": np.fromiter((self._cohort.samples[i] for i in people.tolist()), "O"),
            "status": np.where(status[people], "case", "control"),
            "explained_by": np.where(coding >= expression, "coding", "expression")[people],
            "variant_hit": self._pip * coding[people],
            "expression_hit": self._pip * expression[people],
            "variant": variant[people],
            "copies": copies[people],
            "z": Z_OF_LEVEL[evidence.levels[evidence.row[self._g], people]],
        }
        return self._rows(columns, np.arange(len(people)))

    def _rows(self, columns: dict[str, Any], order: Ints) -> dict[str, Any]:
        gene = np.full(len(order), self._cohort.genes[self._g], dtype=object)
        return {"gene": gene} | {name: values[order] for name, values in columns.items()}
