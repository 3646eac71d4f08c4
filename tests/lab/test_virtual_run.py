"""What the lab measures on the virtual clock, where nothing disturbs it."""

import pytest

from rdlab.network.lab import Lab
from rdlab.peers import PEERS
from rdlab.topology import Topology
from rdlab.virtual import guest, kernel
from tests.lab.test_hosts import CHAIN
from tests.support.lab import TARGETS
from tests.support.runs import quantile, virtual_runs

# BMv2 takes minutes over some of these on a busy machine.
pytestmark = [pytest.mark.virtual, pytest.mark.timeout(900)]

FULL_QUEUE = """\
topology: dumbbell
policies: [droptail]
duration: 1.6s
warmup: 0.6s
buffer: 50ms
reverse_rate: 5Mbit
traffic:
  forward: {kind: udp, rate: 40Mbit, from: h1, to: h3, ramp: 0s}
  back: {kind: udp, rate: 10Mbit, from: h4, to: h2, ramp: 0s, ipv6: true}
"""
IDLE = """\
topology:
  hosts: [a, b]
  switches: [s1, s2, s3]
  links:
    - {between: [a, s1], rate: 40Gbit, delay: 100us}
    - {between: [s1, s2], rate: 1Gbit, delay: 5ms}
    - [s2, s3]
    - [s3, b]
duration: 1.2s
warmup: 0.2s
traffic:
  near: {kind: voice, class: D, interval: 7ms, from: a, to: b, ramp: 0s}
  far: {kind: voice, class: D, rtt: 150ms, from: b, to: a, ramp: 0s}
"""
TODAY = """\
topology: dumbbell
policies: [droptail]
rate: 100Mbit
duration: 7s
warmup: 1s
class_d: [EF, AF41]
traffic:
  audio: {kind: voice, dscp: EF, packet: 220, count: 2, from: h2, to: h4, ipv6: true}
  video: {kind: video, dscp: AF41, rate: 2Mbit, count: 2, five_tuple: audio, from: h2, to: h4,
          ipv6: true, adaptive: true}
  hopping: {kind: udp, rate: 400kbit, renew: 0s, from: h1, to: h3, ramp: 0s}
  web: {kind: web, cc: cubic, per_second: 10, mean_bytes: 2000, shape: 99, from: h3, to: h1,
        ipv6: true}
cases:
  roomy:
  tight:
    rate: 3Mbit
    buffer: 100ms
    warmup: 3s
"""
PEERED = """\
topology:
  hosts: [h1, h2, h3]
  switches: [s1]
  links:
    - [h1, s1]
    - [h2, s1]
    - {between: [s1, h3], rate: 10Mbit, delay: 20ms, managed: true}
duration: 6s
warmup: 3s
traffic:
  bulk: {kind: tcp, cc: cubic, count: 2, from: h1, to: h3, ramp: 0s}
  voice: {kind: voice, dscp: EF, from: h2, to: h3}
"""
MARKED = """\
topology: dumbbell
policies: [dualpi2]
delay: 5ms
duration: 6s
warmup: 3s
traffic:
  scalable: {kind: tcp, cc: dctcp, ecn: ect1, from: h1, to: h3, ramp: 0s}
  scalable6: {kind: tcp, cc: dctcp, ecn: ect1, ipv6: true, from: h1, to: h3, ramp: 0s}
  classic: {kind: tcp, cc: cubic, ecn: true, renew: 2s, from: h2, to: h4, ramp: 0s}
  deaf: {kind: udp, rate: 1Mbit, ecn: true, from: h2, to: h4, ramp: 0s}
"""


