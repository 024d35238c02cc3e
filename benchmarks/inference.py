"""Queries beside BayesNetBP and pyAgrum, and on networks of 1,200 nodes."""

import json
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import REFERENCE, SEED, cell, peer, seconds, show, tool

import traitnet as tn
from traitnet.experiments.sweep import levels
from traitnet.inference.engine import Budget, Engine
from traitnet.inference.evidence import Evidence
from traitnet.inference.exact.elimination import best_elimination

NETWORKS = REFERENCE / "networks"


def unplanned(network, work, repeats=3):
    """The time of a query whose pattern of evidence is new to a network that has its prior."""

    def query():
        Engine.of(network).forget_plans()
        best_elimination.cache_clear()
        return work().table

    return seconds(query, repeats)


def beside_bayesnetbp():
    for name, trait, repeats in (
        ("liver", "Nr1i3", 3),
        ("random_8_50_full", "X50", 3),
        ("random_12_100_full", "X100", 1),
    ):
        network = tn.load(NETWORKS / f"{name}.json")
        theirs = peer("bayesnetbp_query.R", NETWORKS / f"{name}.json", trait, repeats)
        if name == "liver":
            jobs = [
                ("one finding", 1, unplanned(network, partial(tn.perturb, network, {trait: 1.0}))),
                (
                    "21 x 21 grid",
                    441,
                    unplanned(network, partial(tn.sweep, network, trait, "Neu1")),
                ),
            ]
        else:
            traits = [node.name for node in network.nodes if not node.states]
            times = [unplanned(network, partial(tn.sweep, network, own)) for own in traits]
            jobs = [
                ("sweep, median trait", 21, np.median(times)),
                ("sweep, slowest trait", 21, max(times)),
            ]
        for job, points, ours in jobs:
            total = theirs and theirs["seconds_per_finding"] * points
            yield f"{name}, {job}", ours * 1000, total and total * 1000, total and total / ours


def beside_pyagrum():
    for name in ("alarm", "hepar2", "andes", "pigs"):
        expected = json.loads((NETWORKS / f"expected/{name}.json").read_text())
        network = tn.load(NETWORKS / expected["network"])
        theirs = peer("pyagrum_query.py", NETWORKS / f"expected/{name}.json")
        people, ratios = tn.sample(network, 1000, seed=SEED).to_frame(), []
        for case in expected["cases"][1:]:
            given, target = case["evidence"], next(iter(case["posterior"]))
            one = seconds(lambda: tn.perturb(network, given).table)  # noqa: B023
            many = seconds(partial(tn.predict, network, people[list(given)], target=target), 2)
            new = unplanned(network, partial(tn.perturb, network, given), 5)  # as the peer has
            times = one, many / 1000, new
            ratios.append([one * 1000, many, *(theirs[case["name"]] / t for t in times if theirs)])
        yield name, *(f"{cell(min(own))} to {cell(max(own))}" for own in zip(*ratios, strict=True))


def first_query(network, given):
    return tn.perturb(tn.Network(network.nodes), given).table


def made_network(snps, traits, effects, recombination):
    model = tool("make_network").make_network(
        snps, traits, SEED, effects, recombination=recombination
    )
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "m.json").write_text(json.dumps(model))
        return tn.load(Path(folder, "m.json"))


def large_networks():
    for effects in ("additive", "full"):
        for recombination in (0.5, 0.1):
            network = made_network(200, 1000, effects, recombination)
            deepest = max(range(1200), key=lambda node: network.graph.lineages[node].bit_count())
            findings = [
                {network.nodes[deepest].name: 3.0},
                {"Q100": "AA"},
                *({f"X{i}": 2.0} for i in (1, 500, 1000)),
            ]
            slowest = max(seconds(partial(first_query, network, given), 2) for given in findings)
            start = time.process_time()
            table = tn.screen(network, threads=1).table
            yield (
                f"{effects}, {'linked' if recombination < 0.5 else 'unlinked'}",
                slowest,
                time.process_time() - start,
                len(table),
                "yes" if "se_after" in table else "no",
            )


def summaries():
    for snps, recombination in ((200, 0.5), (200, 0.1), (400, 0.1), (500, 0.02)):
        network = made_network(snps, 2000 - snps, "additive", recombination)
        start = time.process_time()
        tn.screen(network, threads=1).summary  # noqa: B018
        yield snps, recombination, time.process_time() - start


