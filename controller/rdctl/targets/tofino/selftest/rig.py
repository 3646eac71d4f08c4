"""Sets a spare port up as a link, overloads it, and reads what comes of that."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from rdcommon.errors import UserError
from rdcommon.quantities import format_rate
from rdctl.model import CLASS_D, CLASSES, Link, PerClass
from rdctl.pipeline import counters, histogram
from rdctl.pipeline.client import P4Client
from rdctl.pipeline.forwarding import one_way
from rdctl.pipeline.p4info import Pipeline
from rdctl.pipeline.placement import Placement
from rdctl.pipeline.reading import CellRead, CellReader, Counts, growth
from rdctl.pipeline.tables import Tables
from rdctl.targets.base import PortQueues, QueueDriver, QueueSettings
from rdctl.targets.endpoint import Endpoint
from rdctl.targets.tofino import rows
from rdctl.targets.tofino.arithmetic import Chip
from rdctl.targets.tofino.driver import TofinoQueues
from rdctl.targets.tofino.selftest import port as spare
from rdctl.targets.tofino.selftest import undo
from rdctl.targets.tofino.selftest.generator import DSCPS, Generator
from rdctl.targets.tofino.settings import pipe_of
from rdctl.targets.tofino.target import settings_of
from rdctl.targets.tofino.worker import Worker

USUAL_RATE_BPS = 1e9
LEAST_RATE_BPS = 10e6
LARGE_FRAME_BYTES = 1500
OVERLOAD = 1.2
"""What each class is offered, over the link's rate."""
SETTLE_S, SPAN_S = 0.5, 2.0
SPARE_S = 5.0
"""How much longer than a trial the generator runs, if it is not stopped."""
POLL_S = 0.25
PORT_UP_S = 20.0
OWN_TRAFFIC_S = 60.0

Install = Callable[[Link, QueueDriver], Awaitable[Placement]]
"""Writes a link's table entries, with a deadline and no policing, and opens the driver."""


class Clock(NamedTuple):
    now: Callable[[], float] = time.monotonic
    sleep: Callable[[float], Awaitable[None]] = asyncio.sleep


class Choices(NamedTuple):
    """The user's."""

    port: int
    source_port: int | None = None
    """Where their own traffic arrives. None means the packet generator."""
    rate_bps: float | None = None


class _Sample(NamedTuple):
    at_s: float
    packets: Counts
    bytes: Counts
    waits: Counts
    sent: spare.Sent
    tail_drops: PerClass[int]


class Trial(NamedTuple):
    """What the link did in steady overload."""

    span_s: float
    packets: PerClass[int]
    """What the scheduler served, whether egress then sent it or not."""
    counted_bytes: PerClass[int]
    late: int
    frame_bytes: float
    """The mean of those sent, by the MAC."""
    counted_frame_bytes: float
    """The same by RD's counters."""
    overloaded: bool
    """Whether both queues overflowed."""
    longest_wait_s: float | None
    """Of the D packets that were sent, from before the queue began to fill."""


@dataclass
class Rig:
    pipeline: Pipeline
    client: P4Client
    worker: Worker
    driver: TofinoQueues
    clock: Clock
    chip: Chip
    link: Link
    placement: Placement
    generator: Generator | None
    speed_bps: float
    gap_bytes: int
    """The pipe's packet_ifg_compensation."""

    def __post_init__(self) -> None:
        cells = counters.traffic_cells(self.placement, self.link.port)
        prepare = partial(CellRead, self.pipeline, whole_counters=False)
        self._reads = prepare([cells]), prepare([counters.wait_cells(self.placement)])
        self._reader = CellReader(self.pipeline, self.client)

    async def await_traffic(self) -> None:
        """Raise UserError unless both classes reach the link."""
        before = await self._sample()

        async def arrived() -> bool:
            return all(_served(growth((await self._sample()).packets, before.packets)))

        await self._offer(LARGE_FRAME_BYTES)
        if not await _until(self.clock, arrived, SPAN_S if self.generator else OWN_TRAFFIC_S):
            raise UserError(
                "the packet generator's frames do not reach the port; "
                "try your own traffic, with --traffic-from"
                if self.generator
                else f"no traffic of both classes reached port {self.link.port}; send DSCP "
                f"{DSCPS.R} and DSCP {DSCPS.D}, each at {format_rate(self.offered_bps, 3)} or more"
            )

    @property
    def offered_bps(self) -> float:
        return OVERLOAD * self.link.rate_bps

    async def trial(
        self, queues: PerClass[QueueSettings], frame_bytes: int = LARGE_FRAME_BYTES
    ) -> Trial:
        """`frame_bytes` is for the packet generator."""
        first = await self._sample()
        await self.driver.apply([PortQueues(self.link, queues)])
        await self._offer(frame_bytes)
        await self.clock.sleep(SETTLE_S)
        start = await self._sample()
        await self.clock.sleep(SPAN_S)
        end = await self._sample()

        packets, sizes = growth(end.packets, start.packets), growth(end.bytes, start.bytes)
        frames, octets = (new - old for new, old in zip(end.sent, start.sent, strict=True))
        waits = growth(end.waits, first.waits)
        buckets = histogram.percentiles([waits[CLASS_D, n] for n in range(histogram.BUCKETS)])
        d_waits = histogram.waits(buckets, self.driver.traits.tick_s, self.link.d_s)
        return Trial(
            span_s=end.at_s - start.at_s,
            packets=_served(packets),
            counted_bytes=_served(sizes),
            late=packets[CLASS_D, "late"],
            frame_bytes=octets / max(frames, 1),
            counted_frame_bytes=sum(_served(sizes)) / max(sum(_served(packets)), 1),
            overloaded=frames > 0
            and all(new > old for new, old in zip(end.tail_drops, start.tail_drops, strict=True)),
            longest_wait_s=d_waits.max_s if d_waits else None,
        )

    async def _offer(self, frame_bytes: int) -> None:
        if generator := self.generator:
            span_s = SETTLE_S + SPAN_S + SPARE_S
            await self.worker.call(generator.stop)
            await self.worker.call(
                lambda b: generator.start(b, frame_bytes, self.offered_bps, span_s)
            )

    async def _sample(self) -> _Sample:
        at_s = self.clock.now()
        traffic, waits = await self._reader.read(*self._reads)
        return _Sample(
            at_s,
            traffic.packets()[0],
            traffic.bytes()[0],
            waits.packets()[0],
            await self.worker.call(lambda bfrt: spare.sent(bfrt, self.link.port)),
            (await self.driver.tail_drops())[self.link.port],
        )


