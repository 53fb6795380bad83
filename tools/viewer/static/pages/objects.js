// What the model holds: each object with its strength, its drawn and learned views, and its negative examples.

import { attempt, changeModel, get, keepLoaded, ofObject } from "../api.js";
import { button, element, emptyState, field, iconButton, panel, setChildren, setRows, setText } from "../dom.js";
import { live } from "../live.js";
import { dialog } from "../notices.js";
import { colourOf, count, percent } from "../words.js";

const KINDS = [
  { kind: "drawn", noun: "view", action: "remove-view" },
  { kind: "learned", noun: "learned view", action: "remove-view", heading: "Learned by watching", clear: "Remove all" },
  { kind: "negative", noun: "negative example", action: "remove-negative", heading: "Not this" },
];

export function objectsPanel(teachPanel, signal) {
  const cards = element("div");
  const note = element("div", {}, element("p.hint.footnote", {}, "Loading…"));
  const undo = button("Undo", () => attempt(changeModel("undo", { change: undo.value })), { kind: "bare", symbol: "undo" });
  const show = ({ objects }) => {
    setRows(cards, objects, (object) => objectCard(object, teachPanel), ofObject);
    setChildren(note, !objects.length && emptyState("teach", "No objects yet", "What you teach is listed here, and looked for at once."));
  };
  const fail = (error) => setChildren(note, element("p.problem.footnote", {}, `The objects cannot be listed as they are now. ${error.message}`));
  const showUndo = ([value, text]) => Object.assign(undo, { value, disabled: !value, title: value ? `Undo: ${text}` : "" });
  live.when((status) => status.teaching?.revision, keepLoaded({ load: () => get("model"), show, fail }, signal), signal);
  live.when((status) => [status.teaching?.change, status.teaching?.undoable], showUndo, signal);
  return element("aside.side", {}, panel("Objects", undo, element("div.objects", {}, note, cards)));
}

function objectCard(object, teachPanel) {
  const { label } = object;
  const header = element(
    "header",
    {},
    element("h3.labelled.grow", { style: { "--colour": colourOf(label) } }, label),
    iconButton("rename", `Rename ${label}`, () => rename(object)),
    iconButton("remove", `Remove ${label}`, () => attempt(changeModel("remove", ofObject(object)))),
  );
  const meter = element("meter", { low: 0.4, high: 0.6, optimum: 1, "aria-label": "Strength" });
  const summary = element("span");
  const warnings = element("div.warnings");
  const groups = KINDS.map((kind) => exampleGroup(object, kind));
  const actions = [
    button("Add a view", () => teachPanel.addViewOf(object), { symbol: "add" }),
    live.status.sources.length > 0 && button("Follow", () => teachPanel.follow(object), { symbol: "watch" }),
  ];
  const parts = [header, element("p.row.hint", {}, meter, summary), warnings, ...groups, element("div.row.small", {}, actions)];
  const card = element("article.object", { "aria-label": label }, parts);
  card.update = (now) => {
    meter.value = now.strength;
    setText(summary, `Strength ${percent(now.strength)} · ${count(now.views, "view")}`);
    setRows(warnings, now.warnings, (warning) => element("p.warning", {}, warning));
    for (const group of groups) group.update(now.examples);
  };
  return card;
}

function exampleGroup(object, { kind, noun, action, heading, clear }) {
  const remove = (examples) => attempt(changeModel(action, { ...ofObject(object), ids: examples.map(({ id }) => id) }));
  const thumbnail = (example) => {
    const close = iconButton("close", "", () => remove([example]));
    const number = element("small.number"); // the one by which a warning names the view
    const image = element("img", { src: `api/model/example/${example.id}`, alt: "", loading: "lazy" });
    const update = ({ number: counted, position }) => {
      close.title = close.ariaLabel = `Remove ${noun} ${position + 1} of ${object.label}`;
      setText(number, `${counted ?? ""}`);
    };
    return Object.assign(element("span.thumbnail", {}, image, number, close), { update });
  };
  let shown = [];
  const list = element("div.row");
  const title = heading && element("p.row.hint.small", {}, element("span.grow", {}, heading), clear && button(clear, () => remove(shown), { kind: "bare" }));
  const group = element(`div.examples.${kind}`, {}, title, list);
  group.update = (examples) => {
    shown = examples.filter((example) => example.kind === kind).map((example, position) => ({ ...example, position }));
    group.hidden = !shown.length;
    setRows(list, shown, thumbnail, ({ id }) => id);
  };
  return group;
}

function rename(object) {
  const name = element("input", { value: object.label, required: true, autocomplete: "off" });
  const join = element("input", { type: "checkbox", role: "switch" });
  const joining = element("label.switch", { hidden: true }, join, "Join the two objects, and their history, into one");
  const wanted = () => name.value.trim().normalize();
  name.oninput = () => {
    joining.hidden = wanted() === object.label || !live.status.labels.includes(wanted());
    join.checked = false;
  };
  const action = async () => wanted() === object.label || changeModel("rename", { ...ofObject(object), name: wanted(), join: join.checked });
  dialog(`Rename ${object.label}`, element("div.column", {}, field("Name", name), joining), { confirm: "Rename", action });
  name.select();
}
