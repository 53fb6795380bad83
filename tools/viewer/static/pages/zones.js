// Zones: named areas that events report, areas that are ignored, and lines whose crossings are counted.

import { attempt, replace } from "../api.js";
import { button, choice, element, emptyState, field, iconButton, named, pageLink, panel, setRows, setText, shortcut } from "../dom.js";
import { live } from "../live.js";
import { AreaEditor, isWhole } from "../picture/area-editor.js";
import { Feed } from "../picture/feed.js";
import { areasOf } from "../picture/stage.js";

const KINDS = {
  zone: {
    ready: ["Use a rectangle", [[0.3, 0.3], [0.7, 0.3], [0.7, 0.7], [0.3, 0.7]]],
    drawing: "Drag a rectangle, or click the corners of the zone one by one. Then name it.",
    editing: "Drag a corner to move it, or a small dot to add one. Delete removes the selected corner.",
  },
  line: {
    ready: ["Use an upright line", [[0.5, 0.1], [0.5, 0.9]]],
    drawing: "Drag the line across the way that objects take, or click its two ends. Then name it.",
    editing: "Drag an end to move it.",
  },
};
const HINT = "An object is in a zone, or crosses a line, when the middle of its bottom edge does.";

/** By source, the area being edited, with the saved one that it will replace as `before`. It waits while another page is open. */
const drafts = new Map();
/** The page on show, which need not be the one that began to save. */
let current;

const nounOf = ({ line }) => (line ? "line" : "zone");
const titleOf = ({ name, ignored }) => (ignored ? "Ignored area" : name);
const isSame = (area, other) => JSON.stringify(area) === JSON.stringify(other);

export function zonesPage(query, signal) {
  const names = live.status.sources.map(({ name }) => name);
  if (!live.status.teaching || !names.length) {
    const [title, text] = live.status.teaching
      ? ["No source to draw on", "Zones belong to a camera or a video. Start Keepsight with one."]
      : ["Zones cannot be changed here", "This viewer only shows the pipeline. Its zones are drawn on the Watch page."];
    return element("section.panel", {}, emptyState("zones", title, text));
  }
  current = new ZonesPage(names.find((name) => name === query.get("source")) ?? names[0], names, signal);
  return current.node;
}

class ZonesPage {
  #step = element("p.step", { role: "status" });
  #list = element("ul.events.zone-list");
  #nothing = emptyState("zones", "No zones yet", "Events then say when an object enters or leaves one, and how long it stayed.");
  #name = element("input", { required: true, autocomplete: "off", placeholder: "e.g. driveway" });
  #ignored = element("input", { type: "checkbox", role: "switch" });
  #ignoring = element("label.switch", {}, this.#ignored, "Ignore this area");
  #save = element("button.primary");
  #ready = button("", () => this.editor.complete(KINDS[nounOf(this.#draft)].ready[1]));
  #addZone = button("New zone", () => this.#edit(null, false), { kind: "primary", symbol: "add" });
  #addLine = button("New line", () => this.#edit(null, true), { symbol: "add" });
  #form = element("form.row.naming", { onsubmit: (event) => this.#submit(event) });

