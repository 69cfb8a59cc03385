// The total for each value of a column.

import { unlistedFigure } from "../answer.js";
import { UNCHANGED, button, classes, html, unlessSelecting } from "../dom.js";
import { aligned, barsFor, marginWidth, written } from "../marks.js";
import { quoted, statement } from "../quote.js";
import { rowsOf } from "./entries.js";
import { valueName } from "./filters.js";
import { MOST_VALUES } from "./profile.js";
import { amountAt } from "./total.js";

const BARS_IN_SIGHT = 8;
/** A figure and margin of more characters leave no room for a name beside them. */
const MOST_CHARACTERS_ABREAST = 30;

/**
 * For each feed, how its list stands: the `values` in order, the `marginWidth`, the `first` bar in sight,
 * and whether it `isStacked`, with each figure under its name.
 */
const layouts = new WeakMap();

/** Numbers go in their own order, and other values by their totals. Nothing changes places while the pointer moves. */
function arrange(groups, feed, isMoving) {
  const layout = layouts.get(feed) ?? { values: [], marginWidth: 0, first: 0 };
  const earlier = isMoving ? layout.values : [];
  const place = ({ value }) => (earlier.includes(value) ? earlier.indexOf(value) : earlier.length);
  const isNumber = feed.answer.columns[0].type === "integer";
  groups.sort((a, b) => (isNumber ? a.value - b.value : place(a) - place(b)));
  layout.values = groups.map(({ value }) => value);
  layout.marginWidth = Math.max(isMoving ? layout.marginWidth : 0, marginWidth(groups.map(({ figure }) => figure)));
  const isLong = ({ figure }) => figure.text.length + figure.margin.length > MOST_CHARACTERS_ABREAST;
  if (!isMoving && feed.answer.stop) layout.isStacked = groups.some(isLong);
  layouts.set(feed, layout);
  return layout;
}

function note(answer) {
  const unlisted = unlistedFigure(answer, 1);
  if (unlisted) return `Any value not listed: ${unlisted.text}.`;
  return answer.rows.length === 0 && "No rows.";
}

/** Tells of the values that must be scrolled to. */
function tally({ rows }) {
  if (rows.length === MOST_VALUES) return `${rows.length} largest`;
  return rows.length > BARS_IN_SIGHT && `${rows.length} values`;
}

export function barsView(scene, column) {
  const chosen = scene.selection(column)?.values ?? [];
  const toggle = (value) => {
    const values = chosen.includes(value) ? chosen.filter((other) => other !== value) : [...chosen, value];
    scene.select(column, values.length ? { values } : null);
  };

  function body(feed) {
    const { answer } = feed;
    const groups = answer.rows.map(([key], row) => ({
      value: key?.toString() ?? null,
      figure: amountAt(answer, row, 1),
    }));
    const bar = barsFor(groups.map(({ figure }) => figure));
    const layout = arrange(groups, feed, scene.isMoving);
    const canWait = (place) => scene.isMoving && (place < layout.first || place > layout.first + BARS_IN_SIGHT);
    const item = ({ value, figure }) => {
      const isChosen = chosen.includes(value);
      return html(
        "li",
        {
          class: classes({ chosen: isChosen, muted: chosen.length > 0 && !isChosen }),
          onclick: unlessSelecting(() => toggle(value)),
        },
        button(valueName(value), null, { "aria-pressed": String(isChosen), title: valueName(value) }),
        written(figure),
        bar(figure),
      );
    };
    const items = groups.map((group, place) => (canWait(place) ? UNCHANGED : item(group)));
    const onscroll = ({ target }) => {
      layout.first = Math.floor((groups.length * target.scrollTop) / target.firstChild.offsetHeight);
    };
    return html(
      "div",
      { class: "scroll", onscroll },
      html("ul", { class: layout.isStacked && "stacked", style: aligned(layout.marginWidth) }, items),
      html("p", { class: "note" }, note(answer)),
    );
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
