"""The strong junction tree, and the triangulated moral graph that it comes from."""

from dataclasses import replace

from traitnet._core.errors import counted
from traitnet.inference.exact.junction import JunctionTree, strong_junction_tree
from traitnet.network.network import Network
from traitnet.plotting.diagram.diagram import Diagram, Key, Mark, Stroke
from traitnet.plotting.diagram.sheet import draw_diagram
from traitnet.plotting.diagram.symbols import plain_mark, shape_keys
from traitnet.plotting.parts.canvas import Canvas
from traitnet.plotting.parts.colours import ACCENT, DOWN, PALE_ACCENT, ROLES, UP
from traitnet.plotting.parts.focus import Focus, graph_view, neighbours_in, showing, spreading
from traitnet.plotting.parts.labels import distinct

_MOST_CLIQUES = 24
_MOST_NAMES = 12
_LINE = 24  # letters
_LINK = Stroke(arrow=False)
_ROOT = Mark(shape="rounded", fill=ACCENT, bold=True)
_CLIQUES = {
    "strong root": _ROOT,
    "clique with a chosen node": Mark(shape="rounded", fill=PALE_ACCENT),
    "clique of discrete nodes": Mark(shape="rounded", fill=ROLES["genotype"]),
    "clique with continuous nodes": Mark(shape="rounded", fill=ROLES["trait"]),
}
_SEPARATOR = Mark(shape="box")
_LINKS = {
    "edge of the network": _LINK,
    "joins two parents of one child": Stroke(colour=DOWN, arrow=False, width=1.3),
    "added by triangulation": Stroke(colour=UP, arrow=False, dashed=True),
}


def cliques(result: JunctionTree | Network, canvas: Canvas, focus: Focus) -> None:
    tree = _tree(result)
    chosen = set(focus.nodes or focus.blanket[:1])
    holders = [i for i, clique in enumerate(tree.cliques) if chosen & set(clique.nodes)]
    links = [(c.parent, i) for i, c in enumerate(tree.cliques) if c.parent is not None]
    near = neighbours_in(range(len(tree.cliques)), links)
    shown = sorted(list(spreading(near, holders or [0]))[:_MOST_CLIQUES])

    labels = distinct(tree.network.names, 30)
    marks, strokes, used = {}, {}, set()
    for i in shown:
        clique = tree.cliques[i]
        discrete = all(tree.network[name].states for name in clique.nodes)
        sort = list(_CLIQUES)[[i == 0, i in holders, discrete, True].index(True)]
        used.add(sort)
        marks[f"clique {i}"] = replace(_CLIQUES[sort], lines=_names(clique.nodes, chosen, labels))
        if clique.parent in shown:
            separator = _names(clique.separator, chosen, labels) or ["nothing shared"]
            marks[f"separator {i}"] = replace(_SEPARATOR, detail=separator)
            strokes[f"clique {clique.parent}", f"separator {i}"] = _LINK
            strokes[f"separator {i}", f"clique {i}"] = _LINK
    keys: list[Key] = [(mark, sort) for sort, mark in _CLIQUES.items() if sort in used]
    if strokes:
        keys.append((_SEPARATOR, "separator"))
    largest = counted(max(len(clique.nodes) for clique in tree.cliques), "node")
    title = f"Strong junction tree: {counted(len(tree.cliques), 'clique')} of up to {largest}"
    why = f"those nearest the {'chosen nodes' if holders else 'root'}"
    note = showing(len(shown), len(tree.cliques), why, "cliques")
    draw_diagram(Diagram(title, marks, strokes, keys, note), canvas)


def moral(result: JunctionTree | Network, canvas: Canvas, focus: Focus) -> None:
    tree = _tree(result)
    network = tree.network
    directed, married, filled = _LINKS
    rank = {network.nodes[node].name: i for i, node in enumerate(network.order)}
    edges, sorts = set(network.edges), {}
    for links, sort in ((tree.moral_edges, married), (tree.fill_edges, filled)):
        for one, other in links:
            link = (one, other) if rank[one] < rank[other] else (other, one)
            sorts[link] = directed if link in edges else sort
    shown, note = graph_view(network, neighbours_in(network.names, sorts), focus)
    marks = {name: plain_mark(network[name]) for name in shown}
    strokes = {link: _LINKS[sort] for link, sort in sorts.items() if marks.keys() >= set(link)}
    keys = shape_keys([network[name] for name in shown], filled=True)
    keys += [(stroke, sort) for sort, stroke in _LINKS.items() if stroke in strokes.values()]
    draw_diagram(Diagram("Moral graph, triangulated", marks, strokes, keys, note), canvas)


def _tree(result: JunctionTree | Network) -> JunctionTree:
    return result if isinstance(result, JunctionTree) else strong_junction_tree(result)


def _names(nodes: tuple[str, ...], first: set[str], labels: dict[str, str]) -> list[str]:
    names = [labels[name] for name in sorted(nodes, key=lambda name: name not in first)]
    if len(names) > _MOST_NAMES:
        names[_MOST_NAMES - 1 :] = [f"and {len(names) - _MOST_NAMES + 1:,} more"]
    lines: list[str] = []
    for name in names:
        if lines and len(lines[-1]) + len(name) + 2 <= _LINE:
            lines[-1] += f", {name}"
        else:
            lines.append(name)
    return [f"{line}," for line in lines[:-1]] + lines[-1:]
