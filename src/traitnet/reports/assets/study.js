// From a trait to its peaks, to their candidate mediators, and on to the network.

const TRAITS_AT_A_TIME = 100;
const PAIRS_AT_A_TIME = 8;
const LIKELY = 0.5; // a candidate of less probability is greyed, and not named in the list of traits

const study = await unpacked(content.study);
const [peaks, pairs, drivers, chromosomes] = [study.peaks, study.pairs, study.drivers, study.chromosomes].map(records);
const traits = new Map(study.traits.map((name) => [name, { name, peaks: [], mediators: [], targets: [], drives: [] }]));
for (const peak of peaks) traits.get(peak.trait).peaks.push(peak);
for (const pair of pairs) {
  traits.get(pair.target).mediators.push(pair);
  traits.get(pair.source)?.targets.push(pair);
}
for (const driver of drivers) traits.get(driver.source)?.drives.push(driver);
chromosomes.sort((a, b) => alphabet.compare(a.chromosome, b.chromosome));

const modelled = new Set(content.nodes?.map((node) => node.name));
const tested = peaks.some((peak) => known(peak.significant));
const bestLod = (trait) => trait.peaks[0]?.lod ?? trait.mediators[0]?.lod ?? null;
const likeliest = (trait) => trait.mediators[0]?.probability ?? -1;
// Those with most to show come first: in the network, with mediators, and then by LOD.
const rankedTraits = [...traits.values()].sort((a, b) =>
  modelled.has(b.name) - modelled.has(a.name) || (b.mediators.length > 0) - (a.mediators.length > 0)
  || (peaks.length ? bestLod(b) - bestLod(a) : likeliest(b) - likeliest(a)));
let [shownTrait, shownPeak, mostTraits] = [null, null, TRAITS_AT_A_TIME];

const placeText = (position) => number(position, 4);
const locusText = ({ chromosome, position }) => [chromosome && `chr ${chromosome.replace(/^chr/i, "")}`, placeText(position)].filter(Boolean).join(": ");
const endText = (end) => (Math.abs(end) > 1e300 ? minus(end < 0 ? "-∞" : "∞") : signed(end));
// Where genotypes are numbers, scan names the highest of them.
const stepText = (allele) => `per ${/^\d+$/.test(allele) ? "allele of genotype" : "copy of"} ${allele}`;
const spanText = (low, high, text) => (known(low) && known(high) ? `${text(low)} to ${text(high)}` : "");
const traitLink = (name) => (traits.has(name) ? nameButton(name, () => go({ trait: name, peak: null })) : name);
const networkLink = (name, text) => modelled.has(name) && button(text, () => go({ part: "network", node: name, value: null, view: null }));
const withNetworkLink = (name) => html("span", {}, traitLink(name), html("div", { class: "under" }, networkLink(name, "in the network")));

function showTraits() {
  const matching = searched(rankedTraits, byId("trait-search").value, (trait) => trait.name);
  const listed = matching.slice(0, mostTraits);
  fillTable(byId("traits"), listed, [
    ["Trait", (trait) => two(traitLink(trait.name), modelled.has(trait.name) && "in the network"), "words"],
    tested && ["QTLs", (trait) => trait.peaks.length && String(trait.peaks.filter((peak) => peak.significant).length) || ""],
    ["Best LOD", (trait) => fixed(bestLod(trait), 1)],
    ["Likely mediator", (trait) => likeliest(trait) >= LIKELY && two(html("span", {}, ...breakable(trait.mediators[0].source)), percent(likeliest(trait))), "words"],
  ]);
  markRow(byId("traits"), listed.indexOf(shownTrait));
  byId("more-traits").hidden = listed.length === matching.length;
  setText(byId("trait-count"), counted(matching.length, "trait"));
  return matching;
}

// Chromosomes end to end. One without positions has its peaks in its middle.
function genomeAxis(left, width) {
  const lengths = chromosomes.map(({ low, high }) => high - low);
  const usual = Math.max(...lengths, 0) / 6 || 1;
  const total = lengths.reduce((sum, length) => sum + Math.max(length, usual), 0);
  const bands = new Map();
  for (const [i, { chromosome, low }] of chromosomes.entries()) {
    const room = (width * Math.max(lengths[i], usual)) / total;
    const start = left;
    const x = (position) => start + room * (known(position) && lengths[i] ? 0.08 + (0.84 * (position - low)) / lengths[i] : 0.5);
    bands.set(chromosome, { start, room, x });
    left += room;
  }
  return bands;
}

