"""The embedded switch's queues, through the API that it serves beside P4Runtime."""

import json
from collections.abc import Container, Mapping, Sequence
from typing import Any

import grpc

from rdcommon.errors import UserError
from rdctl.model import Framing, Link, PerClass
from rdctl.pipeline.constants import BRIDGE_BYTES, P4
from rdctl.targets.base import PortQueues, QueueDriver, Traits
from rdctl.targets.channel import open_channel

TIMEOUT_S = 2.0


class EmbeddedQueues(QueueDriver):
    # The v1model program keeps the upper ports for BMv2's queue loops.
    traits = Traits(egress_overhead_bytes=BRIDGE_BYTES, ports=range(P4["LOOP_FIRST_PORT"] - 1))

    def __init__(self, address: str, credentials: grpc.ChannelCredentials | None = None) -> None:
        self._address = address
        self._credentials = credentials
        self._channel: grpc.aio.Channel | None = None

    async def check(self, links: Sequence[Link]) -> list[str]:
        return _missing(links, await self._ports())

    async def open(self, links: Sequence[Link]) -> None:
        ports = await self._ports()
        if missing := _missing(links, ports):
            raise UserError(missing[0])
        # A port whose second queue has room was once a link, and would keep that link's rate.
        others = ports.keys() - {link.port for link in links}
        if gone := [str(port) for port in others if ports[port][1]["limit_bytes"]]:
            await self._call("Set", {"ports": dict.fromkeys(gone)})

    async def apply(self, ports: Sequence[PortQueues]) -> None:
        settings = {str(port.link.port): _settings(port) for port in ports}
        await self._call("Set", {"ports": settings})

    async def tail_drops(self) -> Mapping[int, PerClass[int]]:
        return {
            port: PerClass(*(queue["dropped_packets"] for queue in queues))
            for port, queues in (await self._ports()).items()
        }

    async def close(self) -> None:
        if self._channel is not None:
            await self._channel.close()
            self._channel = None

    async def _ports(self) -> dict[int, Any]:
        """The state of each port's queues."""
        answer = await self._call("Get", {})
        return {int(port): state["queues"] for port, state in answer["ports"].items()}

    async def _call(self, method: str, message: object) -> Any:
        if self._channel is None:
            self._channel = open_channel(self._address, self._credentials)
        call = self._channel.unary_unary(f"/rdswitch.Queues/{method}")
        try:
            return json.loads(await call(json.dumps(message).encode(), timeout=TIMEOUT_S))
        except grpc.aio.AioRpcError as error:
            if error.code() == grpc.StatusCode.UNIMPLEMENTED:
                raise UserError(
                    f"{self._address} is not an embedded switch; correct its `target`"
                ) from None
            raise ConnectionError(f"queues: {error.details()}") from error


def _settings(port: PortQueues) -> dict[str, Any]:
    framing = port.link.framing or Framing()
    return {
        "rate_bps": port.link.rate_bps,
        "overhead_bytes": framing.overhead_bytes,
        "min_frame_bytes": framing.least_bytes,
        "queues": [queue._asdict() for queue in port.queues],
    }


def _missing(links: Sequence[Link], ports: Container[int]) -> list[str]:
    return [
        f"the switch has no port {link.port}; start it with -i {link.port}@INTERFACE"
        for link in links
        if link.port not in ports
    ]
