// Loads thumbnails a few at a time, since each takes the server a while and a browser has few connections.

import { element } from "../common.js";
import { studyPath } from "./state.js";

const AT_ONCE = 2;

/** @type {[HTMLImageElement, string][]} */
const waiting = [];
let loading = 0;

function loadNext() {
  const next = loading < AT_ONCE && waiting.shift();
  if (!next) return;
  const [image, address] = next;
  if (!image.isConnected) return loadNext();
  loading++;
  image.src = address;
  image
    .decode()
    .catch(() => image.setAttribute("alt", "No picture"))
    .then(() => {
      loading--;
      loadNext();
    });
  loadNext();
}

export function thumbnail(/** @type {Tile} */ { recording, time }) {
  const image = element("img", { alt: "" });
  waiting.push([
    image,
    `/api/${studyPath(`thumbnail?${new URLSearchParams({ recording, time: String(time) })}`)}`,
  ]);
  // By then it is on the page.
  queueMicrotask(loadNext);
  return image;
}
