"""Under `rd` one host cannot take the link, and `share_by` makes shares hold between hosts."""

import pytest

from tests.controller.policies.traffic import RATE_BPS, SERVER, Traffic, outcome
from tests.support.frames import D, R

HOG = 900


def new_port_for_each_packet(traffic, dscp):
    traffic.flow(dscp, 30e6, start_s=2, source=HOG, port=lambda number: 1024 + number)


def many_slow_flows(traffic, dscp):
    traffic.flows(300, dscp, 80e3, start_s=2, size=1000, source=HOG)


@pytest.mark.parametrize("hog", [new_port_for_each_packet, many_slow_flows])
@pytest.mark.parametrize("share_by", ["flow", "source"])
def test_one_host_in_d_leaves_other_hosts_calls_whole_and_r_half_the_link(hog, share_by):
    traffic = Traffic(8, share_by=share_by)
    r, calls = traffic.downloads(8), traffic.calls(10)
    hog(traffic, D)
    traffic.finish()
    assert outcome(calls).lost == 0
    assert outcome(r, 4, 8).bps >= 0.49 * RATE_BPS


@pytest.mark.parametrize("hog", [new_port_for_each_packet, many_slow_flows])
def test_one_unmarked_host_leaves_marked_calls_whole_and_downloads_their_reserve(hog):
    traffic = Traffic(8)
    r, calls = traffic.downloads(8), traffic.calls(10)
    hog(traffic, R)
    traffic.finish()
    assert outcome(calls).lost == 0
    assert outcome(r, 4, 8).bps >= RATE_BPS / 4


def host_rates_bps(share_by, side, version):
    """In each class one host has one flow, and another has eight that offer twice as much."""
    traffic = Traffic(12, share_by=share_by)
    other_side = "destination" if side == "source" else "source"
    hosts = []
    for dscp in (R, D):
        for flows, total_bps in ((1, 9e6), (8, 18e6)):
            ends = {side: HOG + len(hosts), other_side: SERVER}
            hosts.append(traffic.flows(flows, dscp, total_bps / flows, version=version, **ends))
    traffic.finish()
    return [outcome(host, 8, 12).bps for host in hosts]


@pytest.mark.parametrize("version", [4, 6])
@pytest.mark.parametrize("side", ["source", "destination"])
def test_hosts_get_equal_shares_and_k_holds_between_them(side, version):
    shares_bps = [RATE_BPS / 3] * 2 + [RATE_BPS / 6] * 2
    assert host_rates_bps(side, side, version) == pytest.approx(shares_bps, rel=0.05)


def test_by_flow_the_host_with_more_flows_gets_more():
    *_, one_flow_bps, eight_flows_bps = host_rates_bps("flow", "source", 4)
    assert eight_flows_bps > 4 * one_flow_bps


@pytest.mark.parametrize("side", ["source", "destination"])
def test_a_hosts_marked_call_does_not_pay_for_its_own_unmarked_download(side):
    traffic = Traffic(8, share_by=side)
    for host in range(4):
        traffic.flow(R, 6e6, **{side: 800 + host})
    heavy = traffic.flow(R, 12e6, **{side: HOG})
    call = traffic.calls(1, start_s=3, **{side: HOG})
    traffic.finish()
    assert outcome(heavy).lost > 0
    assert outcome(call).lost == 0
