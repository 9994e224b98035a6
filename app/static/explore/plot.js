// A sweep's points, coloured by key. The pointer or the arrow keys pick one; a click or Enter opens it.

import { h, redraw, svg } from "./dom.js";
import { NONE, percent, runsOf, size } from "./words.js";

/**
 * @typedef {object} Point The figures are a row of the sweep's CSV, and are empty where it is refused.
 * @property {bigint} size
 * @property {string} key
 * @property {string} blockDim
 * @property {string} balance
 * @property {string} workspace
 * @property {string} error
 * @property {string} series The class that gives its colour.
 * @typedef {{title: string, figure: "blockDim" | "balance" | "workspace", write: (figure: string) => string, top?: number}} Panel
 */

const TICKS = 4;
const PAGE = 16;
/** @type {Panel[]} */
const PANELS = [
  { title: "Block dim", figure: "blockDim", write: (figure) => figure },
  { title: "Balance", figure: "balance", write: percent, top: 1 },
  { title: "Workspace", figure: "workspace", write: (figure) => size(BigInt(figure)) },
];

/**
 * Each point is one unit wide and the panel one unit high, so the page's width does not matter.
 * @param {Point[]} points
 * @param {Panel} panel
 */
const panelOf = (points, { title, figure, write, top }) => {
  const largest = points
    .map((point) => point[figure] || "0")
    .reduce((one, other) => (Number(other) > Number(one) ? other : one));
  const scale = top ?? (Number(largest) || 1);
  const placed = points.map((point, x) => ({ ...point, x, y: 1 - Number(point[figure]) / scale }));
  const shapes = runsOf(placed, ({ series }) => series).flatMap((run) => {
    const [{ x, y, series, error }] = run;
    if (error) return svg("rect", { class: series, x, y: 0, width: run.length, height: 1 });
    const line = `M${x} ${y}${run.map((point) => `V${point.y}h1`).join("")}`;
    return [
      svg("path", { class: `area ${series}`, d: `${line}V1H${x}z` }),
      svg("path", { class: `line ${series}`, d: line }),
    ];
  });
  const drawing = svg(
    "svg",
    { viewBox: `0 0 ${points.length} 1`, preserveAspectRatio: "none" },
    shapes,
  );
  return h(
    "div",
    "panel",
    h("h3", "", title),
    h("span", "scale", h("span", "", write(String(top ?? largest))), h("span", "", "0")),
    drawing,
  );
};

/**
 * @param {Point} point
 * @param {string} axis
 */
const readingOf = (point, axis) => {
  const figures = PANELS.map(({ title, figure, write }) => [
    title,
    point[figure] ? write(point[figure]) : NONE,
  ]);
  return [
    [axis, String(point.size)],
    ...(point.error ? [["Refused", point.error]] : [["Key", point.key || NONE], ...figures]),
  ];
};

/** @param {Point[]} points */
const ticksOf = (points) => {
  const indexes = Array.from({ length: TICKS + 1 }, (_, tick) =>
    Math.max(0, Math.round((tick * points.length) / TICKS) - 1),
  );
  return [...new Set(indexes)].map((index) => {
    const tick = h("span", "", String(points[index].size));
    tick.style.setProperty("--at", `${(100 * (index + 0.5)) / points.length}%`);
    return tick;
  });
};

/**
 * A figure that no point has is left out, and so is a workspace that hardly changes.
 * @param {Point[]} points
 */
const panelsFor = (points) => {
  const workspaces = new Set(
    points.flatMap(({ workspace }) => (workspace ? size(BigInt(workspace)) : [])),
  );
  return PANELS.filter(({ figure }) => {
    if (figure === "workspace") return workspaces.size > 1;
    return figure === "blockDim" || points.some((point) => point[figure]);
  });
};

/**
 * @param {Point[]} points
 * @param {{axis: string, start: bigint, open: (point: Point) => void}} options
 */
export const plot = (points, { axis, start, open }) => {
  const last = points.length - 1;
  const [cursor, reading] = [h("i", "cursor"), h("p", "reading")];
  const bounds = { "aria-valuemin": 0, "aria-valuemax": last };
  const slider = h(
    "div",
    {
      id: "plot",
      role: "slider",
      tabindex: 0,
      "aria-label": "Point of the sweep; Enter opens it",
      ...bounds,
    },
    cursor,
  );
  let picked = 0;
  /** @param {number} index */
  const pick = (index) => {
    picked = Math.max(0, Math.min(index, last));
    const pairs = readingOf(points[picked], axis);
    cursor.style.left = `${(100 * (picked + 0.5)) / points.length}%`;
    redraw(
      reading,
      pairs.map(([name, figure]) => h("span", "", `${name} `, h("b", "", figure))),
    );
    slider.setAttribute("aria-valuenow", String(picked));
    slider.setAttribute("aria-valuetext", pairs.map((pair) => pair.join(" ")).join(", "));
  };
  /** @param {MouseEvent} event */
  const follow = ({ clientX }) => {
    const { left, width } = slider.getBoundingClientRect();
    pick(Math.floor(((clientX - left) / width) * points.length));
  };
  slider.addEventListener("pointermove", follow);
  slider.addEventListener("click", (event) => {
    follow(event);
    open(points[picked]);
  });
  slider.addEventListener("keydown", (event) => {
    const move = {
      ArrowLeft: -1,
      ArrowRight: 1,
      PageDown: -PAGE,
      PageUp: PAGE,
      Home: -last - 1,
      End: last + 1,
    }[event.key];
    if (event.key === "Enter") open(points[picked]);
    if (!move || event.altKey) return;
    event.preventDefault();
    pick(picked + move);
  });
  pick(points.findLastIndex((point) => point.size <= start));
  const panels = panelsFor(points).map((panel) => panelOf(points, panel));
  return h(
    "div",
    "",
    reading,
    h("div", "plot", panels, slider),
    h("div", "ticks", ticksOf(points)),
    h("p", "axis", axis),
  );
};
