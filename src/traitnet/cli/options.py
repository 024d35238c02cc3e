"""A command's flags and help, made from the options of the public function that it calls."""

import inspect
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Annotated, Any, get_args, get_origin

from cyclopts import Parameter

import traitnet as tn
from traitnet._core.options import REQUIRED, Option
from traitnet.api.public import OPTIONS, alternatives, parsed
from traitnet.cli.output import Figure
from traitnet.plotting.kinds import KINDS

Command = Callable[..., None]

_OF_LISTS: dict[str, dict[str, Any]] = {
    # A lone hyphen is a common way to write a missing value.
    **{name: {"allow_leading_hyphen": True} for name in ("missing", "case", "control")},
    **{name: {"consume_multiple": True} for name in ("variants", "samples")},
}
_THREE_WAY = ("kinship", "probabilities")  # on, off, or as the data suggest
_TEXTS = {"output": "Save the table: .tsv, .csv, .json, .parquet, .xlsx."}


def command(
    function: Callable[..., Any], *subjects: str, omit: str = ""
) -> Callable[[Command], Command]:
    """Give a command the options of `function` as flags, which arrive in its `**options`.

    Its own parameters come first, described as in `function` unless its docstring does so. With
    `subjects`, which are keys of KINDS, it takes the flags of a `figure` too.
    """

    def decorate(run: Command) -> Command:
        summary, texts, _ = parsed(run)
        shared = {name: x for name, x in OPTIONS[function].items() if name not in omit.split()}
        named = inspect.signature(run).parameters
        texts = _TEXTS | {name: option.text for name, option in shared.items()} | texts
        flags = {
            x.name: _flag(Option(x.name, x.annotation, x.default, texts[x.name]), x.kind)
            for x in named.values()
            if x.name not in ("figure", "options")
        }
        drawing = _figure_options(subjects) if subjects else []
        for option in [*shared.values(), *drawing]:
            if option.name not in flags:
                flags[option.name] = _flag(option._replace(type=_typed(option.type)))

        @wraps(run)
        def flagged(*arguments: Any, **options: Any) -> None:
            if subjects:
                options["figure"] = Figure(*(options.pop(x.name, None) for x in drawing))
            run(*arguments, **options)

        del flagged.__wrapped__
        vars(flagged)["__signature__"] = inspect.Signature(list(flags.values()))
        flagged.__annotations__ = {name: flag.annotation for name, flag in flags.items()}
        flagged.__doc__ = summary or parsed(function)[0]
        return flagged

    return decorate


def _figure_options(subjects: Sequence[str]) -> list[Option]:
    """In the order of Figure's fields."""
    file, kind, nodes, around = (OPTIONS[tn.plot][x] for x in ("file", "kind", "nodes", "around"))
    kinds = "; for two nodes, ".join(", ".join(KINDS[subject]) for subject in subjects)
    kind = kind._replace(text=f"Which figure, the first by default: {kinds}.")
    return [x._replace(heading="Figure") for x in (file._replace(name="plot"), kind, nodes, around)]


def _typed(kind: Any) -> Any:
    """What can be typed in a shell, of all that Python takes: a word or a number, or several."""
    members = alternatives(kind)
    if lists := [x for x in members if get_origin(x) is Sequence]:
        return list[int] if get_args(lists[0]) == (int,) else list[str]
    return str if str in members else members[0]


def _flag(option: Option, kind: Any = inspect.Parameter.KEYWORD_ONLY) -> inspect.Parameter:
    several, is_flag = get_origin(option.type) is list, kind is inspect.Parameter.KEYWORD_ONLY
    has_default = option.default not in (None, REQUIRED) and option.default is not False
    parsing = Parameter(
        help=option.text + " Repeatable." * (several and is_flag),
        group=option.heading or ("Parameters" if is_flag else "Arguments"),
        alias="-o" if option.name == "output" else (),
        show_default=has_default,
        negative=f"--no-{option.name}" if option.name in _THREE_WAY else (),
        **(_OF_LISTS.get(option.name, {}) if several else {}),
    )
    return inspect.Parameter(
        option.name, kind, default=option.default, annotation=Annotated[option.type, parsing]
    )
