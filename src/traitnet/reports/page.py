"""Puts a page together from its template, style, scripts and content."""

import base64
import gzip
import hashlib
import html
from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from string import Template
from typing import Any, NamedTuple

import msgspec
import numpy as np

from traitnet._core.arrays import Floats
from traitnet.version import __version__

Facts = Mapping[str, Mapping[str, str]]  # heading -> term -> text


class Part(NamedTuple):
    """A whole page, or one of its tabs."""

    name: str  # of its template and its style
    title: str
    lead: str
    scripts: Sequence[str]
    content: dict[str, Any]
    facts: Facts


def page(parts: Sequence[Part]) -> str:
    """The scripts share one scope, in the order of the parts. The page opens on the first."""
    names = dict.fromkeys(name for part in parts for name in part.scripts)
    script = "\n".join(_asset(f"{name}.js") for name in ("common", "address", *names))
    script += "await start();\n"
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    facts = {heading: group for part in parts for heading, group in part.facts.items() if group}
    facts["This report"] = facts.pop("This report")
    content = {key: value for part in parts for key, value in part.content.items()}
    return Template(_asset("page.html")).substitute(
        title=html.escape(parts[0].title),
        lead="".join(f'<span data-part="{x.name}">{html.escape(x.lead)}</span>' for x in parts),
        version=__version__,
        style=_asset("page.css") + "".join(_asset(f"{part.name}.css") for part in parts),
        body="".join(_asset(f"{part.name}.html") for part in parts),
        facts="\n".join(_section(heading, group) for heading, group in facts.items()),
        # Without a "<", no name can end the element that holds it.
        content=_json(content).decode().replace("<", "\\u003c"),
        script=script,
        digest=digest,
    )


def about_the_file(facts: Mapping[str, Any]) -> dict[str, str]:
    made, private = f"traitnet {__version__}", {"individuals' data": "none is in this file"}
    return flattened({"report made by": made, **facts, **private})


def rounded(values: Floats, within: Floats | float, digits: int) -> Floats:
    """To so many digits of each value, or of `within` if that is smaller."""
    with np.errstate(all="ignore"):
        places = digits - 1 - np.floor(np.log10(np.minimum(np.abs(values), within)))
        up, down = 10 ** np.maximum(places, 0), 10 ** np.maximum(-places, 0)
        short = np.round(values * up / down) * down / up
    return np.where(np.isfinite(short), short, values) + 0.0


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
