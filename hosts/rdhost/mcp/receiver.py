"""Acknowledges every data packet, echoing its code and fairing bit.

It keeps no per-sender state, and an acknowledgement is never larger than its data packet.
"""

import select
from contextlib import suppress

from rdhost.mcp import shim, sockets
from rdhost.traffic.events import Events


class Receiver:
    def __init__(self, address: str, port: int, dscp: int, events: Events) -> None:
        self.packets = self.ignored = 0
        self.socket = sockets.bound(address, port, dscp)
        events.watch(self.socket, select.EPOLLIN, self._answer)

    def _answer(self) -> None:
        # An answer that cannot be sent is a loss like any other, and the sender backs off.
        with suppress(OSError):
            payload, control, _, sender = self.socket.recvmsg(shim.BYTES, sockets.CONTROL_BYTES)
            if data := shim.parse(payload, shim.DATA):
                self.packets += 1
                ack = shim.Shim(shim.ACK, data.number, data.code, data.fairing)
                self.socket.sendmsg([ack.pack()], control, 0, sender)
            else:
                self.ignored += 1
