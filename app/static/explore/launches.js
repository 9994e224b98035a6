// The answer of /profile: the launches that are tiled, most idle time first, and then the rest.

import { isNumber } from "../json.js";
import { fold, h, section, table } from "./dom.js";
import { linkTo } from "./link.js";
import { withOutputsInferred } from "./outputs.js";
import { tile } from "./pieces.js";
import { asText, counted, grouped, NONE, percent } from "./words.js";

/** @import { Figure, Request, Warning } from "./types.js" */

/**
 * @typedef {object} Group
 * @property {string} op
 * @property {string} input_shapes
 * @property {number} count
 * @property {Figure} time_us
 * @property {Figure | null} recorded_block_dim
 * @property {string} status
 * @property {string} [reason]
 * @property {Request} [request]
 * @property {string[]} [assumed]
 * @property {Figure | null} [tiling_key]
 * @property {Figure} [block_dim]
 * @property {Figure | null} [balance]
 * @property {Figure | null} [idle_time_us]
 * @property {Warning[]} [warnings]
 * @typedef {{platform: string, launches: number, time_us: Figure, tiled_launches: number, tiled_time_us: Figure, groups: Group[]}} Report
 */

const MOST_ROWS = 500;
const ONE_DECIMAL = new Intl.NumberFormat("en-US", {
  minimumFractionDigits: 1,
  maximumFractionDigits: 1,
});
const RECORDED = {
  Operator: "name whole",
  "Input shapes": "shapes",
  Count: "number",
  "Time, µs": "number",
};

/** @param {Figure} microseconds */
const time = (microseconds) => ONE_DECIMAL.format(Number(microseconds));

/** @param {Group} group */
const idleTime = (group) => Number(group.idle_time_us ?? 0);

/**
 * @param {Group} group
 * @param {string} platform
 */
const recordedCells = ({ op, request, input_shapes, count, time_us }, platform) => {
  const href = request?.inputs && linkTo({ op, view: "tiling", request, part: platform });
  const shapes = input_shapes
    .split(";")
    .filter(Boolean)
    .map((shape) => shape.replaceAll(",", "×"));
  return [href ? h("a", { href }, op) : op, shapes.join(", "), grouped(count), time(time_us)];
};

/**
 * @param {Group} group
 * @param {number} index
 */
const remarks = ({ warnings = [], assumed = [] }, index) => {
  const codes = warnings.map(({ code }) => h("code", "caution", code));
  const lines = [...warnings.map(({ message }) => message), ...assumed].map((line) =>
    h("p", "", line),
  );
  return (
    lines.length > 0 &&
    fold(
      `remarks-${index}`,
      [...codes, assumed.length > 0 && counted(assumed.length, "assumption")],
      lines,
    )
  );
};

/** @param {Group} group */
const balanceCell = ({ balance }) => {
  const gauge = h("i", "gauge");
  gauge.style.setProperty("--share", percent(balance ?? 0));
  return [percent(balance), gauge];
};

/**
 * @param {Group[]} groups
 * @param {string} platform
 */
const tiledTable = (groups, platform) => {
  const rows = groups.map((group, index) => [
    ...recordedCells(group, platform),
    asText(group.tiling_key) || NONE,
    asText(group.block_dim),
    asText(group.recorded_block_dim) || NONE,
    balanceCell(group),
    isNumber(group.idle_time_us) ? time(idleTime(group)) : NONE,
    remarks(group, index),
  ]);
  const figures = ["Key", "Block dim", "Recorded", "Balance", "Idle, µs"].map((title) => [
    title,
    "number",
  ]);
  return table({ ...RECORDED, ...Object.fromEntries(figures), Remarks: "prose" }, rows);
};

/**
 * @param {Group[]} groups
 * @param {string} platform
 */
const otherTable = (groups, platform) => {
  const rows = groups
    .slice(0, MOST_ROWS)
    .map((group) => [...recordedCells(group, platform), group.status, group.reason]);
  return table({ ...RECORDED, Status: "name whole", Reason: "prose" }, rows);
};

/** @param {Group[]} groups */
const extent = ({ length }) =>
  (length > MOST_ROWS ? `the first ${MOST_ROWS} of ` : "") +
  counted(length, "distinct launch", "distinct launches");

/**
 * @param {Report} report
 * @param {AbortSignal} signal
 */
export const launchTables = async (report, signal) => {
  const { platform, launches, time_us, tiled_launches, tiled_time_us, groups } = report;
  const tiled = groups
    .filter(({ status }) => status === "tiled")
    .sort((one, other) => idleTime(other) - idleTime(one));
  const shown = tiled.length ? await withOutputsInferred(tiled.slice(0, MOST_ROWS), signal) : [];
  const others = groups.filter(({ status }) => status !== "tiled");
  const idle = tiled.reduce((sum, group) => sum + idleTime(group), 0);
  /** @param {Figure} part */
  const share = (part) => percent(Number(part) / (Number(time_us) || 1));
  return [
    h(
      "dl",
      "tiles",
      tile("Launches on AI Cores", grouped(launches), `${time(time_us)} µs on ${platform}`),
      tile("Tiled here", grouped(tiled_launches), `${share(tiled_time_us)} of the time`),
      tile(
        "Idle time",
        `${time(idle)} µs`,
        `${share(idle)}: an upper estimate of what even splits could save`,
      ),
    ),
    tiled.length > 0 &&
      section(
        ["Tiled", h("span", "", `${extent(tiled)}, most idle time first`)],
        tiledTable(shown, platform),
      ),
    others.length > 0 &&
      section(["Not tiled", h("span", "", extent(others))], otherTable(others, platform)),
  ];
};
