// Fixations as thumbnails, and the keys and buttons that answer them.

import { insist } from "../api.js";
import {
  attempt,
  button,
  byId,
  canWrite,
  clamp,
  clock,
  counted,
  element,
  fill,
  inputById,
  percent,
} from "../common.js";
import { answer, isSaving, onSent, undo } from "./answers.js";
import { momentOf, onChange, state, studyPath } from "./state.js";
import { thumbnail } from "./thumbnails.js";

/** @typedef {{ show: string, text: string, page: number }} Selection */

const DIGITS = 9;
/** @type {Record<string, string>} */
const IF_EMPTY = {
  questions: "Nothing is left to ask about.",
  label: "No fixation has this label.",
  search: "No fixation seems to be on that.",
  audit: "",
};

/** @type {Selection | undefined} */
let selection;
/** @type {{ items: Tile[], count: number, pageSize: number }} */
let found = { items: [], count: 0, pageSize: 1 };
/** @type {Map<string, HTMLElement>} The shown fixations' elements, by their keys. */
let nodes = new Map();
/** @type {Set<string>} */
const selected = new Set();
let cursor = 0;
/** The revision of the study that the fixations are of. */
let revision = "";
/** Counts requests and answers, so that a late reply is not shown over newer ones. */
let turn = 0;

const keyOf = (/** @type {Tile} */ { recording, time }) => `${time} ${recording}`;
const isAnswered = (/** @type {Tile} */ tile) => tile.answer !== null;
const goesInOrder = () => ["questions", "audit"].includes(selection?.show ?? "");

function textOf(/** @type {Tile} */ { answer: given, label, probability }) {
  if (given !== null) return `✓ ${given || "none"}`;
  if (label === null) return "?";
  return `${label || "none"}${probability === null ? "" : ` · ${percent(probability)}`}`;
}

function click(/** @type {string} */ key, /** @type {MouseEvent} */ { shiftKey }) {
  const index = found.items.findIndex((tile) => keyOf(tile) === key);
  const range = found.items.slice(Math.min(cursor, index), Math.max(cursor, index) + 1);
  if (shiftKey) for (const tile of range) selected.add(keyOf(tile));
  else if (!goesInOrder() && !selected.delete(key)) selected.add(key);
  cursor = index;
  draw();
}

function nodeOf(/** @type {Tile} */ tile) {
  const place = `${tile.recording} ${clock(tile.time, 1)}`;
  const picture = element(
    "button",
    { type: "button", "aria-label": `The fixation in ${place}` },
    thumbnail(tile),
    element("b", {}),
  );
  picture.onclick = (event) => click(keyOf(tile), event);
  return element(
    "li",
    {},
    picture,
    element("a", { href: momentOf(tile.recording, tile.time), title: place }, place),
  );
}

function draw() {
  const { items, count, pageSize } = found;
  nodes = new Map(items.map((tile) => [keyOf(tile), nodes.get(keyOf(tile)) ?? nodeOf(tile)]));
  fill(byId("tiles"), [...nodes.keys()], () => [...nodes.values()]);
  cursor = clamp(cursor, 0, items.length - 1);
  for (const [index, tile] of items.entries()) {
    const picture = /** @type {HTMLElement} */ (nodes.get(keyOf(tile))?.firstChild);
    picture.ariaPressed = String(selected.has(keyOf(tile)));
    picture.ariaCurrent = String(index === cursor);
    picture.classList.toggle("answered", isAnswered(tile));
    /** @type {HTMLElement} */ (picture.lastChild).textContent = textOf(tile);
  }
  const first = (selection?.page ?? 0) * pageSize;
  byId("tiles-count").textContent =
    count > pageSize
      ? `${first + 1} to ${first + items.length} of ${count}`
      : count
        ? counted(count, "fixation")
        : "";
  byId("tiles-before").hidden = !first;
  byId("tiles-after").hidden = first + pageSize >= count;
  byId("answering").hidden = !items.length || !canWrite();
}

function moveCursor(/** @type {number} */ index) {
  cursor = index;
  draw();
  byId("tiles").children[cursor]?.scrollIntoView({ block: "nearest" });
}

async function load() {
  if (!selection) return;
  const [own, { show, text, page }] = [++turn, selection];
  revision = String(state.study.revision);
  const query = new URLSearchParams({ show, text, page: String(page) });
  const answered = await insist(studyPath(`fixations?${query}`), { patience: 120 });
  if (own !== turn) return;
  if (!answered.items.length && page) return showGrid({ ...selection, page: page - 1 });
  const isNew =
    !answered.items.some((/** @type {Tile} */ tile) => nodes.has(keyOf(tile))) || show === "questions";
  found = answered;
  byId("tiles-empty").textContent = found.count ? "" : IF_EMPTY[show];
  const shown = new Set(found.items.map(keyOf));
  for (const key of selected) if (!shown.has(key)) selected.delete(key);
  if (isNew) moveCursor(goesInOrder() ? found.items.findIndex((tile) => !isAnswered(tile)) : 0);
  else draw();
}

