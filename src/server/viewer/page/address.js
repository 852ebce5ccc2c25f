// The address holds the run and the moment, as `#RUN&t=SECONDS`.

export function readAddress() {
  const [id, ...rest] = location.hash.slice(1).split("&");
  const time = Number.parseFloat(new URLSearchParams(rest.join("&")).get("t") ?? "");
  return { id, time: Number.isFinite(time) ? time : undefined };
}

/** The time is rounded up, so that it stays in its frame. */
export const addressOf = (/** @type {string} */ id, /** @type {number} */ time) =>
  `#${id}&t=${Math.ceil(time * 1e4) / 1e4}`;
