// Opens a study: its progress, and the tabs that teach, check and report it.

import { addressOf, readAddress } from "../address.js";
import { asSentence, call, insist } from "../api.js";
import {
  attempt,
  button,
  byId,
  counted,
  date,
  element,
  fill,
  fillRows,
  inputById,
  keepUp,
} from "../common.js";
import { askToStart } from "../library/start.js";
import { isSaving, sendChange } from "./answers.js";
import { openGrid, showGrid } from "./grid.js";
import { openReport } from "./report.js";
import { momentOf, onChange, setStudy, state, studyPath } from "./state.js";

const TABS = ["recordings", "questions", "label", "audit", "search", "report"];
const MOST_ROWS = 1000;

/** The open tab, and its label or search. */
let place = { show: "recordings", text: "" };

function go(/** @type {string} */ show, text = "") {
  place = { show, text };
  history.replaceState(null, "", addressOf(state.id, undefined, text ? place : { show }));
  for (const tab of TABS) {
    byId(`study-tab-${tab}`).ariaSelected = String(tab === show);
    byId(`study-${tab}`).hidden = tab !== show;
  }
  const hasGrid = ["questions", "label", "audit"].includes(show) || (show === "search" && text);
  showGrid(hasGrid ? { ...place, page: 0 } : undefined);
  showLabels();
}

function recordingRow(/** @type {Study["recordings"][0] & { isLabelled: boolean }} */ recording) {
  const { name, inLibrary, state: own, notes, isLabelled } = recording;
  const parts = [
    element("b", {}, name, " ", element("span", { class: `state ${own.replaceAll(" ", "-")}` }, own)),
    ...notes.map((note) => element("small", {}, asSentence(note))),
  ];
  const row =
    isLabelled && own === "done"
      ? element("a", { class: "row", href: momentOf(name) }, ...parts)
      : button(
          () =>
            askToStart({
              recording: inLibrary,
              like: { graph: state.study.graph, params: state.study.params },
            }),
          { class: "row" },
          ...parts,
        );
  return element("li", {}, row);
}

function showProgress() {
  const { folder, graph, params, startedAt, recordings, isRunning, error, labels } = state.study;
  const count = (/** @type {string} */ wanted) => recordings.filter((one) => one.state === wanted).length;
  const [done, failed, stale] = ["done", "failed", "out of date"].map(count);
  document.title = `${folder || "All recordings"} · scanpath`;
  byId("study-title").textContent = folder || "All recordings";
  byId("study-subtitle").textContent = [
    graph,
    date(startedAt),
    ...Object.entries(params).map((pair) => pair.join(" ")),
  ].join(" · ");
  byId("study-state").textContent =
    `${done} of ${recordings.length} done${failed ? `, ${failed} failed` : ""}`;
  Object.assign(byId("study-bar"), { hidden: !isRunning, max: recordings.length, value: done + failed });
  byId("study-stop").hidden = !isRunning;
  byId("study-again").hidden = isRunning;
  const leftOut = recordings.length - done;
  byId("study-remark").textContent = [
    error && asSentence(error),
    !isRunning && leftOut && `What is shown and reported here leaves out ${counted(leftOut, "recording")}.`,
    !isRunning && stale && "Corrections have been made since the run. Choose Run again to take them in.",
  ]
    .filter(Boolean)
    .join(" ");
  const listed =
    recordings.length > MOST_ROWS
      ? recordings.toSorted((a, b) => Number(a.state === "done") - Number(b.state === "done"))
      : recordings;
  fillRows(
    byId("study-rows"),
    listed.slice(0, MOST_ROWS).map((one) => ({ ...one, isLabelled: !!labels })),
    recordingRow,
  );
}

