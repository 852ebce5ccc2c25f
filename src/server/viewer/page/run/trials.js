// Goes through the recording's trials.

import { call } from "../api.js";
import { byId, countBefore, inputById, showFault } from "../common.js";
import { player, seek } from "../media/player.js";
import { hear, runPath, state, tell } from "./state.js";

/** The place of the trial that began last. */
const current = () => countBefore(state.trials, (trial) => trial.start <= player.wanted) - 1;

export function stepTrial(/** @type {1 | -1} */ step) {
  const trial = state.trials[current() + step];
  if (trial) seek(trial.start);
}

function titleOf(/** @type {Trial} */ { picture, variables }, /** @type {number} */ index) {
  return [`Trial ${index + 1}`, picture, ...variables.map((pair) => pair.join(" "))]
    .filter(Boolean)
    .join(" · ");
}

async function fetchTrials() {
  state.trials = (await call(runPath("trials"), { patience: 60 })).all;
  byId("trial").replaceChildren(
    ...state.trials.map((trial, index) => new Option(titleOf(trial, index), String(index))),
  );
  byId("trial").hidden = !state.trials.length;
  tell("results");
}

export function openTrials() {
  byId("trial").onchange = () => seek(state.trials[Number(inputById("trial").value)].start);
  hear(["time"], () => {
    if (inputById("trial").value !== String(current())) inputById("trial").value = String(current());
  });
  fetchTrials().catch((error) => showFault("trials", `The trials cannot be shown. ${error.message}`));
}
