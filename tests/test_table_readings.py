"""Cells and rows that can be read in two ways, and formats that say which is meant."""

import numpy as np
import pandas as pd
import pytest
from reading import assert_same, cells, read_text, variable, written

import traitnet as tn
from traitnet.data.gap_codes import gap_codes
from traitnet.io.tables.numbers import number_in


def people(count=200, seed=0):
    random = np.random.default_rng(seed)
    columns = {
        "z": random.normal(size=count).round(3),
        "age": random.integers(20, 80, count).astype(float),
        "triglycerides": random.lognormal(5, 0.5, count).round(),
        "grade": random.integers(1, 4, count).astype(float),
    }
    return pd.DataFrame(columns, index=pd.Index([f"s{i}" for i in range(count)], name="id"))


@pytest.mark.parametrize(
    ("name", "codes"),
    [
        ("z", [-9] * 4),
        ("z", [-8] * 4),
        ("z", [-999.9]),
        ("z", [77] * 3),
        ("age", [-1] * 3),
        ("age", [999]),
        ("age", [998, 999, 999]),
        ("age", [888] * 2),
        ("triglycerides", [-9]),
        ("triglycerides", [9999] * 2),
        ("grade", [9] * 5),
        ("grade", [-9] * 5),
    ],
)
def test_a_number_far_outside_the_rest_is_queried(name, codes):
    frame = people()
    frame.loc[frame.index[: len(codes)], name] = codes
    with pytest.raises(tn.InputError, match=rf"{name} holds {codes[-1]},.*missing={codes[-1]}"):
        tn.read(frame)
    assert cells(tn.read(frame, missing=codes), name).count(None) == len(codes)
    assert float(cells(tn.read(frame, not_missing=codes), name)[0]) == codes[0]


def test_floors_ceilings_outliers_and_counts_are_no_codes():
    random = np.random.default_rng(0)
    z = random.normal(size=200)
    columns = [np.minimum(100 * np.exp(z), 264), np.where(z < 0, 0, 9 + z), [-9.994, *z[1:]]]
    assert not gap_codes(np.array([*columns, random.choice([1, 2, 10], 200)]))
    means = random.lognormal(1, 2, (5000, 1))
    reads = random.negative_binomial(0.5, 0.5 / (0.5 + means), (5000, 60)).astype(np.float32)
    assert not gap_codes(reads)
    assert not gap_codes(np.log2(reads + 0.5))
    logs = np.log2(reads + 1)
    logs[random.random(logs.shape) < 0.01] = -9
    assert list(gap_codes(logs)) == [-9]


def test_new_individuals_are_checked_for_codes_too():
    from traitnet.io.study.read import read_for

    frame = people()
    model = tn.read(frame).variables
    frame.iloc[:3, 0] = -9
    with pytest.raises(tn.InputError, match="z holds -9"):
        read_for(model, frame)


@pytest.mark.parametrize(
    "rows",
    [
        {"Mittelwert": "mean"},
        {"Moyenne": "mean", "Écart type": "std", "Effectif": "count"},
        {"Min": "min", "Max": "max", "Avg": "mean"},
        {"": "mean"},
    ],
)
@pytest.mark.parametrize("ids", [True, False])
def test_rows_of_statistics_are_known_by_their_values(tmp_path, rows, ids):
    frame = people()
    summary = frame.agg(list(rows.values())).round(3).set_axis(list(rows))
    if not ids and "Min" in rows:  # without a label, the least may be an individual
        summary = summary[2:]
    content = pd.concat([frame, summary]).to_csv(index=ids, index_label="id")
    assert_same(read_text(tmp_path, content), read_text(tmp_path, frame.to_csv(index=ids)))


def test_an_individual_is_not_taken_for_a_summary():
    frame = people()
    frame.iloc[-1] = frame[:-1].mean()  # imputed
    assert len(tn.read(frame)) == 200
    for seed in range(100):
        frame = people(30, seed).sort_values("z").iloc[:, : 1 + seed % 4]
        assert len(tn.read(frame.reset_index(drop=True))) == 30
        assert len(tn.read(frame.rename(index={frame.index[-1]: "Max"}))) == 30


