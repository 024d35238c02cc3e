"""What a format says in the lines above its table: GEO, GCT, and TASSEL's phenotypes."""

import re
from itertools import islice

from traitnet._core.errors import InputError, counted, listing, log
from traitnet.io import text
from traitnet.io.tables.grid import Declared

_GEO_TABLE = re.compile(rb"^!series_matrix_table_begin[^\r\n]*", re.MULTILINE)
_OPENING = re.compile(
    rb'^(?:(#1\.[23])[\t,;]*\r?$|"?<(?:Trait|Phenotype|Covariate|Factor|Data)>)',
    re.IGNORECASE | re.MULTILINE,
)
_TASSEL_USES = ("taxa", "data", "covariate", "factor")


def unwrapped(content: bytes, source: str) -> tuple[bytes, Declared]:
    """The plain table, and what was said of it. Empty lines keep its rows at their numbers."""
    if content.startswith(b"!") and (begin := _GEO_TABLE.search(content)):
        above = b"\n" * content.count(b"\n", 0, begin.end())
        return above + content[begin.end() :].partition(b"!series_matrix")[0], Declared()
    if not (opening := _OPENING.search(content, 0, 2000)):
        return content, Declared()
    table, declared = (_gct if opening[1] else _tassel)(content[opening.start() :], source)
    return b"\n" * content.count(b"\n", 0, opening.start()) + table, declared


def _gct(content: bytes, source: str) -> tuple[bytes, Declared]:
    """The second line counts genes and samples, and from 1.3 the notes on each."""
    second = b"".join(islice(text.lines(content), 1, 2))
    sizes = list(map(int, re.findall(rb"\d+", second)))
    if len(sizes) != (4 if content.startswith(b"#1.3") else 2):
        raise InputError(
            f"{source}, line 2 must count the rows and columns of this GCT file, but is "
            f"{second.decode().strip()[:60]!r}."
        )
    on_genes, on_samples = sizes[2:] or (1, 0)
    top = list(islice(text.lines(content), 3 + on_samples))
    header = next(text.records(top[2:3], text.find_separator(top[2:])), [])
    if (found := sum(map(bool, header[1 + on_genes :]))) != sizes[1]:
        raise InputError(
            f"{source} declares {counted(sizes[1], 'sample')}, but its header, which must follow "
            f"at once, has {found:,}. Correct the line of counts, or the header."
        )
    if on_samples:
        log.info("%s: left out %s about the samples.", source, counted(on_samples, "row"))
    head = b"\n\n" + b"".join(top[2:3]) + b"\n" * on_samples
    return head + memoryview(content)[sum(map(len, top)) :], Declared(annotations=1 + on_genes)


def _tassel(content: bytes, source: str) -> tuple[bytes, Declared]:
    """<Phenotype> is followed by uses and names; <Trait> by names, and perhaps environments."""
    top = list(islice(text.lines(content), 20))
    separator = text.find_separator(top[2:] or top)
    filled = [(i, [x for x in row if x]) for i, row in enumerate(text.records(top, separator))]
    rows = [row for _, row in filled if row]
    if rows[0][0].lower() == "<phenotype>":
        used, (uses, names) = 3, [*rows[1:], [], []][:2]
    else:
        tagged = [row for row in rows if row[0].startswith("<")]
        lines = {row[0].lower(): row[1:] for row in tagged}
        if "<marker>" in lines:
            return content, Declared()
        traits = lines.get("<trait>", [])
        for row in (row for row in tagged if row[0].lower().startswith("<header")):
            places = zip(traits, row[-len(traits) :], strict=False)
            traits = [f"{trait}_{place}" for trait, place in places]
        use = next((use for use in _TASSEL_USES if f"<{use}>" in lines), "data")
        used, names = len(tagged), ["taxa", *traits]
        uses = ["taxa", *lines.get("<use>", [use] * len(traits))]
    uses = [use.lower() for use in uses]
    if len(uses) != len(names) or uses.count("taxa") != 1 or not set(uses) <= set(_TASSEL_USES):
        raise InputError(
            f"{source} gives the columns {listing(names)} the uses {listing(uses)}. TASSEL's "
            "format needs one for each: taxa once, and otherwise data, covariate or factor."
        )
    count = [i for i, row in filled if row][used - 1] + 1
    header = b"\n" * (count - 1) + separator.join(f'"{name}"' for name in names).encode() + b"\n"
    return header + content[sum(map(len, top[:count])) :], Declared(uses=tuple(uses))
