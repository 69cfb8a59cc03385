// Filters: `{column, values}` with text or nulls,
// or `{column, from, to}` with days (both included) or numbers (`to` excluded).

import { isNumeric } from "../answer.js";
import { grouped } from "../numbers.js";
import { literal, quoted } from "../quote.js";
import { isDay, spanName } from "./calendar.js";

export const isTime = ({ type }) => /^(date|timestamp)/.test(type);

const isTextOrNull = (value) => value === null || typeof value === "string";

/** Whether a filter from the address is one that this table can have. Nothing else reaches the SQL. */
export function isFilterOf(table, filter) {
  const column = table.columns.find(({ name }) => name === filter?.column);
  if (!column) return false;
  const { values, from, to } = filter;
  if (values !== undefined) return Array.isArray(values) && values.length > 0 && values.every(isTextOrNull);
  if (isTime(column)) return [from, to].every(isDay);
  return isNumeric(column) && [from, to].every((end) => end === null || Number.isFinite(end));
}

function amongValues(name, values) {
  const present = values.filter((value) => value !== null).map(literal);
  const tests = [
    present.length > 0 && `${name} IN (${present.join(", ")})`,
    values.includes(null) && `${name} IS NULL`,
  ].filter(Boolean);
  return tests.length > 1 ? `(${tests.join(" OR ")})` : tests[0];
}

export function condition(table, { column, values, from, to }) {
  const name = quoted(column);
  const { type } = table.columns.find((one) => one.name === column);
  if (values) return amongValues(name, values);
  if (type === "date") return `${name} BETWEEN DATE '${from}' AND DATE '${to}'`;
  if (isTime({ type })) return `${name} >= DATE '${from}' AND ${name} < DATE '${to}' + INTERVAL 1 DAY`;
  const tests = [from !== null && `${name} >= ${from}`, to !== null && `${name} < ${to}`];
  return tests.filter(Boolean).join(" AND ") || `${name} IS NOT NULL`;
}

export const where = (table, filters, gap = "\n  ") =>
  filters.length > 0 && `WHERE ${filters.map((filter) => condition(table, filter)).join(`${gap}AND `)}`;

export const without = (filters, column) => filters.filter((filter) => filter.column !== column);

/** The filters with that of `column` replaced in its place, or taken out if `selection` is null. */
export function withSelection(filters, column, selection) {
  const others = without(filters, column);
  if (!selection) return others;
  const place = filters.findIndex((filter) => filter.column === column);
  return others.toSpliced(place < 0 ? others.length : place, 0, { column, ...selection });
}

/** Text that could be taken for another value is quoted, with its spaces made visible. */
export function valueName(value) {
  if (value === null) return "(none)";
  if (value === "") return "(blank)";
  const shown = value.replace(/^\s+|\s\s+|\s$/g, (spaces) => "·".repeat(spaces.length));
  return shown !== value || ["(none)", "(blank)"].includes(value) ? `“${shown}”` : value;
}

export function selectionName({ values, from, to }) {
  if (values) return values.map(valueName).join(", ");
  if (isDay(from)) return spanName({ from, to });
  if (from === null) return to === null ? "any" : `under ${grouped(to)}`;
  return to === null ? `${grouped(from)} or more` : `${grouped(from)} to under ${grouped(to)}`;
}
