"""A link that feeds a line of the same rate, which counts its own framing."""

import random
from dataclasses import replace

import pytest

from rdctl.model import Forwarding, Framing, Link, SwitchPlan
from tests.support.frames import TCP, D, R, between, dscp_of, udp
from tests.support.line import DOCSIS, ETHERNET, MIXES, line_waits_s
from tests.support.virtual import IN, MS, SECOND, Rig, wire

RATE_BPS = 4e6
WIDE = Framing(60, 200)
# Frames under 128 bytes are never greedy, so rd does not trim their share. These senders then get
# ratios from 1.7 to 2.2 on a link with no framing too.
K_ERRORS = {"small": 0.2, "mixed": 0.2, "full": 0.05}


def offer(rig, framing, sizes, dscp, flows, part, end_ns):
    """Each flow offers `part` of the line, and takes no notice of losses."""
    rng = random.Random(dscp)
    for flow in range(flows):
        frames, at_ns = [between(flow, 9, dscp, dscp, size, protocol=TCP) for size in sizes], 0
        while at_ns < end_ns:
            frame = rng.choice(frames)
            gap_ns = framing.size(len(frame)) * 8 * SECOND / (part * RATE_BPS)
            rig.send(at_ns + rng.random() * gap_ns, frame)
            at_ns += gap_ns


def overload(line, sizes, end_s, **link):
    """Two flows in each class. Gives the rig, and what left in the last two seconds."""
    rig = Rig(wire(RATE_BPS, d_s=0.04, **link))
    offer(rig, line, sizes, R, 2, 0.42, end_s * SECOND)
    offer(rig, line, sizes, D, 2, 0.42, end_s * SECOND)
    rig.run((end_s - 2) * SECOND)
    return rig, rig.run(end_s * SECOND)


def line_bps(framing, departures, dscp):
    return sum(framing.size(len(own.frame)) for own in departures if dscp_of(own.frame) == dscp) * 4


@pytest.mark.parametrize("mix", MIXES)
@pytest.mark.parametrize("framing", [ETHERNET, WIDE])
def test_weights_share_the_line_by_k_and_it_forms_no_queue(framing, mix):
    rig, last = overload(framing, MIXES[mix], 3, policy="rd-published", framing=framing)
    r_bps, d_bps = (line_bps(framing, last, dscp) for dscp in (R, D))
    assert max(line_waits_s(rig.departures, RATE_BPS, framing)) < 1e-6
    assert r_bps + d_bps == pytest.approx(RATE_BPS, rel=0.005)
    assert r_bps / d_bps == pytest.approx(2, rel=0.05)


@pytest.mark.parametrize("framing", [ETHERNET, WIDE])
def test_srds_limit_alone_keeps_small_frames_within_d(framing):
    """The queue that shrinks in the first period cannot be flushed."""
    rig = Rig(wire(RATE_BPS, d_s=0.04, policy="srd", framing=framing))
    for dscp in (R, D):
        offer(rig, framing, [60], dscp, 2, 0.42, 2 * SECOND)
    rig.run(800 * MS)
    before = rig.status.classes.D.drops
    rig.run(2 * SECOND)
    after = rig.status.classes.D.drops
    assert after.tail > before.tail
    assert after.late == before.late


def test_without_its_framing_the_queue_forms_on_the_line():
    rig, _ = overload(ETHERNET, MIXES["full"], 3)
    assert max(line_waits_s(rig.departures, RATE_BPS, ETHERNET)) > 0.04


@pytest.mark.parametrize("mix", MIXES)
@pytest.mark.parametrize("framing", [ETHERNET, WIDE])
def test_rd_shares_the_line_by_k_and_sees_that_it_is_full(framing, mix):
    rig, last = overload(framing, MIXES[mix], 6, framing=framing)
    r_bps, d_bps = (line_bps(framing, last, dscp) for dscp in (R, D))
    r, d = rig.status.classes
    assert max(line_waits_s(rig.departures, RATE_BPS, framing)) < 1e-6
    assert r_bps + d_bps == pytest.approx(RATE_BPS, rel=0.005)
    assert r_bps / d_bps == pytest.approx(2, rel=K_ERRORS[mix])
    assert d.drops.late == 0
    assert r.rate_bps + d.rate_bps == pytest.approx(RATE_BPS, rel=0.01)


@pytest.mark.parametrize("framing", [ETHERNET, WIDE])
def test_a_burst_of_small_frames_fills_the_fast_queue_only_as_far_as_d_allows(framing):
    rig = Rig(wire(RATE_BPS, framing=framing))
    for flow in range(200):
        rig.send(MS, udp(D, flow, 60))
    left = rig.run(400 * MS)
    assert 0.5 < max(own.start_ns - MS for own in left) / (10 * MS) <= 1
    assert rig.status.classes.D.drops.late == 0


def test_each_link_has_its_own_framing_and_keeps_its_entry_while_others_come_and_go():
    def shares():
        return {
            entry.exact("port"): own.name
            for entry, own in installed()
            if entry.table == "rd_shares"
        }

    def installed():
        return rig.loop._tables.installed.items()

    framings = {2: WIDE, 4: None, 6: ETHERNET, 8: DOCSIS}
    links = tuple(Link(port, RATE_BPS, framing=own) for port, own in framings.items())
    pairs = tuple((port - 1, port) for port in framings)
    rig = Rig(SwitchPlan("s1", links, Forwarding(pairs)), ports=range(1, 9))
    before = shares()
    assert len(set(before.values())) == 4

    rig.reconfigure(replace(rig.plan, links=(links[0], replace(links[1], framing=Framing(99)))))
    assert shares()[2] == before[2]
    rig.start_controller()
    assert all(update.entity.table_entry.is_default_action for update in rig.client.written)
    for port in (IN, 3):
        rig.send(MS, udp(R, size=60), port)
    times_ns = {own.port: own.end_ns - own.start_ns for own in rig.run(2 * MS)}
    assert times_ns == {2: 200 * 2000, 4: 159 * 2000}
