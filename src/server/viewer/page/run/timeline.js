// The timeline: drag to scrub, and turn the wheel or pinch to zoom from hours to frames.

import { byId, clamp, clock, element, fill, hasEnded, inputById, stateOf } from "../common.js";
import { player, seek } from "../media/player.js";
import { CLOSE, lanes } from "./lanes.js";
import { choose } from "./selection.js";
import { extent, hear, redrawOn, state } from "./state.js";
import { during, itemAt } from "./streams.js";

const STEPS = [
  0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600,
];
const SHORTEST = 0.2;
/** A finger that moves fewer pixels than this has tapped. */
const TAP = 12;

/** @type {Pair | undefined} The part that is shown, unless that is all. */
let zoomed;
/** @type {import("./lanes.js").Lane[]} */
let shown = [];
/** @type {Map<number, number>} Where each finger or mouse is that is down. */
const pointers = new Map();
/** @type {{ x: number, canvas: HTMLCanvasElement } | undefined} Where one finger came down that has not moved. */
let touched;
/** Whether two fingers have been down since there was none. */
let hasPinched = false;
let redraw = () => {};

/** @returns {Pair} */
function whole() {
  const [start, end] = extent();
  // While a live run goes on, the scale grows in steps, so that marks hold still.
  const isGrowing = state.run.live && !hasEnded(state.run);
  return [start, isGrowing ? start + 30 * 2 ** Math.max(0, Math.ceil(Math.log2((end - start) / 30))) : end];
}

const span = () => zoomed ?? whole();

function show(/** @type {number} */ start, /** @type {number} */ length) {
  const [first, last] = whole();
  const from = clamp(start, first, last - length);
  zoomed = length < last - first ? [from, from + length] : undefined;
  redraw();
}

/** Shows `factor` times as much, with the time `around` where it is. */
export function zoom(/** @type {number} */ factor, around = player.wanted) {
  const [start, end] = span();
  const length = Math.max(SHORTEST, (end - start) * factor);
  show(around - (clamp(around - start, 0, end - start) * length) / (end - start), length);
}

function timeAt(/** @type {number} */ clientX) {
  const [{ left, width }, [start, end]] = [byId("ruler").getBoundingClientRect(), span()];
  return start + ((end - start) * (clientX - left)) / width;
}

function drawLane(
  /** @type {HTMLCanvasElement} */ canvas,
  /** @type {(view: import("./lanes.js").View) => void} */ draw,
) {
  const [{ clientWidth: width, clientHeight: height }, [start, end]] = [canvas, span()];
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "12px system-ui, sans-serif";
  draw({ context, start, end, width, height, x: (time) => ((time - start) * width) / (end - start) });
}

function drawRuler(/** @type {import("./lanes.js").View} */ { context, start, end, width, height, x }) {
  const step = STEPS.find((one) => x(start + one) >= 84) ?? end - start;
  // What the run has not come to has no results yet.
  context.fillStyle = "#f2b45c30";
  if (stateOf(state.run) !== "completed")
    context.fillRect(Math.max(0, x(state.run.position)), 0, width, height);
  context.fillStyle = "#93a1b2";
  for (let count = Math.ceil(start / step); count * step < end; count++) {
    context.fillRect(x(count * step), 4, 1, height);
    context.fillText(clock(count * step, step < 0.1 ? 2 : Number(step < 1)), x(count * step) + 4, 14);
  }
}

function draw() {
  shown = lanes();
  const row = (/** @type {import("./lanes.js").Lane} */ { name, isTall }) =>
    element(
      "div",
      { class: isTall ? "lane tall" : "lane", "data-lane": name },
      element("span", { title: name }, name),
      element("canvas", {}),
    );
  fill(
    byId("lanes"),
    shown.map(({ name }) => name),
    () => shown.map(row),
  );
  for (const [index, canvas] of byId("lanes").querySelectorAll("canvas").entries())
    drawLane(canvas, shown[index].draw);
  drawLane(/** @type {HTMLCanvasElement} */ (byId("ruler")), drawRuler);
  const [[first, last], [start, end]] = [whole(), span()];
  Object.assign(inputById("pan"), { disabled: !zoomed, min: first, max: last - (end - start), value: start });
  Object.assign(byId("timeline"), { ariaValueMin: first, ariaValueMax: last });
  Object.assign(byId("timeline").dataset, { start, end });
  movePlayhead();
}

