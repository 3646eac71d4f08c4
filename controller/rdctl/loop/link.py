"""One link under control: its policy's state and decision, and what follows from them."""

from typing import Any

from rdctl.loop import entries
from rdctl.loop.counts import LinkMeter
from rdctl.loop.status import ClassStatus, Drops, LinkStatus
from rdctl.model import Link, PerClass
from rdctl.pipeline import histogram
from rdctl.pipeline.entries import Entries
from rdctl.pipeline.placement import Placement
from rdctl.pipeline.tables import Tables
from rdctl.policies import POLICIES
from rdctl.policies.base import IDLE, Curve, Load, Partitions, Red
from rdctl.policies.fifo import entries as fifo_entries
from rdctl.policies.fifo import shedding
from rdctl.targets.base import PortQueues, QueueDriver

# If the drops stop, the link runs too fast by what was allowed for them until the average falls.
MAX_DISCARD_PART = 0.08
DISCARD_GAIN = 0.3

NO_SHEDDING = PerClass(shedding.Shedding(), shedding.Shedding())


class ManagedLink:
    def __init__(self, link: Link, place: Placement, driver: QueueDriver, tables: Tables) -> None:
        self.link = link
        self._place = place
        self._driver = driver
        self._tables = tables
        self._entry_port = driver.entry_port(link.port, managed=True)
        self._load = IDLE
        self._discard_bps = 0.0
        self._shedding = NO_SHEDDING
        self._wanted_curve: Curve | None = None
        self._last_state: Any = None
        self._decide()

    def advance(self, load: PerClass[Load]) -> None:
        """Decide for the next period."""
        self._load, self._last_state = load, self._state
        if self._driver.traits.drops_take_link_time:
            dropped_bps = load.R.dropped_bps + load.D.dropped_bps
            self._discard_bps += DISCARD_GAIN * (dropped_bps - self._discard_bps)
            if isinstance(self._decision.fifo, Red | Partitions):
                self._shedding = shedding.advance(self._shedding, load, self.link.rate_bps)
        self._decide()

    def change(self, link: Link) -> None:
        """Decide this period again, with new settings."""
        if link.policy != self.link.policy:
            self._last_state, self._shedding = None, NO_SHEDDING
        self.link = link
        self._decide()

    @property
    def curve_is_stale(self) -> bool:
        return self._decision.curve != self._wanted_curve

    def want_entries(self) -> None:
        """All but the curve."""
        pacing = entries.pacing_entries(
            self.link, self._entry_port, self._place, self._decision, self._driver.traits
        )
        self._want("queues", self._queue_entries())
        self._want("pacing", pacing)
        self._want("fifo", self._fifo_entries())

    def want_curve(self) -> None:
        self._wanted_curve = self._decision.curve
        self._want("curve", self._curve_entries())

    def adopt(self) -> bool:
        """Keep what the switch holds for this link, if it has the right place and deadline."""
        installed = self._tables.installed
        fifo = self._fifo_entries()
        if not (
            self._queue_entries().items() <= installed.items() and fifo.keys() <= installed.keys()
        ):
            return False
        for group, keys in (
            ("queues", self._queue_entries()),
            ("pacing", entries.pacing_keys(self.link.port, self._entry_port)),
            ("fifo", fifo),
            ("curve", self._curve_entries()),
        ):
            self._want(group, {key: installed[key] for key in keys if key in installed})
        return True

    def status(self, meter: LinkMeter) -> LinkStatus:
        flows, totals, waits = meter.flows(), meter.totals(), meter.wait_buckets
        greedy_flows, deadlines = meter.greedy_flows(), (None, self._decision.deadline_s)
        classes, flow_bps = [], []
        fifo = self._decision.fifo
        limits = (
            fifo.limits_bytes
            if isinstance(fifo, Partitions)
            else [queue.limit_bytes for queue in self._decision.queues]
        )
        for number in (0, 1):
            loads = [load[number] for load in meter.loads or [IDLE]]
            own = totals[number]
            classes.append(
                ClassStatus(
                    flows=flows[number],
                    greedy_flows=greedy_flows[number],
                    packets=own.packets,
                    bytes=own.bytes,
                    marks=own.marks,
                    drops=Drops(meter.tail_drops[number], own.late, own.early, own.flood),
                    service_rate_bps=self._decision.service_bps[number],
                    rate_bps=sum([load.sent_bps for load in loads]) / len(loads),
                    limit_bytes=limits[number],
                    waits=histogram.waits(
                        waits[number], self._driver.traits.tick_s, deadlines[number]
                    ),
                )
            )
            flow_bps.append(_flow_rate_bps(loads, graded=self._decision.limits is not None))
        ratio = flow_bps[0] / flow_bps[1] if all(flow_bps) else None
        return LinkStatus(self.link, PerClass(*classes), ratio, meter.codes())

    def _decide(self) -> None:
        link = self.link
        self._decision, self._state = POLICIES[link.policy].decide(
            link, self._driver.buffer_bytes(link), self._load, self._last_state
        )
        discard = min(round(self._discard_bps / link.rate_bps, 2), MAX_DISCARD_PART)
        self.queues = PortQueues(link, self._decision.queues, discard * link.rate_bps)

    def _queue_entries(self) -> Entries:
        return entries.queue_entries(
            self.link.port, self._place, self._decision.deadline_s, self._driver.traits.tick_s
        )

    def _fifo_entries(self) -> Entries:
        fifo = self._decision.fifo
        if fifo is None:
            return {}
        passed = PerClass(*(own.passed for own in self._shedding))
        return {
            **fifo_entries.egress_entries(self.link, fifo, self._driver.traits),
            **fifo_entries.sorting_entries(self._entry_port, fifo),
            **fifo_entries.shedding_entries(self._entry_port, self._place, passed),
        }

    def _curve_entries(self) -> Entries:
        tick_s = self._driver.traits.tick_s
        return entries.curve_entries(self.link.port, self._decision.curve, tick_s)

    def _want(self, group: str, entries: Entries) -> None:
        self._tables.want((self.link.port, group), entries)


def _flow_rate_bps(loads: list[Load], *, graded: bool) -> float:
    """A greedy flow's rate. A policy that does not grade flows takes them all to be greedy."""
    flows = sum([load.greedy_flows if graded else load.flows for load in loads])
    rate_bps = sum([load.greedy_bps if graded else load.sent_bps for load in loads])
    return rate_bps / flows if flows else 0.0
