// Moves through the recording. The time that is shown changes only when every camera has its picture for the
// new one, or a reason why it has none. So the pictures, the clock and the text beside them always agree.

import { clamp } from "../common.js";
import { extent, redrawOn, state, tell, tracksOf } from "../run/state.js";
import { picturesOf } from "./decoding.js";
import { segmentOf } from "./segments.js";
import { playSound, stopSound } from "./sound.js";

/** Far less than any frame lasts. */
const INSTANT = 1e-6;
/** How far a step goes where there is no frame. */
const USUAL_FRAME = 1 / 30;

export const player = {
  /** Where the user wants to be. */
  wanted: 0,
  /** The time of what is on the screen. */
  shown: Number.NaN,
  /** @type {Sight[]} What each camera has for that time. */
  sights: [],
  isPlaying: false,
  /** Whether it keeps up with a run that is going. */
  isFollowing: false,
  isMuted: false,
  speed: 1,
};

/** @type {number | undefined} The time being fetched. It is shown before a later one is begun, so dragging shows pictures. */
let loading;
/** Frames to step by, as soon as their times are known. */
let steps = 0;
/** Whether the last step went back, to the very end of the frame before. */
let hasSteppedBack = false;
/** @type {number | undefined} When playing last moved the time on. */
let movedAt;
/** @type {() => void} */
let wake = () => {};
/** @type {() => void} */
let draw = () => {};

/** @returns {Sight & { isComing?: boolean, isBeingMade?: boolean }} */
function frameAt(/** @type {number} */ track, /** @type {number} */ time, decodes = true) {
  const takesStill = decodes && !player.isPlaying && !state.run.live;
  const { segment, fault, isBeingMade, still } = segmentOf(
    track,
    Math.floor(time),
    "now",
    takesStill ? time : undefined,
  );
  if (still?.picture && still.at === time) return { frame: still.frame, picture: still.picture, isBeingMade };
  if (isBeingMade && takesStill && still?.at !== time) return { isComing: true };
  if (!segment)
    return isBeingMade ? { why: "Preparing the video…", isBeingMade } : { why: fault, isComing: !fault };
  const index = segment.frames?.findLastIndex((frame) => frame.time <= time && time < frame.end) ?? -1;
  const frame = segment.frames?.[index];
  if (!frame || !decodes) return { frame, why: "There is no frame at this time." };
  const pictures = picturesOf(track, segment);
  const picture = pictures.all[index];
  return picture ? { frame, picture } : { why: pictures.fault, isComing: !pictures.fault };
}

function inside(/** @type {number} */ time) {
  const [start, end] = extent();
  return clamp(time, start, end - INSTANT);
}

function takeSteps() {
  const [camera] = tracksOf("camera");
  while (steps || hasSteppedBack) {
    const { frame, isComing, isBeingMade } =
      camera === undefined ? {} : frameAt(camera, player.wanted, false);
    if (isComing || isBeingMade) return;
    const step = hasSteppedBack ? 0 : Math.sign(steps);
    const next = frame
      ? [frame.time - INSTANT, frame.time, frame.end][step + 1]
      : player.wanted + step * USUAL_FRAME;
    [player.wanted, steps, hasSteppedBack] = [inside(next), steps - step, step < 0];
  }
}

function readAhead() {
  const second = Math.floor(player.shown);
  const [start, end] = extent();
  const ahead = Array.from(
    { length: player.isPlaying ? Math.min(2 + Math.ceil(player.speed), 16) : 2 },
    (_, index) => second + index,
  );
  for (const one of ahead.filter((one) => one < end && one + 1 > start)) {
    for (const track of [...tracksOf("camera"), ...(player.isPlaying ? tracksOf("sound") : [])]) {
      const { segment } = segmentOf(track, one, "ahead");
      if (segment?.frames?.length && player.isPlaying && one === second + 1) picturesOf(track, segment);
    }
  }
}

function tick() {
  const now = performance.now() / 1000;
  if (player.isPlaying && movedAt !== undefined) {
    const next = player.wanted + Math.min(now - movedAt, 0.25) * player.speed;
    player.wanted = inside(next);
    player.isPlaying = player.isFollowing || player.wanted === next;
  }
  takeSteps();
  const time = loading ?? player.wanted;
  const sights = tracksOf("camera").map((track) => frameAt(track, time));
  const isComing = sights.some((sight) => sight.isComing);
  loading = isComing ? time : undefined;
  const isMoving = player.isPlaying && !isComing && !sights.some((sight) => sight.isBeingMade);
  movedAt = isMoving ? now : undefined;
  if (isMoving && !player.isMuted) playSound(time, player.speed);
  else stopSound();
  if (!isComing) {
    Object.assign(player, { shown: time, sights });
    draw();
    if (time === player.wanted) readAhead();
    if (isMoving || time !== player.wanted) wake();
  }
  tell("time");
}

export function seek(/** @type {number} */ time, isFollowing = false) {
  if (player.isFollowing && !isFollowing) player.isPlaying = false;
  Object.assign(player, { wanted: inside(time), isFollowing });
  [steps, hasSteppedBack, movedAt] = [0, false, undefined];
  stopSound();
  wake();
}

export function setPlaying(/** @type {boolean} */ isPlaying) {
  if (isPlaying && player.wanted >= inside(Infinity)) seek(0);
  Object.assign(player, { isPlaying, isFollowing: false });
  wake();
}

export function stepFrames(/** @type {number} */ count) {
  setPlaying(false);
  steps += count;
}

/** Keeps up with the run. A live one is shown a little late, since its pictures come a second at a time. */
export function follow() {
  const { live, speed, position } = state.run;
  const isGoing = state.run.state === 1;
  const due = live ? Math.min(position, Math.floor(position) + 0.5) - 1.5 : position;
  if (!player.isFollowing || !isGoing || Math.abs(player.wanted - due) > Math.max(1, speed)) seek(due, true);
  Object.assign(player, { isPlaying: isGoing, speed: speed || 1 });
}

/** `drawSights` is called whenever there is something new to show of `player.shown`. */
export function openPlayer(/** @type {() => void} */ drawSights) {
  draw = drawSights;
  wake = redrawOn(["media", "results", "selection"], tick);
  document.addEventListener(
    "visibilitychange",
    () => document.hidden && !player.isFollowing && setPlaying(false),
  );
}
