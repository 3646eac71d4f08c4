"""The rates above which a flow is heavy."""

import math
from typing import NamedTuple

from rdctl.model import Link, PerClass
from rdctl.pipeline.constants import P4
from rdctl.policies.base import Load
from rdctl.policies.rd import share
from rdctl.policies.sizing import clamp

# No flow is heavy below this rate, which covers a call with uncompressed audio.
LEAST_HEAVY_BPS = 128e3
# A web transfer of this size ends before it is heavy.
SHORT_TRANSFER_BYTES = 80e3
# The search for a crowd starts at no more than this many times its mean rate, on any link.
SEARCH_RANGE = 64
T_S = (1 << P4["RD_T_BITS"]) * 1e-6


class Thresholds(NamedTuple):
    """One class's."""

    tcp_bps: float = 0.0
    other_bps: float = 0.0


def follow(
    link: Link,
    load: PerClass[Load],
    r_flow_bps: float,
    crowded: PerClass[bool],
    last: PerClass[Thresholds],
) -> PerClass[Thresholds]:
    """A flow is heavy above a greedy R flow's rate, which beside it is half the link at most.

    Half of R's greedy flows are slower than their mean, so in R it takes half that rate. Unmarked
    TCP that outlasts a short transfer is a download, however slowly it has begun.
    """
    d_bps = min(r_flow_bps, link.rate_bps / 2)
    r_bps = d_bps / 2
    r_tcp_bps = clamp(SHORT_TRANSFER_BYTES * 8 / (2 * T_S), r_bps / 8, r_bps)
    wanted = PerClass(R=Thresholds(r_tcp_bps, r_bps), D=Thresholds(d_bps, d_bps))
    return PerClass(*map(_follow_class, load, wanted, crowded, last, strict=True))


def _follow_class(load: Load, wanted: Thresholds, crowded: bool, last: Thresholds) -> Thresholds:
    """A threshold lags a little as R's rate falls, so that a passing dip catches no stream.

    But a crowd of new flows can fill the fast queue and hold each other below it. It then halves
    until it finds them, down to half their mean rate. Calls and streams are not TCP, so the other
    flows are searched only if that has not helped.
    """
    mean_bps = load.lasting_bps / max(load.returning_flows - load.heavy_flows, 1)

    def threshold_bps(wanted_bps: float, last_bps: float, seeking: bool) -> float:
        if seeking:
            next_bps = min(wanted_bps, clamp(last_bps, mean_bps, SEARCH_RANGE * mean_bps) / 2)
        else:
            lagging_bps = last_bps * math.exp(-load.span_s / share.TRIM_S)
            next_bps = clamp(lagging_bps, wanted_bps, 1.25 * wanted_bps)
        return max(next_bps, LEAST_HEAVY_BPS)

    tcp_searched = last.tcp_bps <= max(mean_bps, LEAST_HEAVY_BPS)
    return Thresholds(
        tcp_bps=threshold_bps(wanted.tcp_bps, last.tcp_bps, crowded),
        other_bps=threshold_bps(wanted.other_bps, last.other_bps, crowded and tcp_searched),
    )
