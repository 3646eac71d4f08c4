"""Turns one link's raw counters into its load and its totals."""

from collections import deque
from collections.abc import Hashable
from operator import itemgetter
from typing import NamedTuple

from rdctl.loop.flows import FlowWindow
from rdctl.loop.shaping import Sent
from rdctl.model import CLASSES, Framing, PerClass
from rdctl.pipeline import histogram
from rdctl.pipeline.counters import AGE_ROWS, GRADES, Fate
from rdctl.pipeline.histogram import BUCKETS, Percentiles, percentiles
from rdctl.pipeline.placement import Placement
from rdctl.pipeline.reading import Counts, Row, growth, steps
from rdctl.policies.base import IDLE, Load
from rdctl.targets.base import Traits

# What is shown to people is averaged over this many periods.
SHOWN_PERIODS = 5

# Takes from a link's age cells the oldest of each class, which counts the first packets of flows.
_openings = itemgetter(*(AGE_ROWS["flows", number].stop - 1 for number in CLASSES))
_BUCKETS = [[(number, bucket) for bucket in range(BUCKETS)] for number in CLASSES]


class Totals(NamedTuple):
    packets: int
    bytes: int
    marks: int
    early: int
    late: int
    policed: int
    no_room: int


class _Histogram(NamedTuple):
    read_at_s: float
    counts: Counts


def _sum(counts: Counts, number: int, *fates: Fate) -> int:
    """The count is zero for a fate whose cell the link's policy does not read."""
    return sum([counts.get((number, fate), 0) for fate in fates])


