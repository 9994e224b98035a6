// Taking a tiling away: as a file, as a command, or as a link.

import { download } from "../download.js";
import { layOut } from "../json.js";
import { button, byId, h } from "./dom.js";
import { post } from "./service.js";
import { reporting, toast } from "./toast.js";
import { storedToken } from "./token.js";

/** @import { Scene } from "./types.js" */

const FILES = [
  { format: "bin", route: "tiling", extension: "bin" },
  { format: "c", route: "tiling", extension: "h" },
  { format: "svg", route: "explain", extension: "svg" },
];
/** @type {Record<string, string>} */
const PYTHON_WORDS = { true: "True", false: "False", null: "None" };

/**
 * A page that is served over plain HTTP has no clipboard, and shows the text instead.
 * @param {string} text
 * @param {string} what
 */
export const copy = async (text, what) => {
  try {
    await navigator.clipboard.writeText(text);
    toast(`Copied ${what}`);
  } catch {
    const area = byId("copy-text", HTMLTextAreaElement);
    area.value = text;
    byId("copy-dialog", HTMLDialogElement).showModal();
    area.select();
  }
};

const serviceUrl = () => new URL(".", location.href).href.replace(/\/$/, "");

/** @param {string} text */
const shellWord = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** @param {Scene} scene */
const asCurl = ({ op, request }) =>
  [
    `curl ${shellWord(`${serviceUrl()}/tiling/${op.name}`)}`,
    ...(storedToken() ? ['-H "Authorization: Bearer $ASCEND_TILING_TOKEN"'] : []),
    "-H 'Content-Type: application/json'",
    `-d ${shellWord(layOut(request))}`,
  ].join(" \\\n  ");

/** @param {Scene} scene */
const asPython = ({ op, request }) => {
  const literal = layOut(request).replace(
    /"(?:[^"\\]|\\.)*"|true|false|null/g,
    (word) => PYTHON_WORDS[word] ?? word,
  );
  return `from tiling_client import Client

request = ${literal}
with Client(${JSON.stringify(serviceUrl())}) as client:
    tiling = client.tile("${op.name}", **request)
print(tiling.tiling_key, tiling.block_dim, tiling.workspaces)
`;
};

/** @param {Scene} scene */
export const exportButtons = (scene) => {
  const { op, request } = scene;
  const files = FILES.map(({ format, route, extension }) => {
    const save = reporting(async () => {
      const response = await post(`${route}/${op.name}?format=${format}`, request);
      download(await response.blob(), `${op.name}.${extension}`);
    });
    return button(`download-${format}`, format, save, { "aria-label": `Download ${format}` });
  });
  const commands = Object.entries({ curl: asCurl, Python: asPython }).map(([name, write]) =>
    button(`copy-${name}`, name, () => copy(write(scene), `as ${name}`), {
      "aria-label": `Copy as ${name}`,
    }),
  );
  return h("div", "exports", h("span", "", "Download", files), h("span", "", "Copy as", commands));
};
