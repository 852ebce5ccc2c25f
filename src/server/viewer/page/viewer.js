// Opens the run that the address names, or else the library. Another run gets a fresh page.

import { readAddress } from "./address.js";
import { call } from "./api.js";
import { byId, pause, showFault } from "./common.js";
import { openLibrary } from "./library/library.js";
import { offerGraphs } from "./library/start.js";
import { openRun } from "./run/view.js";
import { openStudy } from "./study/study.js";

async function open() {
  /** @type {ServerInfo} */
  const server = await call("server");
  const hasLibrary = server.graphs.length > 0;
  if (!hasLibrary && !readAddress().id) history.replaceState(null, "", `#${(await call("runs")).runs[0].id}`);
  const { id } = readAddress();
  addEventListener("hashchange", () => readAddress().id !== id && location.reload());
  byId("sign-out").hidden = !server.hasToken;
  document.body.classList.toggle("has-library", hasLibrary);
  document.body.classList.toggle("only-reads", !server.canWrite);
  offerGraphs(server);
  if (id.startsWith("study-")) openStudy(id);
  else if (id) openRun(id);
  else openLibrary();
}

for (;;) {
  try {
    await open();
    break;
  } catch (error) {
    showFault("opening", error);
    await pause(1);
  }
}
showFault("opening");
