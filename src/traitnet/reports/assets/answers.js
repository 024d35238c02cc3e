// Looks up what Python computed for one source at one value. Nothing is inferred here.
// A line is a continuous node or one state of a discrete node, as in the table of `perturb`.

const MODES = ["given", "do"];

async function loadSlider(source, mode) {
  const position = content.sources.indexOf(source);
  if (position < 0) return null;
  const slider = await unpacked(content.sliders[2 * position + MODES.indexOf(mode)]);
  const positions = (list) => new Map(list.map((item, i) => [item, i]));
  return slider.values.length ? { ...slider, lineAt: positions(slider.lines), nodeAt: positions(slider.nodes) } : null;
}

const stateOf = (line) => line - nodes[lines.node[line]].firstLine;
const valueText = (value) => (typeof value === "string" ? value : number(value, 15));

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

  get coloured() {
    return Boolean(this.slider?.shades.some((shades) => shades.some(known)));
  }

  relation(index) {
    if (!this.slider) return "separated";
    return index === this.source ? this.mode : this.slider.nodeAt.has(index) ? "connected" : "separated";
  }

  cuts(edge) {
    return Boolean(this.slider) && this.mode === "do" && edge.to === this.source && edge.directed;
  }

  // The line's row of `perturb`, with the prior SD beside it.
  row(line, point = this.point) {
    const discrete = nodes[lines.node[line]].states.length > 0;
    const at = this.slider?.lineAt.get(line);
    if (!known(at)) {
      const [before, variance] = [lines.before[line], discrete ? null : lines.var_before[line]];
      const still = { after: before, var_after: variance, jsi: 0, fold_change: discrete && before > 0 ? 1 : null };
      return { relation: "separated", before, var_before: variance, spread: Math.sqrt(variance) || 1, ...still };
    }
    const { columns, before, var_before, se_before, se_var_before, spread } = this.slider;
    const row = {
      relation: this.relation(lines.node[line]),
      before: before[at],
      var_before: discrete ? null : var_before[at],
      se_before: se_before?.[at],
      se_var_before: discrete ? null : se_var_before?.[at],
      spread: spread[at],
    };
    for (const name in columns) row[name] = columns[name][point][at];
    return row;
  }

  // How a node looks in the picture, and the words under its name.
  appearance(index) {
    const node = nodes[index];
    if (!this.slider) return [node.look, ""];
    if (index === this.source) {
      return [style.looks[this.mode].look, `${this.mode === "do" ? "set to" : "="} ${valueText(this.value)}`];
    }
    const at = this.slider.nodeAt.get(index);
    if (!known(at)) return [style.looks.separated.look, ""];
    const [shade, line] = [this.slider.shades[this.point][at], this.slider.shown[this.point][at]];
    return [known(shade) ? style.shades[shade] : style.looks.unsettled.look, detailText(node, line, this.row(line))];
  }
}

// A change in risk from 0.1% to 0.4% matters.
const riskPlaces = (row) => Math.min(Math.max(-1 - Math.floor(Math.log10(row.before)), 0), 4);

function detailText(node, line, row) {
  const ends = known(row.after) ? [row.after] : [row.do_low, row.do_high];
  if (node.states.length) return `${node.stateLabels[stateOf(line)]} ${ends.map((end) => percent(end, node.outcome ? riskPlaces(row) : 0)).join(" to ")}`;
  if (known(row.after)) return jsiText(row.jsi);
  return `${ends.map((end) => fixed((end - row.before) / row.spread, 1)).join(" to ")} SD`;
}

function jsiText(jsi) {
  if (!known(jsi)) return "";
  if (Math.abs(jsi) < 0.005) return jsi ? "≈ 0" : "0";
  return Math.abs(jsi) < 100 ? fixed(jsi, 2, "+") : (jsi > 0 ? "+" : "") + number(jsi);
}
