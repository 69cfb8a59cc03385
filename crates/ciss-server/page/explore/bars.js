// The total for each value of a column.

import { unlistedFigure } from "../answer.js";
import { button, classes, html, unlessSelecting } from "../dom.js";
import { barsFor, written } from "../marks.js";
import { quoted, statement } from "../quote.js";
import { rowsOf } from "./entries.js";
import { valueName } from "./filters.js";
import { MOST_VALUES } from "./profile.js";
import { amountAt } from "./total.js";

const BARS_IN_SIGHT = 8;

/** For each feed, its values in the order last drawn. */
const orders = new WeakMap();

/** Numbers go in their own order, and other values by their totals. Those keep their places while the pointer moves. */
function ordered(groups, feed, isMoving) {
  const earlier = (isMoving && orders.get(feed)) || [];
  const place = ({ value }) => (earlier.includes(value) ? earlier.indexOf(value) : earlier.length);
  const isNumber = feed.answer.columns[0].type === "integer";
  const sorted = groups.toSorted((a, b) => (isNumber ? a.value - b.value : place(a) - place(b)));
  orders.set(feed, sorted.map(({ value }) => value));
  return sorted;
}

function note(answer) {
  const unlisted = unlistedFigure(answer, 1);
  return html("p", { class: "note" }, unlisted ? `Any value not listed: ${unlisted.text}.` : answer.rows.length === 0 && "No rows.");
}

/** Tells of the values that must be scrolled to. */
const tally = ({ rows: { length } }) => (length === MOST_VALUES ? `${length} largest` : length > BARS_IN_SIGHT && `${length} values`);

export function barsView(scene, column) {
  const chosen = scene.selection(column)?.values ?? [];
  const toggle = (value) => {
    const values = chosen.includes(value) ? chosen.filter((other) => other !== value) : [...chosen, value];
    scene.select(column, values.length ? { values } : null);
  };

  function body(feed) {
    const { answer } = feed;
    const groups = answer.rows.map(([key], row) => ({ value: key?.toString() ?? null, figure: amountAt(answer, row, 1) }));
    const bar = barsFor(groups.map(({ figure }) => figure));
    const item = ({ value, figure }) => {
      const isChosen = chosen.includes(value);
      return html(
        "li",
        { class: classes({ chosen: isChosen, muted: chosen.length > 0 && !isChosen }), onclick: unlessSelecting(() => toggle(value)) },
        button(valueName(value), null, { "aria-pressed": String(isChosen), title: valueName(value) }),
        written(figure),
        bar(figure),
      );
    };
    // Margins get one width, so that the figures before them line up. Commas and spaces are half as wide as digits.
    const widths = groups.map(({ figure: { margin } }) => margin.length - 0.5 * (margin.match(/[ ,.]/g)?.length ?? 0));
    const style = `--margin-width: ${Math.max(0, ...widths)}ch`;
    return html("div", { class: "scroll" }, html("ul", { style }, ordered(groups, feed, scene.isMoving).map(item)), note(answer));
  }

  const close = () => scene.choose({ by: scene.breakdowns.filter((name) => name !== column) });
  return {
    key: ["bars", column],
    kind: "bars",
    title: `By ${column}`,
    sql: statement(
      `SELECT ${quoted(column)}, ${scene.total}`,
      scene.from,
      scene.where(column),
      `GROUP BY 1 ORDER BY abs(${scene.total}) DESC LIMIT ${MOST_VALUES}`,
    ),
    subtitle: tally,
    selection: chosen,
    tools: button("×", close, { class: "quiet close", "aria-label": `Close the view by ${column}` }),
    drills: [rowsOf(scene)],
    body,
  };
}
