// Plays the sound at any speed and at its own pitch: short overlapping pieces, each taken from the time that
// the picture will then have reached. At the speed 1 they add up to the sound itself.

import { tracksOf } from "../run/state.js";
import { segmentOf } from "./segments.js";

const RATE = 24000;
/** A piece begins every so many samples, and lasts twice as long. */
const HOP = 960;
const AHEAD = 0.15;
const FASTEST = 4;
const FADE = Float32Array.from({ length: 2 * HOP }, (_, at) => Math.sin((Math.PI * at) / (2 * HOP)) ** 2);

/** @type {AudioContext | undefined} */
let context;
/** @type {GainNode | undefined} */
let output;
/** Where the next piece begins, in samples: on the context's clock, and in the recording if it follows on. */
let [next, following] = [0, 0];

/** The value of one second of sound, at any rate, after `seconds`. It is 0 outside that second. */
function sampleOf(/** @type {Int16Array} */ heard, /** @type {number} */ seconds) {
  const place = seconds * heard.length;
  const before = heard[Math.floor(place)];
  return before === undefined ? 0 : before + ((heard[Math.ceil(place)] ?? before) - before) * (place % 1);
}

function piece(/** @type {AudioContext} */ context, /** @type {number} */ start) {
  const buffer = context.createBuffer(1, FADE.length, RATE);
  const samples = buffer.getChannelData(0);
  for (const track of tracksOf("sound")) {
    for (let second = Math.floor(start / RATE); second * RATE < start + FADE.length; second++) {
      const heard = new Int16Array(
        segmentOf(track, second, "if here").segment?.payload ?? new ArrayBuffer(0),
      );
      for (let at = 0; at < FADE.length; at++)
        samples[at] += (FADE[at] * sampleOf(heard, (start + at) / RATE - second)) / 32767;
    }
  }
  return new AudioBufferSourceNode(context, { buffer });
}

/** Keeps the sound going. The picture is now at `time`. */
export function playSound(/** @type {number} */ time, /** @type {number} */ speed) {
  if (speed > FASTEST || !tracksOf("sound").length || navigator.userActivation?.hasBeenActive === false)
    return stopSound();
  context ??= new AudioContext({ sampleRate: RATE });
  if (context.state === "suspended") context.resume();
  if (!output) {
    output = context.createGain();
    output.connect(context.destination);
  }
  const now = context.currentTime * RATE;
  for (next = Math.max(next, Math.ceil(now + HOP / 4)); next < now + AHEAD * RATE; next += HOP) {
    const due = Math.round(time * RATE + (next - now + (context.outputLatency ?? 0) * RATE) * speed);
    const start = speed === 1 && Math.abs(due - following) < HOP ? following : due;
    const source = piece(context, start);
    source.connect(output);
    source.start(next / RATE);
    following = start + HOP;
  }
}

export function stopSound() {
  output?.disconnect();
  [output, next] = [undefined, 0];
}
