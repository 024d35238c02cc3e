// The ranked genes, and the evidence for the chosen one.

const ROWS_AT_A_TIME = 100;

const tables = await unpacked(content.tables);
const [genes, variants, patients] = [tables.genes, tables.variants, tables.patients].map(records);
genes.forEach((gene, i) => Object.assign(gene, { rank: i + 1, called: gene.q <= content.callLevel }));
const carried = genes.some((gene) => gene.carriers_cases + gene.carriers_controls > 0);
const colourOf = (mechanism) => content.colours[mechanism] ?? "#8b939b";
const named = (mechanism) => mechanism && html("span", {}, html("i", { class: "swatch", style: `background: ${colourOf(mechanism)}` }), mechanism);
const qText = (q) => (q < 0.001 ? "<0.001" : fixed(q, 3));

function meter(share, colour, text) {
  const bar = html("i", { style: `width: ${100 * share}%; background: ${colour}` });
  return html("span", {}, html("span", { class: "meter" }, bar), html("span", { class: "share" }, text));
}

// A heading, the key that it sorts by and which way at first, the cell, and the cell's class.
const COLUMNS = [
  ["Rank", "rank", 1, (gene) => grouped(gene.rank)],
  ["Gene", "gene", 1, (gene) => html("button", { tabindex: -1 }, gene.gene), "words"],
  ["Probability", "pip", -1, (gene) => meter(gene.pip, colourOf(gene.mechanism), percent(gene.pip))],
  ["q", "q", 1, (gene) => qText(gene.q)],
  ["log BF", "log_bf", -1, (gene) => fixed(gene.log_bf, 1), "wide"],
  ["Mechanism", "mechanism", 1, (gene) => named(gene.mechanism), "words wide"],
  carried && ["Cases", "carriers_cases", -1, (gene) => grouped(gene.carriers_cases), "wide"],
  carried && ["Controls", "carriers_controls", -1, (gene) => grouped(gene.carriers_controls), "wide"],
].filter(Boolean);

let ordered = genes;
let sorting = { key: "rank", way: 1 };
let chosen = genes[0];
let listed = [];
let mostRows = ROWS_AT_A_TIME;

function sortBy(key, firstWay) {
  const way = sorting.key === key ? -sorting.way : firstWay;
  const compare = (a, b) => (typeof a === "string" ? alphabet.compare(a, b) : a - b);
  const gaps = genes.filter((gene) => !known(gene[key]));
  ordered = genes.filter((gene) => known(gene[key])).sort((a, b) => way * compare(a[key], b[key])).concat(gaps);
  sorting = { key, way };
  showTable();
}

function showTable() {
  const text = byId("search").value.trim().toLowerCase();
  const matching = ordered.filter((gene) => gene.gene.toLowerCase().includes(text) && (gene.called || !byId("called").checked));
  listed = matching.slice(0, mostRows);
  byId("genes").tBodies[0].replaceChildren(...listed.map((gene) =>
    html("tr", { class: gene.called ? "called" : null }, ...COLUMNS.map(([, , , cell, kind]) => html("td", { class: kind }, cell(gene))))));
  COLUMNS.forEach(([, key], i) => {
    const order = sorting.way > 0 ? "ascending" : "descending";
    assign(byId("genes").tHead.rows[0].cells[i], { "aria-sort": key === sorting.key ? order : null });
  });
  byId("more").hidden = listed.length === matching.length;
  const legend = `Called genes are bold.${carried ? " Cases and controls count carriers." : ""}`;
  setText(byId("count"), `${counted(matching.length, "gene")}. ${legend}`);
  markRow(byId("genes"), listed.indexOf(chosen));
}

const choose = (gene) => gene && go({ gene: gene.gene });

function showGene(address, asked) {
  chosen = genes.find((gene) => gene.gene === address.gene) ?? genes[0];
  markRow(byId("genes"), listed.indexOf(chosen));
  byId("evidence").replaceChildren(...evidence(chosen).filter(Boolean));
  byId("evidence").scrollTop = 0;
  if (asked) bringIntoView(byId("evidence"));
}

// How many cases and controls are carriers, or outliers. `among` names the columns of their totals.
function groupFacts(gene, term, counts, among) {
  const groups = ["cases", "controls"].map((group) => {
    const [count, total] = [gene[`${counts}_${group}`], (among && gene[`${among}_${group}`]) || content[group]];
    return { group, count, total, share: count / total };
  });
  const most = Math.max(...groups.map(({ share }) => share));
  return most > 0
    ? groups.map(({ group, count, total, share }) => [`${term} in ${group}`, meter(share / most, "#66707a", `${grouped(count)} of ${grouped(total)} (${percent(share, 1)})`)])
    : [];
}

