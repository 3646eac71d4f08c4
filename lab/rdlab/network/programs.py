"""The programs that a lab runs: what they need, and their command lines."""

import shutil
import socket
import subprocess
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from rdcommon import iproute
from rdcommon.errors import UserError
from rdlab.network import privileges
from rdlab.network.cabling import Target
from rdlab.network.process import python
from rdlab.topology import Topology

BMV2 = "simple_switch_grpc"
FIRST_GRPC_PORT = 9559
_PACKAGES = {tool: iproute.PACKAGES[tool] for tool in ("ip", "ethtool")} | {"setpriv": "util-linux"}


def require(target: Target) -> None:
    privileges.require()
    require_tools(target)


def require_tools(target: Target, path: str | None = None) -> None:
    for program, package in _PACKAGES.items():
        if not shutil.which(program, path=path):
            raise UserError(f"{program} is not on PATH; install the package {package}")
    if target == "bmv2" and not shutil.which(BMV2, path=path):
        raise UserError(f"{BMV2} is not on PATH; install p4lang-bmv2, or use --target embedded")


@cache
def kernel_accepts(*tc_commands: str) -> bool:
    """Whether the commands work on the loopback of a new namespace."""
    text = "".join(f"{line}\n" for line in tc_commands)
    trial = ["unshare", "--net", "tc", "-batch", "-"]
    return subprocess.run(trial, input=text, text=True, capture_output=True).returncode == 0


def require_peer(policy: str) -> None:
    if not kernel_accepts(f"qdisc add dev lo root {policy}"):
        raise UserError(
            f"this kernel has no {policy}; load sch_{policy}, or use `rdlab run --clock virtual`"
        )


def addresses(topology: Topology) -> dict[str, str]:
    numbered = enumerate(topology.switches, FIRST_GRPC_PORT)
    return {name: f"127.0.0.1:{port}" for port, name in numbered}


def listens(address: str) -> bool:
    host, port = address.split(":")
    with socket.socket() as probe:
        return probe.connect_ex((host, int(port))) == 0


def _interfaces(ports: Mapping[int, str]) -> list[str]:
    return [word for port, name in ports.items() for word in ("-i", f"{port}@{name}")]


def embedded(address: str, ports: Mapping[int, str], emulation: Path, stats: Path) -> list[str]:
    options = ["--grpc", address, "--ports", emulation, "--stats", stats, *_interfaces(ports)]
    return python("rdswitch", "run", *options)


@cache
def _bmv2_has_nanomsg() -> bool:
    usage = subprocess.run([BMV2, "--help"], capture_output=True, text=True)
    return "--notifications-addr" in usage.stdout


def bmv2(address: str, ports: Mapping[int, str], notifications: Path) -> list[str]:
    words = [BMV2, "--no-p4", "--device-id", "1", *_interfaces(ports)]
    # Builds with nanomsg would otherwise all bind one path under /tmp.
    if _bmv2_has_nanomsg():
        words += ["--notifications-addr", f"ipc://{notifications}"]
    return [*words, "--", "--grpc-server-addr", address]
