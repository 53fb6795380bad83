// Following an object while the user turns it, then choosing which of the new views to keep.

import { changeModel, ofObject, post } from "../api.js";
import { element, shortcut } from "../dom.js";
import { dialog, toast } from "../notices.js";
import { place } from "../picture/stage.js";

const SECONDS = 8;

export async function followObject(feed, object, leaving) {
  const outline = element("div.selection.following", { hidden: true });
  const countdown = element("div.countdown", { style: { "animation-duration": `${SECONDS}s` } });
  const layer = feed.stage.addLayer();
  const over = new AbortController();
  const signal = AbortSignal.any([leaving, over.signal]);
  layer.append(outline, countdown);
  feed.onShow = ({ following }) => {
    outline.hidden = !following;
    if (following) place(outline, following);
  };
  shortcut("Escape", () => over.abort(), signal);
  try {
    offerViews(object, await post("follow", { ...ofObject(object), source: feed.name, seconds: SECONDS }, { signal }));
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    over.abort();
    feed.onShow = null;
    layer.remove();
  }
}

function offerViews(object, { views, lost }) {
  const ending = lost ? `Following stopped, because ${object.label} was lost from sight. ` : "";
  if (!views.length) return toast(`${ending}No new view of ${object.label} was seen. Turn it slowly, or add a view with a box.`);
  const ticks = views.map((_, index) => element("input", { type: "checkbox", checked: true, "aria-label": `View ${index + 1}` }));
  const cards = views.map(({ picture, box }, index) => {
    const image = element("img", { src: `api/pictures/${picture}?${new URLSearchParams({ box })}`, alt: "" });
    return element("label.thumbnail.large", {}, image, ticks[index]);
  });
  const hint = element("p.hint", {}, `${ending}These differ from the views that it has. Untick any that do not show the object well.`);
  const action = async () => {
    const ticked = views.filter((_, index) => ticks[index].checked);
    if (ticked.length) await changeModel("teach", { ...ofObject(object), views: ticked });
  };
  dialog(`New views of ${object.label}`, element("div.column", {}, hint, element("div.row", {}, cards)), { confirm: "Add views", action });
}
