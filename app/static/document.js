// Reading the OpenAPI document. Swagger UI would parse it as YAML, and convert all of it again
// for each operation that is opened, which takes seconds with hundreds of operators.

const at = (spec, path) => path.reduce((node, key) => node?.[key], spec);

// Every reference is local. One that leads back to itself stays a reference.
const inlined = (spec, node, within = []) => {
  if (node === null || typeof node !== "object") return node;
  if (Array.isArray(node)) return node.map((item) => inlined(spec, item, within));
  const { $ref, ...beside } = node;
  if (typeof $ref === "string" && !within.includes($ref)) {
    return inlined(spec, { ...at(spec, $ref.split("/").slice(1)), ...beside }, [...within, $ref]);
  }
  return Object.fromEntries(
    Object.entries(node).map(([key, member]) => [key, inlined(spec, member, within)]),
  );
};

// Requests go to wherever this page came from, which may be below a proxy's prefix.
const parseToJson =
  (_, { specActions }) =>
  (text) =>
    specActions.updateJsonSpec({ ...JSON.parse(text), servers: [{ url: "./" }] });

export const Document = () => ({
  fn: {
    resolveSubtree: async (spec, path) => ({ spec: inlined(spec, at(spec, path)), errors: [] }),
  },
  statePlugins: { spec: { wrapActions: { parseToJson } } },
});
