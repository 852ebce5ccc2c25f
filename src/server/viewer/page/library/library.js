// The lists of recordings, studies and runs.

import { asSentence, call } from "../api.js";
import {
  attempt,
  button,
  byId,
  canWrite,
  counted,
  date,
  element,
  fillRows,
  hasEnded,
  inputById,
  keepUp,
  matches,
  settingsOf,
  stateOf,
} from "../common.js";
import { askToStart, askToStartStudy } from "./start.js";

/** How many rows a list begins with, and gains at a time. */
const ROWS = 100;
const natural = new Intl.Collator([], { numeric: true, sensitivity: "base" }).compare;

/** @type {ListedRecording[]} */
let recordings = [];
/** @type {Map<string, Run>} */
const runs = new Map();
/** @type {StudySummary[]} */
let studies = [];
const rowCounts = { recordings: ROWS, studies: ROWS, runs: ROWS };
/** @type {Set<string>} The runs that are listed. */
let listed = new Set();

function recordingRow(/** @type {ListedRecording} */ { name, streams, date: written, fault, warning }) {
  const about = fault
    ? asSentence(fault)
    : [streams.join(", "), written && date(written)].filter(Boolean).join(" · ");
  const parts = [element("b", {}, name), element("small", {}, about)];
  if (warning) parts.push(element("small", { class: "warning" }, asSentence(warning)));
  if (fault || !canWrite())
    return element("li", { class: fault ? "unusable" : "" }, element("div", {}, ...parts));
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

async function removeStudy(/** @type {StudySummary} */ { id, folder }) {
  if (!confirm(`Delete this study of ${folder || "all recordings"}, with its results, answers and audit?`))
    return;
  await call(`studies/${id}`, { method: "DELETE", patience: 60 });
  await fetchStudies();
}

const aboutStudy = (/** @type {StudySummary} */ { graph, count, startedAt, params }) =>
  [
    graph,
    counted(count, "recording"),
    date(startedAt),
    ...Object.entries(params).map((pair) => pair.join(" ")),
  ].join(" · ");

function studyRow(/** @type {StudySummary} */ study) {
  const state = study.isRunning ? element("span", { class: "state running" }, "running") : "";
  const name = element("b", {}, study.folder || "All recordings", " ", state);
  return element(
    "li",
    {},
    element("a", { class: "row", href: `#${study.id}` }, name, element("small", {}, aboutStudy(study))),
    study.isRunning
      ? ""
      : button(() => attempt(() => removeStudy(study)), { class: "quiet writes" }, "Delete"),
  );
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
    hasEnded(run) ? button(() => attempt(() => remove(run)), { class: "quiet writes" }, "Delete") : "",
  );
}

/** @type {<T>(id: keyof typeof rowCounts, all: T[], row: (one: T) => HTMLElement) => void} */
const showList = (id, all, row) => {
  const shown = all.slice(0, rowCounts[id]);
  const showMore = () => {
    rowCounts[id] += ROWS;
    show();
  };
  const more = () => element("li", {}, button(showMore, { class: "row" }, "Show more"));
  byId(`${id}-count`).textContent = String(all.length);
  fillRows(byId(id), all.length > shown.length ? [...shown, null] : shown, (one) =>
    one ? row(one) : more(),
  );
};

function show() {
  const search = inputById("library-search").value;
  sessionStorage.setItem("search", search);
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
  // A new run would push the others away from under the pointer.
  const isHeld =
    listed.size > 0 && byId("runs").querySelector("li:hover") && matchMedia("(hover: hover)").matches;
  if (!isHeld) listed = new Set(runs.keys());
  const shown = [...runs.values()].filter((run) => listed.has(run.id) && isFound(run));
  showList(
    "runs",
    shown.sort((a, b) => b.started_at - a.started_at),
    runRow,
  );
  const ours = studies.filter((study) => matches(`${study.folder} ${aboutStudy(study)}`, search));
  showList(
    "studies",
    ours.sort((a, b) => b.startedAt - a.startedAt),
    studyRow,
  );
}

/**
 * Fetches runs from the newest, until it comes to one that it has and all that are going are up to date.
 * @returns {Promise<void>}
 */
async function fetchRuns(all = !runs.size) {
  const stale = new Set([...runs.values()].filter((run) => !hasEnded(run)).map((run) => run.id));
  /** @type {Run[]} */
  const fetched = [];
  let [token, count] = ["", 0];
  do {
    /** @type {{ runs: Run[], next_page_token: string, count: number }} */
    const page = await call(`runs?page_size=${token || all ? 1000 : 20}&page_token=${token}`, {
      patience: 20,
    });
    fetched.push(...page.runs);
    count = page.count;
    for (const run of page.runs) stale.delete(run.id);
    token = !all && runs.has(page.next_page_token) && !stale.size ? "" : page.next_page_token;
  } while (token);
  const oldest = all ? "" : (fetched.at(-1)?.id ?? "");
  for (const id of runs.keys()) if (id >= oldest) runs.delete(id);
  for (const run of fetched) runs.set(run.id, run);
  // If there are more, an older one has been deleted elsewhere.
  return all || runs.size <= count ? show() : fetchRuns(true);
}

async function fetchRecordings() {
  recordings = await call("library", { patience: 120 });
  show();
}

async function fetchStudies() {
  studies = await call("studies", { patience: 30 });
  show();
}

export function openLibrary() {
  inputById("library-search").value = sessionStorage.getItem("search") ?? "";
  byId("new-study").onclick = () => attempt(askToStartStudy);
  byId("runs").onpointerleave = () => requestAnimationFrame(show);
  byId("library").hidden = false;
  byId("library-search").oninput = show;
  byId("library-order").onchange = show;
  byId("library-search").focus();
  keepUp("library", fetchRecordings, 3);
  keepUp("library", () => fetchRuns(), 2);
  keepUp("library", fetchStudies, 2);
}
