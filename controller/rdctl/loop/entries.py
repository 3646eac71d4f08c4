"""Turns a policy's decision into entries for the tables of p4src/rd."""

import math
from collections.abc import Iterable
from functools import lru_cache

from rdctl.model import CLASSES, Link, PerClass
from rdctl.pipeline.constants import P4, UNLIMITED
from rdctl.pipeline.entries import Action, Entries, Key, action, key, saturated
from rdctl.policies.base import Curve, Decision, FlowLimits, VirtualQueue
from rdctl.policies.extension import Site
from rdctl.targets.base import Traits

WINDOW_TICKS = 1 << P4["RD_WINDOW_BITS"]
BURST_TICKS = 1 << P4["RD_BURST_BITS"]
SHORTEST_LEAK_TICKS = 1 << P4["RD_LEAK_BITS"]
RANDOM_MASK = (1 << P4["RD_RANDOM_BITS"]) - 1
# A window holds whole frames, so a limit of only a few would catch flows by accident.
MIN_HEAVY_FRAMES = 2
MIN_POLICED_FRAMES = 32


def class_entries(dscps: Iterable[int], traits: Traits) -> Entries:
    class_d = action("rd_class_d", queue=traits.d_queue_id)
    return {key("rd_classes", dscp=dscp): class_d for dscp in dscps}


@lru_cache(maxsize=1024)
def queue_entries(site: Site, deadline_s: float | None) -> Entries:
    deadlines = PerClass(R=UNLIMITED, D=UNLIMITED)
    if deadline_s is not None:
        # Both ends of a wait are rounded down to a tick, so it may be almost a tick longer.
        deadlines = deadlines._replace(D=saturated(round(deadline_s / site.traits.tick_s, 6) - 1))
    placement = site.placement
    return {
        key("rd_queues", port=site.port, traffic_class=number): action(
            "rd_serve",
            queue=placement.queue(number),
            base=placement.first_slot + number * placement.slots,
            mask=placement.slots - 1,
            deadline=deadlines[number],
        )
        for number in CLASSES
    }


def link_numbers(installed: Entries) -> dict[int, int]:
    """The number that each port has on the switch now."""
    return {
        entry.exact("port"): serve.param("queue") // len(CLASSES)
        for entry, serve in installed.items()
        if entry.table == "rd_queues"
    }


@lru_cache(maxsize=1024)
def share_keys(site: Site) -> tuple[Key, Key]:
    return key("rd_admission", port=site.entry_port), key("rd_virtual_queues", port=site.port)


def share_entries(link: Link, site: Site, decision: Decision) -> Entries:
    """The entries that follow the load."""
    admission, virtual_queue = share_keys(site)
    entries = {}
    if decision.one_queue:
        entries[admission] = action("rd_one_queue")
    elif decision.limits:
        entries[admission] = _limit(link, decision.limits, site.traits.tick_s)
    if decision.virtual_queue:
        entries[virtual_queue] = _virtual_queue(link, site, decision.virtual_queue)
    return entries


def curve_entries(site: Site, curve: Curve) -> Entries:
    """A random number has its top n bits zero with probability 2^-n. The rarest match wins."""
    return {
        key(
            "rd_curves",
            port=site.port,
            random_number=(0, RANDOM_MASK ^ (RANDOM_MASK >> bits)),
            priority=bits + 1,
        ): action(
            "rd_set_thresholds",
            wait_ticks=saturated(wait_s / site.traits.tick_s),
            backlog_bytes=saturated(backlog_bytes),
        )
        for bits, wait_s, backlog_bytes in curve
    }


def _limit(link: Link, limits: FlowLimits, tick_s: float) -> Action:
    window_s = WINDOW_TICKS * tick_s
    heavy = max(limits.heavy_bps * window_s / 8, MIN_HEAVY_FRAMES * link.mtu_bytes)
    police = max(limits.police_bps * window_s / 8, MIN_POLICED_FRAMES * link.frame_bytes)
    # The frame that crosses a limit still passes, which adds half a frame on average.
    burst = police * BURST_TICKS / WINDOW_TICKS - link.frame_bytes / 2
    return action("rd_limit", heavy=_coarse(heavy), police=_coarse(police), burst=_coarse(burst))


def _virtual_queue(link: Link, site: Site, queue: VirtualQueue) -> Action:
    """It leaks at the shortest power-of-two interval that takes off more than a frame."""
    shortest_leak_bytes = max(queue.rate_bps, 1) * SHORTEST_LEAK_TICKS * site.traits.tick_s / 8
    frame_bytes = link.tagged_frame_bytes + site.traits.counted_overhead_bytes
    shift = min(max(math.ceil(math.log2(frame_bytes / shortest_leak_bytes)), 0), 15)
    return action(
        "rd_set_virtual_queue",
        link=site.placement.number,
        tick_mask=0xFFFF >> shift << shift,
        leak=saturated(shortest_leak_bytes * (1 << shift)),
        depth=saturated(queue.depth_bytes),
        strict=int(queue.strict),
    )


def _coarse(value: float) -> int:
    """Five significant bits, so that a limit is not rewritten for every ripple in the load."""
    whole = saturated(value)
    shift = max(whole.bit_length() - 5, 0)
    return whole >> shift << shift