/** Shows these fixations, or with nothing none. */
export function showGrid(/** @type {Selection | undefined} */ wanted) {
  selection = wanted;
  turn++;
  found = { ...found, items: [], count: 0 };
  byId("grid").hidden = !wanted;
  byId("tiles-empty").textContent = "Loading…";
  draw();
  attempt(() =>
    load().catch((error) => {
      byId("tiles-empty").textContent = "";
      throw error;
    }),
  );
}

const turnPage = (/** @type {number} */ step) =>
  selection && showGrid({ ...selection, page: selection.page + step });

/** Answers the selected fixations, or else the one at the cursor. */
function give(/** @type {string | null | undefined} */ label) {
  const meant = selected.size
    ? found.items.filter((tile) => selected.has(keyOf(tile)))
    : found.items.slice(cursor, cursor + 1);
  const open = meant.filter((tile) => !tile.isFixed);
  if (label === undefined || !canWrite()) return;
  if (open.length < meant.length)
    attempt(() =>
      Promise.reject(
        "A fixation that is in the audit, in an area, corrected or off the picture keeps its label.",
      ),
    );
  if (!open.length) return;
  turn++;
  answer(open, label);
  selected.clear();
  moveCursor(cursor + Number(goesInOrder() && label !== null));
}

function takeBack() {
  turn++;
  undo();
  draw();
}

/** After answers have been stored, or somebody else's have. A round of questions stays until it is done. */
function renew(/** @type {boolean} */ isForced) {
  const isDone = found.items.length > 0 && found.items.every(isAnswered);
  if (
    selection?.show === "audit" &&
    isDone &&
    !byId("tiles-after").hidden &&
    cursor === found.items.length - 1
  )
    turnPage(1);
  else if (selection?.show !== "questions" || isDone || isForced) attempt(load);
}

function press(/** @type {KeyboardEvent} */ event) {
  const { key, target, ctrlKey, metaKey, altKey } = event;
  if (key === "Escape" && target instanceof HTMLInputElement) return target.blur();
  if (!selection || altKey || target instanceof HTMLInputElement || document.querySelector("dialog[open]"))
    return;
  const columns = getComputedStyle(byId("tiles")).gridTemplateColumns.split(" ").length;
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[key];
  const tile = found.items[cursor];
  if (ctrlKey || metaKey) {
    if (key !== "z") return;
    takeBack();
  } else if (step) moveCursor(cursor + step);
  else if (/^\d$/.test(key)) give(key === "0" ? "" : state.study.labels?.names[Number(key) - 1]);
  else if (["Delete", "Backspace"].includes(key)) give(null);
  else if (key === "c" && !selected.size) give(tile?.label ?? undefined);
  else if (key === "t") inputById("answer-text").select();
  else if (key === "o" && tile) location.hash = momentOf(tile.recording, tile.time);
  else if (key === "x" && tile) {
    if (!selected.delete(keyOf(tile))) selected.add(keyOf(tile));
    draw();
  } else return;
  event.preventDefault();
}

function showNames() {
  const names = state.study.labels?.names ?? [];
  const chip = (/** @type {string} */ name, /** @type {number} */ digit) =>
    button(() => give(name), {}, element("kbd", {}, String(digit)), name || "none");
  fill(byId("answer-names"), names, () => [
    ...names.slice(0, DIGITS).map((name, index) => chip(name, index + 1)),
    chip("", 0),
  ]);
  fill(byId("edit-known"), names, () => names.map((name) => new Option(name)));
}

export function openGrid() {
  addEventListener("keydown", press);
  byId("tiles-before").onclick = () => turnPage(-1);
  byId("tiles-after").onclick = () => turnPage(1);
  byId("answer-undo").onclick = takeBack;
  byId("answer-form").onsubmit = (event) => {
    event.preventDefault();
    give(inputById("answer-text").value.trim() || undefined);
    inputById("answer-text").value = "";
    byId("answer-text").blur();
  };
  onSent((hasFailed) => {
    revision = String(state.study.revision);
    draw();
    renew(hasFailed);
  });
  onChange(() => {
    showNames();
    if (!selection || isSaving() || revision === String(state.study.revision) || !state.study.labels) return;
    revision = String(state.study.revision);
    renew(false);
  });
}
