"""Bayesian networks of genotypes and traits, with exact in-silico experiments."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from traitnet.version import __version__ as __version__

if TYPE_CHECKING:
    from traitnet.api import *  # noqa: F403


# NumPy and pandas load on first use, which keeps `traitnet --help` quick.
def __getattr__(name: str) -> Any:
    if name == "__all__" or not name.startswith("_"):
        api = import_module("traitnet.api")
        if name == "__all__" or name in api.__all__:
            return getattr(api, name)
    raise AttributeError(f"module 'traitnet' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__getattr__("__all__"), "__version__"]
