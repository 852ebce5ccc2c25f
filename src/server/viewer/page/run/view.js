// Opens a run, and keeps the page up with it.

import { readAddress } from "../address.js";
import { asSentence, call, Unreachable } from "../api.js";
import {
  attempt,
  byId,
  canWrite,
  counted,
  date,
  hasEnded,
  pause,
  settingsOf,
  showFault,
  stateOf,
} from "../common.js";
import { askToStart } from "../library/start.js";
import { follow, player, setPlaying } from "../media/player.js";
import { receive } from "./corrections.js";
import { openEditor } from "./editor.js";
import { showGraph } from "./graph.js";
import { openKeys } from "./keys.js";
import { openLayout } from "./layout.js";
import { openPanels, showTab, teaching } from "./panels.js";
import { goToAddress, openStage } from "./stage.js";
import { hear, runPath, state, tell } from "./state.js";
import { addMessage, addWord, streamNamed, streamsOf } from "./streams.js";
import { openText } from "./text.js";
import { openTimeline } from "./timeline.js";
import { openTrials } from "./trials.js";

const ACTIONS = { pause: 1, resume: 2, stop: 3 };
const STALE =
  "The server does not answer, so what is shown may be out of date. This page goes on when it is back.";

/** The last of each thing that has come. A stream's messages are counted. */
const seen = {
  streams: /** @type {Record<string, number>} */ (Object.create(null)),
  change: 0,
  footage: /** @type {string | null} */ (null),
  outline: 0,
};

function showHeader() {
  const { run, about } = state;
  const isPaused = stateOf(run) === "paused";
  const control = (/** @type {number} */ action) => () =>
    attempt(() => call("control", { body: { run: run.id, action } }));
  document.title = `${run.recording || run.id} · scanpath`;
  byId("title").textContent = run.recording || run.id;
  byId("subtitle").textContent = [
    run.graph,
    date(run.started_at),
    ...settingsOf(run),
    ...(about.usesCorrections ? ["with corrections"] : []),
  ].join(" · ");
  Object.assign(byId("state"), { textContent: stateOf(run), className: `state ${stateOf(run)}` });
  Object.assign(byId("pause"), {
    hidden: hasEnded(run),
    textContent: isPaused ? "Resume run" : "Pause run",
    onclick: control(isPaused ? ACTIONS.resume : ACTIONS.pause),
  });
  Object.assign(byId("stop"), { hidden: hasEnded(run), onclick: control(ACTIONS.stop) });
  byId("again").hidden = run.live;
  const { length } = streamsOf("notices").flatMap(({ items }) =>
    items.filter(({ tag }) => tag === "warning"),
  );
  Object.assign(byId("warnings"), {
    hidden: !length,
    textContent: counted(length, "warning"),
  });
  byId("remark").textContent = [
    run.error && asSentence(run.error),
    about.isLost && "This run's graph or recording is no longer there, so only its results are shown.",
    about.isInferred &&
      "This run is from an earlier version of scanpath. Its pictures are made from the graph and the recording as they were when it was first opened here.",
  ]
    .filter(Boolean)
    .join("\n");
}

/** Takes what is new, and says whether more is waiting. */
async function fetchNews() {
  const isFirst = !state.run.id;
  const asked = { body: seen, patience: isFirst ? 30 : 5 };
  const { run, items, changes, footage, outlines, hasMore } = await call(runPath("news"), asked);
  const hasChanged = JSON.stringify(run) !== JSON.stringify(state.run);
  const hasNewFootage = seen.footage !== null && footage !== seen.footage;
  // Its files are whole only at its end, and some are withheld once the recording hides more. They are asked
  // for after the news, so that they are never older than it.
  if (isFirst || hasNewFootage || (hasEnded(run) && !hasEnded(state.run))) state.about = await fetchAbout();
  if (hasNewFootage) seen.outline = 0;
  seen.footage = footage;
  state.run = run;
  for (const { name, kind, stored } of state.run.streams) {
    const messages = Object.hasOwn(items, name) ? items[name] : [];
    if (stored) streamNamed(name, kind);
    for (const message of messages) addMessage(streamNamed(name, kind), message);
    seen.streams[name] = (seen.streams[name] ?? 0) + messages.length;
  }
  receive(changes);
  seen.change = changes.at(-1)?.id ?? seen.change;
  for (const { id, track, second, outline } of outlines) {
    state.outlines[track] ??= new Map();
    state.outlines[track].set(second, outline);
    if (outline.until) state.ends[track] = Math.max(state.ends[track] ?? 0, outline.until);
    seen.outline = id;
  }
  showHeader();
  if (hasChanged || hasNewFootage || changes.length || outlines.length || Object.keys(items).length)
    tell("results");
  return { hasMore, isBusy: !hasEnded(run) || outlines.length > 0 };
}

/** @returns {Promise<About>} */
async function fetchAbout() {
  const about = await call(`runs/${encodeURIComponent(state.id)}`, { patience: 30 });
  return { ...state.about, ...about, canCorrect: about.canCorrect && canWrite() };
}

async function fetchSpeech() {
  for (const word of await call(runPath("speech"), { patience: 60 }))
    addWord(streamNamed("what was said", "words"), word);
  tell("results");
}

function openParts() {
  byId("run").hidden = byId("run-header").hidden = false;
  for (const open of [
    openLayout,
    openStage,
    openTrials,
    openTimeline,
    openText,
    openEditor,
    openPanels,
    openKeys,
  ])
    open();
  hear(["results"], () => showGraph(state.run));
  byId("warnings").onclick = () => showTab("notices");
  byId("again").onclick = () => {
    setPlaying(false);
    askToStart({
      recording: state.run.recording,
      like: state.run,
      end: state.about.end,
      time: player.wanted,
      ...teaching(),
    });
  };
  const { time } = readAddress();
  if (time === undefined && !hasEnded(state.run) && (state.run.live || state.run.speed)) follow();
  else goToAddress(0);
  // The run may not have come as far as the address yet.
  player.wanted = Math.max(player.wanted, hasEnded(state.run) ? 0 : (time ?? 0));
  fetchSpeech().catch((error) => showFault("speech", `What was said cannot be shown. ${error.message}`));
}

export async function openRun(/** @type {string} */ id) {
  state.id = id;
  for (let isOpen = false; ; ) {
    let wait = 1;
    try {
      const { hasMore, isBusy } = await fetchNews();
      // The address may name an item that has not come yet.
      if (!isOpen && hasMore && readAddress().fields.has("item")) continue;
      if (!isOpen) openParts();
      else if (player.isFollowing && hasEnded(state.run)) Object.assign(player, { isFollowing: false });
      else if (player.isFollowing) follow();
      isOpen = true;
      wait = hasMore ? 0 : isBusy && !document.hidden ? 0.3 : 1;
      showFault("news");
    } catch (error) {
      showFault("news", error instanceof Unreachable ? STALE : error);
      Object.assign(byId("state"), { textContent: "out of date", className: "state failed" });
    }
    await pause(wait);
  }
}
