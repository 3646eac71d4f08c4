"""Turns one link's raw counters into its load and its totals."""

from collections import deque
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple, get_args

from rdctl.loop.flows import FlowWindow
from rdctl.loop.shaping import Sent
from rdctl.model import CLASSES, Framing, PerClass
from rdctl.pipeline import histogram
from rdctl.pipeline.counters import GRADES, MAX_AGE, Census, Fate
from rdctl.pipeline.histogram import BUCKETS, Percentiles, percentiles
from rdctl.pipeline.placement import Placement
from rdctl.pipeline.reading import Counts, growth
from rdctl.policies.base import IDLE, Load
from rdctl.targets.base import Traits

# What is shown to people is averaged over this many periods.
SHOWN_PERIODS = 5

_AGES = {
    (census, number): [(census, number, age) for age in range(1, MAX_AGE + 1)]
    for census in get_args(Census)
    for number in CLASSES
}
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
            for name in _AGES
        }
        self._opening_packets: dict[Hashable, int] = {}
        self._opening_bytes: dict[Hashable, int] = {}
        """What the first packets of flows have added up to, by class number and parity."""
        self._opening_before: tuple[Counts, Counts] = {}, {}
        self._new_bytes: Counts = {}
        self._ages: dict[int, Counts] = {}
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

    def add_epoch(self, parity: int, ages: Counts, opening_bytes: Sequence[int]) -> None:
        for number, size in enumerate(opening_bytes):
            self._opening_packets[number, "opening", parity] = ages["flows", number, MAX_AGE]
            self._opening_bytes[number, "opening", parity] = size
        if before := self._ages.get(parity):
            new = growth(ages, before)
            for name, window in self._windows.items():
                window.add([new[age] for age in _AGES[name]])
        self._ages[parity] = ages

    def forget_epochs(self) -> None:
        for window in self._windows.values():
            window.clear()

    def add_period(self, now_s: float, packets: Counts, counted_bytes: Counts) -> None:
        if self.packets and now_s > self._read_at_s:
            self.new_packets = growth(packets, self.packets)
            self._new_bytes = growth(counted_bytes, self._bytes)
            span_s = now_s - self._read_at_s
            bps = self._rates_bps(self.new_packets, self._new_bytes, span_s)
            opening = self._opening_packets, self._opening_bytes
            opened_packets, opened_bytes = (
                growth({name: own[name] for name in before}, before)
                for own, before in zip(opening, self._opening_before, strict=True)
            )
            bps |= self._rates_bps(opened_packets, opened_bytes, span_s)
            self.loads.append(PerClass(*[self._load(number, bps, span_s) for number in CLASSES]))
        self._opening_before = dict(self._opening_packets), dict(self._opening_bytes)
        self.packets, self._bytes, self._read_at_s = packets, counted_bytes, now_s

    def _rates_bps(self, packets: Counts, sizes: Counts, span_s: float) -> dict[Hashable, float]:
        """A cell tells only its frames' mean size, so the minimum size is applied to that."""
        total, counted = self._framing.total_bytes, self._traits.counted_overhead_bytes
        return {
            name: total(packets[name], size - counted * packets[name]) * 8 / span_s
            for name, size in sizes.items()
        }

    def sent(self) -> Sent:
        """In the last period."""
        if not self.loads:
            return Sent()
        frames, size = (
            sum(_sum(own, number, *GRADES) for number in CLASSES) / self.load.R.span_s
            for own in (self.new_packets, self._new_bytes)
        )
        return Sent(frames, size - frames * self._traits.counted_overhead_bytes)

    def _load(self, number: int, bps: Mapping[Hashable, float], span_s: float) -> Load:
        light_refused_bps = bps.get((number, "no_room_light"), 0.0)
        return Load(
            flows=self.flows(number),
            greedy_flows=self._windows["greedy_flows", number].latest(),
            young_flows=self._windows["young_flows", number].latest(),
            returning_flows=self._windows["flows", number].returning(),
            light_bps=bps[number, "light"] + bps[number, "yielded"],
            young_bps=bps[number, "young"],
            greedy_bps=bps[number, "greedy"],
            yielded_bps=bps[number, "yielded"],
            opening_bps=sum(bps.get((number, "opening", parity), 0.0) for parity in (0, 1)),
            dropped_bps=bps[number, "early"] + bps[number, "late"],
            refused_bps=light_refused_bps + bps.get((number, "no_room_heavy"), 0.0),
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
