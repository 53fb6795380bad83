// Watch: every source in a grid, or one in full, beside the events as they come.

import { element, emptyState, icon, pageLink, panel, setChildren, setRows, setText, shortcut } from "../dom.js";
import { live } from "../live.js";
import { Feed } from "../picture/feed.js";
import { Correction } from "./correction.js";
import { eventRow, eventKey } from "./event-row.js";
import { playbackBar } from "./playback.js";
import { followAbsences } from "./vouching.js";

const LAYERS = [
  { name: "trails", text: "Trails", on: true },
  { name: "zones", text: "Zones and lines", on: true },
  { name: "parts", text: "Matched parts", on: false },
  { name: "near-misses", text: "Near misses", on: false },
];
const LAYOUT_ROOM = 4; // more sources than this get smaller tiles

export function watchPage(query, signal) {
  const pictures = element("div.column");
  const names = live.status.sources.map(({ name }) => name);
  const chosen = names.length === 1 ? names[0] : names.find((name) => name === query.get("source"));
  const view = chosen === undefined ? grid(names, signal) : single(chosen, names.length > 1, signal);
  setChildren(pictures, invitation(chosen, signal), names.length ? [view, switches(pictures)] : noSources());
  return element("div.split", {}, pictures, liveEvents(signal));
}

function noSources() {
  const text = "Name a camera or a video after the model, as in: keepsight run things.keepsight 0";
  return element("section.panel", {}, emptyState("camera", "No source", text));
}

function invitation(source, signal) {
  const text = element("div", {}, element("h2", {}, "Show Keepsight what to look for"), "Draw a box around an object and name it. That is all it needs.");
  const link = element("a.button.primary", { href: pageLink("teach", source ? { source } : {}) }, icon("teach"), "Teach your first object");
  const node = element("section.invitation", {}, text, link);
  live.when((status) => Boolean(status.teaching) && !status.labels.length, (empty) => (node.hidden = !empty), signal);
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
    const { text, tone, current } = live.stateOf(name);
    setText(state, text);
    state.dataset.tone = tone;
    setText(figures, current ? `${source.fps < 1 ? "under 1" : source.fps.toFixed(0)} fps · ${source.dropped.toLocaleString()} dropped` : "");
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
  const correctable = live.status.teaching;
  const feed = new Feed(name, signal, { onPick: correctable && ((found, box) => correction.ask(found, box)) });
  const correction = new Correction(feed);
  const back = oneOfSeveral && element("a.button.bare", { href: "#watch", "aria-label": "All sources" }, icon("back"));
  const hint = correctable && element("p.hint.footnote", {}, "Select a box to correct it.");
  shortcut("Escape", () => (correction.node.hidden ? (location.hash = "watch") : correction.close()), signal);
  if (hint) live.when((status) => !status.labels.length, (empty) => (hint.hidden = empty), signal);
  const header = sourceHeader(name, signal, back);
  return element("section.panel", { "aria-label": name }, header, feed.stage.frame, correction.node, hint, playbackBar(name, signal));
}

function liveEvents(signal) {
  const list = element("ol.events");
  const nothing = emptyState("review", "Nothing new", "Objects are listed here as they come and go.");
  const update = () => {
    setRows(list, live.events, eventRow, eventKey);
    nothing.hidden = live.events.length > 0;
  };
  live.follow("events", update, signal);
  followAbsences(update, signal);
  live.when(() => new Date().toDateString(), update, signal);
  return element("aside.side", {}, panel("Events", element("a", { href: "#review" }, "History"), nothing, list));
}
