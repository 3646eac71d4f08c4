"""What holds for any arrivals and any changes of settings, on the virtual clock."""

import random
from bisect import bisect_right
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.frames import D, R, dscp_of, serial_of, udp
from tests.support.virtual import MS, SECOND, Rig, wire

RATE_BPS = 5e6
SIZES = [(64,), (1514,), (64, 300, 1000, 1514)]
RD_POLICIES = ["rd", "rd-published"]

traffic = st.tuples(st.floats(0, 1.5), st.integers(1, 40), st.sampled_from(SIZES[1:]))
phases = st.lists(
    st.fixed_dictionaries(
        {
            "k": st.floats(0.25, 8),
            "d_s": st.floats(0.003, 0.05),
            "length_ms": st.integers(50, 900),
            "burst": st.integers(1, 30),
            R: traffic,
            D: traffic,
        }
    ),
    min_size=1,
    max_size=4,
)


def play(policy, script, seed):
    """Run the phases, and give the rig, each serial's arrival, and d over time."""
    rig, rng, arrivals, bounds = Rig(wire(RATE_BPS, policy=policy)), random.Random(seed), [], []
    for phase in script:
        rig.set(k=phase["k"], d_s=phase["d_s"])
        bounds.append((rig.now_ns, phase["d_s"] * SECOND))
        end_ns = rig.now_ns + phase["length_ms"] * MS
        for dscp in (R, D):
            load, flows, sizes = phase[dscp]
            budget = load * RATE_BPS / 8 * phase["length_ms"] / 1000
            while budget > 0:
                at_ns = rng.randrange(rig.now_ns, end_ns)
                for size in rng.choices(sizes, k=rng.randint(1, phase["burst"])):
                    rig.send(at_ns, udp(dscp, rng.randrange(flows), size, len(arrivals)))
                    arrivals.append(at_ns)
                    budget -= size
        rig.run(end_ns)
    rig.run(rig.now_ns + 1600 * MS)
    return rig, arrivals, bounds


@pytest.mark.parametrize("policy", RD_POLICIES)
@settings(max_examples=30)
@given(script=phases, seed=st.integers(0, 1000))
def test_the_bound_holds_the_link_never_idles_and_order_is_kept(policy, script, seed):
    rig, arrivals, bounds = play(policy, script, seed)

    busy_until_ns = busy_since_ns = -1
    for left in rig.departures:
        arrived_ns = arrivals[serial_of(left.frame)]
        if dscp_of(left.frame) == D:
            _, d_ns = bounds[bisect_right(bounds, (left.start_ns - 1, float("inf"))) - 1]
            assert left.start_ns - arrived_ns <= d_ns
        if left.start_ns > busy_until_ns + 1:
            busy_since_ns = left.start_ns
        assert arrived_ns >= busy_since_ns, "the link was idle while this packet waited"
        busy_until_ns = left.end_ns

    # Under rd, a light R flow may pass the others.
    for dscp in (D,) if policy == "rd" else (R, D):
        serials = [serial_of(left.frame) for left in rig.departures if dscp_of(left.frame) == dscp]
        assert all((arrivals[a], a) < (arrivals[b], b) for a, b in pairwise(serials))

    accounted = sum(
        own.packets + own.drops.tail + own.drops.late + own.drops.early + own.drops.policed
        for own in rig.status.classes
    )
    assert accounted == len(arrivals)


def test_drop_tail_breaks_the_bound_that_rd_keeps():
    phase = {"k": 2, "d_s": 0.01, "length_ms": 900, "burst": 5}
    script = [phase | {R: (1, 8, (1514,)), D: (1, 8, (1514,))}]
    rig, arrivals, _ = play("droptail", script, 0)
    in_d = [left for left in rig.departures if dscp_of(left.frame) == D]
    assert max(left.start_ns - arrivals[serial_of(left.frame)] for left in in_d) > 200 * MS


