// "Wrong, it is there": the answer to an alert that an object is missing.

import { attempt, vouch } from "../api.js";
import { button } from "../dom.js";
import { live } from "../live.js";

export const VOUCH = "Wrong, it is there";

/** Whether an event is an alert of an absence that still stands, and this viewer may correct it. */
export function canVouch({ type, when, source, track }) {
  const stands = live.source(source)?.missed.some((missed) => missed.track === track);
  return Boolean(type === "alert" && when === "absent" && stands && live.status.teaching);
}

export const vouchButton = (missed, text = VOUCH) => button(text, () => attempt(vouch(missed)));

/** Call `listener` now, and whenever an absence begins or ends. */
export function followAbsences(listener, signal) {
  live.when((status) => status.sources.map(({ missed }) => missed), listener, signal);
}
