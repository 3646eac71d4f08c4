"""Under `rd`, marking never hurts a flow that sends less than a greedy R flow."""

import pytest

from rdctl.model import Link, PerClass
from rdctl.policies.base import Load
from rdctl.policies.rd.policy import decide
from tests.controller.policies.traffic import Traffic, cell_of, flow_in_cell, outcome
from tests.support.frames import TCP, UDP, D, R

AF41, NQB = 34, 45
# Beside four R downloads and two in D, this is above D's share and below R's.
STREAM_BPS = 2.6e6
TUNNEL = {"source": 900, "port": 4500}


def busy(end_s=8, **settings):
    traffic = Traffic(end_s, **settings)
    return traffic, traffic.downloads(4, R), traffic.flows(2, D, 6e6)


@pytest.mark.parametrize(
    ("size", "period_s"), [(64, 0.4), (220, 0.4), (1514, 0.4), (1514, 0.1), (1514, 2)]
)
def test_a_stream_between_ds_share_and_rs_rate_loses_nothing(size, period_s):
    start_s = max(4, 5 * period_s)
    traffic, r, d = busy(start_s + 6, period_s=period_s)
    stream = traffic.flow(D, STREAM_BPS, start_s, size=size)
    traffic.finish()
    r_bps, d_bps = (outcome(own, start_s + 2, start_s + 6).bps for own in (r, d))
    assert d_bps / 2 < STREAM_BPS < r_bps / 4
    assert outcome(stream).lost == 0


@pytest.mark.parametrize("size", [72, 220, 1200])
def test_calls_of_any_packet_size_lose_nothing_as_downloads_begin(size):
    traffic = Traffic(6)
    calls = traffic.calls(10, size=size)
    traffic.downloads(8, R, start_s=1)
    traffic.flows(4, D, 4e6, start_s=1)
    traffic.finish()
    assert outcome(calls).lost == 0


@pytest.mark.parametrize(
    ("rate_bps", "floods", "downloads", "from_s"),
    [(20e6, 3, 4, 0), (2e6, 1, 4, 2.05), (20e6, 1, 0, 0)],
)
def test_calls_lose_nothing_beside_unresponsive_flows(rate_bps, floods, downloads, from_s):
    """At 2 Mbit/s two frames outlast d, and a flood's first frames look like any other flow's."""
    traffic = Traffic(8, rate_bps)
    calls = traffic.calls(4, size=114)
    if downloads:
        traffic.downloads(downloads)
    flood = traffic.flows(floods, D, 1.5 * rate_bps / floods, start_s=2)
    traffic.finish()
    assert outcome(flood).lost > 0
    assert outcome(calls, from_s).lost == 0
    assert outcome(calls).waits_s[-1] <= 0.01


@pytest.mark.parametrize("dscp", [R, AF41, NQB])
@pytest.mark.parametrize(("rate_bps", "size"), [(88e3, 220), (2e6, 1200)], ids=["voice", "video"])
def test_a_call_does_not_pay_for_a_heavy_flow_in_its_tunnel(dscp, rate_bps, size):
    traffic, _, _ = busy()
    heavy = traffic.flow(dscp, 12e6, **TUNNEL)
    call = traffic.flow(D, rate_bps, start_s=3, size=size, **TUNNEL)
    traffic.finish()
    assert outcome(heavy).lost > 0
    assert outcome(call).lost == 0


@pytest.mark.parametrize("dscp", [R, D])
@pytest.mark.parametrize(("rate_bps", "size"), [(88e3, 220), (2e6, 1200)], ids=["voice", "video"])
def test_a_call_does_not_pay_for_a_heavy_flow_in_its_cell(dscp, rate_bps, size):
    traffic, _, _ = busy()
    heavy = traffic.flow(dscp, 12e6, **TUNNEL)
    call = traffic.flow(D, rate_bps, start_s=3, size=size, **flow_in_cell(cell_of(**TUNNEL)))
    traffic.finish()
    assert outcome(heavy).lost > 0
    assert outcome(call).lost == 0


def test_an_unmarked_call_does_follow_a_download_in_its_cell_into_rs_queue():
    """This also shows that the flows of the last test collide."""
    traffic, _, _ = busy()
    traffic.flow(R, 12e6, **TUNNEL)
    colliding = traffic.calls(1, R, start_s=4, **flow_in_cell(cell_of(**TUNNEL)))
    other = traffic.calls(1, R, start_s=4)
    traffic.finish()
    assert outcome(other).waits_s[-1] < 0.01 < outcome(colliding).waits_s[0]


