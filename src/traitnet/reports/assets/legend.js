// The legend, for the page and for a saved picture.

const BAR = { width: 190, height: 46 };

function legendKeys(answer) {
  if (!answer.slider) return [...style.roleKeys, ...style.edgeKeys];
  const looks = [style.looks[answer.mode]];
  if (answer.slider.nodes.length + 1 < nodes.length) looks.push(style.looks.separated);
  if (answer.slider.shades.some((shades) => shades.includes(null))) looks.push(style.looks.unsettled);
  if (edges.some((edge) => answer.cuts(edge))) looks.push(style.cut);
  const states = answer.slider.nodes.some((index) => nodes[index].states.length) ? style.stateKeys : [];
  return [...looks, ...style.shapeKeys, ...style.edgeKeys, ...states];
}

// Centred on the origin; nothing for a heading.
function keySample(key) {
  if (key.look) return [painted(outline(key.shape, 20, 11), key.look)];
  return key.stroke ? edgeParts(key.paths, key.stroke) : [];
}

function colourBar(ticks) {
  const [left, width] = [4, BAR.width - 8];
  const step = width / style.shades.length;
  const anchor = (i) => (i === 0 ? "start" : i === ticks.length - 1 ? "end" : "middle");
  return svg("g", { "font-family": FONT, "font-size": 11, fill: INK },
    svg("text", { x: left, y: 11 }, `${style.scaleName} (jsi)`),
    ...style.shades.map(({ fill }, i) => svg("rect", { x: left + i * step, y: 16, width: step + 0.6, height: 14, fill })),
    svg("text", { x: left + 4, y: 26.5, fill: "#fff", "font-size": 10 }, "lower"),
    svg("text", { x: left + width - 3, y: 26.5, fill: "#fff", "font-size": 10, "text-anchor": "end" }, "higher"),
    ...ticks.map((tick, i) => svg("text", { x: left + (i * width) / (ticks.length - 1), y: 42, "font-size": 10, "text-anchor": anchor(i) }, tick)));
}

function showLegend(answer) {
  const entries = legendKeys(answer).map((key) => {
    const parts = keySample(key);
    const sample = parts.length && svg("svg", { width: 26, height: 16, viewBox: "-11.5 -7 23 14", "aria-hidden": true }, ...parts);
    return html("span", { class: sample ? null : "heading" }, sample || null, key.text);
  });
  const bar = answer.coloured ? [svg("svg", BAR, colourBar(answer.slider.ticks))] : [];
  byId("legend").replaceChildren(...bar, html("div", {}, ...entries));
}
