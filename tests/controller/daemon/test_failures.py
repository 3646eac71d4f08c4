"""Real processes die under traffic. How soon they recover is for bench/controller_recovery.py."""

import signal
import socket
from statistics import median

import pytest

from bench.controller_recovery import D_MS, KILLS, K, drill
from rdctl.api import client
from tests.support.lab import TARGETS

pytestmark = pytest.mark.live

# A controller is away for longer than this, and a busy machine stalls a switch for less.
SILENCE_MS = 500


@pytest.fixture(scope="module", params=TARGETS)
def shared_run(request):
    with drill(request.param) as started:
        yield started


@pytest.fixture
def run(shared_run):
    shared_run.start_recording()
    return shared_run


def state(run):
    report = run.lab.show()
    return report["switches"][0], report["links"][0]


def assert_service_held(run):
    delays = run.delays_ms("D")
    assert run.longest_gap_ms() < SILENCE_MS
    # The hosts also see the frame's own time on the link, and the machine's noise.
    assert delays[len(delays) * 9 // 10] < D_MS + 10
    assert median(run.delays_ms("R")) > 3 * D_MS


def copies_of_a_broadcast(lab):
    """How often h1 hears a broadcast from h2, against the flow of the traffic."""
    with lab.inside("h1"), socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.bind(("", 5999))
        listener.settimeout(10)
        with lab.inside("h2"), socket.socket(type=socket.SOCK_DGRAM) as sender:
            sender.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
            for word in (b"counted", b"end"):
                sender.sendto(word, ("10.0.0.255", 5999))
        return list(iter(lambda: listener.recv(16), b"end")).count(b"counted")


def test_five_kills_disturb_neither_traffic_nor_settings_nor_counters(run):
    for _ in range(KILLS):
        before = state(run)[1]["classes"]
        run.kill_controller()
        switch, link = state(run)
        assert (switch["pipeline_pushes"], switch["failures"]) == (0, 0)
        assert (link["k"], link["d_ms"]) == (K, D_MS)
        for name, figures in link["classes"].items():
            assert figures["packets"] > before[name]["packets"]
            assert figures["drops"]["tail"] >= before[name]["drops"]["tail"]
    assert_service_held(run)
    assert copies_of_a_broadcast(run.lab) == 1


def test_a_standby_takes_over_with_the_settings_last_stored(run):
    run.start_standby()
    client.request(run.lab.socket, {"command": "set", "k": K + 1})
    run.fail_over(signal.SIGKILL)
    switch, link = state(run)
    assert (switch["pipeline_pushes"], link["k"]) == (0, K + 1)
    assert client.request(run.lab.socket, {"command": "set", "k": K})["pending"] == []
    assert_service_held(run)


def test_a_restarted_switch_is_programmed_again(run):
    pushes = state(run)[0]["pipeline_pushes"]
    run.restart_switch()
    switch, link = state(run)
    assert (switch["pipeline_pushes"], link["k"], link["d_ms"]) == (pushes + 1, K, D_MS)
    assert copies_of_a_broadcast(run.lab) == 1
