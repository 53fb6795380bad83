// Visits: when an object was last seen, and the timeline and cards of all that match.

import { button, element, panel, setChildren, setRows, setText } from "../dom.js";
import { live } from "../live.js";
import { thumbnail, title } from "../pages/event-row.js";
import { picture, showEvent } from "../pages/footage.js";
import { Feed } from "../picture/feed.js";
import { count, describe, duration, isClockTime, moment, seenBetween } from "../words.js";
import { timeline } from "./timeline.js";

const CANNOT_TELL = "Keepsight cannot tell whether it is there now.";

export function visitsView({ zone }, signal) {
  const [latest, total, lanes] = [element("div"), element("span.figures"), element("div")];
  const cards = element("ol.visits", { "aria-label": "Visits" });
  let shown, drawn, replaced;
  const buildLatest = (visit) => {
    replaced?.abort();
    replaced = new AbortController();
    return lastSeen(visit, zone, AbortSignal.any([signal, replaced.signal]));
  };
  // While an object is in view its times keep changing, and its card and picture must not be made anew for that.
  const keyOf = (visit) => [visit.source, visit.track, visit.label, visit.identity, visit.open, presenceOf(visit, zone)];
  const show = (rows, isAll) => {
    shown = [rows, isAll];
    setRows(latest, rows.slice(0, 1), buildLatest, keyOf);
    setRows(cards, rows, (visit) => visitCard(visit, zone), keyOf);
    setText(total, `${isAll ? "" : "The latest "}${count(rows.length, "visit")}`);
    if (JSON.stringify(rows) !== drawn && !lanes.matches(":active")) {
      drawn = JSON.stringify(rows);
      setChildren(lanes, timeline(rows, zone));
    }
  };
  live.when((status) => status.sources.map(({ name }) => live.stateOf(name).current), () => shown && show(...shown), signal);
  return { route: "visits", node: element("div.column", {}, latest, panel("Timeline", total, lanes), cards), show };
}

/** Return "there", "hidden" or "unknown" for a visit that is going on, in `zone` if that is given; else null. */
function presenceOf(visit, zone) {
  if (!visit.open || (zone && !visit.zones.includes(zone))) return null;
  return !live.stateOf(visit.source).current ? "unknown" : visit.hidden ? "hidden" : "there";
}

/** An object may be unknown with no visit going on, as after a restart in the dark. */
function isInDoubt({ source, label }, zone) {
  return live.stateOf(source).current && live.source(source).unknown.some((one) => one.label === label && (!zone || one.zones.includes(zone)));
}

function lastSeen(first, zone, signal) {
  const presence = presenceOf(first, zone);
  const [heading, time, note] = [element("h2"), element("time"), element("p.hint")];
  const place = zone ? `in ${zone} on ${first.source}` : `on ${first.source}`;
  const name = [first.label, first.identity].filter(Boolean).join(" · ");
  let visit;
  const open = button(first.clip ? "Picture and clip" : "Details", () => showEvent(visit, zone));
  const image = presence === "there" ? new Feed(first.source, signal).stage.frame : picture(first, zone);
  const node = element("section.panel.last-seen.hide-parts.hide-near-misses", { "aria-label": "Last seen" }, image, element("div.column", {}, heading, time, note, open));
  node.update = (now) => {
    visit = now;
    const [from, until] = seenBetween(visit);
    const words = isClockTime(until) ? moment(until) : `${moment(until)} into the recording, played ${moment(visit.stored, "short")}`;
    setText(heading, presence === "there" ? `${name} is ${place} now` : `${name} was last seen ${place}`);
    setText(time, presence === "there" ? `Since ${moment(from)}` : words);
    time.dateTime = new Date(visit.seen_until * 1000).toISOString();
    const notes = { there: "", hidden: `It has not been seen to leave. ${CANNOT_TELL}`, unknown: "It had not left when the pictures stopped." };
    const ending = `It ${describe(visit)}.${isInDoubt(visit, zone) ? ` ${CANNOT_TELL}` : ""}`;
    setText(note, notes[presence] ?? (visit.open ? "It has gone elsewhere in the picture since." : ending));
  };
  return node;
}

function visitCard(first, zone) {
  const [time, stay, where] = [element("span"), element("span"), element("small")];
  const clip = first.clip && element("span.pill.clip", {}, "Clip");
  const card = element("button.panel.visit", { type: "button" }, thumbnail(first), clip, element("span.lines", {}, title(first), time, stay, where));
  const update = (visit) => {
    const [from, until] = seenBetween(visit);
    const going = { there: "still there", hidden: "cannot tell now", unknown: "not seen to leave" }[presenceOf(visit, zone)];
    setText(time, moment(from));
    setText(stay, [duration(zone ? visit.zone_seconds[zone] : until - from), going].filter(Boolean).join(" · "));
    setText(where, [visit.source, ...Object.keys(visit.zone_seconds)].join(" · "));
    card.onclick = () => showEvent(visit, zone);
  };
  return Object.assign(element("li", {}, card), { update });
}
