"""Runs a flow on a UDP socket, from its start until its stop or until nothing answers."""

import select
from functools import partial

from rdhost.mcp import shim, sockets
from rdhost.mcp.flow import GIVE_UP_S, Flow
from rdhost.traffic.events import Events
from rdhost.traffic.plan import Outcome, Source


class Sender:
    def __init__(
        self, source: Source, events: Events, outcome: Outcome, max_bps: float | None = None
    ) -> None:
        self._source, self._events, self._outcome = source, events, outcome
        self.flow = Flow(source.packet_bytes, source.start_s, max_bps)
        self.error: OSError | None = None
        """The socket's latest error, such as a closed port. The packet counts as lost."""
        self._socket = sockets.connected(source.address, source.port, source.dscp)
        self._padding = bytes(source.packet_bytes - sockets.header_bytes(self._socket) - shim.BYTES)
        self._timer = 0
        events.watch(self._socket, select.EPOLLIN, self._receive)
        self._schedule()

    def _schedule(self) -> None:
        """Timers cannot be cancelled, so each has a number and only the newest sends."""
        self._timer += 1
        self._events.at(self.flow.due_s, partial(self._send, self._timer))

    def _send(self, timer: int) -> None:
        flow, outcome, now_s = self.flow, self._outcome, self._events.woke_s
        if timer != self._timer:
            return
        gives_up = flow.silence_s(now_s) > GIVE_UP_S
        if gives_up or now_s >= self._source.stop_s:
            outcome.failed_connections += gives_up
            self._events.close(self._socket)
            return
        asks, skipped = flow.state.wants_fairing, int(flow.skipped)
        data = shim.Shim(shim.DATA, flow.send(now_s), fairing=asks, this_path=asks)
        outcome.datagrams += 1
        outcome.late_datagrams += int(flow.skipped) - skipped
        try:
            self._socket.send(data.pack() + self._padding)
        except OSError as error:
            self.error = error
        self._schedule()

    def _receive(self) -> None:
        flow = self.flow
        try:
            ack = shim.parse(self._socket.recv(shim.BYTES), shim.ACK)
        except OSError as error:
            self.error = error
            return
        if ack:
            due_s = flow.due_s
            number = flow.sent - (flow.sent - ack.number) % shim.NUMBERS
            flow.acknowledge(number, ack.code, ack.fairing, self._events.now())
            if flow.due_s != due_s:
                self._schedule()
