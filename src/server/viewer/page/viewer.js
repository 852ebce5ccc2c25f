// Opens the run that the address names, and keeps the page up with it.

import { byId, call, clock, element, hasEnded, runPath, showFault, stateOf } from "./common.js";
import { GraphView } from "./graph.js";
import { showRecordings, showRuns } from "./library.js";
import { Player } from "./player.js";
import { Timeline } from "./timeline.js";

const ACTIONS = { pause: 1, resume: 2, stop: 3 };
const DOUBT = 0.5;
const MOST_NOTICES = 500;
const UNREACHABLE = "The server is out of reach. This page goes on when it is back.";

function wordElement({ text, probability }) {
  const percent = Math.round(100 * probability);
  const look = { class: probability < DOUBT ? "word doubted" : "word", "--percent": `${percent}%` };
  return element("span", { ...look, "data-percent": percent, title: `${percent} %` }, text);
}

class RunView {
  #captions = [];
  #now;
  // The last `seq` of each stream, since a connection that is made again starts from the beginning.
  #seen = new Map();
  #graph = new GraphView();
  #timeline = new Timeline((time) => this.#player.seek(time));
  #player = new Player((time) => this.#showTime(time));
  #events;

  constructor(id) {
    byId("captions").replaceChildren();
    byId("notices").replaceChildren();
    byId("notice-panel").hidden = true;
    byId("spoken").textContent = "";
    this.#events = new EventSource(`/api/${runPath(id, "events")}`);
    this.#events.addEventListener("run", ({ data }) => this.#showRun(JSON.parse(data)));
    this.#events.addEventListener("item", ({ data }) => this.#add(JSON.parse(data)));
    this.#events.addEventListener("done", () => this.#events.close());
    this.#events.onerror = () =>
      this.#events.readyState === EventSource.CLOSED &&
      showFault(`The run ${id} cannot be shown: it is unknown, or the server is full.`);
    const showSpeech = (utterances) =>
      view === this && utterances.forEach((said) => this.#timeline.add("speech", said));
    call(runPath(id, "speech")).then(showSpeech, (error) => view === this && showFault(error.message));
  }

  close() {
    this.#events.close();
    this.#player.close();
  }

  #showRun(run) {
    const state = stateOf(run);
    byId("run").hidden = false;
    byId("title").textContent = run.recording || run.id;
    byId("subtitle").textContent =
      `${run.graph} · ${run.speed ? `${run.speed} ×` : run.live ? "live" : "fastest"}`;
    Object.assign(byId("state"), { textContent: state, className: `state ${state}` });
    const control = (action) => () =>
      call("control", { run: run.id, action }).catch((error) => showFault(error.message));
    const [label, action] =
      state === "paused" ? ["Resume run", ACTIONS.resume] : ["Pause run", ACTIONS.pause];
    Object.assign(byId("pause"), { hidden: hasEnded(run), textContent: label, onclick: control(action) });
    Object.assign(byId("stop"), { hidden: hasEnded(run), onclick: control(ACTIONS.stop) });
    if (run.error) showFault(run.error);
    for (const part of [this.#timeline, this.#graph, this.#player]) part.update(run);
  }

  #add({ stream, seq, item: { caption, event, word, notice } }) {
    if (seq <= this.#seen.get(stream)) return;
    this.#seen.set(stream, seq);
    if (word) this.#timeline.add("speech", word);
    if (event?.kind === "lost") this.#timeline.add("lost", event);
    if (event?.kind === "freeze" && event.end > event.start) this.#timeline.add("freezes", event);
    if (caption) this.#addCaption(caption);
    if (notice) this.#addNotice(notice);
  }

  #addNotice({ time, level, text }) {
    const list = byId("notices");
    list.append(element("li", { class: level }, `${clock(time)} · ${level} · ${text}`));
    if (list.children.length > MOST_NOTICES) list.firstChild.remove();
    byId("notice-panel").hidden = false;
  }

  #addCaption(caption) {
    this.#timeline.add("captioned", caption);
    const about = element("span", { class: "about" }, `${clock(caption.start)} – ${clock(caption.end)} · `);
    if (caption.class) about.append(element("b", {}, caption.class), " · ");
    about.append(`${Math.round(100 * caption.gaze_coverage)} % gaze`);
    const button = element("button", {}, about, ...caption.words.flatMap((word) => [wordElement(word), " "]));
    button.onclick = () => this.#player.seek((caption.start + caption.end) / 2);
    byId("captions").append(element("li", {}, button));
    this.#captions.push({ ...caption, button });
    this.#showTime(this.#player.time);
  }

  #showTime(time) {
    this.#timeline.show(time);
    const latest = this.#captions.findLast(({ start }) => start <= time);
    byId("spoken").textContent = latest && time < latest.end ? latest.text : "";
    if (latest === this.#now) return;
    this.#now?.button.classList.remove("now");
    latest?.button.classList.add("now");
    this.#now = latest;
    const list = byId("captions");
    if (latest) list.scrollTop = latest.button.offsetTop - list.clientHeight / 2;
  }
}

let view;

async function refresh() {
  try {
    const runs = await showRuns();
    if (byId("fault").textContent === UNREACHABLE) showFault();
    if (!location.hash && runs.length) location.replace(`#${runs[0].id}`);
    byId("welcome").hidden = runs.length > 0;
  } catch {
    showFault(UNREACHABLE);
  }
}

function open() {
  view?.close();
  showFault();
  byId("run").hidden = true;
  view = location.hash ? new RunView(location.hash.slice(1)) : undefined;
  refresh();
}

addEventListener("hashchange", open);
setInterval(refresh, 2000);
open();
showRecordings().catch((error) => showFault(error.message));
