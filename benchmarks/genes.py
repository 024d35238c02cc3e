"""The accuracy and speed of `rank_genes`, on cohorts from an independent simulator.

The model was tuned on seeds 100 to 131.
"""

import subprocess
import tempfile
import time
from contextlib import chdir
from io import StringIO
from itertools import chain
from pathlib import Path

import numba
import numpy as np
import pandas as pd
from harness import REFERENCE, RSCRIPT, process, show, tool
from scipy.stats import false_discovery_control

import traitnet as tn
from traitnet.data.cohort import Cohort
from traitnet.gene_model.counts import count_messages, sigmoid

simulator, baselines = tool("simulate_cohort"), tool("baselines")
SIZES = (6900, 400), (20_000, 5000), (20_000, 50_000)
SCENARIOS = {
    x: {"scenario": x} for x in ("mixed", "coding", "expression", "confounded", "reactive")
}
SCENARIOS["weak"] = {"scenario": "mixed", "genes": 1000, "samples": 4000, "effect": 0.45}


def ranking_of(cohort, expression=True):
    arrays = Cohort.from_arrays(
        cohort.status,
        dosages=cohort.dosage,
        variant_genes=cohort.gene,
        consequences=cohort.consequence,
        scores=cohort.score,
        expression=cohort.expression if expression else None,
        covariates=cohort.covariates,
        genes=range(len(cohort.mechanism)),
    )
    return tn.rank_genes(arrays)


def graded(cohort, order, calls):
    """Average precision, true calls and false calls."""
    hits = ~np.isin(cohort.mechanism, ["none", "reactive"])[order]
    precision = np.cumsum(hits) / np.arange(1, len(hits) + 1)
    return precision[hits].mean(), hits[:calls].sum(), calls - hits[:calls].sum()


def grade_model(cohort, expression=True):
    ranking = ranking_of(cohort, expression)
    if not ranking.summary.converged:
        print("not converged")
    return graded(cohort, ranking.table["gene"].astype(int), len(ranking.calls))


def grade_p_values(cohort, p):
    return graded(cohort, np.argsort(p), int((false_discovery_control(p) <= 0.1).sum()))


def harm(cohort):
    return baselines.harm_prior(cohort.consequence, cohort.score, cohort.dosage)


def omnibus(cohort):
    x, y = baselines.design(cohort.covariates), cohort.status.astype(float)
    z = baselines.expression_z(cohort.expression, x)
    return baselines.run_tests(cohort.dosage, cohort.gene, harm(cohort), z, y, x)["omnibus"]


def print_row(name, grades):
    """Each method's average precision / true calls / false share of all calls."""
    cells = [
        f"{ap:.3f} / {true:.1f} / {false / (true + false):.1%}"
        for ap, true, false in np.mean(grades, 0)
    ]
    print("|", " | ".join([name, *cells]), "|", flush=True)


def accuracy(seeds=20):
    print("| scenario | omnibus | traitnet |")
    for name, design in SCENARIOS.items():
        cohorts = (simulator.simulate(**design, seed=seed) for seed in range(seeds))
        print_row(name, [(grade_p_values(c, omnibus(c)), grade_model(c)) for c in cohorts])
    nulls = (
        simulator.simulate(x, seed=i) for x in ("null", "confounded-null") for i in range(seeds)
    )
    print(
        sum(len(ranking_of(c).calls) > 0 for c in nulls), f"of {2 * seeds} null cohorts had a call"
    )


