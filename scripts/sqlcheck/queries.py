"""Random queries over the tables of `tables.py`."""

from dataclasses import dataclass
from random import Random

from .expressions import CALL_FILTERS, DIMENSION, FACTS, Expressions, Leaves, joined
from .orders import Orders
from .packs import Packs
from .subqueries import correlated_query

OUTER: Leaves = {"int": ["ek"], "text": ["label"]}
REPEATING: Leaves = {"int": ["mk"], "text": ["tag"]}

STARS: list[tuple[str, Leaves]] = [
    *[("f", FACTS)] * 8,
    ("f <|LEFT> JOIN d ON <fk = dk|d.dk = f.fk|code = dcode>", joined(FACTS, DIMENSION)),
    ("d JOIN f ON dk = fk", joined(FACTS, DIMENSION)),
    ("f <|LEFT> JOIN d ON fk = dk <|LEFT> JOIN e ON parent = ek", joined(FACTS, DIMENSION, OUTER)),
    ("f <|LEFT> JOIN d ON fk = dk <|LEFT> JOIN e ON k = ek", joined(FACTS, DIMENSION, OUTER)),
]
SOURCES: list[tuple[str, Leaves]] = [
    *STARS,
    ("f <|LEFT|RIGHT|FULL> JOIN d ON fk = dk AND <region = 'north'|flag|k != 1>", joined(FACTS, DIMENSION)),
    ("f <|LEFT|RIGHT|FULL> JOIN m ON k = mk", joined(FACTS, REPEATING)),
    ("d LEFT JOIN f ON dk = fk", joined(FACTS, DIMENSION)),
    ("f <|LEFT|RIGHT|FULL> JOIN (SELECT dk AS fk, region FROM d) r USING (fk)", joined(FACTS, {"text": ["region"]})),
    ("(SELECT *, <dec> AS z, <text> AS w FROM f WHERE <bool>)", joined(FACTS, {"dec": ["z"] * 4, "text": ["w"] * 3})),
    ("(SELECT * FROM f WHERE <bool> UNION ALL SELECT * FROM f) u", FACTS),
]

SUMS: Leaves = {
    "int": ["count(*)", "count(<number>)", "count(<text>)", "sum(<int>)", "count_if(<bool>)"],
    "dec": [
        "sum(<dec>)",
        "sum(<amount|amount|wide>)",
        "sum(<exact> * <dec>)",
        "sum(CASE WHEN <bool> THEN <dec> ELSE 0 END)",
    ],
    "float": ["sum(<float>)", "avg(<number>)"],
}
OTHER_AGGREGATES: Leaves = {
    "int": ["count(DISTINCT <number>)", "count(DISTINCT <text>)", "<min|max>(<int>)", "sum(DISTINCT <int>)"],
    "dec": ["<min|max>(<dec>)", "median(<cost|rate|-cost>)", "<quantile_cont|quantile_disc>(cost, <0.1|0.25|0.995>)"],
    "float": ["<min|max>(<float>)", "median(<int>)", "quantile_cont(<n|y>, <0.3|0.9>)", "stddev(<cost|n>)"],
    "text": ["<min|max>(<text>)", "arg_max(<kind|code>, id)", "string_agg(<kind|k>, '/' ORDER BY id)"],
    "date": ["<min|max>(<date>)"],
}
ARITHMETIC = ["<exact>", "<exact>", "<exact> <+|-> <exact>", "round(<dec>, <-1|1>)", "coalesce(<dec>, 0)", "<int> // 3"]
WINDOWS = [
    "<rank|dense_rank>() OVER (PARTITION BY <bool> ORDER BY <number> <|DESC>)",
    "<sum|avg|min|count>(<exact>) OVER (<|PARTITION BY kind> ORDER BY id <|ROWS 3 PRECEDING>)",
    "<lag|lead>(<text>) OVER (ORDER BY id)",
]
CONDITIONS = ["<bool>"] * 19 + ["wide OP <=number>"]
SUBQUERIES = [
    "<int> <|NOT> IN (SELECT <mk FROM m|parent FROM d>)",
    "<|NOT> EXISTS (SELECT 1 FROM d inside WHERE inside.dk = k AND inside.region = 'north')",
    "<exact> OP (SELECT <max|min|sum>(weight) FROM d)",
    "<text> OP (SELECT inside.region FROM d inside WHERE inside.dk = k)",
]
TYPES = ["int", "int", "dec", "float", "bool", "date", "time", "zoned", "text", "text"]
DIRECTION = "<|DESC> <||NULLS FIRST|NULLS LAST>"


@dataclass(frozen=True)
class Query:
    sql: str
    # Whether its ORDER BY leaves no choice.
    ordered: bool = False
    # What DuckDB is asked in its place, where DuckDB gets the statement itself wrong.
    equivalent: str | None = None


