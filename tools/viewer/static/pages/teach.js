// Teach: draw a box on the live picture or on photos, and name it.

import { attempt, changeModel, ofObject } from "../api.js";
import { button, choice, element, emptyState, field, named, pageLink, setChildren, setText, shortcut } from "../dom.js";
import { live } from "../live.js";
import { toast } from "../notices.js";
import { BoxEditor } from "../picture/box-editor.js";
import { Feed } from "../picture/feed.js";
import { Stage } from "../picture/stage.js";
import { Still } from "../picture/still.js";
import { count } from "../words.js";
import { followObject } from "./follow.js";
import { objectsPanel } from "./objects.js";
import { playbackBar } from "./playback.js";

/** What the user has begun. It waits here while another page is open. `object` is the one that "Add a view" chose. */
const draft = { stills: [], shown: null, name: "", object: null, busy: "" };
/** The panel on show, which need not be the one that began what is now ending. */
let current;

export function teachPage(query, signal) {
  if (!live.status.teaching) {
    const text = "This viewer only shows the pipeline. To teach, open the viewer that runs with it, with its token if it has one.";
    return element("section.panel", {}, emptyState("teach", "Teaching is off here", text));
  }
  const names = live.status.sources.map(({ name }) => name);
  current = new TeachPanel(names.find((name) => name === query.get("source")) ?? names[0], names, signal);
  return element("div.split", {}, current.node, objectsPanel(current, signal));
}

function setDraft(changes) {
  Object.assign(draft, changes);
  current.update();
}

async function whileBusy(text, work) {
  setDraft({ busy: text });
  try {
    return await attempt(work());
  } finally {
    setDraft({ busy: "" });
  }
}

async function addPhotos(files) {
  if (draft.busy) return;
  const added = [];
  for (const [index, file] of files.entries()) {
    added.push(await whileBusy(`Reading photo ${index + 1} of ${files.length}…`, () => Still.ofPhoto(file)));
  }
  setDraft({ stills: [...draft.stills, ...added.filter(Boolean)], shown: added.find(Boolean) ?? draft.shown });
}

async function teach(label) {
  const views = [];
  for (const still of draft.stills) if (still.box) views.push(await still.marked());
  return changeModel("teach", { ...(draft.object?.label === label ? ofObject(draft.object) : { label }), views });
}

class TeachPanel {
  /** The live picture, if there is a source. It is frozen while a still is on its stage. */
  #feed;
  #stage;
  #onStage = null;
  #editor;
  #sources;
  #invitation = emptyState("upload", "Teach from photos", "Upload a few photos of one object, or drop them here. Different sides and different light help most.");
  #strip = element("div.row", { role: "group", "aria-label": "Photos" });
  #photos = element("div.row.strip", {}, this.#strip, button("Leave this one out", () => this.#leaveOut(), { kind: "bare" }));
  #step = element("p.step", { role: "status" });
  #name = element("input", { required: true, list: "labels", autocomplete: "off", autocapitalize: "off", placeholder: "e.g. blue mug" });
  #files = element("input", { type: "file", accept: "image/*", multiple: true, hidden: true });
  #freeze = button("Freeze picture", () => this.#freezePicture(), { kind: "primary", symbol: "pause" });
  #upload = button("Upload photos", () => this.#files.click(), { symbol: "upload" });
  #teach = element("button.primary", {}, "Teach");
  #follow = element("button.plain", { title: "Teach, then collect more views while you turn the object" }, "Teach and follow");
  #cancel = button("Cancel", () => this.#clear(), { kind: "bare" });
  #form = element("form.row.naming", { onsubmit: (event) => this.#submit(event) });

