// Draws heat, gaze, areas and labels. Places are in the pixels of the camera's whole frame, and `unit` is the
// length of one screen pixel there.

/** From cold to hot, as in the files that graphs write. */
const RAMP = [
  [30, 60, 220],
  [0, 200, 220],
  [90, 220, 60],
  [255, 220, 0],
  [230, 20, 20],
];
/** One for each viewer, as in the videos that graphs write. */
const COLOURS = ["#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#f0e442", "#d55e00", "#0072b2", "#fff"];
export const colourOfViewer = (/** @type {number} */ index) => COLOURS[index % COLOURS.length];
const MOST_CELLS = 200;
export const TRAIL_SECONDS = 1;

/** @typedef {{ context: CanvasRenderingContext2D, unit: number }} Brush */

const heatCanvas = new OffscreenCanvas(1, 1);

/** The sum of a Gaussian around each of `marks`, which have a place and a weight, over the `part` of the frame. */
export function drawHeat(
  /** @type {Brush} */ { context },
  /** @type {number[][]} */ marks,
  /** @type {number} */ sigma,
  /** @type {Box} */ part,
) {
  const [left, top, ...sides] = part;
  const cell = Math.max(sigma / 4, Math.max(...sides) / MOST_CELLS);
  const [columns, rows] = sides.map((side) => Math.ceil(side / cell));
  const spread = Math.max(sigma / cell, 0.5);
  const levels = new Float32Array(columns * rows);
  const weights = (/** @type {number} */ at, /** @type {number} */ count) => {
    const [first, end] = [
      Math.max(0, Math.floor(at - 4 * spread)),
      Math.min(count, Math.ceil(at + 4 * spread)),
    ];
    return Array.from({ length: end - first }, (_, step) => [
      first + step,
      Math.exp(-(((first + step + 0.5 - at) / spread) ** 2) / 2),
    ]);
  };
  for (const [x, y, share] of marks) {
    const across = weights((x - left) / cell, columns);
    for (const [row, down] of weights((y - top) / cell, rows)) {
      for (const [column, weight] of across) levels[row * columns + column] += share * down * weight;
    }
  }
  const hottest = levels.reduce((most, level) => Math.max(most, level), 1e-9);
  const image = new ImageData(columns, rows);
  for (let index = 0; index < levels.length; index++) {
    const level = levels[index] / hottest;
    if (!level) continue;
    const stop = Math.min(Math.floor(level * 4), 3);
    const colour = RAMP[stop].map(
      (from, channel) => from + (RAMP[stop + 1][channel] - from) * (level * 4 - stop),
    );
    image.data.set([...colour, 255 * 0.7 * Math.min(level * 4, 0.5 + 0.2 * level)], 4 * index);
  }
  Object.assign(heatCanvas, { width: columns, height: rows }).getContext("2d")?.putImageData(image, 0, 0);
  context.drawImage(heatCanvas, left, top, columns * cell, rows * cell);
}

/** A line with a dark edge, which shows on any picture. */
export function outline(
  /** @type {Brush} */ { context, unit },
  /** @type {Path2D} */ path,
  /** @type {string} */ colour,
  opacity = 1,
) {
  Object.assign(context, {
    globalAlpha: opacity,
    lineJoin: "round",
    lineCap: "round",
    strokeStyle: "#000a",
    lineWidth: 4.5 * unit,
  });
  context.stroke(path);
  Object.assign(context, { strokeStyle: colour, lineWidth: 2 * unit }).stroke(path);
  context.globalAlpha = 1;
}

/** A line through the samples that fades with their age at `now`, and a ring at its head. */
export function drawTrail(
  /** @type {Brush} */ brush,
  /** @type {Sample[]} */ samples,
  /** @type {number} */ now,
  colour = "#fff",
) {
  const freshness = (/** @type {number} */ time) => Math.max(0, 1 - (now - time) / TRAIL_SECONDS);
  let [from] = samples;
  for (const sample of samples) {
    // A fixation's samples would pile up into a blot.
    if (Math.hypot(sample[1] - from[1], sample[2] - from[2]) < 4 * brush.unit) continue;
    outline(
      brush,
      new Path2D(`M${from[1]},${from[2]} L${sample[1]},${sample[2]}`),
      colour,
      freshness(sample[0]),
    );
    from = sample;
  }
  const [head, ring] = [samples.at(-1), new Path2D()];
  if (!head) return;
  ring.arc(head[1], head[2], 10 * brush.unit, 0, 2 * Math.PI);
  outline(brush, ring, colour, freshness(head[0]));
  if (head[3]) drawTag(brush, head[3], [head[1], head[2] - 12 * brush.unit], colour);
}

/** Text on a dark ground, with the middle of its lower edge at `x` and `y`. */
export function drawTag(
  /** @type {Brush} */ { context, unit },
  /** @type {string} */ text,
  /** @type {number[]} */ [x, y],
  /** @type {string} */ colour,
) {
  Object.assign(context, {
    font: `${14 * unit}px system-ui, sans-serif`,
    textAlign: "center",
    fillStyle: "#000c",
  });
  const width = context.measureText(text).width + 10 * unit;
  context.fillRect(x - width / 2, y - 22 * unit, width, 20 * unit);
  context.fillStyle = colour;
  context.fillText(text, x, y - 7 * unit);
}

export function boxPath(/** @type {number[]} */ [x, y, width, height], isEllipse = false) {
  const path = new Path2D();
  if (isEllipse) path.ellipse(x + width / 2, y + height / 2, width / 2, height / 2, 0, 0, 2 * Math.PI);
  else path.rect(x, y, width, height);
  return path;
}

/** The corners of an area at `time`, in fractions of the frame. Between key frames they move in straight lines. */
export function cornersAt(/** @type {Drawing} */ { shown, key_frames: keys }, /** @type {number} */ time) {
  if (time < shown[0] || time > shown[1]) return [];
  const [start, from] = keys.findLast(([at]) => at <= time) ?? keys[0];
  const [end, to] = keys.find(([at]) => at > time) ?? [start, from];
  const share = end > start ? (time - start) / (end - start) : 0;
  return from.map((corner, index) => corner.map((along, axis) => along + (to[index][axis] - along) * share));
}
