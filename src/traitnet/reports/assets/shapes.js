// Nodes and edges. Their looks are attributes, not CSS, so that a saved picture keeps them.

const { nodes, lines, edges, style } = content;
const FONT = "Helvetica, Arial, sans-serif";
const INK = "#1d2329";
const MUTED = "#5c6670";
const ruler = document.createElement("canvas").getContext("2d");

function textWidth(text, size, bold = false) {
  ruler.font = `${bold ? "bold " : ""}100px ${FONT}`;
  return (ruler.measureText(text).width * size) / 100;
}

function outline(shape, width, height) {
  const [x, y] = [width / 2, height / 2];
  if (shape === "ellipse") return svg("ellipse", { rx: x, ry: y });
  if (shape === "rounded") return svg("rect", { x: -x, y: -y, width, height, rx: Math.min(6, height / 3) });
  const inner = shape === "hexagon" ? x - Math.min(8, width / 4) : x;
  const box = (x, y, inner) => `M${x},0L${inner},${y}H${-inner}L${-x},0L${-inner},${-y}H${inner}Z`;
  return svg("path", { d: box(x, y, inner) + (shape === "double" ? box(x - 2, y - 2, x - 2) : "") });
}

function painted(shape, look) {
  const dashes = look.dashed ? "2.5 2" : null;
  return assign(shape, { fill: look.fill, stroke: look.border, "stroke-width": look.width, "stroke-dasharray": dashes });
}

class NodeShape {
  constructor(index, x, y) {
    const node = nodes[index];
    const { name, detail, leading } = style.type;
    Object.assign(this, { index, x, y, node, shape: outline(node.shape, ...node.size) });
    this.room = node.size[0] * (node.shape === "ellipse" ? 0.78 : 0.9);
    const top = (-leading * (name * node.label.length + detail)) / 2;
    this.names = node.label.map((line, row) =>
      svg("text", { y: top + name * (leading * row + 0.96), "font-size": this.fitting(line, name, true) }, line));
    this.detail = svg("text", { y: -top - detail * (leading - 0.96) });
    this.text = svg("g", { "text-anchor": "middle" }, ...this.names, this.detail);
    const attributes = { class: "node", role: "button", tabindex: -1, "aria-label": node.name, transform: `translate(${x} ${y})` };
    this.element = svg("g", attributes, svg("title", {}, node.name), assign(this.shape, { class: "outline" }), this.text);
  }

  fitting(text, size, bold) {
    if (text.length * size < this.room) return size;
    return Math.min(size, (size * this.room) / textWidth(text, size, bold));
  }

  show(look, detail) {
    if (look !== this.look) {
      painted(this.shape, look);
      if (look.ink !== this.look?.ink) this.text.setAttribute("fill", look.ink);
      if (look.bold !== this.look?.bold) {
        for (const name of this.names) assign(name, { "font-weight": look.bold ? "bold" : null });
      }
      this.look = look;
    }
    if (detail !== this.words) {
      if (!detail !== !this.words || !known(this.words)) {
        assign(this.text, { transform: detail ? null : `translate(0 ${(style.type.detail * style.type.leading) / 2})` });
      }
      this.words = this.detail.textContent = detail;
      this.detail.setAttribute("font-size", this.fitting(detail, style.type.detail, false));
    }
  }
}

function edgeParts(paths, stroke) {
  const [x, y] = paths.middle;
  const dashes = stroke.dashed ? "3 2" : null;
  return [
    svg("path", { d: paths.line, fill: "none", stroke: stroke.colour, "stroke-width": stroke.width, "stroke-dasharray": dashes }),
    paths.head && svg("path", { d: paths.head, fill: stroke.colour }),
    stroke.crossed && svg("path", { d: `M${x - 3},${y - 3}l6,6m0,-6l-6,6`, stroke: INK, "stroke-width": 1.3 }),
  ].filter(Boolean);
}

class EdgeShape {
  constructor(index, paths) {
    Object.assign(this, { edge: edges[index], paths, element: svg("g", { class: "edge" }) });
  }

  show(stroke, visible) {
    if (stroke !== this.stroke) this.element.replaceChildren(...edgeParts(this.paths, stroke));
    if (visible !== this.visible) assign(this.element, { display: visible ? null : "none" });
    Object.assign(this, { stroke, visible });
  }
}
