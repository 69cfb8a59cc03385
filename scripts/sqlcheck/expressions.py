"""Random expressions of a given type."""

import re
from collections.abc import Mapping, Sequence
from random import Random

Leaves = Mapping[str, Sequence[str]]

FACTS: Leaves = {
    "int": ["k", "k", "n", "FK", "id", "big"],
    "dec": ["amount", "amount", "Amount", "cost", "rate"],
    "float": ["x", "y"],
    "bool": ["flag"],
    "date": ["posted"],
    "time": ["seen"],
    "zoned": ["paid"],
    "text": ["kind", '"Kind"', "code", '"long note"'],
}
DIMENSION: Leaves = {"int": ["dk", "parent"], "dec": ["weight"], "date": ["opened"], "text": ["region", "dcode"]}

CONSTANTS: Leaves = {
    "int": ["0", "1", "2", "3", "(-1)", "7", "30", "100", "5000", "3000000000"],
    "dec": ["0.0", "0.5", "1.1", "(-2.50)", "81.03", "0.125", "1000.005"],
    "float": ["0e0", "1.5e0", "(-2.5e-1)", "1e3", "'nan'::DOUBLE"],
    "bool": ["true", "false"],
    "date": ["DATE '2019-12-21'", "DATE '2020-02-29'", "DATE '2021-01-01'"],
    "time": ["TIMESTAMP '2019-12-21 00:00:00'", "TIMESTAMP '2020-06-30 12:30:00.25'"],
    "zoned": [
        "TIMESTAMPTZ '2020-03-08 07:00:00+00'",
        "TIMESTAMPTZ '2020-03-29 01:30'",
        "'2020-11-01 01:30:00-04'::TIMESTAMPTZ",
        "to_timestamp(1603587600)",
    ],
    "text": ["'fee'", "'claim'", "''", "'c7'", "'été'", "'north'", "'o''neil'"],
}

# In a form, <type> is any expression of that type, <=type> a constant, and <a|b> one of the choices.
FOR_ANY_TYPE = [
    "CASE WHEN <bool> THEN <T> ELSE <T> END",
    "CASE WHEN <bool> THEN <T> WHEN <bool> THEN <=T> END",
    "CASE <int> WHEN 0 THEN <T> WHEN <=int> THEN NULL ELSE <=T> END",
    "<coalesce|ifnull|nullif|least|greatest>(<T>, <T>)",
    "<coalesce|nullif|least|greatest>(<T>, <=T>)",
    "if(<bool>, <T>, <=T>)",
]
COMPARISONS = [
    "(<T> OP <T>)",
    "(<T> OP <=T>)",
    "(<T> OP <=T>)",
    "(<=T> OP <T>)",
    "(<T> <|NOT> BETWEEN <=T> AND <T>)",
    "(<T> <|NOT> IN (<=T>, <=T>, <=T><|||, NULL>))",
    "(<T> IS <|NOT> NULL)",
    "(<T> IS <|NOT> DISTINCT FROM <T>)",
]


def with_type(form: str, kind: str) -> str:
    """A form for any type, made one for `kind`."""
    return form.replace("<T>", f"<{kind}>").replace("<=T>", f"<={kind}>")


