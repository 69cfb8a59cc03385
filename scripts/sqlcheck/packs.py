"""Random queries that go on working with their sums: subtotals, windows, unions, joins and further aggregations.

Each comes with its number of leading columns that tell its rows apart.
"""

from collections.abc import Callable
from random import Random

from .expressions import FACTS, Expressions

KEYS = ["kind", "k", "flag", "year(posted)", "n % 3", "(amount > 0)"]
CALLS = ["sum(<amount|cost|n|abs(amount)|amount * rate>)"] * 4 + ["count(<*|cost>)", "avg(<cost|n>)"]
FILTERS = ["", " WHERE <bool>", " WHERE id % 3 != 1", " WHERE amount > 0 AND id % 2 = 0"]
FRAMES = ["", "ROWS <1|2> PRECEDING", "ROWS BETWEEN 1 PRECEDING AND <1|UNBOUNDED> FOLLOWING"]
WINDOWS = [
    "v / sum(v) OVER (<|PARTITION BY a>)",
    "<sum|sum|avg|min|max|count>(v) OVER (<|PARTITION BY a> ORDER BY a, b {frame})",
    "sum(v) OVER (ORDER BY <a|b DESC>)",
    "<lag|lead>(v<|, 2|, 1, 0>) OVER (<|PARTITION BY a> ORDER BY a, b)",
    "v <-|/> lag(v) OVER (PARTITION BY a ORDER BY b)",
    "<first_value|last_value>(v) OVER (PARTITION BY a ORDER BY b {frame})",
    "<rank|dense_rank>() OVER (<|PARTITION BY a> ORDER BY v <|DESC>)",
    "sum(v) OVER (ORDER BY v DESC, a, b ROWS UNBOUNDED PRECEDING)",
]
LISTS = [
    "f <|LEFT> JOIN (VALUES (0, 'even', 1.5), (1, 'odd', 2.25), (2, 'even', NULL)) AS l(lk, label, factor) ON k = lk",
    "f <|LEFT> JOIN (VALUES (0, true, 'x', 2), (1, true, 'y', 3), (1, false, 'x', 5)) AS l(lk, lf, label, factor) "
    "ON k = lk AND flag = lf <|AND factor != 3>",
    "f LEFT JOIN (SELECT dk, upper(region) AS label, 2 AS factor FROM d WHERE region != 'north') l ON fk = dk",
]


class Packs(Expressions):
    def __init__(self, random: Random) -> None:
        super().__init__(random, FACTS)

    def sums(self, keys: list[str]) -> str:
        """The keys are named `a` and `b`, and the value `v`."""
        items = [f"{key} AS {name}" for key, name in zip(keys, "ab", strict=False)] + [f"{self.some(CALLS)} AS v"]
        grouping = " GROUP BY ALL" if keys else ""
        return f"SELECT {', '.join(items)} FROM f{self.some(FILTERS)}{grouping}"

    def keys(self, count: int) -> list[str]:
        return self.random.sample(KEYS, count)

    def subtotals(self) -> tuple[str, int]:
        a, b = self.keys(2)
        sets = self.some([f"<ROLLUP|CUBE> ({a}, {b})", f"GROUPING SETS (({a}), ({b}), ())", f"{a}, ROLLUP ({b})"])
        values = f"{self.some(CALLS)} AS v, {self.some(CALLS)} AS w"
        return f"SELECT {a}, {b}, grouping({a}, {b}), {values} FROM f{self.some(FILTERS)} GROUP BY {sets}", 3

    def window(self) -> tuple[str, int]:
        window = self.some([form.format(frame=self.random.choice(FRAMES)) for form in WINDOWS])
        return f"SELECT a, b, {window} AS w FROM ({self.sums(self.keys(2))})", 2

    def qualify(self) -> tuple[str, int]:
        place = self.some(["<rank|dense_rank>() OVER (<|PARTITION BY a> ORDER BY v DESC)"])
        return f"SELECT a, b, v FROM ({self.sums(self.keys(2))}) QUALIFY {place} <= 2", 2

    def union(self) -> tuple[str, int]:
        keys = self.keys(1)
        both = " UNION ALL ".join(
            f"SELECT {side} AS side, a, v::DOUBLE AS v FROM ({self.sums(keys)})" for side in (1, 2)
        )
        return self.random.choice([(both, 2), (f"SELECT a, sum(v) FROM ({both}) GROUP BY a", 1)])

    def join(self) -> tuple[str, int]:
        keys = self.keys(1)
        value = self.some(["l.v <-|+|/> r.v", "coalesce(l.v, 0) + coalesce(r.v, 0)", "l.v, r.v"])
        kind = self.some(["<|LEFT|RIGHT|FULL>"])
        sides = f"({self.sums(keys)}) l {kind} JOIN ({self.sums(keys)}) r ON l.a = r.a"
        return f"SELECT l.a, r.a, {value} FROM {sides} WHERE l.a IS NOT NULL OR r.a IS NOT NULL", 2

    def subquery(self) -> tuple[str, int]:
        grouped, total = self.sums(self.keys(1)), self.sums([])
        forms = [
            f"SELECT a, v / ({total}) FROM ({grouped})",
            f"SELECT a, v FROM ({grouped}) WHERE v > 0.11 * ({total})",
            "SELECT kind, sum(cost) FROM f WHERE n > (SELECT avg(n) FROM f) GROUP BY 1",
        ]
        return self.random.choice(forms), 1

    def regroup(self) -> tuple[str, int]:
        call = self.some(["<sum|avg|avg|min|max|count>(v)", "sum(v) FILTER (WHERE b IS NOT NULL)", "sum(abs(v))"])
        return f"SELECT a, {call} FROM ({self.sums(self.keys(2))}) GROUP BY a", 1

    def pivot(self) -> tuple[str, int]:
        source = f"(SELECT kind, k, cost FROM f{self.some(FILTERS)})"
        forms = [
            f"PIVOT {source} ON k IN (0, 1, 2) USING sum(cost)",
            f"PIVOT {source} ON k % 2 USING sum(cost) AS s, count(*) AS c GROUP BY kind",
            f"SELECT * FROM {source} PIVOT (avg(cost) FOR k IN (1 AS one, 2))",
        ]
        return self.random.choice(forms), 1

    def listed(self) -> tuple[str, int]:
        value = self.some(["sum(cost * factor)", "sum(cost)", "count(factor)"])
        return f"SELECT label, {value} FROM {self.some(LISTS)}{self.some(FILTERS)} GROUP BY 1", 1

    def query(self) -> tuple[str, int]:
        forms: list[Callable[[], tuple[str, int]]] = [self.subtotals, self.window, self.window, self.qualify]
        forms += [self.union, self.join, self.subquery, self.regroup, self.pivot, self.listed]
        return self.random.choice(forms)()
