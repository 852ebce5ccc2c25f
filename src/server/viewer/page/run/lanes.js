// Draws each stream along the part of the recording that the timeline shows.

import { countBefore } from "../common.js";
import { segmentOf } from "../media/segments.js";
import { corrected, correctionOf } from "./corrections.js";
import { state, tracksOf } from "./state.js";
import { during, isLoss, shownStreams, streams, titleOf } from "./streams.js";

/** @typedef {{ context: CanvasRenderingContext2D, start: number, end: number, width: number, height: number, x: (time: number) => number }} View */
/** @typedef {{ name: string, draw: (view: View) => void, stream?: Stream, isTall?: boolean }} Lane */

const COLOURS = ["#6aa9f4", "#f2b45c", "#4fd1c5", "#f08fc0", "#c4a0f5", "#e5d870", "#f49a7c", "#9fb4c9"];
/** @type {Record<string, string>} */
const BY_KIND = {
  caption: "#4fd1c5",
  speech: "#c4a0f5",
  record: "#e5d870",
  warning: "#f2b45c",
  note: "#93a1b2",
};
/** Samples and frames are drawn one by one when the timeline shows fewer seconds than this. */
export const CLOSE = 30;
/** Gaze that is off the picture for less than this has only overshot. */
const SHORTEST_LOSS = 0.12;

/** @type {Map<string, string>} */
const labelColours = new Map();

export function colourOf(/** @type {Item} */ item) {
  const { text } = corrected(item);
  if (item.kind !== "event") return BY_KIND[item.kind === "notice" ? (item.tag ?? "") : item.kind];
  if (text && !labelColours.has(text)) labelColours.set(text, COLOURS[labelColours.size % COLOURS.length]);
  return labelColours.get(text) ?? "#6b7a8c";
}

function drawItems(/** @type {View} */ { context, width, height, x }, /** @type {Item[]} */ items) {
  let drawnTo = -Infinity;
  for (const [index, item] of items.entries()) {
    // Where captions overlap, each is drawn as far as the next.
    const until =
      item.kind === "caption" ? Math.min(item.end, items[index + 1]?.start ?? Infinity) : item.end;
    const [left, right, isCorrected] = [
      Math.max(x(item.start), -2),
      Math.min(x(until), width + 2),
      correctionOf(item),
    ];
    if (right < drawnTo && right - left < 1 && !isCorrected) continue;
    const length = Math.max(right - left - Number(right - left > 4), item.start === item.end ? 2 : 1);
    Object.assign(context, { fillStyle: colourOf(item) }).fillRect(left, 0, length, height);
    drawnTo = left + 1;
    if (isCorrected)
      Object.assign(context, { fillStyle: "#fff" }).fillRect(left, height - 3, Math.max(length, 3), 3);
    if (length < 28) continue;
    context.save();
    context.clip(new Path2D(`M${left},0 h${length - 2} v${height} H${left} Z`));
    Object.assign(context, { fillStyle: "#0e1217" }).fillText(
      corrected(item).text.slice(0, 300),
      Math.max(left, 0) + 4,
      height - 5,
    );
    context.restore();
  }
}

function* secondsIn(/** @type {View} */ { start, end }) {
  for (let second = Math.floor(start); second < end; second++) yield second;
}

/** @returns {Pair[]} Joins those that touch. */
function joined(/** @type {Pair[]} */ spans) {
  /** @type {Pair[]} */
  const all = [];
  for (const [start, end] of spans.sort((a, b) => a[0] - b[0])) {
    const last = all.at(-1);
    if (last && start <= last[1] + 1e-6) last[1] = Math.max(last[1], end);
    else all.push([start, end]);
  }
  return all;
}

/** @returns {Pair[]} The parts of a span that are in trials, if there are any. Nothing is missing in a pause. */
function inTrials(/** @type {Pair} */ [start, end]) {
  const { trials } = state;
  if (!trials.length) return [[start, end]];
  const touched = trials.slice(
    countBefore(trials, (trial) => trial.end <= start),
    countBefore(trials, (trial) => trial.start < end),
  );
  return touched.map((trial) => [Math.max(start, trial.start), Math.min(end, trial.end)]);
}

