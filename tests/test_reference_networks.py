"""Standard networks, against the answers of pyAgrum, BayesNetBP and brute force."""

import json

import numpy as np
import pytest
from twins import assert_same_beliefs, beliefs_in

import traitnet as tn

QUICK = """alarm andes arth150 asia chest_clinic ecoli70 emission golf hailfinder healthcare hepar2
linked_loop liver magic-irri magic-niab mixed_parents pigs random_5_20_additive random_5_20_full
random_6_20_linked random_8_50_additive random_8_50_full random_10_75_full random_12_100_full
sangiovese waste_incinerator win95pts""".split()  # noqa: SIM905
SLOW = [pytest.param(name, marks=pytest.mark.slow) for name in ("link", "mehra", "munin1")]


@pytest.mark.parametrize("name", [*QUICK, *SLOW])
def test_every_marginal_matches(reference, name):
    expected = json.loads((reference / f"networks/expected/{name}.json").read_text())
    network = tn.load(reference / "networks" / expected["network"])
    for case in expected["cases"]:
        effect = tn.perturb(network, case["evidence"], memory="4GB" if name == "munin1" else "1GB")
        wanted = {
            node: [belief[key] for key in network[node].states or ("mean", "variance")]
            for node, belief in case["posterior"].items()
        }
        assert_same_beliefs(beliefs_in(effect.table), wanted)
        if "log_evidence" in case:
            assert effect.log_evidence == pytest.approx(case["log_evidence"], rel=1e-9, abs=1e-9)


def test_divergences_along_a_sweep_match_bayesnetbp(reference):
    expected = json.loads((reference / "networks/expected/liver_divergence.json").read_text())
    network = tn.load(reference / "networks/liver.json")
    for point, value in enumerate(expected["values"]):
        table = tn.perturb(network, {"Nr1i3": value}).table
        for node, curve in expected["divergence"].items():
            jsi = table.loc[table["node"] == node, "jsi"].to_numpy()
            found = np.abs(jsi).sum() if network[node].states else jsi[0]
            assert found == pytest.approx(curve[point], abs=1e-9), node
