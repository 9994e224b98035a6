// The state lives in the address, so reload, Back and a sent link all take the same path.

import { linkTo, readLink } from "./link.js";
import { withValue } from "./request.js";

/** @import { Request, State } from "./types.js" */

/** @type {(isTyping: boolean) => void} */
let notify = () => {};
/** @type {string | undefined} */
let lastTypedIn;

export const current = () => readLink(location.hash);

/** @param {typeof notify} listener */
export const watch = (listener) => {
  notify = listener;
  addEventListener("popstate", () => {
    lastTypedIn = undefined;
    notify(false);
  });
  notify(false);
};

/**
 * @param {Partial<State>} patch
 * @param {string} [typedIn] The id of a text field. What is typed in one is a single step for Back.
 */
export const change = (patch, typedIn) => {
  const link = linkTo({ ...current(), ...patch });
  if (link === location.hash || (typedIn && typedIn === lastTypedIn))
    history.replaceState(null, "", link);
  else history.pushState(null, "", link);
  lastTypedIn = typedIn;
  notify(Boolean(typedIn));
};

/**
 * Writes defaults into the address, so that a link does not depend on what a release chooses.
 * @param {Partial<State>} patch
 */
export const settle = (patch) => {
  history.replaceState(null, "", linkTo({ ...current(), ...patch }));
  notify(false);
};

/**
 * @param {(request: Request) => Request} edited
 * @param {string} [typedIn]
 */
export const edit = (edited, typedIn) =>
  change({ request: edited(current().request ?? {}) }, typedIn);

/**
 * @param {string} pointer
 * @param {unknown} value
 * @param {string} [typedIn]
 */
export const set = (pointer, value, typedIn) =>
  edit((request) => withValue(request, pointer, value), typedIn);

/** What a comparison and a sweep say about one request does not hold for another. */
export const AFRESH = {
  versus: undefined,
  vary: undefined,
  from: undefined,
  to: undefined,
  step: undefined,
};
