// JSON as people read it: numbers as they were written, and short things on one line.

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;
const MARK = "#number";
const LINE_WIDTH = 80;

/** A number that JavaScript would round or respell, such as an integer above 2^53. */
export class Numeral {
  /** @param {string} text */
  constructor(text) {
    this.text = text;
  }

  toString() {
    return this.text;
  }
}

/** @param {string} text */
const survives = (text) => String(Number(text)) === text;

/**
 * Gives the number that a text spells in JSON, or nothing.
 * @param {string} text
 */
export const numberOf = (text) => {
  if (!NUMBER.test(text)) return undefined;
  return survives(text) ? Number(text) : new Numeral(text);
};

/** @param {unknown} value */
export const isNumber = (value) => typeof value === "number" || value instanceof Numeral;

/**
 * @param {unknown} value
 * @returns {value is Record<string, any>}
 */
export const isRecord = (value) =>
  value !== null && typeof value === "object" && !Array.isArray(value) && !isNumber(value);

/**
 * @param {string} text
 * @returns {any}
 */
export const parseExactly = (text) => {
  // Parsed as it is first, so that an error names a place in the text that was given.
  const plain = JSON.parse(text);
  const marked = text.replace(STRING_OR_NUMBER, (token) =>
    token[0] === '"' || survives(token) ? token : `{"${MARK}":"${token}"}`,
  );
  if (marked === text) return plain;
  return JSON.parse(marked, (_, value) =>
    typeof value?.[MARK] === "string" ? (numberOf(value[MARK]) ?? value) : value,
  );
};

/**
 * @param {unknown} value
 * @returns {string}
 */
export const writeExactly = (value) => {
  if (Array.isArray(value)) return `[${value.map(writeExactly)}]`;
  if (!isRecord(value)) return isNumber(value) ? String(value) : JSON.stringify(value);
  const members = Object.entries(value);
  return `{${members.map(([name, member]) => `${JSON.stringify(name)}:${writeExactly(member)}`)}}`;
};

/**
 * @param {unknown} value
 * @returns {string}
 */
export const layOut = (value, indent = "") => {
  const isList = Array.isArray(value);
  if (!isList && !isRecord(value)) return writeExactly(value);
  const inner = `${indent}  `;
  const [open, close] = isList ? "[]" : "{}";
  const parts = Object.entries(value).map(
    ([name, member]) => (isList ? "" : `${JSON.stringify(name)}: `) + layOut(member, inner),
  );
  const flat = open + parts.join(", ") + close;
  const isShort = indent && flat.length < LINE_WIDTH;
  if (isShort || (isList && value.every(isNumber))) return flat;
  return `${open}\n${inner}${parts.join(`,\n${inner}`)}\n${indent}${close}`;
};
