"""The `rd` policy's mechanisms, under open-loop traffic on the virtual clock."""

import pytest

from tests.support.frames import CE, ECT0, NOT_ECT, D, R, dscp_of, ecn_of, flow_of, udp
from tests.support.virtual import MS, SECOND, Rig, wire

RATE_BPS = 20e6
VOICE = range(100, 120)


def crowd(rig, dscp, flows, total_bps, end_ns, start_ns=0, **frame):
    size = frame.setdefault("size", 1500)
    gap_ns = size * 8 * SECOND / total_bps
    return sum(
        rig.stream(udp(dscp, flow, **frame), total_bps / len(flows), start_ns + n * gap_ns, end_ns)
        for n, flow in enumerate(flows)
    )


def calls(rig, end_ns):
    return crowd(rig, D, VOICE, len(VOICE) * 114 * 8 * 50, end_ns, size=114)


def rate_bps(departures, seconds, dscp, flows=range(100)):
    own = [d.frame for d in departures if dscp_of(d.frame) == dscp and flow_of(d.frame) in flows]
    return sum(map(len, own)) * 8 / seconds


def voice_count(departures):
    return sum(flow_of(left.frame) in VOICE for left in departures)


def contest(policy, ecn=NOT_ECT):
    """Four greedy flows in each class offer more than their share, beside 20 calls."""
    rig = Rig(wire(RATE_BPS, policy=policy))
    crowd(rig, R, range(4), 0.8 * RATE_BPS, 10 * SECOND)
    crowd(rig, D, range(4), 0.37 * RATE_BPS, 10 * SECOND, ecn=ecn)
    sent = calls(rig, 10 * SECOND)
    rig.run(6 * SECOND)
    return rig, sent, rig.run(10 * SECOND)


def test_calls_take_no_share_and_lose_nothing():
    rig, sent, late_half = contest("rd")
    assert rate_bps(late_half, 4, R) / rate_bps(late_half, 4, D) == pytest.approx(2, rel=0.05)
    r, d = rig.status.classes
    assert (d.flows, d.greedy_flows, r.greedy_flows) == pytest.approx((24, 4, 4), abs=0.1)
    assert rig.status.ratio == pytest.approx(2, rel=0.05)
    assert d.waits.max_s < 0.002
    rig.run(11 * SECOND)
    assert voice_count(rig.departures) == sent


def test_the_published_policy_hands_the_calls_share_to_greedy_d_flows():
    _, _, late_half = contest("rd-published")
    assert rate_bps(late_half, 4, R) / rate_bps(late_half, 4, D) < 1.7


def test_ecn_flows_are_marked_and_those_that_ignore_it_are_still_held_to_their_share():
    rig, _, late_half = contest("rd", ECT0)
    marked = [left.frame for left in rig.departures if ecn_of(left.frame) == CE]
    assert len(marked) == rig.status.classes.D.marks > 100
    assert all(dscp_of(frame) == D and flow_of(frame) < 4 for frame in marked)
    assert rate_bps(late_half, 4, R) / rate_bps(late_half, 4, D) == pytest.approx(2, rel=0.05)


@pytest.mark.parametrize("controller", [True, False])
def test_an_unresponsive_flow_is_stopped_before_the_queue(controller):
    rig = Rig(wire(RATE_BPS))
    crowd(rig, R, range(8), RATE_BPS, 8 * SECOND)
    crowd(rig, D, range(8), 0.3 * RATE_BPS, 8 * SECOND)
    calls(rig, 8 * SECOND)
    crowd(rig, D, [50], 2 * RATE_BPS, 8 * SECOND, start_ns=3 * SECOND)
    rig.run(3 * SECOND)
    rig.run(4 * SECOND, controller)
    during = rig.run(7 * SECOND, controller)

    assert voice_count(during) >= 3 * 50 * len(VOICE) - 1
    r_share_bps = (RATE_BPS - rate_bps(during, 3, D, VOICE)) * 16 / (16 + 9)
    assert rate_bps(during, 3, R) >= 0.9 * r_share_bps
    rig.run(7400 * MS)
    assert rig.status.classes.D.drops.policed > 10_000


def test_a_short_transfer_is_never_greedy_and_a_long_one_is_after_two_seconds():
    rig = Rig(wire(RATE_BPS))
    crowd(rig, R, range(4), RATE_BPS, 7 * SECOND)
    crowd(rig, D, [1], 2e6, 3600 * MS, start_ns=2 * SECOND)
    crowd(rig, D, [2], 2e6, 7 * SECOND, start_ns=3 * SECOND)
    for tick in range(10, 24):
        rig.run(tick * 200 * MS)
        assert rig.status.classes.D.greedy_flows == 0
    rig.run(6400 * MS)
    assert rig.status.classes.D.greedy_flows == pytest.approx(1, abs=0.01)


def test_the_acks_of_fast_flows_the_other_way_take_no_share():
    rig = Rig(wire(RATE_BPS))
    crowd(rig, R, range(4), 0.8 * RATE_BPS, 10 * SECOND)
    crowd(rig, D, range(4), 0.37 * RATE_BPS, 10 * SECOND)
    crowd(rig, R, range(100, 104), 0.06 * RATE_BPS, 10 * SECOND, size=66)
    rig.run(6 * SECOND)
    late_half = rig.run(10 * SECOND)
    assert rig.status.classes.R.greedy_flows == pytest.approx(4, abs=0.1)
    assert rate_bps(late_half, 4, R) / rate_bps(late_half, 4, D) == pytest.approx(2, rel=0.05)
