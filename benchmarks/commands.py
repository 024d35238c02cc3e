"""Every command and its function, on a usual input and on one ten times the size."""

import os
import shlex
import tempfile
from contextlib import chdir
from dataclasses import replace
from functools import partial

from harness import SEED, process, seconds, show

import traitnet as tn

COHORT = {
    "variants": "cohort/variants.vcf.gz",
    "annotations": "cohort/annotations.tsv",
    "expression": "cohort/expression.tsv",
}


def prepare(scale):
    """A cross of 300 mice with 15 markers and 30 traits, or with ten times the variables."""
    data, _ = tn.simulate("cross", ".", traits=30 * scale, chromosomes=5 * scale, seed=SEED)
    tn.simulate("cross", "wide", traits=500 * scale, chromosomes=20, markers=50, seed=SEED)
    tn.simulate("panel", "panel", samples=2000 * scale, seed=SEED)
    tn.simulate("cohort", "cohort", genes=1000 * scale, seed=SEED)
    tn.save(tn.learn(data), "model.json")
    tn.save(tn.learn(data, bootstrap=100), "ensemble.json")
    return data, tn.load("model.json"), tn.load("ensemble.json")


def jobs(scale):
    data, model, ensemble = prepare(scale)
    wide, low = tn.read("wide/data.csv"), {"Gene1": -1}
    panel = tn.read("panel/data.csv", outcome="disease", covariates=["age", "sex"])
    cohort = " ".join(f"--{name} {path}" for name, path in COHORT.items())

    def fresh(work, network, *arguments, **options):
        """Without the plans and the prior that an earlier query left."""
        return work(replace(network), *arguments, **options).table

    return {
        f"simulate cross new --traits {30 * scale}": partial(
            tn.simulate, "cross", traits=30 * scale
        ),
        "inspect wide/data.csv": partial(tn.inspect, "wide/data.csv"),
        "scan wide/data.csv": partial(tn.scan, wide),
        "select wide/data.csv --target Gene1 -o small.csv": partial(
            tn.select, wide, target="Gene1"
        ),
        "learn data.csv": partial(tn.learn, data),
        "learn data.csv --bootstrap 100": partial(tn.learn, data, bootstrap=100),
        "learn panel/data.csv --outcome disease --covariates age --covariates sex": partial(
            tn.learn, panel
        ),
        "fit data.csv --structure edges.csv": partial(tn.fit, data, "edges.csv"),
        "edges ensemble.json": partial(tn.edges, ensemble),
        "perturb model.json --given Gene1=-1": partial(fresh, tn.perturb, model, low),
        "perturb ensemble.json --given Gene1=-1": partial(fresh, tn.perturb, ensemble, low),
        "perturb model.json --given Gene1=-1 --plot effect.png": lambda: tn.plot(
            tn.perturb(model, low), "effect.png"
        ),
        "sweep model.json Gene1": partial(fresh, tn.sweep, model, "Gene1"),
        "screen model.json": partial(fresh, tn.screen, model),
        "predict model.json data.csv --target Gene1": partial(
            tn.predict, model, data, target="Gene1"
        ),
        "heldout model.json data.csv": partial(tn.heldout, model, data),
        "sample model.json --samples 1000": partial(tn.sample, model, 1000),
        "recovery model.json --samples 200 --replicates 5": partial(
            tn.recovery, model, 200, replicates=5
        ),
        "compare model.json truth.json": partial(tn.compare, model, "truth.json"),
        "convert model.json model.net": partial(tn.convert, "model.json", "model.net"),
        "edges model.json --plot tree.png --kind junction-tree": partial(tn.junction_tree, model),
        "report model.json -o report.html": partial(tn.report, model, "report.html"),
        f"genes --samples cohort/samples.tsv {cohort}": partial(
            tn.rank_genes, "cohort/samples.tsv", **COHORT
        ),
    }


def measured(scale):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        return [
            (line, seconds(work, 2), *process("-m", "traitnet", *shlex.split(line)))
            for line, work in jobs(scale).items()
        ]


def start_up():
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        tn.save(tn.learn(tn.simulate("cross").data), "model.json")
        for arguments in (
            '-c "import numba, pandas"',
            "-m traitnet --help",
            "-m traitnet perturb model.json --given Gene1=-1",
        ):
            yield (
                f"`python {arguments}`",
                min(process(*shlex.split(arguments))[0] for _ in range(5)),
            )
        kept = dict(os.environ)
        os.environ |= {"NUMBA_CACHE_DIR": f"{folder}/numba", "MPLCONFIGDIR": f"{folder}/fonts"}
        for label in ("The very first `traitnet demo`", "The next one"):
            yield label, process("-m", "traitnet", "demo")[0]
        os.environ.clear()
        os.environ |= kept


def main():
    show("Start-up", ["Run", "Seconds"], start_up())
    header = [
        "Command",
        *(
            f"{what}{size}"
            for size in ("", ", 10x")
            for what in ("Function, s", "Command, s", "Peak MB")
        ),
    ]
    rows = (
        (f"`{line.split(' --samples cohort')[0].split(' --covariates')[0]}`", *usual, *large)
        for (line, *usual), (_, *large) in zip(measured(1), measured(10), strict=True)
    )
    show("Every command", header, rows)
