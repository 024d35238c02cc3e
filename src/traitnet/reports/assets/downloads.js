// The table and the picture, as files.

const LEADING_COLUMNS = ["relation", "before", "after", "var_before", "var_after", "jsi", "fold_change"];
const LEGEND_WIDTH = 200;

function fileName(answer, extension) {
  const stem = answer.slider ? `${answer.mode}_${nodes[answer.source].name}_${answer.value}` : "network";
  return `${stem.replace(/[^\p{L}\p{N}.-]+/gu, "_").slice(0, 100)}.${extension}`;
}

function saveTable(answer) {
  const more = Object.keys(answer.slider?.columns ?? {}).filter((name) => name !== "shade");
  const columns = answer.slider ? [...new Set([...LEADING_COLUMNS, ...more])] : ["before", "var_before"];
  const quoted = (text) => (/[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
  const rows = lines.cells.map((cells, line) => {
    const row = answer.row(line);
    if (row.relation === "separated" && !known(row.do_low)) row.do_low = row.do_high = row.before;
    return [...cells.map(quoted), ...columns.map((name) => row[name] ?? "")];
  });
  const text = [["node", "state", ...columns], ...rows].map((row) => `${row.join(",")}\n`).join("");
  saveCsv(fileName(answer, "csv"), text);
}

function wrapped(text, width) {
  const rows = [];
  for (const word of text.split(" ")) {
    if (rows.length && textWidth(`${rows.at(-1)} ${word}`, 7.5) <= width) rows.push(`${rows.pop()} ${word}`);
    else rows.push(word);
  }
  return rows;
}

// The whole of the current view, whatever the zoom, with its title and legend.
function picture(graph, answer, notes) {
  const [width, height] = graph.view.size;
  const keys = legendKeys(graph, answer);
  const legend = svg("g", { "font-size": 7.5, fill: INK });
  let y = 0;
  if (hasColourBar(graph)) {
    legend.append(svg("g", { transform: "scale(0.72)" }, colourBar(answer.slider.ticks)));
    y += 0.72 * BAR.height;
  }
  for (const key of keys) {
    const parts = keySample(key);
    y += parts.length ? 5 : 8;
    legend.append(svg("g", { transform: `translate(13 ${y + 7.4})` }, ...parts));
    for (const line of wrapped(key.text, LEGEND_WIDTH - (parts.length ? 29 : 3))) {
      legend.append(svg("text", { x: parts.length ? 29 : 3, y: (y += 10), fill: parts.length ? INK : MUTED }, line));
    }
  }
  // Around a large network, the words grow so that they can still be read.
  const zoom = Math.max(1, width / 700, height / 600);
  const top = (32 + 10 * notes.length) * zoom;
  const headWidth = Math.max(textWidth(answer.title, 11), ...notes.map((note) => textWidth(note, 7.5)));
  const size = [
    Math.max(width + (40 + LEGEND_WIDTH) * zoom, (20 + headWidth) * zoom),
    top + Math.max(height, y * zoom) + 12 * zoom,
  ].map(Math.ceil);
  const scene = svg("g", { transform: `translate(${10 * zoom} ${top})` }, ...graph.layers.map((layer) => layer.cloneNode(true)));
  for (const unseen of scene.querySelectorAll("title, [display=none]")) unseen.remove();
  const root = svg("svg", { width: size[0], height: size[1], viewBox: `0 0 ${size.join(" ")}`, "font-family": FONT },
    svg("rect", { width: "100%", height: "100%", fill: "#fff" }),
    svg("g", { transform: `scale(${zoom})` },
      svg("text", { x: 10, y: 19, "font-size": 11, fill: INK }, answer.title),
      ...notes.map((note, i) => svg("text", { x: 10, y: 31 + 10 * i, "font-size": 7.5, fill: MUTED }, note))),
    scene,
    assign(legend, { transform: `translate(${width + 30 * zoom} ${top}) scale(${zoom})` }));
  // XML has no way to write control characters.
  return { size, text: new XMLSerializer().serializeToString(root).replace(/[\x00-\x1f]/g, " ") };
}

function saveSvg(answer, { text }) {
  save(fileName(answer, "svg"), new Blob([text], { type: "image/svg+xml" }));
}

async function savePng(answer, { size, text }) {
  const image = new Image();
  image.src = `data:image/svg+xml;charset=utf-8,${encodeURIComponent(text)}`;
  await image.decode();
  const scale = Math.min(4, 4000 / Math.max(...size));
  const canvas = html("canvas", { width: Math.round(size[0] * scale), height: Math.round(size[1] * scale) });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  canvas.toBlob((blob) => save(fileName(answer, "png"), blob));
}
