"""Delay-based flows in D and loss-based flows in R, all at one rate, with no deadline.

From Podlesny and Williamson, "Providing Fairness Between TCP NewReno and TCP Vegas with RD Network
Services", but with max-min shares and a closed loop, so that short flows do not skew it.
"""

from typing import NamedTuple

from rdctl.model import Link, PerClass
from rdctl.policies.base import Decision, Load, Policy, QueueSettings, Shares
from rdctl.policies.isolate import shares
from rdctl.policies.isolate.trim import Trim, follow
from rdctl.policies.sizing import clamp, r_limit_bytes

D_BUFFER_PART = 0.1
LEAST_PART = 1 / 64
# With a smaller share TCP lives from one timeout to the next, and looks no different from a short
# transfer.
LEAST_GRADED_BPS = 200e3
# For each flow that turns up after a silence, this many times the square of the loss are silent. It
# is fitted to web transfers in overload.
SILENT_FLOWS = 50
# Loss beyond this is an unresponsive flow's.
MOST_LOSS = 0.4
# Timeouts last seconds, so the count reflects the loss of many periods.
LOSS_GAIN = 0.1


class State(NamedTuple):
    trim: Trim = Trim()
    past: PerClass[shares.Past] = PerClass((), ())
    loss: PerClass[float] = PerClass(0.0, 0.0)


def decide(
    link: Link, buffer_bytes: int, load: PerClass[Load], last: State | None
) -> tuple[Decision, State]:
    last = last or State()
    r, past_r = shares.demand(load.R, last.past.R, 1)
    d, past_d = shares.demand(load.D, last.past.D, 1)
    flow_bps = shares.unit_rate_bps(link.rate_bps, 1, PerClass(r, d))
    graded = flow_bps >= LEAST_GRADED_BPS
    trim = follow(last.trim, 1, load, r.newcomers + d.newcomers, hold=not graded)
    loss = PerClass(
        *(old + LOSS_GAIN * (own.tail_loss - old) for old, own in zip(last.loss, load, strict=True))
    )
    if graded:
        r_weight, d_weight = (
            own.greedy_flows * flow_bps + own.others_bps(flow_bps) for own in (r, d)
        )
        d_weight *= trim.factor
    else:
        r_weight, d_weight = map(_all_flows, load, loss, strict=True)
    d_part = clamp(d_weight / (r_weight + d_weight), LEAST_PART, 1 - LEAST_PART)

    least = 2 * link.tagged_frame_bytes
    d_limit = max(int(D_BUFFER_PART * buffer_bytes), least)
    r_limit = r_limit_bytes(link, buffer_bytes - d_limit, 1 - d_part)
    heavy_bps = max(shares.HEAVY_SHARE * flow_bps, shares.LEAST_HEAVY_BPS / 2)
    heavy_rates, flow_rates = PerClass(heavy_bps, heavy_bps), PerClass(flow_bps, flow_bps)
    decision = Decision(
        queues=PerClass(R=QueueSettings(1 - d_part, r_limit), D=QueueSettings(d_part, d_limit)),
        service_bps=PerClass(R=(1 - d_part) * link.rate_bps, D=d_part * link.rate_bps),
        shares=Shares(heavy_rates, heavy_rates, flow_rates, flow_rates),
    )
    return decision, State(trim, PerClass(past_r, past_d), loss)


def _all_flows(load: Load, loss: float) -> float:
    """The flows that were counted, and those that their class's losses have silenced.

    A flow in long timeouts is seen only as it turns up for one epoch. The higher the loss, the
    longer it has been away, and so the more flows like it are away now.
    """
    turned_up = max(load.flows - load.returning_flows, 0)
    return max(load.flows, 1) + SILENT_FLOWS * min(loss, MOST_LOSS) ** 2 * turned_up


POLICY = Policy("isolate", decide, uses_k=False, uses_d=False)
