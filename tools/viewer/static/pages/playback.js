// Pause, step, seek and speed, for a source that is a file.

import { attempt, post } from "../api.js";
import { choice, element, iconButton, setChildren, setText, shortcut } from "../dom.js";
import { live } from "../live.js";
import { offset } from "../words.js";

const SPEEDS = [["0.25", "¼×"], ["0.5", "½×"], ["1", "1×"], ["2", "2×"], ["4", "4×"], ["0", "Max"]];
const JUMP_SECONDS = 5;

export function playbackBar(source, signal) {
  const state = () => live.source(source)?.playback;
  const send = (command) => state() && attempt(post("playback", { source, ...command }));
  const toggle = () => send({ paused: !state()?.paused });
  const step = () => send({ paused: true, step: true });
  const jump = (seconds) => () => send({ seek: Math.max(state()?.position + seconds, 0) });

  const play = iconButton("pause", "Pause", toggle);
  const time = element("span.figures");
  const speed = choice(SPEEDS, "1", (value) => send({ speed: Number(value) }), { "aria-label": "Speed" });
  const slider = element("input.grow", { type: "range", min: 0, step: "any", "aria-label": "Position" });
  let held = false;
  slider.oninput = () => (held = true);
  slider.onchange = async () => {
    await send({ seek: slider.valueAsNumber });
    held = false;
  };
  const bar = element("div.row.playback", { role: "group", "aria-label": "Playback" });
  bar.append(play, iconButton("next", "Next frame", step), slider, time, speed);

  const update = () => {
    bar.hidden = !state() || !live.status.teaching;
    bar.inert = !live.isCurrent;
    if (bar.hidden) return;
    const { paused, position, duration } = state();
    const wanted = paused ? iconButton("play", "Play") : iconButton("pause", "Pause");
    if (play.title !== wanted.title) setChildren(play, wanted.firstChild).title = play.ariaLabel = wanted.title;
    slider.disabled = !duration;
    if (!held) Object.assign(slider, { max: duration ?? 0, value: position, ariaValueText: offset(position) });
    if (document.activeElement !== speed) speed.value = `${state().speed}`;
    setText(time, duration ? `${offset(position)} / ${offset(duration)}` : offset(position));
  };
  live.follow("status", update, signal);
  const keys = { k: toggle, ".": step, j: jump(-JUMP_SECONDS), l: jump(JUMP_SECONDS) };
  for (const [key, action] of Object.entries(keys)) shortcut(key, action, signal);
  return bar;
}
