"""The order of the rows changes no result."""

import numpy as np
import pandas as pd
import pytest

import traitnet as tn
from traitnet.data.dataset import Dataset, Variable


@pytest.mark.parametrize("traits", [0, 2])
def test_individuals_are_ordered_as_a_plain_sort_of_their_values(traits):
    random = np.random.default_rng(traits)
    values = random.choice([0.5, -1.0, np.nan], (traits, 300))
    codes = random.integers(-1, 2, (6, 300), dtype=np.int8)
    variables = [Variable(f"t{i}") for i in range(traits)]
    variables += [Variable(f"m{i}", states=("A", "B")) for i in range(6)]
    data = Dataset(tuple(variables), (*values, *codes), tuple(map(str, range(300))))
    rows = np.vstack([np.nan_to_num(values, nan=9), codes]).T.tolist()
    expected = sorted(range(300), key=rows.__getitem__)

    assert data.individual_order().tolist() == expected
    assert data.keep(random.permutation(traits + 6)).individual_order().tolist() == expected
    assert data.sorted().samples == tuple(map(str, expected))
    shuffled = data.take(random.permutation(300))
    np.testing.assert_array_equal(shuffled.sorted().matrix(), data.sorted().matrix())


def study(blank):
    random = np.random.default_rng(1)
    markers = random.integers(2, size=(3, 120))
    liver = markers[0] + random.normal(size=120)
    weight = liver + markers[1] + random.normal(size=120)
    frame = pd.DataFrame({f"m{i}": np.array(["AA", "BB"])[m] for i, m in enumerate(markers)})
    frame = frame.assign(liver=liver, weight=weight, ill=(weight > 1.5 * random.normal(size=120)))
    frame["ill"] = frame["ill"].map({True: "case", False: "control"})
    return frame.mask(random.random(frame.shape) < blank)


@pytest.mark.parametrize(
    ("blank", "options"),
    [
        (0, {"bootstrap": 10, "prevalence": 0.3}),
        (0, {"method": "mcmc", "members": 20}),
        (0.2, {"bootstrap": 10}),
    ],
)
def test_row_order_changes_no_model(blank, options):
    frame, roles = study(blank), {"genotypes": "m*", "outcome": "ill"}
    frames = frame, frame.sample(frac=1, random_state=0).reset_index(drop=True)
    learned = [tn.learn(rows, **roles, **options) for rows in frames]
    pd.testing.assert_frame_equal(*map(tn.edges, learned), check_exact=True)
    fitted = [tn.fit(rows, structure=learned[0].edges, **roles) for rows in frames]
    pd.testing.assert_frame_equal(*map(tn.edges, fitted), check_exact=True)
