// Users' names and values as SQL.

/** Words that cannot be bare names, or that read badly as such. */
const RESERVED = new Set(
  `all and any as asc between by case cast cross cube current_date current_time current_timestamp default desc
   distinct else end error except exists false for from full group having in inner intersect interval into is
   join lateral left like limit not null offset on or order outer pivot qualify returning right rollup select
   some table tablesample then top trim true union unpivot user using values when where window with within`.split(
    /\s+/,
  ),
);

export const quoted = (name) =>
  /^[a-z_]\w*$/i.test(name) && !RESERVED.has(name.toLowerCase()) ? name : `"${name.replaceAll('"', '""')}"`;

/** A quoted constant, which SQL reads as the type beside it. */
export const literal = (text) => `'${text.replaceAll("'", "''")}'`;

/** A statement with one clause to a line. Clauses that are not text are left out. */
export const statement = (...clauses) => clauses.filter(Boolean).join("\n");
