// What "What changed" compares: two periods or two versions.
//
// A comparison has its `controls`, the `candidates` whose groups are ranked, and once it is settled, two `sides`.
// Each has a `name` and a `source`: its FROM and WHERE. That of a version also has its `columns`.

import { isNumeric } from "../answer.js";
import { hint, html, select } from "../dom.js";
import { listed } from "../numbers.js";
import { isDay, latestPairs, spanName } from "./calendar.js";
import { where, withSelection } from "./filters.js";

const SIDES = [
  ["earlier", "Before"],
  ["later", "After"],
];
/** Between two periods all the values of such a column come or go, which would crowd out every real change. */
const NAMES_A_PERIOD = /(^|[\s_])(period|year|quarter|month|week|date)$/i;

const periodText = ({ from, to }) => `${from}..${to}`;

function periodIn(text) {
  const [from, to] = text.split("..");
  return isDay(from) && isDay(to) ? { from, to } : null;
}

const sideControl = (word, control) => html("span", { class: "side" }, hint(word), control);

function periodFields(name, period, change) {
  const field = (end, words) => {
    const onchange = ({ target }) => {
      if (isDay(target.value)) change({ ...period, [end]: target.value });
    };
    return html("input", {
      type: "date",
      value: period[end],
      "aria-label": `${words} day of the ${name} period`,
      onchange,
    });
  };
  return html("span", {}, field("from", "First"), " – ", field("to", "Last"));
}

function periods(scene) {
  const calendar = scene.profile.calendar(scene.time);
  if (calendar === undefined) return { controls: hint("Finding the dates…") };
  if (calendar === null) return { controls: !scene.profile.error && hint(`No row has a ${scene.time}.`) };
  const pairs = latestPairs(calendar.first, calendar.last);
  const onlyDay = { from: calendar.first, to: calendar.last };
  const chosen = Object.fromEntries(
    SIDES.map(([side]) => [side, periodIn(scene.choices[side]) ?? pairs[0]?.[side] ?? onlyDay]),
  );
  const choose = ({ earlier, later }) =>
    scene.choose({ compare: "periods", earlier: periodText(earlier), later: periodText(later) });
  const fields = ([side, word]) => {
    const change = (period) => choose({ ...chosen, [side]: period });
    return sideControl(word, periodFields(side, chosen[side], change));
  };
  const shortcuts = [["", "Latest two…"], ...pairs.map(({ unit }, place) => [String(place), `whole ${unit}s`])];
  const controls = [
    SIDES.map(fields),
    select(shortcuts, "", (place) => choose(pairs[place]), { "aria-label": "The latest two periods" }),
  ];
  if (Object.values(chosen).some(({ from, to }) => from > to))
    return { controls: [controls, hint("A period cannot end before it begins.")] };
  const side = (period) => ({
    name: spanName(period),
    source: [scene.from, where(scene.table, withSelection(scene.filters, scene.time, period), " ")],
  });
  const isOverridden = Boolean(scene.selection(scene.time));
  return {
    controls: [controls, isOverridden && hint(`These periods stand in for the filter on ${scene.time}.`)],
    sides: Object.values(chosen).map(side),
    candidates: scene.breakdowns.filter((name) => !NAMES_A_PERIOD.test(name)),
  };
}

const versionText = ({ version, time, action, message, tags }) =>
  [`Version ${version}`, `${time.slice(0, 16).replace("T", " ")} UTC`, message || action, ...tags].join(" · ");

/** Why a version cannot give the chosen total, if it cannot. A table that was replaced may have had other columns. */
function obstacle({ measure, filters }, { name, columns }) {
  const find = (wanted) => columns.find((column) => column.name === wanted);
  if (measure !== null && !(find(measure) && isNumeric(find(measure))))
    return `${name} has no column of numbers called ${measure}. Choose another measure.`;
  const lacking = filters.find(({ column }) => !find(column));
  return lacking && `${name} has no column ${lacking.column}. Remove that filter.`;
}

function versions(scene) {
  const kept = scene.profile.versions();
  if (kept === undefined) return { controls: hint("Finding the versions…") };
  // The toolbar says why they could not be listed.
  if (kept === null) return {};
  if (kept.length < 2) return { controls: hint("This table has only one version to compare.") };
  const options = kept.map((one) => [String(one.version), versionText(one)]);
  const known = (text, otherwise) => (options.some(([version]) => version === text) ? text : options[otherwise][0]);
  const chosen = { earlier: known(scene.choices.earlier, 1), later: known(scene.choices.later, 0) };
  const field = ([side, word]) => {
    const choose = (version) => scene.choose({ compare: "versions", ...chosen, [side]: version });
    return sideControl(word, select(options, chosen[side], choose, { "aria-label": `The ${side} version` }));
  };
  const side = (version) => ({
    name: `Version ${version}`,
    source: [`${scene.from} AT (VERSION => ${version})`, where(scene.table, scene.filters, " ")],
    columns: scene.profile.columnsAt(version),
  });
  const controls = SIDES.map(field);
  const sides = Object.values(chosen).map(side);
  if (!sides.every(({ columns }) => columns)) return { controls };
  const reason = sides.map((one) => obstacle(scene, one)).find(Boolean);
  if (reason) return { controls: [controls, hint(reason)] };
  const isShared = (name) => sides.every(({ columns }) => columns.some((column) => column.name === name));
  const unshared = scene.breakdowns.filter((name) => !isShared(name));
  return {
    controls: [controls, unshared.length > 0 && hint(`Not in both versions, so not ranked: ${listed(unshared)}.`)],
    sides,
    candidates: scene.breakdowns.filter(isShared),
  };
}

export function comparisonOf(scene) {
  const kind = scene.time === null || scene.choices.compare === "versions" ? "versions" : "periods";
  const kinds = [
    scene.time !== null && ["periods", `Two periods of ${scene.time}`],
    ["versions", "Two versions"],
  ].filter(Boolean);
  const choose = (compare) => scene.choose({ compare, earlier: "", later: "" });
  const choice = select(kinds, kind, choose, { "aria-label": "What to compare" });
  const { controls, sides, candidates } = kind === "periods" ? periods(scene) : versions(scene);
  return { controls: [choice, controls], sides, candidates };
}
