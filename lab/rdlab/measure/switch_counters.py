"""The switches' counters, from `rdctl show`. They are kept apart from what the hosts measure."""

import math
from collections import defaultdict
from typing import Any

from rdlab.links import Hop
from rdlab.measure.analysis import MAX_POINTS

_KEPT = ("flows", "greedy_flows", "service_rate_bps", "limit_bytes", "marks")


class SwitchCounters:
    def __init__(self) -> None:
        self._samples: list[tuple[float, dict[tuple[str, int], Any]]] = []

    def add(self, time_s: float, shown: dict[str, Any]) -> None:
        links = {(link["switch"], link["port"]): link["classes"] for link in shown["links"]}
        self._samples.append((time_s, links))

    def drops(self, since_s: float) -> int:
        """All that the managed links have dropped since the last sample before that time."""
        totals = [
            (
                time_s,
                sum(sum(c["drops"].values()) for link in links.values() for c in link.values()),
            )
            for time_s, links in self._samples
        ]
        before = max((total for time_s, total in totals if time_s < since_s), default=0)
        return int(max(total for _, total in totals) - before)

    def _series(self, hop: Hop, service: str) -> dict[str, list[float]]:
        series = defaultdict(list)
        for time_s, links in self._samples:
            if link := links.get((hop.sender, hop.port)):
                status, waits = link[service], link[service]["wait_ms"]
                row = {"time_s": time_s, "wait_max_s": waits["max"] / 1e3 if waits else math.nan}
                row |= {key: status[key] for key in _KEPT}
                row |= {f"drops_{cause}": count for cause, count in status["drops"].items()}
                for key, value in row.items():
                    series[key].append(value)
        return series

    def metrics(self, hop: Hop) -> dict[str, float]:
        """Each class's longest wait over the whole run, warm-up included."""
        return {
            f"{service}.switch_wait_max": max(waits)
            for service in "RD"
            if (waits := [w for w in self._series(hop, service)["wait_max_s"] if not math.isnan(w)])
        }

    def series(self, hop: Hop) -> dict[str, dict[str, list[float]]]:
        step = math.ceil(len(self._samples) / MAX_POINTS)
        # The samples are thinned from the end, since the last one has the totals.
        return {
            service: {key: row[::-step][::-1] for key, row in self._series(hop, service).items()}
            for service in "RD"
        }
