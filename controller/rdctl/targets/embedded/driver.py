"""The embedded switch's queues, through the API that it serves beside P4Runtime."""

import json
from collections.abc import Container, Mapping, Sequence
from typing import Any

import grpc

from rdcommon.errors import UserError
from rdctl.model import Framing, Link, PerClass
from rdctl.pipeline.constants import BRIDGE_BYTES, P4
from rdctl.targets.base import PortQueues, QueueDriver, QueueSettings, Traits
from rdctl.targets.channel import open_channel
from rdctl.targets.ports import PortState, PortStates

TIMEOUT_S = 2.0
# Queues lie in the memory that all of the switch's links share.
MAX_BUFFER_BYTES = 1 << 30
MAX_RATE_BPS = 1e13


class EmbeddedQueues(QueueDriver):
    traits = Traits(
        egress_overhead_bytes=BRIDGE_BYTES,
        # The v1model program keeps the upper ports for BMv2's queue loops.
        ports=range(P4["LOOP_FIRST_PORT"] - 1),
        max_rate_bps=MAX_RATE_BPS,
        max_buffer_bytes=MAX_BUFFER_BYTES,
    )

    def __init__(self, address: str, credentials: grpc.ChannelCredentials | None = None) -> None:
        self._address = address
        self._credentials = credentials
        self._channel: grpc.aio.Channel | None = None
        self._states: PortStates = {}

    def port_states(self) -> PortStates:
        return self._states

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
        ports = {int(port): own for port, own in (await self._call("Get", {}))["ports"].items()}
        self._states = {
            port: PortState(
                port=port,
                interface=own["interface"],
                state=own["state"],
                lost_frames=own["lost_frames"],
            )
            for port, own in ports.items()
            if "interface" in own
        }
        return {port: own["queues"] for port, own in ports.items()}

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
        "queues": [*map(_queue, port.queues)],
    }


def _queue(queue: QueueSettings) -> dict[str, float]:
    """Some policies size a queue by d alone, whatever the buffer."""
    return queue._replace(limit_bytes=min(queue.limit_bytes, MAX_BUFFER_BYTES))._asdict()


def _missing(links: Sequence[Link], ports: Container[int]) -> list[str]:
    return [
        f"the switch has no port {link.port}; start it with -i {link.port}@INTERFACE"
        for link in links
        if link.port not in ports
    ]
