"""Learning from data with many gaps: nothing real is lost, and nothing is made up."""

import zipfile

import numpy as np
import pandas as pd
import pytest

import traitnet as tn
from traitnet.learning.parameters import expectation_maximisation


def lines(random, count=200, markers=12, recombination=0.5):
    """Inbred lines: their genotypes as 0 or 1, and as a table of calls."""
    flips = random.random((markers, count)) < np.c_[[0.5] + [recombination] * (markers - 1)]
    codes = flips.cumsum(axis=0) % 2
    return codes, pd.DataFrame({f"m{i}": np.array(["AA", "BB"])[c] for i, c in enumerate(codes)})


def parents(network, child):
    return {parent for parent, other in network.edges if other == child}


def links(network):
    return set(map(frozenset, network.edges))


def few(values, count=25):
    return pd.Series(values).where(np.arange(len(values)) < count)


@pytest.mark.parametrize(
    "options", [{}, {"local": "full"}, {"method": "hc"}, {"score": "bge"}, {"discretise": 2}]
)
def test_a_trait_measured_in_few_lines_keeps_its_qtl(options):
    for seed in range(3 if options else 10):
        random = np.random.default_rng(seed)
        codes, frame = lines(random)
        frame["y"] = few(6 * codes[7] + random.normal(size=200))
        assert "m7" in parents(tn.learn(frame, genotypes="m*", seed=seed, **options), "y")


@pytest.mark.parametrize("measured", [30, 120])
def test_lines_without_the_trait_change_neither_its_parents_nor_their_effects(measured):
    sizes = set()
    for seed in range(6):
        random = np.random.default_rng(seed)
        codes, frame = lines(random)
        # Effects on both sides of what can be found.
        signal = (codes[2] + 0.7 * codes[5]) * 10 / measured**0.5
        frame["y"] = few(signal + random.normal(size=200), measured)
        alone, padded = (
            tn.edges(tn.learn(rows, genotypes="m*")).query("to == 'y'").reset_index(drop=True)
            for rows in (frame[:measured], frame)
        )
        shown = ["from", "strength", "effect", "se"]
        pd.testing.assert_frame_equal(padded[shown], alone[shown], rtol=1e-4)
        sizes.add(len(alone))
    assert len(sizes) > 1


@pytest.mark.parametrize("sparse", ["m7", "liver", "weight"])
def test_a_chain_is_found_whichever_link_is_seldom_measured(sparse):
    right, chain = 0, {frozenset(["m7", "liver"]), frozenset(["liver", "weight"])}
    for seed in range(5):
        random = np.random.default_rng(seed)
        codes, frame = lines(random, 600, 8)
        frame["liver"] = 3 * codes[7] + random.normal(size=600)
        frame["weight"] = frame["liver"] + random.normal(size=600)
        frame[sparse] = few(frame[sparse], 120)
        found = links(tn.learn(frame, genotypes="m*", seed=seed))
        assert chain <= found
        right += found == chain
    assert right >= 3


@pytest.mark.parametrize("options", [{"bootstrap": 100}, {"method": "mcmc", "members": 100}])
def test_support_is_shared_by_markers_that_the_measured_lines_cannot_tell_apart(options):
    random = np.random.default_rng(0)
    codes, frame = lines(random)
    frame.loc[:24, "m3"] = frame.loc[:24, "m7"]
    frame["y"] = few(6 * codes[7] + random.normal(size=200))
    members = tn.learn(frame, genotypes="m*", **options).ensemble.members
    chosen = [parents(member, "y") & {"m3", "m7"} for member in members]
    assert all(len(markers) == 1 for markers in chosen)
    assert 30 < chosen.count({"m7"}) < 70


def likeliest_slope(x, y):
    """Of y on x. With gaps in x alone, the likelihood factors the other way (Anderson 1957)."""
    both = ~np.isnan(x + y)
    if np.isnan(y).any():
        return np.polyfit(x[both], y[both], 1)[0]
    back = np.polyfit(y[both], x[both], 1)
    left = np.var(x[both] - np.polyval(back, y[both]))
    return back[0] * y.var() / (left + back[0] ** 2 * y.var())


