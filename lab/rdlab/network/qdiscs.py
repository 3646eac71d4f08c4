"""The tc commands of a lab: Linux's qdiscs, access links, redirects, pacing and ECT(1)."""

from collections.abc import Iterable, Iterator

from rdcommon import iproute
from rdctl.config.framing import format_framing
from rdctl.model import Link as Queue
from rdctl.targets.bmv2.driver import TIMER_SLACK_S, size_table
from rdlab import virtual
from rdlab.peers import PEERS

# Timers on the virtual clock are exact. This much slack only lets several share an interrupt.
VIRTUAL_SLACK_S = 2e-6


def peer(outlet: str, queue: Queue) -> Iterator[str]:
    """Commands that make an interface send at the link's rate, through the link's peer."""
    settings, rate = PEERS[queue.policy], f"{queue.rate_bps:.0f}bit"
    qdisc = f"{queue.policy} {settings.options}"
    if settings.shapes:
        framing = format_framing(queue.framing) if queue.framing else ""
        yield f"qdisc add dev {outlet} root {qdisc} bandwidth {rate} {framing}"
    else:
        slack_s = 2 * VIRTUAL_SLACK_S if virtual.in_guest() else TIMER_SLACK_S
        burst = int(queue.rate_bps * slack_s / 8) + 1
        yield f"qdisc add dev {outlet} root handle 1: {size_table(queue)} htb default 1"
        yield (
            f"class add dev {outlet} parent 1: classid 1:1 htb rate {rate} "
            f"burst {burst} cburst {burst} quantum {queue.frame_bytes}"
        )
        yield f"qdisc add dev {outlet} parent 1:1 {qdisc}"


def access(interface: str, rate_bps: float, ports: Iterable[int]) -> Iterator[str]:
    """Commands that give what is sent to each of these ports a link of its own.

    Anything else, such as an acknowledgement, is sent at once. The bucket has next to no depth,
    since the link is there to spread out bursts.
    """
    yield f"qdisc add dev {interface} root handle 1: htb"
    burst = int(rate_bps * 2 * VIRTUAL_SLACK_S / 8) + 1
    # For each IP version, a hash table over the low byte of the destination port.
    tables = [
        (f"filter add dev {interface} parent 1: protocol {protocol} prio {table}", table, offset)
        for protocol, table, offset in (("ip", 4, 20), ("ipv6", 6, 40))
    ]
    for start, table, offset in tables:
        yield f"{start} handle {table}: u32 divisor 256"
        yield f"{start} u32 match u32 0 0 hashkey mask 0xff at {offset} link {table}:"
    for port in ports:
        yield (
            f"class add dev {interface} parent 1: classid 1:{port:x} htb rate {rate_bps:.0f}bit "
            f"burst {burst} cburst {burst} quantum 1514"
        )
        for start, table, offset in tables:
            yield (
                f"{start} u32 ht {table}:{port & 0xFF:x}: "
                f"match u16 {port} 0xffff at {offset + 2} flowid 1:{port:x}"
            )


def peer_drops(namespace: str) -> int:
    """The number of packets that Linux's qdiscs on managed links have dropped so far."""
    queues = iproute.show("tc", "-s", "qdisc", netns=namespace)
    return sum(int(queue["drops"]) for queue in queues if queue["kind"] in PEERS)


def redirect(inlet: str, outlet: str) -> Iterator[str]:
    yield f"qdisc add dev {inlet} ingress"
    yield (
        f"filter add dev {inlet} ingress protocol all u32 match u32 0 0 "
        f"action mirred egress redirect dev {outlet}"
    )


def timed(interface: str) -> str:
    """A command that makes the interface send each frame at the time that its socket gave it.

    With all frames in one flow and no limit, fq does nothing else.
    """
    return (
        f"qdisc add dev {interface} root fq limit 10000000 flow_limit 10000000 orphan_mask 0 "
        f"timer_slack {VIRTUAL_SLACK_S * 1e9:.0f}ns"
    )


def ect1(interface: str, ports: Iterable[range]) -> Iterator[str]:
    """Commands that turn ECT(0) into ECT(1) in TCP sent to these ports.

    Linux's scalable congestion control, DCTCP, can only send ECT(0).
    """
    yield f"qdisc add dev {interface} clsact"
    start = f"filter add dev {interface} egress protocol"
    for port, mask in (block for span in ports for block in _blocks(span)):
        yield (
            f"{start} ip prio 4 u32 match ip protocol 6 0xff match u8 2 3 at 1 "
            f"match ip dport {port} {mask:#x} "
            "action pedit munge offset 1 u8 set 1 retain 3 pipe action csum iph"
        )
        yield (
            f"{start} ipv6 prio 6 u32 match ip6 protocol 6 0xff match u8 0x20 0x30 at 1 "
            f"match ip6 dport {port} {mask:#x} action pedit munge offset 1 u8 set 0x10 retain 0x30"
        )


def _blocks(ports: range) -> Iterator[tuple[int, int]]:
    """The fewest values and masks that cover the ports."""
    first = ports.start
    while first < ports.stop:
        size = min(first & -first, 1 << (ports.stop - first).bit_length() - 1)
        yield first, 0x10000 - size
        first += size
