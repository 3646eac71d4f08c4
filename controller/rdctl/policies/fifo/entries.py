"""Entries for the tables of p4src/rd/fifo that serve a link."""

import math
from functools import lru_cache
from itertools import pairwise

from rdctl.loop.entries import word
from rdctl.model import Link, PerClass
from rdctl.pipeline.entries import ANY, Action, Entries, Key, chance
from rdctl.pipeline.histogram import STARTS
from rdctl.pipeline.placement import Placement
from rdctl.policies.base import Feedback, Fifo, Partitions, Red
from rdctl.policies.rio.profiles import DSCP_IN
from rdctl.targets.base import Traits

# As in average.p4 and red.p4.
LEVELS_PER_TICK = 8
RUNGS = 16
# Above this multiple of max, marks have plainly been ignored.
ECN_CEILING = 2

# Shorter waits than this are about a thousandth of MCP's period, and longer ones more than it.
QUEUE_TICKS = range(1 << 8, (1 << 18) + 1)


@lru_cache(maxsize=256)
def egress_entries(link: Link, fifo: Fifo, traits: Traits) -> Entries:
    match fifo:
        case Red():
            return _red(link, fifo, traits.tick_s)
        case Partitions():
            return _tmd(link, fifo, traits)
        case Feedback():
            return _mcp(link, fifo, traits)


def sorting_entries(entry_port: int, fifo: Fifo) -> Entries:
    if isinstance(fifo, Partitions):
        slow_start, dscp = (1, 1), ANY
    elif isinstance(fifo, Red) and fifo.by_tag:
        slow_start, dscp = ANY, (DSCP_IN, 0x3F)
    else:
        return {}
    return {
        Key("rd_sorting", (entry_port, ANY, ANY), priority=1): Action("rd_sort", (0,)),
        Key("rd_sorting", (entry_port, slow_start, dscp), priority=2): Action("rd_sort", (1,)),
    }


def shedding_entries(entry_port: int, place: Placement, passed: PerClass[float]) -> Entries:
    return {
        Key("rd_shedding", (entry_port, n)): Action("rd_thin", (place.queue(n), chance(part)))
        for n, part in enumerate(passed)
        if part < 1
    }


def _red(link: Link, red: Red, tick_s: float) -> Entries:
    def level(queue_s: float) -> int:
        return word(queue_s / tick_s * LEVELS_PER_TICK)

    # The span, in levels, is the time constant in ticks. No average can rise above it.
    highest = level(max(ramp.max for ramp in red.ramps))
    span_bits = round(math.log2(red.smoothing_s / tick_s))
    span = 1 << max(span_bits, int(1.25 * highest).bit_length(), 4)

    entries = {}
    for number, ramp in enumerate(red.ramps):
        top = level(ramp.max)
        ceiling = min(ECN_CEILING * top, int(0.9 * span))
        # Even a packet that meets an empty queue waits for the one on the wire, and the pipeline.
        idle_ticks = word(max(link.frame_time_s, ramp.min / 8) / tick_s)
        own_average = int(red.by_tag and number == 1)
        entries[Key("rd_red", (link.port, number))] = Action(
            "rd_red_ramp", (span - 1, own_average, chance(ramp.pmax), top, ceiling, idle_ticks)
        )
        for rung in range(RUNGS):
            height = level(ramp.min + (ramp.max - ramp.min) * (rung + 0.5) / RUNGS)
            key = Key("rd_red_rungs", (link.port, number, rung))
            entries[key] = Action("rd_red_rung", (height,))
    return entries


def _tmd(link: Link, partitions: Partitions, traits: Traits) -> Entries:
    """A packet is judged by the bytes ahead of it, so the limit leaves room for one more."""
    frame_bytes = link.frame_bytes + traits.egress_overhead_bytes
    return {
        Key("rd_tmd", (link.port, number)): Action("rd_tmd_partition", (word(size - frame_bytes),))
        for number, size in enumerate(partitions.limits_bytes)
    }


def _mcp(link: Link, feedback: Feedback, traits: Traits) -> Entries:
    period_ticks = round(feedback.period_s / traits.tick_s)
    tick_bytes = link.rate_bps * traits.tick_s / 8

    def bounds(queue_ticks: float) -> Action:
        """Equation 3.1, solved for N."""
        ticks = (part * period_ticks - queue_ticks for part in feedback.utilisations)
        return Action("rd_mcp_bound", tuple(max(int(n * tick_bytes), 0) for n in ticks))

    extra_bytes = (traits.wire_overhead_bytes - traits.egress_overhead_bytes) % (1 << 32)
    entries = {
        Key("rd_mcp", (link.port,)): Action("rd_mcp_measure", (period_ticks, extra_bytes)),
        Key("rd_mcp_bounds", (link.port, ANY), priority=1): bounds(period_ticks),
    }
    for start, end in pairwise([0, *(start for start in STARTS if start in QUEUE_TICKS)]):
        key = Key("rd_mcp_bounds", (link.port, (start, (1 << 32) - (end - start))), priority=2)
        entries[key] = bounds((start + end) / 2 if start else 0)
    return entries
