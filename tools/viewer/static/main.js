// The frame around the pages: navigation, signing in, and the state of the connection.

import { attempt, post } from "./api.js";
import { element, emptyState, field, guardDoubleClicks, icon, setChildren, setText, shortcut } from "./dom.js";
import { live } from "./live.js";
import { clearToasts, showProgress } from "./notices.js";
import { alertsPage } from "./pages/alerts.js";
import { questionsPage } from "./pages/questions.js";
import { teachPage } from "./pages/teach.js";
import { watchPage } from "./pages/watch.js";
import { zonesPage } from "./pages/zones.js";
import { reviewPage } from "./review/review.js";
import { colourOf } from "./words.js";

const PAGES = new Map([
  ["watch", { title: "Watch", build: watchPage }],
  ["teach", { title: "Teach", build: teachPage }],
  ["zones", { title: "Zones", build: zonesPage }],
  ["review", { title: "Review", build: reviewPage }],
  ["alerts", { title: "Alerts", build: alertsPage }],
  ["questions", { title: "Questions", build: questionsPage }],
]);
const UNAUTHORISED = 401;
const ANSWER_MILLISECONDS = 5000;
const main = document.querySelector("main");
let leaving;
let locked = false;

function showPage() {
  if (locked) return;
  const [wanted, query] = location.hash.slice(1).split("?");
  const name = PAGES.has(wanted) ? wanted : "watch";
  const { title, build } = PAGES.get(name);
  leaving?.abort();
  leaving = new AbortController();
  document.title = `${title} · Keepsight`;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  const waiting = emptyState("camera", "Waiting for the pipeline", "The page goes on as soon as it answers.");
  setChildren(main, live.status?.state ? build(new URLSearchParams(query), leaving.signal) : element("section.panel", {}, waiting));
}

/** Return the worst that is so: a word for it, its tone, and a sentence. */
function health() {
  if (!live.linked) return ["Disconnected", "bad", "Keepsight has stopped or cannot be reached. Trying again…"];
  const { connected, state, healthy, unwritable } = live.status;
  const paths = Object.entries(unwritable).map(([path, cause]) => `${path} (${cause})`);
  if (!connected) return ["No pipeline", "warning", "The pipeline does not answer. The page goes on as soon as it does."];
  if (state !== "running") return [state, "warning", ""];
  if (!healthy) return ["Not detecting", "bad", "Capture or the workers are not at work, so nothing is being searched."];
  if (paths.length) return ["Not saving", "warning", `Detection goes on, but Keepsight cannot write ${paths.join(" or ")}.`];
  return ["Running", "good", ""];
}

function showConnection() {
  const pill = document.querySelector("#connection");
  const banner = document.querySelector("#banner");
  const [text, tone, problem] = health();
  setText(pill, text);
  pill.dataset.tone = tone;
  setText(banner, problem || live.status?.notice || "");
  banner.hidden = !banner.textContent;
  banner.dataset.tone = problem ? tone : "note";
}

function showWhatWaits() {
  const alarm = document.querySelector("#alarm");
  const alerts = live.status.sources.flatMap(({ name, alerts }) => alerts.map((rule) => `${rule} (${name})`));
  setText(alarm, `Alert: ${alerts.join(", ")}`);
  alarm.hidden = !alerts.length || !live.isCurrent;
  setText(document.querySelector("nav [href='#questions'] .badge"), `${live.status.teaching?.questions.waiting.length || ""}`);
}

function askForToken() {
  const token = element("input", { type: "password", required: true, autocomplete: "current-password" });
  const onsubmit = async (event) => {
    event.preventDefault();
    if (!(await attempt(post("sign-in", { token: token.value })))) return token.select();
    clearToasts();
    locked = false;
    showPage();
    connect();
  };
  const hint = element("p.hint", {}, "Enter the token that this viewer was started with.");
  const send = element("button.primary", {}, "Sign in");
  leaving?.abort();
  locked = true;
  setText(document.querySelector("#connection"), "Locked");
  document.querySelector("#banner").hidden = true;
  setChildren(main, element("form.panel.sign-in", { onsubmit }, element("h1", {}, "Sign in"), hint, field("Token", token), send));
  token.focus();
}

async function connect() {
  const response = await fetch("api/status", { signal: AbortSignal.timeout(ANSWER_MILLISECONDS) }).catch(() => null);
  if (response?.status === UNAUTHORISED) askForToken();
  else live.connect();
}

[...PAGES].forEach(([name, { title }], index) => {
  const key = `${index + 1}`;
  const link = element("a", { href: `#${name}`, "aria-keyshortcuts": key }, icon(name), title, element("span.badge"));
  document.querySelector("nav").append(link);
  shortcut(key, () => (location.hash = name));
});
live.when((status) => status.labels, (labels) => labels.forEach(colourOf));
// What a page is built around. A page keeps what the user has begun outside its elements, so building it again is safe.
live.when(({ state, sources, teaching, stored }) => [Boolean(state), sources.map(({ name }) => name), Boolean(teaching), stored], showPage);
live.addEventListener("status", () => {
  showConnection();
  showProgress();
  if (live.status) showWhatWaits();
});
live.addEventListener("lost", connect);
window.addEventListener("hashchange", showPage);
guardDoubleClicks();
connect();
