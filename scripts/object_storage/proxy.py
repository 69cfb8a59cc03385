"""A loopback proxy that delays and counts the requests to a server."""

import contextlib
import http.client
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass(frozen=True)
class Exchange:
    began: float
    ended: float
    bytes: int


def round_trips(exchanges: list[Exchange]) -> int:
    """The longest chain of requests of which each began after the one before had been answered."""
    count = 0
    chain_end = float("-inf")
    for exchange in sorted(exchanges, key=lambda exchange: exchange.ended):
        if exchange.began >= chain_end:
            count += 1
            chain_end = exchange.ended
    return count


class Proxy(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, upstream: int) -> None:
        super().__init__(("127.0.0.1", 0), Relay)
        self.upstream = upstream
        self.port = self.server_address[1]
        self.delay = 0.0
        self.exchanges: list[Exchange] = []
        # Called with each request's path, before it is passed on.
        self.watch: Callable[[str], None] = lambda path: None
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class Relay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Proxy

    def handle(self) -> None:
        # If either side goes away, so does the connection to the other.
        with contextlib.suppress(OSError, http.client.HTTPException):
            super().handle()

    def relay(self) -> None:
        began = time.monotonic()
        # The list may be swapped for the next query's before this request ends.
        exchanges = self.server.exchanges
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.watch(self.path)
        time.sleep(self.server.delay)
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.server.upstream)) as upstream:
            upstream.request(self.command, self.path, sent or None, dict(self.headers))
            response = upstream.getresponse()
            body = response.read()
        exchanges.append(Exchange(began, time.monotonic(), len(body)))
        self.send_response_only(response.status)
        for name, value in response.getheaders():
            if name.lower() not in ("content-length", "transfer-encoding", "connection"):
                self.send_header(name, value)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_PUT = do_POST = do_DELETE = relay
