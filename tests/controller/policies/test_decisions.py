"""The policies as pure functions."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rdctl.loop.entries import share_entries
from rdctl.model import Link, PerClass
from rdctl.pipeline.placement import Placement
from rdctl.policies import POLICIES
from rdctl.policies.base import IDLE, Load
from rdctl.policies.extension import Site
from rdctl.targets.base import Traits

LINK = Link(1, 100e6)
BUFFER_BYTES = 3_125_000
SITE = Site(1, 1, Placement(0, 0, 4096), Traits())


def decide(policy, r, d, state=None, link=LINK):
    load = PerClass(r._replace(span_s=0.4), d._replace(span_s=0.4))
    return POLICIES[policy].decide(link, BUFFER_BYTES, load, state)


def settled(r, d):
    state = None
    for _ in range(60):
        decision, state = decide("rd", r, d, state)
    return decision


def greedy(flows, rate_bps, **more):
    return Load(flows, greedy_flows=flows, returning_flows=flows, greedy_bps=rate_bps, **more)


def test_the_published_policy_follows_equations_4_5_4_7_and_4_8():
    decision, _ = decide("rd-published", Load(flows=30), Load(flows=40))
    assert decision.service_bps == pytest.approx((60e6, 40e6))
    assert [queue.weight for queue in decision.queues] == pytest.approx([0.6, 0.4])
    assert [queue.limit_bytes for queue in decision.queues] == [3_075_000, 50_000]
    assert decision.deadline_s == 0.01


def test_the_published_policy_starts_at_1_to_4_and_holds_while_a_class_is_empty():
    first, state = decide("rd-published", *IDLE)
    assert first.queues.D.limit_bytes == int(4 * 100e6 * 0.01 / (4 + 2) / 8)
    both, state = decide("rd-published", Load(flows=5), Load(flows=1), state)
    assert decide("rd-published", Load(flows=50), Load(), state)[0] == both != first


def test_rd_gives_light_flows_what_they_use_and_applies_k_to_the_rest():
    with_calls = greedy(10, 30e6)._replace(flows=110, returning_flows=110, light_bps=10e6)
    assert settled(greedy(10, 60e6), with_calls).shares.due_bps == pytest.approx((6e6, 3e6))


def test_rd_gives_short_flows_no_more_than_a_greedy_share_each():
    young = Load(flows=4, young_flows=4, young_bps=90e6)
    assert pytest.approx(100e6 / 20) == settled(greedy(8, 10e6), young).shares.limit_bps.D


def test_rd_trims_until_the_measured_ratio_is_k_when_d_uses_only_part_of_its_share():
    d_bps, state = 30e6, None
    for _ in range(60):
        decision, state = decide("rd", greedy(10, 100e6 - d_bps), greedy(10, d_bps), state)
        d_bps = 0.8 * 10 * decision.shares.limit_bps.D
    assert (100e6 - d_bps) / d_bps == pytest.approx(2, rel=0.01)


def test_rd_forgets_its_trim_while_new_flows_outnumber_those_that_it_was_for():
    state = None
    for _ in range(60):
        decision, state = decide("rd", greedy(10, 90e6), greedy(10, 10e6), state)
    assert pytest.approx(1.5 * decision.shares.due_bps.D) == decision.shares.limit_bps.D
    joined = greedy(10, 20e6, young_flows=90, young_bps=75e6)._replace(returning_flows=100)
    for _ in range(20):
        decision, state = decide("rd", joined, greedy(10, 5e6), state)
    assert pytest.approx(decision.shares.due_bps.D, rel=0.02) == decision.shares.limit_bps.D


def test_d_flows_that_are_limited_elsewhere_never_raise_the_limit_to_an_r_flows_rate():
    shares = settled(greedy(10, 90e6), greedy(10, 10e6)).shares
    assert shares.due_bps.D < shares.limit_bps.D < shares.due_bps.R


def test_rd_lends_d_what_r_leaves_idle_and_takes_it_back():
    d_bps, state = 33e6, None
    for _ in range(10):
        decision, state = decide("rd", greedy(10, 30e6), greedy(10, d_bps), state)
        d_bps = min(10 * decision.shares.limit_bps.D, 70e6)
    assert d_bps > 64e6
    for _ in range(7):
        decision, state = decide("rd", greedy(10, 100e6 - d_bps), greedy(10, d_bps), state)
        d_bps = 10 * decision.shares.limit_bps.D
    assert pytest.approx(100e6 / 3) == 10 * decision.shares.due_bps.D


def test_rd_lends_nothing_until_10_s_after_rs_last_tail_drop():
    d, state = greedy(10, 33e6), None
    for _ in range(4):
        _, state = decide("rd", greedy(10, 67e6, tail_loss=0.1), d, state)
    shares_bps = []
    for _ in range(26):
        decision, state = decide("rd", greedy(10, 50e6), d, state)
        shares_bps.append(10 * decision.shares.due_bps.D)
    assert shares_bps[:24] == pytest.approx([100e6 / 3] * 24)
    assert shares_bps[25] > 38e6


def isolated(r, d):
    state = None
    for _ in range(60):
        decision, state = decide("isolate", r, d, state)
    return decision


def test_isolate_gives_every_greedy_flow_one_rate_and_d_a_tenth_of_the_buffer_with_no_deadline():
    with_web = greedy(10, 22.5e6)._replace(flows=60, young_bps=10e6)
    decision = isolated(greedy(30, 67.5e6), with_web)
    assert [queue.weight for queue in decision.queues] == pytest.approx([0.675, 0.325])
    assert decision.queues.D.limit_bytes == BUFFER_BYTES / 10
    assert decision.deadline_s is decision.shares.fast_queue is None


def test_isolate_trims_the_weights_until_the_measured_rates_are_equal():
    d_bps, state = 50e6, None
    for _ in range(60):
        decision, state = decide("isolate", greedy(10, 100e6 - d_bps), greedy(10, d_bps), state)
        d_bps = 0.9 * decision.service_bps.D
    assert d_bps == pytest.approx(50e6, rel=0.01)


def test_isolate_allows_for_the_flows_that_losses_silence_on_a_crowded_link():
    def d_weight(tail_loss, returning_flows=400):
        d = Load(flows=500, returning_flows=returning_flows, light_bps=50e6, tail_loss=tail_loss)
        return isolated(Load(flows=500, light_bps=50e6), d).queues.D.weight

    assert d_weight(0.02) == pytest.approx(0.5, abs=0.002)
    assert d_weight(0.2) == pytest.approx(700 / 1200, abs=0.002)
    assert d_weight(1) == pytest.approx(1300 / 1800, abs=0.002)
    assert d_weight(1, returning_flows=500) == 0.5, "flows that never pause hide no others"


loads = st.builds(
    Load, *[st.floats(0, 1e6)] * 4, *[st.floats(0, 1e12)] * 7, tail_loss=st.floats(0, 1)
)
links = st.builds(
    Link,
    port=st.just(1),
    rate_bps=st.floats(1e4, 8e11),
    k=st.floats(0.001, 1000),
    d_s=st.floats(1e-6, 1),
    mtu_bytes=st.integers(68, 9216),
)


@pytest.mark.parametrize("policy", POLICIES)
@given(link=links, periods=st.lists(st.tuples(loads, loads), min_size=1, max_size=4))
def test_any_load_gives_settings_that_a_switch_can_take(policy, link, periods):
    state = None
    for r, d in periods:
        decision, state = decide(policy, r, d, state, link)
        assert sum(queue.weight for queue in decision.queues) == pytest.approx(1)
        for queue in decision.queues:
            assert queue.weight > 0
            assert queue.limit_bytes >= link.frame_bytes
            assert 0 <= queue.guaranteed_bps < link.rate_bps
        assert all(math.isfinite(rate) and rate >= 0 for rate in decision.service_bps)
        for action in share_entries(link, SITE, decision, dither=0.5).values():
            assert all(0 <= param < 2**32 for _, param in action.params)
