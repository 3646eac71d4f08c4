"""The packet thread on real interfaces, through `rdswitch wire`."""

import json
import signal
import threading
import time
from unittest.mock import Mock

import pytest
from scapy.layers.inet import IP
from scapy.layers.l2 import Dot1AD, Dot1Q

from bench.rig import private_veths
from rdcommon import iproute
from rdswitch import live
from rdswitch.core import Stats
from tests.softswitch.wiring import ETHER, frozen, listening, udp, wire

pytestmark = pytest.mark.live


@pytest.fixture
def hosts():
    with private_veths(), listening("h0") as first, listening("h1") as second:
        yield first, second


def test_frames_cross_both_ways_once_and_in_order(hosts, tmp_path):
    frames = [udp(port, 60 + 29 * port) for port in range(51)]
    with wire(tmp_path) as switch:
        for source, sink in (hosts, hosts[::-1]):
            for data in frames:
                source.send(data)
            assert [sink.recv(2000) for _ in frames] == frames
    assert (switch.stats["frames"], switch.stats["lost_frames"]) == (2 * len(frames), 0)


@pytest.mark.parametrize("tags", [Dot1Q(vlan=0), Dot1AD(vlan=5, prio=3) / Dot1Q(vlan=6)])
def test_a_vlan_tag_that_the_kernel_strips_is_put_back(hosts, tmp_path, tags):
    data = bytes(ETHER / tags / IP(src="10.0.0.1", dst="10.0.0.2"))
    # Only an outgoing frame shows its tag to a socket.
    with wire(tmp_path), listening("w1") as tap:
        hosts[0].send(data)
        assert tap.recv(2000) == data


def test_a_delayed_flow_is_overtaken_and_nothing_comes_early(hosts, tmp_path):
    with wire(tmp_path, delay_s=0.02, flow_delays_s={"5001": 0.3}):
        start = time.monotonic()
        hosts[0].send(udp(5001))
        hosts[0].send(udp(5002))
        for port, delay_s in ((5002, 0.02), (5001, 0.32)):
            assert hosts[1].recv(2000) == udp(port)
            assert time.monotonic() - start >= delay_s


def test_a_stalled_switch_reports_late_and_lost_frames(hosts, tmp_path):
    data, count = udp(1), 6000
    with wire(tmp_path) as switch:
        with frozen(switch.process):
            for _ in range(count):
                hosts[0].send(data)
            time.sleep(0.02)
        assert hosts[1].recv(2000) == data
    stats = switch.stats
    assert stats["lost_frames"] == count - 4096
    assert f"w0 lost {count - 4096} frames (ring_overrun)" in switch.log()
    assert stats["late_frames"] > 0
    assert stats["max_late_s"] >= 0.02


def test_a_wire_works_again_after_its_interface_was_down(hosts, tmp_path):
    with wire(tmp_path):
        hosts[1].send(udp(0))
        assert hosts[0].recv(2000) == udp(0)
        iproute.batch("ip", ["link set w0 down", "link set w0 up"])
        hosts[1].send(udp(1))
        assert hosts[0].recv(2000) == udp(1)


def test_a_switch_that_is_stopped_as_it_says_ready_still_writes_its_totals(tmp_path, monkeypatch):
    """The packet thread has precedence, so it can be gone before the main thread runs again."""
    moved = threading.Event()
    core = Mock(run=lambda _: moved.set(), read_stats=lambda: Stats(7 * moved.is_set(), 0, 0))
    switch = live.LiveSwitch(core, {}, stats := tmp_path / "stats.json", None)
    before = set(threading.enumerate())

    def slow_print(*_, **__):
        for thread in set(threading.enumerate()) - before:
            thread.join()

    monkeypatch.setattr(live, "print", slow_print, raising=False)
    monkeypatch.setattr(signal, "signal", Mock())
    switch.run("ready")
    assert json.loads(stats.read_text())["frames"] == 7