@settings(max_examples=12)
@given(
    steps=st.lists(
        st.tuples(st.floats(0.5, 4), st.integers(2, 12), st.integers(4, 12)), min_size=1, max_size=2
    ),
    sizes=st.tuples(st.sampled_from([200, 700, 1514]), st.sampled_from([200, 700, 1514])),
)
def test_backlogged_classes_share_bytes_by_their_weights(steps, sizes):
    rig = Rig(wire(RATE_BPS, policy="rd-published", d_s=0.2))
    for k, *flows in steps:
        rig.set(k=k)
        start_ns = rig.now_ns
        for dscp, count, size in zip((R, D), flows, sizes, strict=True):
            for flow in range(count):
                phase_ns = flow * size * 8 * SECOND / RATE_BPS
                frame = udp(dscp, flow, size)
                rig.stream(frame, RATE_BPS / count, start_ns + phase_ns, start_ns + 4 * SECOND)
        rig.run(start_ns + 3200 * MS)
        before = rig.status.classes
        sent = rig.run(start_ns + 3600 * MS)
        after = rig.status.classes
        # A packet dropped at its deadline has had its turn.
        late_bytes = (after.D.drops.late - before.D.drops.late) * sizes[1]
        r_bytes = sum(len(left.frame) for left in sent if dscp_of(left.frame) == R)
        d_bytes = sum(len(left.frame) for left in sent if dscp_of(left.frame) == D) + late_bytes
        weight = before.R.service_rate_bps / RATE_BPS
        assert r_bytes == pytest.approx(weight * (r_bytes + d_bytes), abs=2 * 1514)
        seen = [round(own.flows) for own in before]
        assert weight == pytest.approx(k * seen[0] / (k * seen[0] + seen[1]))
        rig.run(start_ns + 4100 * MS)


@pytest.mark.parametrize("policy", RD_POLICIES)
@pytest.mark.parametrize("sizes", SIZES)
@pytest.mark.parametrize(("busy", "sparse"), [(R, D), (D, R)])
def test_a_sparse_class_sees_no_queue_or_loss_from_a_saturated_one(policy, sizes, busy, sparse):
    rig, rng, at_ns = Rig(wire(RATE_BPS, policy=policy)), random.Random(0), 0
    while at_ns < 1500 * MS:
        size = rng.choice(sizes)
        rig.send(at_ns, udp(busy, rng.randrange(8), size))
        at_ns += size * 8 * SECOND / (1.5 * RATE_BPS)
    for serial in range(30):
        rig.send(serial * 50 * MS, udp(sparse, 99, serial=serial))
    left = [left for left in rig.run(2 * SECOND) if dscp_of(left.frame) == sparse]

    assert [serial_of(own.frame) for own in left] == list(range(30))
    longest_ns = max(own.start_ns - serial_of(own.frame) * 50 * MS for own in left)
    if policy == "rd":
        # The busy flows share the fast queue until they are heavy, and R yields to D there.
        assert longest_ns <= (10 if sparse == D else 50) * MS
    else:
        assert longest_ns <= 2 * max(sizes) * 8 * SECOND / RATE_BPS


@pytest.mark.parametrize("policy", RD_POLICIES)
@pytest.mark.parametrize("wrap_ns", [2**32, 2**32 * 1000, 2**34 * 1000, 2**48 * 1000])
def test_a_wrapping_timestamp_drops_nothing_that_is_on_time(policy, wrap_ns):
    rig = Rig(wire(policy=policy), start_ns=wrap_ns - SECOND)
    sent = 0
    for flow in range(5):  # together, so that most of them wait
        sent += rig.stream(udp(D, flow, 1000), 1e6, 4 * MS - 500_000, 2 * SECOND)
    assert len(rig.run(2400 * MS)) == sent
    assert rig.status.classes.D.flows == pytest.approx(5, abs=0.1)
    assert rig.status.classes.D.waits.max_s < 0.002


@pytest.mark.parametrize("policy", RD_POLICIES)
def test_the_bound_holds_without_a_controller(policy):
    rig = Rig(wire(RATE_BPS, policy=policy))
    rig.run(SECOND)
    for serial in range(3000):
        rig.send(SECOND + serial * MS, udp((R, D)[serial % 2], serial % 40, 1500, serial))
    left = [own for own in rig.run(5 * SECOND, controller=False) if dscp_of(own.frame) == D]
    assert len(left) > 300
    assert max(own.start_ns - SECOND - serial_of(own.frame) * MS for own in left) <= 10 * MS
