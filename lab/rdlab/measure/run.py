"""One case under one policy and one seed, in a lab of its own."""

import math
import os
import platform
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from rdcommon.errors import UserError
from rdcommon.quantities import format_duration
from rdctl.api import client
from rdctl.model import SwitchPlan
from rdctl.policies import POLICIES
from rdhost.traffic.plan import Outcome
from rdlab import virtual
from rdlab.experiment.case import Case, path
from rdlab.experiment.file import Change
from rdlab.experiment.flows import Traffic
from rdlab.measure import endpoints
from rdlab.measure.agents import TRAFFIC_NICE, Processes, Threads
from rdlab.measure.analysis import Analysis
from rdlab.measure.capture import Capture, join
from rdlab.measure.switch_counters import SwitchCounters
from rdlab.measure.tally import Tally
from rdlab.measure.timeline import BIN_S, Timeline
from rdlab.measure.tuning import tune
from rdlab.measure.validity import Health
from rdlab.network import interfaces, netns, qdiscs
from rdlab.network.lab import Lab
from rdlab.network.scheduling import renice, renice_session, waited_s
from rdlab.peers import PEERS

POLL_S = 0.2
SHOW_S = 0.35
LEAD_S = 0.02
QUIET_S = 0.1
MIN_SLOTS, MAX_SLOTS = 1 << 14, 1 << 19


def run(
    case: Case, policy: str, seed: int, logs: Path, progress: Callable[[float], None]
) -> dict[str, Any]:
    """Does one run, and calls `progress` with the seconds of traffic so far.

    A failed or invalid run leaves its programs' logs in the folder `logs`.
    """
    with ExitStack() as stack:
        traffic = Traffic(case, seed, endpoints.load_controls(case, stack), _l4s(case, policy))
        timeline = Timeline(traffic, policy)
        lab = stack.enter_context(_lab(timeline))
        endpoints.configure_tcp(case, lab)
        endpoints.shape_access(traffic, lab)
        endpoints.attach_markers(case, lab)
        endpoints.rewrite_ecn(traffic, lab)
        try:
            result = _Run(lab, timeline, stack).measure(progress)
        except UserError:
            _save_logs(lab, logs)
            raise
        if result["faults"]:
            _save_logs(lab, logs)
    clock = {"clock": "virtual" if virtual.in_guest() else "real", "kernel": platform.release()}
    return {"case": case.name, "policy": policy, "seed": seed, **clock, **result}


def _l4s(case: Case, policy: str) -> list[str]:
    topology = case.topology.with_policy(policy)
    return [
        name
        for name, group in case.groups.items()
        for hop in path(topology, group)
        if hop.queue and hop.runs_peer and PEERS[hop.queue.policy].l4s
    ]


def _lab(timeline: Timeline) -> Lab:
    topology, target = timeline.topology, timeline.scenario.target
    if not virtual.in_guest():
        return Lab(topology, target, flow_delays=timeline.traffic.flow_delays)
    tuning, flow_delays = tune(timeline)
    return Lab(topology, target, flow_delays=flow_delays, tuning=tuning, fork=True)


def _save_logs(lab: Lab, logs: Path) -> None:
    """Ignores a failure to save them, which would hide the run's result or its error."""
    with suppress(OSError):
        lab.save_logs(logs)


