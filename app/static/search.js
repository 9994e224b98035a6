// Finding an operator. Swagger UI's own filter knows no spellings, and does not rank.

import { bare, fold, rankerFor } from "./ranking.js";

const opsFilter = (tagged, phrase) => {
  const ranker = rankerFor(phrase);
  const rank = (tag, operation) => {
    const name = operation.get("path").replace(/^\/tiling\/(?!\{)/, "");
    return ranker(name, tag, operation.getIn(["operation", "summary"]));
  };
  const matches = (tag) => (operations) =>
    operations
      .filter((operation) => rank(tag, operation) >= 0)
      .sortBy((operation) => rank(tag, operation));
  return tagged
    .map((group, tag) => group.update("operations", matches(tag)))
    .filter((group) => group.get("operations").size > 0)
    .sortBy((group, tag) => rank(tag, group.get("operations").first()));
};

const nothingFound = (phrase, notCovered) => {
  const known = notCovered?.find((name) => fold(name) === fold(bare(phrase)));
  const reason = known
    ? `${known} is a CANN operator that this service does not cover.`
    : `No operator or route matches “${phrase.trim()}”.`;
  return `${reason} Try a part of the name, or clear the search to see them all.`;
};

export const Search = () => ({
  fn: { opsFilter },
  wrapComponents: {
    FilterContainer:
      (Original, { React }) =>
      (props) =>
        React.createElement(
          "div",
          {
            ref: (box) =>
              box?.querySelector("input")?.setAttribute("placeholder", "Find an operator"),
          },
          React.createElement(Original, props),
        ),
    operations:
      (Original, { React }) =>
      (props) => {
        const phrase = props.layoutSelectors.currentFilter();
        if (typeof phrase !== "string" || props.specSelectors.taggedOperations().size > 0) {
          return React.createElement(Original, props);
        }
        const notCovered = props.specSelectors.specJson().get("x-not-covered");
        return React.createElement(
          "p",
          { className: "nothing-found" },
          nothingFound(phrase, notCovered),
        );
      },
  },
});
