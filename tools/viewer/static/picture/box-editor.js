// One box on a picture, drawn and adjusted with a pointer or the arrow keys.

import { element } from "../dom.js";
import { arrowStep, clamp, place } from "./stage.js";

const FIRST_KEYBOARD_BOX = [0.4, 0.4, 0.2, 0.2];
const SMALLEST_KEYBOARD_SIDE = 0.005;
const SMALLEST_SIDE = 4; // screen pixels; a thinner drag is a slip
const CORNERS = [[0, 0], [1, 0], [0, 1], [1, 1]];

const between = ([x0, y0], [x1, y1]) => [Math.min(x0, x1), Math.min(y0, y1), Math.abs(x1 - x0), Math.abs(y1 - y0)];

export class BoxEditor {
  #box = null;
  #outline = element("div.selection", { hidden: true });
  #handles = CORNERS.map((corner) => place(element("span.handle"), corner));

  /** `onBegin()` comes before any drawing, and may return false to forbid it. `onChange(box, byPointer)` gets shares. */
  constructor(stage, { onBegin, onChange }) {
    Object.assign(this, { stage, onBegin, onChange });
    this.#outline.append(...this.#handles);
    stage.addLayer().append(this.#outline);
    const ariaLabel = "Picture. The arrow keys move the box, and with Shift they resize it.";
    Object.assign(stage.node, { tabIndex: 0, role: "application", ariaLabel });
    stage.node.addEventListener("keydown", (event) => this.#onKey(event));
    stage.onPress((point, pressed) => onBegin() && this.#stretch(point, CORNERS[this.#handles.indexOf(pressed)]));
  }

  set box(box) {
    this.#box = box;
    this.#outline.hidden = !box;
    if (box) place(this.#outline, box);
  }

  #cornerAt([right, down]) {
    const [x, y, width, height] = this.#box;
    return [x + width * right, y + height * down];
  }

  /** Draw a new box from a point or, given one of the box's corners, move that. */
  #stretch(point, corner) {
    const before = this.#box;
    const anchor = corner ? this.#cornerAt(corner.map((side) => 1 - side)) : point;
    const cancel = () => (this.box = before);
    const move = (to) => (this.box = between(anchor, to));
    const end = (to) => (Math.min(...this.stage.pixelsBetween(anchor, to)) < SMALLEST_SIDE ? cancel() : this.onChange(move(to), true));
    return { origin: corner && this.#cornerAt(corner), move, end, cancel };
  }

  #onKey(event) {
    const step = arrowStep(event);
    if (!step || !this.onBegin()) return;
    event.preventDefault();
    const [x, y, width, height] = this.#box ?? FIRST_KEYBOARD_BOX;
    this.box = event.shiftKey
      ? [x, y, clamp(width + step[0], SMALLEST_KEYBOARD_SIDE, 1 - x), clamp(height + step[1], SMALLEST_KEYBOARD_SIDE, 1 - y)]
      : [clamp(x + step[0], 0, 1 - width), clamp(y + step[1], 0, 1 - height), width, height];
    this.onChange(this.#box, false);
  }
}
