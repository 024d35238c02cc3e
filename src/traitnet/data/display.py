"""How results show themselves, as text and in a notebook."""

from html import escape
from typing import Any

import pandas as pd

_MOST_ROWS = 60


def as_html(title: str, table: pd.DataFrame, notes: list[str] | None = None) -> str:
    """Names stay text, also for a notebook's typesetting of dollar signs."""
    shown = table.dropna(axis=1, how="all") if len(table) else table
    body = shown.to_html(index=False, na_rep="", float_format="{:.4g}".format, max_rows=_MOST_ROWS)
    remarks = "".join(f"<p><small>{escape(note)}</small></p>" for note in notes or ())
    heading = f"<p><b>{escape(title)}</b></p>"
    return f'<div class="tex2jax_ignore mathjax_ignore">{heading}{body}{remarks}</div>'


class Displayed:
    """A result that shows as its `title` over its `table`, with any `notes` below."""

    def _shown(self) -> tuple[str, pd.DataFrame]:
        result: Any = self
        return result.title, result.table

    def __repr__(self) -> str:
        return "{}\n{!r}".format(*self._shown())

    def _repr_html_(self) -> str:
        return as_html(*self._shown(), getattr(self, "notes", None))