def _served(counts: Counts) -> PerClass[int]:
    fates = (*counters.GRADES, "late")
    return PerClass(*(sum(counts[number, fate] for fate in fates) for number in CLASSES))


async def _until(clock: Clock, condition: Callable[[], Awaitable[bool]], limit_s: float) -> bool:
    deadline = clock.now() + limit_s
    while not await condition():
        if clock.now() > deadline:
            return False
        await clock.sleep(POLL_S)
    return True


@asynccontextmanager
async def set_up(
    endpoint: Endpoint,
    client: P4Client,
    pipeline: Pipeline,
    choices: Choices,
    install: Install,
    clock: Clock,
) -> AsyncIterator[Rig]:
    """Whatever happens, the switch is left as it was found."""
    settings, port = settings_of(endpoint.own_setting), choices.port
    forwards = "forward_ports" in pipeline.tables
    if choices.source_port is None and not forwards:
        raise UserError(
            "the program does its own forwarding, so the packet generator cannot be used; "
            f"route your own traffic to port {port}, and give --traffic-from"
        )
    steps: list[undo.Step] = []
    worker = Worker(settings, endpoint.address, endpoint.device_id, partial(undo.Journal, steps))
    tables = [name for name in pipeline.tables if name.startswith("rd_") or name == "forward_ports"]
    async with AsyncExitStack() as stack:
        stack.callback(worker.close)
        await stack.enter_async_context(undo.counters_restored(pipeline, client))
        await stack.enter_async_context(undo.tables_restored(pipeline, client, tables))
        stack.push_async_callback(worker.call, lambda bfrt: undo.take_back(bfrt, steps))

        looped = choices.source_port is None
        speed_bps = await worker.call(lambda bfrt: spare.prepare(bfrt, settings, port, loop=looped))
        link = Link(port, _rate_bps(choices, speed_bps))
        if not await _until(clock, lambda: worker.call(lambda b: spare.is_up(b, port)), PORT_UP_S):
            raise UserError(f"port {port} did not come up; loop it back, or connect it to a sink")

        unlisted = settings.model_copy(update={"ports": {}})
        driver = TofinoQueues(unlisted, endpoint.address, endpoint.device_id, worker)
        await driver.open([link])
        # D's queue must hold several times d, and d several frames at the smallest share.
        buffer_s = driver.buffer_bytes(link) * 8 / link.rate_bps
        link = replace(link, d_s=min(max(0.002, 40 * link.frame_time_s), buffer_s / 4))
        placement = await install(link, driver)

        generator = await worker.call(lambda b: Generator(b, pipe_of(port))) if looped else None
        source_port = generator.port if generator else choices.source_port
        if forwards and source_port is not None:
            await _feed(pipeline, client, source_port, port)
        pipe = await worker.call(lambda bfrt: bfrt.read_row(rows.pipe_row(pipe_of(port))))
        chip = await worker.call(lambda bfrt: bfrt.chip)
        yield Rig(
            *(pipeline, client, worker, driver, clock, chip, link, placement, generator),
            speed_bps=speed_bps,
            gap_bytes=pipe["packet_ifg_compensation"],
        )


def _rate_bps(choices: Choices, speed_bps: float) -> float:
    """Both classes' overload may have to come through one port of this speed."""
    most_bps = speed_bps / 4
    rate_bps = choices.rate_bps or min(USUAL_RATE_BPS, most_bps)
    if not LEAST_RATE_BPS <= rate_bps <= most_bps:
        raise UserError(
            f"--rate must be from {format_rate(LEAST_RATE_BPS)} to a quarter of the port's speed, "
            f"{format_rate(most_bps)}"
        )
    return rate_bps


async def _feed(pipeline: Pipeline, client: P4Client, source_port: int, port: int) -> None:
    """Forward to the port, and drop what comes back from it."""
    tables = Tables(pipeline, client)
    await tables.survey(["forward_ports"])
    others = {at: action for at, action in tables.installed.items() if at.exact("port") != port}
    tables.want("ports", {**others, **one_way(source_port, port)})
    await tables.flush()