@pytest.mark.parametrize(("sparse", "measured"), [("y", 50), ("x", 160), ("x", 60)])
def test_the_members_effects_vary_as_in_a_bootstrap_of_the_observed_values(sparse, measured):
    ratios = []
    for seed in range(5):
        random = np.random.default_rng(seed)
        frame = pd.DataFrame({"x": random.normal(size=400)})
        frame["y"] = 0.6 * frame["x"] + random.normal(size=400)
        frame[sparse] = few(frame[sparse], measured)
        members = tn.learn(frame, require="x->y", bootstrap=100, seed=seed).ensemble.members
        resamples = frame.to_numpy()[random.integers(400, size=(200, 400))]
        expected = np.std([likeliest_slope(*rows.T) for rows in resamples])
        ratios.append(np.std([m.nodes[1].coefficients[0, 0] for m in members]) / expected)
    assert np.mean(ratios) == pytest.approx(1, abs=0.2)


def noise(seed, gaps):
    random = np.random.default_rng(seed)
    frame = lines(random)[1].join(pd.DataFrame(random.normal(size=(200, 16))).add_prefix("t"))
    if gaps != "blocks":
        return frame.mask(random.random(frame.shape) < gaps)
    for block, measured in enumerate((12, 25, 50, 100)):
        frame.iloc[random.permutation(200)[measured:], 12 + 4 * block : 16 + 4 * block] = np.nan
    return frame


@pytest.mark.parametrize("gaps", ["blocks", 0.35, 0.8])
def test_gaps_in_noise_make_no_edges(gaps):
    found = [tn.learn(noise(seed, gaps), genotypes="m*") for seed in range(8)]
    assert np.mean([len(network.edges) for network in found]) < 1  # of 378; 0.3 without gaps


def test_tests_of_independence_keep_their_level_with_gaps():
    found = [tn.learn(noise(seed, 0.35), genotypes="m*", method="pc") for seed in range(3)]
    assert np.mean([len(network.edges) for network in found]) < 1.5 * 0.01 * 28 * 27 / 2


def test_traits_never_measured_together_are_not_linked():
    random = np.random.default_rng(0)
    codes, frame = lines(random)
    a, b = 4 * codes[7] + random.normal(size=(2, 200))
    frame = frame.assign(a=few(a, 100), b=pd.Series(b)[100:])
    network = tn.learn(frame, genotypes="m*")
    assert parents(network, "a") == parents(network, "b") == {"m7"}


@pytest.mark.parametrize("sampled", [False, True])
def test_em_undoes_the_choice_of_whom_to_measure(sampled, monkeypatch):
    if sampled:
        monkeypatch.setattr(expectation_maximisation, "_EXACT_WORK", 0)
    random = np.random.default_rng(0)
    x = random.normal(size=1000)
    y = 0.4 * x + random.normal(size=1000)
    kept = np.abs(y - 0.5) < 0.9
    kept &= random.random(1000) < 0.3
    frame = pd.DataFrame({"x": np.where(kept, x, np.nan), "y": y})
    slope = likeliest_slope(*frame.to_numpy().T)
    network = tn.fit(frame, structure=[("x", "y")])
    assert tn.edges(network)["effect"].item() == pytest.approx(slope, rel=0.25 if sampled else 0.02)


def test_a_bxd_trait_of_24_lines_has_its_qtl_under_every_seed(reference):
    with zipfile.ZipFile(reference / "data/qtl2-populations/bxd.zip") as archive:
        calls, traits = (
            pd.read_csv(archive.open(f"bxd_{part}.csv"), comment="#", index_col=0)
            for part in ("geno", "pheno")
        )
    markers = [*calls.index[::300], "rs13476386"]
    frame = calls.loc[markers].T.where(lambda cells: cells.isin(["B", "D"]))
    frame["y"] = traits["10014"]
    for seed in range(4):
        table = tn.edges(tn.learn(frame, genotypes=markers, seed=seed, bootstrap=20))
        assert table.query("to == 'y'")["from"].tolist() == ["rs13476386"]
        assert table.query("to == 'y'")["support"].item() > 0.85
