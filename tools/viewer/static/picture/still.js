// A frozen frame or an uploaded photo, to teach from.

import { post, upload } from "../api.js";
import { element } from "../dom.js";

/** The server holds it at full size under a key. The page keeps a copy, to send if the server has none any more. */
export class Still {
  /** In shares of the picture, once it has been drawn. */
  box = null;
  #key;
  #content;

  constructor(image, name, key, content) {
    Object.assign(this, { image, name });
    this.#key = key;
    this.#content = content;
  }

  /** The very frame that a feed shows. The pipeline keeps frames for seconds only, so it is asked for at once. */
  static ofFeed(feed) {
    const image = feed.stage.copy();
    const frozen = feed.record && post("pictures/freeze", { source: feed.name, frame: feed.record.frame, exact: true });
    const key = frozen?.then((answer) => answer.key, () => null);
    return Object.assign(new Still(image, "The frozen picture", key, () => new Promise((resolve) => image.toBlob(resolve))), { frozen: true });
  }

  static async ofPhoto(file) {
    const { key, box } = await upload(file, file.name);
    const image = element("img", { src: `api/pictures/${key}`, alt: "" });
    await image.decode().catch(() => Promise.reject(new Error(`${file.name} could not be shown. Upload it again.`)));
    return Object.assign(new Still(image, file.name, key, () => file), { box });
  }

  /** Resolve to the picture and a box on it, as a request names them. */
  async marked(box = this.box) {
    const key = await this.#key;
    const held = key && (await fetch(`api/pictures/${key}?box=0,0,1,1`, { method: "HEAD" }).catch(() => null))?.ok;
    if (!held) this.#key = (await upload(await this.#content(), this.name)).key;
    return { picture: await this.#key, box };
  }
}
