// The user's choices, checked against the table and completed with defaults. Every view is made from a scene.

import { isNumeric } from "../answer.js";
import { quoted } from "../quote.js";
import { isFilterOf, isTime, where, without } from "./filters.js";
import { editionOf, isCategory } from "./profile.js";

/** "What changed" scans twice for each, and the service keeps 32 scans out of a worker process. */
export const MOST_BREAKDOWNS = 8;
/** The choice of measure that counts rows. */
export const COUNT = "*";

export function sceneOf(profile, choices, actions) {
  const { table } = profile;
  const namesOf = (test) => table.columns.filter(test).map(({ name }) => name);
  const measures = namesOf(isNumeric);
  const times = namesOf(isTime);
  const usualMeasure = table.measures[0] ?? null;
  const measure =
    choices.measure === COUNT ? null : (measures.find((name) => name === choices.measure) ?? usualMeasure);
  const categories = namesOf(isCategory).filter((name) => name !== measure);
  const breakdowns = Array.isArray(choices.by) ? choices.by : profile.categories();
  const filters = Array.isArray(choices.filters) ? choices.filters.filter((filter) => isFilterOf(table, filter)) : [];
  return {
    ...actions,
    table,
    edition: editionOf(table),
    profile,
    choices,
    measures,
    times,
    categories,
    filters,
    /** The column that is summed, or null to count rows. */
    measure,
    time: times.find((name) => name === choices.time) ?? times[0] ?? null,
    breakdowns: [...new Set(breakdowns)].filter((name) => categories.includes(name)).slice(0, MOST_BREAKDOWNS),
    total: measure === null ? "COUNT(*)" : `SUM(${quoted(measure)})`,
    from: `FROM ${quoted(table.name)}`,
    /**
     * The WHERE clause.
     * A view leaves out its `own` column's filter, so that it still shows what else could be picked.
     */
    where: (own) => where(table, without(filters, own)),
    selection: (column) => filters.find((filter) => filter.column === column),
  };
}
