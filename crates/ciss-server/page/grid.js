// An answer's rows as a table.

import { figureAt, isEstimate, isNumeric } from "./answer.js";
import { classes, html, table, unlessSelecting } from "./dom.js";
import { aligned, barsFor, marginWidth, written } from "./marks.js";
import { grouped } from "./numbers.js";

/** Longer text is cut short until it is clicked or tabbed to. */
const LONG_TEXT = 40;
/** Laying out much more than this in each cell would freeze the tab. */
const LONGEST_TEXT = 5000;
/** On a phone, a row of more columns is set out as a list. */
const MOST_COLUMNS_ABREAST = 3;

/** What names a row from one round to the next, as rows come and go. */
export const rowKey = (answer, row) =>
  JSON.stringify(row.filter((_, column) => !answer.explanation.estimable[column]).map((cell) => cell?.toString()));

function clipped(whole) {
  const text = whole.length > LONGEST_TEXT ? `${whole.slice(0, LONGEST_TEXT)}… (the CSV has the rest)` : whole;
  const onclick = unlessSelecting(({ currentTarget }) => currentTarget.toggleAttribute("data-open"));
  return text.length > LONG_TEXT ? html("span", { class: "long", tabindex: 0, title: text, onclick }, text) : text;
}

function plainCell({ columns, explanation }, cell, column) {
  const kind = classes({ number: isNumeric(columns[column]), null: cell === null });
  const text = explanation.amounts[column] ? grouped(cell ?? "NULL") : String(cell ?? "NULL");
  return html("td", { class: kind, "data-name": columns[column].name }, clipped(text));
}

/** Gives the function that makes a row's cells for a column that may hold estimates. */
function estimableCells(answer, column) {
  const figures = answer.rows.map((_, row) => figureAt(answer, row, column));
  const bar = barsFor(figures);
  const style = aligned(marginWidth(figures));
  return (row, isFollowed) => {
    const cell = answer.rows[row][column];
    const title = isEstimate(cell) && `from ${grouped(cell.low ?? "−∞")} to ${grouped(cell.high ?? "∞")}`;
    const part = (kind) => ({ class: classes({ [kind]: true, followed: isFollowed }), "data-column": column, title });
    return [
      html("td", { ...part("number"), style, "data-name": answer.columns[column].name }, written(figures[row])),
      html("td", part("share"), figures[row].percent),
      html("td", part("drawn"), bar(figures[row])),
    ];
  };
}

/** The attributes by which the pointer or the keys pick an estimate of this row. */
function pickable(answer, key, { followed, follow }) {
  const columns = [...answer.columns.keys()].filter((column) => answer.explanation.estimable[column]);
  const current = Math.max(columns.indexOf(followed?.column), 0);
  const pick = (column = columns[current]) => follow({ key, column });
  const onkeydown = (event) => {
    const row = event.currentTarget;
    const action = {
      Enter: pick,
      " ": pick,
      ArrowLeft: () => pick(columns[current - 1]),
      ArrowRight: () => pick(columns[current + 1]),
      ArrowUp: () => row.previousElementSibling?.focus(),
      ArrowDown: () => row.nextElementSibling?.focus(),
    }[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  };
  const onclick = unlessSelecting(({ target }) => {
    const column = target.closest("[data-column]")?.dataset.column;
    pick(column && Number(column));
  });
  return { tabindex: 0, "aria-current": followed?.key === key, onclick, onkeydown };
}

/**
 * The table, in a box that scrolls.
 * With `picking`, its `followed` cell is marked, and another one picked goes to `follow`.
 */
export function grid(answer, label, picking) {
  const { estimable } = answer.explanation;
  const cellMakers = estimable.map((isEstimable, column) => isEstimable && estimableCells(answer, column));
  const headings = answer.columns.map((column, index) => [
    html("th", { class: isNumeric(column) && "number", scope: "col", title: column.type }, clipped(column.name)),
    estimable[index] && [html("td", { class: "share" }), html("td", { class: "drawn" })],
  ]);
  const lines = answer.rows.map((row, place) => {
    const key = rowKey(answer, row);
    const isFollowed = (column) => picking?.followed?.key === key && picking.followed.column === column;
    const cells = row.map((cell, column) =>
      estimable[column] ? cellMakers[column](place, isFollowed(column)) : plainCell(answer, cell, column),
    );
    return html("tr", picking && estimable.includes(true) ? pickable(answer, key, picking) : {}, cells);
  });
  const kind = classes({ stacks: answer.columns.length > MOST_COLUMNS_ABREAST });
  const box = { class: "scroll", tabindex: 0, role: "group", "aria-label": label };
  return html("div", box, table({ class: kind }, headings, lines));
}
