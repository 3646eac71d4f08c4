"""Each alert fires for its own trouble and no other, as Prometheus itself evaluates it."""

import json
import re

import pytest

from tests.support.prometheus import ALERTS, alert_rules, promtool

pytestmark = pytest.mark.promtool

# Each series has a sample a minute, and the alerts are read after half an hour.
HEALTHY = {
    "up{}": "1x30",
    "ratedelay_config_ok{}": "1x30",
    'ratedelay_switch_state{SWITCH,state="primary"}': "1x30",
    "ratedelay_switch_failures_total{SWITCH}": "2x30",
    "ratedelay_pipeline_pushes_total{SWITCH}": "1x30",
    "ratedelay_loop_missed_periods_total{SWITCH}": "5x30",
    'ratedelay_link_info{LINK,policy="rd"}': "1x30",
    'ratedelay_port_up{LINK,interface="eth0"}': "1x30",
    'ratedelay_port_lost_frames_total{LINK,cause="ring_overrun"}': "7x30",
    'ratedelay_port_lost_frames_total{LINK,cause="port_down"}': "0x30",
    "ratedelay_link_k{LINK}": "2x30",
    "ratedelay_link_ratio{LINK}": "2.2x30",
    "ratedelay_link_rate_bytes_per_second{LINK}": "1000x30",
    'ratedelay_bytes_total{LINK,class="R"}': "0+40000x30",
    'ratedelay_bytes_total{LINK,class="D"}': "0+19000x30",
    'ratedelay_greedy_flows{LINK,class="R"}': "4x30",
    'ratedelay_greedy_flows{LINK,class="D"}': "4x30",
    'ratedelay_packets_total{LINK,class="D"}': "0+1000x30",
    'ratedelay_drops_total{LINK,class="D",cause="early"}': "0+200x30",
    'ratedelay_drops_total{LINK,class="D",cause="late"}': "0+5x30",
    'ratedelay_drops_total{LINK,class="D",cause="flood"}': "0+50x30",
}
GONE = "1x10 stale"
# Each gives the series that differ, by a pattern for their names, and the alerts that must fire.
CASES = {
    "all is well": ({}, []),
    "the only controller dies": (
        {"^up": "1x10 0x19", "config_ok": GONE, "state": GONE},
        ["ControllerDown", "MetricsAbsent"],
    ),
    "it restarts": ({"^up": "1x28 0 1", "config_ok": "1x28 stale 1", "pushes": "1x28 0 0"}, []),
    "a switch is lost": ({"state": "1x25 0x4"}, ["SwitchUncontrolled"]),
    "a switch is lost for a moment": ({"state": "1x29 0", "failures": "2x29 3"}, []),
    "a switch keeps being lost": ({"failures": "0+1x30"}, ["SwitchFlapping"]),
    "a switch restarts": ({"pushes": "1x25 2x4"}, ["SwitchRestarted"]),
    "periods keep being missed": ({"missed": "0+1x30"}, ["PeriodsMissed"]),
    "they are missed once": ({"missed": "0x27 9x2"}, []),
    "a reload is refused": ({"config_ok": "1x20 0x9"}, ["ConfigRefused"]),
    "a port is down": ({"port_up": "1x5 0x24", "port_down": "0+9x30"}, ["PortDown"]),
    "a ring keeps overrunning": ({"ring": "0+9x30"}, ["PortLosingFrames"]),
    "it overruns once": ({"ring": "0x24 9x5"}, []),
    "D is late": ({"late": "0+20x30"}, ["LateDrops"]),
    "a flow is policed": ({"flood": "0+500x30"}, ["UnresponsiveFlow"]),
    "the ratio is high": ({"ratio": "3.2x30"}, ["RatioOff"]),
    "the ratio is low": ({"ratio": "1.2x30"}, ["RatioOff"]),
    "it is off on a link with room": ({"ratio": "9x30", "link_rate": "2000x30"}, []),
    "it is off among few flows": ({"ratio": "9x30", "greedy": "1x30"}, []),
    "it is off under a policy without k": ({"ratio": "9x30", "info": GONE}, []),
}


def series(changes):
    for name, values in HEALTHY.items():
        values = next((new for part, new in changes.items() if re.search(part, name)), values)
        name = name.replace("LINK", 'SWITCH,port="2"').replace("SWITCH", 'switch="s1"')
        yield {"series": name.replace("{", '{job="rd",instance="a",'), "values": values}


def evaluate(folder, inputs, firing):
    expected = [{"labels": f'{{alertname="Ratedelay{name}"}}', "value": 1} for name in firing]
    query = {"expr": 'count by (alertname) (ALERTS{alertstate="firing"})', "eval_time": "30m"}
    case = {"input_series": inputs, "promql_expr_test": [query | {"exp_samples": expected}]}
    tests = {"rule_files": [str(ALERTS)], "tests": [case | {"interval": "1m"}]}
    (folder / "tests.yml").write_text(json.dumps(tests))
    status, said = promtool("test", "rules", folder / "tests.yml")
    assert status == 0, said


@pytest.mark.parametrize("case", CASES)
def test_trouble_fires_its_own_alert(tmp_path, case):
    changes, firing = CASES[case]
    evaluate(tmp_path, [*series(changes)], firing)


def test_a_standby_and_another_jobs_dead_target_fire_nothing(tmp_path):
    standby = 'ratedelay_switch_state{job="rd",instance="b",switch="s1",state="primary"}'
    more = [{"series": name, "values": "0x30"} for name in (standby, 'up{job="x",instance="c"}')]
    evaluate(tmp_path, [*series({}), *more], [])


def test_the_rules_are_valid_and_each_is_tested_and_documented():
    status, said = promtool("check", "rules", "--lint-fatal", ALERTS)
    assert status == 0, said
    names = {rule["alert"].removeprefix("Ratedelay") for rule in alert_rules()}
    assert names == {name for _, firing in CASES.values() for name in firing}
    page = (ALERTS.parents[1] / "docs/operations.md").read_text()
    assert names == set(re.findall(r"`Ratedelay(\w+)`", page))
