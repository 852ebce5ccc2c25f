// Calls to the server.

export class Unreachable extends Error {
  constructor() {
    super("The server does not answer.");
  }
}

/** @type {[RegExp, string][]} The server's messages speak of the command line, and the page of its own controls. */
const WORDING = [
  [/^\s*(\d+\s*)?[┌│╭╰├·=].*$/gm, ""],
  [/^(error|help): /gm, ""],
  [/bad `(\w+)` in node `[^`]+`/g, "$1"],
  [/^node `[^`]+`: /, ""],
  [
    /; give --\w+ FILE, or set `optional: true` to run without/g,
    "; put its file into the recording's folder",
  ],
  [/with `run --\w+`, or with/g, "with"],
  [/; List\w+ has the names/g, "; it may have been moved or renamed"],
  [/--from/g, "From"],
  [/`start` and `end` must be seconds from 0, with `end` the later/, "To must be later than From"],
  [/, or raise --max-runs|; give each a folder of its own in it, or use `scanpath run` for one/g, ""],
  [/; give --set (\w+)=VALUE/g, "; fill in $1"],
  [/run the batch again/g, "choose Run again"],
  [/\s*\n\s*/g, "; "],
];

/** A message of the server's, as a sentence for the page. */
export function asSentence(/** @type {string} */ text) {
  const plain = WORDING.reduce((sofar, [pattern, instead]) => sofar.replace(pattern, instead), text.trim());
  return `${plain.replace(/^[a-z]+ /, (word) => word[0].toUpperCase() + word.slice(1)).replace(/[.; ]+$/, "")}.`;
}

/** It has the event `answer` whenever the server has answered. */
export const server = new EventTarget();

/**
 * @param {string} path
 * @param {{ body?: unknown, method?: string, patience?: number }} options `patience` is in seconds.
 */
export async function request(path, { body, method = body ? "POST" : "GET", patience = 5 } = {}) {
  const options = {
    method,
    headers: { "content-type": "application/json" },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(1000 * patience),
  };
  const { status, bytes } = await fetch(`/api/${path}`, options)
    .then(async (response) => ({ status: response.status, bytes: await response.arrayBuffer() }))
    .catch(() => Promise.reject(new Unreachable()));
  server.dispatchEvent(new Event("answer"));
  // A server that has been restarted wants its token again.
  if (status === 401) location.reload();
  if (status >= 400) throw new Error(asSentence(new TextDecoder().decode(bytes)));
  return { status, bytes };
}

/** @type {(...given: Parameters<typeof request>) => Promise<any>} */
export const call = async (path, options) =>
  JSON.parse(new TextDecoder().decode((await request(path, options)).bytes));

/**
 * The same for a call that does no harm if it arrives twice. It is sent again if it gets no answer.
 * @type {typeof call}
 */
export async function insist(path, options) {
  for (let tries = 1; ; tries++) {
    try {
      return await call(path, options);
    } catch (error) {
      if (!(error instanceof Unreachable) || tries === 4) throw error;
      await new Promise((later) => setTimeout(later, 300 * tries));
    }
  }
}
