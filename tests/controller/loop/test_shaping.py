"""A link's framing, behind a shaper that adds the same bytes to every frame, as Tofino's does."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rdctl.loop.shaping import MAX_OVERRUN, Sent, rate_factor
from rdctl.model import Framing, Link
from rdctl.targets.tofino.driver import TofinoQueues
from tests.controller.loop.test_framing import K_ERRORS, RATE_BPS, line_bps, overload
from tests.controller.policies.traffic import Traffic
from tests.support import virtual
from tests.support.frames import D, R
from tests.support.line import DOCSIS, ETHERNET, MIXES, PPPOE, line_waits_s

ADDED_BYTES = TofinoQueues.traits.shaper_overhead_bytes

framings = st.builds(Framing, st.integers(-14, 242), st.integers(0, 256))
mixes = st.lists(st.integers(60, 1514), min_size=1, max_size=8)


def factor_after(framing, sizes, load):
    """After a period in which these frames took `load` of the line."""
    rounds = load * 1e9 / 8 / sum(map(framing.size, sizes))
    sent = Sent(rounds * len(sizes), rounds * sum(sizes))
    return rate_factor(Link(1, 1e9, framing=framing), TofinoQueues.traits, sent)


def line_load(framing, sizes, factor):
    """While these frames fill the shaper."""
    return factor * sum(map(framing.size, sizes)) / sum(size + ADDED_BYTES for size in sizes)


@given(framings, mixes)
def test_an_idle_links_rate_is_safe_for_any_frames(framing, sizes):
    assert line_load(framing, sizes, factor_after(framing, [60], 0)) <= 1 + 1e-9


@given(framings, mixes, st.floats(0, 1))
def test_the_rate_is_safe_for_the_last_mix_and_nearly_so_for_full_frames(framing, sizes, load):
    factor = factor_after(framing, sizes, load)
    assert line_load(framing, sizes, factor) <= 1 + 1e-9
    assert line_load(framing, [1514], factor) <= 1 + MAX_OVERRUN + 1e-9


@pytest.mark.parametrize("framing", [ETHERNET, DOCSIS, PPPOE])
def test_calls_on_a_half_empty_link_leave_it_safe_for_a_download(framing):
    assert line_load(framing, [1514], factor_after(framing, [100], 0.5)) == pytest.approx(1)


class FixedOverheadQueues(virtual.DirectQueues):
    traits = replace(
        virtual.DirectQueues.traits,
        shaper_overhead_bytes=ADDED_BYTES,
        wire_overhead_bytes=ETHERNET.overhead_bytes,
    )

    async def apply(self, ports):
        [(link, queues, _, factor)] = ports
        link = replace(link, rate_bps=link.rate_bps * factor, framing=Framing(ADDED_BYTES))
        d = queues.D._replace(
            guaranteed_bps=queues.D.guaranteed_bps * factor,
            limit_bytes=queues.D.limit_bytes * min(factor, 1),
        )
        await super().apply([ports[0]._replace(link=link, queues=queues._replace(D=d))])


@pytest.mark.parametrize(
    ("framing", "mix", "used"),
    [
        (ETHERNET, "small", 0.935),
        (PPPOE, "mixed", 1),
        (DOCSIS, "small", 0.72),
        (DOCSIS, "mixed", 0.987),
        (DOCSIS, "full", 1),
        (Framing(60), "small", 1),
        (Framing(60), "full", 1),
    ],
)
def test_the_line_forms_no_queue_and_k_and_d_hold(monkeypatch, framing, mix, used):
    monkeypatch.setattr(virtual, "DirectQueues", FixedOverheadQueues)
    rig, last = overload(framing, MIXES[mix], 8, framing=framing)
    r_bps, d_bps = (line_bps(framing, last, dscp) for dscp in (R, D))
    assert max(line_waits_s(rig.departures, RATE_BPS, framing)) < 0.005
    assert (r_bps + d_bps) / RATE_BPS == pytest.approx(used, abs=0.007)
    assert r_bps / d_bps == pytest.approx(2, rel=K_ERRORS[mix])
    assert rig.status.classes.D.drops.late == 0


def test_a_link_without_an_overhead_is_ethernet_and_polices_a_flood_of_short_frames(monkeypatch):
    monkeypatch.setattr(virtual, "DirectQueues", FixedOverheadQueues)
    traffic = Traffic(4, rate_bps=2e6)
    traffic.flows(4, R, 0.6e6, size=200)
    traffic.flow(R, 4e6, size=200)
    assert traffic.run(4).classes.R.drops.policed > 0
    assert max(line_waits_s(traffic.rig.departures, 2e6, ETHERNET)) < 0.005
    last = [left for left in traffic.rig.departures if left.start_ns >= 3 * virtual.SECOND]
    assert len(last) * 8 * ETHERNET.size(200) == pytest.approx(2e6, rel=0.007)
