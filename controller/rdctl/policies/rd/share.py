"""The rate that each greedy flow is due: equation 4.5, over what the light flows leave."""

import math
from typing import NamedTuple

from rdctl.model import Link, PerClass
from rdctl.policies.base import Load
from rdctl.policies.sizing import clamp

# A link that carries this part of its rate has no room.
FULL_PART = 0.98
# On a full link, a rate moves toward its due by at most this factor in a period.
STEP = 4
# For so long after R's queue has overflowed, what R leaves idle is the trough of its own sawtooth.
TROUGH_S = 10.0
# The time constant of the trim, and the factor by which it may move D's limit.
TRIM_S = 2.0
TRIM_RANGE = 1.5


class Share(NamedTuple):
    unit_bps: float = math.inf
    """What a greedy D flow is due. A greedy R flow is due k times as much."""
    trim: float = 1.0
    """Corrects for what D's flows fail to use of their limit."""
    since_overflow_s: float = math.inf
    r_limit_bps: float = math.inf


def room(link: Link, load: PerClass[Load]) -> float:
    """The factor by which the load could grow."""
    return FULL_PART * link.rate_bps / max(load.R.sent_bps + load.D.sent_bps, 1)


def follow(link: Link, load: PerClass[Load], last: Share) -> Share:
    """The share grows while the link has room, and otherwise falls back to what is fair."""
    r, d = load
    weight = max(link.k * r.heavy_flows + d.heavy_flows, min(link.k, 1))
    all_weight = max(link.k * r.returning_flows + d.returning_flows, weight)
    # Unmarked light flows yield, so they have no claim to more than half of the link.
    left_bps = link.rate_bps - min(r.lasting_bps, link.rate_bps / 2) - d.lasting_bps
    fair_bps = max(left_bps / weight, link.rate_bps / all_weight)

    since_overflow_s = 0.0 if r.tail_loss else last.since_overflow_s + r.span_s
    in_trough = r.heavy_flows > 0 and since_overflow_s < TROUGH_S
    spare = room(link, load)
    step = spare if spare > 1 else 1 / STEP
    d_step = 1 / STEP if in_trough or d.tail_loss or d.refused_bps else step
    lent_bps = min(last.unit_bps * d_step, link.rate_bps / min(link.k, 1))
    unit_bps = max(lent_bps, fair_bps)
    trim = last.trim if lent_bps > fair_bps else _trim(link.k, load, last.trim)
    # Among flows, R's drop-tail queue does the sharing, and the limit stops only the outliers.
    r_slack = 2 if link.share_by == "flow" else 1
    r_limit_bps = max(min(last.r_limit_bps * step, link.rate_bps), r_slack * link.k * unit_bps)
    return Share(unit_bps, trim, since_overflow_s, r_limit_bps)


def limits_bps(load: PerClass[Load], due: Share) -> PerClass[float]:
    """What each class's heavy flows are held to."""
    # A flow's clock is charged for the packets that it then loses.
    lost_bps = load.D.dropped_bps + load.D.refused_bps
    d_slack = min(1 + lost_bps / max(load.D.sent_bps, 1), TRIM_RANGE)
    return PerClass(R=due.r_limit_bps, D=d_slack * due.trim * due.unit_bps)


def _trim(k: float, load: PerClass[Load], trim: float) -> float:
    """Integrates what greedy D flows lack of their part of all that greedy flows sent.

    While they are far outnumbered by newer flows they say little about their class, and what was
    learnt of them fades.
    """
    r, d = load
    gain = -math.expm1(-r.span_s / TRIM_S)
    outnumbered = any(own.young_flows >= 2 * own.greedy_flows for own in load)
    if outnumbered or d.light_bps >= 4 * d.greedy_bps:
        return trim + gain * (1 - trim)
    d_part = d.greedy_flows / (k * r.greedy_flows + d.greedy_flows)
    shortfall = 1 - d.greedy_bps / (r.greedy_bps + d.greedy_bps) / d_part
    return clamp(trim + gain * max(shortfall, -1), 1 / TRIM_RANGE, TRIM_RANGE)
