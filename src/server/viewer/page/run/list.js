// A list of items in order of time, of which only the rows around one are on the page.

import { button, countBefore, element } from "../common.js";
import { player } from "../media/player.js";
import { choose, chosenNow, current } from "./selection.js";
import { redrawOn } from "./state.js";
import { streams } from "./streams.js";

const ROWS = 120;

export class ItemList {
  /** @type {Item[]} */
  #items = [];
  #first = 0;
  /** @type {Map<Item, HTMLElement>} */
  #rows = new Map();
  /** @type {Item | undefined} */
  #now;
  /** Whether a mouse has moved over it. One that merely lies where the page opens does not count. */
  #hasPointer = false;

  /**
   * @param {HTMLElement} node It gets the rows, inside something that scrolls.
   * @param {(item: Item) => HTMLElement} makeRow
   */
  constructor(node, makeRow) {
    this.node = node;
    this.makeRow = makeRow;
    this.follow = redrawOn(["time", "selection"], () => this.#follow());
    node.onpointermove = node.onpointerleave = ({ type, pointerType, movementX, movementY }) => {
      if (type === "pointerleave" || movementX || movementY)
        this.#hasPointer = type === "pointermove" && pointerType === "mouse";
    };
    // The row is chosen on the press, since new results may replace it before the release.
    node.onmousedown = ({ target }) =>
      choose([...this.#rows].find(([, row]) => row.contains(/** @type {Node} */ (target)))?.[0]);
  }

  show(/** @type {Item[]} */ items) {
    // Earlier items may have come, which move the marked one.
    if (
      this.#items[0] !== items[0] ||
      !this.#now ||
      this.#items.indexOf(this.#now) !== items.indexOf(this.#now)
    )
      this.#now = undefined;
    this.#items = items;
    this.#fill(this.#first);
    this.follow();
  }

  /** Goes to the next item or the one before, which is how a search is followed by keyboard. */
  step(/** @type {1 | -1} */ step) {
    const isOnIt = this.#now && this.#now.start <= player.wanted && player.wanted <= this.#now.end;
    const index = this.#now ? this.#items.indexOf(this.#now) + (step < 0 && !isOnIt ? 0 : step) : 0;
    choose(this.#items.at(index % this.#items.length));
  }

  #fill(/** @type {number} */ first) {
    this.#first = Math.max(0, Math.min(first, this.#items.length - ROWS));
    this.#rows = new Map(
      this.#items.slice(this.#first, this.#first + ROWS).map((item) => [item, this.makeRow(item)]),
    );
    const isTable = this.node instanceof HTMLTableSectionElement;
    const more = (/** @type {number} */ count, /** @type {string} */ text, /** @type {number} */ step) => {
      const turn = button(() => this.#turn(step), {}, `${count} ${text}`);
      return count > 0
        ? [
            element(
              isTable ? "tr" : "li",
              { class: "more" },
              isTable ? element("td", { colspan: 99 }, turn) : turn,
            ),
          ]
        : [];
    };
    this.node.replaceChildren(
      ...more(this.#first, "earlier", -1),
      ...this.#rows.values(),
      ...more(this.#items.length - this.#first - ROWS, "later", 1),
    );
    if (this.#now) this.#rows.get(this.#now)?.setAttribute("aria-current", "true");
  }

  #turn(/** @type {number} */ step) {
    const edge = [...this.#rows.keys()].at(step < 0 ? 0 : -1);
    this.#fill(this.#first + step * (ROWS - 1));
    if (edge) this.#rows.get(edge)?.scrollIntoView({ block: step < 0 ? "end" : "start" });
  }

  /** Marks the item of the present time, and scrolls to it unless that would move the list under the pointer. */
  #follow() {
    if (!this.node.checkVisibility()) return;
    const begun = countBefore(this.#items, (item) => item.start <= player.wanted);
    const last = this.#items[begun - 1];
    const own = last && current(streams.get(last.stream));
    const now = [chosenNow(), own].find((item) => item && this.#items.lastIndexOf(item, begun) >= 0) ?? last;
    if (now === this.#now) return;
    if (this.#now) this.#rows.get(this.#now)?.removeAttribute("aria-current");
    this.#now = now;
    const isStill = this.#hasPointer;
    if (now && !isStill && !this.#rows.has(now)) this.#fill(begun - ROWS / 2);
    const row = now && this.#rows.get(now);
    row?.setAttribute("aria-current", "true");
    if (row && !isStill) this.#reveal(row);
  }

  /** It scrolls the list alone. On a tablet, `scrollIntoView` would also scroll the picture away. */
  #reveal(/** @type {HTMLElement} */ row) {
    const list = /** @type {HTMLElement} */ (row.closest(".scrolls"));
    const [own, outer] = [row.getBoundingClientRect(), list.getBoundingClientRect()];
    // A table's head stays over its first row.
    const above = own.top - outer.top - (list.querySelector("thead")?.offsetHeight ?? 0);
    list.scrollTop += Math.min(above, Math.max(own.bottom - outer.bottom, 0));
  }
}
