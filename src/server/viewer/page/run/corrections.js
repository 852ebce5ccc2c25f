// The recording's corrections. The page shows one only once the server has stored it.

import { call, Unreachable } from "../api.js";
import { byId, showFault } from "../common.js";
import { hear, runPath, state, tell, tracksOf } from "./state.js";
import { during, fixations, isLoss, middleOf, move, streams } from "./streams.js";

/** @type {Map<string, Change>} The latest change to each thing. */
const latest = new Map();
/** @type {Map<number, Change>} Every change, by its id. */
const received = new Map();
/** @type {Map<Item, Change> | undefined} */
let byItem;
/**
 * @typedef {object} Proposal
 * @property {string} key
 * @property {Correction | null} value
 * @property {number} replaces The id of the key's latest change when the user began this one.
 * @property {string} [of] The stream of a label or a caption.
 * @property {boolean} [isRetry]
 */
/** @type {Map<string, number>} For each change that this page has replaced, as `ID KEY`: the id of its own. */
const replacedHere = new Map();
/** @type {Record<"undo" | "redo", Proposal[]>} */
const reversals = { undo: [], redo: [] };
/** Changes are sent one at a time, in the order in which they were made. */
let sending = Promise.resolve();
let unsent = 0;
/** @type {Map<string, Proposal>} The gaze's place while that is being stored. */
const tried = new Map();

hear(["results"], () => {
  byItem = undefined;
  moveWithGaze();
});
addEventListener("beforeunload", (event) => unsent && event.preventDefault());

export function receive(/** @type {Change[]} */ changes) {
  for (const change of changes) {
    received.set(change.id, change);
    if (change.id > latestId(change.key)) latest.set(change.key, change);
  }
}

export const latestId = (/** @type {string} */ key) => latest.get(key)?.id ?? 0;

/** The first of `key`, `key 2` and so on that holds no correction. */
export function freeKey(/** @type {string} */ key) {
  for (let number = 1; ; number++) {
    const numbered = number === 1 ? key : `${key} ${number}`;
    if (!latest.get(numbered)?.value) return numbered;
  }
}

/** @type {<K extends Correction["kind"]>(kind: K) => { key: string, value: Extract<Correction, { kind: K }> }[]} */
export const correctionsOf = (kind) =>
  /** @type {any} */ ([...latest.values()].filter(({ value }) => value?.kind === kind));

