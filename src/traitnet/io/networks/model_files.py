"""The formats that hold a whole model, parameters included."""

from dataclasses import replace
from importlib import import_module
from typing import Protocol, cast

from traitnet._core.errors import InputError, counted, listing, log
from traitnet._core.files import PathLike, check_target, extension, read_bytes, write_bytes
from traitnet.network.graph import nodes_in
from traitnet.network.network import Network

# Modules by name, so that the parser library loads only for the files that need it.
MODEL_FORMATS = {".json": "model_json", ".bif": "bif", ".net": "hugin"}


class _Format(Protocol):
    def parse(self, content: bytes) -> Network: ...
    def render(self, network: Network) -> str: ...


def _format(path: PathLike) -> _Format:
    module = MODEL_FORMATS.get(extension(path), "model_json")
    return cast(_Format, import_module(f"traitnet.io.networks.{module}"))


def load(path: PathLike) -> Network:
    """Read a model: traitnet's JSON, BIF or Hugin `.net`, gzipped or plain."""
    content = read_bytes(path)
    try:
        return _format(path).parse(content)
    except InputError as error:
        advice = " Models are .json, .bif or .net files; `traitnet fit` makes one from edges."
        advice = "" if extension(path) in MODEL_FORMATS else advice
        raise InputError(f"Cannot load {path}. {error}{advice}") from error


def check_model_path(path: PathLike) -> None:
    """Refuse a file name that a model cannot be saved under, before the work of making one."""
    if extension(path) not in MODEL_FORMATS:
        raise InputError(
            f"Cannot save a model as {path}. End the name in .json, or in .bif or .net for other "
            "tools. `traitnet convert` turns a model into an edge list or a drawing."
        )
    check_target(path)


def save_model(network: Network, path: PathLike) -> None:
    check_model_path(path)
    if network.ordered and extension(path) != ".json":
        names = listing(network.nodes[i].name for i in nodes_in(network.ordered))
        raise InputError(
            f"Cannot write {path}: that format has no outcomes or ordered traits, such as {names}. "
            "Use .json."
        )
    as_nodes = replace(network, nodes=network.whole.nodes, hidden=())
    try:
        text = _format(path).render(network if extension(path) == ".json" else as_nodes)
    except InputError as error:
        raise InputError(f"Cannot write {path}. {error}") from error
    write_bytes(path, text.encode())
    if extension(path) != ".json" and (lost := _json_only(network)):
        log.warning("%s leaves out %s. Save as .json to keep everything.", path, "; ".join(lost))


def _json_only(network: Network) -> list[str]:
    transformed = sum(node.transform is not None for node in network.nodes)
    parts = {
        "the ensemble": network.ensemble,
        f"that the direction of {counted(len(network.undirected), 'edge')} is arbitrary": (
            network.undirected
        ),
        f"the transform of {counted(transformed, 'node')}, for other programs, which see the "
        "transformed scale": transformed,
        "the loadings of the ancestry components": network.scores,
        "which nodes are hidden causes": network.hidden,
        "the weak confounders and predictors": network.adjustment or network.weak,
        "the edges' strengths and effects": network.strengths,
        "which parent combinations had too few rows": any(node.borrowed for node in network.nodes),
    }
    return [part for part, present in parts.items() if present]
