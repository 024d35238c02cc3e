// What both reports use. Users' text enters the page only as text nodes and attribute values.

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
