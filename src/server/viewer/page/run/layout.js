// What is folded away to make room for the picture. The browser remembers it.

import { attempt, byId } from "../common.js";
import { state, tell } from "./state.js";

const PARTS = ["side", "lanes", "subtitles"];

function setShown(/** @type {string} */ part, /** @type {boolean} */ isShown) {
  byId(`show-${part}`).ariaPressed = String(isShown);
  byId("run").classList.toggle(`no-${part}`, !isShown);
  localStorage.setItem(`shows ${part}`, String(isShown));
  tell("results");
}

export const unfold = (/** @type {string} */ part) => setShown(part, true);

export function openLayout() {
  for (const part of PARTS) {
    setShown(part, localStorage.getItem(`shows ${part}`) !== "false");
    byId(`show-${part}`).onclick = () => setShown(part, byId(`show-${part}`).ariaPressed !== "true");
  }
  byId("show-all").onclick = () => {
    state.showsAll = !state.showsAll;
    byId("show-all").ariaPressed = String(state.showsAll);
    tell("results");
  };
  byId("full-screen").hidden = !document.fullscreenEnabled;
  byId("full-screen").onclick = () =>
    attempt(() =>
      document.fullscreenElement ? document.exitFullscreen() : byId("player").requestFullscreen(),
    );
}
