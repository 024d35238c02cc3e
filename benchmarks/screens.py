"""Queries of ensembles beside the time to learn them, and screens of thousands of nodes."""

import json
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from harness import REFERENCE, SEED, process, seconds, show, tool

import traitnet as tn


def studies():
    def cross(**options):
        return tn.simulate("cross", **{"traits": 30, "seed": SEED} | options)[0].to_frame()

    frame = cross()
    yield "30 traits", frame
    yield "5% gaps", frame.mask(np.random.default_rng(SEED).random(frame.shape) < 0.05)
    yield "2 hidden factors", cross(hidden=2)
    genes = frame.filter(like="Gene").iloc[:, ::3]
    yield "10 of them log-normal", frame.assign(**np.exp(genes / genes.std()))
    yield "40 markers", cross(chromosomes=8, markers=5)
    yield "iron, 66 markers", REFERENCE / "data/qtl2-iron/iron.yaml"
    yield "listeria, 132 markers", REFERENCE / "data/rqtl-listeria/listeria.csv"
    yield "yeast, 50 discrete nodes", REFERENCE / "data/yeast-38-genes/yeast.csv"


def finding(network, *places):
    """Nodes at their values in one draw."""
    draw = tn.sample(network, samples=1, seed=SEED).to_frame().iloc[0]
    return draw[[network.nodes[place].name for place in places]].to_dict()


def compile_for(network, folder):
    tn.perturb(network, finding(network, -1))
    tn.report(network, folder / "report.html", threads=1)


def ensembles(folder):
    path = folder / "ensemble.json"
    for name, frame in studies():
        compile_for(tn.learn(frame, bootstrap=3, threads=1), folder)
        start = time.process_time()
        tn.save(tn.learn(frame, bootstrap=500, threads=1), path)
        learning, loading = time.process_time() - start, seconds(partial(tn.load, path), 1)
        first, later = (finding(tn.load(path), place) for place in (-1, -2))
        # The first question to a model also stacks its members.
        observed, set_ = (
            seconds(partial(tn.perturb, network, **{kind: first}), 1)
            for kind in ("given", "do")
            for network in [tn.load(path)]
        )
        network = tn.load(path)
        screens = [
            seconds(partial(tn.screen, network, intervene=intervene, threads=1), 1)
            for intervene in (False, True)
        ]
        again = seconds(partial(tn.perturb, network, later), 1)
        six = seconds(partial(tn.perturb, network, finding(network, *range(-6, 0))), 1)
        report = seconds(partial(tn.report, tn.load(path), folder / "report.html", threads=1), 1)
        yield name, learning, loading, observed, set_, again, six, *screens, report


def large_screens(folder):
    path = folder / "large.json"
    for snps, traits in ((200, 1000), (400, 1600)):
        model = tool("make_network").make_network(snps, traits, SEED, recombination=0.1)
        path.write_text(json.dumps(model))
        for flags in ([], ["--intervene"]):

            def summary(threads, intervene=bool(flags)):
                return tn.screen(path, intervene=intervene, threads=threads).summary

            tn.screen(path, sources="X9*", intervene=bool(flags))  # compiles
            one, two = (seconds(partial(summary, n), 1, time.perf_counter) for n in (1, 2))
            command = process("-m", "traitnet", "screen", path, "--summary", "--threads=1", *flags)
            yield f"{snps + traits:,}", "set" if flags else "observed", one, one / two, *command


def main():
    tn.screen(tn.learn(tn.simulate("cross", chromosomes=8, markers=5)[0], bootstrap=50))  # compiles
    with tempfile.TemporaryDirectory() as folder:
        header = ["Cross", "`learn`", "`load`", "First `given`", "First `do`", "Later `given`"]
        header += ["Six `given`", "`screen`", "`--intervene`", "`report`"]
        show("Seconds, with 500 resamples", header, ensembles(Path(folder)))
        header = ["Nodes", "Each is", "Elapsed, s", "Gain of two threads", "Command, CPU s", "MB"]
        show("Whole screens of additive networks", header, large_screens(Path(folder)))
