// How times, counts and events are put into words and colours.

const PALETTE = ["#5eead4", "#fcd34d", "#f9a8d4", "#93c5fd", "#bef264", "#fdba74", "#c4b5fd", "#fca5a5", "#67e8f9"];
const FIRST_UNIX_TIME = 1e9; // a smaller time counts from the start of a file
const ENDINGS = { left: "left", finished: "was there at the end", stopped: "was there at the stop", removed: "was removed" };
const SOURCE_EVENTS = { online: "came online", offline: "went offline", finished: "finished" };
export const [MINUTE, HOUR, DAY] = [60, 3600, 86400];
const colours = new Map();

export function colourOf(label) {
  if (!colours.has(label)) colours.set(label, PALETTE[colours.size % PALETTE.length]);
  return colours.get(label);
}

export const percent = (share) => `${Math.round(share * 100)}%`;
export const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
export const isClockTime = (time) => time >= FIRST_UNIX_TIME;

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** A position in a file, such as 1:02:03. */
export function offset(seconds) {
  const minutes = new Date(seconds * 1000).toISOString().slice(14, 19);
  return seconds < HOUR ? minutes.replace(/^0/, "") : `${Math.floor(seconds / HOUR)}:${minutes}`;
}

/** Return the Unix times at which the browser's clock shows a local time: two, in the hour that summer time repeats. */
export function timesOf(local) {
  const first = new Date(local);
  const setBack = new Date(first.getTime() + DAY * 1000).getTimezoneOffset() - first.getTimezoneOffset();
  const second = new Date(first.getTime() + setBack * MINUTE * 1000);
  const repeats = setBack > 0 && second.getTimezoneOffset() !== first.getTimezoneOffset();
  return (repeats ? [first, second] : [first]).map((date) => date.getTime() / 1000);
}

export function zoneAt(time) {
  const parts = new Intl.DateTimeFormat([], { timeZoneName: "short" }).formatToParts(time * 1000);
  return parts.find(({ type }) => type === "timeZoneName").value;
}

/** A time in the browser's zone. Within a day of a change of the clocks, it says which side of the change it is on. */
export function moment(time, timeStyle = "medium") {
  if (!isClockTime(time)) return offset(time);
  const date = new Date(time * 1000);
  const today = date.toDateString() === new Date().toDateString();
  const text = date.toLocaleString([], { dateStyle: today ? undefined : "medium", timeStyle });
  const [before, after] = [-DAY, DAY].map((step) => new Date((time + step) * 1000).getTimezoneOffset());
  return before === after ? text : `${text} ${zoneAt(time)}`;
}

/** A length of time in its two largest units, such as "1 h 5 min". */
export function duration(seconds) {
  const whole = Math.round(seconds);
  if (!whole) return seconds > 0 ? "under 1 s" : "0 s";
  const amounts = [whole / DAY, (whole % DAY) / HOUR, (whole % HOUR) / MINUTE, whole % MINUTE].map(Math.floor);
  const parts = ["d", "h", "min", "s"].map((unit, index) => amounts[index] && `${amounts[index]} ${unit}`);
  const largest = parts.findIndex(Boolean);
  return parts.slice(largest, largest + 2).filter(Boolean).join(" ");
}

/** Return a visit's first and last moment that the filters let through, in its source's own time. */
export function seenBetween({ first_seen: first, last_seen: last, seen_from: from, seen_until: until, stored }) {
  if (until === undefined) return [first, last];
  return isClockTime(last) ? [from, until] : [from, until].map((time) => Math.max(time - stored + last, 0));
}

export function nameOf({ type, rule, label, track, identity }) {
  if (rule) return `${type === "alert" ? "Alert" : "Cleared"}: ${rule}`;
  return [track == null ? label : `${label} #${track}`, identity].filter(Boolean).join(" · ");
}

export function describe(event) {
  const zones = event.zones?.length ? ` in ${event.zones.join(", ")}` : "";
  if (event.type === "new") return `appeared${zones}`;
  if (event.type === "update") {
    const moves = [...(event.entered ?? []).map((zone) => `entered ${zone}`), ...(event.exited ?? []).map((zone) => `went out of ${zone}`)];
    const crossing = event.line && `crossed ${event.line}, going ${event.direction}`;
    const sight = event.hidden ? "cannot tell whether it is there" : event.uncovered && "is in view again";
    return [crossing, ...moves, sight].filter(Boolean).join(", ") || `is${zones || " in view"}`;
  }
  if (event.message) return event.message;
  if (event.type !== "end") return SOURCE_EVENTS[event.type] ?? event.type;
  return `${ENDINGS[event.reason] ?? "was interrupted"}, after ${duration(event.last_seen - event.first_seen)}`;
}
