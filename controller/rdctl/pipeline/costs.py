"""The logarithms by which the data plane divides a frame's length by a rate."""

import math
from collections.abc import Iterator
from functools import cache

from rdctl.pipeline.constants import P4
from rdctl.pipeline.entries import Entries, action, key

LOG_STEPS = 1 << P4["RD_LOG_BITS"]
UNITS_PER_TICK = 1 << P4["RD_UNIT_BITS"]
LEAST_FRAME_BYTES = 60
FULL_FRAME_BYTES = 1514
FULL_FRAME_LOG = round(LOG_STEPS * math.log2(FULL_FRAME_BYTES))
# Longer frames take the table's default.
LENGTHS_END = 1 << 14
HEADER_BYTES = [P4[f"RD_{name}_LENGTH"] for name in ("FRAME", "IPV4_TOTAL", "IPV6_PAYLOAD")]


def _length_log(size_bytes: int, overhead_bytes: int) -> int:
    """Rounded up, on a scale where a full frame needs no rounding."""
    frames = (size_bytes + overhead_bytes) / (FULL_FRAME_BYTES + overhead_bytes)
    return FULL_FRAME_LOG + math.ceil(LOG_STEPS * math.log2(frames))


def _ranges(header_bytes: int) -> Iterator[tuple[int, int]]:
    """The start and width of sixteen ranges to an octave, and a full frame's length alone."""
    yield FULL_FRAME_BYTES - header_bytes, 1
    start = 0
    while start < LENGTHS_END:
        width = 1 << max(start.bit_length() - 5, 3)
        yield start, width
        start += width


@cache
def length_entries(overhead_bytes: int) -> Entries:
    """Each range counts as its longest frame, so that no backlog is missed."""
    entries = {}
    for header in HEADER_BYTES:
        for start, width in _ranges(header):
            match = key(
                "rd_lengths",
                header_bytes=header,
                length=(start, 0x10000 - width),
                priority=2 if width == 1 else 1,
            )
            size = max(start + width - 1 + header, LEAST_FRAME_BYTES)
            entries[match] = action(
                "rd_set_length",
                **{f"log_{n}": _length_log(size, overhead_bytes) for n in range(P4["RD_FRAMINGS"])},
            )
    return entries


def rate_log(rate_bps: float, tick_s: float, overhead_bytes: int, dither: float = 0.5) -> int:
    """What to add to a length's logarithm, in 16 bits. The sum is never negative.

    A step is 2% of the rate. With a `dither` that is spread evenly from 0 to 1, the mean is exact,
    and with 1 no cost is too low.
    """
    units = 8 * (FULL_FRAME_BYTES + overhead_bytes) / rate_bps / tick_s * UNITS_PER_TICK
    log = math.floor(LOG_STEPS * (math.log2(units) + P4["RD_LOG_BIAS"]) + dither) - FULL_FRAME_LOG
    return max(log, -_length_log(LEAST_FRAME_BYTES, overhead_bytes)) & 0xFFFF
