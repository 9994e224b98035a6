// An operator's notes. They use little of Markdown: paragraphs, lists, tables and code.

import { h } from "./dom.js";

/** @param {string} text */
const inline = (text) =>
  text
    .split("`")
    .map((piece, index) => (index % 2 ? h("code", "", piece) : piece.replaceAll("**", "")));

/** @param {string} block */
const tableOf = (block) => {
  const [head, , ...body] = block.split("\n").map((line) => line.split("|").slice(1, -1));
  /**
   * @param {"th" | "td"} tag
   * @param {string[]} cells
   */
  const row = (tag, cells) =>
    h(
      "tr",
      "",
      cells.map((cell) => h(tag, "", inline(cell))),
    );
  return h(
    "div",
    "scrolls",
    h(
      "table",
      "",
      row("th", head),
      body.map((cells) => row("td", cells)),
    ),
  );
};

/** @param {string} block */
const blockOf = (block) => {
  if (block.startsWith("|")) return tableOf(block);
  if (!block.startsWith("- ")) return h("p", "", inline(block));
  return h(
    "ul",
    "",
    block
      .split(/^- /m)
      .slice(1)
      .map((item) => h("li", "", inline(item))),
  );
};

/** @param {string} markdown */
export const notesOf = (markdown) =>
  h(
    "div",
    "notes",
    markdown
      .trim()
      .split(/\n{2,}/)
      .map(blockOf),
  );
