// Draws the page for the state in the address, and again whenever that changes.

import { compare } from "./compare.js";
import { button, byId, h, redraw } from "./dom.js";
import { drop, watchDrops } from "./drop.js";
import { copy } from "./exports.js";
import { showFaults } from "./fields.js";
import { about, form } from "./form.js";
import { linkTo } from "./link.js";
import { startPicker } from "./picker.js";
import { glanceAt, problemBox } from "./pieces.js";
import { partName } from "./request.js";
import { see } from "./see.js";
import { loadOperator, loadParts, Problem, pause, tile } from "./service.js";
import { current, settle, watch } from "./store.js";
import { sweep } from "./sweep.js";

/** @import { Content, Scene, State, View } from "./types.js" */

const TYPING_PAUSE_MS = 90;
const VIEWS = new Map(Object.entries({ tiling: see, compare, sweep, drop }));

/** @param {string} id */
const region = (id) => byId(id, HTMLElement);

let drawing = new AbortController();

// On a narrow screen the answer is below the form, and out of sight.
const goToAnswer = () => region("see").scrollIntoView();

const readState = () => {
  try {
    return current();
  } catch (error) {
    throw Problem.saying("This link is damaged", `It may have been cut short on its way. ${error}`);
  }
};

/** @param {State} state */
const drawFrame = (state) => {
  const links = [...VIEWS].map(([view, { title }]) =>
    h(
      "a",
      {
        id: `view-${view}`,
        href: linkTo({ ...state, view }),
        "aria-current": view === state.view && "page",
      },
      title,
    ),
  );
  redraw(region("views"), links);
  const shown = document.body.dataset.view;
  if (shown !== state.view) clear("controls", "answer");
  if (region("chosen").textContent !== state.op) clear("about", "form", "controls", "answer");
  document.body.dataset.view = state.view;
  region("chosen").textContent = state.op;
  if (shown && shown !== state.view) goToAnswer();
};

/** @param {string[]} ids */
const clear = (...ids) => {
  for (const id of ids) redraw(region(id));
};

/**
 * The region that is typed in is left alone, so that its text and caret stay as they are.
 * @param {Scene} scene
 * @param {View} view
 * @param {boolean} isTyping
 */
const drawFields = (scene, view, isTyping) => {
  for (const [id, draw] of Object.entries({ about, form, controls: view.controls })) {
    if (!(isTyping && region(id).contains(document.activeElement)))
      redraw(region(id), draw?.(scene));
  }
  document.title = `${scene.op.name} on ${partName(scene.request)} · ascend-tiling`;
};

/**
 * @param {boolean} isTyping
 * @param {AbortSignal} signal
 * @returns {Promise<Content>} What the answer's region is to show.
 */
const draw = async (isTyping, signal) => {
  const state = readState();
  const view = VIEWS.get(state.view);
  if (!view) return void settle({ view: "tiling" });
  drawFrame(state);
  const [op, parts] = await Promise.all([loadOperator(state.op), loadParts()]);
  signal.throwIfAborted();
  const scene = { state, request: state.request ?? op.examples[0], op, parts, signal };
  if (!state.request || state.op !== op.name)
    return void settle({ op: op.name, request: scene.request });
  const defaults = await view.defaults?.(scene);
  signal.throwIfAborted();
  if (defaults) return void settle(defaults);
  drawFields(scene, view, isTyping);
  if (isTyping) await pause(TYPING_PAUSE_MS);
  const outcome = await tile(op, scene.request, signal);
  signal.throwIfAborted();
  showFaults(region("form"), outcome instanceof Problem ? outcome.faults : []);
  redraw(region("glance"), glanceAt(outcome));
  return view.answer(scene, outcome);
};

/** @param {unknown} error */
const failure = (error) => {
  const problem =
    error instanceof Problem
      ? error
      : Problem.saying("The page could not show this", String(error));
  redraw(region("glance"), glanceAt(problem));
  const ways = [
    button("retry", "Try again", () => refresh(false)),
    h("a", { href: "explore" }, "Start afresh"),
  ];
  return problemBox(problem, !problem.isRefusal && h("p", "ways", ways));
};

/**
 * Only the newest drawing reaches the page, however late an older one's answer comes.
 * @param {boolean} isTyping
 */
const refresh = async (isTyping) => {
  drawing.abort();
  drawing = new AbortController();
  const { signal } = drawing;
  region("answer").ariaBusy = "true";
  const content = await draw(isTyping, signal).catch((error) => !signal.aborted && failure(error));
  if (signal.aborted) return;
  redraw(region("answer"), content);
  region("answer").ariaBusy = "false";
};

region("share").addEventListener("click", () => copy(location.href, "the link"));
region("glance").addEventListener("click", goToAnswer);
startPicker();
watchDrops();
watch(refresh);
