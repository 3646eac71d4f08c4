"""How `rd` shares a link: k holds among heavy flows, and marking never pays a greedy sender."""

import pytest

from tests.controller.policies.traffic import CALL_BPS, RATE_BPS, Traffic, outcome
from tests.support.frames import ECT0, ECT1, NOT_ECT, TCP, D, R


def contest(end_s=12, **settings):
    """Four flows in each class offer more than an R flow's share, beside 20 calls."""
    traffic = Traffic(end_s, **settings)
    r, d = traffic.downloads(4, R), traffic.downloads(4, D)
    calls = traffic.calls(20, size=114)
    status = traffic.finish()
    r_bps, d_bps = (outcome(own, end_s - 4, end_s).bps for own in (r, d))
    return status, r_bps / d_bps, outcome(calls)


def test_calls_take_no_share_and_lose_nothing():
    status, ratio, calls = contest()
    r, d = status.classes
    assert (d.flows, d.greedy_flows, r.greedy_flows) == pytest.approx((24, 4, 4), abs=0.1)
    assert (ratio, status.ratio) == pytest.approx((2, 2), rel=0.05)
    assert d.share_bps == pytest.approx((RATE_BPS - 20 * 114 * 8 * 50) / 12, rel=0.02)
    assert d.waits.p99_s <= 0.003
    assert calls.lost == 0


def test_the_published_policy_hands_the_calls_share_to_greedy_d_flows():
    _, ratio, _ = contest(policy="rd-published")
    assert ratio < 1.7


@pytest.mark.parametrize("period_s", [0.1, 2])
def test_the_shares_do_not_depend_on_the_period(period_s):
    _, ratio, calls = contest(max(12, 12 * period_s), period_s=period_s)
    assert ratio == pytest.approx(2, rel=0.05)
    assert calls.lost == 0


@pytest.mark.parametrize("ecn", [NOT_ECT, ECT0, ECT1])
@pytest.mark.parametrize("flood_bps", [6e6, 40e6])
def test_an_unresponsive_flow_gets_its_share_and_no_more(flood_bps, ecn):
    traffic = Traffic(12)
    traffic.downloads()
    flood, calls = traffic.flow(D, flood_bps, ecn=ecn), traffic.calls(5)
    status = traffic.finish()
    assert outcome(flood, 8, 12).bps == pytest.approx((RATE_BPS - 5 * CALL_BPS) / 9, rel=0.05)
    assert status.classes.D.drops.policed > 0
    assert outcome(calls).lost == 0


def test_ect_flows_are_marked_and_those_that_ignore_it_are_still_held_to_their_share():
    traffic = Traffic(12)
    r, d = traffic.downloads(4, R), traffic.downloads(4, D, ecn=ECT0)
    calls = traffic.calls(20, size=114, ecn=ECT0)
    traffic.finish()
    assert outcome(d).marked == traffic.rig.status.classes.D.marks > 0
    assert outcome(calls).marked == 0
    assert outcome(r, 8, 12).bps / outcome(d, 8, 12).bps == pytest.approx(2, rel=0.05)


@pytest.mark.parametrize("controller", [True, False])
def test_an_unresponsive_flow_is_stopped_before_the_queue(controller):
    traffic = Traffic(7)
    r = traffic.downloads(8)
    traffic.flows(8, D, 0.3 * RATE_BPS / 8)
    calls = traffic.calls(20, size=114)
    traffic.flow(D, 2 * RATE_BPS, start_s=3)
    traffic.run(3)
    traffic.run(7, controller)
    traffic.finish()

    during = outcome(calls, 4, 7)
    assert during.lost == 0
    assert outcome(r, 4, 7).bps >= 0.9 * (RATE_BPS - during.bps) * 16 / (16 + 9)
    assert traffic.rig.status.classes.D.drops.policed > 10_000


@pytest.mark.parametrize("period_s", [0.1, 0.4])
def test_a_short_transfer_is_never_greedy_and_a_long_one_is_after_two_seconds(period_s):
    traffic = Traffic(8, period_s=period_s)
    traffic.downloads()
    traffic.flow(D, 10e6, start_s=2, end_s=3.6)
    traffic.flow(D, 10e6, start_s=3)
    for tick in range(10, 24):
        assert traffic.run(tick * 0.2).classes.D.greedy_flows == 0
    assert traffic.run(6.4).classes.D.greedy_flows == pytest.approx(1, abs=0.01)


def test_the_acks_of_fast_flows_the_other_way_take_no_share():
    traffic = Traffic(12)
    r, d = traffic.downloads(4, R), traffic.downloads(4, D)
    traffic.flows(4, R, 0.015 * RATE_BPS, size=66, protocol=TCP)
    assert traffic.finish().classes.R.greedy_flows == pytest.approx(4, abs=0.1)
    assert outcome(r, 8, 12).bps / outcome(d, 8, 12).bps == pytest.approx(2, rel=0.05)


@pytest.mark.parametrize(
    "rates_bps",
    [{D: [19.4e6]}, {R: [18e6]}, {D: [14e6], R: [1e6] * 4}, {D: [1e6] * 4, R: [14e6]}],
    ids=["D alone", "R alone", "mostly D", "mostly R"],
)
def test_nothing_is_dropped_while_the_link_has_room(rates_bps):
    traffic, packets = Traffic(8), []
    for dscp, rates in rates_bps.items():
        for rate_bps in rates:
            packets += traffic.flow(dscp, rate_bps)
    traffic.finish()
    assert outcome(packets).lost == 0


def test_a_burst_in_r_costs_a_fast_d_stream_nothing_once_it_has_passed():
    traffic = Traffic(18)
    stream = traffic.flow(D, 8e6)
    traffic.flow(R, 4.5e6)
    for start_s in (2, 10):
        traffic.flow(R, 20e6, start_s, start_s + 0.4)
    drops = traffic.finish().classes.D.drops
    assert drops.early == drops.policed == 0
    assert outcome(stream, 3, 10).lost == outcome(stream, 11, 18).lost == 0


def test_the_acks_of_downloads_cost_a_call_on_the_uplink_nothing():
    traffic = Traffic(8, rate_bps=10e6)
    call = traffic.flow(D, 2e6, size=1200)
    traffic.flows(4, R, 250e3, start_s=2, size=66, protocol=TCP)
    traffic.finish()
    assert outcome(call).lost == 0
