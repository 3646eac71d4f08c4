"""How full one managed link was, and how its classes shared it. Undefined values are NaN."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from rdlab.links import Hop
from rdlab.measure.flow_metrics import divide
from rdlab.measure.tally import Tally
from rdlab.measure.timeline import BIN_S, bin_of

SETTLED_WITHIN = 0.10
SETTLED_OVER_S = 2.0
TRANSIENT_S = 3.0


class LinkMetrics:
    """The metrics of one link. `utilisation`, `k` and `d_s` have a value for each time bin."""

    def __init__(self, tally: Tally, hop: Hop) -> None:
        assert hop.queue
        self._timeline = timeline = tally.timeline
        self.hop, self.queue = hop, hop.queue
        self.members = timeline.crossing(hop.sender, hop.receiver)
        back = timeline.topology.reverse(hop)
        self._carried_bytes = np.array(
            [
                tally.bytes[timeline.in_class(hop, service)].sum(axis=0)
                + tally.ack_bytes[timeline.in_class(back, service)].sum(axis=0)
                for service in "RD"
            ]
        )
        self.utilisation = 8 * self._carried_bytes.sum(axis=0) / (hop.queue.rate_bps * BIN_S)
        self.k, self.d_s = timeline.in_force(hop, "k"), timeline.in_force(hop, "d")
        greedy = ([i for i in timeline.in_class(hop, c) if timeline.groups[i].greedy] for c in "RD")
        # Running totals of R's bytes, R's flow-seconds, D's bytes and D's flow-seconds.
        self._totals = np.array(
            [
                np.append(0, values[members].sum(axis=0).cumsum())
                for members in greedy
                for values in (tally.bytes, timeline.flow_seconds)
            ]
        )

    def single_queue_groups(self) -> list[int]:
        """The groups that cross no other managed link, or if there are none, all on this link."""
        paths = self._timeline.paths
        alone = [i for i in self.members if sum(bool(hop.queue) for hop in paths[i]) == 1]
        return alone or self.members

    def ratio(self, start: Any, stop: Any) -> Any:
        """The rate of a greedy R flow over that of a greedy D flow, between two bins."""
        r_bytes, r_seconds, d_bytes, d_seconds = self._totals[:, stop] - self._totals[:, start]
        # A starved class counts as one byte, which gives a huge ratio instead of none.
        return divide(divide(r_bytes, r_seconds), divide(np.maximum(d_bytes, 1), d_seconds))

    def metrics(self, window: slice) -> dict[str, float]:
        phases = self.phases(window)
        ratio = overall_ratio(phases)
        worst = ("ratio_error", "ratio_swing", "settling")
        return {
            "ratio": ratio,
            "class_ratio": divide(*self._carried_bytes[:, window].sum(axis=1)),
            "relative_fairness": divide(1, ratio),
            "utilisation": self.utilisation[window].mean(),
            **{key: _worst(phase[key] for phase in phases) for key in worst},
        }

    def phases(self, window: slice) -> list[dict[str, float]]:
        return [self._phase(p, p.start > window.start) for p in self._timeline.phases(window)]

    def _phase(self, phase: slice, follows_change: bool) -> dict[str, float]:
        length, k = phase.stop - phase.start, self.k[phase.start]
        skipped = min(bin_of(TRANSIENT_S), length // 2) if follows_change else 0
        ratio = self.ratio(phase.start + skipped, phase.stop)
        span = min(bin_of(SETTLED_OVER_S), length - skipped)
        starts = np.arange(phase.start, phase.stop - span + 1)
        relative = self.ratio(starts, starts + span) / k
        settling = math.nan
        if follows_change and not math.isnan(ratio):
            # If the ratio never settles, the settling time is the whole phase.
            outside = np.flatnonzero(~(abs(relative - 1) <= SETTLED_WITHIN))
            bins = outside[-1] + 1 if len(outside) else 0
            settling = BIN_S * (length if bins == len(starts) else bins)
        return {
            "start_s": phase.start * BIN_S,
            "end_s": phase.stop * BIN_S,
            "k": k,
            "d_s": self.d_s[phase.start],
            "utilisation": self.utilisation[phase].mean(),
            "ratio": ratio,
            "ratio_error": abs(ratio / k - 1),
            "ratio_swing": relative[skipped:].std(),
            "settling": settling,
        }


def _worst(values: Iterable[float]) -> float:
    return max((value for value in values if not math.isnan(value)), default=math.nan)


def overall_ratio(phases: list[dict[str, float]]) -> float:
    """The geometric mean of the phases' ratios, weighted by their lengths.

    A ratio of total bytes would mislead if one class had most of its flows in a congested phase.
    """
    known = [phase for phase in phases if phase["ratio"] > 0]
    if not known:
        return math.nan
    lengths_s = [phase["end_s"] - phase["start_s"] for phase in known]
    return math.exp(np.average([math.log(phase["ratio"]) for phase in known], weights=lengths_s))
