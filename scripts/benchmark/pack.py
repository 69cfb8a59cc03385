"""The queries of a management pack: sums, and then something done with them."""

from .templates import Draw, Templates

YEAR = "EXTRACT(YEAR FROM posted)"


def sums(keys: str, where: str) -> str:
    """The keys are named `a` and `b`, and the value `total`."""
    named = [f"{key} AS {name}" for key, name in zip(keys.split(", "), "ab", strict=False)]
    names = ", ".join("ab"[: len(named)])
    return f"SELECT {', '.join(named)}, SUM(amount) AS total FROM ledger WHERE {where} GROUP BY {names}"


def since(draw: Draw, earliest: int = 2017) -> str:
    return f"posted >= DATE '{draw.random.randint(earliest, 2022)}-01-01'"


def rows(draw: Draw) -> str:
    return f"{draw.kind()} AND {since(draw)}"


def subtotals(keys: str, grouping: str, where: str) -> str:
    return f"SELECT {keys}, SUM(amount) FROM ledger WHERE {where} GROUP BY {grouping}"


def loss_ratios(draw: Draw) -> str:
    dates = since(draw)
    premiums, claims = (sums("product", f"kind = '{kind}' AND {dates}") for kind in ("premium", "claim"))
    return f"SELECT p.a, -c.total::DOUBLE / p.total::DOUBLE FROM ({premiums}) AS p JOIN ({claims}) AS c ON p.a = c.a"


def share_of_subquery(draw: Draw) -> str:
    where = rows(draw)
    whole = f"SELECT SUM(amount)::DOUBLE FROM ledger WHERE {where}"
    return f"SELECT channel, SUM(amount)::DOUBLE / ({whole}) FROM ledger WHERE {where} GROUP BY channel"


def statement(draw: Draw) -> str:
    dates = draw.posted()
    lines = [
        f"SELECT '{kind}' AS line, SUM(amount) AS total FROM ledger WHERE kind = '{kind}' AND {dates}"
        for kind in ("premium", "claim", "expense", "commission")
    ]
    return " UNION ALL ".join(lines)


def pivot(draw: Draw) -> str:
    """Written with FILTER, since ClickHouse has no PIVOT."""
    first = draw.random.randint(2016, 2022)
    years = [f"SUM(amount) FILTER (WHERE {YEAR} = {year}) AS y{year}" for year in range(first, first + 3)]
    return f"SELECT channel, {', '.join(years)} FROM ledger WHERE {draw.kind()} GROUP BY ROLLUP (channel)"


def mapping(draw: Draw) -> str:
    products = draw.some("product", 6).split(", ")
    lines = " UNION ALL ".join(f"SELECT {name} AS name, 'line {at % 2}' AS line" for at, name in enumerate(products))
    return (
        f"SELECT line, SUM(amount) FROM ledger JOIN ({lines}) AS m ON product = name WHERE {rows(draw)} GROUP BY line"
    )


PACK: Templates = {
    "ROLLUP": lambda d: subtotals(f"product, {YEAR}", f"ROLLUP (product, {YEAR})", rows(d)),
    "CUBE": lambda d: subtotals("channel, reconciled", "CUBE (channel, reconciled)", rows(d)),
    "share of total": lambda d: (
        f"SELECT a, total::DOUBLE / (SUM(total) OVER ())::DOUBLE FROM ({sums('product', rows(d))}) AS t"
    ),
    "running total": lambda d: f"SELECT a, SUM(total) OVER (ORDER BY a) FROM ({sums(YEAR, d.kind())}) AS t",
    "moving average": lambda d: (
        f"SELECT a, AVG(total) OVER (ORDER BY a ROWS BETWEEN 2 PRECEDING AND CURRENT ROW) "
        f"FROM ({sums(YEAR, d.kind())}) AS t"
    ),
    "year on year": lambda d: (
        f"SELECT a, total::DOUBLE / LAG(total::DOUBLE) OVER (ORDER BY a) FROM ({sums(YEAR, rows(d))}) AS t"
    ),
    "top three, QUALIFY": lambda d: (
        f"SELECT a, total FROM ({sums('product', rows(d))}) AS t QUALIFY RANK() OVER (ORDER BY ABS(total) DESC) <= 3"
    ),
    "UNION ALL": statement,
    "join of aggregates": loss_ratios,
    "scalar subquery": share_of_subquery,
    "average of totals": lambda d: f"SELECT a, AVG(total) FROM ({sums(f'channel, {YEAR}', rows(d))}) AS t GROUP BY a",
    "pivot with totals": pivot,
    "join to a list": mapping,
}
