// What all reports use. Users' text enters the page only as text nodes and attribute values.

const content = JSON.parse(document.getElementById("content").textContent);
const byId = (id) => document.getElementById(id);
const SVG = "http://www.w3.org/2000/svg";

function assign(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === null || value === undefined) element.removeAttribute(name);
    else element.setAttribute(name, value);
  }
  return element;
}

function filled(element, attributes, children) {
  assign(element, attributes).append(...children.filter((child) => child || child === 0));
  return element;
}

const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) => filled(document.createElementNS(SVG, tag), attributes, children);

function button(label, action) {
  const element = html("button", {}, label);
  element.addEventListener("click", action);
  return element;
}

function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

function headings(table, columns) {
  const cells = columns.filter(Boolean).map(([text, kind, title]) => html("th", { scope: "col", class: kind, title }, text));
  table.tHead.replaceChildren(html("tr", {}, ...cells));
}

// A column is a heading, a function that gives a row's cell, and a class. Empty ones are left out.
function fillTable(table, rows, columns) {
  const made = columns.filter(Boolean).map(([heading, cell, kind]) => ({ heading, kind, cells: rows.map(cell) }));
  const used = made.filter(({ cells }) => cells.some(Boolean));
  table.replaceChildren(html("thead"), html("tbody"));
  headings(table, used.map(({ heading, kind }) => [heading, kind]));
  for (const i of rows.keys()) table.tBodies[0].append(html("tr", {}, ...used.map(({ cells, kind }) => html("td", { class: kind }, cells[i]))));
  markRow(table, -1);
  return table;
}

// A table's rows together are one stop for the Tab key, and the arrows move between them.
function markRow(table, current) {
  [...table.tBodies[0].rows].forEach((row, i) => {
    assign(row, { "aria-current": i === current ? "true" : null });
    for (const control of row.querySelectorAll("button")) control.tabIndex = i === Math.max(current, 0) ? 0 : -1;
  });
  table.onkeydown = (event) => {
    const row = event.target.closest("tbody tr");
    const next = { ArrowDown: row?.nextElementSibling, ArrowUp: row?.previousElementSibling }[event.key];
    if (!next || event.defaultPrevented) return;
    event.preventDefault();
    for (const control of table.tBodies[0].querySelectorAll("button")) control.tabIndex = next.contains(control) ? 0 : -1;
    next.querySelector("button")?.focus();
  };
}

// A cell with a second line in smaller type.
const two = (first, second) => (first || second) && html("div", {}, first, html("div", { class: "under" }, second));

// A long name breaks after its punctuation.
const breakable = (name) => name.split(/(?<=[_.:|])/).flatMap((part) => [part, name.length > 12 ? html("wbr") : ""]);

function nameButton(name, action) {
  const element = button("", action);
  element.append(...breakable(name));
  return element;
}

function records(columns = {}) {
  const names = Object.keys(columns);
  return (columns[names[0]] ?? []).map((_, i) => Object.fromEntries(names.map((name) => [name, columns[name][i]])));
}

// Best first: the very name, then the shortest that hold the text. Without a text, all in their order.
function searched(items, typed, nameOf) {
  const text = typed.trim();
  const rank = (item) => (!text || nameOf(item) === text ? 0 : nameOf(item).length);
  return items.filter((item) => nameOf(item).toLowerCase().includes(text.toLowerCase())).sort((a, b) => rank(a) - rank(b));
}

const narrow = matchMedia("(max-width: 900px)");

// On a phone the answer can lie screens away from what was pressed.
function bringIntoView(element) {
  const { top } = element.getBoundingClientRect();
  if (top < 0 || narrow.matches) element.scrollIntoView();
}

// A phone's height changes as it scrolls, which should redraw nothing.
function onWidthChange(action) {
  let width = innerWidth;
  addEventListener("resize", () => {
    if (width !== innerWidth) action();
    width = innerWidth;
  });
}

const alphabet = new Intl.Collator("en", { numeric: true });
const known = (value) => value !== null && value !== undefined;
const minus = (text) => text.replace(/^-/, "−");
const grouped = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;

function number(value, digits = 3) {
  if (!known(value)) return "";
  const size = Math.abs(value);
  if (size >= 10 ** digits && size < 1e10) return minus(grouped(Math.round(value)));
  const short = Number(value.toPrecision(digits));
  return minus(size && (size < 1e-4 || size >= 1e10) ? short.toExponential() : String(short));
}

const signed = (value, digits = 3) => (value > 0 ? "+" : "") + number(value, digits);

function fixed(value, places, sign = "") {
  if (!known(value)) return "";
  const text = value.toFixed(Math.max(places, 0));
  return Number(text) === 0 ? text.replace("-", "") : (value > 0 ? sign : "") + minus(text);
}

// Only certainty reads as 0% or 100%.
function percent(share, places = 0) {
  if (!known(share)) return "";
  const least = 10 ** -places;
  if (share > 0 && 100 * share < least / 2) return `<${fixed(least, places)}%`;
  if (share < 1 && 100 * share >= 100 - least / 2) return `>${fixed(100 - least, places)}%`;
  return `${fixed(100 * share, places)}%`;
}

async function unpacked(text) {
  const letters = atob(text);
  const bytes = new Uint8Array(letters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = letters.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

function save(name, blob) {
  const address = URL.createObjectURL(blob);
  html("a", { href: address, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60000);
}

// Without the mark, Excel takes UTF-8 for the local code page.
function saveCsv(name, text) {
  save(name, new Blob([/[^\x00-\x7f]/.test(text) ? "\ufeff" : "", text], { type: "text/csv" }));
}

// The address holds what the page shows, so a link within the page must leave it alone.
document.querySelector("header a").addEventListener("click", (event) => {
  event.preventDefault();
  byId("about").scrollIntoView();
});
