// The panels that list results: labels, captions and speech together, records as a table, and notices.

import { byId, clock, element, fill, inputById, matches, percent } from "../common.js";
import { corrected, correctionOf } from "./corrections.js";
import { colourOf } from "./lanes.js";
import { ItemList } from "./list.js";
import { redrawOn } from "./state.js";
import { fixations, saidDuring, shownStreams, streams, streamsOf, titleOf } from "./streams.js";

/** A record's fields, with each number in the digits that the server sent. */
function fieldsOf(/** @type {Item} */ { text }) {
  const exactly = (
    /** @type {string} */ _,
    /** @type {unknown} */ value,
    /** @type {{ source?: string }} */ { source } = {},
  ) => (typeof value === "number" && source ? /** @type {any} */ (JSON).rawJSON(source) : value);
  return JSON.parse(text, exactly);
}

function sourceOf(/** @type {Item} */ item) {
  if (item.kind === "speech") return item.tag ? `said by ${item.tag}` : "said";
  if (correctionOf(item))
    return `corrected; the model said "${[item.tag, item.text].filter(Boolean).join(": ") || "no label"}"`;
  const title = titleOf(/** @type {Stream} */ (streams.get(item.stream)));
  return item.certainty === undefined ? title : `the model, in ${title} · ${percent(item.certainty)}`;
}

function textRow(/** @type {Item} */ item) {
  const { text, tag } = corrected(item);
  const said = item.kind === "caption" && saidDuring(item.start, item.end);
  const row = element(
    "li",
    { class: item.kind },
    element("small", {}, `${clock(item.start, 1)} · ${sourceOf(item)}`),
    element(
      "p",
      {},
      tag && item.kind === "caption" ? element("span", { class: "tag" }, tag) : "",
      text || "no label",
    ),
    said ? element("p", { class: "said" }, element("small", {}, "said "), said) : "",
  );
  row.style.setProperty("--colour", colourOf(item));
  return row;
}

/** Fixations with no labels would bury the rest, so they are listed only when asked for or alone. */
function textStreams() {
  const all = shownStreams().filter(({ kind }) => ["captions", "events", "words"].includes(kind));
  const worded = all.filter((stream) => stream.isLabelled || !stream.items[0].place);
  return { all, usual: worded.length ? worded : all.filter((stream) => stream === fixations()) };
}

/** Fills a `select`, and keeps what is chosen. */
function offer(/** @type {string} */ id, /** @type {string[][]} */ options) {
  const chosen = inputById(id).value;
  fill(byId(id), options, () =>
    options.map(([text, value]) => new Option(text, value, false, value === chosen)),
  );
  return streams.get(inputById(id).value);
}

function found(/** @type {Stream[]} */ from) {
  const search = inputById("search").value.trim();
  const isFound = (/** @type {Item} */ item) =>
    !search || matches([item.text, item.tag, ...Object.values(corrected(item))].join(" "), search);
  return from.flatMap(({ items }) => items.filter(isFound)).sort((a, b) => a.start - b.start);
}

export function openText() {
  /** @type {string[]} */
  let columns = [];
  const cell = (/** @type {unknown} */ value) =>
    element("td", {}, typeof value === "string" ? value : (JSON.stringify(value) ?? ""));
  const recordRow = (/** @type {Item} */ item) => {
    const fields = fieldsOf(item);
    return element(
      "tr",
      {},
      ...[clock(item.start, 2), clock(item.end, 2), ...columns.map((name) => fields[name])].map(cell),
    );
  };
  const noticeRow = (/** @type {Item} */ { start, tag = "", text }) =>
    element(
      "li",
      { class: tag },
      element("small", {}, `${clock(start, 1)} · ${tag}`),
      element("p", {}, text),
    );
  const lists = [
    new ItemList(byId("text"), textRow),
    new ItemList(byId("record-rows"), recordRow),
    new ItemList(byId("notices"), noticeRow),
  ];
  const [text, records, notices] = lists;

  const show = () => {
    const { all, usual } = textStreams();
    const only = offer("text-stream", [["All", ""], ...all.map((stream) => [titleOf(stream), stream.name])]);
    const table = offer(
      "record-stream",
      streamsOf("records").map(({ name }) => [name, name]),
    );
    columns = [...(table?.fields ?? [])];
    fill(byId("record-columns"), columns, () =>
      ["start", "end", ...columns].map((name) => element("th", {}, name)),
    );
    byId("tab-records").hidden = !table;
    if (byId("text").checkVisibility()) text.show(found(only ? [only] : usual));
    if (byId("record-stream").checkVisibility()) records.show(found(table ? [table] : []));
    if (byId("notices").checkVisibility()) notices.show(found(streamsOf("notices")));
  };
  const redraw = redrawOn(["results"], show);
  for (const id of ["search", "text-stream", "record-stream"]) byId(id).oninput = redraw;
  byId("search").onkeydown = ({ key, shiftKey }) => {
    if (key === "Enter") lists.find(({ node }) => node.checkVisibility())?.step(shiftKey ? -1 : 1);
  };
}
