"""Tables that a genetics program has laid out in its own way."""

from collections.abc import Callable

from traitnet.io.genotypes import rqtl
from traitnet.io.genotypes.marker_filter import Selection
from traitnet.io.options import ReadOptions
from traitnet.io.tables import ids
from traitnet.io.tables.delimited import Delimited
from traitnet.io.tables.orientation import upright
from traitnet.io.tables.part import Part
from traitnet.io.tables.table import Table


def read_layout(
    table: Table, options: ReadOptions, selection: Selection, is_text: Callable[[str], bool]
) -> Part | None:
    """The table's part if its layout is one of a known format, or else None."""
    if not isinstance(table, Delimited):
        return None
    if cross := rqtl.read_cross(table, options):
        return cross
    if phenotypes := rqtl.turned_phenotypes(table):
        return upright(phenotypes, ids.find_id_column(phenotypes, options))
    return None
