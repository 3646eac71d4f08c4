"""Turns a policy's decision into entries for the tables of p4src/rd."""

import math
from collections.abc import Iterable
from functools import lru_cache

from rdctl.model import Link
from rdctl.pipeline.entries import Action, Entries, Key
from rdctl.pipeline.placement import Placement
from rdctl.policies.base import Curve, Decision, FlowLimits, VirtualQueue
from rdctl.targets.base import Traits

UNLIMITED = 0xFFFFFFFF

# As in meter_flows.p4.
WINDOW_TICKS = 1 << 18
BURST_TICKS = 1 << 13
# A window holds whole frames, so a limit of only a few would catch flows by chance.
MIN_HEAVY_FRAMES = 2
MIN_FLOOD_FRAMES = 32

# As in virtual_queue.p4.
SHORTEST_LEAK_TICKS = 1 << 6


def class_entries(dscps: Iterable[int], traits: Traits) -> Entries:
    action = Action("rd_class_d", (traits.d_queue_id,))
    return {Key("rd_classes", (dscp,)): action for dscp in dscps}


@lru_cache(maxsize=1024)
def queue_entries(port: int, place: Placement, deadline_s: float | None, tick_s: float) -> Entries:
    # Both ends of a wait are rounded down to a tick, so it may be almost one more than it reads.
    deadline = UNLIMITED if deadline_s is None else word(round(deadline_s / tick_s, 6) - 1)
    return {
        Key("rd_queues", (port, number)): Action(
            "rd_serve",
            (place.queue(number), place.first_slot + number * place.slots, place.slots - 1, limit),
        )
        for number, limit in enumerate((UNLIMITED, deadline))
    }


def link_numbers(installed: Entries) -> dict[int, int]:
    """The number that each port has on the switch now."""
    return {
        key.match[0]: action.params[0] // 2
        for key, action in installed.items()
        if key.table == "rd_queues" and isinstance(key.match[0], int)
    }


def pacing_keys(port: int, entry_port: int) -> tuple[Key, Key]:
    return Key("rd_admission", (entry_port,)), Key("rd_virtual_queues", (port,))


def pacing_entries(
    link: Link, entry_port: int, place: Placement, decision: Decision, traits: Traits
) -> Entries:
    """The entries that follow the load."""
    admission, virtual_queue = pacing_keys(link.port, entry_port)
    entries = {}
    if decision.one_queue:
        entries[admission] = Action("rd_one_queue")
    elif decision.limits:
        entries[admission] = _limit(link, decision.limits, traits.tick_s)
    if decision.virtual_queue:
        entries[virtual_queue] = _pace(link, place, decision.virtual_queue, traits)
    return entries


def curve_entries(port: int, curve: Curve, tick_s: float) -> Entries:
    """A roll whose top n bits are zero has chance 2^-n. The rarest match wins."""
    return {
        Key("rd_curves", (port, (0, 0xFFFF ^ (0xFFFF >> bits))), priority=bits + 1): Action(
            "rd_tolerate", (word(wait_s / tick_s), word(backlog_bytes))
        )
        for bits, wait_s, backlog_bytes in curve
    }


def _limit(link: Link, limits: FlowLimits, tick_s: float) -> Action:
    window_s = WINDOW_TICKS * tick_s
    heavy = max(limits.heavy_bps * window_s / 8, MIN_HEAVY_FRAMES * link.mtu_bytes)
    flood = max(limits.flood_bps * window_s / 8, MIN_FLOOD_FRAMES * link.frame_bytes)
    # The frame that crosses a limit still passes, which adds half a frame on average.
    burst = flood * BURST_TICKS / WINDOW_TICKS - link.frame_bytes / 2
    return Action("rd_limit", (_coarse(heavy), _coarse(flood), _coarse(burst)))


def _pace(link: Link, place: Placement, queue: VirtualQueue, traits: Traits) -> Action:
    """Leak at the shortest power-of-two interval that takes off more than a frame."""
    shortest_leak_bytes = max(queue.rate_bps, 1) * SHORTEST_LEAK_TICKS * traits.tick_s / 8
    frame_bytes = link.tagged_frame_bytes + traits.counted_overhead_bytes
    shift = min(max(math.ceil(math.log2(frame_bytes / shortest_leak_bytes)), 0), 15)
    mask = 0xFFFF >> shift << shift
    leak_bytes = word(shortest_leak_bytes * (1 << shift))
    depth_bytes = word(queue.depth_bytes)
    return Action("rd_pace", (place.number, mask, leak_bytes, depth_bytes, int(queue.strict)))


def word(value: float) -> int:
    """Short of UNLIMITED by more than a frame, so that adding one cannot wrap."""
    return int(min(max(value, 0), UNLIMITED >> 1))


def _coarse(value: float) -> int:
    """Five significant bits, so that a limit is not rewritten for every ripple in the load."""
    whole = word(value)
    shift = max(whole.bit_length() - 5, 0)
    return whole >> shift << shift
