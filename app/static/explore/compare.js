// The request, A, beside B: the same request on another chip, or with other shapes.

import { byId, fold, h, section, table } from "./dom.js";
import { menu, option, partOptions, setting, showFaults, textField } from "./fields.js";
import { linkTo } from "./link.js";
import { byteCount, keyOf, membersOf, nameCell, valueCell } from "./meanings.js";
import { busyCores, loadChart, problemBox, reasons, warningBoxes } from "./pieces.js";
import { allTensors, partName, partOf, valueAt, withValues } from "./request.js";
import { Problem, tile } from "./service.js";
import { AFRESH, change, current } from "./store.js";
import {
  asText,
  contentText,
  counted,
  fieldText,
  grouped,
  NONE,
  percent,
  readContent,
  readShape,
  total,
} from "./words.js";

/** @import { Entry } from "./meanings.js" */
/** @import { Content, Outcome, Request, Scene, Tiled, View } from "./types.js" */

const PARTS = /** @type {const} */ ([
  { member: "shape", read: readShape, write: fieldText },
  { member: "value", read: readContent, write: contentText },
]);

/**
 * The shapes and values that B may have otherwise.
 * @param {Scene} scene
 */
const placesOf = ({ op, request }) =>
  allTensors(op, request).flatMap(({ pointer, label, tensor }) =>
    PARTS.filter(({ member }) => member in tensor).map((part) => ({
      ...part,
      pointer: `${pointer}/${part.member}`,
      label,
      inA: part.write(tensor[part.member]),
    })),
  );

/** @param {Scene} scene */
const requestOfB = (scene) => {
  const known = ["/platform", ...placesOf(scene).map(({ pointer }) => pointer)];
  return withValues(
    scene.request,
    Object.entries(scene.state.versus ?? {}).filter(([pointer]) => known.includes(pointer)),
  );
};

/**
 * @param {string} pointer
 * @param {unknown} value
 * @param {string} [typedIn]
 */
const setInB = (pointer, value, typedIn) => {
  const { [pointer]: _, ...others } = current().versus ?? {};
  change({ versus: value === undefined ? others : { ...others, [pointer]: value } }, typedIn);
};

/**
 * @param {Scene} scene
 * @param {Tiled} tiled
 * @returns {Entry[]}
 */
const launchOf = (scene, { tiling, explanation }) => {
  const figures = {
    "Tiling key": asText(tiling.tiling_key) || NONE,
    Template: explanation.template,
    "Block dim": asText(tiling.block_dim),
    "Schedule mode": asText(tiling.schedule_mode),
    "Cores with work": busyCores(explanation) ?? NONE,
    Balance: percent(explanation.balance),
    "Workspace, bytes": grouped(total(tiling.workspaces)),
    "Local memory, bytes": grouped(tiling.local_memory_size),
    Struct: tiling.struct ?? NONE,
    "Data, bytes": grouped(byteCount(tiling)),
  };
  const fields = keyOf(scene, tiling).fields.map((field) => ({
    ...field,
    name: `key.${field.name}`,
  }));
  return [...Object.entries(figures).map(([name, value]) => ({ name, value })), ...fields];
};

/**
 * Joins two lists by name.
 * @param {Entry[][]} sides
 */
const paired = (sides) => {
  const byName = sides.map((entries) => new Map(entries.map((entry) => [entry.name, entry])));
  return [...new Set(sides.flat().map(({ name }) => name))].map((name) => {
    const [inA, inB] = byName.map((entries) => entries.get(name));
    return { name, inA, inB, differs: inA?.value !== inB?.value };
  });
};

/**
 * @param {string} heading
 * @param {ReturnType<typeof paired>} pairs
 */
const pairTable = (heading, pairs) => {
  const hasMeanings = pairs.some(({ inA, inB }) => inA?.meaning ?? inB?.meaning);
  const rows = pairs.map(({ name, inA, inB, differs }) => [
    [
      differs && h("span", { class: "differs-sign", role: "img", "aria-label": "differs" }, "≠"),
      ...nameCell(name),
    ],
    valueCell(`a-${name}`, inA?.value ?? NONE),
    valueCell(`b-${name}`, inB?.value ?? NONE),
    hasMeanings && (inA?.meaning ?? inB?.meaning),
  ]);
  const columns = {
    [heading]: "name pair-name",
    A: "number pair",
    B: "number pair",
    [hasMeanings ? "Meaning" : " "]: "prose",
  };
  return table(columns, rows, (index) => (pairs[index].differs ? "differs" : ""));
};

/**
 * @param {Scene} scene
 * @param {Tiled[]} both
 */
