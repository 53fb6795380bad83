// Requests to the viewer's server.

import { button } from "./dom.js";
import { live } from "./live.js";
import { clearToasts, toast, whilePending } from "./notices.js";

const RETRY_MILLISECONDS = 2000;
const REST_PER_LOAD = 10; // a repeated load rests this many times as long as it took, so a large history is not kept busy

async function request(path, options, unanswered = "Keepsight does not answer. Check that it is still running.") {
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error(unanswered);
  });
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  throw new Error(response.ok ? unanswered : (answer?.error ?? `The request failed (${response.status}).`));
}

export const get = (path, query = {}) => request(`${path}?${new URLSearchParams(query)}`);
export const upload = (file, name) => request(`pictures/upload?${new URLSearchParams({ name })}`, { method: "POST", body: file });

export function post(path, body = {}, { signal, unanswered } = {}) {
  return request(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body), signal }, unanswered);
}

/** Resolve to a request's answer or, having told the user what went wrong, to null. */
export function attempt(promise) {
  return promise.catch((error) => {
    toast(error.message, { error: true });
    return null;
  });
}

/**
 * Give `show` what `load` resolves to, and `fail` its error. It loads again after a failure or a lost connection and,
 * with `repeat`, all the time. Returns a function that loads now. An answer that has been overtaken is dropped.
 */
export function keepLoaded({ load, show, fail, repeat = false }, signal) {
  let newest, next;
  const refresh = async () => {
    clearTimeout(next);
    const began = performance.now();
    const loading = (newest = load().then((answer) => ({ answer }), (error) => ({ error })));
    const { answer, error } = await loading;
    if (loading !== newest || signal.aborted) return;
    const rest = Math.max(RETRY_MILLISECONDS, error ? 0 : (performance.now() - began) * REST_PER_LOAD);
    if (error || repeat) next = setTimeout(() => document.hidden || refresh(), rest);
    if (error) fail(error);
    else show(answer);
  };
  live.addEventListener("back", refresh, { signal });
  document.addEventListener("visibilitychange", () => document.hidden || refresh(), { signal });
  signal.addEventListener("abort", () => clearTimeout(next));
  return refresh;
}

function save(path, body) {
  const unanswered = "Keepsight did not answer, so this may not have been saved. Look again when it is back.";
  clearToasts();
  return whilePending(post(path, body, { unanswered }));
}

const undoButton = (undo) => button("Undo", () => attempt(undo()), { symbol: "undo" });

/** How a request names an object: by its id, which outlasts a renaming. The label is for the wording of a refusal. */
export const ofObject = ({ id, label }) => ({ object: id, label });

/** Change the model, and offer to undo that very change. */
export async function changeModel(action, body) {
  const { message, change } = await save(`model/${action}`, body);
  toast(message, { action: change && undoButton(() => changeModel("undo", { change })) });
  return true;
}

/** Say that a missed object is at its place, and offer to undo that. */
export async function vouch({ source, track, label }) {
  const message = `Kept this look of ${label}`;
  const undo = async () => {
    await save("correct", { source, track, action: "undo" });
    toast(`Undone: ${message}`);
  };
  await save("correct", { source, track, action: "vouch" });
  toast(message, { action: undoButton(undo) });
}

/** Put `after` in the place of a zone, line or rule, unless that is no longer `before`. Either may be null. */
export async function replace(path, { before, after, ...where }, message) {
  const undo = async () => {
    await save(path, { ...where, before: after, after: before });
    toast(`Undone: ${message}`);
  };
  await save(path, { ...where, before, after });
  toast(message, { action: undoButton(undo) });
  return true;
}
