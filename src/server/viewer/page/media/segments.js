// Fetches the tracks a second at a time. The server's footage/packers.rs makes the segments.

import { request } from "../api.js";
import { runPath, tell } from "../run/state.js";

const MOST_KEPT = 160;
const MOST_READ_AHEAD = 2;

/**
 * With none of the first three, it is on its way.
 * @typedef {{ segment?: Segment, isBeingMade?: boolean, fault?: string, retryAt?: number }} Fetched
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
) {
  const inTime = (/** @type {number} */ millis) => {
    setTimeout(() => tell("media"), millis + 5);
    return performance.now() + millis;
  };
  try {
    const { status, bytes } = await request(runPath(`tracks/${track}/${second}?now=${isAwaited}`));
    if (status === 202) return { isBeingMade: true, retryAt: inTime(isAwaited ? 80 : 400) };
    const end = 4 + new DataView(bytes).getUint32(0, true);
    return {
      segment: { ...JSON.parse(new TextDecoder().decode(bytes.slice(4, end))), payload: bytes.slice(end) },
    };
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
 */
export function segmentOf(track, second, need) {
  const key = `${track} ${second}`;
  const found = kept.get(key);
  const isAwaited = need === "now";
  const isFree = isAwaited ? !awaited.has(track) : need === "ahead" && readingAhead < MOST_READ_AHEAD;
  if (found) {
    kept.delete(key);
    kept.set(key, found);
  }
  if (isFree && (!found || performance.now() >= (found.retryAt ?? Infinity))) {
    kept.set(key, { ...found, retryAt: undefined });
    if (isAwaited) awaited.add(track);
    else readingAhead++;
    fetchSegment(track, second, isAwaited).then((fetched) => {
      if (isAwaited) awaited.delete(track);
      else readingAhead--;
      kept.set(key, fetched);
      for (const old of kept.keys()) if (kept.size > MOST_KEPT) kept.delete(old);
      tell("media");
    });
  }
  return found ?? {};
}
