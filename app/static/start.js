// Swagger UI's own filter matches tags only. This one also matches paths and summaries.
const SearchOperations = () => ({
  fn: {
    opsFilter: (tagged, phrase) => {
      const fold = (text) => (text || "").toLowerCase().replaceAll("_", "");
      const matches = (...texts) => texts.some((text) => fold(text).includes(fold(phrase).trim()));
      return tagged
        .map((group, tag) =>
          group.update("operations", (operations) =>
            operations.filter((op) => matches(tag, op.get("path"), op.getIn(["operation", "summary"]))),
          ),
        )
        .filter((group) => group.get("operations").size > 0);
    },
  },
  wrapComponents: {
    FilterContainer: (Original, { React }) => (props) =>
      React.createElement(
        "div",
        { ref: (box) => box?.querySelector("input")?.setAttribute("placeholder", "Find an operator") },
        React.createElement(Original, props),
      ),
  },
});

// Swagger UI prints an SVG answer as source. In an <img> it is drawn, and can run nothing.
const DrawPictures = () => ({
  wrapComponents: {
    responseBody: (Original, { React }) => (props) =>
      props.contentType?.startsWith("image/svg+xml") && typeof props.content === "string"
        ? React.createElement("img", {
            src: `data:image/svg+xml;charset=utf-8,${encodeURIComponent(props.content)}`,
            alt: "The load on each core",
            className: "tiling-picture",
            style: { maxWidth: "100%" },
          })
        : React.createElement(Original, props),
  },
});

// Swagger UI would give each dimension of an example a line of its own.
const compact = (value, indent = "") => {
  const flat = JSON.stringify(value, null, 1)
    .replace(/([[{])\n *|\n *([\]}])/g, "$1$2")
    .replace(/\n */g, " ");
  if (typeof value !== "object" || Array.isArray(value) || (indent && flat.length < 80)) return flat;
  const inner = `${indent}  `;
  const lines = Object.entries(value).map(([name, member]) => `${inner}"${name}": ${compact(member, inner)}`);
  return `{\n${lines.join(",\n")}\n${indent}}`;
};
const CompactExamples = () => ({
  afterLoad({ fn }) {
    const sample = fn.getSampleSchema;
    fn.getSampleSchema = (schema, mediaType, config, example) => {
      const text = sample(schema, mediaType, config, example);
      return example && mediaType === "application/json" ? compact(JSON.parse(text)) : text;
    };
  },
});

// Requests go to wherever this page came from, which may be below a proxy's prefix.
const RelativeServer = () => ({
  statePlugins: {
    spec: {
      wrapActions: { updateJsonSpec: (update) => (spec) => update({ ...spec, servers: [{ url: "./" }] }) },
    },
  },
});

SwaggerUIBundle({
  url: "openapi.json",
  dom_id: "#swagger-ui",
  plugins: [SearchOperations, DrawPictures, CompactExamples, RelativeServer],
  deepLinking: true,
  filter: true,
  defaultModelsExpandDepth: -1,
  defaultModelExpandDepth: 3,
  displayRequestDuration: true,
  validatorUrl: null,
});
