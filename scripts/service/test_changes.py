"""The What changed tab, against DuckDB."""

from decimal import Decimal
from pathlib import Path

from playwright.sync_api import Page, expect

from .browser import address, button, settle, view
from .screen import Figure, exactly, figures, write_parquet
from .served import Served, ciss, serve

CATEGORIES = ["kind", "product", "region", "channel"]
MOVERS = "The groups that moved most"


def assert_changes_agree(page: Page, earlier: str, later: str) -> None:
    """`earlier` and `later` are the FROM clauses of the two sides."""
    expect(view(page, MOVERS)).to_be_visible()
    settle(page)
    before, after = (exactly(f"SELECT SUM(amount) FROM {side}")[0][0] for side in (earlier, later))
    totals = [Figure(total, Decimal(0)) for total in (before, after, after - before)]
    assert figures(view(page, "Total amount")) == totals

    def groups(side: str) -> dict[str, Decimal]:
        selects = [f"SELECT '{name} ' || {name}, SUM(amount) FROM {side} GROUP BY 1" for name in CATEGORIES]
        return dict(exactly(" UNION ALL ".join(selects)))

    befores, afters = groups(earlier), groups(later)
    changes = {name: afters.get(name, 0) - befores.get(name, Decimal(0)) for name in befores | afters}
    moved_most = sorted((name for name in changes if changes[name]), key=lambda name: -abs(changes[name]))[:12]
    lines = view(page, MOVERS).locator("tbody tr").all()
    shown = {line.locator("th").inner_text(): figures(line) for line in lines}
    assert shown.keys() == set(moved_most)
    for name, sides in shown.items():
        truths = [befores.get(name, Decimal(0)), afters.get(name, Decimal(0)), changes[name]]
        assert all(map(Figure.holds, sides, truths)), (name, sides, truths)
    sizes = [abs(change.value) for *_, change in shown.values()]
    assert sizes == sorted(sizes, reverse=True)


def in_years(first: int, last: int, condition: str = "true") -> str:
    return f"(FROM ledger WHERE year(posted) BETWEEN {first} AND {last} AND {condition})"


def test_the_latest_two_years_are_compared_and_a_group_can_be_looked_into(page: Page, served: Served) -> None:
    page.goto(served.url)
    button(page, "What changed").click()
    assert_changes_agree(page, in_years(2023, 2023), in_years(2024, 2024))
    group = view(page, MOVERS).locator("tbody th").first
    column, value = group.inner_text().split(" ", 1)
    group.click()
    expect(page.locator(".chip")).to_contain_text(f"{column} {value}")
    page.get_by_label("First day of the earlier period").fill("2020-01-01")
    expect(view(page, "Total amount")).to_contain_text("2020 to 2023")
    inside = f"{column} = '{value}'"
    assert_changes_agree(page, in_years(2020, 2023, inside), in_years(2024, 2024, inside))


def test_large_changes_are_ranked_from_a_sample(page: Page, served: Served) -> None:
    periods = {"earlier": "2015-01-01..2015-12-31", "later": "2016-01-01..2024-12-31"}
    premiums = [{"column": "kind", "values": ["premium"]}]
    page.goto(address(served.url, tab="changes", tolerance="10%", filters=premiums, **periods))
    assert_changes_agree(page, in_years(2015, 2015, "kind = 'premium'"), in_years(2016, 2024, "kind = 'premium'"))
    expect(view(page, MOVERS)).to_contain_text("the confidence covers which are listed")


def test_two_versions_are_compared(page: Page, folder: Path, tmp_path: Path) -> None:
    first = "(FROM ledger WHERE entry_id % 20 = 0)"
    added = "(FROM ledger WHERE entry_id % 20 = 1 AND kind = 'claim' AND channel = 'direct')"
    for name, rows in {"books": first, "late": added}.items():
        write_parquet(f"FROM {rows}", tmp_path / f"{name}.parquet")
    ciss("load", tmp_path / "db", tmp_path / "books.parquet", "--seed", 1)
    with serve(tmp_path / "db") as served:
        page.goto(address(served.url, tab="changes"))
        page.get_by_label("What to compare").select_option("versions")
        expect(page.get_by_text("only one version")).to_be_visible()
        ciss("load", tmp_path / "db", tmp_path / "late.parquet", "--table", "books", "--append")
        assert_changes_agree(page, first, f"({first} UNION ALL {added})")
        expect(view(page, "Total amount").locator("h3")).to_have_text(["Version 1", "Version 2", "Change"])


def test_versions_that_cannot_be_listed_are_not_said_to_be_one(page: Page, served: Served) -> None:
    refusal = {"code": "damage", "error": "the manifest is damaged"}
    page.route("**/tables/*/versions*", lambda route: route.fulfill(status=400, json=refusal))
    page.goto(address(served.url, tab="changes", compare="versions"))
    expect(page.get_by_role("alert")).to_contain_text("the manifest is damaged")
    expect(page.get_by_text("only one version")).to_have_count(0)
