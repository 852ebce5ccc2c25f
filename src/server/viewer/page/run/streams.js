// The run's stored streams, as lists of items that can be looked up by time.

import { countBefore } from "../common.js";
import { state } from "./state.js";

/** A silence this long ends an utterance. */
const PAUSE = 1;

/** @type {Map<string, Stream>} */
export const streams = new Map();

export function streamNamed(/** @type {string} */ name, /** @type {string} */ kind) {
  const stream = streams.get(name) ?? {
    name,
    kind,
    items: [],
    longest: 0,
    isLabelled: false,
    later: 0,
    fields: new Set(),
  };
  streams.set(name, stream);
  return stream;
}

export const middleOf = (/** @type {Item} */ item) => (item.start + item.end) / 2;
export const isLoss = (/** @type {Stream} */ stream) => stream.name.endsWith(".lost");
export const streamsOf = (/** @type {string} */ kind) =>
  [...streams.values()].filter((stream) => stream.kind === kind);

/** The last stream of fixations, which is the labelled one if there is any. */
export function fixations() {
  const all = streamsOf("events").filter(
    ({ name, items }) => !name.endsWith(".saccades") && items.some((item) => item.place),
  );
  return all.findLast((stream) => stream.isLabelled) ?? all.at(-1);
}

/** Whether it is a step on the way to a result: a node's further output, or a part of an included graph. */
const isInner = (/** @type {Stream} */ stream) =>
  stream !== fixations() &&
  ((stream.kind === "events" && /[./]/.test(stream.name)) ||
    (stream.items.some((item) => item.place) && !stream.isLabelled));

/** The streams that have something to show, but for losses of gaze. */
export const shownStreams = () =>
  [...streams.values()].filter(
    (stream) => stream.items.length && !isLoss(stream) && (state.showsAll || !isInner(stream)),
  );

/** @type {Record<string, string>} */
const TITLES = {
  looks: "what was looked at",
  words: "what was said",
  notices: "notes and warnings",
  "fixations.table": "fixations",
};

/** What people would call it. */
export const titleOf = (/** @type {Stream} */ { name }) =>
  Object.hasOwn(TITLES, name) ? TITLES[name] : name.replace(/^fixations\.|[._/]/g, " ").trim();

function insert(/** @type {Stream} */ stream, /** @type {Omit<Item, "stream">} */ item) {
  const start = item.start + stream.later;
  const index = countBefore(stream.items, (other) => other.start <= start);
  stream.items.splice(index, 0, { ...item, start, end: item.end + stream.later, stream: stream.name });
  stream.longest = Math.max(stream.longest, item.end - item.start);
}

/** Moves a stream's items to `later` seconds after where the run put them. */
export function move(/** @type {Stream} */ stream, /** @type {number} */ later) {
  if (later === stream.later) return;
  for (const item of stream.items) {
    item.start += later - stream.later;
    item.end += later - stream.later;
  }
  stream.later = later;
}

/** @type {(stream: Stream, word: { start: number, end: number, text: string, speaker: string | null, isLast?: boolean }) => void} */
export const addWord = (stream, { start, end, text, speaker, isLast = /[.?!]$/.test(text) }) => {
  const tag = speaker ?? "";
  const open = stream.items.slice(-8).findLast((said) => said.tag === tag);
  if (!open || open.isLast || start >= open.end + PAUSE || open.text.length > 200) {
    return insert(stream, { kind: "speech", start, end, text, tag, isLast });
  }
  Object.assign(open, { end: Math.max(open.end, end), text: `${open.text} ${text}`, isLast });
  stream.longest = Math.max(stream.longest, open.end - open.start);
};

/** Adds an `item` of the contract's `SubscribeResponse`. */
export function addMessage(
  /** @type {Stream} */ stream,
  /** @type {any} */ { caption, event, word, record, notice },
) {
  if (word) addWord(stream, word);
  if (record) insert(stream, { kind: "record", start: record.start, end: record.end, text: record.json });
  for (const name of record ? Object.keys(JSON.parse(record.json)) : []) stream.fields.add(name);
  if (notice) {
    const time = Math.max(notice.time, state.run.start);
    insert(stream, { kind: "notice", start: time, end: time, text: notice.text, tag: notice.level });
  }
  if (caption) {
    const { start, end, text, words } = /** @type {Required<Item>} */ (caption);
    const certainty = words.length ? Math.min(...words.map((one) => one.probability)) : undefined;
    insert(stream, { kind: "caption", start, end, text, words, certainty, tag: caption.class ?? "" });
  }
  if (event) {
    const { start, end, kind, x, y, label, probability } = event;
    stream.isLabelled ||= label !== null || probability !== null;
    const place = x === null ? undefined : /** @type {Pair} */ ([x, y]);
    insert(stream, {
      kind: "event",
      start,
      end,
      place,
      text: label ?? (place ? "" : kind),
      certainty: probability ?? undefined,
    });
  }
}

/** Those of its items that touch the span from `start` to `end`. */
export function during(/** @type {Stream} */ { items, longest }, /** @type {number} */ start, end = start) {
  const first = countBefore(items, (item) => item.start < start - longest);
  return items
    .slice(
      first,
      countBefore(items, (item) => item.start <= end),
    )
    .filter((item) => item.end >= start);
}

/** Of its items within `reach` of `time`, the one whose middle is nearest. */
export function itemAt(/** @type {Stream} */ stream, /** @type {number} */ time, reach = 0) {
  const distance = (/** @type {Item} */ item) => Math.abs(middleOf(item) - time);
  const near = during(stream, time);
  return (near.length ? near : during(stream, time - reach, time + reach)).sort(
    (a, b) => distance(a) - distance(b),
  )[0];
}

/** What was said during a span, each utterance with its speaker. */
export const saidDuring = (/** @type {number} */ start, end = start) =>
  streamsOf("words")
    .flatMap((stream) => during(stream, start, end))
    .map(({ tag, text }) => (tag ? `${tag}: ${text}` : text))
    .join(" ");
