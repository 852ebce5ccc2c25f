// What is known of the open run, and how its parts hear of a change.

export const state = {
  id: "",
  run: /** @type {Run} */ ({}),
  /** @type {About} */
  about: { tracks: [], areas: [], files: {} },
  /** @type {Map<number, Outline>[]} For each track, by second. */
  outlines: [],
  /** @type {Trial[]} */
  trials: [],
  /** Whether the graph's inner streams are shown too. */
  showsAll: false,
  /** @type {number[]} For each track, how far it is known to go. */
  ends: [],
};

export const runPath = (/** @type {string} */ rest) => `runs/${encodeURIComponent(state.id)}/${rest}`;

export const tracksOf = (/** @type {Track["kind"]} */ kind) =>
  state.about.tracks.flatMap((track, index) => (track.kind === kind ? [index] : []));

/** @returns {Pair} The part of the recording that there is something to show of. */
export function extent() {
  const cameras = tracksOf("camera");
  const ends = cameras.length ? cameras.map((track) => state.ends[track] ?? 0) : state.ends.flat();
  const end = Math.min(Math.max(state.run.position, ...ends), state.about.end ?? Infinity);
  return [state.run.start, Math.max(end, state.run.start + 0.01)];
}

/**
 * - `results`: streams, outlines or corrections have changed
 * - `media`: a segment has come, or something that is drawn on the picture has changed
 * - `time`: the player has moved
 * - `selection`: another item is the one to correct
 * @typedef {"results" | "media" | "time" | "selection"} Topic
 */
const topics = new EventTarget();

export const tell = (/** @type {Topic} */ topic) => topics.dispatchEvent(new Event(topic));

export function hear(/** @type {Topic[]} */ all, /** @type {() => void} */ listener) {
  for (const topic of all) topics.addEventListener(topic, listener);
}

/** The same for what draws: once before the next paint, however many changes there were. */
export function redrawOn(/** @type {Topic[]} */ all, /** @type {() => void} */ draw) {
  let isDue = false;
  const redraw = () => {
    if (isDue) return;
    isDue = true;
    requestAnimationFrame(() => {
      isDue = false;
      draw();
    });
  };
  hear(all, redraw);
  redraw();
  return redraw;
}
