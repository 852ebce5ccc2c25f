// Sends people's answers. Those given while one request is under way go together in the next.

import { insist } from "../api.js";
import { byId, showFault } from "../common.js";
import { setStudy, studyPath } from "./state.js";

/** @typedef {{ tile: Tile, label: string | null, was: string | null }} Given */

/** @type {Given[]} */
let unsent = [];
let isSending = false;
/** @type {Given[][]} */
const history = [];
/** @type {(hasFailed: boolean) => void} */
let whenSent = () => {};

addEventListener("beforeunload", (event) => isSending && event.preventDefault());

export const isSaving = () => isSending;

export function onSent(/** @type {typeof whenSent} */ listener) {
  whenSent = listener;
}

export async function sendChange(/** @type {unknown} */ body) {
  setStudy(await insist(studyPath("changes"), { body, patience: 120 }));
}

async function send() {
  isSending = true;
  byId("study-saved").textContent = "Saving…";
  let hasFailed = false;
  while (unsent.length) {
    const answers = unsent.map(({ tile: { recording, time }, label, was }) => ({
      recording,
      time,
      label,
      was,
    }));
    const sent = unsent;
    unsent = [];
    await sendChange({ answers }).catch((error) => {
      for (const { tile, was } of sent.reverse()) tile.answer = was;
      hasFailed = true;
      showFault("answering", `Your answer is not saved. ${error.message}`);
    });
  }
  isSending = false;
  byId("study-saved").textContent = hasFailed ? "Not saved" : "Saved";
  if (!hasFailed) showFault("answering");
  whenSent(hasFailed);
}

function give(/** @type {Given[]} */ given) {
  for (const { tile, label } of given) tile.answer = label;
  unsent.push(...given);
  if (!isSending) send();
}

/** Gives `tiles` the `label`, or with `null` takes their answers back. */
export function answer(/** @type {Tile[]} */ tiles, /** @type {string | null} */ label) {
  const given = tiles.map((tile) => ({ tile, label, was: tile.answer }));
  history.push(given);
  give(given);
}

export function undo() {
  const last = history.pop();
  if (last) give(last.map(({ tile, label, was }) => ({ tile, label: was, was: label })));
}
