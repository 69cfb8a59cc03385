// Saving an answer for a spreadsheet.

import { isEstimate, isNumeric, isUnfinished } from "./answer.js";
import { pause } from "./dom.js";

/** Without it, Excel reads UTF-8 as the system's code page. */
const BYTE_ORDER_MARK = "\ufeff";
const UNFINISHED = "unfinished: the bounds hold, but may be wide, and rows may be missing";
const ROWS_BETWEEN_PAUSES = 2000;

/** Text that a spreadsheet would run gets an apostrophe in front. */
function field(value, isNumber) {
  let text = String(value ?? "");
  if (!isNumber && /^([\t\r]|\s*[=+\-@])/.test(text)) text = `'${text}`;
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** Readers skip an empty line, which would lose a row whose one field is NULL. */
const line = (fields) => `${fields.join(",") || '""'}\n`;

/** In a column that may hold estimates, an exact value is its own bounds. */
function partsOf(cell, isEstimable) {
  if (isEstimate(cell)) return [cell.estimate, cell.low, cell.high];
  return isEstimable ? [cell, cell, cell] : [cell];
}

/** The lines of `ciss query --format csv`, with a last column that marks an unfinished answer. */
function* csvLines(answer) {
  const { estimable } = answer.explanation;
  const areNumbers = answer.columns.map(isNumeric);
  const names = answer.columns.flatMap(({ name }, column) =>
    estimable[column] ? [name, `${name}_low`, `${name}_high`] : [name],
  );
  const fields = (cell, column) => partsOf(cell, estimable[column]).map((part) => field(part, areNumbers[column]));
  const mark = (text) => (isUnfinished(answer) ? [field(text)] : []);
  yield line([...names.map((name) => field(name)), ...mark("answer_status")]);
  for (const row of answer.allRows()) yield line([...row.flatMap(fields), ...mark(UNFINISHED)]);
}

function save(file, name) {
  const href = URL.createObjectURL(file);
  const link = Object.assign(document.createElement("a"), { href, download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export async function download(answer, name) {
  const parts = [BYTE_ORDER_MARK];
  let lines = [];
  for (const text of csvLines(answer)) {
    lines.push(text);
    if (lines.length < ROWS_BETWEEN_PAUSES) continue;
    parts.push(new Blob([lines.join("")]));
    lines = [];
    await pause(0);
  }
  const file = new Blob([...parts, lines.join("")], { type: "text/csv;charset=utf-8" });
  save(file, `${name}${isUnfinished(answer) ? "-unfinished" : ""}.csv`);
}
