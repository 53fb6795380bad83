// The dialog in which a rule is made or changed.

import { get, replace } from "../api.js";
import { choice, element, field, named, setChoices } from "../dom.js";
import { live } from "../live.js";
import { dialog } from "../notices.js";
import { HOUR, MINUTE } from "../words.js";

const CONDITIONS = [["absent", "is missing"], ["present", "is there"], ["above", "counts more than"], ["below", "counts fewer than"], ["crossed", "crosses a line"], ["blind", "cannot be seen: the camera is blind"]];
const UNITS = [[HOUR, "hours"], [MINUTE, "minutes"], [1, "seconds"]];
const FIRST_RULE = { when: "absent", seconds: MINUTE, cooldown: 0 };

/** `before` is the rule with its name, or null for a new one. */
export function editRule(before) {
  const rule = before?.rule ?? FIRST_RULE;
  const name = element("input", { value: before?.name, required: true, autocomplete: "off", placeholder: "e.g. bin missing" });
  const condition = choice(CONDITIONS, rule.when === "count" ? (rule.below === null ? "above" : "below") : rule.when, () => update());
  const number = element("input", { type: "number", required: true, value: rule.above ?? rule.below ?? 1 });
  const places = Object.fromEntries(["object", "source", "zone", "line", "direction"].map((key) => [key, choice([], null, () => update())]));
  const [seconds, cooldown] = [timeSpan("For at least", rule.seconds), timeSpan("Least time between alerts", rule.cooldown)];
  const hours = [0, 1].map((end) => element("input", { type: "time", value: rule.hours?.split(/\s*[-–]\s*/)[end].padStart(5, "0").replace(/^24/, "00") }));
  const fields = {
    name: field("Name", name),
    object: field("Object", places.object),
    condition: field("Alert when it", condition),
    number: field("How many", number),
    line: field("Line", places.line),
    direction: field("Direction", places.direction),
    seconds: seconds.node,
    source: field("Source", places.source),
    zone: field("Zone", places.zone),
    from: field("Only from", hours[0]),
    to: field("Until", hours[1]),
    cooldown: cooldown.node,
  };
  const isCount = () => ["above", "below"].includes(condition.value);

  /** What the rule names stays on offer even if it no longer exists, so that opening the form changes nothing. */
  const offer = (key, any, names) => {
    const selected = places[key].length ? places[key].value : (rule[key] ?? "");
    setChoices(places[key], [...(any ? [["", any]] : []), ...named([...new Set([...names, rule[key]])].filter(Boolean))], selected);
  };
  const update = () => {
    offer("object", null, live.status.labels);
    offer("source", "Any", live.status.sources.map((source) => source.name));
    const sources = live.status.sources.filter((source) => ["", source.name].includes(places.source.value));
    const lines = sources.flatMap((source) => source.lines);
    offer("zone", "Anywhere", sources.flatMap(({ zones }) => zones.map((zone) => zone.name)));
    offer("line", "Any", lines.map((line) => line.name));
    offer("direction", "Either", lines.filter((line) => ["", line.name].includes(places.line.value)).flatMap(directionsAcross));
    const [crossing, blind] = ["crossed", "blind"].map((when) => condition.value === when);
    for (const [key, applies] of Object.entries({ object: !blind, zone: !blind, number: isCount(), line: crossing, direction: crossing, seconds: !crossing })) {
      fields[key].hidden = !applies;
      for (const control of fields[key].querySelectorAll("input, select")) control.disabled = !applies;
    }
    number.min = condition.value === "below" ? 1 : 0;
  };

  const read = () => {
    const chosen = Object.entries(places).map(([key, list]) => [key, (!list.disabled && list.value) || null]);
    if (!places.object.disabled && !places.object.value) throw new Error("Teach an object first.");
    if (Boolean(hours[0].value) !== Boolean(hours[1].value)) throw new Error("Give both times of day, or neither.");
    return {
      ...Object.fromEntries(chosen),
      ...(isCount() ? { when: "count", [condition.value]: number.valueAsNumber } : { when: condition.value }),
      seconds: fields.seconds.hidden ? 0 : seconds.read(),
      cooldown: cooldown.read(),
      hours: hours[0].value ? `${hours[0].value}-${hours[1].value}` : null,
    };
  };
  const action = async () => {
    const after = { name: name.value.trim(), rule: read() };
    await replace("rules", { before, after }, `Saved ${after.name}`).catch(async (error) => {
      const saved = before && (await get("rules").catch(() => null));
      const now = saved?.find((other) => other.name === before.name);
      if (!saved || JSON.stringify(now?.rule) === JSON.stringify(before.rule)) throw error;
      before = now ? { name: now.name, rule: now.rule } : null;
      throw new Error("This rule has been changed or removed meanwhile, so nothing was saved. Save again to put yours in its place.");
    });
  };
  update();
  const hint = element("p.hint", {}, "The times of day are those of the computer that runs Keepsight. Leave them empty for all day.");
  const form = element("div.column", {}, element("div.rule-form", {}, Object.values(fields)), hint);
  dialog(before ? `Edit ${before.name}` : "New rule", form, { confirm: "Save rule", action });
}

function directionsAcross({ points: [[left, top], [right, bottom]] }) {
  return Math.abs(bottom - top) >= Math.abs(right - left) ? ["left", "right"] : ["up", "down"];
}

/** A number and its unit. */
function timeSpan(title, seconds) {
  const [size] = UNITS.find(([unit]) => seconds && seconds % unit === 0) ?? UNITS.at(-1);
  const amount = element("input", { type: "number", min: 0, step: "any", required: true, value: seconds / size });
  const unit = choice(UNITS, size, () => {}, { "aria-label": `${title}: unit` });
  return { node: element("div.time-span", {}, field(title, amount), unit), read: () => amount.valueAsNumber * unit.value };
}
