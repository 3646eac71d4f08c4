"""Ports follow their interfaces, and the switch and the controller both say how they are."""

import fcntl
import os
import struct
import subprocess
from contextlib import suppress
from ctypes import c_uint32
from pathlib import Path
from unittest.mock import Mock

import pytest

from bench.rig import private_veths
from rdcommon import iproute
from rdswitch.ports import Port
from rdswitch.settings import WireEnd
from tests.controller.conftest import site  # noqa: F401
from tests.controller.rig import CONFIG, free_address, scrape
from tests.softswitch.kit import RDSWITCH, running
from tests.softswitch.wiring import frozen, listening, udp, wire
from tests.support.lab import eventually
from tests.support.namespaces import OWN, Namespace

pytestmark = pytest.mark.live


def ip(*lines):
    iproute.batch("ip", lines)


def make_pair(up="h1 w1"):
    ip("link add h1 type veth peer name w1", *(f"link set {n}1 addrgenmode none" for n in "hw"))
    ip(*(f"link set {name} up" for name in up.split()))


@pytest.fixture(autouse=True)
def _veths():
    with private_veths():
        yield


def crosses_both_ways():
    with listening("h0") as first, listening("h1") as second:
        for source, sink in ((first, second), (second, first)):
            sink.settimeout(0.05)
            source.send(udp(1))
            with suppress(TimeoutError):
                while sink.recv(2000) != udp(1):
                    pass
                continue
            return False
    return True


@pytest.mark.parametrize(
    ("fault", "news", "mend"),
    [
        ("link del w1", "does not exist", make_pair),
        ("link set w1 down", "is down", lambda: ip("link set w1 up")),
        ("link set h1 down", "has no carrier", lambda: ip("link set h1 up")),
        (
            "link set w1 down\nlink set w1 name other",
            "does not exist",
            lambda: ip("link set other name w1", "link set w1 up"),
        ),
    ],
    ids=["deleted", "down", "no carrier", "renamed"],
)
def test_a_port_says_what_is_wrong_and_recovers_each_time(tmp_path, fault, news, mend):
    with wire(tmp_path) as switch:
        for _ in range(2):
            ip(fault)
            eventually(lambda: f"port 1: w1 {news}" in switch.log().rpartition("w1 is up")[2])
            mend()
            eventually(crosses_both_ways)
            eventually(lambda: switch.log().endswith("w1 is up\n"))
        # A heading, and the namespace's packet sockets: none is left over from an old interface.
        sockets = Path("/proc/thread-self/net/packet")
        eventually(lambda: len(sockets.read_text().splitlines()) == 1 + 2)


def test_a_port_follows_an_interface_that_left_and_came_back_unseen(tmp_path):
    with wire(tmp_path) as switch:
        with frozen(switch.process), Namespace() as away, open(OWN) as home:  # noqa: PTH123
            ip(f"link set w1 netns {away.path}")
            with away.inside():
                ip(f"link set w1 netns /proc/{os.getpid()}/fd/{home.fileno()}")
            ip("link set w1 up")
        eventually(crosses_both_ways)


def test_frames_may_grow_with_the_mtu_and_those_beyond_it_are_counted(tmp_path):
    with wire(tmp_path) as switch, listening("h0") as source, listening("h1") as sink:
        ip("link set h0 mtu 9000", "link set w0 mtu 9000")
        for size in (9014, 1515, 1514):
            source.send(udp(1, size))
        assert sink.recv(10_000) == udp(1, 1514)
        ip("link set h1 mtu 9000", "link set w1 mtu 9000")
        source.send(udp(1, 9014))
        assert sink.recv(10_000) == udp(1, 9014)
    assert "w1 lost 2 frames (oversize)" in switch.log()


def test_frames_that_a_qdisc_refuses_are_counted(tmp_path):
    iproute.batch("tc", ["qdisc add dev w1 root pfifo limit 0"])
    with wire(tmp_path) as switch, listening("h0") as source:
        source.send(udp(1))
        eventually(lambda: "w1 lost 1 frame (send_failed)" in switch.log())


def test_without_the_right_to_open_interfaces_it_does_not_wait_for_them():
    words = ["setpriv", "--bounding-set=-net_raw", *RDSWITCH, "run", "-i", "1@later0"]
    done = subprocess.run(words, capture_output=True, text=True, timeout=60)
    assert (done.returncode, "needs root or CAP_NET_RAW" in done.stderr) == (1, True)


def test_lro_is_turned_off_and_other_features_stay(monkeypatch):
    """No virtual interface has LRO, so this answers for one that has."""
    features, lro, ioctl = [0x8180], 0x8000, fcntl.ioctl

    def with_lro(descriptor, request, ifreq):
        if request != 0x8946:
            return ioctl(descriptor, request, ifreq)
        value = (c_uint32 * 2).from_address(struct.unpack_from("P", ifreq, 16)[0])
        if value[0] == 0x26:
            features.append(value[1])
        value[1] = features[-1]
        return ifreq

    monkeypatch.setattr(fcntl, "ioctl", with_lro)
    for _ in range(2):
        Port(Mock(), 1, WireEnd(interface="w0"), 1 << 20, timed=False, bring_up=False)
    assert features == [0x8180, 0x8180 - lro]


def test_the_controller_reports_a_port_that_is_missing_then_down_then_well(site):  # noqa: F811
    ip("link del w1")
    metrics = free_address()
    site.config.write_text(CONFIG.replace("metrics: off", f"metrics: {metrics}"))

    def check():
        done = site.rdctl("check", "--connect", site.config)
        return done.returncode, done.stdout

    with running("run", "--up", "-i", "1@w0", "-i", "2@w1", "-i", "3@spare"):
        daemon = site.start()
        daemon.reach("primary")
        daemon.says("s1:2: w1 does not exist")
        with listening("h0") as source:
            source.send(udp(1))
        eventually(
            lambda: scrape(metrics)["ratedelay_port_lost_frames_total", "port_down", "2", "s1"]
        )
        assert scrape(metrics)["ratedelay_port_up", "w1", "2", "s1"] == 0
        shown = site.rdctl("show").stdout
        assert "s1:2: w1 does not exist\ns1:2: w1 has lost frames: port_down 1\n" in shown
        status, said = check()
        assert (status, "s1: port 2: w1 does not exist" in said) == (1, True)

        make_pair(up="h1")
        daemon.says("s1:2: w1 is up")
        eventually(crosses_both_ways)
        assert scrape(metrics)["ratedelay_port_up", "w1", "2", "s1"] == 1
        status, said = check()
        assert (status, "s1: warning: port 3: spare does not exist" in said) == (0, True)

        # It is brought up when it appears, but not against an operator.
        ip("link set w1 down")
        daemon.says("s1:2: w1 is down")
        site.edit("[[1, 2]]", "[[1, 2], [3, 4]]")
        status, said = check()
        assert status == 1
        assert "s1: port 2: w1 is down" in said
        assert "`forwarding` uses port 4, which the switch does not have" in said