class LinkCounts:
    """Cells have the names of rdctl.pipeline.counters. A first reading is only a baseline."""

    def __init__(self, placement: Placement, traits: Traits, framing: Framing) -> None:
        self._traits = traits
        self._framing = framing
        self._windows = {
            name: FlowWindow(placement.slots if name[0] == "flows" else placement.heavy_slots)
            for name in AGE_ROWS
        }
        self._ages: dict[int, tuple[Row, Row]] = {}
        """By parity, the last reading of the age cells' packets, and of the openings' bytes."""
        self._opened: dict[int, tuple[Row, Row]] = {}
        """By parity, the packets and bytes with which each class's flows began in one epoch."""
        self._new_bytes: Counts = {}
        self._bytes: Counts = {}
        self._read_at_s = 0.0
        self._waits: deque[_Histogram] = deque(maxlen=SHOWN_PERIODS + 1)
        self._offered: Counts = {}
        self._tail_loss = PerClass(0.0, 0.0)
        self.packets: Counts = {}
        """Each cell's total."""
        self.new_packets: Counts = {}
        """What each cell counted in the last period."""
        self.tail_drops = PerClass(0, 0)
        self.wait_buckets: PerClass[Percentiles | None] = PerClass(None, None)
        self.wait_totals: PerClass[histogram.Totals | None] = PerClass(None, None)
        self.loads: deque[PerClass[Load]] = deque(maxlen=SHOWN_PERIODS)

    @property
    def load(self) -> PerClass[Load]:
        return self.loads[-1] if self.loads else IDLE

    def add_epoch(self, parity: int, packets: Row, counted_bytes: Row) -> None:
        """Take a reading of the link's age cells."""
        sizes = _openings(counted_bytes)
        if before := self._ages.get(parity):
            new = steps(packets, before[0])
            for name, row in AGE_ROWS.items():
                self._windows[name].add(new[row])
            self._opened[parity] = _openings(new), steps(sizes, before[1])
        self._ages[parity] = packets, sizes

    def forget_epochs(self) -> None:
        for window in self._windows.values():
            window.clear()

    def add_period(self, now_s: float, packets: Counts, counted_bytes: Counts) -> None:
        if self.packets and now_s > self._read_at_s:
            self.new_packets = growth(packets, self.packets)
            self._new_bytes = growth(counted_bytes, self._bytes)
            span_s = now_s - self._read_at_s
            self.loads.append(PerClass(*[self._load(number, span_s) for number in CLASSES]))
        self.packets, self._bytes, self._read_at_s = packets, counted_bytes, now_s

    def _rate_bps(self, packets: int, counted_bytes: int, span_s: float) -> float:
        """A cell tells only its frames' mean size, so the minimum size is applied to that."""
        size = counted_bytes - self._traits.counted_overhead_bytes * packets
        return self._framing.total_bytes(packets, size) * 8 / span_s

    def sent(self) -> Sent:
        """In the last period."""
        if not self.loads:
            return Sent()
        frames, size = (
            sum(_sum(own, number, *GRADES) for number in CLASSES) / self.load.R.span_s
            for own in (self.new_packets, self._new_bytes)
        )
        return Sent(frames, size - frames * self._traits.counted_overhead_bytes)

    def _load(self, number: int, span_s: float) -> Load:
        def bps(fate: Fate) -> float:
            name = number, fate
            size = self._new_bytes.get(name)
            return self._rate_bps(self.new_packets[name], size, span_s) if size else 0.0

        yielded_bps, light_refused_bps = bps("yielded"), bps("no_room_light")
        openings_bps = [
            self._rate_bps(packets[number], sizes[number], span_s)
            for packets, sizes in self._opened.values()
        ]
        return Load(
            flows=self.flows(number),
            greedy_flows=self._windows["greedy_flows", number].latest(),
            young_flows=self._windows["young_flows", number].latest(),
            returning_flows=self._windows["flows", number].returning(),
            light_bps=bps("light") + yielded_bps,
            young_bps=bps("young"),
            greedy_bps=bps("greedy"),
            yielded_bps=yielded_bps,
            opening_bps=sum(openings_bps, 0.0),
            dropped_bps=bps("early") + bps("late"),
            refused_bps=light_refused_bps + bps("no_room_heavy"),
            light_refused_bps=light_refused_bps,
            tail_loss=self._tail_loss[number],
            span_s=span_s,
        )

    def add_tail_drops(self, drops: PerClass[int]) -> None:
        offered: dict[Hashable, int] = {}
        for number in CLASSES:
            offered[number, "refused"] = drops[number]
            offered[number, "queued"] = _sum(self.packets, number, *GRADES, "early", "late")
        if self._offered:
            new = growth(offered, self._offered)
            self._tail_loss = PerClass(
                *(new[n, "refused"] / max(new[n, "refused"] + new[n, "queued"], 1) for n in CLASSES)
            )
        self._offered, self.tail_drops = offered, drops

    def add_waits(self, now_s: float, span_s: float, counts: Counts) -> None:
        """Keep the readings of the last `span_s`, and always two."""
        self._waits.append(_Histogram(now_s, counts))
        while len(self._waits) > 2 and now_s - self._waits[1].read_at_s >= span_s:
            self._waits.popleft()
        recent = growth(counts, self._waits[0].counts)
        self.wait_buckets = PerClass(*(percentiles([recent[b] for b in own]) for own in _BUCKETS))
        self.wait_totals = PerClass(
            *(histogram.totals([counts[b] for b in own], self._traits.tick_s) for own in _BUCKETS)
        )

    def flows(self, number: int) -> float:
        return self._windows["flows", number].seen()

    def greedy_flows(self, number: int) -> float:
        return self._windows["greedy_flows", number].live()

    def totals(self, number: int) -> Totals:
        packets = _sum(self.packets, number, *GRADES)
        return Totals(
            packets=packets,
            bytes=_sum(self._bytes, number, *GRADES)
            - packets * self._traits.counted_overhead_bytes,
            marks=_sum(self.packets, number, "marked"),
            early=_sum(self.packets, number, "early", "early_in_ingress"),
            late=_sum(self.packets, number, "late"),
            policed=_sum(self.packets, number, "policed"),
            no_room=_sum(self.packets, number, "no_room_light", "no_room_heavy"),
        )
