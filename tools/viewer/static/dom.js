// Building blocks of the page. Text always enters the document as text nodes, never as markup.

const ICONS = {
  watch: "M2 12s3.6-7 10-7 10 7 10 7-3.6 7-10 7S2 12 2 12Zm10-3a3 3 0 1 0 0 6 3 3 0 0 0 0-6Z",
  teach: "M4 8V5a1 1 0 0 1 1-1h3m8 0h3a1 1 0 0 1 1 1v3m0 8v3a1 1 0 0 1-1 1h-3m-8 0H5a1 1 0 0 1-1-1v-3m8-7v6m-3-3h6",
  zones: "M5 7l9-3 6 7-4 9-12-3Z",
  review: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18Zm0 4v5l3 2",
  pause: "M8 5v14m8-14v14",
  play: "M7 4v16l13-8Z",
  next: "M6 6v12l9-6Zm12 0v12",
  back: "M15 5l-7 7 7 7",
  upload: "M12 16V4M7 9l5-5 5 5M4 16v4h16v-4",
  undo: "M8 5L3 10l5 5M3 10h12a5 5 0 0 1 0 10h-3",
  close: "M6 6l12 12M18 6L6 18",
  remove: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  rename: "M4 20l1-5L16 4l4 4L9 19Z",
  camera: "M3 7h12v10H3Zm12 4l6-3v8l-6-3",
  add: "M12 5v14M5 12h14",
  alerts: "M6 17v-6a6 6 0 0 1 12 0v6l2 1H4Zm4 4h4",
  questions: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18ZM9.5 9.5a2.5 2.5 0 1 1 2.5 2.5v1.5m0 3v.1",
};

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") setStyle(node, value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  return setChildren(node, ...children);
}

/** Make an element. `tag` may carry classes, as in "button.primary". */
export function element(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  return fill(document.createElement(name), { class: classes.join(" ") || null, ...attributes }, children);
}

export function shape(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Replace a node's children. Lists are flattened and false values left out, so conditions can be written in place. */
export function setChildren(node, ...children) {
  node.replaceChildren(...children.flat().filter(Boolean));
  return node;
}

/**
 * Show a row for each item. A row whose key is unchanged keeps its element, and so the focus and a press that has begun
 * on it. Its `update` method, if it has one, is given the item as it is now.
 */
export function setRows(list, items, build, keyOf = (item) => item) {
  const unused = new Map();
  for (const row of list.children) unused.set(row.key, [...(unused.get(row.key) ?? []), row]);
  const rows = items.map((item) => {
    const key = JSON.stringify(keyOf(item));
    const row = unused.get(key)?.shift() ?? Object.assign(build(item), { key });
    row.update?.(item);
    return row;
  });
  for (const row of [...unused.values()].flat()) row.remove();
  rows.forEach((row, index) => list.children[index] === row || list.insertBefore(row, list.children[index] ?? null));
}

export function setStyle(node, properties) {
  for (const [name, value] of Object.entries(properties)) node.style.setProperty(name, value);
}

/** Change text only when it differs, so that a screen reader does not announce it again. */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

export function icon(name) {
  return shape("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, shape("path", { d: ICONS[name] }));
}

/** Return a click handler that shows its button as busy, and takes no further click, until `action` is done. */
function oneAtATime(action) {
  return async ({ currentTarget: node }) => {
    if (node.ariaBusy) return;
    node.ariaBusy = true;
    try {
      await action();
    } finally {
      node.ariaBusy = null;
    }
  };
}

export function button(text, action, { kind = "plain", symbol } = {}) {
  return element(`button.${kind}`, { type: "button", onclick: oneAtATime(action) }, symbol && icon(symbol), text);
}

export function iconButton(symbol, name, action) {
  return element("button.bare", { type: "button", title: name, "aria-label": name, onclick: oneAtATime(action) }, icon(symbol));
}

export function field(name, control) {
  return element("label.field", {}, element("span", {}, name), control);
}

/** A drop-down list of [value, text] pairs. */
export function choice(options, selected, onchange, attributes = {}) {
  const items = options.map(([value, text]) => element("option", { value, selected: value === selected }, text));
  return element("select", { ...attributes, onchange: (event) => onchange(event.target.value) }, items);
}

/** Offer other [value, text] pairs in a drop-down list, leaving it alone if they are the same. */
export function setChoices(select, options, selected = select.value) {
  setRows(select, options, ([value, text]) => element("option", { value }, text));
  select.value = options.some(([value]) => value === selected) ? selected : options[0]?.[0];
}

export const named = (names) => names.map((name) => [name, name]);
export const pageLink = (page, query) => `#${page}?${new URLSearchParams(query)}`;

export function emptyState(symbol, title, text, ...actions) {
  return element("div.empty", {}, icon(symbol), element("h3", {}, title), element("p", {}, text), ...actions);
}

export function panel(title, actions, ...children) {
  const header = element("header", {}, element("h2", {}, title), actions);
  return element("section.panel", { "aria-label": title }, header, ...children);
}

/** Call `action` with the event when a key is pressed, unless the user is typing or a dialog is open. */
export function shortcut(key, action, signal) {
  const onKey = (event) => {
    const typing = event.target.matches("textarea, select, input:not([type=checkbox], [type=range])");
    if (event.key?.toLowerCase() !== key.toLowerCase() || event.ctrlKey || event.metaKey || event.altKey) return;
    if ((typing && key !== "Escape") || document.querySelector("dialog[open]")) return;
    event.preventDefault();
    action(event);
  };
  document.addEventListener("keydown", onKey, { signal });
}

/** The second half of a double click must not press whatever has moved under the pointer since the first. */
export function guardDoubleClicks() {
  let first;
  const onClick = (event) => {
    const pressed = event.target.closest("button");
    if (event.detail < 2) first = pressed;
    else if (pressed && first && pressed !== first) (event.preventDefault(), event.stopPropagation());
  };
  document.addEventListener("click", onClick, { capture: true });
}
