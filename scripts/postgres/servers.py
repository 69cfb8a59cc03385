"""A running `ciss serve --postgres`, and a real Postgres to compare it with."""

import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ..service.served import CISS


@dataclass
class Server:
    port: int
    password: str = ""

    def url(self, scheme: str = "postgresql") -> str:
        return f"{scheme}://ann:{self.password}@127.0.0.1:{self.port}/books"

    def psql(self, *commands: str, flags: str = "") -> str:
        given = [f"--command={command}" for command in commands]
        line = ["psql", self.url(), "--no-psqlrc", "--set=ON_ERROR_STOP=1", *flags.split(), *given]
        run = subprocess.run(line, capture_output=True, text=True)
        assert run.returncode == 0, run.stderr
        return run.stdout


@contextmanager
def serve(database: Path, *flags: str, token: str = "") -> Iterator[Server]:
    command = [CISS, "serve", str(database), "--listen", "127.0.0.1:0", "--postgres", "127.0.0.1:0", *flags]
    command += ["--token", token] if token else []
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        assert process.stdout
        try:
            process.stdout.readline()
            yield Server(int(process.stdout.readline().rpartition(":")[2]), token)
        finally:
            process.terminate()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def real_postgres() -> Iterator[Server]:
    """Debian's Postgres, with an empty database. It refuses to run as root."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin/initdb")).parent
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program: str, *arguments: str) -> None:
            subprocess.run(
                [programs / program, *arguments], check=True, cwd=folder, user=user, stdout=subprocess.DEVNULL
            )

        port = free_port()
        run("initdb", "--no-sync", "--username=ann", "--auth=trust", "--encoding=UTF8", "--locale=C", "data")
        options = f"-p {port} -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c timezone=UTC -c fsync=off"
        run("pg_ctl", "start", "--wait", "--pgdata=data", "--log=log", f"--options={options}")
        try:
            run("createdb", "--host=127.0.0.1", f"--port={port}", "--username=ann", "books")
            yield Server(port)
        finally:
            run("pg_ctl", "stop", "--mode=immediate", "--pgdata=data")
