'''Groups of options that several functions share. Each option is declared once, like this:

    class SearchOptions(TypedDict, total=False):
        """Search"""  # the heading in --help

        width: Annotated[int, Default(10)]
        """The width of the beam."""

Without a Default, a bool is False and anything else is None. `--help` imports the modules that
hold groups, so they import nothing heavy.
'''

import ast
import inspect
import sys
from collections.abc import Mapping
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple, get_args

REQUIRED = inspect.Parameter.empty


class Default(NamedTuple):
    value: Any


class Option(NamedTuple):
    name: str
    type: Any
    default: Any
    text: str
    heading: str | None = None


def declared(group: type) -> list[Option]:
    """The options in the group's own body, without those that it inherits."""
    options = []
    for name, text in _texts(group.__module__)[group.__name__].items():
        kind: Any = group.__annotations__[name]
        default = Default(False if kind is bool else None)
        if hasattr(kind, "__metadata__"):  # Annotated
            kind, default = get_args(kind)
        options.append(Option(name, kind, default.value, text, group.__doc__))
    return options


@cache
def defaults(*groups: type) -> Mapping[str, Any]:
    return {option.name: option.default for group in groups for option in declared(group)}


@cache
def _texts(module: str) -> dict[str, dict[str, str]]:
    """By class and field, the docstring below it, which Python keeps only in the source."""
    return {
        group.name: {
            ast.unparse(field.target): " ".join(ast.literal_eval(below.value).split())
            if isinstance(below, ast.Expr)
            else ""
            for field, below in pairwise([*group.body, None])
            if isinstance(field, ast.AnnAssign)
        }
        for group in ast.parse(inspect.getsource(sys.modules[module])).body
        if isinstance(group, ast.ClassDef)
    }
