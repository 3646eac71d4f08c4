"""The traffic manager and the cables, on the virtual clock."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rdcommon.errors import UserError
from tests.softswitch.kit import Op, frame, probe_switch, reply

RATE_BPS = 8e6  # a byte a microsecond
US, MS, SECOND = 10**3, 10**6, 10**9
ROOMY = 10**7


def configure(switch, first=None, second=None, rate_bps=RATE_BPS, **framing):
    queues = [{"weight": 1, "limit_bytes": ROOMY, **(queue or {})} for queue in (first, second)]
    switch.set_queues({"ports": {"2": {"rate_bps": rate_bps, "queues": queues, **framing}}})
    return switch


def burst(switch, count, *, at_ns=0, size=1000, **fields):
    for key in range(count):
        switch.inject(at_ns, 1, frame(key=key, size=size, **fields))


def order(departures):
    return "".join(str(reply(departure).queue) for departure in departures)


def sent_bytes(departures, queue):
    return sum(len(d.frame) for d in departures if reply(d).queue == queue)


def queue_states(switch):
    return switch.get_queues()["ports"]["2"]["queues"]


sizes = st.integers(64, 1500)
weights = st.floats(0.02, 0.98)


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(0, 1500), st.integers(0, 1), sizes, weights), max_size=60))
def test_the_link_never_idles_overlaps_or_reorders_a_queue_whatever_the_weights_do(arrivals):
    switch, sent, times = probe_switch(), [], []
    for key, (gap_us, queue, size, weight) in enumerate(arrivals):
        sent += switch.run_until(switch.now_ns + gap_us * US)
        configure(switch, {"weight": weight}, {"weight": 1 - weight})
        switch.inject(switch.now_ns, 1, frame(queue=queue, key=key, size=size))
        times.append(switch.now_ns)
    sent += switch.run_until(SECOND)
    keys = [reply(departure).key for departure in sent]
    assert sorted(keys) == list(range(len(arrivals)))
    free_ns = 0
    for index, departure in enumerate(sent):
        assert departure.start_ns == max(free_ns, min(times[key] for key in keys[index:]))
        free_ns = departure.start_ns + len(departure.frame) * US
        assert departure.end_ns == free_ns
    for queue in (0, 1):
        own = [key for key in keys if arrivals[key][1] == queue]
        assert own == sorted(own)


@settings(max_examples=25)
@given(weights, sizes, sizes)
def test_backlogged_queues_share_bytes_by_weight_to_within_a_frame(weight, size_0, size_1):
    switch = configure(probe_switch(), {"weight": 3 * weight}, {"weight": 3 * (1 - weight)})
    burst(switch, 1)
    burst(switch, 40_000 // size_0, size=size_0, queue=0)
    burst(switch, 40_000 // size_1, size=size_1, queue=1)
    served = [0, 0]
    for departure in switch.run_until(30 * MS)[1:]:
        served[reply(departure).queue] += len(departure.frame)
        assert abs(served[0] - weight * sum(served)) <= max(size_0, size_1)


@settings(max_examples=40)
@given(st.integers(-100, 300), st.integers(0, 300), sizes, sizes, st.booleans())
def test_the_rate_the_weights_and_the_guarantee_all_count_framing(
    overhead, least, size_0, size_1, guaranteed
):
    costs = [max(size + overhead, least, 1) for size in (size_0, size_1)]
    second = {"weight": 0, "guaranteed_bps": RATE_BPS / 4, "burst_bytes": 1500}
    framing = {"overhead_bytes": overhead, "min_frame_bytes": least}
    switch = configure(probe_switch(), {"weight": 3}, second if guaranteed else {}, **framing)
    burst(switch, 100, size=size_0, queue=0)
    burst(switch, 100, size=size_1, queue=1)
    served = [0, 0]
    for departure in switch.run_until(99 * min(costs) * US):
        queue = reply(departure).queue
        assert departure.start_ns == sum(served) * US
        served[queue] += costs[queue]
        assert abs(served[1] - sum(served) / 4) <= max(costs) + 1500 * guaranteed
    assert framing.items() <= switch.get_queues()["ports"]["2"].items()


@pytest.mark.parametrize(("size", "time_us"), [(64, 200), (500, 524), (1000, 1040)])
def test_a_cable_counts_its_own_framing_and_the_slower_of_it_and_the_shaper_holds(size, time_us):
    cable = {"rate_bps": RATE_BPS, "overhead_bytes": 24, "min_frame_bytes": 200}
    switch = probe_switch({1: {}, 2: cable})
    burst(configure(switch, rate_bps=RATE_BPS / 2, overhead_bytes=-480), 1, size=size)
    assert switch.run_until(0)[0].end_ns == time_us * US


def test_a_limit_counts_framing_and_a_new_framing_recounts_the_backlog():
    def first_queue():
        return switch.get_queues()["ports"]["2"]["queues"][0]

    switch = configure(probe_switch(), {"limit_bytes": 1000}, overhead_bytes=36)
    burst(switch, 20, size=64, queue=0)
    switch.run_until(0)
    assert (first_queue()["backlog_bytes"], first_queue()["dropped_packets"]) == (1000, 9)
    configure(switch, min_frame_bytes=80)
    assert first_queue()["backlog_bytes"] == 800
    switch.run_until(SECOND)
    assert first_queue()["backlog_bytes"] == 0


def test_a_queue_saves_no_credit_while_idle():
    switch = configure(probe_switch())
    burst(switch, 100, queue=0)
    switch.run_until(50 * MS)
    burst(switch, 4, queue=1, at_ns=50 * MS)
    assert order(switch.run_until(58 * MS)) == "10101010"


@pytest.mark.parametrize(("burst_bytes", "between"), [(0, 2), (1500, 10)])
def test_with_a_burst_queue_1_keeps_its_credit_while_queue_0_is_empty(burst_bytes, between):
    switch = configure(probe_switch(), second={"burst_bytes": burst_bytes})
    burst(switch, 30, queue=1, size=100)
    burst(switch, 1, queue=0)
    # The second comes just after queue 1 has begun to send alone.
    burst(switch, 1, queue=0, at_ns=1250 * US)
    assert order(switch.run_until(SECOND)).startswith("110" + "1" * between + "0")


def test_a_queue_with_no_weight_gets_only_what_the_other_leaves():
    switch = configure(probe_switch(), second={"weight": 0})
    burst(switch, 3, queue=1)
    burst(switch, 3, queue=0)
    assert order(switch.run_until(SECOND)) == "100011"


def test_a_guarantee_comes_first_and_weights_share_the_rest():
    guarantee = {"weight": 1, "guaranteed_bps": RATE_BPS / 5, "burst_bytes": 4500}
    switch = configure(probe_switch(), {"weight": 3}, guarantee)
    burst(switch, 1000, queue=0)
    burst(switch, 1000, queue=1)
    sent = switch.run_until(SECOND)
    assert order(sent).startswith("0111111")
    assert sent_bytes(sent, 1) == pytest.approx(1e6 * (0.2 + 0.8 / 4), abs=6000)


def test_a_full_queue_drops_its_own_tail_and_not_the_other_queue():
    switch = configure(probe_switch(), {"limit_bytes": 3000}, {"limit_bytes": 999})
    burst(switch, 1, queue=1)  # too long for its queue, though the port is idle
    burst(switch, 10, queue=0)
    burst(switch, 1, queue=1, size=999)
    sent = switch.run_until(0)
    states = [(queue["dropped_packets"], queue["backlog_bytes"]) for queue in queue_states(switch)]
    assert states == [(6, 3000), (1, 999)]
    sent += switch.run_until(SECOND)
    assert [reply(d).key for d in sent if reply(d).queue == 0] == [0, 1, 2, 3]


def test_new_settings_leave_queued_frames_alone():
    switch = configure(probe_switch())
    burst(switch, 5)
    switch.run_until(0)
    configure(switch, {"limit_bytes": 0}, rate_bps=2 * RATE_BPS)
    assert [d.start_ns // US for d in switch.run_until(SECOND)] == [1000, 1500, 2000, 2500]


def test_a_frame_dropped_in_egress_uses_credit_but_no_time():
    switch = configure(probe_switch())
    burst(switch, 4, queue=0)
    burst(switch, 2, queue=1, op=Op.EGRESS_DROP)
    burst(switch, 2, queue=1)
    sent = switch.run_until(SECOND)
    assert order(sent) == "000101"
    assert [d.start_ns for d in sent] == [n * MS for n in range(6)]


def test_egress_runs_at_dequeue_and_timestamps_wrap_at_48_bits():
    start_us = 2**48 - 500
    switch = configure(probe_switch(start_ns=start_us * US))
    burst(switch, 2, at_ns=switch.now_ns)
    replies = map(reply, switch.run_until(switch.now_ns + SECOND))
    assert [(r.arrived_us, r.left_us) for r in replies] == [(start_us, start_us), (start_us, 500)]


@pytest.mark.parametrize(("emulated", "wanted"), [(8e6, 16e6), (16e6, 8e6), (0, 8e6), (8e6, 0)])
def test_the_lower_of_the_emulated_and_the_set_rate_holds(emulated, wanted):
    switch = configure(probe_switch({1: {}, 2: {"rate_bps": emulated}}), rate_bps=wanted)
    burst(switch, 1)
    assert switch.run_until(0)[0].end_ns == MS


def test_rounding_does_not_add_up_at_high_rates():
    switch = configure(probe_switch(), rate_bps=70e9)
    burst(switch, 700, size=64)
    assert switch.run_until(SECOND)[-1].end_ns == pytest.approx(5120, abs=1)


def test_an_unmanaged_port_is_one_fifo():
    switch = configure(probe_switch({1: {}, 2: {"rate_bps": RATE_BPS}}))
    switch.set_queues({"ports": {"2": None}})
    burst(switch, 500, queue=0)
    burst(switch, 500, queue=1)
    assert order(switch.run_until(SECOND)) == "0" * 500 + "1" * 500


def test_loss_is_random_at_its_rate_and_repeats_with_the_seed():
    def survivors(seed):
        switch = probe_switch({1: {}, 2: {"loss": 0.25}}, seed=seed)
        burst(switch, 2000, size=64)
        return [reply(departure).key for departure in switch.run_until(0)]

    assert len(survivors(1)) == pytest.approx(1500, abs=80)
    assert survivors(1) == survivors(1) != survivors(2)


def test_a_pipeline_push_keeps_the_queue_settings():
    switch = configure(probe_switch(), {"weight": 5})
    before = switch.get_queues()
    burst(switch, 5)
    switch.run_until(0)
    switch.service.commit(switch.service.verify(switch.service.pipeline.config))
    assert switch.run_until(SECOND) == []
    assert switch.get_queues() == before


@pytest.mark.parametrize(
    ("port", "queue", "message"),
    [
        ("9", {}, "no port 9"),
        ("3", {"weight": -1}, "ports.3.queues.0.weight: must be a number"),
        ("3", {"limit_bytes": float("nan")}, "limit_bytes: must be a number"),
        ("3", {"wieght": 1}, "wieght: unknown key; did you mean 'weight'"),
    ],
)
def test_a_bad_request_names_its_cause_and_changes_no_port(port, queue, message):
    switch = probe_switch()
    before, good = switch.get_queues(), {"weight": 1, "limit_bytes": 1}
    ports = {"2": {"queues": [good, good]}, port: {"queues": [{**good, **queue}, good]}}
    with pytest.raises(UserError, match=message):
        switch.set_queues({"ports": ports})
    assert switch.get_queues() == before


@pytest.mark.parametrize(
    ("ports", "message"),
    [
        ({511: {}}, "ports.511: 511 is not a whole number from 0 to 510"),
        ({1: []}, "ports.1: expected an object"),
        ({1: {"loss": True}}, "ports.1.loss: must be a number from 0 to 1"),
        ({1: {"rate_bps": "1"}}, "ports.1.rate_bps: must be a number"),
        ({1: {"rate_bps": 0.5}}, "at least 1, or 0 for unlimited"),
        ({1: {"delay_s": 1, "flow_delays_s": {"80": -2}}}, "flow_delays_s.80: .* use -1 or more"),
    ],
)
def test_bad_emulation_is_refused_with_its_key(ports, message):
    with pytest.raises(UserError, match=message):
        probe_switch(ports)
