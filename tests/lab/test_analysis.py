"""Metrics from packets whose rates, waits and losses are known."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rdlab.experiment.flows import FIRST_PORT, Traffic
from rdlab.measure.capture import OUTGOING
from rdlab.measure.link_metrics import overall_ratio
from rdlab.measure.mos import mos
from rdlab.measure.switch_counters import SwitchCounters
from rdlab.measure.tally import Tally
from rdlab.measure.timeline import Timeline
from rdlab.measure.validity import Health
from tests.lab.synthetic import BASE, FIXED_S, analyse, cases, packets, steady


def near(value, rel=0.006):
    return pytest.approx(value, rel=rel)


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    return cases(tmp_path_factory.mktemp("case"))[0]


def test_rates_are_frame_bits_per_flow(tmp_path):
    [case] = cases(tmp_path, overrides={"r.count": 2})
    flows = packets(0, steady(1200)), packets(1, steady(400)), packets(2, steady(400))
    metrics = analyse(case, *flows)["figures"]
    assert (metrics["R.rate"], metrics["d.rate"]) == (near(6.4e6), near(3.2e6))
    assert metrics["ratio"] == near(2)
    assert metrics["utilisation"] == near(0.8)
    assert metrics["r.fairness"] == near(0.8)


def test_a_wait_excludes_the_flows_own_propagation_and_sending_time(tmp_path):
    [case] = cases(tmp_path, overrides={"d.rtt": "200ms"})
    waits_s = np.tile(np.arange(1, 201) * 1e-4, 20)
    delayed = packets(1, steady(200), waits_s, fixed_s=FIXED_S + 0.080)
    metrics = analyse(case, packets(0, steady(10), 0.3), delayed)["figures"]
    assert metrics["r.wait_p50"] == near(0.3)
    assert [metrics[f"d.wait_{name}"] for name in ("p50", "p99", "max")] == near(
        [0.010, 0.0198, 0.020]
    )
    assert metrics["d.late"] == pytest.approx(0.45, abs=0.006)


def test_losses_and_marks_count_only_after_the_warmup(case):
    times, numbers = steady(100), np.arange(2000)
    flow = packets(1, times, lost=(times < 2) | (numbers % 10 == 0), marked=numbers % 10 < 4)
    metrics = analyse(case, flow)["figures"]
    assert (metrics["d.loss"], metrics["d.marked"]) == (near(0.1), near(1 / 3))


def test_a_packet_still_queued_at_the_end_is_not_lost(case):
    assert analyse(case, packets(0, steady(100), wait_s=3.0))["figures"]["r.loss"] == 0


@settings(max_examples=20)
@given(st.integers(0, 2**32))
def test_hosts_may_be_read_in_any_order(case, seed):
    random = np.random.default_rng(seed)
    lost = random.random(1000) < 0.2
    captured = packets(0, steady(50), random.exponential(0.2, 1000), lost)
    # An arrival can be read up to one call before its sending.
    calls = (captured["time_s"] * 5).astype(int) + (captured["flags"] & OUTGOING) * random.integers(
        0, 2
    )
    tally = Tally(Timeline(Traffic(case, 1), "rd"))
    for call in range(calls.max() + 2):
        tally.add(captured[calls == call])
    assert (tally.sent.sum(), tally.delivered.sum()) == (1000, 1000 - lost.sum())


def test_light_flows_use_the_link_but_stay_out_of_the_ratio(tmp_path):
    [case] = cases(tmp_path, "  v: {kind: voice, class: D, from: h2, to: h4}\n")
    flows = packets(0, steady(1000)), packets(1, steady(500)), packets(2, steady(50))
    metrics = analyse(case, *flows)["figures"]
    assert (metrics["ratio"], metrics["utilisation"]) == (near(2), near(0.62))
    assert metrics["v.mos"] == near(mos(0.020, 0))


def test_acknowledgements_of_reverse_traffic_use_the_link(tmp_path):
    [case] = cases(tmp_path, "  back: {kind: tcp, class: R, cc: reno, from: h3, to: h1}\n")
    acks = packets(2, steady(250))
    acks["source_port"], acks["destination_port"] = FIRST_PORT + 2, 40_000
    run = analyse(case, packets(0, steady(500)), packets(2, steady(1000)), acks)
    assert run["figures"]["utilisation"] == run["figures"]["s1>s2.utilisation"] == near(0.3)
    assert run["figures"]["s2>s1.utilisation"] == near(0.4)
    assert run["figures"]["R.throughput"] == near(4e6)


def test_a_flow_counts_only_while_it_is_active(tmp_path):
    [case] = cases(tmp_path, overrides={"d.start": "10s", "d.stop": "16s"})
    run = analyse(case, packets(0, steady(400)), packets(1, steady(200, 10, 16)))
    assert run["figures"]["d.rate"] == near(1.6e6)
    assert [phase["ratio"] for phase in run["links"]["s1>s2"]["phases"]] == [None, near(2), None]


@pytest.mark.parametrize(("follows_at", "settling"), [(10, 0), (14, 3.8), (19, 10)])
def test_settling_is_the_time_until_the_ratio_stays_near_the_new_k(tmp_path, follows_at, settling):
    [case] = cases(tmp_path, "changes: [{at: 10s, k: 4}]\n")
    slowed = np.append(steady(400, 0, follows_at), steady(200, follows_at))
    run = analyse(case, packets(0, steady(800)), packets(1, slowed))
    before, after = run["links"]["s1>s2"]["phases"]
    assert (before["k"], before["ratio"], before["settling"]) == (2, near(2), None)
    assert (after["k"], after["settling"]) == (4, near(settling))
    assert (run["figures"]["ratio_error"] < 0.01) == (follows_at == 10)


def test_oscillation_shows_as_swing_though_the_mean_is_right(case):
    uneven = np.concatenate([steady(200 + s % 6 // 3 * 400, s, s + 1) for s in range(20)])
    calm = analyse(case, packets(0, steady(800)), packets(1, steady(400)))["figures"]
    wild = analyse(case, packets(0, steady(800)), packets(1, uneven))["figures"]
    assert wild["ratio"] == near(calm["ratio"])
    assert calm["ratio_swing"] < 0.001 < 0.3 < wild["ratio_swing"]


def test_a_starved_class_is_an_error_and_not_a_gap(case):
    run = analyse(case, packets(0, steady(800)), packets(1, steady(10), lost=True))
    assert run["figures"]["ratio_error"] > 1000


def test_a_lower_d_has_one_period_to_take_hold(tmp_path):
    [case] = cases(tmp_path, "changes: [{at: 10s, d: 2ms}]\n")
    metrics = analyse(case, packets(1, steady(100), wait_s=0.008))["figures"]
    assert metrics["d.late"] == near(9.6 / 18)


def test_web_transfers_report_completion_and_those_that_never_finish(tmp_path):
    [case] = cases(
        tmp_path, "  w: {kind: web, class: R, cc: reno, per_second: 9, from: h1, to: h3}"
    )
    starts = [start for start in Traffic(case, 1).transfers["w"] if start >= 2]
    done = [(FIRST_PORT + 2, start, 0.25, 1000) for start in starts[3:]]
    done.append((FIRST_PORT + 2, 1.0, 9.0, 1000))
    metrics = analyse(case, packets(2, steady(10)), completions=done)["figures"]
    assert (metrics["w.completion_p99"], metrics["w.unfinished"]) == (0.25, near(3 / len(starts)))


def test_goodput_is_the_mean_over_transfers_and_not_over_bytes(tmp_path):
    [case] = cases(tmp_path, "  w: {kind: web, cc: reno, per_second: 1, from: h1, to: h3}")
    done = [(FIRST_PORT + 2, 5.0, 0.1, 1000), (FIRST_PORT + 2, 6.0, 10.0, 900_000)]
    metrics = analyse(case, packets(2, steady(10)), completions=done)["figures"]
    assert (metrics["w.goodput"], metrics["w.completion_mean"]) == (near(400e3), near(5.05))


def test_each_window_has_metrics_of_its_own(tmp_path):
    text = "windows: {early: [0s, 10s], late: [10s, 20s], across: [5s, 15s]}"
    [case] = cases(tmp_path, text, overrides={"d.profile": "1.6Mbit"})
    slow, fast = steady(100, 0, 10), steady(300, 10, 20)
    flows = packets(0, steady(300)), packets(1, slow, 0.004), packets(1, fast, 0.001)
    metrics = analyse(case, *flows)["figures"]

    def by_window(metric):
        return [metrics[f"{metric}@{name}"] for name in case.scenario.windows]

    assert by_window("d.rate") == near([0.8e6, 2.4e6, 1.6e6])
    assert by_window("d.of_target") == near([0.5, 1.5, 1])
    assert by_window("d.wait_p99") == near([0.004, 0.001, 0.004])
    assert by_window("relative_fairness") == by_window("min_over_max") == near([1 / 3, 1, 2 / 3])
    assert by_window("fairness") == near([0.8, 1, 25 / 26])


def test_a_links_queue_is_counted_by_the_flows_that_wait_nowhere_else(tmp_path):
    hosts = {"r.from": "west", "r.to": "east", "d.from": "h2", "d.to": "h3"}
    [case] = cases(tmp_path, base=BASE.replace("dumbbell", "parking-lot"), overrides=hosts)
    hop_s = 0.005 + 0.0004
    waits_s = np.tile([0.002, 0.006], 1000)
    through = packets(0, steady(100), 0.1, fixed_s=5 * hop_s)
    run = analyse(case, through, packets(1, steady(100), waits_s, fixed_s=hop_s))
    assert run["main_link"] == "s2>s3"
    assert (run["figures"]["queue_mean"], run["figures"]["queue_max"]) == (near(10), near(15))
    assert run["figures"]["s4>s5.throughput"] == near(run["figures"]["throughput"] / 2)


@pytest.mark.parametrize(("until_s", "recovery_s"), [(5, 0), (9, 3.8), (20, 15)])
def test_recovery_is_the_time_until_the_mean_wait_is_under_the_level(tmp_path, until_s, recovery_s):
    [case] = cases(tmp_path, "windows: {after: [5s, 20s]}\nwait_level: 20ms")
    times_s = steady(100)
    run = analyse(case, packets(0, times_s, np.where(times_s < until_s, 0.1, 0.01)))
    assert run["figures"]["recovery@after"] == near(recovery_s)


@pytest.mark.parametrize(
    ("one_way_s", "loss", "score"),
    # R is 85.2, 68.8, 40.2 and below 0.
    [(0.1, 0, 4.20), (0.265, 0.0, 3.54), (0.1, 0.1, 2.07), (1.0, 0.9, 1.0)],
)
def test_mos_follows_the_e_model(one_way_s, loss, score):
    assert mos(one_way_s, loss) == pytest.approx(score, abs=0.01)


def _stats(**counts):
    return {"switch s1": {"frames": 100_000, "lost_frames": 0, "late_frames": 0} | counts}


@pytest.mark.parametrize(
    ("health", "fault"),
    [
        (Health(emulation=_stats(lost_frames=500)), "switch s1 lost 0.50% of its frames"),
        (Health(emulation=_stats(late_frames=9000)), "switch s1 sent 9.00% of frames late"),
        (Health(sent_packets=10_000, unexplained_losses=100), "1.00% of packets vanished"),
        (Health(datagrams=1000, late_datagrams=500), "50.00% of datagrams were sent late"),
        (Health(missed_captures=1), "the captures missed 1 frames"),
        (Health(cpu={"traffic on h1": 0.99}, cores=4), "traffic on h1 used a whole core"),
        (
            Health(tcp_memory_pressures=1),
            "TCP ran short of memory; raise the sysctl net.ipv4.tcp_mem",
        ),
        (Health(cpu=dict.fromkeys("abc", 0.65), cores=2), "the lab used every core"),
        (Health(cpu={"s": 0.8}, kept_waiting={"s": 0.75}), "s was kept waiting for a processor"),
    ],
)
def test_each_sign_of_overload_makes_a_run_invalid(health, fault):
    assert health.faults() == [fault]


def test_a_hiccup_leaves_a_run_valid():
    assert Health(100_000, 30, emulation=_stats(late_frames=200), cpu={"a": 0.5}).faults() == []
    assert Health(cpu={"switch s": 1.1}, kept_waiting={"switch s": 0.9}, cores=2).faults() == []


def test_the_overall_ratio_weighs_phases_by_their_length_not_their_flows():
    ratios = [(0, 6, 2.0), (6, 8, math.nan), (8, 11, 16.0)]
    phases = [{"start_s": start, "end_s": end, "ratio": ratio} for start, end, ratio in ratios]
    assert overall_ratio(phases) == pytest.approx(4)


def test_the_switchs_counters_end_with_their_totals_however_long_the_run(tmp_path):
    hop, counters = next(cases(tmp_path)[0].topology.managed_hops()), SwitchCounters()
    for number in range(999):
        status = dict.fromkeys(("flows", "greedy_flows", "service_rate_bps", "limit_bytes"), 1)
        status |= {"marks": number, "drops": {}, "wait_ms": None}
        link = {"switch": hop.sender, "port": hop.port, "classes": dict.fromkeys("RD", status)}
        counters.add(number, {"links": [link]})
    marks = counters.series(hop)["D"]["marks"]
    assert (len(marks), marks[-1]) == (250, 998)


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 600)), min_size=1, max_size=60))
def test_a_packet_is_reordered_if_a_later_one_of_its_connection_came_first(tmp_path_factory, fates):
    """Each fate is a source port and a wait in milliseconds, so the packets span several calls."""
    [case] = cases(tmp_path_factory.mktemp("order"))
    ports, waits_ms = np.array(fates).T
    sent_s = 3 + 0.0101 * np.arange(len(fates))
    captured = packets(0, sent_s, waits_ms / 1000)
    captured["source_port"] += np.tile(ports, 2).astype("u2")
    arrived_s = captured["time_s"][len(fates) :]
    expected = sum(
        any(
            ports[later] == ports[n] and arrived_s[later] < arrived_s[n]
            for later in range(n + 1, len(fates))
        )
        for n in range(len(fates))
    )
    assert analyse(case, captured)["figures"]["r.reordered"] == near(expected / len(fates))


def test_flows_that_share_a_five_tuple_are_measured_apart(tmp_path):
    text = "  v: {kind: video, rate: 1Mbit, five_tuple: a, from: h2, to: h4}\n"
    [case] = cases(tmp_path, text + "  a: {kind: voice, class: D, from: h2, to: h4}\n")
    audio, video = packets(2, steady(50)), packets(2, steady(100), lost=np.arange(2000) % 4 == 0)
    video["lane"] = 1
    metrics = analyse(case, audio, video)["figures"]
    assert (metrics["a.loss"], metrics["v.loss"]) == (0, near(0.25))
