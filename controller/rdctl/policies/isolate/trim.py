"""The closed loop: a factor on D's share that makes the measured ratio k."""

from typing import NamedTuple

from rdctl.model import PerClass
from rdctl.policies.base import Load
from rdctl.policies.sizing import clamp

GAIN = 0.28
RANGE = (0.6, 1.6)
# A larger shortfall is a change under way, which the shares follow by themselves.
LARGEST_SHORTFALL = 0.35
# Part of each period's shortfall is made up in the next, which damps the loop.
REPAID_PART = 0.35
MOST_REPAID = 0.1
# While the count of greedy flows moves by more than this, it lags and the ratio reads wrong.
STEADY_PART = 0.4


class Trim(NamedTuple):
    lasting: float = 1.0
    repaid: float = 0.0
    greedy_flows: float = 0.0

    @property
    def factor(self) -> float:
        return self.lasting + self.repaid


def follow(last: Trim, k: float, load: PerClass[Load], newcomers: float, *, hold: bool) -> Trim:
    """Integrates what greedy D flows lack of their part of all that greedy flows sent."""
    r, d = load
    flows = r.greedy_flows + d.greedy_flows
    if min(r.greedy_flows, d.greedy_flows) < 0.5 or not r.greedy_bps:
        return Trim(greedy_flows=flows)
    if hold or abs(flows - last.greedy_flows) + newcomers > STEADY_PART * flows + 0.5:
        return Trim(last.lasting, greedy_flows=flows)
    d_part = d.greedy_flows / (k * r.greedy_flows + d.greedy_flows)
    shortfall = 1 - d.greedy_bps / (r.greedy_bps + d.greedy_bps) / d_part
    step = GAIN * clamp(shortfall, -LARGEST_SHORTFALL, LARGEST_SHORTFALL)
    repaid = clamp(REPAID_PART * shortfall, -MOST_REPAID, MOST_REPAID)
    return Trim(clamp(last.lasting + step, *RANGE), repaid, flows)
