"""One switch under rdctl, between veths in a private network namespace, and frames to send it."""

import os
import socket
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import yaml

from rdcommon import iproute
from rdctl.targets.bmv2 import queue_loop
from rdlab.network import programs
from rdlab.network.process import python

ADDRESS = "127.0.0.1:9559"
TRIAL_S = 0.8
GRACE_S = 0.03
"""Frames that take longer count as lost. Otherwise buffers would hide a rate that cannot last."""
FLOWS = 16


@contextmanager
def private_veths() -> Iterator[None]:
    """Move this thread to a namespace with the veth pairs h0-w0 and h1-w1.

    The namespace has no name, so nothing is left behind if the process dies.
    """
    with Path("/proc/thread-self/ns/net").open() as home:
        try:
            os.unshare(os.CLONE_NEWNET)
        except PermissionError:
            sys.exit("making a network namespace needs root")
        try:
            lines = ["link set lo up"]
            for side in "01":
                lines += [
                    f"link add h{side} type veth peer name w{side}",
                    *(f"link set {end}{side} addrgenmode none" for end in "hw"),
                    *(f"link set {end}{side} up" for end in "hw"),
                ]
            iproute.batch("ip", lines)
            yield
        finally:
            os.setns(home, os.CLONE_NEWNET)


def udp_frame(size: int, flow: int) -> bytes:
    """Odd flows are in class D. Nothing on the way reads the checksums."""
    ethernet = bytes.fromhex("020000000002 020000000001 0800")
    addresses = socket.inet_aton("10.0.0.1") + socket.inet_aton("10.0.0.2")
    ipv4 = struct.pack("!BBH4xBB2x", 0x45, flow % 2 * 46 << 2, size - 14, 64, 17) + addresses
    return (ethernet + ipv4 + struct.pack("!HHH2x", 5000 + flow, 9, size - 34)).ljust(size, b"\0")


def delivered() -> int:
    rows = map(str.split, Path("/proc/thread-self/net/dev").read_text().splitlines())
    return next(int(row[2]) for row in rows if row[0] == "h1:")


def drain() -> None:
    before = -1
    while before != (before := delivered()):
        time.sleep(GRACE_S)


def trial(source: socket.socket, frames: list[bytes], rate: float) -> tuple[int, int]:
    """Offer `rate` frames a second. Return how many were sent and delivered."""
    drain()
    before, sent, start = delivered(), 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < TRIAL_S:
        if sent > rate * elapsed:
            time.sleep(min(sent / rate - elapsed, 0.01))
            continue
        for frame in frames:
            source.send(frame)
        sent += len(frames)
    time.sleep(GRACE_S)
    return sent, delivered() - before


@contextmanager
def process(command: Sequence[str], log: Path, **environment: str) -> Iterator[int]:
    with (
        log.open("a") as out,
        subprocess.Popen(command, stdout=out, stderr=out, env=os.environ | environment) as child,
    ):
        try:
            yield child.pid
        finally:
            child.terminate()


def switch_command(target: str, managed: bool, folder: Path) -> list[str]:
    ports = {1: "w0", 2: "w1"}
    if target == "embedded":
        (emulation := folder / "ports.json").write_text("{}")
        return programs.embedded(ADDRESS, ports, emulation, folder / "stats.json")
    if managed:
        ports[queue_loop.loop_port(2)] = queue_loop.create("s1", 2, None)
    return programs.bmv2(ADDRESS, ports, folder / "notifications")


@contextmanager
def forwarding(
    target: str,
    policy: str | None,
    rules: Sequence[object] = (),
    environment: Mapping[str, str] = {},
) -> Iterator[tuple[socket.socket, int]]:
    """A socket that sends into a switch, and its PID. Without a policy, no port is managed."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        stack.enter_context(private_veths())
        switch: dict[str, object] = {
            "target": target,
            "address": ADDRESS,
            "forwarding": {"pairs": [[1, 2]]},
        }
        if policy:
            switch["links"] = {2: {"rate": "20Gbit", "policy": policy}}
        if rules:
            switch["rules"] = rules
        if policy == "rio":
            switch["edge"] = {"profiles": {"all": {"port": 1, "rate": "500Mbit"}}}
        config = {"socket": str(folder / "socket"), "metrics": "off", "switches": {"s1": switch}}
        config_file, log = folder / "config.yaml", folder / "log"
        config_file.write_text(yaml.safe_dump(config))
        command = switch_command(target, bool(policy), folder)
        pid = stack.enter_context(process(command, log, **environment))
        stack.enter_context(process(python("rdctl", "run", config_file), log, **environment))
        source = stack.enter_context(socket.socket(socket.AF_PACKET, socket.SOCK_RAW))
        source.bind(("h0", 0))
        deadline = time.monotonic() + 60
        while not delivered():
            if time.monotonic() > deadline:
                sys.exit(f"{target} forwarded nothing in 60 s:\n{log.read_text()}")
            source.send(udp_frame(64, 0))
            time.sleep(0.05)
        yield source, pid
