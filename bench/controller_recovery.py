"""How soon control returns after a failure, under traffic: `python -m bench.controller_recovery`.

The tests run the same drills, and check everything about them but the times.
"""

import os
import shutil
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise
from typing import Any

from bench.controller_traffic import FLOWS, LINK_RATE, Traffic
from bench.metrics import Metric, present
from rdcommon.errors import UserError
from rdctl.api import client
from rdlab.network import interfaces, netns, programs
from rdlab.network.cabling import Target
from rdlab.network.lab import Lab
from rdlab.network.process import Process, python
from rdlab.topology import Topology

K = 3
D_MS = 8
KILLS = 5

Report = dict[str, Any]


def _is_primary(report: Report) -> bool:
    return bool(report["switches"][0]["state"] == "primary")


def _counts_right(report: Report) -> bool:
    return any(
        all(round(link["classes"][name]["flows"]) == count for name, count in FLOWS.items())
        for link in report["links"]
    )


class Drill:
    """A switch under traffic. Each method that injects a failure returns the recovery time."""

    def __init__(self, lab: Lab, traffic: Traffic) -> None:
        self.lab = lab
        self.primary = lab.controller
        self._standby = lab.process("standby", None, python("rdctl", "run", lab.config_path))
        self._traffic = traffic
        client.request(lab.socket, {"command": "set", "k": K, "d": f"{D_MS}ms"})
        self._wait(_counts_right)
        self.start_recording()

    def start_recording(self) -> None:
        self._first = len(self._traffic.arrivals)

    def delays_ms(self, name: str) -> list[float]:
        """One class's delays from host to host since the recording began, in order of size."""
        arrivals = self._traffic.arrivals[self._first :]
        return sorted(1e3 * each.delay_s for each in arrivals if each.name == name)

    def longest_gap_ms(self) -> float:
        """The longest that the link was silent since the recording began."""
        times = [each.at_s for each in self._traffic.arrivals[self._first :]]
        return 1e3 * max(later - earlier for earlier, later in pairwise(times))

    def _wait(self, condition: Callable[[Report], bool]) -> float:
        def holds() -> bool:
            with suppress(UserError):
                report = client.request(self.lab.socket, {"command": "show"}, timeout_s=0.1)
                return report["pid"] == self.primary.pid and condition(report)
            return False

        began = time.monotonic()
        self.primary.wait_for(holds)
        return time.monotonic() - began

    def kill_controller(self) -> float:
        """The seconds until the restarted controller shows the right flow counts."""
        self.primary.kill()
        self.primary.start()
        return self._wait(_counts_right)

    def restart_switch(self) -> float:
        """The seconds from when the restarted switch listens until it forwards again."""
        switch = self.lab.switches["s1"]
        switch.kill()
        self._wait(lambda report: not _is_primary(report))
        switch.start()
        self.lab.wait_for_switch("s1")
        arrived = len(self._traffic.arrivals)
        taken_s = self._wait(lambda r: _is_primary(r) and len(self._traffic.arrivals) > arrived)
        self._wait(_counts_right)
        return taken_s

    def start_standby(self) -> Process:
        standby = self._standby
        standby.start()
        standby.wait_for(lambda: "s1: standby" in standby.output())
        return standby

    def fail_over(self, number: signal.Signals) -> float:
        """The seconds from the signal until the standby is primary and has the socket."""
        self.primary, self._standby = self._standby, self.primary
        os.kill(self._standby.pid, number)
        taken_s = self._wait(_is_primary)
        self._standby.kill()
        self._wait(_counts_right)
        return taken_s


@contextmanager
def drill(target: Target) -> Iterator[Drill]:
    links = [
        {"between": ["h1", "s1"]},
        # R's long wait shows that the queues are in force, so all of R is kept in its own queue.
        {"between": ["h2", "s1"], "managed": True, "rate": LINK_RATE, "rd": {"promote": False}},
    ]
    network = Topology.model_validate({"hosts": ["h1", "h2"], "switches": ["s1"], "links": links})
    with Lab(network, target) as lab:
        for host in network.hosts:
            # A new host's multicast reports would be one more flow for some seconds.
            with lab.inside(host):
                netns.sysctl({"ipv6/conf/eth0/disable_ipv6": 1})
        interfaces.pin_neighbours(network, lab.claim, [("h1", "h2", False)])
        with Traffic(lab) as traffic:
            yield Drill(lab, traffic)


def _metrics_of(target: Target) -> Iterator[Metric]:
    with drill(target) as run:
        slowest = max(run.kill_controller() for _ in range(KILLS))
        yield Metric(f"{target}: right counts after kill -9, slowest of {KILLS}", slowest, "s", 2)
        for number, what in ((signal.SIGKILL, "is killed"), (signal.SIGSTOP, "hangs")):
            run.start_standby()
            yield Metric(
                f"{target}: takeover when the primary {what}", run.fail_over(number), "s", 2
            )
        delays = run.delays_ms("D")
        yield Metric(f"{target}: longest silence of the link meanwhile", run.longest_gap_ms(), "ms")
        yield Metric(
            f"{target}: D from host to host, d = {D_MS}ms, p99",
            delays[len(delays) * 99 // 100],
            "ms",
        )
        yield Metric(f"{target}: D from host to host, most of {len(delays)}", delays[-1], "ms")
        yield Metric(f"{target}: a restarted switch forwards again", run.restart_switch(), "s", 2)


def metrics() -> Iterator[Metric]:
    yield from _metrics_of("embedded")
    if shutil.which(programs.BMV2):
        yield from _metrics_of("bmv2")
    else:
        print(f"{programs.BMV2} is not on PATH, so only the embedded switch was measured")


def main() -> None:
    present(metrics)


if __name__ == "__main__":
    main()
