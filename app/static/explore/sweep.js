// One dimension over a range: the plot, and where each key and refusal occurs.

import { numberOf } from "../json.js";
import { dimensionsOf, tiedTo, varied, withSize } from "./dimensions.js";
import { h, section, table } from "./dom.js";
import { linkTo } from "./link.js";
import { keyOf } from "./meanings.js";
import { problemBox } from "./pieces.js";
import { plot } from "./plot.js";
import { rangeAround, rangeControls, sizesOf } from "./range.js";
import { partOf } from "./request.js";
import { Problem, post, tile } from "./service.js";
import { counted, grouped, NONE, runsOf } from "./words.js";

/** @import { Point } from "./plot.js" */
/** @import { Scene, View } from "./types.js" */

const SHOWN_RUNS = 6;
const SERIES = 6;

/**
 * @param {Scene} scene
 * @param {bigint[]} sizes
 * @returns {Promise<Point[]>}
 */
const sweepOver = async (scene, sizes) => {
  const { platform, ...request } = withSize(scene.request, varied(scene), "N");
  const body = {
    platforms: [platform ?? ""],
    vars: { N: sizes.map((size) => numberOf(String(size))) },
    launches: [{ op: scene.op.name, request }],
  };
  const csv = await (await post("sweep?format=csv", body, scene.signal)).text();
  /** @type {string[]} */
  const keys = [];
  return csv
    .trim()
    .split(/\r?\n/)
    .slice(1)
    .map((line, index) => {
      // Only the columns before these five can hold a comma.
      const [key, blockDim, workspace, balance, error] = line.split(",").slice(-5);
      if (!error && !keys.includes(key)) keys.push(key);
      const series = error ? "refused" : `series-${keys.indexOf(key) % SERIES}`;
      return { size: sizes[index], key, blockDim, workspace, balance, error, series };
    });
};

/**
 * @param {Scene} scene
 * @param {Point} point
 */
const requestAt = (scene, point) => withSize(scene.request, varied(scene), point.size);

/**
 * @param {Scene} scene
 * @param {Point} point
 */
const linkAt = (scene, point) =>
  linkTo({ ...scene.state, view: "tiling", request: requestAt(scene, point) });

/**
 * What a key means, or why a point is refused.
 * @param {Scene} scene
 * @param {Point} point
 */
const meaningAt = async (scene, point) => {
  const outcome = await tile(scene.op, requestAt(scene, point), scene.signal);
  if (outcome instanceof Problem) return `at ${point.size}: ${outcome.faults[0].message}`;
  const { meaning, fields } = keyOf(scene, outcome.tiling);
  return (
    meaning ??
    [
      outcome.explanation.template,
      ...fields.filter(({ value }) => value !== "0").map(({ name, value }) => `${name} ${value}`),
    ].join(", ")
  );
};

/**
 * @param {Scene} scene
 * @param {Point[]} points
 */
const legend = async (scene, points) => {
  /** @param {Point} point */
  const labelOf = ({ key, error }) => error || key || NONE;
  const runs = runsOf(points, labelOf);
  const rows = [...new Set(points.map(labelOf))].map(async (label) => {
    const own = runs.filter(([first]) => labelOf(first) === label);
    const links = own.slice(0, SHOWN_RUNS).map((run) => {
      const text = run.length > 1 ? `${run[0].size}–${run.at(-1)?.size}` : String(run[0].size);
      return h("a", { href: linkAt(scene, run[0]) }, text);
    });
    const [[first]] = own;
    const where = h(
      "span",
      "ranges",
      links,
      own.length > SHOWN_RUNS && `and ${own.length - SHOWN_RUNS} more`,
    );
    return [
      [h("i", `swatch ${first.series}`), label],
      grouped(own.flat().length),
      where,
      await meaningAt(scene, first),
    ];
  });
  return table(
    { Key: "name whole", Points: "number", Where: "name where", Meaning: "prose" },
    await Promise.all(rows),
  );
};

/** @type {View} */
export const sweep = {
  title: "Sweep",

  async defaults(scene) {
    const { vary, from, to, step } = scene.state;
    if (vary !== undefined && (from ?? to ?? step) !== undefined) return undefined;
    const [given, dimensions] = [varied(scene), dimensionsOf(scene)];
    const first = given[0] ?? dimensions.find(({ size }) => size > 1) ?? dimensions[0];
    if (!first) return undefined;
    const chosen = given.length > 1 ? given : [first, ...(await tiedTo(scene, first))];
    return { vary: chosen.map(({ pointer }) => pointer).join(","), ...rangeAround(first.size) };
  },

  controls: rangeControls,

  async answer(scene, outcome) {
    const chosen = varied(scene);
    if (!chosen.length) return h("p", "empty", "Pick a dimension to vary.");
    const sizes = sizesOf(scene.state);
    if (sizes instanceof Problem) return problemBox(sizes);
    const points = await sweepOver(scene, sizes).catch((error) => {
      // The form's own refusal has pointers that the reader knows.
      throw outcome instanceof Problem && error.isRefusal ? outcome : error;
    });
    const axis = chosen.map(({ label }) => label).join(" = ");
    const open = (/** @type {Point} */ point) => location.assign(linkAt(scene, point));
    const title = [
      `${scene.op.name} on ${partOf(scene.parts, scene.request)?.name ?? NONE}`,
      h("span", "", `${counted(points.length, "point")}; click one to open it`),
    ];
    return [
      section(title, plot(points, { axis, start: chosen[0].size, open })),
      section("Keys", await legend(scene, points)),
    ];
  },
};