def skat_o(cohort):
    """P-values and seconds a gene, with the weights and covariates that the other methods get."""
    calls = cohort.dosage.tocoo()
    columns = {"gene": cohort.gene[calls.row], "variant": calls.row, "person": calls.col}
    columns |= {"copies": calls.data, "weight": harm(cohort)[calls.row]}
    people = pd.DataFrame(cohort.covariates, columns=simulator.COVARIATES)
    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame(columns).to_csv(f"{folder}/calls.tsv", sep="\t", index=False)
        people.assign(status=cohort.status).to_csv(f"{folder}/people.tsv", sep="\t", index=False)
        script = Path(__file__).with_name("genes_skat.R")
        command = [RSCRIPT, script, folder]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
    found = pd.read_csv(StringIO(done.stdout), sep=r"\s+", header=None, index_col=0)[1]
    p = found.reindex(range(len(cohort.mechanism))).fillna(1).clip(0, 1).to_numpy()
    return p, float(done.stderr.split()[-1]) / len(found)


def skat(seeds=5):
    print("| scenario | SKAT-O | traitnet, variants alone | omnibus | traitnet |")
    grades, seconds = [], []
    for seed in range(seeds):
        cohort = simulator.simulate("mixed", genes=200, samples=400, causal=10, seed=seed)
        p, rate = skat_o(cohort)
        seconds.append(rate)
        coding = grade_p_values(cohort, p), grade_model(cohort, expression=False)
        grades.append((*coding, grade_p_values(cohort, omnibus(cohort)), grade_model(cohort)))
    print_row("mixed, 200 x 400", grades)
    print(f"SKAT-O takes {np.mean(seconds):.3f} s a gene")


def arrays(genes, people):
    ranking_of(simulator.simulate("mixed", 300, 200))  # loads the compiled code
    cohort = simulator.simulate("mixed", genes, people)
    Path("/proc/self/clear_refs").write_text("5")  # forget the simulator's peak memory
    started = time.process_time()
    ranking_of(cohort)
    seconds = time.process_time() - started
    status = Path("/proc/self/status").read_text()
    peak = int(status.partition("VmHWM:")[2].split()[0]) / 1e6
    yield f"{genes:,} genes x {people:,} people from arrays; peak {peak:.1f} GB", seconds


def files():
    with tempfile.TemporaryDirectory() as folder:
        simulator.write(simulator.simulate("mixed", 6900, 400), Path(folder))
        ours = "-m traitnet genes --samples samples.tsv --variants cohort.vcf.gz --annotations "
        ours += "annotations.tsv --expression expression.tsv --covariates ancestry,batch,age"
        theirs = [str(REFERENCE / "tools/baselines.py"), "."]
        with chdir(folder):
            for job, arguments in (("the command", ours.split()), ("per-gene tests", theirs)):
                yield (
                    f"6,900 x 400 from files, {job}",
                    min(process(*arguments)[0] for _ in range(3)),
                )


@numba.njit
def forward_recursion(log_odds):
    """The count's distribution in logarithms. Messages need this and two more such passes."""
    counts = np.full(len(log_odds) + 1, -np.inf)
    counts[0] = 0
    for i, odds in enumerate(log_odds):
        for k in range(i + 1, 0, -1):
            counts[k] = np.logaddexp(counts[k], counts[k - 1] + odds)
    return counts


def counts(n=100_000):
    log_odds = np.random.default_rng(0).normal(0, 1, n)
    p = sigmoid(log_odds)
    z = (np.arange(n + 1) - p.sum()) / np.sqrt(p @ (1 - p))
    peaks = {"one peak": -(z**2), "8 SDs out": -50 * (z - 8) ** 2}
    peaks["two peaks"] = np.logaddexp(peaks["8 SDs out"], -50 * (z + 8) ** 2)
    count_messages(log_odds[:9], z[:10])
    for name, potential in peaks.items():
        started = time.process_time()
        count_messages(log_odds, potential)
        yield f"Count tree for {n:,}, {name}", time.process_time() - started
    forward_recursion(log_odds[:9])
    started = time.process_time()
    forward_recursion(log_odds)
    yield "The quadratic recursion, one pass of its three", time.process_time() - started


def main():
    jobs = *(arrays(*size) for size in SIZES), files(), counts()
    show("Genes", ["Job", "Seconds"], chain(*jobs))


if __name__ == "__main__":  # the tables of docs/genes.md
    accuracy()
    skat()
