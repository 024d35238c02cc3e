"""`learn` beside the fastest peer's search, at the quickest setting that scores as well."""

import subprocess
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import REFERENCE, RSCRIPT, SEED, peer, seconds, show, tool, workload
from ordered import random_network

import traitnet as tn
from traitnet._core.parallel import Workers
from traitnet.api.recipes import recipe_from
from traitnet.learning.structure import find_structure, problem_of

SETTINGS = [
    ("hc", 0),
    ("tabu", 0),
    ("hc", 1),
    ("hc", 3),
    *(("order", n) for n in (0, 2, 4, 20, 100, 500)),
]
DISCRETE_PEERS = [
    ("pybnesian_search.py", "hc"),
    ("bnlearn_search.R", "hc"),
    ("pyagrum_search.py", "hc"),
]
JOBS = {
    "apoe": (DISCRETE_PEERS, {}),
    "sim": (DISCRETE_PEERS, {}),
    "alarm": (DISCRETE_PEERS, {}),
    "eqtl": (DISCRETE_PEERS[:1], {"local": "full"}),
    "gauss200_d4": ([("flop_search.py", "bic2")], {"penalty": 2}),
    "gauss200_d8": ([("flop_search.py", "bic2")], {"penalty": 2}),
    "snp500": (DISCRETE_PEERS[:1], {}),
}


def dataset(frame):
    return tn.read(frame, discrete=list(frame.select_dtypes("integer")))


def search(data, **options):
    """The structure alone, as the peers' timers measure it."""
    recipe = recipe_from(options)
    workers = Workers(options.get("threads", 1))
    found = find_structure(problem_of(data.variables, data.matrix(), recipe), recipe, workers)
    return found.ensemble.dags(workers) if recipe.bootstrap else found.explanation.dag


def race(path, peers, options):
    """Seconds for our search, our whole `learn` and the fastest peer; our setting; the peer."""
    frame, evaluate = pd.read_csv(path), tool("evaluate")
    data, options = dataset(frame), {"score": "bic", "unconstrained": True, **options}
    results = filter(None, (peer(script, path, task) for script, task in peers))
    theirs = min(results, key=lambda result: result["seconds"], default=None)

    def bic(edges):
        return evaluate.Data(frame).bic(edges, options.get("penalty", 1))

    goal = bic(evaluate.extension(set(map(tuple, theirs["edges"])))) if theirs else -np.inf
    for method, restarts in SETTINGS:
        options |= {"method": method, "restarts": restarts}
        if bic(tn.learn(data, **options).edges) >= goal - 1e-6:
            break
    else:
        method = "none as good as " + method
    times = [seconds(partial(work, data, **options), 7) for work in (search, tn.learn)]
    return (
        *times,
        theirs["seconds"] if theirs else np.nan,
        f"{method} {restarts}",
        theirs["tool"] if theirs else "",
    )


def searches(folder):
    subprocess.run(
        f"{RSCRIPT} {REFERENCE}/tools/make_alarm.R {folder}",
        shell=True,
        check=False,
        capture_output=True,
    )
    for job, (peers, options) in JOBS.items():
        names = [
            name
            for name in tool("make_workloads").WORKLOADS
            if name == job or (job == "sim" and name.startswith(job))
        ]
        for name in names:
            workload(name, SEED)[0].to_csv(folder / f"{name}.csv", index=False)
        paths = [folder / f"{name}.csv" for name in names or [job]]
        if paths[0].exists():
            *times, settings, tools = zip(
                *(race(path, peers, options) for path in paths), strict=True
            )
            ours, whole, theirs = np.mean(times, axis=1) * 1000
            setting = settings[0] if len(settings) == 1 else "by set"
            yield job, setting, ours, whole, max(tools, key=tools.count), theirs, theirs / whole


def resamples(folder):
    apoe = dataset(pd.read_csv(folder / "apoe.csv")), {"score": "bic", "method": "hc"}
    eqtl = tn.read(workload("eqtl", SEED)[0], genotypes="snp*"), {}
    for name, count, (data, options), theirs in (
        ("apoe", 500, apoe, peer("bnlearn_search.R", folder / "apoe.csv", "boot", 500)),
        ("eqtl", 100, eqtl, None),
    ):
        for job, work in (("graphs", search), ("whole `learn`", tn.learn)):
            run = partial(work, data, bootstrap=count, **options)
            one, two = (seconds(partial(run, threads=n), 5, time.perf_counter) for n in (1, 2))
            yield f"{count} of {name}, {job}", one, theirs and theirs["seconds"] / one, one / two


def outcomes():
    """The same column as a probit outcome and as a continuous trait."""
    for samples in (2000, 20_000):
        frame = tn.simulate("panel", samples=samples, seed=SEED).data.to_frame()
        frame["disease"] = pd.factorize(frame["disease"], sort=True)[0]
        roles = {"genotypes": "snp*", "covariates": ["age", "sex"]}
        times = []
        for kind in ("outcome", "continuous"):
            data = tn.read(frame, **roles, **{kind: "disease"})
            network = tn.learn(data)
            trait = next(p for p, child in network.edges if child == "disease" and p != "age")
            jobs = partial(tn.learn, data, threads=1), partial(swept, network, trait)
            times.append([1000 * seconds(job, 9) for job in jobs])
        for job, (ours, plain) in zip(("`learn`", "`sweep`"), np.transpose(times), strict=True):
            yield f"{job}, {samples:,} people", ours, plain, ours / plain


def ordered_traits():
    """The same ten of 30 columns as ordered traits and as continuous ones, in 5,000 people."""
    frame, names, _ = random_network(SEED, nodes=30, ordered=10)
    for job, options in (("`learn`", {}), ("`learn --bootstrap 50`", {"bootstrap": 50})):
        studies = (tn.read(frame, **{kind: names}) for kind in ("ordered", "continuous"))
        runs = (partial(tn.learn, data, threads=1, **options) for data in studies)
        ours, plain = (1000 * seconds(run, 5) for run in runs)
        yield job, ours, plain, ours / plain


def swept(network, trait):
    network = replace(network)  # without the plans and the prior of earlier queries
    return tn.sweep(network, trait).table


def main():
    with tempfile.TemporaryDirectory() as folder:
        header = [
            "Data",
            "Method, restarts",
            "Search, ms",
            "Whole `learn`, ms",
            "Fastest peer",
            "Its search, ms",
            "Ratio to the whole `learn`",
        ]
        show("Structure search", header, searches(Path(folder)))
        show(
            "Resamples",
            ["Job", "One thread, s", "Ratio to bnlearn", "Gain from two threads"],
            resamples(Path(folder)),
        )
    show("Outcomes", ["Job", "As an outcome, ms", "As a trait, ms", "Ratio"], outcomes())
    show("Ordered traits", ["Job", "Ordered, ms", "Continuous, ms", "Ratio"], ordered_traits())
