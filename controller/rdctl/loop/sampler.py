"""Advances a switch's epoch and reads its counters, in one write and one read a tick."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import accumulate, cycle

from finsy.proto import p4r

from rdctl.loop.counts import SHOWN_PERIODS, LinkMeter
from rdctl.loop.flows import WINDOW_EPOCHS
from rdctl.pipeline import columns, counters
from rdctl.pipeline.client import P4Client
from rdctl.pipeline.entries import Action, Key, decode, encode
from rdctl.pipeline.histogram import bucket_entries
from rdctl.pipeline.p4info import Pipeline
from rdctl.pipeline.placement import Placement
from rdctl.pipeline.reading import CellRead, address
from rdctl.targets.base import QueueDriver

EPOCH_KEY = Key("rd_epoch", ())
# As in count_flows.p4: 15 bits, with the top bit set.
EPOCH_FLAG = 0x8000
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
        places: Mapping[int, Placement],
        extras: Mapping[int, counters.Extras | None],
        clock: Callable[[], float],
    ) -> None:
        self._pipeline = pipeline
        self._client = client
        self._driver = driver
        self._clock = clock
        self._epoch = 0
        self._epoch_began_s = 0.0
        self._stalled = False
        self.meters = {
            port: LinkMeter(p.slots, driver.traits, extras[port]) for port, p in places.items()
        }

        prepare = partial(CellRead, pipeline, whole_counters=driver.traits.reads_whole_counters)
        self._ages = [
            prepare(counters.age_cells(place, parity) for place in places.values())
            for parity in (0, 1)
        ]
        self._traffic_cells = {
            port: counters.traffic_cells(place, driver.entry_port(port, managed=True))
            for port, place in places.items()
        }
        for port, more in extras.items():
            self._traffic_cells[port] += more(places[port]) if more else []
        self._traffic = prepare(self._traffic_cells.values())
        ports = list(places)
        turns = [
            ports[first : first + HISTOGRAMS_PER_PERIOD]
            for first in range(0, max(len(ports), 1), HISTOGRAMS_PER_PERIOD)
        ]
        self._histograms = cycle(
            (turn, prepare(counters.wait_cells(places[port]) for port in turn)) for turn in turns
        )
        # One entry that is always there. Without it, something else has cleared the tables.
        canary = p4r.ReadRequest()
        encode(pipeline, next(iter(bucket_entries())), None, canary.entities.add().table_entry)
        self._canary = canary.SerializeToString()

    async def start(self, epoch_s: float, new_ports: Sequence[int]) -> None:
        """Take baselines. `new_ports` may have been given cells that another port once used."""
        [entity] = await self._client.read(self._pipeline.heartbeat_request())
        [self._epoch] = decode(self._pipeline, entity.table_entry)[1].params
        await self._read(epoch_s, whole_period=True)
        stale = [p for p in new_ports if any(own.packets for own in self.meters[p].totals())]
        if stale:
            await self._zero(stale)
        await self._advance(FRESH_START_EPOCHS)
        await self._read(epoch_s, whole_period=True)
        for meter in self.meters.values():
            meter.loads.clear()
        await self.read_tail_drops()

    async def tick(self, epoch_s: float, *, whole_period: bool) -> None:
        """End the epoch, and read its counters now that nothing changes them."""
        if self._stalled:
            for meter in self.meters.values():
                meter.forget_epochs()
        self._stalled = self._clock() - self._epoch_began_s > STALL_EPOCHS * epoch_s
        await self._advance(1)
        await self._read(epoch_s, whole_period=whole_period)

    async def read_tail_drops(self) -> None:
        for port, drops in (await self._driver.tail_drops()).items():
            if port in self.meters:
                self.meters[port].add_tail_drops(drops)

    async def _advance(self, epochs: int) -> None:
        self._epoch = (self._epoch + epochs) % EPOCH_FLAG | EPOCH_FLAG
        update = p4r.Update(type=p4r.Update.MODIFY)
        action = Action("rd_set_epoch", (self._epoch,))
        encode(self._pipeline, EPOCH_KEY, action, update.entity.table_entry)
        await self._client.write([update])
        self._epoch_began_s = self._clock()

    async def _read(self, epoch_s: float, *, whole_period: bool) -> None:
        """Read the ages of the parity that is not in use, and at a period's end all the rest."""
        parity = ~self._epoch & 1
        reads = [self._ages[parity]]
        if whole_period:
            turn, histograms = next(self._histograms)
            reads += [self._traffic, histograms]
        now_s = self._clock()
        answers = await self.call(reads)

        meters = self.meters.values()
        for meter, ages in zip(meters, reads[0].packets(answers[0]), strict=True):
            meter.add_epoch(parity, ages)
        if whole_period:
            traffic = self._traffic.packets(answers[1]), self._traffic.bytes(answers[1])
            for meter, packets, counted in zip(meters, *traffic, strict=True):
                meter.add_period(now_s, packets, counted)
            for port, waits in zip(turn, histograms.packets(answers[2]), strict=True):
                self.meters[port].add_waits(now_s, SHOWN_PERIODS * 2 * epoch_s, waits)

    async def call(self, reads: list[CellRead]) -> list[Sequence[p4r.CounterData]]:
        """Each read's cells, in one call."""
        request = b"".join(read.request for read in reads) + self._canary
        answer = columns.decode(await self._client.read_encoded(request))
        *offsets, size = accumulate((read.size for read in reads), initial=0)
        if not answer.table_entries:
            raise ConnectionError("the switch has lost its tables")
        if not len(answer.counter_ids) == len(answer.indexes) == len(answer.data) == size:
            raise ConnectionError("the switch left counters out of its answer")
        return [read.cells(answer, offset) for read, offset in zip(reads, offsets, strict=True)]

    async def _zero(self, ports: Sequence[int]) -> None:
        updates = []
        for port in ports:
            for cell in self._traffic_cells[port]:
                updates.append(p4r.Update(type=p4r.Update.MODIFY))
                entry = updates[-1].entity.counter_entry
                address(self._pipeline, cell, entry)
                entry.data.SetInParent()
        await self._client.write(updates)
