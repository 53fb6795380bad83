// Visits as bars along time, with a lane for each object.

import { element } from "../dom.js";
import { colourOf, isClockTime, moment, nameOf, seenBetween } from "../words.js";
import { showEvent } from "../pages/footage.js";

const TICKS = [0, 0.25, 0.5, 0.75, 1];
const SHORTEST_SPAN = 4; // seconds, so that the ticks differ

export function timeline(visits, zone) {
  // Files count from their own start. Among cameras, their visits are placed by when they were stored.
  const byClock = visits.some((visit) => isClockTime(visit.first_seen));
  const spans = visits.map((visit) => {
    const [from, to] = byClock ? [visit.seen_from, visit.seen_until] : seenBetween(visit);
    return { visit, from, to };
  });
  const start = Math.min(...spans.map(({ from }) => from));
  const length = Math.max(...spans.map(({ to }) => to - start), SHORTEST_SPAN);
  const bar = ({ visit, from, to }) => {
    const name = `${nameOf(visit)}, ${moment(from)}`;
    const style = { left: `${((from - start) / length) * 100}%`, width: `${((to - from) / length) * 100}%` };
    // The cards below lead to the same dialogs, so the bars need not be stops for the keyboard too.
    return element("button.bar", { type: "button", tabindex: -1, title: name, "aria-label": name, style, onclick: () => showEvent(visit, zone) });
  };
  const lanes = [...new Set(visits.map(({ label }) => label))].sort().flatMap((label) => {
    const style = { "--colour": colourOf(label) };
    const bars = spans.filter(({ visit }) => visit.label === label).map(bar);
    return [element("span.labelled", { style }, label), element("div.lane", { style }, bars)];
  });
  const ticks = TICKS.map((share) => element("span", {}, moment(start + share * length)));
  return element("div.timeline", {}, lanes, element("div.ticks", {}, ticks));
}
