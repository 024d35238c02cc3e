"""Helpers for the tests of reading."""

import numpy as np

from traitnet.io.study.read import read

VCF_HEADER = (
    "##fileformat=VCFv4.2\n"
    '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">\n'
    '##FORMAT=<ID=DS,Number=1,Type=Float,Description="Dosage">\n'
    "##contig=<ID=1>\n##contig=<ID=X>\n"
)


def written(folder, name, content):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read_text(folder, content, **options):
    return read(written(folder, "table.csv", content), **options)


def vcf(folder, samples, *records, name="calls.vcf"):
    """Each record is `chromosome position id ref alt format call...`, with spaces between."""
    lines = ["#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT " + samples]
    lines += [" ".join([*r.split()[:5], ". PASS .", *r.split()[5:]]) for r in records]
    return written(folder, name, VCF_HEADER + "\n".join(lines).replace(" ", "\t") + "\n")


def variable(data, name):
    return data.variables[data.index(name)]


def locus(data, name):
    return data.genome.locus(name)


def notes(data):
    """What `inspect` notes of each variable, by name."""
    return dict(data.summary()[["variable", "note"]].to_numpy())


def cells(data, name):
    """A variable's numbers or states, with None for a gap."""
    column = data.to_frame()[name].astype(object)
    return column.where(column.notna(), None).tolist()


def counts(data, name):
    return data.to_frame()[name].value_counts().to_dict()


def assert_same(first, second):
    assert first.variables == second.variables
    assert first.genome == second.genome
    assert first.samples == second.samples
    np.testing.assert_array_equal(first.matrix(), second.matrix())
