"""`rdctl flows` on a live switch, as a user runs it."""

import json
import socket
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.lab import TARGETS, one_switch, pings

pytestmark = pytest.mark.live

EF_TOS = 46 << 2
PORT = 9000


def send(lab, host, port, tos, size, gap_s, done):
    with lab.inside(host):
        sender = socket.socket(type=socket.SOCK_DGRAM)
    with sender:
        sender.setsockopt(socket.IPPROTO_IP, socket.IP_TOS, tos)
        sender.bind(("", port))
        due = start = time.monotonic()
        while due < start + 60 and not done.wait(max(due - time.monotonic(), 0)):
            sender.sendto(bytes(size - 42), (str(lab.hosts["h3"].ip), PORT))
            due += gap_s


@pytest.mark.parametrize("target", TARGETS)
def test_it_names_the_flood_and_shows_that_the_call_is_unharmed(target):
    done = threading.Event()
    with (
        one_switch(target, 3, {"rate": "2Mbit", "d": "200ms"}) as lab,
        ThreadPoolExecutor() as pool,
    ):

        def flows(*words):
            command = sys.executable, "-m", "rdctl", "flows", "--socket", lab.socket, *words
            result = lab.run(None, *command)
            assert result.returncode == 0, result.stderr
            return result.stdout

        assert pings(lab, "h1", "h3")
        assert pings(lab, "h2", "h3")
        try:
            pool.submit(send, lab, "h1", 1111, 0, 1500, 0.002, done)
            pool.submit(send, lab, "h2", 2222, EF_TOS, 220, 0.02, done)
            text, report = flows("--for", "500ms"), json.loads(flows("--json"))
        finally:
            done.set()
        flooder, caller, receiver = (str(lab.hosts[name].ip) for name in ("h1", "h2", "h3"))

    assert text.splitlines()[3].startswith(f"udp {flooder}:1111 > {receiver}:{PORT} ")
    flood, call = (flow for flow in report["flows"] if flow.get("destination_port") == PORT)
    assert [(f["source"], f["class"]) for f in (flood, call)] == [(flooder, "R"), (caller, "D")]
    assert flood["offered_bps"] == pytest.approx(6e6, rel=0.2)
    assert call["offered_bps"] == pytest.approx(88e3, rel=0.2)
    for flow, size in ((flood, 1500), (call, 220)):
        assert flow["offered_packets"] == flow["packets"] + sum(flow["drops"].values())
        assert flow["offered_bytes"] == size * flow["offered_packets"]
        assert flow["bytes"] == size * flow["packets"]
    assert flood["rate_bps"] == pytest.approx(1.9e6, rel=0.3)
    assert call["drops"]["tail"] == call["drops"]["flood"] == 0
