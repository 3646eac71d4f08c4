"""The rates above which a flow is heavy."""

import math
from typing import NamedTuple

from rdctl.model import Link, PerClass
from rdctl.pipeline.constants import P4
from rdctl.policies.base import FastQueue, Load
from rdctl.policies.rd import queues, share
from rdctl.policies.sizing import clamp

# No flow is heavy below this rate, which covers a call with uncompressed audio.
LEAST_HEAVY_BPS = 128e3
# A web transfer of this size ends before it is heavy.
SHORT_TRANSFER_BYTES = 80e3
# The search for a crowd starts at no more than this many times its mean rate, on any link.
SEARCH_RANGE = 64
T_S = (1 << P4["RD_T_BITS"]) * 1e-6


class Thresholds(NamedTuple):
    tcp_bps: PerClass[float] = PerClass(0.0, 0.0)
    other_bps: PerClass[float] = PerClass(0.0, 0.0)
    unhelped_s: PerClass[float] = PerClass(0.0, 0.0)
    """For how long a crowd has outlasted a threshold that would have found it, were it TCP."""


def follow(
    link: Link, load: PerClass[Load], r_flow_bps: float, queue: FastQueue, last: Thresholds
) -> Thresholds:
    """A flow is heavy above a greedy R flow's rate, which beside it is half the link at most.

    Unmarked TCP that outlasts a short transfer is a download, however slowly it has begun, and
    half of the downloads are slower than their mean.

    Calls and streams are not TCP, so the other flows are searched for a crowd only if light flows
    take more than their class may, and TCP flows have had a full lead's time to show.
    """
    bps = min(r_flow_bps, link.rate_bps / 2)
    r_tcp_bps = clamp(SHORT_TRANSFER_BYTES * 8 / (2 * T_S), bps / 16, bps / 2)
    crowded = _crowded(load, queue)
    offered_bps = queues.light_offered_bps(load)
    r_left = crowded.R and queues.overloaded(link, load)
    d_left = crowded.D and offered_bps > share.FULL_PART * queue.rate_bps
    r_s, d_s = map(_unhelped_s, load, (r_left, d_left), last.tcp_bps, last.unhelped_s, strict=True)
    seeking = r_s > 4 * T_S, d_s > 4 * T_S
    tcp_bps = map(_next_bps, load, (r_tcp_bps, bps), last.tcp_bps, crowded, strict=True)
    other_bps = map(_next_bps, load, (bps, bps), last.other_bps, seeking, strict=True)
    return Thresholds(PerClass(*tcp_bps), PerClass(*other_bps), PerClass(r_s, d_s))


def _unhelped_s(load: Load, crowded: bool, tcp_bps: float, last_s: float) -> float:
    searched = tcp_bps <= max(_mean_bps(load), LEAST_HEAVY_BPS)
    return last_s + load.span_s if crowded and searched else 0


def _next_bps(load: Load, wanted_bps: float, last_bps: float, seeking: bool) -> float:
    """A threshold lags a little as R's rate falls, so that a passing dip catches no stream.

    But a crowd of new flows can fill the fast queue and hold each other below it. It then halves
    until it finds them, down to half their mean rate.
    """
    if seeking:
        mean_bps = _mean_bps(load)
        next_bps = min(wanted_bps, clamp(last_bps, mean_bps, SEARCH_RANGE * mean_bps) / 2)
    else:
        lagging_bps = last_bps * math.exp(-load.span_s / share.TRIM_S)
        next_bps = clamp(lagging_bps, wanted_bps, 1.25 * wanted_bps)
    return max(next_bps, LEAST_HEAVY_BPS)


def _mean_bps(load: Load) -> float:
    """Of a light flow."""
    return load.lasting_bps / max(load.returning_flows - load.heavy_flows, 1)


def _crowded(load: PerClass[Load], queue: FastQueue) -> PerClass[bool]:
    """Whether a class's light flows are filling the fast queue, and being turned away from it."""
    r, d = load
    filled = r.lasting_bps + d.lasting_bps > queue.rate_bps / 2
    turned_away = PerClass(R=queue.promotes and r.yielded_bps > 0, D=d.light_refused_bps > 0)
    return PerClass(
        *(
            filled and away and own.lasting_bps > queue.rate_bps / 4
            for own, away in zip(load, turned_away, strict=True)
        )
    )
