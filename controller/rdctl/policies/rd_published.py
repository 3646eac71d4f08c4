"""RD exactly as in sections 4.3 and 4.4 of the thesis."""

from rdctl.model import Link, PerClass
from rdctl.policies import equations
from rdctl.policies.base import Decision, Load, Policy, QueueSettings

# Section 4.4.2: the split starts at 1:4, and moves only when both classes have flows.
INITIAL_FLOWS = PerClass(R=1.0, D=4.0)


def decide(
    link: Link, buffer_bytes: int, load: PerClass[Load], last_flows: PerClass[float] | None
) -> tuple[Decision, PerClass[float]]:
    flows = counted_flows(load, last_flows)
    rates_bps = equations.service_rates_bps(link.rate_bps, link.k, flows)
    return split(link, buffer_bytes, rates_bps, link.d_s), flows


def counted_flows(load: PerClass[Load], last_flows: PerClass[float] | None) -> PerClass[float]:
    flows = PerClass(R=float(round(load.R.flows)), D=float(round(load.D.flows)))
    return flows if all(flows) else last_flows or INITIAL_FLOWS


def split(link: Link, buffer_bytes: int, rates_bps: PerClass[float], drain_s: float) -> Decision:
    """Serve the classes at these rates, with a D queue that drains in `drain_s`."""
    d_limit = equations.d_limit_bytes(rates_bps.D, drain_s)
    r_limit = equations.r_limit_bytes(buffer_bytes, d_limit)
    # The thesis promises each queue a buffer above zero, and less than a frame would be none.
    queues = PerClass(
        R=QueueSettings(rates_bps.R / link.rate_bps, max(r_limit, link.tagged_frame_bytes)),
        D=QueueSettings(rates_bps.D / link.rate_bps, max(d_limit, link.tagged_frame_bytes)),
    )
    return Decision(queues, rates_bps, deadline_s=link.d_s)


POLICY = Policy("rd-published", decide, uses_k=True, uses_d=True, counts_arrivals=True)
