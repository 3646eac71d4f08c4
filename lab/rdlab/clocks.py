"""The real and the virtual clock: what each can run, and how it starts a run."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import rdhost.programs
from rdcommon.errors import UserError
from rdcommon.quantities import format_size
from rdhost.traffic.plan import ECT1
from rdhost.traffic.tcp import has_congestion_control
from rdlab import virtual
from rdlab.experiment import controls
from rdlab.experiment.case import Case, base_rtt_s, path
from rdlab.experiment.group import Group
from rdlab.network import programs, qdiscs
from rdlab.virtual import guest, kernel
from rdlab.worker import Worker, report_progress

LOGS = "logs"
"""The subfolder of a worker's folder in which a run leaves its logs."""
PROGRAM_BYTES = 100 << 20
# A byte in flight is held by its sender, by a switch and by its receiver, each with overhead.
COPIES = 8
# Without SACK a sender mends one loss an RTT, and its receiver holds all that arrives meanwhile.
COPIES_WITHOUT_SACK = 48
# What a receiver holds before it reads, with its overhead.
TCP_FLOW_BYTES = 512 << 10


def measure(case: Case, policy: str, seed: int) -> dict[str, Any]:
    """Does one run in a worker, and reports the seconds of traffic so far as its progress."""
    from rdlab import results
    from rdlab.measure.run import run

    outcome: dict[str, Any] = results.plain(run(case, policy, seed, Path(LOGS), report_progress))
    return outcome


def _groups(cases: Sequence[Case]) -> Iterator[tuple[str, Group]]:
    return (item for case in cases for item in case.groups.items())


def _kernel_controls(cases: Sequence[Case]) -> set[str]:
    groups = (group for _, group in _groups(cases) if not controls.is_rdhost_control(group))
    return {name for group in groups if (name := controls.tcp(group).cc)}


def _peers(cases: Sequence[Case]) -> set[str]:
    return {
        hop.queue.policy
        for case in cases
        for policy in case.scenario.policies
        for hop in case.topology.with_policy(policy).managed_hops()
        if hop.queue and hop.runs_peer
    }


class Clock(ABC):
    name: str

    @abstractmethod
    def require(self, cases: Sequence[Case]) -> None:
        """Raises UserError for whatever in the cases cannot run on this clock."""

    @abstractmethod
    def worker(self, folder: Path, cases: Sequence[Case]) -> Worker:
        """A worker that can `measure` any of the cases."""


class RealClock(Clock):
    name = "real"

    def require(self, cases: Sequence[Case]) -> None:
        for target in {case.scenario.target for case in cases}:
            programs.require(target)
        for name in sorted(_kernel_controls(cases)):
            if not has_congestion_control(name):
                known = Path("/proc/sys/net/ipv4/tcp_available_congestion_control").read_text()
                names = ", ".join([*known.split(), *rdhost.programs.controls()])
                raise UserError(
                    f"this kernel has no congestion control {name}; load it, or use {names}"
                )
        for name in sorted(_peers(cases)):
            programs.require_peer(name)
        for name, group in _groups(cases):
            rewrites = controls.tcp(group).codepoint == ECT1
            if rewrites and not programs.kernel_accepts(*qdiscs.ect1("lo", [range(1, 2)])):
                raise UserError(
                    f"{name} is TCP with ECT(1), which needs the modules act_pedit and act_csum; "
                    "load them, or use --clock virtual"
                )

    def worker(self, folder: Path, cases: Sequence[Case]) -> Worker:
        return Worker(folder)


class VirtualClock(Clock):
    name = "virtual"

    def __init__(self, tree: Path | None, say: Callable[[str], None]) -> None:
        """`tree` is the kernel's source, if it is not to come from the mirror."""
        self._tree, self._say = tree, say

    def require(self, cases: Sequence[Case]) -> None:
        for name, group in _groups(cases):
            if controls.is_rdhost_control(group) or controls.markers(group):
                what = (
                    controls.tcp(group).cc
                    if controls.is_rdhost_control(group)
                    else "flag_slow_start"
                )
                raise UserError(
                    f"{name} uses {what}, which is eBPF, and the virtual clock's kernel runs "
                    "none; use --clock real"
                )
        for target in {case.scenario.target for case in cases}:
            programs.require_tools(target, virtual.root_path())
        machine_bytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        for case in cases:
            if (needed := _memory_bytes(case)) - guest.BASE_MEMORY_BYTES > machine_bytes:
                raise UserError(
                    f"{case.name} may need {format_size(needed)} for its packets in flight, and "
                    f"this machine has {format_size(machine_bytes)}; lower its buffer, RTT or rate"
                )
        self._kernel = built = kernel.obtain(self._tree, self._say)
        for name in sorted(_kernel_controls(cases) - {*built.congestion_controls}):
            raise UserError(
                f"the virtual clock's kernel has no congestion control {name}; "
                f"use {', '.join(built.congestion_controls)}"
            )
        for name in sorted(_peers(cases)):
            if not built.has(f"NET_SCH_{name.upper()}"):
                raise UserError(
                    f"Linux {built.version} has no {name}; run `rdlab kernel --renew`, "
                    "or name a later tree with --kernel-source"
                )
        guest.compile_switch()

    def worker(self, folder: Path, cases: Sequence[Case]) -> Worker:
        return guest.Guest(folder, self._kernel, max(map(_memory_bytes, cases)), preload=True)


def _memory_bytes(case: Case) -> int:
    topology = case.topology
    in_flight_s: dict[str, float] = {}
    for group in case.groups.values():
        hops = path(topology, group)
        rtt_s = max(group.rtt or [base_rtt_s(hops)])
        for hop in hops:
            in_flight_s[hop.name] = max(in_flight_s.get(hop.name, 0), rtt_s)
    bits = sum(
        hop.queue.rate_bps * (in_flight_s[hop.name] + hop.queue.buffer_s)
        for hop in topology.managed_hops()
        if hop.queue and hop.name in in_flight_s
    )
    switch_bytes = guest.BMV2_BYTES if case.scenario.target == "bmv2" else PROGRAM_BYTES
    senders = len({group.source for group in case.groups.values()})
    program_bytes = len(topology.switches) * switch_bytes + senders * PROGRAM_BYTES
    flows = sum(group.count for group in case.groups.values() if group.sender.protocol == "tcp")
    copies = COPIES_WITHOUT_SACK if case.scenario.sack is False else COPIES
    traffic_bytes = flows * TCP_FLOW_BYTES + int(copies * bits / 8)
    return guest.BASE_MEMORY_BYTES + program_bytes + traffic_bytes
