// The lists of recordings and runs.

import { call } from "../api.js";
import {
  attempt,
  button,
  byId,
  date,
  element,
  fill,
  hasEnded,
  inputById,
  matches,
  pause,
  settingsOf,
  showFault,
  stateOf,
} from "../common.js";
import { askToStart } from "./start.js";

/** How many rows a list begins with, and gains at a time. */
const ROWS = 100;
const natural = new Intl.Collator([], { numeric: true, sensitivity: "base" }).compare;

/** @type {ListedRecording[]} */
let recordings = [];
/** @type {Map<string, Run>} */
const runs = new Map();
const rowCounts = { recordings: ROWS, runs: ROWS };

function recordingRow(/** @type {ListedRecording} */ { name, streams, date: written, fault }) {
  const about = fault ?? [streams.join(", "), written && date(written)].filter(Boolean).join(" · ");
  const parts = [element("b", {}, name), element("small", {}, about)];
  if (fault) return element("li", { class: "unusable" }, element("div", {}, ...parts));
  return element(
    "li",
    {},
    button(() => askToStart({ recording: name }), { class: "row" }, ...parts),
  );
}

async function remove(/** @type {Run} */ run) {
  if (!confirm(`Delete this run of ${run.recording || run.id}, with its files? Corrections are kept.`))
    return;
  await call(`runs/${run.id}`, { method: "DELETE", patience: 60 });
  runs.delete(run.id);
  show();
}

function runRow(/** @type {Run} */ run) {
  const about = [run.graph, date(run.started_at), ...settingsOf(run)].join(" · ");
  const name = element(
    "b",
    {},
    run.recording || run.id,
    " ",
    element("span", { class: `state ${stateOf(run)}` }, stateOf(run)),
  );
  const link = element("a", { class: "row", href: `#${run.id}` }, name, element("small", {}, about));
  return element(
    "li",
    {},
    link,
    hasEnded(run) ? button(() => attempt(() => remove(run)), { class: "quiet" }, "Delete") : "",
  );
}

/** @type {<T>(id: "recordings" | "runs", all: T[], row: (one: T) => HTMLElement) => void} */
const showList = (id, all, row) => {
  const shown = all.slice(0, rowCounts[id]);
  const showMore = () => {
    rowCounts[id] += ROWS;
    show();
  };
  const more =
    all.length > shown.length ? [element("li", {}, button(showMore, { class: "row" }, "Show more"))] : [];
  byId(`${id}-count`).textContent = String(all.length);
  fill(byId(id), [shown, all.length], () => [...shown.map(row), ...more]);
};

function show() {
  const search = inputById("library-search").value;
  const byDate = inputById("library-order").value === "date";
  const found = recordings
    .filter(({ name }) => matches(name, search))
    .sort(
      (a, b) =>
        Number(!!a.fault) - Number(!!b.fault) ||
        (byDate && (b.date ?? 0) - (a.date ?? 0)) ||
        natural(a.name, b.name),
    );
  showList("recordings", found, recordingRow);
  const isFound = (/** @type {Run} */ run) =>
    !search ||
    matches(
      [run.recording, run.graph, run.id, stateOf(run), date(run.started_at), ...settingsOf(run)].join(" "),
      search,
    );
  showList(
    "runs",
    [...runs.values()].filter(isFound).sort((a, b) => b.started_at - a.started_at),
    runRow,
  );
}

/** Fetches runs from the newest, until it comes to one that it has and all that are going are up to date. */
async function fetchRuns() {
  const stale = new Set([...runs.values()].filter((run) => !hasEnded(run)).map((run) => run.id));
  /** @type {Run[]} */
  const fetched = [];
  let token = "";
  do {
    /** @type {{ runs: Run[], next_page_token: string }} */
    const page = await call(`runs?page_size=${token || !runs.size ? 1000 : 20}&page_token=${token}`, {
      patience: 20,
    });
    fetched.push(...page.runs);
    for (const run of page.runs) stale.delete(run.id);
    token = runs.has(page.next_page_token) && !stale.size ? "" : page.next_page_token;
  } while (token);
  const oldest = fetched.at(-1)?.id ?? "";
  for (const id of runs.keys()) if (id >= oldest) runs.delete(id);
  for (const run of fetched) runs.set(run.id, run);
}

async function fetchRecordings() {
  recordings = await call("library", { patience: 120 });
}

/** Calls `fetch` again and again, for as long as the page is looked at. */
async function keepUp(/** @type {() => Promise<void>} */ fetch, /** @type {number} */ seconds) {
  for (let isFirst = true; ; isFirst = false) {
    const began = performance.now();
    if (isFirst || !document.hidden) {
      await fetch().then(
        () => showFault("library"),
        (error) => showFault("library", error),
      );
      show();
    }
    // A folder that is slow to list is listed less often.
    await pause(Math.max(seconds, Math.min(60, (performance.now() - began) / 200)));
  }
}

export function openLibrary() {
  byId("library").hidden = false;
  byId("library-search").oninput = show;
  byId("library-order").onchange = show;
  byId("library-search").focus();
  keepUp(fetchRecordings, 3);
  keepUp(fetchRuns, 2);
}