def test_whole_numbers_with_a_smooth_effect_are_quantities():
    random = np.random.default_rng(0)
    x = random.integers(1, 13, 3000)
    frame = pd.DataFrame({"x": x, "y": np.log(x) + random.normal(0, 0.3, 3000)})
    assert not variable(tn.read(frame, covariates="x"), "x").discrete
    frame["y"] += random.normal(size=13)[x]
    with pytest.raises(tn.InputError, match="y jumps from one to the next"):
        tn.read(frame, covariates="x")
    assert not variable(tn.read(frame, covariates="x", continuous="x"), "x").discrete
    for name, labels in {"AgeYears": False, "litter_size": False, "Plate No.": True}.items():
        data = tn.read(frame.rename(columns={"x": name}), covariates=name)
        assert variable(data, name).discrete == labels


def test_real_covariates_raise_no_alarm(reference):
    baseline = "sex,age,race,education,smokeintensity,smokeyrs,exercise,active,wt71,qsmk"
    data = tn.read(reference / "data/nhefs/nhefs.csv", covariates=baseline)
    quantities = [v.name for v in data.variables if not v.discrete]
    assert quantities == ["age", "smokeintensity", "smokeyrs", "wt71", "wt82_71"]


@pytest.mark.parametrize("column", ["12.5% 7% 100% 0 NA", "12,5~% 7~% 100~% 0~% NA"])
def test_a_percentage_is_the_fraction_that_a_workbook_holds(tmp_path, column):
    rows = [f"s{i};{cell.replace('~', ' ')}" for i, cell in enumerate(column.split())]
    data = read_text(tmp_path, "\n".join(["id;fat", *rows]))
    assert cells(data, "fat") == [0.125, 0.07, 1, 0, None]
    with pytest.raises(tn.InputError, match="'15', while other cells hold percentages"):
        read_text(tmp_path, "\n".join(["id;fat", *rows, "s9;15"]))


def test_a_lone_number_is_read_unless_it_is_ambiguous():
    found = [
        *map(number_in, ["0,5", "1.234,5", "1.234", "5%", "1,234", "x"]),
        number_in("1,234", ","),
    ]
    np.testing.assert_array_equal(found, [0.5, 1234.5, 1.234, 0.05, np.nan, np.nan, 1.234])


@pytest.mark.parametrize("limit", ["<0.05", "< LOD", ">1000", "BLQ", "Not detected", "trace"])
@pytest.mark.parametrize("copies", [1, 150])
def test_a_limit_is_never_advised_away_as_missing(limit, copies):
    frame = people().astype({"z": object})
    frame.iloc[:copies, 0] = limit
    with pytest.raises(tn.InputError, match="is a limit") as error:
        tn.read(frame)
    assert "missing" not in str(error.value)


@pytest.mark.parametrize("word", ["ND", "n.d.", "Undetermined"])
def test_a_word_that_may_mean_not_detected_gets_both_ways_out(word):
    frame = people().astype({"z": object})
    frame.iloc[3, 0] = word
    with pytest.raises(tn.InputError, match=r"not detected, write a low number.*missing"):
        tn.read(frame)


