// The token. It is kept for this tab alone, and goes nowhere but the Authorization header.

import { byId } from "./dom.js";

const KEY = "ascend-tiling-token";
const dialog = byId("token-dialog", HTMLDialogElement);
const input = byId("token", HTMLInputElement);

export const storedToken = () => sessionStorage.getItem(KEY);

dialog.addEventListener("submit", () => {
  sessionStorage.setItem(KEY, input.value.trim().replace(/^bearer\s+/i, ""));
  input.value = "";
});

/**
 * Calls that are refused together wait for the same answer.
 * @returns {Promise<boolean>} Whether a token was given.
 */
export const askForToken = () => {
  if (!dialog.open) {
    byId("token-reason", HTMLElement).textContent = storedToken()
      ? "The service refused that token. Try another."
      : "It is kept until this tab closes, and is never put in a link.";
    dialog.returnValue = "";
    dialog.showModal();
  }
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "given"), { once: true });
  });
};
