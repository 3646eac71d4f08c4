"""Which controller leads, on a switch that holds no election.

The epoch is the token. A primary changes it at every tick, so a controller may lead once the epoch
has stood still, and must stop when it finds an epoch that it did not write.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import override

from rdctl.loop.switch import ControlLoop
from rdctl.pipeline.client import P4Client
from rdctl.pipeline.p4info import Pipeline
from rdctl.pipeline.tables import read_epoch

WATCH_S = 0.15
LEAST_SILENCE_S = 1.0


def silence_s(period_s: float) -> float:
    """A primary whose epoch has stood still for so long is taken to be dead."""
    return max(LEAST_SILENCE_S, 2.5 * period_s)


class Tenure:
    """A time as primary. As it is, it leaves the switch to refuse an unseated controller."""

    def begin(self, loop: ControlLoop) -> None:
        """The loop has started."""

    async def confirm(self) -> None:
        """Before each write: raise ConnectionError if another controller may be leading."""


class Turns(Tenure):
    """One controller's view of one switch. It outlasts a connection."""

    _read: Callable[[], Awaitable[int]]

    def __init__(self) -> None:
        self._loop: ControlLoop | None = None

    @property
    def _own_epoch(self) -> int:
        """The last that this controller wrote, even if it has lost the connection since."""
        return self._loop.epoch if self._loop else 0

    @override
    def begin(self, loop: ControlLoop) -> None:
        self._loop = loop

    async def wait(
        self, pipeline: Pipeline, client: P4Client, period_s: float, on_rival: Callable[[], None]
    ) -> None:
        """Return when no other controller leads. `on_rival` is called at each sign of one."""
        self._read = lambda: read_epoch(pipeline, client)
        last, since = await self._read(), time.monotonic()
        if last in (0, self._own_epoch):
            return
        while True:
            await asyncio.sleep(WATCH_S)
            asked = time.monotonic()
            if (epoch := await self._read()) != last:
                on_rival()
                last, since = epoch, time.monotonic()
            elif asked - since > silence_s(period_s):
                return

    @override
    async def confirm(self) -> None:
        epoch = await self._read()
        if epoch != self._own_epoch:
            raise ConnectionError(
                "another controller has taken over" if epoch else "the switch has lost its tables"
            )
