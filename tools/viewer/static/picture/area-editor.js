// Zones and lines on a picture. The one being edited has handles that move, add and remove its points.

import { element, setChildren } from "../dom.js";
import { areaName, areaShape, arrowStep, clamp, place } from "./stage.js";

const SHORTEST_DRAG = 16; // screen pixels; less is a click that slipped
const THINNEST = 0.01; // share of the picture, for a line's length and a zone's width

const fewestPoints = ({ line }) => (line ? 2 : 3);

/** Whether it is a line of some length, or a zone with some inside. */
export function isWhole({ points, line }) {
  if (points.length < fewestPoints({ line })) return false;
  const arms = points.map(([x, y]) => [x - points[0][0], y - points[0][1]]);
  const longest = arms.reduce((best, arm) => (Math.hypot(...arm) > Math.hypot(...best) ? arm : best));
  const length = Math.hypot(...longest);
  return length >= THINNEST && (line || arms.some(([x, y]) => Math.abs(x * longest[1] - y * longest[0]) / length >= THINNEST));
}

export class AreaEditor {
  #others = [];
  #draft = null;

  /** `onChange()` follows each edit of the draft, and `onDrawn()` the one that completes a new zone or line. */
  constructor(stage, { onChange, onDrawn }) {
    Object.assign(this, { stage, onChange, onDrawn, shapes: stage.addDrawing(), handles: stage.addLayer() });
    stage.onPress((point, pressed) => pressed.gesture?.() ?? (this.#draft?.drawing && this.#extend(point)));
  }

  /** `draft` is the area being edited, if any. While it is `drawing`, a press on the picture gives it more points. */
  show(others, draft) {
    if (draft !== this.#draft) this.stage.cancelGesture();
    this.#others = others;
    this.#draft = draft;
    this.#draw();
  }

  /** Take these points as the whole of the draft. */
  complete(points) {
    Object.assign(this.#draft, { points, drawing: false });
    this.#change(points);
    this.onDrawn();
  }

  #change(points, focusedCorner) {
    this.#draft.points = points;
    this.#draw();
    this.handles.querySelectorAll(".corner")[focusedCorner]?.focus({ preventScroll: true });
    this.onChange();
  }

  /** A gesture's points are only shown until it ends, so cancelling it is drawing the draft again. */
  #draw(points = this.#draft?.points ?? []) {
    const draft = this.#draft;
    const midpoints = draft && !draft.drawing && !draft.line ? points.map((_, index) => this.#midpoint(points, index)) : [];
    const closed = !draft?.drawing || !draft.points.length;
    this.stage.node.classList.toggle("editing", Boolean(draft?.drawing));
    setChildren(this.shapes, this.#others.map((area) => areaShape(area)), draft && areaShape({ ...draft, points }, { selected: true, closed }));
    setChildren(this.handles, this.#others.map(areaName), midpoints, points.map((_, index) => this.#corner(points, index)));
  }

  /** A click adds a point. As a first stroke, a drag draws a whole line or rectangle. */
  #extend(start) {
    const { points, line } = this.#draft;
    const stroke = (to) => (line ? [start, to] : [start, [to[0], start[1]], to, [start[0], to[1]]]);
    const tap = (at) => (line && points.length ? this.complete([...points, at]) : this.#change([...points, at], points.length));
    const end = (to) => {
      const sides = this.stage.pixelsBetween(start, to);
      if (points.length || Math.hypot(...sides) < SHORTEST_DRAG) return tap(to);
      if (isWhole({ points: stroke(to), line })) this.complete(stroke(to));
      else this.#change([start, to], 1); // one edge of a zone
    };
    return { tap, end, move: (to) => this.#draw(points.length ? [...points, to] : stroke(to)), cancel: () => this.#draw() };
  }

  #moving(points, index, tap) {
    const move = (to) => this.#draw(points.with(index, to));
    return { origin: points[index], move, tap, end: (to) => this.#change(points.with(index, to), index), cancel: () => this.#draw() };
  }

  #corner(points, index) {
    const draft = this.#draft;
    // The last corner closes a zone too, which makes a double click do so.
    const closes = draft.drawing && [0, points.length - 1].includes(index) && isWhole(draft);
    const tap = () => (closes ? this.complete(points) : this.#change(points, index));
    const onkeydown = (event) => {
      const step = arrowStep(event);
      const removes = ["Delete", "Backspace"].includes(event.key) && (draft.drawing || points.length > fewestPoints(draft));
      if (step || removes) event.preventDefault();
      if (step) this.#change(points.with(index, points[index].map((share, axis) => clamp(share + step[axis]))), index);
      if (removes) this.#change(points.toSpliced(index, 1), Math.min(index, points.length - 2));
    };
    const attributes = { "aria-label": `${draft.line ? "End" : "Corner"} ${index + 1}`, onkeydown };
    return handle("corner", points[index], attributes, tap, () => this.#moving(points, index, tap));
  }

  #midpoint(points, index) {
    const middle = points[index].map((share, axis) => (share + points[(index + 1) % points.length][axis]) / 2);
    const more = points.toSpliced(index + 1, 0, middle);
    const attributes = { "aria-label": `Add a corner after corner ${index + 1}` };
    return handle("midpoint", middle, attributes, () => this.#change(more, index + 1), () => this.#moving(more, index + 1));
  }
}

/** `onKey` is for Enter and Space. A pointer's press begins the `gesture`. */
function handle(kind, point, attributes, onKey, gesture) {
  const node = element(`button.handle.${kind}`, { ...attributes, type: "button", onclick: (event) => event.detail === 0 && onKey() });
  return Object.assign(place(node, point), { gesture });
}
