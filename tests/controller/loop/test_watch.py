"""`rdctl flows` on the virtual clock, against the traffic that was sent."""

import asyncio
import random
from collections import Counter
from dataclasses import asdict, replace
from functools import cache

import pytest
from finsy.proto import p4i
from scapy.contrib.gtp import GTP_U_Header
from scapy.layers.inet import ICMP, IP, TCP, UDP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import ARP, Ether

from rdcommon.errors import UserError
from rdctl.cli.flows import render
from rdctl.loop.switch import ControlLoop
from rdctl.model import Forwarding, Link, SwitchPlan
from rdctl.pipeline import watching
from rdctl.pipeline.constants import P4
from rdctl.pipeline.p4info import Pipeline
from rdctl.pipeline.samples import decode
from rdctl.policies import POLICIES
from tests.controller.loop.watching import WatchedRig, by_source, counts
from tests.support.frames import ECT0, D, R, between
from tests.support.virtual import IN, MS, OUT, SECOND, DirectQueues, program, wire

TABLES = ("rd_watched_links", "rd_watched_in.flows", "rd_watched_out.flows")


def entries_left(rig):
    return [entry for name in TABLES for entry in rig.table(name)]


def assert_exact(rig, report):
    """For flows that are named by their source."""
    assert {name: counts(flow) for name, flow in by_source(report).items()} == rig.truth()


def overload(rig, rate_bps, start_s=0, end_s=5):
    """Floods and streams in both classes, and two calls."""
    for host, dscp, part, size, ecn in (
        (1, R, 0.9, 1500, 0),
        (2, R, 0.45, 700, 0),
        (3, D, 1.2, 1200, 0),
        (4, D, 0.2, 1000, ECT0),
    ):
        frame = between(host, 200, 4000, dscp, size, ecn)
        rig.steady(f"10.0.0.{host}", frame, part * rate_bps, start_s, end_s)
    rig.call(5, start_s, end_s)
    rig.call(6, start_s, end_s, dscp=R)


@pytest.mark.parametrize("policy", POLICIES)
def test_each_flows_counts_are_exact_while_queues_are_full_and_reads_are_slow(policy):
    rig = WatchedRig(wire(5e6, policy=policy))
    overload(rig, 5e6)
    report = rig.watch(call_ns=37 * MS)
    assert rig.now_ns < 5 * SECOND, "the traffic must outlast the watch"
    truth = rig.truth()
    assert {name: counts(flow) for name, flow in by_source(report).items()} == truth
    assert counts(report["total"]) == sum(map(Counter, truth.values()), Counter())
    assert [flow["source"] for flow in report["flows"][:3]] == ["10.0.0.3", "10.0.0.1", "10.0.0.2"]
    flood = report["flows"][0]
    assert flood["class"] in POLICIES[policy].class_names
    assert flood["offered_bps"] == pytest.approx(6e6, rel=1e-3)
    assert flood["rate_bps"] == flood["bytes"] * 8 / 2
    assert entries_left(rig) == []


@pytest.mark.parametrize(
    ("policy", "causes"),
    [
        ("rd", {"flood"}),
        ("rd-published", {"tail"}),
        ("droptail", {"tail"}),
        ("red", {"early"}),
    ],
)
def test_drops_have_the_causes_that_show_gives_them(policy, causes):
    def totals():
        rig.run(rig.now_ns + SECOND)
        found = Counter()
        for status in rig.status.classes:
            found.update(asdict(status.drops), marks=status.marks)
        found["flood"] = found.pop("policed")
        return found

    def send_again():
        before.update(totals())
        overload(rig, 5e6, rig.now_ns / SECOND, rig.now_ns / SECOND + 3.9)

    rig, before = WatchedRig(wire(5e6, policy=policy)), Counter()
    overload(rig, 5e6, end_s=1.25)
    rig.before_counting = send_again
    total = rig.watch(4)["total"]
    shown = totals()
    shown.subtract(before)
    assert {**total["drops"], "marks": total["marks"]} == shown
    assert causes <= {*+shown}


@pytest.mark.parametrize(("rate_bps", "buffer_s"), [(4e6, 3), (100e3, 2)])
def test_packets_that_wait_in_a_long_queue_are_not_drops(rate_bps, buffer_s):
    rig = WatchedRig(wire(rate_bps, policy="droptail", buffer_s=buffer_s))
    rig.steady("burst", between(1, 2, 1, R, 1500), 1.4 * rate_bps, end_s=3.5)
    [flow] = rig.watch()["flows"]
    assert flow["packets"] == flow["offered_packets"] > 20
    assert counts(flow) == rig.truth()["burst"]