FORMS: Leaves = {
    "int": [
        "(<int> <+|-|*> <int>)",
        "(<int> <%|//> <2|3|7|100|(-5)>)",
        "<abs|-|sign>(<int>)",
        "round(<int>, <0|-1|-2>)",
        "<CAST|TRY_CAST>(<number> AS <BIGINT|BIGINT|INTEGER>)",
        "CAST(<bool> AS INTEGER)",
        "TRY_CAST(<text> AS BIGINT)",
        "<year|month|day|quarter|week|dayofweek|isodow|dayofyear|yearweek>(<moment>)",
        "EXTRACT(<year|month|dow|hour|minute|second> FROM <timestamp>)",
        "CAST(floor(epoch(<timestamp>)) AS BIGINT)",
        "date_diff('<day|week|month|quarter|year|hour>', <moment>, <moment>)",
        "(<date> - <date>)",
        "length(<text>)",
        "strpos(<text>, 'e')",
    ],
    "dec": [
        "(<dec> <+|-> <exact>)",
        "(<=dec> <+|-> <exact>)",
        # Beside a decimal of 38 digits, DuckDB rounds away the other operand's fraction.
        "CAST(<dec> * <exact> AS DECIMAL(24, 4))",
        "(<dec> % <7|2.5>)",
        "<abs|-|floor|ceil|round|trunc>(<dec>)",
        "round(<dec>, <-2|0|1|2|3>)",
        "<CAST|TRY_CAST>(<exact> AS DECIMAL(<18,2|18,0|12,1|30,5>))",
        "<coalesce|least|greatest>(<dec>, <int>)",
    ],
    "float": [
        "(<float> <+|-|*> <number>)",
        "(<number> / <number>)",
        "(<number> / <2|8|0.5>)",
        "<abs|-|floor|ceil|round>(<float>)",
        "round(<float>, <-1|1|2>)",
        "sqrt(abs(<number>))",
        "ln(1 + abs(<float>))",
        "power(<int>, 2)",
        "CAST(<number> AS DOUBLE)",
        "<coalesce|least|greatest>(<float>, <exact>)",
        "CASE WHEN <bool> THEN <dec> ELSE <float> END",
    ],
    "bool": [
        *(with_type(form, kind) for form in COMPARISONS for kind in CONSTANTS),
        *["(<bool> <AND|OR> <bool>)"] * 16,
        *["(<number> OP <number>)", "(<number> OP <=number>)", "(<moment> OP <moment>)"] * 4,
        *["(NOT <bool>)", "(<bool> IS <|NOT> <TRUE|FALSE>)"] * 2,
        *["(<text> <|NOT> <LIKE|ILIKE> '<f%|%E%|c_|%1|%|50\\%|_t_>')"] * 4,
        "(<moment> OP '<2020-03-01|2019-12-21|9999-12-31>')",
        "(<moment> BETWEEN '2019-12-21' AND '2020-12-31')",
        "(<timestamp> OP '<2020-03-08 02:30|2020-10-25 01:30:00+01|2020-11-01T06:00:00Z>')",
        "(<moment> OP <now()|current_date|current_timestamp>)",
        "<contains|starts_with|regexp_matches>(<text>, '<e|f|c1>')",
        "<isnan|isfinite>(<float>)",
        # Lists this long are planned another way.
        f"(<number> <|NOT> IN ({', '.join(str(3 * n - 9) for n in range(250))}<||, 0.5|, 2.25e0|, NULL>))",
        f"(<text> <|NOT> IN ('fee', '', 'o''neil', {', '.join(repr(f'c{2 * n}') for n in range(250))}<||, NULL>))",
        f"(<moment> <|NOT> IN ({', '.join(repr(f'2020-{1 + n % 12:02}-{1 + n // 12:02}') for n in range(250))}))",
    ],
    "date": [
        "(<date> <+|-> <1|30|365>)",
        "time_bucket(INTERVAL <7 DAY|2 MONTH>, <date>)",
        "CAST(<timestamp> AS DATE)",
        "last_day(<moment>)",
    ],
    "time": [
        "date_trunc('<year|quarter|month|week|day>', <local>)",
        "(<local> <+|-> INTERVAL <1 MONTH|36 HOUR|'2 days'|1 QUARTER|'1' YEAR>)",
        "CAST(<moment> AS TIMESTAMP)",
        "(<zoned> AT TIME ZONE '<UTC|Europe/Paris>')",
    ],
    "zoned": [
        "date_trunc('<year|month|week|day|hour|minute>', <zoned>)",
        "(<zoned> <+|-> INTERVAL <1 MONTH|36 HOUR|10 MINUTE|'2 days'|'1' YEAR>)",
        "time_bucket(INTERVAL <6 HOUR|1 DAY|2 MONTH>, <zoned>)",
        "time_bucket(INTERVAL <1 DAY|2 MONTH>, <zoned>, 'Europe/Paris')",
        "CAST(<local> AS TIMESTAMPTZ)",
        "(<time> AT TIME ZONE 'America/Chicago')",
        "coalesce(<zoned>, <local>)",
    ],
    "text": [
        "<lower|upper|trim>(<text>)",
        "substr(<text>, <1|2|-2|0><|, 2>)",
        "<left|right>(<text>, <1|3|-1>)",
        "(<text> || <text>)",
        "concat(<text>, '-', <int>)",
        "replace(<text>, 'e', 'a')",
        "split_part(<text>, ' ', 1)",
        "regexp_extract(<text>, '[0-9]+')",
        "CAST(<int> AS VARCHAR)",
        "CAST(<moment> AS VARCHAR)",
        "strftime(<moment>, '<%Y-%m|%d/%m/%y %H|%b>')",
        "<monthname|dayname>(<moment>)",
    ],
}
FAMILIES: Leaves = {
    "number": ["int", "dec", "dec", "float"],
    "exact": ["int", "dec"],
    "local": ["date", "time"],
    "timestamp": ["time", "zoned"],
    "moment": ["date", "time", "zoned"],
}
OPERATORS = ["=", "<>", "<", "<=", ">", ">="]
CALL_FILTERS = ["", "", "", " FILTER (WHERE <bool>)"]


def joined(*all_leaves: Leaves) -> Leaves:
    return {kind: [leaf for leaves in all_leaves for leaf in leaves.get(kind, [])] for kind in CONSTANTS}


class Expressions:
    """Writes expressions over some columns, or over aggregates."""

    def __init__(self, random: Random, leaves: Leaves) -> None:
        self.random = random
        self.leaves = leaves

    def fill(self, form: str, depth: int) -> str:
        """A form with its places filled by expressions no deeper than `depth`."""

        def place(match: re.Match[str]) -> str:
            if match[0] == "OP":
                return self.random.choice(OPERATORS)
            if "|" in match[1]:
                return self.random.choice(match[1].split("|"))
            kind = match[1].lstrip("=")
            kind = self.random.choice(FAMILIES.get(kind, [kind]))
            return self.random.choice(CONSTANTS[kind]) if match[1].startswith("=") else self.of(kind, depth)

        return re.sub(r"<([^<>]+)>|\bOP\b", place, form)

    def some(self, forms: Sequence[str]) -> str:
        """One of the forms, filled with shallow expressions."""
        return self.fill(self.random.choice(forms), 1)

    def of(self, kind: str, depth: int) -> str:
        if depth <= 0 or self.random.random() < (0.05 if kind == "bool" else 0.35):
            return self.random.choice(self.leaves.get(kind) or CONSTANTS[kind])
        if self.random.random() < (0.03 if kind == "bool" else 0.2):
            form = with_type(self.random.choice(FOR_ANY_TYPE), kind)
        else:
            form = self.random.choice(FORMS[kind])
        return self.fill(form, depth - 1)
