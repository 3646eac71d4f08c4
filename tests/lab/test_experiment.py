"""Experiment files, the cases that they expand to, and their seeded traffic."""

import statistics
from itertools import pairwise

import pytest

from rdcommon.errors import UserError
from rdctl.policies.rd.policy import RdSettings
from rdhost.traffic.plan import Plan
from rdlab.campaign import jobs
from rdlab.experiment import expand
from rdlab.experiment.flows import Traffic
from tests.lab.synthetic import BASE, cases

CASES = """\
rate: 50Mbit
cases:
  plain:
  slow:
    rate: 1Mbit
    mtu: 1000
    traffic: {r: {count: 5}, d: {count: 0}}
  mixes:
    sweep:
      k: [1, 4]
      r.count, d.count: [[1, 10], 3]
"""


def test_a_case_changes_only_what_it_names(tmp_path):
    plain, slow, *_ = cases(tmp_path, CASES)
    queues = [next(case.topology.managed_hops()).queue for case in (plain, slow)]
    assert [(queue.rate_bps, queue.mtu_bytes) for queue in queues] == [(50e6, 1500), (1e6, 1000)]
    assert {name: (g.count, g.cc) for name, g in slow.groups.items()} == {"r": (5, "reno")}


def test_a_sweep_is_the_product_of_its_axes(tmp_path):
    assert [
        (case.name, next(case.topology.managed_hops()).queue.k, case.groups["d"].count)
        for case in cases(tmp_path, CASES, patterns=["mixes"])
    ] == [
        ("mixes[k=1,r.count=1,d.count=10]", 1, 10),
        ("mixes[k=1,r.count=3,d.count=3]", 1, 3),
        ("mixes[k=4,r.count=1,d.count=10]", 4, 10),
        ("mixes[k=4,r.count=3,d.count=3]", 4, 3),
    ]


@pytest.mark.parametrize(
    ("text", "overrides"),
    [
        ("share_by: source\nrd: {promote: false}", {}),
        ("share_by: flow\ncases: {a: {share_by: source, rd: {promote: false}}}", {}),
        ("sweep: {share_by: [source], rd: [{promote: false}]}", {}),
        ("", {"share_by": "source", "rd": {"promote": False}}),
    ],
)
def test_rds_settings_reach_the_links_and_the_stored_settings(tmp_path, text, overrides):
    [case] = cases(tmp_path, text, overrides=overrides)
    queue = next(case.topology.managed_hops()).queue
    assert (queue.share_by, queue.settings(RdSettings).promote) == ("source", False)
    [stored] = [link for link in case.settings()["topology"]["links"] if "share_by" in link]
    assert (stored["share_by"], stored["rd"]) == ("source", {"promote": False})


def test_keys_that_a_case_does_not_give_stay_out_of_the_settings_that_it_resumes_by(tmp_path):
    [case] = cases(tmp_path)
    topology = case.settings()["topology"]
    for section in (case.settings(), topology.get("defaults", {}), *topology["links"]):
        assert not section.keys() & {"share_by", "rd"}


def test_a_swept_range_is_named_by_its_ends(tmp_path):
    [case] = cases(tmp_path, "sweep: {r.rtt: [[50ms, 80ms]]}")
    assert case.name == "main[r.rtt=50ms-80ms]"


def test_the_command_line_chooses_cases_and_overrides_them(tmp_path):
    overrides = {"seeds": 2, "duration": "7s", "policies": ["rd", "droptail"]}
    chosen = cases(tmp_path, CASES, patterns=["slow", "mixes[k=4*=3]"], overrides=overrides)
    assert [case.scenario.duration for case in chosen] == [7, 7]
    assert len({job.key for job in jobs(chosen, "real")}) == 8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"patterns": ["fast"]}, "no case matches 'fast'; choose from plain, slow, mixes"),
        ({"overrides": {"duration": "7"}}, "command line: duration: .*no unit"),
        ({"overrides": {"duration": "2s"}}, "leaves less than 1s after a warmup of 2s"),
        ({"overrides": {"policies": ["fifo"]}}, "command line: .*not a policy"),
        ({"overrides": {"share_by": "host"}}, "command line: share_by: .*choose from flow"),
        ({"overrides": {"x.count": 1}}, "cannot vary 'x.count'"),
        ({"overrides": {"k": 3}}, "mixes sweeps k; choose its points"),
    ],
)
def test_a_bad_choice_on_the_command_line_is_refused(tmp_path, options, message):
    with pytest.raises(UserError, match=message):
        cases(tmp_path, CASES, **options)


