// The figures of a request that a sweep can vary, and which of them must move together.

import { isNumber, numberOf } from "../json.js";
import { allTensors, valueAt, withValues } from "./request.js";
import { Problem, post } from "./service.js";
import { asText } from "./words.js";

/** @import { Request, Scene } from "./types.js" */
/** @typedef {{pointer: string, owner: string, label: string, size: bigint, axis?: number, fromEnd?: number}} Dimension */

const MOST_VALUES = 8;

/**
 * @param {string} pointer
 * @param {string} owner
 * @param {unknown} given A figure or a list of them.
 * @returns {Dimension[]}
 */
const figuresIn = (pointer, owner, given) => {
  if (!Array.isArray(given)) {
    const isInteger = isNumber(given) && /^-?\d+$/.test(String(given));
    return isInteger ? [{ pointer, owner, label: owner, size: BigInt(String(given)) }] : [];
  }
  return given.flatMap((item, axis) =>
    figuresIn(`${pointer}/${axis}`, owner, item).map((figure) => ({
      ...figure,
      label: `${owner}[${axis}]`,
      axis,
      fromEnd: given.length - axis,
    })),
  );
};

/**
 * Dimensions first, then the integers of short values and of the attributes that are given.
 * @param {Scene} scene
 */
export const dimensionsOf = ({ op, request }) => {
  const tensors = allTensors(op, request);
  const valued = tensors.filter(
    ({ tensor }) => /int/.test(asText(tensor.dtype)) && [tensor.value].flat().length <= MOST_VALUES,
  );
  const attrs = op.attrs.filter(({ type, choices }) => type === "int" && !choices.length);
  return [
    ...tensors.flatMap(({ pointer, label, tensor }) =>
      figuresIn(`${pointer}/shape`, label, tensor.shape),
    ),
    ...valued.flatMap(({ pointer, label, tensor }) =>
      figuresIn(`${pointer}/value`, `${label} value`, tensor.value),
    ),
    ...attrs.flatMap(({ name }) =>
      figuresIn(`/attrs/${name}`, name, valueAt(request, `/attrs/${name}`)),
    ),
  ];
};

/**
 * The figures that the link says to vary. The first is the one that was picked.
 * @param {Scene} scene
 */
export const varied = (scene) => {
  const dimensions = dimensionsOf(scene);
  const pointers = scene.state.vary?.split(",") ?? [];
  return pointers.flatMap((pointer) => dimensions.filter((each) => each.pointer === pointer));
};

/**
 * @param {Request} request
 * @param {Dimension[]} dimensions
 * @param {bigint | string} size An integer, or the name of a sweep's variable.
 */
export const withSize = (request, dimensions, size) =>
  withValues(
    request,
    dimensions.map(({ pointer }) => [pointer, numberOf(String(size)) ?? size]),
  );

/**
 * Finds the figures that must equal one, such as a product's K in both operands. No description
 * says so, so the service is asked: the first likely group that it accepts at another size is it.
 * @param {Scene} scene
 * @param {Dimension} chosen
 */
export const tiedTo = async (scene, chosen) => {
  const equal = dimensionsOf(scene).filter(
    ({ owner, size }) => owner !== chosen.owner && size === chosen.size,
  );
  const groups = [
    [],
    equal.filter(({ axis }) => axis === chosen.axis),
    equal.filter(({ fromEnd }) => fromEnd === chosen.fromEnd),
    equal,
  ];
  for (const others of equal.length ? groups : []) {
    const request = withSize(scene.request, [chosen, ...others], 2n * chosen.size);
    try {
      await post(`tiling/${scene.op.name}?format=bin`, request, scene.signal);
      return others;
    } catch (error) {
      if (!(error instanceof Problem && error.isRefusal)) throw error;
    }
  }
  return [];
};
