"""GraphML, for Cytoscape, Gephi, yEd and igraph."""

import re
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from traitnet._core.errors import InputError
from traitnet.io.networks.attributes import Attributed

_TYPES = {str: "string", bool: "boolean", float: "double"}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def render(drawing: Attributed) -> str:
    root = Element("graphml", xmlns="http://graphml.graphdrawing.org/xmlns")
    # Few readers take a mixed graph, so an unoriented edge is an arrow with `directed` false.
    graph = Element("graph", id="traitnet", edgedefault="directed")
    keys: dict[tuple[str, str], str] = {}

    def add(tag: str, identity: dict[str, str], attributes: dict[str, Any]) -> None:
        element = SubElement(graph, tag, identity)
        for name, value in attributes.items():
            keys[tag, name] = _TYPES[type(value)]
            text = str(value).lower() if isinstance(value, bool) else str(value)
            if _NOT_XML.search(text):
                raise InputError(f"GraphML cannot hold the control character in {text!r}.")
            SubElement(element, "data", key=name).text = text

    for name, attributes in drawing.nodes.items():
        add("node", {"id": name}, {"name": name, **attributes})
    for (parent, child), attributes in drawing.edges.items():
        add("edge", {"source": parent, "target": child}, attributes)
    for (tag, name), kind in keys.items():
        SubElement(root, "key", {"id": name, "for": tag, "attr.name": name, "attr.type": kind})
    root.append(graph)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'
