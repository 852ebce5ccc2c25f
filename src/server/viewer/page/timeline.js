// Freezes, speech, captions and lost gaze along the recording. CSS places each mark from its times.

import { byId, clock, element, hasEnded } from "./common.js";

const STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600];
const KEYS = { ArrowLeft: -1, ArrowRight: 1, PageDown: -10, PageUp: 10 };

export class Timeline {
  #start = 0;
  #length = 1;
  #last = 0;
  #time = 0;
  #node = byId("timeline");

  constructor(onSeek) {
    for (const lane of this.#node.querySelectorAll(".lane")) lane.replaceChildren();
    const seek = (time) => onSeek(Math.min(Math.max(time, this.#start), this.#last));
    this.#node.onclick = ({ clientX }) => {
      const box = this.#node.getBoundingClientRect();
      seek(this.#start + (this.#length * (clientX - box.left)) / box.width);
    };
    this.#node.onkeydown = (event) => {
      if (!(event.key in KEYS)) return;
      event.preventDefault();
      seek(this.#time + KEYS[event.key]);
    };
  }

  add(lane, { start, end, text, kind }) {
    const title = `${clock(start, 1)} ${text ?? kind}`;
    byId(lane).append(element("span", { title, "--at": start, "--for": end - start }));
  }

  update(run) {
    [this.#start, this.#last] = [run.start, run.position];
    const covered = Math.max(run.position - run.start, 0.1);
    // While the run goes on, the scale grows in steps, so that marks hold still.
    this.#length = hasEnded(run) ? covered : 30 * 2 ** Math.max(0, Math.ceil(Math.log2(covered / 30)));
    this.#node.style.setProperty("--start", this.#start);
    this.#node.style.setProperty("--length", this.#length);
    this.#node.setAttribute("aria-valuemin", this.#start);
    this.#node.setAttribute("aria-valuemax", this.#last);
    const step = STEPS.find((step) => this.#length / step <= 12) ?? Math.ceil(this.#length / 12);
    const ticks = [];
    for (let at = Math.ceil(this.#start / step) * step; at < this.#start + 0.97 * this.#length; at += step) {
      ticks.push(element("span", { "--at": at }, clock(at)));
    }
    byId("ticks").replaceChildren(...ticks);
  }

  show(time) {
    this.#time = time;
    byId("playhead").style.setProperty("--at", time);
    this.#node.setAttribute("aria-valuenow", time);
  }
}
