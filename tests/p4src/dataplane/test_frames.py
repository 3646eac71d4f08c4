"""One suite of frames, through the real controller and each software target."""

from contextlib import closing

import pytest
from scapy.layers.inet import fragment
from scapy.layers.l2 import Ether

from tests.p4src.dataplane.shapes import (
    CARRIERS,
    ETHER,
    MPLS,
    NOT_IP,
    OPTIONS,
    PACKETS,
    PPPOE,
    UNSEEN_UNDER_LABELS,
    frames,
    gtp,
    mpls,
    pppoe,
    udp,
    v4,
    v6,
)
from tests.support.frames import SMALLEST
from tests.support.lab import TARGETS, eventually, one_switch
from tests.support.taps import Taps

pytestmark = pytest.mark.live

EF, NQB, AF41 = 46 << 2, 45 << 2, 34 << 2


class Bench:
    def __init__(self, lab, taps):
        self.lab, self.taps = lab, taps
        self.totals = {"R": [0, 0], "D": [0, 0]}

    def classes(self):
        return self.lab.show()["links"][0]["classes"]

    def passes(self, r=(), d=()):
        """The frames leave as they came, and are counted exactly, in the class given."""
        ends = self.taps.ends_sent
        for name, sent in (("R", r), ("D", d)):
            sent = [bytes(frame) for frame in sent]
            assert self.taps.exchange(sent) == {"h2": [], "h3": sent}
            self.count(name, len(sent), sum(map(len, sent)))
        ends = self.taps.ends_sent - ends
        self.count("R", ends, ends * SMALLEST)

        def counted():
            totals = {name: [own["packets"], own["bytes"]] for name, own in self.classes().items()}
            through = sum(own[0] for own in totals.values())
            return through >= sum(own[0] for own in self.totals.values()) and totals

        assert eventually(counted) == self.totals

    def count(self, name, packets, size):
        self.totals[name][0] += packets
        self.totals[name][1] += size


@pytest.fixture(scope="module", params=TARGETS)
def bench(request):
    # The long d keeps a noisy machine from dropping frames. Under rd, the ECN field would choose
    # the class too, and a slow switch would mark ECT(1) frames.
    link = {"rate": "1Gbit", "d": "500ms", "buffer": "1s", "policy": "rd-published"}
    with (
        one_switch(request.param, hosts=3, link=link, silent_hosts=True) as lab,
        closing(Taps(lab)) as taps,
    ):
        yield Bench(lab, taps)


def test_every_kind_of_ip_frame_is_classified_by_its_dscp(bench):
    bench.passes(
        r=[frame for kind in PACKETS for tos in (0, AF41 | 2) for frame in frames(kind, tos)],
        d=[frame for kind in PACKETS for tos in (EF, NQB | 1) for frame in frames(kind, tos)],
    )


def test_frames_that_are_not_ip_are_in_class_r(bench):
    bench.passes(r=NOT_IP)


def test_what_could_be_a_pseudowire_is_in_class_r(bench):
    bench.passes(r=[mpls(packet) for kind in UNSEEN_UNDER_LABELS for packet in PACKETS[kind](EF)])


def test_the_length_that_pppoe_gives_is_ignored(bench):
    bench.passes(d=[pppoe(v4(EF) / udp(), length=length) for length in (0, 1, 21, 0xFFFF)])


def test_a_truncated_header_is_in_class_d_once_its_dscp_is_whole(bench):
    """Under labels, it takes seven bytes to tell IP from a pseudowire."""
    sent = {"r": [], "d": []}
    packets = [bytes(ip(EF) / gtp(7, size=1)) for ip in (v4, v6)]
    for name in ("untagged", *PPPOE, *MPLS):
        for packet in packets:
            frame = CARRIERS[name](packet)
            enough = len(frame) - len(packet) + (7 if name in MPLS else 2)
            # Linux itself drops a tagged frame that ends within two bytes of its tag.
            for length in range(14 if "untagged" in name else 20, len(frame)):
                sent["d" if length >= enough else "r"].append(frame[:length])
    bench.passes(**sent)


def test_all_256_tos_values_pass_unchanged_and_only_dscp_45_and_46_are_d(bench):
    sent = {"r": [], "d": []}
    for tos in range(256):
        packets = v4(tos), v4(tos, options=OPTIONS), v6(tos)
        sent["d" if tos >> 2 in (45, 46) else "r"] += [ETHER / ip / udp() for ip in packets]
    bench.passes(**sent)


def test_fragments_count_as_one_flow_and_ports_as_many(bench):
    # Once this flow has come and gone, so have those of earlier tests.
    bench.passes(d=[ETHER / v4(EF) / udp()])
    eventually(lambda: bench.classes()["D"]["flows"] > 0)
    eventually(lambda: bench.classes()["D"]["flows"] == 0)
    pieces = [p for n in range(10) for p in fragment(v4(EF, id=n) / udp(n, size=900), 100)]
    datagrams = [v6(EF) / udp(port) for port in range(7)]
    bench.passes(d=[ETHER / packet for packet in pieces + datagrams])
    assert round(eventually(lambda: (n := bench.classes()["D"]["flows"]) > 7.5 and n)) == 8


def test_an_unknown_destination_is_flooded_to_every_other_port_once(bench):
    frame = bytes(Ether(src=ETHER.src, dst="02:00:00:00:00:99") / v4(0) / udp())
    assert bench.taps.exchange([frame]) == {"h2": [frame], "h3": [frame]}
    bench.count("R", 2, len(frame) + SMALLEST)
