// What the page takes from the service's picture. The rest of it, the page draws to fit.

import { h } from "./dom.js";

const PICTURE_HEIGHT = /<svg [^>]*height="(\d+)"/;
const GRID_VIEW = /<view id="grid" viewBox="0 (\d+) (\d+) (\d+)"/;
const CORE_BAR = /fill="(#\w+)"><title>core \d+:/g;

/**
 * The grid of blocks, if the tiling has one, and each core's colour in it.
 * @param {string} picture
 */
export const gridOf = (picture) => {
  const [top, width, height] = GRID_VIEW.exec(picture)?.slice(1).map(Number) ?? [];
  if (!height) return undefined;
  const hidden = Number(PICTURE_HEIGHT.exec(picture)?.[1]) - height;
  // In an <img> a picture can run nothing.
  const src = `data:image/svg+xml;charset=utf-8,${encodeURIComponent(picture)}`;
  const image = h("img", { class: "grid", src, alt: "The blocks of the work, coloured by core" });
  image.style.aspectRatio = `${width} / ${height}`;
  image.style.objectPosition = `0 ${(100 * top) / hidden}%`;
  const colours = [...picture.matchAll(CORE_BAR)].map(([, colour]) => colour);
  return { image, colours };
};
