"""BMv2's queue loop: a veth that queues what the switch sends, and hands it back.

The switch holds the near end. At the far end a clone of each frame goes into HTB and so out again.
Queueing the frame itself would keep it charged to BMv2's send socket, and a full R queue would
then block the one thread that also sends D.

This uses iproute2, since pyroute2 can express neither bfifo nor a size table.
"""

import hashlib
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


def loop_port(port: int) -> int:
    return FIRST_LOOP_PORT + port


def near_end(switch_name: str, port: int) -> str:
    """An interface's name has 15 characters, so it holds a hash of the switch's."""
    return f"rd{hashlib.sha256(switch_name.encode()).hexdigest()[:7]}p{port}"


def far_end(switch_name: str, port: int) -> str:
    return near_end(switch_name, port) + "q"


def create(switch_name: str, port: int, netns: str | None, mtu_bytes: int = 1500) -> str:
    """Make the loop unless it is whole already, and name the interface to give to BMv2."""
    near, far = near_end(switch_name, port), far_end(switch_name, port)
    if any(qdisc["dev"] == far and qdisc["kind"] == "ingress" for qdisc in qdiscs(netns)):
        return near
    remove(switch_name, port, netns)
    mtu = mtu_bytes + EXTRA_MTU_BYTES
    iproute.batch(
        "ip",
        [
            f"link add {near} mtu {mtu} type veth peer name {far} mtu {mtu}",
            # Without addresses, neither end sends frames of its own into the switch.
            *(f"link set {end} addrgenmode none arp off multicast off" for end in (near, far)),
            *(f"link set {end} up" for end in (near, far)),
        ],
        netns=netns,
    )
    # BMv2's libpcap cuts its ring into slots of the MTU. With offloads on it has just 32 slots.
    iproute.run("ethtool", "-K", near, "tso", "off", "gso", "off", "gro", "off", netns=netns)
    iproute.batch(
        "tc",
        [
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


def remove(switch_name: str, port: int, netns: str | None) -> None:
    near = near_end(switch_name, port)
    if any(link["ifname"] == near for link in iproute.show("ip", "link", netns=netns)):
        iproute.run("ip", "link", "del", near, netns=netns)


def qdiscs(netns: str | None) -> list[Any]:
    """Every queue in the namespace, with its statistics."""
    return iproute.show("tc", "-s", "qdisc", netns=netns)
