"""What rules, RIO's tagger and MCP write into frames on each software target."""

from itertools import product

import pytest
from scapy.layers.inet import IP, TCP, UDP, fragment
from scapy.layers.l2 import Ether

from rdctl.model import Link
from rdctl.pipeline.entries import action, key
from rdctl.policies.mcp import egress_entries
from rdctl.policies.rio.edge import Edge
from rdctl.policies.rio.profiles import Table, bucket_updates
from rdctl.targets.base import Traits
from tests.p4src.dataplane.raw import PROGRAM, serve
from tests.p4src.dataplane.shapes import (
    ETHER,
    NOT_IP,
    OPTIONS,
    PACKETS,
    TAGGINGS,
    frames,
    udp,
    v4,
    v6,
)
from tests.support import rules
from tests.support.frames import DSCP_IN, DSCP_OUT, FAIRING, SEEN, THIS_PATH, shim
from tests.support.rules import Frame

pytestmark = pytest.mark.live

IDLE_MCP_LINK = {
    key("rd_shares", port=3): action("rd_one_queue"),
    **serve(3),
    **egress_entries(Link(3, 100e9), Traits()),
}


def tagging(switch, **profile):
    """A profile for all of port 1."""
    edge = Edge(profiles={"all": {"port": 1, "rate": "10Gbit", **profile}})
    switch.reset(Table(edge).entries([1]))
    switch.write(bucket_updates(PROGRAM.pipeline, edge, 1500))
    return switch


def remarking(switch):
    """A packet leaves with the DSCP that is the last byte of its source address."""
    listed = [
        {"name": f"to{n}", "source": [f"10.0.0.{n}", f"fd00::{n:x}"], "class": "R", "remark": n}
        for n in range(64)
    ]
    switch.reset(rules.entries({"rules": listed})[0])
    return switch


def change(old, new, version=4, **more):
    """A frame as it comes and as it is to leave. Both checksums are computed afresh."""
    source, destination = (
        (f"10.0.0.{new}", "10.9.9.9") if version == 4 else (f"fd00::{new:x}", "::1")
    )
    frame = Frame(version=version, source=source, destination=destination, dscp=old, **more)
    return bytes(frame), bytes(frame._replace(dscp=new))


def assert_rewritten(switch, changes):
    sent, expected = zip(*changes, strict=True)
    assert remarking(switch).exchange(sent)["h3"] == list(expected)


