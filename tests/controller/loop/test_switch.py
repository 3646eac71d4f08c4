"""What the control loop writes, and when it does not."""

import asyncio
from dataclasses import replace

import pytest
from finsy.proto import p4r

from rdcommon.errors import UserError
from rdctl.loop import capacity
from rdctl.model import Forwarding, Link, SwitchPlan
from rdctl.pipeline.entries import decode
from rdctl.pipeline.p4info import RD_TABLES, Pipeline
from rdctl.targets.bmv2.driver import HtbQueues
from tests.support.frames import D, R, udp
from tests.support.virtual import IN, MS, OUT, SECOND, Rig, program, wire

BRIDGE = SwitchPlan("s1", (Link(3, 20e6),), Forwarding(bridge_ports=(1, 2, 3)))


def settings_written(rig):
    """Everything but the epoch, which moves at every tick."""
    return [u for u in rig.client.written if not u.entity.table_entry.is_default_action]


def busy_rig(plan):
    rig = Rig(plan)
    for flow in range(4):
        for dscp in (R, D):
            rig.stream(udp(dscp, flow, 1500), 3e6, flow * MS, 3 * SECOND)
    rig.run(3 * SECOND)
    return rig


def ethernet(destination, source):
    return destination.to_bytes(6) + source.to_bytes(6) + udp(R)[12:]


def ports_reached(rig, port, frame):
    rig.send(rig.now_ns, frame, port)
    return sorted(left.port for left in rig.run(rig.now_ns + 200 * MS))


@pytest.mark.parametrize("policy", ["rd", "rd-published", "droptail"])
def test_a_restart_writes_nothing_and_keeps_the_totals(policy):
    rig = busy_rig(wire(policy=policy))
    rig.run(3600 * MS)
    totals = [(own.packets, own.bytes, own.drops) for own in rig.status.classes]
    rig.start_controller()
    assert (settings_written(rig), rig.queues.sets) == ([], 0)
    assert [(own.packets, own.bytes, own.drops) for own in rig.status.classes] == totals


def test_the_same_plan_again_and_idle_periods_write_nothing():
    rig = Rig(BRIDGE, ports=(1, 2, 3))
    rig.client.written.clear()
    rig.reconfigure(replace(BRIDGE))
    rig.run(2 * SECOND)
    assert (settings_written(rig), rig.queues.sets) == ([], 1)


def test_padded_and_canonical_byte_strings_are_the_same_entry():
    rig = Rig(wire())
    padded = next(u.entity.table_entry for u in rig.client.written if u.entity.table_entry.match)
    canonical = p4r.TableEntry()
    canonical.CopyFrom(padded)
    for field in canonical.match:
        field.ternary.value = field.ternary.value.lstrip(b"\0") or b"\0"
    assert canonical != padded
    assert decode(rig.pipeline, canonical) == decode(rig.pipeline, padded)


def test_cleared_tables_are_noticed_and_restored():
    rig = Rig(wire())
    before = {name: len(rig.table(name)) for name in RD_TABLES}
    rig.switch.service.set_pipeline(*program())
    with pytest.raises(ConnectionError):
        asyncio.run(rig.loop.tick())
    rig.start_controller()
    assert {name: len(rig.table(name)) for name in RD_TABLES} == before
    assert ports_reached(rig, IN, udp(D)) == [OUT]


def test_new_k_and_d_are_in_force_at_once():
    rig = busy_rig(wire(policy="rd-published"))
    rig.set(k=4, d_s=0.005)
    r, d = rig.switch.get_queues()["ports"][str(OUT)]["queues"]
    assert (r["weight"], d["weight"]) == pytest.approx((0.8, 0.2))
    assert (r["limit_bytes"], d["limit_bytes"]) == (625_000 - 2500, 2500)


def test_changing_the_policy_leaves_no_entry_of_the_old_one():
    rig = busy_rig(wire(policy="rd"))
    assert rig.table("rd_shares")
    rig.set(policy="rd-published")
    assert rig.table("rd_shares") == []


def test_the_dscps_of_class_d_can_be_changed():
    rig = Rig(wire())
    rig.reconfigure(replace(rig.plan, d_dscps=frozenset({10})))
    for dscp in (10, 45, 46):
        rig.send(MS, udp(dscp))
    rig.run(400 * MS)
    assert [own.packets for own in rig.status.classes] == [2, 1]


def test_adding_a_link_keeps_the_others_totals_and_a_reused_place_starts_at_zero():
    rig = Rig(wire())
    ports_reached(rig, IN, udp(R))
    rig.reconfigure(replace(rig.plan, links=(Link(IN, 20e6), Link(OUT, 20e6))))
    assert [link.classes.R.packets for link in rig.loop.status()] == [0, 1]
    rig.reconfigure(replace(rig.plan, links=()))
    assert rig.switch.get_queues()["ports"][str(OUT)]["rate_bps"] == 0
    rig.reconfigure(replace(rig.plan, links=(Link(IN, 20e6),)))
    assert rig.status.classes.R.packets == 0


def test_a_bridge_floods_then_learns_and_follows_a_move():
    rig, a, b = Rig(BRIDGE, ports=(1, 2, 3)), 0x0200_0000_000A, 0x0200_0000_000B
    assert ports_reached(rig, 1, ethernet(b, a)) == [2, 3]
    assert ports_reached(rig, 3, ethernet(a, b)) == [1]
    assert ports_reached(rig, 1, ethernet(b, a)) == [3]
    assert ports_reached(rig, 3, ethernet(b, b + 2)) == []
    assert ports_reached(rig, 2, ethernet(a, b)) == [1]
    rig.start_controller()
    assert settings_written(rig) == []
    assert ports_reached(rig, 1, ethernet(b, a)) == [2]
    assert ports_reached(rig, 1, ethernet(2**48 - 1, a)) == [2, 3]


@pytest.mark.parametrize(
    ("ports", "message"),
    [(range(1, 66), "65 links share a pipe, but the pipeline serves 64"), ([300], "port 300")],
)
def test_a_plan_beyond_the_build_is_refused(ports, message):
    plan = SwitchPlan("s1", tuple(Link(port, 1e6) for port in ports))
    with pytest.raises(UserError, match=message):
        capacity.check(Pipeline(program()[0]), plan, HtbQueues("s1"))


def test_64_links_count_apart():
    ports = range(1, 65)
    pairs = tuple((port, port + 1) for port in ports[::2])
    rig = Rig(SwitchPlan("s1", tuple(Link(p, 1e8) for p in ports), Forwarding(pairs)), ports)
    for port in ports:
        for flow in range(port % 7):
            rig.send(MS, udp(D, flow), port + 1 if port % 2 else port - 1)
    rig.run(400 * MS)
    for link in rig.loop.status():
        assert round(link.classes.D.flows) == link.classes.D.packets == link.link.port % 7
