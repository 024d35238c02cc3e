"""The options of every command that can draw its result."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import traitnet as tn
from traitnet._core.errors import InputError
from traitnet.plotting.kinds import ITEMS, check_figure_path, drawer_of

if TYPE_CHECKING:
    from traitnet.network.network import Network


@Parameter(name="*", group="Figure")
@dataclass(frozen=True, kw_only=True)
class Drawing:
    plot: Path | None = None
    """Save a figure: .png, .svg or .pdf."""
    kind: str | None = None
    """Which figure, of those listed above."""
    nodes: Annotated[tuple[str, ...], Parameter(show_default=False)] = ()
    """Draw only these: a name, or a pattern such as 'Cyp*'. Repeatable."""
    around: str | None = None
    """Keep to this node's Markov blanket: its parents, children and their other parents."""

    def check(self, subject: str, network: Network | None = None) -> None:
        """Refuse a figure that cannot be made, before the work. `subject` is a key of KINDS."""
        from traitnet.plotting.parts.focus import Focus

        if self.plot is None:
            if given := [name for name, value in vars(self).items() if value]:
                raise InputError(f"--{given[0]} is for a figure. Add --plot FILE to save one.")
            return
        check_figure_path(self.plot)
        drawer_of(subject, self.kind)
        if subject in ITEMS:
            Focus.among((), ITEMS[subject], None, self.around)
        elif network is not None:
            Focus.of(network, self.nodes, self.around)

    def draw(self, result: object) -> None:
        if self.plot is not None:
            tn.plot(result, self.plot, kind=self.kind, nodes=self.nodes, around=self.around)


NO_DRAWING = Drawing()
