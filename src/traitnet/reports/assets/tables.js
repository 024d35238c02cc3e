// The table of effects, and the edges of the chosen node.

const ROWS_AT_A_TIME = 60;

// Digits far below a trait's SD say nothing.
function measured(value, row, node, sign = "") {
  if (node.states.length) {
    const places = node.outcome ? Math.max(riskPlaces(row), 1) : 1;
    return sign ? fixed(100 * value, places, sign) : percent(value, places);
  }
  const places = 2 - Math.floor(Math.log10(row.spread * 2));
  return places > 6 || Math.abs(value) > 1e10 ? (value > 0 ? sign : "") + number(value, 4) : fixed(value, places, sign);
}

// The ends of a row's bar and whisker, as changes in prior SDs.
function extents(row) {
  const ends = known(row.after) ? [row.before, row.after] : [row.do_low, row.do_high];
  const whisker = known(row.change_low) ? [row.change_low, row.change_high] : [0, 0];
  return [ends.map((end) => (end - row.before) / row.spread), whisker.map((end) => end / row.spread)];
}

class EffectTable {
  constructor(choose, point) {
    Object.assign(this, { choose, point, table: byId("effects") });
  }

  // Rows keep their order and scale along a slider, so that the eye can follow one.
  build(answer, matches, most) {
    const { slider } = answer;
    const telling = (line) => !nodes[lines.node[line]].outcome || stateOf(line) === 1;
    const moving = slider ? slider.order : [];
    const rest = matches || !slider ? [...lines.node.keys()].filter((line) => answer.relation(lines.node[line]) === "separated") : [];
    const wanted = [...moving, ...rest].filter((line) => telling(line) && (!matches || matches.has(lines.node[line])));
    this.intervals = Boolean(slider?.columns.change_low?.[0].some(known));
    this.rows = wanted.slice(0, most).map((line) => this.blankRow(line, slider));
    this.reach = 1e-9;
    for (const line of moving.slice(0, 20)) {
      for (const point of slider.values.keys()) {
        this.reach = Math.max(this.reach, ...extents(answer.row(line, point)).flat().map(Math.abs));
      }
    }
    const change = [this.intervals ? "Change (95%)" : "Change", null, "After minus before; for a probability, in percentage points. With an ensemble, its 95% interval is below."];
    headings(this.table, slider
      ? [["Node", "words"], ["Before"], ["After"], change, ["in SDs", "chart"], ["jsi", null, style.scaleName]]
      : [["Node", "words"], ["Mean or probability"], ["SD"]]);
    this.table.tBodies[0].replaceChildren(...this.rows.map((row) => row.element));
    this.table.hidden = !wanted.length;
    byId("more").hidden = wanted.length <= most;
    setText(byId("more"), `Show more (${grouped(wanted.length - most)} left)`);
    const separated = slider ? nodes.length - 1 - slider.nodes.length : 0;
    const words = slider?.nodes.length ? `${counted(separated, "other node")} cannot respond.` : "No other node can respond.";
    setText(byId("left-out"), separated && !matches ? words : "");
  }

  blankRow(line, slider) {
    const index = lines.node[line];
    const node = nodes[index];
    const detail = node.states.length ? ` = ${node.states[stateOf(line)]}` : node.scale && ` (${node.scale})`;
    const name = button("", () => this.choose(index, true));
    name.append(...node.name.split(/(?<=[_.:|])/).flatMap((part) => [part, node.name.length > 12 ? html("wbr") : ""]));
    name.append(html("span", { class: "state" }, detail));
    const cells = Array.from({ length: slider ? 5 : 2 }, () => html("td"));
    const [bar, whisker] = [html("i"), html("i", { class: "whisker" })];
    const [change, interval] = [html("div"), html("div", { class: "interval" })];
    if (slider) {
      cells[2].append(change, interval);
      assign(cells[3], { class: "chart" }).append(html("div", {}, bar, whisker));
    }
    const element = html("tr", {}, html("td", { class: "words name" }, name), ...cells);
    element.addEventListener("pointerenter", () => this.point(index));
    element.addEventListener("pointerleave", () => this.point(null));
    return { line, node, element, cells, bar, whisker, change, interval };
  }

  update(answer) {
    for (const { line, node, element, cells, bar, whisker, change, interval } of this.rows) {
      const [row, discrete] = [answer.row(line), node.states.length > 0];
      const text = (values, sign) => values.map((value) => measured(value, row, node, sign)).join(" to ");
      setText(cells[0], text([row.before]));
      if (!answer.slider) {
        setText(cells[1], discrete ? "" : text([Math.sqrt(row.var_before)]));
        continue;
      }
      const settled = known(row.after);
      const error = row.se_after ? ` ± ${number(row.se_after * (discrete ? 100 : 1), 1)}` : "";
      const ends = settled ? [row.after] : [row.do_low, row.do_high];
      element.className = row.relation;
      setText(cells[1], settled ? text(ends) + error : "?");
      setText(change, row.relation === "separated" ? "cannot respond" : text(ends.map((end) => end - row.before), "+") + (discrete ? " pt" : ""));
      setText(interval, known(row.change_low) ? text([row.change_low, row.change_high], "+") : "");
      setText(cells[4], jsiText(row.jsi));
      const agreement = known(row.sign_agreement) ? `${percent(row.sign_agreement)} of the ensemble agrees on the sign` : null;
      assign(cells[3], { title: agreement });
      bar.className = !settled ? "range" : row.after > row.before ? "up" : "down";
      extents(row).forEach((span, i) => this.stretch([bar, whisker][i], span));
    }
  }

  stretch(element, span) {
    const [left, right] = span.map((end) => 50 + 50 * Math.max(-1, Math.min(1, end / this.reach))).sort((a, b) => a - b);
    element.style.cssText = `left: ${left}%; width: ${right - left}%`;
  }
}

function showLinks(index, choose) {
  const own = edges.filter((edge) => edge.from === index || edge.to === index);
  const has = (column) => own.some((edge) => known(edge[column]));
  const section = byId("links");
  const table = section.querySelector("table");
  section.hidden = !own.length;
  if (!own.length) return;
  setText(section.querySelector("h3"), `Edges of ${nodes[index].name}`);
  const effect = (edge) => (known(edge.effect) ? `${number(edge.effect, 2)} ${/ vs /.test(edge.per) ? "for" : "per"} ${edge.per}` : "");
  const columns = [
    has("support") && ["Support", (edge) => percent(edge.support)],
    has("strength") && ["Strength", (edge) => fixed(edge.strength, 1)],
    has("effect") && ["Effect", effect],
  ].filter(Boolean);
  headings(table, [["With", "words"], ...columns.map(([name]) => [name])]);
  table.tBodies[0].replaceChildren(...own.map((edge) => {
    const other = edge.from === index ? edge.to : edge.from;
    const way = !edge.directed ? "— " : edge.from === index ? "→ " : "← ";
    return html("tr", {},
      html("td", { class: "words" }, button(way + nodes[other].name, () => choose(other, true))),
      ...columns.map(([, cell]) => html("td", {}, cell(edge))));
  }));
}
