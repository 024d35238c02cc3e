// The legend, for the page and for a saved picture.

const BAR = { width: 190, height: 46 };
let legendContents = null;

const sameKind = (one, other) => Object.keys(one).every((field) => field === "width" || one[field] === other[field]);

// Only what the picture now has.
function legendKeys(graph, answer) {
  const shown = graph.shapes.map((shape) => shape.node);
  const looks = new Set(graph.shapes.map((shape) => shape.appearance.key));
  const strokes = graph.links.filter((link) => link.visible).map((link) => link.stroke);
  const widths = strokes.filter((stroke) => !stroke.crossed && !stroke.both).map((stroke) => stroke.width);
  const [heading, ...samples] = widths.length ? style.widthKeys : [];
  const thinnest = widths.reduce((least, width) => Math.min(least, width), Infinity);
  // One sample thinner than any edge completes the scale, unless such edges are hidden.
  const whole = strokes.length === graph.links.length;
  const isNeeded = (key, i) => i === 0 || (whole ? samples[i - 1].stroke.width > thinnest + 1e-9 : key.stroke.width > thinnest - 1e-9);
  const responding = graph.shapes.filter((shape) => answer.relation(shape.index) === "connected").map((shape) => shape.node);
  return [
    ...Object.values(style.looks).filter((key) => looks.has(key)),
    ...(answer.slider ? style.shapeKeys : style.roleKeys).filter((key) => shown.some((node) => node.sort === key.text)),
    ...style.lineKeys.filter((key) => strokes.some((stroke) => sameKind(stroke, key.stroke))),
    ...(heading ? [heading, ...samples.filter(isNeeded)] : []),
    ...style.stateKeys.filter((_, i) => responding.some((node) => node.stateKey === i)),
  ];
}

// An ordered node's colour has a scale of its own, which its key states.
const hasColourBar = (graph) => graph.shapes.some((shape) => shape.appearance.coloured && !shape.node.ordered);

// Centred on the origin; nothing for a heading.
function keySample(key) {
  if (key.look) return [painted(outline(key.shape, 20, 11), key.look)];
  return key.stroke ? edgeParts(key.route, key.stroke) : [];
}

function colourBar(ticks) {
  const [left, width] = [4, BAR.width - 8];
  const step = width / style.shades.length;
  const anchor = (i) => (i === 0 ? "start" : i === ticks.length - 1 ? "end" : "middle");
  return svg("g", { "font-family": FONT, "font-size": 11, fill: INK },
    svg("text", { x: left, y: 11 }, style.scaleName),
    ...style.shades.map(({ fill }, i) => svg("rect", { x: left + i * step, y: 16, width: step + 0.6, height: 14, fill })),
    svg("text", { x: left + 4, y: 26.5, fill: "#fff", "font-size": 10 }, "lower"),
    svg("text", { x: left + width - 3, y: 26.5, fill: "#fff", "font-size": 10, "text-anchor": "end" }, "higher"),
    ...ticks.map((tick, i) => svg("text", { x: left + (i * width) / (ticks.length - 1), y: 42, "font-size": 10, "text-anchor": anchor(i) }, tick)));
}

function showLegend(graph, answer) {
  const keys = legendKeys(graph, answer);
  const contents = [Boolean(answer.slider), hasColourBar(graph) && answer.slider.ticks, ...keys.map((key) => key.text)].join("\n");
  if (contents === legendContents) return;
  legendContents = contents;
  const entry = (key) => {
    const parts = keySample(key);
    const sample = parts.length && svg("svg", { width: 26, height: 16, viewBox: "-11.5 -7 23 14", "aria-hidden": true }, ...parts);
    return html("span", { class: sample ? null : "heading" }, sample || null, key.text);
  };
  // The widths stay on one line with their heading.
  const widths = keys.filter((key) => style.widthKeys.includes(key));
  const entries = keys.map((key) => (key === widths[0] ? html("div", {}, ...widths.map(entry)) : !widths.includes(key) && entry(key)));
  const bar = hasColourBar(graph) ? [svg("svg", BAR, colourBar(answer.slider.ticks))] : [];
  byId("legend").replaceChildren(...bar, html("div", {}, ...entries));
}
