// Shows the run's own frames as they pass, or reads the recording again from any time.

import { byId, clock, hasEnded, runPath } from "./common.js";

export class Player {
  time = 0;
  #mode;
  #run;
  #pictures;
  #onTime;

  constructor(onTime) {
    this.#onTime = onTime;
    byId("picture").hidden = true;
    byId("play").onclick = () => this.#open(this.#mode === "still" ? "playing" : "still");
    byId("follow").onclick = () => this.#open("following");
    byId("heat").onchange = byId("trail").onchange = () => this.#open(this.#mode);
  }

  update(run) {
    const isFirst = !this.#run;
    this.#run = run;
    byId("follow").hidden = hasEnded(run);
    byId("play").hidden = run.live;
    if (isFirst) {
      this.time = hasEnded(run) ? run.start : run.position;
      this.#open(hasEnded(run) ? "still" : "following");
    }
  }

  seek(time) {
    if (this.#run.live) return;
    this.#show(Math.max(time, 0));
    this.#open(this.#mode === "playing" ? "playing" : "still");
  }

  close() {
    this.#pictures?.close();
  }

  #show(time) {
    this.time = time;
    byId("clock").value = clock(time, 2);
    this.#onTime(time);
  }

  #enter(mode) {
    this.close();
    this.#mode = mode;
    byId("play").textContent = mode === "still" ? "Play" : "Hold";
    byId("follow").setAttribute("aria-pressed", mode === "following");
  }

  #open(mode) {
    this.#enter(mode);
    const query = new URLSearchParams({
      play: mode !== "still",
      heat: byId("heat").checked,
      trail: byId("trail").checked,
    });
    if (mode !== "following") query.set("from", this.time);
    byId("notice").textContent = byId("picture").hidden ? "Waiting for a frame…" : "";
    this.#pictures = new EventSource(`/api/${runPath(this.#run.id, "pictures")}?${query}`);
    this.#pictures.onmessage = ({ data }) => {
      const { time, frame, jpeg } = JSON.parse(data);
      Object.assign(byId("picture"), { src: `data:image/jpeg;base64,${jpeg}`, hidden: false }).dataset.frame =
        frame;
      byId("notice").textContent = "";
      this.#show(time);
    };
    this.#pictures.onerror = () => mode === "following" || this.#enter("still");
    this.#pictures.addEventListener("done", ({ data }) => {
      // A run can end before the first of its frames gets here.
      if (mode === "following" && byId("picture").hidden) return this.#open("still");
      byId("notice").textContent = JSON.parse(data) ?? "";
      this.#enter("still");
    });
  }
}
