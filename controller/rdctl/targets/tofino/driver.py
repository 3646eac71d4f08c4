"""The queue driver for Tofino. The SDE's client blocks, so it runs on a thread of its own."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from rdcommon.errors import UserError
from rdctl.model import Link, PerClass
from rdctl.pipeline.constants import BRIDGE_BYTES, P4
from rdctl.targets.base import PortQueues, QueueDriver, Traits
from rdctl.targets.tofino import sde
from rdctl.targets.tofino.arithmetic import FCS_BYTES, GAP_BYTES
from rdctl.targets.tofino.bfrt import NO_PROGRAM, BfRuntime
from rdctl.targets.tofino.manager import QUEUE_IDS, TrafficManager
from rdctl.targets.tofino.settings import PIPE_SHIFT, PIPES, PORTS_PER_PIPE, TofinoSettings, pipe_of

PERIODIC_TIMEOUT_S = 5.0
SETUP_TIMEOUT_S = 60.0  # adding a port loads its serdes


class TofinoQueues(QueueDriver):
    """`address` is the switch's P4Runtime server; BF Runtime is on the same host."""

    traits = Traits(
        tick_s=(1 << P4["RD_FRACTION_BITS"]) / 1e9,  # the chip's clock counts nanoseconds
        d_queue_id=QUEUE_IDS.D,
        # Counters see the frame as the parser does, FCS included (the SDE's tna_counter test).
        counted_overhead_bytes=FCS_BYTES + BRIDGE_BYTES,
        egress_overhead_bytes=FCS_BYTES + BRIDGE_BYTES,
        wire_overhead_bytes=FCS_BYTES + GAP_BYTES,
        drops_take_link_time=True,
        reads_whole_counters=True,  # PI's counter_read_one syncs once for each index asked
        ports=range(((PIPES - 1) << PIPE_SHIFT) + PORTS_PER_PIPE),
    )

    def __init__(self, settings: TofinoSettings, address: str, device_id: int) -> None:
        self._settings = settings
        self._address = f"{address.rpartition(':')[0]}:{settings.bfrt_port}"
        self._device_id = device_id
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="bfrt")
        self._manager: TrafficManager | None = None

    def pipe(self, port: int) -> int:
        return pipe_of(port)

    def buffer_bytes(self, link: Link) -> int:
        asked_bytes = super().buffer_bytes(link)
        if self._manager is None or link.port not in self._manager.sites:
            return asked_bytes
        budget_cells = self._manager.sites[link.port].budget_cells
        return min(asked_bytes, budget_cells * self._manager.bfrt.chip.cell_bytes)

    async def running_program(self) -> str | None:
        """The program on the chip. P4Runtime knows only of programs that it loaded itself."""
        name = await self._inspect(lambda manager: manager.bfrt.program)
        return None if name == NO_PROGRAM else name

    async def check(self, links: Sequence[Link]) -> list[str]:
        try:
            return await self._inspect(lambda manager: manager.check(links))
        except (UserError, ConnectionError) as error:
            return [str(error)]

    async def open(self, links: Sequence[Link]) -> None:
        await self._call(lambda manager: manager.open(links), SETUP_TIMEOUT_S)

    async def apply(self, ports: Sequence[PortQueues]) -> None:
        await self._call(lambda manager: manager.apply(ports), PERIODIC_TIMEOUT_S)

    async def tail_drops(self) -> Mapping[int, PerClass[int]]:
        return await self._call(TrafficManager.tail_drops, PERIODIC_TIMEOUT_S)

    async def close(self) -> None:
        self._disconnect()
        self._thread.shutdown(wait=False, cancel_futures=True)

    def _disconnect(self) -> None:
        if self._manager is not None:
            self._manager.bfrt.close()
            self._manager = None

    async def _inspect[T](self, work: Callable[[TrafficManager], T]) -> T:
        """Keep no new connection, since it knows the program's name and a push may follow."""
        was_connected = self._manager is not None
        try:
            return await self._call(work, SETUP_TIMEOUT_S)
        finally:
            if not was_connected:
                self._disconnect()

    async def _call[T](self, work: Callable[[TrafficManager], T], timeout_s: float) -> T:
        loop = asyncio.get_running_loop()
        if self._manager is None:
            self._manager = await loop.run_in_executor(self._thread, self._connect)
        try:
            async with asyncio.timeout(timeout_s):
                return await loop.run_in_executor(self._thread, work, self._manager)
        except TimeoutError:
            self._disconnect()  # the client sets no deadlines, so only this frees the thread
            raise ConnectionError(
                f"BF Runtime at {self._address} gave no answer in {timeout_s:g} s"
            ) from None

    def _connect(self) -> TrafficManager:
        bfrt = BfRuntime(sde.find(self._settings.sde_install), self._address, self._device_id)
        return TrafficManager(bfrt, self._settings.ports)
