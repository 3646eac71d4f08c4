"""Greedy and sized TCP transfers. No payload is ever copied into or out of this process."""

import math
import os
import select
import socket
import struct
import tempfile
from functools import cache
from pathlib import Path

from rdhost.traffic import ip
from rdhost.traffic.events import Events
from rdhost.traffic.plan import ECT1, Outcome, Sink, Transfer

TCP_HEADER_BYTES = 20
CHUNK_BYTES = 1 << 20
READ_AT_BYTES = 1 << 17
ECN_SETTING = Path("/proc/sys/net/ipv4/tcp_ecn")
SO_MAX_PACING_RATE = 47
# Any limit turns on TCP's internal pacing. This one is 8 Tbit/s.
UNREACHABLE_RATE = struct.pack("Q", 10**12)
_scratch = bytearray(4 * CHUNK_BYTES)


@cache
def _zeros() -> int:
    with tempfile.TemporaryFile() as file:
        file.write(bytes(CHUNK_BYTES))
        return os.dup(file.fileno())


def _socket(address: str, dscp: int, congestion_control: str | None) -> socket.socket:
    sock = ip.open_socket(address, socket.SOCK_STREAM | socket.SOCK_NONBLOCK, dscp)
    if congestion_control:
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_CONGESTION, congestion_control.encode())
    # Closing sends a reset, so that a flow stops on time whatever its send buffer holds.
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    return sock


def has_congestion_control(name: str) -> bool:
    with socket.socket() as sock:
        try:
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_CONGESTION, name.encode())
        except OSError:
            return False
    return True


class Sender:
    def __init__(self, transfer: Transfer, events: Events, outcome: Outcome) -> None:
        self._transfer, self._events, self._outcome = transfer, events, outcome
        self._left_bytes = transfer.size_bytes
        events.at(transfer.start_s, self._connect)

    def _connect(self) -> None:
        transfer = self._transfer
        self._started_s = self._events.now()
        self._socket = sock = _socket(transfer.address, transfer.dscp, transfer.congestion_control)
        segment_bytes = transfer.packet_bytes - ip.header_bytes(transfer.address) - TCP_HEADER_BYTES
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, segment_bytes)
        # RFC 9331 expects a scalable sender to avoid bursts.
        if transfer.ecn == ECT1:
            sock.setsockopt(socket.SOL_SOCKET, SO_MAX_PACING_RATE, UNREACHABLE_RATE)
        # Linux has no socket option for ECN, but reads this setting only while it builds the SYN.
        if transfer.ecn:
            before = ECN_SETTING.read_text()
            ECN_SETTING.write_text("1")
        sock.connect_ex((transfer.address, transfer.port))
        if transfer.ecn:
            ECN_SETTING.write_text(before)
        self._events.watch(sock, select.EPOLLOUT, self._write)
        if transfer.size_bytes is None:
            renewal_s = self._started_s + (transfer.renew_s or math.inf)
            self._events.at(min(transfer.stop_s, renewal_s), lambda: self._events.close(sock))
            if renewal_s < transfer.stop_s:
                self._events.at(renewal_s, self._connect)

    def _write(self) -> None:
        count = min(self._left_bytes or CHUNK_BYTES, CHUNK_BYTES)
        try:
            written = os.sendfile(self._socket.fileno(), _zeros(), 0, count)
            if self._left_bytes is not None:
                self._left_bytes -= written
            if self._left_bytes == 0:
                self._socket.shutdown(socket.SHUT_WR)
                self._events.watch(self._socket, select.EPOLLIN, self._finish)
        except BlockingIOError:
            pass
        except OSError:
            self._outcome.failed_connections += 1
            self._events.close(self._socket)

    def _finish(self) -> None:
        """The sink hangs up once it has read everything."""
        if self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
            self._outcome.failed_connections += 1
        else:
            taken_s = self._events.now() - self._started_s
            port, size_bytes = self._transfer.port, self._transfer.size_bytes or 0
            self._outcome.completions.append((port, self._started_s, taken_s, size_bytes))
        self._events.close(self._socket)


def listen(sink: Sink, events: Events) -> None:
    listener = _socket(sink.address, sink.dscp, sink.congestion_control)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, READ_AT_BYTES)
    listener.bind((sink.address, sink.port))
    listener.listen(socket.SOMAXCONN)

    def accept() -> None:
        connection = listener.accept()[0]
        connection.setblocking(False)
        events.watch(connection, select.EPOLLIN, lambda: _discard(connection, events))

    events.watch(listener, select.EPOLLIN, accept)


def _discard(connection: socket.socket, events: Events) -> None:
    try:
        if connection.recv_into(_scratch, 0, socket.MSG_TRUNC):
            return
        # A FIN, unlike a reset, is sent again when it is lost.
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 0, 0))
    except BlockingIOError:
        return
    except OSError:
        pass
    events.close(connection)
