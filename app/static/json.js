// JSON as people read it: numbers as they were written, and short things on one line.

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const NUMBER = "#number";
const LINE_WIDTH = 80;

// JavaScript would round an integer above 2^53, so each number is kept as its text.
export const parseExactly = (text) =>
  JSON.parse(text.replace(STRING_OR_NUMBER, (token) => (token[0] === '"' ? token : `{"${NUMBER}":"${token}"}`)));

const isScalar = (value) => value === null || typeof value !== "object" || NUMBER in value;

export const layOut = (value, indent = "") => {
  if (isScalar(value)) return value?.[NUMBER] ?? JSON.stringify(value);
  const inner = `${indent}  `;
  const isList = Array.isArray(value);
  const [open, close] = isList ? "[]" : "{}";
  const parts = isList
    ? value.map((item) => layOut(item, inner))
    : Object.entries(value).map(([name, member]) => `${JSON.stringify(name)}: ${layOut(member, inner)}`);
  const flat = open + parts.join(", ") + close;
  const isShort = indent && flat.length < LINE_WIDTH;
  const isNumbers = isList && value.every((item) => item?.[NUMBER]);
  return isShort || isNumbers ? flat : `${open}\n${inner}${parts.join(`,\n${inner}`)}\n${indent}${close}`;
};
