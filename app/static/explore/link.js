// The state as an address. People keep links, so a name here never changes its meaning.
// All of it is in the fragment, which a browser does not send: no shape reaches a log.

import { isRecord, parseExactly, writeExactly } from "../json.js";

/** @import { State } from "./types.js" */

const DEFAULTS = { op: "RmsNorm", view: "tiling" };
const TEXTS = /** @type {const} */ (["op", "view", "vary", "from", "to", "step", "part"]);
const OBJECTS = /** @type {const} */ (["request", "versus"]);

/** @param {string} text */
const escaped = (text) =>
  new URLSearchParams({ "": text })
    .toString()
    .slice(1)
    .replace(/%(2C|2F|3A)/g, decodeURIComponent);

/** @param {State} state */
export const linkTo = (state) => {
  const pairs = [...TEXTS, ...OBJECTS].flatMap((name) => {
    const value = state[name];
    if (value === undefined || (name === "view" && value === DEFAULTS.view)) return [];
    return `${name}=${escaped(typeof value === "string" ? value : writeExactly(value))}`;
  });
  return `#${pairs.join("&")}`;
};

/**
 * @param {string} fragment
 * @returns {State}
 * @throws {SyntaxError} if the link has been cut short or changed.
 */
export const readLink = (fragment) => {
  const given = new URLSearchParams(fragment.slice(1));
  /** @type {State} */
  const state = { ...DEFAULTS };
  for (const name of TEXTS) {
    const text = given.get(name);
    if (text !== null) state[name] = text;
  }
  for (const name of OBJECTS) {
    const text = given.get(name);
    if (text !== null) state[name] = readObject(text);
  }
  return state;
};

/** @param {string} text */
export const readObject = (text) => {
  const value = parseExactly(text);
  if (isRecord(value)) return value;
  throw new SyntaxError("An object is expected, in braces");
};
