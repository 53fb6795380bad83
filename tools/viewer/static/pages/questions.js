// Questions: what learning was unsure of, one at a time, the most useful first.

import { attempt, changeModel } from "../api.js";
import { button, element, emptyState, setChildren, setText, shortcut } from "../dom.js";
import { live } from "../live.js";
import { Stage, place } from "../picture/stage.js";
import { count, sentence } from "../words.js";

const ANSWERS = [
  { answer: "yes", text: "Yes", kind: "primary" },
  { answer: "no", text: "No", kind: "danger" },
  { answer: "skip", text: "Skip", kind: "plain" },
];
const GLANCE_MILLISECONDS = 300; // an answer that comes sooner after a question was meant for the one before

export function questionsPage(_query, signal) {
  const page = element("section.panel.asking", { "aria-label": "Questions" });
  const waiting = element("span.figures");
  let shown;
  const update = (questions) => {
    setText(waiting, count(questions?.waiting.length ?? 0, "question"));
    // A more useful question that comes meanwhile waits, since the user may be about to answer this one.
    if (questions?.waiting.some(({ id }) => id === shown?.id)) return;
    const next = questions?.waiting[0];
    shown?.over.abort();
    shown = next && { id: next.id, over: new AbortController() };
    setChildren(page, next ? ask(next, waiting, AbortSignal.any([signal, shown.over.signal])) : nothingToAsk(questions));
  };
  live.when((status) => status.teaching?.questions, update, signal);
  return page;
}

function nothingToAsk(questions) {
  if (!questions) return emptyState("questions", "Questions are off here", "This viewer only shows the pipeline.");
  if (questions.problem) return emptyState("close", "The questions cannot be read", sentence(questions.problem));
  return emptyState("questions", "No questions", "When keepsight learn or run --learn is unsure whether it saw an object, it asks here.");
}

function ask({ id, label, box, source }, waiting, signal) {
  const stage = new Stage();
  const controls = element("fieldset.row.centred.footnote", { disabled: true });
  const send = async (answer) => {
    if (controls.disabled) return;
    controls.disabled = true;
    controls.disabled = await attempt(changeModel("answer", { question: id, answer }));
  };
  for (const { answer, text, kind } of ANSWERS) {
    const key = answer[0];
    controls.append(Object.assign(button([text, element("kbd", { "aria-hidden": "true" }, key)], () => send(answer), { kind }), { ariaKeyShortcuts: key }));
    shortcut(key, ({ repeat }) => repeat || send(answer), signal);
  }
  const load = async () => {
    const image = element("img", { src: `api/questions/${id}` });
    const shows = await image.decode().then(() => true, () => false);
    stage.cover(shows ? "" : "The picture cannot be shown");
    if (shows) {
      stage.draw(image);
      stage.addLayer().append(place(element("div.selection"), stage.toShares(box)));
    } else live.addEventListener("back", load, { once: true, signal });
    setTimeout(() => (controls.disabled = false), GLANCE_MILLISECONDS);
  };
  load();
  const hint = element("p.hint.footnote", {}, `Seen in ${source}. Say yes only if the box fits the whole object; skip it if it holds just a part.`);
  return [element("header", {}, element("h2", {}, `Is this the ${label}?`), waiting), stage.frame, controls, hint];
}
