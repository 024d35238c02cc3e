// Views of a part of the network. They are laid out here, since they must fit the reader's window.

const GAP = 8; // between nodes
const STUB = 17; // the length of an edge's own part, where it shares a trunk
const HEAD = 5.5;
const MOST_MOVED = 16;

function groupedBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) groups.set(keyOf(item), [...(groups.get(keyOf(item)) ?? []), item]);
  return groups;
}

// An edge down or across the page, from `start` to `end`, which are the ends at `from` and `to`.
function curvedRoute({ stroke }, start, end, axis) {
  const way = Math.sign(end[axis] - start[axis]);
  const moved = (point, by) => point.map((value, i) => value + (i === axis ? way * by : 0));
  const [first, last] = [moved(start, stroke.both ? HEAD : 0), moved(end, stroke.arrow ? -HEAD : 0)];
  const bend = Math.abs(last[axis] - first[axis]) / 2;
  const heads = [stroke.arrow && [last, end], stroke.both && [first, start]].filter(Boolean);
  return { line: `M${first}C${moved(first, bend)} ${moved(last, -bend)} ${last}`, middle: first.map((value, i) => (value + last[i]) / 2), heads };
}

// The same, for an edge that is known by its end at one node.
const routeAt = (edge, index, own, other, axis) => (edge.from === index ? curvedRoute(edge, own, other, axis) : curvedRoute(edge, other, own, axis));

// How far a node's border lies from its middle along an axis, at this offset across it.
function depth({ shape, size }, offset, axis = 1) {
  return (size[axis] / 2) * (shape === "ellipse" ? Math.sqrt(1 - ((2 * offset) / size[1 - axis]) ** 2) : 1);
}

// Places along a node's side for so many edges.
const doors = (count, side) => Array.from({ length: count }, (_, i) => (i - (count - 1) / 2) * Math.min(9, (0.7 * side) / count));

// Rows that fit the width, as lists of [node, x]. With a trunk, each leaves the middle free for it.
function inRows(indices, width) {
  const span = (row) => row.reduce((sum, index) => sum + nodes[index].size[0] + GAP, 0);
  const placed = (row, left) => row.map((index) => [index, (left += span([index])) - span([index]) / 2]);
  if (span(indices) <= width + GAP) return indices.length ? [placed(indices, -span(indices) / 2)] : [];
  const halves = [[]];
  for (const index of indices) {
    if (halves.at(-1).length && span([...halves.at(-1), index]) > width / 2) halves.push([]);
    halves.at(-1).push(index);
  }
  return halves.flatMap((left, i) => (i % 2 ? [] : [[...placed(left, -span(left) - 2), ...placed(halves[i + 1] ?? [], 2)]]));
}

// Moves a view so that it starts at the origin.
function framed(places, routesOf) {
  const ends = (axis, way) => places.map(([index, ...at]) => at[axis] + (way * nodes[index].size[axis]) / 2);
  const corner = [0, 1].map((axis) => Math.min(...ends(axis, -1)) - 1);
  const size = [0, 1].map((axis) => Math.max(...ends(axis, 1)) + 1 - corner[axis]);
  const at = new Map(places.map(([index, x, y]) => [index, [x - corner[0], y - corner[1]]]));
  return { size, nodes: [...at].map(([index, place]) => [index, ...place]), edges: routesOf(at) };
}

