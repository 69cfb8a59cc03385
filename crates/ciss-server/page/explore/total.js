// The total of the selected rows.

import { figureAt, isEstimate } from "../answer.js";
import { html } from "../dom.js";
import { written } from "../marks.js";
import { grouped } from "../numbers.js";
import { statement } from "../quote.js";
import { rowsOf } from "./entries.js";

/** The last digits of a sum of floats are noise, as in 0.30000000000000004. Two decimals are always kept. */
const withoutNoise = (sum) => Number(Math.abs(sum) < 1e10 ? sum.toPrecision(12) : sum.toFixed(2));

/** A sum as a reader wants it. That of no rows is NULL, which to them is nothing. */
export function amountAt(answer, row, column) {
  const cell = answer.rows[row][column];
  const figure = figureAt(answer, row, column);
  if (cell === null) return { ...figure, value: 0, low: 0, high: 0, text: "0" };
  const isExactFloat = answer.columns[column].type === "float" && !isEstimate(cell);
  return isExactFloat ? { ...figure, text: grouped(withoutNoise(figure.value)) } : figure;
}

/** A figure in large type. */
export function headline(figure) {
  const margin = figure.low === figure.high ? "exact" : figure.margin;
  return html(
    "p",
    { class: "headline", style: `--length: ${Math.max(figure.text.length, 15)}` },
    written({ ...figure, margin }),
  );
}

/** Says whether the first row's figure has been confirmed, and how the estimate before it did. */
export function confirmation({ answer, estimate }, column) {
  if (answer.stop !== "exact")
    return html("p", { class: "confirmation" }, "An estimate. The exact figure will follow.");
  if (!estimate || !isEstimate(estimate.rows[0][column])) return null;
  const { low, high, text, margin } = figureAt(estimate, 0, column);
  const { value } = amountAt(answer, 0, column);
  const verdict = low <= value && value <= high ? "The estimate was" : "It lies outside the estimate, which was";
  return html(
    "p",
    { class: "confirmation done" },
    `Confirmed exactly. ${verdict} `,
    html("span", {}, `${text} ${margin}`),
    ".",
  );
}

export function totalView(scene) {
  const isSum = scene.measure !== null;
  const body = (feed) => [
    headline(amountAt(feed.answer, 0, 0)),
    isSum && html("dl", {}, html("dt", {}, "Rows"), html("dd", {}, written(figureAt(feed.answer, 0, 1)))),
    confirmation(feed, 0),
  ];
  return {
    key: "total",
    kind: "total",
    title: isSum ? `Total ${scene.measure}` : "Number of rows",
    sql: statement(`SELECT ${scene.total}${isSum ? ", COUNT(*)" : ""}`, scene.from, scene.where()),
    isConfirmed: true,
    drills: [rowsOf(scene)],
    body,
  };
}
