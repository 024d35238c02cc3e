"""R/qtl2 crosses: a YAML or JSON control file with its tables, in a folder or a zip file."""

import posixpath
from dataclasses import replace
from pathlib import Path

import numpy as np

from traitnet._core.errors import InputError, listing
from traitnet._core.files import PathLike, extension, read_bytes
from traitnet.data.cells import Entry, merged
from traitnet.data.dataset import Variable
from traitnet.data.genome import Cross, Genome, Locus
from traitnet.genetics.genotypes import chromosome_name
from traitnet.io import text
from traitnet.io.archives import Archive
from traitnet.io.genotypes.rqtl import CONTROL_FILES
from traitnet.io.genotypes.rqtl2.calls import call_matrices, founder_calls, marker_part
from traitnet.io.genotypes.rqtl2.control import ControlFile
from traitnet.io.tables.orientation import upright
from traitnet.io.tables.part import Part, by_individual, loader
from traitnet.io.tables.positions import loci_in, overlaid

_MAX_CONTROL_BYTES = 2**20


def read_folder(path: PathLike) -> list[Part]:
    """A part for each table that this control file names."""

    def fetch(name: str) -> tuple[bytes, str]:
        return text.read_limited(Path(path).parent / name), str(Path(path).parent / name)

    return _parts(ControlFile(read_bytes(path, _MAX_CONTROL_BYTES), str(path), fetch))


def read_zip(archive: Archive, source: str) -> list[Part]:
    """A part for each table that the archive's control file names."""
    controls = [name for name in archive.names if extension(name) in CONTROL_FILES]
    controls = [name for name in controls if extension(name) != ".json"] or controls
    if len(controls) != 1:
        raise InputError(
            f"{source} should hold one table, or one R/qtl2 control file with its tables. "
            f"It holds {listing(archive.names) or 'nothing'}. Unpack it and name the files."
        )

    def fetch(name: str) -> tuple[bytes, str]:
        member = posixpath.normpath(posixpath.join(posixpath.dirname(controls[0]), name))
        if member not in archive.names:
            raise InputError(f"{controls[0]} names {name}, which is not in {source}. Add it.")
        return archive.read(member), f"{source}/{member}"

    return _parts(ControlFile(archive.read(controls[0])[:_MAX_CONTROL_BYTES], source, fetch))


def _parts(control: ControlFile) -> list[Part]:
    loci = _loci(control)
    matrices = list(call_matrices(control, "geno"))
    typed = list(dict.fromkeys(one for matrix in matrices for one in matrix.samples))
    parts = [marker_part(control, matrix.widened(typed), loci) for matrix in matrices]
    covariates = list(control.tables("covar"))
    for part in control.tables("pheno"):
        parts.append(replace(part, load=loader(control.entries(part))))
    for part in covariates:
        parts.append(
            replace(part, load=loader([_covariate(control, e) for e in control.entries(part)]))
        )
    if sex_file := control.codes("sex").get("file"):
        part = upright(control.grid(sex_file), 0)
        parts.append(replace(part, load=loader([_sex(control, e) for e in part.load(None)[:1]])))
    info, columns = _cross_info(control, covariates)
    direction = columns[0] if columns and control.type == "f2" else None
    if control.type == "f2" and not columns and len(set(info.values())) > 1:
        direction, ways = "pgm", np.array([row[0] for row in info.values()], dtype=float)
        entries = [Entry(Variable(direction), ways).with_role("covariate")]
        notation = by_individual(control.source, list(info))
        parts.append(Part(control.source, list(info), loader(entries), notation))
    declared = control.codes("genotypes"), tuple(control.words("alleles"))
    genome = Genome(cross=Cross(control.type, *declared, *founder_calls(control), info, direction))
    return [replace(part, genome=genome) for part in parts]


def _loci(control: ControlFile) -> dict[str, Locus]:
    """Both maps. Results go by the physical one, since genes' positions are physical too."""
    loci: dict[str, Locus] = {}
    by_cm, x = not control.words("pmap"), set(map(chromosome_name, control.words("x_chr")))
    for section, heading in (("gmap", "cM"), ("pmap", "pos")):
        for file in control.words(section):
            grid = control.grid(file)
            if len(grid.header) < 3:
                raise InputError(
                    f"{grid.source} needs three columns: marker, chromosome and position. "
                    f"It has {listing(grid.header)}."
                )
            place = Entry(Variable(heading), grid.columns[2]).without(control.words("na.strings"))
            columns = [*grid.columns[:2], place.cells]
            grid = replace(grid, header=["marker", "chr", heading], columns=columns)
            for name, locus in loci_in(grid, 0, [1, 2]).items():
                on = "X" if locus.chromosome in x - {"Z"} else locus.chromosome
                locus = locus._replace(chromosome=on, by_cm=by_cm and locus.by_cm)
                loci[name] = overlaid(loci.get(name), locus)
    return loci


def _cross_info(
    control: ControlFile, covariates: list[Part]
) -> tuple[dict[str, tuple[int, ...]], list[str]]:
    """Each individual's cross_info as numbers, and the covariates that hold it, if any do."""
    given = control.settings.get("cross_info") or {}
    codes = dict(given) if isinstance(given, dict) else {"file": given}
    file, named = codes.pop("file", None), codes.pop("covar", [])
    names = [] if file else list(map(str, named if isinstance(named, list) else [named]))
    if not file and not names:
        return {}, []
    for part in [upright(control.grid(str(file)), 0)] if file else covariates:
        entries = {entry.variable.name: entry for entry in part.load(None)}
        if not entries or not entries.keys() >= set(names):
            continue
        columns = []
        for name in names or entries:
            cells = entries[name].text_cells()
            numbers = [str(codes.get(label, label)) for label in cells.labels]
            if odd := [x for x, n in zip(cells.labels, numbers, strict=True) if not n.isdecimal()]:
                why = f"but cross_info in {control.source} gives it no number. Add it there."
                raise part.notation.bad_cell(name, cells, odd, why)
            columns.append(np.array(list(map(int, numbers)))[cells.codes].tolist())
        return dict(zip(part.samples or (), zip(*columns, strict=True), strict=True)), names
    raise InputError(
        f"In {control.source}, cross_info names {file or listing(names)}, which gives no column "
        "of the cross's design. Correct the name."
    )


def _covariate(control: ControlFile, entry: Entry) -> Entry:
    if entry.variable.name == control.codes("sex").get("covar"):
        return _sex(control, entry)
    return entry.with_role("covariate")


def _sex(control: ControlFile, entry: Entry) -> Entry:
    """Codes such as 0 and 1 mean what the control file says; f and m stay as written."""
    codes, texts = control.codes("sex"), entry.text_cells()
    labels = [x if x[:1].lower() == codes.get(x, x)[:1].lower() else codes[x] for x in texts.labels]
    return Entry(entry.variable, merged(texts.codes, labels)).with_role("covariate")
