"""What a user's word stands for: a name, a glob pattern, or a list of them with commas."""

import fnmatch
import os
import re
from collections.abc import Callable, Collection, Iterable, Sequence

from traitnet._core.errors import unknown

Names = str | Sequence[str]


def as_list(given: object) -> list[str]:
    """The values of a repeatable option, whether none, one or several were given."""
    if isinstance(given, str | os.PathLike) or not isinstance(given, Iterable):
        given = [] if given is None else [given]
    return [str(value) for value in given]


def is_pattern(word: str) -> bool:
    return any(letter in word for letter in "*?[")


def separated(words: Iterable[str], names: Collection[str] = ()) -> list[str]:
    """The words split at their commas, except those that are among the names."""
    return [
        part
        for word in words
        for part in ([word] if word in names else map(str.strip, word.split(",")))
    ]


def matcher(words: Iterable[str]) -> Callable[[str], bool]:
    """A test of whether any of the words stands for a name, for names that come one at a time."""
    whole = list(words)
    exact = {*whole, *separated(whole)}
    globs = [fnmatch.translate(word) for word in exact if is_pattern(word)]
    if not globs:
        return exact.__contains__
    pattern = re.compile("|".join(globs))
    return lambda name: name in exact or bool(pattern.match(name))


def matching(
    words: Names | None, names: Collection[str], kind: str = "column", place: str = ""
) -> list[str]:
    """The names that the words stand for, each once. A word that stands for none is an error."""
    found = []
    for word in separated(as_list(words), names):
        if word in names:
            found.append(word)
            continue
        # A repeated name was numbered on reading; the bare name stands for all its copies.
        chosen = list(filter(matcher([word if is_pattern(word) else f"{word}#*"]), names))
        if not chosen:
            raise unknown(kind, word, names, place)
        found += chosen
    return list(dict.fromkeys(found))