function drawTrials(/** @type {View} */ view) {
  const asItem = (/** @type {Trial} */ { start, end, picture }, /** @type {number} */ index) =>
    /** @type {Item} */ ({
      stream: "",
      kind: "notice",
      tag: "note",
      start,
      end,
      text: `${index + 1} ${picture ?? ""}`,
    });
  drawItems(
    view,
    state.trials.map(asItem).filter(({ start, end }) => start < view.end && end > view.start),
  );
}

/** Each column is as high as the share of its time that has no gaze, so that blinks do not fill an hour. */
function drawMissingGaze(
  /** @type {View} */ view,
  /** @type {Stream} */ stream,
  /** @type {number | undefined} */ camera,
) {
  const { context, start, end, width, height, x } = view;
  const outlines = camera === undefined ? undefined : state.outlines[camera];
  const { later } = stream;
  const seconds = [...secondsIn({ ...view, start: start - later, end: end - later })];
  const withoutGaze = seconds.flatMap((second) => outlines?.get(second)?.withoutGaze ?? []);
  const offPicture = joined(withoutGaze.map(([from, to]) => [from + later, to + later]));
  const lost = during(stream, start, end).map((item) => /** @type {Pair} */ ([item.start, item.end]));
  const shares = new Float32Array(width);
  for (const span of joined([
    ...lost,
    ...offPicture.filter(([from, to]) => to - from >= SHORTEST_LOSS),
  ]).flatMap(inTrials)) {
    const [left, right] = span.map(x);
    for (let column = Math.max(0, Math.floor(left)); column < Math.min(right, width); column++) {
      shares[column] += Math.min(right, column + 1) - Math.max(left, column);
    }
  }
  context.fillStyle = "#f47c7c";
  for (const [column, share] of shares.entries())
    if (share) context.fillRect(column, height, 1, -Math.max(1, share * height));
}

/** Where the video is ready to be shown, and from close by each frame. */
function drawCamera(/** @type {View} */ view, /** @type {number} */ track) {
  const { context, start, end, height, x } = view;
  context.fillStyle = "#3a4859";
  /** @type {Pair[]} */
  const ready = [];
  for (const second of secondsIn(view)) {
    const until = state.outlines[track]?.get(second)?.until;
    const frames =
      until && end - start < CLOSE / 5 ? segmentOf(track, second, "ahead").segment?.frames : undefined;
    if (until && !frames) ready.push([second, Math.min(until, second + 1)]);
    for (const frame of frames ?? [])
      context.fillRect(x(frame.time), 0, Math.max(1, x(frame.end) - x(frame.time) - 1), height);
  }
  for (const [from, to] of joined(ready)) context.fillRect(x(from), 0, Math.max(1, x(to) - x(from)), height);
}

/** @returns {[number, (number | null)[], (number | null)[]][]} Times, each with its channels' lowest and highest values. */
function pointsOf(
  /** @type {View} */ { start, end, width },
  /** @type {number} */ track,
  /** @type {number} */ second,
) {
  const { low, high } = state.outlines[track]?.get(second) ?? {};
  const {
    samples,
    rate = 0,
    payload,
  } = (low && end - start < CLOSE && segmentOf(track, second, "ahead").segment) || {};
  if (samples) return samples.map(([time, values]) => [time, values, values]);
  if (!payload) return low && high ? [[second + 0.5, low, high]] : [];
  const [sound, step] = [new Int16Array(payload), Math.ceil((rate * (end - start)) / width)];
  return Array.from({ length: sound.length / step }, (_, index) => {
    const part = sound.subarray(index * step, (index + 1) * step);
    return [second + (index * step) / rate, [Math.min(...part) / 32767], [Math.max(...part) / 32767]];
  });
}