@pytest.mark.parametrize("spread_s", [0, 0.02])
def test_all_of_a_hundred_periodic_calls_are_found_beside_a_flood(spread_s):
    rig, rng = WatchedRig(wire()), random.Random(1)
    for host in range(1, 101):
        rig.call(host, rng.uniform(0, spread_s), 2)
    rig.steady("10.0.0.150", between(150, 200, 1, D, 1500), 30e6, end_s=2)
    report = rig.watch(0.5)
    assert_exact(rig, report)
    assert len(report["flows"]) == 101


def ever_new(host):
    return lambda number: between(host, 200, 1 + number, D, 1000)


def test_a_flood_of_ever_new_flows_is_seen_its_hosts_are_named_and_calls_are_still_listed():
    rig = WatchedRig(wire())
    rig.steady("10.0.0.66", ever_new(66), 24e6, end_s=3.5)
    rig.steady("10.0.0.67", ever_new(67), 7e6, end_s=3.5)
    for host in range(1, 11):
        rig.call(host, host * 0.0013, 3.5)
    report, truth = rig.watch(), rig.truth()
    assert counts(report["total"]) == sum(map(Counter, truth.values()), Counter())
    # No flow that had ended is blamed for another's packet.
    assert sorted(by_source(report)) == sorted(f"10.0.0.{host}" for host in range(1, 11))
    for flow in report["flows"]:
        assert 100 <= flow["offered_packets"] <= 102
        assert flow["stray_packets"] == pytest.approx(31e6 / 8000 * 2 / 65536, abs=0.005)
    first, second, *_ = report["sources"]
    assert (first["address"], second["address"]) == ("10.0.0.66", "10.0.0.67")
    assert first["offered_bps"] == pytest.approx(24e6, rel=0.1)
    assert first["estimated"]
    assert first["flows"] > 500
    assert report["destinations"][0]["offered_bps"] == pytest.approx(report["total"]["offered_bps"])

    text = render(report, 10)
    assert "Listed: 10 flows, with 2.8% of the bytes" in text
    assert "HEAVIEST SOURCES" in text
    assert "add about 0.12 packets" in text


def test_a_host_with_many_small_flows_is_measured_exactly():
    rig = WatchedRig(wire())
    for port in range(1, 201):
        rig.steady("many", between(66, 200, port, D, 750), 120e3, port * 1e-4, 2)
    rig.steady("one", between(1, 200, 1, R, 1500), 5e6, end_s=2)
    report = rig.watch(0.5)
    host = report["sources"][0]
    assert (host["address"], host["flows"], host["estimated"]) == ("10.0.0.66", 200, False)
    truth = rig.truth()["many"]
    assert host["offered_packets"] == truth["offered_packets"]
    assert host["dropped_packets"] == truth["offered_packets"] - truth["packets"] > 0


def test_with_more_flows_than_counters_the_heavy_ones_and_a_named_hosts_are_counted():
    def flows(host):
        rig = WatchedRig(wire())
        rig.steady("many", lambda n: between(66, 200, 1 + n % 600, R, 100), 1e6, 2, 3.9)
        rig.steady("heavy", between(1, 200, 1, R, 1500), 30e6, end_s=3.9)
        rig.steady("rare", between(7, 200, 1, D, 100), 100, 3.1, 5)
        rig.steady("crowd", lambda n: between(67, 200, 1 + n % 300, D, 100), 3e5, 2, 3.9)
        rig.run(2 * SECOND)
        rig.before_counting = lambda: rig.offer("rare", between(7, 200, 1, D, 100), rig.now_ns)
        report = rig.watch(0.5, host)
        assert counts(report["total"]) == sum(map(Counter, rig.truth().values()), Counter())
        return report["flows"]

    found = flows(None)
    assert found[0]["source"] == "10.0.0.1"
    assert 200 < len(found) <= watching.ROOM
    assert "10.0.0.7" not in [flow["source"] for flow in found]
    [rare] = flows("10.0.0.7/32")
    assert (rare["source"], rare["packets"]) == ("10.0.0.7", 1)


def start_sampling(rig):
    tables = watching.WatchTables(
        rig.pipeline, rig.client, rig.pipeline.sample_digest_id, whole_counters=False
    )
    asyncio.run(tables.start_sampling(OUT))
    return tables


def samples_until(rig, until_ns):
    rig.run(until_ns, controller=False)
    return [each for digests in rig.switch.service.take_digests() for each in decode(digests, OUT)]


def test_samples_have_a_bounded_rate_and_none_is_sent_without_a_watch():
    rig = WatchedRig(wire(1e9))
    rig.steady("new", lambda n: between(1, 2, n, R, 64), 5e6, end_s=4)
    tables = start_sampling(rig)
    found = [each for n in range(1, 31) for each in samples_until(rig, n * 100 * MS)]
    spans = 3e6 / 2 ** P4["RD_SAMPLE_SPAN_BITS"]
    assert 3e6 / P4["RD_SAMPLE_TICKS"] < len(found)
    assert len(found) <= 3e6 / P4["RD_SAMPLE_TICKS"] + (spans + 2) * (P4["RD_SAMPLE_BURST"] + 1)
    asyncio.run(tables.stop(OUT))
    assert samples_until(rig, 4 * SECOND) == []


