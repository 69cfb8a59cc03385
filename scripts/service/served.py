"""A running `ciss serve`, and a client light enough to measure it."""

import asyncio
import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any
from urllib.request import urlopen

CISS = os.environ.get("CISS", "target/release/ciss")


def ciss(*arguments: object) -> None:
    subprocess.run([CISS, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)


@dataclass
class Served:
    port: int
    pid: int

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def metrics(self) -> str:
        with urlopen(f"{self.url}/metrics") as reply:
            return str(reply.read().decode())


@contextmanager
def serve(database: Path, *flags: str, port: int = 0) -> Iterator[Served]:
    """Serves on a loopback port, by default a free one. The log is written as usual, and thrown away."""
    command = [CISS, "serve", str(database), "--listen", f"127.0.0.1:{port}", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        assert process.stdout
        try:
            yield Served(int(process.stdout.readline().rpartition(":")[2]), process.pid)
        finally:
            process.terminate()


def post(path: str, body: bytes) -> bytes:
    return f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body


def query(sql: str, **options: object) -> bytes:
    return post("/query", json.dumps({"sql": sql, **options}).encode())


@dataclass
class Client:
    """One kept-alive connection."""

    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter

    @classmethod
    async def connect(cls, served: Served) -> "Client":
        return cls(*await asyncio.open_connection("127.0.0.1", served.port))

    async def send(self, request: bytes) -> tuple[int, bytes]:
        self.writer.write(request)
        head = await self.reader.readuntil(b"\r\n\r\n")
        length = int(head.partition(b"content-length: ")[2].partition(b"\r")[0])
        return int(head[9:12]), await self.reader.readexactly(length)


def parse(body: bytes) -> Any:
    return json.loads(body, parse_float=Decimal)
