"""Pacing, loss and silence, on a clock that the test moves."""

import pytest

from rdhost.mcp.flow import CATCH_UP_S, MAX_PACKETS_PER_S, Flow
from rdhost.mcp.modes import Load, Mode


def play(flow, until_s, answered=True):
    """Sends on time over an idle MCP link without delay, and gives the times."""
    times = []
    while (now_s := flow.due_s) < until_s:
        number = flow.send(now_s)
        times.append(now_s)
        if answered:
            flow.acknowledge(number, Load.LOW, False, now_s)
    return times


@pytest.mark.parametrize("packet_bytes", [100, 1000, 1500])
def test_packets_are_evenly_spaced_and_the_rate_is_in_bits(packet_bytes):
    times = play(Flow(packet_bytes, 5), 5.39)
    assert times == pytest.approx([5 + n * packet_bytes / 10_000 for n in range(len(times))])
    assert len(times) >= 3


def test_a_change_of_rate_moves_the_packet_that_is_waiting():
    flow = Flow(1000, 0)
    number = flow.send(0)
    flow.acknowledge(number, Load.OVER, False, 0.05)
    assert flow.due_s == pytest.approx(0.2)


def test_a_stall_is_not_made_up_in_a_burst():
    flow = Flow(1000, 0, max_bps=20e6)
    play(flow, 4)
    burst = 0
    while flow.due_s <= 4.05:
        flow.send(4.05)
        burst += 1
    assert burst == 1 + int(CATCH_UP_S * 2500)
    assert flow.skipped == pytest.approx(0.05 * 2500 - burst, abs=2)


@pytest.mark.parametrize(
    ("max_bps", "reached_bps"), [(20e3, 20e3), (1e6, 1e6), (None, MAX_PACKETS_PER_S * 800)]
)
def test_the_rate_stops_at_its_ceiling(max_bps, reached_bps):
    flow = Flow(100, 0, max_bps)
    assert flow.state.rate_bps <= reached_bps
    play(flow, 3.7)
    assert flow.state.rate_bps == reached_bps


@pytest.mark.parametrize(
    ("order", "lost"),
    [([0, 1, 2, 3], 0), ([1, 2, 0, 3], 0), ([0, 0, 1, 1, 99], 0), ([1, 2, 3], 1), ([4], 2)],
)
def test_a_packet_is_lost_once_one_sent_three_later_is_acknowledged(order, lost):
    flow = Flow(100, 0)
    for _ in range(5):
        flow.send(flow.due_s)
    for number in order:
        flow.acknowledge(number, Load.LOW, False, 0.1)
    assert (flow.lost, flow.state.rate_bps) == (lost, 40_000 if lost else 80_000)


def test_in_silence_the_rate_holds_for_a_second_and_then_keeps_halving():
    flow = Flow(1000, 0)
    play(flow, 2.1)
    rate_bps = flow.state.rate_bps
    play(flow, 3.05, answered=False)
    assert flow.state.rate_bps == rate_bps
    play(flow, 4.2, answered=False)
    assert flow.state.rate_bps == rate_bps / 8
    assert flow.silence_s(4.2) == pytest.approx(2.1, abs=0.01)


def test_after_silence_a_flow_returns_by_small_steps():
    flow = Flow(1000, 0)
    play(flow, 2.1)
    play(flow, 4, answered=False)
    play(flow, 6)
    assert (flow.state.mode, flow.silence_s(6)) == (Mode.BLIND, 0)
