"""The default policy: each flow is judged by its own rate, and only heavy flows are held back.

The data plane keeps a virtual clock for each flow. This gives it the rates at which those clocks
run, and sets the queues so that the fast one is served first. docs/policies.md states the law.
"""

from typing import Any, NamedTuple, override

from pydantic import StrictBool

from rdcommon.sections import Section
from rdctl.model import Link, PerClass
from rdctl.policies import equations
from rdctl.policies.base import Decision, Load, Policy, Shares
from rdctl.policies.rd import heavy, queues, share

# RFC 9332 marks L4S packets that have waited this long, or for two frames if that is longer.
# A chip's buffer may not last that long.
L4S_TARGET_S = 0.001


class RdSettings(Section):
    """For policy rd."""

    promote: StrictBool = True
    """Whether unmarked flows that build no queue use the fast queue too."""

    @override
    def shown(self) -> dict[str, Any]:
        """Most links run rd with its defaults, which would take a line for each."""
        return self.model_dump(mode="json", exclude_defaults=True)


class State(NamedTuple):
    due: share.Share = share.Share()
    thresholds: heavy.Thresholds = heavy.Thresholds()


def decide(
    link: Link, buffer_bytes: int, load: PerClass[Load], last: State | None
) -> tuple[Decision, State]:
    last = last or State()
    due = share.follow(link, load, last.due)
    due_bps = PerClass(R=link.k * due.unit_bps, D=due.unit_bps)

    flows = PerClass(R=max(load.R.heavy_flows, 1), D=load.D.heavy_flows)
    service_bps = equations.service_rates_bps(link.rate_bps, link.k, flows)
    # A marked packet may wait for an R frame, and then for a promoted one.
    promotes = link.settings(RdSettings).promote and 2 * link.frame_time_s <= link.d_s
    r_part = service_bps.R / link.rate_bps
    both, fast_queue = queues.settings(link, buffer_bytes, load, r_part, promotes)
    thresholds = heavy.follow(link, load, due_bps.R, fast_queue, last.thresholds)
    shares = Shares(
        heavy_bps=thresholds.other_bps,
        tcp_heavy_bps=thresholds.tcp_bps,
        due_bps=due_bps,
        limit_bps=share.limits_bps(load, due),
        fast_queue=fast_queue,
    )
    drain_s = both.D.limit_bytes * 8 / link.rate_bps
    decision = Decision(
        queues=both,
        service_bps=service_bps,
        deadline_s=link.d_s,
        target_s=max(min(L4S_TARGET_S, drain_s / 4), 2 * link.frame_time_s),
        shares=shares,
    )
    return decision, State(due, thresholds)


POLICY = Policy("rd", decide, uses_k=True, uses_d=True, uses_share_by=True, settings=RdSettings)
