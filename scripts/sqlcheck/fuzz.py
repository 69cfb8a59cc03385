"""Random exact queries on random tables."""

from collections import Counter
from random import Random

import duckdb

from .compare import difference
from .engines import Engines, RefusedError, open_engines
from .queries import Query, exact_query
from .tables import ZONES, load_tables

QUERIES_PER_TABLE = 250
SIZES = [300, 2500, 0, 40, 300, 1, 6000, 1000]
# More distinct notes than a segment's dictionary holds.
PAST_THE_DICTIONARY = 300_000
MOST_ROWS = 20_000

# Each engine refuses a number that is too large for its type, but they do not give every step the same type.
OVERFLOW = ("overflow", "too large", "too small", "38 digits", "can't cast value", "out of range")

# What DuckDB says of statements that mean something, and that it does not run.
DUCKDB_CANNOT = ("Not implemented Error", "INTERNAL Error")


def check(engines: Engines, query: Query, extreme: bool) -> tuple[str, str | None]:
    """How the query ended, and what was wrong, if anything."""
    refusal = ""
    try:
        expected = engines.expected(query.equivalent or query.sql)
    except (duckdb.Error, OverflowError) as error:
        expected = None
        refusal = "overflow" if isinstance(error, OverflowError) else str(error)
    if expected and len(expected) > MOST_ROWS:
        return "too long to compare", None
    try:
        answer = engines.answer(query.sql)
    except RefusedError as error:
        message = str(error)
        if "unexpectedly" in message or "process died" in message:
            return "disagreed", message
        if expected is None:
            return "refused by both", None
        # DuckDB evaluates nothing for a result that is plainly empty.
        overflowed = (extreme or not expected) and any(sign in message.lower() for sign in OVERFLOW)
        return ("overflowed in CISS alone", None) if overflowed else ("disagreed", message)
    if expected is None:
        if any(sign in refusal.lower() for sign in OVERFLOW):
            return "overflowed in DuckDB alone", None
        if any(sign in refusal for sign in DUCKDB_CANNOT):
            return "beyond DuckDB", None
        return "disagreed", f"DuckDB refuses it: {refusal}"
    fault = difference(answer, expected, query.ordered)
    return "disagreed" if fault else "agreed", fault


def run(binary: str, seeds: range, large: bool) -> Counter[str]:
    """Each seed makes one set of tables and its queries."""
    outcomes: Counter[str] = Counter()
    for seed in seeds:
        random = Random(seed)
        rows = PAST_THE_DICTIONARY if large else SIZES[seed % len(SIZES)]
        extreme = seed % 3 == 0
        with open_engines(binary, random.choice(list(ZONES))) as engines:
            load_tables(engines, random, rows, extreme)
            for _ in range(QUERIES_PER_TABLE // 5 if large else QUERIES_PER_TABLE):
                query = exact_query(random)
                outcome, fault = check(engines, query, extreme)
                outcomes[outcome] += 1
                if fault:
                    print(f"seed {seed}: {query.sql}\n    {fault[:400]}", flush=True)
    return outcomes
