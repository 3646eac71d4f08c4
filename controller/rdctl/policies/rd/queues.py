"""The two queues: the fast one is served first, and ingress keeps its backlog short."""

from rdctl.model import Link, PerClass
from rdctl.policies import equations, sizing
from rdctl.policies.base import Depths, FastQueue, Load, QueueSettings
from rdctl.policies.rd import share

# The most that every target sends ahead of a guaranteed rate. Tofino 1 sets it.
BURST_BYTES = 60 << 10
# Parts of the fast queue's limit.
AHEAD_PART, HEAVY_PART, BUSY_PART = 0.2, 0.7, 0.8
# WebRTC paces a video frame's packets at this multiple of the call's mean rate.
PEAK_FACTOR = 2.5


def settings(
    link: Link, buffer_bytes: int, load: PerClass[Load], r_part: float, promotes: bool
) -> tuple[PerClass[QueueSettings], FastQueue]:
    """`r_part` is what R's heavy flows are due of the link."""
    r_claim = _r_claim(link, load.D, r_part)
    reserve = _r_reserve(link, load, r_claim)
    rate_bps = link.rate_bps * (1 - reserve)
    # A late packet has used its turn, so a full queue must drain within d.
    sure_bytes, most_bytes = (
        equations.d_limit_bytes(bps, link.d_s - link.frame_time_s)
        for bps in (rate_bps, link.rate_bps)
    )
    limit_bytes = min(sure_bytes + BURST_BYTES, most_bytes, buffer_bytes // 2)
    # Unmarked flows yield to marked downloads under overload, or while R's queue is short anyway.
    yields = overloaded(link, load) or not load.R.heavy_flows
    reserves = reserve >= _coarse(r_claim)
    lends = reserves and r_claim < r_part / 2
    depths_bytes = _depths_bytes(limit_bytes, link.frame_bytes, yields, lends)
    depths_s = Depths(*(size * 8 / rate_bps for size in depths_bytes))

    # TCP sends in pairs, and starves if only one frame fits.
    limit_bytes = max(limit_bytes, 2 * link.tagged_frame_bytes)
    r_limit_bytes = sizing.r_limit_bytes(link, buffer_bytes - limit_bytes, _coarse(r_part))
    queues = PerClass(
        R=QueueSettings(0.9, r_limit_bytes),
        D=QueueSettings(0.1, limit_bytes, rate_bps, int(max(depths_bytes))),
    )
    return queues, FastQueue(rate_bps, depths_s, promotes, reserves)


def light_offered_bps(load: PerClass[Load]) -> float:
    return load.R.light_offered_bps + load.D.light_offered_bps


def overloaded(link: Link, load: PerClass[Load]) -> bool:
    return light_offered_bps(load) > link.rate_bps / 2


def _depths_bytes(limit_bytes: int, frame_bytes: int, yields: bool, lends: bool) -> Depths:
    """The backlog that each precedence may join.

    The last frame to join, an R frame on the wire and a call's frame take three frames more. But
    the backlog is reckoned at the queue's least rate, and a burst is sent at the link's, so the
    real one is shorter. However short the queue is, each precedence has a pair of frames more than
    the last. While R lends to their peaks, a busy host has room for a few video calls.
    """
    pair = 2 * frame_bytes
    safe = min(BUSY_PART * limit_bytes, limit_bytes - 3 * frame_bytes)
    heavy = max(min(HEAVY_PART * limit_bytes, safe - pair), pair)
    unmarked = max(heavy - pair, pair) if yields else heavy + pair
    busy_host = max(safe, unmarked + pair, 4 * pair if lends else 0)
    return Depths(AHEAD_PART * limit_bytes, unmarked, heavy, busy_host, light=2 * busy_host)


def _r_claim(link: Link, d: Load, r_part: float) -> float:
    """Half of R's share, or as little as a quarter if marked flows that fit need it for peaks."""
    light = d.light_offered_bps / link.rate_bps
    fit = light < 1 - r_part / 4
    return sizing.clamp(1 - PEAK_FACTOR * light if fit else 1, r_part / 4, r_part / 2)


def _r_reserve(link: Link, load: PerClass[Load], r_claim: float) -> float:
    """The part of the link that the fast queue must leave: R's claim, if R's queue uses it.

    A D that has the link to itself leaves only what a shaper may be off by. Ingress would otherwise
    drop packets before the real queue is long enough for an L4S mark.
    """
    if not load.R.sent_bps and load.D.sent_bps > link.rate_bps / 2:
        return 1 / 256
    used = (load.R.young_bps + load.R.greedy_bps + load.R.yielded_bps) / link.rate_bps
    wanted = used if share.room(link, load) > 1 else share.STEP * used
    return _coarse(min(r_claim, wanted))


def _coarse(part: float) -> float:
    """In steps, so that the queues are not set again for every ripple in the load."""
    return max(round(part * 64), 1) / 64
