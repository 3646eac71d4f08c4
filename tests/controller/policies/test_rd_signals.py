"""Which marks and drops `rd` gives a heavy D flow, by its lead and its ECN field."""

import pytest

from rdctl.model import Link, PerClass
from rdctl.policies.base import IDLE, Load
from rdctl.policies.rd import share
from rdctl.policies.rd.policy import decide
from tests.controller.policies.test_rd_marked import STREAM_BPS, TUNNEL, busy
from tests.controller.policies.traffic import outcome
from tests.support.frames import ECT0, ECT1, NOT_ECT, TCP, D


def caught_at_the_full_lead(ecn):
    """A light flow runs past D's share until one short burst at 9 s makes it heavy."""
    traffic, _, _ = busy(16)
    header = {"ecn": ecn, "protocol": TCP, **TUNNEL}
    flow = traffic.flow(D, STREAM_BPS, start_s=4, **header)
    traffic.flow(D, STREAM_BPS, 9, 9.15, **header)
    traffic.finish()
    assert outcome(flow, 4, 9).lost == 0
    return flow


def test_a_flow_with_ecn_has_time_to_slow_down_before_its_excess_is_dropped():
    flow = caught_at_the_full_lead(ECT0)
    assert outcome(flow, 9, 10.5).lost == 0
    assert outcome(flow, 9, 10.5).marked > 0
    assert outcome(flow, 12, 16).bps < 0.9 * STREAM_BPS


def test_a_flow_without_ecn_loses_its_excess_at_once():
    assert outcome(caught_at_the_full_lead(NOT_ECT), 9.2, 11).bps < 0.9 * STREAM_BPS


@pytest.mark.parametrize(("ecn", "marked"), [(ECT0, False), (ECT1, True)])
def test_under_3t_only_an_l4s_flow_is_still_marked_while_its_lead_falls(ecn, marked):
    traffic, _, _ = busy(9)
    header = {"ecn": ecn, "protocol": TCP, **TUNNEL}
    traffic.flow(D, 4e6, 2, 7, **header)
    share_bps = traffic.run(6.9).classes.D.share_bps
    slowed = traffic.flow(D, 0.75 * share_bps, start_s=7, **header)
    traffic.finish()
    past_3t = outcome(slowed, 7.2, 7.8)
    assert past_3t.marked == past_3t.sent or ecn == ECT1
    assert (outcome(slowed, 8.2, 8.6).marked > 0) == marked


def test_ds_limit_makes_up_for_the_packets_that_its_flows_lose():
    due = share.Share(unit_bps=1e6)

    def limit_bps(**lost):
        return share.limits_bps(PerClass(Load(), Load(greedy_bps=10e6, **lost)), due).D

    assert limit_bps() == 1e6
    assert limit_bps(dropped_bps=0.4e6, refused_bps=0.6e6) == pytest.approx(1.1e6)
    assert limit_bps(refused_bps=1e9) == share.TRIM_RANGE * 1e6


@pytest.mark.parametrize("rate_bps", [1e9, 1e10, 4e11])
def test_l4s_packets_are_marked_well_before_a_chips_queue_is_full(rate_bps):
    decision, _ = decide(Link(1, rate_bps), 3_580_000, IDLE, None)
    assert decision.target_s <= min(0.001, decision.queues.D.limit_bytes * 8 / rate_bps / 4)
