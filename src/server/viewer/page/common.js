// What every part of the page uses. Text from the server only ever becomes a text node, never markup.

export const byId = (id) => document.getElementById(id);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("--")) node.style.setProperty(name, value);
    else node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}

export const element = (tag, attributes, ...children) =>
  filled(document.createElement(tag), attributes, children);

export const shape = (tag, attributes, ...children) =>
  filled(document.createElementNS(byId("graph").namespaceURI, tag), attributes, children);

export function clock(seconds, decimals = 0) {
  const rounded = Number(Math.max(seconds, 0).toFixed(decimals));
  return `${Math.floor(rounded / 60)}:${(rounded % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0")}`;
}

// In the order of the contract's `RunState` and `Outcome`.
const STATES = ["", "running", "paused", "ended"];
const OUTCOMES = ["", "completed", "stopped", "failed", "interrupted"];

export const stateOf = (run) => OUTCOMES[run.outcome] || STATES[run.state];
export const hasEnded = (run) => STATES[run.state] === "ended";

export function showFault(message) {
  byId("fault").textContent = message ?? "";
  byId("fault").hidden = !message;
}

export async function call(path, body) {
  const options = body && {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(body),
  };
  const response = await fetch(`/api/${path}`, options);
  // A server that has been restarted wants its token again.
  if (response.status === 401) location.reload();
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

export const runPath = (id, rest) => `runs/${encodeURIComponent(id)}/${rest}`;
