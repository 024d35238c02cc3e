"""Options and commands in messages, spelt for whoever called.

Messages are written as the command has them. For Python, `--max-parents` becomes `max_parents`.
A value goes in backticks with its option: `--method mcmc` becomes `method='mcmc'`, and
`traitnet select --pcs 2` becomes `tn.select(pcs=2)`. Other programs' commands go in backticks too.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager

_QUOTED_OR_BARE = re.compile(r"`([^`]+)`|(?<![^\s(])--([a-z][a-z-]*[a-z])\b")
_OPTION = re.compile(r"--([a-z-]+) ?(.*?)(?= --[a-z]|$)")
_AS_WRITTEN = re.compile(r"-?[\d.]+|[A-Z]|NAME|FILE|'.*'|\".*\"")
_FUNCTIONS = {"genes": "rank_genes"}
_on_command_line = False

# The public functions enter theirs, so that users' own text, such as a file `a --b`, is left alone.
KEYWORDS: set[str] = set()


@contextmanager
def command_line() -> Iterator[None]:
    """Within this, messages stay as they are written, on every thread."""
    global _on_command_line
    before, _on_command_line = _on_command_line, True
    try:
        yield
    finally:
        _on_command_line = before


def spelt(message: str) -> str:
    return message if _on_command_line else _QUOTED_OR_BARE.sub(_in_python, message)


def _in_python(found: re.Match[str]) -> str:
    if found[2]:
        keyword = found[2].replace("-", "_")
        if keyword not in KEYWORDS and keyword.removeprefix("no_") in KEYWORDS:
            return f"`{keyword.removeprefix('no_')}=False`"
        return f"`{keyword}`" if keyword in KEYWORDS else found[0]
    if not found[1].startswith(("--", "traitnet ")):
        return found[0]
    keywords = ", ".join(_keyword(*option) for option in _OPTION.findall(found[1]))
    if found[1].startswith("--"):
        return f"`{keywords}`"
    command = found[1].split()[1]
    call = f"({keywords})" if keywords else ""
    return f"`tn.{_FUNCTIONS.get(command, command)}{call}`"


def _keyword(flag: str, value: str) -> str:
    written = value if _AS_WRITTEN.fullmatch(value) else repr(value or True)
    return f"{flag.replace('-', '_')}={written}"
