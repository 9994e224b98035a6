// The controls that stand for a place in a request, and the faults that are shown at them.

import { h } from "./dom.js";

/** @import { Attributes } from "./dom.js" */
/** @import { Content, Fault, Part } from "./types.js" */

/**
 * @param {Attributes & {id: string}} attributes
 * @param {(text: string, id: string) => void} typed
 */
export const textField = (attributes, typed) => {
  const plain = { type: "text", autocomplete: "off", autocapitalize: "off", spellcheck: "false" };
  const input = h("input", { ...plain, ...attributes });
  input.addEventListener("input", () => typed(input.value, input.id));
  return input;
};

/**
 * @param {string} value
 * @param {string} text
 */
export const option = (value, text = value) => h("option", { value }, text);

/**
 * @param {string} label
 * @param {HTMLOptionElement[]} options
 */
export const optionGroup = (label, options) =>
  options.length > 0 && h("optgroup", { label }, options);

/**
 * A value that is not on offer, as a link may hold, is shown all the same.
 * @param {Attributes} attributes
 * @param {string} value
 * @param {Content} options
 * @param {(value: string) => void} chosen
 */
export const menu = (attributes, value, options, chosen) => {
  const select = h("select", attributes, options);
  select.addEventListener("change", () => chosen(select.value));
  if (![...select.options].some((each) => each.value === value)) select.prepend(option(value));
  select.value = value;
  return select;
};

/**
 * @param {Part[]} parts
 * @param {string[]} [families] Those that have the operator. The others come last.
 */
export const partOptions = (parts, families = [...new Set(parts.map((part) => part.family))]) => {
  /** @param {(family: string) => boolean} isWanted */
  const offer = (isWanted) =>
    parts
      .filter((part) => isWanted(part.family))
      .map((part) =>
        option(part.name, `${part.name} · ${part.aic_cores} cube, ${part.aiv_cores} vector`),
      );
  return [
    ...families.map((family) =>
      optionGroup(
        family,
        offer((other) => other === family),
      ),
    ),
    optionGroup(
      "Not covered for this operator",
      offer((other) => !families.includes(other)),
    ),
  ];
};

/**
 * A labelled control on one line.
 * @param {string} label
 * @param {HTMLElement} control
 * @param {string} [meaning]
 */
export const setting = (label, control, meaning) =>
  h(
    "div",
    "field setting",
    h("label", { for: control.id }, label),
    control,
    meaning && h("p", "meaning", meaning),
  );

/**
 * Finds what stands for a pointer, or else for the nearest thing that holds it.
 * @param {HTMLElement[]} places
 * @param {string} pointer
 * @returns {HTMLElement | undefined}
 */
const placeOf = (places, pointer) => {
  if (!pointer.startsWith("/")) return undefined;
  const exact = places.find((place) => place.dataset.pointer === pointer);
  return exact ?? placeOf(places, pointer.slice(0, pointer.lastIndexOf("/")));
};

/**
 * @param {HTMLElement} region
 * @param {Fault[]} faults
 */
export const showFaults = (region, faults) => {
  const places = /** @type {HTMLElement[]} */ ([...region.querySelectorAll("[data-pointer]")]);
  for (const old of region.querySelectorAll(".fault")) old.remove();
  for (const place of places) {
    place.removeAttribute("aria-invalid");
    place.removeAttribute("aria-describedby");
  }
  faults.forEach(({ pointer, message }, index) => {
    const place = placeOf(places, pointer);
    const id = `${region.id}-fault-${index}`;
    place?.setAttribute("aria-invalid", "true");
    place?.setAttribute("aria-describedby", id);
    place?.closest(".field")?.append(h("p", { id, class: "fault" }, message));
    place?.closest("details")?.setAttribute("open", "");
  });
};
