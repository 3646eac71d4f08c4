"""Which controller leads, on a switch that holds no election.

The epoch is the token. A primary changes it at every tick, so a controller may lead once the epoch
has stood still, and must stop when it finds an epoch that it did not write.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable

from rdctl.pipeline.client import P4Client
from rdctl.pipeline.p4info import Pipeline
from rdctl.pipeline.tables import read_epoch

WATCH_S = 0.15


def silence_s(period_s: float) -> float:
    """A primary whose epoch has stood still for so long is taken to be dead."""
    return max(1.0, 2.5 * period_s)


class Turns:
    """One controller's view of one switch. It outlasts a connection."""

    _read: Callable[[], Awaitable[int]]

    def __init__(self) -> None:
        self.own_epoch = 0
        """The last that this controller wrote before it lost the connection."""

    async def wait(
        self, pipeline: Pipeline, client: P4Client, period_s: float, on_rival: Callable[[], None]
    ) -> None:
        """Return when no other controller leads. `on_rival` is called at each sign of one."""
        self._read = lambda: read_epoch(pipeline, client)
        last, since = await self._read(), time.monotonic()
        if last in (0, self.own_epoch):
            return
        while True:
            await asyncio.sleep(WATCH_S)
            asked = time.monotonic()
            if (epoch := await self._read()) != last:
                on_rival()
                last, since = epoch, time.monotonic()
            elif asked - since > silence_s(period_s):
                return

    async def confirm(self, own_epoch: int) -> None:
        """Raise ConnectionError unless it is still this controller's turn."""
        epoch = await self._read()
        if epoch != own_epoch:
            raise ConnectionError(
                "another controller has taken over" if epoch else "the switch has lost its tables"
            )