def test_a_topology_is_found_beside_the_experiment_or_written_in_it(tmp_path):
    network = (
        "{hosts: [h1, h3], switches: [s], links: [[h1, s], {between: [s, h3], rate: 5Mbit, k: 3}]}"
    )
    (tmp_path / "mine.yaml").write_text(network)
    text = BASE.rpartition("  d:")[0]
    [inline], [beside] = (
        cases(tmp_path, base=text.replace("dumbbell", value)) for value in (network, "mine.yaml")
    )
    assert inline.settings() == beside.settings()
    assert [hop.name for hop in inline.topology.managed_hops()] == ["s>h3"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("class: R, cc: reno", "class: R", r":5: traffic.r: 'cc' is missing"),
        ("class: R,", "class: X,", r":5: traffic.r.class"),
        ("class: R,", "clas: R,", r":5: .*did you mean 'class'"),
        ("class: R,", "class: R, rate: 1Mbit,", r":5: .*means nothing to tcp"),
        ("class: R,", "class: R, rtt: [10ms, 90ms],", r":5: .*path's own 40ms"),
        ("class: R,", "rtt: 50ms-90ms,", r":5: .*range such as \[104ms, 300ms\]"),
        ("R, cc: reno", "R, cc: New Reno", r":5: .*names no congestion control"),
        ("class: R,", "class: R, packet: 1600,", r":5: .*MTU of 1500"),
        ("class: R,", "class: R, start: 20s,", r":5: .*start"),
        ("class: R,", "class: R, count: 10000,", r":4: .*more than 10000 flows"),
        ("to: h3", "to: h9", r":5: .*no host h9"),
        ("to: h3", "to: h2", r":5: .*no managed link"),
        ("  r:", "  R:", r":5: .*name of a class"),
        ("dumbbell", "nowhere.yaml", r":1: .*no such file"),
        ("topology: dumbbell\n", "", r":1: 'topology' is missing"),
        ("warmup: 2s", "d: 100us", r":3: d: .*time to send one"),
        ("warmup: 2s", "changes: [{at: 5s, d: 100us}]", r":3: .*time to send one"),
        ("warmup: 2s", "changes: [{at: 25s, k: 3}]", r":3: .*after the end"),
        ("warmup: 2s", "sweep: {kk: [1]}", r":3: .*cannot vary 'kk'"),
        ("warmup: 2s", "sweep: {d: [5]}", r":3: .*no unit"),
        ("warmup: 2s", f"sweep: {{k: {[1] * 40}, mtu: {[900] * 40}}}", r":3: .*thin the sweep"),
        ("warmup: 2s", "goals: [{figure: d.wait_p99, at_most: 2.5}]", r":3: .*no unit"),
        ("warmup: 2s", "goals: [{figure: d.delay}]", r":3: .*no metric 'd.delay'"),
        ("warmup: 2s", "goals: [{figure: voice.loss}]", r":3: .*choose from R.loss"),
        ("warmup: 2s", "goals: [{figure: ratio, relative_to: {case: x}}]", r":3: .*no case 'x'"),
        ("warmup: 2s", "goals: [{figure: loss@late}]", r":3: .*add late to `windows`"),
        ("warmup: 2s", "goals: [{figure: s1>s9.loss}]", r":3: .*links are s1>s2, s2>s1"),
        ("warmup: 2s", "goals: [{figure: recovery}]", r":3: .*add a `wait_level`"),
        ("warmup: 2s", "goals: [{figure: loss, at: {k: 3}}]", r":3: .*matches no point"),
        ("warmup: 2s", "goals: [{figure: loss, paper: [1, 2]}]", r":3: .*for 0 windows"),
        ("warmup: 2s", "windows: {late: [15s, 25s]}", r":3: windows.late: .*end by 20s"),
        ("warmup: 2s", "buffer: 100", r":3: .*100 packets or 50kB"),
        ("warmup: 2s", "policy: rd", r":3: .*policies: \[rd\]"),
        ("class: R,", "cc_options: {a: 1},", r":5: .*not for reno"),
        ("R, cc: reno", "R, cc: rd_vegas, cc_options: {a: 1}", r":5: .*no parameter 'a'"),
        ("warmup: 2s", "cases:\n  a:\n    traffic: {r: {to: h9}}", r":5: cases.a.traffic.r.to"),
    ],
)
def test_a_bad_experiment_is_refused_with_its_line_and_cause(tmp_path, old, new, message):
    with pytest.raises(UserError, match=r"test\.yaml" + message):
        cases(tmp_path, base=BASE.replace(old, new))