  constructor(source, names, signal) {
    this.signal = signal;
    this.#feed = source === undefined ? null : new Feed(source, signal);
    this.#stage = this.#feed?.stage ?? new Stage();
    this.#stage.node.classList.add("hide-parts", "hide-near-misses", "hide-zones", "hide-trails");
    this.#stage.node.addEventListener("keydown", ({ key }) => key === "Enter" && setTimeout(() => this.#name.focus()));
    this.#editor = new BoxEditor(this.#stage, { onBegin: () => this.#freezePicture(), onChange: (...drawn) => this.#boxDrawn(...drawn) });
    this.#sources = choice(named(names), source, (name) => (location.hash = pageLink("teach", { source: name })), { "aria-label": "Source" });
    const labels = element("datalist", { id: "labels" });
    const sources = element("span.grow", {}, names.length > 1 && this.#sources);
    const header = element("header", {}, element("h2", {}, "Teach"), sources, this.#upload, this.#feed && this.#freeze, this.#files);
    this.#form.append(field("Name", this.#name), labels, this.#teach, this.#follow, this.#cancel);
    // Whatever changes is below the picture, so that the picture never moves under the pointer.
    const below = [this.#step, this.#photos, this.#form, this.#feed && playbackBar(source, signal)];
    this.node = element("section.panel.picture-editor.teaching", { "aria-label": "Teach" }, header, this.#invitation, this.#stage.frame, below);
    this.#name.oninput = () => (draft.name = this.#name.value);
    this.#files.onchange = () => (addPhotos([...this.#files.files]), (this.#files.value = ""));
    this.node.ondragover = (event) => event.preventDefault();
    this.node.ondrop = (event) => (event.preventDefault(), addPhotos([...event.dataTransfer.files]));
    shortcut("f", () => this.#freezePicture(), signal);
    shortcut("Escape", () => draft.busy || this.#clear(), signal);
    live.when((status) => status.labels, (known) => setChildren(labels, known.map((value) => element("option", { value }))), signal);
    this.update();
  }

  /** Get ready to take another view of an object. */
  addViewOf(object) {
    if (draft.busy) return;
    setDraft({ object, name: object.label });
    this.node.scrollIntoView({ block: "nearest" });
    if (!this.#freezePicture()) this.#files.click();
  }

  async follow(object) {
    if (draft.busy || draft.shown) return toast("First teach or cancel the picture that is open.", { error: true });
    this.node.scrollIntoView({ block: "nearest" });
    const text = `Following ${object.label}. Turn it slowly, and keep it in view. Escape cancels.`;
    await whileBusy(text, () => followObject(this.#feed, object, this.signal));
  }

  update() {
    const { stills, shown, busy } = draft;
    const boxed = stills.filter(({ box }) => box).length;
    this.#stage.frame.hidden = !shown && !this.#feed;
    if (shown !== this.#onStage) this.#putOnStage(shown);
    if (this.#name.value !== draft.name) this.#name.value = draft.name;
    setChildren(this.#strip, stills.map((still) => thumbnail(still, still === shown)));
    setText(this.#step, busy || this.#instruction());
    setText(this.#teach, stills.length > 1 ? `Teach from ${count(boxed, "photo")}` : "Teach");
    this.#stage.node.classList.toggle("editing", Boolean(shown));
    this.#invitation.hidden = !this.#stage.frame.hidden;
    this.#photos.hidden = stills.length < 2;
    this.#form.hidden = !shown;
    this.#follow.hidden = !shown?.frozen;
    this.#teach.disabled = this.#follow.disabled = !boxed || Boolean(busy);
    this.#freeze.disabled = this.#sources.disabled = Boolean(busy || shown);
    this.#upload.disabled = this.#cancel.disabled = this.#photos.inert = this.#name.readOnly = Boolean(busy);
    this.node.ariaBusy = Boolean(busy);
  }

  #putOnStage(still) {
    const feed = this.#feed;
    this.#stage.cancelGesture();
    this.#onStage = still;
    this.#editor.box = still?.box;
    if (feed && still && !(still.frozen && feed.record && draft.stills.length === 1)) feed.record = null;
    if (feed) feed.frozen = Boolean(still);
    if (still) this.#stage.draw(still.image);
    else if (!feed?.record) this.#stage.clear();
    if (still) this.#stage.node.focus({ preventScroll: true });
  }

  /** Returns whether there is now a still to draw on. */
  #freezePicture() {
    if (!draft.busy && !draft.shown && this.#stage.hasPicture) {
      const still = Still.ofFeed(this.#feed);
      setDraft({ stills: [still], shown: still });
    }
    return !draft.busy && Boolean(draft.shown);
  }

  /** The focus must not stay in the form, which is now hidden and would take the keys that follow. */
  #clear() {
    const hadStill = draft.shown;
    setDraft({ stills: [], shown: null, name: "", object: null });
    if (hadStill) (this.#feed ? this.#freeze : this.#upload).focus({ preventScroll: true });
  }

  #boxDrawn(box, byPointer) {
    draft.shown.box = box;
    this.update();
    (byPointer && draft.stills.length === 1 ? this.#name : this.#stage.node).focus({ preventScroll: !byPointer });
  }

  #leaveOut() {
    const stills = draft.stills.filter((still) => still !== draft.shown);
    setDraft({ stills, shown: stills[0] });
  }

  #instruction() {
    if (!draft.shown) return this.#feed ? "Drag a box around the object. The picture freezes as you begin." : "";
    if (!draft.shown.box) return "Drag a tight box around the object, or use the arrow keys.";
    if (draft.shown.frozen) return "Name the object. A name that exists gets one more view.";
    return "Check the box on each photo, and draw it again if it is wrong. Then name the object.";
  }

  async #submit(event) {
    event.preventDefault();
    const label = draft.name.trim().normalize();
    if (!label) return toast("Name the object.", { error: true });
    if (!(await whileBusy(`Learning ${label}…`, () => teach(label)))) return void (draft.object = null);
    this.#clear();
    if (event.submitter === this.#follow && !this.signal.aborted) this.follow({ label });
  }
}

function thumbnail(still, isShown) {
  const attributes = { type: "button", "aria-label": still.name, "aria-pressed": `${isShown}` };
  return element("button.thumbnail", { ...attributes, onclick: () => setDraft({ shown: still }) }, still.image);
}
