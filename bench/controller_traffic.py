"""UDP flows that overload both classes of a link, with each packet's delay taken at the hosts."""

import random
import socket
import struct
import threading
import time
from contextlib import ExitStack, suppress
from typing import NamedTuple, Self

from rdlab.network.lab import Lab

LINK_RATE = "5Mbit"
FLOWS = {"R": 6, "D": 4}

_TOS = {"R": 0, "D": 46 << 2}
_PORT = 5000
_PACKETS_A_SECOND = 800
_PACKET_BYTES = 1200
_LONGEST_S = 150
_SO_TIMESTAMPNS = 35
_HEADER = struct.Struct("cd")
_TIMESPEC = struct.Struct("ll")


class Arrival(NamedTuple):
    name: str
    """Its class."""
    at_s: float
    delay_s: float


class Traffic:
    """Sends from h1 to h2 for the duration of a `with` block."""

    def __init__(self, lab: Lab) -> None:
        self.arrivals: list[Arrival] = []
        self._lab = lab
        self._stop = threading.Event()
        self._end = time.monotonic() + _LONGEST_S
        self._threads = [threading.Thread(target=work) for work in (self._receive, self._send)]

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        for thread in self._threads:
            thread.join()

    def _goes_on(self, pause_s: float = 0) -> bool:
        return not self._stop.wait(pause_s) and time.monotonic() < self._end

    def _send(self) -> None:
        with self._lab.inside("h1"), ExitStack() as sockets:
            flows: list[tuple[bytes, socket.socket]] = []
            for name, count in FLOWS.items():
                for _ in range(count):
                    flow = sockets.enter_context(socket.socket(type=socket.SOCK_DGRAM))
                    flow.setsockopt(socket.IPPROTO_IP, socket.IP_TOS, _TOS[name])
                    flow.setblocking(False)
                    # Two random ports might hash to one slot, and count as one flow.
                    flow.bind(("", _PORT + 1 + len(flows)))
                    flows.append((name.encode(), flow))
            # In a fixed order, a full queue could refuse the same flows every time.
            draw = random.Random(1)
            due = time.monotonic()
            while self._goes_on(due - time.monotonic()):
                due += 1 / _PACKETS_A_SECOND
                label, flow = draw.choice(flows)
                packet = _HEADER.pack(label, time.time()).ljust(_PACKET_BYTES)
                with suppress(BlockingIOError):
                    flow.sendto(packet, (self._lab.hosts["h2"].ip, _PORT))

    def _receive(self) -> None:
        with self._lab.inside("h2"), socket.socket(type=socket.SOCK_DGRAM) as sink:
            sink.setsockopt(socket.SOL_SOCKET, _SO_TIMESTAMPNS, 1)
            sink.settimeout(0.1)
            sink.bind((self._lab.hosts["h2"].ip, _PORT))
            while self._goes_on():
                with suppress(TimeoutError):
                    packet, [(_, _, stamp)], _, _ = sink.recvmsg(_HEADER.size, 64)
                    seconds, nanoseconds = _TIMESPEC.unpack(stamp)
                    name, sent_s = _HEADER.unpack(packet)
                    at_s = seconds + nanoseconds / 1e9
                    self.arrivals.append(Arrival(name.decode(), at_s, at_s - sent_s))
