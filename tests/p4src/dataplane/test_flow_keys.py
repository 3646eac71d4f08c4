"""What tells flows apart inside each encapsulation, on the virtual clock."""

import pytest
from scapy.layers.inet import TCP, fragment
from scapy.layers.inet6 import IPv6ExtHdrFragment, IPv6ExtHdrSegmentRouting, fragment6
from scapy.layers.l2 import GRE

from tests.p4src.dataplane.shapes import CARRIERS, MPLS, PPPOE, ethernet, gtp, mpls, udp, v4, v6
from tests.support.virtual import MS, SECOND, Rig, wire

EF = 46 << 2
FLOWS = range(20)


def srv6(label):
    return v6(EF, label) / IPv6ExtHdrSegmentRouting() / v4(0) / udp()


# Each gives a frame of flow n.
APART = {
    **{
        f"IPv4 ports in {name}": lambda n, carry=carry: carry(v4(EF) / udp(n))
        for name, carry in (PPPOE | MPLS).items()
    },
    **{
        f"IPv6 ports in {name}": lambda n, carry=carry: carry(v6(EF) / TCP(sport=n))
        for name, carry in (PPPOE | MPLS).items()
    },
    "SRv6": lambda n: ethernet(srv6(n)),
    "a label's upper bits": lambda n: ethernet(srv6(0xF0000 | n << 11)),
    "SRv6 under labels": lambda n: CARRIERS["MPLS 2 deep, untagged"](srv6(n << 8)),
    "GRE in IPv6 under labels": lambda n: mpls(v6(EF, n) / GRE() / v4(0) / udp()),
    "IPv4 in IPv6": lambda n: ethernet(v6(EF, n) / v4(0) / udp()),
    "IPv6 in IPv6": lambda n: ethernet(v6(EF, n) / v6(0) / udp()),
    "GRE in IPv6": lambda n: ethernet(v6(EF, n) / GRE() / v4(0) / udp()),
    "ESP in IPv6": lambda n: ethernet(v6(EF, n, nh=50) / bytes(60)),
    "GTP-U in IPv4": lambda n: ethernet(v4(EF) / gtp(n)),
    "GTP-U in IPv6": lambda n: ethernet(v6(EF) / gtp(n << 24)),
    "GTP-U with extensions": lambda n: ethernet(v4(EF) / gtp(n, flags=0x36), "QinQ"),
}
# Each gives frames that differ with n, but are all one flow.
TOGETHER = {
    "any carrier": lambda n: [carry(v4(EF, id=n) / udp()) for carry in CARRIERS.values()],
    "IPv4 fragments": lambda n: [
        carry(piece)
        for carry in CARRIERS.values()
        for piece in fragment(v4(EF, id=n) / udp(n, size=300), 100)
    ],
    "IPv6 fragments": lambda n: [
        carry(piece)
        for carry in PPPOE.values()
        for piece in fragment6(v6(EF) / IPv6ExtHdrFragment(id=n) / udp(n, size=300), 200)
    ],
    "GTP-U's fragments": lambda n: map(ethernet, fragment(v4(EF) / gtp(n, size=300), 100)),
    "a label beside ports": lambda n: [ethernet(v6(EF, n) / udp())],
    "GTP's echoes": lambda n: [ethernet(v4(EF) / gtp(n, flags=0x32, kind=1))],
    "another version of GTP": lambda n: [ethernet(v4(EF) / gtp(n, flags=0x48))],
    "GTP's prime": lambda n: [ethernet(v4(EF) / gtp(n, flags=0x20))],
    "padding that looks like GTP": lambda n: [ethernet(v4(EF) / gtp(n, len=8 + n % 8))],
}


def counted(frames):
    rig = Rig(wire(1e9))
    for n, frame in enumerate(frames):
        rig.send(MS + n * 100_000, frame)
    rig.run(400 * MS)
    return tuple(own.flows for own in rig.status.classes)


@pytest.mark.parametrize("kind", APART)
def test_twenty_flows_count_as_twenty(kind):
    assert counted([APART[kind](n) for n in FLOWS] * 2) == pytest.approx((0, 20), abs=0.1)


@pytest.mark.parametrize("kind", TOGETHER)
def test_one_flow_counts_as_one(kind):
    frames = [frame for n in range(8) for frame in TOGETHER[kind](n)]
    assert counted(frames) == pytest.approx((0, 1), abs=0.01)


@pytest.mark.parametrize(
    "kind",
    [
        "IPv4 ports in PPPoE, QinQ",
        "IPv6 ports in MPLS 4 deep, QinQ",
        "SRv6",
        "GTP-U in IPv4",
    ],
)
def test_a_flow_that_floods_costs_the_other_nineteen_nothing(kind):
    rig = Rig(wire(2e6, d_s=0.05))
    flood, *calls = (APART[kind](n) for n in FLOWS)
    flood = flood.ljust(1000, b"\0")
    rig.stream(flood, 4e6, 0, 4 * SECOND)
    sent = sum(
        rig.stream(call, 30e3, 2 * SECOND + n * MS, 4 * SECOND) for n, call in enumerate(calls)
    )
    left = [own.frame for own in rig.run(4400 * MS)]
    assert len(left) - left.count(flood) == sent
    assert rig.status.classes.D.drops.policed > 0
