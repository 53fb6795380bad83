// An event as a row of a list, and the dialog that opens from it with its snapshot and clip.

import { element, icon } from "../dom.js";
import { dialog } from "../notices.js";
import { colourOf, describe, duration, moment, nameOf, percent } from "../words.js";

const RETRY_MILLISECONDS = 1500; // a snapshot's file may follow its event by a moment

const mediaAddress = (path) => `api/media?${new URLSearchParams({ path })}`;

export function thumbnail(event) {
  if (!event.snapshot) return element("span.thumbnail", {}, icon(event.label == null ? "camera" : "watch"));
  const address = mediaAddress(event.snapshot.replace(/\.jpg$/, ".object.jpg"));
  const image = element("img", { src: address, alt: "", loading: "lazy" });
  const retry = () => {
    image.onerror = () => image.replaceWith(icon("watch"));
    image.src = `${address}&again`;
  };
  image.onerror = () => setTimeout(retry, RETRY_MILLISECONDS);
  return element("span.thumbnail", {}, image);
}

export function title(event) {
  if (event.label == null) return element("b", {}, event.source);
  return element("b.labelled", { style: { "--colour": colourOf(event.label) } }, nameOf(event));
}

export function eventRow(event) {
  const ofTrack = event.label != null;
  const where = [moment(event.time ?? event.stored), ofTrack && event.source].filter(Boolean).join(" · ");
  const text = element("span.lines", {}, title(event), element("span", {}, describe(event)), element("small", {}, where));
  const row = ofTrack ? element("button.event", { type: "button", onclick: () => showEvent(event) }) : element("div.event");
  row.append(thumbnail(event), text);
  return element("li", {}, row);
}

function footage({ snapshot, clip }) {
  const missing = element("p.hint", {}, "No picture is kept of this.");
  if (!snapshot) return missing;
  const still = element("img.footage", { src: mediaAddress(snapshot), alt: "Snapshot", onerror: () => still.replaceWith(missing) });
  if (!clip) return still;
  const playing = { controls: true, autoplay: true, playsinline: true, loop: true };
  const video = element("video.footage", { ...playing, src: mediaAddress(clip), poster: mediaAddress(snapshot) });
  video.muted = true;
  video.onerror = () => video.replaceWith(still, element("p.hint", {}, "The clip is not ready, or this browser cannot play it."));
  return video;
}

export function showEvent(event) {
  const stays = Object.entries(event.zone_seconds ?? {}).map(([zone, seconds]) => `${zone} (${duration(seconds)})`);
  const facts = {
    Source: event.source,
    Identity: event.identity,
    "First seen": event.first_seen != null && moment(event.first_seen),
    [event.type === "end" ? "Last seen" : "Time"]: moment(event.last_seen ?? event.time),
    What: event.type ? describe(event) : "is in view",
    Zones: (stays.length ? stays : (event.zones ?? [])).join(", "),
    Score: percent(event.score),
  };
  const known = Object.entries(facts).filter(([, value]) => value);
  const list = element("dl.facts", {}, known.map(([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value))));
  const save = event.clip && element("a", { href: mediaAddress(event.clip), download: "clip.mp4" }, "Save the clip");
  dialog(nameOf(event), element("div.column.wide", {}, footage(event), list, save), { dismiss: "Close" });
}
