"""Digests. The server sends them only to the one client that is bound to the program."""

import asyncio
import logging
from collections.abc import AsyncIterator
from types import ModuleType
from typing import Any

import grpc
from finsy.proto import p4r

from rdcommon.errors import UserError
from rdctl.targets.tofino.bfrt import CLIENT_ID
from rdctl.targets.tofino.tables.program import LEARN_DIGEST_ID, Program

log = logging.getLogger("rdctl.tofino")

# Not that of the other calls, whose session would end with the stream.
LEARNER_ID = CLIENT_ID + 1
RETRY_S = 1.0
# The server may not yet have let go of this client's last binding.
BINDING_S = 2.5 * RETRY_S
_MOST_UNREAD = 1024


class Binding:
    """It lasts only while a digest is wanted, because it shuts out the owner's controller."""

    def __init__(self, device_id: int, timeout_s: float) -> None:
        self._device_id = device_id
        self._timeout_s = timeout_s
        self._wanted: set[int] = set()
        self._task: asyncio.Task[None] | None = None
        self._bound = asyncio.Event()
        self._refusal: str | None = None
        self._unread: asyncio.Queue[tuple[Program, Any]] = asyncio.Queue(_MOST_UNREAD)

    async def want(self, digest_id: int, pb: ModuleType, stub: Any, program: Program) -> None:
        """A bridge that cannot learn still forwards, by flooding. A watch cannot do without."""
        self._wanted.add(digest_id)
        self._task = self._task or asyncio.create_task(self._hold(pb, stub, program))
        if digest_id != LEARN_DIGEST_ID:
            try:
                await asyncio.wait_for(self._bound.wait(), BINDING_S)
            except TimeoutError:
                raise UserError(
                    "BF Runtime sends samples only to the client that is bound to the program, "
                    f"and it refuses this one: {self._refusal or 'no answer'}"
                ) from None

    async def release(self, *digest_ids: int) -> None:
        self._wanted.difference_update(digest_ids)
        if not self._wanted and (task := self._task):
            self._task = self._refusal = None
            task.cancel()
            await asyncio.wait([task])

    async def close(self) -> None:
        await self.release(*self._wanted)

    async def digests(self) -> AsyncIterator[p4r.DigestList]:
        while True:
            yield _translated(*await self._unread.get())

    async def _hold(self, pb: ModuleType, stub: Any, program: Program) -> None:
        subscription = pb.StreamMessageRequest(client_id=LEARNER_ID)
        subscription.subscribe.device_id = self._device_id
        subscription.subscribe.notifications.enable_learn_notifications = True
        binding = pb.SetForwardingPipelineConfigRequest(
            device_id=self._device_id, client_id=LEARNER_ID, action="BIND"
        )
        binding.config.add(p4_name=program.name)
        while True:
            stream = stub.StreamChannel()
            try:
                await stream.write(subscription)
                await stream.read()
                await stub.SetForwardingPipelineConfig(binding, timeout=self._timeout_s)
                self._note(None)
                self._bound.set()
                while (message := await stream.read()) is not grpc.aio.EOF:
                    if message.digest.digest_id in program.learn_filters:
                        await self._unread.put((program, message.digest))
            except grpc.aio.AioRpcError as error:
                # A lost connection is for the control loop to report.
                if error.code() != grpc.StatusCode.UNAVAILABLE:
                    self._note(error.details())
            except asyncio.InvalidStateError:
                pass  # the stream ended before the write
            finally:
                self._bound.clear()
                stream.cancel()
            await asyncio.sleep(RETRY_S)

    def _note(self, refusal: str | None) -> None:
        if refusal != self._refusal and LEARN_DIGEST_ID in self._wanted:
            if refusal:
                log.warning("the bridge floods, as it cannot get digests: %s", refusal)
            else:
                log.info("the bridge learns addresses again")
        self._refusal = refusal


def _translated(program: Program, digests: Any) -> p4r.DigestList:
    """The server acknowledges a digest by itself, and ends the stream of a client that does."""
    digest_id, field_ids = program.learn_filters[digests.digest_id]
    out = p4r.DigestList(digest_id=digest_id)
    for data in digests.data:
        values = {field.field_id: field.stream for field in data.fields}
        members = out.data.add().struct.members
        for number in field_ids:
            members.add(bitstring=values[number])
    return out
