// The run's nodes from left to right, with what passes between them.

import { byId, hasEnded, shape } from "./common.js";

const [WIDTH, HEIGHT, COLUMN, ROW, TOP] = [84, 38, 158, 64, 20];

// Each node comes after all that it reads, and takes the first free row from that of its highest input.
function placed({ nodes, edges }) {
  const [places, taken] = [new Map(), new Set()];
  const writers = (name) =>
    edges.filter(({ reader }) => reader === name).map(({ writer }) => places.get(writer));
  for (const { name } of nodes) {
    const inputs = writers(name);
    const column = Math.max(-1, ...inputs.map((input) => input.column)) + 1;
    let row = inputs.length ? Math.min(...inputs.map((input) => input.row)) : 0;
    while (taken.has(`${column} ${row}`)) row++;
    // An edge that passes columns keeps its row in them.
    for (const input of inputs) {
      for (let between = input.column + 1; between < column; between++) taken.add(`${between} ${input.row}`);
    }
    taken.add(`${column} ${row}`);
    places.set(name, { column, row, x: column * COLUMN + 1, y: TOP + row * ROW });
  }
  return places;
}

// The row of each edge's label, in the gap before its reader. Straight edges have first choice.
function labelRows(edges, places) {
  const [rows, taken] = [new Map(), new Set()];
  const rowsOf = ({ writer, reader }) =>
    [places.get(writer).row, places.get(reader).row].sort((a, b) => b - a);
  const bend = (edge) => rowsOf(edge)[0] - rowsOf(edge)[1];
  for (const edge of edges.toSorted((a, b) => bend(a) - bend(b))) {
    const isFree = (row) => !taken.has(`${places.get(edge.reader).column} ${row}`);
    let row = rowsOf(edge).find(isFree) ?? rowsOf(edge)[0];
    while (!isFree(row)) row++;
    taken.add(`${places.get(edge.reader).column} ${row}`);
    rows.set(edge, row);
  }
  return rows;
}

const count = (value) =>
  Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format(value);

function edgeShape(edge, rate, from, to, row) {
  const [start, end] = [
    [from.x + WIDTH, from.y + HEIGHT / 2],
    [to.x, to.y + HEIGHT / 2],
  ];
  const [bend, x] = [end[0] - (COLUMN - WIDTH), end[0] - (COLUMN - WIDTH) / 2];
  const y = TOP + row * ROW + HEIGHT / 2;
  // A straight edge has its label above it, out of the way of those that bend, which have theirs below.
  const lines = start[1] === end[1] ? [-28, -17, -6] : [13, 24, 35];
  return shape(
    "g",
    { class: "edge" },
    shape("title", {}, `${edge.writer} → ${edge.reader}: ${edge.passed} messages`),
    shape("path", {
      d: `M${start} H${bend} C${x},${start[1]} ${x},${end[1]} ${end} m-6,-3.5 l6,3.5 l-6,3.5`,
    }),
    shape("text", { x, y: y + lines[0], class: "rate" }, `${count(rate.toFixed(2))}/s`),
    shape("text", { x, y: y + lines[1] }, `${count(edge.queued)} queued`),
    shape(
      "text",
      { x, y: y + lines[2], class: edge.dropped ? "dropping" : "" },
      `${count(edge.dropped)} dropped`,
    ),
  );
}

function nodeShape(node, { x, y }) {
  const drops = Object.entries(node.dropped);
  const dropped = drops.reduce((sum, [, number]) => sum + number, 0);
  const about = [
    node.name,
    `busy for ${node.busy.toFixed(2)} s`,
    ...drops.map(([what, number]) => `dropped ${number} ${what}`),
  ];
  const middle = x + WIDTH / 2;
  return shape(
    "g",
    { class: "node" },
    shape("title", {}, about.join("\n")),
    shape("rect", { x, y, width: WIDTH, height: HEIGHT, rx: 7 }),
    shape(
      "text",
      { x: middle, y: y + 16, class: "name" },
      node.name.length > 11 ? `${node.name.slice(0, 10)}…` : node.name,
    ),
    shape(
      "text",
      { x: middle, y: y + 31, class: dropped ? "dropping" : "" },
      dropped ? `${count(dropped)} dropped` : `${node.busy.toFixed(2)} s`,
    ),
  );
}

export class GraphView {
  // The last few seconds of updates. A run that has ended shows its mean rates instead.
  #history = [];

  update(run) {
    this.#history = [...this.#history.slice(-6), { at: performance.now() / 1000, edges: run.edges }];
    const [first, last] = [this.#history[0], this.#history.at(-1)];
    const rate = ({ passed }, index) =>
      hasEnded(run)
        ? passed / (run.ended_at - run.started_at)
        : (passed - (first.edges[index]?.passed ?? 0)) / (last.at - first.at);
    const places = placed(run);
    const rows = labelRows(run.edges, places);
    const edges = run.edges.map((edge, index) =>
      edgeShape(
        edge,
        rate(edge, index) || 0,
        places.get(edge.writer),
        places.get(edge.reader),
        rows.get(edge),
      ),
    );
    const extent = (axis) => Math.max(0, ...[...places.values()].map((place) => place[axis]));
    const width = extent("x") + WIDTH + 1;
    byId("graph").setAttribute(
      "viewBox",
      `0 0 ${width} ${Math.max(extent("y"), TOP + ROW * Math.max(0, ...rows.values())) + HEIGHT + 18}`,
    );
    Object.assign(byId("graph").style, { minWidth: `${0.7 * width}px`, maxWidth: `${1.1 * width}px` });
    byId("graph").replaceChildren(
      ...edges,
      ...run.nodes.map((node) => nodeShape(node, places.get(node.name))),
    );
  }
}