function genomePicture(trait, width) {
  const placed = trait.peaks.filter((peak) => known(peak.chromosome) && known(peak.lod));
  if (!placed.length) return null;
  const [left, top, bottom] = [34, 22, 150];
  const { threshold } = placed[0];
  const highest = Math.max(placed[0].lod, threshold ?? 0, 1) * 1.05;
  const y = (lod) => bottom - ((bottom - top) * lod) / highest;
  const bands = genomeAxis(left, width - left);
  const curve = records(Object.hasOwn(study.curves, trait.name) ? study.curves[trait.name] : {});
  const label = (x, y, text, anchor) => svg("text", { x, y, "text-anchor": anchor, fill: "var(--muted)" }, text);
  const picture = svg("svg", { id: "genome", width, height: bottom + 32, role: "img", "aria-label": "LOD along the genome" });
  let free = 0;
  [...bands].forEach(([name, { start, room, x }], i) => {
    const text = name.replace(/^chr/i, "");
    const points = curve.filter((point) => point.chromosome === name).map((point) => `${x(point.position)},${y(point.lod)}`);
    picture.append(svg("rect", { x: start, y: top, width: room, height: bottom - top, fill: i % 2 ? "#eceef0" : "#f8f9fa" }));
    if (points.length) picture.append(svg("polyline", { points: points.join(" "), fill: "none", stroke: "var(--down)" }));
    if (start + room / 2 - 3.5 * text.length < free) return;
    picture.append(label(start + room / 2, bottom + 13, text, "middle"));
    free = start + room / 2 + 3.5 * text.length + 2;
  });
  const step = [1, 2, 5, 10].map((n) => n * 10 ** Math.floor(Math.log10(highest / 4))).find((n) => 4 * n >= highest);
  for (let i = 0; i * step <= highest; i++) picture.append(label(left - 5, y(i * step) + 4, number(i * step), "end"));
  picture.append(label(0, 11, "LOD", "start"), label((left + width) / 2, bottom + 28, "Chromosome", "middle"));
  if (known(threshold)) {
    picture.append(svg("path", { d: `M${left},${y(threshold)}H${width}M${width - 112},7h20`, stroke: "var(--up)", "stroke-dasharray": "4 3" }));
    picture.append(label(width - 88, 11, `threshold ${fixed(threshold, 1)}`, "start"));
  }
  if (placed.some((peak) => peak.significant === 0)) picture.append(label(width - 125, 11, "○ not significant", "end"));
  for (const peak of placed.toReversed()) {
    const { x } = bands.get(peak.chromosome);
    const [cx, cy, colour] = [x(peak.position), y(peak.lod), peak.significant ? "var(--accent)" : "#8b939b"];
    const interval = peak.significant && known(peak.low) ? `M${x(peak.low)},${cy}H${x(peak.high)}` : "";
    const mark = svg("g", { class: "peak", stroke: colour }, svg("title", {}, `${peak.marker}: LOD ${fixed(peak.lod, 1)}`),
      svg("path", { d: `M${cx},${bottom}V${cy}${interval}` }),
      svg("circle", { cx, cy, r: 8, fill: "transparent", stroke: peak === shownPeak ? "var(--ink)" : "none" }),
      svg("circle", { cx, cy, r: 3.5, fill: peak.significant ? colour : "#fff" }));
    mark.addEventListener("click", () => go({ peak: peak.marker }));
    picture.append(mark);
  }
  return picture;
}

function peakTable(trait) {
  const explained = new Set(trait.mediators.map((pair) => peaks[pair.peak]));
  const listed = trait.peaks.filter((peak, i) => peak.significant || peak === shownPeak || explained.has(peak) || i < (tested ? 1 : 5));
  const verdict = (peak) => (!known(peak.significant) ? "not tested" : peak.significant ? peak.location : "not significant");
  const table = fillTable(html("table", { id: "peaks" }), listed, [
    ["Marker", (peak) => nameButton(peak.marker, () => go({ peak: peak.marker })), "words"],
    ["Place (interval)", (peak) => two(locusText(peak), spanText(peak.low, peak.high, placeText)), "words"],
    ["LOD", (peak) => two(fixed(peak.lod, 1), [verdict(peak), known(peak.lod_given) && `${fixed(peak.lod_given, 1)} given the others`].filter(Boolean).join(", "))],
    ["Effect ± SE", (peak) => known(peak.effect) && two(`${signed(peak.effect, 2)} ± ${number(peak.se, 2)}`, peak.allele && stepText(peak.allele))],
    ["Variance", (peak) => percent(peak.variance_explained), "wide"],
  ]);
  listed.forEach((peak, i) => table.tBodies[0].rows[i].classList.toggle("minor", peak.significant === 0));
  markRow(table, listed.indexOf(shownPeak));
  return table;
}

// A heading, and the first rows of a table with a button for the rest.
function longTable(id, heading, rows, columns) {
  if (!rows.length) return [];
  const [table, more] = [html("table", { id }), assign(button("", () => show(5 * table.tBodies[0].rows.length)), { class: "more" })];
  const show = (most) => {
    fillTable(table, rows.slice(0, most), columns);
    [...table.tBodies[0].rows].forEach((row, i) => row.classList.toggle("minor", rows[i].probability < LIKELY));
    more.hidden = rows.length <= most;
    setText(more, `Show more (${grouped(rows.length - most)} left)`);
  };
  show(PAIRS_AT_A_TIME);
  const doubt = rows.every((row) => row.probability < LIKELY) && html("p", { class: "quiet" }, "None of these is likely.");
  return [html("h3", {}, heading), doubt, table, more];
}

