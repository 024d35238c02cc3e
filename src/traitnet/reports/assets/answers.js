// Looks up what Python computed for one source at one value. Nothing is inferred here.
// A line is a continuous node or one state of a discrete node, as in the table of `perturb`.

const MODES = ["given", "do"];
const RELATIONS = ["separated", "connected", "given", "do"];

async function loadSlider(source, mode) {
  const position = content.sources.indexOf(source);
  const slider = position >= 0 && (await unpacked(content.sliders[2 * position + MODES.indexOf(mode)]));
  if (!slider || !slider.values.length) return null;
  const kept = [...lines.node.keys()].filter((line) => slider.everything || slider.relations[lines.node[line]]);
  const basis = polynomials(slider.levels);
  const [unrounded, columns] = [{}, {}];
  for (const [name, column] of Object.entries(slider.columns)) {
    const places = kept.map((line) => column.digits + (lines[column.unit]?.[line] ?? 0));
    const base = (point, at) => column.bases.map((other) => unrounded[other][point][at]).find(Number.isFinite) ?? lines[name]?.[kept[at]] ?? 0;
    unrounded[name] = decoded(column, basis, kept.length).map((cells, point) => cells.map((cell, at) => base(point, at) + cell / 10 ** places[at]));
    columns[name] = (point, at) => toPlaces(unrounded[name][point][at], places[at]);
  }
  return { ...slider, columns, lineAt: new Map(kept.map((line, at) => [line, at])) };
}

const nodeOf = (line) => nodes[lines.node[line]];
const stateOf = (line) => line - nodeOf(line).firstLine;
const linesOf = (node) => Array.from({ length: node.states.length || 1 }, (_, i) => node.firstLine + i);
const valueText = (value) => (typeof value === "string" ? value : number(value, 15));

// The change, or the two ends of its range over directions, or nothing if it has none.
const movesOf = (row) => (known(row.after) ? [row.after] : [row.do_low, row.do_high]).filter(known).map((end) => end - row.before);

class Answer {
  // Without a slider, the beliefs before any experiment.
  constructor(source, mode, slider, point) {
    Object.assign(this, { source, mode, slider, point, value: slider?.values[point] });
  }

  // The words before the source's name, the name, and the words after.
  get titleParts() {
    if (!this.slider) return ["Before any experiment", "", ""];
    const [verb, sign] = this.mode === "do" ? ["Setting", "to"] : ["Observing", "="];
    return [`${verb} `, nodes[this.source].name, ` ${sign} ${valueText(this.value)}`];
  }

  get title() {
    return this.titleParts.join("");
  }

  relation(index) {
    return RELATIONS[this.slider?.relations[index] ?? 0];
  }

  cuts(edge) {
    return Boolean(this.slider) && this.mode === "do" && edge.to === this.source && edge.directed;
  }

  // The line's row of `perturb`, with the prior SD and the colour beside it.
  row(line, point = this.point) {
    const discrete = nodeOf(line).states.length > 0;
    const [before, variance] = [lines.before[line], lines.var_before[line]];
    const row = { relation: this.relation(lines.node[line]), before, after: before, var_before: variance, var_after: variance, jsi: 0 };
    const at = this.slider?.lineAt.get(line);
    if (known(at)) for (const [name, cell] of Object.entries(this.slider.columns)) row[name] = cell(point, at);
    // Rounding must not take a size below 0, nor a share past its ends.
    const falls = movesOf(row).some((move) => move < 0);
    for (const name of ["jsi", "shade"]) row[name] &&= Math.max(row[name], 0) * (falls ? -1 : 1);
    for (const name of ["sign_agreement", "share_moved", ...(discrete ? ["after", "do_low", "do_high"] : [])]) row[name] &&= Math.min(Math.max(row[name], 0), 1);
    row.fold_change = discrete && row.before > 0 && known(row.after) ? row.after / row.before : null;
    row.spread = Math.sqrt(discrete ? before * (1 - before) : variance) || 1;
    return row;
  }

