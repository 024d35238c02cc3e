// Undoes curves.py: a column of answers from its coefficients on polynomials.

const dot = (one, other) => one.reduce((sum, value, i) => sum + value * other[i], 0);

function polynomials(levels) {
  const middle = levels.reduce((sum, level) => sum + level) / levels.length;
  const width = Math.max(...levels) - Math.min(...levels) || 1;
  const basis = [levels.map(() => levels.length ** -0.5)];
  while (basis.length < levels.length) {
    let row = basis.at(-1).map((value, i) => (value * (levels[i] - middle)) / width);
    for (const lower of [...basis, ...basis]) {
      const along = dot(lower, row);
      row = row.map((value, i) => value - along * lower[i]);
    }
    const length = Math.sqrt(dot(row, row)) || 1;
    basis.push(row.map((value) => value / length));
  }
  return basis;
}

function fromLetter(letter) {
  const code = letter.charCodeAt(0) - 32;
  return code % 2 ? -(code + 1) / 2 : code / 2;
}

// For each level, each line's difference in units of its last digit; NaN where there is no number.
function decoded({ terms, step, gaps }, basis, count) {
  const rows = terms.map((row) => (typeof row === "string" ? Array.from(row, fromLetter) : row));
  return basis.map((_, level) => {
    const cells = new Float64Array(count);
    rows.forEach((row, degree) => row.forEach((term, line) => (cells[line] += step * term * basis[degree][level])));
    return gaps ? cells.map((cell, line) => (gaps[line * basis.length + level] === "1" ? NaN : cell)) : cells;
  });
}

function toPlaces(value, places) {
  if (Number.isNaN(value)) return null;
  return (places < 0 ? Math.round(value / 10 ** -places) * 10 ** -places : Math.round(value * 10 ** places) / 10 ** places) + 0;
}
