"""The timestamp vector, from packets through the P4 program to the controller's estimate."""

import pytest
from finsy.proto import p4r

from rdctl.loop.counts import growth
from rdctl.loop.flows import linear_count
from rdctl.pipeline import columns
from tests.support.frames import D, R, flow_of, udp
from tests.support.virtual import MS, SECOND, Rig, wire


def chatter(rig, dscp, flows, start_ns, end_ns, every_ns=300 * MS):
    """Each flow sends once in each interval, at a phase of its own."""
    for flow in range(flows):
        frame = udp(dscp, flow)
        for at_ns in range(start_ns + flow * every_ns // flows, end_ns, every_ns):
            rig.send(at_ns, frame)


def counts(rig):
    return tuple(own.flows for own in rig.status.classes)


@pytest.mark.parametrize(("r", "d"), [(0, 1), (1, 0), (8, 30), (100, 100)])
def test_up_to_100_flows_are_counted_within_2(r, d):
    rig = Rig(wire())
    chatter(rig, R, r, 0, 3 * SECOND)
    chatter(rig, D, d, 0, 3 * SECOND, every_ns=20 * MS)
    for tick in range(2, 15):
        rig.run(tick * 200 * MS)
        assert counts(rig) == pytest.approx((r, d), abs=min(2, 0.1 + max(r, d) / 50))


@pytest.mark.parametrize("flows", [1_000, 10_000, 100_000])
def test_many_flows_are_counted_within_5_percent(flows):
    rig = Rig(wire(1e9))
    chatter(rig, R, flows, 0, 1400 * MS, every_ns=900 * MS)
    rig.run(1400 * MS)
    assert counts(rig) == pytest.approx((flows, 0), rel=0.05)


@pytest.mark.parametrize("stop_ms", [1001, 1100, 1199, 1201, 1399])
def test_a_flow_counts_for_e_after_its_last_packet_and_is_gone_within_e_plus_t(stop_ms):
    rig = Rig(wire())
    rig.send(stop_ms * MS, udp(D))
    rig.run((stop_ms + 999) * MS)
    assert counts(rig) == pytest.approx((0, 1), abs=0.01)
    rig.run((stop_ms + 1400) * MS)
    assert counts(rig) == (0, 0)


def test_counts_hold_while_the_epoch_wraps():
    rig = Rig(wire())
    rig.loop._sampler.epoch = 0xFFF5  # the same parity as the epoch that it replaces
    chatter(rig, R, 20, 0, 5 * SECOND)
    for flow in range(25):
        rig.send(flow * 200 * MS + MS, udp(D, flow))
    rig.run(1200 * MS)
    for tick in range(7, 25):
        rig.run(tick * 200 * MS)
        assert counts(rig) == pytest.approx((20, 5), abs=0.1)


@pytest.mark.parametrize("idle_epochs", [100, 0x8000 - 2, 0x8000 + 6, 0x10000 + 100])
def test_a_flow_idle_for_longer_than_the_epoch_wrap_counts_once(idle_epochs):
    rig = Rig(wire())
    rig.send(MS, udp(R))
    rig.run(2 * SECOND)
    rig.loop._sampler.epoch += idle_epochs - 12
    rig.run(2400 * MS)
    rig.send(2401 * MS, udp(R))
    rig.run(2600 * MS)
    assert counts(rig) == pytest.approx((1, 0), abs=0.01)


def test_a_restarted_controller_counts_right_after_one_period():
    rig = Rig(wire())
    chatter(rig, R, 12, 0, 5 * SECOND, every_ns=50 * MS)
    rig.run(2 * SECOND)
    rig.run(2500 * MS, controller=False)
    rig.start_controller()
    for tick in range(2, 10):
        rig.run((2500 + tick * 200) * MS)
        assert counts(rig) == pytest.approx((12, 0), abs=0.1)


def test_flows_that_ended_during_a_stall_are_soon_forgotten():
    rig = Rig(wire())
    chatter(rig, R, 5, 0, 9 * SECOND, every_ns=50 * MS)
    chatter(rig, D, 40, 2 * SECOND, 3 * SECOND)
    rig.run(SECOND)
    rig.run(7 * SECOND, controller=False)
    rig.run(7200 * MS)
    assert counts(rig) == pytest.approx((5, 0), abs=0.1)


def crowded_out(policy):
    """Twenty D flows send at once every 100 ms, and the queue has room for the first two."""
    rig = Rig(wire(1e6, policy=policy, d_s=0.020))
    for at_ns in range(0, 6 * SECOND, 100 * MS):
        for flow in range(20):
            rig.send(at_ns + flow, udp(D, flow, 1500))
    return rig


@pytest.mark.parametrize("policy", ["rd-published", "srd"])
def test_the_thesiss_policies_count_a_flow_whose_every_packet_is_dropped(policy):
    rig = crowded_out(policy)
    assert len({flow_of(each.frame) for each in rig.run(2 * SECOND)}) == 2
    assert counts(rig) == pytest.approx((0, 20), abs=0.1)


def test_a_pipeline_that_cannot_count_arrivals_counts_the_flows_that_leave():
    rig = crowded_out("rd-published")
    del rig.pipeline.tables["rd_arriving"]
    rig.start_controller()
    rig.run(2 * SECOND)
    assert counts(rig) == pytest.approx((0, 2), abs=0.1)


def test_a_change_of_policy_moves_the_count_to_the_other_side_of_the_queue():
    rig = crowded_out("rd-published")
    rig.run(SECOND)
    rig.set(policy="droptail")
    left = {flow_of(each.frame) for each in rig.run(3 * SECOND) if each.start_ns > 2 * SECOND}
    assert (counts(rig)[1], rig.table("rd_arriving")) == (pytest.approx(len(left), abs=0.1), [])
    rig.set(policy="rd-published")
    rig.run(4 * SECOND)
    assert counts(rig) == pytest.approx((0, 20), abs=0.1)


def test_a_full_vector_gives_a_large_finite_count():
    assert linear_count(4096, 4096) == linear_count(5000, 4096) == pytest.approx(34070, abs=1)


def test_a_counter_that_wraps_or_is_reset_never_gives_a_negative_step():
    assert growth({"a": 15, "b": 3, "c": 0}, {"a": 10, "b": 2**64 - 1, "c": 7}) == {
        "a": 5,
        "b": 3,
        "c": 0,
    }


@pytest.mark.parametrize(
    "cells",
    [[], [(0, 0), (3, 180), (0, 0), (1 << 40, 1 << 50)], [(2, 0), (0, 0), (0, 70), (1, 60)]],
    ids=["none", "unused", "one unit"],
)
def test_counts_keep_their_places_though_an_answer_leaves_out_zeros(cells):
    answer = p4r.ReadResponse()
    for packets, size in cells:
        entry = answer.entities.add().counter_entry
        entry.data.CopyFrom(p4r.CounterData(packet_count=packets, byte_count=size))
    found = columns.decode(answer.SerializeToString())
    assert list(zip(found.packets, found.bytes, strict=True)) == cells
