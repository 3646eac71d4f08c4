"""The bridge's digests. The server sends them only to the client that is bound to the program."""

import asyncio
import logging
from collections.abc import AsyncIterator
from types import ModuleType
from typing import Any

import grpc
from finsy.proto import p4r

from rdctl.targets.tofino.bfrt import CLIENT_ID
from rdctl.targets.tofino.tables.program import LEARN_DIGEST_ID, Program

log = logging.getLogger("rdctl.tofino")

# Not that of the other calls, whose session would end with the stream.
LEARNER_ID = CLIENT_ID + 1
RETRY_S = 1.0


async def follow(
    pb: ModuleType, stub: Any, device_id: int, program: Program, timeout_s: float
) -> AsyncIterator[p4r.DigestList]:
    """Keeps trying, since a bridge that cannot learn still forwards, by flooding."""
    subscription = pb.StreamMessageRequest(client_id=LEARNER_ID)
    subscription.subscribe.device_id = device_id
    subscription.subscribe.notifications.enable_learn_notifications = True
    binding = pb.SetForwardingPipelineConfigRequest(
        device_id=device_id, client_id=LEARNER_ID, action="BIND", config=[{"p4_name": program.name}]
    )
    refusal = None
    while True:
        stream = stub.StreamChannel()
        try:
            await stream.write(subscription)
            await stream.read()
            await stub.SetForwardingPipelineConfig(binding, timeout=timeout_s)
            if refusal:
                log.info("the bridge learns addresses again")
            refusal = None
            while (message := await stream.read()) is not grpc.aio.EOF:
                if field_ids := program.learn_filters.get(message.digest.digest_id):
                    yield _translated(message.digest, list(field_ids))
        except grpc.aio.AioRpcError as error:
            # A lost connection is for the control loop to report.
            if error.code() != grpc.StatusCode.UNAVAILABLE and error.details() != refusal:
                refusal = error.details()
                log.warning("the bridge floods, as it cannot get digests: %s", refusal)
        finally:
            stream.cancel()
        await asyncio.sleep(RETRY_S)


def _translated(digests: Any, field_ids: list[int]) -> p4r.DigestList:
    """The server acknowledges a digest by itself, and ends the stream of a client that does."""
    out = p4r.DigestList(digest_id=LEARN_DIGEST_ID)
    for data in digests.data:
        values = {field.field_id: field.stream for field in data.fields}
        members = out.data.add().struct.members
        for number in field_ids:
            members.add(bitstring=values[number])
    return out
