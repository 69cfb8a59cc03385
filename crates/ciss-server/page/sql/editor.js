// The SQL box and its settings.

import { draft, go, state } from "../address.js";
import { byId } from "../dom.js";
import { quoted, statement } from "../quote.js";
import { showReport } from "./report.js";
import { Run } from "./run.js";

const FIELDS = ["sql", "within", "confidence", "limit"];

let run = null;
/** The latest run that has something to show. */
let answered = null;
/** Whether the user has been at the box. Until then it holds a query that suits the chosen table. */
let isTouched = false;

/** A first query. It has no filter, so it gives rows whatever the table holds. */
function starter({ name, columns, measures, rows }) {
  const key = rows > 0 && columns.find(({ type }) => type === "text");
  const total = measures.length ? `SUM(${quoted(measures[0])})` : "COUNT(*)";
  const from = `FROM ${quoted(name)}`;
  if (!key) return statement(`SELECT ${total}`, from);
  return statement(`SELECT ${quoted(key.name)}, ${total}`, from, "GROUP BY 1 ORDER BY 2 DESC LIMIT 20");
}

const typed = () => Object.fromEntries(FIELDS.map((name) => [name, byId(name).value]));

function request() {
  const setting = (name) => byId(name).value.trim() || undefined;
  return {
    sql: byId("sql").value,
    within: setting("within"),
    confidence: setting("confidence"),
    time_limit: setting("limit"),
  };
}

const isAsked = (some) => JSON.stringify(some?.request) === JSON.stringify(request());

function report() {
  if (run?.answer || run?.isRefused) answered = run;
  byId("stop").disabled = !run?.isActive;
  showReport(run, answered, isAsked(answered));
}

function start() {
  run?.abandon();
  run = new Run(request(), report);
  report();
}

export function showEditor(table) {
  const sql = state.sql || (isTouched || !table ? "" : starter(table));
  for (const name of FIELDS) {
    const text = name === "sql" ? sql : state[name];
    // Setting the same text again would wipe what can be undone.
    if (byId(name).value !== text.replace(/\r\n?/g, "\n")) byId(name).value = text;
  }
  // An address whose query was run gives its answer too.
  const isToRun = state.ran && (!isAsked(run) || run.wasCutOff);
  if (isToRun) start();
  else report();
}

/** Types a name at the caret, apart from its neighbours. */
export function insertName(name) {
  const box = byId("sql");
  const before = /[^\s(.]$/.test(box.value.slice(0, box.selectionStart)) ? " " : "";
  const after = /^[^\s),.;]/.test(box.value.slice(box.selectionEnd)) ? " " : "";
  box.focus();
  // This is the only way of editing a text box that Undo knows of.
  document.execCommand("insertText", false, before + quoted(name) + after);
}

byId("ask").oninput = () => {
  isTouched = true;
  draft({ ...typed(), ran: false });
};
byId("ask").onsubmit = (event) => {
  event.preventDefault();
  start();
  go({ ...typed(), ran: true });
};
byId("ask").onkeydown = (event) => {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  byId("ask").requestSubmit();
};
byId("stop").onclick = () => run.stop();
