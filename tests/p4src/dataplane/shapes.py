"""Every kind of frame that a switch must classify."""

import struct
from functools import partial

from scapy.layers.inet import ICMP, IP, TCP, UDP, IPOption_NOP, IPOption_Router_Alert, fragment
from scapy.layers.inet6 import (
    IPv6,
    IPv6ExtHdrFragment,
    IPv6ExtHdrHopByHop,
    IPv6ExtHdrSegmentRouting,
    fragment6,
)
from scapy.layers.l2 import ARP, Dot1AD, Dot1Q, Ether

ETHER = Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:03")
TAGGINGS = {
    "untagged": ETHER,
    "802.1Q": ETHER / Dot1Q(vlan=7, prio=5),
    "QinQ": ETHER / Dot1AD(vlan=100) / Dot1Q(vlan=7),
    "two 802.1Q": ETHER / Dot1Q(vlan=100) / Dot1Q(vlan=7),
}
OPTIONS = [IPOption_Router_Alert(), *[IPOption_NOP()] * 8]
LONGEST_BYTES = 1522
GTP_U = 2152

_BEFORE_TYPE = {name: bytes(tagging)[:-2] for name, tagging in TAGGINGS.items()}


def v4(tos, **fields):
    return IP(src="10.0.0.1", dst="10.0.0.3", tos=tos, **fields)


def v6(tos, fl=0xABCDE, **fields):
    return IPv6(src="fd00::1", dst="fd00::3", tc=tos, fl=fl, **fields)


def udp(port=1000, size=40):
    return UDP(sport=port, dport=2000) / bytes(n % 251 for n in range(size))


def gtp(teid, flags=0x30, kind=0xFF, size=40, **udp_fields):
    """By default, version 1 with a user's packet."""
    header = struct.pack("!BBHI", flags, kind, size, teid)
    return UDP(sport=GTP_U, dport=GTP_U, **udp_fields) / (header + bytes(size))


def ethernet(packet, tagging="untagged"):
    kind = {4: b"\x08\x00", 6: b"\x86\xdd"}[bytes(packet)[0] >> 4]
    return _BEFORE_TYPE[tagging] + kind + bytes(packet)


def pppoe(packet, tagging="untagged", protocol=None, length=None):
    payload = bytes(packet)
    protocol = protocol or {4: 0x21, 6: 0x57}[payload[0] >> 4]
    length = len(payload) + 2 if length is None else length
    header = struct.pack("!HBBHHH", 0x8864, 0x11, 0, 9, length, protocol)
    return _BEFORE_TYPE[tagging] + header + payload


def mpls(packet, tagging="untagged", labels=1):
    """The labels' own traffic class is 5, which is usual for EF."""
    stack = [(100 + n) << 12 | 5 << 9 | (n == labels - 1) << 8 | 64 for n in range(labels)]
    return _BEFORE_TYPE[tagging] + struct.pack(f"!H{labels}I", 0x8847, *stack) + bytes(packet)


# Each of these makes a frame of an IP packet.
PLAIN = {name: partial(ethernet, tagging=name) for name in TAGGINGS}
PPPOE = {f"PPPoE, {name}": partial(pppoe, tagging=name) for name in ("untagged", "802.1Q", "QinQ")}
MPLS = {
    f"MPLS {labels} deep, {name}": partial(mpls, tagging=name, labels=labels)
    for labels, name in ((1, "untagged"), (2, "untagged"), (3, "802.1Q"), (4, "QinQ"))
}
CARRIERS = PLAIN | PPPOE | MPLS

