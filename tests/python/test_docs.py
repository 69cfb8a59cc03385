"""Follows the manual as a reader would: page by page in the README's order, and all in one folder.

Shell, SQL and Python blocks are run. SQL goes to the database `books`, and Python blocks in a row are one program.
A block under a line `<!-- not run: REASON -->`, like a command in a sentence, is only checked for what it names.
"""

import ast
import itertools
import os
import re
import shlex
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"
CISS = Path(os.environ.get("CISS", ROOT / "target/release/ciss")).absolute()
ROWS = "1M"
PORTS = ("7878", "5433")
RUN_LANGUAGES = {"sh", "sql", "python"}
OTHER_LANGUAGES = {"json", "rust", "text", "toml"}

FENCE = re.compile(
    r"^(?P<mark><!-- not run: [^\n]+ -->\n+)?```(?P<language>\w*)[^\n]*\n(?P<code>.*?)^```$", re.M | re.S
)
LINK = re.compile(r"\]\((?!https://)([^)#]*)#?([^)]*)\)")
SERVER = re.compile(r"^(ciss serve .*)$", re.M)
OUTSIDE = re.compile(r"\b(cargo|pip) |://(?!127\.0\.0\.1\b)|\b(curl|psql) (?!.*127\.0\.0\.1)")


@dataclass
class Block:
    language: str
    code: str
    is_run: bool


def blocks_of(page: Path) -> list[Block]:
    return [Block(found["language"], found["code"], not found["mark"]) for found in FENCE.finditer(page.read_text())]


def prose_of(page: Path) -> str:
    return FENCE.sub("", page.read_text())


def pages_in_order() -> list[Path]:
    contents = README.read_text().partition("## Documentation")[2]
    return [README, *(ROOT / path for path, _ in LINK.findall(contents) if path.endswith(".md"))]


PAGES = pages_in_order()
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def free_ports(count: int) -> list[str]:
    with ExitStack() as held:
        listeners = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [str(listener.getsockname()[1]) for listener in listeners]


class Reader:
    """Runs examples in a folder that is also its home, with none of the user's settings or credentials."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.ports = dict(zip(PORTS, free_ports(len(PORTS)), strict=True))
        self.server = ExitStack()
        self.environment = {
            "HOME": str(folder),
            "PATH": os.pathsep.join([str(folder / "bin"), os.environ["PATH"]]),
            "LANG": "C.UTF-8",
            "PYSPARK_PYTHON": sys.executable,
            "PYSPARK_SUBMIT_ARGS": "--conf spark.ui.enabled=false pyspark-shell",
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_LOCAL_HOSTNAME": "127.0.0.1",
        }
        (folder / "bin").mkdir()
        (folder / "bin/ciss").symlink_to(CISS)
        # Left to themselves, both exit with 0 after an error from the server.
        (folder / ".curlrc").write_text("fail-with-body\n")
        (folder / ".psqlrc").write_text("\\set ON_ERROR_STOP on\n")

    def follow(self, page: Path) -> None:
        examples = [block for block in blocks_of(page) if block.is_run and block.language in RUN_LANGUAGES]
        with self.server:
            for language, blocks in itertools.groupby(examples, lambda block: block.language):
                code = "".join(block.code for block in blocks)
                assert not OUTSIDE.search(code), f"{page.name} could reach another host:\n{code}"
                if language == "python":
                    self.run(page, sys.executable, "-c", code)
                elif language == "sql":
                    (self.folder / "example.sql").write_text(code)
                    self.run(page, "ciss", "query", "books", "--file", "example.sql")
                else:
                    self.run_shell(page, code)

    def run_shell(self, page: Path, code: str) -> None:
        code = re.sub(r"--rows \d+M", f"--rows {ROWS}", code)
        code = re.sub(rf"\b({'|'.join(PORTS)})\b", lambda port: self.ports[port[0]], code)
        for part in SERVER.split(code):
            if SERVER.match(part):
                self.serve(page, part)
            else:
                self.run(page, "bash", "-euxo", "pipefail", "-c", part)

    def run(self, page: Path, *command: str) -> None:
        done = subprocess.run(command, cwd=self.folder, env=self.environment, input="", text=True, timeout=600)
        assert done.returncode == 0, f"an example of {page.name} failed; the end of the captured stderr says why"

    def serve(self, page: Path, line: str) -> None:
        """Starts a server, which lasts until the page ends or starts another."""
        self.server.close()
        command = [word for word in shlex.split(line, comments=True) if word != "&"]
        command += ["--listen", f"127.0.0.1:{self.ports['7878']}"]
        process = subprocess.Popen(command, cwd=self.folder, env=self.environment, stdout=subprocess.PIPE, text=True)
        self.server.enter_context(process)
        self.server.callback(process.terminate)
        assert process.stdout
        assert process.stdout.readline().startswith("Serving"), f"{page.name}: {line} did not start"


@cache
def help_of(*command: str) -> str:
    program = {"ciss": str(CISS), "python": sys.executable}[command[0]]
    done = subprocess.run([program, *command[1:], "--help"], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, f"{shlex.join(command)}: {done.stderr}"
    return done.stdout


def check_without_running(words: list[str]) -> None:
    """Checks that a command's flags are in its help, and that the repository has the files that it names."""
    line = " ".join(words)
    for path in re.findall(r" ((?:crates|scripts)/\S+)", line):
        assert (ROOT / path).exists(), line
    for example in re.findall(r"--example (\w+)", line):
        assert list(ROOT.glob(f"crates/*/examples/{example}*")), line
    if words[0] == "cargo" and "--" in words:
        check_without_running(["ciss", *words[words.index("--") + 1 :]])
    if words[0] in ("ciss", "python"):
        before_options = itertools.takewhile(lambda word: re.fullmatch(r"-m|[a-z][\w./]*", word), words)
        known = re.findall(r"--[a-z-]+", help_of(*before_options))
        assert set(re.findall(r"--[a-z-]+", line)) <= set(known), line


def commands_not_run(page: Path) -> Iterator[list[str]]:
    for block in blocks_of(page):
        if block.language == "sh" and not block.is_run:
            lines = block.code.replace("\\\n", "").splitlines()
            yield from filter(None, (shlex.split(line, comments=True) for line in lines))
    for line in re.findall(r"`((?:ciss|python|cargo|pip) [^`]+)`", prose_of(page)):
        yield line.split()


def anchors_of(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_the_readme_lists_every_page() -> None:
    assert set(ROOT.glob("docs/*.md")) <= set(PAGES)


def test_the_examples_run_in_order_in_one_folder(tmp_path: Path) -> None:
    reader = Reader(tmp_path)
    for page in PAGES:
        reader.follow(page)
    reader.run(README, "ciss", "verify", "books")


@each_page
def test_no_example_is_passed_over(page: Path) -> None:
    assert {block.language for block in blocks_of(page)} <= RUN_LANGUAGES | OTHER_LANGUAGES
    assert not re.findall(r"^ +(?:```|(?:\$ )?(?:ciss|curl|python) ).*", prose_of(page), re.M)


@each_page
def test_what_is_not_run_names_real_flags_and_files(page: Path) -> None:
    for words in commands_not_run(page):
        check_without_running(words)
    for block in blocks_of(page):
        if block.language == "python":
            ast.parse(block.code)


@each_page
def test_links_lead_somewhere(page: Path) -> None:
    for path, anchor in LINK.findall(prose_of(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"
