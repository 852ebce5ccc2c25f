// What every part of the page uses. Text from the server only ever becomes a text node, never markup.

import { server, Unreachable } from "./api.js";

/** @typedef {Record<string, string | number | boolean>} Attributes */

export const byId = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));
export const inputById = (/** @type {string} */ id) => /** @type {HTMLInputElement} */ (byId(id));
export const dialogById = (/** @type {string} */ id) => /** @type {HTMLDialogElement} */ (byId(id));

/**
 * @template {Element} T
 * @param {T} node
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  node.append(...children);
  return node;
}

/** @type {<K extends keyof HTMLElementTagNameMap>(tag: K, attributes: Attributes, ...children: (Node | string)[]) => HTMLElementTagNameMap[K]} */
export const element = (tag, attributes, ...children) =>
  filled(document.createElement(tag), attributes, children);

/** @type {(tag: string, attributes: Attributes, ...children: (Node | string)[]) => Element} */
export const shape = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @type {(onclick: () => unknown, attributes: Attributes, ...children: (Node | string)[]) => HTMLButtonElement} */
export const button = (onclick, attributes, ...children) =>
  Object.assign(element("button", { type: "button", ...attributes }, ...children), { onclick });

/** @type {WeakMap<Element, string>} */
const filledFrom = new WeakMap();

/**
 * Fills `node` anew if `data` is other than last time, so that nothing loses the focus without need.
 * @param {Element} node
 * @param {unknown} data
 * @param {() => (Node | string)[]} children
 */
export function fill(node, data, children) {
  const text = JSON.stringify(data);
  if (filledFrom.get(node) === text) return;
  filledFrom.set(node, text);
  const focusable = () => [...node.querySelectorAll("a, button")];
  const focused = focusable().indexOf(/** @type {Element} */ (document.activeElement));
  node.replaceChildren(...children());
  /** @type {HTMLElement | undefined} */ (focusable()[focused])?.focus({ preventScroll: true });
}

/** @type {WeakMap<Element, string>} */
const rowsFrom = new WeakMap();

/**
 * Gives `node` a row for each of `all`. A row whose data is as before stays as it is, with any focus.
 * @type {<T>(node: Element, all: T[], row: (one: T) => HTMLElement) => void}
 */
export const fillRows = (node, all, row) => {
  const old = new Map([...node.children].map((child) => [rowsFrom.get(child), child]));
  const rows = all.map((one) => {
    const text = JSON.stringify(one);
    const made = old.get(text) ?? row(one);
    old.delete(text);
    rowsFrom.set(made, text);
    return made;
  });
  const focused = [...node.children].findIndex((child) => child.contains(document.activeElement));
  for (const child of [...node.children]) if (!rows.includes(child)) child.remove();
  for (const [index, child] of rows.entries())
    if (node.children[index] !== child) node.insertBefore(child, node.children[index] ?? null);
  if (!node.contains(document.activeElement))
    /** @type {HTMLElement | null | undefined} */ (rows[focused]?.querySelector("a, button"))?.focus();
};

export const counted = (/** @type {number} */ count, /** @type {string} */ noun) =>
  `${count} ${noun}${count === 1 ? "" : "s"}`;

/** Whether this browser has signed in with a token that can do more than read. */
export const canWrite = () => !document.body.classList.contains("only-reads");

/** @type {(value: number, low: number, high: number) => number} */
export const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

/** As `M:SS` or `H:MM:SS`. */
export function clock(/** @type {number} */ seconds, decimals = 0) {
  const all = Number(Math.max(seconds, 0).toFixed(decimals));
  const [hours, minutes] = [Math.floor(all / 3600), Math.floor(all / 60) % 60];
  const rest = (all % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}

export const percent = (/** @type {number} */ share) => `${Math.round(100 * share)} %`;

const DATES = new Intl.DateTimeFormat([], { dateStyle: "medium", timeStyle: "short" });

export const date = (/** @type {number} */ seconds) => DATES.format(1000 * seconds);

export const newName = () => crypto.getRandomValues(new Uint32Array(3)).join("-");

const folded = (/** @type {string} */ text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

/** Whether `text` has every word of `search`, in any letter case and with any accents. */
export const matches = (/** @type {string} */ text, /** @type {string} */ search) =>
  folded(search)
    .split(/\s+/)
    .every((word) => folded(text).includes(word));

/**
 * How many of `sorted` come before the first that `isBefore` is false for.
 * @type {<T>(sorted: T[], isBefore: (item: T) => boolean) => number}
 */
export const countBefore = (sorted, isBefore) => {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (isBefore(sorted[middle])) low = middle + 1;
    else high = middle;
  }
  return low;
};

// In the order of the contract's `RunState` and `Outcome`.
const STATES = ["", "running", "paused", "ended"];
const OUTCOMES = ["", "completed", "stopped", "failed", "interrupted"];

export const stateOf = (/** @type {Run} */ run) => OUTCOMES[run.outcome] || STATES[run.state];
export const hasEnded = (/** @type {Run} */ run) => STATES[run.state] === "ended";

/** A run's span, speed and parameters. */
export const settingsOf = (/** @type {Run} */ run) =>
  [
    `${clock(run.start)} – ${clock(run.position)}`,
    run.live ? "live" : run.speed ? `${run.speed} ×` : "",
    ...Object.entries(run.params).map(([name, value]) => `${name} ${value}`),
  ].filter(Boolean);

/** @type {Map<string, string>} */
const faults = new Map();

/**
 * Shows what is wrong with `subject` until that is mended or dismissed.
 * @param {string} subject
 * @param {unknown} [fault] An error or a text. With none, all is well again.
 */
export function showFault(subject, fault) {
  if (fault instanceof Unreachable)
    server.addEventListener("answer", () => faults.get(subject) === fault.message && showFault(subject), {
      once: true,
    });
  if (fault) faults.set(subject, fault instanceof Error ? fault.message : String(fault));
  else faults.delete(subject);
  const line = (/** @type {[string, string]} */ [about, text]) =>
    element(
      "p",
      {},
      element("span", {}, text),
      button(() => showFault(about), {}, "Dismiss"),
    );
  fill(byId("faults"), [...faults], () => [...faults].map(line));
}

/** Does `work` for the user, and shows why if that fails. */
export const attempt = (/** @type {() => Promise<unknown>} */ work) =>
  work().then(
    () => showFault("action"),
    (error) => showFault("action", error),
  );

export const pause = (/** @type {number} */ seconds) =>
  new Promise((later) => setTimeout(later, 1000 * seconds));

/** Calls `fetch` again and again, for as long as the page is looked at. A slow one is called less often. */
export async function keepUp(
  /** @type {string} */ subject,
  /** @type {() => Promise<void>} */ fetch,
  /** @type {number} */ seconds,
) {
  for (let isFirst = true; ; isFirst = false) {
    const began = performance.now();
    if (isFirst || !document.hidden) {
      await fetch().then(
        () => showFault(subject),
        (error) => showFault(subject, error),
      );
    }
    await pause(Math.max(seconds, Math.min(60, (performance.now() - began) / 200)));
  }
}