def test_the_logarithm_of_zero_is_not_silently_missing(tmp_path, run):
    path = written(tmp_path, "t.csv", "a\n-Inf\n1.5\n-Inf\n2.5\n")
    assert "lowest values" in run("inspect", path).error
    assert run("inspect", path, "--missing", "*=-inf").table["missing"].tolist() == [2]


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d",
        "%d.%m.%Y",
        "%m/%d/%y",
        "%d-%b-%y",
        "%d %B %Y",
        "%B %d, %Y",
        "%Y%m%d",
        "%d.%m.%y",
        "%d/%m/%Y %H:%M",
        "%Y-%m-%dT%H:%M:%SZ",
        "%a, %d %b %Y",
        "%d%b%Y",
        "%d. März %Y",
        "%d %b",
    ],
)
@pytest.mark.parametrize("days", [8, 28])
def test_dates_are_neither_ids_nor_traits(tmp_path, spelling, days):
    frame = people(28).reset_index(drop=True)
    dates = pd.Timestamp("2021-03-01") + pd.to_timedelta(np.arange(28) % days, "D")
    dated = pd.concat([pd.Series(dates.strftime(spelling), name="taken"), frame], axis=1)
    assert_same(read_text(tmp_path, dated.to_csv(index=False)), tn.read(frame))
    if days == 8 and spelling != "%Y%m%d":
        assert len(variable(tn.read(dated, covariates="taken"), "taken").states) == 8


@pytest.mark.parametrize(
    "pairs", ["a,r2,redone\nb,r1,\nc,r3,\n", "Notes,x,y\nk,a,r2\nl,b,r1\nm,c,r3\n"]
)
def test_an_id_map_may_have_remarks(tmp_path, pairs):
    first = pd.DataFrame({"id": ["a", "b", "c"], "x": [0.5, 0.7, 0.9]})
    second = pd.DataFrame({"id": ["r1", "r2", "r3"], "y": [1.5, 2.5, 3.5]})
    data = tn.read(first, second, id_map=written(tmp_path, "map.csv", pairs))
    assert cells(data, "y") == [2.5, 1.5, 3.5]


def test_rs_spelling_is_undone_only_where_one_id_fits(tmp_path):
    traits = pd.DataFrame({"id": ["1", "2-b", "a-1", "a 1", "c.1", "c-1"], "x": np.arange(6) / 7})
    matrix = written(tmp_path, "m.csv", ",X2.b,X1,a.1,c.1\ng,1.5,2.5,3.5,4.5\nh,1,2,3,4\n")
    data = tn.read(traits, matrix)
    assert (data.samples, cells(data, "g")) == (("1", "2-b", "c.1"), [2.5, 1.5, 4.5])


@pytest.mark.parametrize("maker", ["pandas", "polars", "r"])
@pytest.mark.parametrize("levels", [["low", "mid", "high"], ["3", "2", "1"]])
def test_an_ordered_factor_keeps_its_order(tmp_path, maker, levels):
    values = [levels[i] for i in (2, 0, 1, 0)]
    column = pd.Categorical(values, pd.Index(levels, dtype=object), ordered=True)
    source = pd.DataFrame({"grade": column, "x": [0.5, 1.5, 2.5, 3.5]})
    if maker == "polars":
        polars = pytest.importorskip("polars")
        source = polars.DataFrame({"grade": polars.Series(values, dtype=polars.Enum(levels))})
    elif maker == "r":
        source = written(
            tmp_path,
            "t.rds",
            R_FACTOR.format(*(f"{len(x)} {x}" for x in levels)).replace(" ", "\n"),
        )
    data = tn.read(source)
    assert (variable(data, "grade").states, cells(data, "grade")) == (tuple(levels), values)
    assert variable(data, "grade").ordered
    tn.save(data, tmp_path / "saved.csv")
    assert_same(tn.load(tmp_path / "saved.csv"), data)


