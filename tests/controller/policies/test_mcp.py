"""MCP's router, with the real P4 program on the virtual clock."""

import pytest

from rdctl.model import Link
from rdctl.policies.mcp import MAX_RATE_BPS, egress_entries
from rdctl.targets.base import Traits
from tests.support.frames import FAIRING, SEEN, THIS_PATH, R, code_of, flow_of, mcp, shim, udp
from tests.support.virtual import MS, SECOND, Rig, wire

RATE_BPS, SIZE = 8e6, 500


def new_rig(**start):
    return Rig(wire(RATE_BPS, policy="mcp"), **start)


def codes(rig, until_ms):
    return {code_of(one.frame) for one in rig.run(until_ms * MS, controller=False)}


@pytest.mark.parametrize(
    ("utilisation", "code"), [(0.47, 0), (0.49, 1), (0.87, 1), (0.89, 2), (0.975, 2), (0.985, 3)]
)
def test_the_code_tells_the_utilisation_from_the_end_of_the_first_period(utilisation, code):
    rig = new_rig()
    rig.stream(mcp(size=SIZE), utilisation * RATE_BPS, 0, SECOND)
    assert codes(rig, 200) == {0}
    rig.run(202 * MS, controller=False)
    assert codes(rig, 1000) == {code}


def test_other_traffic_counts_and_is_left_as_it_was():
    rig = new_rig()
    legacy = udp(R, 1, SIZE)
    rig.stream(legacy, 0.9 * RATE_BPS, 0, SECOND)
    rig.send(500 * MS, mcp())
    assert {one.frame for one in rig.run(850 * MS)} == {legacy, mcp(2, SEEN)}
    assert (rig.status.own["code"], rig.status.own["periods"][2]) == (2, 3)


def test_a_standing_queue_adds_to_the_utilisation():
    rig = new_rig()
    for _ in range(300):
        rig.send(0, udp(R, 1, SIZE))
    rig.stream(mcp(size=SIZE), 0.85 * RATE_BPS, 0, 2 * SECOND)
    # The queue falls from 150 ms by 30 ms a period, and is empty at 1 s.
    left = [one for one in rig.run(3 * SECOND) if flow_of(one.frame) == 0]
    per_period = len(left) // 10
    middles = [code_of(one.frame) for one in left[per_period // 2 :: per_period]]
    assert middles == [0, 3, 3, 3, 3, 1, 1, 1, 1, 1]


def test_after_silence_the_code_is_0():
    rig = new_rig()
    rig.stream(mcp(size=SIZE), RATE_BPS, 0, 599 * MS)
    rig.send(900 * MS, mcp())
    assert codes(rig, 800) == {0, 3}
    assert codes(rig, 1000) == {0}


def test_the_code_holds_across_the_wrap_of_the_clock():
    rig = new_rig(start_ns=(1 << 32) * 1000 - 450 * MS)
    rig.stream(mcp(size=SIZE), 0.93 * RATE_BPS, 0, 2 * SECOND)
    rig.run(210 * MS, controller=False)
    assert codes(rig, 2000) == {2}


@pytest.mark.parametrize("armed", [False, True])
@pytest.mark.parametrize(("utilisation", "own"), [(0.2, 0), (0.6, 1), (0.92, 2), (1, 3)])
def test_every_shim_gets_the_higher_code_and_fairing_only_at_1_and_2(utilisation, own, armed):
    rig = new_rig()
    rig.stream(udp(R, 1, SIZE), utilisation * RATE_BPS, 0, 400 * MS)
    rig.send(250 * MS, mcp(bits=FAIRING | THIS_PATH * armed, flow=2))
    expected = []
    for code in range(4):
        for bits in (0, FAIRING, THIS_PATH, SEEN):
            rig.send(300 * MS, mcp(code, bits))
            higher = max(code, own)
            expected.append(shim(higher, bits | SEEN | FAIRING * (armed and higher in (1, 2))))
    assert [one.frame[42:50] for one in rig.run(SECOND) if flow_of(one.frame) == 0] == expected


def test_a_request_for_fairing_lasts_to_the_end_of_the_next_period():
    rig = new_rig()
    rig.stream(mcp(size=SIZE), 0.5 * RATE_BPS, 0, SECOND)
    rig.send(250 * MS + 1000, mcp(bits=FAIRING | THIS_PATH, flow=2))
    fairing_ms = [one.start_ns / MS for one in rig.run(SECOND) if one.frame[47] & FAIRING]
    assert (fairing_ms[0], fairing_ms[-1]) == pytest.approx((250, 600), abs=4)


def test_a_link_with_another_policy_leaves_the_shim_alone():
    rig = Rig(wire(policy="droptail"))
    rig.send(0, mcp())
    assert [one.frame for one in rig.run(MS)] == [mcp()]


def test_the_bounds_of_the_fastest_link_fit_their_fields_unclipped():
    entries = egress_entries(Link(1, MAX_RATE_BPS, policy="mcp"), Traits())
    highest = max(
        [own.param(f"code_{n}") for n in (1, 2, 3)]
        for own in entries.values()
        if own.name == "rd_mcp_bound"
    )
    assert highest == pytest.approx([part * MAX_RATE_BPS / 40 for part in (0.48, 0.88, 0.98)])
    assert highest[-1] < 1 << 32
