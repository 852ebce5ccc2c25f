// Which fixation or caption is the one to correct, and the ways from one to the next.

import { countBefore } from "../common.js";
import { player, seek } from "../media/player.js";
import { correctionOf } from "./corrections.js";
import { tell } from "./state.js";
import { fixations, itemAt, middleOf, streams, streamsOf } from "./streams.js";

/** @type {Item | undefined} What was last clicked or stepped to. It matters where items overlap. */
let chosen;

export const captions = () => streamsOf("captions").at(-1);

/** The stream that is being corrected. */
function active() {
  const own = chosen && (chosen.kind === "caption" || chosen.place) && streams.get(chosen.stream);
  return own || (fixations()?.isLabelled ? fixations() : (captions() ?? fixations()));
}

/** The item of `stream` at `time`: the chosen one, if that is among them. */
export function current(stream = active(), time = player.wanted) {
  const isChosen = chosen && chosen.stream === stream?.name && chosen.start <= time && time <= chosen.end;
  return isChosen ? chosen : stream && itemAt(stream, time);
}

/** What was last chosen, of any kind, while the player is still on it. */
export const chosenNow = () =>
  chosen && (current(streams.get(chosen.stream)) === chosen ? chosen : undefined);

export function choose(
  /** @type {Item | undefined} */ item,
  time = item && (item.kind === "speech" ? item.start : middleOf(item)),
) {
  if (time === undefined) return;
  chosen = item;
  seek(time);
  tell("selection");
}

export function stepItem(/** @type {Stream | undefined} */ stream, /** @type {1 | -1} */ step) {
  if (!stream) return;
  const now = current(stream);
  const before = countBefore(stream.items, (item) => item.start <= player.wanted);
  choose(stream.items[now ? stream.items.indexOf(now) + step : before - Number(step < 0)]);
}

/** Goes to the least certain that nobody has corrected. From one such, it goes on to the next. */
export function chooseLeastCertain() {
  const open = (active()?.items ?? []).filter((item) => item.certainty !== undefined);
  open.sort((a, b) => (a.certainty ?? 0) - (b.certainty ?? 0));
  const from = chosen && chosen === lastDoubted ? open.indexOf(chosen) + 1 : 0;
  lastDoubted = [...open.slice(from), ...open].find((item) => !correctionOf(item));
  choose(lastDoubted);
}

/** @type {Item | undefined} */
let lastDoubted;
