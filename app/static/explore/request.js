// Reading and changing a request by JSON pointer. A link may hold anything, so nothing is assumed.

import { isRecord } from "../json.js";

/** @import { Operator, Part, Request, Side } from "./types.js" */

export const SIDES = /** @type {const} */ (["inputs", "outputs"]);

/**
 * @param {Request} request
 * @param {string} pointer
 * @returns {any}
 */
export const valueAt = (request, pointer) =>
  pointer
    .split("/")
    .slice(1)
    .reduce((node, key) => node?.[key], request) ?? undefined;

/**
 * @param {unknown} node
 * @param {string[]} path
 * @param {unknown} value
 * @returns {any}
 */
const replaced = (node, [key, ...rest], value) => {
  if (key === undefined) return value;
  if (Array.isArray(node) && /^\d+$/.test(key)) {
    const items = node.map((item, index) =>
      index === Number(key) ? replaced(item, rest, value) : item,
    );
    return items.filter((item) => item !== undefined);
  }
  const before = isRecord(node) ? node : {};
  const after = Object.entries({ ...before, [key]: replaced(before[key], rest, value) });
  const kept = after.filter(([, member]) => member !== undefined);
  return kept.length ? Object.fromEntries(kept) : undefined;
};

/**
 * Gives a changed copy. `undefined` removes the member, and any object that this leaves empty.
 * @param {Request} request
 * @param {string} pointer
 * @param {unknown} value
 * @returns {Request}
 */
export const withValue = (request, pointer, value) =>
  replaced(request, pointer.split("/").slice(1), value) ?? {};

/**
 * @param {Request} request
 * @param {[string, unknown][]} changes
 */
export const withValues = (request, changes) =>
  changes.reduce((changed, [pointer, value]) => withValue(changed, pointer, value), request);

/**
 * The tensors that a request gives for a port: none, one, or the items of a list.
 * @param {Request} request
 * @param {Side} side
 * @param {string} name
 * @returns {{pointer: string, label: string, tensor: Record<string, any>}[]}
 */
export const tensorsOf = (request, side, name) => {
  const pointer = `/${side}/${name}`;
  const given = valueAt(request, pointer);
  if (!Array.isArray(given))
    return isRecord(given) ? [{ pointer, label: name, tensor: given }] : [];
  return given.map((item, index) => ({
    pointer: `${pointer}/${index}`,
    label: given.length > 1 ? `${name}[${index}]` : name,
    tensor: isRecord(item) ? item : {},
  }));
};

/**
 * @param {Operator} op
 * @param {Request} request
 */
export const allTensors = (op, request) =>
  SIDES.flatMap((side) => op[side].flatMap((port) => tensorsOf(request, side, port.name)));

/** @param {Request} request */
export const partName = ({ platform }) => {
  const name = isRecord(platform) ? platform.name : platform;
  return typeof name === "string" ? name : "";
};

/** @param {string} name */
const plainly = (name) => name.toLowerCase().replace(/^ascend/, "");

/**
 * @param {Part[]} parts
 * @param {Request} request
 */
export const partOf = (parts, request) =>
  parts.find((part) => plainly(part.name) === plainly(partName(request)));
