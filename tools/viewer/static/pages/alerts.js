// Alerts: the latest that were raised, beside the rules that raise them.

import { attempt, get, keepLoaded, replace } from "../api.js";
import { button, element, emptyState, iconButton, pageLink, panel, setRows, setText } from "../dom.js";
import { live } from "../live.js";
import { count, duration, moment, sentence } from "../words.js";
import { eventKey, eventRow } from "./event-row.js";
import { editRule } from "./rule-form.js";
import { VOUCH, followAbsences, vouchButton } from "./vouching.js";

const LATEST = 30;

export function alertsPage(_query, signal) {
  const alerts = loadedList(
    { load: async () => (await get("events", { type: "alert", limit: LATEST })).rows, build: eventRow, keyOf: eventKey },
    emptyState("alerts", "No alerts yet", "When a rule comes true, its alert is listed here with a picture."),
    signal,
  );
  const rules = loadedList(
    { load: async () => (await get("rules")).map(withStanding), build: ruleRow },
    emptyState("alerts", "No rules yet", "A rule raises an alert when an object goes missing, stays too long or crosses a line."),
    signal,
  );
  live.when((status) => [live.events.find(({ type }) => type === "alert")?.seq, status.labels], alerts.refresh, signal);
  followAbsences(alerts.refresh, signal);
  const standings = (status) => status.sources.map((source) => [source.alerts, source.undecided, source.missed]);
  live.when((status) => [status.commands, status.labels, standings(status)], rules.refresh, signal);
  const add = live.status.teaching && button("New rule", () => editRule(null), { kind: "primary", symbol: "add" });
  const history = element("a", { href: pageLink("review", { show: "alerts" }) }, "History");
  return element("div.halves", {}, panel("Rules", add, rules.parts), panel("Latest alerts", history, alerts.parts), deliveryPanel(signal));
}

function deliveryPanel(signal) {
  const list = element("ol.events");
  const section = panel("Delivery", null, list);
  const show = (destinations) => {
    section.hidden = destinations.length === 0;
    setRows(list, destinations, destinationRow);
  };
  live.when((status) => status.destinations, show, signal);
  return section;
}

function destinationRow({ name, waiting, waiting_alerts: alerts, failing, error, error_time: time }) {
  const backlog = waiting ? `Waiting: ${count(waiting, "event")}, with ${count(alerts, "alert")}` : "Nothing waits";
  const problem = error && element("small", {}, `Last error, at ${moment(time)}: ${error}`);
  const text = element("span.lines.grow", {}, element("b", {}, sentence(name)), element("span", {}, backlog), problem);
  const pill = element("span.pill", { "data-tone": failing ? "bad" : "good" }, failing ? "failing" : "working");
  return element("li", {}, element("div.event.destination", {}, text, pill));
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

/** Add whether some source cannot tell if a rule is true, and the tracks that the rule misses. */
function withStanding(entry) {
  const { sources } = live.status;
  const missedOn = (source) => source.missed.filter(({ rule }) => rule === entry.name).map(({ track }) => ({ source: source.name, track }));
  return { ...entry, unknown: sources.some(({ undecided }) => undecided.includes(entry.name)), missed: sources.flatMap(missedOn) };
}

function stateOf({ rule, active, unknown, problem }) {
  if (rule.off) return ["off", "warning"];
  if (problem) return ["not watched", "warning"];
  if (Object.values(active).includes(true)) return ["alert", "bad"];
  return unknown ? ["cannot tell", "warning"] : ["quiet", "good"];
}

function ruleRow(entry) {
  const { name, rule, fixed, problem, missed } = entry;
  const [state, tone] = stateOf(entry);
  const note = problem ? sentence(problem) : fixed && "From the settings file";
  const text = element("span.lines.grow", {}, element("b", {}, name), element("span", {}, inWords(rule)), note && element("small", {}, note));
  const remove = () => attempt(replace("rules", { before: { name, rule }, after: null }, `Removed ${name}`));
  const actions = [iconButton("rename", `Edit ${name}`, () => editRule({ name, rule })), iconButton("remove", `Remove ${name}`, remove)];
  const row = element("div.event.rule", {}, text, element("span.pill", { "data-tone": tone }, state), live.status.teaching && !fixed && actions);
  const wording = ({ source }) => (live.status.sources.length > 1 ? `${VOUCH} on ${source}` : VOUCH);
  const answers = live.status.teaching ? missed.map((one) => vouchButton({ ...one, label: rule.object }, wording(one))) : [];
  return element("li", {}, row, answers.length > 0 && element("div.row.answers", {}, answers));
}

function inWords({ when, object, source, zone, seconds, above, below, line, direction, hours, cooldown }) {
  const condition = {
    blind: "a camera is offline, frozen, covered or turned away",
    absent: `${object} is missing`,
    present: `${object} is there`,
    count: `the count of ${object} is ${below === null ? `above ${above}` : `below ${below}`}`,
    crossed: `${object} crosses ${line ?? "a line"}${direction ? `, going ${direction},` : ""}`,
  }[when];
  const limits = [zone && `in ${zone}`, source && `on ${source}`, seconds && `for ${duration(seconds)}`, hours && `during ${hours}`];
  const words = ["When", condition, ...limits].filter(Boolean).join(" ").replace(/,$/, "");
  return cooldown ? `${words}, at most once in ${duration(cooldown)}` : words;
}
