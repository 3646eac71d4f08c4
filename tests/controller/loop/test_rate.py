"""A link whose rate changes every second keeps its ratio, its bound and its flow counts."""

import random
from dataclasses import replace

import pytest

from tests.controller.policies.traffic import Traffic, outcome
from tests.support.frames import D, R

WARM_UP_S, END_S = 4, 16
TOP_BPS = 10e6
DRAW = random.Random(1)
COURSES = {
    "steady": [TOP_BPS] * END_S,
    "wandering": [TOP_BPS * DRAW.uniform(0.4, 1) for _ in range(END_S)],
    "halving and doubling": [TOP_BPS, TOP_BPS / 2] * (END_S // 2),
    "falling": [TOP_BPS * 0.92**second for second in range(END_S)],
}


def set_rate(rig, rate_bps):
    rig.reconfigure(replace(rig.plan, links=(rig.plan.links[0].at_rate(rate_bps),)))


@pytest.mark.parametrize(
    ("course", "policy", "k"),
    [
        *((course, "rd", 2) for course in COURSES),
        ("wandering", "rd", 4),
        ("wandering", "rd-published", 2),
    ],
)
def test_the_ratio_holds_while_the_rate_changes_every_second(course, policy, k):
    rates_bps = COURSES[course]
    traffic = Traffic(END_S, rate_bps=8e6, policy=policy, k=k)
    r, d = [], []
    for second, rate_bps in enumerate(rates_bps):
        # Each flow is greedy: it offers more than an R flow's share of the rate at the time.
        offer_bps = 1.3 * k * rate_bps / (3 * k + 3)
        for flow in range(3):
            for own, dscp in ((r, R), (d, D)):
                host = {"source": 100 + flow + dscp, "port": 2000}
                own += traffic.flow(dscp, offer_bps, second, second + 1, size=1000, **host)
    calls = traffic.calls(3 * (policy == "rd"), size=114)
    for second, rate_bps in enumerate(rates_bps):
        set_rate(traffic.rig, rate_bps)
        status = traffic.run(second + 1)
        assert second < 2 or round(status.classes.R.flows) == 3
    traffic.finish()

    r_got, d_got = (outcome(own, WARM_UP_S, END_S) for own in (r, d))
    assert r_got.bps / d_got.bps == pytest.approx(k, rel=0.1)
    mean_bps = sum(rates_bps[WARM_UP_S:]) / (END_S - WARM_UP_S)
    assert r_got.bps + d_got.bps == pytest.approx(mean_bps, rel=0.05)
    assert d_got.waits_s[-1] <= 0.01
    assert not calls or outcome(calls).lost <= len(calls) / 1000


def test_a_new_rate_writes_only_that_links_settings_and_restarts_nothing():
    traffic = Traffic(3)
    traffic.downloads()
    before = traffic.run(3)
    rig = traffic.rig
    rig.client.written.clear()
    sets, epoch = rig.queues.sets, rig.loop.epoch
    set_rate(rig, 15e6)
    assert len(rig.client.written) <= 3
    assert (rig.queues.sets, rig.loop.epoch) == (sets + 1, epoch)
    assert rig.status.classes.R.flows == before.classes.R.flows