/** One channel's times, lowest and highest values, split where it has none for over a second. */
function stretchesOf(/** @type {ReturnType<typeof pointsOf>} */ points, /** @type {number} */ channel) {
  /** @type {number[][][]} */
  const all = [];
  let before = -Infinity;
  for (const [time, { [channel]: low }, { [channel]: high }] of points) {
    if (typeof low !== "number" || typeof high !== "number") continue;
    if (time - before > 1.5) all.push([]);
    all[all.length - 1].push([time, low, high]);
    before = time;
  }
  return all;
}

/** Each channel is scaled to its own range in what is shown. */
function drawCurves(/** @type {View} */ view, /** @type {number} */ track) {
  const { context, height, x } = view;
  const points = [...secondsIn(view)].flatMap((second) => pointsOf(view, track, second));
  const isSound = state.about.tracks[track].kind === "sound";
  for (const channel of points[0]?.[1].keys() ?? []) {
    let [low, high] = isSound ? [-0.05, 0.05] : [Infinity, -Infinity];
    for (const [, lows, highs] of points)
      [low, high] = [Math.min(low, lows[channel] ?? low), Math.max(high, highs[channel] ?? high)];
    const y = (/** @type {number} */ value) =>
      height - 1 - (high > low ? (value - low) / (high - low) : 0.5) * (height - 2);
    const colour = isSound ? "#93a1b2" : COLOURS[channel % COLOURS.length];
    Object.assign(context, { strokeStyle: colour, fillStyle: colour, globalAlpha: 0.7 });
    for (const stretch of stretchesOf(points, channel)) {
      // Out along the highest values, and back along the lowest.
      const band = new Path2D();
      for (const [time, , to] of stretch) band.lineTo(x(time), y(to));
      for (const [time, from] of stretch.reverse()) band.lineTo(x(time), y(from));
      context.fill(band);
      context.stroke(band);
    }
  }
  let left = 4;
  context.globalAlpha = 1;
  for (const [channel, name] of (firstOutline(track)?.channels ?? []).entries()) {
    const { width } = context.measureText(name);
    Object.assign(context, { fillStyle: "#0e1217d0" }).fillRect(left - 4, 0, width + 10, 15);
    Object.assign(context, { fillStyle: COLOURS[channel % COLOURS.length] }).fillText(name, left, 12);
    left += width + 10;
  }
}

const firstOutline = (/** @type {number} */ track) =>
  state.outlines[track]?.values().find((outline) => outline.count);

/** @returns {Lane[]} */
export function lanes() {
  const order = ["captions", "events", "records", "words", "notices"];
  const results = shownStreams().sort((a, b) => order.indexOf(a.kind) - order.indexOf(b.kind));
  const losses = [...streams.values()].filter(isLoss);
  /** @type {(track: number) => Lane[]} */
  const curves = (track) => {
    const [{ name, kind }, { count = 0, channels = [] } = {}] = [
      state.about.tracks[track],
      firstOutline(track),
    ];
    const more = count > channels.length ? ` (${channels.length} of ${count})` : "";
    return state.ends[track]
      ? [{ name: name + more, isTall: kind === "signal", draw: (view) => drawCurves(view, track) }]
      : [];
  };
  return [
    ...(state.trials.length ? [{ name: "trials", draw: drawTrials }] : []),
    ...results.map((stream) => ({
      name: titleOf(stream),
      stream,
      draw: (/** @type {View} */ view) => drawItems(view, during(stream, view.start, view.end)),
    })),
    ...losses.map((stream, index) => ({
      name: `missing ${stream.name.replace(/\.lost$/, "")}`,
      draw: (/** @type {View} */ view) =>
        drawMissingGaze(view, stream, losses.length === 1 ? tracksOf("camera")[index] : undefined),
    })),
    ...[...tracksOf("signal"), ...tracksOf("sound")].flatMap(curves),
    ...tracksOf("camera").map((track) => ({
      name: state.about.tracks[track].name,
      draw: (/** @type {View} */ view) => drawCamera(view, track),
    })),
  ];
}
