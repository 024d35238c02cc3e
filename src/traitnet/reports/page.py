"""Puts a page together from its template, style, scripts and content."""

import base64
import gzip
import hashlib
import html
from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from string import Template
from typing import Any

import msgspec
import numpy as np

from traitnet.version import __version__

Facts = Mapping[str, Mapping[str, str]]  # heading -> term -> text


def page(
    kind: str, title: str, lead: str, scripts: Sequence[str], content: Any, facts: Facts
) -> str:
    """`kind` names the template of the body. The scripts share one scope, in this order."""
    script = "\n".join(_asset(f"{name}.js") for name in ("common", *scripts))
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return Template(_asset("page.html")).substitute(
        title=html.escape(title),
        lead=html.escape(lead),
        version=__version__,
        style=_asset("page.css") + _asset(f"{kind}.css"),
        body=_asset(f"{kind}.html"),
        facts="\n".join(_section(heading, group) for heading, group in facts.items() if group),
        # Without a "<", no name can end the element that holds it.
        content=_json(content).decode().replace("<", "\\u003c"),
        script=script,
        digest=digest,
    )


def packed(content: Any) -> str:
    """Text that the page unpacks only when it is needed, so that a large report opens at once."""
    return base64.b64encode(gzip.compress(_json(content), 5, mtime=0)).decode()


def flattened(settings: Mapping[str, Any]) -> dict[str, str]:
    """Nested settings as terms and texts, without those that were left unset."""

    def entries(group: Mapping[str, Any], within: str) -> Iterator[tuple[str, str]]:
        for key, value in group.items():
            term = f"{within} {key}".strip().replace("_", " ")
            if isinstance(value, Mapping):
                yield from entries(value, term)
            elif text := _words(value):
                yield term, text

    return dict(entries(settings, ""))


def _words(value: Any) -> str:
    if isinstance(value, list | tuple):
        parts = [f"({_words(v)})" if isinstance(v, list | tuple) else _words(v) for v in value]
        return ", ".join(parts)
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)


def _section(heading: str, facts: Mapping[str, str]) -> str:
    rows = (f"<dt>{html.escape(k)}</dt><dd>{html.escape(v)}</dd>" for k, v in facts.items())
    return f"<div><h3>{html.escape(heading)}</h3><dl>{''.join(rows)}</dl></div>"


def _json(content: Any) -> bytes:
    """What is not a finite number becomes null."""

    def plain(value: np.ndarray | np.generic) -> Any:
        return value.tolist()

    return msgspec.json.encode(content, enc_hook=plain)


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")