function movePlayhead() {
  const [start, end] = span();
  const share = (player.wanted - start) / (end - start);
  Object.assign(byId("playhead").style, {
    left: `${byId("ruler").offsetLeft + share * byId("ruler").clientWidth}px`,
  });
  byId("playhead").hidden = share < 0 || share > 1;
  Object.assign(byId("timeline"), { ariaValueNow: player.wanted, ariaValueText: clock(player.wanted, 2) });
}

/** Goes to the time at `x`, and chooses whatever is drawn there on `canvas`. */
function pick(/** @type {number} */ x, /** @type {HTMLCanvasElement} */ canvas) {
  const stream = shown[[...byId("lanes").querySelectorAll("canvas")].indexOf(canvas)]?.stream;
  const time = timeAt(x);
  const item = stream && (during(stream, time).at(-1) ?? itemAt(stream, time, timeAt(x + 3) - time));
  if (item) choose(item, clamp(time, item.start, item.end));
  else seek(time);
}

function press(/** @type {PointerEvent} */ { pointerId, pointerType, clientX, target }) {
  if (!(target instanceof HTMLCanvasElement)) return;
  byId("timeline").setPointerCapture(pointerId);
  pointers.set(pointerId, clientX);
  hasPinched = pointers.size > 1;
  // A finger may be the beginning of a swipe or a pinch, which keep the moment.
  touched = pointerType === "touch" && !hasPinched ? { x: clientX, canvas: target } : undefined;
  if (pointerType !== "touch") pick(clientX, target);
}

function move(/** @type {PointerEvent} */ { pointerId, clientX }) {
  const before = pointers.get(pointerId);
  if (before === undefined || before === clientX || (touched && Math.abs(clientX - touched.x) < TAP)) return;
  touched = undefined;
  pointers.set(pointerId, clientX);
  const other = [...pointers].find(([id]) => id !== pointerId)?.[1];
  if (other !== undefined)
    zoom(Math.max(20, Math.abs(before - other)) / Math.max(20, Math.abs(clientX - other)), timeAt(other));
  else if (!hasPinched) seek(timeAt(clientX));
}

function turn(/** @type {WheelEvent} */ event) {
  if (!(event.target instanceof HTMLCanvasElement)) return;
  event.preventDefault();
  const [{ deltaX, deltaY, clientX }, [start, end]] = [event, span()];
  if (Math.abs(deltaX) > Math.abs(deltaY))
    show(start + timeAt(clientX + deltaX) - timeAt(clientX), end - start);
  else zoom(Math.exp(deltaY / 250), timeAt(clientX));
}

export function openTimeline() {
  const timeline = byId("timeline");
  redraw = redrawOn(["results"], draw);
  // From close by, lanes draw the segments themselves.
  hear(["media"], () => span()[1] - span()[0] < CLOSE && !player.isPlaying && redraw());
  let followed = player.wanted;
  hear(["time"], () => {
    const [start, end] = span();
    const hasLeft = followed !== player.wanted && (player.wanted < start || player.wanted > end);
    if (hasLeft) show(player.wanted - (end - start) * (player.isPlaying ? 0.05 : 0.5), end - start);
    followed = player.wanted;
    movePlayhead();
  });
  new ResizeObserver(redraw).observe(timeline);
  Object.assign(timeline, { onpointerdown: press, onpointermove: move });
  timeline.onpointerup = () => touched && pick(touched.x, touched.canvas);
  timeline.onlostpointercapture = ({ pointerId }) => pointers.delete(pointerId);
  timeline.addEventListener("wheel", turn, { passive: false });
  byId("pan").oninput = () => show(Number(inputById("pan").value), span()[1] - span()[0]);
  byId("zoom-in").onclick = () => zoom(1 / 3);
  byId("zoom-out").onclick = () => zoom(3);
}
