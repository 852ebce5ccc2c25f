// Decodes a camera's segments, and keeps the pictures of the last few.

import { tell } from "../run/state.js";

/** For each camera: the second that is shown, and one on either side. */
const MOST_KEPT = 3;
// A hardware decoder stops if its pictures are not given back.
/** @type {VideoDecoderConfig} */
const H264 = { codec: "avc1.42C028", hardwareAcceleration: "prefer-software", optimizeForLatency: true };

class Pictures {
  /** @type {VideoFrame[]} */
  all = [];
  fault = "";
  /** @type {VideoDecoder | undefined} */
  #decoder;

  constructor(/** @type {Segment} */ { frames = [], payload }) {
    if (!("VideoDecoder" in window)) {
      this.fault = isSecureContext
        ? "This browser cannot decode video; use a newer one."
        : "Browsers decode video only over HTTPS, or at localhost.";
      return;
    }
    const output = (/** @type {VideoFrame} */ picture) => {
      this.all[picture.timestamp] = picture;
      tell("media");
    };
    const error = (/** @type {Error} */ cause) => {
      this.fault = `This browser cannot decode the video: ${cause.message}`;
      tell("media");
    };
    const decoder = new VideoDecoder({ output, error });
    decoder.configure(H264);
    let start = 0;
    for (const [timestamp, { bytes }] of frames.entries()) {
      const data = new Uint8Array(payload, start, bytes);
      decoder.decode(new EncodedVideoChunk({ type: timestamp ? "delta" : "key", timestamp, data }));
      start += bytes;
    }
    // A failure has been told to `error`, unless it is that the decoder was closed.
    decoder.flush().catch(() => {});
    this.#decoder = decoder;
  }

  close() {
    if (this.#decoder?.state === "configured") this.#decoder.close();
    for (const picture of this.all) picture?.close();
  }
}

/** @type {Map<Segment, Pictures>[]} For each track. The one that was used last comes last. */
const kept = [];

/** The segment's pictures, as far as they have been decoded. */
export function picturesOf(/** @type {number} */ track, /** @type {Segment} */ segment) {
  kept[track] ??= new Map();
  const own = kept[track];
  const pictures = own.get(segment) ?? new Pictures(segment);
  own.delete(segment);
  own.set(segment, pictures);
  for (const [old, unused] of own) if (own.size > MOST_KEPT && own.delete(old)) unused.close();
  return pictures;
}

document.addEventListener("visibilitychange", () => {
  if (!document.hidden) return void tell("media");
  for (const own of kept.splice(0)) for (const pictures of own?.values() ?? []) pictures.close();
});
