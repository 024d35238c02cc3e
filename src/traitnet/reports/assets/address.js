// What the page shows is in its address, so that Back, a reload and a sent link all restore it.
// Controls only change the address, and each part of the page draws itself from that.

const parts = new Map(); // by the id of its <main>: its label, and show(address, asked)
let shownHash = null;
let showings = 0;

const address = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

// Null removes an entry. Without `step`, Back passes over the change.
function record(changes, step = false) {
  const entries = Object.entries({ ...address(), ...changes }).filter(([, value]) => known(value));
  const hash = `#${new URLSearchParams(entries)}`;
  if (hash !== location.hash) history[step ? "pushState" : "replaceState"](null, "", hash);
  shownHash = location.hash;
}

function go(changes) {
  record(changes, true);
  return showAddress(changes);
}

// `asked` has what the reader has just changed, and is null on arrival.
async function showAddress(asked = null) {
  const [showing, now] = [++showings, address()];
  const current = parts.has(now.part) ? now.part : [...parts.keys()][0];
  shownHash = location.hash;
  for (const id of parts.keys()) {
    for (const element of [byId(id), ...document.querySelectorAll(`[data-part=${id}]`)]) element.hidden = id !== current;
    byId(id).setAttribute("aria-busy", true);
    if (parts.size > 1) assign(byId(`to-${id}`), { "aria-current": id === current ? "page" : null });
  }
  await parts.get(current).show(now, asked);
  if (showing === showings) byId(current).setAttribute("aria-busy", false);
}

function start() {
  if (parts.size > 1) {
    const tabs = [...parts].map(([id, { label }]) => assign(button(label, () => go({ part: id })), { id: `to-${id}` }));
    document.querySelector("h1").after(html("nav", { class: "tabs" }, ...tabs));
  }
  addEventListener("hashchange", () => location.hash !== shownHash && showAddress());
  // A browser may put its own memory of the controls back after a return to the page.
  addEventListener("pageshow", ({ persisted }) => persisted && showAddress());
  return showAddress();
}
