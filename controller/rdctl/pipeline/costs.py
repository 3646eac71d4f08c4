"""The logarithms by which the data plane divides a frame's length by a rate."""

import math
from functools import cache

from rdctl.pipeline.constants import P4
from rdctl.pipeline.entries import Entries, action, key

LOG_STEPS = 1 << P4["RD_LOG_BITS"]
UNITS_PER_TICK = 1 << P4["RD_UNIT_BITS"]
LEAST_FRAME_BYTES = 60
# Longer frames take the table's default.
LENGTHS_END = 1 << 14
HEADER_BYTES = [P4[f"RD_{name}_LENGTH"] for name in ("FRAME", "IPV4_TOTAL", "IPV6_PAYLOAD")]


@cache
def length_entries(overhead_bytes: int) -> Entries:
    """Sixteen ranges to an octave. Each counts as its longest frame, so no backlog is missed."""
    entries = {}
    start = 0
    while start < LENGTHS_END:
        width = min(1 << max(start.bit_length() - 5, 3), 256)
        high_byte, low_byte = divmod(start, 256)
        start += width
        for header in HEADER_BYTES:
            size = max(start - 1 + header, LEAST_FRAME_BYTES) + overhead_bytes
            match = key(
                "rd_lengths",
                header_bytes=header,
                high_byte=high_byte,
                low_byte=(low_byte, 256 - width),
                priority=1,
            )
            entries[match] = action("rd_set_length", log=round(LOG_STEPS * math.log2(size)))
    return entries


def rate_log(rate_bps: float, tick_s: float, dither: float = 0.5) -> int:
    """What to add to a length's logarithm, in 16 bits. The sum is never negative.

    A step is 2% of the rate. With a `dither` that is spread evenly from 0 to 1, the mean is exact.
    """
    units_per_byte = 8 / rate_bps / tick_s * UNITS_PER_TICK
    octaves = max(math.log2(units_per_byte) + P4["RD_LOG_BIAS"], -math.log2(LEAST_FRAME_BYTES))
    return math.floor(LOG_STEPS * octaves + dither) & 0xFFFF
