// Wires the form to the service, and each round to the table and charts.

import { listTables, rounds, useToken } from "./api.js";
import { drawConvergence, drawStrata } from "./charts.js";
import { byId, html } from "./dom.js";
import { interval, isEstimate } from "./numbers.js";
import { notes, rowKey, showRows, summary, toCsv } from "./results.js";
import { showTables, suggestion } from "./tables.js";

/** Rounds can come a millisecond apart, so the first few each stay up this long. The times shown are the real ones. */
const PAUSE_MS = matchMedia("(prefers-reduced-motion)").matches ? 0 : 220;
const PAUSED_ROUNDS = 8;
const STATES = { tolerance: "Within tolerance", exact: "Exact", time_limit: "Time limit reached", cancelled: "Stopped" };

/** The latest query: the answers of its rounds, and the cell that the plot follows if the user chose one. */
let query = { answers: [], chosen: null, controller: new AbortController() };

function complain(error) {
  byId("error").hidden = !error;
  byId("error").textContent = error?.message ?? "";
  byId("unlock").hidden = error?.code !== "unauthorized";
}

/** The first cell that is an estimate in the latest round that has any. */
function firstEstimate(answers) {
  const answer = answers.findLast(({ rows }) => rows.some((row) => row.some(isEstimate)));
  const row = answer?.rows.find((row) => row.some(isEstimate));
  return row && { key: rowKey(answer, row), column: row.findIndex(isEstimate) };
}

function showChart(id, items, draw, caption) {
  byId(id).hidden = items.length === 0;
  if (items.length === 0) return;
  byId(id).querySelector("figcaption span").textContent = caption();
  draw(byId(id).querySelector("svg"), items);
}

function show() {
  const answer = query.answers.at(-1);
  const followed = query.chosen ?? firstEstimate(query.answers);
  byId("answer").hidden = !answer;
  if (answer) {
    byId("state").className = answer.stop ?? "";
    byId("state").textContent = STATES[answer.stop] ?? "Narrowing…";
    byId("summary").replaceChildren(...summary(answer));
    byId("notes").textContent = notes(answer);
    showRows(byId("rows"), answer, followed, (cell) => {
      query.chosen = cell;
      show();
    });
  }
  const points = query.answers.flatMap((round) => {
    // Rows that nothing tells apart cannot be followed from round to round.
    const matches = followed ? round.rows.filter((row) => rowKey(round, row) === followed.key) : [];
    const range = matches.length === 1 ? interval(matches[0][followed.column]) : null;
    return Number.isFinite(range?.value) ? [{ ...range, rows: round.rows_read, ms: round.elapsed_ms }] : [];
  });
  const cellName = () => [answer.columns[followed.column].name, ...JSON.parse(followed.key).map((part) => part ?? "NULL")].join(" · ");
  showChart("convergence", points, drawConvergence, cellName);
  const strata = answer?.explanation.strata ?? [];
  showChart("strata", strata, drawStrata, () => (strata.some(({ settled }) => settled) ? "grey: from stored totals" : ""));
}

async function run() {
  query.controller.abort();
  const own = (query = { answers: [], chosen: null, controller: new AbortController() });
  const field = (id) => byId(id).value.trim() || undefined;
  const request = { sql: byId("sql").value, within: field("within"), confidence: field("confidence"), time_limit: field("time-limit") };
  const { signal } = own.controller;
  complain(null);
  show();
  byId("stop").disabled = false;
  try {
    let shownAt = 0;
    for await (const answer of rounds({ ...request, explain: true }, signal)) {
      signal.throwIfAborted();
      const isEarly = own.answers.push(answer) <= PAUSED_ROUNDS;
      if (answer.stop || !(isEarly || performance.now() - shownAt > 100)) continue;
      show();
      shownAt = performance.now();
      if (isEarly) await new Promise((resume) => setTimeout(resume, PAUSE_MS));
    }
  } catch (error) {
    if (own !== query) return;
    // Every round's interval holds, so the latest one stands as the answer.
    if (own.answers.length) own.answers.at(-1).stop = "cancelled";
    if (!signal.aborted) complain(error);
    else if (!own.answers.length) complain(new Error("Stopped before there was an answer."));
  }
  byId("stop").disabled = true;
  show();
}

function insert(text) {
  const box = byId("sql");
  box.setRangeText(text, box.selectionStart, box.selectionEnd, "end");
  box.focus();
}

let listed = "";

async function refreshTables() {
  const listing = await listTables();
  // Redrawing an unchanged list would swallow the click that brought the focus back.
  if (listed === (listed = JSON.stringify(listing))) return;
  showTables(byId("tables"), listing, insert);
  const largest = listing.tables.toSorted((a, b) => b.rows - a.rows)[0];
  if (largest && !byId("sql").value) byId("sql").value = suggestion(largest);
}

byId("ask").onsubmit = (event) => {
  event.preventDefault();
  run();
};
byId("sql").onkeydown = (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) byId("ask").requestSubmit();
};
byId("stop").onclick = () => query.controller.abort();
byId("download").onclick = () => {
  const href = URL.createObjectURL(new Blob([toCsv(query.answers.at(-1))], { type: "text/csv" }));
  html("a", { href, download: "answer.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
};
byId("unlock").onsubmit = (event) => {
  event.preventDefault();
  useToken(byId("token").value.trim());
  refreshTables().then(() => complain(null), complain);
};
addEventListener("focus", () => refreshTables().catch(() => {}));
refreshTables().catch(complain);
