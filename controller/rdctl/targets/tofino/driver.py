"""The queue driver for Tofino."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from rdcommon.errors import UserError
from rdctl.model import Link, PerClass
from rdctl.pipeline.constants import BRIDGE_BYTES, P4
from rdctl.targets.base import PortQueues, QueueDriver, Review, Traits
from rdctl.targets.tofino import advice, survey
from rdctl.targets.tofino.arithmetic import CHIPS, FCS_BYTES, GAP_BYTES
from rdctl.targets.tofino.bfrt import NO_PROGRAM, BfRuntime
from rdctl.targets.tofino.manager import TrafficManager
from rdctl.targets.tofino.ports import speed_bps, wanted
from rdctl.targets.tofino.settings import PIPE_SHIFT, PIPES, PORTS_PER_PIPE, TofinoSettings, pipe_of
from rdctl.targets.tofino.worker import Worker

PERIODIC_TIMEOUT_S = 5.0


class TofinoQueues(QueueDriver):
    """`address` is the server for the switch's tables. BF Runtime is on the same host."""

    traits = Traits(
        tick_s=(1 << P4["RD_FRACTION_BITS"]) / 1e9,  # the chip's clock counts nanoseconds
        # Counters see the frame as the parser does, FCS included (the SDE's tna_counter test).
        ingress_overhead_bytes=FCS_BYTES,
        counted_overhead_bytes=FCS_BYTES + BRIDGE_BYTES,
        egress_overhead_bytes=FCS_BYTES,  # pkt_length leaves the bridge header out
        wire_overhead_bytes=FCS_BYTES + GAP_BYTES,
        shaper_overhead_bytes=FCS_BYTES + BRIDGE_BYTES + GAP_BYTES,
        drops_take_link_time=True,
        ports=range(((PIPES - 1) << PIPE_SHIFT) + PORTS_PER_PIPE),
    )

    def __init__(
        self, settings: TofinoSettings, address: str, device_id: int, worker: Worker | None = None
    ) -> None:
        gap_bytes = GAP_BYTES if settings.ifg_compensation is None else settings.ifg_compensation
        self.traits = replace(
            self.traits,
            shaper_overhead_bytes=FCS_BYTES + BRIDGE_BYTES + gap_bytes,
            r_queue_id=settings.queues.R,
            d_queue_id=settings.queues.D,
            # The P4Runtime server's counter_read_one syncs the counter for each index asked.
            reads_whole_counters=not settings.is_bfrt(address),
        )
        self._settings = settings
        self._worker = worker or Worker(settings, address, device_id)
        self._manager = TrafficManager(settings)

    def pipe(self, port: int) -> int:
        return pipe_of(port)

    def buffer_bytes(self, link: Link) -> int:
        asked_bytes = super().buffer_bytes(link)
        return min(asked_bytes, self._manager.budgets_bytes.get(link.port, asked_bytes))

    def link_fault(self, link: Link) -> str | None:
        if listed := self._settings.ports.get(link.port):
            return survey.speed_fault(link, speed_bps(wanted(listed)))
        fastest_bps = self._manager.speeds_bps.get(link.port, CHIPS[-1].max_speed_bps)
        return survey.speed_fault(link, fastest_bps)

    def expect(self, links: Sequence[Link]) -> Review:
        return advice.expectation(self._settings, links)

    async def running_program(self) -> str | None:
        """The program on the chip. P4Runtime knows only of programs that it loaded itself."""
        name = await self._worker.inspect(lambda bfrt: bfrt.program)
        return None if name == NO_PROGRAM else name

    async def check(self, links: Sequence[Link]) -> list[str]:
        try:
            found = await self._worker.inspect(lambda b: survey.take(b, self._settings, links))
        except (UserError, ConnectionError) as error:
            return [str(error)]
        return found.problems

    async def examine(self, links: Sequence[Link]) -> Review:
        try:
            return await self._worker.inspect(lambda b: advice.review(b, self._settings, links))
        except (UserError, ConnectionError) as error:
            return Review([str(error)])

    async def open(self, links: Sequence[Link]) -> None:
        await self._worker.call(lambda bfrt: self._manager.open(bfrt, links))

    async def release(self, ports: Sequence[int]) -> None:
        if ports:
            await self._worker.call(lambda bfrt: self._manager.release(bfrt, ports))

    async def apply(self, ports: Sequence[PortQueues]) -> None:
        await self._worker.call(lambda bfrt: self._manager.apply(bfrt, ports), PERIODIC_TIMEOUT_S)

    async def tail_drops(self) -> Mapping[int, PerClass[int]]:
        """Being the one call that is made regularly, it also audits a few links."""

        def work(bfrt: BfRuntime) -> Mapping[int, PerClass[int]]:
            drops = self._manager.tail_drops(bfrt)
            self._manager.audit(bfrt)
            return drops

        return await self._worker.call(work, PERIODIC_TIMEOUT_S)

    async def close(self) -> None:
        self._worker.close()
