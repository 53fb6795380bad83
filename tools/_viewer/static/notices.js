// Toasts and dialogs.

import { button, element, iconButton, setChildren } from "./dom.js";

const TOAST_MILLISECONDS = 8000;
let dismissal;

/** Show one message in place of the last. An error stays until it is dismissed. */
export function toast(text, { error = false, action } = {}) {
  const close = iconButton("close", "Dismiss", clearToast);
  const attributes = { role: error ? "alert" : null };
  clearToast();
  const note = element(error ? "div.toast.error" : "div.toast", attributes, element("span", {}, text), action, close);
  document.querySelector("#toasts").append(note);
  if (!error) dismissal = setTimeout(clearToast, TOAST_MILLISECONDS);
}

export function clearToast() {
  clearTimeout(dismissal);
  setChildren(document.querySelector("#toasts"));
}

/** Open a modal dialog. Resolves to true when its form is sent with the `confirm` button, else to false. */
export function dialog(title, content, { confirm, kind = "primary", dismiss = "Cancel" } = {}) {
  const cancel = dismiss && button(dismiss, () => box.close());
  const send = confirm && element(`button.${kind}`, { value: "confirmed" }, confirm);
  const form = element("form", { method: "dialog" }, element("h2", {}, title), content, element("footer", {}, cancel, send));
  const box = element("dialog", { "aria-label": title }, form);
  document.body.append(box);
  box.showModal();
  return new Promise((resolve) => {
    box.addEventListener("close", () => {
      box.remove();
      resolve(box.returnValue === "confirmed");
    });
  });
}
