// Following an object while the user turns it, then choosing which of the new views to keep.

import { attempt, changeModel, post } from "../api.js";
import { element } from "../dom.js";
import { dialog, toast } from "../notices.js";
import { place } from "../picture/stage.js";

const SECONDS = 8;

export async function followObject(feed, label) {
  const outline = element("div.selection.following", { hidden: true });
  const countdown = element("div.countdown", { style: { "animation-duration": `${SECONDS}s` } });
  const layer = feed.stage.addLayer();
  layer.append(outline, countdown);
  feed.onShow = ({ following }) => {
    outline.hidden = !following;
    if (following) place(outline, following);
  };
  const answer = await attempt(post("follow", { source: feed.name, label, seconds: SECONDS }));
  feed.onShow = null;
  layer.remove();
  if (!answer) return;
  if (!answer.views.length) return toast(`No new view of ${label} was seen. Turn it further, or add a view with a box.`);
  const views = await chooseViews(label, answer.views);
  if (views.length) await changeModel("teach", { label, views });
}

async function chooseViews(label, views) {
  const ticks = views.map((_, index) => element("input", { type: "checkbox", checked: true, "aria-label": `View ${index + 1}` }));
  const cards = views.map(({ picture, box }, index) => {
    const image = element("img", { src: `api/pictures/${picture}?${new URLSearchParams({ box })}`, alt: "" });
    return element("label.thumbnail.large", {}, image, ticks[index]);
  });
  const hint = element("p.hint", {}, "These differ from the views that it has. Untick any that do not show the object well.");
  const content = element("div.column", {}, hint, element("div.row", {}, cards));
  const confirmed = await dialog(`New views of ${label}`, content, { confirm: "Add views" });
  return views.filter((_, index) => confirmed && ticks[index].checked);
}
