// Choosing an operator, by name or by subject.

import { bare, rankerFor } from "../ranking.js";
import { byId, h, redraw } from "./dom.js";
import { linkTo } from "./link.js";
import { loadHeadlines, loadOperator, pause } from "./service.js";
import { reporting } from "./toast.js";

/** @import { Headline } from "./types.js" */

const ASKING_PAUSE_MS = 300;
const MOVES = new Map([
  ["ArrowDown", 1],
  ["ArrowUp", -1],
]);
const dialog = byId("picker", HTMLDialogElement);
const search = byId("search", HTMLInputElement);
const found = byId("found", HTMLElement);

/** @type {Headline[]} */
let headlines = [];
/** @type {HTMLElement[]} */
let entries = [];
let active = 0;

/** @param {Headline} op */
const entry = ({ name, summary, group, families }) => {
  const href = linkTo({ op: name, view: "tiling" });
  return h(
    "a",
    { id: `op-${name}`, role: "option", href, tabindex: -1, onclick: () => dialog.close() },
    h("span", "name", h("strong", "", name), " ", h("span", "meaning", group)),
    h(
      "span",
      "chips",
      families.map((family) => h("span", "chip", family.replace(/^Ascend/, ""))),
    ),
    h("span", "summary", summary),
  );
};

/** @param {number} index */
const activate = (index) => {
  entries[active]?.removeAttribute("aria-selected");
  active = Math.max(0, Math.min(index, entries.length - 1));
  entries[active]?.setAttribute("aria-selected", "true");
  entries[active]?.scrollIntoView({ block: "nearest" });
  search.setAttribute("aria-activedescendant", entries[active]?.id ?? "");
};

/**
 * The service knows CANN's other operators, and why each is not covered.
 * @param {string} phrase
 */
const nothingFound = (phrase) => {
  const note = h("div", "empty", `No covered operator matches “${phrase}”.`);
  if (!/^[\w-]+$/.test(phrase)) return note;
  pause(ASKING_PAUSE_MS)
    .then(async () => note.isConnected && (await loadOperator(bare(phrase))))
    .catch(({ faults }) => note.append(h("p", "", faults?.[0].message)));
  return note;
};

const list = () => {
  const rank = rankerFor(search.value);
  entries = headlines
    .map((op) => ({ op, place: rank(op.name, op.group, op.summary, ...op.families) }))
    .filter(({ place }) => place >= 0)
    .sort((one, other) => one.place - other.place)
    .map(({ op }) => entry(op));
  if (!headlines.length) redraw(found, h("p", "empty", "Loading…"));
  else redraw(found, entries.length ? entries : nothingFound(search.value.trim()));
  activate(0);
};

const open = reporting(async () => {
  search.value = "";
  dialog.showModal();
  list();
  headlines = await loadHeadlines().catch((error) => {
    dialog.close();
    throw error;
  });
  list();
});

/** @param {KeyboardEvent} event */
const steer = (event) => {
  if (event.isComposing) return;
  const move = MOVES.get(event.key);
  if (move) activate(active + move);
  else if (event.key === "Enter") entries[active]?.click();
  else if (event.key === "Escape") dialog.close();
  else return;
  event.preventDefault();
};

export const startPicker = () => {
  byId("choose", HTMLButtonElement).addEventListener("click", open);
  search.addEventListener("input", list);
  search.addEventListener("keydown", steer);
  dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());
  addEventListener("keydown", (event) => {
    if (
      event.key !== "/" ||
      document.querySelector("dialog[open], main :is(input, textarea):focus")
    )
      return;
    event.preventDefault();
    open();
  });
};
