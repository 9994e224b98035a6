// What several views show of an answer.

import { h } from "./dom.js";
import { Problem } from "./service.js";
import { asText, counted, grouped, NONE, percent, total } from "./words.js";

/** @import { Content, Explanation, Outcome, Warning } from "./types.js" */

const MOST_LABELS = 12;

/**
 * @param {Problem} problem
 * @param {Content[]} more
 */
export const problemBox = (problem, ...more) => {
  const faults = problem.faults.map(({ pointer, message }) =>
    h("li", "", pointer && h("code", "", pointer), message),
  );
  return h(
    "div",
    { class: "problem", role: "alert" },
    h("h2", "", problem.message),
    h("ul", "", faults),
    ...more,
  );
};

/**
 * An answer in one line.
 * @param {Outcome} outcome
 */
export const glanceAt = (outcome) => {
  if (outcome instanceof Problem) return h("span", "fault", outcome.message);
  const { tiling, explanation } = outcome;
  const { balance, warnings } = explanation;
  const figures = Object.entries({
    Key: asText(tiling.tiling_key) || NONE,
    "Block dim": asText(tiling.block_dim),
    Balance: percent(balance),
  });
  return [
    ...figures.map(([name, figure]) => h("span", "", `${name} `, h("b", "", figure))),
    warnings.length > 0 && h("span", "caution", counted(warnings.length, "warning")),
  ];
};

/** @param {Warning[]} warnings */
export const warningBoxes = (warnings) =>
  warnings.map(({ code, message }) => h("p", "warning", h("code", "", code), message));

/** @param {Explanation} explanation */
export const reasons = ({ steps }) =>
  h(
    "ol",
    "reasons",
    steps.map((step) => h("li", "", step)),
  );

/**
 * @param {string} label
 * @param {string} figure
 * @param {string} [remark]
 */
export const tile = (label, figure, remark) =>
  h("div", "", h("dt", "", label), h("dd", "figure", figure), remark && h("dd", "remark", remark));

/**
 * Every core's work. A launch of more blocks than there are cores takes them in turns.
 * @param {Explanation} explanation
 */
const loadsOf = ({ cores, cores_available }) => {
  const loads = Array.from({ length: cores_available }, () => 0n);
  for (const { core, work } of cores) loads[core % cores_available] += total([work]);
  return loads;
};

/** @param {Explanation} explanation */
export const busyCores = (explanation) =>
  explanation.cores.length
    ? `${loadsOf(explanation).filter(Boolean).length} of ${explanation.cores_available}`
    : undefined;

/**
 * @param {Explanation} explanation
 * @param {string[]} [colours] By core, where the bars are the legend of a grid.
 */
export const loadChart = (explanation, colours) => {
  const { unit, total_work, cores } = explanation;
  if (!cores.length) return h("p", "meaning", "This tiling itself assigns no work to its cores.");
  const loads = loadsOf(explanation);
  const [largest] = loads.toSorted((one, other) => Number(other - one));
  const labelEvery = 2 ** Math.max(0, Math.ceil(Math.log2(loads.length / MOST_LABELS)));
  const bars = loads.map((load, core) => {
    const bar = h("i");
    bar.style.height = `${(100 * Number(load)) / Number(largest)}%`;
    if (colours) bar.style.background = colours[core];
    const title = `Core ${core}: ${load ? `${grouped(load)} ${unit}` : "idle"}`;
    return h("span", { title, "data-core": core % labelEvery ? undefined : core }, load > 0 && bar);
  });
  const caption = `${grouped(total_work)} ${unit} on ${busyCores(explanation)} cores; the busiest has ${grouped(largest)}`;
  const chart = h(
    "div",
    {
      class: colours ? "loads by-core" : "loads",
      role: "img",
      "aria-label": "The work of each core",
    },
    bars,
  );
  return h("figure", "", h("figcaption", "", caption), chart);
};