// A node with its causes above it and all its other neighbours below. No edge passes under a node.
function neighbourView(centre, width) {
  const joining = groupedBy(edgesAt[centre], (i) => otherEnd(edges[i], centre));
  const isCause = (index) => joining.get(index).some((i) => edges[i].directed && edges[i].to === centre);
  const neighbours = [...joining.keys()].sort((a, b) => alphabet.compare(nodes[a].name, nodes[b].name));
  const places = [[centre, 0, 0]];
  const sides = [-1, 1].map((way) => {
    const rows = inRows(neighbours.filter((index) => isCause(index) === way < 0), width);
    const hub = nodes[centre].size[1] / 2;
    let reached = hub + (rows.length > 1 ? 8 : Math.min(14 + 4 * rows[0]?.length, 34));
    const gutters = rows.map((row) => {
      const [gutter, height] = [reached, Math.max(...row.map(([index]) => nodes[index].size[1]))];
      places.push(...row.map(([index, x]) => [index, x, way * (gutter + STUB + nodes[index].size[1] / 2)]));
      reached += STUB + height + 6;
      return way * gutter;
    });
    return { way, rows, gutters };
  });
  return framed(places, (at) => sides.flatMap(({ way, rows, gutters }) => rows.flatMap((row, r) => {
    const [middleX, middleY] = at.get(centre);
    const hubDoors = doors(row.flatMap(([index]) => joining.get(index)).length, nodes[centre].size[0]);
    return row.flatMap(([index]) => doors(joining.get(index).length, nodes[index].size[0]).map((offset, k) => {
      const [i, [x, y], door] = [joining.get(index)[k], at.get(index), rows.length > 1 ? 0 : hubDoors.shift()];
      const far = [x + offset, y - way * depth(nodes[index], offset)];
      const hub = [middleX + door, middleY + way * depth(nodes[centre], door)];
      if (rows.length === 1) return [i, routeAt(edges[i], centre, hub, far, 1)];
      const fork = [far[0], middleY + gutters[r]];
      return [i, { ...routeAt(edges[i], centre, fork, far, 1), trunk: `M${hub}V${fork[1]}H${fork[0]}` }];
    }));
  })));
}

// The nodes that respond most, as a tree of the shortest paths to them. Those with no path stand apart.
function movedView(answer, width) {
  const { source } = answer;
  const back = new Map([[source, null]]);
  for (const index of back.keys()) {
    for (const i of edgesAt[index]) {
      const other = otherEnd(edges[i], index);
      const against = answer.mode === "do" && (edges[i].stroke.both || (edges[i].directed && edges[i].to === index));
      if (!back.has(other) && !against && answer.relation(other) === "connected") back.set(other, i);
    }
  }
  const above = (index) => (known(back.get(index)) ? otherEnd(edges[back.get(index)], index) : null);
  const shown = new Set([source]);
  for (const { index } of answer.responders()) {
    for (let step = shown.size < MOST_MOVED ? index : null; known(step); step = above(step)) shown.add(step);
  }
  const below = groupedBy(shown, above);
  const pitch = Math.max(...[...shown].map((index) => nodes[index].size[0])) + 30;
  const levelOf = (index) => (known(above(index)) ? 1 + levelOf(above(index)) : 0);
  // Without the room for a column to each level, the tree is indented, with a row to each node.
  const indented = pitch * (1 + Math.max(...[...shown].map(levelOf))) - 30 > width;
  const places = [];
  let bottom = 0;
  const place = (index) => {
    const [top, height] = [bottom, nodes[index].size[1] + GAP];
    if (indented) bottom += height;
    for (const child of below.get(index) ?? []) place(child);
    bottom = Math.max(bottom, top + height);
    if (indented) places.push([index, levelOf(index) * (STUB + GAP) + nodes[index].size[0] / 2, top + height / 2]);
    else places.push([index, levelOf(index) * pitch, (top + bottom) / 2]);
  };
  below.get(null).forEach(place);
  return framed(places, (at) => [...below].filter(([index]) => known(index)).flatMap(([index, children]) =>
    doors(children.length, nodes[index].size[1]).map((door, k) => {
      const [[x, y], [farX, farY], i] = [at.get(index), at.get(children[k]), back.get(children[k])];
      const far = [farX - nodes[children[k]].size[0] / 2, farY];
      if (!indented) return [i, routeAt(edges[i], index, [x + depth(nodes[index], door, 0), y + door], far, 0)];
      return [i, { ...routeAt(edges[i], index, [far[0] - STUB, farY], far, 0), trunk: `M${far[0] - STUB},${y}V${farY}` }];
    })));
}
