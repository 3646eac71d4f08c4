"""`rdctl` on a Tofino over P4Runtime. The embedded switch stands in for that server."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from rdswitch.virtual import VirtualSwitch
from tests.controller.targets.tofino.kit import IDLE_FACTOR
from tests.support.lab import eventually
from tests.support.virtual import program

pytestmark = pytest.mark.sde

RDCTL = Path(sys.executable).with_name("rdctl")
CONFIG = """
metrics: off
socket: control.sock
switches:
  s1:
    target: tofino
    address: {address}
    tofino:
      bfrt_port: {bfrt_port}
      sde_install: {install}
      ports: {{0: {{speed: 10G}}, 8: {{speed: 10G}}}}
    forwarding: {{pairs: [[0, 8]]}}
    links: {{{port}: {{rate: 1Gbit}}}}
"""


@pytest.fixture
def write_config(switch, install, tmp_path):
    p4_switch = VirtualSwitch([0, 8])
    p4_switch.service.set_pipeline(*program())
    with p4_switch.serve(device_id=0) as server:

        def write_config(port):
            path = tmp_path / "ratedelay.yaml"
            places = {"address": server.address, "bfrt_port": switch.tcp_port, "install": install}
            path.write_text(CONFIG.format(port=port, **places))
            return path

        yield write_config


def rdctl(*words):
    return subprocess.run([RDCTL, *words], capture_output=True, text=True, check=False)


@pytest.mark.parametrize("switch", ["tf1"], indirect=True)
def test_check_says_what_is_missing_and_changes_nothing(switch, write_config):
    result = rdctl("check", "--connect", write_config(port=16))
    assert result.returncode != 0
    assert "port 16: it has not been added" in result.stdout + result.stderr
    assert switch.writes == []


@pytest.mark.parametrize("switch", ["tf2"], indirect=True)
def test_the_controller_attaches_brings_ports_up_and_reports_tail_drops(switch, write_config):
    config = write_config(port=8)
    switch.queue("tm.counter.queue", 8, 1)["drop_count_packets"] = 5

    def links():
        shown = rdctl("show", "--json", "--socket", config.with_name("control.sock"))
        return json.loads(shown.stdout)["links"] if shown.returncode == 0 else []

    with subprocess.Popen([RDCTL, "run", config]) as controller:
        try:
            [link] = eventually(links, timeout_s=60)
        finally:
            controller.terminate()
    assert link["classes"]["D"]["drops"]["tail"] == 5
    assert sorted(switch.ports) == [0, 8]
    assert switch.port("tm.port.sched_shaping", 8)["max_rate"] == pytest.approx(
        1e6 * IDLE_FACTOR, rel=0.002
    )
