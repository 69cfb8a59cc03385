"""Random queries that go by the order or the identity of values: extremes, quantiles, leading rows and distinct values.

Each comes with its number of leading columns that tell its rows apart.
"""

from collections.abc import Callable
from random import Random

from .expressions import CALL_FILTERS, FACTS, Expressions

KEYS = ["kind", "k", "flag", "year(posted)", "n % 3", "fk", "code", "kind || (k % 2)"]
MANY_KEYS = ["n", "id", "n, flag", "posted, code"]
FILTERS = ["", "", " WHERE <bool>", " WHERE id % 3 != 1", " WHERE k = 1", " WHERE amount > 0 AND flag"]
SORTED = (
    "<amount|amount|amount|-amount|abs(amount)|cost|n|x|y|posted|seen|kind|upper(code)|flag|amount * rate|year(posted)>"
)
SHARE = "<0|0.01|0.25|0.5|0.9|0.995|1>"
ESTIMATED = [
    "median(<amount|cost|n|y|k>)",
    f"quantile_disc(<amount|amount|cost|n|x|y|rate|-amount>, {SHARE})",
    f"quantile_cont(<n|x|y|k|amount::DOUBLE>, {SHARE})",
    "<stddev_samp|stddev_pop|var_samp|var_pop>(<cost|n|y|rate>)",
    "sum(<amount|cost>)",
]
EXACT = [
    f"<min|max>({SORTED})",
    f"<min|max>({SORTED})",
    f"<arg_min|arg_max>({SORTED}, <id|-id>)",
    "count(DISTINCT <kind|k|n|posted|code|fk|year(posted)|flag|cost>)",
    "<bool_and|bool_or>(n > -19990)",
]
MEMBERS = [
    "fk <|NOT> IN (SELECT dk FROM d WHERE <region = 'north'|weight > 1|false>)",
    "k <|NOT> IN (SELECT parent FROM d)",
    "kind <|NOT> IN (SELECT region FROM d)",
    "kind IN (SELECT kind FROM f GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT 2)",
    "n IN (SELECT id FROM f WHERE flag)",
    "amount <= (SELECT quantile_disc(amount, 0.1) FROM f)",
]
DIRECTION = "<|DESC> <|||NULLS FIRST>"


class Orders(Expressions):
    def __init__(self, random: Random) -> None:
        super().__init__(random, FACTS)

    def statistics(self) -> tuple[str, int]:
        keys = self.random.sample(KEYS, self.random.choice([0, 0, 1, 1, 2]))
        forms = [ESTIMATED, ESTIMATED + EXACT, EXACT]
        calls = [self.some(some) for some in self.random.choices(forms, k=self.random.randint(1, 3))]
        calls = [call + self.some(CALL_FILTERS) for call in calls]
        return f"SELECT {', '.join(keys + calls)} FROM f{self.some(FILTERS)} GROUP BY ALL", len(keys)

    def subtotals(self) -> tuple[str, int]:
        key = self.random.choice(KEYS)
        values = self.some([f"<min|max>({SORTED}), <sum(cost)|stddev_pop(n)>"])
        return f"SELECT {key}, grouping({key}), {values} FROM f{self.some(FILTERS)} GROUP BY ROLLUP ({key})", 2

    def leading(self) -> tuple[str, int]:
        order = self.some([f"{SORTED} {DIRECTION}, id LIMIT <1|3|20|5 OFFSET 7>"])
        return f'SELECT id, amount, kind, "Long Note" FROM f{self.some(FILTERS)} ORDER BY {order}', 4

    def leading_of_each(self) -> tuple[str, int]:
        window = f"(PARTITION BY {self.random.choice(KEYS)} ORDER BY {SORTED} {DIRECTION}, id)"
        place = self.some([f"<row_number|rank>() OVER {window}"])
        forms = [
            f"SELECT id, amount FROM f{self.some(FILTERS)} QUALIFY {place} <= 2",
            f"SELECT id, place FROM (SELECT id, {place} AS place FROM f{self.some(FILTERS)}) WHERE place = 3",
        ]
        return self.random.choice(forms), 2

    def first_groups(self) -> tuple[str, int]:
        keys = self.random.choice(MANY_KEYS)
        value = self.some(["<sum(amount)|sum(cost)|count(*)|count(cost)|sum(k)|max(amount)>"])
        order = self.some([f"v {DIRECTION}, {keys} LIMIT <1|10|3 OFFSET 2>"])
        key_count = len(keys.split(","))
        return f"SELECT {keys}, {value} AS v FROM f{self.some(FILTERS)} GROUP BY ALL ORDER BY {order}", key_count

    def distinct(self) -> tuple[str, int]:
        keys = self.random.sample(KEYS, self.random.randint(1, 3))
        return f"SELECT DISTINCT {', '.join(keys)} FROM f{self.some(FILTERS)}", len(keys)

    def members(self) -> tuple[str, int]:
        return f"SELECT flag, sum(cost) FROM f WHERE {self.some(MEMBERS)} GROUP BY 1", 1

    def looked_up(self) -> tuple[str, int]:
        row = self.random.randrange(300)
        tests = [f"id = {row}", f"n IN ({row}, {row * 7}, 5000)", f"\"Long Note\" IN ('fee {row}', 'tax {row}')"]
        return f"SELECT id, amount, code FROM f WHERE {self.some(tests)}{self.some(['', ' AND <bool>'])}", 3

    def query(self) -> tuple[str, int]:
        forms: list[Callable[[], tuple[str, int]]] = [self.statistics] * 6
        forms += [self.subtotals, self.leading, self.leading, self.leading_of_each]
        forms += [self.first_groups, self.distinct, self.members, self.looked_up]
        return self.random.choice(forms)()
