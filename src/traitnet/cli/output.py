"""Results to the terminal, a pipe, a file or a figure."""

from __future__ import annotations

import io
import re
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import traitnet as tn
from traitnet._core.errors import InputError, counted, log
from traitnet._core.files import check_target
from traitnet.plotting.kinds import check_figure_path, choose_kind

if TYPE_CHECKING:
    import pandas as pd

# Rich lays out about 2,000 rows a second, and nobody reads more than this on a screen.
MOST_ROWS_SHOWN = 400
_MOST_ROWS_READ = 40 * MOST_ROWS_SHOWN  # as most of a founder locus's states are left out
_GAP = 2
_WORD = re.compile(r"\S+(?: to \S+)?")  # a range is not split


class Figure(NamedTuple):
    """The figure that the flags ask for, if any."""

    plot: str | None
    kind: str | None
    nodes: list[str] | None
    around: str | None

    def check(self, subject: str, network: tn.Network | None = None) -> None:
        """Refuse a figure that cannot be made, before the work. `subject` is a key of KINDS."""
        from traitnet.plotting.parts.focus import Focus

        if self.plot is None:
            if flags := [name for name, value in self._asdict().items() if value]:
                raise InputError(f"--{flags[0]} is for a figure. Add --plot FILE to save one.")
            return
        check_figure_path(self.plot)
        choose_kind(subject, self.kind, self.nodes, self.around)
        if network is not None:
            Focus.of(network, self.nodes, self.around)

    def emit(self, result: object, table: pd.DataFrame, output: Path | None = None) -> None:
        """Print or save the table, and draw the result."""
        emit(table, output, result if isinstance(result, tn.Network) else None)
        if self.plot is not None:
            tn.plot(result, self.plot, kind=self.kind, nodes=self.nodes, around=self.around)


def check_output(output: Path | None) -> None:
    """Refuse a path to which no table can be saved, before the work of making the table."""
    from traitnet.io.results import check_table_path

    if output is not None:
        check_table_path(output)
        check_target(output)


def check_model_output(output: Path | None, figure: Figure) -> None:
    from traitnet.io.networks.formats import check_model_path

    figure.check("network")
    if output is not None:
        check_model_path(output)
        check_target(output)


def emit_model(network: tn.Network, output: Path | None, figure: Figure) -> None:
    """Save and draw a new model, and list its edges."""
    if output is not None:
        tn.save(network, output)
    figure.emit(network, tn.edges(network))
    kinds = Counter(f"{'discrete' if n.states else 'continuous'} {n.role}" for n in network.nodes)
    log.info(
        "%s among %s, from %s.%s",
        counted(len(network.edges), "edge"),
        " and ".join(counted(count, kind) for kind, count in kinds.items()),
        counted(network.provenance["individuals"], "individual"),
        "" if output else " Add -o model.json to keep the model.",
    )


def emit(
    table: pd.DataFrame, output: Path | None = None, network: tn.Network | None = None
) -> None:
    """Save the table, or else print it: readably on a terminal, as TSV into a pipe."""
    from traitnet.io.results import delimited

    if output is not None:
        tn.save(table, output)
    elif sys.stdout.isatty():
        _configure(errors="replace")
        _show(table, network)
    else:
        _configure(encoding="utf-8")
        sys.stdout.writelines(delimited(table))


def _configure(encoding: str | None = None, errors: str | None = None) -> None:
    """Names can hold any letter, whatever the locale."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=encoding, errors=errors)


def _show(table: pd.DataFrame, network: tn.Network | None) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from traitnet.cli.readable import MEASURES, readable
    from traitnet.io.results import as_text

    console = Console(highlight=False)
    first = table.iloc[:_MOST_ROWS_READ].reset_index(drop=True)
    kept, footnotes = readable(first, network)
    shown = kept.iloc[:MOST_ROWS_SHOWN]
    texts = [([_word(name), *as_text(c, _word, _rounded)], c) for name, c in shown.items()]
    texts = [(cells, column) for cells, column in texts if any(cells[1:]) or shown.empty]
    room = console.width
    for number, places in enumerate(_panels([cells for cells, _ in texts], room)):
        panel = [texts[i] for i in places]
        widths = _widths([cells for cells, _ in panel], room)
        roomy = sum(widths) + _GAP * (len(widths) - 1) <= room
        console.width = max(room, sum(widths) + _GAP * len(widths))
        view = Table(
            box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, int(roomy), 0, 0)
        )
        for (cells, column), width in zip(panel, widths, strict=True):
            numeric = column.dtype.kind in "fiu" or column.name in MEASURES
            view.add_column(Text(cells[0]), justify="right" if numeric else "left", width=width)
        for row in zip(*(cells[1:] for cells, _ in panel), strict=True):
            view.add_row(*map(Text, row))
        if number:
            console.print()
        console.print(view)
    console.width = room
    for note in footnotes:
        console.print(Text(_word(note), style="dim"))
    if rest := len(table) - (kept.index[len(shown)] if len(kept) > len(shown) else len(first)):
        console.print(f"... and {rest:,} more rows. Save all with -o FILE, or pipe them.")


def _panels(columns: list[list[str]], room: int) -> list[list[int]]:
    """The columns in groups that fit, each led by those that tell the rows apart."""
    least = _widths(columns, 0)

    def fits(places: list[int], width: int) -> bool:
        return sum(least[i] + 1 for i in places) - 1 <= width

    keys = [0]
    while len(keys) < len(columns) and fits([*keys, len(keys)], room // 2):
        if len(set(zip(*columns[: len(keys)], strict=True))) == len(columns[0]):
            break
        keys.append(len(keys))
    panels = [keys.copy()]
    for i in range(len(keys), len(columns)):
        if panels[-1] != keys and not fits([*panels[-1], i], room):
            panels.append(keys.copy())
        panels[-1].append(i)
    return panels if columns else []


def _widths(columns: list[list[str]], room: int) -> list[int]:
    """Narrow the widest columns until the table fits, but never so that a word must be split."""
    from rich.cells import cell_len

    widths = [max(map(cell_len, cells)) for cells in columns]
    least = [max(map(cell_len, _WORD.findall("\n".join(cells))), default=0) for cells in columns]
    while sum(widths) + _GAP * (len(widths) - 1) > room and widths != least:
        widest = max((i for i, w in enumerate(widths) if w > least[i]), key=widths.__getitem__)
        widths[widest] -= 1
    return widths


def _word(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return _rounded(value)
    if isinstance(value, tuple):
        return " to ".join(_rounded(end, 3) for end in value)
    # A name from a file must not steer the terminal.
    return "".join(letter if letter.isprintable() else " " for letter in str(value))


def _rounded(value: float, digits: int = 4) -> str:
    whole = 10 ** (digits - 1) <= abs(value) < 1e12
    return f"{value:,.0f}" if whole else f"{value + 0.0:.{digits}g}"
