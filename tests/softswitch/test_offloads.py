"""The switch sees the frames that a wire would carry, whatever offloads are on."""

import fcntl
import platform
import random
import socket
import struct
import subprocess
import threading
from contextlib import ExitStack, contextmanager, suppress
from types import SimpleNamespace

import pytest
from scapy.contrib.mpls import MPLS
from scapy.layers.inet import IP, TCP, UDP, IPOption_NOP
from scapy.layers.inet6 import (
    IPv6,
    IPv6ExtHdrDestOpt,
    IPv6ExtHdrHopByHop,
    IPv6ExtHdrSegmentRouting,
    Jumbo,
)
from scapy.layers.l2 import GRE, Dot1AD, Dot1Q
from scapy.layers.ppp import PPP, PPPoE
from scapy.layers.sctp import SCTP, SCTPChunkData
from scapy.layers.vxlan import VXLAN

from bench.rig import private_veths
from rdcommon import iproute
from tests.softswitch.wiring import ETHER, frozen, listening, udp, wire
from tests.support.lab import eventually
from tests.support.namespaces import Namespace

pytestmark = pytest.mark.live
KERNEL = tuple(map(int, platform.release().split(".")[:2]))
udp_gso = pytest.mark.skipif(KERNEL < (6, 2), reason="Linux describes UDP aggregates from 6.2")

TCP4, UDP_FRAGMENTS, TCP6, UDP_SEGMENTS, CLASSIC_ECN = 1, 3, 4, 5, 0x80
DATA = random.Random(0).randbytes(1 << 20)


def v4(index, **fields):
    return IP(src="10.0.0.1", dst="10.0.0.2", tos=0xBA, id=(0xFFFE + index) & 0xFFFF, **fields)


V6 = IPv6(src="fd00::1", dst="fd00::2", tc=0xBA, fl=5)
ROUTE = IPv6ExtHdrSegmentRouting(addresses=["fd00::9", "fd00::2"], segleft=1)
# The headers before TCP or UDP in the segment with this index.
SHAPES = {
    "ipv4": lambda i: ETHER / v4(i),
    "options": lambda i: ETHER / v4(i, options=[IPOption_NOP()] * 8),
    "ipv6": lambda i: ETHER / V6,
    "extensions": lambda i: ETHER / V6 / IPv6ExtHdrHopByHop() / ROUTE / IPv6ExtHdrDestOpt(),
    "vlan": lambda i: ETHER / Dot1Q(vlan=5, prio=6) / v4(i),
    "qinq": lambda i: ETHER / Dot1AD(vlan=5) / Dot1Q(vlan=6) / V6,
    "pppoe": lambda i: ETHER / Dot1Q() / PPPoE(sessionid=1) / PPP(b"\0\x21") / v4(i),
    "mpls": lambda i: ETHER / MPLS(label=20, s=0) / MPLS(label=21) / v4(i),
    "ipip": lambda i: ETHER / v4(i) / v4(i + 7),
    "6in4": lambda i: ETHER / v4(i) / V6,
    "gre": lambda i: ETHER / v4(i) / GRE(chksum_present=1, key_present=1, key=9) / v4(i),
    "vxlan": lambda i: ETHER / v4(i) / UDP(chksum=0) / VXLAN() / ETHER / V6,
    "vxlan6": lambda i: ETHER / V6 / UDP() / VXLAN() / ETHER / Dot1Q() / v4(i),
}


def offload(start=None, offset=16, kind=0, segment_bytes=0):
    return struct.pack("<BBHHHH", start is not None, kind, 0, segment_bytes, start or 0, offset)


@contextmanager
def tapped(folder):
    """A wire from a tap, into which a test can write what a virtual machine or a driver would."""
    with private_veths(), open("/dev/net/tun", "r+b", buffering=0) as tap:  # noqa: PTH123
        # TUNSETIFF, with IFF_TAP | IFF_NO_PI | IFF_VNET_HDR.
        fcntl.ioctl(tap, 0x400454CA, struct.pack("16sH22x", b"tap", 0x5002))
        iproute.batch("ip", ["link set tap addrgenmode none", "link set tap up"])
        # Only an outgoing frame shows its tag to a socket.
        with listening("w1") as out, wire(folder, "tap") as switch:
            yield SimpleNamespace(write=tap.write, out=out, switch=switch)


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with tapped(tmp_path_factory.mktemp("tap")) as rig:
        yield rig


def crossing(rig, written):
    """All that leaves for it."""
    rig.write(written)
    rig.write(offload() + udp(9))
    return list(iter(lambda: rig.out.recv(2000), udp(9)))


def tcp_segments(shape, size, step, later_flags="AE"):
    return [
        bytes(
            SHAPES[shape](index)
            / TCP(
                seq=(2**32 - 2000 + at) % 2**32,
                flags=("AEC" if at == 0 else later_flags) + "FP" * (at + step >= size),
                options=[("Timestamp", (1, 2))],
            )
            / DATA[at : min(at + step, size)]
        )
        for index, at in enumerate(range(0, size, step))
    ]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("size", "step"), [(20_000, 1300), (999, 333), (501, 500)])
