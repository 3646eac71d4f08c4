"""Advances a switch's epoch and reads its counters, in one write and one read a tick."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import cycle

from finsy.proto import p4r

from rdctl.loop.counts import SHOWN_PERIODS, LinkCounts
from rdctl.loop.flows import WINDOW_EPOCHS
from rdctl.loop.link import ManagedLink
from rdctl.model import CLASSES
from rdctl.pipeline import counters
from rdctl.pipeline.client import P4Client
from rdctl.pipeline.constants import P4
from rdctl.pipeline.entries import action, key, update
from rdctl.pipeline.p4info import Pipeline
from rdctl.pipeline.reading import CellRead, CellReader, setting
from rdctl.pipeline.tables import read_epoch
from rdctl.targets.base import QueueDriver

EPOCH_FLAG = P4["RD_EPOCH_MASK"] + 1
# An odd step past the window, after which every slot is old and every flow is counted afresh.
FRESH_START_EPOCHS = (WINDOW_EPOCHS + 1) | 1

# A histogram is larger than all of a link's other counters, so links take turns.
HISTOGRAMS_PER_PERIOD = 4
# An epoch this many times too long has gathered flows that are long gone.
STALL_EPOCHS = 3


class Sampler:
    def __init__(
        self,
        pipeline: Pipeline,
        client: P4Client,
        driver: QueueDriver,
        links: Mapping[int, ManagedLink],
        clock: Callable[[], float],
    ) -> None:
        self._pipeline = pipeline
        self._client = client
        self._driver = driver
        self._clock = clock
        self.epoch = 0
        """The last one that was written."""
        self._epoch_began_s = 0.0
        self._stalled = False
        self.reader = CellReader(pipeline, client)
        sites = {port: link.site for port, link in links.items()}
        self.counts = {
            port: LinkCounts(
                site.placement, driver.traits, driver.traits.load_framing(links[port].link)
            )
            for port, site in sites.items()
        }

        prepare = partial(CellRead, pipeline, whole_counters=driver.traits.reads_whole_counters)
        self._ages = [
            prepare(
                counters.age_cells(site.placement, parity, arrivals=site.counts_arrivals)
                for site in sites.values()
            )
            for parity in (0, 1)
        ]
        # Ingress and egress cannot share a table.
        self._epoch_actions = {"rd_epoch": "rd_set_epoch", "rd_lease": "rd_renew"}
        if any(site.counts_arrivals for site in sites.values()):
            self._epoch_actions["rd_arrival_epoch"] = "rd_set_arrival_epoch"
        self._traffic_cells = {port: link.cells() for port, link in links.items()}
        self._traffic = prepare(self._traffic_cells.values())
        ports = list(links)
        turns = [
            ports[first : first + HISTOGRAMS_PER_PERIOD]
            for first in range(0, max(len(ports), 1), HISTOGRAMS_PER_PERIOD)
        ]
        self._histograms = cycle(
            (turn, prepare(counters.wait_cells(sites[port].placement) for port in turn))
            for turn in turns
        )

    async def start(self, epoch_s: float, new_ports: Sequence[int]) -> None:
        """Take baselines. `new_ports` may have been given cells that another port once used."""
        self.epoch = await read_epoch(self._pipeline, self._client)
        await self._read(epoch_s, whole_period=True)
        stale = [p for p in new_ports if any(self.counts[p].totals(n).packets for n in CLASSES)]
        if stale:
            await self._zero(stale)
        await self._advance(FRESH_START_EPOCHS)
        await self._read(epoch_s, whole_period=True)
        for counts in self.counts.values():
            counts.loads.clear()
        await self.read_tail_drops()

    async def tick(self, epoch_s: float, *, whole_period: bool) -> None:
        """End the epoch, and read its counters now that nothing changes them."""
        if self._stalled:
            for counts in self.counts.values():
                counts.forget_epochs()
        self._stalled = self._clock() - self._epoch_began_s > STALL_EPOCHS * epoch_s
        await self._advance(1)
        await self._read(epoch_s, whole_period=whole_period)

    async def read_tail_drops(self) -> None:
        for port, drops in (await self._driver.tail_drops()).items():
            if port in self.counts:
                self.counts[port].add_tail_drops(drops)

    async def _advance(self, epochs: int) -> None:
        self.epoch = (self.epoch + epochs) % EPOCH_FLAG | EPOCH_FLAG
        updates = [
            update(self._pipeline, p4r.Update.MODIFY, key(table), action(name, epoch=self.epoch))
            for table, name in self._epoch_actions.items()
        ]
        await self._client.write(updates)
        self._epoch_began_s = self._clock()

    async def _read(self, epoch_s: float, *, whole_period: bool) -> None:
        """Read the ages of the parity that is not in use, and at a period's end all the rest."""
        parity, links = ~self.epoch & 1, self.counts.values()
        now_s = self._clock()
        if whole_period:
            turn, histograms = next(self._histograms)
            # Rates are reckoned from `now_s`, so the bytes are read first.
            traffic, ages, waits = await self.reader.read(
                self._traffic, self._ages[parity], histograms
            )
        else:
            [ages] = await self.reader.read(self._ages[parity])

        for counts, *rows in zip(links, ages.packet_rows(), ages.byte_rows(), strict=True):
            counts.add_epoch(parity, *rows)
        if whole_period:
            for counts, packets, sizes in zip(
                links, traffic.packets(), traffic.bytes(), strict=True
            ):
                counts.add_period(now_s, packets, sizes)
            for port, own in zip(turn, waits.packets(), strict=True):
                self.counts[port].add_waits(now_s, SHOWN_PERIODS * 2 * epoch_s, own)

    async def _zero(self, ports: Sequence[int]) -> None:
        cells = (cell for port in ports for cell in self._traffic_cells[port].values())
        await self._client.write([setting(self._pipeline, cell) for cell in cells])
