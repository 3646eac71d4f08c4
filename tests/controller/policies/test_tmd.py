"""TMD, with the real P4 program and control loop on the virtual clock."""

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


def test_each_class_keeps_what_its_partition_holds_in_the_order_of_arrival():
    rig = new_rig()
    for serial in range(440):
        rig.send(0, tcp(size=SIZE, serial=serial, reserved=SLOW_START * (serial % 2)))
    serials = [serial_of(one.frame) for one in rig.run(SECOND, controller=False)]
    assert serials == sorted(serials)
    in_s = sum(serial % 2 for serial in serials)
    assert (len(serials) - in_s, in_s) == (98, 197), "each frame counts with its bridge header"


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
