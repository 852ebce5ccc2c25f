// Calls to the server.

export class Unreachable extends Error {
  constructor() {
    super("The server does not answer.");
  }
}

/** The server's messages are written to follow "error:". */
const asSentence = (/** @type {string} */ text) =>
  `${text.replace(/^[a-z]+ /, (word) => word[0].toUpperCase() + word.slice(1))}.`;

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
  // A server that has been restarted wants its token again.
  if (status === 401) location.reload();
  if (status >= 400) throw new Error(asSentence(new TextDecoder().decode(bytes)));
  return { status, bytes };
}

/** @type {(...given: Parameters<typeof request>) => Promise<any>} */
export const call = async (path, options) =>
  JSON.parse(new TextDecoder().decode((await request(path, options)).bytes));