# saveRDS(data.frame(grade = ordered(...)), ascii = TRUE, version = 2), with spaces for line ends.
R_FACTOR = (
    "A 2 263168 131840 787 1 781 4 3 1 2 1 1026 1 262153 6 levels 16 3 262153 {} 262153 {} "
    "262153 {} 1026 1 262153 5 class 16 2 262153 7 ordered 262153 6 factor 254 1026 1 262153 5 "
    "names 16 1 262153 5 grade 1026 767 16 1 262153 10 data.frame 1026 1 262153 9 row.names "
    "13 2 NA -4 254 "
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("separator", ["\t", " "])
def test_tassels_phenotypes_are_read_as_declared(tmp_path, encoding, separator):
    def tassel(top):
        content = top + "033 64.5 1 7\n38 -999 2 8\n4226 NaN 1 9\nA6 59.5 2 -999\n"
        content = content.replace(" ", separator).replace("\n", "\r\n").encode(encoding)
        data = tn.read(written(tmp_path, "traits.txt", content))
        assert data.samples == ("033", "38", "4226", "A6")
        assert data.matrix()[0, [0, 3]].tolist() == [64.5, 59.5]
        assert np.isnan(data.matrix()).sum() == 3
        return {v.name: v.role for v in data.variables}

    assert tassel("<Trait> ear a b\n") == dict.fromkeys(["ear", "a", "b"], "trait")
    assert set(tassel("<Covariate>\n<Trait> Q1 Q2 Q3\n").values()) == {"covariate"}
    assert list(tassel("<Trait> y y z\n<Header name=env> N S N\n")) == ["y_N", "y_S", "z_N"]
    roles = tassel("<Phenotype>\ntaxa data factor covariate\nName ear site Q1\n")
    assert roles == {"ear": "trait", "site": "covariate", "Q1": "covariate"}


def test_a_title_may_have_as_many_commas_as_the_table(tmp_path):
    content = people().to_csv()
    titled = "Table 2, mice, males, chow, 2021\n" + content
    assert_same(read_text(tmp_path, titled), read_text(tmp_path, content))


def test_saving_over_a_dataset_takes_its_roles_away(tmp_path):
    tn.save(tn.read(people()), tmp_path / "q.csv")
    table = pd.DataFrame({"id": ["a"], "z": [1.5]})
    tn.save(table, tmp_path / "q.csv")
    pd.testing.assert_frame_equal(tn.load(tmp_path / "q.csv"), table)


def test_a_position_from_format_1_gets_no_unit_by_guess(tmp_path):
    path = written(tmp_path, "t.csv", "m\nA\nH\n")
    marker = '{"name":"m","role":"genotype","states":["A","H"],"chromosome":"1","position":12.5}'
    written(tmp_path, "t.csv.roles.json", f'{{"format":1,"id":null,"variables":[{marker}]}}')
    tn.save(tn.load(path), tmp_path / "again.csv")
    locus = tn.load(tmp_path / "again.csv").genome.locus("m")
    assert (locus.position, locus.unit) == (12.5, None)


def test_a_drawing_is_not_called_a_damaged_model(tmp_path):
    with pytest.raises(tn.InputError, match="is a drawing"):
        tn.load(written(tmp_path, "n.dot", "digraph {}"))


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_header_that_starts_with_a_hash_survives_any_line_end(tmp_path, end):
    data = read_text(tmp_path, end.join(["## by lot", "#IID\tbmi", "a\t21.5", "b\t-9", ""]))
    assert (data.samples, cells(data, "bmi")) == (("a", "b"), [21.5, None])


def test_a_summary_is_found_wherever_the_ids_are(tmp_path):
    frame = people()
    table = pd.concat([frame, frame.agg(["mean", "std"]).round(1)]).reset_index(names="id")
    assert len(read_text(tmp_path, table.iloc[:, ::-1].to_csv(index=False))) == 200


def test_a_code_is_known_however_it_is_typed(tmp_path):
    content = "id;a\nw;1,5\nx;\N{MINUS SIGN}9\ny;-9,0\nz;2,5\n"
    assert cells(read_text(tmp_path, content, missing=-9), "a") == [1.5, None, None, 2.5]


def test_a_spreadsheets_day_numbers_are_dates_only_under_such_a_heading():
    days = 44000 + np.arange(200)
    data = tn.read(people().assign(visit_date=days, platelets=days))
    assert list(data.names) == [*people(), "platelets"]


def test_a_gct_must_have_the_samples_that_it_declares(tmp_path):
    with pytest.raises(tn.InputError, match=r"declares 3 samples.*has 2"):
        read_text(tmp_path, "#1.2\n1\t3\nName\tDescription\ta\tb\ng\tx\t1.5\t2.5\n")
