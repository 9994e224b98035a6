// Making elements. A string becomes a text node or an attribute's value, never markup.

/** @import { Content } from "./types.js" */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} Attributes */

/** @param {Content[]} content */
const nodesOf = (content) => content.flat(2).flatMap((child) => (child ? [child] : []));

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes | string} attributes A string is the class, and a function is a listener.
 * @param {Content[]} content
 */
const filled = (element, attributes, content) => {
  const named = typeof attributes === "string" ? { class: attributes || undefined } : attributes;
  for (const [name, value] of Object.entries(named)) {
    if (typeof value === "function") element.addEventListener(name.replace(/^on/, ""), value);
    else if (value !== undefined && value !== false) element.setAttribute(name, String(value));
  }
  for (const node of nodesOf(content)) element.append(node);
  return element;
};

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes | string} attributes
 * @param {Content[]} content
 */
export const h = (tag, attributes = "", ...content) =>
  filled(document.createElement(tag), attributes, content);

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {Content[]} content
 */
export const svg = (tag, attributes, ...content) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, content);

/**
 * @template {HTMLElement} E
 * @param {string} id
 * @param {new () => E} kind
 */
export const byId = (id, kind) => {
  const element = document.getElementById(id);
  if (element instanceof kind) return element;
  throw new TypeError(`The page has no ${kind.name} with the id ${id}`);
};

/**
 * Replaces a region's content, and gives the focus back to the element of the same id.
 * @param {Element} region
 * @param {Content[]} content
 */
export const redraw = (region, ...content) => {
  const focused = region.contains(document.activeElement) && document.activeElement?.id;
  region.replaceChildren(...nodesOf(content));
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
};

/**
 * A folded part, which stays open if the one that it replaces is.
 * @param {string} id
 * @param {Content} title
 * @param {Content[]} content
 */
export const fold = (id, title, ...content) => {
  const open = document.getElementById(id)?.parentElement?.hasAttribute("open");
  return h("details", { open }, h("summary", { id }, title), ...content);
};

/**
 * @param {Content} title
 * @param {Content[]} content
 */
export const section = (title, ...content) => h("section", "block", h("h2", "", title), ...content);

/**
 * @param {Record<string, string>} columns Each column's class, by its heading.
 * @param {Content[][]} rows
 * @param {(index: number) => string} rowClass
 */
export const table = (columns, rows, rowClass = () => "") => {
  const [titles, classes] = [Object.keys(columns), Object.values(columns)];
  const head = titles.map((title, at) => h("th", { class: classes[at], scope: "col" }, title));
  const body = rows.map((cells, index) =>
    h(
      "tr",
      rowClass(index),
      cells.map((cell, at) => h("td", { class: classes[at], "data-title": titles[at] }, cell)),
    ),
  );
  return h(
    "div",
    "scrolls",
    h("table", "", h("thead", "", h("tr", "", head)), h("tbody", "", body)),
  );
};

/**
 * @param {string} id
 * @param {string} text
 * @param {() => unknown} onclick
 * @param {Attributes} more
 */
export const button = (id, text, onclick, more = {}) =>
  h("button", { id, type: "button", onclick, ...more }, text);
