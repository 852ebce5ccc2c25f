// The bar under the picture that corrects the selected label or caption.

import { button, byId, clock, element, fill, inputById, percent } from "../common.js";
import { setPlaying } from "../media/player.js";
import { correct, corrected, correctionOf, correctionsOf, gazePlace, reverse } from "./corrections.js";
import { chooseLeastCertain, current } from "./selection.js";
import { hear, redrawOn, state, tracksOf } from "./state.js";
import { middleOf, streams } from "./streams.js";

const DOUBT = 0.5;

/** @type {Map<string, string[]>} */
const namesByStream = new Map();
/** @type {Item | undefined} The one that the text fields are for. */
let edited;
/** @type {Pair} The size of the first camera's whole frame. */
let whole = [1, 1];

export function setFrameSize(/** @type {Pair} */ size) {
  whole = size;
}

/** A stream's labels or classes. Each keeps its place, and so its key, when more are added. */
function namesOf(/** @type {Item} */ { stream, kind }) {
  const given =
    kind === "caption"
      ? correctionsOf("caption").map(({ value }) => value.class)
      : correctionsOf("label").map(({ value }) => value.label);
  const own = (streams.get(stream)?.items ?? []).map(
    (item) => (kind === "caption" ? item.tag : item.text) ?? "",
  );
  const names = [...new Set([...(namesByStream.get(stream) ?? []), ...[...given].sort(), ...own])].filter(
    Boolean,
  );
  namesByStream.set(stream, names);
  return names;
}

/** The part of a caption's span that is nearer to its middle than to any other's. */
function ownSpan(/** @type {Item} */ item) {
  const items = streams.get(item.stream)?.items ?? [];
  const [before, after] = [-1, 1].map((step) => items[items.indexOf(item) + step]);
  const halfway = (/** @type {Item} */ other) => (middleOf(other) + middleOf(item)) / 2;
  return {
    start: Math.max(item.start, before ? halfway(before) : -Infinity),
    end: Math.min(item.end, after ? halfway(after) : Infinity),
  };
}

const keyOf = (/** @type {Item} */ item) =>
  correctionOf(item)?.key ?? `${item.place ? "label" : "caption"} ${middleOf(item).toFixed(3)}`;

/** Stores the item as it is shown, with these changes. `name` is a fixation's label, or a caption's class. */
export function change(/** @type {{ name?: string, text?: string }} */ { name, text }, item = current()) {
  if (!item || !state.about.canCorrect) return;
  const { later, moved } = gazePlace(tracksOf("camera")[0]);
  correct(keyOf(item), () => {
    const now = corrected(item);
    if (!item.place)
      return { kind: "caption", ...ownSpan(item), class: name ?? now.tag, text: text ?? now.text };
    const [x, y] = item.place.map((along, axis) => along + moved[axis] / whole[axis]);
    const time = Math.max(item.start, Math.min(middleOf(item) + later, item.end));
    return { kind: "label", time, label: name ?? now.text, place: [x, y] };
  });
}

/** Gives the selected item the name that has this digit, or with 0 none. */
export function giveName(/** @type {number} */ digit) {
  const item = current();
  const name = digit ? item && namesOf(item)[digit - 1] : "";
  if (name !== undefined) change({ name });
}

export function revert() {
  const item = current();
  if (item && correctionOf(item)) correct(keyOf(item), () => null);
}

export function beginTyping() {
  show();
  inputById(current()?.kind === "caption" ? "edit-text" : "edit-name").select();
}

function modelsOwn(/** @type {Item} */ item) {
  const word = (/** @type {{ text: string, probability: number }} */ { text, probability }) => [
    element(
      "span",
      { class: probability < DOUBT ? "word doubted" : "word", title: percent(probability) },
      text,
    ),
    " ",
  ];
  const tag = item.tag ? element("span", { class: "tag" }, item.tag) : "";
  const certainty = item.certainty === undefined ? "" : element("small", {}, ` ${percent(item.certainty)}`);
  return [tag, ...(item.words?.length ? item.words.flatMap(word) : [item.text || "no label"]), certainty];
}

/** @type {string[]} */
let names = [];
let isStale = true;

function show() {
  const isTyping =
    document.activeElement instanceof HTMLInputElement && byId("edit-form").contains(document.activeElement);
  const item = isTyping ? edited : current();
  if (item === edited && !isStale) return;
  if (item && (isStale || item.stream !== edited?.stream)) names = namesOf(item);
  [edited, isStale] = [item, false];
  const [now, isCorrected] = [item && corrected(item), !!item && !!correctionOf(item)];
  const name = item?.place ? now?.text : now?.tag;
  fill(byId("edit-about"), [item ?? 0, isCorrected], () => {
    if (!item) return [element("small", {}, "No fixation or caption is here. ↑ ↓ and [ ] go to one.")];
    const span = `${item.place ? "Fixation" : "Caption"} ${clock(item.start, 1)} – ${clock(item.end, 1)} · the model said `;
    return [
      element("small", {}, span),
      ...modelsOwn(item),
      isCorrected ? element("span", { class: "tag corrected" }, "corrected") : "",
    ];
  });
  const chip = (/** @type {string} */ text, /** @type {number} */ digit) =>
    button(
      () => giveName(digit),
      { "aria-pressed": name === (digit ? text : "") },
      element("kbd", {}, String(digit)),
      text,
    );
  fill(byId("edit-names"), [names, name ?? 0], () => [
    ...names.slice(0, 9).map((text, index) => chip(text, index + 1)),
    chip("none", 0),
  ]);
  fill(byId("edit-known"), names, () => names.map((text) => new Option(text)));
  inputById("edit-fields").disabled = !item;
  inputById("edit-revert").disabled = !isCorrected;
  if (!item) return;
  byId("edit-text").hidden = !!item.place;
  inputById("edit-name").placeholder = item.place ? "label" : "class";
  if (!isTyping) [inputById("edit-name").value, inputById("edit-text").value] = [name ?? "", now?.text ?? ""];
}

export function openEditor() {
  const refresh = () => {
    isStale = true;
  };
  hear(["results"], refresh);
  const redraw = redrawOn(["results", "time", "selection"], show);
  byId("edit-form").onsubmit = (event) => {
    event.preventDefault();
    change({ name: inputById("edit-name").value.trim(), text: inputById("edit-text").value.trim() }, edited);
    if (document.activeElement instanceof HTMLInputElement) document.activeElement.blur();
  };
  for (const id of ["edit-name", "edit-text"]) {
    byId(id).onfocus = () => setPlaying(false);
    byId(id).onblur = ({ relatedTarget }) => {
      // What was typed stays while the focus moves on to the form's other fields.
      if (byId("edit-form").contains(/** @type {Node | null} */ (relatedTarget))) return;
      refresh();
      redraw();
    };
  }
  byId("edit-revert").onclick = revert;
  byId("edit-next").onclick = chooseLeastCertain;
  byId("undo").onclick = () => reverse("undo");
  byId("edit-controls").hidden = !state.about.canCorrect;
}
