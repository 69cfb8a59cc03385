// The list of tables and columns, and what to do when there are none.

import { button, byId, classes, draw, html } from "./dom.js";
import { compact } from "./numbers.js";

const NARROW = matchMedia("(max-width: 760px)");

/** The tables that the user has unfolded or folded. Any other is open if it is the chosen one, and there is room. */
const unfolded = new Map();

/** Shows the tables. Clicks go to `chooseTable` and `chooseColumn`. */
export function showTables(listing, chosen, actions) {
  const entry = (table) => {
    const isChosen = table === chosen;
    const isOpen = unfolded.get(table.name) ?? (isChosen && !NARROW.matches);
    const fold = () => {
      unfolded.set(table.name, !isOpen);
      showTables(listing, chosen, actions);
    };
    const column = (one) =>
      button([html("span", {}, one.name), html("small", {}, one.type)], () => actions.chooseColumn(table, one), {
        class: classes({ column: true, measure: table.measures.includes(one.name) }),
      });
    const name = [
      html("span", {}, table.name),
      html("small", {}, table.rows === 1 ? "1 row" : `${compact(table.rows)} rows`),
    ];
    return html(
      "li",
      {},
      button("", fold, { class: "fold", "aria-expanded": String(isOpen), "aria-label": `Columns of ${table.name}` }),
      button(name, () => actions.chooseTable(table), { class: "table", "aria-current": isChosen }),
      isOpen && html("div", { class: "columns" }, table.columns.map(column)),
    );
  };
  const unreadable = listing.unreadable.map((name) => html("p", {}, `${name} cannot be read; run ciss verify.`));
  draw(
    byId("tables"),
    listing.tables.length ? html("ul", {}, listing.tables.map(entry)) : html("p", {}, "None yet."),
    unreadable,
  );
}

/** A path as one word of a shell's command. */
const shellWord = (path) => (/^[\w/.:-]+$/.test(path) ? path : `'${path.replaceAll("'", "'\\''")}'`);

/** Shows the commands that fill an empty database. */
export function showFirstSteps({ location }) {
  const database = location ? shellWord(location) : "DB";
  const commands = `ciss generate ledger.parquet --rows 1M\nciss load ${database} ledger.parquet`;
  draw(
    byId("empty"),
    html("h2", {}, "This database has no tables yet"),
    html(
      "p",
      {},
      "These commands make up a ledger and load it. Your own CSV, Parquet or Excel file loads in the same way.",
    ),
    html("pre", {}, commands),
    !location && html("p", {}, "Run them on the server's machine. DB is the database that ciss serve was given."),
    html("p", {}, "The table will appear here by itself."),
  );
}
