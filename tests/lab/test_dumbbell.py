"""The dumbbell, measured with iperf3, which shares no code with the lab's own measurement."""

import re
import statistics
import subprocess
import time

import pytest

from rdlab.virtual import guest
from tests.support.lab import SCRIPTS, TARGETS, Iperf, dumbbell, eventually

# BMv2 takes minutes over this traffic on a busy machine.
pytestmark = [pytest.mark.virtual, pytest.mark.timeout(900)]

RATE_BPS, RTT_MS, PERIOD_S = 20e6, 40, 0.4
FRAME_PER_PAYLOAD = 1514 / 1448
SECONDS, CHANGE_S = 23, 11
# A ping's own sending time, and that of the frame ahead of its reply.
PING_S, SLACK_MS = 0.02, 0.2
# In the last second, one class may have ended before the other.
BEFORE, AFTER = slice(4, CHANGE_S), slice(CHANGE_S + 3, SECONDS - 1)


def bottleneck(lab):
    return next(link for link in lab.show()["links"] if link["switch"] == "s1")


def longest_wait_ms(lab, until):
    """By the switch's own count of every D packet that it forwards."""
    longest = 0
    while time.monotonic() < until:
        longest = max(longest, (bottleneck(lab)["classes"]["D"]["wait_ms"] or {"max": 0})["max"])
        time.sleep(PERIOD_S / 4)
    return longest


def start_ping(lab, source, destination):
    words = ["ping", "-DQ", "0xb4", f"-i{PING_S}", f"-w{SECONDS - 1}", lab.hosts[destination].ip]
    ping = lab.process(f"ping {destination}", source, words)
    ping.start()
    return ping


def replies(ping):
    """The time of each, in seconds since the epoch, and its round trip in milliseconds."""
    found = re.findall(r"\[([\d.]+)\].* time=([\d.]+)", ping.output())
    return [(float(at_s), float(rtt_ms)) for at_s, rtt_ms in found]


def observe(target):
    seen = {}
    with dumbbell(target) as lab:
        # With ports drawn at random, one run in 250 has two flows of a class in one counting slot.
        flows = ("-C", "reno", "-P", 8, "--cport", 20000)
        r = Iperf(lab, "h1", "h3", *flows, seconds=SECONDS)
        d = Iperf(lab, "h2", "h4", *flows, "--dscp", 45, seconds=SECONDS)
        # iperf3 opens its connections one by one before its clock starts.
        eventually(lambda: bottleneck(lab)["classes"]["D"]["bytes"] > 50_000)
        start = time.monotonic()
        ping = start_ping(lab, "h2", "h4")
        seen["wait before"] = longest_wait_ms(lab, start + CHANGE_S)
        command = [SCRIPTS / "rdctl", "set", "-k", "4", "-d", "5ms", "--socket", lab.socket]
        subprocess.run(command, check=True)
        # Packets that were in the queue at the change are still to be answered.
        changed_s = time.time() + 5 * PING_S
        seen["settings"] = [(link["k"], link["d_ms"]) for link in lab.show()["links"]]
        longest_wait_ms(lab, time.monotonic() + 3)
        seen["wait after"] = longest_wait_ms(lab, start + SECONDS - 1)
        for name, test in (("R", r), ("D", d)):
            intervals = test.received()["intervals"][:SECONDS]
            seen[name] = [FRAME_PER_PAYLOAD * i["sum"]["bits_per_second"] for i in intervals]
            seen[f"{name} flows"] = [sum(s["bytes"] > 0 for s in i["streams"]) for i in intervals]
        seen["pings"] = [
            [rtt_ms for at_s, rtt_ms in replies(ping) if (at_s > changed_s) == after]
            for after in (False, True)
        ]
    return seen


@pytest.fixture(scope="module", params=TARGETS)
def seen(request):
    return guest.call(observe, request.param)


@pytest.mark.parametrize(("phase", "seconds", "k"), [(0, BEFORE, 2), (1, AFTER, 4)])
def test_an_r_flow_gets_k_times_a_d_flow_on_a_full_link(seen, phase, seconds, k):
    r_bps, d_bps = (statistics.mean(seen[name][seconds]) for name in "RD")
    # A flow that waits out a long timeout has no share meanwhile.
    r_flows, d_flows = (statistics.mean(seen[f"{name} flows"][seconds]) for name in "RD")
    assert min(r_flows, d_flows) > 6
    assert (r_bps / r_flows) / (d_bps / d_flows) == pytest.approx(k, rel=0.1)
    assert r_bps + d_bps >= 0.95 * RATE_BPS


def test_the_switch_forwards_no_d_packet_later_than_d(seen):
    assert 0 < seen["wait before"] <= 10
    assert 0 < seen["wait after"] <= 5


def test_pings_in_d_confirm_the_bound_from_the_moment_that_set_returns(seen):
    assert seen["settings"] == [(4, 5), (4, 5)]
    for rtts_ms, d_ms in zip(seen["pings"], (10, 5), strict=True):
        assert len(rtts_ms) > 400
        assert RTT_MS <= min(rtts_ms) <= max(rtts_ms) <= RTT_MS + d_ms + SLACK_MS


def test_set_does_not_disturb_the_traffic(seen):
    around = slice(CHANGE_S - 1, CHANGE_S + 3)
    assert min(seen["D"][around]) > 0
    assert sum(seen["R"][around] + seen["D"][around]) / 4 >= 0.9 * RATE_BPS
