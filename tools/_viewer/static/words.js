// How times, counts and events are put into words and colours.

const PALETTE = ["#5eead4", "#fcd34d", "#f9a8d4", "#93c5fd", "#bef264", "#fdba74", "#c4b5fd", "#fca5a5", "#67e8f9"];
const FIRST_UNIX_TIME = 1e9; // a smaller time counts from the start of a file
const ENDINGS = { left: "left", finished: "was there at the end", stopped: "was there at the stop", removed: "was removed" };
const SOURCE_EVENTS = { online: "came online", offline: "went offline", finished: "finished" };
const colours = new Map();

export function colourOf(label) {
  if (!colours.has(label)) colours.set(label, PALETTE[colours.size % PALETTE.length]);
  return colours.get(label);
}

export const percent = (share) => `${Math.round(share * 100)}%`;
export const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
export const isClockTime = (time) => time >= FIRST_UNIX_TIME;

export function offset(seconds) {
  const text = new Date(seconds * 1000).toISOString().slice(11, 19);
  return text.replace(/^00:0?|^0/, "");
}

export function moment(time) {
  if (!isClockTime(time)) return offset(time);
  const date = new Date(time * 1000);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString([], { dateStyle: today ? undefined : "medium", timeStyle: "medium" });
}

export function duration(seconds) {
  const whole = Math.round(seconds);
  if (whole < 60) return `${Math.max(whole, 1)} s`;
  if (whole < 3600) return `${Math.round(whole / 60)} min`;
  return `${Math.floor(whole / 3600)} h ${Math.floor((whole % 3600) / 60)} min`;
}

export function nameOf({ label, track, identity }) {
  return [track == null ? label : `${label} #${track}`, identity].filter(Boolean).join(" · ");
}

export function describe(event) {
  const zones = event.zones?.length ? ` in ${event.zones.join(", ")}` : "";
  if (event.type === "new") return `appeared${zones}`;
  if (event.type === "update") {
    const moves = [...(event.entered ?? []).map((zone) => `entered ${zone}`), ...(event.exited ?? []).map((zone) => `went out of ${zone}`)];
    return moves.join(", ") || `is${zones || " in view"}`;
  }
  if (event.type !== "end") return SOURCE_EVENTS[event.type] ?? event.type;
  return `${ENDINGS[event.reason] ?? "was interrupted"}, after ${duration(event.last_seen - event.first_seen)}`;
}
