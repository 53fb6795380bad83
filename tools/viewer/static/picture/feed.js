// A source's live picture, with its boxes, trails, zones, lines, matched parts, near misses, and what cannot be told.

import { element, setChildren, setStyle, setText, shape } from "../dom.js";
import { live } from "../live.js";
import { colourOf, nameOf, percent, sentence } from "../words.js";
import { Stage, areaName, areaShape, areasOf, place } from "./stage.js";

const TRAIL_SECONDS = 2.5;
const WIDTH_STEP = 160; // pictures are asked for in steps of this width, so that pages can share them
const ROOM_FOR_TAG = 0.06; // a box nearer than this to the top has its tag inside
const RIGHT_SIDE = 0.7; // a box whose middle is beyond this has its tag flush right

export class Feed {
  stage = new Stage();
  /** The frame record on show. Null once the connection has been lost, since frames may be numbered anew. */
  record = null;
  /** Called with the record after each picture. */
  onShow = null;
  #frozen = false;
  #zones = this.stage.addDrawing();
  #zoneNames = this.stage.addLayer();
  #marks = this.stage.addDrawing();
  #boxLayer = this.stage.addLayer();
  #doubt = this.stage.addLayer().appendChild(element("span.doubt.findings"));
  #boxes = new Map();
  #trails = new Map();
  #onPick;

  /** With `onPick`, boxes are buttons. */
  constructor(name, signal, { onPick } = {}) {
    this.name = name;
    this.#onPick = onPick;
    for (const layer of [this.#zones, this.#zoneNames]) layer.classList.add("saved-zones");
    for (const layer of [this.#marks, this.#boxLayer]) layer.classList.add("findings");
    const resized = new ResizeObserver(() => live.askForPictures());
    resized.observe(this.stage.node);
    signal.addEventListener("abort", () => resized.disconnect());
    live.watch(name, this, signal);
    live.when(() => areasOf(live.source(name)), (areas) => this.#drawAreas(areas), signal);
    live.follow("status", () => this.#showState(), signal);
  }

  get wantedWidth() {
    return this.#frozen ? 0 : Math.ceil((this.stage.node.clientWidth * devicePixelRatio) / WIDTH_STEP) * WIDTH_STEP;
  }

  set frozen(frozen) {
    this.#frozen = frozen;
    this.#showState();
    live.askForPictures();
  }

  show(bitmap, record) {
    if (this.#frozen) return;
    this.record = record;
    this.stage.draw(bitmap, record.width, record.height);
    this.stage.node.dataset.frame = record.frame;
    this.#drawBoxes(record);
    setChildren(this.#marks, this.#trailShapes(record), record.detections.flatMap((found) => this.#partShapes(found)));
    this.#showState();
    this.onShow?.(record);
  }

  #showState() {
    const { text, reason, current } = live.stateOf(this.name);
    if (!live.isCurrent) this.record = null;
    const unknown = new Set(current ? live.source(this.name).unknown.map(({ label }) => label) : []);
    if (!this.#frozen) setText(this.#doubt, unknown.size ? `Cannot tell: ${[...unknown].join(", ")}` : "");
    const waiting = this.record ? "" : "Waiting for a picture…";
    this.stage.cover(this.#frozen ? "" : current ? waiting : [sentence(text), reason].filter(Boolean).join(": "));
  }

  #drawAreas(areas) {
    setChildren(this.#zones, areas.map((area) => areaShape(area)));
    setChildren(this.#zoneNames, areas.map(areaName));
  }

  // A box keeps its element from frame to frame, so that it can hold the focus and take a click while it moves.
  #drawBoxes({ detections, near_misses: nearMisses, hidden = [] }) {
    const current = new Map([
      ...nearMisses.map((found, index) => [`near ${index} ${found.label}`, { ...found, nearMiss: true }]),
      ...hidden.map((found) => [`hidden ${found.track}`, found]),
      ...detections.map((found) => [found.track, found]),
    ]);
    for (const [key, node] of this.#boxes) {
      if (current.has(key)) continue;
      node.remove();
      this.#boxes.delete(key);
    }
    for (const [key, found] of current) {
      if (!this.#boxes.has(key)) this.#boxes.set(key, this.#boxLayer.appendChild(this.#newBox(found)));
      const node = this.#boxes.get(key);
      const [x, y, width, height] = this.stage.toShares(found.box);
      node.found = found;
      place(node, [x, y, width, height]);
      node.classList.toggle("at-top", y < ROOM_FOR_TAG);
      node.classList.toggle("at-right", x + width / 2 > RIGHT_SIDE);
      node.classList.toggle("by-looks", found.seen === false);
      setStyle(node, { "--colour": colourOf(found.label) });
      setText(node.querySelector("b"), found.nearMiss ? `${found.label}?` : `${nameOf(found)}${found.hidden ? " · cannot tell" : ""}`);
      setText(node.querySelector("i"), found.hidden ? "" : found.seen === false ? "by its looks" : percent(found.score));
    }
  }

  #newBox({ nearMiss, hidden }) {
    const tag = element("span.tag", {}, element("b"), " ", element("i"));
    if (hidden) return element("div.covered.box", {}, tag); // its box shows what is in front, so there is nothing to correct
    const node = element(`${this.#onPick ? "button" : "div"}.${nearMiss ? "near-miss" : "detection"}.box`, {}, tag);
    // A pointer picks on being pressed, as the box may have moved away by the time it is lifted.
    node.onpointerdown = (event) => event.button === 0 && this.#onPick && (event.preventDefault(), this.#onPick(node.found, node));
    node.onclick = (event) => event.detail === 0 && this.#onPick?.(node.found, node);
    return node;
  }

  #trailShapes({ detections, time }) {
    const recent = (point) => point.time < time && point.time > time - TRAIL_SECONDS;
    const extended = detections.map(({ track, box }) => {
      const [x, y, width, height] = this.stage.toShares(box);
      return [track, [...(this.#trails.get(track) ?? []).filter(recent), { time, at: [x + width / 2, y + height] }]];
    });
    this.#trails = new Map(extended);
    return detections.map(({ track, label }) => {
      const points = this.#trails.get(track).map((point) => point.at).join(" ");
      return shape("polyline", { class: "trail", points, stroke: colourOf(label) });
    });
  }

  #partShapes({ parts = [], label }) {
    return parts.map((part) => {
      const [x, y, width, height] = this.stage.toShares(part);
      return shape("rect", { class: "part", x, y, width, height, color: colourOf(label) });
    });
  }
}
