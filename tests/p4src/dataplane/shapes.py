"""Every kind of frame that a switch must classify."""

from scapy.layers.inet import ICMP, IP, TCP, UDP, IPOption_NOP, IPOption_Router_Alert, fragment
from scapy.layers.inet6 import IPv6, IPv6ExtHdrFragment, IPv6ExtHdrHopByHop, fragment6
from scapy.layers.l2 import ARP, Dot1AD, Dot1Q, Ether

ETHER = Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:03")
TAGGINGS = {
    "untagged": ETHER,
    "802.1Q": ETHER / Dot1Q(vlan=7, prio=5),
    "QinQ": ETHER / Dot1AD(vlan=100) / Dot1Q(vlan=7),
    "two 802.1Q": ETHER / Dot1Q(vlan=100) / Dot1Q(vlan=7),
}
OPTIONS = [IPOption_Router_Alert(), *[IPOption_NOP()] * 8]


def v4(tos, **fields):
    return IP(src="10.0.0.1", dst="10.0.0.3", tos=tos, **fields)


def v6(tos):
    return IPv6(src="fd00::1", dst="fd00::3", tc=tos, fl=0xABCDE)


def udp(port=1000, size=40):
    return UDP(sport=port, dport=2000) / bytes(n % 251 for n in range(size))


PACKETS = {
    "IPv4 UDP": lambda tos: [v4(tos) / udp()],
    "IPv4 TCP": lambda tos: [v4(tos) / TCP(sport=1, dport=2)],
    "IPv4 ICMP": lambda tos: [v4(tos) / ICMP()],
    "IPv4 full MTU": lambda tos: [v4(tos) / udp(size=1472)],
    "IPv4 options": lambda tos: [v4(tos, options=OPTIONS) / udp()],
    "IPv4 bad checksum": lambda tos: [v4(tos, chksum=0x1234) / udp()],
    "IPv4 fragments": lambda tos: fragment(v4(tos) / udp(size=900), 200),
    "IPv6 UDP": lambda tos: [v6(tos) / udp()],
    "IPv6 extension": lambda tos: [v6(tos) / IPv6ExtHdrHopByHop() / udp()],
    "IPv6 fragments": lambda tos: fragment6(
        v6(tos) / IPv6ExtHdrFragment(id=1) / udp(size=900), 300
    ),
}

NOT_IP = [
    ETHER / ARP(hwsrc="02:00:00:00:00:01", psrc="10.0.0.1", pdst="10.0.0.3"),
    TAGGINGS["802.1Q"] / ARP(hwsrc="02:00:00:00:00:01", psrc="10.0.0.1", pdst="10.0.0.3"),
    # These look like class D to a parser that ignores the type, or like the queue loop's frames.
    *(bytes(ETHER)[:12] + kind + bytes(v4(184) / udp()) for kind in (b"\x88\x47", b"\x88\xb6")),
]


def frames(kind, tos):
    return [
        bytes(tagging / packet) for tagging in TAGGINGS.values() for packet in PACKETS[kind](tos)
    ]
