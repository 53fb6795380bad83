// An event as a row of a list.

import { element, icon } from "../dom.js";
import { colourOf, describe, moment, nameOf } from "../words.js";
import { keptPicture, showEvent } from "./footage.js";
import { canVouch, vouchButton } from "./vouching.js";

export function thumbnail({ rule, label, snapshot }) {
  const symbol = icon(rule ? "alerts" : label == null ? "camera" : "watch");
  const path = rule ? snapshot : snapshot?.replace(/\.jpg$/, ".object.jpg");
  return element("span.thumbnail", {}, path ? keptPicture(path, "", (image) => image.replaceWith(symbol)) : symbol);
}

export function title(event) {
  if (event.label == null) return element("b", {}, event.rule ? nameOf(event) : event.source);
  return element("b.labelled", { style: { "--colour": colourOf(event.label) } }, nameOf(event));
}

/** What an event's row depends on: a renaming changes its label, midnight the wording of its time, and a clear its button. */
export const eventKey = (event) => [event.run, event.seq, event.label, moment(event.time), canVouch(event)];

export function eventRow(event) {
  const ofObject = event.label != null;
  const where = [moment(event.time), ofObject && event.source].filter(Boolean).join(" · ");
  const text = element("span.lines", {}, title(event), element("span", {}, describe(event)), element("small", {}, where));
  const row = ofObject || event.rule ? element("button.event", { type: "button", onclick: () => showEvent(event) }) : element("div.event");
  row.classList.toggle("alert", event.type === "alert");
  row.append(thumbnail(event), text);
  return element("li", {}, row, canVouch(event) && element("div.row.answers", {}, vouchButton(event)));
}
