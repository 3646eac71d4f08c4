"""RED and RIO's core, with the real P4 program and control loop on the virtual clock."""

from dataclasses import replace

import pytest

from rdctl.model import Link
from rdctl.policies import POLICIES
from rdctl.policies.base import IDLE
from rdctl.policies.red import RedSettings
from rdctl.policies.rio.edge import Edge
from tests.support.frames import CE, DSCP_IN, ECT0, NOT_ECT, R, dscp_of, ecn_of, udp
from tests.support.virtual import IN, MS, SECOND, Rig, wire

RATE_BPS, SIZE = 8e6, 1000  # a frame each millisecond


def stand(rig, queue_ms, frames, seconds):
    """Keep that much queued, as long as nothing is dropped, and give the last half of what left."""
    start = rig.now_ns
    for n in range(queue_ms + seconds * 1000):
        rig.send(start + max(n - queue_ms, 0) * MS, frames[n % len(frames)])
    left = rig.run(start + seconds * SECOND)
    return left[len(left) // 2 :]


def marked(left):
    return sum(ecn_of(one.frame) == CE for one in left) / len(left)


def red(**settings):
    return Rig(wire(RATE_BPS, policy="red", blocks=frozenset([RedSettings(**settings)])))


def rio():
    return Rig(replace(wire(RATE_BPS, policy="rio"), blocks=(Edge(trusted=(IN,)),)))


@pytest.mark.parametrize(("queue_ms", "probability"), [(4, 0), (8, 0.1), (17, 0.4), (24, 1)])
def test_the_probability_of_a_mark_is_linear_from_min_to_max_and_then_certain(
    queue_ms, probability
):
    left = stand(red(pmax=0.5), queue_ms, [udp(R, size=SIZE, ecn=ECT0)], 6)
    assert marked(left) == pytest.approx(probability, rel=0.2)


def test_a_short_burst_passes_untouched():
    rig = red()
    for _ in range(40):
        rig.send(0, udp(R, size=SIZE))
    assert len(rig.run(SECOND)) == 40


def test_an_old_average_does_not_harm_a_burst_after_silence():
    rig = red()
    assert marked(stand(rig, 30, [udp(R, size=SIZE, ecn=ECT0)], 2)) == 1
    rig.run(3 * SECOND)
    for _ in range(20):
        rig.send(3 * SECOND, udp(R, size=SIZE))
    assert len(rig.run(4 * SECOND)) == 20


@pytest.mark.parametrize("ecn", [NOT_ECT, ECT0])
def test_an_unresponsive_flow_is_held_to_a_short_queue_and_keeps_the_link_busy(ecn):
    rig = red()
    sent = rig.stream(udp(R, size=SIZE, ecn=ecn), 1.2 * RATE_BPS, 0, 4 * SECOND)
    left = rig.run(4 * SECOND)
    assert len(left) > 3600
    assert rig.status.classes.R.waits.p50_s < 0.06
    assert (marked(left) > 0) == (ecn == ECT0)

    left += rig.run(5 * SECOND)
    counted = rig.status.classes.R
    assert (counted.packets, counted.drops.early) == (len(left), sent - len(left))
    assert counted.marks == round(marked(left) * len(left))


def test_a_link_that_leaves_red_keeps_none_of_its_entries():
    rig = red()
    assert rig.table("rd_red")
    rig.set(policy="droptail")
    assert not rig.table("rd_red") + rig.table("rd_red_steps")
    assert marked(stand(rig, 30, [udp(R, size=SIZE, ecn=ECT0)], 2)) == 0


@pytest.mark.parametrize(("ins", "outs", "in_marked"), [(1, 3, False), (15, 1, True)])
def test_rio_marks_in_by_its_own_part_of_the_queue_and_out_by_the_whole(ins, outs, in_marked):
    frames = [udp(dscp, size=SIZE, ecn=ECT0) for dscp in [DSCP_IN] * ins + [R] * outs]
    left = stand(rio(), 17, frames, 6)
    assert marked([one for one in left if dscp_of(one.frame) == R]) == 1
    in_probability = marked([one for one in left if dscp_of(one.frame) == DSCP_IN])
    assert 0 < in_probability < 0.02 if in_marked else in_probability == 0


@pytest.mark.parametrize("dscp", [R, 12, 46])
def test_under_rio_any_other_traffic_gets_only_what_in_leaves(dscp):
    rig = rio()
    sent = rig.stream(udp(DSCP_IN, size=SIZE), 7e6, 0, 4 * SECOND)
    rig.stream(udp(dscp, size=SIZE), 2e6, 0, 4 * SECOND)
    dscps = [dscp_of(one.frame) for one in rig.run(5 * SECOND)]
    assert dscps.count(DSCP_IN) > 0.99 * sent
    assert dscps.count(dscp) == pytest.approx(500, rel=0.15)
    assert rig.status.classes.D.packets == dscps.count(DSCP_IN)


@pytest.mark.parametrize(
    ("policy", "buffer_ms", "thresholds_ms"),
    [("red", 250, [5, 20, 5, 20]), ("red", 2, [0.5, 2, 0.5, 2]), ("rio", 2, [0.5, 1, 1, 2])],
)
def test_thresholds_shrink_into_the_buffer_that_the_target_has(policy, buffer_ms, thresholds_ms):
    decision, _ = POLICIES[policy].decide(
        Link(1, 8e9, policy=policy), buffer_ms * 10**6, IDLE, None
    )
    found = [1000 * own for ramp in decision.own.ramps for own in (ramp.min, ramp.max)]
    assert found == pytest.approx(thresholds_ms)
