// The table of effects, and the edges of the chosen node.

const ROWS_AT_A_TIME = 60;
const MOST_STATES = 6; // of a node with more, such as a locus of many founders, only those that move most

// Digits far below a trait's SD say nothing.
function measured(value, row, node, sign = "") {
  if (node.states.length) {
    const places = node.ordered ? Math.min(Math.max(-1 - Math.floor(Math.log10(row.before)), 1), 4) : 1;
    return sign ? fixed(100 * value, places, sign) : percent(value, places);
  }
  const places = 2 - Math.floor(Math.log10(row.spread * 2));
  return places > 6 || Math.abs(value) > 1e10 ? (value > 0 ? sign : "") + number(value, 4) : fixed(value, places, sign);
}

// The ends of a row's bar and whisker, as changes in prior SDs.
function extents(row) {
  const whisker = known(row.change_low) ? [row.change_low, row.change_high] : [0, 0];
  return [[0, 0, ...movesOf(row)].slice(-2), whisker].map((span) => span.map((end) => end / row.spread));
}

const jsiText = (jsi) => (jsi && Math.abs(jsi) < 0.005 ? "≈ 0" : !jsi || Math.abs(jsi) >= 100 ? signed(jsi) : fixed(jsi, 2, "+"));
const isCrowded = (node) => !node.ordered && node.states.length > MOST_STATES;
const tellingLines = (node) => linesOf(node).slice(node.risk ? 1 : 0);

class EffectTable {
  constructor(choose, point) {
    Object.assign(this, { choose, point, table: byId("effects") });
  }

  // Rows keep their order and scale along a slider, so that the eye can follow one.
  build(answer, matches, most) {
    const { slider } = answer;
    const moving = answer.responders().flatMap(({ index, reaches }) => {
      const own = tellingLines(nodes[index]);
      return matches || !isCrowded(nodes[index]) ? own : own.sort((a, b) => reaches.get(b) - reaches.get(a)).slice(0, MOST_STATES);
    });
    const separated = [...nodes.keys()].filter((index) => answer.relation(index) === "separated");
    const shares = new Map(separated.map((index) => [index, answer.movedElsewhere(index)]));
    separated.sort((a, b) => shares.get(b) - shares.get(a));
    const disputed = separated.filter((index) => shares.get(index) >= style.disputed);
    const rest = matches || !slider ? separated.flatMap((index) => tellingLines(nodes[index])) : disputed.map((index) => tellingLines(nodes[index]).at(-1));
    const wanted = [...moving, ...rest].filter((line) => !matches || matches.has(lines.node[line]));
    this.rows = wanted.slice(0, most).map((line) => this.blankRow(line, slider));
    this.reach = 1e-9;
    for (const line of [...moving, ...(slider ? rest : [])].slice(0, 20)) {
      for (const point of slider.values.keys()) {
        this.reach = Math.max(this.reach, ...extents(answer.row(line, point)).flat().map(Math.abs));
      }
    }
    const change = ["Change", "change", "After minus before; for a probability, in percentage points."];
    headings(this.table, slider
      ? [["Node", "words name"], ["Before"], ["After"], change, ["in SDs", "chart"], ["jsi", "jsi", style.scaleName]]
      : [["Node", "words"], ["Mean or probability"], ["SD"]]);
    this.table.tBodies[0].replaceChildren(...this.rows.map((row) => row.element));
    markRow(this.table, -1);
    this.table.hidden = !wanted.length;
    byId("more").hidden = wanted.length <= most;
    setText(byId("more"), `Show more (${grouped(wanted.length - most)} left)`);
    const crowded = moving.some((line) => isCrowded(nodeOf(line))) ? ` Of many states, the ${MOST_STATES} that move most are listed; a search lists all.` : "";
    setText(byId("left-out"), slider && !matches ? unmovedText(slider, separated, shares) + crowded : "");
  }

  blankRow(line, slider) {
    const [index, node] = [lines.node[line], nodeOf(line)];
    const name = nameButton(node.name, () => this.choose(index, true));
    name.append(html("span", { class: "state" }, node.states.length ? ` =\u00a0${node.states[stateOf(line)]}` : node.unit));
    const cells = Array.from({ length: slider ? 5 : 2 }, () => html("td"));
    const [bar, whisker] = [html("i"), html("i", { class: "whisker" })];
    if (slider) assign(cells[3], { class: "chart" }).append(html("div", {}, bar, whisker));
    const element = html("tr", {}, html("td", { class: "words" }, name), ...cells);
    element.addEventListener("pointerenter", () => this.point(index));
    element.addEventListener("pointerleave", () => this.point(null));
    return { line, node, element, cells, bar, whisker };
  }

