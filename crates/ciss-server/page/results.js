// An answer as a table with error bars, and as CSV.

import { html, svg } from "./dom.js";
import { Digits, compact, duration, grouped, interval, isEstimate, percent, plusMinus, relativeMargin } from "./numbers.js";

const MOST_ROWS_SHOWN = 500;

const isNumeric = ({ type }) => /^(integer|float|decimal)/.test(type);

/** What names a row from one round to the next, as rows come and go. */
export const rowKey = (answer, row) =>
  JSON.stringify(row.filter((_, column) => !answer.explanation.estimable[column]).map((cell) => cell?.toString()));

function plainCell(cell, column) {
  if (cell === null) return html("td", { class: `null ${isNumeric(column) ? "number" : ""}` }, "NULL");
  // Years and ids are integers, and read better without commas.
  const text = cell instanceof Digits && column.type !== "integer" ? grouped(cell) : String(cell);
  return html("td", isNumeric(column) ? { class: "number" } : {}, text);
}

/** Maps a column's numbers, and zero, onto a bar's width. */
function barScale(cells) {
  const ends = cells.flatMap((cell) => Object.values(interval(cell) ?? {})).filter(Number.isFinite);
  const [least, most] = [Math.min(0, ...ends), Math.max(0, ...ends)];
  return (number) => (100 * (Math.min(Math.max(number, least), most) - least)) / (most - least || 1);
}

function errorBar({ value, low, high }, scale) {
  const [zero, at] = [scale(0), scale(value || 0)];
  const size = { x: `${Math.min(zero, at)}%`, width: `${Math.abs(at - zero)}%`, y: 2, height: 12, rx: 2 };
  const line = (from, to, y1, y2) => svg("line", { class: "whisker", x1: `${scale(from)}%`, x2: `${scale(to)}%`, y1, y2 });
  const caps = [low, high].filter(Number.isFinite).map((end) => line(end, end, 3, 13));
  const whiskers = low < high ? [line(low, high, 8, 8), ...caps] : [];
  return svg("svg", { "aria-hidden": true }, svg("rect", { class: value < 0 ? "extent negative" : "extent", ...size }), ...whiskers);
}

function estimableCells(cell, shown, scale) {
  const range = interval(cell);
  const [value, spread] = isEstimate(cell) ? plusMinus(cell, shown) : [grouped(cell ?? "NULL"), range ? "exact" : ""];
  const title = isEstimate(cell) ? { title: `from ${cell.low ?? "−∞"} to ${cell.high ?? "∞"}` } : {};
  return [
    html("td", { class: "number value", ...title }, value),
    html("td", { class: "margin", ...title }, spread),
    html("td", { class: "number margin" }, range ? relativeMargin(range) : ""),
    html("td", { class: "bar" }, range ? errorBar(range, scale) : ""),
  ];
}

/** Fills `table`. The `followed` cell is marked, and a click on another estimate goes to `follow`. */
export function showRows(table, answer, followed, follow) {
  const { estimable, margins } = answer.explanation;
  const rows = answer.rows.slice(0, MOST_ROWS_SHOWN);
  const scales = estimable.map((is, column) => is && barScale(rows.map((row) => row[column])));
  const headings = answer.columns.flatMap((column, index) => [
    html("th", { class: estimable[index] ? "number value" : isNumeric(column) ? "number" : "", title: column.type }, column.name),
    ...(estimable[index] ? [html("th", { colspan: 3 })] : []),
  ]);
  const lines = rows.map((row, place) => {
    const key = rowKey(answer, row);
    const cells = row.flatMap((cell, column) => {
      if (!estimable[column]) return plainCell(cell, answer.columns[column]);
      const parts = estimableCells(cell, margins[place][column], scales[column]);
      for (const part of parts) {
        part.classList.toggle("followed", followed?.key === key && followed.column === column);
        part.onclick = () => follow({ key, column });
      }
      return parts;
    });
    return html("tr", {}, ...cells);
  });
  table.replaceChildren(html("thead", {}, html("tr", {}, ...headings)), html("tbody", {}, ...lines));
}

export function summary({ stop, confidence, rows_read: read, rows_total: total, elapsed_ms: elapsed }) {
  const strong = (text) => html("b", {}, text);
  const level = confidence.toLocaleString("en", { style: "percent", maximumFractionDigits: 10 });
  return [
    strong(duration(elapsed)),
    ...(total ? [" · read ", strong(percent(read / total)), ` of ${compact(total)} rows`] : []),
    ...(stop === "exact" ? [] : [" · all intervals hold at ", strong(level), " confidence"]),
  ];
}

/** What the rows cannot say. */
export function notes({ rows, stop, unlisted_groups: unlisted, explanation }) {
  const bounds = Object.entries(unlisted ?? {}).filter(([, cell]) => cell?.low && cell?.high);
  const each = bounds.map(([name, { low, high }]) => `${name} between ${grouped(low)} and ${grouped(high)}`).join(", ");
  const all = [
    rows.length === 0 && "No rows.",
    rows.length > MOST_ROWS_SHOWN && `The first ${MOST_ROWS_SHOWN} of ${grouped(rows.length)} rows; the CSV has them all.`,
    unlisted && `Groups may be missing${each && `, each with ${each}`}.`,
    stop === "exact" && `Not sampled: ${explanation.reason}.`,
  ];
  return all.filter(Boolean).join(" ");
}

/** The same columns as `ciss query --format csv`. Text that a spreadsheet would run gets an apostrophe in front. */
export function toCsv({ columns, rows, explanation: { estimable } }) {
  const field = (value, isNumber) => {
    let text = String(value ?? "");
    if (!isNumber && /^([\t\r]|\s*[=+\-@])/.test(text)) text = `'${text}`;
    return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  };
  const headings = columns.flatMap(({ name }, column) => (estimable[column] ? [name, `${name}_low`, `${name}_high`] : [name]));
  const fields = (cell, column) => {
    const parts = isEstimate(cell) ? [cell.estimate, cell.low, cell.high] : Array(estimable[column] ? 3 : 1).fill(cell);
    return parts.map((part) => field(part, isNumeric(columns[column])));
  };
  const lines = [headings.map((name) => field(name, false)), ...rows.map((row) => row.flatMap(fields))];
  // Readers skip an empty line, which would lose a row whose one field is NULL.
  return lines.map((line) => `${line.join(",") || '""'}\n`).join("");
}
