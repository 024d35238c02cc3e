"""`traitnet convert`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter


def convert(
    source: Annotated[str, Parameter(name="IN")],
    target: Annotated[Path, Parameter(name="OUT")],
    /,
) -> None:
    """Convert a network from one file format to another.

    Parameters
    ----------
    source
        A model (.json, .bif, .net), an edge list, an adjacency matrix or a bnlearn model string.
    target
        A model (.json, .bif, .net), a drawing (.graphml, .dot) or an edge list (.tsv, .csv).
        Add .gz to compress it.
    """
    from traitnet.io.networks import formats as networks

    networks.convert(source, target)
