"""What the usual column headings mean."""

import re
from collections.abc import Sequence

SAMPLE = re.compile(r"iid|(?:sample|individual|subject|participant)(?:id|name)?|\w{3,}sampleid")
ID = re.compile(
    rf"ids?|eid|samples|{SAMPLE.pattern}|(?:ind|indiv|mouse|animal|patient|person|donor)id"
)
# These hold ids if their values all differ, and otherwise groups or counts.
LINE = re.compile(
    r"taxa|taxon|(?:strain|line|accession|variety|cultivar|entry|clone|ril|genotype|hybrid|germplasm)"
    r"(?:id|name|no|nr|number)?"
)
PERHAPS_ID = re.compile(
    rf"ind|indiv|mrn|{LINE.pattern}|(?:medical)?record(?:id|no|nr|number)"
    r"|(?:mouse|animal|patient|person|donor|plant|rat|subject|participant)(?:id|no|nr|number)?"
)
PEDIGREE = re.compile(r"fid|pat|mat|sid")
VARIABLE = re.compile(
    r"(?:gene|marker|snp|rs|variant|locus|probe|probeset|feature|transcript|protein|metabolite"
    r"|phenotype|pheno|trait|target|tracking|ensembl|ensemblgene|entrez|entrezgene|hugo|hgnc|orf)"
    r"(?:s|id|ids|name|names|symbol)?|symbol|idref"
)
CHROMOSOME = re.compile(r"chr|chrom|chromosome|chromosomename|chrsnp|seqnames?|contig")
START = re.compile(r"start|left|s1|begin|(?:chrom|tx|gene)start(?:bp)?|startposition")
END = re.compile(r"end|right|s2|stop|(?:chrom|tx|gene)end(?:bp)?|endposition")
ANNOTATION = re.compile(
    rf"{VARIABLE.pattern}|{CHROMOSOME.pattern}|pos|position|cm|mb|start|end|strand|length|name"
    r"|description|ref|alt|counted|alleles|pid|gid"
)


def key(heading: str) -> str:
    """The heading without case or punctuation: `Sample ID` and `sample_id` are one."""
    return _PUNCTUATION.sub("", heading).lower()


def find(kind: re.Pattern[str], keys: Sequence[str]) -> int | None:
    return next((i for i, one in enumerate(keys) if kind.fullmatch(one)), None)


_PUNCTUATION = re.compile(r"[\W_]+")
