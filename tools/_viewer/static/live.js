// The one WebSocket: status and events as JSON, and each picture together with the detections made on it.

const RETRY_MILLISECONDS = 1000;
const RECENT_EVENTS = 60;
const HEADER_START = 4; // bytes that give the header's length

class Live extends EventTarget {
  /** Null while there is no connection to the viewer's server. */
  status = null;
  /** Newest first. */
  events = [];
  #socket;
  #watchers = new Map();

  connect() {
    const address = new URL("api/live", location.href);
    address.protocol = address.protocol.replace("http", "ws");
    this.#socket = new WebSocket(address);
    this.#socket.binaryType = "arraybuffer";
    this.#socket.onopen = () => this.askForPictures();
    this.#socket.onmessage = ({ data }) => (typeof data === "string" ? this.#take(JSON.parse(data)) : this.#show(data));
    this.#socket.onclose = () => {
      this.status = null;
      this.dispatchEvent(new Event("status"));
      setTimeout(() => this.dispatchEvent(new Event("lost")), RETRY_MILLISECONDS);
    };
  }

  /** Call `listener` now, and on every message of this kind until `signal` aborts. */
  follow(kind, listener, signal) {
    this.addEventListener(kind, () => listener(), { signal });
    listener();
  }

  /** Call `listener` now, and again whenever what `select` picks from the status has changed. */
  when(select, listener, signal) {
    let last;
    const compare = () => {
      if (!this.status) return;
      const selected = select(this.status);
      const text = JSON.stringify([selected]);
      if (text === last) return;
      last = text;
      listener(selected);
    };
    this.follow("status", compare, signal);
  }

  source(name) {
    return this.status?.sources.find((source) => source.name === name);
  }

  /** Send a source's pictures to `watcher.show`, at `watcher.wantedWidth` pixels, or none while that is 0. */
  watch(name, watcher, signal) {
    this.#watchers.set(name, watcher);
    this.askForPictures();
    signal.addEventListener("abort", () => {
      if (this.#watchers.get(name) === watcher) this.#watchers.delete(name);
      this.askForPictures();
    });
  }

  askForPictures() {
    const wanted = [...this.#watchers].map(([name, watcher]) => [name, watcher.wantedWidth]);
    this.#send({ watch: Object.fromEntries(wanted.filter(([, width]) => width && !document.hidden)) });
  }

  #send(message) {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(message));
  }

  #take({ status, events, replace }) {
    if (status) this.status = status;
    else this.events = [...events, ...(replace ? [] : this.events)].slice(0, RECENT_EVENTS);
    this.dispatchEvent(new Event(status ? "status" : "events"));
  }

  async #show(data) {
    const pictureStart = HEADER_START + new DataView(data).getUint32(0);
    const record = JSON.parse(new TextDecoder().decode(data.slice(HEADER_START, pictureStart)));
    try {
      const bitmap = await createImageBitmap(new Blob([data.slice(pictureStart)], { type: "image/jpeg" }));
      this.#watchers.get(record.source)?.show(bitmap, record);
      bitmap.close();
    } finally {
      this.#send({ shown: record.source }); // the server waits for this, so a slow link drops pictures and never lags
    }
  }
}

export const live = new Live();
document.addEventListener("visibilitychange", () => live.askForPictures());
