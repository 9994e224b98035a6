// The request as a form, made from the operator's description, or as JSON.

import { isRecord, layOut, parseExactly, writeExactly } from "../json.js";
import { button, fold, h, section } from "./dom.js";
import { menu, option, partOptions, setting, textField } from "./fields.js";
import { readObject } from "./link.js";
import { notesOf } from "./notes.js";
import { outputsSwitch } from "./outputs.js";
import { partName, partOf, valueAt } from "./request.js";
import { AFRESH, change, edit, set, settle } from "./store.js";
import { tensorFields } from "./tensors.js";
import { asText, counted, fieldText, readList, readScalar } from "./words.js";

/** @import { Attr, Request, Scene } from "./types.js" */

const FEW_ATTRS = 4;
const OVERRIDES = /** @type {const} */ (["aic_cores", "aiv_cores", "ub_bytes"]);
const DETERMINISTIC = {
  name: "deterministic",
  type: "bool",
  meaning: "the launch's switch",
  default: false,
  choices: [],
  required: false,
};

let showsJson = false;

/**
 * @param {Attr} attr
 * @param {string} text
 */
const readAttr = ({ type }, text) => {
  if (!text.trim()) return undefined;
  if (type === "string") return text;
  return type.startsWith("list") ? readList(text) : readScalar(text);
};

/**
 * @param {Request} request
 * @param {Attr} attr
 */
const attrField = (request, attr, id = `/attrs/${attr.name}`) => {
  const given = valueAt(request, id);
  const unset = attr.required ? "required" : `default: ${asText(attr.default) || "empty"}`;
  const choices = attr.type === "bool" ? [true, false] : attr.choices;
  const attributes = { id, "data-pointer": id };
  if (choices.length && !attr.type.startsWith("list")) {
    const options = [
      option("", unset),
      ...choices.map((each) => option(writeExactly(each), asText(each))),
    ];
    const select = menu(
      attributes,
      given === undefined ? "" : writeExactly(given),
      options,
      (text) => set(id, text ? parseExactly(text) : undefined),
    );
    return setting(attr.name, select, attr.meaning);
  }
  const input = textField({ ...attributes, value: fieldText(given), placeholder: unset }, (text) =>
    set(id, readAttr(attr, text), id),
  );
  return setting(attr.name, input, attr.meaning);
};

/** @param {Scene} scene */
const attrFields = ({ op, request }) => {
  /** @param {Attr} attr */
  const isShown = (attr) =>
    op.attrs.length <= FEW_ATTRS ||
    attr.required ||
    valueAt(request, `/attrs/${attr.name}`) !== undefined;
  const folded = op.attrs.filter((attr) => !isShown(attr)).map((attr) => attrField(request, attr));
  return [
    ...op.attrs.filter(isShown).map((attr) => attrField(request, attr)),
    folded.length > 0 &&
      fold("more-attrs", `${counted(folded.length, "attribute")} at the default`, folded),
  ];
};

/**
 * A platform is a plain name unless a figure is overridden.
 * @param {Request} request
 * @param {Record<string, unknown>} changes
 */
const withPlatform = (request, changes) => {
  const before = isRecord(request.platform) ? request.platform : { name: partName(request) };
  const members = Object.entries({ ...before, ...changes }).filter(
    ([, value]) => value !== undefined,
  );
  const platform = Object.fromEntries(members);
  return { ...request, platform: members.length > 1 ? platform : (platform.name ?? "") };
};

/** @param {Scene} scene */
const platformFields = ({ op, parts, request }) => {
  const part = partOf(parts, request);
  const attributes = { id: "/platform", "data-pointer": "/platform", "aria-label": "Chip" };
  const select = menu(
    attributes,
    part?.name ?? partName(request),
    partOptions(parts, op.families),
    (name) => edit((before) => withPlatform(before, { name })),
  );
  const overrides = OVERRIDES.map((figure) => {
    const id = `/platform/${figure}`;
    const shown = { value: asText(valueAt(request, id)), placeholder: part?.[figure] };
    const input = textField({ id, "data-pointer": id, ...shown }, (text) =>
      edit((before) => withPlatform(before, { [figure]: readScalar(text) }), id),
    );
    return setting(figure, input);
  });
  const more = fold(
    "more-platform",
    "Cores, UB and determinism",
    overrides,
    attrField(request, DETERMINISTIC, "/deterministic"),
  );
  more.open ||= isRecord(request.platform) || Boolean(request.deterministic);
  return [h("div", "field", select), more];
};

/** @param {Request} request */
const jsonEditor = (request) => {
  const complaint = h("p", { class: "complaint", role: "alert" });
  const oninput = () => {
    try {
      change({ request: readObject(area.value) }, area.id);
      complaint.textContent = "";
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
      complaint.textContent = `${error.message}. The answer is for the last text that was JSON.`;
    }
  };
  const area = h(
    "textarea",
    { id: "json", "aria-label": "The request as JSON", rows: 22, spellcheck: "false", oninput },
    layOut(request),
  );
  return h("div", "block", area, complaint);
};

/** @param {Scene} scene */
export const form = (scene) => {
  if (showsJson) return jsonEditor(scene.request);
  const { op } = scene;
  return [
    section("Chip", platformFields(scene)),
    op.inputs.length > 0 && section("Inputs", tensorFields(scene, "inputs")),
    op.attrs.length > 0 && section("Attributes", attrFields(scene)),
    op.outputs.length > 0 &&
      section(["Outputs", outputsSwitch(scene)], tensorFields(scene, "outputs")),
    op.notes && h("div", "block", fold("notes", `Notes on ${op.name}`, notesOf(op.notes))),
  ];
};

/**
 * What stands above the form, and is drawn anew even while a field is typed in.
 * @param {Scene} scene
 */
export const about = ({ op, request }) => {
  const index = op.examples.map(writeExactly).indexOf(writeExactly(request));
  const options = [
    index < 0 && option("-1", "Start from an example…"),
    ...op.example_titles.map((title, at) => option(String(at), title)),
  ];
  const examples = menu({ id: "example", "aria-label": "Example" }, String(index), options, (at) =>
    change({ ...AFRESH, request: op.examples[Number(at)] }),
  );
  const toggle = () => {
    showsJson = !showsJson;
    settle({});
  };
  const asJson = button("as-json", "JSON", toggle, { "aria-pressed": String(showsJson) });
  return [h("p", "summary", op.summary), h("div", "start", examples, asJson)];
};
