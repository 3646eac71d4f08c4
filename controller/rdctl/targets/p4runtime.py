"""One P4Runtime connection. Every call has a deadline.

finsy's client is not used: it takes no channel options, so it can neither reconnect quickly nor
receive a large read, and its deadlines are fixed.
"""

import asyncio
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

import grpc
from finsy.p4client import P4ClientError
from finsy.proto import U128, p4r, p4r_grpc

from rdctl.pipeline.client import NotFoundError, P4Client
from rdctl.pipeline.program import Program
from rdctl.targets.channel import open_channel
from rdctl.targets.endpoint import Endpoint

_PUSH_S = 120.0


_HINTS = {
    # BMv2's answer to a push for a device that it is not.
    "assign device": "check that 'device_id' is the switch's",
    "UNIMPLEMENTED": "check that 'address' is the switch's P4Runtime server",
    "all addresses": "check that it runs, and its 'address' and 'tls'",
}

_Get = p4r.GetForwardingPipelineConfigRequest
_Set = p4r.SetForwardingPipelineConfigRequest


class CallError(ConnectionError):
    """A call that failed."""

    def __init__(self, error: P4ClientError, call: str) -> None:
        causes = dict.fromkeys(detail.message for detail in error.details.values())
        cause = "; ".join([*causes][:3]) or error.message
        clues = f"{error.code.name} {cause}" if call == "connecting" else cause
        fix = "".join(f"; {hint}" for words, hint in _HINTS.items() if words in clues)
        cause = cause.rpartition("last error: ")[2].removeprefix(f"{error.code.name}: ")
        super().__init__(f"{call} failed with {error.code.name}: {cause}{fix}")
        self.code = error.code
        self.is_election_id_used = error.is_election_id_used


@contextmanager
def _calling(call: str) -> Iterator[None]:
    try:
        yield
    except grpc.aio.AioRpcError as error:
        raise CallError(P4ClientError(error, call), call) from None


class Connection(P4Client):
    """Reads work at once. Writes work once a bid has made this client the primary."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.call_s = endpoint.target.call_timeout_s
        self.election_id = 0
        self._channel = open_channel(endpoint.address, endpoint.credentials())
        self._stub: Any = p4r_grpc.P4RuntimeStub(self._channel)
        self._read = self._channel.unary_stream("/p4.v1.P4Runtime/Read")
        self._device = p4r.ReadRequest(device_id=endpoint.device_id).SerializeToString()
        self._stream: Any = None
        self._sending = asyncio.Lock()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._channel.close()

    async def read_encoded(self, request: bytes) -> bytes:
        """One Read call. Encoded messages merge when joined, which adds the device."""
        try:
            with _calling("Read"):
                replies = self._read(request + self._device, timeout=self.call_s)
                return b"".join([reply async for reply in replies])
        except CallError as error:
            if error.code.name == "NOT_FOUND":
                raise NotFoundError(str(error)) from None
            raise

    async def write(self, updates: Sequence[p4r.Update]) -> None:
        """One Write call, which raises if any update fails."""
        request = p4r.WriteRequest(updates=updates, **self._identity())
        with _calling("Write"):
            await self._stub.Write(request, timeout=self.call_s)

    async def unsubscribe(self, digest_id: int) -> None:
        """The entry stays, as it costs nothing. The server of BMv2 and the SDE uses a freed timer
        if one is deleted and inserted again (SweepTasks in PI's digest_mgr.cpp)."""

    async def loaded(self, *, whole: bool = False) -> p4r.ForwardingPipelineConfig | None:
        """The loaded program's P4Info and cookie, with its device config if `whole`."""
        request = _Get(
            device_id=self.endpoint.device_id,
            response_type=_Get.ALL if whole else _Get.P4INFO_AND_COOKIE,
        )
        try:
            with _calling("connecting"):
                reply = await self._stub.GetForwardingPipelineConfig(request, timeout=self.call_s)
        except CallError as error:
            if error.code.name == "FAILED_PRECONDITION":
                return None
            raise
        config: p4r.ForwardingPipelineConfig = reply.config
        return config if config.HasField("p4info") else None

    async def push(self, program: Program) -> None:
        """Load a program, which wipes the switch's tables and counters."""
        config = p4r.ForwardingPipelineConfig(
            p4info=program.p4info,
            p4_device_config=program.device_config,
            cookie=p4r.ForwardingPipelineConfig.Cookie(cookie=program.cookie),
        )
        request = _Set(action=_Set.VERIFY_AND_COMMIT, config=config, **self._identity())
        with _calling("loading the pipeline"):
            await self._stub.SetForwardingPipelineConfig(request, timeout=_PUSH_S)

    async def bid(self, election_id: int) -> None:
        """Ask to be primary. The answer, and every later change, comes from `messages`."""
        self.election_id = election_id
        self._stream = self._stream or self._stub.StreamChannel()
        bid = p4r.MasterArbitrationUpdate(**self._identity())
        # The answer can end the caller's task before the write returns, and gRPC cancels the
        # whole stream with a cancelled write.
        await asyncio.shield(self._send(p4r.StreamMessageRequest(arbitration=bid)))

    async def acknowledge(self, digests: p4r.DigestList) -> None:
        """Let the switch report these digests again."""
        ack = p4r.DigestListAck(digest_id=digests.digest_id, list_id=digests.list_id)
        await self._send(p4r.StreamMessageRequest(digest_ack=ack))

    async def messages(self) -> AsyncIterator[p4r.StreamMessageResponse]:
        """What the switch sends after a bid. It ends only by raising."""
        with _calling("the stream"):
            async with asyncio.timeout(self.call_s):
                message = await self._stream.read()
            while message is not grpc.aio.EOF:
                yield message
                message = await self._stream.read()
        raise ConnectionError("the switch closed the stream")

    async def _send(self, message: p4r.StreamMessageRequest) -> None:
        with _calling("the stream"):
            async with asyncio.timeout(self.call_s), self._sending:
                if self._stream.done():
                    raise ConnectionError("the switch closed the stream")
                await self._stream.write(message)

    def _identity(self) -> dict[str, Any]:
        return {"device_id": self.endpoint.device_id, "election_id": U128.encode(self.election_id)}
