"""Lines measured many times."""

import numpy as np
import pandas as pd
import pytest

import traitnet as tn


@pytest.fixture
def plots():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"line": [f"L{i:02d}" for i in range(20)] * 3})
    table["site"] = np.repeat(["north", "south", "west"], 20)
    table["height"] = 50 + random.standard_normal(60) + 10 * (table["site"] == "west")
    table["m1"] = np.tile(random.choice(["AA", "BB"], 20), 3)
    return table[:52]


def test_means_allow_for_an_unbalanced_covariate(plots):
    data = tn.read(plots, covariates="site").to_frame()
    sites = pd.get_dummies(plots["site"], dtype=float)
    design = pd.get_dummies(plots["line"], dtype=float).join(sites - sites.mean())
    expected = np.linalg.lstsq(design, plots["height"])[0][:20]
    assert list(data.columns) == ["height", "m1"]
    assert data["height"].tolist() == pytest.approx(expected.tolist())


def test_missing_values_stay_out_of_the_means(plots):
    plots = plots.drop(columns="site")
    plots.loc[[0, 1, 21, 41], "height"] = -9
    heights = tn.read(plots, missing="-9").to_frame()["height"]
    assert heights["L00"] == pytest.approx(plots["height"][[20, 40]].mean())
    assert np.isnan(heights["L01"])


def test_lines_join_in_either_order(plots):
    calls, heights = plots[["line", "m1"]][2:20][::-1], plots[["line", "height"]]
    for tables in ((calls, heights), (heights, calls)):
        data = tn.read(*tables).to_frame().sort_index()
        assert data["m1"].tolist() == plots["m1"][2:20].tolist()
        assert data["height"].tolist() == pytest.approx(
            heights.groupby("line")["height"].mean()[2:].tolist()
        )


def test_what_cannot_be_averaged_is_refused(plots):
    with pytest.raises(tn.InputError, match="differ in site, which is discrete"):
        tn.read(plots)
    with pytest.raises(tn.InputError, match="cannot be paired"):
        tn.read(plots[["line", "height"]], plots[["line", "m1"]])
    plots.loc[0, "m1"] = "AB"
    with pytest.raises(tn.InputError, match="L00 differ at the marker m1"):
        tn.read(plots, covariates="site")


def test_numbers_are_lines_only_on_request(plots):
    table = plots[["height"]].assign(entry=plots.index % 20 + 40)
    with pytest.raises(tn.InputError, match="entry is repeated"):
        tn.read(table)
    assert len(tn.read(table, id="entry")) == 20
