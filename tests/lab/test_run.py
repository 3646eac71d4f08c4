"""`rdlab run` from end to end on the real clock. test_virtual_run checks rates and waits."""

import json
import platform
import signal

import pytest

from rdhost import controls
from rdlab.network import programs
from rdlab.peers import PEERS
from tests.support.lab import eventually
from tests.support.runs import finish, start

pytestmark = pytest.mark.live

MIXED = """\
topology: dumbbell
duration: 3s
warmup: 1s
windows: {whole: [0s, 3s]}
changes: [{at: 2s, k: 3, d: 8ms}]
traffic:
  r: {kind: tcp, class: R, count: 2, cc: cubic, packet: 1000, from: h1, to: h3, ramp: 0s}
  d: {kind: tcp, class: D, count: 6, cc: reno, ecn: true, from: h2, to: h4, ramp: 0s}
  l4s: {kind: udp, class: D, rate: 1Mbit, packet: 500, ecn: ect1, from: h2, to: h4, ramp: 0s}
  web: {kind: web, class: R, cc: reno, per_second: 30, mean_bytes: 3000, from: h3, to: h2}
  voice: {kind: voice, class: D, count: 20, rtt: [100ms, 200ms], from: h4, to: h1, ramp: 0s}
"""
HOSTS = """\
topology:
  hosts: [h, k, g]
  switches: [s1, s2]
  links:
    - [h, s1]
    - {between: [s1, k], rate: 20Mbit, delay: 5ms, managed: true}
    - {between: [s1, s2], rate: 20Mbit, reverse_loss: 30%}
    - [s2, g]
policies: [droptail]
duration: 1.6s
warmup: 0s
traffic:
  vegas: {kind: tcp, cc: rd_vegas, cc_options: {beta: 987}, from: h, to: k, ramp: 0s}
  web: {kind: web, cc: reno, per_second: 30, flag_slow_start: true, from: h, to: k}
  mcp: {kind: mcp, packet: 200, from: h, to: k, ramp: 0s, profile: 1Mbit}
  clean: {kind: udp, rate: 1Mbit, packet: 100, from: h, to: g, ramp: 0s}
  lossy: {kind: udp, rate: 1Mbit, packet: 100, from: g, to: h, ramp: 0s}
"""
STREAM = """\
topology: dumbbell
policies: [droptail]
duration: 1.6s
warmup: 0.6s
buffer: 50ms
traffic:
  unresponsive: {kind: udp, class: R, rate: 40Mbit, from: h1, to: h3, ramp: 0s}
"""


def test_every_kind_of_traffic_is_sent_and_measured(tmp_path):
    [run], output = finish(tmp_path, start(tmp_path, MIXED))
    metrics = run["figures"]
    assert (run["clock"], run["kernel"]) == ("real", platform.release())
    assert run["groups"]["voice"]["delivered_packets"] > 0
    # A download may need longer than this run to earn a mark. L4S is marked by the queue at once.
    assert metrics["l4s.marked@whole"] > 0 == metrics["r.marked@whole"]
    assert metrics["web.completion_p50@whole"] >= 0.08
    assert 0.1 < metrics["utilisation@whole"] < 1.1
    assert [phase["k"] for phase in run["links"]["s1>s2"]["phases"]] == [2, 3]
    assert max(run["switch_word"]["s2>s1"]["D"]["flows"]) >= 10
    assert "k = 2 → 3 held?" in output
    assert "Did k and d hold" in (tmp_path / "out/report.html").read_text()


def test_rdhosts_senders_run_across_lossy_links_and_leave_nothing_loaded(tmp_path):
    [run], _ = finish(tmp_path, start(tmp_path, HOSTS, "--no-report"))
    metrics = run["figures"]
    # More than an unanswered sender would manage. MCP's starts at 80 kbit/s.
    assert run["groups"]["vegas"]["delivered_packets"] > 20
    assert metrics["web.goodput"] > 0
    assert metrics["mcp.rate"] > 90e3
    assert set(run["links"]) == {"s1>k", "s1>s2", "s2>s1"}
    # Only the way back loses packets, and 30% of them.
    assert 0.1 < metrics["lossy.loss"] < 0.8
    assert metrics["clean.loss"] < metrics["lossy.loss"]
    assert not [c for c in controls.loaded() if c.settings.get("beta") == "987"]


def test_an_interrupted_experiment_resumes(tmp_path):
    options = ("--seeds", "2", "--no-report")
    first = start(tmp_path, STREAM, *options)
    [kept] = eventually(lambda: list(tmp_path.glob("out/unfinished-runs/[!.]*")), timeout_s=60)
    earlier = json.loads(kept.read_text())
    first.send_signal(signal.SIGINT)
    assert "the same command resumes" in first.communicate()[0]

    runs, output = finish(tmp_path, start(tmp_path, STREAM, *options))
    assert "Resuming after 1 of 2 runs" in output
    assert runs[0] == earlier
    assert not kept.parent.exists()


def test_a_load_beyond_the_machine_is_marked_invalid(tmp_path):
    options = ("--set", "rate=100Gbit", "--set", "unresponsive.rate=50Gbit", "--no-report")
    process = start(tmp_path, STREAM, *options)
    [run], output = finish(tmp_path, process)
    assert run["faults"]
    assert "INVALID, the machine did not keep up" in output
    assert process.returncode == 3


def test_an_unknown_congestion_control_is_refused_before_anything_runs(tmp_path):
    output = start(tmp_path, MIXED.replace("cubic", "nonesuch")).communicate()[0]
    assert output.startswith("rdlab: this kernel has no congestion control nonesuch; ")
    assert output.count("\n") == 1
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("peer", PEERS)
def test_a_peer_runs_if_this_kernel_has_it_and_is_refused_by_name_if_not(tmp_path, peer):
    process = start(tmp_path, STREAM, "--policy", peer, "--no-report")
    if programs.kernel_accepts(f"qdisc add dev lo root {peer}"):
        [run], _ = finish(tmp_path, process)
        assert run["groups"]["unresponsive"]["delivered_packets"] > 0
    else:
        assert process.communicate()[0].startswith(f"rdlab: this kernel has no {peer}; ")