function evidence(gene) {
  const ownVariants = variants.filter((variant) => variant.gene === gene.gene);
  const ownPatients = patients.filter((patient) => patient.gene === gene.gene);
  const facts = [
    ["Mechanism", named(gene.mechanism) || "none stands out"],
    ["log Bayes factor", `${fixed(gene.log_bf, 1)} beside the other genes, ${fixed(gene.log_bf_alone, 1)} alone`],
    ...groupFacts(gene, "Carriers", "carriers", "called"),
    ...groupFacts(gene, gene.mechanism?.includes("low") ? "Low outliers" : "High outliers", "outliers"),
    ["Mean expression", known(gene.shift) && `${fixed(gene.shift, 2, "+")} SD in cases against controls`],
    ["Shares its signal with", gene.shares_with],
    ["Permutation p", number(gene.permutation_p, 2)],
  ].filter(([, value]) => value);
  const unlisted = !ownVariants.length && gene.carriers_cases + gene.carriers_controls > 0;
  return [
    html("h2", {}, gene.gene),
    html("p", {}, `${gene.called ? "Called" : "Not called"}: ${percent(gene.pip)} likely to be causal, with q ${qText(gene.q)}. Rank ${grouped(gene.rank)} of ${grouped(genes.length)}.`),
    html("dl", {}, ...facts.flatMap(([term, value]) => [html("dt", {}, term), html("dd", {}, value)])),
    ownPatients.length && html("h3", {}, "People with a hit"),
    ownPatients.length && fillTable(html("table"), ownPatients, [
      ["Sample", (row) => row.sample, "words"],
      ["Status", (row) => row.status, "words"],
      ["Coding hit", (row) => percent(row.variant_hit)],
      ["Variant", (row) => row.variant && row.variant + (row.copies > 1 ? ` ×${row.copies}` : ""), "words"],
      ["Expression hit", (row) => percent(row.expression_hit)],
      ["z", (row) => fixed(row.z, 1, "+")],
    ]),
    ownVariants.length && html("h3", {}, counted(ownVariants.length, "variant")),
    ownVariants.length && fillTable(html("table"), ownVariants, [
      ["Variant", (row) => row.variant + (row.minor_allele === "ref" ? " (reference allele counted)" : ""), "words"],
      ["Consequence", (row) => row.consequence, "words"],
      ["Score", (row) => fixed(row.score, 2)],
      ["Frequency", (row) => number(row.frequency, 2)],
      ["Cases", (row) => grouped(row.carriers_cases)],
      ["Controls", (row) => grouped(row.carriers_controls)],
      ["Harmful", (row) => percent(row.harmful)],
    ]),
    unlisted && html("p", { class: "quiet" }, "Variants are listed only for the leading genes."),
  ];
}

function listen() {
  const body = byId("genes").tBodies[0];
  const rowOf = (event) => event.target.closest("tr")?.sectionRowIndex;
  body.addEventListener("click", (event) => choose(listed[rowOf(event)]));
  body.addEventListener("keydown", (event) => {
    const next = rowOf(event) + { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (!listed[next]) return;
    event.preventDefault();
    record({ gene: listed[next].gene });
    showGene(address());
    body.rows[next].querySelector("button").focus();
  });
  for (const id of ["search", "called"]) byId(id).addEventListener("input", showTable);
  byId("search").addEventListener("keydown", ({ key, target }) => {
    const text = target.value.trim().toLowerCase();
    if (key === "Enter") choose(genes.find((gene) => gene.gene.toLowerCase() === text) ?? listed[0]);
  });
  byId("more").addEventListener("click", () => {
    mostRows += 4 * ROWS_AT_A_TIME;
    showTable();
  });
}

headings(byId("genes"), COLUMNS.map(([name, key, way, , kind]) => [button(name, () => sortBy(key, way)), kind]));
for (const [name, text] of Object.entries(content.downloads)) {
  const label = `${name[0].toUpperCase()}${name.slice(1)} (CSV)`;
  byId("saving").append(button(label, async () => saveCsv(`${name}.csv`, await unpacked(text))));
}
byId("unsettled").hidden = content.converged;
showTable();
listen();
parts.set("ranked", { show: showGene });
