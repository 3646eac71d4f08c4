"""BMv2's queue loop: a veth that queues what the switch sends, and hands it back.

The switch holds the near end. At the far end a clone of each frame goes into HTB and so out again.
Queueing the frame itself would keep it charged to BMv2's send socket, and a full R queue would
then block the one thread that also sends D.

This uses iproute2, since pyroute2 can express neither bfifo nor a size table.
"""

import hashlib
from collections.abc import Collection, Mapping
from itertools import batched
from typing import Any

from rdcommon import iproute
from rdctl.pipeline.constants import BRIDGE_BYTES, P4

FIRST_LOOP_PORT = P4["LOOP_FIRST_PORT"]
LOOP_HEADER_BYTES = BRIDGE_BYTES + P4["sizeof(loop_h)"]
D_ETHERTYPE = P4["LOOP_TYPE_D"]

ROOT_CLASS = "1:1"
CLASSES = ("1:10", "1:20")
FIFOS = ("10:", "20:")
# Room for the loop's header and VLAN tags.
EXTRA_MTU_BYTES = 64
_INGRESS = "ffff:"
_HALF_BUILT = "a half-built queue loop"


def loop_port(port: int) -> int:
    return FIRST_LOOP_PORT + port


def near_end(switch_name: str, port: int) -> str:
    """An interface's name has 15 characters, so it holds a hash of the switch's."""
    return f"rd{hashlib.sha256(switch_name.encode()).hexdigest()[:7]}p{port}"


def far_end(switch_name: str, port: int) -> str:
    return near_end(switch_name, port) + "q"


def faults(switch_name: str, mtus: Mapping[int, int], netns: str | None) -> dict[int, str]:
    """What these ports have in place of a whole loop for packets of the given sizes."""
    interfaces = _interfaces(netns)
    queues = {(qdisc["dev"], qdisc["handle"]) for qdisc in qdiscs(netns)}
    found, fars = {}, {}
    for port, mtu_bytes in mtus.items():
        ends = near_end(switch_name, port), far_end(switch_name, port)
        if not all(end in interfaces for end in ends):
            found[port] = "no queue loop"
        elif not all("UP" in interfaces[end]["flags"] for end in ends):
            found[port] = "a queue loop that is down"
        elif any(interfaces[end]["mtu"] < mtu_bytes + EXTRA_MTU_BYTES for end in ends):
            found[port] = "a queue loop that was made for a smaller mtu"
        elif not queues >= {(ends[1], handle) for handle in (*FIFOS, _INGRESS)}:
            found[port] = _HALF_BUILT
        else:
            fars[port] = ends[1]
    filtered = _filtered(fars.values(), netns)
    return found | {port: _HALF_BUILT for port, far in fars.items() if far not in filtered}


def _filtered(devices: Collection[str], netns: str | None) -> set[str]:
    """Those that have both of a loop's filters."""
    lines = [f"filter show dev {far} {at}" for far in devices for at in ("parent 1:", "ingress")]
    # tc answers each command with one line, which some of its versions fill with faulty JSON.
    listed = iproute.run("tc", "-json", "-batch", "-", netns=netns, text="\n".join([*lines, ""]))
    pairs = batched(listed.splitlines(), 2, strict=True)
    return {
        far
        for far, (root, ingress) in zip(devices, pairs, strict=True)
        if CLASSES[1] in root and "mirred" in ingress
    }


def create(switch_name: str, port: int, netns: str | None, mtu_bytes: int = 1500) -> str:
    """Make the loop or mend it, and name the interface to give to BMv2.

    A loop's interfaces are kept, since a BMv2 that is running would not find new ones.
    """
    near, far = near_end(switch_name, port), far_end(switch_name, port)
    if not faults(switch_name, {port: mtu_bytes}, netns):
        return near
    mtu = mtu_bytes + EXTRA_MTU_BYTES
    iproute.batch(
        "ip",
        [
            *([] if near in _interfaces(netns) else [f"link add {near} type veth peer name {far}"]),
            # Without addresses, neither end sends frames of its own into the switch.
            *(f"link set {end} addrgenmode none arp off multicast off" for end in (near, far)),
            *(f"link set {end} mtu {mtu} up" for end in (near, far)),
        ],
        netns=netns,
    )
    handles = {qdisc["handle"] for qdisc in qdiscs(netns) if qdisc["dev"] == far}
    stale = [at for handle, at in (("1:", "root"), (_INGRESS, "ingress")) if handle in handles]
    # BMv2's libpcap cuts its ring into slots of the MTU. With offloads on it has just 32 slots.
    iproute.run("ethtool", "-K", near, "tso", "off", "gso", "off", "gro", "off", netns=netns)
    iproute.batch(
        "tc",
        [
            *(f"qdisc del dev {far} {at}" for at in stale),
            f"qdisc add dev {far} root handle 1: stab overhead -{LOOP_HEADER_BYTES} htb default 10",
            f"class add dev {far} parent 1: classid {ROOT_CLASS} htb rate 1gbit quantum 1514",
            *(
                line
                for leaf, fifo in zip(CLASSES, FIFOS, strict=True)
                for line in (
                    f"class add dev {far} parent {ROOT_CLASS} classid {leaf} htb "
                    "rate 500mbit quantum 1514",
                    f"qdisc add dev {far} parent {leaf} handle {fifo} bfifo limit 100000",
                )
            ),
            f"filter add dev {far} parent 1: protocol {D_ETHERTYPE:#x} u32 match u32 0 0 "
            f"flowid {CLASSES[1]}",
            f"qdisc add dev {far} ingress",
            f"filter add dev {far} ingress protocol all u32 match u32 0 0 "
            f"action mirred egress mirror dev {far} drop",
        ],
        netns=netns,
    )
    return near


def remove(switch_name: str, netns: str | None) -> None:
    """Remove all the switch's loops, even those of ports that are no longer links."""
    ours = {near_end(switch_name, port) for port in range(FIRST_LOOP_PORT)}
    iproute.batch("ip", (f"link del {n}" for n in _interfaces(netns) if n in ours), netns=netns)


def _interfaces(netns: str | None) -> dict[str, Any]:
    return {link["ifname"]: link for link in iproute.show("ip", "link", netns=netns)}


def qdiscs(netns: str | None) -> list[Any]:
    """Every queue in the namespace, with its statistics."""
    return iproute.show("tc", "-s", "qdisc", netns=netns)
