"""The figure that suits each kind of result."""

from typing import Any

from traitnet.files import PathLike


def plot(result: Any, file: PathLike | None = None, **options: Any) -> Any:
    raise NotImplementedError
