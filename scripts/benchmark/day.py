"""An analyst's day, in four classes of query. A template's name begins with its class."""

from .pack import PACK, since
from .templates import Draw, Templates, ledger, shipped

OUTER = [
    "ROLLUP",
    "share of total",
    "year on year",
    "running total",
    "UNION ALL",
    "join of aggregates",
    "pivot with totals",
]


def tail_value_at_risk(draw: Draw) -> str:
    claims = f"kind = 'claim' AND {since(draw)}"
    threshold = f"SELECT quantile_disc(amount, {draw.random.choice([0.005, 0.01])}) FROM ledger WHERE {claims}"
    return ledger("AVG(amount)", f"{claims} AND amount <= ({threshold})")


ORDER: Templates = {
    "percentile": lambda d: ledger(
        f"quantile_cont(amount, {d.random.choice([0.95, 0.99, 0.995])})", f"kind = 'premium' AND {d.posted()}"
    ),
    "median by channel": lambda d: ledger("median(amount)", d.kind(), group="channel"),
    "MIN and MAX": lambda d: (
        f"SELECT MIN(amount), MAX(amount), MAX({d.random.choice(['posted', 'entry_id'])}) FROM ledger"
    ),
    "extremes beside a sum": lambda d: ledger("SUM(amount), MIN(amount), MAX(amount)", f"{d.kind()} AND {d.posted()}"),
    "deviation": lambda d: ledger("stddev_samp(amount)", f"{d.kind()} AND {d.posted()}"),
    "20 largest": lambda d: f"SELECT * FROM ledger ORDER BY amount {d.random.choice(['ASC', 'DESC'])} LIMIT 20",
    "20 largest of a region": lambda d: (
        ledger("entry_id, posted, amount", f"kind = 'claim' AND region = {d.one('region')}")
        + " ORDER BY amount LIMIT 20"
    ),
    "arg_max by product": lambda d: ledger(
        "arg_max(entry_id, amount), MAX(amount)", f"kind = 'premium' AND {d.posted()}", group="product"
    ),
    "tail value at risk": tail_value_at_risk,
}

DETAIL: Templates = {
    "one policy's rows": lambda d: ledger("*", f"policy_id = {d.policy()}"),
    "one policy by kind": lambda d: ledger("SUM(amount)", f"policy_id = {d.policy()}", group="kind"),
    "one entry": lambda d: ledger("*", f"entry_id = {d.random.randrange(1, d.rows)}"),
    "large entries of a month": lambda d: ledger(
        "entry_id, policy_id, amount",
        f"amount > 50000 AND {d.days('posted', '2015-01-01', '2024-12-31', 0.008, 0.009)}",
    ),
    "DISTINCT": lambda d: f"SELECT DISTINCT {d.random.choice(['region', 'product', 'channel'])} FROM ledger",
    "DISTINCT pairs": lambda d: ledger("DISTINCT product, channel", f"{d.kind()} AND {d.posted()}"),
    "COUNT(DISTINCT) of brokers": lambda d: ledger("COUNT(DISTINCT broker_id)", f"{d.kind()} AND {d.posted()}"),
    "COUNT(DISTINCT) of policies": lambda d: ledger("COUNT(DISTINCT policy_id)", f"{d.kind()} AND {d.posted()}"),
}


def by(keys: str, where: str) -> str:
    return f"SELECT {keys}, SUM(amount) FROM ledger WHERE {where} GROUP BY {keys}"


MANY: Templates = {
    "product by region": lambda d: by("product, region", f"{d.kind()} AND {since(d)}"),
    "product by month": lambda d: by("product, date_trunc('month', posted)", d.kind()),
    "brokers": lambda d: by("broker_id", f"{d.kind()} AND {since(d)}"),
    "7,300 groups": lambda d: by("posted, reconciled", f"channel <> {d.one('channel')}"),
    "top ten policies": lambda d: by("policy_id", f"kind = 'claim' AND {since(d, 2015)}") + " ORDER BY 2, 1 LIMIT 10",
    "semi-join": lambda d: ledger(
        "SUM(amount)",
        f"{d.kind()} AND policy_id IN (SELECT policy_id FROM policies WHERE holder_age < {d.random.randint(30, 60)})",
    ),
}


def lineitem(select: str, draw: Draw, rest: str = "") -> str:
    return f"SELECT {select} FROM lineitem WHERE {shipped(draw)} {rest}"


def in_classes(**classes: Templates) -> Templates:
    return {f"{group}: {name}": template for group, some in classes.items() for name, template in some.items()}


DAY = in_classes(outer={name: PACK[name] for name in OUTER}, order=ORDER, detail=DETAIL, many=MANY)

LINEITEM_DAY = in_classes(
    outer={
        "rollup": lambda d: lineitem(
            "l_shipmode, l_shipinstruct, SUM(l_extendedprice)", d, "GROUP BY ROLLUP (l_shipmode, l_shipinstruct)"
        ),
        "share of total": lambda d: lineitem(
            "l_shipmode, SUM(l_extendedprice)::DOUBLE / SUM(SUM(l_extendedprice)::DOUBLE) OVER ()", d, "GROUP BY 1"
        ),
    },
    order={
        "percentile": lambda d: lineitem(f"quantile_cont(l_extendedprice, {d.random.choice([0.5, 0.9, 0.99])})", d),
        "extremes and deviation": lambda d: lineitem(
            "MIN(l_extendedprice), MAX(l_extendedprice), stddev_samp(l_extendedprice)", d
        ),
        "20 largest": lambda d: lineitem(
            "l_orderkey, l_linenumber, l_extendedprice", d, "ORDER BY 3 DESC, 1, 2 LIMIT 20"
        ),
    },
    detail={
        "one part's rows": lambda d: (
            "SELECT l_orderkey, l_shipdate, l_extendedprice FROM lineitem "
            f"WHERE l_partkey = {d.random.randrange(1, 10**5)}"
        ),
        "DISTINCT pairs": lambda d: lineitem("DISTINCT l_shipmode, l_shipinstruct", d),
        "COUNT(DISTINCT) of suppliers": lambda d: lineitem("COUNT(DISTINCT l_suppkey)", d),
    },
    many={
        "mode by quantity": lambda d: lineitem("l_shipmode, l_quantity, SUM(l_extendedprice)", d, "GROUP BY 1, 2"),
        "top ten suppliers": lambda d: lineitem(
            "l_suppkey, SUM(l_extendedprice)", d, "GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10"
        ),
    },
)