  constructor(source, names, signal) {
    this.source = source;
    const { stage } = new Feed(source, signal);
    stage.node.classList.add("hide-parts", "hide-near-misses", "hide-zones");
    this.editor = new AreaEditor(stage, { onChange: () => this.#updateForm(), onDrawn: () => this.#name.focus() });
    const choose = (name) => (location.hash = pageLink("zones", { source: name }));
    const sources = names.length > 1 && choice(named(names), source, choose, { "aria-label": "Source" });
    const header = element("header", {}, element("h2", {}, "Zones"), element("span.grow", {}, sources), this.#addLine, this.#addZone);
    const cancel = button("Cancel", () => this.#close(), { kind: "bare" });
    this.#form.append(field("Name", this.#name), this.#ignoring, this.#ready, this.#save, cancel);
    this.#form.oninput = () => {
      Object.assign(this.#draft, { name: this.#name.value, ignored: this.#ignored.checked });
      this.#updateForm();
    };
    const picture = element("section.panel.picture-editor", {}, header, stage.frame, this.#step, this.#form);
    this.node = element("div.split", {}, picture, element("aside.side", {}, panel(`On ${source}`, null, this.#nothing, this.#list)));
    shortcut("Escape", () => this.#close(), signal);
    live.when(() => this.#saved, () => this.update(), signal);
  }

  get #draft() {
    return drafts.get(this.source);
  }

  get #saved() {
    return areasOf(live.source(this.source));
  }

  update() {
    const draft = this.#draft;
    setRows(this.#list, this.#saved, (area) => this.#row(area));
    this.#nothing.hidden = this.#saved.length > 0;
    this.editor.show(this.#saved.filter((area) => !isSame(area, draft?.before)), draft);
    this.#updateForm();
  }

  #row(area) {
    const title = titleOf(area);
    const text = [element(area.ignored ? "b.labelled.ignored" : "b.labelled", {}, title), area.line && element("small", {}, "line")];
    const open = element("button.event.grow", { type: "button", "aria-label": `Edit ${title}`, onclick: () => this.#edit(area) }, text);
    const remove = () => attempt(replace("areas", { source: this.source, before: area, after: null }, `Removed ${title}`));
    return element("li.row", {}, open, iconButton("remove", `Remove ${title}`, remove));
  }

  #edit(before, line) {
    if (this.#draft && !isSame(this.#wanted(), this.#draft.before)) return this.#save.focus(); // there is work to lose
    drafts.set(this.source, { ...(before ?? { name: "", points: [], ignored: false, line }), before, drawing: !before });
    this.update();
    (before ? this.editor.handles.querySelector(".corner") : this.#ready).focus({ preventScroll: true });
  }

  #close() {
    if (!this.#draft || this.#draft.saving) return;
    drafts.delete(this.source);
    this.update();
    this.#addZone.focus({ preventScroll: true });
  }

  #wanted() {
    const { name, points, ignored, line } = this.#draft;
    return { name: ignored ? "" : name.trim(), points, ignored, line };
  }

  #updateForm() {
    const draft = this.#draft;
    const kind = draft && KINDS[nounOf(draft)];
    setText(this.#step, !draft ? HINT : draft.drawing ? kind.drawing : kind.editing);
    this.#form.hidden = !draft;
    this.#addZone.disabled = this.#addLine.disabled = Boolean(draft);
    this.editor.stage.frame.inert = Boolean(draft?.saving);
    if (!draft) return;
    if (this.#name.value !== draft.name) this.#name.value = draft.name;
    this.#name.disabled = this.#ignored.checked = draft.ignored;
    this.#name.readOnly = Boolean(draft.saving);
    this.#ignoring.hidden = draft.line;
    this.#ready.hidden = !draft.drawing || draft.points.length > 0;
    this.#save.disabled = !isWhole(draft) || Boolean(draft.saving);
    setText(this.#ready, kind.ready[0]);
    setText(this.#save, draft.overtaken ? "Save it all the same" : `Save ${nounOf(draft)}`);
  }

  async #submit(event) {
    event.preventDefault();
    const [draft, after] = [this.#draft, this.#wanted()];
    draft.saving = true;
    this.#updateForm();
    const message = after.ignored ? "Saved the ignored area" : `Saved ${after.name}`;
    const saved = await attempt(replace("areas", { source: this.source, before: draft.before, after }, message));
    draft.saving = false;
    if (saved) drafts.delete(this.source);
    else if (draft.before && !this.#saved.some((area) => isSame(area, draft.before))) {
      // The user has now been told of the other change, and may put the drawing in its place.
      const { name, line } = draft.before;
      Object.assign(draft, { overtaken: true, before: this.#saved.find((area) => name && area.name === name && area.line === line) ?? null });
    }
    current.update();
    if (saved) this.#addZone.focus({ preventScroll: true });
  }
}
