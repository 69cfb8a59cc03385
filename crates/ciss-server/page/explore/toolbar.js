// The explorer's settings, its filters, and what it promises.

import { button, flag, hint, html, plainOptions, select } from "../dom.js";
import { condition, selectionName } from "./filters.js";
import { COUNT, MOST_BREAKDOWNS } from "./scene.js";

const TOLERANCES = ["10%", "5%", "2%", "1%", "0.5%", "0.1%"];
const LEVELS = ["90%", "95%", "99%", "99.9%"];
const HINTS = {
  overview: "Click a bar, or drag across a chart, to filter the other views.",
  changes: "Click a group to look inside it.",
};

export const accuracy = ({ tolerance, level }) => ({
  tolerance: TOLERANCES.includes(tolerance) ? tolerance : "1%",
  level: LEVELS.includes(level) ? level : "95%",
});

function chips(scene) {
  const chip = (filter) =>
    html(
      "span",
      { class: "chip", title: condition(scene.table, filter) },
      html("span", {}, html("small", {}, filter.column), " ", selectionName(filter)),
      button("×", () => scene.select(filter.column, null), { "aria-label": `Remove the filter on ${filter.column}` }),
    );
  const clear = button("Clear all", () => scene.choose({ filters: [] }), { class: "quiet" });
  const advice = hint(`All rows. ${HINTS[scene.choices.tab]}`);
  return html(
    "div",
    { class: "filters", role: "group", "aria-label": "Filters" },
    scene.filters.length ? [scene.filters.map(chip), clear] : advice,
  );
}

const setting = (label, values, chosen, choose) =>
  html("label", {}, label, select(plainOptions(values), chosen, choose));

export function toolbar(scene) {
  const { choose, breakdowns } = scene;
  const { tolerance, level } = accuracy(scene.choices);
  const measures = [...scene.measures.map((name) => [name, `Sum of ${name}`]), [COUNT, "Number of rows"]];
  const unused =
    breakdowns.length < MOST_BREAKDOWNS ? scene.categories.filter((name) => !breakdowns.includes(name)) : [];
  return [
    select(measures, scene.measure ?? COUNT, (measure) => choose({ measure }), { "aria-label": "Measure" }),
    select([["", "Add a view…"], ...plainOptions(unused)], "", (name) => choose({ by: [...breakdowns, name] }), {
      "aria-label": "Add a view",
      disabled: flag(unused.length === 0),
    }),
    html("span", { class: "gap" }),
    setting("Tolerance ", TOLERANCES, tolerance, (text) => choose({ tolerance: text })),
    setting("Confidence ", LEVELS, level, (text) => choose({ level: text })),
    button("Make exact", scene.makeExact, { class: "primary" }),
    chips(scene),
  ];
}

export function promise(scene) {
  const { level } = accuracy(scene.choices);
  return [
    scene.profile.error &&
      html("span", { class: "problem", role: "alert" }, `A view is missing: ${scene.profile.error.message}`),
    html("b", {}, `With ${level} confidence, every true figure on this screen lies within its margin, all at once.`),
    " That is proved for filters chosen beforehand, but not for one that you picked because of an estimate.",
    " So the total is always confirmed exactly, and Make exact confirms the rest.",
  ];
}
