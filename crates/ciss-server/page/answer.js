// Reading the service's answers.

import { grouped } from "./numbers.js";

/** The service gives margins for this many rows. */
const MOST_ROWS_SHOWN = 500;
const STRING = /"[^"\\]*(?:\\.[^"\\]*)*"/.source;
const LIST = `\\[(?:[^"\\[\\]]|${STRING})*\\]`;
const ROW = new RegExp(`\\[(?:[^"\\[\\]]|${STRING}|${LIST})*\\]`, "gs");

/** A number as the server wrote it, since a sum can have more digits than a JavaScript number. */
class Digits {
  constructor(text) {
    this.text = text;
  }
  valueOf() {
    return Number(this.text);
  }
  toString() {
    return this.text;
  }
}

const keepDigits = (_, value, context) =>
  typeof value === "number" ? new Digits(context?.source ?? String(value)) : value;

/** A list of quantiles as one cell, whose value and bounds are the text of lists, as in the command's CSV. */
function flattened(cell) {
  if (!Array.isArray(cell)) return cell;
  const text = (part) => `[${cell.map((item) => (isEstimate(item) ? item[part] : item)).join(", ")}]`;
  return cell.some(isEstimate) ? { estimate: text("estimate"), low: text("low"), high: text("high") } : text();
}

/**
 * An answer with its first `rows`.
 * The rest stay as text until `allRows()` is read, since parsing them takes seconds.
 */
export function parseAnswer(json) {
  // Neither mark can stand in a string, whose quotes are escaped.
  const start = json.indexOf('],"rows":[') + '],"rows":['.length;
  const end = json.lastIndexOf('],"stop":');
  function* allRows() {
    for (const [row] of json.slice(start, end).matchAll(ROW)) yield JSON.parse(row, keepDigits).map(flattened);
  }
  const rows = [];
  for (const row of allRows()) {
    rows.push(row);
    if (rows.length === MOST_ROWS_SHOWN) break;
  }
  const withoutRows = JSON.parse(json.slice(0, start) + json.slice(end));
  return { ...withoutRows, rows, allRows };
}

export const isEstimate = (cell) => cell !== null && typeof cell === "object" && "low" in cell;

export const isNumeric = ({ type }) => /^(integer|float|decimal)/.test(type);

export const isUnfinished = ({ stop }) => stop !== "exact" && stop !== "tolerance";

/** What is known of a number that has bounds and no estimate. */
function boundedFigure({ low = null, high = null }) {
  const bounds = { low: +(low ?? -Infinity), high: +(high ?? Infinity) };
  const text = low !== null && high !== null ? `${grouped(low)} to ${grouped(high)}` : "unknown";
  return { value: NaN, ...bounds, text, margin: "", percent: "" };
}

/**
 * A numeric cell: `value`, `low` and `high` to draw, and `text`, `margin` and `percent` to write.
 * The service has done all the rounding, by the rule of the command line.
 */
export function figureAt({ rows, stop, explanation }, row, column) {
  const cell = rows[row][column];
  if (!isEstimate(cell)) {
    const value = cell === null ? NaN : +cell;
    return {
      value,
      low: value,
      high: value,
      text: grouped(cell ?? "NULL"),
      margin: stop === "exact" ? "" : "exact",
      percent: "",
    };
  }
  const shown = explanation.margins[row][column];
  const bounds = { ...boundedFigure(cell), value: +(cell.estimate ?? NaN) };
  if (!shown) return bounds;
  const percent = shown.percent ? `±${shown.percent}%` : "";
  return { ...bounds, text: grouped(shown.estimate), margin: `± ${grouped(shown.margin)}`, percent };
}

/** What bounds any group that the sample has not shown, if there may be one. */
export function unlistedFigure({ unlisted_groups: unlisted, columns }, column) {
  return unlisted && boundedFigure(unlisted[columns[column].name] ?? {});
}
