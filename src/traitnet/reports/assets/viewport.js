// Panning and zooming, by mouse, touch and keyboard.

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const LARGEST_FIT = 2.1;
const LEGIBLE = 1.25; // a name is then 11 px high
const ILLEGIBLE = 0.42;
const MARGIN = 16;

const fittingScale = (size, width, height) => Math.max(Math.min((width - MARGIN) / size[0], (height - MARGIN) / size[1], LARGEST_FIT), 0.001);

class Viewport {
  constructor(frame) {
    Object.assign(this, { frame, scene: svg("g", { "font-family": FONT }), size: [1, 1], fitted: true });
    this.pointers = new Map();
    frame.append(this.scene);
    new ResizeObserver(() => this.fitted && this.fit()).observe(frame.parentElement);
    frame.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    frame.addEventListener("keydown", (event) => this.key(event));
    frame.addEventListener("pointerdown", (event) => this.press(event));
    window.addEventListener("pointermove", (event) => this.drag(event));
    for (const type of ["pointerup", "pointercancel"]) {
      window.addEventListener(type, (event) => this.pointers.delete(event.pointerId));
    }
  }

  get box() {
    return this.frame.getBoundingClientRect();
  }

  place(x, y, scale) {
    Object.assign(this, { x, y, scale, fitted: false });
    this.scene.setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
    this.scene.classList.toggle("far", scale < ILLEGIBLE);
  }

  centre(x, y, scale) {
    const { width, height } = this.box;
    this.place(width / 2 - x * scale, height / 2 - y * scale, scale);
  }

  fit(size = this.size) {
    const { width, height } = this.box;
    this.size = size;
    this.least = fittingScale(size, width, height);
    this.centre(size[0] / 2, size[1] / 2, this.least);
    this.fitted = true;
  }

  // Moves only if the place is out of sight or too small to read.
  reveal({ x, y }) {
    const { width, height } = this.box;
    const [left, top] = [this.x + x * this.scale, this.y + y * this.scale];
    const inside = left > 20 && top > 10 && left < width - 20 && top < height - 10;
    if (!inside || this.scale < 0.8 * LEGIBLE) this.centre(x, y, Math.max(this.scale, LEGIBLE));
  }

  zoom(factor, left = this.box.width / 2, top = this.box.height / 2) {
    const scale = Math.min(Math.max(this.scale * factor, this.least / 2), 8);
    const ratio = scale / this.scale;
    this.place(left - (left - this.x) * ratio, top - (top - this.y) * ratio, scale);
  }

  pan(right, down) {
    this.place(this.x + right, this.y + down, this.scale);
  }

  wheel(event) {
    // With everything in sight, scrolling down goes on down the page.
    if (event.deltaY > 0 && this.scale <= this.least && !event.ctrlKey) return;
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    const factor = Math.exp(-pixels * (event.ctrlKey ? 0.01 : 0.002));
    if (this.scale * factor < this.least) this.fit();
    else this.zoom(factor, event.clientX - this.box.left, event.clientY - this.box.top);
  }

  key(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in ARROWS && event.target === this.frame) this.pan(...ARROWS[event.key].map((way) => -60 * way));
    else if (event.key === "+" || event.key === "=") this.zoom(1.4);
    else if (event.key === "-") this.zoom(1 / 1.4);
    else if (event.key === "0") this.fit();
    else return;
    event.preventDefault();
  }

  press(event) {
    if (event.button) return;
    this.pointers.set(event.pointerId, [event.clientX, event.clientY]);
    this.dragged = false;
  }

  drag(event) {
    const last = this.pointers.get(event.pointerId);
    if (!last) return;
    const here = [event.clientX, event.clientY];
    const apart = (one, other) => Math.hypot(one[0] - other[0], one[1] - other[1]);
    // A hand that shakes during a click is not dragging.
    if (!this.dragged && apart(here, last) < 4) return;
    this.dragged = true;
    const other = [...this.pointers.values()].find((place) => place !== last);
    if (other) this.zoom(apart(here, other) / (apart(last, other) || 1), other[0] - this.box.left, other[1] - this.box.top);
    else this.pan(here[0] - last[0], here[1] - last[1]);
    this.pointers.set(event.pointerId, here);
  }
}
