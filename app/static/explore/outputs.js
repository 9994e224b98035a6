// Outputs are inferred or given. Given ones stay as they are when an input's shape changes.

import { parseExactly, writeExactly } from "../json.js";
import { button } from "./dom.js";
import { withValue } from "./request.js";
import { call, json, post } from "./service.js";
import { current, set } from "./store.js";
import { reporting } from "./toast.js";
import { tensorText } from "./words.js";

/** @import { Request, Scene } from "./types.js" */

/**
 * The switch between the two. Outputs that are given start as the inferred ones.
 * @param {Scene} scene
 */
export const outputsSwitch = ({ op, request }) => {
  const give = reporting(async () => {
    const link = location.hash;
    const { outputs } = await post(`tiling/${op.name}`, current().request).then(json);
    if (link === location.hash) set("/outputs", outputs);
  });
  const [text, act] = request.outputs
    ? ["Infer", () => set("/outputs", undefined)]
    : ["Edit", give];
  return button("outputs-switch", text, act, { "aria-label": `${text} the outputs` });
};

/** @param {Record<string, any>} outputs */
const described = (outputs) =>
  Object.entries(outputs)
    .map(([name, tensors]) => `${name} ${[tensors].flat().map(tensorText)}`)
    .join();

/**
 * Takes from recorded launches the outputs that the service infers alike, so that a shape can be
 * changed in one place.
 * @template {{op: string, request?: Request}} Launch
 * @param {Launch[]} launches
 * @param {AbortSignal} signal
 * @returns {Promise<Launch[]>}
 */
export const withOutputsInferred = async (launches, signal) => {
  const bare = launches.map(({ op, request = {} }) => ({
    op,
    request: withValue(request, "/outputs", undefined),
  }));
  const body = new Blob([bare.map(writeExactly).join("\n")]);
  const answers = (await (await call("batch?decoded=false", { body, signal })).text()).split("\n");
  return launches.map((launch, index) => {
    const { result } = parseExactly(answers[index]);
    const isAlike =
      result && described(result.outputs) === described(launch.request?.outputs ?? {});
    return isAlike ? { ...launch, ...bare[index] } : launch;
  });
};
