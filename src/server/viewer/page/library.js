// The lists of recordings and runs.

import { byId, call, element, showFault, stateOf } from "./common.js";

async function start(button, recording) {
  button.disabled = true;
  try {
    const run = await call("runs", {
      recording,
      graph: byId("graph-name").value,
      speed: Number(byId("speed").value),
    });
    location.hash = run.id;
  } catch (error) {
    showFault(error.message);
  }
  button.disabled = false;
}

export async function showRecordings() {
  const library = await call("library");
  if (!library) return;
  byId("library").hidden = false;
  byId("graph-name").replaceChildren(
    ...library.graphs.map((name) => new Option(name, name, false, name === "ultrasound")),
  );
  const rows = library.recordings.map(({ name, streams }) => {
    const button = element("button", {}, name, element("small", {}, streams.join(", ")));
    button.onclick = () => start(button, name);
    return element("li", {}, button);
  });
  byId("recordings").replaceChildren(
    ...(rows.length ? rows : [element("li", {}, element("small", {}, "The folder has none."))]),
  );
}

let shown = "";

export async function showRuns() {
  const runs = await call("runs");
  const summary = JSON.stringify([location.hash, runs.map((run) => [run.id, stateOf(run)])]);
  if (summary === shown) return runs;
  shown = summary;
  const row = (run) => {
    const time = new Date(1000 * run.started_at).toLocaleString([], {
      dateStyle: "short",
      timeStyle: "short",
    });
    const about = element("small", { title: time }, `${run.graph} · ${stateOf(run)}`);
    const link = { href: `#${run.id}`, "aria-current": location.hash === `#${run.id}` };
    return element("li", {}, element("a", link, run.recording || run.id, about));
  };
  byId("runs").replaceChildren(...runs.map(row));
  return runs;
}
