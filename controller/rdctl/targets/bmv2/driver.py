"""BMv2's queues: Linux HTB over two byte FIFOs, in the loop that `queue_loop` makes."""

from collections.abc import Iterator, Mapping, Sequence
lazy import asyncio

from rdcommon import iproute
from rdcommon.errors import UserError
from rdctl.model import Framing, Link, PerClass
from rdctl.targets.base import PortQueues, QueueDriver, Traits
from rdctl.targets.bmv2 import queue_loop

# HTB has no rate of zero.
LEAST_RATE_BPS = 800
# HTB keeps a class's tokens as time, and `class change` keeps its debt. So a class beside a
# guarantee gets the rate that repays a frame in this time, as far as the guarantee leaves it.
DEBT_S = 0.1
# Tokens kept for a timer that fires late.
TIMER_SLACK_S = 0.0005
MAX_QUANTUM_BYTES = 200_000
# tc takes limits and bursts of 32 bits.
MAX_BUFFER_BYTES = (1 << 32) - 1
MAX_RATE_BPS = 1e12
# With so many cells, a size table is exact up to the usual MTU, and rounds up beyond it.
SIZE_CELLS = 2048


class HtbQueues(QueueDriver):
    # BMv2 drops a frame for any queue but 0 unless it was started with more.
    traits = Traits(
        d_queue_id=0,
        counted_overhead_bytes=queue_loop.LOOP_HEADER_BYTES,
        egress_overhead_bytes=queue_loop.LOOP_HEADER_BYTES,
        drops_take_link_time=True,
        ports=range(queue_loop.FIRST_LOOP_PORT - 1),
        max_rate_bps=MAX_RATE_BPS,
        max_buffer_bytes=MAX_BUFFER_BYTES,
    )

    def __init__(self, switch_name: str, netns: str | None = None) -> None:
        self._switch_name = switch_name
        self._netns = netns
        self._ports: list[int] = []

    def entry_port(self, port: int, *, managed: bool) -> int:
        return queue_loop.loop_port(port) if managed else port

    async def check(self, links: Sequence[Link]) -> list[str]:
        mtus = {link.port: link.mtu_bytes for link in links}
        faults = await asyncio.to_thread(queue_loop.faults, self._switch_name, mtus, self._netns)
        return [
            f"port {port} has {fault}; run `rdctl bmv2 up` before starting BMv2"
            for port, fault in faults.items()
        ]

    async def open(self, links: Sequence[Link]) -> None:
        if missing := await self.check(links):
            raise UserError(missing[0])
        self._ports = [link.port for link in links]

    async def apply(self, ports: Sequence[PortQueues]) -> None:
        lines = [
            line
            for port in ports
            for line in _commands(queue_loop.far_end(self._switch_name, port.link.port), port)
        ]
        await asyncio.to_thread(iproute.batch, "tc", lines, netns=self._netns)

    async def tail_drops(self) -> Mapping[int, PerClass[int]]:
        return await self._drops(self._ports)

    async def close(self) -> None:
        self._ports = []

    async def _drops(self, ports: Sequence[int]) -> dict[int, PerClass[int]]:
        qdiscs = await asyncio.to_thread(queue_loop.qdiscs, self._netns)
        drops = {(qdisc["dev"], qdisc["handle"]): qdisc["drops"] for qdisc in qdiscs}
        found = {}
        for port in ports:
            device = queue_loop.far_end(self._switch_name, port)
            match [drops.get((device, fifo)) for fifo in queue_loop.FIFOS]:
                case [int(r), int(d)]:
                    found[port] = PerClass(r, d)
        return found


def size_table(link: Link, header_bytes: int = 0) -> str:
    """tc's words for a root qdisc that counts the link's framing, and not a header of its own."""
    overhead, least = link.framing or Framing()
    # tc refuses a table that has only an overhead of 0.
    words = f"stab linklayer ethernet overhead {overhead - header_bytes}"
    if least:
        words += (
            f" mpu {least} mtu {link.frame_bytes + queue_loop.EXTRA_MTU_BYTES} tsize {SIZE_CELLS}"
        )
    return words


def _commands(device: str, port: PortQueues) -> Iterator[str]:
    """HTB serves a class that is within its rate before any that borrows.

    Without guarantees the weights become rates, because a quantum is at least a frame, so uneven
    quanta would make D wait through long turns of R. With a guarantee the other class has next to
    no rate of its own, since a class within its rate ignores its parent's limit.
    """
    link, queues, discard_bps, _ = port
    sizes = size_table(link, queue_loop.LOOP_HEADER_BYTES)
    yield f"qdisc change dev {device} root handle 1: {sizes}"
    total_bps = link.rate_bps + discard_bps
    slack_bytes = int(link.rate_bps * TIMER_SLACK_S / 8) + 1
    ceiling = f"ceil {total_bps:.0f}bit cburst {slack_bytes}"
    yield (
        f"class change dev {device} parent 1: classid {queue_loop.ROOT_CLASS} htb "
        f"rate {total_bps:.0f}bit burst {slack_bytes} {ceiling} quantum {link.frame_bytes}"
    )
    guaranteed = any(queue.guaranteed_bps for queue in queues)
    spare_bps = total_bps - sum(queue.guaranteed_bps for queue in queues)
    token_bps = min(link.frame_bytes * 8 / DEBT_S, spare_bps)
    least_weight = min(queue.weight for queue in queues)
    for queue, leaf, fifo in zip(queues, queue_loop.CLASSES, queue_loop.FIFOS, strict=True):
        if guaranteed:
            rate_bps, burst_bytes = queue.guaranteed_bps or token_bps, max(queue.burst_bytes, 1)
            quantum = min(int(link.frame_bytes * queue.weight / least_weight), MAX_QUANTUM_BYTES)
        else:
            rate_bps, burst_bytes = total_bps * queue.weight, link.frame_bytes
            quantum = link.frame_bytes
        yield (
            f"class change dev {device} parent {queue_loop.ROOT_CLASS} classid {leaf} htb "
            f"rate {max(rate_bps, LEAST_RATE_BPS):.0f}bit burst {burst_bytes} {ceiling} "
            f"quantum {quantum}"
        )
        limit_bytes = min(queue.limit_bytes, MAX_BUFFER_BYTES)
        yield f"qdisc change dev {device} parent {leaf} handle {fifo} bfifo limit {limit_bytes}"
