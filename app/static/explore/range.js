// What a sweep runs over: the dimension, those that move with it, and the range of sizes.

import { dimensionsOf, varied } from "./dimensions.js";
import { button, h, section } from "./dom.js";
import { setting, textField } from "./fields.js";
import { Problem } from "./service.js";
import { change } from "./store.js";
import { grouped, runsOf } from "./words.js";

/** @import { Dimension } from "./dimensions.js" */
/** @import { Scene, State } from "./types.js" */

const BOUNDS = /** @type {const} */ (["from", "to", "step"]);
const USUAL_POINTS = 256n;
const SHORTEST_RANGE = 64n;
const MOST_POINTS = 4096n;

/**
 * Up to twice the size. The step is a power of two, which keeps alignments.
 * @param {bigint} size
 */
export const rangeAround = (size) => {
  const to = 2n * size > SHORTEST_RANGE ? 2n * size : SHORTEST_RANGE;
  let step = 1n;
  while (to / step > USUAL_POINTS) step *= 2n;
  return { from: String(step), to: String(to), step: String(step) };
};

/**
 * @param {State} state
 * @returns {bigint[] | Problem}
 */
export const sizesOf = (state) => {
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
 * Picking a dimension leaves the range out, so that the sweep's defaults choose it anew.
 * @param {Dimension[]} chosen
 * @param {Dimension} dimension
 */
const pickButton = (chosen, { pointer, label, size }) => {
  const pick = () => change({ vary: pointer, from: undefined, to: undefined, step: undefined });
  return button(`vary${pointer}`, String(size), pick, {
    class: chosen.some((each) => each.pointer === pointer) && "moves",
    "aria-label": `Vary ${label}`,
    "aria-pressed": String(pointer === chosen[0]?.pointer),
  });
};

/**
 * @param {Dimension[]} chosen
 * @param {Dimension} dimension
 */
const tieBox = (chosen, { pointer, label }) => {
  const others = chosen.map((each) => each.pointer).filter((each) => each !== pointer);
  const checked = others.length < chosen.length;
  const onchange = () => change({ vary: (checked ? others : [...others, pointer]).join(",") });
  const box = h("input", { id: `tie${pointer}`, type: "checkbox", checked, onchange });
  return h("label", "", box, label);
};

/** @param {Scene} scene */
export const rangeControls = (scene) => {
  const [dimensions, chosen] = [dimensionsOf(scene), varied(scene)];
  const owners = runsOf(dimensions, ({ owner }) => owner).map((run) =>
    h(
      "span",
      "",
      h("strong", "", run[0].owner),
      run.map((each) => pickButton(chosen, each)),
    ),
  );
  const ties = dimensions
    .filter(({ pointer }) => pointer !== chosen[0]?.pointer)
    .filter(
      ({ pointer, size }) =>
        size === chosen[0]?.size || chosen.some((each) => each.pointer === pointer),
    )
    .map((each) => tieBox(chosen, each));
  const bounds = BOUNDS.map((name) => {
    const attributes = { id: name, value: scene.state[name], inputmode: "numeric" };
    return setting(
      name,
      textField(attributes, (text, id) => change({ [name]: text }, id)),
    );
  });
  return section(
    "Pick a dimension to vary",
    h("div", "dimensions", owners),
    ties.length > 0 && h("p", "ties", "Moving with it:", ties),
    h("div", "range", bounds),
  );
};
