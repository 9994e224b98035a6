// Showing an answer. Whatever is shown, the download is the answer's own bytes.

import { download } from "./download.js";
import { layOut, parseExactly } from "./json.js";

const SHOWN_DATA = 64;
const SHOWN_LINES = 50;
const MOST_HIGHLIGHTED = 50_000;
const EXTENSIONS = {
  "application/json": "json",
  "application/problem+json": "json",
  "application/x-ndjson": "jsonl",
  "image/svg+xml": "svg",
  "text/csv": "csv",
  "text/plain": "txt",
};

// The warnings go before the long members, and the data is cut short.
const abridged = (answer) => {
  if (answer?.result) return { ...answer, result: abridged(answer.result) };
  if (typeof answer?.tiling_data !== "string") return answer;
  const { tiling_data: data, decoded, ...launch } = answer;
  const start = `${data.slice(0, SHOWN_DATA)}… (${data.length} characters)`;
  return {
    ...launch,
    tiling_data: data.length > 4 * SHOWN_DATA ? start : data,
    ...(decoded && { decoded }),
  };
};

const answerView = (React, getComponent) => {
  const element = React.createElement;
  const Highlighted = getComponent("HighlightCode", true);

  const code = (text, language, canCopy = true) =>
    text.length > MOST_HIGHLIGHTED || !language
      ? element("pre", { className: "microlight plain-answer" }, text)
      : element(Highlighted, { language, canCopy }, text);

  const Json = ({ text }) => {
    const [isWhole, setWhole] = React.useState(false);
    const [whole, short] = React.useMemo(() => {
      const answer = parseExactly(text);
      return [layOut(answer), layOut(abridged(answer))];
    }, [text]);
    const isCut = short.length < whole.length;
    const toggle = { className: "btn", onClick: () => setWhole(!isWhole) };
    return element(
      "div",
      { className: "json-answer" },
      code(isWhole ? whole : short, "json", isWhole || !isCut),
      isCut &&
        element("button", toggle, isWhole ? "Shorten tiling_data" : "Show all of tiling_data"),
    );
  };

  const Lines = ({ text }) => {
    const lines = text.split("\n").filter(Boolean);
    const blocks = lines
      .slice(0, SHOWN_LINES)
      .map((line, key) => element(Json, { key, text: line }));
    const more = lines.length - SHOWN_LINES;
    return element(
      "div",
      null,
      blocks,
      more > 0 && element("p", null, `The download has ${more} more lines.`),
    );
  };

  // In an <img> a picture is drawn, and can run nothing.
  const Picture = ({ text }) =>
    element("img", {
      src: `data:image/svg+xml;charset=utf-8,${encodeURIComponent(text)}`,
      alt: "The answer as a picture",
      className: "tiling-picture",
    });

  const Plain = ({ text }) => code(text);

  return ({ text, extension, headers }) => {
    const name =
      /filename="(.+)"/.exec(headers["content-disposition"])?.[1] ?? `answer.${extension}`;
    const View = { json: Json, jsonl: Lines, svg: Picture }[extension] ?? Plain;
    const button = element(
      "button",
      { className: "btn", onClick: () => download(text, name) },
      `Download ${name}`,
    );
    return element(
      "div",
      null,
      element("h5", { className: "answer-head" }, "Response body", button),
      element(View, { text }),
    );
  };
};

export const Answers = () => ({
  wrapComponents: {
    responseBody: (Original, { React }) => {
      let Answer;
      return (props) => {
        Answer ??= answerView(React, props.getComponent);
        const extension = EXTENSIONS[String(props.contentType).split(";")[0]];
        return extension && typeof props.content === "string"
          ? React.createElement(Answer, { text: props.content, extension, headers: props.headers })
          : React.createElement(Original, props);
      };
    },
    // Every refusal has the same form, so one of them shows it.
    response:
      (Original, { React }) =>
      (props) => {
        const isBrief = Number(props.code) >= 400 && props.code !== "422";
        return React.createElement(
          Original,
          isBrief ? { ...props, response: props.response.delete("content") } : props,
        );
      },
  },
});
