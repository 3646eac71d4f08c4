"""`rdswitch wire` between the interfaces of a private namespace."""

import json
import os
import signal
import socket
from contextlib import contextmanager
from types import SimpleNamespace

from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether

from tests.softswitch.kit import running

ETHER = Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02")


@contextmanager
def listening(interface):
    with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as tap:
        tap.setsockopt(socket.SOL_SOCKET, 33, 64 << 20)  # SO_RCVBUFFORCE
        tap.bind((interface, socket.ETH_P_ALL))
        tap.settimeout(10)
        yield tap


@contextmanager
def wire(folder, first="w0", second="w1", **emulation):
    """Yields its `process` and `log()`. Its `stats` are there once it has stopped."""
    wires, stats, log = (folder / name for name in ("wires.json", "stats.json", "wire.log"))
    ends = [{"interface": name, **emulation} for name in (first, second)]
    wires.write_text(json.dumps({"wires": [ends]}))
    with (
        log.open("w") as errors,
        running("wire", "--wires", wires, "--stats", stats, stderr=errors) as (process, _),
    ):
        yield (switch := SimpleNamespace(process=process, log=log.read_text))
    assert process.returncode == 0, log.read_text()
    switch.stats = json.loads(stats.read_text())


def udp(port, size=100):
    return bytes(ETHER / IP(src="10.0.0.1", dst="10.0.0.2") / UDP(dport=port)).ljust(size, b"x")


@contextmanager
def frozen(process):
    process.send_signal(signal.SIGSTOP)
    os.waitpid(process.pid, os.WUNTRACED)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)
