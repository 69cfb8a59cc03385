"""The page while its server is empty, locked or away."""

import os
import subprocess
from pathlib import Path

from playwright.sync_api import Page, expect

from .browser import address, button, run, settle, view
from .served import CISS, serve


def test_an_empty_database_shows_commands_that_work_and_their_table_appears(page: Page, tmp_path: Path) -> None:
    with serve(tmp_path / "Ann's books") as served:
        page.goto(served.url)
        path = f"{Path(CISS).resolve().parent}{os.pathsep}{os.environ['PATH']}"
        commands = page.locator("#empty pre").inner_text()
        subprocess.run(["sh", "-ec", commands], cwd=tmp_path, env={**os.environ, "PATH": path}, check=True)
        expect(view(page, "Total amount")).to_contain_text("1,000,000")
        assert "location" not in page.evaluate("async () => (await fetch('tables')).json()")


def test_a_server_for_other_machines_keeps_its_path_to_itself(page: Page, tmp_path: Path) -> None:
    with serve(tmp_path / "db", "--allow-host", "books.example") as served:
        page.goto(served.url)
        expect(page.locator("#empty pre")).to_contain_text("ciss load DB ledger.parquet")


def test_a_wrong_token_is_refused_in_words_and_the_right_one_stays_out_of_the_address(page: Page, folder: Path) -> None:
    def unlock(token: str) -> None:
        page.get_by_label("token").fill(token)
        button(page, "Unlock").click()

    with serve(folder / "db", "--token", "open-sesame") as served:
        page.goto(served.url)
        unlock("shut")
        expect(page.get_by_role("alert")).to_contain_text("refused that token")
        unlock("open\N{RIGHT SINGLE QUOTATION MARK}sesame")
        expect(page.get_by_role("alert")).to_contain_text("cannot have the character")
        page.reload()
        unlock("open-sesame")
        button(page, "SQL").click()
        expect(page.get_by_label("token")).to_be_hidden()
        run(page, "SELECT COUNT(*) FROM odd")
        expect(page.locator("#rows td")).to_have_text("6")
        assert "sesame" not in page.url


def test_a_stopped_server_costs_no_answer_and_the_page_carries_on(page: Page, folder: Path) -> None:
    with serve(folder / "db") as served:
        page.goto(address(served.url, tab="sql"))
        run(page, "SELECT 41")
    run(page, "SELECT 42")
    expect(page.get_by_role("alert")).to_contain_text("The server is not answering")
    expect(page.locator("#rows td")).to_have_text("41")
    with serve(folder / "db", port=served.port):
        expect(page.locator("#rows td")).to_have_text("42")
        expect(page.get_by_role("alert")).to_have_count(0)
        button(page, "Overview").click()
        expect(page.locator(".view")).to_have_count(8)
        settle(page)
    total = view(page, "Total amount").locator(".headline b")
    whole = total.inner_text()
    button(view(page, "By kind"), "claim").click()
    expect(page.get_by_role("alert")).to_be_visible()
    expect(total).to_have_text(whole)
    with serve(folder / "db", port=served.port):
        settle(page)
        expect(total).to_contain_text("-")