@cache
def colliding_ports():
    """Two source ports whose flows from host 1 to host 200 have the same hash."""
    rig, seen = WatchedRig(wire()), {}
    start_sampling(rig)
    rig.steady("probe", lambda n: between(1, 200, 1 + n, R, 64), 64 * 8 * 400, end_s=4)
    for sample in samples_until(rig, 4 * SECOND):
        if (port := seen.setdefault(sample.hash, sample.key.ports >> 16)) != sample.key.ports >> 16:
            return port, sample.key.ports >> 16
    raise AssertionError("no two of 1,600 flows collide")


@pytest.mark.parametrize("flood_starts_s", [0, 1.5])
def test_two_flows_with_one_hash_are_both_named(flood_starts_s):
    call, flood = colliding_ports()
    rig = WatchedRig(wire(5e6))
    rig.steady("both", between(1, 200, call, R, 220), 88e3, end_s=3.5)
    rig.steady("both", between(1, 200, flood, R, 1500), 10e6, flood_starts_s, 3.5)
    report = rig.watch()
    [row] = report["flows"]
    assert {each["source_port"] for each in (row, *row["shared_with"])} == {call, flood}
    assert counts(row) == rig.truth()["both"]
    assert "\n+ udp 10.0.0.1:" in render(report, 10)
    assert "has the same hash" in render(report, 10)


@pytest.mark.parametrize("share_by", ["source", "destination"])
@pytest.mark.parametrize("version", [4, 6])
def test_a_link_that_is_shared_by_hosts_lists_hosts(share_by, version):
    rig = WatchedRig(wire(5e6, share_by=share_by))
    for host in (1, 2):
        for other in range(100, 100 + 4 * host):
            ends = (host, other) if share_by == "source" else (other, host)
            name = f"10.0.0.{host}" if version == 4 else f"fd00::{host}"
            rig.steady(name, between(*ends, other, R, 1000, version=version), 1e6, other / 1e4, 2)
    report = rig.watch(0.5)
    assert report["share_by"] == share_by
    assert {row[share_by]: counts(row) for row in report["flows"]} == rig.truth()
    assert [row["shared_with"] for row in report["flows"]] == [[], []]
    assert "so each row is a host" in render(report, 10)


def test_share_by_is_ignored_under_a_policy_that_does_not_use_it():
    rig = WatchedRig(wire(policy="droptail", share_by="source"))
    for port in (1, 2):
        rig.steady(port, between(1, 2, port, R, 1000), 1e5, end_s=2)
    assert sorted(row["source_port"] for row in rig.watch(0.5)["flows"]) == [1, 2]


ETHERNET = {"src": "02:00:00:00:00:01", "dst": "02:00:00:00:00:02"}
IPV4 = IP(src="192.0.2.1", dst="198.51.100.2")
LONGEST = "2001:db8:aaaa:bbbb:cccc:dddd:eeee:fff"
KEYS = {
    "tcp 192.0.2.1:443 > 198.51.100.2:50000": IPV4 / TCP(sport=443, dport=50000),
    "icmp 192.0.2.1 > 198.51.100.2": IPV4 / ICMP(),
    "proto 253 192.0.2.1 > 198.51.100.3": IP(src="192.0.2.1", dst="198.51.100.3", proto=253),
    "udp 192.0.2.1 > 198.51.100.4": IP(src="192.0.2.1", dst="198.51.100.4", proto=17, frag=9),
    "udp 192.0.2.1 > 198.51.100.2 teid=0x10002": IPV4
    / UDP(sport=2152, dport=2152)
    / GTP_U_Header(teid=0x10002, gtp_type=255),
    "udp [2001:db8::1]:1 > [::2]:2": IPv6(src="2001:db8::1", dst="::2") / UDP(sport=1, dport=2),
    "esp ::1 > ::2 flow_label=0xbeef": IPv6(src="::1", dst="::2", nh=50, fl=0xBEEF),
    f"tcp [{LONGEST}1]:65535 > [{LONGEST}2]:65535": IPv6(src=LONGEST + "1", dst=LONGEST + "2")
    / TCP(sport=65535, dport=65535),
    "arp": ARP(hwsrc=ETHERNET["src"], psrc="192.0.2.1"),
}


