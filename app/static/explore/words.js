// Values as people type and read them.

import { isRecord, numberOf, writeExactly } from "../json.js";

/** @import { Figure } from "./types.js" */

export const NONE = "–";
const SEPARATORS = /[\s,;、()[\]]+/;
const BYTE_UNITS = ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];

/**
 * A word that is no number stays a string, for the service to take ("inf") or to refuse.
 * @param {string} word
 */
const readWord = (word) => {
  if (/^(true|false)$/i.test(word)) return word.toLowerCase() === "true";
  return numberOf(word.replace(/^(-?)\./, "$10.").replace(/\.$/, "")) ?? word;
};

/**
 * Normalising turns the full-width commas and digits of a Chinese keyboard into plain ones.
 * @param {string} text
 */
export const readList = (text) =>
  text.normalize("NFKC").split(SEPARATORS).filter(Boolean).map(readWord);

/**
 * Reads "4096, 12288", "4096x12288" and "torch.Size([4096, 12288])". In "8*512, 4096" the star may
 * mean a product, so it is left for the service to refuse.
 * @param {string} text
 */
export const readShape = (text) => {
  const plain = text.normalize("NFKC").replace("torch.Size", "");
  return readList(plain.includes(",") ? plain : plain.replace(/(?<=\d\s*)[x×*]/gi, ","));
};

/** @param {string} text */
export const readScalar = (text) =>
  text.trim() ? readWord(text.normalize("NFKC").trim()) : undefined;

/**
 * A tensor's content: one number is a scalar, unless it has brackets or a comma.
 * @param {string} text
 */
export const readContent = (text) =>
  SEPARATORS.test(text.normalize("NFKC").trim()) ? readList(text) : readScalar(text);

/**
 * @param {unknown} value
 * @returns {string}
 */
export const asText = (value) => {
  if (Array.isArray(value)) return value.map(asText).join(", ");
  return isRecord(value) ? writeExactly(value) : String(value ?? "");
};

/**
 * For a field that is left empty to give nothing.
 * @param {unknown} value
 */
export const fieldText = (value) => (Array.isArray(value) && !value.length ? "[]" : asText(value));

/** @param {unknown} value */
export const contentText = (value) =>
  Array.isArray(value) && value.length < 2 ? `[${asText(value)}]` : asText(value);

/** @param {Figure | bigint | string} integer */
export const grouped = (integer) => BigInt(String(integer)).toLocaleString("en-US");

/** @param {Figure[]} integers */
export const total = (integers) => integers.reduce((sum, each) => sum + BigInt(String(each)), 0n);

/** @param {bigint} bytes */
export const size = (bytes) => {
  const power = BYTE_UNITS.findLastIndex((_, index) => bytes >= 1024 ** (index + 1));
  if (power < 0) return `${bytes} B`;
  return `${(Number(bytes) / 1024 ** (power + 1)).toFixed(1)} ${BYTE_UNITS[power]}`;
};

/** @param {Figure | string | null | undefined} share */
export const percent = (share) =>
  (share ?? "") === "" ? NONE : `${(100 * Number(share)).toFixed(1)}%`;

/**
 * @param {number} count
 * @param {string} noun
 * @param {string} plural
 */
export const counted = (count, noun, plural = `${noun}s`) =>
  `${grouped(count)} ${count === 1 ? noun : plural}`;

/** @param {Record<string, any>} tensor */
export const tensorText = ({ dtype, format, shape, value }) => {
  const extent = shape ? `[${asText(shape)}]` : `= ${contentText(value)}`;
  return [dtype, format !== "ND" && format, extent].filter(Boolean).join(" ");
};

/**
 * Gives the runs of neighbours that have the same key.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => unknown} keyOf
 */
export const runsOf = (items, keyOf) => {
  /** @type {T[][]} */
  const runs = [];
  for (const item of items) {
    const run = runs.at(-1);
    if (run && keyOf(run[0]) === keyOf(item)) run.push(item);
    else runs.push([item]);
  }
  return runs;
};
