"""Which figures there are. Nothing heavy is imported, so a request can be checked at once."""

from collections.abc import Sequence
from pathlib import Path

from traitnet._core.errors import InputError, listing, unknown
from traitnet._core.files import PathLike, check_target

FORMATS = (".png", ".svg", ".pdf")

# The kinds of figure of each subject, the default first. catalogue.py has their functions.
KINDS = {
    "network": ("network", "junction-tree", "moral", "traces"),
    "effect": ("network", "ranked", "belief"),
    "sweep": ("curves", "change", "states"),
    "grid": ("heatmap", "surface", "states"),
    "screen": ("heatmap",),
    "junctiontree": ("junction-tree", "moral"),
    "recovery": ("curves", "edges"),
    "scan": ("lod", "peaks", "founders"),
    "mediation": ("given",),
    "drivers": ("hotspots",),
    "generanking": ("posterior", "patients", "named-patients"),
}
# The results that have no network, and what stands for nodes in them.
ITEMS = {"scan": "trait", "mediation": "trait", "drivers": "trait", "generanking": "gene"}


def sweep_subject(swept: int) -> str:
    return "sweep" if swept == 1 else "grid"


def choose_kind(
    subject: str, kind: str | None, nodes: Sequence[str] | None = None, around: str | None = None
) -> str:
    """The kind asked for, or else the default. An option that it would ignore is an error."""
    if kind is None:
        kind = KINDS[subject][0]
    elif kind not in KINDS[subject]:
        place = f"those of this {subject.removeprefix('gene')}"
        raise unknown("kind of figure", kind, KINDS[subject], place)
    if around is not None and subject in ITEMS:
        raise InputError(
            f"`--around {around}` needs a network. Name {ITEMS[subject]}s with --nodes."
        )
    has_nodes = nodes is not None and len(nodes) > 0
    if kind == "traces" and (has_nodes or around is not None):
        raise InputError("Traces are of the whole network. Leave out --nodes and --around.")
    whole_graph = kind == "moral" or subject == kind == "network"
    if has_nodes and around is not None and not whole_graph:
        raise InputError(f"The figure {kind} takes --nodes or --around, not both. Leave one out.")
    return kind


def check_figure_path(path: PathLike) -> None:
    check_path(path, "figure", FORMATS)


def check_path(path: PathLike, what: str, formats: tuple[str, ...]) -> None:
    file = Path(path)
    if file.suffix.lower() not in formats:
        raise InputError(f"Cannot save a {what} as {path}. End the name in {listing(formats)}.")
    check_target(path)
    if file.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder. Give a file name.")