PACKETS = {
    "IPv4 UDP": lambda tos: [v4(tos) / udp()],
    "IPv4 TCP": lambda tos: [v4(tos) / TCP(sport=1, dport=2)],
    "IPv4 ICMP": lambda tos: [v4(tos) / ICMP()],
    "IPv4 full MTU": lambda tos: [v4(tos) / udp(size=size) for size in (1448, 1472)],
    "IPv4 options": lambda tos: [v4(tos, options=OPTIONS) / udp()],
    "IPv4 bad checksum": lambda tos: [v4(tos, chksum=0x1234) / udp()],
    "IPv4 fragments": lambda tos: fragment(v4(tos) / udp(size=900), 200),
    "IPv6 UDP": lambda tos: [v6(tos) / udp()],
    "IPv6 TCP": lambda tos: [v6(tos) / TCP(sport=1, dport=2)],
    "IPv6 extension": lambda tos: [v6(tos) / IPv6ExtHdrHopByHop() / udp()],
    "IPv6 fragments": lambda tos: fragment6(
        v6(tos) / IPv6ExtHdrFragment(id=1) / udp(size=900), 300
    ),
    "SRv6": lambda tos: [v6(tos) / IPv6ExtHdrSegmentRouting() / v4(0) / udp()],
    "GTP-U": lambda tos: [v4(tos) / gtp(0x01020304), v6(tos) / gtp(0xFFFFFFFF, flags=0x34)],
    "GTP without a user's packet": lambda tos: [
        v4(tos) / gtp(7, flags=0x32, kind=1),
        v4(tos) / gtp(7, flags=0x48),
        v6(tos) / gtp(7, len=15),
    ],
    "lying lengths": lambda tos: [
        *(v4(tos, len=length) / udp() for length in (0, 0xFFFF)),
        *(v6(tos, plen=length) / udp() for length in (0, 0xFFFF)),
        *(v4(tos) / gtp(7, len=length) for length in (0, 0xFFFF)),
    ],
}
# Under labels, these could be the start of an Ethernet frame, and are left alone.
UNSEEN_UNDER_LABELS = ("IPv4 options", "IPv6 extension", "IPv6 fragments")

_EF_PACKET = bytes(v4(185) / udp())
_ARP = ARP(hwsrc="02:00:00:00:00:01", psrc="10.0.0.1", pdst="10.0.0.3")
# Read as an IP header, each of these destinations would give EF and an ECT codepoint.
_PSEUDOWIRES = [
    bytes(Ether(dst=f"{start}:00:00:00:01", src=f"{vendor:02x}:00:00:00:00:02") / v4(185) / udp())
    for start in ("44:b9", "48:ba", "6b:90", "68:a0")
    for vendor in (0x00, 0x04, 0x2C, 0x3C)
]
NOT_IP = [
    ETHER / _ARP,
    TAGGINGS["802.1Q"] / _ARP,
    # These look like class D to a parser that ignores the type, or like the queue loop's frames.
    *(bytes(ETHER)[:12] + kind + _EF_PACKET for kind in (b"\x88\xb5", b"\x88\xb6")),
    # PPP's LCP, CHAP, IPCP, compressed datagrams and multilink, and PPPoE's discovery.
    *(pppoe(_EF_PACKET, protocol=own) for own in (0xC021, 0xC223, 0x8021, 0x00FD, 0x003D)),
    bytes(ETHER)[:12] + b"\x88\x63" + pppoe(_EF_PACKET)[14:],
    *(mpls(inner, labels=2) for inner in _PSEUDOWIRES),
    # A control word, and the associated channel's header.
    *(mpls(word + _PSEUDOWIRES[0], labels=2) for word in (b"\0\0\0\1", b"\x10\0\0\x21")),
    *(mpls(_EF_PACKET, labels=labels) for labels in (5, 6, 30)),
]


def frames(kind, tos):
    """That kind of packet in each carrier where the switch finds it."""
    carriers = PLAIN | PPPOE if kind in UNSEEN_UNDER_LABELS else CARRIERS
    packets = [bytes(packet) for packet in PACKETS[kind](tos)]
    carried = (carry(packet) for carry in carriers.values() for packet in packets)
    return [frame for frame in carried if len(frame) <= LONGEST_BYTES]
