// The address holds the run or the study, and the place in it, as in `#RUN&t=SECONDS`.

export function readAddress() {
  const [id, ...rest] = location.hash.slice(1).split("&");
  const fields = new URLSearchParams(rest.join("&"));
  const time = Number.parseFloat(fields.get("t") ?? "");
  return { id, fields, time: Number.isFinite(time) ? time : undefined };
}

/** The time is rounded up, so that it stays in its frame. */
export function addressOf(
  /** @type {string} */ id,
  /** @type {number | undefined} */ time,
  /** @type {Record<string, string>} */ more = {},
) {
  const moment = time === undefined ? [] : [["t", String(Math.ceil(time * 1e4) / 1e4)]];
  const fields = new URLSearchParams([...moment, ...Object.entries(more)]);
  return fields.size ? `#${id}&${fields}` : `#${id}`;
}
