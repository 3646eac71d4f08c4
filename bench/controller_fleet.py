"""Many embedded switches with 64 links each, and a little traffic on every link.

The switches share the machine with the controller. On two cores, 16 of them cannot also forward
churning traffic and take the writes that follow from it.
"""

import random
import socket
import struct
import subprocess
import threading
import time
import urllib.request
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import cycle
from pathlib import Path
from typing import Any

from rdcommon import iproute
from rdctl.api import client
from rdlab.network import interfaces, netns, programs, registry
from rdlab.network.process import Process, python

LINKS = 64
FEED_PORT = LINKS + 1
STEADY_FRAMES_A_SECOND = 10
CHURN_FRAMES_A_SECOND = 40
# The first round of histogram reads is prepared on both sides, and takes 16 periods.
WARM_UP_S = 7.0
METRICS = "127.0.0.1:9464"


def _frame(dscp: int, flow: int) -> bytes:
    """A broadcast, which the switch floods to all its links."""
    ip = struct.pack("!BBH5xB2xII", 0x45, dscp << 2, 986, socket.IPPROTO_UDP, 1, 2)
    udp = struct.pack("!HHH2x", 1000 + flow, 9, 966)
    return (b"\xff" * 6 + b"\2\0\0\0\0\1\x08\0" + ip + udp).ljust(1000, b"\0")


class Fleet:
    def __init__(self, claim: registry.Claim) -> None:
        self._claim = claim
        self._processes: list[Process] = []
        self._socket = claim.directory / "control.sock"
        self._config = claim.directory / "controller.yaml"
        self.size = 0
        self.churn = False
        """Whether every link's flow counts change in every period."""
        self.controller = self._process("controller", python("rdctl", "run", self._config))

    def _process(self, title: str, words: list[str]) -> Process:
        process = Process(title, self._claim.fabric, words, self._claim.directory / f"{title}.log")
        self._processes.append(process)
        return process

    def close(self) -> None:
        """Kill all processes in parallel, since closing one switch's sockets takes seconds."""
        with ThreadPoolExecutor(len(self._processes)) as pool:
            list(pool.map(Process.kill, self._processes))

    def grow(self, size: int) -> None:
        """Start switches until there are `size`, and a new controller for them all."""
        self.controller.stop()
        for switch in [self._start_switch(number) for number in range(self.size, size)]:
            switch.wait_until_ready()
        self.size = size
        self._write_config()
        self.controller.start()
        self.controller.wait_for(self._measures_every_link)
        time.sleep(WARM_UP_S)

    def _start_switch(self, number: int) -> Process:
        names = {port: f"s{number}p{port}" for port in range(1, FEED_PORT + 1)}
        with netns.inside(self._claim.fabric):
            iproute.batch(
                "ip", (f"link add {name} up type veth peer name {name}x" for name in names.values())
            )
            iproute.batch("ip", (f"link set {name}x up" for name in names.values()))
        ports = [word for port, name in names.items() for word in ("-i", f"{port}@{name}")]
        words = python("rdswitch", "run", "--grpc", _address(number), *ports)
        switch = self._process(f"s{number}", words)
        switch.start()
        return switch

    def _write_config(self) -> None:
        lines = [f"socket: {self._socket}", f"metrics: {METRICS}", "switches:"]
        for number in range(self.size):
            lines += [
                f"  s{number}:",
                "    target: embedded",
                f"    address: {_address(number)}",
                f"    forwarding: {{bridge: {{ports: {[*range(1, FEED_PORT + 1)]}}}}}",
                "    links:",
                *(f"      {port}: {{rate: 10Mbit}}  # a comment" for port in range(1, LINKS + 1)),
            ]
        self._config.write_text("\n".join(lines))

    def _measures_every_link(self) -> bool:
        time.sleep(0.3)
        with suppress(client.NoController):
            links = self.show()["links"]
            return sum(link["classes"]["D"]["flows"] > 0 for link in links) == self.size * LINKS
        return False

    def feed(self, stop: threading.Event) -> None:
        with (
            netns.inside(self._claim.fabric),
            socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as out,
        ):
            draw, steady = random.Random(1), cycle(range(4))
            while not stop.wait(
                1 / (CHURN_FRAMES_A_SECOND if self.churn else STEADY_FRAMES_A_SECOND)
            ):
                flow = draw.randrange(80) if self.churn else next(steady)
                frame = _frame(46 * (flow % 2), flow)
                for number in range(self.size):
                    out.sendto(frame, (f"s{number}p{FEED_PORT}x", 0))

    def show(self) -> dict[str, Any]:
        return client.request(self._socket, {"command": "show"})

    def troubles(self) -> int:
        """Missed periods and lost connections so far."""
        return sum(s["missed_periods"] + s["failures"] for s in self.show()["switches"])

    def rdctl(self, *words: str) -> float:
        """How long the command takes, in seconds."""
        began = time.monotonic()
        command = python("rdctl", *words, "--socket", self._socket)
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        return time.monotonic() - began

    def scrape(self) -> float:
        """How long Prometheus would wait for the metrics, in seconds."""
        began = time.monotonic()
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with netns.inside(self._claim.fabric), opener.open(f"http://{METRICS}/metrics") as reply:
            reply.read()
        return time.monotonic() - began

    def memory_mb(self, field: str = "VmRSS") -> float:
        status = Path(f"/proc/{self.controller.pid}/status").read_text()
        return int(status.partition(f"{field}:")[2].split()[0]) * 1024 / 1e6


def _address(number: int) -> str:
    return f"127.0.0.1:{programs.FIRST_GRPC_PORT + number}"


@contextmanager
def fleet() -> Iterator[Fleet]:
    """An empty fleet in a network namespace of its own."""
    programs.require("embedded")
    claim = registry.Claim([])
    with claim.held():
        with netns.inside(claim.fabric):
            netns.sysctl(interfaces.NO_IPV6)
            iproute.batch("ip", ["link set lo up"])
        made, stop = Fleet(claim), threading.Event()
        feeder = threading.Thread(target=made.feed, args=[stop], daemon=True)
        feeder.start()
        try:
            yield made
        finally:
            stop.set()
            feeder.join()
            made.close()
