// The picture of the network: one view of it at a time, and the ways to choose a node in it.

class Graph {
  constructor(frame, choose) {
    this.viewport = new Viewport(frame);
    this.drawn = new WeakMap();
    Object.assign(this, { shapes: [], links: [], pointed: [] });
    const under = (event) => this.shapes.find((shape) => shape.element === event.target.closest(".node"));
    frame.addEventListener("click", (event) => under(event) && !this.viewport.dragged && choose(under(event).index, false));
    for (const type of ["pointerover", "focusin"]) frame.addEventListener(type, (event) => this.point(under(event)?.index));
    for (const type of ["pointerleave", "focusout"]) frame.addEventListener(type, () => this.point(null));
    frame.addEventListener("keydown", (event) => {
      const shape = under(event);
      if (shape && (event.key === "Enter" || event.key === " ")) choose(shape.index, true);
      else if (shape && event.key in ARROWS) this.step(shape, ...ARROWS[event.key]);
      else return;
      event.preventDefault();
    });
  }

  setView(view) {
    if (view === this.view) return;
    if (!this.drawn.has(view)) {
      const shapes = view.nodes.map((place) => new NodeShape(...place));
      const links = view.edges.map((route) => new EdgeShape(...route));
      const faint = view.overview ? { "stroke-opacity": 0.3, "fill-opacity": 0.5 } : {};
      const layers = [svg("g", faint), svg("g")];
      for (const link of links) layers[0].append(link.element);
      for (const shape of shapes) layers[1].append(shape.element);
      this.drawn.set(view, { view, shapes, links, layers });
    }
    Object.assign(this, this.drawn.get(view));
    this.viewport.scene.replaceChildren(...this.layers);
    this.viewport.fit(view.size);
  }

  shapeOf(index) {
    return this.shapes.find((shape) => shape.index === index);
  }

  // All the nodes together are one stop for the Tab key.
  setTabStop(shape = this.shapes[0]) {
    this.tabStop?.element.setAttribute("tabindex", -1);
    this.tabStop = shape;
    shape.element.setAttribute("tabindex", 0);
  }

  step(from, right, down) {
    const cost = (shape) => {
      const [x, y] = [shape.x - from.x, shape.y - from.y];
      const ahead = x * right + y * down;
      return ahead > 1 ? ahead + 2 * Math.abs(x * down - y * right) : Infinity;
    };
    this.visit(this.shapes.reduce((best, shape) => (cost(shape) < cost(best) ? shape : best), from));
  }

  visit(shape) {
    this.setTabStop(shape);
    this.viewport.reveal(shape);
    shape.element.focus({ preventScroll: true });
  }

  // Picks out a node and its edges.
  point(index) {
    const links = this.links.filter(({ edge }) => edge.from === index || edge.to === index);
    for (const { element } of this.pointed) element.classList.remove("pointed");
    this.pointed = [this.shapeOf(index), ...links].filter(Boolean);
    for (const { element } of this.pointed) element.classList.add("pointed");
  }
}
