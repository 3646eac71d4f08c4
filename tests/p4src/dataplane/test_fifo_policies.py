"""Bursts into slow links that run red, rio, tmd and mcp, under the controller on each target."""

from contextlib import closing

import pytest
from scapy.layers.inet import IP, TCP, UDP
from scapy.layers.l2 import Ether

from rdctl.api import client
from rdlab.network.lab import Lab
from rdlab.topology import Topology
from tests.support.frames import CE, DSCP_IN, DSCP_OUT, ECT1, NOT_ECT, SEEN, shim
from tests.support.lab import TARGETS, eventually
from tests.support.taps import Taps

pytestmark = pytest.mark.live

STEEP = {"min": "2ms", "max": "4ms"}
GOLD_PORT = 7000
PROFILES = {"gold": {"host": "h1", "rate": "2Mbit", "destination_port": GOLD_PORT}}
LINKS = {
    "h2": {"policy": "red", "red": {**STEEP, "smoothing": "100ms"}},
    "h3": {"policy": "rio", "rio": {"in": {"min": "19ms"}, "out": STEEP, "smoothing": "100ms"}},
    "h4": {"policy": "tmd", "buffer": "30ms"},
    "h5": {"policy": "mcp"},
}


@pytest.fixture(scope="module", params=TARGETS)
def rig(request):
    links = [{"between": [host, "s1"], "rate": "2Mbit", **own} for host, own in LINKS.items()]
    network = {"hosts": ["h1", *LINKS], "switches": ["s1"], "links": [["h1", "s1"], *links]}
    network["profiles"] = PROFILES
    with (
        Lab(Topology.model_validate(network), request.param, silent_hosts=True) as lab,
        closing(Taps(lab)) as taps,
    ):
        yield lab, taps


def frame(host, serial, tos=0, transport=None):
    ether = Ether(src="02:00:00:00:00:01", dst=f"02:00:00:00:00:0{host[1]}")
    packet = IP(src="10.0.0.1", dst="10.0.0.9", id=serial, tos=tos) / (transport or UDP())
    return bytes(ether / packet / bytes(300))


def shown(lab, host):
    links = client.request(lab.socket, {"command": "show"})["links"]
    return next(link for link in links if link["policy"] == LINKS[host]["policy"])


@pytest.mark.parametrize(("host", "sent_dscp", "dscp"), [("h2", 0, 0), ("h3", DSCP_IN, DSCP_OUT)])
def test_a_standing_queue_gets_ect_marked_and_not_ect_dropped(rig, host, sent_dscp, dscp):
    lab, taps = rig
    ecns = [NOT_ECT, ECT1] * 15
    sent = [frame(host, n, sent_dscp << 2 | ecn) for n, ecn in enumerate(ecns)]
    plain = {frame(host, n, dscp << 2 | ecn) for n, ecn in enumerate(ecns)}
    marked = {frame(host, n, dscp << 2 | CE) for n, ecn in enumerate(ecns) if ecn}

    received = set()

    def signalled():
        received.update(taps.exchange(sent)[host])
        assert received <= plain | marked
        counted = shown(lab, host)["classes"]["R"]
        return received & marked and counted["marks"] and counted["drops"]["early"]

    eventually(signalled, timeout_s=30)


def test_rio_spares_what_a_profile_tags_in_while_it_drops_the_rest(rig):
    lab, taps = rig
    gold = [frame("h3", n, transport=UDP(dport=GOLD_PORT)) for n in range(2)]
    tagged = {frame("h3", n, DSCP_IN << 2, UDP(dport=GOLD_PORT)) for n in range(2)}
    rest = [frame("h3", n) for n in range(28)]

    def spared():
        received = set(taps.exchange(rest + gold)["h3"])
        assert tagged <= received
        return len(received) < len(rest) and shown(lab, "h3")["classes"]["D"]["packets"]

    eventually(spared, timeout_s=30)


def test_tmd_drops_what_overflows_one_partition_and_keeps_the_order(rig):
    """S's three frames fit the smallest partition there can be, and all 24 fit the FIFO."""
    lab, taps = rig
    sent = [frame("h4", n, transport=TCP(reserved=4 * (n % 8 == 7))) for n in range(24)]

    def overflowed():
        received = taps.exchange(sent)["h4"]
        assert received == [own for own in sent if own in received]
        assert set(sent[7::8]) <= set(received)
        a, s = shown(lab, "h4")["classes"].values()
        assert s["drops"]["early"] == 0
        return a["drops"]["early"] and s["packets"]

    eventually(overflowed)


def test_mcp_raises_the_code_of_a_busy_link(rig):
    lab, taps = rig
    sent = [frame("h5", 0, transport=UDP() / shim())] * 32
    stamped = [frame("h5", 0, transport=UDP() / shim(code, SEEN)) for code in range(4)]

    def raised():
        codes = [stamped.index(own) for own in taps.exchange(sent)["h5"]]
        return max(codes) and sum(shown(lab, "h5")["mcp"]["periods"][1:])

    eventually(raised, timeout_s=30)
