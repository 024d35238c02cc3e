"""Markers that stay packed, against the same files read with a variable and a column for each."""

import gzip
import pickle
import tracemalloc
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from bed_reader import to_bed
from test_long_runs import cluster  # noqa: F401

import traitnet as tn
from traitnet._core.errors import InputError
from traitnet.data.packed import calls as packed_calls
from traitnet.io.genotypes import packing, vcf, vcf_text
from traitnet.mapping import panel, permutation

PEOPLE, PER_CHROMOSOME = 203, 150
IDS = [f"p{i}" for i in range(PEOPLE)]
CHROMOSOMES = np.repeat(["1", "2", "10", "X"], PER_CHROMOSOME)
NAMES = [f"rs{i}" for i in range(len(CHROMOSOMES))]
PLAIN = {"covariates": "c?", "pcs": 0, "kinship": False}


@pytest.fixture(autouse=True)
def with_shifts():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(permutation, "_SHIFTED_PRODUCTS", 0)
        patch.setattr(permutation, "_TASK_MARKERS", 250)
        yield


@pytest.fixture
def both(monkeypatch):
    """What a call gives with every marker unpacked, and then as if the study were large."""

    def run(call, *arguments, **options):
        plain = call(*arguments, **options)
        as_if_large(monkeypatch)
        try:
            return plain, call(*arguments, **options)
        finally:
            monkeypatch.undo()

    return run


