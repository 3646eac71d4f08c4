"""A connection to a switch's tables that leaves the switch to its owner."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from typing import Self

from finsy.proto import p4r

from rdctl.model import SwitchPlan
from rdctl.pipeline.client import P4Client
from rdctl.pipeline.p4info import Pipeline


class Guest(P4Client, ABC):
    """It loads no program and takes part in no election, so other clients keep their access.

    Failures that the user can fix raise UserError, and a lost connection ConnectionError.
    """

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @abstractmethod
    async def attach(self) -> Pipeline:
        """RD's part of the program that the switch runs now. Reads and writes use its IDs."""

    @abstractmethod
    async def check(self, plan: SwitchPlan) -> list[str]:
        """List what would go wrong with the attached program, changing nothing."""

    @abstractmethod
    def digests(self) -> AsyncIterator[p4r.DigestList]:
        """What the switch reports of the digests that are subscribed to. It never ends."""

    @abstractmethod
    async def close(self) -> None:
        """Let go of the switch, which keeps its entries."""
