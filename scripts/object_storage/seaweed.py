"""A SeaweedFS server on loopback, with one bucket and its telemetry off."""

import contextlib
import http.client
import json
import os
import socket
import subprocess
import time
from pathlib import Path

BUCKET = "lake"
ACCESS_KEY, SECRET_KEY = "ciss-test-key", "ciss-test-secret"
START_SECONDS = 180


def free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def environment(port: int, cache: Path) -> dict[str, str]:
    """The variables that point CISS at a loopback port. None of the user's own for AWS are kept."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
    return kept | {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": ACCESS_KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
        "NO_PROXY": "127.0.0.1",
        "CISS_CACHE_DIR": str(cache),
    }


def succeeds(port: int, method: str, path: str, body: bytes | None = None) -> bool:
    try:
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
            connection.request(method, path, body)
            return connection.getresponse().status < 300
    except (OSError, http.client.HTTPException):
        return False


class Seaweed:
    """Runs `weed` from the PATH, and keeps its data in `folder` from one start to the next."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
        self.ports = dict(zip(names, free_ports(len(names)), strict=True))
        self.port = self.ports["s3.port"]
        self.process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> "Seaweed":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def start(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        keys = [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}]
        identities = [{"name": "test", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}]
        (self.folder / "s3.json").write_text(json.dumps({"identities": identities}))
        options = self.ports | {
            "dir": self.folder,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.telemetry": "false",
            "master.peers": "none",
            "master.volumeSizeLimitMB": 1024,
            "volume.max": 64,
            "filer.localSocket": self.folder / "filer.sock",
            "s3": "true",
            "s3.config": self.folder / "s3.json",
            "s3.localSocket": self.folder / "s3.sock",
            "s3.port.iceberg": 0,
        }
        line = ["weed", "server", *(f"-{name}={value}" for name, value in options.items())]
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(line, cwd=self.folder, stdout=log, stderr=log)
        deadline = time.monotonic() + START_SECONDS
        while not self.is_ready():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError("SeaweedFS did not start:\n" + (self.folder / "log").read_text()[-2000:])
            time.sleep(0.3)

    def is_ready(self) -> bool:
        """Whether it answers and can store a file. The bucket is a folder, which that file creates."""
        is_stored = succeeds(self.ports["filer.port"], "PUT", f"/buckets/{BUCKET}/ready", b"ready" * 1000)
        return is_stored and succeeds(self.port, "GET", "/status")

    def kill(self) -> None:
        if self.process is not None:
            self.process.kill()
            self.process.wait()
