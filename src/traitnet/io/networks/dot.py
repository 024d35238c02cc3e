"""DOT, for Graphviz."""

from typing import Any

from traitnet.io.networks.attributes import Attributed


def render(drawing: Attributed) -> str:
    lines = ["digraph traitnet {"]
    for name, attributes in drawing.nodes.items():
        shape = "box" if attributes.get("type") == "discrete" else "ellipse"
        # Graphviz expands entities in a label, and would show a name such as %fat as a number.
        look = {"label": name.replace("&", "&amp;"), "shape": shape}
        lines.append(f"  {_quoted(name)} [{_listed(look | attributes)}];")
    for (parent, child), attributes in drawing.edges.items():
        look = {} if attributes["directed"] else {"dir": "none"}
        lines.append(f"  {_quoted(parent)} -> {_quoted(child)} [{_listed(attributes | look)}];")
    return "\n".join(lines) + "\n}\n"


def _listed(attributes: dict[str, Any]) -> str:
    return ", ".join(f"{name}={_quoted(value)}" for name, value in attributes.items())


def _quoted(value: object) -> str:
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
