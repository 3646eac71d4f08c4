"""Generated traffic: flows of every kind and speed, with pauses, among stray frames."""

import heapq
import itertools
from typing import NamedTuple

from tests.p4src.dataplane.shapes import NOT_IP, PACKETS, frames
from tests.support.frames import DSCP_IN, DSCP_OUT, TCP, UDP, between, shim
from tests.support.virtual import MS, SECOND

DSCPS = (0, 0, 0, 45, 46, 46, 46, 8, DSCP_IN, DSCP_OUT)
TAGS = (b"", b"", b"", b"\x81\0\0\7", b"\x88\xa8\0\1\x81\0\0\7", b"\x91\0\0\1\x81\0\0\7")
SIZES = (90, 123, 124, 200, 576, 1200, 1500, 1500, 1500)
# Where a mark or a new tag borrows from the checksum, or carries into it.
CHECKSUMS = (0, 1, 2, 7, 8, 39, 40, 47, 48, 0xFFF6, 0xFFF7, 0xFFF8, 0xFFFF)
FLOWS = 3  # on each port at a time
STRAYS = [
    *map(bytes, NOT_IP),
    *(frame for kind in PACKETS for tos in (0, 46 << 2 | 1) for frame in frames(kind, tos)),
]


class Arrival(NamedTuple):
    at_ns: int
    port: int
    """By which it is to leave."""
    frame: bytes
    wait_ns: int
    attended: bool


def generate(rng, rates_bps, count, start_ns):
    """`rates_bps` has each port that frames are to leave by, and the rate that scales its flows."""
    sources = [
        _flow(rng, port, rate_bps) for port, rate_bps in rates_bps.items() for _ in range(FLOWS)
    ]
    sources.append(_strays(rng, list(rates_bps)))
    octaves = dict.fromkeys(rates_bps, 0)
    skipped_ns, away_until_ns = start_ns, 0
    for at_ns, port, frame in itertools.islice(heapq.merge(*sources), count):
        if rng.random() < 1 / 4000:
            # Long enough for cells to go stale, and for the virtual clocks to wrap.
            skipped_ns += int(SECOND * 2 ** rng.uniform(0, 7))
        if rng.random() < 1 / 8000:
            away_until_ns = at_ns + 8 * SECOND
        # Waits wander around a millisecond, from microseconds to most of a second.
        octaves[port] = octaves[port] * 0.99 + rng.gauss(0, 0.45)
        wait_ns = int(MS * 2 ** octaves[port])
        yield Arrival(at_ns + skipped_ns, port, frame, wait_ns, at_ns >= away_until_ns)


def _flow(rng, port, link_bps):
    """One flow after another. Hosts and ports are few, so that some come back.

    The model is slow, and a run must outlast the longest timer. So only bursts are fast.
    """
    at_ns = 0
    while True:
        template, start = _template(rng)
        burst = rng.random() < 0.2
        rate_bps = link_bps * 3 if burst else min(link_bps, 2e6) * 2 ** rng.uniform(-5, 0.5)
        gap_ns = len(template) * 8 * SECOND / rate_bps
        for _ in range(int(2 ** rng.uniform(2, 7 if burst else 10.5))):
            if rng.random() < 1 / 300:
                gap_ns *= 2 ** rng.uniform(-2, 2)
            at_ns += int(rng.uniform(0.1, 1.9) * (gap_ns if burst else max(gap_ns, 10 * MS)))
            yield at_ns, port, _vary(rng, template, start)


def _template(rng):
    """A frame, and where its IP header starts."""
    version, protocol, tags = rng.choice((4, 4, 6)), rng.choice((TCP, UDP)), rng.choice(TAGS)
    hosts = rng.randrange(1, 6), rng.randrange(6, 12)
    kind = rng.choice(DSCPS), rng.choice(SIZES) - len(tags), rng.randrange(4), protocol, version
    frame = bytearray(between(*hosts, rng.randrange(1000, 1004), *kind))
    after_ports = 38 if version == 4 else 58
    if protocol == TCP:
        frame[after_ports + 8] = 0x50 | rng.choice((0, 8))
    else:
        payload = rng.choice((bytes(8), shim(rng.randrange(4), rng.randrange(4))))
        frame[after_ports : after_ports + 12] = (
            (len(frame) - after_ports + 4).to_bytes(2) + b"\0\0" + payload
        )
    return bytes(frame[:12] + tags + frame[12:]), 14 + len(tags)


def _vary(rng, frame, start):
    if frame[start] >> 4 == 6:
        return frame
    checksum = rng.choice((rng.choice(CHECKSUMS), rng.randrange(1 << 16)))
    return frame[: start + 10] + checksum.to_bytes(2) + frame[start + 12 :]


def _strays(rng, ports):
    """Frames of every shape, some with damaged headers. None ends within a header."""
    at_ns = 0
    while True:
        frame = bytearray(rng.choice(STRAYS).ljust(SIZES[0], b"\0"))
        for _ in range(rng.choice((0, 1, 4))):
            frame[rng.randrange(12, 80)] = rng.randrange(256)
        at_ns += rng.randrange(100 * MS)
        yield at_ns, rng.choice(ports), bytes(frame)