function showLabels() {
  const { labels } = state.study;
  for (const tab of ["questions", "search"]) inputById(`study-tab-${tab}`).disabled = !labels?.canTeach;
  for (const tab of ["label", "audit"]) inputById(`study-tab-${tab}`).disabled = !labels;
  if (!labels) return;
  const { counts, choices, answers, audit, canTeach } = labels;
  const chip = (/** @type {[string, number]} */ [label, count]) =>
    button(
      () => go("label", label),
      { "aria-pressed": label === place.text },
      `${label || "none"} `,
      element("small", {}, String(count)),
    );
  fill(byId("label-counts"), [counts, place.text], () => counts.slice(0, 100).map(chip));
  byId("answers-count").textContent = `${counted(answers, "answer")} so far. The labels are now: ${counts
    .slice(0, 8)
    .map(([label, count]) => `${label || "none"} ${count}`)
    .join(", ")}`;
  byId("names-form").hidden = !canTeach;
  if (!byId("names-form").contains(document.activeElement)) inputById("names").value = choices.join(", ");
  byId("audit-verdict").textContent = audit.size
    ? `${audit.answered} of ${audit.size} answered. ${audit.verdict ? `${audit.verdict}.` : ""}`
    : "";
  byId("audit-draw").textContent = audit.size ? "Draw another" : "Draw a sample";
}

async function drawAudit() {
  const { drawn = 0, answered = 0 } = state.study.labels?.audit ?? {};
  if (answered && !confirm("This ends the present audit, whose answers will then teach the model.")) return;
  await sendChange({ audit: { count: Number(inputById("audit-size").value), after: drawn } });
  byId("audit-draw").blur();
  go("audit");
}

function onSubmit(/** @type {string} */ id, /** @type {() => Promise<unknown>} */ work) {
  byId(id).onsubmit = (event) => {
    event.preventDefault();
    if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
    attempt(work);
  };
}

/** If the address names a recording, goes to a run that plays it. */
async function openMoment() {
  const { time, fields } = readAddress();
  const recording = fields.get("open");
  if (recording === null) return;
  location.replace(addressOf(await insist(studyPath("moment"), { body: { recording }, patience: 60 }), time));
}

function openParts() {
  byId("study").hidden = byId("study-header").hidden = false;
  const firstLabel = () => state.study.labels?.counts.find(([label]) => label)?.[0] ?? "";
  const textOf = (/** @type {string} */ tab) =>
    ({ label: firstLabel(), search: inputById("study-words").value.trim() })[tab];
  for (const tab of TABS) byId(`study-tab-${tab}`).onclick = () => go(tab, textOf(tab));
  byId("study-again").onclick = () =>
    attempt(() => insist(studyPath("run"), { method: "POST", patience: 120 }));
  byId("study-stop").onclick = () => attempt(() => insist(studyPath("run"), { method: "DELETE" }));
  onSubmit("names-form", () =>
    sendChange({ names: inputById("names").value }).then(() => go(place.show, place.text)),
  );
  onSubmit("audit-form", drawAudit);
  onSubmit("study-search", async () => go("search", inputById("study-words").value.trim()));
  addEventListener("hashchange", () => attempt(openMoment));
  const { fields } = readAddress();
  const show = fields.get("show") ?? "";
  if (show === "search") inputById("study-words").value = fields.get("text") ?? "";
  if (fields.has("open")) attempt(openMoment);
  else go(TABS.includes(show) && state.study.labels ? show : "recordings", fields.get("text") ?? "");
}

export function openStudy(/** @type {string} */ id) {
  state.id = id;
  onChange(showProgress);
  onChange(showLabels);
  openGrid();
  openReport();
  const fetchStudy = async () => {
    const [isFirst, before] = [!state.study.id, state.study];
    const study = await call(`studies/${encodeURIComponent(id)}`, { patience: 60 });
    // The reply to an answer is newer.
    if (isSaving() || before !== state.study) return;
    setStudy(study);
    if (isFirst) openParts();
    else if (before.labels && !study.labels) go("recordings");
  };
  keepUp("study", fetchStudy, 0.7);
}
