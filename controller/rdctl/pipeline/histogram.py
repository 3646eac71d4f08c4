"""The buckets of the wait histogram: four to an octave, from 16 ticks to about a second."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

from rdctl.pipeline.constants import P4
from rdctl.pipeline.entries import Entries, Ternary, action, key

BUCKETS = 1 << P4["RD_WAIT_BUCKET_BITS"]

Percentiles = tuple[int, int, int]
"""The buckets of the median, the 99th percentile and the longest wait."""

# Each bucket's first tick. The last bucket is the table's default, and has no end.
STARTS = [0] + [(4 + n % 4) << (2 + n // 4) for n in range(BUCKETS - 1)]
_MIDDLES = [*((start + end) / 2 for start, end in pairwise(STARTS)), STARTS[-1]]
# The buckets that begin at a power of two, from 128 ticks.
_OCTAVES = range(STARTS.index(128), BUCKETS, 4)


class Waits(NamedTuple):
    """Recent waits of forwarded packets. Each is the upper edge of a bucket."""

    p50_s: float
    p99_s: float
    max_s: float


class Totals(NamedTuple):
    """All the waits that a queue's cells have counted, by octaves."""

    edges_s: tuple[float, ...]
    counts: Sequence[int]
    """The packets below each edge, and then all of them."""
    sum_s: float
    """An estimate, which takes each wait to be in the middle of its bucket."""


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


@cache
def _octaves_s(tick_s: float) -> tuple[float, ...]:
    return tuple(STARTS[number] * tick_s for number in _OCTAVES)


def totals(counts: Sequence[int], tick_s: float) -> Totals:
    below = list(accumulate(counts, initial=0))
    sum_s = math.sumprod(counts, _MIDDLES) * tick_s
    return Totals(_octaves_s(tick_s), [below[number] for number in (*_OCTAVES, BUCKETS)], sum_s)


@lru_cache(maxsize=4096)
def waits(buckets: Percentiles | None, tick_s: float, deadline_s: float | None) -> Waits | None:
    """The deadline ends the bucket that it falls in, since nothing later is forwarded."""

    def edge_s(number: int) -> float:
        start_s = STARTS[number] * tick_s
        end_s = STARTS[min(number + 1, BUCKETS - 1)] * tick_s
        return deadline_s if deadline_s and start_s < deadline_s < end_s else end_s

    return Waits(*map(edge_s, buckets)) if buckets else None
