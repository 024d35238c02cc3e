"""A case-control cohort with rare variants and expression, whose causal genes are known.

Status is drawn first. Each causal gene then hits about a tenth of the cases and far fewer controls,
by a harmful variant, by outlying expression or by either. Ancestry and batch go with status, and
some genes merely react to disease, so an analysis that ignores those makes false calls.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from traitnet._core.arrays import Bools, Floats, Ints
from traitnet._core.errors import require_range
from traitnet._core.streams import random_stream
from traitnet.data.cohort import Carriers

MECHANISMS = ("coding", "coding + low expression", "low expression", "high expression")
MOST_CELLS = 100_000_000

_CONSEQUENCES = np.array(["synonymous_variant", "missense_variant", "stop_gained"])
_VARIANTS_PER_GENE, _HARMFUL_PER_GENE = 12, 8
_CASES_HIT, _CONTROLS_HIT = (0.06, 0.13), 0.003
_DRIFT = 0.1  # Fst between the two populations
_FACTORS = 4


class SimulatedCohort(NamedTuple):
    samples: pd.DataFrame  # sample, status, batch, age
    variants: pd.DataFrame  # gene (a number), consequence, score; in the order of the genes
    carriers: Carriers
    expression: Floats  # (genes, people)
    truth: pd.DataFrame  # gene, causal, mechanism


def simulate_cohort(samples: int, genes: int, causal: int, seed: int) -> SimulatedCohort:
    require_range("--samples", samples, 20, 100_000)
    require_range("--genes", genes, 2, min(50_000, MOST_CELLS // samples))
    require_range("--causal", causal, 0, genes // 2)
    random = random_stream(seed, "true cohort")
    status = random.permutation(samples) < samples // 2
    population = (random.random(samples) < 0.3 + 0.15 * status).astype(np.int64)
    batch = random.random(samples) < 0.4 + 0.2 * status
    age = np.round(random.normal(52 + 3 * status, 9))

    mechanism = np.full(genes, "none", dtype=object)
    chosen = random.permutation(genes)
    mechanism[chosen[causal:][: genes // 200]] = "reactive"
    mechanism[chosen[:causal]] = np.resize(MECHANISMS, causal)
    expression = random.standard_t(12, (genes, samples))
    expression[mechanism == "reactive"] += 0.6 * status
    rows = [row for g in range(genes) for row in _neutral_variants(random, g, population)]
    for g in chosen[:causal].tolist():
        hit = random.random(samples) < np.where(status, random.uniform(*_CASES_HIT), _CONTROLS_HIT)
        share = ("coding" in mechanism[g]) / (1 + ("+" in mechanism[g]))
        coding = hit & (random.random(samples) < share)
        rows += _harmful_variants(random, g, coding)
        side = 1 if "high" in mechanism[g] else -1
        expression[g] += side * (hit & ~coding) * random.uniform(3.5, 6, samples)
    rows.sort(key=lambda row: row.gene)

    shared = np.vstack([random.normal(size=(_FACTORS, samples)), 2 * batch, population])
    expression += random.normal(0, 0.4, (genes, len(shared))) @ shared
    expression = (
        random.uniform(4, 11, (genes, 1)) + random.uniform(0.2, 0.5, (genes, 1)) * expression
    )
    *notes, people, copies = zip(*rows, strict=True)
    counts = np.array(list(map(len, people)))
    columns = {
        "sample": [f"P{i + 1}" for i in range(samples)],
        "status": np.where(status, "case", "control"),
        "batch": np.where(batch, "B", "A"),
        "age": age.astype(np.int64),
    }
    is_causal = np.isin(mechanism, MECHANISMS)
    names = [f"G{g + 1}" for g in range(genes)]
    return SimulatedCohort(
        pd.DataFrame(columns),
        pd.DataFrame(dict(zip(_Variant._fields, notes, strict=False))),
        Carriers.of(counts, np.concatenate(people), np.concatenate(copies)),
        expression,
        pd.DataFrame({"gene": names, "causal": is_causal, "mechanism": mechanism}),
    )


class _Variant(NamedTuple):
    gene: int
    consequence: str
    score: float
    people: Ints
    copies: Ints


def _neutral_variants(random: np.random.Generator, g: int, population: Ints) -> list[_Variant]:
    """Rare ones of any kind, and a common silent one that differs between the populations."""
    n, count = len(population), random.poisson(_VARIANTS_PER_GENE)
    common = random.uniform(0.1, 0.4)
    local = random.beta(common / _DRIFT, (1 - common) / _DRIFT, 2)
    dosage = random.binomial(2, local[population])
    found = [_Variant(g, _CONSEQUENCES[0], np.nan, np.flatnonzero(dosage), dosage[dosage > 0])]
    kinds = random.choice(3, count, p=[0.4, 0.57, 0.03])
    sizes = np.minimum(random.zipf(1.8, count), np.where(kinds == 2, 2, n // 20))
    for kind, size in zip(kinds, sizes, strict=True):
        people = np.unique(random.integers(n, size=size))
        score = random.beta(1.5, 3.5) if kind == 1 else np.nan
        found.append(_Variant(g, _CONSEQUENCES[kind], score, people, np.ones_like(people)))
    return found


def _harmful_variants(random: np.random.Generator, g: int, hit: Bools) -> list[_Variant]:
    people = np.flatnonzero(hit)
    which = random.integers(_HARMFUL_PER_GENE, size=len(people))
    found = []
    for carriers in (people[which == number] for number in np.unique(which)):
        kind, score = (2, np.nan) if random.random() < 0.4 else (1, random.beta(4, 2))
        found.append(_Variant(g, _CONSEQUENCES[kind], score, carriers, np.ones_like(carriers)))
    return found
