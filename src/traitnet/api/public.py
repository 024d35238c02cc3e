"""What makes a function public: all its options in its signature and its help, and no others.

An option of one function is a keyword in its signature, described in its docstring. One that
several share is declared in a group, and arrives in `**options`. A function may also name it as a
keyword, with None for the group's default, so that editors complete it.
"""

import inspect
import re
import textwrap
from collections.abc import Callable
from functools import wraps
from inspect import Parameter
from types import NoneType, UnionType
from typing import Any, ForwardRef, Literal, TypeVar, Union, cast, get_args, get_origin

from traitnet._core.errors import unknown
from traitnet._core.options import REQUIRED, Option, declared
from traitnet._core.spelling import KEYWORDS
from traitnet.api.options import TEXTS

Function = TypeVar("Function", bound=Callable[..., Any])

# Every parameter of each public function, from which the commands make their flags.
OPTIONS: dict[Callable[..., Any], dict[str, Option]] = {}

_SECTION = re.compile(r"(?:^|\n\n)(?=[A-Z][\w ]+\n-{3,}\n)")
_ENTRY = re.compile(r"^(\w+)\n((?: +.*\n?)+)", re.MULTILINE)
_WORDS = {"Sequence": "list", "Iterable": "list", "Collection": "list", "Mapping": "dict"}
_WORDS["IntoFrame"] = "DataFrame"


def public(*groups: type) -> Callable[[Function], Function]:
    """The function also takes the options of these groups. None stands for any default."""

    def decorate(function: Function) -> Function:
        summary, texts, sections = parsed(function)
        named = {
            name: parameter
            for name, parameter in inspect.signature(function).parameters.items()
            if parameter.kind is not Parameter.VAR_KEYWORD
        }
        options = {x.name: Option(x.name, x.annotation, x.default, "") for x in named.values()}
        for group in groups:
            options |= {x.name: x for x in declared(group) if x.name not in named.keys() & texts}
        for name, option in options.items():
            text = texts.get(name) or option.text or TEXTS.get(name, "")
            options[name] = option._replace(text=text)
        kinds = {x: named[x].kind if x in named else Parameter.KEYWORD_ONLY for x in options}
        known = [name for name, kind in kinds.items() if kind is not Parameter.VAR_POSITIONAL]

        @wraps(function)
        def checked(*arguments: Any, **keywords: Any) -> Any:
            for name, value in list(keywords.items()):
                if name not in known:
                    raise unknown("option", name, known, function.__name__)
                default = options[name].default
                if default is not REQUIRED and (value is None or value is default is False):
                    del keywords[name]
            return function(*arguments, **keywords)

        vars(checked)["__signature__"] = inspect.Signature(
            [Parameter(x.name, kinds[x.name], default=x.default) for x in options.values()]
        )
        main = _section("Parameters", [options[name] for name in named])
        other = _section("Other Parameters", [x for x in options.values() if x.name not in named])
        checked.__doc__ = "\n\n".join([summary, *main, *sections[:-1], *other, *sections[-1:]])
        OPTIONS[checked] = options
        KEYWORDS.update(options)
        return cast(Function, checked)

    return decorate


def parsed(function: Callable[..., Any]) -> tuple[str, dict[str, str], list[str]]:
    """A docstring's opening, its text for each parameter, and its other sections."""
    summary, *sections = _SECTION.split(inspect.cleandoc(function.__doc__ or ""))
    entries = sections.pop(0) if sections and sections[0].startswith("Parameters") else ""
    return summary, {name: " ".join(x.split()) for name, x in _ENTRY.findall(entries)}, sections


def alternatives(kind: Any) -> list[Any]:
    """The members of a union, without None."""
    members = get_args(kind) if get_origin(kind) in (Union, UnionType) else [kind]
    return [member for member in members if member is not NoneType]


def _section(title: str, options: list[Option]) -> list[str]:
    lines = [title, "-" * len(title)]
    for name, kind, default, text, _ in options:
        usual = {None: ", optional", REQUIRED: ""}.get(default, f", default {default!r}")
        lines.append(
            f"{name} : {' or '.join(dict.fromkeys(map(_word, alternatives(kind))))}{usual}"
        )
        lines += textwrap.wrap(text, 96, initial_indent="    ", subsequent_indent="    ")
    return ["\n".join(lines)] if options else []


def _word(kind: Any) -> str:
    if get_origin(kind) is Literal:
        return f"{{{', '.join(map(repr, get_args(kind)))}}}"
    text = kind.__forward_arg__ if isinstance(kind, ForwardRef) else getattr(kind, "__name__", kind)
    return _WORDS.get(text, text.removeprefix("pd.").partition("[")[0].removesuffix(" | None"))
