// The answer of /diagnose: a row for each faulting launch.

import { fold, h, section, table } from "./dom.js";
import { leavesOf, nameCell, valueCell } from "./meanings.js";
import { asText, counted, NONE } from "./words.js";

/** @import { Figure } from "./types.js" */

/**
 * @typedef {object} Launch
 * @property {number} line
 * @property {string | null} kernel_name
 * @property {string | null} op
 * @property {Figure | null} tiling_key
 * @property {Record<string, Figure> | null} key_fields
 * @property {Figure | null} block_dim
 * @property {string | null} struct
 * @property {Record<string, unknown> | null} decoded
 * @property {string[]} notes
 */

const MOST_ROWS = 100;

/**
 * @param {string} id
 * @param {string} title
 * @param {Record<string, unknown> | null} values
 */
const valueTable = (id, title, values) => {
  const rows = leavesOf(values ?? {}).map(({ name, value }) => [
    nameCell(name),
    valueCell(`${id}-${name}`, value),
    "",
  ]);
  return (
    rows.length > 0 && fold(id, title, table({ Name: "name", Value: "number", " ": "" }, rows))
  );
};

/**
 * @param {Launch} launch
 * @param {number} index
 */
const findings = ({ notes, key_fields, struct, decoded }, index) => [
  ...notes.map((note) => h("p", note.startsWith("Suspect:") ? "caution" : "", note)),
  valueTable(`fault-key-${index}`, "Fields of the key", key_fields),
  valueTable(`fault-data-${index}`, `Members of ${struct}`, decoded),
];

/** @param {Launch[]} launches */
export const faultTable = (launches) => {
  if (!launches.length)
    return h("p", "empty", "This log has no kernel fault. A profile's name must end in .csv.");
  const rows = launches
    .slice(0, MOST_ROWS)
    .map((launch, index) => [
      asText(launch.line),
      [h("strong", "", launch.op ?? NONE), h("p", "owner", launch.kernel_name)],
      asText(launch.tiling_key) || NONE,
      asText(launch.block_dim) || NONE,
      findings(launch, index),
    ]);
  const columns = {
    Line: "number",
    Kernel: "shapes",
    Key: "number",
    "Block dim": "number",
    Findings: "findings",
  };
  const title = [
    counted(launches.length, "faulting launch", "faulting launches"),
    launches.length > MOST_ROWS && h("span", "", `the first ${MOST_ROWS} are shown`),
  ];
  return section(title, table(columns, rows));
};
