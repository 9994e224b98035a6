// The form's tensors: those that the request has, and a folded list of those that it could have.

import { button, fold, h } from "./dom.js";
import { cellOf, cellsFor, withCell } from "./dtypes.js";
import { menu, option, optionGroup, textField } from "./fields.js";
import { tensorsOf, withValue } from "./request.js";
import { edit, set } from "./store.js";
import { asText, contentText, counted, fieldText, readContent, readShape } from "./words.js";

/** @import { Port, Request, Scene, Side } from "./types.js" */
/** @typedef {ReturnType<typeof tensorsOf>[number]} Given */

/** @param {string} cell */
const cellOption = (cell) => option(cell, cell.replace(":FRACTAL_", " "));

/**
 * @param {Scene} scene
 * @param {Side} side
 * @param {Port} port
 * @param {Given} first
 */
const dtypeMenu = (scene, side, port, { pointer, tensor }) => {
  const { fitting, others } = cellsFor(scene, side, port);
  const options = [
    ...fitting.map(cellOption),
    optionGroup("Changes other tensors too", others.map(cellOption)),
  ];
  const id = `${pointer}/dtype`;
  return menu(
    { id, "data-pointer": id, "aria-label": `${port.name} dtype` },
    cellOf(tensor),
    options,
    (cell) => edit((request) => withCell({ ...scene, request }, side, port, cell)),
  );
};

/**
 * Beside a value, an empty field leaves the shape out, so a scalar's shape is written "[]".
 * @param {Given} given
 * @param {boolean} hasValue
 */
const shapeField = ({ pointer, label, tensor }, hasValue) => {
  const id = `${pointer}/shape`;
  const placeholder = hasValue ? "shape: as the value" : "a scalar";
  const attributes = { id, "data-pointer": id, "aria-label": `${label} shape`, placeholder };
  const value = hasValue ? fieldText(tensor.shape) : asText(tensor.shape);
  return textField({ ...attributes, value }, (text) =>
    set(id, hasValue && !text.trim() ? undefined : readShape(text), id),
  );
};

/** @param {Given} given */
const valueField = ({ pointer, label, tensor }) => {
  const id = `${pointer}/value`;
  const attributes = {
    id,
    "data-pointer": id,
    "aria-label": `${label} value`,
    placeholder: "value",
  };
  const input = textField({ ...attributes, value: contentText(tensor.value) }, (text) =>
    set(id, readContent(text), id),
  );
  return h("span", "content", input);
};

/**
 * @param {Side} side
 * @param {Port} port
 * @param {(request: Request) => unknown} valueFor
 */
const grow = (side, port, valueFor) => {
  const focus = (/** @type {Request} */ request) =>
    `${tensorsOf(request, side, port.name).at(-1)?.pointer}/${port.reads_value ? "value" : "shape"}`;
  edit((request) => {
    const grown = withValue(request, `/${side}/${port.name}`, valueFor(request));
    // The form is drawn before the next frame, as the operator is already loaded.
    requestAnimationFrame(() => document.getElementById(focus(grown))?.focus());
    return grown;
  });
};

/**
 * @param {Side} side
 * @param {Port} port
 */
const lengthen = (side, port) =>
  grow(side, port, (request) => {
    const tensors = tensorsOf(request, side, port.name).map(({ tensor }) => tensor);
    return [...tensors, tensors.at(-1)];
  });

/**
 * @param {string} label
 * @param {string} pointer
 */
const removeButton = (label, pointer) =>
  button(`remove${pointer}`, "×", () => set(pointer, undefined), {
    class: "icon",
    "aria-label": `Remove ${label}`,
    title: `Remove ${label}`,
  });

/**
 * @param {Scene} scene
 * @param {Side} side
 * @param {Port} port
 */
const givenPort = (scene, side, port) => {
  const pointer = `/${side}/${port.name}`;
  const tensors = tensorsOf(scene.request, side, port.name);
  const head = h(
    "div",
    "port-head",
    h("p", "meaning", h("strong", "", port.name), port.meaning),
    port.list &&
      button(`add${pointer}`, "+", () => lengthen(side, port), {
        class: "icon",
        "aria-label": `Add a tensor to ${port.name}`,
        title: "Add a tensor to the list",
      }),
    (!port.required || side === "outputs") && removeButton(port.name, pointer),
  );
  const rows = tensors.map((given, index) => {
    const hasValue = port.reads_value || "value" in given.tensor;
    return h(
      "div",
      { class: "field tensor", "data-pointer": given.pointer },
      shapeField(given, hasValue),
      index === 0 ? dtypeMenu(scene, side, port, given) : removeButton(given.label, given.pointer),
      hasValue && valueField(given),
    );
  });
  return h("div", { class: "field port", "data-pointer": pointer }, head, rows);
};

/**
 * @param {Scene} scene
 * @param {Side} side
 * @param {Port} port
 */
const absentPort = (scene, side, port) => {
  const pointer = `/${side}/${port.name}`;
  const add = () =>
    grow(side, port, (request) => {
      const { fitting, others } = cellsFor({ ...scene, request }, side, port);
      const [dtype, format] = (fitting[0] ?? others[0]).split(":");
      const tensor = { ...(!port.reads_value && { shape: [] }), dtype, ...(format && { format }) };
      return port.list ? [tensor] : tensor;
    });
  const attributes = { "data-pointer": pointer, "aria-label": `Add ${port.name}` };
  return h(
    "div",
    "field absent",
    button(`give${pointer}`, `+ ${port.name}`, add, attributes),
    h("p", "meaning", port.meaning),
  );
};

/**
 * @param {Scene} scene
 * @param {Side} side
 */
export const tensorFields = (scene, side) => {
  /** @param {Port} port */
  const isGiven = (port) => tensorsOf(scene.request, side, port.name).length > 0;
  const ports = scene.op[side];
  const folded = ports.filter((port) => !isGiven(port) && (side === "outputs" || !port.required));
  const title = counted(folded.length, side === "inputs" ? "optional input" : "inferred output");
  return [
    ...ports
      .filter((port) => !folded.includes(port))
      .map((port) => (isGiven(port) ? givenPort : absentPort)(scene, side, port)),
    folded.length > 0 &&
      fold(
        `more-${side}`,
        title,
        folded.map((port) => absentPort(scene, side, port)),
      ),
  ];
};
