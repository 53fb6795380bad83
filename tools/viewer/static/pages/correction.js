// Asking whether a box on the live picture is right.

import { attempt, changeModel, get, ofObject, post } from "../api.js";
import { button, element, setChildren } from "../dom.js";
import { Still } from "../picture/still.js";
import { count, nameOf, percent } from "../words.js";

export class Correction {
  node = element("div.row.question", { hidden: true });
  #feed;
  #still;
  #model;

  constructor(feed) {
    this.#feed = feed;
  }

  /** Freeze the picture, and ask about one of its boxes. It stays so until an answer has been saved. */
  ask(found, box) {
    const feed = this.#feed;
    if (this.node.inert) return;
    if (this.node.hidden) {
      this.#still = Still.ofFeed(feed);
      this.#model = get("model").catch(() => null); // now, while the labels on the picture still mean the same objects
      feed.frozen = true;
    }
    const answer = (action) => () => this.#answer(action, found);
    const yes = button("Yes, this", answer("teach"), { kind: found.nearMiss ? "primary" : "plain" });
    const no = button("Not this", answer("reject"), { kind: found.nearMiss ? "plain" : "danger" });
    const cancel = button("Cancel", () => this.close(), { kind: "bare" });
    const subject = found.nearMiss ? `Is this ${found.label}?` : nameOf(found);
    const match = `${percent(found.score)} · ${count(found.parts?.length ?? 0, "matched part")}`;
    const evidence = element("span.hint", {}, ` ${found.seen === false ? "known by its looks alone" : match}`);
    setChildren(this.node, element("span.grow", {}, element("b", {}, subject), evidence), yes, no, cancel);
    this.node.hidden = false;
    feed.stage.node.querySelector(".picked")?.classList.remove("picked");
    box.classList.add("picked");
    (found.nearMiss ? yes : no).focus({ preventScroll: true });
  }

  close() {
    if (this.node.inert) return;
    const picked = this.#feed.stage.node.querySelector(".picked");
    picked?.classList.remove("picked");
    picked?.focus({ preventScroll: true });
    this.node.hidden = true;
    this.#feed.frozen = false;
  }

  async #answer(action, { label, box, track }) {
    const send = async () => {
      const { objects } = (await this.#model) ?? (await get("model"));
      const object = objects.find((one) => one.label === label);
      if (!object) throw new Error(`${label} has been renamed or removed meanwhile, so nothing was changed`);
      return changeModel(action, { ...ofObject(object), views: [await this.#still.marked(this.#feed.stage.toShares(box))] });
    };
    this.node.inert = true;
    const saved = await attempt(send());
    // Its looks would keep the track without the detector. After a lost connection, its number may be another's.
    if (saved && action === "reject" && track && this.#feed.record) await attempt(post("correct", { source: this.#feed.name, track, action }));
    this.node.inert = false;
    if (saved) this.close();
  }
}
