"""Every command and its function, on a usual input and on one ten times the size.

Commands that read a study are timed again with a twentieth of its cells emptied.
"""

import os
import shlex
import tempfile
from contextlib import chdir
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from harness import SEED, process, seconds, show

import traitnet as tn

GAPS = 0.05
# So that the whole takes minutes, the larger ensemble has fewer members and screens fewer sources.
MEMBERS = {1: 100, 10: 10}
SOURCES = {1: "*", 10: "Gene1?"}
COHORT = {
    "variants": "cohort/variants.vcf.gz",
    "annotations": "cohort/annotations.tsv",
    "expression": "cohort/expression.tsv",
}
PANEL = {"outcome": "disease", "covariates": "age,sex"}
CLINIC = {"outcome": "chd", "covariates": "age,sex", "ordered": "smoking,diabetes,treated"}


def flags(options):
    return " ".join(f"--{name} {value}" for name, value in options.items())


def simulate(scale):
    """Crosses grow in their variables, and studies of people in their individuals or genes."""
    tn.simulate("cross", ".", traits=30 * scale, chromosomes=5 * scale, seed=SEED)
    tn.simulate("cross", "batch", traits=15 * scale, chromosomes=2 * scale, hidden=1, seed=SEED)
    tn.simulate("cross", "wide", traits=30 * scale, chromosomes=20, markers=25, seed=SEED)
    tn.simulate("panel", "panel", samples=2000 * scale, seed=SEED)
    tn.simulate("clinic", "clinic", samples=2000 * scale, seed=SEED)
    tn.simulate("cohort", "cohort", genes=1000 * scale, seed=SEED)


def make_gaps():
    """In each study's table, but for the ids, the covariates and any rows of the map."""
    random = np.random.default_rng(SEED)
    for path in sorted(Path().rglob("data.csv")):
        table = pd.read_csv(path, dtype=str, keep_default_na=False)
        emptied = random.random(table.shape) < GAPS
        emptied[:, table.columns.isin(["id", "age", "sex"])] = emptied[table["id"] == ""] = False
        table.mask(emptied, "NA").to_csv(path, index=False)


def on_studies(scale):
    """The commands that read individuals' data, each with its function."""
    data, batch, wide = map(tn.read, ("data.csv", "batch/data.csv", "wide/data.csv"))
    panel, clinic = tn.read("panel/data.csv", **PANEL), tn.read("clinic/data.csv", **CLINIC)
    yield "inspect wide/data.csv", partial(tn.inspect, "wide/data.csv")
    yield "scan wide/data.csv -o scan.tsv", partial(tn.scan, wide)
    yield (
        "select wide/data.csv --target Gene1 -o small.csv",
        partial(tn.select, wide, target="Gene1"),
    )
    yield "mediate wide/data.csv -o pairs.tsv", partial(tn.mediate, wide)
    yield "learn data.csv -o model.json", partial(tn.learn, data)
    yield (
        f"learn data.csv --bootstrap {MEMBERS[scale]} -o ensemble.json",
        partial(tn.learn, data, bootstrap=MEMBERS[scale]),
    )
    yield "learn batch/data.csv -o batch.json", partial(tn.learn, batch)
    yield f"learn panel/data.csv {flags(PANEL)}", partial(tn.learn, panel)
    yield f"learn clinic/data.csv {flags(CLINIC)} -o clinic.json", partial(tn.learn, clinic)
    yield "fit data.csv --structure edges.csv", partial(tn.fit, data, "edges.csv")
    model = tn.load("model.json")
    yield (
        "predict model.json data.csv --target Gene1",
        partial(fresh, tn.predict, model, data, target="Gene1"),
    )
    yield "heldout model.json data.csv", partial(fresh, tn.heldout, model, data)


def on_results(scale):
    """The other commands, on what those of `on_studies` have saved."""
    model, ensemble, batch, clinic = (
        tn.load(f"{name}.json") for name in ("model", "ensemble", "batch", "clinic")
    )
    low, study = {"Gene1": -1}, ["scan.tsv", "pairs.tsv", "model.json"]
    yield (
        f"simulate cross new --traits {30 * scale}",
        partial(tn.simulate, "cross", traits=30 * scale),
    )
    yield "edges ensemble.json", partial(tn.edges, ensemble)
    yield "edges model.json --plot tree.png --kind junction-tree", partial(tn.junction_tree, model)
    yield "hidden batch.json", partial(tn.hidden, batch)
    for name, network in ("model", model), ("ensemble", ensemble):
        yield f"perturb {name}.json --given Gene1=-1", partial(fresh, tn.perturb, network, low)
    yield "screen model.json", partial(fresh, tn.screen, model)
    yield (
        f"screen ensemble.json --sources '{SOURCES[scale]}'",
        partial(fresh, tn.screen, ensemble, sources=SOURCES[scale]),
    )
    yield (
        "perturb model.json --given Gene1=-1 --plot effect.png",
        lambda: tn.plot(tn.perturb(model, low), "effect.png"),
    )
    yield (
        "perturb clinic.json --do smoking=current --versus smoking=never",
        partial(fresh, tn.perturb, clinic, do={"smoking": "current"}, versus={"smoking": "never"}),
    )
    yield "sweep model.json Gene1", partial(fresh, tn.sweep, model, "Gene1")
    yield "sample model.json --samples 1000", partial(tn.sample, model, 1000)
    yield (
        "recovery model.json --samples 200 --replicates 5",
        partial(tn.recovery, model, 200, replicates=5),
    )
    yield "compare model.json truth.json", partial(tn.compare, model, "truth.json")
    yield "convert model.json model.net", partial(tn.convert, "model.json", "model.net")
    yield f"report {' '.join(study)} -o study.html", partial(tn.report, study, "study.html")
    yield (
        f"genes --samples cohort/samples.tsv {flags(COHORT)}",
        partial(tn.rank_genes, "cohort/samples.tsv", **COHORT),
    )


def fresh(work, network, *arguments, **options):
    """Without the plans, the prior and the stacks that an earlier query left."""
    ensemble = network.ensemble and replace(network.ensemble)
    found = work(replace(network, ensemble=ensemble), *arguments, **options)
    return getattr(found, "table", found)  # some tables are made only when asked for


def measured(jobs):
    """A spare run keeps compiling out of the figures: each size may take paths of its own."""
    for line, work in jobs:
        label = line.split(" --samples cohort")[0].replace(" --covariates age,sex", "")
        work()
        yield f"`{label}`", seconds(work, 1), *process("-m", "traitnet", *shlex.split(line))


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
                min(process(*shlex.split(arguments))[0] for _ in range(3)),
            )
        kept = dict(os.environ)
        os.environ |= {"NUMBA_CACHE_DIR": f"{folder}/numba", "MPLCONFIGDIR": f"{folder}/fonts"}
        for label in ("The very first `traitnet demo`", "The next one"):
            yield label, process("-m", "traitnet", "demo")[0]
        os.environ.clear()
        os.environ |= kept


def main():
    header = ["Command", "Function, s", "Command, s", "Peak MB"]
    for size, scale in ("the usual size", 1), ("ten times the size", 10):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            simulate(scale)
            jobs = chain(on_studies(scale), on_results(scale))
            show(f"Every command, at {size}", header, measured(jobs))
            make_gaps()
            show(f"With gaps, at {size}", header, measured(on_studies(scale)))
    show("Start-up", ["Run", "Seconds"], start_up())
