// A picture with layers over it. Everything on it is placed in shares of the picture, so it fits any screen.

import { element, setChildren, setStyle, shape } from "../dom.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const KEY_STEP = 0.01; // share of the picture that an arrow key moves

export const clamp = (value, low = 0, high = 1) => Math.min(Math.max(value, low), high);

export class Stage {
  /** The source's own size in pixels; the bitmap shown may be smaller. */
  width = 16;
  height = 9;
  #canvas = element("canvas", { "aria-hidden": "true" });
  #cover = element("div.cover", { hidden: true });
  node = element("div.stage", {}, this.#canvas, this.#cover);
  frame = element("div.stage-frame", {}, this.node);

  draw(bitmap, width, height) {
    Object.assign(this, { width, height });
    setStyle(this.node, { "--aspect": width / height });
    if (this.#canvas.width !== bitmap.width) this.#canvas.width = bitmap.width;
    if (this.#canvas.height !== bitmap.height) this.#canvas.height = bitmap.height;
    this.#canvas.getContext("2d").drawImage(bitmap, 0, 0);
  }

  /** Dim the picture under a message, or with no message uncover it. */
  cover(message) {
    if (this.#cover.textContent !== message) setChildren(this.#cover, message);
    this.#cover.hidden = !message;
  }

  addLayer() {
    return this.node.insertBefore(element("div.layer"), this.#cover);
  }

  addDrawing() {
    const drawing = shape("svg", { class: "layer", viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": "true" });
    return this.node.insertBefore(drawing, this.#cover);
  }

  toShares([x, y, width, height]) {
    return [x / this.width, y / this.height, width / this.width, height / this.height];
  }

  pointOf(event) {
    const bounds = this.node.getBoundingClientRect();
    return [clamp((event.clientX - bounds.left) / bounds.width), clamp((event.clientY - bounds.top) / bounds.height)];
  }

  /** Follow the pointer that `event` pressed, until it is lifted. */
  drag(event, onMove, onEnd = () => {}) {
    const lifted = new AbortController();
    const options = { signal: lifted.signal };
    event.preventDefault();
    this.node.setPointerCapture(event.pointerId);
    this.node.addEventListener("pointermove", (move) => onMove(this.pointOf(move)), options);
    for (const type of ["pointerup", "pointercancel"]) {
      this.node.addEventListener(type, () => (lifted.abort(), onEnd()), options);
    }
  }
}

/** Put a node at a point or over a box, given in shares of its parent. */
export function place(node, shares) {
  const names = ["left", "top", "width", "height"];
  setStyle(node, Object.fromEntries(shares.map((share, index) => [names[index], `${share * 100}%`])));
  return node;
}

/** The step that a key press asks for, or undefined if it is no arrow key. */
export function arrowStep(event) {
  return ARROWS[event.key]?.map((direction) => direction * KEY_STEP);
}

export function zoneShape({ points, ignored }, extraClass = "") {
  return shape("polygon", { class: `zone ${ignored ? "ignored" : ""} ${extraClass}`, points: points.join(" ") });
}

export function zoneName({ name, points, ignored }) {
  const topLeft = points.reduce((best, point) => (point[0] + point[1] < best[0] + best[1] ? point : best));
  return place(element("span.zone-name", {}, ignored ? "Ignored" : name), topLeft);
}
