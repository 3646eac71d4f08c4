"""The buckets of the wait histogram: four to an octave, from 16 ticks to about a second."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

from rdctl.pipeline.constants import P4
from rdctl.pipeline.entries import Entries, Ternary, action, key

BUCKETS = 1 << P4["RD_WAIT_BUCKET_BITS"]

Percentiles = tuple[int, int, int]
"""The buckets of the median, the 99th percentile and the longest wait."""

# Each bucket's first tick. The last bucket is the table's default, and has no end.
STARTS = [0] + [(4 + n % 4) << (2 + n // 4) for n in range(BUCKETS - 1)]


class Waits(NamedTuple):
    """Recent waits of forwarded packets. Each is the upper edge of a bucket."""

    p50_s: float
    p99_s: float
    max_s: float


def span(start: int, end: int) -> Ternary:
    """Matches the waits of one bucket."""
    return start, (1 << 32) - (end - start)


def bucket_entries() -> Entries:
    return {
        key("rd_wait_buckets", wait=span(*edges), priority=1): action("rd_bucket", number=number)
        for number, edges in enumerate(pairwise(STARTS))
    }


def percentiles(counts: Sequence[int]) -> Percentiles | None:
    running = list(accumulate(counts))
    if not running[-1]:
        return None
    median, p99, longest = (bisect_left(running, part * running[-1]) for part in (0.5, 0.99, 1))
    return median, p99, longest


@lru_cache(maxsize=4096)
def waits(buckets: Percentiles | None, tick_s: float, deadline_s: float | None) -> Waits | None:
    """The deadline ends the bucket that it falls in, since nothing later is forwarded."""

    def edge_s(number: int) -> float:
        start_s = STARTS[number] * tick_s
        end_s = STARTS[min(number + 1, BUCKETS - 1)] * tick_s
        return deadline_s if deadline_s and start_s < deadline_s < end_s else end_s

    return Waits(*map(edge_s, buckets)) if buckets else None
