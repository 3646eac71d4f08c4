import pytest

from rdcommon import yamlfile
from rdcommon.errors import UserError
from rdctl.config.schema import Config
from rdctl.policies.rd.policy import RdSettings
from rdlab import topology
from rdlab.describe import describe
from rdlab.network import cabling, config
from rdlab.values import SHIPPED, shipped

CHAIN = """\
hosts: [h1, h2]
switches: [s1, s2, s3]
defaults: {k: 3}
links:
  - {between: [h1, s1], rate: 200Mbit, delay: 1ms}
  - {between: [s1, s2], rate: 20Mbit, delay: 5ms, d: 15ms}
  - {between: [s2, s3], rate: 10Mbit, policy: droptail}
  - [s3, h2]
"""


def load(tmp_path, text):
    (tmp_path / "net.yaml").write_bytes(text.encode())
    return topology.load(tmp_path / "net.yaml")


def test_the_dumbbell_is_as_documented():
    dumbbell = topology.load("dumbbell")
    assert [host.ip for host in dumbbell.addresses.values()] == [f"10.0.0.{n}" for n in range(1, 5)]
    assert [hop.receiver for hop in dumbbell.routes("h2")["h3"]] == ["s1", "s2", "h3"]
    assert [
        (hop.name, hop.port, hop.queue.rate_bps, hop.link.delay, hop.queue.k, hop.queue.d_s)
        for hop in dumbbell.managed_hops()
    ] == [("s1>s2", 3, 20e6, 0.02, 2, 0.01), ("s2>s1", 3, 20e6, 0.02, 2, 0.01)]


@pytest.mark.parametrize("name", shipped())
def test_every_shipped_file_is_valid_and_found_by_name(name):
    assert list(describe(name)) == list(describe(str(SHIPPED / f"{name}.yaml")))


def test_the_controller_is_told_of_managed_links_and_every_host(tmp_path):
    chain = load(tmp_path, CHAIN).with_policy("rd-published")
    config.write(tmp_path / "c.yaml", chain, "embedded", tmp_path / "s", "fabric")
    plans = yamlfile.load(tmp_path / "c.yaml", Config).plans
    assert [link.port for link in plans["s1"].links] == [2]
    middle = plans["s2"]
    assert [(link.rate_bps, link.policy, link.k, link.d_s) for link in middle.links] == [
        (20e6, "rd-published", 3, 0.015),
        (10e6, "droptail", 3, 0.010),
    ]
    assert middle.forwarding.static_macs == {0x020000000001: 1, 0x020000000002: 2}


def test_rds_settings_reach_the_controller_from_the_defaults_and_from_a_link(tmp_path):
    text = CHAIN.replace("k: 3", "share_by: source, rd: {promote: false}")
    text = text.replace("policy: droptail", "share_by: flow, rd: {promote: true}")
    config.write(tmp_path / "c.yaml", load(tmp_path, text), "embedded", tmp_path / "s", "fabric")
    links = yamlfile.load(tmp_path / "c.yaml", Config).plans["s2"].links
    settings = [(link.share_by, link.settings(RdSettings).promote) for link in links]
    assert settings == [("source", False), ("flow", True)]
    lines = describe(str(tmp_path / "net.yaml"))
    assert [line[:4] for line in lines if "shared by source" in line] == ["s1:2", "s2:1"]


@pytest.mark.parametrize(("written", "size"), [("100 packets", 151_400), ("50kB", 50_000)])
def test_a_buffer_in_packets_or_bytes_is_the_same_at_every_rate(tmp_path, written, size):
    chain = load(tmp_path, CHAIN.replace("k: 3", f"buffer: {written}"))
    config.write(tmp_path / "c.yaml", chain, "embedded", tmp_path / "s", "fabric")
    links = yamlfile.load(tmp_path / "c.yaml", Config).plans["s2"].links
    assert [round(link.rate_bps * link.buffer_s / 8) for link in links] == [size, size]


