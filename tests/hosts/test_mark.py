import fcntl
import json
import os
import signal
import socket
import struct
import subprocess
import sys
from pathlib import Path

import pytest
from scapy.layers.inet import IP, TCP, UDP
from scapy.layers.inet6 import IPv6
from scapy.utils import checksum

from rdcommon.errors import UserError
from rdhost import cgroups, controls, listing, markers, marking
from tests.hosts.kit import RDHOST, carry, connection, namespace, sh
from tests.support.lab import eventually

pytestmark = pytest.mark.live

ETH_P_ALL = 3
SEND_EVERY_TOS = """
import socket, sys
for tos in range(256):
    for family, address in (2, "127.0.0.1"), (10, "::1"), (10, "::ffff:127.0.0.1"):
        with socket.socket(family, socket.SOCK_DGRAM) as sock:
            sock.setsockopt(socket.IPPROTO_IP, socket.IP_TOS, tos)
            if address == "::1":
                sock.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_TCLASS, tos)
            elif tos % 8 > 3:
                sock.setsockopt(socket.IPPROTO_IP, socket.IP_OPTIONS, bytes([1] * 4))
            sock.sendto(bytes([tos]), (address, 9))
sys.exit(7)
"""


@pytest.fixture(autouse=True)
def _own_namespace(monkeypatch):
    monkeypatch.delenv("SUDO_USER", raising=False)
    with namespace():
        yield


def tap(interface="lo"):
    sock = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
    sock.setsockopt(socket.SOL_SOCKET, 33, 1 << 24)  # SO_RCVBUFFORCE
    sock.bind((interface, ETH_P_ALL))
    return sock


def sent(sock, layer):
    """Each packet that has left, as its TOS byte and its transport header."""
    found = []
    with sock, pytest.raises(BlockingIOError):  # noqa: PT012
        while True:
            data, (_, _, kind, *_) = sock.recvfrom(256)
            is_ipv4 = data[0] >> 4 == 4
            protocol = data[9 if is_ipv4 else 6]
            if kind == socket.PACKET_OUTGOING and protocol == {TCP: 6, UDP: 17}[layer]:
                assert not is_ipv4 or checksum(data[: 4 * (data[0] & 15)]) == 0
                packet = IP(data) if is_ipv4 else IPv6(data)
                found.append((packet.tos if is_ipv4 else packet.tc, packet[layer]))
    return found


def is_untouched():
    return "clsact" not in sh("tc qdisc show") and not markers.attached()


def test_a_command_is_marked_whatever_its_tos_and_keeps_its_ecn_bits():
    capture = tap()
    result = subprocess.run([RDHOST, "mark", "--", sys.executable, "-c", SEND_EVERY_TOS])
    seen = [(tos, bytes(udp.payload)[0]) for tos, udp in sent(capture, UDP)]
    assert seen == [(45 << 2 | tos & 3, tos) for tos in range(256) for _ in range(3)]
    assert result.returncode == 7
    assert is_untouched()


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_only_the_command_is_marked_and_nothing_is_left_when_it_is_ended(ending):
    command = ["env", "SUDO_USER=nobody", RDHOST, "mark", "sh", "-c", "id -un; exec cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as running:
        assert running.stdout.readline() == b"nobody\n"
        (marker,) = markers.attached()
        capture = tap()
        with socket.socket(type=socket.SOCK_DGRAM) as bystander:
            bystander.sendto(b"", ("127.0.0.1", 9))
        assert [tos for tos, _ in sent(capture, UDP)] == [0]
        running.send_signal(ending)
        if ending == signal.SIGKILL:
            running.wait()
            subprocess.run([RDHOST, "unload", marker.name], check=True)
        else:
            assert running.wait() == 128 + ending
    assert is_untouched()
    assert not list(Path("/sys/fs/cgroup").rglob(f"rdhost-{marker.name}"))


def test_the_cgroup_of_a_command_that_was_killed_with_its_marker_is_removed():
    command = [RDHOST, "mark", "sh", "-c", "echo; exec cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as running:
        running.stdout.readline()
        (marker,) = markers.attached()
        markers.detach(marker)

        def remains():
            cgroups.remove_empty()
            return list(Path("/sys/fs/cgroup").rglob(f"rdhost-{marker.name}"))

        assert remains()
        running.kill()
    eventually(lambda: not remains())


def test_a_control_is_marked_in_both_families_with_ecn_and_others_are_not():
    Path("/proc/sys/net/ipv4/tcp_ecn").write_text("1")
    with controls.private("rd_vegas") as vegas:
        marking.by_control(vegas, "45", [])
        marking.by_control(vegas, "EF", [])
        for address in ("127.0.0.1", "::1", "::ffff:127.0.0.1"):
            for control, tos in ((vegas, 46 << 2 | 2), ("reno", 2)):
                capture = tap()
                with connection(control, address) as (sender, receiver):
                    carry(sender, receiver, 50_000)
                    port = sender.getsockname()[1]
                data = [
                    (t, tcp) for t, tcp in sent(capture, TCP) if tcp.sport == port and tcp.payload
                ]
                # A segment that is sent again is not ECN-capable.
                assert data[0][0] == tos
                assert {t >> 2 for t, _ in data} == {tos >> 2}
    shown = {"name": f"mark:{vegas}", "interfaces": ["lo"], "parameters": {"dscp": "EF"}}
    assert listing.collect()["markers"] == [shown]


def test_a_tunnel_without_an_ethernet_header_is_marked():
    with Path("/dev/net/tun").open("r+b", buffering=0) as tunnel, socket.socket() as sock:
        fcntl.ioctl(tunnel, 0x400454CA, struct.pack("16sH22x", b"tun0", 0x1001))  # TUNSETIFF
        Path("/proc/sys/net/ipv6/conf/tun0/disable_ipv6").write_text("1")
        sh("ip address add 10.0.0.1/24 dev tun0")
        sh("ip link set tun0 up")
        marking.by_control("reno", "45", ["tun0"])
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_CONGESTION, b"reno")
        sock.setblocking(False)
        sock.connect_ex(("10.0.0.2", 9))
        assert IP(os.read(tunnel.fileno(), 1500)).tos == 45 << 2


def test_the_qdisc_goes_with_the_last_marker_unless_someone_else_made_it():
    first, second = (markers.attach("mark", name=name) for name in "ab")
    markers.detach(first)
    assert markers.attached() == [second]
    markers.detach(second)
    assert is_untouched()
    sh("tc qdisc add dev lo clsact")
    markers.detach(markers.attach("mark"))
    assert "clsact" in sh("tc qdisc show")
    assert json.loads(sh("tc -json filter show dev lo egress")) == []


def test_a_marker_that_cannot_go_on_every_interface_goes_on_none():
    with pytest.raises(UserError, match="no interface 'missing'"):
        markers.attach("mark", ["lo", "missing"])
    assert is_untouched()
    sh("tc qdisc add dev lo ingress")
    with pytest.raises(UserError, match="lo has an ingress qdisc"):
        markers.attach("mark")
