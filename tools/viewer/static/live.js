// The one WebSocket: status and events as JSON, and each picture together with the detections made on it.

const RETRY_MILLISECONDS = 1000;
const SILENT_MILLISECONDS = 6000; // the server sends the status every second
const RECENT_EVENTS = 60;
const HEADER_START = 4; // bytes that give the header's length

class Live extends EventTarget {
  /** The last that was known, or null before the first. */
  status = null;
  /** Whether the viewer's server is being heard. */
  linked = false;
  /** Newest first. */
  events = [];
  #socket;
  #silence;
  #watchers = new Map();

  connect() {
    const address = new URL("api/live", location.href);
    address.protocol = address.protocol.replace("http", "ws");
    this.#socket = new WebSocket(address);
    this.#socket.binaryType = "arraybuffer";
    this.#socket.onmessage = ({ data }) => {
      this.#expectMore();
      if (typeof data === "string") this.#take(JSON.parse(data));
      else this.#show(data);
    };
    this.#socket.onclose = () => this.#drop();
    this.#expectMore();
  }

  /** Whether `status` tells how things are now. */
  get isCurrent() {
    return this.linked && this.status.connected;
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

  /** Return how a source is, as a word and a tone. While it is `current`, its last picture shows what is there. */
  stateOf(name) {
    const source = this.source(name);
    if (!this.isCurrent || !source) return { text: "no connection", tone: "bad" };
    if (source.state === "offline") return { text: "offline", tone: "bad", reason: source.reason };
    if (source.state !== "online") return { text: source.state, tone: "warning" };
    if (source.stalled) return { text: "no frames", tone: "bad" };
    return { text: source.playback?.paused ? "paused" : source.playback ? "playing" : "live", tone: "good", current: true };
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

  // A connection that is cut, as when a phone leaves the network, is not closed for minutes. It only falls silent.
  #expectMore() {
    clearTimeout(this.#silence);
    this.#silence = setTimeout(() => this.#drop(), SILENT_MILLISECONDS);
  }

  #drop() {
    clearTimeout(this.#silence);
    this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket.close();
    this.linked = false;
    this.dispatchEvent(new Event("status"));
    setTimeout(() => this.dispatchEvent(new Event("lost")), RETRY_MILLISECONDS);
  }

  #take({ status, events }) {
    if (status) return this.#takeStatus(status);
    // A new connection repeats the events that its server knows, and a restarted server knows fewer than the page.
    const fresh = events.filter(({ run, seq }) => !this.events.some((known) => known.run === run && known.seq === seq));
    this.events = [...fresh, ...this.events].slice(0, RECENT_EVENTS);
    this.dispatchEvent(new Event("events"));
  }

  #takeStatus(status) {
    const wasCurrent = this.isCurrent;
    this.linked = true;
    this.status = status.connected ? status : { ...(this.status ?? status), connected: false };
    this.dispatchEvent(new Event("status"));
    if (wasCurrent || !this.isCurrent) return;
    this.askForPictures();
    this.dispatchEvent(new Event("back"));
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