@pytest.mark.parametrize("rate_bps", [0.5e6, 1.5e6, STREAM_BPS])
def test_a_stream_that_was_caught_once_is_released(rate_bps):
    traffic, _, _ = busy(16)
    burst = traffic.flow(D, 10e6, 2, 4, **TUNNEL)
    stream = traffic.flow(D, rate_bps, start_s=4, **TUNNEL)
    status = traffic.finish()
    assert outcome(burst).lost > 0
    assert outcome(stream, 10, 16).lost == 0
    assert round(status.classes.D.greedy_flows) == 2


def test_the_search_for_a_crowd_of_tcp_flows_spares_a_stream_that_is_as_fast_as_they_are():
    traffic = Traffic(9)
    traffic.downloads(2, R)
    stream = traffic.flow(D, 1e6, size=1200)
    crowd = traffic.flows(20, D, 1e6, start_s=2, protocol=TCP)
    status = traffic.finish()
    assert status.classes.D.share_bps < 1e6 < status.classes.R.share_bps
    assert round(status.classes.D.greedy_flows) == 20
    assert outcome(crowd, 6, 9).lost > 0
    assert outcome(stream, 5, 9).lost == 0


def test_a_tcp_flow_is_not_taken_for_a_stream_while_it_is_slow_to_reach_its_share():
    traffic, _, _ = busy(16)
    traffic.flow(D, 10e6, 2, 4, protocol=TCP, **TUNNEL)
    later = traffic.flow(D, STREAM_BPS, start_s=4, protocol=TCP, **TUNNEL)
    status = traffic.finish()
    assert round(status.classes.D.greedy_flows) == 3
    assert outcome(later, 10, 16).bps < 0.9 * STREAM_BPS


@pytest.mark.parametrize("protocol", [TCP, UDP])
def test_the_calls_of_a_busy_host_rank_above_another_ones_bursts_only_of_tcp(protocol):
    traffic = Traffic(8, 40e6, d_s=0.005)
    traffic.downloads(2, R)
    calls = traffic.calls(60, source=800)
    traffic.flow(D, 6e6, protocol=protocol, source=801)
    bursts = []
    for start_s in (3 + n / 4 for n in range(16)):
        bursts += traffic.flow(D, 80e6, start_s, start_s + 0.01, protocol=protocol, source=801)
    traffic.finish()
    assert outcome(bursts).lost > 0
    assert (outcome(calls).lost == 0) == (protocol == TCP)


@pytest.mark.parametrize(("light_refused_bps", "searches"), [(0, False), (0.1e6, True)])
def test_tcp_is_searched_for_a_crowd_once_light_flows_are_refused(light_refused_bps, searches):
    r = Load(greedy_flows=10, returning_flows=10, greedy_bps=30e6, span_s=0.4)
    d = Load(greedy_flows=16, returning_flows=100, light_bps=55e6, greedy_bps=15e6, span_s=0.4)
    d = d._replace(refused_bps=3e6, light_refused_bps=light_refused_bps)
    state = None
    for _ in range(10):
        decision, state = decide(Link(1, 100e6), 3_000_000, PerClass(r, d), state)
    shares = decision.shares
    assert (shares.tcp_heavy_bps.D < 55e6 / 84) == searches
    assert pytest.approx(shares.due_bps.R) == shares.heavy_bps.D


def video(traffic, rate_bps, **header):
    """Thirty frames a second, each paced at 2.5 times the mean rate."""
    frames = (n / 30 for n in range(30 * traffic.end_s))
    return [
        packet
        for at_s in frames
        for packet in traffic.flow(D, 2.5 * rate_bps, at_s, at_s + 1 / 75, size=1200, **header)
    ]


def test_video_that_peaks_above_half_of_a_short_queues_link_loses_nothing():
    traffic = Traffic(4, 15e6, d_s=0.005)
    download = traffic.flow(R, 11e6)
    calls = video(traffic, 2.5e6, source=800, port=1) + video(traffic, 2.5e6, source=800, port=2)
    traffic.finish()
    assert outcome(calls).lost == 0
    assert outcome(download, 2, 4).bps > 9e6


@pytest.mark.parametrize(
    ("light_bps", "fast_bps"), [(10e6, 50e6), (25e6, 62.5e6), (70e6, 75e6), (80e6, 50e6)]
)
def test_r_lends_half_of_its_reserve_only_to_marked_flows_that_fit(light_bps, fast_bps):
    r = Load(greedy_flows=1, returning_flows=1, greedy_bps=100e6 - light_bps, span_s=0.4)
    d = Load(returning_flows=20, light_bps=light_bps, span_s=0.4)
    decision, _ = decide(Link(1, 100e6), 3_000_000, PerClass(r, d), None)
    assert decision.shares.fast_queue.rate_bps == fast_bps
    assert decision.shares.fast_queue.reserves
