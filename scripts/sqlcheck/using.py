"""Chains of joins with USING, of every kind, and each way of naming the column that they share."""

from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from itertools import product

import pyarrow as pa
import pyarrow.parquet as pq

from .engines import open_engines
from .fuzz import check
from .queries import Query

# Each set of tables has a key that no other table has, and the names do not sort as the tables are joined.
KEYS = {name: [None, *(key for key in range(1, 16) if key >> bit & 1)] for bit, name in enumerate("tbuc")}
KINDS = ["JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"]
SOURCES = [
    "t {0} b USING (k) {1} u USING (k)",
    "t {0} b USING (k) {1} u USING (k) {2} c USING (k)",
    "t {0} (b {1} u USING (k)) USING (k)",
    "(t {0} b USING (k)) {1} (u {2} c USING (k)) USING (k)",
    "t {0} b USING (k) {1} (SELECT k AS j, in_u FROM u) u ON k = j",
    "t {0} b USING (k) NATURAL JOIN u",
    "t NATURAL LEFT JOIN b NATURAL LEFT JOIN u",
    "main.t {0} main.b USING (k) {1} u USING (k)",
    "u {0} (t {1} b USING (k)) a USING (k)",
    "t NATURAL JOIN b NATURAL LEFT JOIN u {0} c USING (k)",
    "t {0} b USING (k) {1} (SELECT k::DECIMAL(9, 2) AS k, in_u FROM u) u USING (k)",
    "(FROM t) {0} (FROM b) USING (k) {1} (FROM u) USING (k)",
    "(SELECT *, k % 2 AS j FROM t) t {0} (SELECT *, k % 3 AS j FROM b) b USING (k, j) {1} u USING (k)",
    "(SELECT 99 AS k) z, t {0} b USING (k) {1} u USING (k)",
    "(t {0} b USING (k)) tb {1} u USING (k)",
    "t {0} b USING (k) SEMI JOIN c USING (k) {1} u USING (k)",
    "t {0} b USING (k) {1} u USING (k) LEFT JOIN (SELECT k, in_c FROM c) c ON in_c = in_t + 1",
]
STATEMENTS = [
    "SELECT * FROM {}",
    "SELECT k, in_t, in_b, in_u FROM {} WHERE k + 1 > 2 OR k IS NULL",
    "SELECT k, sum(in_u) FROM {} GROUP BY k",
    "SELECT k, t.k, b.k FROM {}",
    "SELECT k FROM c WHERE k IN (SELECT k FROM {})",
    "SELECT k, (SELECT k AS top FROM {} GROUP BY top HAVING count(k) > 0 ORDER BY sum(in_u), k DESC LIMIT 1) FROM c",
    "SELECT k, n FROM c, LATERAL (SELECT count(k) AS n FROM {} WHERE k < c.k)",
    "SELECT in_u, (SELECT count(*) FROM (SELECT k AS other FROM c) WHERE other < k) FROM {}",
]


def sources() -> Iterator[str]:
    for source in SOURCES:
        for kinds in product(KINDS, repeat=source.count("{")):
            yield source.format(*kinds)


def run(binary: str) -> Counter[str]:
    outcomes: Counter[str] = Counter()
    with open_engines(binary) as engines:
        for name, keys in KEYS.items():
            file = engines.folder / f"{name}.parquet"
            pq.write_table(pa.table({f"in_{name}": [Decimal(key or 0) for key in keys], "k": keys}), file)
            engines.load(name, file, "--seed=1")
        for statement, source in product(STATEMENTS, sources()):
            sql = statement.format(source)
            outcome, fault = check(engines, Query(sql), extreme=False)
            outcomes[outcome] += 1
            if fault:
                print(f"{sql}\n    {fault[:400]}", flush=True)
    return outcomes
