"""Networks in and out, in the format that the extension names."""

from traitnet._core.errors import InputError, listing, log
from traitnet._core.files import PathLike, check_target, extension, write_bytes
from traitnet.io.networks import dot, graphml
from traitnet.io.networks.attributes import attributed, edge_rows
from traitnet.io.networks.model_files import MODEL_FORMATS, check_model_path, load, save_model
from traitnet.io.networks.structures import StructureSource, read_graph
from traitnet.io.results import write_table
from traitnet.network.network import Network
from traitnet.network.structure import Structure

__all__ = ["check_model_path", "convert", "load", "save"]

_DRAWINGS = {".graphml": graphml.render, ".dot": dot.render, ".gv": dot.render}
_EDGE_LISTS = (".tsv", ".csv", ".txt", ".xlsx", ".parquet")


def save(network: Network | Structure, path: PathLike) -> None:
    """Write a model (.json, .bif, .net), a drawing (.graphml, .dot) or an edge list (.tsv, .csv).

    The file is written whole or not at all.
    """
    _check_network_path(path)
    kind = extension(path)
    if kind in MODEL_FORMATS:
        if not isinstance(network, Network):
            raise InputError(
                f"Cannot write {path}: a model needs parameters, and this is only a structure. "
                "Make a model of it with `traitnet fit DATA --structure EDGES`."
            )
        save_model(network, path)
        return
    if kind in _DRAWINGS:
        write_bytes(path, _DRAWINGS[kind](attributed(network)).encode())
    else:
        write_table(edge_rows(network), path)
        names = network.names if isinstance(network, Network) else network.nodes
        linked = {name for edge in network.edges for name in edge}
        if alone := [name for name in names if name not in linked]:
            log.warning("%s leaves out the nodes without an edge: %s.", path, listing(alone))
    if isinstance(network, Network):
        log.info("%s holds the graph without its parameters.", path)


def convert(source: StructureSource, target: PathLike) -> None:
    """Write a model or a bare structure in the format that `target` names."""
    _check_network_path(target)
    save(read_graph(source), target)


def _check_network_path(path: PathLike) -> None:
    known = (*MODEL_FORMATS, *_DRAWINGS, *_EDGE_LISTS)
    if extension(path) not in known:
        choices = listing(known, most=len(known))
        raise InputError(f"Cannot save a network as {path}. End the name in one of {choices}.")
    check_target(path)
