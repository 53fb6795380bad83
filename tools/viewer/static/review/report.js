// Sums over the visits, as `keepsight events --by` gives them: a plot, and the table of its figures.

import { element, panel, setChildren } from "../dom.js";
import { DAY, HOUR, colourOf, duration, moment, sentence } from "../words.js";

const PERIODS = { hour: HOUR, day: DAY };
const HEADINGS = { seconds: "Time present" };
const FIGURES = ["visits", "seconds", "crossings"];

const heading = (column) => HEADINGS[column] ?? sentence(column);
const percentOf = (part, whole) => `${(100 * part) / (whole || 1)}%`;

function inWords(column, value) {
  if (column === "hour") return moment(Date.parse(value) / 1000, "short");
  if (column === "day") return new Date(value).toLocaleDateString([], { dateStyle: "medium", timeZone: "UTC" });
  return column === "seconds" ? duration(value) : value.toLocaleString();
}

export function reportView(by, measure) {
  const content = element("div.report");
  const query = { by: [...new Set([by, "object"])], time_zone: Intl.DateTimeFormat().resolvedOptions().timeZone };
  let drawn;
  const show = (rows) => {
    if (JSON.stringify(rows) === drawn) return;
    drawn = JSON.stringify(rows);
    setChildren(content, (by in PERIODS ? columns : bars)(groups(rows, by, measure), by, measure), legend(rows), table(rows));
  };
  return { route: "report", query, node: panel(`${heading(measure)} by ${by}`, null, content), show };
}

/** Return a group for each value of `by`, with its total and a coloured part for each object. */
function groups(rows, by, measure) {
  const found = new Map();
  for (const row of rows) {
    const name = [inWords(by, row[by]), row.direction].filter(Boolean).join(", ");
    const group = found.get(name) ?? { name, value: row[by], total: 0, parts: [] };
    const title = `${name}: ${row.object}, ${inWords(measure, row[measure])}`;
    group.parts.push(element("span", { title, style: { "flex-grow": row[measure] * 1000, background: colourOf(row.object) } }));
    group.total += row[measure];
    found.set(name, group);
  }
  return [...found.values()];
}

const largest = (all) => all.reduce((most, { total }) => Math.max(most, total), 0);

/** Periods stand at their place in time, so one in which nothing happened is a gap. */
function columns(all, by, measure) {
  const slotOf = ({ value }) => (Date.parse(value) - Date.parse(all[0].value)) / 1000 / PERIODS[by];
  const [slots, most] = [slotOf(all.at(-1)) + 1, largest(all)];
  const stacks = all.map((group) => {
    const style = { left: percentOf(slotOf(group), slots), width: percentOf(1, slots), height: percentOf(group.total, most) };
    return element("div.stack", { style }, group.parts);
  });
  const ends = [...new Set([all[0].name, all.at(-1).name])].map((name) => element("span", {}, name));
  const plot = element("div.columns", { role: "img", "aria-label": "Plot of the table below" }, stacks);
  return element("div.plot", { style: { "--slots": slots } }, element("small", {}, inWords(measure, most)), plot, element("div.ticks", {}, ends));
}

function bars(all, _by, measure) {
  const most = largest(all);
  const rows = all.flatMap(({ name, total, parts }) => [
    element("span", {}, name),
    element("div", {}, element("div.stack", { style: { width: percentOf(total, most) } }, parts)),
    element("span.figures", {}, inWords(measure, total)),
  ]);
  return element("div.plot.bars", { role: "img", "aria-label": "Plot of the table below" }, rows);
}

function legend(rows) {
  const labels = [...new Set(rows.map(({ object }) => object))].sort();
  return element("p.row.legend", {}, labels.map((label) => element("span.labelled", { style: { "--colour": colourOf(label) } }, label)));
}

function table(rows) {
  const names = Object.keys(rows[0]);
  const cell = (tag, name, text) => element(FIGURES.includes(name) ? `${tag}.figure` : tag, {}, text);
  const head = element("thead", {}, element("tr", {}, names.map((name) => cell("th", name, heading(name)))));
  const body = rows.map((row) => element("tr", {}, names.map((name) => cell("td", name, inWords(name, row[name])))));
  return element("div.scrolling", {}, element("table", {}, head, element("tbody", {}, body)));
}