def exact_query(random: Random) -> Query:
    if random.random() < 0.2:
        return Query(correlated_query(random))
    if random.random() < 0.2:
        return Query(Packs(random).query()[0])
    if random.random() < 0.3:
        return Query(Orders(random).query()[0])

    source, leaves = random.choice(SOURCES)
    rows = Expressions(random, leaves)
    source = Expressions(random, FACTS).fill(source, 2)
    if random.random() < 0.65:
        source += " WHERE " + rows.fill(random.choice(SUBQUERIES if random.random() < 0.07 else CONDITIONS), 3)
    return grouped(random, rows, source) if random.random() < 0.8 else listing(random, rows, source)


def aggregates(random: Random, rows: Expressions) -> Leaves:
    """A few calls of each type."""
    forms = joined(SUMS, OTHER_AGGREGATES) if random.random() < 0.3 else SUMS

    def call(form: str) -> str:
        return rows.fill(form + random.choice(CALL_FILTERS), 2)

    return {kind: [call(random.choice(some)) for _ in range(2)] for kind, some in forms.items() if some}


def grouped(random: Random, rows: Expressions, source: str) -> Query:
    keys = [rows.of(random.choice(TYPES), random.randint(0, 2)) for _ in range(random.choice([0, 0, 1, 1, 1, 2, 3]))]
    calls = aggregates(random, rows)
    # The last digits of a sum of floats depend on the order of adding, so nothing may round or compare them.
    sums = Expressions(random, {kind: some for kind, some in calls.items() if kind != "float"})
    narrow = {"int": "BIGINT", "dec": "DECIMAL(28, 4)"}
    groups = Expressions(random, {kind: [f"({call})::{narrow[kind]}" for call in calls[kind]] for kind in narrow})
    values = [random.choice([groups.fill("<exact>", 2), sums.fill(random.choice(ARITHMETIC), 0)])]
    values += [random.choice(calls[kind]) for kind in random.choices(list(calls), k=random.randint(1, 2))]
    ratio = sums.fill("<exact> / <exact>", 0)
    if random.random() < 0.2:
        values.append(ratio)
    names = [f"g{at}" for at in range(len(keys))]
    items = [f"{key} AS {name}" for key, name in zip(keys, names, strict=True)]
    items += [f"{value} AS v{at}" for at, value in enumerate(values)]
    sql = f"SELECT {', '.join(items)} FROM {source}"
    if keys:
        ordinals = ", ".join(str(at + 1) for at in range(len(keys)))
        forms = [ordinals, ", ".join(names), "ALL", ", ".join(f"({key})" for key in keys)]
        sql += " GROUP BY " + random.choice(forms * 4 + [f"ROLLUP ({names[0]})"])
    if random.random() < 0.25:
        sql += " HAVING " + groups.fill(random.choice(["<bool>", "v0 OP <=exact>"]), 2)
    if random.random() < 0.15:
        outer = random.choice(["*", "*, v0 + 1", "count(*), sum(v0)"])
        return Query(f"WITH t AS ({sql}) SELECT {outer} FROM t" + groups.fill("<| WHERE v0 != 0>", 0))
    if not keys or "ROLLUP" in sql or random.random() < 0.5:
        return Query(sql)
    order = ", ".join(rows.fill(f"{name} {DIRECTION}", 0) for name in ["v0"] * random.randint(0, 1) + names)
    limit = rows.fill("<|LIMIT 3|LIMIT 1|LIMIT 0|LIMIT 4 OFFSET 2|OFFSET 1>", 0)
    return Query(f"{sql} ORDER BY {order} {limit}", ordered=True)


def listing(random: Random, rows: Expressions, source: str) -> Query:
    kinds = random.choices(TYPES, k=random.randint(1, 3))

    def select() -> str:
        return ", ".join(f"{rows.of(kind, 3)} AS c{at}" for at, kind in enumerate(kinds))

    shape = random.random()
    if shape < 0.2:
        operator = rows.fill("<UNION|EXCEPT|INTERSECT> <|ALL>", 0)
        return Query(f"SELECT {select()} FROM {source} {operator} SELECT {select()} FROM {source}")
    if shape < 0.4:
        facts = Expressions(random, FACTS)
        qualify = facts.fill("<| QUALIFY row_number() OVER (PARTITION BY k ORDER BY amount DESC, id) = 1>", 0)
        return Query(f"SELECT id, {facts.fill(random.choice(WINDOWS), 2)} FROM f{qualify}")
    sql = f"SELECT {rows.fill('<||DISTINCT>', 0)} {select()} FROM {source}"
    order = ", ".join(rows.fill(f"c{at} {DIRECTION}", 0) for at in range(len(kinds)))
    return Query(sql) if shape < 0.7 else Query(f"{sql} ORDER BY {order} LIMIT 10", ordered=True)
