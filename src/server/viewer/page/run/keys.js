// The keys. They work wherever the focus is, but for a field that is being typed in and for a dialog.

import { byId, clamp, dialogById, element, inputById } from "../common.js";
import { player, seek, setPlaying, stepFrames } from "../media/player.js";
import { nudgeGaze, reverse } from "./corrections.js";
import { drawWithKey } from "./drawing.js";
import { beginTyping, change, giveName, revert } from "./editor.js";
import { unfold } from "./layout.js";
import { showTab } from "./panels.js";
import { captions, chooseLeastCertain, stepItem } from "./selection.js";
import { tracksOf } from "./state.js";
import { fixations } from "./streams.js";
import { zoom } from "./timeline.js";
import { stepTrial } from "./trials.js";

/** -1 for the first of two keys, and 1 for the second. */
const direction = (/** @type {number} */ index) => (index % 2 ? 1 : -1);

function changeSpeed(/** @type {number} */ factor) {
  inputById("speed").value = String(clamp(player.speed * factor, 1 / 16, 32));
  byId("speed").dispatchEvent(new Event("input"));
}

/** A stray key must not move the gaze, so these work only beside the fields that show its place. */
function nudge(/** @type {number} */ seconds, /** @type {Pair} */ pixels) {
  if (byId("panel-corrections").querySelector("div")?.checkVisibility())
    nudgeGaze(tracksOf("camera")[0], seconds, pixels);
}

function search() {
  unfold("side");
  if (byId("search").hidden) showTab("text");
  inputById("search").select();
}

/** @type {[keys: string[], shown: string, meaning: string, action: (index: number) => void][]} */
const KEYS = [
  [[" "], "Space", "play or hold", () => setPlaying(!player.isPlaying)],
  [["ArrowLeft", "ArrowRight"], "← →", "one frame", (index) => stepFrames(direction(index))],
  [
    ["Shift ArrowLeft", "Shift ArrowRight"],
    "Shift ← →",
    "one second",
    (index) => seek(player.wanted + direction(index)),
  ],
  [
    ["PageUp", "PageDown"],
    "Page Up, Page Down",
    "ten seconds",
    (index) => seek(player.wanted + 10 * direction(index)),
  ],
  [["Home", "End"], "Home, End", "the start, the end", (index) => seek(direction(index) * Infinity)],
  [
    ["ArrowUp", "ArrowDown"],
    "↑ ↓",
    "one fixation",
    (index) => stepItem(fixations() ?? captions(), direction(index)),
  ],
  [["[", "]"], "[ ]", "one caption", (index) => stepItem(captions(), direction(index))],
  [[",", "."], ", .", "one trial", (index) => stepTrial(direction(index))],
  [["f"], "F", "full screen", () => byId("full-screen").click()],
  [["<", ">"], "< >", "slower, faster", (index) => changeSpeed(2 ** direction(index))],
  [["+", "-", "="], "+ −", "zoom the timeline", (index) => zoom(2 ** direction(index))],
  [["m"], "M", "sound on or off", () => byId("mute").click()],
  [["/"], "/", "search; then Enter goes to the next", search],
  [["u"], "U", "the least certain that is not corrected", chooseLeastCertain],
  [[..."0123456789"], "1 to 9, 0", "give that label or class, or none", giveName],
  [["t"], "T", "type a label or caption", beginTyping],
  [["c"], "C", "confirm it as it is", () => change({})],
  [["Delete", "Backspace"], "Delete", "take its correction back", revert],
  [
    ["Control z", "Control Z", "Control y"],
    "Ctrl Z, Ctrl Y",
    "undo, redo",
    (index) => reverse(index ? "redo" : "undo"),
  ],
  [
    ["a", "d"],
    "A, D",
    "under Corrections: the gaze 2 pixels left, right",
    (index) => nudge(0, [2 * direction(index), 0]),
  ],
  [
    ["w", "s"],
    "W, S",
    "under Corrections: the gaze 2 pixels up, down",
    (index) => nudge(0, [0, 2 * direction(index)]),
  ],
  [
    ["q", "e"],
    "Q, E",
    "under Corrections: the gaze 10 ms earlier, later",
    (index) => nudge(direction(index) / 100, [0, 0]),
  ],
  [["?"], "?", "this list", () => dialogById("help").showModal()],
];

/** @type {EventTarget | null} What has the focus, if it did not get that from a click. */
let tabbedTo = null;

/** Whether the element that has the focus needs this key itself. */
function isNeeded(/** @type {KeyboardEvent} */ { target, key }) {
  // A panel that has been reached with Tab scrolls.
  if (target instanceof HTMLElement && target === tabbedTo && target.matches(".scrolls"))
    return ["ArrowUp", "ArrowDown", "PageUp", "PageDown", "Home", "End"].includes(key);
  if (target instanceof HTMLSelectElement) return ["ArrowUp", "ArrowDown"].includes(key);
  if (!(target instanceof HTMLInputElement)) return false;
  if (target.type === "range") return ["ArrowUp", "ArrowDown"].includes(key);
  return key !== " " || target.type !== "number";
}

function press(/** @type {KeyboardEvent} */ event) {
  const { key, shiftKey, altKey, target } = event;
  const hasControl = (event.ctrlKey || event.metaKey) && !altKey;
  if (document.querySelector("dialog[open]")) return;
  if (key === "Escape" && target instanceof HTMLInputElement) return target.blur();
  // Some keyboards need Alt for brackets.
  if (isNeeded(event) || (altKey && !"[]".includes(key))) return;
  if (drawWithKey(event)) return event.preventDefault();
  const name = hasControl
    ? `Control ${key}`
    : shiftKey && key.startsWith("Arrow")
      ? `Shift ${key}`
      : key.length === 1
        ? key.toLowerCase()
        : key;
  const [keys, , , action] = KEYS.find(([all]) => all.includes(name)) ?? [];
  if (!keys || !action) return;
  event.preventDefault();
  action(keys.indexOf(name));
}

export function openKeys() {
  addEventListener("keydown", press);
  addEventListener("focusin", ({ target }) => {
    tabbedTo = target instanceof Element && target.matches(":focus-visible") ? target : null;
  });
  // Else a button that has the focus would be pressed too.
  addEventListener(
    "keyup",
    (event) =>
      event.key === " " &&
      !document.querySelector("dialog[open]") &&
      !isNeeded(event) &&
      event.preventDefault(),
  );
  byId("keys").replaceChildren(
    ...KEYS.flatMap(([, shown, meaning]) => [element("dt", {}, shown), element("dd", {}, meaning)]),
  );
  byId("show-help").onclick = () => dialogById("help").showModal();
}
