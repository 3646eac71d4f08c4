"""The metrics of some groups of flows within one window. Undefined values are NaN."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rdlab.experiment.flows import FIRST_PORT
from rdlab.measure.mos import mos
from rdlab.measure.tally import WAIT_EDGES_S, Tally
from rdlab.measure.timeline import BIN_S, Floats, bin_of

RECOVERED_OVER_S = 2.0


def divide(numerator: ArrayLike, denominator: ArrayLike) -> Any:
    divisor = np.asarray(denominator)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(divisor > 0, np.asarray(numerator) / divisor, np.nan)[()]


class FlowMetrics:
    """In every method, `members` lists the groups to include, by their index in the timeline."""

    def __init__(self, tally: Tally, completions: Floats, window: slice) -> None:
        """`completions` has the port, start, duration and size of each finished web transfer."""
        self._tally, self._timeline = tally, tally.timeline
        self._completions, self._window = completions, window
        self._intervals = tally.timeline.intervals(window)

    def _total(self, values: Floats, members: list[int]) -> float:
        return float(values[members, self._window].sum())

    def _by_flow(self, values: Floats, members: list[int]) -> Floats:
        sums: Floats = values[self._intervals].sum(axis=0)
        return sums[np.isin(self._timeline.group_of, members)]

    def quantiles(self, members: list[int], shares: Sequence[float]) -> Floats:
        counts = self._tally.waits[self._intervals, members].sum(axis=(0, 1)).cumsum()
        if not counts[-1]:
            return np.full(len(shares), np.nan)
        edges = WAIT_EDGES_S[np.searchsorted(counts, np.multiply(shares, counts[-1]))]
        capped: Floats = edges.clip(max=self._tally.wait_max_s[members, self._window].max())
        return capped

    def of(self, members: list[int]) -> dict[str, float]:
        tally, window, groups = self._tally, self._window, self._timeline.groups
        sent, delivered = self._total(tally.sent, members), self._total(tally.delivered, members)
        seconds = BIN_S * (window.stop - window.start)
        transfers = [i for i in members if groups[i].sender.short_transfers]
        lasting = [i for i in members if i not in transfers]
        metrics = {
            **self._rates([i for i in members if groups[i].greedy] or lasting),
            "throughput": 8 * self._total(tally.bytes, members) / seconds,
            **{f"wait_{name}": wait_s for name, wait_s in self._waits(members).items()},
            "loss": divide(sent - delivered, sent),
            "marked": divide(self._total(tally.marked, members), delivered),
            "reordered": divide(self._total(tally.reordered, members), delivered),
        }
        if all(groups[index].service == "D" for index in members):
            metrics["late"] = divide(self._total(tally.late, members), delivered)
        if (level_s := self._timeline.scenario.wait_level) and delivered:
            metrics["recovery"] = self._recovery(members, level_s)
        if voices := [i for i in members if groups[i].sender.has_mos]:
            metrics["mos"] = self._mos(voices)
        if transfers:
            metrics |= self._web(transfers)
        return metrics

    def queue(self, members: list[int], rate_bps: float) -> dict[str, float]:
        """The queue length in frames of the mean size, estimated from the groups' waits."""
        tally = self._tally
        frame_bytes = divide(
            self._total(tally.bytes, members), self._total(tally.delivered, members)
        )
        waits_s = self._waits(members)
        return {
            f"queue_{name}": divide(waits_s[name] * rate_bps, 8 * frame_bytes)
            for name in ("mean", "p99", "max")
        }

    def _waits(self, members: list[int]) -> dict[str, float]:
        tally = self._tally
        mean = divide(self._total(tally.wait_sum_s, members), self._total(tally.delivered, members))
        p50, p99, longest = self.quantiles(members, (0.5, 0.99, 1))
        return {"mean": mean, "p50": p50, "p99": p99, "max": longest}

    def _rates(self, members: list[int]) -> dict[str, float]:
        tally, timeline = self._tally, self._timeline
        active_s = self._by_flow(timeline.active_s, members)
        rates = divide(self._by_flow(tally.flow_bytes, members), active_s)[active_s > 1e-9]
        bits = 8 * self._total(tally.bytes, members)
        metrics = {
            "rate": divide(bits, self._total(timeline.flow_seconds, members)),
            "fairness": divide(rates.sum() ** 2, len(rates) * (rates**2).sum()),
            "min_over_max": divide(rates.min(initial=math.inf), rates.max(initial=0)),
        }
        due_bits = [
            profile.rate * self._total(timeline.flow_seconds, [index])
            for index in members
            if (profile := timeline.groups[index].profile)
        ]
        if due_bits and len(due_bits) == len(members):
            metrics["of_target"] = divide(bits, sum(due_bits))
        return metrics

    def _recovery(self, members: list[int], level_s: float) -> float:
        """The time until the mean wait is under `level_s`, or the whole window if it never is."""
        sums_s, counts = (
            values[members, self._window].sum(axis=0)
            for values in (self._tally.wait_sum_s, self._tally.delivered)
        )
        span = np.ones(min(bin_of(RECOVERED_OVER_S), len(counts)))
        means_s = divide(np.convolve(sums_s, span, "valid"), np.convolve(counts, span, "valid"))
        under = np.flatnonzero(means_s < level_s)
        return float(BIN_S * (under[0] if len(under) else len(counts)))

    def _mos(self, members: list[int]) -> float:
        tally, timeline = self._tally, self._timeline
        sent, delivered, waited_s = (
            self._by_flow(values, members)
            for values in (tally.flow_sent, tally.flow_delivered, tally.flow_wait_sum_s)
        )
        delays_s = timeline.one_way_s[np.isin(timeline.group_of, members)]
        delays_s = delays_s + waited_s / delivered.clip(min=1)
        calls = sent > 0
        scores = map(mos, delays_s[calls], 1 - delivered[calls] / sent[calls], strict=True)
        return float(divide(sum(scores), calls.sum()))

    def _web(self, members: list[int]) -> dict[str, float]:
        """The metrics of the transfers that start within the window."""
        timeline = self._timeline

        def within(times_s: Any) -> Any:
            return (times_s >= self._window.start * BIN_S) & (times_s < self._window.stop * BIN_S)

        ports, starts_s = self._completions.T[:2]
        ours = np.isin(timeline.group_of[ports.astype(int) - FIRST_PORT], members)
        taken_s, sizes = self._completions[ours & within(starts_s)].T[2:]
        planned = (timeline.traffic.transfers[timeline.names[index]] for index in members)
        started = sum(within(np.array(times_s)).sum() for times_s in planned)
        p50, p99 = np.quantile(taken_s, (0.5, 0.99)) if len(taken_s) else (math.nan, math.nan)
        return {
            "goodput": divide((8 * sizes / taken_s).sum(), len(taken_s)),
            "completion_mean": divide(taken_s.sum(), len(taken_s)),
            "completion_p50": p50,
            "completion_p99": p99,
            "unfinished": divide(max(started - len(taken_s), 0), started),
        }
