"""S-RD keeps the bound by the size of D's queue alone, on the virtual clock."""

import random

import pytest

from rdctl.model import Link, PerClass
from rdctl.policies import POLICIES
from rdctl.policies.base import Load
from rdctl.policies.srd import SrdSettings
from tests.support.frames import D, R, dscp_of, serial_of, udp
from tests.support.virtual import MS, SECOND, Rig, wire

RATE_BPS = 20e6
SIZES = [(100, 100), (1500, 1500), (100, 1500)]


class Overload:
    """Bursts that keep both queues mostly full, and sometimes let them empty."""

    def __init__(self, policy, r_sizes, d_sizes, seed):
        self.rig = Rig(wire(RATE_BPS, policy=policy))
        self.rng, self.sizes, self.arrivals = random.Random(seed), {R: r_sizes, D: d_sizes}, []
        for flow in range(8):
            for dscp in (R, D):
                self.rig.stream(udp(dscp, flow), 5000, 0, 800 * MS)
        self.rig.run(SECOND)
        self.first = len(self.rig.departures)

    def run(self, length_ns, controller):
        start_ns, end_ns = self.rig.now_ns, self.rig.now_ns + length_ns
        for dscp, sizes in self.sizes.items():
            budget = 0.9 * RATE_BPS / 8 * length_ns / SECOND
            while budget > 0:
                at_ns = self.rng.randrange(start_ns, end_ns)
                for _ in range(self.rng.randint(1, 20)):
                    size = self.rng.randint(*sizes)
                    self.rig.send(at_ns, udp(dscp, self.rng.randrange(8), size, len(self.arrivals)))
                    self.arrivals.append(at_ns)
                    budget -= size
        self.rig.run(end_ns, controller)

    def outcome(self):
        """D's figures once all has drained, and the longest wait in it."""
        self.rig.run(self.rig.now_ns + 500 * MS, controller=False)
        self.rig.run(self.rig.now_ns + 800 * MS)
        in_d = [left for left in self.rig.departures[self.first :] if dscp_of(left.frame) == D]
        longest_ns = max(left.start_ns - self.arrivals[serial_of(left.frame)] for left in in_d)
        return self.rig.status.classes.D, longest_ns


def steady(policy, k, r_sizes, d_sizes):
    load = Overload(policy, r_sizes, d_sizes, seed=k)
    load.rig.set(k=k)
    load.run(200 * MS, controller=False)
    return load.outcome()


def test_the_queue_follows_equations_4_9_and_4_10():
    load = PerClass(Load(flows=30), Load(flows=40))
    decision, _ = POLICIES["srd"].decide(Link(1, 100e6, mtu_bytes=978), 3_125_000, load, None)
    # Frames of 1000 bytes and alpha = 2/3 give w = 0.4 ms, and 40 Mbit/s for 9.6 ms is 48 kB.
    limits = [queue.limit_bytes for queue in decision.queues]
    assert limits == pytest.approx([3_077_000, 48_000], abs=1)


@pytest.mark.parametrize(
    ("sizes", "d_limit_bytes"),
    [({"r_packet": 478}, 48_400), ({"d_packet": 478}, 48_600), ({"d_packet": 9000}, 48_000)],
)
def test_each_class_has_its_own_largest_packet_up_to_the_mtu(sizes, d_limit_bytes):
    link = Link(1, 100e6, mtu_bytes=978, blocks=frozenset({SrdSettings(**sizes)}))
    load = PerClass(Load(flows=30), Load(flows=40))
    decision, _ = POLICIES["srd"].decide(link, 3_125_000, load, None)
    assert decision.queues.D.limit_bytes == pytest.approx(d_limit_bytes, abs=1)


@pytest.mark.parametrize(("policy", "holds"), [("srd", True), ("rd-published", False)])
def test_d_keeps_its_share_beside_an_r_queue_that_empties_after_every_frame(policy, holds):
    """Figure 4.2 forgets D's credit each time, and then gives it 2 small frames to R's 1 large."""
    load = Overload(policy, None, None, seed=0)
    rig, start_ns = load.rig, load.rig.now_ns
    rig.stream(udp(R, 0, 1500), RATE_BPS * 0.8, start_ns, start_ns + 100 * MS)
    rig.stream(udp(D, 0, 100), RATE_BPS * 0.4, start_ns, start_ns + 100 * MS)
    rig.run(start_ns + 20 * MS, controller=False)
    sent = rig.run(start_ns + 100 * MS, controller=False)
    d_bps = 8 * sum(len(left.frame) for left in sent if dscp_of(left.frame) == D) / 0.08
    assert (d_bps > 0.98 * RATE_BPS / 3) == holds


@pytest.mark.parametrize("k", [1, 4])
@pytest.mark.parametrize("r_sizes", SIZES)
@pytest.mark.parametrize("d_sizes", SIZES)
def test_steady_weights_never_need_the_deadline(k, r_sizes, d_sizes):
    d, longest_ns = steady("srd", k, r_sizes, d_sizes)
    assert d.drops.tail > 0
    assert d.drops.late == 0
    assert longest_ns <= 10 * MS


def test_the_published_queue_does_need_it():
    d, _ = steady("rd-published", 2, (1500, 1500), (100, 1500))
    assert d.drops.late > 0


def test_only_a_falling_weight_needs_the_deadline_and_only_for_what_was_queued():
    """With -s this prints the counts of docs/reproductions.md."""
    load = Overload("srd", (100, 1500), (100, 1500), seed=0)
    k, late, falls, rises = 2, 0, [], []
    for _ in range(24):
        last_k, k = k, load.rng.choice([other for other in (1, 2, 3, 4) if other != k])
        load.rig.set(k=k)
        load.run(400 * MS, controller=True)
        last_late, late = late, load.rig.status.classes.D.drops.late
        (falls if k > last_k else rises).append(late - last_late)
    d, longest_ns = load.outcome()
    print(f"late packets after each fall: {falls}; each rise: {rises}; forwarded: {d.packets}")
    assert not any(rises)
    assert 0 < max(falls) <= RATE_BPS / 2 * 0.01 / 8 / 100
    assert longest_ns <= 10 * MS
