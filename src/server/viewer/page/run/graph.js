// The run's nodes from top to bottom, with each one's time, drops and inputs.

import { byId, element, fill, hasEnded, shape } from "../common.js";

const [ROW, COLUMN] = [100, 12];

/** @type {{ at: number, edges: GraphEdge[] }[]} The last few updates. A run that has ended shows its mean rates. */
let recent = [];

const count = Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;

function rateOf(/** @type {Run} */ run, /** @type {GraphEdge} */ edge) {
  const [first, last] = [recent[0], recent[recent.length - 1]];
  const before = first.edges[run.edges.indexOf(edge)]?.passed ?? 0;
  return (
    (hasEnded(run)
      ? edge.passed / (run.ended_at - run.started_at)
      : (edge.passed - before) / (last.at - first.at)) || 0
  );
}

/** Lines from each node to its readers, beside the row at `index`. Each writer has a column of its own. */
function wires(/** @type {Run} */ { nodes, edges }, /** @type {number} */ index) {
  const rowOf = (/** @type {string} */ name) => nodes.findIndex((node) => node.name === name);
  /** @type {number[]} The row down to which each column is in use. */
  const ends = [];
  const lines = nodes.flatMap(({ name }, row) => {
    const readers = edges.filter(({ writer }) => writer === name).map(({ reader }) => rowOf(reader));
    if (!readers.length) return [];
    const [free, last] = [ends.findIndex((end) => end < row), Math.max(...readers)];
    const column = free < 0 ? ends.length : free;
    ends[column] = last;
    const x = -COLUMN * (column + 1);
    const across = index === row || readers.includes(index) ? `M${x},${index === row ? 32 : 18} H0` : "";
    return index < row || index > last
      ? []
      : [`${across} M${x},${index === row ? 32 : 0} V${index === last ? 18 : ROW}`];
  });
  const width = COLUMN * (ends.length + 0.5);
  const path = shape("path", { d: lines.join(" "), "vector-effect": "non-scaling-stroke" });
  return shape("svg", { width, viewBox: `${-width} 0 ${width} ${ROW}`, preserveAspectRatio: "none" }, path);
}

function nodeRow(/** @type {Run} */ run, /** @type {GraphNode} */ node, /** @type {number} */ index) {
  const isSlowest = node.busy > 0 && run.nodes.every((other) => other.busy <= node.busy);
  const input = (/** @type {GraphEdge} */ edge) =>
    element(
      "small",
      { class: edge.dropped ? "edge warning" : "edge" },
      [
        `from ${edge.writer}: ${count(rateOf(run, edge))}/s`,
        edge.queued && `${count(edge.queued)} queued`,
        edge.dropped && `${count(edge.dropped)} dropped`,
      ]
        .filter(Boolean)
        .join(", "),
    );
  const about = element(
    "div",
    { class: "node" },
    element("b", {}, node.name),
    ` ${node.busy.toFixed(2)} s `,
    isSlowest ? element("span", { class: "tag" }, "slowest") : "",
    ...run.edges.filter(({ reader }) => reader === node.name).map(input),
    ...Object.entries(node.dropped).map(([what, number]) =>
      element("small", { class: "warning" }, `dropped ${number} ${what}`),
    ),
    ...Object.entries(node.filtered).map(([what, number]) =>
      element("small", {}, `removed, as asked: ${number} ${what}`),
    ),
  );
  return element("li", {}, wires(run, index), about);
}

export function showGraph(/** @type {Run} */ run) {
  recent = [...recent.slice(-9), { at: performance.now() / 1000, edges: run.edges }];
  if (!byId("graph").checkVisibility()) return;
  fill(byId("graph"), [run.nodes, run.edges, run.state], () =>
    run.nodes.map((node, index) => nodeRow(run, node, index)),
  );
}
