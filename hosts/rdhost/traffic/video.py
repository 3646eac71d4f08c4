"""Video calls: an encoder's pictures, a pacer, and for adaptive calls the receiver's reports."""

import math
import select
import socket
import struct
from collections import deque
from random import Random

from rdhost.traffic import ip, udp
from rdhost.traffic.adaptation import Report, adapt
from rdhost.traffic.events import Events
from rdhost.traffic.plan import Outcome, Sink, Video

ETHERNET_HEADER_BYTES = 14
SIZE_SPREAD = 0.3
KEYFRAME_SIZE = 4
"""A keyframe's size, as a multiple of another picture's."""
PACING_GAIN = 2.5
"""The pacing rate as a multiple of the call's rate, as in WebRTC."""
REPORT_S = 0.1

# After the tag: when the packet was sent, and where its sender listens for reports.
STAMP = struct.Struct("!dH")
_REPORT = struct.Struct("!4d")


def picture_weight(video: Video, number: int, random: Random) -> float:
    """A picture's size over the mean size."""
    weight = random.uniform(1 - SIZE_SPREAD, 1 + SIZE_SPREAD)
    if not video.keyframe_s:
        return weight
    group = max(round(video.keyframe_s * video.fps), 1)
    return weight * (1 if number % group else KEYFRAME_SIZE) * group / (group - 1 + KEYFRAME_SIZE)


class Sender:
    def __init__(self, video: Video, events: Events, outcome: Outcome) -> None:
        self._video, self._events = video, events
        self._outlet = udp.Outlet(video, events, outcome)
        self._random = Random(video.seed)
        self._rate_bps = video.rate_bps
        self._header_bytes = udp.header_bytes(video.address) + udp.TAG_BYTES + STAMP.size
        self._pictures = 0
        self._paced: deque[tuple[float, int]] = deque()
        """When each waiting packet is due, and its size."""
        self._pacer_free_s = 0.0
        if video.report_port:
            self._reports = ip.open_socket(video.address, socket.SOCK_DGRAM, video.dscp)
            self._reports.bind(("", video.report_port))
            events.watch(self._reports, select.EPOLLIN, self._adapt)
        events.at(video.start_s, self._encode)

    def _encode(self) -> None:
        video = self._video
        due_s = video.start_s + self._pictures / video.fps
        if due_s >= video.stop_s:
            return
        weight = picture_weight(video, self._pictures, self._random)
        picture_bytes = weight * self._rate_bps / video.fps / 8
        count = math.ceil(picture_bytes / (video.packet_bytes + ETHERNET_HEADER_BYTES))
        packet_bytes = max(round(picture_bytes / count) - ETHERNET_HEADER_BYTES, self._header_bytes)
        for _ in range(count):
            self._pacer_free_s = max(self._pacer_free_s, due_s)
            if self._pacer_free_s < video.stop_s:
                self._paced.append((self._pacer_free_s, packet_bytes))
                self._events.at(self._pacer_free_s, self._send)
            self._pacer_free_s += 8 * picture_bytes / count / (PACING_GAIN * self._rate_bps)
        self._pictures += 1
        self._events.at(video.start_s + self._pictures / video.fps, self._encode)

    def _send(self) -> None:
        due_s, packet_bytes = self._paced.popleft()
        stamp = STAMP.pack(self._events.woke_s, self._video.report_port)
        self._outlet.send(stamp + bytes(packet_bytes - self._header_bytes), due_s)

    def _adapt(self) -> None:
        report = Report(*_REPORT.unpack(self._reports.recv(_REPORT.size)))
        self._rate_bps = adapt(self._rate_bps, self._video.rate_bps, report)


class _Call:
    """What a receiver has seen of one adaptive call since its last report."""

    def __init__(self, sequence: int, now_s: float) -> None:
        self._least_delay_s = math.inf
        self._restart(sequence - 1, now_s)

    def _restart(self, sequence: int, now_s: float) -> None:
        self._reported = self._highest = sequence
        self._since_s = now_s
        self._packets = self._bytes = 0
        self._delays_s = 0.0

    def add(self, sequence: int, frame_bytes: int, sent_s: float, now_s: float) -> Report | None:
        """Counts a packet, and returns a report if one is due."""
        self._highest = max(self._highest, sequence)
        self._packets += 1
        self._bytes += frame_bytes
        self._delays_s += now_s - sent_s
        self._least_delay_s = min(self._least_delay_s, now_s - sent_s)
        if (span_s := now_s - self._since_s) < REPORT_S:
            return None
        report = Report(
            span_s=span_s,
            received_bps=8 * self._bytes / span_s,
            loss=1 - self._packets / max(self._highest - self._reported, self._packets),
            queueing_s=self._delays_s / self._packets - self._least_delay_s,
        )
        self._restart(self._highest, now_s)
        return report


class Receiver:
    """Reports to the adaptive calls that reach one port, and ignores the other lanes."""

    def __init__(self, sink: Sink, events: Events) -> None:
        self._events, self._lanes = events, sink.adaptive_lanes
        self._overhead_bytes = ETHERNET_HEADER_BYTES + udp.header_bytes(sink.address)
        self._socket = ip.open_socket(sink.address, socket.SOCK_DGRAM, sink.dscp)
        self._socket.bind((sink.address, sink.port))
        self._calls: dict[int, _Call] = {}
        events.watch(self._socket, select.EPOLLIN, self._receive)

    def _receive(self) -> None:
        payload, sender = self._socket.recvfrom(1 << 14)
        lane, sequence = divmod(int.from_bytes(payload[: udp.TAG_BYTES]), 1 << udp.SEQUENCE_BITS)
        if lane not in self._lanes:
            return
        sent_s, report_port = STAMP.unpack_from(payload, udp.TAG_BYTES)
        now_s = self._events.now()
        if lane not in self._calls:
            self._calls[lane] = _Call(sequence, now_s)
        frame_bytes = self._overhead_bytes + len(payload)
        if report := self._calls[lane].add(sequence, frame_bytes, sent_s, now_s):
            self._socket.sendto(_REPORT.pack(*report), (sender[0], report_port))