def test_a_profile_is_kept_by_its_hosts_switch_and_trusted_by_the_others(tmp_path):
    text = (
        CHAIN.replace("d: 15ms", "red: {pmax: 0.2}") + "profiles: {gold: {host: h2, rate: 2Mbit}}"
    )
    config.write(tmp_path / "c.yaml", load(tmp_path, text), "embedded", tmp_path / "s", "fabric")
    switches = yamlfile.load(tmp_path / "c.yaml", Config).switches
    assert [set(switch.edge.trusted) for switch in switches.values()] == [{2}, {1, 2}, {1}]
    assert [list(switch.edge.profiles) for switch in switches.values()] == [[], [], ["gold"]]
    assert switches["s3"].edge.profiles["gold"].port == 2
    assert switches["s1"].links[2].red.pmax == 0.2


def test_wires_emulate_only_what_hosts_and_bmv2_cannot(tmp_path):
    chain = load(tmp_path, CHAIN)
    access = [
        {"interface": name, "rate_bps": 2e8, "delay_s": 0.001} for name in ("h1-eth1w", "s1-eth1w")
    ]
    embedded, bmv2 = (cabling.plan(chain, t, {"s1>s2": {9: 0.1}}) for t in ("embedded", "bmv2"))
    assert embedded.wires == [access]
    assert embedded.ports["s1"] == {
        2: {"rate_bps": 2e7, "delay_s": 0.005, "flow_delays_s": {9: 0.1}}
    }
    assert bmv2.wires == [
        access,
        [
            {"interface": "s1-eth2w", "delay_s": 0.005},
            {"interface": "s2-eth1w", "delay_s": 0.005, "flow_delays_s": {9: 0.1}},
        ],
    ]


def test_a_file_saved_on_windows_means_the_same(tmp_path):
    clean = load(tmp_path, CHAIN).model_dump()
    assert load(tmp_path, "\ufeff" + CHAIN.replace("\n", "\r\n")).model_dump() == clean


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[s3, h2]", "[s3, h2]\n  - [s3, s1]", r":9: .*s3-s1 closes a loop"),
        ("[s3, h2]", "[s3, h2]\n  - [s2, s1]", r":9: .*closes a loop"),
        ("[s3, h2]", "[s3, h9]", r":8: .*there is no h9"),
        ("[s3, h2]", "[h1, h2]", r":8: .*both hosts"),
        ("[s3, h2]", "[s3, h2, h1]", r":8: .*two different nodes"),
        ("[s3, h2]", "s3-h2", r":8: .*\[h1, s1\]"),
        ("  - [s3, h2]\n", "", r":1: .*h2 cannot reach s1"),
        ("[h1, h2]", "[h1, h2, s1]", r":1: .*two nodes are named s1"),
        ("[h1, h2]", "[h1, '../x; id']", r":1: .*cannot be a name"),
        ("delay: 5ms", "dealy: 5ms", r":6: .*did you mean 'delay'"),
        ("delay: 5ms", "delay: 5", r":6: .*no unit"),
        ("delay: 5ms", "delay: 5min", r":6: .*at most 10s"),
        ("delay: 5ms", "loss: 5", r":6: .*0\.5%"),
        ("delay: 5ms", "mtu: 1000", r":6: .*top of the topology"),
        ("rate: 20Mbit", "rate: 20MB", r":6: .*in bytes"),
        ("rate: 20Mbit, ", "", r":6: .*needs a rate"),
        ("d: 15ms", "share_by: host", r":6: .*choose from flow, source, destination"),
        ("droptail", "fifo", r":7: .*not a policy"),
        ("hosts:", "version: 2\nhosts:", r":1: version"),
    ],
)
def test_a_bad_topology_is_refused_with_its_line_and_cause(tmp_path, old, new, message):
    with pytest.raises(UserError, match=r"net\.yaml" + message):
        load(tmp_path, CHAIN.replace(old, new))


def test_a_missing_file_lists_the_shipped_ones():
    with pytest.raises(UserError, match=r"dumbell: no such file.*dumbbell"):
        topology.load("dumbell")


def test_an_experiment_is_not_taken_for_a_topology():
    with pytest.raises(UserError, match="use `rdlab run`"):
        topology.load("demo")


def test_a_policy_that_no_link_would_run_is_refused(tmp_path):
    with pytest.raises(UserError, match="no link would run rd"):
        load(tmp_path, CHAIN.replace("d: 15ms", "policy: droptail")).with_policy("rd")
