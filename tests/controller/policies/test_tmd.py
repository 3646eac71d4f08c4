"""TMD, with the real P4 program and control loop on the virtual clock."""

from itertools import pairwise

import pytest

from rdctl.model import Link, PerClass
from rdctl.policies import tmd
from rdctl.policies.base import IDLE, Load
from tests.support.frames import SLOW_START, D, serial_of, tcp, udp
from tests.support.virtual import MS, SECOND, Rig, wire

RATE_BPS, SIZE = 8e6, 1000  # a frame each millisecond


def new_rig(**start):
    """Without the controller, the partitions stay at the first 100 kB for A and 200 kB for S."""
    return Rig(wire(RATE_BPS, policy="tmd", buffer_s=0.3), **start)


@pytest.mark.parametrize(
    ("k", "load", "partitions"),
    [
        (0.5, IDLE, (100_000, 200_000)),
        (0.5, PerClass(Load(100), Load(100)), (200_000, 100_000)),
        (2, PerClass(Load(10), Load(20)), (60_000, 240_000)),
        (0.5, PerClass(Load(7), Load(0)), (280_000, 20_000)),
        (0.5, PerClass(Load(10_000), Load(1)), (299_985, 3044)),
    ],
)
def test_the_partitions_follow_equation_5_4_and_are_never_empty(k, load, partitions):
    decision, _ = tmd.decide(
        Link(1, RATE_BPS, blocks=frozenset([tmd.TmdSettings(k=k)])), 300_000, load, None
    )
    assert decision.class_limits_bytes == partitions


def overflow(flag):
    """One class sends 1.1 times the link's rate, and the other 0.2. Gives the first's serials."""
    rig = new_rig()
    for serial in range(2200):
        rig.send(serial * MS * 10 // 11, tcp(size=SIZE, serial=serial, reserved=flag))
    rig.stream(tcp(size=SIZE, reserved=SLOW_START - flag), 0.2 * RATE_BPS, 0, 2 * SECOND)
    return [
        [serial_of(one.frame) for one in left if one.frame[46] & SLOW_START == flag]
        for left in (rig.run(until_s * SECOND, controller=False) for until_s in (2, 3))
    ]


@pytest.mark.parametrize(("flag", "partition"), [(0, 100), (SLOW_START, 200)])
def test_a_class_that_overflows_keeps_its_partition_full_in_the_order_of_arrival(flag, partition):
    sent, still_queued = overflow(flag)
    assert sent == sorted(sent)
    assert len(still_queued) == pytest.approx(partition, rel=0.1)


def test_class_a_loses_its_excess_in_short_runs():
    sent, _ = overflow(0)
    runs = [later - earlier - 1 for earlier, later in pairwise(sent[500:])]
    assert 0 < max(runs) <= 8, "the excess of a whole wait is about 35 frames"


@pytest.mark.parametrize("start_ns", [10 * SECOND, (1 << 32) * 1000 - SECOND])
def test_a_class_that_overflows_costs_the_other_nothing_and_the_link_stays_busy(start_ns):
    rig = new_rig(start_ns=start_ns)
    rig.stream(tcp(size=SIZE), 1.1 * RATE_BPS, 0, 3 * SECOND)
    sent = rig.stream(tcp(size=SIZE, reserved=SLOW_START), 0.2 * RATE_BPS, 0, 3 * SECOND)
    assert len(rig.run(3 * SECOND, controller=False)) == pytest.approx(3000, abs=2)
    late = rig.run(4 * SECOND, controller=False)
    assert 80 < len(late) < 170, "the queue is about A's partition, with S's packets among it"
    assert sum(one.frame[46] & SLOW_START > 0 for one in rig.departures) == sent


def test_only_the_flag_makes_class_s_and_the_flow_counts_move_the_partitions():
    rig = new_rig()
    others = [tcp(flow, reserved=flow) for flow in range(8)] + [
        udp(D),
        udp(D, 1)[:46] + b"\xff" * 18,
    ]
    for frame in others + [tcp(flow, reserved=flow) for flow in range(8, 13)]:
        rig.stream(frame, 10e3, 0, 3 * SECOND)
    rig.run(2 * SECOND + 100 * MS)
    a, s = rig.status.classes
    assert (a.flows, s.flows) == pytest.approx((10, 5), abs=0.2)
    assert (a.limit_bytes, s.limit_bytes) == (240_000, 60_000)
