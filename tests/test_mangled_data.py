"""Damaged tables, crosses and variant files give a result or a clear error, never a traceback."""

import random
from contextlib import suppress

import numpy as np
import pytest
from mangling import mangled

import traitnet as tn

ROUNDS = 250
ROWS = [
    (f"m{i}", "AHB"[i % 3], "AHB"[i // 2 % 3], "FM"[i % 2], 20 + i * 7 % 11 / 4, i * 5 % 13 / 8)
    for i in range(12)
]


def text(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


HEADER = "id", "D1M1", "D1M2", "sex", "weight", "fat"
CROSS = [
    ("weight", "fat", "sex", "D1M1", "DXM1"),
    ("", "", "", 1, "X"),
    ("", "", "", 5.0, 20.0),
    *((weight, fat, sex, one, "AB"[i % 2]) for i, (_, one, _, sex, weight, fat) in enumerate(ROWS)),
]
VCF = [
    ("##fileformat=VCFv4.2",),
    ("##contig=<ID=1>",),
    ('##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">',),
    ("#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *"abcdef"),
    *(
        (
            1,
            10 * v,
            f"v{v}",
            "C",
            "T",
            ".",
            "PASS",
            ".",
            "GT",
            *(f"{i * v % 2}/{i // v % 2}" for i in range(6)),
        )
        for v in (1, 2, 3)
    ),
]
CONTROL = """crosstype: f2
geno: geno.csv
pheno: pheno.csv
genotypes: {A: 1, H: 2, B: 3}
na.strings:
- NA
"""
FILES = {
    "table.csv": text([HEADER, *ROWS]),
    "european.csv": "My mice\n\n" + text([HEADER, *ROWS], ";").replace(".", ","),
    "turned.tsv": text(
        zip(("gene", "weight", "fat"), *((r[0], *r[4:]) for r in ROWS), strict=True), "\t"
    ),
    "cross.csv": text(CROSS),
    "rotated.csv": text(zip(*CROSS, strict=True)),
    "calls.vcf": text(VCF, "\t"),
    "control.yaml": CONTROL,
}


@pytest.mark.parametrize("name", FILES)
def test_each_outcome_is_a_result_or_a_message(tmp_path, name):
    (tmp_path / "geno.csv").write_text(text(row[:3] for row in [HEADER, *ROWS]))
    (tmp_path / "pheno.csv").write_text(text((row[0], *row[4:]) for row in [HEADER, *ROWS]))
    path, rng, read, learnt = tmp_path / name, random.Random(2), 0, 0
    for _ in range(ROUNDS):
        path.write_bytes(mangled(FILES[name], rng).encode())
        with suppress(tn.InputError):
            data = tn.read(path)
            assert {len(column) for column in data.columns} == {len(data)}
            assert len(tn.inspect(data)) == len(data.names) == len(data.variables)
            read += 1
            network = tn.learn(data, unconstrained=True, restarts=0)
            assert np.isfinite(tn.perturb(network).table["after"]).all()
            learnt += 1
    assert 0.05 * ROUNDS < read < 0.6 * ROUNDS
    assert learnt > 0.6 * read


def test_a_damaged_record_on_an_undeclared_contig(tmp_path):
    content = FILES["calls.vcf"].replace("##contig=<ID=1>\n", "").replace("GT\t0/0", "GT\tx/0", 1)
    (tmp_path / "calls.vcf").write_text(content)
    with pytest.raises(tn.InputError, match="damaged or cut short at its first record"):
        tn.read(tmp_path / "calls.vcf")
