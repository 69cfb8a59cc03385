"""Random estimated queries on random tables that are large enough to be sampled."""

from collections import Counter
from dataclasses import dataclass
from random import Random

import duckdb

from .compare import miss
from .engines import Engines, RefusedError, Row, open_engines
from .expressions import CALL_FILTERS, Expressions
from .orders import Orders
from .packs import Packs
from .queries import STARS
from .tables import ZONES, load_tables

ROWS = 250_000
QUERIES_PER_TABLE = 200
CONFIDENCE = 0.95

KEYS = ["kind", "k", "flag", "year(posted)", "date_trunc('quarter', seen)", "y", "n % 3", "(<bool>)", "kind || (k % 2)"]
KEYS += ["CASE WHEN amount < 0 THEN 'credit' WHEN <bool> THEN 'some' END"]
TERMS = ["amount", "amount", "amount", "cost", "n", "x", "amount * rate", "abs(amount)", "least(cost, 500)", "<exact>"]
TERMS += ["CASE WHEN <bool> THEN amount <|ELSE 0|ELSE -cost> END"]
CALLS = ["sum({})", "sum({})", "sum({})", "avg({})", "count({})", "count(*)", "count_if(<bool>)"]
FORMULAS = ["{}"] * 8 + ["{} / {}", "{} - {}", "round({}, 1)", "round(100.0 * {} / nullif({}, 0), 2)", "-{} / 1000"]
FORMULAS += ["coalesce({}, 0)", "CAST({} AS BIGINT)", "CAST({} AS DECIMAL(30, 1))", "abs({}) + 1", "greatest({}, 0)"]

# Forms that must end in an estimate, each with its count of keys.
SAMPLED = {
    "SELECT sum(rate) / count(*), count_if(n > 0) FROM f WHERE id % 2 = 0": 0,
    "SELECT avg(abs(posted - opened)) FROM f JOIN d ON fk = dk": 0,
    "SELECT sum(n // 7), round(sum(power(y, 2)), 1) FROM f WHERE id % 2 = 0": 0,
    "SELECT id % 2, median(id), max(n), stddev(id) FROM f GROUP BY 1": 1,
    "SELECT id % 3 AS part, sum(n) AS total FROM f GROUP BY ALL HAVING total > 5e8": 1,
    "WITH t AS (SELECT id % 5 = 0 AS few, n FROM f) SELECT few, sum(n) FROM t GROUP BY 1 ORDER BY 2 DESC LIMIT 1": 1,
}


@dataclass(frozen=True)
class Request:
    sql: str
    keys: int
    share: float
    floor: float
    time_limit: bool

    def estimated(self) -> str:
        limit = " WITHIN 1 MILLISECONDS" if self.time_limit else ""
        return f"{self.sql} ERROR WITHIN {self.share:.0%} AT CONFIDENCE {CONFIDENCE:.0%}{limit}"


def request(random: Random, engines: Engines) -> Request:
    if random.random() < 0.6:
        sql, key_count = random.choice([Packs(random).query, Orders(random).query])()
        return Request(sql, key_count, random.choice([0.1, 0.2, 0.4]), random.choice([0, 0, 100_000]), time_limit=False)
    return star_request(random, engines)


def star_request(random: Random, engines: Engines) -> Request:
    """Formulas of sums over the facts and their dimensions."""
    source, leaves = random.choice(STARS)
    rows = Expressions(random, leaves)

    def value() -> str:
        # Drawn lazily, after the formula.
        calls = (rows.some(CALLS).format(rows.some(TERMS)) + rows.some(CALL_FILTERS) for _ in range(2))
        return random.choice(FORMULAS).format(*calls)

    key_forms = KEYS + ["region"] * 5 if "dk" in source else KEYS
    keys = [rows.some(key_forms) for _ in range(random.choice([0, 1, 1, 1, 1, 2]))]
    items = [f"{key} AS g{at}" for at, key in enumerate(keys)]
    items += [f"{value()} AS v{at}" for at in range(random.choice([1, 1, 2]))]
    sql = f"SELECT {', '.join(items)} FROM {rows.fill(source, 0)}" + rows.fill(random.choice(["", " WHERE <bool>"]), 2)
    names = ", ".join(f"g{at}" for at in range(len(keys)))
    sql += f" GROUP BY {names}" if keys else ""
    time_limit = random.random() < 0.15
    # Under a time limit the rows of HAVING and LIMIT are only the likely ones.
    if not time_limit and random.random() < 0.25:
        values = [row[len(keys)] for row in engines.expected(sql)]
        near = float(random.choice(values or [0]) or 0) * random.choice([0.5, 0.9, 1.02, 2])
        sql += f" HAVING v0 {random.choice('<>')} '{near}'::DOUBLE"
    if not time_limit and keys and random.random() < 0.3:
        sql += rows.fill(f" ORDER BY <v0 DESC, |v0 DESC, |v0, |v0 NULLS FIRST, |>{names} LIMIT <1|2|3|2 OFFSET 1>", 0)
    share = random.choice([0.05, 0.1, 0.2, 0.4])
    return Request(sql, len(keys), share, random.choice([0, 0, 0, 50, 100_000]), time_limit)


def check(engines: Engines, asked: Request, expected: list[Row]) -> tuple[str, str | None]:
    """How the request ended, and what was wrong, if anything."""
    try:
        answer = engines.answer(asked.estimated(), asked.floor)
    except RefusedError as error:
        return "disagreed", str(error)
    fault = miss(answer, expected, asked.keys, asked.share, asked.floor)
    if answer["stop"] != "exact":
        return "missed" if fault else "held", fault
    if asked.sql in SAMPLED:
        return "disagreed", "it was not estimated"
    # An exact answer has no right to miss.
    return "disagreed" if fault else "agreed", fault


def run(binary: str, seeds: range) -> Counter[str]:
    """Each seed makes one set of tables and its queries."""
    outcomes: Counter[str] = Counter()
    for seed in seeds:
        random = Random(seed)
        with open_engines(binary, random.choice(list(ZONES))) as engines:
            load_tables(engines, random, ROWS, extreme=False)
            fixed = [Request(sql, keys, 0.2, 0, time_limit=False) for sql, keys in SAMPLED.items()]
            for _ in range(QUERIES_PER_TABLE):
                try:
                    asked = fixed.pop() if fixed else request(random, engines)
                    expected = engines.expected(asked.sql)
                except duckdb.Error:
                    continue
                outcome, fault = check(engines, asked, expected)
                outcomes[outcome] += 1
                if fault:
                    print(f"seed {seed}, floor {asked.floor}: {asked.estimated()}\n    {fault[:400]}", flush=True)
    return outcomes
