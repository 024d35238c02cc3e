// The controls of the network report, and what each of them redraws.

const MEANINGS = {
  given: "What to expect of individuals who are found to have this value.",
  do: "What to expect if this value is imposed, as in a knock-down or an overexpression.",
};

const graph = new Graph(byId("graph"), choose);
const effects = new EffectTable(choose, (index) => graph.point(index));
const checked = (name) => document.querySelector(`input[name="${name}"]:checked`).value;
const measure = ["support", "strength"].find((column) => edges.some((edge) => known(edge[column])));
let answer = new Answer(null, "given", null, 0);
let matches = null; // the nodes that the search finds
let mostRows = ROWS_AT_A_TIME;
let requests = 0;

async function choose(source, toSlider = false) {
  if (known(source) && !content.sources.includes(source)) return inspect(source);
  const [request, mode] = [++requests, checked("mode")];
  document.querySelector("main").setAttribute("aria-busy", true);
  const slider = await loadSlider(source, mode);
  if (request !== requests) return;
  const kept = slider && source === answer.source ? slider.values.indexOf(answer.value) : -1;
  const low = slider && !nodes[source].states.length ? Math.round((slider.values.length - 1) / 8) : 0;
  answer = new Answer(source, mode, slider, kept < 0 ? low : kept);
  mostRows = ROWS_AT_A_TIME;
  byId("search").value = "";
  setMatches(null);
  showControls();
  showLegend(answer);
  showLinks(source, choose);
  effects.build(answer, matches, mostRows);
  byId("results").scrollTop = 0;
  showView();
  if (toSlider && slider) byId("slider").focus({ preventScroll: true });
  if (toSlider && slider && !graph.viewport.fitted) graph.viewport.reveal(graph.shapeOf(source));
  document.querySelector("main").setAttribute("aria-busy", false);
}

// A node without a slider is shown with its neighbours, and the experiment goes on.
function inspect(index) {
  const { name, note } = nodes[index];
  const neighbours = edges.flatMap(({ from, to }) => (from === index ? [to] : to === index ? [from] : []));
  byId("search").value = name;
  setMatches(new Set([index, ...neighbours]), index);
  setText(byId("inspected"), `${name} has no slider in this report. Here it is with its neighbours; clear the search, or press Escape, to see all nodes. ${note}`);
  if (!graph.shapeOf(index)) document.querySelector("[name=view][value=whole]").checked = true;
  showLinks(index, choose);
  effects.build(answer, matches, mostRows);
  showView();
  graph.visit(graph.shapeOf(index));
}

function setMatches(indices, inspected = null) {
  matches = indices;
  graph.inspected = inspected;
  byId("inspected").hidden = !known(inspected);
  byId("graph").classList.toggle("searching", Boolean(matches));
}

function showControls() {
  const { slider, source, mode } = answer;
  const node = nodes[source];
  byId("source").value = slider ? source : "";
  byId("sliding").hidden = !slider;
  byId("views").hidden = !slider?.near;
  setText(byId("meaning"), slider ? MEANINGS[mode] : "Click a node, or pick one from the list.");
  const notes = slider?.notes ?? [];
  byId("notes").replaceChildren(...notes.map((note) => html("p", { class: "note" }, note)));
  if (!slider) return;
  const { values } = slider;
  Object.assign(byId("slider"), { max: values.length - 1, value: answer.point });
  const stops = (values.length <= 6 ? values : [values[0], values.at(-1)]).map(valueText);
  if (!node.states.length && !node.scale && values.length > 6) {
    const row = answer.row(node.firstLine);
    stops.splice(1, 0, `mean ${measured(row.before, row, node)}, SD ${number(Math.sqrt(row.var_before), 2)}`);
  }
  byId("stops").replaceChildren(...stops.map((stop) => html("span", {}, stop)));
}

function showView() {
  graph.setView((checked("view") === "near" && answer.slider?.near) || content.whole);
  graph.setTabStop(graph.shapeOf(answer.source));
  showMarks();
  showAnswer();
}

