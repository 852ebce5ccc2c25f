// The bar under the picture that corrects the selected label or caption.

import { button, byId, clock, element, fill, hasEnded, inputById, percent } from "../common.js";
import { setPlaying } from "../media/player.js";
import {
  correct,
  corrected,
  correctionOf,
  correctionsOf,
  freeKey,
  gazePlace,
  latestId,
  reverse,
} from "./corrections.js";
import { chooseLeastCertain, current } from "./selection.js";
import { hear, redrawOn, state, tracksOf } from "./state.js";
import { middleOf, streams } from "./streams.js";

const DOUBT = 0.5;
const DIGITS = 9;

/** @type {{ key: string, replaces: number } | undefined} What the typed text will replace. */
let typedOver;
/** @type {Item | undefined} The one that the text fields are for. */
let edited;
/** @type {Pair} The size of the first camera's whole frame. */
let whole = [1, 1];

export function setFrameSize(/** @type {Pair} */ size) {
  whole = size;
}

/** A stream's labels or classes. Each keeps its place, and so its digit, in this run and the recording's next. */
function namesOf(/** @type {Item} */ { stream, kind }) {
  const given =
    kind === "caption"
      ? correctionsOf("caption").map(({ value }) => value.class)
      : correctionsOf("label").map(({ value }) => value.label);
  const own = (streams.get(stream)?.items ?? []).map(
    (item) => (kind === "caption" ? item.tag : item.text) ?? "",
  );
  const choices = kind === "caption" ? [] : (state.about.choices ?? []);
  const used = new Set([...choices, ...[...given].sort(), ...own].filter(Boolean));
  const place = JSON.stringify(["names", state.run.recording, state.run.graph, stream]);
  /** @type {string[]} */
  const before = JSON.parse(localStorage.getItem(place) ?? "[]");
  const names = [...new Set([...before, ...used])];
  // A name that has gone keeps its digit until another needs one.
  while (hasEnded(state.run) && names.length > DIGITS) {
    const gone = names.findIndex((name) => !used.has(name));
    if (gone < 0) break;
    names.splice(gone, 1, ...(gone < DIGITS ? names.splice(DIGITS, 1) : []));
  }
  localStorage.setItem(place, JSON.stringify(names));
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

/** Where the run put its middle, wherever the gaze has been moved since. */
const runsMiddle = (/** @type {Item} */ item) => middleOf(item) - (streams.get(item.stream)?.later ?? 0);

const keyOf = (/** @type {Item} */ item) =>
  correctionOf(item)?.key ?? freeKey(`${item.place ? "label" : "caption"} ${runsMiddle(item).toFixed(3)}`);

/** Stores the item as it is shown, with these changes. `name` is a fixation's label, or a caption's class. */
export function change(
  /** @type {{ name?: string, text?: string, over?: typeof typedOver }} */ { name, text, over },
  item = current(),
) {
  if (!item || !state.about.canCorrect) return;
  const { moved } = gazePlace(tracksOf("camera")[0]);
  /** @returns {Correction} */
  const make = () => {
    const now = corrected(item);
    if (!item.place)
      return { kind: "caption", ...ownSpan(item), class: name ?? now.tag, text: text ?? now.text };
    const [x, y] = item.place.map((along, axis) => along + moved[axis] / whole[axis]);
    const lasts = item.end - item.start;
    return { kind: "label", time: runsMiddle(item), label: name ?? now.text, place: [x, y], lasts };
  };
  correct(over?.key ?? keyOf(item), make, { of: item.stream, replaces: over?.replaces });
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
/** From when a text field gets the focus until that leaves the form, or the form is sent. */
let hasTyped = false;

function show() {
  const isTyping = byId("edit-form").contains(document.activeElement) && hasTyped;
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
    ...names.slice(0, DIGITS).map((text, index) => chip(text, index + 1)),
    chip("none", 0),
  ]);
  fill(byId("edit-known"), names, () => names.map((text) => new Option(text)));
  inputById("edit-fields").disabled = !item;
  inputById("edit-revert").disabled = !isCorrected;
  if (!item) return;
  byId("edit-text").hidden = !!item.place;
  inputById("edit-name").placeholder = item.place ? "label" : "class";
  if (isTyping) return;
  inputById("edit-name").value = name ?? "";
  inputById("edit-text").value = now?.text ?? "";
  typedOver = { key: keyOf(item), replaces: latestId(keyOf(item)) };
}

export function openEditor() {
  const refresh = () => {
    isStale = true;
  };
  hear(["results"], refresh);
  const redraw = redrawOn(["results", "time", "selection"], show);
  byId("edit-form").onsubmit = (event) => {
    event.preventDefault();
    const [name, text] = ["edit-name", "edit-text"].map((id) => inputById(id).value.trim());
    change({ name, text, over: typedOver }, edited);
    if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
  };
  for (const id of ["edit-name", "edit-text"]) {
    byId(id).onfocus = () => {
      hasTyped = true;
      setPlaying(false);
    };
  }
  byId("edit-form").addEventListener("focusout", ({ relatedTarget }) => {
    // What was typed stays while the focus moves on to the form's other fields.
    if (["edit-name", "edit-text", "edit-confirm"].some((id) => byId(id) === relatedTarget)) return;
    hasTyped = false;
    refresh();
    redraw();
  });
  byId("edit-revert").onclick = revert;
  byId("edit-next").onclick = chooseLeastCertain;
  byId("undo").onclick = () => reverse("undo");
  byId("edit-controls").hidden = !state.about.canCorrect;
}