def test_a_full_queue_measures_as_it_must_at_each_directions_own_rate(tmp_path):
    [run] = virtual_runs(tmp_path, FULL_QUEUE)
    assert (run["clock"], run["kernel"]) == ("virtual", f"{kernel.obtain().version}-rdlab")
    for group, rate_bps in (("forward", 20e6), ("back", 5e6)):
        assert run["figures"][f"{group}.rate"] == pytest.approx(rate_bps, rel=0.01)
        assert run["figures"][f"{group}.loss"] == pytest.approx(0.5, abs=0.01)
        # The queue holds whole frames, and one of them may be nearly sent.
        least_s = 0.050 - 2 * 8 * 1514 / rate_bps
        assert least_s < quantile(run, group, 0.02) < quantile(run, group, 0.98) < 0.0505
        assert run["figures"][f"{group}.reordered"] == 0


@pytest.mark.parametrize("target", TARGETS)
def test_an_idle_path_has_its_stated_delay_and_no_wait(tmp_path, target):
    """A wait is what is left of the one-way delay, so this holds the switches' latency too."""
    [run] = virtual_runs(tmp_path, IDLE, "--target", target)
    for group in ("near", "far"):
        assert run["figures"][f"{group}.loss"] == 0
        # BMv2's threads read the clock for each frame, which moves it.
        assert (
            0 < run["figures"][f"{group}.wait_mean"] < {"embedded": 20e-6, "bmv2": 100e-6}[target]
        )


def fastest_ping_ms(target):
    with Lab(Topology.model_validate(CHAIN), target) as lab:
        summary = lab.run("a", "ping", "-c5", "-i0.04", "-q", lab.hosts["b"].ip).stdout
    return float(summary.rpartition("= ")[2].split("/")[0])


@pytest.mark.parametrize("target", TARGETS)
def test_every_link_delays_both_ways(target):
    assert 16 <= guest.call(fastest_ping_ms, target) < 16.4


def test_todays_traffic_is_sent_as_asked_and_video_adapts(tmp_path):
    roomy, tight = virtual_runs(tmp_path, TODAY)
    metrics = roomy["figures"]
    assert metrics["audio.rate"] == pytest.approx((220 + 14) * 8 / 0.020, rel=0.01)
    assert metrics["video.rate"] == pytest.approx(2e6, rel=0.05)
    assert metrics["hopping.rate"] == pytest.approx(400e3, rel=0.02)
    assert metrics["loss"] == 0
    assert metrics["web.completion_p50"] == pytest.approx(0.080, rel=0.02)
    # The switch sees two 5-tuples in D, and a new flow in each of R's datagrams.
    counted = roomy["switch_word"]["s1>s2"]
    assert max(counted["D"]["flows"]) == pytest.approx(2, abs=0.1)
    assert max(counted["R"]["flows"]) > 25
    assert 0.6e6 < tight["figures"]["video.rate"] < 1.25e6
    assert tight["figures"]["video.loss"] < 0.01


@pytest.mark.parametrize("target", TARGETS)
def test_each_peer_fills_the_link_and_keeps_a_call_ahead_of_the_downloads(tmp_path, target):
    policies = [word for policy in ("droptail", *PEERS) for word in ("--policy", policy)]
    runs = virtual_runs(tmp_path, PEERED, "--target", target, *policies)
    fifo, *peers = (run["figures"] for run in runs)
    assert fifo["voice.wait_p50"] > 0.050
    for metrics in peers:
        assert 0.85 < metrics["utilisation"] < 1.005
        assert metrics["voice.loss"] == 0
        # FQ-CoDel may send a frame of each download first, besides the one that is on the link.
        assert metrics["voice.wait_p99"] < 3 * 1514 * 8 / 10e6
        assert metrics["bulk.wait_p50"] < 0.025


def test_scalable_senders_use_ect1_and_so_dualpi2s_short_queue(tmp_path):
    [run] = virtual_runs(tmp_path, MARKED)
    metrics = run["figures"]
    for group in ("scalable", "scalable6"):
        assert metrics[f"{group}.wait_p50"] < 0.002 < metrics["classic.wait_mean"]
        assert metrics[f"{group}.marked"] > 3 * metrics["classic.marked"] > 0
        assert metrics[f"{group}.rate"] > 2e6
    assert metrics["deaf.rate"] == pytest.approx(1e6, rel=0.02)
    assert metrics["loss"] == 0