def test_every_kind_of_key_is_named_within_80_columns():
    rig = WatchedRig(wire(1e6, policy="droptail", buffer_s=0.05))
    known = {name: Ether(**ETHERNET) / packet for name, packet in KEYS.items()}
    known |= {
        "link-control": Ether(**ETHERNET, type=0x88CC),
        "not-ip": Ether(**ETHERNET, type=1792),
    }
    for number, (name, frame) in enumerate(known.items()):
        rig.steady(name, bytes(frame / bytes(200)), 1e5 + 1e4 * number, end_s=2)
    report, truth = rig.watch(0.5), rig.truth()
    assert len(report["flows"]) == len(known)
    assert max(map(len, render(report, 20).splitlines())) <= 80
    for flow in report["flows"]:
        text = " ".join(render(report | {"flows": [flow]}, 1).split())
        [name] = (name for name in known if f"LOSS {name} R " in text)
        assert counts(flow) == truth[name]


def test_other_links_and_frames_that_a_bridge_filters_are_not_counted():
    macs = {0x020000000002: OUT, 0x020000000003: 3}
    plan = SwitchPlan("s1", (Link(OUT, 20e6), Link(3, 20e6)), Forwarding((), (IN, OUT, 3), macs))
    rig, frame = WatchedRig(plan, ports=(IN, OUT, 3)), between(1, 2, 1, R, 500)
    rig.steady("ours", frame, 1e5, end_s=2)
    for at_ns in range(0, 2 * SECOND, 10 * MS):
        rig.send(at_ns, b"\2\0\0\0\0\3" + frame[6:])
        rig.send(at_ns, frame[:11] + b"\4" + frame[12:], port=OUT)
    assert counts(rig.watch(0.5)["total"]) == rig.truth()["ours"]


def test_a_watch_changes_no_packets_fate_and_a_second_starts_from_zero():
    watched, plain = WatchedRig(wire(5e6)), WatchedRig(wire(5e6))
    for rig in (watched, plain):
        overload(rig, 5e6)
    watched.watch(0.5)
    second = watched.watch(0.5)
    assert_exact(watched, second)
    plain.run(watched.now_ns)
    assert watched.departures == plain.departures


def test_a_watch_is_exact_across_the_clocks_wrap():
    rig = WatchedRig(wire(5e6), start_ns=(2**32 - 600_000) * 1000)
    overload(rig, 5e6, end_s=2.5)
    assert_exact(rig, rig.watch(0.5))


def test_it_is_exact_on_a_target_that_reads_whole_counters(monkeypatch):
    traits = replace(DirectQueues.traits, reads_whole_counters=True)
    monkeypatch.setattr(DirectQueues, "traits", traits)
    rig = WatchedRig(wire(5e6, policy="droptail"))
    overload(rig, 5e6, end_s=2.5)
    assert_exact(rig, rig.watch(0.5))


def test_an_idle_link_has_no_traffic():
    assert render(WatchedRig(wire()).watch(), 10) == "s1:2 for 2s: no traffic"


@pytest.mark.parametrize("change", [{"k": 4}, {"d_s": 0.02}, {"rate_bps": 4e6}])
def test_new_settings_do_not_spoil_a_watch(change):
    rig = WatchedRig(wire(5e6))
    overload(rig, 5e6, end_s=2.5)
    rig.before_counting = lambda: rig.set(**change)
    assert_exact(rig, rig.watch(0.5))


@pytest.mark.parametrize("change", [{"share_by": "source"}, {"policy": "red"}, {"port": IN}])
def test_a_change_of_what_the_counters_mean_ends_a_watch(change):
    rig = WatchedRig(wire())
    rig.before_counting = lambda: rig.set(**change)
    with pytest.raises(UserError, match="removed, or its policy or share_by changed"):
        rig.watch()


def test_a_controller_that_starts_removes_what_a_dead_ones_watch_left():
    def die():
        raise SystemError

    rig = WatchedRig(wire())
    rig.call(1)
    rig.before_counting = die
    with pytest.raises(SystemError):
        rig.watch()
    assert len(entries_left(rig)) == 3
    rig.start_controller()
    assert entries_left(rig) == []


def test_a_pipeline_that_cannot_sample_is_controlled_and_refuses_only_a_watch():
    p4info, rig = p4i.P4Info(), WatchedRig(wire())
    p4info.CopyFrom(program()[0])
    for objects in (p4info.tables, p4info.counters, p4info.digests):
        for each in [*objects]:
            if each.preamble.name.startswith(("rd_watched", "sample_t")):
                objects.remove(each)
    rig.loop = ControlLoop(rig.plan, Pipeline(p4info), rig.client, rig.queues)
    asyncio.run(rig.loop.start())
    rig.call(1, end_s=1)
    assert len(rig.run(SECOND)) == 50
    with pytest.raises(UserError, match="cannot sample flows"):
        rig.watch()