class _Run:
    def __init__(self, lab: Lab, timeline: Timeline, stack: ExitStack) -> None:
        self._lab, self._timeline = lab, timeline
        self._tally, self._counters = Tally(timeline), SwitchCounters()
        # Busy switches would otherwise keep this process from emptying the captures.
        own = os.getpid()
        set_nice = renice_session if os.getsid(0) == own else renice
        stack.callback(set_nice, own, os.getpriority(os.PRIO_PROCESS, 0))
        set_nice(own, TRAFFIC_NICE)
        self._agents = (Threads if virtual.in_guest() else Processes)(lab, timeline.traffic.plans)
        pairs = [(str(g.source), str(g.destination), g.ipv6) for g in timeline.groups]
        interfaces.pin_neighbours(lab.topology, lab.claim, pairs)
        # A capture ring holds a second of packets. If that is too many, it is read whenever it may
        # be half full.
        packets_per_s = timeline.packets_per_s
        slots = int(min(MIN_SLOTS + packets_per_s, MAX_SLOTS))
        self._poll_s = min(POLL_S, slots / 2 / packets_per_s)
        self._captures = []
        for host in timeline.traffic.plans:
            with lab.inside(host):
                # Acknowledgements are counted only where they arrive.
                sends = any(group.source == host for group in timeline.groups)
                capture = stack.enter_context(closing(Capture("eth0", slots, sends)))
            self._captures.append(capture)
        self._start_unix_s = time.time() + LEAD_S
        self._shown_s = -math.inf

    def _now(self) -> float:
        return time.time() - self._start_unix_s

    def measure(self, progress: Callable[[float], None]) -> dict[str, Any]:
        timeline, scenario = self._timeline, self._timeline.scenario
        self._agents.start(self._start_unix_s)
        changes = sorted(scenario.changes, key=lambda change: change.at)
        self._run_until(timeline.window.start * BIN_S, changes, progress)
        stats, cpu_s, since_s = self._lab.emulation_stats(), self._cpu_s(), self._now()
        waits_s, peer_drops = self._waited_s(), self._peer_drops()
        # The agents' use of the processor must be read while they still run.
        self._run_until(scenario.duration - BIN_S, changes, progress)
        elapsed_s = max(self._now() - since_s, BIN_S)
        cpu, kept_waiting = (
            {name: max(s - before[name], 0) / elapsed_s for name, s in after.items()}
            for before, after in ((cpu_s, self._cpu_s()), (waits_s, self._waited_s()))
        )
        self._drain()
        outcomes = self._agents.outcomes()
        health = self._health(outcomes, stats, self._peer_drops() - peer_drops)
        # On the virtual clock, computing takes no time.
        if not virtual.in_guest():
            health = replace(health, cpu=cpu, kept_waiting=kept_waiting)

        result = Analysis(self._tally, [c for o in outcomes for c in o.completions]).result()
        hops = timeline.loaded_hops()
        result["figures"] |= self._counters.metrics(hops[0])
        result["switch_word"] = {hop.name: self._counters.series(hop) for hop in hops}
        return {"faults": health.faults(), **result, "health": asdict(health)}

    def _peer_drops(self) -> int:
        has_peer = any(hop.runs_peer for hop in self._lab.topology.managed_hops())
        return qdiscs.peer_drops(self._lab.namespace()) if has_peer else 0

    def _tcp_memory_pressures(self, host: str) -> int:
        with self._lab.inside(host):
            return netns.tcp_counter("TCPMemoryPressures")

    def _cpu_s(self) -> dict[str, float]:
        used_s = {process.title: process.cpu_s() for process in self._lab.processes}
        return used_s | {"the measurement": time.process_time()}

    def _waited_s(self) -> dict[str, float]:
        return {switch.title: waited_s(switch.pid) for switch in self._lab.switches.values()}

    def _run_until(
        self, end_s: float, changes: list[Change], progress: Callable[[float], None]
    ) -> None:
        while (now := self._now()) < end_s:
            wake_s = min(now + self._poll_s, end_s, *(change.at for change in changes[:1]))
            time.sleep(max(wake_s - now, 0))
            while changes and changes[0].at <= self._now():
                self._set(changes.pop(0))
            self._poll()
            progress(min(self._now(), end_s))
            for process in self._lab.processes:
                if not process.running and self._now() < self._timeline.scenario.duration:
                    raise process.failure()

    def _set(self, change: Change) -> None:
        queues = (hop.queue for hop in self._lab.topology.managed_hops() if hop.controlled)
        policies = [POLICIES[queue.policy] for queue in queues if queue]
        values = {}
        if change.k and any(policy.uses_k for policy in policies):
            values["k"] = str(change.k)
        if change.d and any(policy.uses_d for policy in policies):
            values["d"] = format_duration(change.d)
        if values:
            client.request(self._lab.socket, {"command": "set", **values})

    def _poll(self) -> None:
        whole_s = int(self._start_unix_s)
        packets = join([capture.read(whole_s) for capture in self._captures])
        packets["time_s"] -= self._start_unix_s - whole_s
        self._tally.add(packets)
        if self._now() > self._shown_s + SHOW_S:
            self._show()

    def _show(self) -> None:
        self._shown_s = self._now()
        self._counters.add(self._shown_s, self._lab.show())

    def _drain(self) -> None:
        """Waits for the packets in flight, and for the controller to count the last drops.

        It reads those once a period, but a tick may be late.
        """
        timeline, end_s = self._timeline, self._timeline.scenario.duration
        quiet_s = QUIET_S + timeline.one_way_s.max() + timeline.byte_time_s.max() * 9000
        while self._now() < max(
            end_s + max(2 * SwitchPlan.period_s, quiet_s), self._tally.last_arrival_s + quiet_s
        ):
            time.sleep(min(QUIET_S / 2, self._poll_s))
            self._poll()
        self._poll()
        self._show()

    def _health(
        self, outcomes: list[Outcome], before: dict[str, dict[str, float]], peer_drops: int
    ) -> Health:
        tally, timeline = self._tally, self._timeline
        sent = tally.sent[:, timeline.window].sum(axis=1)
        lost = sent.sum() - tally.delivered[:, timeline.window].sum()
        random_losses = sent @ [sum(hop.loss for hop in hops) for hops in timeline.paths]
        explained = self._counters.drops(timeline.scenario.warmup) + peer_drops
        explained += random_losses + 5 * random_losses**0.5
        emulation = {
            name: {
                key: value - (before.get(name, {}).get(key, 0) if key.endswith("frames") else 0)
                for key, value in stats.items()
            }
            for name, stats in self._lab.emulation_stats().items()
        }
        return Health(
            sent_packets=int(sent.sum()),
            unexplained_losses=max(int(lost - explained), 0),
            missed_captures=sum(capture.missed() for capture in self._captures),
            datagrams=sum(outcome.datagrams for outcome in outcomes),
            late_datagrams=sum(outcome.late_datagrams for outcome in outcomes),
            failed_connections=sum(outcome.failed_connections for outcome in outcomes),
            emulation=emulation,
            cores=len(os.sched_getaffinity(0)),
            tcp_memory_pressures=sum(map(self._tcp_memory_pressures, timeline.traffic.plans)),
        )
