"""Other projects' readers: those that are installed on request, and the errors of all."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

from traitnet._core.errors import InputError


def require(module: str, extra: str, path: object) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"{path} needs the package {module}. Install it with: pip install 'traitnet[{extra}]'"
        ) from error


@contextmanager
def reading_as(
    kind: str, path: object, advice: str = "Check that it is whole and rightly named."
) -> Iterator[None]:
    """Report a library's failure as bad input; some of them raise a bare Exception."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        reason = " ".join(str(error).split()).rstrip(".") or type(error).__name__
        raise InputError(f"Cannot read {path} as {kind}: {reason}. {advice}") from error
