"""Turns one link's raw counters into its load and its totals."""

from collections import deque
from collections.abc import Sequence
from operator import sub
from typing import NamedTuple

from rdctl.loop.flows import WINDOW_EPOCHS, FlowWindow
from rdctl.loop.status import Codes
from rdctl.model import PerClass
from rdctl.pipeline.counters import Extras, code_cells, signal_cells
from rdctl.pipeline.histogram import BUCKETS, Percentiles, percentiles
from rdctl.pipeline.placement import GREEDY_SLOT_RATIO
from rdctl.policies.base import IDLE, Load
from rdctl.targets.base import Traits

# What is shown to people is averaged over this many periods.
SHOWN_PERIODS = 5


class Totals(NamedTuple):
    packets: int
    bytes: int
    marks: int = 0
    early: int = 0
    late: int = 0
    flood: int = 0


class _Histogram(NamedTuple):
    read_at_s: float
    counts: Sequence[int]


def growth(now: Sequence[int], before: Sequence[int]) -> Sequence[int]:
    """A counter that went down has wrapped or been reset, and has grown by at least its value."""
    steps = list(map(sub, now, before))
    if min(steps) >= 0:
        return steps
    return [step if step >= 0 else value for step, value in zip(steps, now, strict=True)]


class LinkMeter:
    """Cells come in the orders that rdctl.p4.counters gives. A first reading is only a baseline."""

    def __init__(self, slots: int, traits: Traits, extras: Extras | None = None) -> None:
        self._signals_both = extras is signal_cells
        self._counts_codes = extras is code_cells
        self._code: int | None = None
        self._traits = traits
        self._vectors = [FlowWindow(slots // n) for n in (1, 1, *[GREEDY_SLOT_RATIO] * 2)]
        self._ages: dict[int, Sequence[int]] = {}
        self._packets: Sequence[int] = []
        self._bytes: Sequence[int] = []
        self._read_at_s = 0.0
        self._waits: deque[_Histogram] = deque(maxlen=SHOWN_PERIODS + 1)
        self._offered: Sequence[int] = []
        self._tail_loss = PerClass(0.0, 0.0)
        self.tail_drops = PerClass(0, 0)
        self.wait_buckets: PerClass[Percentiles | None] = PerClass(None, None)
        self.loads: deque[PerClass[Load]] = deque(maxlen=SHOWN_PERIODS)

    @property
    def load(self) -> PerClass[Load]:
        return self.loads[-1] if self.loads else IDLE

    def add_epoch(self, parity: int, now: Sequence[int]) -> None:
        if before := self._ages.get(parity):
            steps = growth(now, before)
            for number, vector in enumerate(self._vectors):
                vector.add(steps[number * WINDOW_EPOCHS : (number + 1) * WINDOW_EPOCHS])
        self._ages[parity] = now

    def forget_epochs(self) -> None:
        for vector in self._vectors:
            vector.clear()

    def add_period(self, now_s: float, packets: Sequence[int], counted: Sequence[int]) -> None:
        if self._packets and now_s > self._read_at_s:
            steps = growth(packets, self._packets)
            extra = self._traits.wire_overhead_bytes - self._traits.counted_overhead_bytes
            to_bps = 8 / (now_s - self._read_at_s)
            bps = [
                max(size + extra * count, 0) * to_bps
                for size, count in zip(growth(counted, self._bytes), steps, strict=True)
            ]
            flows, greedy = self.flows(), self.greedy_flows()
            loss, dropped, signalled = self._tail_loss, bps[7] + bps[8], bps[6] + bps[7]
            r = Load(flows.R, greedy.R, bps[0], bps[1], bps[2], tail_loss=loss.R)
            d = Load(flows.D, greedy.D, bps[3], bps[4], bps[5], dropped, signalled, loss.D)
            if self._signals_both:
                r = r._replace(dropped_bps=bps[11], signalled_bps=bps[10] + bps[11])
            elif self._counts_codes:
                self._code = max((code for code in range(4) if steps[10 + code]), default=None)
            self.loads.append(PerClass(r, d))
        self._packets, self._bytes, self._read_at_s = packets, counted, now_s

    def add_tail_drops(self, drops: PerClass[int]) -> None:
        packets = self._packets
        offered = [*drops, sum(packets[:3]), sum(packets[3:6]) + sum(packets[7:9])]
        if self._offered:
            lost_r, lost_d, r, d = growth(offered, self._offered)
            self._tail_loss = PerClass(lost_r / max(lost_r + r, 1), lost_d / max(lost_d + d, 1))
        self._offered, self.tail_drops = offered, drops

    def add_waits(self, now_s: float, span_s: float, counts: Sequence[int]) -> None:
        """Keep the readings of the last `span_s`, and always two."""
        self._waits.append(_Histogram(now_s, counts))
        while len(self._waits) > 2 and now_s - self._waits[1].read_at_s >= span_s:
            self._waits.popleft()
        recent = growth(counts, self._waits[0].counts)
        self.wait_buckets = PerClass(percentiles(recent[:BUCKETS]), percentiles(recent[BUCKETS:]))

    def flows(self) -> PerClass[float]:
        return PerClass(self._vectors[0].seen(), self._vectors[1].seen())

    def greedy_flows(self) -> PerClass[float]:
        return PerClass(self._vectors[2].live(), self._vectors[3].live())

    def totals(self) -> PerClass[Totals]:
        def sent(cells: slice) -> tuple[int, int]:
            packets = sum(self._packets[cells])
            return packets, sum(self._bytes[cells]) - packets * self._traits.counted_overhead_bytes

        r, d = Totals(*sent(slice(3))), Totals(*sent(slice(3, 6)), *self._packets[6:10])
        if self._signals_both:
            marks, early, r_shed, d_shed = self._packets[10:]
            r, d = r._replace(marks=marks, early=early + r_shed), d._replace(early=d.early + d_shed)
        return PerClass(r, d)

    def codes(self) -> Codes | None:
        return Codes(self._code, tuple(self._packets[10:])) if self._counts_codes else None
