// The views of "What changed": the two totals, and the groups that moved most.

import { isUnfinished, unlistedFigure } from "../answer.js";
import { button, html, table, unlessSelecting } from "../dom.js";
import { aligned, barsFor, marginWidth, written } from "../marks.js";
import { listed } from "../numbers.js";
import { literal, quoted, statement } from "../quote.js";
import { rowsOf } from "./entries.js";
import { valueName } from "./filters.js";
import { amountAt, confirmation, headline } from "./total.js";

const MOST_MOVERS = 12;

const oneLine = (...clauses) => clauses.filter(Boolean).join(" ");

const signed = (figure) => (figure.value > 0 ? { ...figure, text: `+${figure.text}` } : figure);

const drillsOf = (scene, sides) =>
  sides.map(({ name, ...side }) => rowsOf(scene, { label: `Rows of ${name}`, ...side }));

function totalsView(scene, sides) {
  const [earlier, later] = sides.map(({ source }) => oneLine(`SELECT coalesce(${scene.total}, 0) AS total`, ...source));
  const part = (name, figure) => html("div", {}, html("h3", {}, name), headline(figure));
  const body = (feed) => [
    sides.map(({ name }, column) => part(name, amountAt(feed.answer, 0, column))),
    part("Change", signed(amountAt(feed.answer, 0, 2))),
    confirmation(feed, 2),
  ];
  return {
    key: "totals",
    kind: "totals",
    title: scene.measure === null ? "Number of rows" : `Total ${scene.measure}`,
    sql: statement(
      "SELECT a.total AS earlier, b.total AS later, b.total - a.total AS change",
      `FROM (${earlier}) a,`,
      `     (${later}) b`,
    ),
    isConfirmed: true,
    drills: drillsOf(scene, sides),
    body,
  };
}

/**
 * One statement has every group of every column, so that one confidence covers them all, and which of them are listed.
 */
function moversSql(scene, sides, candidates) {
  const total = `coalesce(${scene.total}, 0)`;
  const branches = candidates.flatMap((column) =>
    sides.map(({ source }, side) => {
      const totals = side === 0 ? `${total}, 0` : `0, ${total}`;
      return oneLine(
        `SELECT ${literal(column)}, CAST(${quoted(column)} AS TEXT), ${totals}`,
        ...source,
        `GROUP BY ${quoted(column)}`,
      );
    }),
  );
  return statement(
    "SELECT name, value, SUM(a) AS earlier, SUM(b) AS later, SUM(b) - SUM(a) AS change",
    `FROM (\n  ${branches.join("\n  UNION ALL ")}\n) AS sides (name, value, a, b)`,
    `GROUP BY 1, 2 ORDER BY abs(change) DESC LIMIT ${MOST_MOVERS}`,
  );
}

function moversNote(candidates, answer, count) {
  const among = `Every value of ${listed(candidates)} was a candidate`;
  if (isUnfinished(answer)) return `${among}. So far these are only the likely ones.`;
  if (answer.stop === "exact") return count ? `${among}.` : `${among}, and none has changed.`;
  const unlisted = unlistedFigure(answer, 4);
  const caveat = "Two whose margins overlap may be in either order.";
  const unseen = unlisted ? ` A value not yet seen: ${unlisted.text}.` : "";
  return `${among}, and the confidence covers which are listed. ${caveat}${unseen}`;
}

/** The groups of an answer to `moversSql` that have changed, or may have. */
function moversIn(answer) {
  const groups = answer.rows.map(([column, value], row) => ({
    column,
    value,
    earlier: amountAt(answer, row, 2),
    later: amountAt(answer, row, 3),
    change: amountAt(answer, row, 4),
  }));
  return groups.filter(({ change }) => change.low !== 0 || change.high !== 0);
}

function moversTable(scene, sides, movers) {
  const bar = barsFor(movers.map(({ change }) => change));
  const names = [...sides.map(({ name }) => name), "Change"];
  const cell = (figure, place) => html("td", { class: "number", "data-name": names[place] }, written(figure));
  const line = ({ column, value, earlier, later, change }) => {
    const name = button(valueName(value), null, { title: "Look only at this group" });
    return html(
      "tr",
      { onclick: unlessSelecting(() => scene.select(column, { values: [value] })) },
      html("th", { scope: "row" }, html("small", {}, column), " ", name),
      [earlier, later, signed(change)].map(cell),
      html("td", { class: "drawn" }, bar(change)),
    );
  };
  const headings = [
    html("th", { scope: "col" }, "Group"),
    names.map((name) => html("th", { class: "number", scope: "col" }, name)),
    html("td", { class: "drawn" }),
  ];
  const figures = movers.flatMap(({ earlier, later, change }) => [earlier, later, change]);
  return table({ class: "stacks", style: aligned(marginWidth(figures)) }, headings, movers.map(line));
}

function moversView(scene, sides, candidates) {
  function body({ answer }) {
    const movers = moversIn(answer);
    return [
      html("div", { class: "scroll" }, movers.length > 0 && moversTable(scene, sides, movers)),
      html("p", { class: "note" }, moversNote(candidates, answer, movers.length)),
    ];
  }
  return {
    key: "movers",
    kind: "movers",
    title: "The groups that moved most",
    sql: moversSql(scene, sides, candidates),
    drills: drillsOf(scene, sides),
    body,
  };
}

export function changeViews(scene, { sides, candidates }) {
  if (!sides) return [];
  return [totalsView(scene, sides), candidates.length > 0 && moversView(scene, sides, candidates)];
}
