// A picture with layers over it. Everything on it is placed in shares of the picture, so it fits any screen.

import { element, setChildren, setStyle, shape } from "../dom.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const KEY_STEP = 0.01; // share of the picture that an arrow key moves
const FINE_KEY_STEP = 0.001; // with Alt
const SLIP = { mouse: 5, other: 10 }; // screen pixels that a pointer may move in a click

export const clamp = (value, low = 0, high = 1) => Math.min(Math.max(value, low), high);

export class Stage {
  /** The source's own size in pixels; the bitmap shown may be smaller. */
  width = 16;
  height = 9;
  #canvas = element("canvas", { "aria-hidden": "true" });
  #cover = element("div.cover", { hidden: true });
  node = element("div.stage", {}, this.#canvas, this.#cover);
  frame = element("div.stage-frame", {}, this.node);
  hasPicture = false;
  /** Ends the gesture that is under way, if there is one. */
  #finish = null;

  draw(image, width, height) {
    const size = { width: image.naturalWidth ?? image.width, height: image.naturalHeight ?? image.height };
    Object.assign(this, { width: width ?? size.width, height: height ?? size.height, hasPicture: true });
    setStyle(this.node, { "--aspect": this.width / this.height });
    if (this.#canvas.width !== size.width || this.#canvas.height !== size.height) Object.assign(this.#canvas, size);
    this.#canvas.getContext("2d").drawImage(image, 0, 0);
  }

  clear() {
    this.#canvas.width = 1;
    this.hasPicture = false;
  }

  /** Return a canvas with the picture that is on show. */
  copy() {
    const copy = this.#canvas.cloneNode();
    copy.getContext("2d").drawImage(this.#canvas, 0, 0);
    return copy;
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

  /** Return the width and height, in screen pixels, of the box between two points. */
  pixelsBetween([x0, y0], [x1, y1]) {
    return [Math.abs(x1 - x0) * this.node.clientWidth, Math.abs(y1 - y0) * this.node.clientHeight];
  }

  /**
   * Make this a picture to draw on. A press may begin beside the picture, and its points are kept within it.
   *
   * `begin(point, pressedElement)` may return a gesture. A drag calls its `move(point)` and then `end(point)`; a click
   * calls `tap(point)`; and Escape or a second finger calls `cancel()`. If it has an `origin`, as a handle does, the
   * points start from there, so the handle does not jump to the pointer.
   */
  onPress(begin) {
    this.frame.classList.add("drawable");
    this.frame.addEventListener("mousedown", (event) => event.preventDefault()); // the gesture decides where the focus goes
    this.frame.addEventListener("pointerdown", (event) => {
      if (event.button !== 0 || !event.isPrimary || this.#finish || !this.hasPicture) return;
      const gesture = begin(this.#sharesOf(event).map((share) => clamp(share)), event.target);
      if (gesture) this.#follow(event, gesture);
    });
  }

  cancelGesture() {
    this.#finish?.("cancel");
  }

  #sharesOf(event) {
    const bounds = this.node.getBoundingClientRect();
    return [(event.clientX - bounds.left) / bounds.width, (event.clientY - bounds.top) / bounds.height];
  }

  #follow(press, gesture) {
    const over = new AbortController();
    const listen = (type, listener) => window.addEventListener(type, listener, { signal: over.signal, capture: true });
    const pressed = this.#sharesOf(press);
    const start = gesture.origin ?? pressed;
    const pointOf = (event) => this.#sharesOf(event).map((share, axis) => clamp(share - pressed[axis] + start[axis]));
    const finish = (step, point) => {
      over.abort();
      this.#finish = null;
      gesture[this.node.isConnected ? step : "cancel"]?.(point);
    };
    let moved = false;
    this.#finish = finish;
    this.frame.setPointerCapture(press.pointerId);
    listen("pointermove", (event) => {
      if (event.pointerId !== press.pointerId) return;
      moved ||= Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) > (SLIP[press.pointerType] ?? SLIP.other);
      if (moved) gesture.move(pointOf(event));
    });
    listen("pointerup", (event) => (moved ? finish("end", pointOf(event)) : finish("tap", start.map((share) => clamp(share)))));
    listen("pointerdown", () => finish("cancel"));
    listen("pointercancel", () => finish("cancel"));
    listen("keydown", (event) => event.key === "Escape" && (event.stopPropagation(), finish("cancel")));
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
  return ARROWS[event.key]?.map((direction) => direction * (event.altKey ? FINE_KEY_STEP : KEY_STEP));
}

/** An area is a zone, an ignored area or a line. One that is not `closed` is still being drawn. */
export function areaShape({ points, ignored, line }, { selected = false, closed = true } = {}) {
  const classes = ["zone", ignored && "ignored", line && "line", selected && "selected"].filter(Boolean).join(" ");
  return shape(closed && !line ? "polygon" : "polyline", { class: classes, points: points.join(" ") });
}

export function areaName({ name, points, ignored }) {
  const topLeft = points.reduce((best, point) => (point[0] + point[1] < best[0] + best[1] ? point : best));
  return place(element("span.zone-name", {}, ignored ? "Ignored" : name), topLeft);
}

export const areasOf = (source) => (source ? [...source.zones, ...source.lines] : []);
