// The controls of the network report, and what each of them redraws.

const MEANINGS = {
  given: "What to expect of individuals who are found to have this value.",
  do: "What to expect if this value is imposed, as in a knock-down or an overexpression.",
};
const CHROME = 240; // the height that the picture's card keeps for its tools and legend
const SMALL = 40; // up to so many nodes, a wide page opens on all of them

const graph = new Graph(byId("graph"), choose);
const effects = new EffectTable(choose, (index) => graph.point(index));
const radio = (name, value) => document.querySelector(`input[name="${name}"][value="${value}"]`);
const measure = ["support", "strength"].find((column) => edges.some((edge) => known(edge[column])));
let answer = new Answer(null, "given", null, 0);
let viewName = null;
let matches = null; // the nodes that the search finds
let mostRows = ROWS_AT_A_TIME;
let requests = 0;
let wantsSlider = false;

function choose(index, toSlider = false) {
  wantsSlider = toSlider;
  return go({ node: nodes[index]?.name ?? "", value: index === answer.source ? answer.value : null, view: null });
}

// The stop with this value, or the nearest. A trait starts low, so that there is something to see.
// Low goes by the model's scale, as most stops of a skewed trait lie above most individuals.
function stopAt({ values, levels }, text) {
  if (typeof values[0] === "string") return Math.max(values.indexOf(text), 0);
  const [stops, wanted] = Number.isFinite(parseFloat(text)) ? [values, parseFloat(text)] : [levels, (7 * levels[0] + levels.at(-1)) / 8];
  const distances = stops.map((stop) => Math.abs(stop - wanted));
  return distances.indexOf(Math.min(...distances));
}

async function showNetwork(address, asked) {
  const named = (name) => nodes.findIndex((node) => node.name === name);
  const source = address.node === "" ? null : [named(address.node), content.opening].find((index) => index >= 0);
  const [request, mode] = [++requests, MODES.includes(address.mode) ? address.mode : "given"];
  const slider = source === answer.source && mode === answer.mode ? answer.slider : await loadSlider(source, mode);
  if (request !== requests) return;
  const missing = address.node && named(address.node) < 0 && `The address asks for ${address.node}, which this network does not have.`;
  answer = new Answer(source, mode, slider, slider && stopAt(slider, missing ? null : address.value));
  viewName = address.view ?? ("node" in address || nodes.length > SMALL || narrow.matches ? null : "whole");
  mostRows = ROWS_AT_A_TIME;
  byId("search").value = "";
  byId("least").value = address.least > -Infinity ? address.least : byId("least").min;
  setMatches(null);
  showControls(missing);
  showLinks(source, choose);
  effects.build(answer, matches, mostRows);
  showView();
  if (!asked) return;
  recordAnswer();
  if (!("node" in asked)) return;
  byId("results").scrollTop = 0;
  if (wantsSlider || "part" in asked) byId(slider ? "slider" : "source").focus({ preventScroll: true });
  wantsSlider = false;
  bringIntoView(byId("network"));
}

const recordAnswer = () => record({ node: nodes[answer.source]?.name ?? "", mode: answer.mode, value: answer.value, view: viewName });

function setMatches(indices) {
  matches = indices;
  byId("graph").classList.toggle("searching", Boolean(matches));
}

