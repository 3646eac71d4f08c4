"""Taking a link out of the config gives its port back, as docs/operations.md describes."""

import json
import signal
import socket
from contextlib import suppress

import pytest

from rdcommon import yamlfile
from rdctl.targets.bmv2 import queue_loop
from rdlab.network.process import python
from tests.support.lab import TARGETS, eventually, one_switch, pings


def arrivals(lab):
    """How many of 12 full-size EF datagrams, sent at once, get through."""
    with lab.inside("h2"), socket.socket(type=socket.SOCK_DGRAM) as sink:
        sink.bind(("", 5999))
        sink.settimeout(0.7)
        with lab.inside("h1"), socket.socket(type=socket.SOCK_DGRAM) as source:
            source.setsockopt(socket.IPPROTO_IP, socket.IP_TOS, 0xB8)
            for _ in range(12):
                source.sendto(bytes(1400), (str(lab.hosts["h2"].ip), 5999))
        count = 0
        with suppress(TimeoutError):
            while sink.recv(1):
                count += 1
        return count


@pytest.mark.live
@pytest.mark.parametrize("running", [True, False], ids=["reloaded", "restarted"])
@pytest.mark.parametrize("target", TARGETS)
def test_a_software_switch_forwards_at_the_ports_own_rate_again(target, running):
    with one_switch(target, link={"rate": "100Mbit"}) as lab:
        assert pings(lab, "h1", "h2")
        assert (
            lab.run(
                None, *python("rdctl", "set", "--rate", "2Mbit", "--socket", lab.socket)
            ).returncode
            == 0
        )
        assert arrivals(lab) < 12
        data = yamlfile.read(lab.config_path).root.data
        data["switches"]["s1"]["links"] = None
        if not running:
            lab.controller.stop()
        lab.config_path.write_text(json.dumps(data))
        if running:
            lab.controller.send(signal.SIGHUP)
        else:
            lab.controller.start()
            lab.wait_until_programmed()
        eventually(lambda: arrivals(lab) == 12)
        lab.controller.stop()
        if target == "bmv2":
            assert lab.run(None, *python("rdctl", "bmv2", "down", lab.config_path)).returncode == 0
            assert queue_loop.near_end("s1", 2) not in lab.run(None, "ip", "link").stdout
        assert arrivals(lab) == 12
