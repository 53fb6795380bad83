// Requests to the viewer's server.

import { button } from "./dom.js";
import { clearToast, toast } from "./notices.js";

async function request(path, options) {
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error("The viewer does not answer. Check that Keepsight is still running.");
  });
  const answer = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(answer.error ?? `The request failed (${response.status}).`);
  return answer;
}

export const get = (path, query = {}) => request(`${path}?${new URLSearchParams(query)}`);
export const upload = (file) => request(`pictures/upload?${new URLSearchParams({ name: file.name })}`, { method: "POST", body: file });

export function post(path, body = {}) {
  return request(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });
}

/** Resolve to a request's answer or, having told the user what went wrong, to null. */
export function attempt(promise) {
  return promise.catch((error) => {
    toast(error.message, { error: true });
    return null;
  });
}

/** Change the model, and offer to undo it. Resolves to null on failure. */
export async function changeModel(action, body) {
  clearToast();
  const answer = await attempt(post(`model/${action}`, body));
  if (answer) {
    const undo = action !== "undo" && button("Undo", () => changeModel("undo"), { symbol: "undo" });
    toast(answer.message, { action: undo });
  }
  return answer;
}
