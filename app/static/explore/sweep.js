// One dimension over a range: the plot, and where each key and refusal occurs.

import { numberOf } from "../json.js";
import { dimensionsOf, tiedTo, withSize } from "./dimensions.js";
import { button, h, section, table } from "./dom.js";
import { setting, textField } from "./fields.js";
import { linkTo } from "./link.js";
import { keyOf } from "./meanings.js";
import { problemBox } from "./pieces.js";
import { plot } from "./plot.js";
import { partOf } from "./request.js";
import { Problem, post, tile } from "./service.js";
import { change } from "./store.js";
import { counted, grouped, NONE, runsOf } from "./words.js";

/** @import { Dimension } from "./dimensions.js" */
/** @import { Point } from "./plot.js" */
/** @import { Scene, State, View } from "./types.js" */

const BOUNDS = /** @type {const} */ (["from", "to", "step"]);
const USUAL_POINTS = 256n;
const SHORTEST_RANGE = 64n;
const MOST_POINTS = 4096n;
const SHOWN_RUNS = 6;
const SERIES = 6;

/** @param {Scene} scene */
const varied = (scene) => {
  const dimensions = dimensionsOf(scene);
  const pointers = scene.state.vary?.split(",") ?? [];
  return pointers.flatMap((pointer) => dimensions.filter((each) => each.pointer === pointer));
};

/**
 * Up to twice the size. The step is a power of two, which keeps alignments.
 * @param {bigint} size
 */
const rangeAround = (size) => {
  const to = 2n * size > SHORTEST_RANGE ? 2n * size : SHORTEST_RANGE;
  let step = 1n;
  while (to / step > USUAL_POINTS) step *= 2n;
  return { from: String(step), to: String(to), step: String(step) };
};

/**
 * @param {State} state
 * @returns {bigint[] | Problem}
 */
const sizesOf = (state) => {
  const texts = BOUNDS.map((name) => state[name]?.trim() || (name === "step" ? "1" : ""));
  /** @param {string} message */
  const refusal = (message) => Problem.saying("The range cannot be swept", message);
  const wrong = texts.findIndex((text) => !/^-?\d+$/.test(text));
  if (wrong >= 0) return refusal(`“${BOUNDS[wrong]}” must be an integer`);
  const [from, to, step] = texts.map(BigInt);
  if (step < 1 || to < from) return refusal("“to” must be at least “from”, and “step” at least 1");
  const count = (to - from) / step + 1n;
  if (count > MOST_POINTS) {
    return refusal(
      `it has ${grouped(count)} points, and the plot takes ${grouped(MOST_POINTS)}; use a step of ${(to - from) / MOST_POINTS + 1n} or more`,
    );
  }
  return Array.from({ length: Number(count) }, (_, index) => from + BigInt(index) * step);
};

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
    { Key: "name whole", Points: "number", Where: "name", Meaning: "prose" },
    await Promise.all(rows),
  );
};

/**
 * A figure of another size starts a new sweep. One of the same size joins this one, or leaves it.
 * @param {Dimension[]} chosen
 * @param {Dimension} dimension
 */
const toggle = (chosen, dimension) => {
  const others = chosen.filter(({ pointer }) => pointer !== dimension.pointer);
  const isNew = others.length === chosen.length;
  if (isNew && dimension.size !== chosen[0]?.size) {
    return change({ vary: dimension.pointer, from: undefined, to: undefined, step: undefined });
  }
  change({
    vary: (isNew ? [...chosen, dimension] : others).map(({ pointer }) => pointer).join(","),
  });
};

/** @type {View} */
export const sweep = {
  title: "Sweep",

  async defaults(scene) {
    const { vary, from, to, step } = scene.state;
    if (vary !== undefined && (from ?? to ?? step) !== undefined) return undefined;
    const given = varied(scene);
    const first = given[0] ?? dimensionsOf(scene)[0];
    if (!first) return undefined;
    const chosen = given.length > 1 ? given : [first, ...(await tiedTo(scene, first))];
    return { vary: chosen.map(({ pointer }) => pointer).join(","), ...rangeAround(first.size) };
  },

  controls(scene) {
    const chosen = varied(scene);
    /** @param {Dimension} dimension */
    const switchOf = (dimension) => {
      const { pointer, label, size } = dimension;
      const isOn = chosen.some((each) => each.pointer === pointer);
      return button(`vary${pointer}`, String(size), () => toggle(chosen, dimension), {
        "aria-label": `Vary ${label}`,
        "aria-pressed": String(isOn),
      });
    };
    const owners = runsOf(dimensionsOf(scene), ({ owner }) => owner).map((run) =>
      h("span", "", h("strong", "", run[0].owner), run.map(switchOf)),
    );
    const range = BOUNDS.map((name) =>
      setting(
        name,
        textField({ id: name, value: scene.state[name], inputmode: "numeric" }, (text, id) =>
          change({ [name]: text }, id),
        ),
      ),
    );
    const title = [
      "Vary",
      h("span", "", "pick a dimension; those of the same size can move with it"),
    ];
    return section(title, h("div", "dimensions", owners), h("div", "range", range));
  },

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
