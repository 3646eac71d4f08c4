"""What `rd` does for traffic with DSCP 0: light flows use the fast queue, and L4S is class D."""

from itertools import groupby, pairwise

import pytest

from rdctl.policies.rd.policy import RdSettings
from tests.controller.policies.traffic import Traffic, outcome
from tests.support.frames import CE, ECT0, ECT1, NOT_ECT, TCP, D, R, udp
from tests.support.virtual import MS, Rig, wire

NO_PROMOTION = frozenset({RdSettings(promote=False)})
# Beside downloads, R's queue never holds a packet for less than this, and the fast one never more.
SLOW_S = 0.02


def beside_downloads(end_s=6, **settings):
    traffic = Traffic(end_s, **settings)
    traffic.downloads()
    return traffic


@pytest.mark.parametrize("period_s", [0.1, 0.4, 2])
def test_an_unmarked_call_is_fast_and_still_counted_in_class_r(period_s):
    start_s = max(4, 5 * period_s)
    traffic = beside_downloads(start_s + 2, period_s=period_s)
    calls = traffic.calls(5, R, start_s=start_s)
    assert traffic.finish().classes.D.packets == 0
    assert outcome(calls).lost == 0
    assert outcome(calls).waits_s[-1] <= 0.003


def test_a_short_transfer_is_fast():
    traffic = beside_downloads()
    transfer = traffic.flow(R, 4e6, 4, 4.15, protocol=TCP)
    traffic.finish()
    assert outcome(transfer).lost == 0
    assert outcome(transfer).waits_s[-1] <= 0.003


@pytest.mark.parametrize(("size", "released"), [(86, True), (1500, False)])
def test_acks_that_were_once_heavy_are_fast_again_but_a_slow_download_is_not(size, released):
    traffic = beside_downloads(8, rate_bps=5e6)
    same = {"size": size, "protocol": TCP, "source": 99, "port": 443}
    traffic.flow(R, 2e6, 1, 2, **same)
    slower = traffic.flow(R, 2e5, 2, **same)
    traffic.finish()
    assert outcome(slower, 2, 3).waits_s[-1] > SLOW_S
    assert (outcome(slower, 6.5, 8).waits_s[-1] < SLOW_S) == released


@pytest.mark.parametrize("settings", [{"blocks": NO_PROMOTION}, {"policy": "rd-published"}])
def test_without_promotion_only_a_marked_call_is_fast(settings):
    traffic = beside_downloads(**settings)
    marked, unmarked = (traffic.calls(1, dscp, start_s=4) for dscp in (D, R))
    traffic.finish()
    assert outcome(marked).waits_s[-1] <= 0.003
    assert outcome(unmarked).waits_s[0] > SLOW_S


def test_nothing_is_promoted_where_two_frames_outlast_d():
    traffic = Traffic(8, rate_bps=2e6)
    traffic.downloads(2)
    marked, unmarked = (traffic.calls(1, dscp, 72) for dscp in (D, R))
    r, _ = traffic.finish().classes
    assert outcome(marked).lost == r.drops.late == 0
    assert outcome(unmarked, 4, 8).waits_s[0] > SLOW_S


def test_unmarked_flows_yield_to_marked_ones_under_overload():
    traffic = Traffic(4)
    marked = traffic.calls(10) + traffic.flow(D, 2e6, size=1200)
    crowd = traffic.flows(250, R, 100e3, start_s=1)
    traffic.finish()
    assert outcome(marked).lost == 0
    assert outcome(marked).waits_s[-1] <= 0.01
    assert outcome(crowd).waits_s[-1] > SLOW_S
    assert traffic.rig.status.classes.R.drops.late == 0


