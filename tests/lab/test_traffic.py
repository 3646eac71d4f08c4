"""The keys for DSCPs, ECN, video and shared 5-tuples, and the senders' arithmetic."""

import statistics
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rdcommon.errors import UserError
from rdhost.traffic import video
from rdhost.traffic.adaptation import Report, adapt
from rdhost.traffic.plan import ECT0, ECT1, NOT_ECT, Plan
from rdlab.experiment.flows import Traffic
from rdlab.network import qdiscs
from tests.lab.synthetic import cases

CALL = "  a: {kind: voice, from: h2, to: h4}\n"


def group(keys):
    return f"  x: {{{keys}, from: h2, to: h4}}\n"


def plan(tmp_path, text, **options):
    [case] = cases(tmp_path, text)
    return Plan.from_json(Traffic(case, 1, **options).plans["h2"].to_json())


@pytest.mark.parametrize(
    ("keys", "more", "dscp", "service"),
    [
        ("dscp: ef", "", 46, "D"),
        ("dscp: AF41", "", 34, "R"),
        ("dscp: AF41, class: D", "class_d: [NQB, AF41]", 34, "D"),
        ("class: D", "class_d: CS5", 40, "D"),
    ],
)
def test_a_dscp_and_a_class_follow_from_each_other(tmp_path, keys, more, dscp, service):
    [case] = cases(tmp_path, group(f"kind: voice, {keys}") + more)
    assert (case.dscp(case.groups["x"]), case.groups["x"].service) == (dscp, service)


def test_a_case_may_replace_an_inherited_dscp_with_a_class(tmp_path):
    text = group("kind: voice, dscp: EF") + "cases: {plain: {traffic: {x: {class: R}}}}"
    [case] = cases(tmp_path, text)
    assert case.dscp(case.groups["x"]) == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (group("kind: voice, class: D, dscp: AF41"), "put DSCP 34 in class R"),
        (group("kind: voice, dscp: 184"), "TOS byte of DSCP 46"),
        (group("kind: vidoe"), "no kind of traffic; choose from"),
        (group("kind: video"), "'rate' is missing"),
        (group("kind: voice, adaptive: true"), "means nothing to voice traffic"),
        (group("kind: voice, ecn: ect2"), "write true for ECT(0), ect1, or false"),
        (group("kind: voice, ecn: ect1"), "rd puts ECT(1) in class D"),
        (group("kind: tcp, cc: dctcp, ecn: ect1, dscp: AF41"), "rd puts ECT(1) in class D"),
        (group("kind: voice, ipv6: true, packet: 40"), "must be from 52 bytes"),
        (group("kind: voice, ipv6: true") + "mtu: 1000", "needs an MTU of 1280"),
        (group("kind: voice, interval: 1ns"), "packets a second"),
        (group("kind: tcp, cc: reno, renew: 0s"), "leaves a connection no time"),
        (group("kind: voice, five_tuple: d"), "d is no group of UDP flows"),
        (group("kind: voice, five_tuple: x"), "x is no group of UDP flows"),
        (CALL + group("kind: voice, five_tuple: a, count: 2"), "5-tuples for 1 flows"),
        (CALL + group("kind: voice, five_tuple: a, ipv6: true"), "needs the same"),
        (CALL + group("kind: voice, five_tuple: a, rtt: 1s"), "take their `rtt`"),
        (CALL + group("kind: voice, five_tuple: a, renew: 1s"), "keeps its ports"),
    ],
)
def test_traffic_that_cannot_be_sent_is_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(UserError, match=r"test.yaml:") as refusal:
        cases(tmp_path, text)
    assert message in str(refusal.value)


@pytest.mark.parametrize(
    ("keys", "l4s", "ecn"),
    [
        ("class: D", [], NOT_ECT),
        ("class: D", ["x"], ECT1),
        ("class: R", ["x"], NOT_ECT),
        ("class: D, ecn: false", ["x"], NOT_ECT),
        ("ecn: true", [], ECT0),
        ("class: D, ecn: ECT(1)", [], ECT1),
    ],
)
def test_calls_in_d_ask_an_l4s_queue_for_low_latency_its_own_way(tmp_path, keys, l4s, ecn):
    [stream] = plan(tmp_path, group(f"kind: voice, {keys}"), l4s=l4s).streams
    assert stream.ecn == ecn


def test_ect1_may_be_in_class_r_unless_rd_is_among_the_policies(tmp_path):
    text = group("kind: voice, ecn: ect1") + "policies: [dualpi2, rd-published]"
    [case] = cases(tmp_path, text)
    assert case.groups["x"].service == "R"
    with pytest.raises(UserError, match="give it `class: D`"):
        cases(tmp_path, text, overrides={"policies": ["dualpi2", "rd"]})


@pytest.mark.parametrize(("keyframes", "largest"), [("0s", 1.3), ("2s", 1.3 * 4 * 60 / 63)])
def test_pictures_vary_and_keep_the_mean_rate(tmp_path, keyframes, largest):
    [call] = plan(tmp_path, group(f"kind: video, rate: 1Mbit, keyframes: {keyframes}")).videos
    random = Random(1)
    weights = [video.picture_weight(call, number, random) for number in range(30_000)]
    assert statistics.mean(weights) == pytest.approx(1, rel=0.005)
    assert max(weights) == pytest.approx(largest, rel=0.01)


@pytest.mark.parametrize(
    ("loss", "queueing_s", "rate_bps"),
    [(0, 0, 1.08e6), (0.05, 0, 1e6), (0.2, 0, 0.9e6), (0, 0.03, 0.85 * 0.8e6)],
)
def test_an_adaptive_call_grows_holds_and_backs_off(loss, queueing_s, rate_bps):
    assert adapt(1e6, 2e6, Report(1, 0.8e6, loss, queueing_s)) == pytest.approx(rate_bps)


@given(st.floats(1e5, 1e6), st.floats(0, 1e7), st.floats(0, 1), st.floats(0, 1))
def test_an_adaptive_call_stays_within_its_encoders_range(rate_bps, received_bps, loss, queueing_s):
    assert 1e5 <= adapt(rate_bps, 1e6, Report(0.1, received_bps, loss, queueing_s)) <= 1e6


@given(st.integers(10_000, 19_999), st.integers(1, 300))
def test_the_filters_for_ect1_match_just_a_groups_ports(first, count):
    blocks = list(qdiscs._blocks(range(first, first + count)))
    matched = [p for p in range(first - 600, first + 900) for v, mask in blocks if p & mask == v]
    assert matched == [*range(first, first + count)]
