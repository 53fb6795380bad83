// Polygons on a picture. The selected one has handles that move, add and remove corners.

import { element, setChildren } from "../dom.js";
import { arrowStep, clamp, place, zoneName, zoneShape } from "./stage.js";

export const FEWEST_CORNERS = 3;

export class ZoneEditor {
  #zones = [];
  #selected = null;
  #drawing = false;

  /** `onChange()` follows each edit of the zones given to `show`; `onClose()` a click on a new zone's first corner. */
  constructor(stage, { onChange, onClose }) {
    Object.assign(this, { stage, onChange, onClose, shapes: stage.addDrawing(), handles: stage.addLayer() });
    stage.node.addEventListener("pointerdown", (event) => {
      if (!this.#drawing) return;
      this.#selected.points.push(stage.pointOf(event));
      this.#changed();
    });
  }

  /** While `drawing`, each click on the picture gives the selected zone another corner. */
  show(zones, selected, drawing) {
    this.#zones = zones;
    this.#selected = selected;
    this.#drawing = drawing;
    this.stage.node.classList.toggle("editing", drawing);
    this.#draw();
  }

  #changed(focusedCorner) {
    this.#draw();
    this.handles.querySelectorAll(".corner")[focusedCorner]?.focus();
    this.onChange();
  }

  #draw() {
    const points = this.#selected?.points ?? [];
    const whole = this.#zones.filter((zone) => zone.points.length >= FEWEST_CORNERS);
    setChildren(this.shapes, this.#zones.map((zone) => zoneShape(zone, zone === this.#selected ? "selected" : "")));
    setChildren(
      this.handles,
      whole.map(zoneName),
      points.flatMap((_, index) => [this.#corner(points, index), !this.#drawing && this.#midpoint(points, index)]),
    );
  }

  #move(points, index, event) {
    const onMove = (point) => {
      points[index] = point;
      this.#draw();
    };
    event.stopPropagation();
    this.stage.drag(event, onMove, () => this.#changed(index));
  }

  #corner(points, index) {
    const remove = () => {
      if (points.length <= FEWEST_CORNERS) return;
      points.splice(index, 1);
      this.#changed(index % points.length);
    };
    const onkeydown = (event) => {
      const step = arrowStep(event);
      if (event.key === "Delete" || event.key === "Backspace") remove();
      if (!step) return;
      event.preventDefault();
      points[index] = points[index].map((share, axis) => clamp(share + step[axis]));
      this.#changed(index);
    };
    const onpointerdown = (event) => {
      if (!this.#drawing || index > 0 || points.length < FEWEST_CORNERS) return this.#move(points, index, event);
      event.stopPropagation();
      this.onClose();
    };
    const attributes = { type: "button", "aria-label": `Corner ${index + 1}`, onkeydown, onpointerdown };
    return place(element("button.handle.corner", attributes), points[index]);
  }

  #midpoint(points, index) {
    const middle = points[index].map((share, axis) => (share + points[(index + 1) % points.length][axis]) / 2);
    const onpointerdown = (event) => {
      points.splice(index + 1, 0, middle);
      this.#move(points, index + 1, event);
    };
    const onclick = (event) => {
      if (event.detail > 0) return; // a pointer's click, which has added its corner already
      points.splice(index + 1, 0, middle);
      this.#changed(index + 1);
    };
    const attributes = { type: "button", "aria-label": `Add a corner after corner ${index + 1}`, onpointerdown, onclick };
    return place(element("button.handle.midpoint", attributes), middle);
  }
}