function showControls(missing) {
  const { slider, source, mode } = answer;
  const node = nodes[source];
  byId("source").value = source ?? "";
  radio("mode", mode).checked = true;
  byId("sliding").hidden = !slider;
  setText(byId("meaning"), slider ? MEANINGS[mode] : node ? "" : "Click a node, or pick one from the list.");
  const notes = [missing, node && !slider && `${node.name} has no slider in this report.`, ...(slider?.notes ?? [])];
  byId("notes").replaceChildren(html("p", { class: "quiet" }, node?.note), ...notes.filter(Boolean).map((note) => html("p", { class: "note" }, note)));
  byId("jumps").replaceChildren(...[
    edgesAt[source]?.length && button(`Its ${counted(edgesAt[source].length, "edge")}`, () => byId("links").querySelector("td button").focus()),
    node && parts.get("study")?.has(node.name) && button("Its QTLs and mediators", () => go({ part: "study", trait: node.name, peak: null })),
  ].filter(Boolean));
  if (!slider) return;
  const { values } = slider;
  Object.assign(byId("slider"), { max: values.length - 1, value: answer.point });
  const stops = (values.length <= 6 ? values : [values[0], values.at(-1)]).map((value) => html("span", {}, valueText(value)));
  if (!node.states.length && !node.scale && values.length > 6) {
    // The label reads as a tick, so it stands where the mean is. A skewed trait's is far from the middle.
    const row = answer.row(node.firstLine);
    const along = Math.min(Math.max((row.before - values[0]) / (values.at(-1) - values[0]), 0), 1);
    const [mean, sd] = [row.before, Math.sqrt(row.var_before)].map((figure) => measured(figure, row, node));
    byId("stops").style.setProperty("--along", `${100 * along}%`);
    stops.splice(1, 0, html("span", { class: "mean" }, `mean ${mean}, SD ${sd}`));
  }
  byId("stops").replaceChildren(...stops);
}

// Unless the reader says otherwise: everything if its names can be read, or else the node's neighbours.
function showView() {
  const width = byId("stage").clientWidth;
  const height = narrow.matches ? 0.6 * innerHeight : Math.max(560, innerHeight - 68) - CHROME;
  const room = (width - MARGIN) / LEGIBLE - 8;
  const views = {
    whole: () => content.whole,
    near: known(answer.source) && (() => neighbourView(answer.source, room)),
    moved: answer.responders().length > 0 && (() => movedView(answer, room)),
  };
  const usual = fittingScale(content.whole.size, width, height) >= LEGIBLE || !views.near ? "whole" : "near";
  const name = Object.keys(views).find((key) => key === viewName && views[key]) ?? usual;
  for (const key in views) Object.assign(radio("view", key), { checked: key === name, disabled: !views[key] });
  const view = views[name]();
  const scale = Math.min(fittingScale(view.size, width, Infinity), LEGIBLE);
  const tall = name === "whole" ? Math.min(height, view.size[1] * LEGIBLE + MARGIN) : view.size[1] * scale + MARGIN;
  byId("network").style.setProperty("--picture", `${Math.ceil(Math.max(tall, 120))}px`);
  const focused = byId("graph").contains(document.activeElement);
  graph.setView(view);
  graph.setTabStop(graph.shapeOf(answer.source));
  if (focused) graph.tabStop.element.focus({ preventScroll: true });
  showEdges();
  showAnswer();
  showMatches();
  graph.viewport.fit();
}

// The least support or strength of the edges that are drawn, or null for all.
function threshold() {
  const { value, min, valueAsNumber } = byId("least");
  return !measure || value === min ? null : valueAsNumber;
}

const measureText = (figure) => (measure === "support" ? percent(figure) : number(figure));
const thresholdText = () => (known(threshold()) ? measureText(threshold()) : "any");

function showEdges() {
  const floor = (threshold() ?? -Infinity) - 1e-9;
  for (const link of graph.links) {
    link.show(answer.cuts(link.edge) ? style.cut : link.edge.stroke, (link.edge[measure] ?? Infinity) >= floor);
  }
  setText(byId("least-text"), thresholdText());
}

function showMatches() {
  for (const shape of graph.shapes) shape.element.classList.toggle("unmatched", Boolean(matches) && !matches.has(shape.index));
  graph.point(null);
  const best = matches?.size ? `: Enter chooses ${nodes[[...matches][0]].name}` : "";
  const found = matches && `${matches.size ? counted(matches.size, "node") : "No node"} found${best}.`;
  setText(byId("shown"), [found, ...viewNotes()].filter(Boolean).join(" "));
}

