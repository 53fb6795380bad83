// Watch: every source in a grid, or one in full, beside the events as they come.

import { attempt, changeModel, post } from "../api.js";
import { button, element, emptyState, icon, panel, setChildren, setText, shortcut } from "../dom.js";
import { live } from "../live.js";
import { Feed } from "../picture/feed.js";
import { count, nameOf, percent } from "../words.js";
import { eventRow } from "./event-row.js";
import { playbackBar } from "./playback.js";

const LAYERS = [
  { name: "trails", text: "Trails", on: true },
  { name: "zones", text: "Zones", on: true },
  { name: "parts", text: "Matched parts", on: false },
  { name: "near-misses", text: "Near misses", on: false },
];
const LAYOUT_ROOM = 4; // more sources than this get smaller tiles

export const pageLink = (page, query) => `#${page}?${new URLSearchParams(query)}`;

export function watchPage(query, signal) {
  const pictures = element("div.column");
  let replaced;
  const layOut = (names) => {
    replaced?.abort();
    replaced = new AbortController();
    const shown = AbortSignal.any([signal, replaced.signal]);
    const chosen = names.length === 1 ? names[0] : names.find((name) => name === query.get("source"));
    const view = chosen === undefined ? grid(names, shown) : single(chosen, names.length > 1, shown);
    setChildren(pictures, invitation(chosen, shown), names.length ? [view, switches(pictures)] : noSources());
  };
  live.when((status) => status.sources.map((source) => source.name), layOut, signal);
  return element("div.split", {}, pictures, liveEvents(signal));
}

function noSources() {
  const [title, text] = live.status.connected
    ? ["No source", "Name a camera or a video after the model, as in: keepsight run things.keepsight 0"]
    : ["Waiting for the pipeline", "Its sources appear here as soon as it answers."];
  return element("section.panel", {}, emptyState("camera", title, text));
}

function invitation(source, signal) {
  const text = element("div", {}, element("h2", {}, "Show Keepsight what to look for"), "Draw a box around an object and name it. That is all it needs.");
  const link = element("a.button.primary", { href: pageLink("teach", source ? { source } : {}) }, icon("teach"), "Teach your first object");
  const node = element("section.invitation", {}, text, link);
  live.when((status) => Boolean(status.teaching) && status.connected && !status.labels.length, (empty) => (node.hidden = !empty), signal);
  return node;
}

function switches(container) {
  const toggles = LAYERS.map(({ name, text, on }) => {
    const apply = (checked) => container.classList.toggle(`hide-${name}`, !checked);
    const onchange = ({ target }) => {
      localStorage.setItem(`show-${name}`, target.checked);
      apply(target.checked);
    };
    const checked = (localStorage.getItem(`show-${name}`) ?? `${on}`) === "true";
    apply(checked);
    return element("label.switch", {}, element("input", { type: "checkbox", role: "switch", checked, onchange }), text);
  });
  return element("div.row.switches", { role: "group", "aria-label": "Show on the picture" }, toggles);
}

function sourceHeader(name, signal, before, after) {
  const state = element("span.pill");
  const figures = element("span.figures");
  const update = () => {
    const source = live.source(name);
    if (!source) return;
    const playing = source.playback?.paused ? "paused" : source.playback ? "playing" : "live";
    setText(state, source.online ? playing : source.state);
    state.dataset.tone = source.online ? "good" : source.state === "offline" ? "bad" : "warning";
    setText(figures, `${source.fps.toFixed(0)} fps · ${source.dropped.toLocaleString()} dropped`);
  };
  live.follow("status", update, signal);
  return element("header", {}, before, element("h2", {}, name), state, figures, after);
}

function grid(names, signal) {
  const tiles = names.map((name) => {
    const attributes = { href: pageLink("watch", { source: name }), "aria-label": `Open ${name}` };
    return element("a.panel.tile", attributes, sourceHeader(name, signal), new Feed(name, signal).stage.frame);
  });
  return element(names.length > LAYOUT_ROOM ? "div.tiles.many" : "div.tiles", {}, tiles);
}

function single(name, oneOfSeveral, signal) {
  const question = element("div.row.question", { hidden: true });
  const correctable = live.status.teaching;
  const feed = new Feed(name, signal, { onPick: correctable && ((found, box) => ask(feed, question, found, box)) });
  const back = oneOfSeveral && element("a.button.bare", { href: "#watch", "aria-label": "All sources" }, icon("back"));
  const hint = correctable && element("p.hint.footnote", {}, "Select a box to correct it.");
  shortcut("Escape", () => (question.hidden ? (location.hash = "watch") : resume(feed, question)), signal);
  if (hint) live.when((status) => !status.labels.length, (empty) => (hint.hidden = empty), signal);
  const header = sourceHeader(name, signal, back);
  return element("section.panel", { "aria-label": name }, header, feed.stage.frame, question, hint, playbackBar(name, signal));
}

/** Freeze the picture and ask whether a box is right. */
async function ask(feed, question, found, box) {
  const alreadyFrozen = !question.hidden;
  feed.frozen = true;
  if (!alreadyFrozen) feed.held = attempt(post("pictures/freeze", { source: feed.name, frame: feed.record.frame, exact: true }));
  const answer = (action) => async () => {
    const [picture, shares] = [await feed.held, feed.stage.toShares(found.box)];
    resume(feed, question);
    if (picture) await changeModel(action, { label: found.label, views: [{ picture: picture.key, box: shares }] });
  };
  const yes = button("Yes, this", answer("teach"), { kind: found.nearMiss ? "primary" : "plain" });
  const no = button("Not this", answer("reject"), { kind: found.nearMiss ? "plain" : "danger" });
  const cancel = button("Cancel", () => resume(feed, question), { kind: "bare" });
  const subject = found.nearMiss ? `Is this ${found.label}?` : nameOf(found);
  const evidence = element("span.hint", {}, ` ${percent(found.score)} · ${count(found.parts?.length ?? 0, "matched part")}`);
  setChildren(question, element("span.grow", {}, element("b", {}, subject), evidence), yes, no, cancel);
  question.hidden = false;
  feed.stage.node.querySelector(".picked")?.classList.remove("picked");
  box.classList.add("picked");
  (found.nearMiss ? yes : no).focus();
  if (!(await feed.held)) resume(feed, question);
}

function resume(feed, question) {
  const picked = feed.stage.node.querySelector(".picked");
  picked?.classList.remove("picked");
  if (question.contains(document.activeElement)) picked?.focus({ preventScroll: true });
  question.hidden = true;
  feed.frozen = false;
}

function liveEvents(signal) {
  const list = element("ol.events");
  const nothing = emptyState("review", "Nothing yet", "Objects are listed here as they come and go.");
  let rows = new Map();
  const update = () => {
    const key = (event) => `${event.run} ${event.seq}`;
    const before = rows;
    rows = new Map(live.events.map((event) => [key(event), before.get(key(event)) ?? eventRow(event)]));
    for (const [name, row] of before) if (!rows.has(name)) row.remove();
    list.prepend(...[...rows].filter(([name]) => !before.has(name)).map(([, row]) => row));
    nothing.hidden = rows.size > 0;
  };
  live.follow("events", update, signal);
  return element("aside.side", {}, panel("Events", element("a", { href: "#review" }, "History"), nothing, list));
}
