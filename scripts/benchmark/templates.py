"""Queries drawn at random, so that there is no fixed list to tune to.

Each is written in the SQL that all three engines share. None is a plain sum over one few-valued column, which stored
totals would answer.
"""

import datetime
import random
from collections.abc import Callable
from dataclasses import dataclass

KINDS = ["premium", "premium", "claim", "claim", "expense", "fee", "commission"]


@dataclass(frozen=True)
class Query:
    template: str
    sql: str


@dataclass(frozen=True)
class Draw:
    """The random parts of a query. `values` has the commonest values of each text column."""

    random: random.Random
    values: dict[str, list[str]]
    rows: int

    def one(self, column: str) -> str:
        return self.some(column, 1)

    def some(self, column: str, count: int) -> str:
        chosen = self.random.sample(self.values[column], min(count, len(self.values[column])))
        return ", ".join("'" + value.replace("'", "''") + "'" for value in chosen)

    def kind(self) -> str:
        return f"kind = '{self.random.choice(KINDS)}'"

    def policy(self) -> int:
        return self.random.randrange(1, max(self.rows // 25, 2))

    def days(self, column: str, first: str, last: str, least: float = 0.1, most: float = 0.6) -> str:
        start, end = datetime.date.fromisoformat(first), datetime.date.fromisoformat(last)
        share = self.random.uniform(least, most)
        low = start + (end - start) * self.random.uniform(0, 1 - share)
        return f"{column} BETWEEN DATE '{low}' AND DATE '{low + (end - start) * share}'"

    def posted(self) -> str:
        return self.days("posted", "2015-01-01", "2024-12-31")

    def between(self, column: str, top: int) -> str:
        width = int(top * self.random.uniform(0.2, 0.6))
        low = self.random.randrange(max(top - width, 1))
        return f"{column} BETWEEN {low} AND {low + width}"


Templates = dict[str, Callable[[Draw], str]]

LOSS_RATIO = (
    "-SUM(CASE WHEN kind = 'claim' THEN amount ELSE 0 END) / SUM(CASE WHEN kind = 'premium' THEN amount ELSE 0 END)"
)


def ledger(select: str, where: str, group: str = "") -> str:
    rest = f"{select} FROM ledger WHERE {where}"
    return f"SELECT {group}, {rest} GROUP BY 1" if group else f"SELECT {rest}"


LEDGER: Templates = {
    "kind, dates": lambda d: ledger("SUM(amount)", f"{d.kind()} AND {d.posted()}"),
    "kind, regions": lambda d: ledger("SUM(amount)", f"{d.kind()} AND region IN ({d.some('region', 3)})"),
    "kind, products, channel": lambda d: ledger(
        "SUM(amount)", f"{d.kind()} AND product IN ({d.some('product', 4)}) AND channel = {d.one('channel')}"
    ),
    "kind, policies": lambda d: ledger("SUM(amount)", f"{d.kind()} AND {d.between('policy_id', d.rows // 25)}"),
    "debits, brokers": lambda d: ledger("SUM(amount)", f"amount < 0 AND reconciled AND {d.between('broker_id', 1000)}"),
    "large, dates, channel": lambda d: ledger(
        "SUM(amount)",
        f"amount > {d.random.choice([1000, 5000, 20000])} AND {d.posted()} AND channel <> {d.one('channel')}",
    ),
    "LIKE, year": lambda d: ledger(
        "SUM(amount)",
        f"kind LIKE '{d.random.choice(['c', 'pre', 'exp'])}%' AND EXTRACT(YEAR FROM posted) >= "
        f"{d.random.randint(2017, 2023)}",
    ),
    "amount * fx_rate": lambda d: ledger("SUM(amount * fx_rate)", f"{d.kind()} AND {d.posted()}"),
    "ABS(amount)": lambda d: ledger("SUM(ABS(amount))", f"product IN ({d.some('product', 3)}) AND {d.posted()}"),
    "AVG": lambda d: ledger("AVG(amount)", f"{d.kind()} AND {d.posted()}"),
    "loss ratio": lambda d: ledger(LOSS_RATIO, d.posted()),
    "12 groups": lambda d: ledger("SUM(amount)", d.kind(), group="product"),
}

# Reported one by one, outside the mean: they read far more, or measure something else.
LEDGER_EXTRAS: Templates = {
    "join": lambda d: (
        "SELECT SUM(amount) FROM ledger JOIN policies ON ledger.policy_id = policies.policy_id "
        f"WHERE {d.kind()} AND holder_age < {d.random.randint(35, 60)}"
    ),
    "net of both signs": lambda d: ledger("SUM(amount)", f"channel = {d.one('channel')} AND {d.posted()}"),
    "one policy": lambda d: ledger("SUM(amount)", f"policy_id = {d.policy()}"),
}

# On columns that the load does not sort by.
LEDGER_UNSORTED: Templates = {
    "region, product": lambda d: ledger(
        "SUM(ABS(amount))", f"region = {d.one('region')} AND product = {d.one('product')}"
    ),
    "region": lambda d: ledger("SUM(amount)", f"amount > 0 AND region = {d.one('region')} AND reconciled"),
    "product": lambda d: ledger("SUM(amount * fx_rate)", f"amount < 0 AND product = {d.one('product')}"),
}


def shipped(draw: Draw) -> str:
    return draw.days("l_shipdate", "1992-01-01", "1998-12-01")


LINEITEM: Templates = {
    "revenue": lambda d: f"SELECT SUM(l_extendedprice * (1 - l_discount)) FROM lineitem WHERE {shipped(d)}",
    "discounts": lambda d: (
        f"SELECT SUM(l_extendedprice * l_discount) FROM lineitem WHERE {shipped(d)} "
        f"AND l_discount BETWEEN 0.0{d.random.randint(2, 5)} AND 0.07 AND l_quantity < {d.random.randint(20, 30)}"
    ),
    "modes": lambda d: (
        f"SELECT SUM(l_extendedprice) FROM lineitem WHERE l_shipmode IN ({d.some('l_shipmode', 2)}) AND {shipped(d)}"
    ),
    "late": lambda d: f"SELECT AVG(l_extendedprice) FROM lineitem WHERE l_commitdate < l_receiptdate AND {shipped(d)}",
    "groups": lambda d: f"SELECT l_shipmode, SUM(l_extendedprice) FROM lineitem WHERE {shipped(d)} GROUP BY 1",
}


def cleared(draw: Draw) -> str:
    return draw.days("clearing_date", "2020-04-01", "2022-08-15")


def invoiced(draw: Draw) -> str:
    return draw.days("invoice_date", "2010-12-01", "2011-12-09")


TFL_SPEND: Templates = {
    "entity, dates": lambda d: f"SELECT SUM(amount) FROM tfl_spend WHERE entity = {d.one('entity')} AND {cleared(d)}",
    "vendors": lambda d: (
        f"SELECT SUM(amount) FROM tfl_spend WHERE vendor_name LIKE '%{d.random.choice(['LTD', 'LIMITED', 'UK'])}%'"
    ),
    "AVG": lambda d: f"SELECT AVG(amount), COUNT(*) FROM tfl_spend WHERE amount > 1000 AND {cleared(d)}",
    "groups": lambda d: f"SELECT entity, SUM(amount) FROM tfl_spend WHERE {cleared(d)} GROUP BY 1",
}

ONLINE_RETAIL: Templates = {
    "country, dates": lambda d: (
        f"SELECT SUM(amount) FROM online_retail WHERE country = {d.one('country')} AND {invoiced(d)}"
    ),
    "goods": lambda d: (
        f"SELECT SUM(amount) FROM online_retail WHERE description LIKE '%{d.random.choice(['BAG', 'RED', 'SET'])}%' "
        f"AND {invoiced(d)}"
    ),
    "AVG": lambda d: f"SELECT AVG(amount), COUNT(*) FROM online_retail WHERE quantity > {d.random.randint(1, 12)}",
    "groups": lambda d: f"SELECT country, SUM(amount) FROM online_retail WHERE {invoiced(d)} GROUP BY 1",
}


def queries(templates: Templates, draw: Draw, each: int) -> list[Query]:
    return [Query(name, template(draw)) for name, template in templates.items() for _ in range(each)]
