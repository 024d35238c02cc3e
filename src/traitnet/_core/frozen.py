"""A quick way to make the many thousands of frozen objects in an ensemble."""

from collections.abc import Callable
from dataclasses import field, fields, make_dataclass
from typing import Any, ParamSpec, TypeVar, cast

_Fields = ParamSpec("_Fields")
_Frozen = TypeVar("_Frozen")


def quick_constructor(kind: Callable[_Fields, _Frozen]) -> Callable[_Fields, _Frozen]:
    """For a frozen dataclass with slots and plain defaults. It leaves out `__post_init__`.

    Setting a frozen field is slow, so a twin that is not frozen is filled and then changes class.
    """

    def freeze(draft: Any) -> None:
        draft.__class__ = kind

    slots = [(x.name, x.type, field(default=x.default)) for x in fields(cast(Any, kind))]
    return make_dataclass("Draft", slots, slots=True, namespace={"__post_init__": freeze})