/** A correction belongs to whatever was at its time, so it also holds in another run of the recording. */
function index() {
  /** @type {Map<Item, Change>} */
  const found = new Map();
  const main = fixations();
  for (const change of [...latest.values()].sort((a, b) => a.id - b.id)) {
    const { value, times } = change;
    for (const stream of [...streams.values()].filter(({ name }) => Object.hasOwn(times, name))) {
      if (value?.kind === "label" && (stream.isLabelled || stream === main)) {
        for (const item of during(stream, times[stream.name] + stream.later))
          if (item.place) found.set(item, change);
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

/**
 * Stores a change, unless somebody else has changed the same thing since the user began it.
 * @returns {Promise<Proposal>} What reverses it.
 */
async function store(/** @type {Proposal} */ proposal) {
  const { key, of } = proposal;
  // Only this page's own changes may have come between.
  let { replaces } = proposal;
  while (replacedHere.has(`${replaces} ${key}`)) replaces = replacedHere.get(`${replaces} ${key}`) ?? 0;
  const before = received.get(replaces);
  /** @type {{ latest: Change | null, isStored: boolean }} */
  const answer = await call(runPath("corrections"), { body: { ...proposal, replaces }, patience: 15 });
  receive(answer.latest ? [answer.latest] : []);
  if (!answer.latest || !answer.isStored) {
    throw new Error(
      `Somebody else has changed this${describe(answer.latest?.value)}. Make your change again to replace theirs.`,
    );
  }
  replacedHere.set(`${replaces} ${key}`, answer.latest.id);
  const stream = of ?? Object.keys(before?.times ?? {})[0];
  const value =
    before?.value?.kind === "label" ? { ...before.value, time: before.times[stream] } : before?.value;
  return { key, of: stream, value: value ?? null, replaces: answer.latest.id };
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

/**
 * Stores what `make` gives when its turn has come, or with `null` takes the correction back.
 * @param {string} key
 * @param {() => Correction | null} make
 * @param {{ of?: string, replaces?: number }} options
 */
export function correct(key, make, { of, replaces = latestId(key) } = {}) {
  send(describe(make()), async () => {
    reversals.undo.push(await store({ key, of, value: make(), replaces }));
    reversals.redo = [];
  });
}

/** It fails, and loses nothing, if somebody else has changed the same thing since. */
export function reverse(/** @type {"undo" | "redo"} */ which) {
  if (!reversals[which].length && !unsent) return;
  send("", async () => {
    const reversal = reversals[which].pop();
    if (!reversal) return;
    try {
      reversals[which === "undo" ? "redo" : "undo"].push(await store(reversal));
    } catch (error) {
      // It is still the one to reverse next.
      if (error instanceof Unreachable) reversals[which].push({ ...reversal, isRetry: true });
      throw error;
    }
  });
}

export const gazeKey = (/** @type {number} */ track) => `gaze ${state.about.tracks[track]?.gaze?.described}`;

function gazeCorrection(/** @type {number} */ track) {
  const value = tried.get(gazeKey(track))?.value ?? latest.get(gazeKey(track))?.value;
  return value?.kind === "gaze" ? value : undefined;
}

/** A camera's `offset` and `shift` of gaze as corrected, and how far they are from those of the run. */
export function gazePlace(/** @type {number} */ track) {
  const run = state.about.tracks[track]?.gaze;
  const own = gazeCorrection(track);
  const offset = run && run.offset !== null ? (own?.offset ?? run.written?.[0] ?? run.offset) : null;
  const shift = run?.shift ? (own?.shift ?? run.written?.[1] ?? run.shift) : null;
  const moved = [0, 1].map((axis) => (shift?.[axis] ?? 0) - (run?.shift?.[axis] ?? 0));
  return { offset, shift, later: (offset ?? 0) - (run?.offset ?? 0), moved };
}

/** Puts the fixations and the losses of each camera's gaze where its corrected offset has them. */
function moveWithGaze() {
  for (const track of tracksOf("camera")) {
    const gaze = state.about.tracks[track].gaze?.described;
    for (const stream of streams.values()) {
      const source = isLoss(stream)
        ? stream.name.replace(/\.lost$/, "")
        : state.about.madeFrom?.[stream.name];
      if (gaze && source === gaze) move(stream, gazePlace(track).later);
    }
  }
}

/** Moves a camera's gaze by `seconds` and by `pixels`, as far as recording.yaml can. */
export function nudgeGaze(
  /** @type {number} */ track,
  /** @type {number} */ seconds,
  /** @type {Pair} */ pixels,
  replaces = tried.get(gazeKey(track))?.replaces ?? latestId(gazeKey(track)),
) {
  const [stream, { offset, shift }] = [state.about.tracks[track]?.gaze?.described, gazePlace(track)];
  if (!stream || (seconds ? offset : shift) === null) {
    return showFault(
      "action",
      "This gaze cannot be moved so: it is not a recording's own, or `sync` or its node places it.",
    );
  }
  const rounded = (/** @type {number} */ value) => Number(value.toFixed(9));
  // What has not been moved stays as recording.yaml has it.
  const before = gazeCorrection(track);
  const isShifted = shift && pixels.some(Boolean);
  /** @type {Correction} */
  const value = {
    kind: "gaze",
    stream,
    offset: offset !== null && seconds ? rounded(offset + seconds) : (before?.offset ?? null),
    shift: isShifted
      ? [rounded(shift[0] + pixels[0]), rounded(shift[1] + pixels[1])]
      : (before?.shift ?? null),
  };
  const key = gazeKey(track);
  tried.set(key, { key, value, replaces });
  correct(key, () => value, { replaces });
  tell("results");
  tell("media");
}
