// Review: what was seen when, as a timeline of visits or a list of every event.

import { get } from "../api.js";
import { button, choice, element, emptyState, field, panel, setChildren } from "../dom.js";
import { live } from "../live.js";
import { count, duration, moment } from "../words.js";
import { eventRow, showEvent, thumbnail, title } from "./event-row.js";
import { timeline } from "./timeline.js";

const PERIODS = [["", "Any time"], ["3600", "Last hour"], ["86400", "Last 24 hours"], ["604800", "Last 7 days"], ["between", "Between…"]];
const KINDS = [["visits", "Visits"], ["events", "Every event"]];
const REFRESH_MILLISECONDS = 2000;

export function reviewPage(_query, signal) {
  return new ReviewPage(signal).node;
}

class ReviewPage {
  #filters = { source: "", label: "", zone: "", identity: "", period: "", kind: "visits", from: "", to: "" };
  #choices = { source: new Set(), label: new Set(), zone: new Set(), identity: new Set() };
  #rows = [];
  #extended = false;
  #newest;
  #controls = element("div.filters", { role: "search" });
  #results = element("div.column", {}, element("p.hint.footnote", {}, "Loading…"));

  constructor(signal) {
    const note = "This history is kept in memory only. Run with --data FOLDER to keep it across restarts.";
    this.node = element("div.column", {}, this.#controls, this.#results, !live.status.stored && element("p.hint", {}, note));
    this.#learnChoices([]);
    this.#drawControls();
    this.#load();
    let stale = false;
    live.addEventListener("events", () => (stale = true), { signal });
    const refresh = setInterval(() => {
      const inUse = this.#extended || this.#results.contains(document.activeElement) || document.querySelector("dialog[open]");
      if (!stale || inUse) return;
      stale = false;
      this.#load();
    }, REFRESH_MILLISECONDS);
    signal.addEventListener("abort", () => clearInterval(refresh));
  }

  /** Offer whatever exists now or occurs in the history. Returns whether that added a choice. */
  #learnChoices(rows) {
    const { sources = [], labels = [] } = live.status ?? {};
    const found = {
      source: [...sources.map(({ name }) => name), ...rows.map(({ source }) => source)],
      label: [...labels, ...rows.map(({ label }) => label)],
      zone: [...sources.flatMap(({ zones }) => zones.map(({ name }) => name)), ...rows.flatMap(zonesOf)],
      identity: rows.map(({ identity }) => identity),
    };
    const added = Object.entries(found).flatMap(([name, values]) => {
      return values.filter((value) => value && !this.#choices[name].has(value) && this.#choices[name].add(value));
    });
    return added.length > 0;
  }

  #drawControls() {
    const focused = this.#controls.contains(document.activeElement) && document.activeElement.name;
    const set = (name) => (value) => {
      this.#filters[name] = value;
      if (name === "period") this.#drawControls();
      this.#load();
    };
    const list = (name, text, options) => field(text, choice(options, this.#filters[name], set(name), { name }));
    const known = (name, text) => {
      const values = [...this.#choices[name]].sort().map((value) => [value, value]);
      return values.length > 0 && list(name, text, [["", "All"], ...values]);
    };
    const date = (name, text) => {
      const onchange = (event) => set(name)(event.target.value);
      return field(text, element("input", { type: "datetime-local", name, value: this.#filters[name], onchange }));
    };
    setChildren(
      this.#controls,
      [known("source", "Source"), known("label", "Object"), known("zone", "Zone"), known("identity", "Identity")],
      list("period", "Time", PERIODS),
      this.#filters.period === "between" && [date("from", "From"), date("to", "To")],
      list("kind", "Show", KINDS),
    );
    if (focused) this.#controls.querySelector(`[name=${focused}]`)?.focus();
  }

  #query(before) {
    const { period, from, to, kind, ...names } = this.#filters;
    const unix = (text) => text && new Date(text).getTime() / 1000;
    const times = period === "between" ? { start: unix(from), stop: unix(to) } : { start: period && Date.now() / 1000 - period };
    return Object.entries({ ...names, ...times, before }).filter(([, value]) => value);
  }

  async #load(before) {
    const { kind } = this.#filters;
    const request = (this.#newest = get(kind, this.#query(before)).catch((error) => ({ error })));
    const { rows, older, error } = await request;
    if (request !== this.#newest) return;
    if (error) {
      const failure = emptyState("close", "The history cannot be read", error.message, button("Try again", () => this.#load()));
      return setChildren(this.#results, element("section.panel", {}, failure));
    }
    this.#extended = Boolean(before);
    this.#rows = before ? [...this.#rows, ...rows] : rows;
    if (this.#learnChoices(rows)) this.#drawControls();
    const more = older && element("div.row.centred", {}, button("Show older", () => this.#load(older)));
    setChildren(this.#results, this.#rows.length ? this.#drawRows(kind) : this.#nothing(), more);
  }

  #drawRows(kind) {
    const rows = this.#rows;
    if (kind === "events") return panel(count(rows.length, "event"), null, element("ol.events.history", {}, rows.map(eventRow)));
    const total = element("span.figures", {}, count(rows.length, "visit"));
    return [panel("Timeline", total, timeline(rows)), element("ol.visits", { "aria-label": "Visits" }, rows.map(visitCard))];
  }

  #nothing() {
    const [heading, text] = this.#query().length
      ? ["Nothing matches", "Try a longer time, or fewer filters."]
      : ["Nothing has been seen yet", "Each visit of an object is listed here, with its snapshot."];
    return element("section.panel", {}, emptyState("review", heading, text));
  }
}

const zonesOf = (row) => [...new Set([...Object.keys(row.zone_seconds ?? {}), ...(row.zones ?? [])])];

function visitCard(visit) {
  const stay = visit.type === "end" ? duration(visit.last_seen - visit.first_seen) : "still there";
  const lines = [title(visit), element("span", {}, `${moment(visit.first_seen)} · ${stay}`)];
  lines.push(element("small", {}, [visit.source, ...zonesOf(visit)].join(" · ")));
  const clip = visit.clip && element("span.pill.clip", {}, "Clip");
  const open = { type: "button", onclick: () => showEvent(visit) };
  return element("li", {}, element("button.panel.visit", open, thumbnail(visit), clip, element("span.lines", {}, lines)));
}
