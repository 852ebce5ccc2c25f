// The form that starts a run or a study, and shows its downloads.

import { addressOf } from "../address.js";
import { call, insist, Unreachable } from "../api.js";
import { byId, counted, dialogById, element, inputById, newName, pause, showFault } from "../common.js";

/**
 * @typedef {object} Wish
 * @property {string} recording
 * @property {Pick<Run, "graph" | "params"> & Partial<Run>} [like] The run whose settings are offered.
 * @property {number | null} [end]
 * @property {number} [time] Where to open the new run.
 * @property {Teachers} [teachers]
 * @property {string} [lessons] What it could learn from its own labels, in words.
 */

/** @type {ServerInfo} */
let server;
/** Names the run that is being opened. */
let ticket = "";
/** The last request that got no answer, and its ticket. It may have started its run, so a repeat has the same. */
let unanswered = { settings: "", ticket: "" };
const UNITS = { h: 3600, min: 60, m: 60, s: 1, ms: 0.001 };

function showParams(/** @type {Record<string, string>} */ values = {}) {
  const own = server.params.filter(({ graph }) => graph === inputById("start-graph").value);
  const field = (/** @type {ServerInfo["params"][0]} */ { name, default_value: usual, help, choices }) => {
    const options = ["", ...choices].map(
      (choice) => new Option(choice || `as the graph has it (${usual})`, choice),
    );
    const input = choices.length
      ? element("select", { name }, ...options)
      : element("input", { name, placeholder: usual === "null" ? "" : usual });
    input.value = values[name] ?? "";
    return element("label", {}, name, input, element("small", {}, help.replaceAll("`", "")));
  };
  byId("start-params").replaceChildren(...own.map(field));
}

/** The seconds in a field that has `SECONDS`, `[H:]M:S`, or numbers with units. */
function timeIn(/** @type {string} */ id) {
  const text = inputById(id).value.trim().replace(",", ".");
  if (!text) return undefined;
  const withUnit = /(\d+(?:\.\d*)?)\s*(h|min|ms|m|s)\s*/gi;
  if (!text.replace(withUnit, "")) {
    const seconds = (/** @type {string[]} */ [, number, unit]) =>
      Number(number) * UNITS[/** @type {keyof typeof UNITS} */ (unit.toLowerCase())];
    return [...text.matchAll(withUnit)].reduce((sum, part) => sum + seconds(part), 0);
  }
  if (!/^(\d+:){0,2}\d+(\.\d*)?$/.test(text))
    throw new Error(`"${text}" is no time. Write it as 90, 90s or 1:30.`);
  return text.split(":").reduce((sum, part) => 60 * sum + Number(part), 0);
}

function requestFor(/** @type {Wish} */ wish) {
  const fields = /** @type {HTMLInputElement[]} */ ([
    ...byId("start-params").querySelectorAll("input, select"),
  ]);
  return {
    ticket,
    recording: wish.recording,
    graph: inputById("start-graph").value,
    speed: Number(inputById("start-speed").value),
    start: timeIn("start-from"),
    end: timeIn("start-to"),
    params: Object.fromEntries(
      fields.filter(({ value }) => value.trim()).map(({ name, value }) => [name, value.trim()]),
    ),
    corrections: inputById("start-corrections").value,
  };
}

function showProgress(/** @type {{ fetching: string | null, bytes: Pair | null }} */ { fetching, bytes }) {
  const megabytes = bytes ? `: ${(bytes[0] / 1e6).toFixed(0)} of ${(bytes[1] / 1e6).toFixed(0)} MB` : "";
  byId("start-status").textContent = fetching
    ? `${fetching}${megabytes}`
    : "Opening the recording and the models…";
  if (bytes) byId("start-bar").setAttribute("value", String(bytes[0] / bytes[1]));
  else byId("start-bar").removeAttribute("value");
}

async function start(/** @type {Wish} */ wish) {
  const own = ticket;
  showProgress({ fetching: null, bytes: null });
  await insist("runs", { body: requestFor(wish) });
  localStorage.setItem("graph", inputById("start-graph").value);
  for (; ticket === own; await pause(0.2)) {
    const opening = await insist(`openings/${own}`, { patience: 30 });
    if (opening.run && ticket === own) {
      location.hash = addressOf(opening.run, wish.time);
      return;
    }
    showProgress(opening);
  }
}

function setTicket(/** @type {string} */ name) {
  ticket = name;
  inputById("start-fields").disabled = inputById("start-submit").disabled = !!name;
  byId("start-progress").hidden = !name;
}

async function startStudy() {
  const body = { ...requestFor({ recording: "" }), folder: inputById("start-folder").value };
  byId("start-status").textContent = "Finding the recordings…";
  location.hash = await insist("studies", { body, patience: 120 });
}

export async function askToStartStudy() {
  /** @type {Record<string, number>} */
  const folders = await call("folders", { patience: 120 });
  const option = (/** @type {[string, number]} */ [name, count]) =>
    new Option(`${name || "all"} (${counted(count, "recording")})`, name);
  byId("start-folder").replaceChildren(...Object.entries(folders).map(option));
  askToStart({ recording: "A study", like: { graph: "looks", params: {} } }, startStudy);
}

export function askToStart(/** @type {Wish} */ wish, begin = start) {
  byId("start").classList.toggle("of-a-study", begin === startStudy);
  const { recording, like, end, teachers, lessons } = wish;
  const usual = like?.graph ?? localStorage.getItem("graph") ?? "";
  byId("start-title").textContent = recording;
  inputById("start-graph").value = server.graphs.includes(usual) ? usual : "attention";
  inputById("start-from").value = String(like?.start || "");
  inputById("start-to").value = String(end ?? "");
  if (like) inputById("start-speed").value = String(like.speed || "");
  inputById("start-corrections").value = teachers ?? "none";
  byId("start-corrections-about").textContent = lessons ?? "";
  byId("start-fault").textContent = "";
  showParams(like?.params);
  byId("start-form").onsubmit = (event) => {
    event.preventDefault();
    if (ticket) return;
    const settings = JSON.stringify([
      recording,
      [...byId("start-fields").querySelectorAll("input, select")].map(
        (field) => /** @type {HTMLInputElement} */ (field).value,
      ),
    ]);
    setTicket(unanswered.settings === settings ? unanswered.ticket : newName());
    byId("start-fault").textContent = "";
    // A second Enter must not press Cancel.
    byId("start-progress").focus();
    const own = ticket;
    begin(wish).catch((error) => {
      unanswered = { settings: error instanceof Unreachable ? settings : "", ticket: own };
      if (ticket !== own) return;
      byId("start-fault").textContent = error.message;
      setTicket("");
    });
  };
  dialogById("start").showModal();
}

export function offerGraphs(/** @type {ServerInfo} */ info) {
  server = info;
  byId("start-graph").replaceChildren(...server.graphs.map((name) => new Option(name)));
  byId("start-graph").onchange = () => showParams();
  byId("start-cancel").onclick = () => dialogById("start").close();
  dialogById("start").onclose = () => {
    if (ticket) call(`openings/${ticket}`, { method: "DELETE" }).catch((error) => showFault("action", error));
    setTicket("");
  };
}
