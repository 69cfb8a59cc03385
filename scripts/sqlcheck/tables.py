"""Random tables: facts `f`, a dimension `d`, its own dimension `e`, and `m`, whose key repeats."""

import math
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from random import Random
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from .engines import Engines

Column = tuple[pa.DataType, Callable[[int], Any]]

WORDS = ["claim", "premium", "fee", "Fee", "refund", "", " pad ", "50%", "a_b", "o'neil", "été", "北京", "tax", "12"]
ODD_FLOATS = [math.nan, math.inf, -math.inf, -0.0, 0.0, 0.5, -0.5, 1.5, 2.5, 1e-300]
FIRST_DAY = date(2019, 12, 20)
KEYS = 60
# Each zone, with two instants at which its clocks change, if they do.
ZONES = {
    "America/New_York": ["2020-03-08 07:00", "2020-11-01 06:00"],
    "Europe/London": ["2020-03-29 01:00", "2020-10-25 01:00"],
    "Asia/Kolkata": ["2019-12-31 18:30", "2020-06-30 18:30"],
    "UTC": ["2020-01-01 00:00", "2020-03-01 00:00"],
}


def scaled(units: int, scale: int) -> Decimal:
    return Decimal(f"{units}e-{scale}")


def fact_columns(random: Random, first_id: int, extreme: bool, zone: str) -> dict[str, Column]:
    """Each call picks other words, so that appended segments have other dictionaries."""
    words = random.sample(WORDS, random.randint(1, len(WORDS)))
    days = random.choice([3, 400, 1500])
    credit = random.choice([0, 0.1, 0.1, 0.5])

    def cents() -> int:
        size = 0 if random.random() < 0.03 else int(random.lognormvariate(9, 2))
        return -size if random.random() < credit else size

    def rarely(odd: Sequence[Any], usual: Any) -> Any:
        return random.choice(odd) if extreme and random.random() < 0.1 else usual

    def moment() -> datetime:
        seconds = random.randrange(days) * 86400 + random.choice([0, random.randrange(86400)])
        return datetime(2019, 12, 20) + timedelta(seconds=seconds, microseconds=random.choice([0, 0, 250_000]))

    def instant() -> datetime:
        change = datetime.fromisoformat(random.choice(ZONES[zone]))
        near_change = change + timedelta(minutes=random.randint(-1600, 1600))
        return random.choice([near_change, near_change, moment().replace(microsecond=0)]).replace(tzinfo=UTC)

    widest = [10**38 - 1, 1 - 10**38, 2**63, -(2**63), 10**30]
    return {
        "id": (pa.int64(), lambda row: first_id + row),
        "k": (pa.int64(), lambda _: min(int(random.expovariate(0.5)), 12) - 2),
        "fk": (pa.int64(), lambda _: random.randrange(KEYS + 5)),
        "n": (pa.int64(), lambda _: random.randint(-20_000, 100_000)),
        "big": (pa.int64(), lambda _: rarely([2**63 - 1, -(2**63), 2**53 + 1, 3**38], random.randint(-(2**40), 2**40))),
        "amount": (
            pa.decimal128(18, 2),
            lambda _: scaled(rarely([10**18 - 1, -(10**17) - 1234567890123456, 1, 50, -250], cents()), 2),
        ),
        "cost": (pa.decimal128(12, 2), lambda _: scaled(abs(cents()) % 10**12, 2)),
        "rate": (pa.decimal128(6, 4), lambda _: scaled(random.randrange(0, 20_000, 125), 4)),
        "wide": (pa.decimal128(38, 6), lambda _: scaled(rarely(widest, cents()), 6)),
        "x": (pa.float64(), lambda _: rarely(ODD_FLOATS, cents() / 64)),
        "y": (pa.float64(), lambda _: random.randint(-8, 40) / 4),
        "flag": (pa.bool_(), lambda _: random.random() < 0.3),
        "posted": (pa.date32(), lambda _: FIRST_DAY + timedelta(random.randrange(days))),
        "seen": (pa.timestamp("us"), lambda _: moment()),
        "paid": (pa.timestamp("ms" if zone == "Europe/London" else "us", zone), lambda _: instant()),
        "Kind": (pa.string(), lambda _: words[int(len(words) * random.random() ** 3)]),
        "code": (pa.string(), lambda _: f"c{random.randrange(KEYS + 5)}"),
        "Long Note": (pa.string(), lambda row: f"{random.choice(words)} {first_id + row}"),
    }


def null_share(random: Random, rows: int) -> float:
    """Only a column of a small table is ever all NULL."""
    most = 1 if rows < 5000 else 0
    return random.choice([0] * 10 + [0.05] * 8 + [0.5] * 2 + [most])


def write(engines: Engines, random: Random, table: str, rows: int, columns: dict[str, Column], *options: str) -> None:
    arrays = {}
    for name, (kind, value) in columns.items():
        nulls = 0 if name in ("id", "dk", "ek") else null_share(random, rows)
        arrays[name] = pa.array([None if random.random() < nulls else value(row) for row in range(rows)], kind)
    file = engines.folder / "rows.parquet"
    pq.write_table(pa.table(arrays), file)
    engines.load(table, file, *options)


def load_tables(engines: Engines, random: Random, rows: int, extreme: bool) -> None:
    """Loads all four tables, with `rows` facts in one or more commits."""
    measures = random.choice([["amount"]] * 3 + [["amount", "cost"], ["cost", "n", "amount"], ["x"], ["n"]])
    options = [f"--measure={measure}" for measure in measures] + [f"--seed={random.randrange(2**32)}"]
    options += random.choice([[], [], ["--cluster-by=posted"], ["--cluster-by=k,x"], ["--cluster-by=flag,kind,n"]])
    options += random.choice([[], ["--index=id", "--index=n", "--index=Long Note", "--index=code"]])
    cuts = sorted(random.randint(0, rows) for _ in range(random.choice([0, 0, 1, 3])))
    for start, end in zip([0, *cuts], [*cuts, rows], strict=True):
        write(engines, random, "f", end - start, fact_columns(random, start, extreme, engines.zone), *options)
        options = ["--append", "--allow-duplicate"]

    keys = random.sample(range(KEYS), random.choice([0, 1, 40, KEYS, KEYS, KEYS] if extreme else [40, KEYS]))
    dimension: dict[str, Column] = {
        "dk": (pa.int64(), lambda row: keys[row]),
        "dcode": (pa.string(), lambda row: f"c{keys[row]}"),
        "region": (pa.string(), lambda _: random.choice(["north", "south", "east", "fee"])),
        "weight": (pa.decimal128(5, 2), lambda _: scaled(random.randint(0, 300), 2)),
        "opened": (pa.date32(), lambda _: FIRST_DAY + timedelta(random.randrange(400))),
        "parent": (pa.int64(), lambda _: random.randrange(6)),
    }
    write(engines, random, "d", len(keys), dimension, "--seed=1")
    outer: dict[str, Column] = {"ek": (pa.int64(), lambda row: row), "label": (pa.string(), lambda row: WORDS[row % 3])}
    write(engines, random, "e", 5, outer, "--seed=1")
    repeating: dict[str, Column] = {
        "mk": (pa.int64(), lambda row: row % 7),
        "tag": (pa.string(), lambda row: WORDS[row]),
    }
    write(engines, random, "m", 10, repeating, "--seed=1")
