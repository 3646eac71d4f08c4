"""Open-loop flows through one link on the virtual clock, with the fate of each packet.

No sender here slows down. A "download" only offers more than its share, so these tests show what
the switch allows a flow. What TCP makes of its signals is for the lab's experiments to show.
"""

import math
import random
import zlib
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from tests.support.frames import CE, UDP, D, R, between, ecn_of
from tests.support.virtual import IN, OUT, SECOND, Rig, wire

RATE_BPS = 20e6
CALL_BYTES = 220
CALL_BPS = CALL_BYTES * 8 * 50
SERVER = 1 << 20


class Packet:
    __slots__ = ("marked", "sent_s", "size", "wait_s")

    def __init__(self, sent_s, size):
        self.sent_s, self.size, self.wait_s, self.marked = sent_s, size, None, False


class Outcome(NamedTuple):
    sent: int
    lost: int
    marked: int
    bps: float
    waits_s: list[float]
    """From the shortest to the longest."""


def outcome(packets, start_s=0, end_s=math.inf):
    """Of the packets that were sent between these times."""
    sent = [packet for packet in packets if start_s <= packet.sent_s < end_s]
    assert sent
    left = [packet for packet in sent if packet.wait_s is not None]
    return Outcome(
        sent=len(sent),
        lost=len(sent) - len(left),
        marked=sum(packet.marked for packet in left),
        bps=sum(packet.size for packet in left) * 8 / (end_s - start_s),
        waits_s=sorted(packet.wait_s for packet in left),
    )


def cell_of(source, port):
    """All the bits of an IPv4 UDP flow's hash that choose its cell in ingress."""
    hosts = b"".join((0x0A000000 + host).to_bytes(16) for host in (source, SERVER))
    return zlib.crc32(hosts + port.to_bytes(2) + (5000).to_bytes(2) + bytes([UDP])) & 0xFFFF


def flow_in_cell(cell):
    flows = ((source, port) for source in count(5000) for port in range(1024, 1 << 16))
    source, port = next(flow for flow in flows if cell_of(*flow) == cell)
    return {"source": source, "port": port}


class Traffic:
    """Times are in seconds. A flow is the list of its packets, so flows can be added up."""

    def __init__(self, end_s, rate_bps=RATE_BPS, period_s=0.4, start_ns=10 * SECOND, **link):
        self.end_s = end_s
        self.rig = Rig(replace(wire(rate_bps, **link), period_s=period_s), start_ns=start_ns)
        self._random = random.Random(0)
        self._numbers = count(1)
        self._packets = []

    def flow(self, dscp, rate_bps, start_s=0, end_s=None, size=1500, *, into=IN, **header):
        """By default it has a host of its own. `port` may be a function of the packet's number.

        Each packet is sent at a random time in its interval, so that flows do not lock in phase.
        """
        number = next(self._numbers)
        header = {"source": number, "destination": SERVER, "port": 1024 + 7 * number} | header
        port = header.pop("port")
        gap_s = size * 8 / rate_bps
        packets = []
        for n in range(round(((end_s or self.end_s) - start_s) / gap_s)):
            if callable(port) or n == 0:
                own_port = port(n) if callable(port) else port
                frame = between(port=own_port, dscp=dscp, size=size, **header)[:-4]
            at_ns = round((start_s + (n + self._random.random()) * gap_s) * SECOND)
            self.rig.send(at_ns, frame + len(self._packets).to_bytes(4), into)
            packets.append(Packet(at_ns / SECOND, size))
            self._packets.append(packets[-1])
        return packets

    def flows(self, number, *args, **kwargs):
        return [packet for _ in range(number) for packet in self.flow(*args, **kwargs)]

    def calls(self, number, dscp=D, size=CALL_BYTES, **kwargs):
        return self.flows(number, dscp, size * 8 * 50, size=size, **kwargs)

    def downloads(self, number=4, dscp=R, **kwargs):
        """Together they offer a little more than the link's rate."""
        return self.flows(number, dscp, 1.1 * self.rig.plan.links[0].rate_bps / number, **kwargs)

    def run(self, until_s, controller=True):
        for left in self.rig.run(round(until_s * SECOND), controller):
            if left.port == OUT:
                packet = self._packets[int.from_bytes(left.frame[-4:])]
                packet.wait_s = round(left.start_ns / SECOND - packet.sent_s, 9)
                packet.marked = ecn_of(left.frame) == CE
        return self.rig.status

    def finish(self, controller=True):
        """Run until the queues are empty, and give the status from when the traffic ended."""
        status = self.run(self.end_s, controller)
        self.run(self.end_s + 1.2, controller)
        return status
