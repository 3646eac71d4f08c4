"""What `rd` keeps in the switch is safe without a controller, across wraps, and between ports."""

import pytest

from rdctl.pipeline.constants import P4
from tests.controller.policies.traffic import RATE_BPS, Traffic, flow_in_cell, outcome
from tests.support.frames import ECT0, D, R
from tests.support.virtual import OUT

TICK_NS = 1000
T_TICKS = 1 << P4["RD_T_BITS"]
SPAN_TICKS = 4 * T_TICKS
WRAP_TICKS = {
    "units": 1 << 32 - P4["RD_UNIT_BITS"],
    "ticks": 1 << 32,
    "stamps of T": T_TICKS << 16,
    "stamps of 4 T": SPAN_TICKS << 16,
    "clock": 1 << 48 - P4["RD_FRACTION_BITS"],
}
# The switch notices within four spans that its controller has stopped.
DEATH_S, NOTICED_S, END_S = 4, 9, 14


def abandoned(loaded):
    """The controller stops on an idle link, or under a load that leaves small shares."""
    traffic = Traffic(END_S)
    if loaded:
        traffic.downloads(16, R, end_s=DEATH_S)
        traffic.flows(8, D, 2e6, end_s=DEATH_S)
    status = traffic.run(DEATH_S)
    assert (status.classes.D.share_bps < RATE_BPS / 20) == loaded
    return traffic


@pytest.mark.parametrize("loaded", [False, True], ids=["idle", "loaded"])
@pytest.mark.parametrize("flows", [2, 8])
def test_without_a_controller_the_bound_holds_and_marking_does_not_pay(loaded, flows):
    traffic = abandoned(loaded)
    r, d = (traffic.downloads(flows, dscp, start_s=DEATH_S) for dscp in (R, D))
    traffic.finish(controller=False)
    assert outcome(d).waits_s[-1] <= 0.01
    r_bps, d_bps = (outcome(own, NOTICED_S, END_S).bps for own in (r, d))
    assert d_bps <= 1.02 * r_bps
    assert r_bps + d_bps >= 0.98 * RATE_BPS


@pytest.mark.parametrize(("dscp", "part"), [(R, 0.9), (D, 0.49)])
def test_stale_small_shares_do_not_throttle_an_empty_link(dscp, part):
    """The fast queue keeps its last rate, which is at least half of the link's."""
    traffic = abandoned(loaded=True)
    flow = traffic.flow(dscp, part * RATE_BPS, start_s=DEATH_S + 1)
    traffic.finish(controller=False)
    assert outcome(flow, NOTICED_S, END_S).lost == 0


def mix(traffic, start_s=0, end_s=None):
    """Traffic that uses every register. Two of its flows are signalled, by marks."""
    times = {"start_s": start_s, "end_s": end_s}
    return [
        traffic.flows(3, R, 2e6, **times),
        traffic.flow(D, 4e6, **times),
        traffic.flows(2, D, 1.6e6, ecn=ECT0, **times),
        traffic.calls(2, D, **times),
        traffic.calls(2, R, **times),
    ]


def outcomes_from(start_ticks):
    traffic = Traffic(7, rate_bps=5e6, start_ns=start_ticks * TICK_NS)
    flows = mix(traffic)
    traffic.finish()
    return [outcome(flow) for flow in flows]


@pytest.mark.parametrize("wrap", WRAP_TICKS)
@pytest.mark.parametrize("spans_before", [1, 2, 4])
def test_a_clock_that_wraps_changes_the_fate_of_no_packet(wrap, spans_before):
    plain = outcomes_from(8 * SPAN_TICKS)
    assert plain[2].marked > 0
    wrapped = outcomes_from(3 * WRAP_TICKS[wrap] - spans_before * SPAN_TICKS)
    assert [own[:3] for own in wrapped] == [own[:3] for own in plain]
    assert wrapped == plain


@pytest.mark.parametrize("dscp", [R, D])
@pytest.mark.parametrize(
    "idle_ticks",
    [
        *(round(wraps * WRAP_TICKS["units"]) for wraps in (0.45, 0.55, 0.95, 1, 2)),
        WRAP_TICKS["ticks"],
        WRAP_TICKS["stamps of T"],
        WRAP_TICKS["stamps of 4 T"] // 2,
        WRAP_TICKS["stamps of 4 T"] - WRAP_TICKS["units"],
        WRAP_TICKS["stamps of 4 T"] + WRAP_TICKS["units"],
    ],
)
def test_a_heavy_flow_that_was_idle_across_a_wrap_comes_back_light(dscp, idle_ticks):
    back_s = 3 + idle_ticks * TICK_NS / 1e9
    traffic = Traffic(back_s + 1, rate_bps=5e6)
    own = {"source": 900, "port": 4500}
    traffic.downloads(end_s=3)
    heavy = traffic.flow(dscp, 5e6, end_s=3, **own)
    traffic.downloads(start_s=back_s - 3)
    call = traffic.calls(1, dscp, start_s=back_s, **own)
    traffic.run(3)
    traffic.run(back_s - 3, controller=False)
    traffic.finish()
    assert outcome(heavy).lost > 0
    assert outcome(call).lost == 0
    assert outcome(call).waits_s[-1] <= 0.01


def test_traffic_to_an_unmanaged_port_touches_no_flow_state():
    """It has the 5-tuple of managed flows, in the cell that a packet with no link would index."""
    own = flow_in_cell(0)

    def outcomes(unmanaged):
        traffic = Traffic(4, rate_bps=5e6)
        flows = [*mix(traffic), *(traffic.calls(1, dscp, **own) for dscp in (R, D))]
        for dscp in unmanaged:
            traffic.flow(dscp, 10e6, into=OUT, **own)
        status = traffic.finish()
        passed = sum(left.port != OUT for left in traffic.rig.departures)
        return passed, status, [outcome(flow) for flow in flows]

    passed, *with_others = outcomes([R, D])
    assert passed == 2 * 3333
    assert outcomes([]) == (0, *with_others)
