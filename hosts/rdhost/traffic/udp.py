"""UDP sockets, and constant-rate senders for voice calls and unresponsive flows."""

import math
import socket

from rdhost.traffic import ip
from rdhost.traffic.events import Events
from rdhost.traffic.plan import Datagrams, Outcome, Stream

UDP_HEADER_BYTES = 8
# Each payload starts with a tag: a lane, which tells apart the flows that share a 5-tuple, and
# then a sequence number.
TAG_BYTES = 4
SEQUENCE_BITS = 28
LANES = 1 << 8 * TAG_BYTES - SEQUENCE_BITS
# Wake-ups are rounded to a grid, so that streams share them. A fast stream uses a finer grid, which
# keeps its bursts short.
GRID_S = 0.001
FINE_GRID_S = 0.00025
LATE_S = 0.020
MAX_BURST = 64


def header_bytes(address: str) -> int:
    """The size of the IP and UDP headers together."""
    return ip.header_bytes(address) + UDP_HEADER_BYTES


class Outlet:
    """A flow's socket. It tags and counts datagrams, and changes its source port when due."""

    def __init__(self, flow: Datagrams, events: Events, outcome: Outcome) -> None:
        self._flow, self._events, self._outcome = flow, events, outcome
        self._destination = flow.address, flow.port
        self._socket = self._open()
        self._opened_s = flow.start_s
        self.sent = 0

    def _open(self) -> socket.socket:
        flow = self._flow
        sock = ip.open_socket(flow.address, socket.SOCK_DGRAM, flow.dscp, flow.ecn)
        if flow.source_port:
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            sock.bind(("", flow.source_port))
        return sock

    def send(self, body: bytes, due_s: float) -> None:
        flow = self._flow
        if flow.renew_s is not None and due_s >= self._opened_s + flow.renew_s:
            self._socket.close()
            self._socket, self._opened_s = self._open(), due_s
        tag = flow.lane << SEQUENCE_BITS | self.sent % (1 << SEQUENCE_BITS)
        self._socket.sendto(tag.to_bytes(TAG_BYTES) + body, self._destination)
        self.sent += 1
        self._outcome.datagrams += 1
        self._outcome.late_datagrams += self._events.woke_s - due_s > LATE_S


class Sender:
    def __init__(self, stream: Stream, events: Events, outcome: Outcome) -> None:
        self._stream, self._events = stream, events
        self._outlet = Outlet(stream, events, outcome)
        self._grid_s = GRID_S
        if stream.interval_s < GRID_S:
            self._grid_s = min(FINE_GRID_S, MAX_BURST * stream.interval_s)
        self._padding = bytes(stream.packet_bytes - header_bytes(stream.address) - TAG_BYTES)
        events.at(stream.start_s, self._send)

    def _send(self) -> None:
        stream, now = self._stream, self._events.woke_s
        for burst in range(MAX_BURST + 1):
            due_s = stream.start_s + self._outlet.sent * stream.interval_s
            if due_s >= stream.stop_s:
                return
            if due_s > now or burst == MAX_BURST:
                break
            self._outlet.send(self._padding, due_s)
        # A stream that is behind runs again after the other due timers, so it starves none of them.
        wake_s = math.ceil(due_s / self._grid_s) * self._grid_s
        self._events.at(max(wake_s, math.nextafter(now, math.inf)), self._send)


def sink(address: str, port: int) -> socket.socket:
    """A socket that is never read. The kernel discards what arrives, and sends no ICMP error."""
    sock = ip.open_socket(address, socket.SOCK_DGRAM, 0)
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
    sock.bind((address, port))
    return sock
