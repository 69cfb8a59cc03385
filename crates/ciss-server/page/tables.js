// The list of tables and columns.

import { html } from "./dom.js";
import { compact } from "./numbers.js";

const RESERVED = new Set(
  `all and as asc between by case cast current_date current_time current_timestamp default desc distinct else end except
   exists false for from full group having in inner intersect interval into is join left like limit not null offset on or
   order outer right select table then top true union user using values when where window with`.split(/\s+/),
);

const quoted = (name) =>
  /^[a-z_]\w*$/i.test(name) && !RESERVED.has(name.toLowerCase()) ? name : `"${name.replaceAll('"', '""')}"`;

/** A first query that suits a table. */
export function suggestion({ name, columns, measures }) {
  const first = (type) => columns.filter((column) => column.type === type).map((column) => quoted(column.name))[0];
  const [key, date] = [first("text"), first("date")];
  const total = measures.length ? `SUM(${quoted(measures[0])})` : "COUNT(*)";
  const lines = [
    `SELECT ${key ? `${key}, ` : ""}${total} AS total`,
    `FROM ${quoted(name)}`,
    date && `WHERE EXTRACT(month FROM ${date}) <= 6`,
    key && `GROUP BY ${key} ORDER BY ${key}`,
  ];
  return lines.filter(Boolean).join("\n");
}

/** Shows the tables in `place`. Clicking a column hands its name, as SQL, to `insert`. */
export function showTables(place, { tables, unreadable }, insert) {
  const opened = new Map([...place.querySelectorAll("details")].map((entry) => [entry.dataset.name, entry.open]));
  const entries = tables.map((table, index) => {
    const columns = table.columns.map(({ name, type }) => {
      const kind = table.measures.includes(name) ? "measure" : "";
      const button = html("button", { class: kind, title: name }, html("span", {}, name), html("small", {}, type));
      button.onclick = () => insert(quoted(name));
      return button;
    });
    const heading = html("summary", {}, html("span", {}, table.name), html("small", {}, `${compact(table.rows)} rows`));
    const entry = html("details", { "data-name": table.name }, heading, ...columns);
    entry.open = opened.get(table.name) ?? index < 2;
    return entry;
  });
  entries.push(...unreadable.map((name) => html("p", {}, `${name} cannot be read; run ciss verify.`)));
  place.replaceChildren(...(entries.length ? entries : [html("p", {}, "None yet. Add one with ciss load.")]));
}
