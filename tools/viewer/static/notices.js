// Toasts, the note that a change is under way, and dialogs.

import { button, element, iconButton, setChildren, setText } from "./dom.js";
import { live } from "./live.js";
import { sentence } from "./words.js";

const TOAST_MILLISECONDS = 8000;
let pending = 0;

/** Show a message in place of the last. An error stays until it is dismissed, or the user tries something else. */
export function toast(text, { error = false, action } = {}) {
  const close = iconButton("close", "Dismiss", () => note.remove());
  const words = element("span", {}, error ? sentence(text) : text);
  const note = element(error ? "div.toast.error" : "div.toast", { role: error && "alert" }, words, action, close);
  setChildren(document.querySelector(error ? "#errors" : "#toasts"), note);
  if (!error) setTimeout(() => note.remove(), TOAST_MILLISECONDS);
}

export function clearToasts() {
  for (const place of document.querySelectorAll("#errors, #toasts")) setChildren(place);
}

/** Say that a change is under way until its request has been answered. */
export async function whilePending(request) {
  pending += 1;
  showProgress();
  try {
    return await request;
  } finally {
    pending -= 1;
    showProgress();
  }
}

/** Show this page's changes that are not saved yet, or else another's. */
export function showProgress() {
  const busy = document.querySelector("#busy");
  const progress = live.linked && live.status.teaching?.progress;
  busy.hidden = !progress && !pending;
  setText(busy.firstElementChild, progress ? progress.stage : "Saving…");
  if (progress?.fraction) busy.lastElementChild.value = progress.fraction;
  else busy.lastElementChild.removeAttribute("value");
}

/** Open a modal dialog. Its `confirm` button calls `action`, and if that fails, it stays open and says why. */
export function dialog(title, content, { confirm, action, dismiss = "Cancel" } = {}) {
  const cancel = button(dismiss, () => box.close());
  const send = confirm && element("button.primary", {}, confirm);
  const problem = element("p.problem", { role: "alert" });
  const onsubmit = async (event) => {
    event.preventDefault();
    if (send.ariaBusy) return;
    send.ariaBusy = true;
    setText(problem, "");
    try {
      await action();
      box.close();
    } catch (error) {
      if (box.open) setText(problem, sentence(error.message));
      else toast(error.message, { error: true });
    }
    send.ariaBusy = null;
  };
  const form = element("form", { onsubmit }, element("h2", {}, title), content, problem, element("footer", {}, cancel, send));
  const box = element("dialog", { "aria-label": title, onclose: () => box.remove() }, form);
  document.body.append(box);
  box.showModal();
}
