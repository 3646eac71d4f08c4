"""How much of a class to drop before the queue, where drops in egress use up the link's time.

There, early drops cannot drain the queue of a sender that ignores them, and RED would go on
dropping everything. So loss that is heavy and lasts is moved to ingress.
"""

from typing import NamedTuple

from rdctl.model import CLASSES, Link, PerClass
from rdctl.pipeline.counters import Cell, Cells
from rdctl.pipeline.entries import Entries, action, key, random_threshold
from rdctl.pipeline.reading import Counts
from rdctl.policies.base import Decision, Load
from rdctl.policies.extension import LinkExtension

TABLES = ("rd_shedding",)

# TCP's ordinary loss is below this part of the link, and stays in egress.
EGRESS_LOSS = 0.04
# While the link is full, this part of it is given back each period.
RELEASE = 0.0025
STEP_RANGE = (0.5, 4.0)
LEAST_PASSED = 1 / 256


class Shedding(NamedTuple):
    passed: float = 1.0
    """The probability that ingress lets a packet through."""
    excess_bps: float = 0.0


NO_SHEDDING = PerClass(Shedding(), Shedding())


def advance(last: PerClass[Shedding], load: PerClass[Load], rate_bps: float) -> PerClass[Shedding]:
    idle_bps = max(rate_bps - sum(own.sent_bps + own.dropped_bps for own in load), 0)
    return PerClass(*(_step(*own, rate_bps, idle_bps) for own in zip(last, load, strict=True)))


def _step(last: Shedding, load: Load, rate_bps: float, idle_bps: float) -> Shedding:
    excess_bps = load.dropped_bps - EGRESS_LOSS * rate_bps
    # One period of heavy loss may be a slow start that has already ended.
    lasting_bps = min(excess_bps, last.excess_bps) if last.passed == 1 else excess_bps
    change_bps = -lasting_bps if lasting_bps > 0 else idle_bps / 2 + RELEASE * rate_bps
    step = 1 + change_bps / max(load.sent_bps + load.dropped_bps, 1)
    passed = last.passed * min(max(step, STEP_RANGE[0]), STEP_RANGE[1])
    return Shedding(min(max(passed, LEAST_PASSED), 1), excess_bps)


class SheddingLink(LinkExtension):
    """For a policy that marks or drops both classes in egress."""

    _shedding = NO_SHEDDING

    def cells(self) -> Cells:
        placement = self.site.placement
        shed: Cells = {
            (number, "early_in_ingress"): Cell("rd_shed.cells", placement.queue(number))
            for number in CLASSES
        }
        return shed

    def advance(self, link: Link, load: PerClass[Load], new_packets: Counts) -> None:
        if self.site.traits.drops_take_link_time:
            self._shedding = advance(self._shedding, load, link.rate_bps)

    def entries(self, link: Link, decision: Decision) -> Entries:
        return {
            key("rd_shedding", port=self.site.entry_port, traffic_class=number): action(
                "rd_thin",
                queue=self.site.placement.queue(number),
                probability=random_threshold(own.passed),
            )
            for number, own in enumerate(self._shedding)
            if own.passed < 1
        }
