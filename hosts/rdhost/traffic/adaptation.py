"""How an adaptive video call sets its rate.

The steps are those of "A Google Congestion Control Algorithm for Real-Time Communication". That
draft detects a queue by the trend of the delay; here a fixed threshold on the delay does.
"""

from typing import NamedTuple

QUEUEING_THRESHOLD_S = 0.025
HIGH_LOSS, LOW_LOSS = 0.10, 0.02
BACKOFF = 0.85
GROWTH_PER_S = 1.08
LEAST_PART = 0.1
"""The minimum rate as a fraction of the full rate, since an encoder has a lowest quality."""


class Report(NamedTuple):
    """What the receiver saw in the last `span_s`."""

    span_s: float
    received_bps: float
    loss: float
    queueing_s: float
    """The mean one-way delay, minus the minimum that the call has seen."""


def adapt(rate_bps: float, full_bps: float, report: Report) -> float:
    if report.queueing_s > QUEUEING_THRESHOLD_S:
        rate_bps = min(rate_bps, BACKOFF * report.received_bps)
    elif report.loss > HIGH_LOSS:
        rate_bps *= 1 - report.loss / 2
    elif report.loss < LOW_LOSS:
        rate_bps *= GROWTH_PER_S**report.span_s
    return min(max(rate_bps, LEAST_PART * full_bps), full_bps)