const pairColumns = (heading, end, withMarker) => [
  [heading, (pair) => two(withNetworkLink(pair[end]), withMarker && `at ${pair.marker}`), "words"],
  ["Probability", (pair) => two(percent(pair.probability), known(pair.direct) && `direct ${percent(pair.direct)}`)],
  ["Effect if so (95%)", (pair) => two(signed(pair.effect), spanText(pair.effect_low, pair.effect_high, endText))],
  ["LOD", (pair) => known(pair.lod) && two(fixed(pair.lod, 1), `given it ${fixed(pair.lod_given, 1)}`)],
];
const hotspotText = (spot) => `${spot.marker}, with ${counted(spot.targets, "target")}`;
const probabilityColumn = ["Probability", (driver) => percent(driver.probability)];
const candidatesAt = (spot) => drivers.filter((driver) => driver.marker === spot.marker && driver.source);

function peakSections(trait, peak) {
  const own = trait.mediators.filter((pair) => peaks[pair.peak] === peak);
  const spot = drivers[peak.hotspot];
  const heading = `Candidate mediators of the peak at ${peak.marker}`;
  return [
    ...(own.length ? longTable("mediators", heading, own, pairColumns("Mediator", "source", own.some((pair) => pair.marker !== peak.marker)))
      : study.mediated ? [html("h3", {}, heading), html("p", { class: "quiet" }, "The results of mediate have none for this peak.")] : []),
    ...(spot ? longTable("drivers", `The peak's interval holds the hotspot at ${hotspotText(spot)}`, candidatesAt(spot),
      [["Candidate driver", (driver) => withNetworkLink(driver.source), "words"], probabilityColumn]) : []),
  ];
}

function showTrait() {
  const [trait, panel] = [shownTrait, byId("trait")];
  if (!trait) return panel.replaceChildren(html("p", { class: "quiet" }, "The results have no rows."));
  const padding = 2 * parseFloat(getComputedStyle(panel).paddingLeft);
  const elsewhere = trait.mediators.filter((pair) => pair.peak < 0);
  const absent = modelled.size > 0 && html("span", { class: "quiet" }, "not in the network");
  panel.replaceChildren(...[
    html("div", { class: "bar" }, html("h2", { tabindex: -1 }, trait.name), html("span", { class: "push" }, networkLink(trait.name, "Show in the network") || absent)),
    genomePicture(trait, Math.max(panel.clientWidth - padding - 16, 200)),
    ...(shownPeak ? [html("h3", {}, study.mediated ? "Peaks: choose one to see its mediators" : "Peaks"), peakTable(trait), ...peakSections(trait, shownPeak)] : []),
    ...longTable("other-mediators", shownPeak ? "Candidate mediators at other markers" : "Candidate mediators", elsewhere, pairColumns("Mediator", "source", true)),
    ...longTable("targets", `What ${trait.name} may act on`, trait.targets, pairColumns("Target", "target", true)),
    ...longTable("drives", `Hotspots that ${trait.name} may drive`, trait.drives, [["Hotspot", hotspotText, "words"], probabilityColumn]),
  ].filter(Boolean));
}

function showHotspots() {
  const spots = drivers.filter((driver, i) => driver.marker !== drivers[i - 1]?.marker);
  const candidate = (driver) => html("div", {}, traitLink(driver.source), ` ${percent(driver.probability)}`);
  if (!spots.length) return byId("hotspots").remove();
  byId("hotspots").append(fillTable(html("table"), spots, [
    ["Marker", (spot) => two(spot.marker, locusText(spot)), "words"],
    ["Targets", (spot) => grouped(spot.targets)],
    ["Best candidates", (spot) => html("div", {}, ...candidatesAt(spot).slice(0, 3).map(candidate)), "words"],
  ]));
}

function showStudy(address, asked) {
  const [before, panel] = [shownTrait, byId("trait")];
  const focused = asked && document.activeElement.closest("table")?.id;
  shownTrait = traits.get(address.trait) ?? rankedTraits[0];
  const own = shownTrait?.peaks ?? [];
  shownPeak = own.find((peak) => peak.marker === address.peak) ?? peaks[shownTrait?.mediators.find((pair) => pair.probability >= LIKELY)?.peak] ?? own[0];
  showTraits();
  showTrait();
  if (!asked) return;
  // The tables are new, so the keyboard is put back where it was.
  const stayed = ["traits", "peaks"].includes(focused) && byId(focused).querySelector("[aria-current] button");
  (stayed || panel.querySelector("h2"))?.focus({ preventScroll: true });
  if (shownTrait === before && "peak" in asked && !("trait" in asked)) return;
  panel.scrollTop = 0;
  bringIntoView(panel);
}

byId("trait-search").addEventListener("input", showTraits);
byId("trait-search").addEventListener("keydown", ({ key }) => {
  const [best] = key === "Enter" ? showTraits() : [];
  if (best) go({ trait: best.name, peak: null });
});
byId("more-traits").addEventListener("click", () => {
  mostTraits += 4 * TRAITS_AT_A_TIME;
  showTraits();
});
onWidthChange(() => byId("study").hidden || showTrait());
showHotspots();
parts.set("study", { label: "Traits and QTLs", show: showStudy, has: (name) => traits.has(name) });