def test_any_dscp_can_be_rewritten_to_any_other_in_each_kind_of_packet(switch):
    """Every pair is tried in plain IPv4, and in one other kind by turns."""
    tags = ((5, 0, 100), (0, 1, 7))
    kinds = [
        {"oddity": "options"},
        {"oddity": "fragment"},
        {"version": 6},
        {"version": 6, "protocol": 50, "tags": tags},
        {"wrapping": "PPPoE", "oddity": "options", "tags": tags},
        {"wrapping": "PPPoE", "version": 6},
        {"wrapping": "PPPoE"},
        {"wrapping": "MPLS"},
        {"wrapping": "MPLS", "version": 6, "tags": tags[:1]},
    ]
    changes = [
        change(old, new, serial=n * 40503, ecn=n // 9 % 4, **kind)
        for n, (old, new) in enumerate(product(range(64), repeat=2))
        for kind in ({}, kinds[n % len(kinds)])
    ]
    assert_rewritten(switch, changes)


def test_a_new_dscp_leaves_the_checksum_right_at_every_carry_and_borrow(switch):
    """For each of the 127 steps, checksums around zero and the top bit, before and after."""
    changes = []
    for old, new in {pair for n in range(64) for pair in ((0, n), (n, 0))}:
        first = int.from_bytes(change(old, new)[0][24:26])
        for edge, near, step in product((0, 0x8000), (-1, 0, 1), {0, 4 * (old - new)}):
            wanted = (edge + near - step) % 0xFFFF
            changes.append(change(old, new, serial=(first - wanted) % 0xFFFF))
            assert int.from_bytes(changes[-1][0][24:26]) == wanted
    # Ones' complement has a second zero, which some stacks send (RFC 1624).
    changes += [
        (sent[:24] + b"\xff\xff" + sent[26:], expected)
        for sent, expected in changes
        if sent[24:26] == bytes(2) and sent != expected
    ]
    assert_rewritten(switch, changes)


def test_a_new_dscp_does_not_mend_a_wrong_checksum(switch):
    pairs = (change(old, new)[0] for old, new in product((0, 46, 63), repeat=2))
    sent = [frame[:24] + b"\x12\x34" + frame[26:] for frame in pairs]
    left = remarking(switch).exchange(sent)["h3"]
    assert [frame[15] >> 2 for frame in left] == [0, 46, 63] * 3
    errors = [rules.checksum(frame[14:34]) for frame in sent]
    assert all(errors)
    assert [rules.checksum(frame[14:34]) for frame in left] == errors


def test_of_all_256_tos_values_only_three_dscps_are_tagged_and_ecn_is_kept(switch):
    for ip in (lambda tos: v4(tos, options=OPTIONS), v6):
        sent = [bytes(ETHER / ip(tos) / b"payload") for tos in range(256)]
        tagged = [
            sent[DSCP_IN << 2 | tos & 3 if tos >> 2 in (0, DSCP_OUT) else tos] for tos in range(256)
        ]
        assert tagging(switch).exchange(sent)["h3"] == tagged


def test_no_kind_of_packet_can_forge_in(switch):
    def all_kinds(dscp):
        kinds = (kind for kind in PACKETS if kind != "IPv4 bad checksum")
        whole = [frame for kind in kinds for frame in frames(kind, dscp << 2)]
        return [*whole, bytes(ETHER / v6(dscp << 2))[:40], *map(bytes, NOT_IP)]

    switch.reset(Table(Edge()).entries([]))
    assert switch.exchange(all_kinds(DSCP_IN))["h3"] == all_kinds(DSCP_OUT)


@pytest.mark.parametrize(("tag", "others"), [(DSCP_IN, (0, DSCP_OUT)), (DSCP_OUT, (0, DSCP_IN))])
def test_a_tag_leaves_the_checksum_right_where_it_borrows_or_carries(switch, tag, others):
    def frame(dscp, identification):
        return bytes(ETHER / v4(dscp << 2, id=identification))

    sent, tagged = [], []
    for dscp in others:
        zero_at = Ether(frame(dscp, 0))[IP].chksum
        for identification in range(zero_at - 50, zero_at + 12):
            sent.append(frame(dscp, identification))
            tagged.append(frame(tag, identification))
    if tag == DSCP_IN:
        tagging(switch)
    else:
        emptying = [bytes(ETHER / v4(0) / bytes(1466))] * 3
        first = tagging(switch, rate="8bit").exchange(emptying)["h3"]
        assert [Ether(own).tos >> 2 for own in first] == [DSCP_IN, DSCP_IN, DSCP_OUT]
    assert switch.exchange(sent)["h3"] == tagged


@pytest.mark.parametrize("checksum", [None, 0])
def test_a_shim_is_stamped_and_its_udp_checksum_stays_right(switch, checksum):
    def datagrams(payloads):
        ips = (tagging / ip for tagging in TAGGINGS.values() for ip in (v4(0), v6(0)))
        return [bytes(ip / UDP(chksum=checksum) / payload) for ip in ips for payload in payloads]

    request = FAIRING | THIS_PATH
    switch.reset(IDLE_MCP_LINK)
    sent = datagrams([shim(0, request), shim(1) + b"odd", shim(3, request), shim(3)])
    stamped = [shim(0, request | SEEN), shim(1, FAIRING | SEEN) + b"odd"]
    stamped += [shim(3, request | SEEN), shim(3, SEEN)]
    assert switch.exchange(sent)["h3"] == datagrams(stamped)


def test_nothing_but_a_whole_shim_at_the_start_of_a_datagram_is_stamped(switch):
    near = [(int.from_bytes(shim()) ^ 1 << bit).to_bytes(8) for bit in range(64)]
    sent = [bytes(ETHER / v4(0) / UDP() / payload) for payload in [*near, shim(0, 0x20), b""]]
    sent += [
        bytes(ETHER / v4(0) / UDP() / shim()[:7]) + shim()[7:],  # the rest is padding
        bytes(ETHER / v4(0) / TCP(ack=0xD34D4350, dataofs=0, flags=0, window=0xFFFF)),
        bytes(ETHER / v4(0, proto=136) / (bytes(UDP() / shim()))),
        *(bytes(ETHER / part) for part in fragment(v4(0) / UDP() / (shim() * 9), 32)),
        bytes(ETHER / v6(0) / udp()),
    ]
    switch.reset(IDLE_MCP_LINK)
    assert switch.exchange(sent)["h3"] == sent