def as_if_large(monkeypatch):
    monkeypatch.setattr(packing, "FEWEST_PACKED", 1)
    monkeypatch.setattr(panel, "_PACKED_CELLS", 0)
    monkeypatch.setattr(packed_calls, "_HELD_BYTES", 1000)
    monkeypatch.setattr(packed_calls, "_BLOCK_BYTES", 4000)
    monkeypatch.setattr(vcf, "_SMALL_BYTES", 0)
    monkeypatch.setattr(vcf_text, "_CHUNK_BYTES", 30_000)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Two populations, rare and flipped alleles, twins, missing calls, X, and traits with gaps."""
    folder, random = tmp_path_factory.mktemp("study"), np.random.default_rng(5)
    count, male, group = len(NAMES), np.arange(PEOPLE) % 2 == 0, np.arange(PEOPLE) < 70
    chances = np.exp(random.uniform(np.log(0.004), 0, (count, 1))) ** np.where(group, 0.6, 1)
    first, second = random.random((2, count, PEOPLE)) < chances
    calls = first + np.where((CHROMOSOMES == "X")[:, None] & male, first, second).astype(float)
    calls[[20, 60, 470]] = random.binomial(2, 0.4, (3, PEOPLE))
    traits = random.normal(size=(PEOPLE, 12)) + group[:, None]
    traits[:, 0] += 1.2 * calls[20] - calls[60]
    traits[:, 1] = np.exp(traits[:, 1] + 0.5 * calls[470])
    traits[:, 2] = traits[:, 2] > 1
    traits[:, 3] += 1.5 * traits[:, 0]
    rates = random.choice([0, 0.01, 0.04, 0.3], (count, 1))
    calls[random.random(calls.shape) < rates] = np.nan
    calls[21], calls[22], calls[149] = calls[20], 2 - calls[20], 2 - calls[100]
    calls[5], calls[6], calls[7, 6:], calls[8], calls[9, group] = 0, 1, np.nan, np.nan, np.nan
    facts = {
        "iid": IDS,
        "sex": np.where(male, 1, 2),
        "sid": [*NAMES[:30], "twice", "twice", ".", *NAMES[33:]],
        "chromosome": ["0" if i == 40 else name for i, name in enumerate(CHROMOSOMES)],
        "bp_position": 3_000_000 + 500_000 * (np.arange(count) % PER_CHROMOSOME // 2),
        "cm_position": np.arange(count) * (CHROMOSOMES == "2"),
        "allele_1": ["0" if i == 5 else ["C", "T", "AT"][i % 3] for i in range(count)],
        "allele_2": ["A"] * count,
    }
    to_bed(folder / "g.bed", calls.T, facts)
    for name, some in (("a", slice(0, 300)), ("b", slice(300, None))):
        part = {key: x if len(x) == PEOPLE else x[some] for key, x in facts.items()}
        to_bed(folder / f"{name}.bed", calls[some].T, part)
    table = pd.DataFrame(traits, pd.Index(IDS, name="id"), [f"y{i}" for i in range(12)])
    table = table.assign(c0=group + 0.0, c1=random.normal(size=PEOPLE))
    table.iloc[3, -1] = np.nan
    table[:-9][::-1].to_csv(folder / "whole.csv")
    table.iloc[:, :12] = table.iloc[:, :12].mask(random.random(traits.shape) < 0.1)
    table.to_csv(folder / "gaps.csv")
    return folder


def assert_same_data(plain, packed):
    assert list(packed.variables) == list(plain.variables)
    assert packed.samples == plain.samples
    assert dict(packed.genome.loci) == plain.genome.loci
    for ours, theirs in zip(packed.columns, plain.columns, strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)
    pd.testing.assert_frame_equal(packed.summary(), plain.summary())


def assert_same_scan(plain, packed):
    assert packed.panel.layout
    assert not plain.panel.layout
    np.testing.assert_array_equal(packed.panel.twin, plain.panel.twin)
    np.testing.assert_allclose(packed.thresholds, plain.thresholds, rtol=1e-5)
    assert packed.inflation == pytest.approx(plain.inflation)
    pd.testing.assert_frame_equal(packed.markers, plain.markers)
    ours, theirs = (x.peaks.sort_values(["trait", "chromosome", "lod"]) for x in (packed, plain))
    # Where rare markers tie, rounding picks one.
    columns = ["trait", "chromosome", "lod", "significant", "threshold"]
    for kept, shown in ((slice(None), columns), (ours.lod.to_numpy() > 7, ours.columns.drop("p"))):
        frames = (x[kept][shown].reset_index(drop=True) for x in (ours, theirs))
        pd.testing.assert_frame_equal(*frames, rtol=1e-5)
    return ours, theirs


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"min_maf": 0.1, "region": ["1", "X:1-30000000"]},
        {"markers": "rs*[0-4]"},
        {"continuous": "rs1*,rs4*,rs5", "genotypes": "rs*"},
        {"drop": "rs1*", "covariates": ["rs20", "c?"], "missing": "rs21=AA"},
        {"map": pd.DataFrame({"marker": ["rs3", "y0"], "chr": ["X", "1"], "pos": [9e6, 5e6]})},
    ],
)
def test_packed_markers_read_as_unpacked_ones(study, both, options):
    plain, packed = both(tn.read, study / "whole.csv", study / "g.bed", **options)
    assert packed.packed
    assert not plain.packed
    assert_same_data(plain, packed)
    assert_same_data(plain.sorted(), packed.sorted())
    assert_same_data(plain, pickle.loads(pickle.dumps(packed)))
    again = [tn.read(data, drop="rs2?", traits="y0") for data in (plain, packed)]
    assert again[1].packed
    assert_same_data(*again)


def test_an_individual_may_be_taken_twice(study, both):
    plain, packed = both(tn.read, study / "g.bed")
    rows = np.array([4, 4, 0, 9, 4])
    assert_same_data(plain.take(rows), packed.take(rows))
    lines = pd.DataFrame({"line": IDS[:20] * 2 + IDS[:5], "y": np.linspace(0, 1, 45)})
    assert_same_data(*both(tn.read, lines, study / "g.bed"))


def test_packed_data_are_saved_learned_from_and_predicted_for(study, both, tmp_path):
    def saved():
        files = study / "g.bed", study / "whole.csv"
        data = tn.read(*files, covariates="c?", traits="y[03]", region="1", min_maf=0.1)
        tn.save(data, tmp_path / "data.csv")
        tn.save(network := tn.learn(data, method="hc", pcs=1), tmp_path / "model.json")
        tn.save(tn.predict(network, *files, target="y3"), tmp_path / "predicted.tsv")
        return {path.name: path.read_text() for path in tmp_path.iterdir()}

    plain, packed = both(saved)
    assert plain == packed


def test_several_files_stay_packed(study, both):
    files = study / "b.bed", study / "whole.csv", study / "a.bed"
    plain, packed = both(tn.read, *files)
    assert len(set(packed.packed.facts.file)) == 2
    assert_same_data(plain, packed)


@pytest.mark.parametrize("traits", ["whole.csv", "gaps.csv"])
@pytest.mark.parametrize("options", [{}, {"continuous": "rs*"}])
def test_every_marker_is_tested_as_by_dense_columns(study, both, traits, options):
    files = study / "g.bed", study / traits
    plain, packed = both(tn.scan, *files, all_markers=True, permutations=0, **PLAIN, **options)
    pd.testing.assert_frame_equal(packed.table, plain.table, rtol=1e-7, atol=1e-7)
    assert_same_scan(plain, packed)
    pd.testing.assert_frame_equal(packed.curve("y0"), plain.curve("y0"), atol=1e-8)


@pytest.mark.parametrize(
    ("traits", "options"),
    [
        ("whole.csv", {}),
        ("gaps.csv", {"threads": 2}),
        ("whole.csv", {"continuous": "rs*"}),
        ("whole.csv", {"pcs": 2}),
        ("whole.csv", {"kinship": True}),
    ],
)
def test_thresholds_and_further_peaks_are_those_of_dense_columns(study, both, traits, options):
    options = PLAIN | {"traits": "y[0-3]", "permutations": 200} | options
    ours, theirs = assert_same_scan(*both(tn.scan, study / "g.bed", study / traits, **options))
    assert ours.lod_given.notna().any()
    counted = theirs.p.to_numpy() > 1 / 200
    np.testing.assert_allclose(ours.p[counted], theirs.p[counted], atol=1.01 / 200)
    np.testing.assert_allclose(np.log(ours.p[~counted]), np.log(theirs.p[~counted]), rtol=0.05)


def test_packed_calls_give_every_permutations_highest_lod(study, both):
    from traitnet._core.parallel import Workers
    from traitnet.mapping.scan import Scanning, scanned

    def maxima():
        data = tn.read(study / "g.bed", study / "whole.csv", covariates="c?", traits="y[0-2]")
        return [null.maxima for null in scanned(data, False, Scanning(), Workers(1)).nulls]

    np.testing.assert_allclose(*both(maxima), rtol=2e-5)


def test_select_and_mediate_take_packed_markers(study, both):
    files, options = (study / "g.bed", study / "whole.csv"), PLAIN | {"permutations": 100}
    assert_same_data(*both(tn.select, *files, target="y3", size=3, **options))
    plain, packed = both(tn.mediate, *files, target="y3", **options)
    assert len(plain.table)
    pd.testing.assert_frame_equal(packed.table, plain.table, rtol=1e-4)


def test_a_checkpoint_serves_packed_calls(study, monkeypatch, tmp_path, caplog):
    as_if_large(monkeypatch)
    caplog.set_level("INFO", "traitnet")
    options = PLAIN | {"traits": "y0", "permutations": 50, "checkpoint": tmp_path / "kept"}
    first, second = (tn.scan(study / "g.bed", study / "whole.csv", **options) for _ in "12")
    assert "come from the checkpoint" in caplog.text
    pd.testing.assert_frame_equal(first.table, second.table)


def test_a_cluster_scans_packed_calls(study, cluster, monkeypatch):  # noqa: F811
    as_if_large(monkeypatch)
    files, options = (study / "g.bed", study / "whole.csv"), PLAIN | {"traits": "y[01]"}
    there = tn.scan(*files, permutations=50, scheduler=cluster[0], **options)
    here = tn.scan(*files, permutations=50, threads=1, **options)
    pd.testing.assert_frame_equal(there.table, here.table, check_exact=True)


def test_a_file_may_be_deleted_but_not_changed(study, monkeypatch, tmp_path):
    as_if_large(monkeypatch)
    for suffix in ("bed", "bim", "fam"):
        (tmp_path / f"g.{suffix}").write_bytes((study / f"g.{suffix}").read_bytes())
    data = tn.read(tmp_path / "g.bed")
    column = data.columns[20]
    monkeypatch.setattr(packed_calls, "_SENT_BYTES", 0)
    sent = pickle.dumps(data)
    np.testing.assert_array_equal(pickle.loads(sent).columns[20], column)
    with (tmp_path / "g.bed").open("r+b") as stream:
        (tmp_path / "g.bed").unlink()
        np.testing.assert_array_equal(data.columns[20], column)
        stream.truncate(10)
    with pytest.raises(InputError, match="has changed since it was read"):
        data.columns[20]
    with pytest.raises(InputError, match="too large to send"):
        pickle.loads(sent).columns[20]


def vcf_lines(samples):
    """Mostly usual records, and among them every kind that is not."""
    random = np.random.default_rng(2)
    fields = {"GT": "String", "DS": "Float", "DP": "Integer", "FT": "String"}
    lines = ["##fileformat=VCFv4.2"]
    lines += [f'##FORMAT=<ID={x},Number=1,Type={t},Description="">' for x, t in fields.items()]
    lines.append("\t".join(["#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT", *IDS[:samples]]))
    usual = ["0/0", "0/0", "0|1", "1|0", "1/1", "./.", ".|."]
    kinds = [("C", "PASS", "GT", usual)] * 8 + [
        ("c", ".", "GT", [*usual, "."]),
        ("CT", "PASS", "GT:DP", [f"{call}:{depth}" for call in [*usual, "."] for depth in (7, 12)]),
        ("C", "q10", "GT", usual),
        ("C,G", "PASS", "GT", [*usual, "1/2"]),
        ("C", "PASS", "GT", [*usual, "./1"]),
        ("C", "PASS", "GT", [*usual, "0/2"]),
        ("C", "PASS", "GT", [*usual, "1"]),
        ("C", "PASS", "GT", ["0/0/1/1", "0/0/0/1"]),
        (".", "PASS", "GT", ["0/0"]),
        ("C,<*>", "PASS", "GT", usual),
        ("C", "PASS", "GT:DS", ["0/0:0.1", "0/1:1.2"]),
        ("C", "PASS", "GT:FT", ["0/1:PASS", "1/1:low"]),
        ("C", "PASS", "DP", ["100"]),
    ]
    for i in range(400):
        other, verdict, keys, calls = kinds[random.integers(len(kinds))]
        head = f"chr{1 + i // 200} {100 + i} {'.' if i % 9 == 0 else f'v{i}'} A {other} . {verdict}"
        lines.append(" ".join([head, "AF=0.5", keys, *random.choice(calls, samples)]))
    return [line.replace(" ", "\t") for line in lines]


@pytest.mark.parametrize(
    ("name", "samples", "ending", "options"),
    [
        ("v.vcf", 70, "\n", {}),
        ("v.vcf", 1, "\n", {}),
        ("v.vcf", 5, "\r\n", {"markers": "*"}),
        ("v.vcf.gz", 131, "\n", {"hard_calls": True, "min_maf": 0.4, "region": "2"}),
    ],
)
def test_vcf_text_is_read_as_htslib_reads_it(
    tmp_path, both, caplog, monkeypatch, name, samples, ending, options
):
    lines = vcf_lines(samples)
    text = (
        "\n".join(lines[:7]) + ending + ending.join(lines[7:]) + "\n\n" * (samples == 1)
    ).encode()
    (tmp_path / name).write_bytes(gzip.compress(text) if name.endswith("gz") else text)
    traits = pd.DataFrame({"y": 0.5}, index=IDS[:samples][::-2])
    plain, packed = both(tn.read, traits, tmp_path / name, **options)
    assert_same_data(plain, packed)
    assert set(Counter(caplog.messages).values()) == {2}
    as_if_large(monkeypatch)
    seen, add = [], vcf._add
    monkeypatch.setattr(vcf, "_add", lambda *given: seen.append(add(*given)))
    assert tn.read(tmp_path / name).packed
    assert len(seen) < 200


@pytest.mark.parametrize("damage", [lambda x: x[:-4], lambda x: x[:20], lambda x: "x"])
def test_damage_in_a_large_vcf_is_placed_in_that_file(tmp_path, monkeypatch, damage):
    lines = vcf_lines(9)
    lines[50] = damage(lines[50])
    (tmp_path / "v.vcf").write_text("\n".join(lines))
    as_if_large(monkeypatch)
    with pytest.raises(InputError, match=r"v\.vcf is damaged .* after chr1:143"):
        tn.read(tmp_path / "v.vcf")


def test_a_dosage_without_calls_keeps_its_own_alleles(tmp_path, both):
    calls = np.random.default_rng(0).binomial(2, 0.4, (40, 6)).astype(float)
    calls[:, -1] = np.nan  # the last marker of a chromosome is unpacked after it is counted
    facts = {"sid": NAMES[:6], "chromosome": ["1"] * 6, "bp_position": range(1, 7)}
    to_bed(tmp_path / "g.bed", calls, facts | {"allele_1": [*"CCCCCG"], "allele_2": [*"AAAAAT"]})
    for data in both(tn.read, tmp_path / "g.bed", continuous="rs*"):
        assert (data.variables[-1].allele, data.variables[-1].other_allele) == ("G", "T")


def test_a_scan_holds_little_more_than_each_marker_s_name_and_place(tmp_path, monkeypatch):
    monkeypatch.setattr(panel, "_PACKED_CELLS", 0)
    monkeypatch.setattr(packed_calls, "_HELD_BYTES", 1000)
    random = np.random.default_rng(0)

    def held(markers):
        facts = {"iid": IDS[:60], "chromosome": 1 + np.arange(markers) % 5}
        facts["bp_position"] = 1 + 1000 * np.arange(markers)
        to_bed(
            path := tmp_path / f"{markers}.bed",
            calls := random.integers(3, size=(60, markers), dtype=np.int8),
            facts,
        )
        traits = pd.DataFrame({"id": IDS[:60], "y": 3 * calls[:, 9] + random.normal(size=60)})
        tracemalloc.start()
        try:
            found = tn.scan([path, traits], permutations=20, pcs=0, threads=1)
            assert found.peaks["significant"].any()
            return tracemalloc.get_traced_memory()[0]
        finally:
            tracemalloc.stop()

    held(5000)  # loads what any scan needs
    assert (held(30_000) - held(10_000)) / 20_000 < 200
