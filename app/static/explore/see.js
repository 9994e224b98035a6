// One tiling: its launch, the work of each core, the reasons, and the members.

import { h, section, table } from "./dom.js";
import { exportButtons } from "./exports.js";
import { byteCount, keyOf, membersOf, nameCell, valueCell } from "./meanings.js";
import { gridOf } from "./picture.js";
import { busyCores, loadChart, problemBox, reasons, tile, warningBoxes } from "./pieces.js";
import { Problem, post } from "./service.js";
import {
  asText,
  counted,
  grouped,
  NONE,
  percent,
  runsOf,
  size,
  tensorText,
  total,
} from "./words.js";

/** @import { Scene, Tiled, Tiling, View } from "./types.js" */

/**
 * @param {Tiled} tiled
 * @param {string | undefined} keyMeaning
 */
const launchTiles = ({ tiling, explanation }, keyMeaning) => {
  const busy = busyCores(explanation);
  const cores = [busy && `${busy} cores get work`, tiling.schedule_mode && "scheduled together"];
  const workspace = total(tiling.workspaces);
  return h(
    "dl",
    "tiles",
    tile("Tiling key", asText(tiling.tiling_key) || NONE, keyMeaning ?? explanation.template),
    tile("Block dim", asText(tiling.block_dim), cores.filter(Boolean).join(", ")),
    tile("Balance", percent(explanation.balance), "mean load over the largest"),
    tile("Workspace", size(workspace), `${tiling.workspaces.map(grouped).join(" + ") || 0} bytes`),
  );
};

/** @param {Tiling} tiling */
const outputsLine = ({ outputs }) =>
  Object.entries(outputs).map(([name, given]) => {
    const runs = runsOf([given].flat().map(tensorText), (text) => text);
    const text = runs
      .map((run) => (run.length > 1 ? `${run.length} of ${run[0]}` : run[0]))
      .join(", ");
    return h("span", "", h("strong", "", name), ` ${text}`);
  });

/**
 * @param {Scene} scene
 * @param {Tiling} tiling
 */
const memberSection = (scene, tiling) => {
  const rows = membersOf(scene, tiling).map(({ name, value, meaning, type, offset }) => [
    nameCell(name),
    valueCell(`member-${name}`, value),
    meaning,
    type,
    asText(offset),
  ]);
  const columns = {
    Member: "name",
    Value: "number",
    Meaning: "prose",
    Type: "name aside",
    Offset: "number aside",
  };
  const title = [
    "Members",
    h("span", "", `${tiling.struct}, ${counted(byteCount(tiling), "byte")}`),
  ];
  return rows.length > 0 && section(title, table(columns, rows));
};

/** @type {View} */
export const see = {
  title: "Tiling",
  async answer(scene, outcome) {
    if (outcome instanceof Problem) return problemBox(outcome);
    const { op, request, signal } = scene;
    const { tiling, explanation } = outcome;
    const picture = await post(`explain/${op.name}?format=svg`, request, signal);
    const grid = gridOf(await picture.text());
    const key = keyOf(scene, tiling);
    const keyRows = key.fields.map(({ name, value, meaning }) => [name, value, meaning]);
    const title = h("h2", "", `${op.name} on ${tiling.platform.name}`);
    return [
      h(
        "div",
        "answer-head",
        h("div", "", title, h("p", "outputs", outputsLine(tiling))),
        exportButtons(scene),
      ),
      launchTiles(outcome, key.meaning),
      warningBoxes(explanation.warnings),
      section("Work of each core", loadChart(explanation, grid?.colours)),
      section("Why", reasons(explanation)),
      grid &&
        section(
          ["Blocks", explanation.cores.length > 0 && h("span", "", "coloured as the cores above")],
          grid.image,
        ),
      keyRows.length > 0 &&
        section(
          "Fields of the key",
          table({ Field: "name", Value: "number", Meaning: "prose" }, keyRows),
        ),
      memberSection(scene, tiling),
    ];
  },
};
