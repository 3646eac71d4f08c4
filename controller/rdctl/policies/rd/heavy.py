"""The rates above which a flow is heavy."""

import math

from rdctl.model import Link, PerClass
from rdctl.pipeline.constants import P4
from rdctl.policies.base import Load
from rdctl.policies.rd import share
from rdctl.policies.sizing import clamp

# No flow is heavy below this rate, which covers a call with uncompressed audio.
LEAST_HEAVY_BPS = 128e3
# A web transfer of this size ends before it is heavy.
SHORT_TRANSFER_BYTES = 80e3
T_S = (1 << P4["RD_T_BITS"]) * 1e-6


def follow(
    link: Link,
    load: PerClass[Load],
    r_flow_bps: float,
    crowded: PerClass[bool],
    last_bps: PerClass[float],
) -> PerClass[float]:
    """A flow is heavy above a greedy R flow's rate, which beside it is half the link at most.

    Half of R's greedy flows are slower than their mean, so in R it takes half that rate.
    """
    r_flow_bps = min(r_flow_bps, link.rate_bps / 2)
    wanted_bps = PerClass(R=r_flow_bps / 2, D=r_flow_bps)
    return PerClass(*map(_threshold_bps, load, wanted_bps, crowded, last_bps, strict=True))


def tcp_bps(r_heavy_bps: float) -> float:
    """Unmarked TCP that outlasts a short transfer is a download, however slowly it has begun."""
    return clamp(SHORT_TRANSFER_BYTES * 8 / (2 * T_S), r_heavy_bps / 8, r_heavy_bps)


def _threshold_bps(load: Load, wanted_bps: float, crowded: bool, last_bps: float) -> float:
    """It lags a little as R's rate falls, so that a passing dip catches no stream.

    But a crowd of new flows can fill the fast queue and hold each other below it. It then halves
    until it finds them, down to half their mean rate.
    """
    if crowded:
        mean_bps = load.lasting_bps / max(load.returning_flows - load.heavy_flows, 1)
        threshold_bps = min(wanted_bps, max(last_bps, mean_bps) / 2)
    else:
        lagging_bps = last_bps * math.exp(-load.span_s / share.TRIM_S)
        threshold_bps = clamp(lagging_bps, wanted_bps, 1.25 * wanted_bps)
    return max(threshold_bps, LEAST_HEAVY_BPS)
