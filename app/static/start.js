import { Answers } from "./answers.js";
import { Document } from "./document.js";
import { layOut, parseExactly } from "./json.js";
import { Search } from "./search.js";

// Swagger UI would give each dimension of an example a line of its own.
const CompactExamples = () => ({
  afterLoad({ fn }) {
    const sample = fn.getSampleSchema;
    fn.getSampleSchema = (schema, mediaType, config, example) => {
      const text = sample(schema, mediaType, config, example);
      return example && mediaType === "application/json" ? layOut(parseExactly(text)) : text;
    };
  },
});

// Choosing an example that is for one operator puts that operator in the path.
const followExample =
  (choose, { oas3Selectors, specActions, specSelectors }) =>
  (choice) => {
    const { name, pathMethod, contextType, contextName } = choice;
    const before = oas3Selectors.activeExamplesMember(...pathMethod, contextType, contextName);
    const operation = specSelectors.specResolvedSubtree(["paths", ...pathMethod]);
    const op = operation?.getIn([
      contextType,
      "content",
      "application/json",
      "examples",
      name,
      "x-op",
    ]);
    const parameter = operation?.get("parameters")?.find((other) => other.get("name") === "op");
    if (op && parameter && name !== before)
      specActions.changeParamByIdentity(pathMethod, parameter, op);
    return choose(choice);
  };
const ExamplesSetOperator = () => ({
  statePlugins: { oas3: { wrapActions: { setActiveExamplesMember: followExample } } },
});

// People type "Bearer abc" into Authorize, and Swagger UI adds the word itself.
const withOneBearer = (request) => {
  request.headers.Authorization &&= request.headers.Authorization.replace(
    /^Bearer\s+bearer\s+/i,
    "Bearer ",
  );
  return request;
};

globalThis.SwaggerUIBundle({
  url: "openapi.json",
  dom_id: "#swagger-ui",
  plugins: [Document, Search, Answers, CompactExamples, ExamplesSetOperator],
  requestInterceptor: withOneBearer,
  deepLinking: true,
  filter: true,
  defaultModelsExpandDepth: -1,
  defaultModelExpandDepth: 3,
  displayRequestDuration: true,
  validatorUrl: null,
});