def integral_beside_tables():
    """A sweep to 6 SDs of a trait with 10 SNP ancestors, for the beliefs of all the SNPs."""
    network, snps = made_network(30, 300, "additive", 0.5), (1 << 30) - 1
    engine, lineages = Engine.of(network), network.graph.lineages
    node = next(i for i, lineage in enumerate(lineages) if (lineage & snps).bit_count() == 10)
    evidence = Evidence((node,), levels(network, node, 6, 21, Budget())[None])
    jobs = [partial(engine.infer, evidence, Budget(integrate=way), snps) for way in (True, False)]
    integral, tables = (job().moments for job in jobs)
    yield *(1000 * seconds(job, 3) for job in jobs), np.abs(integral - tables).max()


def cohort(people=5000):
    """30 traits, each with up to three parents. Every third is yes/no or has three grades."""
    random, columns, edges = np.random.default_rng(SEED), {}, []
    for i in range(30):
        name, liability = f"{'XXO'[i % 3]}{i}", random.standard_normal(people)
        for parent in random.permutation(list(columns))[: random.integers(1, 4)].tolist():
            slope = random.choice([-1, 1]) * random.uniform(0.3, 0.6)
            liability += slope * (columns[parent] - columns[parent].mean()) / columns[parent].std()
            edges.append((parent, name))
        cuts = [0.8] if i % 2 else [-0.3, 0.9]
        columns[name] = np.digitize(liability, cuts) if name[0] == "O" else liability
    return pd.DataFrame(columns), edges


def ordered_networks():
    frame, edges = cohort()
    gaps = frame.mask(np.random.default_rng(SEED).random(frame.shape) < 0.1)[:1000]
    for kind in ("ordered", "continuous"):
        network = tn.fit(frame, edges, as_is="X*", **{kind: "O*"})
        tn.perturb(network, {"X28": 1})
        prior = seconds(partial(first_query, network, {}), 3)
        jobs = [partial(tn.perturb, network, {name: 1}) for name in frame]
        times = [unplanned(network, job) for job in jobs]
        errors = max(np.max(job().table.dropna(subset="state").get("se_after", 0)) for job in jobs)
        row = seconds(partial(tn.predict, network, gaps, target="O14"), 2) / len(gaps)
        yield kind, *(1000 * t for t in (prior, np.median(times), max(times), row)), errors


def ordered_contrast():
    baseline = "sex,age,race,education,smokeintensity,smokeyrs,exercise,active,wt71"
    roles = {"covariates": baseline, "ordered": "qsmk", "outcome": "death"}
    path, tiers = REFERENCE / "data/nhefs/nhefs.csv", ["qsmk", "wt82_71,death"]
    network = tn.learn(path, tier=tiers, bootstrap=500, **roles)
    yield (
        "nhefs, 500 members",
        seconds(partial(tn.perturb, network, do="qsmk=1", versus="qsmk=0"), 1),
    )


def show_ordered():
    header = ["10 of 30 traits", "Prior, ms", "Median finding, ms", "Slowest, ms"]
    show("Ordered traits", [*header, "`predict`, ms a row", "Largest error"], ordered_networks())
    show("A contrast", ["Ensemble", "Seconds"], ordered_contrast())


def main():
    tn.sweep(NETWORKS / "liver.json", "Nr1i3").table  # noqa: B018
    show("Beside BayesNetBP", ["Job", "Ours, ms", "Peer, ms", "Ratio"], beside_bayesnetbp())
    header = [
        "Network",
        "One case, ms",
        "`predict`, ms a row",
        "Ratio, one case",
        "Ratio, a row",
        "Ratio, new pattern",
    ]
    show("Beside pyAgrum", header, beside_pyagrum())
    header = ["200 SNPs, 1,000 traits", "Slowest first finding, s", "Whole screen, s", "Rows"]
    show("Large networks", [*header, "Sampled"], large_networks())
    show("A screen's summary on 2,000 nodes", ["SNPs", "Recombination", "Seconds"], summaries())
    header = ["Integral, ms", "Tables, ms", "Largest difference"]
    show("One additive finding on 10 SNPs, 21 values", header, integral_beside_tables())
    show_ordered()
