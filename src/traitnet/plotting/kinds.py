"""Which figures there are. Nothing heavy is imported, so a request can be checked at once."""

from pathlib import Path

from traitnet._core.errors import InputError, listing, unknown
from traitnet._core.files import PathLike

FORMATS = (".png", ".svg", ".pdf")

_TREE = {"junction-tree": "junction:cliques", "moral": "junction:moral"}

# Result -> kind -> module:function, the default first. A result goes by its class's name in lower
# case, and the function takes the result, a Canvas and a Focus.
KINDS = {
    "network": {"network": "network:network", **_TREE, "traces": "traces:traces"},
    "effect": {
        "network": "effect:on_network",
        "ranked": "ranked:ranked",
        "belief": "belief:belief",
    },
    "sweep": {
        "curves": "sweep.curves:curves",
        "change": "sweep.bands:change",
        "states": "sweep.bands:states",
    },
    "grid": {
        "heatmap": "sweep.grid:heatmap",
        "surface": "sweep.grid:surface",
        "states": "sweep.grid:states",
    },
    "screen": {"heatmap": "screen:heatmap"},
    "junctiontree": _TREE,
    "recovery": {"curves": "recovery:curves", "edges": "recovery:edges"},
    "scan": {"lod": "scan:lod", "peaks": "scan:peaks"},
    "generanking": {
        "posterior": "genes:posterior",
        "patients": "patients:unnamed",
        "named-patients": "patients:named",
    },
}
# The results that have no network, and what stands for nodes in them.
ITEMS = {"scan": "trait", "generanking": "gene"}


def sweep_subject(swept: int) -> str:
    return "sweep" if swept == 1 else "grid"


def drawer_of(subject: str, kind: str | None) -> str:
    kinds = KINDS[subject]
    if kind is not None and kind not in kinds:
        raise unknown(
            "kind of figure", kind, kinds, f"those of this {subject.removeprefix('gene')}"
        )
    return kinds[kind or next(iter(kinds))]


def check_figure_path(path: PathLike) -> None:
    check_path(path, "figure", FORMATS)


def check_path(path: PathLike, what: str, formats: tuple[str, ...]) -> None:
    file = Path(path)
    if file.suffix.lower() not in formats:
        raise InputError(f"Cannot save a {what} as {path}. End the name in {listing(formats)}.")
    if not file.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {file.parent}.")
    if file.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder. Give a file name.")
