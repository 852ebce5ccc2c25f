// Draws an area, or a region to redact, on a picture: by dragging, or with the arrow keys.

import { byId, clamp, dialogById, inputById, newName } from "../common.js";
import { setPlaying } from "../media/player.js";
import { correct } from "./corrections.js";
import { state, tell } from "./state.js";

/** @typedef {import("../media/screen.js").Screen} Screen */

const TOOLS = ["rectangle", "ellipse", "region"];

/** @type {Screen[]} */
let screens = [];
let tool = "";

function setDraft(/** @type {Screen | undefined} */ screen, /** @type {number[]} */ box = []) {
  for (const other of screens)
    other.draft = other === screen ? { box, isEllipse: tool === "ellipse" } : undefined;
  tell("media");
}

/** Puts a first shape in the middle of the picture, for the keys to move. */
function beginOn(/** @type {Screen | undefined} */ screen) {
  const [left, top, width, height] = screen?.frame?.part ?? [0, 0, 0, 0];
  setDraft(screen?.frame && screen, [left + 0.4 * width, top + 0.4 * height, 0.2 * width, 0.2 * height]);
}

function setTool(/** @type {string} */ name) {
  tool = name;
  for (const one of TOOLS) byId(`draw-${one}`).ariaPressed = String(one === tool);
  byId("screens").classList.toggle("drawing", !!tool);
  byId("draw-help").hidden = !tool;
  beginOn(tool ? drawable()[0] : undefined);
}

function finish(/** @type {Screen} */ { frame, draft, track }) {
  if (!frame || !draft) return;
  // What reaches the edge of a cropped picture is cut there.
  const [left, top, width, height] = frame.part;
  const [x, right] = [draft.box[0], draft.box[0] + draft.box[2]].map((at) =>
    Math.round(clamp(at, left, left + width)),
  );
  const [y, bottom] = [draft.box[1], draft.box[1] + draft.box[3]].map((at) =>
    Math.round(clamp(at, top, top + height)),
  );
  if (right - x < 2 || bottom - y < 2) return;
  /** @type {{ at: Pair, size: Pair }} */
  const place = { at: [x, y], size: [right - x, bottom - y] };
  const [stream, { isEllipse }, wasRegion] = [state.about.tracks[track].described, draft, tool === "region"];
  setTool("");
  if (!wasRegion) {
    inputById("area-name").value = "";
    byId("area-form").onsubmit = () => {
      const name = inputById("area-name").value.trim();
      correct(`area ${newName()}`, () => ({
        kind: "area",
        name,
        is_ellipse: isEllipse,
        whole: frame.whole,
        ...place,
      }));
    };
    dialogById("area").showModal();
  } else if (stream)
    correct(`region ${newName()}`, () => ({ kind: "region", stream, whole: frame.whole, ...place }));
}

/** A region is kept with a recording, which not every camera has. */
const takesRegions = (/** @type {Screen} */ { track }) => !!state.about.tracks[track].described;

/** The screens that the tool can draw on. */
const drawable = () => screens.filter(tool === "region" ? takesRegions : ({ isMain }) => isMain);

function dragOn(/** @type {Screen} */ screen, /** @type {PointerEvent} */ first) {
  if (!tool || !drawable().includes(screen)) return;
  const [{ canvas }, from] = [screen, screen.pixelAt(first)];
  canvas.setPointerCapture(first.pointerId);
  setDraft(screen, [...from, 0, 0]);
  canvas.onpointermove = (event) => {
    const to = screen.pixelAt(event);
    setDraft(screen, [
      Math.min(from[0], to[0]),
      Math.min(from[1], to[1]),
      Math.abs(to[0] - from[0]),
      Math.abs(to[1] - from[1]),
    ]);
  };
  canvas.onlostpointercapture = () => {
    canvas.onpointermove = null;
    finish(screen);
  };
}

/** Takes a key if a shape is being drawn, and says whether it did. */
export function drawWithKey(/** @type {KeyboardEvent} */ { key, shiftKey }) {
  const screen = screens.find(({ draft }) => draft);
  const arrow = ["ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown"].indexOf(key);
  if (tool && key === "Escape") setTool("");
  else if (!screen?.draft || !screen.frame) return false;
  else if (key === "Enter") finish(screen);
  else if (key === "n") beginOn(drawable()[(drawable().indexOf(screen) + 1) % drawable().length]);
  else if (arrow < 0) return false;
  else {
    const [box, axis] = [[...screen.draft.box], arrow >> 1];
    const step = ((arrow % 2 ? 1 : -1) * screen.frame.part[2 + axis]) / 100;
    if (shiftKey) box[2 + axis] = Math.max(Math.abs(step), box[2 + axis] + step);
    else box[axis] += step;
    setDraft(screen, box);
  }
  return true;
}

export function openDrawing(/** @type {Screen[]} */ all) {
  screens = all;
  for (const screen of screens) screen.canvas.onpointerdown = (event) => dragOn(screen, event);
  for (const name of TOOLS) {
    byId(`draw-${name}`).onclick = () => {
      setPlaying(false);
      setTool(tool === name ? "" : name);
    };
  }
  if (!screens.some(takesRegions)) {
    const title = "These pictures are no recording's, so their regions need a redact node in the graph.";
    Object.assign(byId("draw-region"), { disabled: true, title });
  }
  byId("area-cancel").onclick = () => dialogById("area").close();
}