  update(answer) {
    for (const { line, node, element, cells, bar, whisker } of this.rows) {
      const [row, discrete] = [answer.row(line), node.states.length > 0];
      const text = (values, sign) => [...new Set(values.map((value) => measured(value, row, node, sign)))].join(" to ");
      setText(cells[0], text([row.before]));
      if (!answer.slider) {
        setText(cells[1], discrete ? "" : text([Math.sqrt(row.var_before)]));
        continue;
      }
      const [moves, settled, still] = [movesOf(row), known(row.after), row.relation === "separated"];
      const error = Math.hypot(row.se_before ?? 0, row.se_after ?? 0);
      const points = discrete ? "\u00a0pt" : "";
      const share = still && answer.movedElsewhere(lines.node[line]);
      const ratio = node.ordered && !still && ratioText(row);
      // What qualifies the change comes first, or the interval would read as that of the ratio.
      const remarks = [
        !settled && (moves.length ? "range over directions" : "depends on directions"),
        share > 0 && `moves in ${percent(share)} of the ensemble`,
        known(row.change_low) && (!still || share > 0) && `95%: ${text([row.change_low], "+")} to ${text([row.change_high], "+")}${points}`,
        !still && /[1-9]/.test(text([error], "+")) && `sampling error ${number(discrete ? 100 * error : error, 1)}${points}`,
        moves.length > 1 && `after: ${text([row.do_low, row.do_high])}`,
        ratio && `risk ${ratio}`,
      ];
      const change = still ? "none here" : moves.length ? text(moves, "+") + points : "unknown";
      element.className = row.relation;
      setText(cells[1], settled ? text([row.after]) : "?");
      cells[2].replaceChildren(html("div", {}, change), ...remarks.filter(Boolean).map((remark) => html("div", { class: "under" }, remark)));
      setText(cells[4], row.jsi === 0 && moves.some(Boolean) ? "≈ 0" : jsiText(row.jsi));
      const agreement = known(row.sign_agreement) ? `${percent(row.sign_agreement)} of the ensemble agrees on the sign` : null;
      assign(cells[3], { title: agreement });
      const [rises, falls] = [moves.some((move) => move > 0), moves.some((move) => move < 0)];
      bar.className = `${rises === falls ? "either" : rises ? "up" : "down"}${moves.length > 1 ? " range" : ""}`;
      extents(row).forEach((span, i) => this.stretch([bar, whisker][i], span));
    }
  }

  stretch(element, span) {
    const [left, right] = span.map((end) => 50 + 50 * Math.max(-1, Math.min(1, end / this.reach))).sort((a, b) => a - b);
    element.style.cssText = `left: ${left}%; width: ${right - left}%`;
  }
}

// `separated` comes with the nodes that most of the ensemble moves first.
function unmovedText(slider, separated, shares) {
  if (!separated.length) return "";
  const here = `${counted(separated.length, "other node")} ${separated.length > 1 ? "do" : "does"} not respond in this network.`;
  if (!slider.columns.share_moved) return here;
  const moved = separated.filter((index) => shares.get(index) > 0);
  const named = moved.slice(0, 3).map((index) => `${nodes[index].name} in ${percent(shares.get(index))}`).join(", ");
  return moved.length
    ? `${here} The ensemble's networks move ${grouped(moved.length)} of them: ${named}${moved.length > 3 ? ", and the rest no more often" : ""}.`
    : `${here} No network of the ensemble moves ${separated.length > 1 ? "them" : "it"} either.`;
}

function showLinks(index, choose) {
  const own = known(index) ? edgesAt[index].map((i) => edges[i]) : [];
  const section = byId("links");
  section.hidden = !own.length;
  if (!own.length) return;
  setText(section.querySelector("h3"), `Edges of ${nodes[index].name}`);
  const neighbour = (edge) => {
    const way = edge.stroke.both ? "↔" : !edge.directed ? "—" : edge.from === index ? "→" : "←";
    const other = otherEnd(edge, index);
    return two(nameButton(`${way}\u00a0${nodes[other].name}`, () => choose(other, true)), edge.stroke.both ? "shares a hidden cause" : nodes[other].place);
  };
  // An edge without an arrow could be read either way, so its effect says which way it was taken.
  const step = (edge) => [
    !edge.directed && `in ${nodes[edge.to].name}`,
    `${/ vs /.test(edge.step) ? "for" : "per"} ${edge.step}`,
    edge.scale && `on the ${edge.scale} scale`,
  ].filter(Boolean).join(", ");
  fillTable(section.querySelector("table"), own, [
    ["With", neighbour, "words name"],
    ["Support", (edge) => two(percent(edge.support), edge.directed && known(edge.direction_support) && `${percent(edge.direction_support)} this way`)],
    ["Strength", (edge) => fixed(edge.strength, 1)],
    ["Effect", (edge) => known(edge.effect) && two(signed(edge.effect, 2) + (known(edge.se) ? ` ± ${number(edge.se, 2)}` : ""), step(edge)), "words"],
  ]);
}
