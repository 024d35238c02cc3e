"""Networks in and out, in the format that the extension names."""

from traitnet.errors import InputError
from traitnet.files import PathLike, read_bytes, write_bytes
from traitnet.formats import model_json
from traitnet.network.network import Network


def load(path: PathLike) -> Network:
    """Read a model."""
    text = read_bytes(path).decode("utf-8-sig", errors="replace")
    try:
        return model_json.parse(text)
    except InputError as error:
        raise InputError(f"Cannot load {path}. {error}") from error


def save(network: Network, path: PathLike) -> None:
    """Write a model, whole or not at all."""
    write_bytes(path, model_json.render(network).encode())
