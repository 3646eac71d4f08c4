"""Turns a policy's decision into entries for the tables of p4src/rd."""

from collections.abc import Iterable
from functools import lru_cache

from rdctl.model import CLASSES, Framing, Link, PerClass, ShareBy
from rdctl.pipeline import costs
from rdctl.pipeline.constants import UNLIMITED
from rdctl.pipeline.entries import Action, Entries, Key, action, key, saturated
from rdctl.pipeline.p4info import ARRIVALS_TABLE
from rdctl.policies.base import Decision, Depths, FastQueue, Shares
from rdctl.policies.extension import Site
from rdctl.targets.base import Traits

# CS6 and CS7 (RFC 4594). The parser gives link control the first.
CONTROL_DSCPS = (48, 56)
# Spreads the links' numbers over 16 bits, so that a host has other cells on each link.
SALT_STEP = 40503
# About 4 s and 18 minutes. The switch compares times by a signed difference of 32 bits.
MAX_DEPTH_UNITS = 1 << 30
NO_TARGET_TICKS = 1 << 30


def class_entries(dscps: Iterable[int], traits: Traits) -> Entries:
    classes = {key("rd_classes", dscp=dscp): action("rd_class_control") for dscp in CONTROL_DSCPS}
    classes |= {key("rd_classes", dscp=dscp): action("rd_class_d") for dscp in dscps}
    queues = {
        key("rd_queue_ids", fast=fast): action(
            "rd_use_queue", queue=queue, fallback=traits.r_queue_id
        )
        for fast, queue in enumerate((traits.r_queue_id, traits.d_queue_id))
    }
    return classes | queues


@lru_cache(maxsize=1024)
def queue_entries(site: Site, deadline_s: float | None, target_s: float | None) -> Entries:
    deadlines = PerClass(R=UNLIMITED, D=UNLIMITED)
    if deadline_s is not None:
        # Both ends of a wait are rounded down to a tick, so it may be almost a tick longer.
        deadlines = deadlines._replace(D=saturated(round(deadline_s / site.traits.tick_s, 6) - 1))
    target = NO_TARGET_TICKS if target_s is None else saturated(target_s / site.traits.tick_s)
    placement, entries = site.placement, {}
    for number in CLASSES:
        vector = {
            "queue": placement.queue(number),
            "base": placement.first_slot + number * placement.slots,
            "mask": placement.slots - 1,
        }
        entries[key("rd_queues", port=site.port, traffic_class=number)] = action(
            "rd_serve", **vector, deadline=deadlines[number], target=target
        )
        if site.counts_arrivals:
            entries[key(ARRIVALS_TABLE, port=site.entry_port, traffic_class=number)] = action(
                "rd_count_arrival", **vector
            )
    return entries


def link_numbers(installed: Entries) -> dict[int, int]:
    """The number that each port has on the switch now."""
    return {
        entry.exact("port"): serve.param("queue") // len(CLASSES)
        for entry, serve in installed.items()
        if entry.table == "rd_queues"
    }


@lru_cache(maxsize=1024)
def share_key(site: Site) -> Key:
    return key("rd_shares", port=site.entry_port)


def sharer_key(site: Site) -> Key:
    return key("rd_sharers", port=site.entry_port)


@lru_cache(maxsize=1024)
def _sharer_entries(site: Site, share_by: ShareBy) -> Entries:
    salt = site.placement.number * SALT_STEP & 0xFFFF
    return {sharer_key(site): action(f"rd_by_{share_by}", salt=salt)}


def share_entries(link: Link, site: Site, decision: Decision, dither: float) -> Entries:
    """All that follows the load is one entry, so a link's settings always agree."""
    if decision.one_queue:
        return {share_key(site): action("rd_one_queue")}
    if decision.shares:
        sharer = _sharer_entries(site, link.share_by if decision.shares.fast_queue else "flow")
        return {**sharer, share_key(site): _terms(link, site, decision.shares, dither)}
    return {}


@lru_cache(maxsize=64)
def _rate_scale(framing: Framing, tick_s: float) -> costs.RateScale:
    return costs.RateScale(framing, tick_s)


def _terms(link: Link, site: Site, shares: Shares, dither: float) -> Action:
    tick_s = site.traits.tick_s
    fast = shares.fast_queue or FastQueue(link.rate_bps, Depths(), promotes=False)
    unit_s = tick_s / costs.UNITS_PER_TICK
    log = _rate_scale(site.traits.load_framing(link), tick_s).log
    return action(
        f"rd_share_{site.framing_number}",
        judges=int(shares.fast_queue is not None),
        promotes=int(fast.promotes),
        reserves=int(fast.reserves),
        r_heavy_rate=log(shares.heavy_bps.R),
        d_heavy_rate=log(shares.heavy_bps.D),
        r_tcp_rate=log(shares.tcp_heavy_bps.R),
        d_tcp_rate=log(shares.tcp_heavy_bps.D),
        r_rate=log(shares.limit_bps.R),
        d_rate=log(shares.limit_bps.D, dither=dither),
        fast_rate=log(fast.rate_bps, dither=1),
        **{
            f"{name}_depth": min(int(depth_s / unit_s), MAX_DEPTH_UNITS)
            for name, depth_s in fast.depths_s._asdict().items()
        },
    )