def test_a_topology_is_not_taken_for_an_experiment():
    with pytest.raises(UserError, match="use `rdlab up`"):
        expand.load("dumbbell")


def test_flows_depend_on_the_seed_and_not_on_other_groups(tmp_path):
    def draws(seed, others):
        overrides = {"d.count": 50, "d.rtt": ["104ms", "300ms"], "r.count": others}
        flows = Traffic(cases(tmp_path, overrides=overrides)[0], seed).flows
        return [flow.rtt_s for flow in flows if flow.group == "d"]

    assert draws(1, others=1) == draws(1, others=9) != draws(2, others=1)
    assert 0.104 <= min(draws(1, 1)) < 0.13 < 0.27 < max(draws(1, 1)) <= 0.3


def test_an_rtt_is_made_up_in_equal_halves(tmp_path):
    traffic = Traffic(cases(tmp_path, overrides={"d.rtt": "100ms"})[0], 1)
    half = {traffic.flows[1].port: pytest.approx(0.030)}
    assert traffic.flow_delays == {"s1>s2": half, "s2>s1": half}


def test_even_rtts_are_the_middles_of_equal_parts(tmp_path):
    overrides = {"r.count": 2, "r.rtt": ["100ms", "300ms"], "r.rtt_spread": "even"}
    flows = Traffic(cases(tmp_path, overrides=overrides)[0], 1).flows
    assert [flow.rtt_s for flow in flows[:2]] == pytest.approx([0.15, 0.25])


def test_options_merge_by_key_and_stay_with_their_control(tmp_path):
    base = BASE.replace("R, cc: reno", "R, cc: rd_vegas, cc_options: {alpha: 2}")
    text = "cases: {a: {sweep: {r.cc_options.beta: [4]}}, b: {traffic: {r: {cc: cubic}}}}"
    options = [case.groups["r"].cc_options for case in cases(tmp_path, text, base)]
    assert options == [{"alpha": 2, "beta": 4}, {}]


def test_voice_is_72_bytes_every_20_ms_with_spread_phases(tmp_path):
    [case] = cases(tmp_path, "  v: {kind: voice, class: D, count: 200, ramp: 0s, from: h2, to: h4}")
    streams = Plan.from_json(Traffic(case, 1).plans["h2"].to_json()).streams
    assert {(s.packet_bytes, s.interval_s, s.dscp) for s in streams} == {(72, 0.02, 45)}
    assert {int(s.start_s % 0.02 * 1000) for s in streams} == set(range(20))


@pytest.mark.parametrize("arrivals", ["poisson", "pareto"])
def test_web_traffic_has_the_stated_means(tmp_path, arrivals):
    web = f"{{kind: web, class: R, cc: reno, per_second: 500, shape: 3, arrivals: {arrivals}"
    [case] = cases(tmp_path, f"  w: {web}, from: h3, to: h1}}")
    sizes = [transfer.size_bytes for transfer in Traffic(case, 1).plans["h3"].transfers]
    assert len(sizes) == pytest.approx(10_000, rel=0.03)
    assert statistics.mean(sizes) == pytest.approx(30_000, rel=0.03)


def test_pareto_gaps_can_have_a_shape_of_their_own(tmp_path):
    web = "kind: web, cc: reno, per_second: 100, arrival_shape: 1.1, from: h3, to: h1"
    [case] = cases(tmp_path, f"  w: {{{web}, arrivals: pareto}}")
    starts_s = Traffic(case, 1).transfers["w"]
    # The least gap of a Pareto distribution is its mean times (shape - 1) / shape.
    assert min(b - a for a, b in pairwise(starts_s)) == pytest.approx(0.01 / 11, rel=0.01)
    with pytest.raises(UserError, match="needs `arrivals: pareto`"):
        cases(tmp_path, f"  w: {{{web}}}")


def test_web_transfers_can_all_have_one_size(tmp_path):
    web = "kind: web, class: R, cc: reno, per_second: 5, sizes: fixed, mean_bytes: 60000"
    [case] = cases(tmp_path, f"  w: {{{web}, from: h3, to: h1}}")
    assert {transfer.size_bytes for transfer in Traffic(case, 1).plans["h3"].transfers} == {60_000}