def test_a_tcp_aggregate_leaves_as_the_segments_that_it_stands_for(shared, shape, size, step):
    [whole] = tcp_segments(shape, size, size)
    header = offload(len(whole) - size - 32, 16, TCP4 | CLASSIC_ECN, step)
    assert crossing(shared, header + whole) == tcp_segments(shape, size, step)


@udp_gso
@pytest.mark.parametrize("shape", SHAPES)
def test_a_udp_aggregate_leaves_as_its_datagrams(shared, shape):
    def datagram(index, start, end):
        return bytes(SHAPES[shape](index) / UDP(sport=1, dport=2) / DATA[start:end])

    whole = datagram(0, 0, 5000)
    expected = [datagram(i, 1201 * i, min(1201 * (i + 1), 5000)) for i in range(5)]
    assert crossing(shared, offload(len(whole) - 5008, 6, UDP_SEGMENTS, 1201) + whole) == expected


@pytest.mark.parametrize(("shape", "kind"), [("ipv4", TCP4), ("ipv6", TCP6)])
def test_an_aggregate_needs_no_offsets_and_keeps_accurate_ecn(shared, shape, kind):
    [whole] = tcp_segments(shape, 4000, 4000)
    left = crossing(shared, offload(None, 0, kind, 1000) + whole)
    assert left == tcp_segments(shape, 4000, 1000, later_flags="AEC")


@pytest.mark.parametrize("shape", ["ipv4", "ipv6"])
def test_an_aggregate_may_be_longer_than_its_length_field_can_say(shared, shape):
    option = IPv6ExtHdrHopByHop(nh=6, options=[Jumbo(jumboplen=70_040)])
    jumbo = IPv6(**V6.fields, plen=0) / option
    network = bytes(ETHER / (jumbo if shape == "ipv6" else v4(0, len=0, proto=6)))
    transport = tcp_segments(shape, 1, 1)[0][-33:-1]
    header = offload(len(network), 16, TCP4 | CLASSIC_ECN, 1400)
    left = crossing(shared, header + network + transport + DATA[:70_000])
    assert left == tcp_segments(shape, 70_000, 1400)


@pytest.mark.parametrize("shape", ["ipv4", "qinq", "vxlan"])
@pytest.mark.parametrize(("protocol", "offset"), [(TCP, 16), (UDP, 6)])
def test_a_checksum_that_the_sender_left_is_finished(shared, shape, protocol, offset):
    for size in (0, 1, 2, 3, 1001):
        whole = bytes(SHAPES[shape](0) / protocol(sport=1, dport=2) / DATA[:size])
        start = len(whole) - size - len(protocol())
        # What the field must hold for the right checksum to come out: the pseudo-header's sum.
        seed = -int.from_bytes(whole[start:] + bytes(size % 2)) % 0xFFFF
        left = whole[: start + offset] + seed.to_bytes(2) + whole[start + offset + 2 :]
        assert crossing(shared, offload(start, offset) + left) == [whole]


def test_sctp_gets_its_crc_and_a_wrong_checksum_from_the_wire_stays_wrong(shared):
    def sctp(**fields):
        return bytes(ETHER / v4(0) / SCTP(**fields) / SCTPChunkData(data=DATA[:100]))

    assert crossing(shared, offload(34, 8) + sctp(chksum=0)) == [sctp()]
    wrong = bytes(ETHER / v4(0, chksum=1) / TCP(chksum=2))
    assert crossing(shared, offload() + wrong) == [wrong]


def test_an_aggregate_with_broken_headers_is_split_or_counted_and_harms_no_other(tmp_path):
    rng, lost = random.Random(0), 0
    wholes = [tcp_segments(shape, 2500, 2500)[0] for shape in SHAPES]
    with tapped(tmp_path) as rig:
        for whole in wholes * 30:
            start = len(whole) - 2532
            broken = bytearray(whole[: rng.choice([len(whole), start + rng.randrange(20, 900)])])
            for _ in range(rng.randrange(4)):
                broken[rng.randrange(12, start + 14)] = rng.choice([0, 0x4F, 0x60, 0xFF])
            header = offload(start + rng.choice([0, 0, 0, -4, 2]), 16, TCP4, 700)
            # The tap refuses some by itself.
            with suppress(OSError):
                lost += not crossing(rig, header + broken)
        assert crossing(rig, offload() + udp(1)) == [udp(1)]
    assert 0 < rig.switch.stats["lost_frames"] == lost
    assert "(bad_offload)" in rig.switch.log()


