// Makes the study's report, and lists its files.

import { asSentence, insist } from "../api.js";
import { attempt, byId, element, fill, inputById } from "../common.js";
import { onChange, state, studyPath } from "./state.js";

const PAGE = "report/index.html";

async function makeReport() {
  const share = inputById("report-valid").value;
  const body = {
    by: inputById("report-by").value.trim() || null,
    leastValid: share ? Number(share) / 100 : null,
  };
  inputById("report-make").disabled = true;
  byId("report-said").textContent = "Making the report…";
  try {
    /** @type {string[]} */
    const said = await insist(studyPath("report"), { body, patience: 600 });
    byId("report-said").replaceChildren(...said.map((text) => element("p", {}, asSentence(text))));
  } catch (error) {
    byId("report-said").textContent = "";
    throw error;
  } finally {
    inputById("report-make").disabled = false;
  }
}

function showFiles() {
  const { files, labels } = state.study;
  const address = (/** @type {string} */ name) =>
    `/api/${studyPath(`files/${name.split("/").map(encodeURIComponent).join("/")}`)}`;
  const row = (/** @type {string} */ name) =>
    element("li", {}, element("a", { href: address(name), download: "" }, name.replace("report/", "")));
  const tables = files.filter((name) => name !== PAGE && !name.includes("figures/"));
  fill(byId("study-files"), tables, () => tables.map(row));
  Object.assign(byId("report-open"), { hidden: !files.includes(PAGE), href: address(PAGE) });
  byId("report-form").hidden = !labels;
}

export function openReport() {
  byId("report-form").onsubmit = (event) => {
    event.preventDefault();
    attempt(makeReport);
  };
  onChange(showFiles);
}