@pytest.mark.parametrize("rate_bps", [1.5e6, 3e6, 8e6])
def test_a_download_moves_to_rs_queue_once_and_stays_there_when_it_slows(rate_bps):
    traffic = Traffic(14)
    traffic.downloads()
    own = {"source": 900, "port": 443, "protocol": TCP}
    download = traffic.flow(R, rate_bps, 4, 8, **own)
    download += traffic.flow(R, rate_bps / 2, 8, 14, **own)
    traffic.finish()
    left = [packet for packet in download if packet.wait_s is not None]
    assert [slow for slow, _ in groupby(p.wait_s > SLOW_S for p in left)] == [False, True]
    assert all(a.sent_s + a.wait_s < b.sent_s + b.wait_s for a, b in pairwise(left))


@pytest.mark.parametrize("policy", ["rd", "rd-published", "srd", "isolate"])
@pytest.mark.parametrize("ecn", [NOT_ECT, ECT0, ECT1, CE])
def test_ect_1_and_ce_are_class_d_only_under_rd(policy, ecn):
    rig = Rig(wire(policy=policy))
    rig.send(MS, udp(R, ecn=ecn))
    assert [left.frame for left in rig.run(400 * MS)] == [udp(R, ecn=ecn)]
    in_d = policy == "rd" and ecn in (ECT1, CE)
    assert [own.packets for own in rig.status.classes] == [not in_d, in_d]


@pytest.mark.parametrize(
    ("policy", "dscp", "ecn", "marks"),
    [("rd", R, ECT1, True), ("rd", D, ECT1, True), ("rd", D, ECT0, False), ("srd", D, ECT1, False)],
)
def test_only_ect_1_under_rd_is_marked_once_it_has_waited_1_ms(policy, dscp, ecn, marks):
    traffic = Traffic(1.004, rate_bps=100e6, policy=policy)
    burst = traffic.flow(dscp, 150e6, start_s=1, ecn=ecn)
    traffic.finish()
    assert outcome(burst).lost == 0
    assert outcome(burst).waits_s[-1] > 0.0015
    for packet in burst:
        if abs(packet.wait_s - 0.001) > 2e-6:
            assert packet.marked == (marks and packet.wait_s > 0.001)


def test_an_unmarked_stream_that_was_caught_once_returns_to_the_fast_queue():
    traffic = Traffic(11)
    traffic.downloads(4, R)
    stream = traffic.flow(R, 1e6, source=900, port=4500)
    traffic.flow(R, 10e6, 2, 3, source=900, port=4500)
    traffic.finish()
    assert outcome(stream, 3, 4).waits_s[0] > SLOW_S
    assert outcome(stream, 9, 11).waits_s[-1] < 0.01


def test_an_unmarked_stream_that_is_almost_as_fast_as_the_downloads_stays_fast_as_they_begin():
    traffic = Traffic(6, rate_bps=10e6)
    stream = traffic.flow(R, 1.5e6, size=1200)
    traffic.downloads(4, start_s=1, protocol=TCP)
    traffic.finish()
    assert outcome(stream, 3, 6).waits_s[-1] < SLOW_S


def test_a_download_that_is_not_tcp_stays_in_rs_queue_at_under_the_mean_rate():
    traffic = Traffic(9, rate_bps=10e6)
    traffic.downloads(3, protocol=TCP)
    own = {"source": 900, "port": 443}
    traffic.flow(R, 6e6, 1, 2, **own)
    slower = traffic.flow(R, 1.6e6, 2, **own)
    traffic.finish()
    assert outcome(slower, 3, 9).waits_s[0] > SLOW_S


def test_the_bursts_of_a_marked_download_do_not_push_an_unmarked_call_into_rs_queue():
    traffic = Traffic(5, rate_bps=15e6)
    traffic.downloads(protocol=TCP)
    calls = traffic.calls(10, R)
    own = {"source": 900, "port": 443, "protocol": TCP}
    bursts = []
    for start_s in (2 + n / 5 for n in range(15)):
        bursts += traffic.flow(D, 30e6, start_s, start_s + 0.008, **own)
    traffic.finish()
    assert outcome(bursts).lost > 0
    assert outcome(calls, 2, 5).waits_s[-1] < SLOW_S
