// The form that starts a run, and shows its downloads.

import { addressOf } from "../address.js";
import { call } from "../api.js";
import { byId, dialogById, element, inputById, newName, pause, showFault } from "../common.js";

/**
 * @typedef {object} Wish
 * @property {string} recording
 * @property {Run} [like] The run whose settings are offered.
 * @property {number | null} [end]
 * @property {number} [time] Where to open the new run.
 * @property {Teachers} [teachers]
 * @property {string} [lessons] What it could learn from its own labels, in words.
 */

/** @type {ServerInfo} */
let server;
/** Names the run that is being opened. */
let ticket = "";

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

/** The seconds in a field that has `SECONDS` or `[H:]M:S`. */
function timeIn(/** @type {string} */ id) {
  const text = inputById(id).value.trim().replace(",", ".");
  if (!text) return undefined;
  if (!/^(\d+:){0,2}\d+(\.\d*)?$/.test(text))
    throw new Error(`"${text}" is no time. Write it as 90 or 1:30.`);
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
  await call("runs", { body: requestFor(wish) });
  localStorage.setItem("graph", inputById("start-graph").value);
  for (; ticket === own; await pause(0.2)) {
    const opening = await call(`openings/${own}`, { patience: 30 });
    if (opening.run && ticket === own) {
      location.hash = wish.time === undefined ? opening.run : addressOf(opening.run, wish.time);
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

export function askToStart(/** @type {Wish} */ wish) {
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
    setTicket(newName());
    byId("start-fault").textContent = "";
    byId("start-cancel").focus();
    const own = ticket;
    start(wish).catch((error) => {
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