def test_a_port_works_again_after_an_aggregate_that_the_kernel_cannot_describe(tmp_path):
    with tapped(tmp_path) as rig:
        rig.write(offload(34, 6, UDP_FRAGMENTS, 1000) + bytes(ETHER / v4(0) / UDP() / DATA[:3000]))
        rig.out.settimeout(0.02)

        def crosses():
            rig.write(offload() + udp(1))
            with suppress(TimeoutError):
                return rig.out.recv(2000) == udp(1)

        eventually(crosses)
    assert rig.switch.stats["lost_frames"] >= 1


def test_aggregates_keep_their_place_among_frames_when_their_queue_overflows(tmp_path):
    [whole] = tcp_segments("ipv4", 60_000, 60_000)
    with tapped(tmp_path) as rig:
        with frozen(rig.switch.process):
            for number in range(400):
                rig.write(offload(34, 16, TCP4, 1400) + whole)
                rig.write(offload() + udp(10 + number))
                if number == 0:
                    # The socket now has an error to report before any frame.
                    iproute.batch("ip", ["link set tap down", "link set tap up"])
        counts = [
            len(list(iter(lambda: rig.out.recv(2000), last))) for last in map(udp, range(10, 410))
        ]
    passed = counts.count(43)
    assert counts == [43] * passed + [0] * (400 - passed)
    assert 0 < passed == 400 - rig.switch.stats["lost_frames"] < 400


@contextmanager
def real_hosts(folder, ethtool):
    """Two hosts with Linux's defaults, and a VXLAN between them, on either side of a wire."""
    with ExitStack() as stack:
        stack.enter_context(private_veths())
        hosts = [stack.enter_context(Namespace()) for _ in "01"]
        for side, host in enumerate(hosts):
            iproute.batch("ip", [f"link set h{side} netns {host.path}"])
            with host.inside():
                lines = [
                    f"link set h{side} up",
                    f"address add 10.0.0.{side + 1}/24 dev h{side}",
                    f"address add fd00::{side + 1}/64 dev h{side} nodad",
                    f"link add vx up type vxlan id 1 dstport 4789 remote 10.0.0.{2 - side} udpcsum",
                    f"address add 10.1.0.{side + 1}/24 dev vx",
                ]
                iproute.batch("ip", [*lines, "link set vx mtu 1450"])
        if ethtool:
            iproute.run("ethtool", "-K", "w0", *ethtool.split())
            # veth merges only what its peer did not send as an aggregate.
            with hosts[0].inside():
                iproute.run("ethtool", "-K", "h0", "tso", "off", "tx-udp-segmentation", "off")
        # A veth trusts the checksums of its peer, unless it is told not to.
        with hosts[1].inside():
            iproute.run("ethtool", "-K", "h1", "rx", "off")
        with wire(folder) as switch:
            yield hosts
        assert switch.stats["lost_frames"] == 0


def family(address):
    return socket.AF_INET6 if ":" in address else socket.AF_INET


def checksum_errors(host):
    with host.inside():
        command = ["nstat", "-asz", "TcpInCsumErrors", "UdpInCsumErrors", "IpInHdrErrors"]
        lines = subprocess.check_output(command, text=True).splitlines()[1:]
    return [int(line.split()[1]) for line in lines]


@pytest.mark.parametrize("ethtool", ["", "gro on"], ids=["defaults", "gro"])
def test_tcp_between_real_hosts_arrives_whole(tmp_path, ethtool):
    with real_hosts(tmp_path, ethtool) as (near, far):
        for address in ("10.0.0.2", "fd00::2", "10.1.0.2"):
            with far.inside():
                server = socket.create_server((address, 5000), family=family(address))
            with near.inside():
                client = socket.create_connection((address, 5000), timeout=20)
            with server, client, server.accept()[0] as peer, peer.makefile("rb") as stream:
                peer.settimeout(20)
                sender = threading.Thread(target=client.sendall, args=(DATA,))
                sender.start()
                assert stream.read(len(DATA)) == DATA
                sender.join()
        assert checksum_errors(far) == [0, 0, 0]


@udp_gso
@pytest.mark.parametrize(
    "ethtool", ["", "gro on rx-udp-gro-forwarding on", "gro on rx-gro-list on"]
)
def test_udp_that_a_real_host_sends_in_batches_arrives_as_datagrams(tmp_path, ethtool):
    with real_hosts(tmp_path, ethtool) as (near, far):
        for address in ("10.0.0.2", "fd00::2", "10.1.0.2"):
            with far.inside():
                server = socket.socket(family(address), socket.SOCK_DGRAM)
            with near.inside():
                client = socket.socket(family(address), socket.SOCK_DGRAM)
            with server, client:
                server.bind((address, 5000))
                server.settimeout(10)
                client.setsockopt(socket.SOL_UDP, 103, 1200)  # UDP_SEGMENT
                client.sendto(DATA[:30_000], (address, 5000))
                received = [server.recv(65536) for _ in range(25)]
            assert received == [DATA[at : at + 1200] for at in range(0, 30_000, 1200)]
