// Which dtypes have a kernel. A cell of a dtype row is "int8", or "int8:FRACTAL_NZ".

import { partOf, SIDES, tensorsOf, withValues } from "./request.js";
import { asText } from "./words.js";

/** @import { Port, Request, Row, Scene, Side } from "./types.js" */

const PLAIN_FORMAT = /^(ND|NCL|NCHW|NHWC|NCDHW|NDHWC|)$/i;

/** @param {Record<string, any>} tensor */
export const cellOf = ({ dtype, format }) =>
  PLAIN_FORMAT.test(asText(format)) ? asText(dtype) : `${asText(dtype)}:${asText(format)}`;

/**
 * The rows of the request's family that tie a port, or of every family if that one has none.
 * @param {Scene} scene
 * @param {Side} side
 * @param {Port} port
 */
const rowsFor = ({ op, parts, request }, side, port) => {
  const rows =
    op.dtype_rows[partOf(parts, request)?.family ?? ""] ?? Object.values(op.dtype_rows).flat();
  return rows.filter((row) => port.name in row[side]);
};

/**
 * The other ports that would have to change, for the request to have a row's kernel.
 * @param {Request} request
 * @param {Row} row
 * @param {Port} port
 */
const misfits = (request, row, port) =>
  SIDES.flatMap((side) =>
    Object.entries(row[side]).map(([name, cell]) => ({ side, name, cell })),
  ).filter(
    ({ side, name, cell }) =>
      name !== port.name &&
      tensorsOf(request, side, name).some(({ tensor }) => cellOf(tensor) !== cell),
  );

/**
 * The cells that a port may have: with the other tensors as they are, and only if those change.
 * @param {Scene} scene
 * @param {Side} side
 * @param {Port} port
 */
export const cellsFor = (scene, side, port) => {
  const rows = rowsFor(scene, side, port);
  if (!rows.length) return { fitting: port.dtypes, others: [] };
  /** @param {Row[]} some */
  const cells = (some) => [...new Set(some.map((row) => row[side][port.name]))];
  const fitting = cells(rows.filter((row) => !misfits(scene.request, row, port).length));
  return { fitting, others: cells(rows).filter((cell) => !fitting.includes(cell)) };
};

/**
 * @param {Request} request
 * @param {{side: Side, name: string, cell: string}} change
 */
const withPortCell = (request, { side, name, cell }) => {
  const [dtype, format] = cell.split(":");
  /** @type {[string, unknown][]} */
  const changes = [];
  for (const { pointer, tensor } of tensorsOf(request, side, name)) {
    changes.push([`${pointer}/dtype`, dtype]);
    if (format || cellOf(tensor).includes(":")) {
      changes.push([`${pointer}/format`, format], [`${pointer}/storage_shape`, undefined]);
    }
  }
  return withValues(request, changes);
};

/**
 * Gives a port a cell, and changes as few other tensors as a kernel needs.
 * @param {Scene} scene
 * @param {Side} side
 * @param {Port} port
 * @param {string} cell
 */
export const withCell = (scene, side, port, cell) => {
  const [fewest = []] = rowsFor(scene, side, port)
    .filter((row) => row[side][port.name] === cell)
    .map((row) => misfits(scene.request, row, port))
    .sort((one, other) => one.length - other.length);
  return [{ side, name: port.name, cell }, ...fewest].reduce(withPortCell, scene.request);
};
