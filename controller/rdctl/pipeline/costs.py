"""The logarithms by which the data plane divides a frame's length by a rate."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from rdctl.model import LEAST_FRAME_BYTES, Framing
from rdctl.pipeline.constants import P4
from rdctl.pipeline.entries import Entries, Key, action, key

LOG_STEPS = 1 << P4["RD_LOG_BITS"]
UNITS_PER_TICK = 1 << P4["RD_UNIT_BITS"]
FULL_FRAME_BYTES = 1514
JUMBO_FRAME_BYTES = 9014
FULL_FRAME_LOG = round(LOG_STEPS * math.log2(FULL_FRAME_BYTES))
# Longer frames take the table's default.
LENGTHS_END = 1 << 14
HEADER_BYTES = [P4[f"RD_{name}_LENGTH"] for name in ("FRAME", "IPV4_TOTAL", "IPV6_PAYLOAD")]
FRAMINGS = P4["RD_FRAMINGS"]

_Column = tuple[int, ...]
"""One framing's logarithm for each row of `rd_lengths`."""


def _length_log(frame_bytes: int, framing: Framing) -> int:
    """Rounded up, on a scale where a full frame needs no rounding."""
    frames = framing.size(frame_bytes) / framing.size(FULL_FRAME_BYTES)
    return FULL_FRAME_LOG + math.ceil(LOG_STEPS * math.log2(frames))


def _ranges(header_bytes: int) -> Iterator[tuple[int, int]]:
    """The start and width of sixteen ranges to an octave, and each full frame's length alone."""
    for frame_bytes in (FULL_FRAME_BYTES, JUMBO_FRAME_BYTES):
        yield frame_bytes - header_bytes, 1
    start = 0
    while start < LENGTHS_END:
        width = 1 << max(start.bit_length() - 5, 3)
        yield start, width
        start += width


def _row(header_bytes: int, start: int, width: int) -> Key:
    length, priority = (start, 0x10000 - width), 2 if width == 1 else 1
    return key("rd_lengths", header_bytes=header_bytes, length=length, priority=priority)


@cache
def _rows() -> dict[Key, int]:
    """The frame that each row counts as. It is the longest, so that no backlog is missed."""
    rows = {
        _row(header, start, width): max(start + width - 1 + header, LEAST_FRAME_BYTES)
        for header in HEADER_BYTES
        for start, width in _ranges(header)
    }
    # Tofino's ingress has no length for a frame that is not IP.
    return rows | {_row(P4["RD_FRAME_LENGTH"], 0, 1): FULL_FRAME_BYTES}


@cache
def _column(framing: Framing) -> _Column:
    return tuple(_length_log(size, framing) for size in _rows().values())


def _installed_columns(installed: Entries) -> Sequence[_Column]:
    rows = [dict(installed[row].params) for row in _rows() if row in installed]
    return [tuple(row[f"log_{number}"] for row in rows) for number in range(FRAMINGS)]


def number_framings(
    framings: Iterable[Framing], installed: Entries
) -> tuple[dict[Framing, int], Entries]:
    """Give each of at most FRAMINGS framings a column of `rd_lengths`, and that table's entries.

    A framing keeps the column that it has on the switch, and an unused column stays as it is.
    """
    wanted = {framing: _column(framing) for framing in sorted(framings)}
    columns = list(_installed_columns(installed))
    if len(columns[0]) != len(_rows()):
        columns = [next(iter(wanted.values()), _column(Framing()))] * FRAMINGS
    used = {columns.index(column) for column in wanted.values() if column in columns}
    free = (number for number in range(FRAMINGS) if number not in used)
    numbers = {columns[number]: number for number in used}
    for column in wanted.values():
        if column not in numbers:
            numbers[column] = next(free)
            columns[numbers[column]] = column
    entries = {
        row: action("rd_set_length", **{f"log_{n}": log for n, log in enumerate(logs)})
        for row, *logs in zip(_rows(), *columns, strict=True)
    }
    return {framing: numbers[column] for framing, column in wanted.items()}, entries


class RateScale:
    """The logarithms of rates, for one framing on a clock with the given tick."""

    def __init__(self, framing: Framing, tick_s: float) -> None:
        self._units_bps = 8 * framing.size(FULL_FRAME_BYTES) / tick_s * UNITS_PER_TICK
        self._offset = LOG_STEPS * P4["RD_LOG_BIAS"] - FULL_FRAME_LOG
        self._least = -_length_log(LEAST_FRAME_BYTES, framing)

    def log(self, rate_bps: float, dither: float = 0.5) -> int:
        """What to add to a length's logarithm, in 16 bits. The sum is never negative.

        A step is 2% of the rate. With a `dither` that is spread evenly from 0 to 1, the mean is
        exact, and with 1 no cost is too low.
        """
        log = math.floor(LOG_STEPS * math.log2(self._units_bps / rate_bps) + dither) + self._offset
        return max(log, self._least) & 0xFFFF
