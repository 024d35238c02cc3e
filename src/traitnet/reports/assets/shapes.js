// Nodes and edges. Their looks are attributes, not CSS, so that a saved picture keeps them.

const { nodes, lines, edges, style } = content;
const edgesAt = nodes.map(() => []);
edges.forEach((edge, i) => [edge.from, edge.to].forEach((end) => edgesAt[end].push(i)));
const otherEnd = (edge, index) => (edge.from === index ? edge.to : edge.from);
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
    Object.assign(this, { index, x, y, node, shape: outline(node.shape, ...node.size) });
    this.room = node.size[0] * (node.shape === "ellipse" ? 0.82 : 0.94);
    this.text = svg("g", { "text-anchor": "middle" });
    const attributes = { class: "node", role: "button", tabindex: -1, "aria-label": node.name, transform: `translate(${x} ${y})` };
    this.element = svg("g", attributes, svg("title", {}, node.name), assign(this.shape, { class: "outline" }), this.text);
  }

  show(appearance) {
    const { look, details } = appearance;
    const { name, detail, leading } = style.type;
    const words = [look.ink, look.bold, ...details].join("\n");
    if (look !== this.appearance?.look) painted(this.shape, look);
    this.appearance = appearance;
    if (words === this.words) return;
    this.words = words;
    const small = [this.node.place, ...details].filter(Boolean);
    const rows = [...this.node.label.map((line) => [line, name, look.bold]), ...small.map((line) => [line, detail, false])];
    let top = (-leading * rows.reduce((sum, [, size]) => sum + size, 0)) / 2;
    assign(this.text, { fill: look.ink }).replaceChildren(...rows.map(([line, size, bold]) => {
      const y = top + 0.96 * size;
      top += leading * size;
      return svg("text", { y, "font-size": this.fitting(line, size, bold), "font-weight": bold ? "bold" : null }, line);
    }));
  }

  fitting(text, size, bold) {
    if (text.length * size < this.room) return size;
    return Math.min(size, (size * this.room) / textWidth(text, size, bold));
  }
}

function arrowhead([[baseX, baseY], [tipX, tipY]], stroke) {
  const reach = (1.5 + 0.6 * stroke.width) / (Math.hypot(tipX - baseX, tipY - baseY) || 1);
  const [x, y] = [(baseY - tipY) * reach, (tipX - baseX) * reach];
  const d = `M${baseX + x},${baseY + y}L${tipX},${tipY}L${baseX - x},${baseY - y}Z`;
  return svg("path", { class: "head", d, fill: stroke.hollow ? "#fff" : stroke.colour, stroke: stroke.colour, "stroke-width": stroke.hollow ? 0.8 : 0.3 });
}

// A route has a line, its middle, the base and tip of each arrowhead, and perhaps a trunk that it shares.
function edgeParts({ line, middle: [x, y], heads, trunk }, stroke) {
  const dashes = stroke.dashed ? "3 2" : null;
  return [
    trunk && svg("path", { d: trunk, fill: "none", stroke: "#aab1b8", "stroke-width": 0.9 }),
    svg("path", { class: "line", d: line, fill: "none", stroke: stroke.colour, "stroke-width": stroke.width, "stroke-dasharray": dashes }),
    ...heads.map((head) => arrowhead(head, stroke)),
    stroke.crossed && svg("path", { d: `M${x - 3},${y - 3}l6,6m0,-6l-6,6`, stroke: INK, "stroke-width": 1.3 }),
  ].filter(Boolean);
}

class EdgeShape {
  constructor(index, route) {
    Object.assign(this, { edge: edges[index], route, element: svg("g", { class: "edge" }) });
  }

  show(stroke, visible) {
    if (stroke !== this.stroke) this.element.replaceChildren(...edgeParts(this.route, stroke));
    if (visible !== this.visible) assign(this.element, { display: visible ? null : "none" });
    Object.assign(this, { stroke, visible });
  }
}
