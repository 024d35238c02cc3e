"""In a small cohort too, a gene gains from each further case that is far out."""

import numpy as np
import pytest

import traitnet as tn


def ranked(status, values):
    return tn.rank_genes(tn.Cohort.from_arrays(status, expression=values))


@pytest.mark.parametrize(("cases", "controls"), [(15, 11), (14, 20), (20, 20)])
@pytest.mark.parametrize("seed", range(2))
def test_half_of_the_cases_count_for_more_than_a_third(cases, controls, seed):
    status = np.arange(cases + controls) < cases
    values, found = np.random.default_rng(seed).normal(size=(500, len(status))), []
    for share in (0.3, 0.5, 0.7, 1):
        lowered = values.copy()
        lowered[0, : round(share * cases)] -= 6
        lowered[0, -1] = np.nan
        table = ranked(status, lowered).table
        found.append(table.set_index("gene").loc["0", "pip"])
        assert share < 0.5 or table["gene"].iloc[0] == "0"
    assert np.diff(found).min() > -0.02
    assert found[1] > 2 * found[0] or found[0] > 0.5


def test_genes_with_two_levels_by_chance_are_not_called():
    random = np.random.default_rng(0)
    values = random.normal(size=(3000, 26))
    values[:100] += 6 * (random.random((100, 26)) < 0.3)
    assert ranked(np.arange(26) < 15, values).calls.empty
