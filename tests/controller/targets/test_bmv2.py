"""A BMv2 that the user starts, as docs/bmv2.md describes it."""

import json
import sys

import pytest

from rdlab.network.process import python
from tests.support.lab import one_switch

pytestmark = [pytest.mark.live, pytest.mark.bmv2]

CONFIG = """\
metrics: off
switches:
  own:
    target: bmv2
    address: 127.0.0.1:9700
    device_id: 0
    links: {2: {rate: 20Mbit}}
"""


def test_the_printed_arguments_give_bmv2_its_queues_and_down_removes_them(tmp_path):
    config = tmp_path / "own.yaml"
    config.write_text(CONFIG)
    with one_switch(controller=False) as lab:

        def rdctl(*words):
            return lab.run(None, sys.executable, "-m", "rdctl", *words, config)

        def interfaces():
            return {link["ifname"] for link in json.loads(lab.run(None, "ip", "-j", "link").stdout)}

        before = interfaces()
        assert "rdctl bmv2 up" in rdctl("check", "--connect").stdout
        arguments = rdctl("bmv2", "up").stdout
        assert rdctl("bmv2", "up").stdout == arguments
        server = ["--", "--grpc-server-addr", "127.0.0.1:9700"]
        lab.process(
            "own", None, ["simple_switch_grpc", "--no-p4", *arguments.split(), *server]
        ).start()
        run = lab.process("rdctl", None, python("rdctl", "run", config, "--socket", lab.socket))
        run.start()
        run.wait_for(lambda: "own: primary" in run.output())
        assert "own: ready; the pipeline is loaded" in rdctl("check", "--connect").stdout
        run.stop()
        assert rdctl("bmv2", "down").returncode == 0
        assert interfaces() == before
