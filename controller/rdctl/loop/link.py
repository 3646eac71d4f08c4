"""One link under control: its policy's state and decision, and what follows from them."""

from typing import Any

from rdctl.loop import entries, shaping
from rdctl.loop.counts import LinkCounts
from rdctl.loop.status import ClassStatus, Drops, LinkStatus
from rdctl.model import CLASSES, Link, PerClass
from rdctl.pipeline import counters, histogram
from rdctl.pipeline.entries import Entries
from rdctl.pipeline.tables import Tables
from rdctl.policies import POLICIES
from rdctl.policies.base import IDLE, Load
from rdctl.policies.extension import Site
from rdctl.targets.base import PortQueues, QueueDriver

# If the drops stop, the link runs too fast by what was allowed for them until the average falls.
MAX_DISCARD_PART = 0.08
DISCARD_GAIN = 0.3
# Steps of this size spread most evenly from 0 to 1.
GOLDEN_STEP = 0.618


class ManagedLink:
    def __init__(
        self,
        link: Link,
        site: Site,
        driver: QueueDriver,
        tables: Tables,
    ) -> None:
        self.link = link
        self.site = site
        self._driver = driver
        self._tables = tables
        self._extension = POLICIES[link.policy].link_extension(self.site)
        self._load = IDLE
        self._discard_bps = 0.0
        self._sent = shaping.Sent()
        self._dither = 0.5
        self._last_state: Any = None
        self._decide()

    def cells(self) -> counters.Cells:
        """What to read each period."""
        common = counters.traffic_cells(self.site.placement, self.site.entry_port)
        return {**common, **self._extension.cells()}

    def advance(self, counts: LinkCounts) -> None:
        """Decide for the next period."""
        self._load, self._last_state = counts.load, self._state
        if self.site.traits.drops_take_link_time:
            dropped_bps = self._load.R.dropped_bps + self._load.D.dropped_bps
            self._discard_bps += DISCARD_GAIN * (dropped_bps - self._discard_bps)
        if self.site.traits.shaper_overhead_bytes is not None:
            self._sent = counts.sent()
        if self._load.D.greedy_flows:
            self._dither = (self._dither + GOLDEN_STEP) % 1
        self._extension.advance(self.link, self._load, counts.new_packets)
        self._decide()

    def change(self, link: Link) -> None:
        """Decide this period again, with new settings. A new policy has the same extension."""
        if link.policy != self.link.policy:
            self._last_state = None
        self.link = link
        self._decide()

    def want_entries(self) -> None:
        self._want("queues", self._queue_entries())
        self._want(
            "shares", entries.share_entries(self.link, self.site, self._decision, self._dither)
        )
        self._want("own", self._extension.entries(self.link, self._decision))

    def adopt(self) -> bool:
        """Keep what the switch holds for this link, if it has the right placement and deadline."""
        installed = self._tables.installed
        queues = self._queue_entries()
        own = self._extension.entries(self.link, self._decision)
        if not (queues.items() <= installed.items() and own.keys() <= installed.keys()):
            return False
        for group, keys in (
            ("queues", queues),
            ("shares", [entries.share_key(self.site), entries.sharer_key(self.site)]),
            ("own", own),
        ):
            self._want(group, {key: installed[key] for key in keys if key in installed})
        return True

    def status(self, counts: LinkCounts) -> LinkStatus:
        loads = [[load[number] for load in counts.loads or [IDLE]] for number in CLASSES]
        classes = PerClass(*[self._class_status(counts, n, loads[n]) for n in CLASSES])
        r_bps, d_bps = (_flow_rate_bps(own, graded=bool(self._decision.shares)) for own in loads)
        ratio = r_bps / d_bps if r_bps and d_bps else None
        return LinkStatus(self.link, classes, ratio, self._extension.status(counts.packets))

    def _class_status(self, counts: LinkCounts, number: int, loads: list[Load]) -> ClassStatus:
        decision, totals = self._decision, counts.totals(number)
        limits_bytes = decision.class_limits_bytes or [q.limit_bytes for q in decision.queues]
        deadline_s = PerClass(R=None, D=decision.deadline_s)[number]
        return ClassStatus(
            flows=counts.flows(number),
            greedy_flows=counts.greedy_flows(number),
            packets=totals.packets,
            bytes=totals.bytes,
            marks=totals.marks,
            drops=Drops(
                counts.tail_drops[number] + totals.no_room,
                totals.late,
                totals.early,
                totals.policed,
            ),
            service_rate_bps=decision.service_bps[number],
            share_bps=min(decision.shares.due_bps[number], self.link.rate_bps)
            if decision.shares
            else None,
            rate_bps=sum([load.sent_bps for load in loads]) / len(loads),
            limit_bytes=limits_bytes[number],
            waits=histogram.waits(counts.wait_buckets[number], self.site.traits.tick_s, deadline_s),
            wait_totals=counts.wait_totals[number],
        )

    def _decide(self) -> None:
        link = self.link
        self._decision, self._state = POLICIES[link.policy].decide(
            link, self._driver.buffer_bytes(link), self._load, self._last_state
        )
        discard = min(round(self._discard_bps / link.rate_bps, 2), MAX_DISCARD_PART)
        factor = shaping.rate_factor(link, self.site.traits, self._sent)
        self.queues = PortQueues(link, self._decision.queues, discard * link.rate_bps, factor)

    def _queue_entries(self) -> Entries:
        return entries.queue_entries(self.site, self._decision.deadline_s, self._decision.target_s)

    def _want(self, group: str, wanted: Entries) -> None:
        self._tables.want((self.link.port, group), wanted)


def _flow_rate_bps(loads: list[Load], *, graded: bool) -> float:
    """A greedy flow's rate. A policy that does not grade flows takes them all to be greedy."""
    flows = sum([load.greedy_flows if graded else load.flows for load in loads])
    rate_bps = sum([load.greedy_bps if graded else load.sent_bps for load in loads])
    return rate_bps / flows if flows else 0.0
