"""Equation 4.5 made max-min fair: k holds among greedy flows, and the rest get what they use."""

import math
from typing import NamedTuple

from rdctl.model import PerClass
from rdctl.policies.base import Load

# What it takes a new flow to be graded and counted as greedy.
PROBATION_PERIODS = 7
# The count of short flows varies at random, by up to this many times its square root.
RANDOM_DEVIATIONS = 4
# A crowd of calls, or a port scan, sends too little to be presumed greedy.
LEAST_HEAVY_BPS = 100e3
# A flow is heavy above this part of a greedy flow's share.
HEAVY_SHARE = 0.05


Past = tuple[Load, ...]
"""A class's loads in the last few periods, the oldest first."""


class Demand(NamedTuple):
    """What a class asks of the link."""

    greedy_flows: float
    other_flows: float
    other_bps: float
    newcomers: float
    """The part of `greedy_flows` that is presumed."""

    def others_bps(self, flow_bps: float) -> float:
        """Flows that are not greedy get what they use, up to a greedy flow's share each."""
        return min(self.other_bps, self.other_flows * flow_bps)


def demand(load: Load, past: Past, least_greedy_flows: float) -> tuple[Demand, Past]:
    """A sudden crowd of new flows is presumed greedy, until it has had the time to prove it.

    Given only what it used, it might never grow.
    """
    past = past or (Load(),) * PROBATION_PERIODS
    flows, rate_bps = _others(load)
    old_flows, old_bps = _others(past[0])
    unusual_flows = flows - old_flows - 1 - RANDOM_DEVIATIONS * math.sqrt(old_flows)
    newcomers = min(max(unusual_flows, 0), load.young_bps / LEAST_HEAVY_BPS)
    asked = Demand(
        greedy_flows=max(load.greedy_flows + newcomers, least_greedy_flows),
        other_flows=flows - newcomers,
        other_bps=min(rate_bps, old_bps) if newcomers else rate_bps,
        newcomers=newcomers,
    )
    return asked, (*past[1:], load)


def _others(load: Load) -> tuple[float, float]:
    """The number of flows that are not greedy, and their rate."""
    return max(load.flows - load.greedy_flows, 0), load.light_bps + load.young_bps


def unit_rate_bps(rate_bps: float, k: float, demands: PerClass[Demand]) -> float:
    """The rate of a greedy D flow that just fills the link.

    What `others_bps` gives a class is the lesser of two linear terms, so the answer is the
    greatest of the four ways to choose them.
    """
    r, d = demands
    greedy = k * r.greedy_flows + d.greedy_flows
    r_others, d_others = k * r.other_flows, d.other_flows
    return max(
        (rate_bps - r.other_bps - d.other_bps) / greedy,
        (rate_bps - r.other_bps) / (greedy + d_others),
        (rate_bps - d.other_bps) / (greedy + r_others),
        rate_bps / (greedy + r_others + d_others),
    )
