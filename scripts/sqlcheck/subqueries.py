"""Random queries whose subqueries use the outer row."""

from collections.abc import Callable
from random import Random

from .expressions import Expressions, Leaves, joined

OUTER: Leaves = {"int": ["o.k", "o.k", "o.fk"], "dec": ["o.cost", "o.rate"], "bool": ["o.flag"], "text": ["o.code"]}
# Each inner table, with its columns and the ways to tie it to the outer row.
INNER: list[tuple[str, Leaves, str]] = [
    (
        "d i",
        {"int": ["i.dk", "i.parent"], "dec": ["i.weight"], "text": ["i.region", "i.dcode"]},
        "<i.dk = o.fk|i.parent = o.k|i.parent = o.k|i.dcode = o.code|i.parent = o.k + 1|i.parent = o.k OR i.dk = 3>",
    ),
    ("m i", {"int": ["i.mk"], "text": ["i.tag"]}, "i.mk <!=|=|=|=|IS NOT DISTINCT FROM> o.k"),
    (
        "e i <|LEFT> JOIN m j ON j.mk = i.ek <|AND j.mk != o.k>",
        {"int": ["i.ek", "j.mk"], "text": ["i.label", "j.tag"]},
        "i.ek OP o.k",
    ),
]
# In a form, ROWS is the inner table with its condition, {inner} an integer of that, and {any} one of either table.
TOTALS = ["count(*)", "count({inner})", "sum({inner})", "coalesce(sum({inner} + o.k), 0)", "max({inner}) + o.fk"]
VALUES = [
    *["(SELECT {total} FROM ROWS)"] * 3,
    "(SELECT {total} FROM ROWS HAVING {total} OP <o.k|0|2>)",
    "(SELECT count(*) FROM (SELECT <DISTINCT|> {any} FROM ROWS) x)",
    "(SELECT max(c) FROM (SELECT count(*) AS c FROM ROWS GROUP BY {inner}) x)",
    "(SELECT {any} AS v FROM ROWS ORDER BY v <|DESC> LIMIT 1 <|OFFSET 1>)",
    "(SELECT sum(v) FROM (SELECT {inner} AS v FROM ROWS <UNION|UNION ALL|EXCEPT|INTERSECT> SELECT o.k) x)",
    "(SELECT max(r) FROM (SELECT rank() OVER (ORDER BY {inner}) AS r FROM ROWS) x)",
    "(SELECT x.parent FROM d x WHERE x.dk = o.fk)",
    "(SELECT <first|last>(v) FROM (SELECT {any} AS v FROM ROWS ORDER BY v <|DESC> <|LIMIT 3>) x)",
]
CONDITIONS = [
    "<|NOT> EXISTS (SELECT 1 FROM ROWS)",
    "<|NOT> EXISTS (SELECT 1 FROM ROWS <LIMIT 1|LIMIT 0|OFFSET 1|HAVING {total} OP o.k>)",
    "<|NOT> EXISTS (SELECT {total} FROM ROWS <|GROUP BY {inner}|GROUP BY {inner} HAVING count(*) != 1>)",
    "<|NOT> EXISTS (SELECT 1 FROM ROWS AND <|NOT> EXISTS (SELECT 1 FROM m x WHERE x.mk = {inner} + o.k))",
    "<o.k|o.fk % 5|1> <|NOT> IN (SELECT <{inner}|{any}|{total}> FROM ROWS)",
    "<o.k|o.fk % 5> <|NOT> IN (SELECT parent FROM d <|WHERE dk != 7|WHERE false>)",
    "(o.k, o.code) <|NOT> IN (SELECT parent, dcode FROM d <|WHERE dk != 7|WHERE false>)",
    "o.k OP <ANY|ALL> (SELECT {inner} FROM ROWS)",
    "<o.k|o.cost|2> OP <ANY|ALL> (SELECT <parent|weight> FROM d <|WHERE dk != 7|WHERE false>)",
    "<o.rate|2|NULL> <|NOT> IN (SELECT <parent|weight|weight::DOUBLE> FROM d)",
    "{value} OP <o.k|1>",
    "{value} IS <|NOT> NULL",
]
STATEMENTS = [
    *["SELECT id FROM f o WHERE {condition}"] * 3,
    "SELECT count(*), sum(n) FROM f o WHERE <o.flag|o.k != 1> <AND|OR> {condition} <AND|OR> {condition}",
    "SELECT id, {value}, {condition} FROM f o",
    "SELECT {condition} AS g, sum({value}) FROM f o GROUP BY g",
    "SELECT {value}, count(*) FROM f o GROUP BY ALL",
    "SELECT id FROM f o ORDER BY {value}, id LIMIT 7",
    "SELECT id, {value}, {condition} FROM (SELECT * FROM f ORDER BY id DESC LIMIT 7) o",
    "SELECT id, y.tag FROM f o <|LEFT> JOIN m y ON y.mk = o.k AND {condition}",
    "SELECT id, y.v FROM f o <|LEFT> JOIN LATERAL (SELECT <{any}|{total}> AS v FROM ROWS) y ON <true|y.v != o.k>",
]


def correlated_query(random: Random) -> str:
    table, leaves, tie = random.choice(INNER)
    inner = Expressions(random, leaves)
    both = Expressions(random, joined(leaves, OUTER))

    def written(form: str) -> str:
        places: dict[str, Callable[[], str]] = {
            "{inner}": lambda: inner.of("int", 0),
            "{any}": lambda: f"({inner.of('int', 0)} + {both.of('int', 0)})",
            "{total}": lambda: written(random.choice(TOTALS)),
            "{value}": lambda: written(random.choice(VALUES)),
            "{condition}": lambda: f"({written(random.choice(CONDITIONS))})",
            "ROWS": lambda: both.fill(f"{table} WHERE ({tie})" + random.choice(["", "", " AND <bool>"]), 1),
        }
        form = both.fill(form, 1)
        for place, filling in places.items():
            while place in form:
                form = form.replace(place, filling(), 1)
        return form

    return written(random.choice(STATEMENTS))
