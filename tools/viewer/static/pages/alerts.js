// Alerts: the latest that were raised, beside the rules that raise them.

import { attempt, get, keepLoaded, replace } from "../api.js";
import { button, element, emptyState, iconButton, pageLink, panel, setRows, setText } from "../dom.js";
import { live } from "../live.js";
import { duration, sentence } from "../words.js";
import { eventKey, eventRow } from "./event-row.js";
import { editRule } from "./rule-form.js";

const LATEST = 30;

export function alertsPage(_query, signal) {
  const alerts = loadedList(
    { load: async () => (await get("events", { type: "alert", limit: LATEST })).rows, build: eventRow, keyOf: eventKey },
    emptyState("alerts", "No alerts yet", "When a rule comes true, its alert is listed here with a picture."),
    signal,
  );
  const rules = loadedList(
    { load: () => get("rules"), build: ruleRow },
    emptyState("alerts", "No rules yet", "A rule raises an alert when an object goes missing, stays too long or crosses a line."),
    signal,
  );
  live.when((status) => [live.events.find(({ type }) => type === "alert")?.seq, status.labels], alerts.refresh, signal);
  live.when((status) => [status.commands, status.labels, status.sources.map((source) => source.alerts)], rules.refresh, signal);
  const add = live.status.teaching && button("New rule", () => editRule(null), { kind: "primary", symbol: "add" });
  const history = element("a", { href: pageLink("review", { show: "alerts" }) }, "History");
  return element("div.halves", {}, panel("Rules", add, rules.parts), panel("Latest alerts", history, alerts.parts));
}

function loadedList({ load, build, keyOf }, nothing, signal) {
  const [list, problem] = [element("ol.events"), element("p.problem.footnote")];
  const show = (items) => {
    setRows(list, items, build, keyOf);
    setText(problem, "");
    nothing.hidden = items.length > 0;
  };
  const fail = (error) => setText(problem, `This list may be out of date. ${sentence(error.message)}`);
  nothing.hidden = true;
  return { parts: element("div", {}, problem, nothing, list), refresh: keepLoaded({ load, show, fail }, signal) };
}

function ruleRow({ name, rule, fixed, active, problem }) {
  const [state, tone] = problem ? ["not watched", "warning"] : Object.values(active).includes(true) ? ["alert", "bad"] : ["quiet", "good"];
  const note = problem ? sentence(problem) : fixed && "From the settings file";
  const text = element("span.lines.grow", {}, element("b", {}, name), element("span", {}, inWords(rule)), note && element("small", {}, note));
  const remove = () => attempt(replace("rules", { before: { name, rule }, after: null }, `Removed ${name}`));
  const actions = [iconButton("rename", `Edit ${name}`, () => editRule({ name, rule })), iconButton("remove", `Remove ${name}`, remove)];
  return element("li.event.rule", {}, text, element("span.pill", { "data-tone": tone }, state), live.status.teaching && !fixed && actions);
}

function inWords({ when, object, source, zone, seconds, above, below, line, direction, hours, cooldown }) {
  const condition = {
    absent: `${object} is missing`,
    present: `${object} is there`,
    count: `the count of ${object} is ${below === null ? `above ${above}` : `below ${below}`}`,
    crossed: `${object} crosses ${line ?? "a line"}${direction ? `, going ${direction},` : ""}`,
  }[when];
  const limits = [zone && `in ${zone}`, source && `on ${source}`, seconds && `for ${duration(seconds)}`, hours && `during ${hours}`];
  const words = ["When", condition, ...limits].filter(Boolean).join(" ").replace(/,$/, "");
  return cooldown ? `${words}, at most once in ${duration(cooldown)}` : words;
}