const memberSection = (scene, both) => {
  const pairs = paired(both.map(({ tiling }) => membersOf(scene, tiling)));
  const shared = pairs.filter(({ inA, inB }) => inA && inB);
  const differing = shared.filter(({ differs }) => differs);
  const folded = Object.entries({
    equal: shared.filter(({ differs }) => !differs),
    "only in A": pairs.filter(({ inB }) => !inB),
    "only in B": pairs.filter(({ inA }) => !inA),
  }).filter(([, some]) => some.length);
  return section(
    ["Members", h("span", "", `${differing.length} of the ${shared.length} that both have differ`)],
    differing.length > 0 && pairTable("Member", differing),
    folded.map(([kind, some]) =>
      fold(
        `members ${kind}`,
        `${counted(some.length, "member")} ${kind}`,
        pairTable("Member", some),
      ),
    ),
  );
};

/**
 * What a request has in the places that B changes.
 * @param {Scene} scene
 * @param {Request} request
 */
const changedPlaces = (scene, request) =>
  placesOf(scene)
    .filter(({ pointer }) => pointer in (scene.state.versus ?? {}))
    .map(({ pointer, label }) =>
      h("span", "", h("strong", "", label), ` [${asText(valueAt(request, pointer))}]`),
    );

/**
 * @param {string} letter
 * @param {Request} request
 * @param {Content} [link]
 */
const sideTitle = (letter, request, link) =>
  h("h3", "side", h("b", "", letter), partName(request), link);

/**
 * @param {Content} title
 * @param {Content} changed
 * @param {Outcome} outcome
 */
const side = (title, changed, outcome) =>
  h(
    "div",
    "",
    title,
    h("p", "outputs", changed),
    outcome instanceof Problem
      ? problemBox(outcome)
      : [loadChart(outcome.explanation), ...warningBoxes(outcome.explanation.warnings)],
  );

/** @type {View} */
export const compare = {
  title: "Compare",

  // B starts on a chip of another family, and for choice on one that an example uses.
  async defaults({ state, op, parts, request }) {
    if (state.versus) return undefined;
    const own = partOf(parts, request);
    const covered = [...op.examples.map((example) => partOf(parts, example)), ...parts].filter(
      (part) => part && op.families.includes(part.family),
    );
    const other =
      covered.find((part) => part?.family !== own?.family) ??
      covered.find((part) => part?.aiv_cores !== own?.aiv_cores);
    return { versus: other ? { "/platform": other.name } : {} };
  },

  controls(scene) {
    const versus = scene.state.versus ?? {};
    const options = [option("", "The same as A"), ...partOptions(scene.parts, scene.op.families)];
    const attributes = { id: "b/platform", "data-pointer": "/platform", "aria-label": "Chip of B" };
    const chip = menu(attributes, partName({ platform: versus["/platform"] }), options, (name) =>
      setInB("/platform", name || undefined),
    );
    const fields = placesOf(scene).map(({ pointer, label, member, inA, read, write }) => {
      const named = {
        id: `b${pointer}`,
        "data-pointer": pointer,
        "aria-label": `${label} ${member} of B`,
      };
      const input = textField(
        { ...named, value: write(versus[pointer]), placeholder: inA },
        (text, id) => setInB(pointer, text.trim() ? read(text) : undefined, id),
      );
      return setting(member === "shape" ? label : `${label} =`, input);
    });
    const title = [
      "What B has instead",
      h("span", "", "A is the form; an empty field stays as in A"),
    ];
    return section(title, h("div", "versus", setting("chip", chip), fields));
  },

  async answer(scene, ofA) {
    const request = requestOfB(scene);
    const ofB = await tile(scene.op, request, scene.signal);
    scene.signal.throwIfAborted();
    showFaults(
      byId("controls", HTMLElement),
      ofB instanceof Problem && !(ofA instanceof Problem) ? ofB.faults : [],
    );
    const open = h(
      "a",
      { href: linkTo({ ...scene.state, ...AFRESH, view: "tiling", request }) },
      "Open B in the form",
    );
    const sides = h(
      "div",
      "sides",
      side(sideTitle("A", scene.request), changedPlaces(scene, scene.request), ofA),
      side(sideTitle("B", request, open), changedPlaces(scene, request), ofB),
    );
    if (ofA instanceof Problem || ofB instanceof Problem) return sides;
    const both = [ofA, ofB];
    return [
      sides,
      section("Launch", pairTable("Figure", paired(both.map((tiled) => launchOf(scene, tiled))))),
      memberSection(scene, both),
      section(
        "Why",
        h(
          "div",
          "sides",
          h("div", "", sideTitle("A", scene.request), reasons(ofA.explanation)),
          h("div", "", sideTitle("B", request), reasons(ofB.explanation)),
        ),
      ),
    ];
  },
};
