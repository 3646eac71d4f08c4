"""Hosts work as on a real network, with nothing for the user to set up."""

import contextlib
import os
import random
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from rdlab.network.lab import Lab
from rdlab.topology import Topology
from tests.support.lab import TARGETS, pings

pytestmark = pytest.mark.live

MTU = 2000
FAMILIES = [socket.AF_INET, socket.AF_INET6]
CHAIN = {
    "hosts": ["a", "b"],
    "switches": ["s1", "s2", "s3"],
    "mtu": MTU,
    "links": [
        {"between": ["a", "s1"], "rate": "40Mbit", "delay": "3ms"},
        {"between": ["s1", "s2"], "rate": "20Mbit", "delay": "5ms"},
        ["s2", "s3"],
        ["s3", "b"],
    ],
}


@pytest.fixture(scope="module", params=TARGETS)
def lab(request):
    with Lab(Topology.model_validate(CHAIN), request.param) as lab:
        yield lab


@contextlib.contextmanager
def ends(lab, *arguments):
    sockets = []
    for host in "ab":
        with lab.inside(host):
            sockets.append(socket.socket(*arguments))
        sockets[-1].settimeout(10)
    with sockets[0] as sender, sockets[1] as receiver:
        yield sender, receiver


def bound(lab, receiver):
    host = lab.hosts["b"]
    receiver.bind((host.ip if receiver.family == socket.AF_INET else host.ip6, 0))
    return receiver.getsockname()


def test_a_switch_comes_before_the_programs_of_other_sessions(lab):
    pid = lab.switches["s1"].pid
    assert os.getsid(pid) == pid
    if (group := Path(f"/proc/{pid}/autogroup")).exists():
        assert group.read_text().split()[-1] == str(os.getpriority(os.PRIO_PROCESS, pid))


@pytest.mark.parametrize("version", ["-4", "-6"])
def test_hosts_find_each_other_with_empty_neighbour_caches(lab, version):
    for host in "ab":
        lab.run(host, "ip", "neighbour", "flush", "all")
    assert pings(lab, "a", "b", version)


@pytest.mark.parametrize("family", FAMILIES)
def test_bulk_tcp_arrives_whole(lab, family):
    payload = random.Random(1).randbytes(300_000)
    with ends(lab, family) as (sender, listener), ThreadPoolExecutor() as pool:
        address = bound(lab, listener)
        listener.listen()
        sender.connect(address)
        pool.submit(sender.sendall, payload)
        with listener.accept()[0] as connection, connection.makefile("rb") as stream:
            assert stream.read(len(payload)) == payload


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("size", [1, MTU - 48, 5 * MTU])
def test_udp_arrives_whole_also_in_fragments(lab, family, size):
    payload = random.Random(size).randbytes(size)
    with ends(lab, family, socket.SOCK_DGRAM) as (sender, receiver):
        sender.sendto(payload, bound(lab, receiver))
        assert receiver.recv(65536) == payload


def test_a_full_frame_passes_with_a_vlan_tag(lab):
    macs = bytes.fromhex((lab.hosts["b"].mac + lab.hosts["a"].mac).replace(":", ""))
    inner = bytes.fromhex("88b7") + random.Random(2).randbytes(MTU)
    with ends(lab, socket.AF_PACKET, socket.SOCK_RAW) as (sender, receiver):
        receiver.bind(("eth0", 3))
        sender.sendto(macs + bytes.fromhex("81000064") + inner, ("eth0", 0))
        # The receiving kernel takes the tag off.
        frame = next(frame for frame in iter(lambda: receiver.recv(65536), b"") if len(frame) > MTU)
    assert frame == macs + inner
