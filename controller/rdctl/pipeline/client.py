"""What the control loop needs of a connection. Whatever the API, it speaks P4Runtime's messages."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Protocol

lazy from finsy.proto import p4r

lazy from rdctl.pipeline import columns


class NotFoundError(ConnectionError):
    """A read named something that the switch does not hold (gRPC's NOT_FOUND)."""


class P4Client(Protocol):
    """Messages stay plain or encoded: wrapping each counter would cost more than the loop."""

    async def read_encoded(self, request: bytes) -> bytes:
        """One Read call, from a ReadRequest without a device ID to its ReadResponses joined."""

    async def write(self, updates: Sequence[p4r.Update]) -> None:
        """One Write call, which raises if any update fails."""

    async def read(self, request: p4r.ReadRequest) -> Sequence[p4r.Entity]:
        """One Read call."""
        encoded = await self.read_encoded(request.SerializeToString())
        return p4r.ReadResponse.FromString(encoded).entities

    async def subscribe(self, digest_id: int, batching: p4r.DigestEntry.Config) -> None:
        """Have the switch send a digest, unless it already does."""
        entity = p4r.Entity(digest_entry=p4r.DigestEntry(digest_id=digest_id))
        with suppress(NotFoundError):
            if await self.read(p4r.ReadRequest(entities=[entity])):
                return
        entity.digest_entry.config.CopyFrom(batching)
        await self.write([p4r.Update(type=p4r.Update.INSERT, entity=entity)])

    async def unsubscribe(self, digest_id: int) -> None:
        """Give up whatever it took to get a digest that is no longer needed."""

    async def read_columns(self, requests: Sequence[bytes]) -> columns.Columns:
        """One Read call for counter cells and then table entries. The same requests recur."""
        return columns.decode(await self.read_encoded(b"".join(requests)))
