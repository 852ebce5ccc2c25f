// One camera's picture, with what is drawn over it.

import { byId, element } from "../common.js";
import { corrected, correctionOf, correctionsOf, gazePlace } from "../run/corrections.js";
import { current } from "../run/selection.js";
import { extent, state, tell } from "../run/state.js";
import { fixations } from "../run/streams.js";
import {
  boxPath,
  colourOfViewer,
  cornersAt,
  drawHeat,
  drawTag,
  drawTrail,
  outline,
  TRAIL_SECONDS,
} from "./paint.js";
import { segmentOf } from "./segments.js";

const AREA = "#ffe13c";
const REGION = "#f47c7c";

const isOn = (/** @type {string} */ layer) => byId(`show-${layer}`).ariaPressed === "true";

/** A drawn shape's box in the pixels of a frame of the size `frame`. */
const boxOn = (/** @type {Pair} */ frame, /** @type {{ at: Pair, size: Pair, whole?: Pair }} */ shape) =>
  [...shape.at, ...shape.size].map(
    (length, index) => (length * frame[index % 2]) / (shape.whole ?? frame)[index % 2],
  );

export class Screen {
  canvas = element("canvas", { role: "img" });
  /** @type {Frame | undefined} */
  frame;
  /** @type {{ box: number[], isEllipse: boolean } | undefined} A shape that is being drawn. */
  draft;
  #why = element("p", { class: "why" });
  /** From the frame's pixels to the canvas's. */
  #transform = new DOMMatrix();

  /** Fixations and areas belong to the camera that `isMain`. */
  constructor(/** @type {number} */ track, /** @type {boolean} */ isMain) {
    this.track = track;
    this.isMain = isMain;
    const { name } = state.about.tracks[track];
    this.canvas.ariaLabel = `The picture of ${name}`;
    byId("screens").append(element("figure", {}, this.canvas, this.#why, element("figcaption", {}, name)));
    new ResizeObserver(() => tell("media")).observe(this.canvas);
  }

  /** The pixel of the whole frame that a pointer is on. */
  pixelAt(/** @type {PointerEvent} */ { clientX, clientY }) {
    const { left, top } = this.canvas.getBoundingClientRect();
    const { x, y } = this.#transform
      .inverse()
      .transformPoint({ x: (clientX - left) * devicePixelRatio, y: (clientY - top) * devicePixelRatio });
    return [x, y];
  }

  /** The gaze from `start` until `end`, where the corrections have moved it. */
  #gaze(/** @type {Frame} */ own, /** @type {number} */ start, /** @type {number} */ end) {
    const { later, moved } = gazePlace(this.track);
    const frames = new Map([[own.time, own]]);
    const [first, last] = extent();
    for (
      let second = Math.floor(Math.max(start - later, first));
      second < Math.min(end - later, last, start - later + 30);
      second++
    ) {
      for (const frame of segmentOf(this.track, second, "ahead").segment?.frames ?? [])
        frames.set(frame.time, frame);
    }
    const samples = [...frames.values()]
      .flatMap((frame) => frame.gaze)
      .map(
        ([time, x, y, viewer]) => /** @type {Sample} */ ([time + later, x + moved[0], y + moved[1], viewer]),
      );
    const [left, top, width, height] = own.part;
    return samples
      .filter(
        ([time, x, y]) =>
          start <= time && time < end && x >= left && y >= top && x < left + width && y < top + height,
      )
      .sort((a, b) => a[0] - b[0]);
  }

  #drawGaze(/** @type {import("./paint.js").Brush} */ brush, /** @type {Frame} */ frame) {
    const samples = this.#gaze(frame, Math.min(frame.time, frame.end - TRAIL_SECONDS), frame.end);
    const paths = frame.viewers?.map((name) => samples.filter((sample) => sample[3] === name)) ?? [samples];
    const marks = paths.flatMap((path) => {
      const own = path.filter(([time]) => time >= frame.time);
      const pixels = new Map(own.map(([, x, y]) => [`${Math.floor(x)} ${Math.floor(y)}`, [x, y]]));
      return [...pixels.values()].map((place) => [...place, 1 / pixels.size]);
    });
    if (isOn("heat") && frame.sigma && marks.length) drawHeat(brush, marks, frame.sigma, frame.part);
    for (const [index, path] of isOn("gaze") ? paths.entries() : [])
      drawTrail(brush, path, frame.end, frame.viewers ? colourOfViewer(index) : undefined);
  }

  #drawAreas(/** @type {import("./paint.js").Brush} */ brush, /** @type {Frame} */ { time, whole }) {
    for (const area of state.about.areas) {
      const corners = cornersAt(area, time).map(([x, y]) => [x * whole[0], y * whole[1]]);
      if (!corners.length) continue;
      const [across, down] = [0, 1].map((axis) => corners.map((corner) => corner[axis]));
      outline(brush, new Path2D(`M${corners.join(" L")} Z`), AREA);
      drawTag(brush, area.name, [(Math.min(...across) + Math.max(...across)) / 2, Math.min(...down)], AREA);
    }
    for (const { value } of correctionsOf("area")) {
      const box = boxOn(whole, value);
      outline(brush, boxPath(box, value.is_ellipse), AREA);
      drawTag(brush, value.name, [box[0] + box[2] / 2, box[1]], AREA);
    }
  }

  #drawLabel(
    /** @type {import("./paint.js").Brush} */ brush,
    /** @type {Frame} */ { whole },
    /** @type {number} */ time,
  ) {
    const stream = fixations();
    const item = stream && current(stream, time);
    if (!item?.place || !corrected(item).text) return;
    const { moved } = gazePlace(this.track);
    const [x, y] = item.place.map((along, axis) => along * whole[axis] + moved[axis]);
    drawTag(brush, corrected(item).text, [x, y - 14 * brush.unit], correctionOf(item) ? "#8fe388" : "#fff");
  }

  draw(/** @type {Sight} */ { frame, picture, why }, /** @type {number} */ time) {
    const { canvas } = this;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) =>
      Math.round(side * devicePixelRatio),
    );
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    context.clearRect(0, 0, width, height);
    this.frame = frame;
    this.#why.textContent = why ?? "";
    canvas.dataset.frame = String(frame?.number ?? "");
    if (!frame || !picture) return;
    const [left, top, across, down] = frame.part;
    const zoom = Math.min(width / across, height / down);
    this.#transform = new DOMMatrix([
      zoom,
      0,
      0,
      zoom,
      width / 2 - (left + across / 2) * zoom,
      height / 2 - (top + down / 2) * zoom,
    ]);
    const brush = { context, unit: devicePixelRatio / zoom };
    context.save();
    context.setTransform(this.#transform);
    context.clip(boxPath(frame.part));
    context.drawImage(picture, ...frame.part);
    for (const { value } of correctionsOf("region").filter(
      ({ value }) => value.stream === state.about.tracks[this.track].described,
    )) {
      const box = boxOn(frame.whole, value);
      Object.assign(context, { fillStyle: "#000" }).fill(boxPath(box));
      if (isOn("areas")) outline(brush, boxPath(box), REGION);
    }
    this.#drawGaze(brush, frame);
    if (this.isMain && isOn("areas")) this.#drawAreas(brush, frame);
    if (this.isMain && isOn("gaze")) this.#drawLabel(brush, frame, time);
    if (this.draft) outline(brush, boxPath(this.draft.box, this.draft.isEllipse), "#4fd1c5");
    context.restore();
  }
}
