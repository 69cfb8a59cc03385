// Listings of the selected rows.

import { html, select } from "../dom.js";
import { grid } from "../grid.js";
import { quoted, statement } from "../quote.js";

const LARGEST_SHOWN = 10;
export const MOST_ROWS_DRILLED = 500;
const ENDS = [
  ["highest", "Highest"],
  ["lowest", "Lowest"],
];

const chosenEnd = ({ choices }) => (choices.largest === "lowest" ? "lowest" : "highest");

function bySize(scene) {
  const { measure } = scene;
  if (measure === null) return {};
  const end = chosenEnd(scene);
  return { order: `${quoted(measure)}${end === "highest" ? " DESC" : ""}`, words: `${end} ${measure} first` };
}

const selectedRows = (scene) => ({ source: [scene.from, scene.where()], ...bySize(scene) });

/** The measure comes first, where a narrow screen shows it. */
function listing({ table, measure }, { source, order, columns = table.columns }, count) {
  const names = columns.map(({ name }) => name).toSorted((a, b) => (b === measure) - (a === measure));
  return statement(
    `SELECT ${names.map(quoted).join(", ")}`,
    ...source,
    `${order ? `ORDER BY ${order} ` : ""}LIMIT ${count}`,
  );
}

/**
 * A drill: the `label` of its button, its `sql`, and its order in `words`.
 * The options may give another `source`, which is the FROM and WHERE clauses, and the `columns` that it has.
 */
export function rowsOf(scene, options = {}) {
  const { label, words, ...rows } = { label: "Rows", ...selectedRows(scene), ...options };
  return { label, words, sql: listing(scene, rows, MOST_ROWS_DRILLED) };
}

export function largestView(scene) {
  if (scene.measure === null) return null;
  const title = "Largest entries";
  return {
    key: "largest",
    kind: "largest",
    title,
    sql: listing(scene, selectedRows(scene), LARGEST_SHOWN),
    isListing: true,
    tools: select(ENDS, chosenEnd(scene), (largest) => scene.choose({ largest }), { "aria-label": "Which end" }),
    drills: [rowsOf(scene)],
    body: ({ answer }) =>
      answer.rows.length
        ? grid(answer, `Table of the ${title.toLowerCase()}`)
        : html("p", { class: "note" }, "No rows."),
  };
}
