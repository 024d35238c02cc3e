"""Parsing for BIF and Hugin files, with errors that give their line."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, Protocol

from lark import Lark, Token, UnexpectedCharacters, UnexpectedToken

from traitnet._core.errors import InputError
from traitnet.io.tables.table import decode


class SyntaxBlock(Protocol):
    """A parsed rule: its name, and the tokens and blocks that the grammar gives it."""

    data: str
    children: list[Any]


def parse_blocks(content: bytes, grammar: str, comments: re.Pattern[str]) -> list[Any]:
    """The file's top-level blocks. `comments` captures them, and passes over what can hide one."""
    text = comments.sub(lambda m: " " + "\n" * m[1].count("\n") if m[1] else m[0], decode(content))
    try:
        return _parser(grammar).parse(text).children
    except (UnexpectedCharacters, UnexpectedToken) as error:
        if isinstance(error, UnexpectedToken) and error.token.type == "$END":
            last = text.rstrip().count("\n") + 1
            message = "the file ends in the middle of a block. Is it complete?"
            raise InputError(f"At line {last}: {message}") from error
        found = text[error.pos_in_stream :].split("\n", 1)[0].strip()[:40]
        raise InputError(
            f"At line {error.line}: {found!r} was not expected. Look for a misspelt word, or for "
            "a missing semicolon, bracket or quotation mark just before it."
        ) from error


@cache
def _parser(grammar: str) -> Lark:
    return Lark(grammar, parser="lalr")


def error_at(token: Token, message: object) -> InputError:
    return InputError(f"At line {token.line}: {message}")


@contextmanager
def located(token: Token) -> Iterator[None]:
    """Give the token's line to an error from code that knows nothing of files."""
    try:
        yield
    except InputError as error:
        raise error_at(token, error) from error


def numbers(run: Token) -> list[float]:
    """A run of numbers is lexed as one token, which is many times quicker than one each."""
    found: list[float] = []
    for offset, line in enumerate(run.split("\n")):
        try:
            found.extend(map(float, line.replace(",", " ").split()))
        except ValueError as error:
            raise InputError(f"At line {(run.line or 1) + offset}: {error}.") from error
    return found
