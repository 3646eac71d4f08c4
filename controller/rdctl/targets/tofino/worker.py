"""Runs the SDE's client, which blocks and sets no deadlines, on a thread of its own."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from rdctl.targets.tofino import sde
from rdctl.targets.tofino.bfrt import BfRuntime
from rdctl.targets.tofino.settings import TofinoSettings

SETUP_TIMEOUT_S = 60.0  # adding a port loads its serdes


class Worker:
    """It connects at the first call, and again after a call that got no answer."""

    def __init__(
        self,
        settings: TofinoSettings,
        address: str,
        device_id: int,
        connection: Callable[..., BfRuntime] = BfRuntime,
    ) -> None:
        self._address = settings.bfrt_address(address)
        self._connect = lambda: connection(sde.find(settings.sde_install), self._address, device_id)
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="bfrt")
        self._bfrt: BfRuntime | None = None

    async def call[T](
        self, work: Callable[[BfRuntime], T], timeout_s: float = SETUP_TIMEOUT_S
    ) -> T:
        loop = asyncio.get_running_loop()
        if self._bfrt is None:
            self._bfrt = await loop.run_in_executor(self._thread, self._connect)
        try:
            async with asyncio.timeout(timeout_s):
                return await loop.run_in_executor(self._thread, work, self._bfrt)
        except TimeoutError:
            self._disconnect()  # only this frees the thread
            raise ConnectionError(
                f"BF Runtime at {self._address} gave no answer in {timeout_s:g} s"
            ) from None

    async def inspect[T](self, work: Callable[[BfRuntime], T]) -> T:
        """Keep no new connection, since it knows the program's name and a push may follow."""
        was_connected = self._bfrt is not None
        try:
            return await self.call(work)
        finally:
            if not was_connected:
                self._disconnect()

    def close(self) -> None:
        self._disconnect()
        self._thread.shutdown(wait=False, cancel_futures=True)

    def _disconnect(self) -> None:
        if self._bfrt is not None:
            self._bfrt.close()
            self._bfrt = None
