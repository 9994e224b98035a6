// Calling the public routes. Addresses are relative, so that they work below a proxy's prefix.

import { parseExactly, writeExactly } from "../json.js";
import { askForToken, storedToken } from "./token.js";

/** @import { Fault, Headline, Operator, Outcome, Part, Request } from "./types.js" */

const UNAUTHORIZED = 401;
const REFUSED = 422;
const BUSY = 503;
const BUSY_TRIES = 3;
const BUSY_PAUSE_MS = 500;

/** A refusal by the service, or a failure to reach it. */
export class Problem extends Error {
  /**
   * @param {string} title
   * @param {Fault[]} faults
   * @param {number} status
   */
  constructor(title, faults, status = 0) {
    super(title);
    this.faults = faults;
    this.isRefusal = status === REFUSED;
  }

  /**
   * @param {string} title
   * @param {string} message
   */
  static saying(title, message) {
    return new Problem(title, [{ pointer: "", message }]);
  }
}

/** @param {number} milliseconds */
export const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));

/** @param {Response} response */
const problemOf = async (response) => {
  if (!response.headers.get("Content-Type")?.startsWith("application/problem+json")) {
    const message = `A proxy in front of it answered ${response.status} ${response.statusText}`;
    return Problem.saying("The service did not answer", message);
  }
  const { title, errors } = parseExactly(await response.text());
  return new Problem(title, errors, response.status);
};

/**
 * @param {string} path
 * @param {{body?: Blob, signal?: AbortSignal}} options With a body, the call is a POST.
 * @returns {Promise<Response>}
 */
export const call = async (path, { body, signal } = {}, tries = BUSY_TRIES) => {
  const token = storedToken();
  const headers = token ? { Authorization: `Bearer ${token}` } : undefined;
  const response = await fetch(path, {
    method: body ? "POST" : "GET",
    headers,
    body,
    signal,
  }).catch(() => {
    signal?.throwIfAborted();
    throw Problem.saying(
      "The service did not answer",
      "It may have stopped, or the network is down",
    );
  });
  if (response.ok) return response;
  if (response.status === BUSY && tries > 1) {
    // The sweep that this one replaces may not have given up its slot yet.
    await pause(BUSY_PAUSE_MS);
    return call(path, { body, signal }, tries - 1);
  }
  const mayRetry =
    response.status === UNAUTHORIZED && (token !== storedToken() || (await askForToken()));
  if (mayRetry) return call(path, { body, signal });
  throw await problemOf(response);
};

/**
 * @param {string} path
 * @param {unknown} value
 * @param {AbortSignal} [signal]
 */
export const post = (path, value, signal) =>
  call(path, { body: new Blob([writeExactly(value)], { type: "application/json" }), signal });

/** @param {Response} response */
export const json = async (response) => parseExactly(await response.text());

/** @type {Map<string, any>} */
const descriptions = new Map();

/** @param {string} path */
const described = async (path) => {
  if (!descriptions.has(path)) descriptions.set(path, await call(path).then(json));
  return descriptions.get(path);
};

/** @returns {Promise<Part[]>} */
export const loadParts = async () => (await described("platforms")).platforms;

/** @returns {Promise<Headline[]>} */
export const loadHeadlines = async () => (await described("ops")).ops;

/**
 * @param {string} name As a link spells it. Only what a name can hold is sent, so no other route is reached.
 * @returns {Promise<Operator>}
 */
export const loadOperator = (name) => described(`ops/${name.replace(/[^\w-]/g, "_") || "_"}`);

/**
 * @param {Operator} op
 * @param {Request} request
 * @param {AbortSignal} signal
 * @returns {Promise<Outcome>}
 */
export const tile = async (op, request, signal) => {
  try {
    const tiling = await post(`tiling/${op.name}`, request, signal).then(json);
    const explanation = await post(`explain/${op.name}`, request, signal).then(json);
    return { tiling, explanation };
  } catch (error) {
    if (error instanceof Problem && error.isRefusal) return error;
    throw error;
  }
};
