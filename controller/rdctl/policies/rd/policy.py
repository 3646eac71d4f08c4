"""The default policy: k among greedy flows, and next to no wait or loss for light D flows.

D's real queue is served first, so it stays nearly empty. Heavy D flows are held to their share by
the marks and drops of a virtual queue, which can be as deep as TCP needs because nothing waits in
it. Light flows bypass it. docs/policies.md gives the reasoning.
"""

from typing import NamedTuple

from rdctl.model import Link, PerClass
from rdctl.policies import equations
from rdctl.policies.base import Decision, FlowLimits, Load, Policy, QueueSettings
from rdctl.policies.rd import shares, signals
from rdctl.policies.rd.trim import Trim, clamp, follow

# An unresponsive flow may take this multiple of a greedy flow's share, and no more than the second
# multiple of what all heavy D flows get together.
POLICE_SHARE = 3.0
POLICE_CLASS_SHARE = 1.25

# D borrows idle capacity above the first part of the link, and gives it back below the second.
# Less is within the counters' jitter, and the gaps that drops leave on some targets.
IDLE_PART = 0.06
FULL_PART = 0.04
# For so long after a tail drop, what R leaves idle is the trough of its own sawtooth. D would
# keep a loan of that while R climbs again, and the ratio would stay a tenth short of k.
TROUGH_PERIODS = 25

BURST_S = 0.05
LEAST_R_PART = 1 / 16


class State(NamedTuple):
    trim: Trim = Trim()
    """Corrects the virtual queue's rate for what TCP fails to use of it, or takes beyond it."""
    loan_bps: float = 0.0
    """Capacity that R left idle."""
    trough_periods: int = 0
    """How many are left."""
    ramp_bytes: float = 0.0
    history: signals.History = signals.History()
    past: PerClass[shares.Past] = PerClass((), ())


def decide(
    link: Link, buffer_bytes: int, load: PerClass[Load], last: State | None
) -> tuple[Decision, State]:
    last = last or State()
    # A share is set aside for one greedy flow at least, so that a young flow has room to grow.
    r_competes = load.R.young_bps + load.R.greedy_bps > 0
    r, past_r = shares.demand(load.R, last.past.R, float(r_competes))
    d, past_d = shares.demand(load.D, last.past.D, 1)

    trough_periods = TROUGH_PERIODS if load.R.tail_loss else max(last.trough_periods - 1, 0)
    loan_bps = _loan_bps(link, load, last.loan_bps, trough_periods > 0) if r_competes else 0.0
    history = signals.remember(last.history, load.D)
    hold = loan_bps > 0 or history.quiet
    trim = follow(last.trim, link.k, load, r.newcomers + d.newcomers, hold=hold)

    unit_bps = shares.unit_rate_bps(link.rate_bps, link.k, PerClass(r, d))
    flow_bps = unit_bps + loan_bps / d.greedy_flows
    others_bps = d.others_bps(flow_bps)
    d_bps = min(others_bps + d.greedy_flows * flow_bps, link.rate_bps)
    young_bps = max(others_bps - load.D.light_bps, 0)
    heavy_bps = max(d_bps - others_bps + young_bps, unit_bps)
    ramp_bytes = signals.ramp_bytes(link, flow_bps, d.greedy_flows, young_bps, last.ramp_bytes)

    virtual_queue = None
    if r_competes:
        queues = _d_first(link, buffer_bytes, d_bps)
        yielding_bps = d.greedy_flows * flow_bps + signals.YOUNG_PART * young_bps
        virtual_queue = signals.virtual_queue(
            heavy_bps + (trim.factor - 1) * yielding_bps, ramp_bytes, history, d.greedy_flows
        )
    else:
        queues = _by_turns(link, buffer_bytes, load.R.sent_bps, others_bps)
        d_bps = queues.D.weight * link.rate_bps
    decision = Decision(
        queues=queues,
        service_bps=PerClass(R=link.rate_bps - d_bps, D=d_bps),
        deadline_s=link.d_s,
        limits=FlowLimits(
            heavy_bps=shares.HEAVY_SHARE * min(link.k, 1) * unit_bps,
            police_bps=min(
                POLICE_SHARE * flow_bps,
                POLICE_CLASS_SHARE * heavy_bps,
                link.rate_bps - load.D.light_bps,
            ),
        ),
        virtual_queue=virtual_queue,
        curve=signals.curve(link.d_s, link.frame_time_s, ramp_bytes),
    )
    past = PerClass(past_r, past_d)
    return decision, State(trim, loan_bps, trough_periods, ramp_bytes, history, past)


def _loan_bps(link: Link, load: PerClass[Load], loan_bps: float, in_trough: bool) -> float:
    """The virtual queue must not hold D back while R's flows are limited somewhere else."""
    idle_bps = 0 if in_trough else link.rate_bps - load.R.sent_bps - load.D.sent_bps
    if idle_bps > IDLE_PART * link.rate_bps and load.D.signalled_bps:
        return min(loan_bps + idle_bps / 2, link.rate_bps)
    if idle_bps > FULL_PART * link.rate_bps:
        return loan_bps
    return max(loan_bps * 0.75 - FULL_PART * link.rate_bps / 4, 0)


def _d_first(link: Link, buffer_bytes: int, d_bps: float) -> PerClass[QueueSettings]:
    """D goes first, but whatever it sends it leaves R half its share."""
    r_part = _coarse_part((1 - d_bps / link.rate_bps) / 2)
    guaranteed_bps = link.rate_bps * (1 - r_part)
    r_limit, d_limit = _limits_bytes(link, buffer_bytes, guaranteed_bps)
    r_limit = min(r_limit, shares.r_limit_bytes(link, buffer_bytes, 2 * r_part))
    burst_bytes = int(link.rate_bps * r_part * BURST_S / 8) + d_limit
    return PerClass(
        R=QueueSettings(0.9, r_limit), D=QueueSettings(0.1, d_limit, guaranteed_bps, burst_bytes)
    )


def _by_turns(
    link: Link, buffer_bytes: int, r_bps: float, d_others_bps: float
) -> PerClass[QueueSettings]:
    """While R has no heavy flow nothing holds D back, so R gets turns for more than it uses."""
    used = r_bps / link.rate_bps
    wanted = min(max(2 * used, LEAST_R_PART), (1 + used) / 2)
    r_part = _coarse_part(min(wanted, 1 - 1.25 * d_others_bps / link.rate_bps))
    r_limit, d_limit = _limits_bytes(link, buffer_bytes, link.rate_bps * (1 - r_part))
    return PerClass(R=QueueSettings(r_part, r_limit), D=QueueSettings(1 - r_part, d_limit))


def _limits_bytes(link: Link, buffer_bytes: int, d_bps: float) -> tuple[int, int]:
    """A full D queue must drain within d at the rate that D is sure of.

    A late packet has used its turn, so a standing queue of more than d would lose every packet.
    But TCP sends in pairs, and starves if only one frame fits.
    """
    least = 2 * link.tagged_frame_bytes
    d_limit = min(equations.d_limit_bytes(d_bps, link.d_s - link.frame_time_s), buffer_bytes // 2)
    return max(equations.r_limit_bytes(buffer_bytes, d_limit), least), max(d_limit, least)


def _coarse_part(part: float) -> float:
    """In steps, so that the queues are not set again for every ripple in the load."""
    return clamp(round(part * 32) / 32, 1 / 64, 63 / 64)


POLICY = Policy("rd", decide, uses_k=True, uses_d=True)
