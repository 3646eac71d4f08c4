"""Rules and the trust boundary, with the real P4 program and control loop on the virtual clock."""

import random
from dataclasses import replace

import pytest

from rdcommon.errors import UserError
from rdctl.model import Link
from rdctl.policies.rio.edge import Edge
from tests.controller.classify.kit import RuleRig, plan, rule
from tests.support import rules
from tests.support.frames import CE, DSCP_IN, DSCP_OUT, ECT1, D, R, dscp_of
from tests.support.rules import ARP, Frame


@pytest.mark.parametrize("seed", range(4))
def test_generated_frames_meet_the_fate_that_a_plain_reading_of_the_rules_gives(seed):
    rng, rig = random.Random(seed), RuleRig(None)
    in_d = ruled = 0
    for _ in range(10):
        config, dead = rules.some_config(rng)
        frames = [rules.some_frame(rng, serial) for serial in range(250)]
        rig.reconfigure(plan(None))
        rig.reconfigure(plan(config))
        assert rig.exchange(frames) == [rules.leaving(config, frame) for frame in frames]
        assert rig.counts() == rules.totals(config, frames)
        in_d += sum(rules.fate(config, frame).class_name == "D" for frame in frames)
        assert rig.status.classes.D.packets == in_d
        ruled += len(rig.counts(0))
        for refused in dead[:5]:
            assert refused["rules"][-1]["name"] not in rules.totals(refused, frames)
    assert ruled > 40


def in_class_d(rig, *frames):
    """For each frame."""
    found = []
    for frame in frames:
        before = rig.status.classes.D.packets
        rig.send(rig.now_ns, bytes(frame), getattr(frame, "ingress_port", 1))
        rig.run(rig.now_ns + 400e6)
        found.append(rig.status.classes.D.packets > before)
    return found


def test_no_mark_from_an_untrusted_port_gives_class_d():
    v6 = {"version": 6, "source": "fd00::1", "destination": "fd00::2"}
    marked = [
        Frame(wrapping=wrapping, **mark, **ip)
        for mark in ({"dscp": D}, {"ecn": ECT1}, {"ecn": CE})
        for ip in ({}, v6)
        for wrapping in (None, "PPPoE", "MPLS")
    ]
    discovery = Frame(protocol=58, hop_limit=255, ecn=ECT1, **v6)
    truncated = [bytes(Frame(dscp=D))[:30], bytes(Frame(dscp=D, **v6))[:50]]
    frames = [*marked, discovery, *truncated]
    assert all(in_class_d(RuleRig(None), *frames))
    rig = RuleRig({"untrusted": 1})
    assert not any(in_class_d(rig, *frames))
    assert all(in_class_d(rig, *(frame._replace(ingress_port=2) for frame in marked)))


@pytest.mark.parametrize("mark", [{"dscp": "AF41"}, {"ecn": "ect0"}, {"vlan_priority": 5}])
def test_a_rule_believes_an_untrusted_ports_marks_only_if_it_names_the_port(mark):
    frames = [Frame(port, tags=((5, 0, 7),), dscp=34, ecn=2) for port in (1, 2)]
    general = RuleRig({"untrusted": 1, "rules": [rule("video", **mark)]})
    assert in_class_d(general, *frames) == [False, True]
    named = RuleRig({"untrusted": 1, "rules": [rule("video", ingress_port="1-2", **mark)]})
    assert in_class_d(named, *frames) == [True, True]


def test_a_forged_dscp_is_rewritten_whichever_rule_the_packet_matches():
    config = {
        "untrusted": {"ports": 1, "remark": "DF"},
        "rules": [
            rule("web", "R", destination_port=443),
            rule("meetings", destination_port=3478, remark="AF41"),
            rule("phones", ingress_port=1, destination_port=5004, dscp="EF"),
        ],
    }
    frames = [Frame(dscp=D, ports=(1, port)) for port in (443, 3478, 5004, 9)]
    rig = RuleRig(config)
    assert [*map(dscp_of, rig.exchange(frames))] == [R, 34, D, R]
    trusted = [frame._replace(ingress_port=2) for frame in frames]
    assert [*map(dscp_of, rig.exchange(trusted))] == [D, 34, D, D]


