// Finding an operator. Swagger UI's own filter knows no spellings, and does not rank.

const fold = (text) => (text ?? "").toLowerCase().replace(/[^a-z0-9]/g, "").replaceAll("attention", "attn");

// An aclnn call is usually named after the operator that it launches.
const bare = (phrase) => phrase.trim().replace(/^(aclnn_?(inplace)?|\/?tiling\/)(?=.)|GetWorkspaceSize$/gi, "");

// Gives the rank of an operation for a phrase, the best being 0, or -1 if it does not match.
const rankerFor = (phrase) => {
  const wanted = fold(bare(phrase));
  const unversioned = (name) => name.replace(/v\d+$/, "");
  const words = bare(phrase).split(/[\s_]+/).map(fold);
  return (tag, operation) => {
    const name = fold(operation.get("path").replace(/^\/tiling\/(?!\{)/, ""));
    const about = `${name} ${fold(tag)} ${fold(operation.getIn(["operation", "summary"]))}`;
    const tests = [
      name === wanted,
      unversioned(name) === unversioned(wanted),
      name.startsWith(wanted),
      name.includes(wanted),
      words.every((word) => about.includes(word)),
    ];
    return tests.indexOf(true);
  };
};

const opsFilter = (tagged, phrase) => {
  const rank = rankerFor(phrase);
  const matches = (tag) => (operations) =>
    operations.filter((operation) => rank(tag, operation) >= 0).sortBy((operation) => rank(tag, operation));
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
    FilterContainer: (Original, { React }) => (props) =>
      React.createElement(
        "div",
        { ref: (box) => box?.querySelector("input")?.setAttribute("placeholder", "Find an operator") },
        React.createElement(Original, props),
      ),
    operations: (Original, { React }) => (props) => {
      const phrase = props.layoutSelectors.currentFilter();
      if (typeof phrase !== "string" || props.specSelectors.taggedOperations().size > 0) {
        return React.createElement(Original, props);
      }
      const notCovered = props.specSelectors.specJson().get("x-not-covered");
      return React.createElement("p", { className: "nothing-found" }, nothingFound(phrase, notCovered));
    },
  },
});
