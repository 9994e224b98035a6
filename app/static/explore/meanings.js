// A tiling's key and members, joined with what the operator's description says they mean.

import { isRecord } from "../json.js";
import { fold, h } from "./dom.js";
import { asText, runsOf } from "./words.js";

/** @import { Operator, Scene, Tiling } from "./types.js" */
/** @typedef {{name: string, value: string, meaning?: string, type?: string, offset?: number}} Entry */

const SHORTEST_RUN = 4;
const SHOWN_CHARACTERS = 40;

/** @param {Tiling} tiling */
export const byteCount = (tiling) => atob(tiling.tiling_data).length;

/**
 * @param {Scene} scene
 * @param {string} part
 */
const familyOf = ({ parts }, part) => parts.find(({ name }) => name === part)?.family ?? "";

/**
 * @param {Operator} op
 * @param {string} family
 */
const keyTables = (op, family) =>
  op.tilers.find((tiler) => tiler.families.includes(family))?.key_tables ?? [];

/**
 * @param {Scene} scene
 * @param {Tiling} tiling
 * @returns {{meaning: string | undefined, fields: Entry[]}}
 */
export const keyOf = (scene, { platform, struct, tiling_key, key_fields }) => {
  const tables = keyTables(scene.op, familyOf(scene, platform.name)).filter(
    (each) => !struct || each.structs.includes(struct),
  );
  const described = tables.flatMap((each) => each.key_fields);
  return {
    meaning: tables
      .flatMap((each) => each.keys)
      .find(({ key }) => String(key) === String(tiling_key))?.meaning,
    fields: Object.entries(key_fields).map(([name, value]) => ({
      name,
      value: asText(value),
      meaning: described.find((field) => field.name === name)?.meaning,
    })),
  };
};

/**
 * Gives "3, 7, 0 ×62" for an array.
 * @param {unknown} value
 */
const compact = (value) =>
  runsOf([value].flat(Infinity).map(asText), (text) => text)
    .flatMap((run) => (run.length < SHORTEST_RUN ? run : `${run[0]} ×${run.length}`))
    .join(", ");

/**
 * Lists what decoded data holds, each under its C name. An array of numbers is one entry.
 * @param {unknown} value
 * @returns {Entry[]}
 */
export const leavesOf = (value, name = "") => {
  if (isRecord(value)) {
    return Object.entries(value).flatMap(([key, member]) =>
      leavesOf(member, name ? `${name}.${key}` : key),
    );
  }
  if (Array.isArray(value) && value.flat(Infinity).some(isRecord)) {
    return value.flatMap((item, index) => leavesOf(item, `${name}[${index}]`));
  }
  return [{ name, value: compact(value) }];
};

/**
 * @param {Scene} scene
 * @param {Tiling} tiling
 * @returns {Entry[]}
 */
export const membersOf = (scene, tiling) => {
  const family = familyOf(scene, tiling.platform.name);
  const named = scene.op.structs.filter(
    ({ name, families }) => name === tiling.struct && families.includes(family),
  );
  const struct = named.find(({ size }) => size === byteCount(tiling)) ?? named[0];
  const members = new Map(struct?.members.map((member) => [member.name, member]));
  return leavesOf(tiling.decoded ?? {}).map((leaf) => {
    // Of an array of structs, only the first item is described.
    const first = members.get(leaf.name.replace(/\[\d+\]/g, "[0]"));
    return {
      ...leaf,
      meaning: first?.meaning,
      type: first?.type,
      offset: members.get(leaf.name)?.offset,
    };
  });
};

/**
 * @param {string} name
 */
export const nameCell = (name) => {
  const own = name.lastIndexOf(".") + 1;
  return [own > 0 && h("span", "owner", name.slice(0, own)), h("wbr"), name.slice(own)];
};

/**
 * A long array is folded.
 * @param {string} id
 * @param {string} text
 */
export const valueCell = (id, text) =>
  text.length > SHOWN_CHARACTERS
    ? fold(id, `${text.slice(0, text.lastIndexOf(",", SHOWN_CHARACTERS / 2) + 1)} …`, text)
    : text;