// What the search and the edge filter change.
function showMarks() {
  const least = byId("least");
  const floor = least.value === least.min ? -Infinity : least.valueAsNumber - 1e-9;
  for (const link of graph.links) {
    link.show(answer.cuts(link.edge) ? style.cut.stroke : link.edge.stroke, (link.edge[measure] ?? Infinity) >= floor);
  }
  for (const shape of graph.shapes) shape.element.classList.toggle("unmatched", Boolean(matches) && !matches.has(shape.index));
  setText(byId("least-text"), measure === "support" ? percent(least.valueAsNumber) : least.value === least.min ? "any" : least.value);
  graph.point(null);
  const found = matches && !known(graph.inspected) ? `${matches.size ? counted(matches.size, "node") : "No node"} found. ` : "";
  setText(byId("shown"), found + viewNote());
}

function viewNote() {
  const hidden = graph.links.filter((link) => !link.visible).length;
  return [
    graph.shapes.length < nodes.length && `Showing ${graph.shapes.length} of ${counted(nodes.length, "node")}: the chosen one and those that respond most.`,
    hidden && `${counted(hidden, "edge")} hidden; the numbers still use them all.`,
  ].filter(Boolean).join(" ");
}

// What the slider changes.
function showAnswer() {
  answer.titleParts.forEach((part, i) => setText(byId("finding").children[i], part));
  if (answer.slider) byId("slider").setAttribute("aria-valuetext", valueText(answer.value));
  for (const shape of graph.shapes) shape.show(...answer.appearance(shape.index));
  effects.update(answer);
}

function showRows() {
  effects.build(answer, matches, mostRows);
  effects.update(answer);
}

// Best first: the very name, then the shortest that hold the text.
function search(text) {
  const lower = text.toLowerCase();
  const rank = (index) => (nodes[index].name === text ? 0 : nodes[index].name.length);
  return [...nodes.keys()].filter((index) => nodes[index].name.toLowerCase().includes(lower)).sort((a, b) => rank(a) - rank(b));
}

function showSearch() {
  const text = byId("search").value.trim();
  setMatches(text ? new Set(search(text)) : null);
  showLinks(answer.source, choose);
  showMarks();
  showRows();
}

function setUpFilter() {
  byId("filter").hidden = !measure;
  if (!measure) return;
  // A few very strong edges would leave the slider no room for the doubtful ones.
  const strongest = Math.min(20, Math.ceil(edges.reduce((most, edge) => Math.max(most, edge.strength ?? 0), 1)));
  assign(byId("least"), measure === "support" ? { min: 0, max: 1, step: 0.05 } : { min: -0.5, max: strongest, step: 0.5 });
  byId("least").value = byId("least").min;
  setText(byId("measure"), `Edge ${measure} ≥`);
}

function listen() {
  const on = (id, type, action) => byId(id).addEventListener(type, action);
  on("source", "change", ({ target }) => choose(target.value === "" ? null : Number(target.value)));
  on("modes", "change", () => choose(answer.source));
  on("views", "change", showView);
  on("least", "input", showMarks);
  on("slider", "input", ({ target }) => {
    answer = new Answer(answer.source, answer.mode, answer.slider, target.valueAsNumber);
    showAnswer();
  });
  on("search", "input", showSearch);
  document.addEventListener("keydown", ({ key }) => {
    if (key !== "Escape" || !matches) return;
    byId("search").value = "";
    showSearch();
  });
  on("search", "keydown", ({ key }) => key === "Enter" && matches?.size && choose([...matches][0], true));
  on("more", "click", () => {
    mostRows += 4 * ROWS_AT_A_TIME;
    showRows();
  });
  on("zoom-in", "click", () => graph.viewport.zoom(1.4));
  on("zoom-out", "click", () => graph.viewport.zoom(1 / 1.4));
  on("zoom-fit", "click", () => graph.viewport.fit());
  on("save-table", "click", () => saveTable(answer));
  on("save-svg", "click", () => saveSvg(answer, picture(graph, answer, viewNote())));
  on("save-png", "click", () => savePng(answer, picture(graph, answer, viewNote())));
}

const alphabet = new Intl.Collator("en", { numeric: true });
const listed = [...content.sources].sort((a, b) => alphabet.compare(nodes[a].name, nodes[b].name));
byId("source").append(html("option", { value: "" }, "No experiment"), ...listed.map((index) => html("option", { value: index }, nodes[index].name)));
setText(byId("limits"), content.limits.join(" "));
setUpFilter();
graph.viewport.fit(content.whole.size);
if (graph.viewport.scale > 2 * ILLEGIBLE) document.querySelector("[name=view][value=whole]").checked = true;
await choose(content.opening);
listen();
