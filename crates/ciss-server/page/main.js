// Joins the list of tables, the tabs and the address.

import { TABLE_DEFAULTS, go, onChange, state } from "./address.js";
import { connect } from "./connection.js";
import { button, byId, draw } from "./dom.js";
import { explore, useColumn } from "./explore/explorer.js";
import { insertName, showEditor } from "./sql/editor.js";
import { showFirstSteps, showTables } from "./tables.js";

const TABS = { overview: "Overview", changes: "What changed", sql: "SQL" };

let listing = null;

function chosenTable() {
  const tables = listing?.tables ?? [];
  if (state.table) return tables.find(({ name }) => name.toLowerCase() === state.table.toLowerCase());
  const [largest] = tables.toSorted((a, b) => b.rows - a.rows);
  return largest;
}

function chooseTable(table) {
  const tab = state.tab === "sql" ? "overview" : state.tab;
  const reset = table === chosenTable() ? {} : TABLE_DEFAULTS;
  go({ ...reset, table: table.name, tab });
}

function chooseColumn(table, column) {
  if (state.tab === "sql") return insertName(column.name);
  if (table !== chosenTable()) chooseTable(table);
  useColumn(column);
}

function show() {
  if (!Object.hasOwn(TABS, state.tab)) state.tab = "overview";
  const table = chosenTable();
  // Once chosen it stays, even if a larger one is loaded.
  state.table ||= table?.name ?? "";
  const isSql = state.tab === "sql";
  const isEmpty = listing?.tables.length === 0;
  const tab = ([name, text]) => button(text, () => go({ tab: name }), { "aria-current": name === state.tab && "page" });
  draw(byId("tabs"), Object.entries(TABS).map(tab));
  draw(byId("title"), table?.name ?? "");
  draw(byId("missing"), `There is no table called ${state.table}. Choose one from the list.`);
  document.title = table ? `${table.name} · CISS` : "CISS";
  byId("empty").hidden = !isEmpty;
  byId("missing").hidden = !listing || isEmpty || isSql || Boolean(table);
  byId("explorer").hidden = isSql || !table;
  byId("editor").hidden = !isSql;
  if (listing) showTables(listing, table, { chooseTable, chooseColumn });
  if (isEmpty) showFirstSteps(listing);
  explore(isSql ? undefined : table);
  if (isSql) showEditor(table);
}

onChange(show);
show();
connect((latest) => {
  listing = latest;
  show();
});
