// What the explorer must learn of a table before it can choose its views.

import { figureAt } from "../answer.js";
import { Outage, ask, listVersions } from "../api.js";
import { quoted } from "../quote.js";
import { isDay, periodOf, periodsBetween, today } from "./calendar.js";

/** The most bars of one view. */
export const MOST_VALUES = 40;
const USUAL_BREAKDOWNS = 4;
const MOST_COLUMNS_TRIED = 16;
/** A column with more values still makes a view, if its commonest cover this share of the rows. */
const LEAST_COVERAGE = 0.07;
/** Up to here, counting all a column's values costs no more than sampling them. */
const SMALL_TABLE_ROWS = 2e6;

export const isCategory = ({ type }) => ["text", "boolean", "integer"].includes(type);

/** The answer that counts a column's commonest values, or nothing if that takes too long. */
async function commonest(table, column) {
  const counted = `SELECT ${quoted(column.name)}, COUNT(*) FROM ${quoted(table.name)} GROUP BY 1`;
  const sql = `${counted} ORDER BY 2 DESC LIMIT ${MOST_VALUES + 1}`;
  const pace = table.rows > SMALL_TABLE_ROWS ? { within: "20%", time_limit: "300ms" } : {};
  try {
    return await ask({ sql, ...pace });
  } catch (error) {
    if (error.code !== "time_limit") throw error;
  }
}

/** How well a column splits the rows: 2 if it has a few values, or else the share that its commonest cover. */
async function merit(table, column) {
  const answer = await commonest(table, column);
  const counts = answer?.rows.map((_, row) => figureAt(answer, row, 1).value) ?? [];
  if (counts.length <= MOST_VALUES) return counts.length > 1 ? 2 : 0;
  if (column.type === "integer") return 0;
  const named = counts.filter((_, row) => answer.rows[row][0] !== null);
  return named.reduce((sum, count) => sum + count) / table.rows;
}

async function mainCategories(table) {
  const candidates = table.columns.filter((column) => isCategory(column) && !table.measures.includes(column.name));
  const integersLast = candidates.toSorted((a, b) => (a.type === "integer") - (b.type === "integer"));
  const tried = [];
  for (const column of integersLast.slice(0, MOST_COLUMNS_TRIED)) {
    tried.push({ name: column.name, merit: await merit(table, column) });
    if (tried.filter((one) => one.merit > 1).length === USUAL_BREAKDOWNS) break;
  }
  const best = tried.filter((one) => one.merit >= LEAST_COVERAGE).toSorted((a, b) => b.merit - a.merit);
  return best.slice(0, USUAL_BREAKDOWNS).map(({ name }) => name);
}

async function range(table, column, where = "") {
  const { rows } = await ask({
    sql: `SELECT MIN(${quoted(column)}), MAX(${quoted(column)}) FROM ${quoted(table.name)} ${where}`,
  });
  return rows[0][0] === null ? null : rows[0];
}

async function finiteRange(table, column) {
  const ends = await range(table, column);
  const isFinite = !ends || ends.map(Number).every(Number.isFinite);
  return isFinite ? ends : range(table, column, `WHERE isfinite(${quoted(column)})`);
}

async function calendar(table, column) {
  const ends = await range(table, column);
  if (!ends) return null;
  const [first, last] = ends.map((time) => time.slice(0, 10));
  const whole = isDay(first) && isDay(last) && periodsBetween(first, last);
  const isZoned = ends[0].endsWith("Z");
  if (whole) return { first, last, isZoned, ...whole };
  // A stand-in such as 9999-12-31 would stretch the axis, so only the years that have rows are set out.
  const year = `year(${quoted(column)})`;
  const { rows } = await ask({
    sql: `SELECT ${year}, COUNT(*) FROM ${quoted(table.name)} WHERE ${year} BETWEEN 1 AND 9999 GROUP BY 1 ORDER BY 1`,
  });
  const periods = rows.map(([number]) => periodOf(`${String(number).padStart(4, "0")}-01-01`, "year"));
  if (periods.length === 0) return null;
  const lastPastYear = periods.findLast(({ to }) => to < today()) ?? periods.at(-1);
  const lastRealDay = isDay(last) && last <= today() ? last : lastPastYear.to;
  return { first: periods[0].from, last: lastRealDay, isZoned, unit: "year", periods };
}

/** What changes with a table's rows. One that is dropped and loaded again starts at the same version. */
export const editionOf = (table) => JSON.stringify(table);

/**
 * Each fact is undefined until it is known, and null if there is none or the server refused to say.
 * It is asked for when first needed, and again for a new edition.
 */
export class Profile {
  #facts = new Map();

  constructor(table, onLearn) {
    this.table = table;
    this.onLearn = onLearn;
  }

  /** Why a fact could not be learnt. */
  get error() {
    return [...this.#facts.values()].find(({ error, edition }) => error && edition === editionOf(this.table))?.error;
  }

  categories() {
    return this.#fact(["categories"], () => mainCategories(this.table));
  }

  /** The least and greatest finite value of a column of numbers. */
  range(column) {
    return this.#fact(["range", column], () => finiteRange(this.table, column));
  }

  /** The `first` and `last` day of a column, and the `periods` of one `unit` between them. */
  calendar(column) {
    return this.#fact(["calendar", column], () => calendar(this.table, column));
  }

  /** The versions that can be queried, latest first. */
  versions() {
    return this.#fact(["versions"], async () => (await listVersions(this.table.name)).filter(({ kept }) => kept));
  }

  columnsAt(version) {
    const sql = `SELECT * FROM ${quoted(this.table.name)} AT (VERSION => ${version}) LIMIT 0`;
    return this.#fact(["columns", version], async () => (await ask({ sql })).columns);
  }

  #fact(name, learn) {
    const key = JSON.stringify(name);
    const fact = this.#facts.get(key) ?? {};
    this.#facts.set(key, fact);
    const edition = editionOf(this.table);
    if (fact.edition !== edition) {
      Object.assign(fact, { edition, error: null });
      this.#learn(fact, learn);
    }
    return fact.value;
  }

  async #learn(fact, learn) {
    const { edition } = fact;
    try {
      const value = await learn();
      if (fact.edition === edition) fact.value = value;
    } catch (error) {
      if (error instanceof Outage) {
        // With no edition, it is asked for again.
        delete fact.edition;
        return;
      }
      if (fact.edition === edition) Object.assign(fact, { value: null, error });
    }
    this.onLearn();
  }
}
