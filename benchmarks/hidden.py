"""Interventions where some causes were not measured, beside the model without hidden causes."""

import numpy as np
import pandas as pd
from harness import REFERENCE, SEED, seconds, show, tool

import traitnet as tn

SCENARIOS = "clean", "hub", "hidden", "hidden_hub", "hidden_noisy", "hidden_small", "hidden_wide"


def factors(network):
    return sum(cause.kind == "factor" for cause in network.hidden)


def claims():
    rough = tool("rough_studies")
    for name in SCENARIOS:
        runs = []
        for seed in range(SEED, SEED + 10):
            data, effects, _ = rough.simulate(rough.SCENARIOS[name], seed)
            networks = [tn.learn(data, hidden=hidden) for hidden in (None, 0)]
            screens = (tn.screen(x, intervene=True, sources="t*", threads=1) for x in networks)
            scores = [rough.score(data, effects, screen.table) for screen in screens]
            runs.append([*(x[k] for x in scores for k in ("false", "power")), factors(networks[0])])
        yield name, *np.mean(runs, axis=0)


def coverage(sources=6, resamples=100):
    """Of the claims about a few traits in each study, how many intervals hold the true effect."""
    rough, covered, real = tool("rough_studies"), [], []
    for seed in range(SEED, SEED + 10):
        data, effects, _ = rough.simulate(rough.SCENARIOS["hidden"], seed)
        network, traits = tn.learn(data, bootstrap=resamples, threads=1), data[effects.index]
        causes = sorted({parent for parent, _ in network.edges} & set(effects.index))
        for source in causes[:sources]:
            step = traits[source].std()
            table = tn.perturb(network, do={source: traits[source].mean() + step}).table
            table = table.set_index("node").loc[effects.index.drop(source)]
            low, high = (table[end] - table["before"] for end in ("do_low", "do_high"))
            claimed = table[(low > rough.CLAIM) | (high < -rough.CLAIM)]
            truth = effects.loc[source, claimed.index] * step
            covered += truth.between(claimed["change_low"], claimed["change_high"]).tolist()
            real += (truth.abs() > 1e-9).tolist()
    yield len(covered), 100 * np.mean(covered), 100 * np.mean(np.array(covered)[real])


def real_studies():
    folder = REFERENCE / "data"
    yield "kidney", pd.read_csv(folder / "kidney/kidney.csv"), "Qchr*"
    yield "liver", pd.read_csv(folder / "mouse-liver-hdl/hdl.csv"), "c[0-9]*"
    files = [folder / f"yeast-brem-eqtl/{x}.tsv.gz" for x in ("genotypes", "expression")]
    yeast = tn.select(*files, target="LEU2", size=100, hidden=0).to_frame()
    yield "100 yeast traits", yeast, "chr*"


def cross_validation(folds=5):
    for name, frame, markers in real_studies():
        fold = np.random.default_rng(SEED).permutation(len(frame)) % folds
        totals = []
        for hidden in (None, 0):
            fits = [
                tn.learn(frame[fold != k], genotypes=markers, hidden=hidden) for k in range(folds)
            ]
            tables = (tn.heldout(fit, frame[fold == k]) for k, fit in enumerate(fits))
            totals.append(pd.concat(tables)["log_likelihood"].mean())
        yield name, *totals, factors(tn.learn(frame, genotypes=markers))


def times():
    rough = tool("rough_studies")
    large = rough.Scenario(traits=1000, chromosomes=20, factors=6)
    jobs = [(name, rough.SCENARIOS[name], 0) for name in ("clean", "hidden", "hidden_wide")]
    jobs += [(f"{name}, 100 resamples", scenario, 100) for name, scenario, _ in jobs[:2]]
    for name, scenario, resamples in [*jobs, ("1,000 traits", large, 0)]:
        data = tn.read(rough.simulate(scenario, SEED)[0])
        ours, plain = (
            seconds(lambda: tn.learn(data, hidden=hidden, bootstrap=resamples, threads=1), 3)  # noqa: B023
            for hidden in (None, 0)
        )
        yield name, ours, plain, ours / plain


def main():
    header = ["Study", "False", "Power", "False, `--hidden 0`", "Power, `--hidden 0`", "Factors"]
    show("Claims", header, claims())
    show("Intervals", ["Claims", "Covered, %", "Of the true ones, %"], coverage())
    show("Held out", ["Data", "Default", "`--hidden 0`", "Factors"], cross_validation())
    show("Time", ["Study", "Default, s", "`--hidden 0`, s", "Ratio"], times())
