"""The manual's worked studies run as written, and say what is true."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

import traitnet as tn

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


@pytest.fixture
def follow(run, tmp_path, monkeypatch):
    """Run a page's commands. Gives a way to find each one's result by some of its words."""
    monkeypatch.chdir(tmp_path)

    def follow(page):
        results = {}
        for line in "".join(blocks(page, "sh")).replace("\\\n", "").splitlines():
            results[line] = run(*shlex.split(line)[1:])
            assert results[line].status == 0, results[line].err
        return lambda words: [result for line, result in results.items() if words in line]

    return follow


def test_the_cross(follow):
    results = follow("cross.md")
    assert results("compare")[0].table["shd"].item() <= 1
    given, do = (
        results(f"{kind} Gene1")[0].table.query("state == state") for kind in ("--given", "--do")
    )
    assert "connected" in set(given["relation"])
    assert set(do["relation"]) == {"separated"}


def test_the_human_panel(follow):
    results = follow("human.md")
    for words, node, column, quoted in (
        ("--given treated", "later_bp", "change", [6.8, 6.1, 7.4]),
        ("--do treated", "later_bp", "change", [-9.9, -10.4, -9.5]),
        ("--given smoking", "chd", "ratio", [1.6, 1.3, 1.7]),
        ("--do smoking", "chd", "ratio", [2.3, 2.0, 2.6]),
    ):
        row = results(words)[0].table.set_index("node").loc[[node]].iloc[-1]
        assert [row[column + end] for end in ("", "_low", "_high")] == pytest.approx(
            quoted, abs=0.2
        )
    assert results("bp=190")[0].table.set_index("node").loc["treated", "after"].iloc[-1] > 0.99
    changes = [
        results(words)[0].table.set_index("state").eval("after - before")["case"]
        for words in ("--do ldl", "--given apob", "--do apob")
    ]
    assert max(changes[:2]) < -0.05 < changes[2] == 0
    assert results("--do ldl")[0].table.set_index("node").loc["bp", "relation"] == "separated"
    raw, adjusted = (
        float(re.search(r"inflation is (\d+\.\d+)", r.err)[1]) for r in results("scan")
    )
    assert 0.85 < adjusted < 1.15 < 2 < raw


def test_the_cohort(follow):
    called = set(follow("cohort.md")("--expression")[0].table.query("q <= 0.1")["gene"])
    truth = pd.read_csv("exomes/truth.tsv", sep="\t")
    assert len(called & set(truth.query("causal")["gene"])) >= max(3, 0.8 * len(called))


def test_the_python_reference(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(blocks("python.md", "python")[0], {})
    assert len(tn.load("model.json").ensemble.members) == 100
    page = (ROOT / "docs/python.md").read_text()
    prose = re.sub(r"```.*?```", "", page, flags=re.DOTALL)
    documented = set(re.findall(r"`(?:tn\.)?(\w+)(?:\([^`]*\))?`", prose))
    assert set(tn.__all__) - documented - {"__version__"} == set()


def test_links_lead_to_pages_and_headings():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), (page, name)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], (
                    page
                )


def test_the_guide_has_every_command_and_only_real_options(run):
    rows = re.findall(r"^\|[^|]*\? \|([^|]*)\|", (ROOT / "docs/guide.md").read_text(), re.MULTILINE)
    lines = [line.split() for row in rows for line in re.findall(r"`(.*?)`", row)]
    commands = {path.stem for path in (ROOT / "src/traitnet/cli").glob("*.py")}
    commands = {name for name in commands if re.search(rf"│ {name}  ", run("--help").out)}
    assert {line[0] for line in lines} == commands - {"demo"}
    for name, *words in lines:
        options = set(re.findall(r"--[\w-]+", run(name, "--help").out))
        assert {word for word in words if word.startswith("--")} <= options, name


def test_help_says_what_each_command_does(run):
    assert re.search(r"scan +Find each trait's QTLs", run("--help").out)
    assert "--permutations" in run("scan", "--help").out


def test_the_outbred_mice(follow, reference, tmp_path):
    (tmp_path / "do.zip").symlink_to(reference / "data/qtl2-populations/do.zip")
    means = follow("outbred.md")("perturb")[0].table.set_index("node").loc[["NEUT", "WBC"]]
    assert means["before"].tolist() == pytest.approx([930, 6.3], rel=0.02)
    assert means["after"].tolist() == pytest.approx([1100, 6.9], rel=0.02)
    assert tn.load("model.json")["WBC"].parents == ("NEUT",)
