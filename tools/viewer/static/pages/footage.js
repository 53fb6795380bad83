// The picture and the clip of an event or a visit, and the dialog that shows them.

import { vouch } from "../api.js";
import { element, setChildren, setText } from "../dom.js";
import { live } from "../live.js";
import { dialog } from "../notices.js";
import { describe, duration, moment, nameOf, percent, seenBetween } from "../words.js";
import { VOUCH, canVouch } from "./vouching.js";

const RETRY_MILLISECONDS = 1500; // a picture's file may follow its event by a moment
const SAME_MOMENT = 1; // seconds
const LEAD = 1; // seconds of a clip that are played before the moment, beside those that it was recorded with

const mediaAddress = (path) => `api/media?${new URLSearchParams({ path })}`;
const isVisit = (event) => event.first_seen !== undefined;

/** Return an image from the data folder. `onMissing` gets it if a second try fails too. */
export function keptPicture(path, alt, onMissing) {
  const image = element("img", { src: mediaAddress(path), alt, loading: "lazy" });
  const retry = () => {
    if (!live.isCurrent) return live.addEventListener("back", retry, { once: true });
    image.onerror = () => onMissing(image);
    image.src = `${mediaAddress(path)}&again`;
  };
  image.onerror = () => setTimeout(retry, RETRY_MILLISECONDS);
  return image;
}

/** Return the paths that may show an event, the best first, each with what it shows. */
function picturesOf(event, zone) {
  const clearest = [event.snapshot, event.rule ? "" : "The clearest picture of the visit"];
  if (!isVisit(event)) return [clearest];
  const until = seenBetween(event)[1];
  const isLastStay = Math.abs(event.zone_stays?.[zone]?.at(-1)[1] - until) < SAME_MOMENT;
  const unsaved = event.open || event.reason === "interrupted"; // the last picture is written once a minute until the end
  const [inZone, inAll] = unsaved ? [`In ${zone}, within a minute of then`, "A picture from its last minute"] : [`Last seen in ${zone}`, "The last picture of the visit"];
  return [[isLastStay && event.zone_snapshots?.[zone], inZone], [event.last_snapshot, inAll], clearest];
}

/** The picture of an event, or of the moment at which a visit was last seen, in `zone` if that is given. */
export function picture(event, zone) {
  const figure = element("figure.footage");
  const show = ([first, ...others]) => {
    if (!first) return setChildren(figure, element("p.hint", {}, "No picture is kept of this."));
    return setChildren(figure, keptPicture(first[0], "Snapshot", () => show(others)), element("figcaption.hint", {}, first[1]));
  };
  return show(picturesOf(event, zone).filter(([path]) => path));
}

/** The clip, from just before the moment. A long visit has one clip of its start and, if it left, one of its end. */
function clip(event) {
  const until = isVisit(event) ? seenBetween(event)[1] : undefined;
  const ofTheEnd = event.last_clip && event.last_seen - until < SAME_MOMENT;
  const path = ofTheEnd ? event.last_clip : event.clip;
  if (!path) return null;
  const caption = element("span", {}, event.type === "new" || isVisit(event) ? "" : "The start of the visit. ");
  const video = element("video", { controls: true, autoplay: true, playsinline: true, src: mediaAddress(path) });
  const save = element("a", { href: mediaAddress(path), download: "clip.mp4" }, "Save the clip");
  video.muted = true;
  video.onloadedmetadata = () => {
    if (ofTheEnd || !isVisit(event)) return;
    if (until - event.first_seen > video.duration) setText(caption, "The start of the visit; its clip ends before that moment. ");
    else video.currentTime = Math.max(until - event.first_seen - LEAD, 0);
  };
  video.onerror = () => video.replaceWith(element("p.hint", {}, "The clip is not finished, is no longer kept, or cannot be played by this browser."));
  return element("figure.footage", {}, video, element("figcaption.hint", {}, caption, save));
}

export function showEvent(event, zone) {
  const stays = Object.entries(event.zone_seconds ?? {}).map(([name, seconds]) => `${name} (${duration(seconds)})`);
  const facts = {
    Source: event.source,
    Identity: event.identity,
    Time: !isVisit(event) && moment(event.time),
    "First seen": isVisit(event) && moment(event.first_seen),
    "Last seen": event.last_seen !== undefined && moment(event.last_seen),
    [`Last seen in ${zone}`]: zone && moment(seenBetween(event)[1]),
    What: event.type ? describe(event) : "had not left by then",
    Zones: (stays.length ? stays : (event.zones ?? [])).join(", "),
    Score: event.score !== undefined && percent(event.score),
  };
  const known = Object.entries(facts).filter(([, value]) => value);
  const list = element("dl.facts", {}, known.map(([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value))));
  const answer = canVouch(event) && { confirm: VOUCH, action: () => vouch(event) };
  dialog(nameOf(event), element("div.column.wide", {}, element("div.pictures", {}, picture(event, zone), clip(event)), list), { dismiss: "Close", ...answer });
}
