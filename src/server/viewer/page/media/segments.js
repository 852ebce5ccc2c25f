// Fetches the tracks a second at a time. The server's footage/packers.rs makes the segments.

import { request } from "../api.js";
import { runPath, tell } from "../run/state.js";

const MOST_KEPT = 160;
const MOST_READ_AHEAD = 2;

/**
 * With none of the first three, it is on its way.
 * @typedef {{ segment?: Segment, isBeingMade?: boolean, fault?: string, retryAt?: number, still?: Still }} Fetched
 * @typedef {{ at: number, frame?: Frame, picture?: ImageBitmap }} Still What was sent for one time, meanwhile.
 */

/** @type {Map<string, Fetched>} The one that was used last comes last. */
const kept = new Map();
/** @type {Set<number>} The tracks that a segment is being waited for of. */
const awaited = new Set();
let readingAhead = 0;

/** @returns {Promise<Fetched>} */
async function fetchSegment(
  /** @type {number} */ track,
  /** @type {number} */ second,
  /** @type {boolean} */ isAwaited,
  /** @type {number | undefined} */ at,
) {
  const inTime = (/** @type {number} */ millis) => {
    setTimeout(() => tell("media"), millis + 5);
    return performance.now() + millis;
  };
  try {
    const query = `now=${isAwaited}${at === undefined ? "" : `&at=${at}`}`;
    const { status, bytes } = await request(runPath(`tracks/${track}/${second}?${query}`), { patience: 30 });
    const meanwhile = () => ({ isBeingMade: true, retryAt: inTime(isAwaited ? 80 : 400) });
    if (status === 202) return at === undefined ? meanwhile() : { ...meanwhile(), still: { at } };
    const end = 4 + new DataView(bytes).getUint32(0, true);
    /** @type {Segment} */
    const segment = {
      ...JSON.parse(new TextDecoder().decode(bytes.slice(4, end))),
      payload: bytes.slice(end),
    };
    if (!segment.still || at === undefined) return { segment };
    const picture = await createImageBitmap(new Blob([segment.payload]));
    return { still: { at, frame: segment.still, picture }, isBeingMade: true, retryAt: inTime(300) };
  } catch (error) {
    return { fault: /** @type {Error} */ (error).message, retryAt: inTime(1500) };
  }
}

/**
 * What there is of a segment. If that is nothing and a connection is free, it is fetched. So requests never
 * queue up: whoever still wants one asks again when another has come.
 * @param {number} track
 * @param {number} second
 * @param {"now" | "ahead" | "if here"} need
 * @param {number} [time] If the segment has not been made, the frame of this time is wanted alone.
 */
export function segmentOf(track, second, need, time) {
  const key = `${track} ${second}`;
  const found = kept.get(key);
  const isAwaited = need === "now";
  const isFree = isAwaited ? !awaited.has(track) : need === "ahead" && readingAhead < MOST_READ_AHEAD;
  if (found) {
    kept.delete(key);
    kept.set(key, found);
  }
  const at = found?.still?.at === time ? undefined : time;
  const lacksStill = found?.isBeingMade && found.retryAt !== undefined && at !== undefined;
  if (isFree && (!found || lacksStill || performance.now() >= (found.retryAt ?? Infinity))) {
    kept.set(key, { ...found, retryAt: undefined });
    if (isAwaited) awaited.add(track);
    else readingAhead++;
    fetchSegment(track, second, isAwaited, at).then((fetched) => {
      if (isAwaited) awaited.delete(track);
      else readingAhead--;
      kept.set(key, fetched.isBeingMade ? { still: kept.get(key)?.still, ...fetched } : fetched);
      for (const old of kept.keys()) if (kept.size > MOST_KEPT) kept.delete(old);
      tell("media");
    });
  }
  return found ?? {};
}
