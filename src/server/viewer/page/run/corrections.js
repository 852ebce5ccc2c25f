// The recording's corrections. The page shows one only once the server has stored it.

import { call } from "../api.js";
import { byId, showFault } from "../common.js";
import { hear, runPath, state, tell } from "./state.js";
import { during, fixations, middleOf, streams } from "./streams.js";

/** @type {Map<string, Change>} The latest change to each thing. */
const latest = new Map();
/** @type {Map<Item, Change> | undefined} */
let byItem;
/** @typedef {{ key: string, value: Correction | null, replaces: number }} Reversal */
/** @type {Record<"undo" | "redo", Reversal[]>} */
const reversals = { undo: [], redo: [] };
/** Changes are sent one at a time, in the order in which they were made. */
let sending = Promise.resolve();
let unsent = 0;
/** @type {Map<string, Correction | null>} The gaze's place while that is being stored. */
const tried = new Map();

hear(["results"], () => {
  byItem = undefined;
});
addEventListener("beforeunload", (event) => unsent && event.preventDefault());

export function receive(/** @type {Change[]} */ changes) {
  for (const change of changes)
    if (change.id > (latest.get(change.key)?.id ?? 0)) latest.set(change.key, change);
}

/** @type {<K extends Correction["kind"]>(kind: K) => { key: string, value: Extract<Correction, { kind: K }> }[]} */
export const correctionsOf = (kind) =>
  /** @type {any} */ ([...latest.values()].filter(({ value }) => value?.kind === kind));

export const isCorrectable = (/** @type {Item} */ item) => item.kind === "caption" || !!item.place;

/** A correction belongs to whatever was at its time, so it also holds in another run of the recording. */
function index() {
  /** @type {Map<Item, Change>} */
  const found = new Map();
  const main = fixations();
  for (const change of [...latest.values()].sort((a, b) => a.id - b.id)) {
    const { value } = change;
    for (const stream of streams.values()) {
      if (value?.kind === "label" && (stream.isLabelled || stream === main)) {
        for (const item of during(stream, value.time)) if (item.place) found.set(item, change);
      } else if (value?.kind === "caption" && stream.kind === "captions") {
        const isMeant = (/** @type {Item} */ item) =>
          middleOf(item) >= value.start && middleOf(item) < value.end;
        for (const item of during(stream, value.start, value.end).filter(isMeant)) found.set(item, change);
      }
    }
  }
  return found;
}

export function correctionOf(/** @type {Item} */ item) {
  byItem ??= index();
  return byItem.get(item);
}

/** An item's text and class, as corrected. */
export function corrected(/** @type {Item} */ item) {
  const value = correctionOf(item)?.value;
  if (value?.kind === "label") return { text: value.label, tag: "" };
  return value?.kind === "caption"
    ? { text: value.text, tag: value.class }
    : { text: item.text, tag: item.tag ?? "" };
}

function describe(/** @type {Correction | null | undefined} */ value) {
  if (value?.kind === "label") return ` to "${value.label}"`;
  return value?.kind === "caption" ? ` to "${value.text}" (${value.class})` : "";
}

/** @returns {Promise<Reversal>} */
async function store(/** @type {Reversal} */ change) {
  const before = latest.get(change.key)?.value ?? null;
  /** @type {{ latest: Change | null, isStored: boolean }} */
  const answer = await call(runPath("corrections"), { body: change, patience: 15 });
  receive(answer.latest ? [answer.latest] : []);
  if (!answer.latest || !answer.isStored) {
    throw new Error(
      `Somebody else has just changed this${describe(answer.latest?.value)}. Make your change again to replace theirs.`,
    );
  }
  return { key: change.key, value: before, replaces: answer.latest.id };
}

function send(/** @type {string} */ what, /** @type {() => Promise<void>} */ work) {
  const status = byId("saved");
  // A failure stays until it is dismissed, even if later changes are stored.
  const fail = (/** @type {Error} */ error) => {
    showFault(`storing ${what}`, `Your change${what} is not saved. ${error.message}`);
    return "Not saved";
  };
  unsent++;
  status.textContent = "Saving…";
  sending = sending.then(async () => {
    const outcome = await work().then(() => "Saved", fail);
    if (outcome === "Saved") showFault(`storing ${what}`);
    if (!--unsent) {
      tried.clear();
      status.textContent = outcome;
    }
    tell("results");
    tell("media");
  });
}

/** Stores what `make` gives when its turn has come, or with `null` takes the correction back. */
export function correct(/** @type {string} */ key, /** @type {() => Correction | null} */ make) {
  send(describe(make()), async () => {
    reversals.undo.push(await store({ key, value: make(), replaces: latest.get(key)?.id ?? 0 }));
    reversals.redo = [];
  });
}

/** It fails, and loses nothing, if somebody else has changed the same thing since. */
export function reverse(/** @type {"undo" | "redo"} */ which) {
  if (!reversals[which].length && !unsent) return;
  send("", async () => {
    const reversal = reversals[which].pop();
    if (!reversal) return;
    const opposite = await store(reversal);
    const earlier = reversals[which].findLast(({ key }) => key === reversal.key);
    if (earlier) earlier.replaces = opposite.replaces;
    reversals[which === "undo" ? "redo" : "undo"].push(opposite);
  });
}

/** A camera's `offset` and `shift` of gaze as corrected, and how far they are from those of the run. */
export function gazePlace(/** @type {number} */ track) {
  const run = state.about.tracks[track]?.gaze;
  const key = `gaze ${run?.described}`;
  const value = tried.get(key) ?? latest.get(key)?.value;
  const own = value?.kind === "gaze" ? value : undefined;
  const offset = run && run.offset !== null ? (own?.offset ?? run.offset) : null;
  const shift = run?.shift ? (own?.shift ?? run.shift) : null;
  const moved = [0, 1].map((axis) => (shift?.[axis] ?? 0) - (run?.shift?.[axis] ?? 0));
  return { offset, shift, later: (offset ?? 0) - (run?.offset ?? 0), moved };
}

/** Moves a camera's gaze by `seconds` and by `pixels`, as far as recording.yaml can. */
export function nudgeGaze(
  /** @type {number} */ track,
  /** @type {number} */ seconds,
  /** @type {Pair} */ pixels,
) {
  const [stream, { offset, shift }] = [state.about.tracks[track]?.gaze?.described, gazePlace(track)];
  if (!stream || (seconds ? offset : shift) === null) {
    return showFault(
      "action",
      "This gaze cannot be moved so: it is not a recording's own, or `sync` or its node places it.",
    );
  }
  const rounded = (/** @type {number} */ value) => Number(value.toFixed(9));
  /** @type {Correction} */
  const value = {
    kind: "gaze",
    stream,
    // An offset of 0 would hide the warning that nothing ties the gaze's clock to the video's.
    offset: offset === null || (!offset && !seconds) ? null : rounded(offset + seconds),
    shift: shift && [rounded(shift[0] + pixels[0]), rounded(shift[1] + pixels[1])],
  };
  tried.set(`gaze ${stream}`, value);
  correct(`gaze ${stream}`, () => value);
  tell("results");
  tell("media");
}
