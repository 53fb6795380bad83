// One box on a still picture, drawn and adjusted with a pointer or the arrow keys.

import { element } from "../dom.js";
import { Stage, arrowStep, clamp, place } from "./stage.js";

const FIRST_KEYBOARD_BOX = [0.4, 0.4, 0.2, 0.2];
const SMALLEST_SIDE = 0.01; // a smaller drag is a stray click
const CORNERS = [[0, 0], [1, 0], [0, 1], [1, 1]];

const between = ([x0, y0], [x1, y1]) => [Math.min(x0, x1), Math.min(y0, y1), Math.abs(x1 - x0), Math.abs(y1 - y0)];

export class BoxEditor {
  stage = new Stage();
  #box = null;
  #outline = this.stage.addLayer().appendChild(element("div.selection", { hidden: true }));
  #onChange;

  /** `onChange(box, byPointer)` gets the box in shares of the picture. */
  constructor(onChange) {
    this.#onChange = onChange;
    const { node } = this.stage;
    node.classList.add("editing");
    node.tabIndex = 0;
    node.role = "application";
    node.ariaLabel = "Picture. The arrow keys move the box, and with Shift they resize it.";
    node.addEventListener("pointerdown", (event) => this.#stretchFrom(this.stage.pointOf(event), event));
    node.addEventListener("keydown", (event) => this.#onKey(event));
    for (const [right, down] of CORNERS) {
      const onpointerdown = (event) => {
        const [x, y, width, height] = this.#box;
        event.stopPropagation();
        this.#stretchFrom([x + width * (1 - right), y + height * (1 - down)], event);
      };
      this.#outline.append(place(element("span.handle", { onpointerdown }), [right, down]));
    }
  }

  set box(box) {
    this.#box = box;
    this.#outline.hidden = !box;
    if (box) place(this.#outline, box);
  }

  #stretchFrom(anchor, event) {
    const before = this.#box;
    const finish = () => {
      if (!this.#box || Math.min(this.#box[2], this.#box[3]) < SMALLEST_SIDE) this.box = before;
      if (this.#box !== before) this.#onChange(this.#box, true);
    };
    this.stage.drag(event, (point) => (this.box = between(anchor, point)), finish);
  }

  #onKey(event) {
    const step = arrowStep(event);
    if (!step) return;
    event.preventDefault();
    const [x, y, width, height] = this.#box ?? FIRST_KEYBOARD_BOX;
    this.box = event.shiftKey
      ? [x, y, clamp(width + step[0], SMALLEST_SIDE, 1 - x), clamp(height + step[1], SMALLEST_SIDE, 1 - y)]
      : [clamp(x + step[0], 0, 1 - width), clamp(y + step[1], 0, 1 - height), width, height];
    this.#onChange(this.#box, false);
  }
}
