// What is known of the open study.

import { addressOf } from "../address.js";

export const state = { id: "", study: /** @type {Study} */ ({}) };

export const studyPath = (/** @type {string} */ rest) => `studies/${encodeURIComponent(state.id)}/${rest}`;

/** The address that opens one of its recordings, at `time`. */
export const momentOf = (/** @type {string} */ recording, time = 0) =>
  addressOf(state.id, time, { open: recording });

const changes = new EventTarget();

export const onChange = (/** @type {() => void} */ listener) => changes.addEventListener("change", listener);

export function setStudy(/** @type {Study} */ study) {
  state.study = study;
  changes.dispatchEvent(new Event("change"));
}
