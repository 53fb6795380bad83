// The question that Review answers. It is kept in the page's address, so it outlasts a reload.

import { get, keepLoaded } from "../api.js";
import { choice, element, field, named, pageLink, setChoices } from "../dom.js";
import { live } from "../live.js";
import { DAY, HOUR, timesOf, zoneAt } from "../words.js";

const NAMES = { source: "Source", label: "Object", zone: "Zone", identity: "Identity" };
const PERIODS = [["", "Any time"], [`${HOUR}`, "Last hour"], [`${DAY}`, "Last 24 hours"], [`${7 * DAY}`, "Last 7 days"], ["between", "Between…"]];
const VIEWS = [["visits", "Visits"], ["report", "Report"], ["alerts", "Alerts"], ["events", "Every event"]];
const GROUPINGS = [["hour", "Hour"], ["day", "Day"], ["object", "Object"], ["zone", "Zone"], ["source", "Source"], ["line", "Line"]];
const MEASURES = [["visits", "Visits"], ["seconds", "Time present"], ["crossings", "Crossings"]];

export class Filters {
  node = element("div.filters", { role: "search" });
  #controls = {};
  #known = { source: [], label: [], zone: [], identity: [] };

  /** `onChange()` follows each change of the question. */
  constructor(query, onChange, signal) {
    this.onChange = onChange;
    const add = (name, text, control) => this.node.append(field(text, (this.#controls[name] = control)));
    const list = (name, text, options) => add(name, text, choice(options, query.get(name), () => this.#changed()));
    for (const [name, text] of Object.entries(NAMES)) list(name, text, [["", "All"], ...named(query.getAll(name))]);
    list("period", "Time", PERIODS);
    for (const [name, text] of [["from", "From"], ["to", "To"]]) {
      add(name, text, element("input", { type: "datetime-local", value: query.get(name), onchange: () => this.#changed() }));
      list(`${name}-round`, "Which of the two", named(["0", "1"]));
    }
    list("show", "Show", VIEWS);
    list("by", "By", GROUPINGS);
    list("measure", "Plot", MEASURES);
    this.#arrange();
    const refresh = keepLoaded({ load: () => get("names"), show: (names) => this.#takeNames(names), fail: () => {} }, signal);
    live.when((status) => [status.labels, status.commands], refresh, signal);
  }

  value(name) {
    const control = this.#controls[name];
    return control.parentNode.hidden ? "" : control.value;
  }

  /** The filters as the history's routes take them. */
  get query() {
    const [start, stop] = ["from", "to"].map((name) => this.#timesOf(name)[Number(this.value(`${name}-round`))]);
    const last = Number(this.value("period")) || "";
    const names = Object.keys(NAMES).map((name) => [name, this.value(name)]);
    return Object.fromEntries([...names, ...Object.entries({ start, stop, last })].filter(([, value]) => value));
  }

  /** Offer what these visits or events name too, since it may have come since the names were loaded. */
  learnFrom(rows) {
    for (const [name, known] of Object.entries(this.#known)) {
      if (name !== "label") this.#offer(name, [...known, ...rows.flatMap((row) => (name === "zone" ? (row.zones ?? []) : row[name]))]);
    }
  }

  #timesOf(name) {
    return this.value(name) ? timesOf(this.value(name)) : [];
  }

  #offer(name, values, selected = this.value(name)) {
    this.#known[name] = [...new Set([...values, selected])].filter(Boolean).sort();
    setChoices(this.#controls[name], [["", "All"], ...named(this.#known[name])], selected);
    this.#arrange();
  }

  #takeNames(names) {
    const { sources, labels } = live.status;
    const present = { source: sources, zone: sources.flatMap(({ zones }) => zones), identity: [] };
    for (const [name, items] of Object.entries(present)) this.#offer(name, [...names[name], ...items.map((item) => item.name)]);
    // A renaming takes the history with it: the chosen label is gone, and one other has come.
    const [chosen, now] = [this.value("label"), [...new Set([...names.label, ...labels])]];
    const fresh = now.filter((label) => !this.#known.label.includes(label));
    const renamed = this.#known.label.includes(chosen) && !now.includes(chosen) && fresh.length === 1;
    this.#offer("label", now, renamed ? fresh[0] : chosen);
    if (renamed) this.#changed();
  }

  /** Show the controls that apply. A time that summer time's end repeats gets one to say which is meant. */
  #arrange() {
    const show = (name, applies) => (this.#controls[name].parentNode.hidden = !applies);
    for (const name of Object.keys(NAMES)) show(name, this.#controls[name].length > 1);
    for (const name of ["from", "to"]) {
      show(name, this.value("period") === "between");
      const times = this.#timesOf(name);
      show(`${name}-round`, times.length > 1);
      if (times.length > 1) setChoices(this.#controls[`${name}-round`], times.map((time, index) => [`${index}`, `${index ? "Second" : "First"} (${zoneAt(time)})`]));
    }
    show("by", this.value("show") === "report");
    show("measure", this.value("show") === "report" && this.value("by") !== "line");
  }

  #changed() {
    this.#arrange();
    const values = Object.keys(this.#controls).map((name) => [name, this.value(name)]);
    history.replaceState(null, "", pageLink("review", values.filter(([, value]) => value)));
    this.onChange();
  }
}
