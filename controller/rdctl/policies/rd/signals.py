"""How the `rd` policy's probability of a mark or drop rises with wait and with virtual backlog."""

import math
from functools import lru_cache
from typing import NamedTuple

from rdctl.model import Link
from rdctl.policies.base import Curve, Load, Thresholds, VirtualQueue

# From 2^-13 to 2^-2. The probability doubles at even steps, which suits a window of any size.
PROBABILITY_BITS = range(13, 1, -1)
WAIT_RAMP = (0.6, 0.9)  # parts of d
BACKLOG_RAMP = (0.1, 0.8)  # parts of the ramp's length

RAMP_S = 0.25
RAMP_POWER = 0.35
# Young flows are mostly in slow start, and yield to signals about this much as greedy ones do.
YOUNG_PART = 0.2
LEAST_RAMP_FRAMES = 24
# Marked packets are still sent, so the backlog runs past the ramp for a round trip.
OVERSHOOT_S = 0.1

# The weight of one period in the usual probability.
PROBABILITY_GAIN = 0.25
# Cap on the mark probability, as a multiple of its mean. Few flows vary more, and get more room.
HEADROOM = 4.5
HEADROOM_OF_ONE = 40
PINNED_PART = 0.85
QUIET_PERIODS = 8


class History(NamedTuple):
    """The signals that a link's heavy D flows have had."""

    probability: float = 0.01
    """A slow average of the part of their packets that is marked or dropped early."""
    quiet_periods: int = QUIET_PERIODS

    @property
    def quiet(self) -> bool:
        """If so, something other than this link sets their rates."""
        return self.quiet_periods >= QUIET_PERIODS


def ramp_bytes(
    link: Link, flow_bps: float, flows: float, young_bps: float, last_bytes: float
) -> float:
    """The sawteeth of many flows partly cancel, and a longer ramp lets them oscillate.

    Young flows need room for their bursts besides. The length moves only by large steps, since
    each move rewrites the link's curve.
    """
    varying_bps = flow_bps * math.pow(flows, RAMP_POWER) + YOUNG_PART * young_bps
    wanted = max(varying_bps * RAMP_S / 8, LEAST_RAMP_FRAMES * link.frame_bytes)
    if last_bytes and abs(math.log2(wanted / last_bytes)) < 0.5:
        return last_bytes
    return math.exp2(round(2 * math.log2(wanted)) / 2)


def remember(last: History, load: Load) -> History:
    seen = load.signalled_bps / max(load.young_bps + load.greedy_bps + load.dropped_bps, 1)
    # A probability that stayed at its cap for most of a period was too low, by an unknown amount.
    gain = (
        1
        if seen > PINNED_PART * _most_probability(last, max(load.greedy_flows, 1))
        else PROBABILITY_GAIN
    )
    probability = last.probability + gain * (
        min(seen, math.exp2(-PROBABILITY_BITS[-1])) - last.probability
    )
    return History(
        max(probability, math.exp2(-PROBABILITY_BITS[0])), 0 if seen else last.quiet_periods + 1
    )


def virtual_queue(
    rate_bps: float, ramp_bytes: float, history: History, flows: float
) -> VirtualQueue:
    """While signals hold the flows, it stops growing at a few times their usual probability.

    If it ran up the whole ramp, every flow would halve at once, and the class would swing. Flows
    that do not yield raise the usual probability each period, until all their excess is dropped.
    """
    bits = -math.log2(_most_probability(history, flows))
    if bits <= PROBABILITY_BITS[-1] or history.quiet:
        return VirtualQueue(rate_bps, int(ramp_bytes + rate_bps * OVERSHOOT_S / 8))
    depth_part = _between(*BACKLOG_RAMP, _ramp_part(bits - 0.5))
    return VirtualQueue(rate_bps, int(depth_part * ramp_bytes), strict=False)


@lru_cache(maxsize=256)
def curve(d_s: float, frame_time_s: float, ramp_bytes: float) -> Curve:
    # A wait of two frames is no sign of congestion: one R frame and one D frame may be ahead.
    low_s, high_s = (max(part * d_s, 2 * frame_time_s) for part in WAIT_RAMP)
    return tuple(
        Thresholds(bits, _between(low_s, high_s, part), _between(*BACKLOG_RAMP, part) * ramp_bytes)
        for bits, part in zip(PROBABILITY_BITS, map(_ramp_part, PROBABILITY_BITS), strict=True)
    )


def _most_probability(history: History, flows: float) -> float:
    return history.probability * (HEADROOM + HEADROOM_OF_ONE / flows**2)


def _ramp_part(bits: float) -> float:
    return (PROBABILITY_BITS[0] - bits) / (len(PROBABILITY_BITS) - 1)


def _between(low: float, high: float, part: float) -> float:
    return low + (high - low) * part
