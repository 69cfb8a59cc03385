// What the SQL tab shows of a run: its state, rows and charts.

import { figureAt, isEstimate, unlistedFigure } from "../answer.js";
import { download } from "../csv.js";
import { byId, draw, html } from "../dom.js";
import { grid, rowKey } from "../grid.js";
import { badge, progress } from "../marks.js";
import { compact, duration, grouped, percent } from "../numbers.js";
import { convergence, strataRead } from "./charts.js";

/** What is on screen: the run, its answer, and the cell that the user picked for the plot. */
let drawn = {};
/** The last run whose outcome was scrolled into view. */
let revealed = null;

function summary({ stop, confidence, rows_read: read, rows_total: total, elapsed_ms: elapsed }) {
  const strong = (text) => html("b", {}, text);
  const level = confidence.toLocaleString("en", { style: "percent", maximumFractionDigits: 10 });
  return [
    strong(duration(elapsed)),
    total > 0 && [" · read ", strong(percent(read / total)), ` of ${compact(total)} rows`],
    stop !== "exact" && [" · all intervals hold at ", strong(level), " confidence"],
  ];
}

function missingGroupsNote(answer) {
  const { estimable } = answer.explanation;
  const bounds = answer.columns.flatMap(({ name }, column) => {
    if (!estimable[column]) return [];
    const { low, high, text } = unlistedFigure(answer, column);
    return Number.isFinite(low + high) ? [`${name} from ${text}`] : [];
  });
  return bounds.length ? `Groups may be missing, each with ${bounds.join(", ")}.` : "Groups may be missing.";
}

/** What the rows cannot say. */
function notes(answer) {
  const { reason, row_count: count } = answer.explanation;
  const all = [
    count === 0 && "No rows.",
    count > answer.rows.length && `The first ${answer.rows.length} of ${grouped(count)} rows; the CSV has them all.`,
    answer.unlisted_groups && missingGroupsNote(answer),
    answer.stop === "exact" && `Not sampled: ${reason}.`,
  ];
  return all.filter(Boolean).join(" ");
}

/** The first cell that is an estimate in the latest round that has any. */
function firstEstimate(answers) {
  const answer = answers.findLast(({ rows }) => rows.some((row) => row.some(isEstimate)));
  const row = answer?.rows.find((cells) => cells.some(isEstimate));
  return row && { key: rowKey(answer, row), column: row.findIndex(isEstimate) };
}

/** A cell's figure in each round that has it. */
function history(answers, { key, column }) {
  const points = answers.flatMap((answer) => {
    const places = [...answer.rows.keys()].filter((place) => rowKey(answer, answer.rows[place]) === key);
    // Rows that nothing tells apart cannot be followed from round to round.
    if (places.length !== 1) return [];
    return [{ ...figureAt(answer, places[0], column), rows: answer.rows_read, ms: answer.elapsed_ms }];
  });
  return points.filter(({ value }) => Number.isFinite(value));
}

function showChart(id, items, marks, caption) {
  byId(id).hidden = items.length === 0;
  if (items.length === 0) return;
  draw(byId(id).querySelector("figcaption span"), caption());
  draw(byId(id).querySelector("svg"), marks(items));
}

function showAnswer() {
  const { run, answer, picked } = drawn;
  const followed = answer && (picked ?? firstEstimate(run.shown));
  const follow = (cell) => {
    drawn.picked = cell;
    showAnswer();
  };
  draw(byId("rows"), answer && grid(answer, "Rows of the answer", { followed, follow }));
  draw(byId("notes"), answer && notes(answer));
  const cellName = () =>
    [answer.columns[followed.column].name, ...JSON.parse(followed.key).map((part) => part ?? "NULL")].join(" · ");
  showChart("convergence", followed ? history(run.shown, followed) : [], convergence, cellName);
  const strata = answer?.explanation.strata ?? [];
  const legend = () => (strata.some(({ settled }) => settled) ? "grey: from stored totals" : "");
  showChart("strata", strata, strataRead, legend);
}

function showState(run, answer, isCurrent) {
  const isWaiting = run?.isActive && !run.answer;
  byId("answer").hidden = !answer && !isWaiting;
  byId("download").disabled = !answer;
  byId("results").classList.toggle("outdated", isWaiting || !isCurrent);
  if (isWaiting) {
    draw(byId("state"), badge("running", "Running…"));
    draw(byId("summary"), `${((performance.now() - run.started) / 1000).toFixed(1)} s so far`);
  } else if (answer) {
    draw(byId("state"), isCurrent ? progress(answer) : badge("outdated", "Edited since this answer"));
    draw(byId("summary"), summary(answer));
  }
}

/**
 * Shows the latest `run`, and the rows of the latest that was `answered`.
 * `isCurrent` if those are for what the form holds.
 */
export function showReport(run, answered, isCurrent) {
  const answer = answered?.answer;
  const message = run?.error && !run.wasCutOff ? run.error.message : "";
  byId("error").hidden = !message;
  draw(byId("error"), message);
  showState(run, answer, isCurrent);
  if (answered !== drawn.run) {
    draw(byId("rows"));
    drawn = { run: answered };
  }
  if (answer !== drawn.answer || !answer) {
    drawn.answer = answer;
    showAnswer();
  }
  if (run !== revealed && (message || run?.answer)) {
    revealed = run;
    byId(message ? "error" : "answer").scrollIntoView({ block: "nearest" });
  }
}

byId("download").onclick = () => download(drawn.answer, "answer");
