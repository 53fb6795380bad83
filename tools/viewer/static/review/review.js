// Review: what was seen when, as visits, as their sums, or as a list of events.

import { get, keepLoaded } from "../api.js";
import { button, element, emptyState, panel, setChildren, setRows, setText } from "../dom.js";
import { live } from "../live.js";
import { eventKey, eventRow } from "../pages/event-row.js";
import { count, sentence } from "../words.js";
import { Filters } from "./filters.js";
import { reportView } from "./report.js";
import { visitsView } from "./visits.js";

export function reviewPage(query, signal) {
  const results = element("div.column");
  let replaced;
  const ask = () => {
    replaced?.abort();
    replaced = new AbortController();
    setChildren(results, answer(filters, AbortSignal.any([signal, replaced.signal])));
  };
  const filters = new Filters(query, ask, signal);
  const note = "This history ends when Keepsight stops. Run with --data FOLDER to keep it.";
  ask();
  return element("div.column", {}, filters.node, results, !live.status.stored && element("p.hint", {}, note));
}

/** A view names its `route` and any further `query`, and its `show(rows, isAll)` fills its `node`. */
function viewOf(filters, signal) {
  const show = filters.value("show");
  if (show === "visits") return visitsView(filters.query, signal);
  if (show === "report") return reportView(filters.value("by"), filters.value("measure") || "crossings");
  return eventsView(show === "alerts" ? "alert" : null);
}

/** Return the elements that answer the question as it stands, and keep them up to date. */
function answer(filters, signal) {
  const view = viewOf(filters, signal);
  const query = { ...filters.query, ...view.query };
  if (query.start >= query.stop) return nothingFound("The times are the wrong way round", "From must be before To.");
  const nothing = Object.keys(filters.query).length
    ? nothingFound("Nothing matches", "Try a longer time, or fewer filters.")
    : nothingFound("Nothing of this kind yet", "It is listed here as soon as it happens.");
  const loading = element("p.hint.footnote", {}, "Loading…");
  const problem = element("p.problem", { role: "alert" });
  let pages = 1;

  const load = async () => {
    let page = await get(view.route, query);
    for (let loaded = 1; loaded < pages && page.older; loaded++) {
      const { rows, older } = await get(view.route, { ...query, before: page.older });
      page = { rows: [...page.rows, ...rows], older };
    }
    return page;
  };
  const show = ({ rows, older }) => {
    filters.learnFrom(rows);
    setText(problem, "");
    if (rows.length) view.show(rows, !older);
    loading.hidden = true;
    view.node.hidden = !rows.length;
    nothing.hidden = rows.length > 0;
    more.hidden = !older;
  };
  const fail = (error) => {
    setText(problem, `The history cannot be read now${view.node.hidden ? "" : ", so this may be out of date"}. ${sentence(error.message)}`);
    loading.hidden = nothing.hidden = true;
  };
  const refresh = keepLoaded({ load, show, fail, repeat: true }, signal);
  const more = element("div.row.centred", {}, button("Show older", () => ((pages += 1), refresh())));
  view.node.hidden = nothing.hidden = more.hidden = true;
  refresh();
  return [problem, loading, nothing, view.node, more];
}

const nothingFound = (title, text) => element("section.panel", {}, emptyState("review", title, text));

function eventsView(type) {
  const [list, total] = [element("ol.events.history"), element("span.figures")];
  const show = (rows, isAll) => {
    setText(total, `${isAll ? "" : "The latest "}${count(rows.length, type ?? "event")}`);
    setRows(list, rows, eventRow, eventKey);
  };
  return { route: "events", query: type && { type }, node: panel(type ? "Alerts" : "Events", total, list), show };
}
