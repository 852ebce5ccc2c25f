// The tabs beside the picture, and the panels of corrections and of files.

import { request } from "../api.js";
import { attempt, button, byId, clock, element, fill, inputById } from "../common.js";
import { seek } from "../media/player.js";
import { correct, correctionsOf, gazeKey, gazePlace, latestId, nudgeGaze } from "./corrections.js";
import { unfold } from "./layout.js";
import { redrawOn, runPath, state, tell, tracksOf } from "./state.js";

/** The most corrections of labels and captions that are listed. The text panel has them all. */
const LISTED = 100;

export function showTab(/** @type {string} */ name) {
  unfold("side");
  for (const tab of byId("tabs").children) {
    const isIt = tab.id === `tab-${name}`;
    tab.ariaSelected = String(isIt);
    byId(tab.id.replace("tab", "panel")).hidden = !isIt;
  }
  byId("search").hidden = !["text", "records", "notices"].includes(name);
  tell("results");
}

/**
 * What a run that learns from the corrected labels would be taught, in words, and whether a new run should.
 * @returns {{ lessons: string, teachers: Teachers }}
 */
export function teaching() {
  const given = correctionsOf("label").filter(({ value }) => value.label);
  const labels = Map.groupBy(given, ({ value }) => value.label);
  const usual = state.about.teachers ?? "none";
  if (!labels.size || !state.about.hasLabelNode) return { lessons: "", teachers: usual };
  const counted = [...labels].map(([label, { length }]) => `${label} (${length})`).join(", ");
  const unconfirmed = (state.about.choices ?? []).filter((choice) => !labels.has(choice));
  if (unconfirmed.length) {
    const lessons = `Examples: ${counted}. To learn them, first confirm a few of ${unconfirmed.join(", ")}, which would else be given no more.`;
    return { lessons, teachers: usual };
  }
  const lessons = `Examples: ${counted}. Only these labels will be given, so confirm a few of each.`;
  return { lessons, teachers: usual === "all" ? "all" : "own" };
}

/** A link would take a refusal for the file. */
async function download(/** @type {string} */ name, /** @type {boolean} */ all) {
  const { bytes } = await request(runPath(`corrections/${name}?all=${all}`), { patience: 60 });
  const href = URL.createObjectURL(new Blob([bytes]));
  element("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}

function showCorrections() {
  const [labels, captions, areas] = [correctionsOf("label"), correctionsOf("caption"), correctionsOf("area")];
  const [regions, gaze] = [correctionsOf("region"), correctionsOf("gaze")];
  /** @type {{ key: string, text: string, time?: number }[]} */
  const rows = [
    ...gaze.map(({ key }) => ({ key, text: "the gaze's place" })),
    ...regions.map(({ key, value }) => ({
      key,
      text: `redact ${value.size.join(" × ")} at ${value.at.join(", ")}`,
    })),
    ...areas.map(({ key, value }) => ({ key, text: `area ${value.name}` })),
    ...labels
      .slice(-LISTED)
      .map(({ key, value }) => ({ key, time: value.time, text: value.label || "no label" })),
    ...captions.slice(-LISTED).map(({ key, value }) => ({
      key,
      time: (value.start + value.end) / 2,
      text: `${value.class} ${value.text}`,
    })),
  ];
  const row = (/** @type {(typeof rows)[0]} */ { key, text, time }) =>
    element(
      "li",
      {},
      time === undefined
        ? element("span", {}, text)
        : button(() => seek(time), { class: "quiet" }, `${clock(time, 1)} ${text}`),
      button(() => correct(key, () => null), { class: "quiet", "aria-label": `Remove ${text}` }, "Remove"),
    );
  fill(byId("corrections"), rows, () => rows.map(row));

  /** @type {[string, string, boolean][]} */
  const files = [
    [
      "examples.csv",
      "labels, for examples; save it in the recordings folder",
      labels.some(({ value }) => value.label),
    ],
    ["labels.csv", "captions and classes, for dataset build --labels", captions.length > 0],
    ["areas.yaml", "for areas", areas.length > 0],
    [
      "recording.yaml",
      "the recording's own, with the gaze's place and the regions",
      regions.length + gaze.length > 0,
    ],
  ];
  const offer = (/** @type {(typeof files)[0]} */ [name, about, hasAny]) => {
    const own = Object.assign(
      button(() => attempt(() => download(name, false)), {}, name),
      { disabled: !hasAny },
    );
    const all = button(
      () => attempt(() => download(name, true)),
      { class: "quiet", "aria-label": `${name} of all recordings` },
      "of all recordings",
    );
    return element("li", {}, own, name.endsWith(".csv") ? all : "", element("small", {}, about));
  };
  fill(byId("correction-files"), files, () => files.map(offer));

  const { offset, shift } = gazePlace(tracksOf("camera")[0]);
  for (const [id, value] of Object.entries({
    offset: offset === null ? null : 1000 * offset,
    x: shift?.[0],
    y: shift?.[1],
  })) {
    const field = inputById(`gaze-${id}`);
    field.disabled = typeof value !== "number";
    if (field !== document.activeElement)
      field.value = typeof value === "number" ? String(Number(value.toFixed(3))) : "";
  }
}

function showFiles() {
  const row = (/** @type {[string, number]} */ [name, bytes]) =>
    element(
      "li",
      {},
      element("a", { href: `/api/${runPath(`files/${encodeURIComponent(name)}`)}`, download: name }, name),
      element("small", {}, bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`),
    );
  const { files, withheld = [] } = state.about;
  const why = "It shows what is now hidden. Run again for a new one.";
  const lacking = (/** @type {string} */ name) =>
    element("li", {}, element("span", {}, name), element("small", {}, why));
  fill(byId("files"), [files, withheld], () => [...Object.entries(files).map(row), ...withheld.map(lacking)]);
}

export function openPanels() {
  for (const tab of byId("tabs").querySelectorAll("button"))
    tab.onclick = () => showTab(tab.id.replace("tab-", ""));
  byId("tab-corrections").hidden = !state.about.canCorrect;
  const [camera] = tracksOf("camera");
  const typed = (/** @type {string} */ id) => Number(inputById(`gaze-${id}`).value);
  // The fields are not renewed while they have the focus, so what is typed replaces what they then showed.
  let shown = 0;
  const nudge = (/** @type {number} */ seconds, /** @type {Pair} */ pixels) => {
    nudgeGaze(camera, seconds, pixels, shown);
    shown = latestId(gazeKey(camera));
  };
  for (const id of ["gaze-offset", "gaze-x", "gaze-y"]) {
    byId(id).onfocus = () => {
      shown = latestId(gazeKey(camera));
    };
  }
  byId("gaze-offset").onchange = () =>
    nudge(typed("offset") / 1000 - (gazePlace(camera).offset ?? 0), [0, 0]);
  byId("gaze-x").onchange = byId("gaze-y").onchange = () => {
    const [x, y] = gazePlace(camera).shift ?? [0, 0];
    nudge(0, [typed("x") - x, typed("y") - y]);
  };
  redrawOn(["results"], () => {
    showCorrections();
    showFiles();
  });
}
