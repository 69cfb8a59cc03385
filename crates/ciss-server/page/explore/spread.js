// The spread of amounts, in bands that each reach ten times as far from zero as the last.

import { select } from "../dom.js";
import { compact, exponentOf } from "../numbers.js";
import { quoted, statement } from "../quote.js";
import { columnChart } from "./columns.js";
import { rowsOf } from "./entries.js";
import { selectionName } from "./filters.js";

const MOST_BANDS_A_SIDE = 7;
/** Floats run out a little below this. */
const LEAST_POWER = -300;
const FIGURES = [
  ["total", "Total"],
  ["rows", "Number of rows"],
];

/** The amounts at which one band gives way to the next. */
function edgesOf(range, type) {
  const [least, most] = range.map((end) => Number(end.toString()));
  const largest = Math.max(Math.abs(least), Math.abs(most)) || 1;
  const top = Math.max(exponentOf(largest), LEAST_POWER);
  const lowestPower = type === "float" ? -Infinity : Math.min(top, 0);
  const finest = Math.max(top - MOST_BANDS_A_SIDE + 2, lowestPower);
  const sizes = Array.from({ length: top - finest + 1 }, (_, index) => Number(`1e${finest + index}`));
  const edges = [...sizes.map((size) => -size).reverse(), 0, ...sizes].filter((edge) => edge > least && edge <= most);
  if (edges.length > 0) return edges;
  return [least > 0 ? sizes.at(-1) : 0];
}

function slotsOf(edges) {
  const zero = Math.max(edges.indexOf(0), 0);
  return [null, ...edges].map((from, band) => {
    const to = edges[band] ?? null;
    const tick = to !== null && { text: compact(to), isMinor: edges.length > 7 && (band - zero) % 2 !== 0, offset: 1 };
    return { key: String(band + 1), from, to, name: selectionName({ from, to }), tick };
  });
}

const overlaps = (slot, { from, to }) =>
  (slot.from ?? -Infinity) < (to ?? Infinity) && (slot.to ?? Infinity) > (from ?? -Infinity);

function bandOf(name, edges) {
  const cases = edges.map((edge, band) => `WHEN ${name} < ${edge} THEN ${band + 1}`);
  return ["CASE", ...cases, `WHEN ${name} >= ${edges.at(-1)} THEN ${edges.length + 1}`].join("\n    ") + "\n  END";
}

export function spreadView(scene) {
  const { measure } = scene;
  const range = measure === null ? null : scene.profile.range(measure);
  if (range === null) return null;
  const edges = range && edgesOf(range, scene.table.columns.find(({ name }) => name === measure).type);
  const shown = scene.choices.spread === "rows" ? "rows" : "total";
  const band = edges && `${bandOf(quoted(measure), edges)} AS ${quoted(`band of ${measure}`)}`;
  const columns = `${band}, ${shown === "rows" ? "COUNT(*)" : scene.total}`;
  return {
    key: ["spread", shown, edges],
    kind: "spread",
    title: `By size of ${measure}`,
    sql: edges && statement(`SELECT ${columns}`, scene.from, scene.where(measure), "GROUP BY 1 ORDER BY 1"),
    selection: scene.selection(measure),
    tools: select(FIGURES, shown, (spread) => scene.choose({ spread }), { "aria-label": "What each band shows" }),
    drills: [rowsOf(scene)],
    body: edges && columnChart(scene, measure, slotsOf(edges), overlaps),
  };
}