@pytest.mark.parametrize("policy", ["rd-published", "srd", "isolate"])
def test_rules_choose_the_class_under_the_other_policies_with_two_queues(policy):
    rig = RuleRig({"untrusted": 1, "rules": [rule("sip", destination_port=5060)]})
    rig.reconfigure(replace(rig.plan, links=(Link(3, 1e9, policy),)))
    assert in_class_d(rig, Frame(ports=(1, 5060)), Frame(dscp=D)) == [True, False]


def edge(trusted=(), **profile):
    return Edge(trusted=trusted, profiles={"gold": {"port": 1, "rate": "1Gbit", **profile}})


@pytest.mark.parametrize("seed", range(2))
def test_a_profile_matches_what_a_rule_with_the_same_keys_would(seed):
    rng, rig, tagged = random.Random(seed), RuleRig(None), 0
    frames = [rules.some_frame(rng, serial) for serial in range(150)]
    frames[50:] = (own._replace(ingress_port=1, dscp=R) for own in frames[50:])
    for _ in range(20):
        [own] = rules.some_config(rng, rules=1)[0]["rules"]
        match = {
            k: v for k, v in own.items() if k not in ("name", "class", "remark", "ingress_port")
        }
        rig.reconfigure(plan(None, edge(**match)))
        whole = {"dscp": [R, DSCP_IN, DSCP_OUT], "ingress_port": [1]} | match
        expected = [
            frame._replace(dscp=DSCP_IN)
            if rules.matches(whole, frame)
            else frame._replace(dscp=DSCP_OUT if frame.dscp == DSCP_IN else frame.dscp)
            for frame in frames
        ]
        assert rig.exchange(frames) == [*map(bytes, expected)]
        tagged += sum(frame.dscp == DSCP_IN for frame in expected)
    assert tagged > 50


def test_a_profile_takes_no_tokens_for_frames_that_are_not_ip():
    rig = RuleRig(None, edge())
    rig.exchange([Frame(version=None, ethertype=ARP), Frame(version=None), Frame()])
    rig.run(rig.now_ns + 400e6)
    [status] = rig.loop.extension_status()["profiles"]
    assert (status["in"]["packets"], status["out"]["packets"]) == (1, 0)


def test_profiles_see_the_dscp_that_the_rules_leave_and_no_rule_can_forge_in():
    config = {
        "untrusted": {"ports": 1, "remark": "DF"},
        "rules": [rule("forger", destination_port=7, remark="AF11")],
    }
    rig = RuleRig(config, edge(destination_port=2000))
    frames = [Frame(dscp=D), Frame(dscp=DSCP_IN, ports=(1, 9)), Frame(ports=(1, 7))]
    assert [*map(dscp_of, rig.exchange(frames))] == [DSCP_IN, R, DSCP_OUT]


def test_a_port_cannot_be_untrusted_and_keep_its_tags():
    RuleRig({"untrusted": 1}, edge(trusted=(2,)))
    with pytest.raises(UserError, match=r"port 2 is in both `untrusted` and `edge\.trusted`"):
        RuleRig({"untrusted": "1-2"}, edge(trusted=(2,)))


def test_profiles_whose_ranges_outgrow_their_table_are_refused():
    with pytest.raises(UserError, match="needs 2,702 table entries, and the switch holds 512"):
        RuleRig(None, edge(source_port="1-65534", destination_port="1-65534"))


def test_a_change_in_the_order_of_profiles_alone_is_put_in_force():
    profiles = [(name, {"port": 1, "rate": "1Gbit"}) for name in ("first", "second")]
    rig = RuleRig(None, Edge(profiles=dict(profiles)))
    swapped = plan(None, Edge(profiles=dict(reversed(profiles))))
    assert swapped != rig.plan
    rig.reconfigure(swapped)
    assert [own["name"] for own in rig.loop.extension_status()["profiles"]] == ["second", "first"]


def test_new_rules_leave_the_profiles_totals_and_buckets_alone():
    rig = RuleRig({"rules": [rule("old", destination_port=7)]}, edge())
    rig.exchange([Frame()])
    rig.run(rig.now_ns + 400e6)
    rig.client.written.clear()
    rig.reconfigure(plan({"rules": [rule("new", destination_port=8)]}, edge()))
    status = rig.loop.extension_status()
    assert (status["rules"][0]["name"], status["profiles"][0]["in"]["packets"]) == ("new", 1)
    assert not any(update.entity.HasField("meter_entry") for update in rig.client.written)
