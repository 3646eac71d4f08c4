"""Computes a run's metrics, series and distributions from its tally. Undefined values are NaN."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from rdlab.measure.flow_metrics import FlowMetrics, divide
from rdlab.measure.link_metrics import LinkMetrics
from rdlab.measure.tally import Tally
from rdlab.measure.timeline import BIN_S, Floats, bin_of
from rdlab.metrics import Name

MAX_POINTS = 300
QUANTILES = (0.001, 0.01, *(n / 50 for n in range(1, 50)), 0.99, 0.995, 0.999, 0.9999)


class Analysis:
    def __init__(self, tally: Tally, completions: Sequence[Sequence[float]]) -> None:
        self.tally, self.timeline = tally, tally.timeline
        finished = np.array(completions, dtype=float).reshape(-1, 4)
        self._flows = {
            name: FlowMetrics(tally, finished, window)
            for name, window in self.timeline.windows.items()
        }
        self._links = [LinkMetrics(tally, hop) for hop in self.timeline.loaded_hops()]
        self._step = math.ceil(self.timeline.bins / MAX_POINTS)

    def result(self) -> dict[str, Any]:
        main = self._links[0].hop.name
        return {
            "figures": {
                str(Name(prefix, owner, metric, window)): value
                for window in self.timeline.windows
                for link, owner, metrics in self._metrics(window)
                for prefix in (("", link) if link == main else (link,))
                for metric, value in metrics.items()
            },
            "main_link": main,
            "step_s": self._step * BIN_S,
            "links": {link.hop.name: self._link(link) for link in self._links},
            "groups": {name: self._group(i) for i, name in enumerate(self.timeline.names)},
        }

    def _metrics(self, window: str) -> Iterator[tuple[str, str, dict[str, float]]]:
        """Each set of metrics, with the link and the owner that its names start with."""
        flows = self._flows[window]
        for link in self._links:
            name = link.hop.name
            yield name, "", link.metrics(self.timeline.windows[window])
            yield name, "", flows.queue(link.single_queue_groups(), link.queue.rate_bps)
            yield name, "", flows.of(link.members)
            for service in "RD":
                if members := self.timeline.in_class(link.hop, service):
                    yield name, service, flows.of(members)
        for index, group in enumerate(self.timeline.names):
            yield "", group, flows.of([index])

    def _coarse(self, values: Floats, reduce: np.ufunc = np.add) -> Floats:
        coarse: Floats = reduce.reduceat(values, np.arange(0, len(values), self._step))
        return coarse

    def _group(self, index: int) -> dict[str, Any]:
        tally, group = self.tally, self.timeline.groups[index]
        sent, delivered = self._coarse(tally.sent[index]), self._coarse(tally.delivered[index])
        bits, seconds = 8 * self._coarse(tally.bytes[index]), np.full(self.timeline.bins, BIN_S)
        longest_s = self._coarse(tally.wait_max_s[index], np.maximum)
        quantiles_s = self._flows[""].quantiles([index], QUANTILES)
        return {
            "class": group.service,
            "kind": group.kind,
            "count": group.count,
            "sent_packets": int(tally.sent[index, self.timeline.window].sum()),
            "delivered_packets": int(tally.delivered[index, self.timeline.window].sum()),
            "series": {
                "rate": divide(bits, self._coarse(self.timeline.flow_seconds[index])),
                "throughput": bits / self._coarse(seconds),
                "wait_mean": divide(self._coarse(tally.wait_sum_s[index]), delivered),
                "wait_max": np.where(delivered > 0, longest_s, np.nan),
                "loss": divide(sent - delivered, sent),
                "marked": divide(self._coarse(tally.marked[index]), delivered),
            },
            "wait_quantiles": np.column_stack([QUANTILES, quantiles_s]),
        }

    def _link(self, link: LinkMetrics) -> dict[str, Any]:
        bins = self.timeline.bins
        starts = np.arange(0, bins, self._step)
        half = max(bin_of(0.4), self._step // 2)
        around = (starts - half).clip(min=0), (starts + half + 1).clip(max=bins)
        return {
            "policy": link.queue.policy,
            "rate_bps": link.queue.rate_bps,
            "phases": link.phases(self.timeline.window),
            "series": {
                "ratio": link.ratio(*around),
                "utilisation": self._coarse(link.utilisation) / self._coarse(np.ones(bins)),
                "k": link.k[starts],
                "d": link.d_s[starts],
            },
        }
