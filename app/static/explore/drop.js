// A profile or a fault log from the user's disk. It stays in this tab's memory, and in no link.

import { button, h, section } from "./dom.js";
import { faultTable } from "./faults.js";
import { menu, option, partOptions, setting } from "./fields.js";
import { launchTables } from "./launches.js";
import { problemBox } from "./pieces.js";
import { call, json, Problem, post } from "./service.js";
import { change, current } from "./store.js";

/** @import { View } from "./types.js" */

/** @type {{file: File, reports: Map<string, any>} | undefined} The reports are by part. */
let dropped;

/** @param {File | undefined} file */
const take = (file) => {
  if (!file) return;
  dropped = { file, reports: new Map() };
  change({ view: "drop" });
};

/** @param {File} file */
const isProfile = (file) => /\.csv$/i.test(file.name);

/**
 * @param {File} file
 * @param {string} part
 * @param {AbortSignal} signal
 */
const send = async (file, part, signal) => {
  const platform = part ? { platform: part } : undefined;
  if (!isProfile(file)) return post("diagnose", { log: await file.text(), ...platform }, signal);
  return call(`profile?${new URLSearchParams(platform)}`, {
    body: new Blob([file], { type: "text/csv" }),
    signal,
  });
};

/**
 * A profile does not name its chip, and the refusal lists those that fit it.
 * @param {Problem} problem
 */
const askForPart = (problem) => {
  const [{ pointer, message, allowed }] = problem.faults;
  if (pointer !== "/platform" || !allowed)
    return problemBox(new Problem("This file cannot be read", problem.faults));
  const choices = allowed
    .map(String)
    .map((part) => button(`part-${part}`, part, () => change({ part })));
  return section("Which chip ran it?", h("p", "question", message), h("p", "ways", choices));
};

export const watchDrops = () => {
  addEventListener(
    "dragover",
    (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault(),
  );
  addEventListener("drop", (event) => {
    const file = event.dataTransfer?.files[0];
    if (file) event.preventDefault();
    take(file);
  });
  addEventListener("paste", ({ clipboardData }) => {
    if (document.querySelector("dialog[open]") || current().view !== "drop") return;
    const text = clipboardData?.getData("text");
    take(text ? new File([text], "The pasted log") : clipboardData?.files[0]);
  });
};

/** @type {View} */
export const drop = {
  title: "Drop in",

  controls({ state, parts }) {
    const input = h("input", { type: "file", hidden: true });
    input.addEventListener("change", () => take(input.files?.[0]));
    const choose = button("choose-file", "Choose a file…", () => input.click(), {
      class: dropped ? "" : "primary",
    });
    const options = [option("", "Not known"), ...partOptions(parts)];
    const chip = menu({ id: "part" }, state.part ?? "", options, (part) =>
      change({ part: part || undefined }),
    );
    const name = h("strong", "", dropped?.file.name);
    return section(
      "A profile or a fault log",
      h("div", "dropping", h("p", "", input, choose, name), setting("Recorded on", chip)),
    );
  },

  async answer(scene) {
    if (!dropped) {
      return h(
        "div",
        "empty drop-zone",
        h("h2", "", "Drop a file anywhere on this page"),
        h(
          "p",
          "",
          "A ",
          h("code", "", "kernel_details.csv"),
          " shows which launches leave cores idle.",
        ),
        h("p", "", "A fault log, dropped or pasted, shows each faulting kernel's key and members."),
        h("p", "", "The service keeps nothing, and a link does not hold the file."),
      );
    }
    const { file, reports } = dropped;
    const part = scene.state.part ?? "";
    try {
      if (!reports.has(part)) reports.set(part, await send(file, part, scene.signal).then(json));
    } catch (error) {
      if (error instanceof Problem && error.isRefusal) return askForPart(error);
      throw error;
    }
    return isProfile(file)
      ? launchTables(reports.get(part), scene.signal)
      : faultTable(reports.get(part).faults);
  },
};