function viewNotes() {
  const hidden = graph.links.filter((link) => !link.visible).length;
  const part = `Showing ${grouped(graph.shapes.length)} of ${counted(nodes.length, "node")}:`;
  return [
    radio("view", "near").checked && `${part} ${nodes[answer.source].name} and its neighbours, with only its own edges.`,
    radio("view", "moved").checked && `${part} those that respond most, with one shortest path to each.`,
    graph.links.some((link) => link.route.trunk) && "Edges that reach one node share a pale line.",
    known(threshold()) && `Edges with a ${measure} under ${thresholdText()} are hidden (${grouped(hidden)} here); the numbers still use them.`,
    content.factorNote,
  ].filter(Boolean);
}

// The model may have had a cutoff of its own, so a picture without a threshold gives its weakest edge.
function pictureNotes() {
  const figures = graph.links.map((link) => link.edge[measure]).filter(known);
  if (known(threshold()) || !figures.length) return viewNotes();
  const weakest = figures.reduce((least, figure) => Math.min(least, figure));
  return [...viewNotes(), `No threshold of ${measure} hides edges of the model. Of those drawn, the weakest has ${measureText(weakest)}.`];
}

// What the slider changes.
function showAnswer() {
  answer.titleParts.forEach((part, i) => setText(byId("finding").children[i], part));
  if (answer.slider) byId("slider").setAttribute("aria-valuetext", valueText(answer.value));
  for (const shape of graph.shapes) shape.show(answer.appearance(shape.index));
  showLegend(graph, answer);
  effects.update(answer);
}

function showRows() {
  effects.build(answer, matches, mostRows);
  effects.update(answer);
}

function showSearch() {
  const text = byId("search").value.trim();
  setMatches(text ? new Set(searched([...nodes.keys()], text, (index) => nodes[index].name)) : null);
  showMatches();
  showRows();
}

function setUpFilter() {
  byId("filter").hidden = !measure;
  if (!measure) return;
  // A few very strong edges would leave the slider no room for the doubtful ones.
  const strongest = Math.min(20, Math.ceil(edges.reduce((most, edge) => Math.max(most, edge.strength ?? 0), 1)));
  assign(byId("least"), measure === "support" ? { min: 0, max: 1, step: 0.05 } : { min: -0.5, max: strongest, step: 0.5 });
  setText(byId("measure"), `${measure === "support" ? "Support" : "Strength"} ≥`);
}

function listen() {
  const on = (id, type, action) => byId(id).addEventListener(type, action);
  on("source", "change", ({ target }) => choose(target.value === "" ? null : Number(target.value)));
  on("modes", "change", ({ target }) => go({ mode: target.value }));
  on("views", "change", ({ target }) => {
    record({ view: (viewName = target.value) });
    showView();
  });
  on("least", "input", () => {
    showEdges();
    showMatches();
    showLegend(graph, answer);
  });
  on("slider", "input", ({ target }) => {
    answer = new Answer(answer.source, answer.mode, answer.slider, target.valueAsNumber);
    showAnswer();
  });
  // Browsers limit how often an address may change, so a drag is recorded when it ends.
  on("slider", "change", recordAnswer);
  on("least", "change", () => record({ least: threshold() }));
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
  on("save-svg", "click", () => saveSvg(answer, picture(graph, answer, pictureNotes())));
  on("save-png", "click", () => savePng(answer, picture(graph, answer, pictureNotes())));
  onWidthChange(() => byId("network").hidden || showView());
}

const listed = [...nodes.keys()].sort((a, b) => alphabet.compare(nodes[a].name, nodes[b].name));
byId("source").append(html("option", { value: "" }, "No experiment"), ...listed.map((index) => html("option", { value: index }, nodes[index].name)));
setText(byId("limits"), content.limits.join(" "));
setUpFilter();
listen();
parts.set("network", { label: "Network", show: showNetwork });