  // The furthest that a line moves, or may move, along the slider, in prior SDs.
  reach(line) {
    const ends = [0, this.slider.values.length - 1];
    const points = nodes[this.source].states.length ? [...this.slider.values.keys()] : ends;
    return Math.max(0, ...points.map((point) => this.row(line, point)).flatMap((row) => movesOf(row).map((move) => Math.abs(move) / row.spread)));
  }

  // For a node that is separated here, the greatest share of the ensemble that moves it.
  movedElsewhere(index) {
    const shares = this.relation(index) === "separated" && this.slider?.columns.share_moved;
    const most = (line) => Math.max(...this.slider.values.map((_, point) => shares(point, this.slider.lineAt.get(line))));
    return shares ? Math.max(...linesOf(nodes[index]).map(most)) : 0;
  }

  // The nodes that respond, the strongest first, each with its lines and their reach.
  responders() {
    if (!this.slider) return [];
    this.slider.responders ??= [...nodes.keys()]
      .filter((index) => this.relation(index) === "connected")
      .map((index) => ({ index, reaches: new Map(linesOf(nodes[index]).map((line) => [line, this.reach(line)])) }))
      .map((found) => ({ ...found, reach: Math.max(...found.reaches.values()) }))
      .sort((a, b) => (nodes[b.index].role === "outcome") - (nodes[a.index].role === "outcome") || b.reach - a.reach);
    return this.slider.responders;
  }

  // The line that stands for a node: an ordered one's highest state, or else the state that gains most.
  shownLine(node) {
    const own = linesOf(node);
    if (node.ordered || own.length === 1) return own.at(-1);
    const gains = own.map((line) => Math.max(0, ...movesOf(this.row(line))));
    const scores = gains.some(Boolean) ? gains : own.map((line) => lines.before[line]);
    return own[scores.indexOf(Math.max(...scores))];
  }

  // How a node looks in the picture, the lines under its name, and the legend's key for that look.
  appearance(index) {
    const node = nodes[index];
    const keyed = (key, details) => ({ look: key.look, details, key });
    if (!this.slider) return { look: node.look, details: [] };
    if (index === this.source) return keyed(style.looks[this.mode], [`${this.mode === "do" ? "set to" : "="} ${valueText(this.value)}`]);
    if (this.relation(index) === "separated") {
      const share = this.movedElsewhere(index);
      return share >= style.disputed ? keyed(style.looks.sometimes, [`moves in ${percent(share)}`]) : keyed(style.looks.separated, []);
    }
    const line = this.shownLine(node);
    const row = this.row(line);
    const details = detailLines(node, line, row);
    if (!known(row.shade)) return keyed(style.looks.unsettled, details);
    const look = style.shades[Math.min(Math.max(row.shade + (style.shades.length - 1) / 2, 0), style.shades.length - 1)];
    if (known(row.after)) return { look, details, coloured: true };
    const { border, width } = style.looks.ranged.look;
    return { look: { ...look, border, width }, details, key: style.looks.ranged, coloured: true };
  }
}

// The words in a node are those of plotting/parts/wording.py, and a test compares the two.
function detailLines(node, line, row) {
  const moves = movesOf(row);
  if (!node.states.length) return [moves.length ? moves.map((move) => signed(move)).join(" to ") + node.unit : "unknown"];
  const after = moves.map((move) => chance(node, row.before + move)).join(" to ") || "unknown";
  return [`${node.stateLabels[stateOf(line)]} ${chance(node, row.before)} → ${after}`, node.ordered && ratioText(row)].filter(Boolean);
}

// A change in risk from 0.1% to 0.4% matters.
const chance = (node, share) => (node.ordered && share > 1e-6 && share < 0.0995 ? `${(100 * share).toPrecision(2)}%` : percent(share));

function ratioText(row) {
  const ratios = row.before > 0 ? movesOf(row).map((move) => 1 + move / row.before) : [];
  return ratios.map((ratio) => `×${ratio >= 0.1 && ratio < 10 ? ratio.toFixed(2) : number(ratio, 2)}`).join(" to ");
}
