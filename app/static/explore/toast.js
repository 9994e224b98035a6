// A short word on what a button did.

import { byId } from "./dom.js";

const SHOWN_MS = 3000;
const line = byId("toast", HTMLElement);
let timer = 0;

/** @param {string} text */
export const toast = (text) => {
  line.textContent = text;
  clearTimeout(timer);
  timer = setTimeout(() => line.replaceChildren(), SHOWN_MS);
};

/**
 * Makes a listener that says so when its work fails.
 * @param {() => Promise<unknown>} work
 */
export const reporting = (work) => () => work().catch((error) => toast(error.message));
