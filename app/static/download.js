const LIFETIME_MS = 60_000;

/**
 * @param {BlobPart} content
 * @param {string} name
 */
export const download = (content, name) => {
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), LIFETIME_MS);
};
