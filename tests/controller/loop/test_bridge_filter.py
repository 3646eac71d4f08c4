"""The addresses that IEEE 802.1Q reserves for one link: PAUSE, LACP, 802.1X, LLDP and the rest."""

import asyncio

from finsy.proto import p4r

from rdctl.model import Forwarding, Link, SwitchPlan
from rdctl.pipeline.forwarding import stations
from tests.controller.loop.test_switch import ethernet, ports_reached, settings_written
from tests.support.virtual import Rig

BPDU = 0x0180_C200_0000
HOST = 0x0200_0000_000A


def switch(**more):
    forwarding = Forwarding(pairs=((4, 5),), bridge_ports=(1, 2, 3), **more)
    return Rig(SwitchPlan("s1", (Link(3, 20e6), Link(5, 20e6)), forwarding), ports=range(1, 6))


def test_a_bridge_filters_just_the_reserved_addresses_and_a_pair_passes_them_all():
    rig = switch()
    for last in range(0x12):
        plain = ethernet(BPDU + last, HOST)
        for frame in (plain, plain[:12] + b"\x81\0\0\7" + plain[12:]):
            assert ports_reached(rig, 1, frame) == ([] if 1 <= last <= 0x0F else [2, 3])
            assert ports_reached(rig, 4, frame) == [5]
    rig.start_controller()
    assert settings_written(rig) == []


def test_a_static_entry_overrides_the_filter():
    rig = switch(static_macs={BPDU + 0x0E: 2})
    assert ports_reached(rig, 1, ethernet(BPDU + 0x0E, HOST)) == [2]


def test_a_full_table_keeps_the_filter():
    rig = switch()
    digests = p4r.DigestList(digest_id=rig.pipeline.learn_digest_id)
    for mac in range(HOST, HOST + stations(rig.pipeline) + 20):
        members = digests.data.add().struct.members
        members.add(bitstring=mac.to_bytes(6))
        members.add(bitstring=b"\2")
    asyncio.run(rig.loop.learn(digests))
    assert len(rig.table("forward_destinations")) == 4096
    assert ports_reached(rig, 1, ethernet(BPDU + 1, HOST)) == []
