"""The HTTP server that Prometheus scrapes.

prometheus_client's own starts a thread for each connection, and waits for a request for ever.
"""

import asyncio
import gzip
import logging
import re
import socket
import time
from collections.abc import Awaitable, Callable

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest

from rdctl.api import metrics
from rdctl.api.exposition import CONTENT_TYPE
from rdctl.api.listener import Listener

log = logging.getLogger("rdctl")

_MOST_CLIENTS = 16
# After each metric, a scrape leaves the control loops this many times as long as that took.
_PAUSE_FACTOR = 3
_ACCEPTS_GZIP = re.compile(rb"(?im)^accept-encoding:.*\bgzip\b(?!\s*;\s*q=0(\.0*)?\s*(,|$))")


class MetricsServer:
    """Calls `source` for each scrape. Scrapes that overlap share one page."""

    def __init__(self, address: str, source: Callable[[], Awaitable[metrics.Report]]) -> None:
        self._address = address
        self._source = source
        self._process = CollectorRegistry()
        ProcessCollector(registry=self._process)
        self._listener = Listener(self._answer, b"\r\n\r\n", _MOST_CLIENTS)
        self._server: asyncio.Server | None = None
        self._page: asyncio.Task[bytes] | None = None
        self._warned = False

    async def claim(self) -> None:
        """Start serving if the port is free. A standby gets it when the primary has gone."""
        if self._server or self._address == "off":
            return
        host, _, port = self._address.rpartition(":")
        try:
            listening = _listen(host.strip("[]"), int(port))
        except (OSError, UnicodeError) as error:
            if not self._warned:
                log.warning("no metrics until %s can be listened on: %s", self._address, error)
            self._warned = True
        else:
            self._server = await asyncio.start_server(self._listener.serve, sock=listening)
            log.info("serving metrics on http://%s:%d/metrics", host, listening.getsockname()[1])

    def close(self) -> None:
        if self._server:
            self._server.close()

    async def _answer(self, request: bytes) -> bytes:
        method = request.partition(b" ")[0]
        if method not in (b"GET", b"HEAD"):
            return _head("405 Method Not Allowed", 0, "Allow: GET, HEAD")
        if self._page is None or self._page.done():
            self._page = asyncio.create_task(self._render())
        body, fields = await asyncio.shield(self._page), [f"Content-Type: {CONTENT_TYPE}"]
        if _ACCEPTS_GZIP.search(request):
            body = await asyncio.to_thread(gzip.compress, body, 1)
            fields.append("Content-Encoding: gzip")
        return _head("200 OK", len(body), *fields) + (body if method == b"GET" else b"")

    async def _render(self) -> bytes:
        parts = [generate_latest(self._process)]
        report = await self._source()
        began = time.thread_time()
        for family in metrics.families(report):
            parts.append(family.encode())
            await asyncio.sleep(_PAUSE_FACTOR * (time.thread_time() - began))
            began = time.thread_time()
        return b"".join(parts)


def _listen(host: str, port: int) -> socket.socket:
    family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    return socket.create_server(address, family=family, dualstack_ipv6=family == socket.AF_INET6)


def _head(status: str, length: int, *fields: str) -> bytes:
    lines = [f"HTTP/1.1 {status}", f"Content-Length: {length}", "Connection: close", *fields]
    return "\r\n".join([*lines, "", ""]).encode()
