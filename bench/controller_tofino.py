"""A period over BF Runtime, against the test server: `python -m bench.controller_tofino`.

The time includes the server's, which is Python. It says nothing of how long a chip takes.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

import yaml

from bench.metrics import Metric, present
from bench.rig import process
from rdcommon.errors import UserError
from rdctl.api import client
from rdctl.loop.switch import EPOCHS_PER_PERIOD
from rdctl.model import SwitchPlan
from rdlab.network.process import python
from rdlab.network.scheduling import cpu_s

SERVER = "tests.controller.targets.tofino.server.busy"
RATE_BPS = 1e9
# Every link's histogram has been read once by then, so all requests have been prepared.
WARM_UP_PERIODS = 17
PERIODS = 20
START_S = 60.0
MOST_CELLS = 17_920 / 20
"""Reading whole counters, as P4Runtime must, comes to over twenty times as many."""


def _health(socket: Path, ticks: int) -> dict[str, float]:
    """The switch's, once it has had so many ticks."""
    deadline = time.monotonic() + START_S
    while time.monotonic() < deadline:
        with suppress(client.NoController):
            # Naming a link keeps the answer short.
            [health] = client.request(socket, {"command": "show", "scope": "s1:0"})["switches"]
            if health["ticks"] >= ticks:
                return {key: health[key] for key in ("ticks", "tick_seconds", "missed_periods")}
        time.sleep(1)
    raise UserError(f"the controller did not tick:\n{socket.with_name('log').read_text()}")


def _a_period(ports: list[int]) -> dict[str, float] | None:
    """The mean growth of the controller's and the server's totals. None if there is no SDE."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        words = [sys.executable, "-m", SERVER, *map(str, (folder, RATE_BPS, *ports))]
        server = stack.enter_context(
            subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        )
        orders, answers = server.stdin, server.stdout
        assert orders
        assert answers
        if not (tcp_port := answers.readline()):
            if server.wait():
                raise UserError("the test server failed")
            return None
        tofino = {
            "bfrt_port": int(tcp_port),
            "sde_install": str(folder),
            "ports": {port: {"speed": "10G"} for port in ports},
        }
        links = {port: {"rate": f"{RATE_BPS:.0f}bit"} for port in ports}
        switches = {"s1": {"target": "tofino", "tofino": tofino, "links": links}}
        socket, config = folder / "socket", folder / "config.yaml"
        config.write_text(
            yaml.safe_dump({"socket": str(socket), "metrics": "off", "switches": switches})
        )
        pid = stack.enter_context(process(python("rdctl", "run", config), folder / "log"))

        def totals(periods: int) -> dict[str, float]:
            health = _health(socket, periods * EPOCHS_PER_PERIOD)
            print(file=orders, flush=True)
            used_s = {"controller": cpu_s(pid), "server": cpu_s(server.pid)}
            return health | used_s | dict(json.loads(answers.readline()))

        first, last = totals(WARM_UP_PERIODS), totals(WARM_UP_PERIODS + PERIODS)
    grown = {name: last[name] - first[name] for name in first}
    return {
        "seconds": grown["tick_seconds"] / grown["ticks"] * EPOCHS_PER_PERIOD,
        "missed": grown["missed_periods"],
        **{
            name: grown[name] / grown["epochs"] * EPOCHS_PER_PERIOD
            for name in ("cells", "syncs", "writes", "controller", "server")
        },
    }


def metrics() -> Iterator[Metric]:
    if (one := _a_period([0])) is None:
        print("skipped: no SDE source tree in $SDE, or around a run_switchd.sh on PATH")
        return
    yield Metric("counter cells read in a period, for 1 link", one["cells"], "", MOST_CELLS)
    yield Metric("  counter syncs", one["syncs"])
    yield Metric("  the period's work", 1e3 * one["seconds"], "ms")
    many = _a_period([128 * pipe + 4 * number for pipe in range(4) for number in range(16)])
    assert many
    most_ms = 1e3 * SwitchPlan.period_s / 4
    yield Metric("a period's work for 64 busy links", 1e3 * many["seconds"], "ms", most_ms)
    yield Metric("  the controller's CPU time", 1e3 * many["controller"], "ms")
    yield Metric("  the test server's CPU time", 1e3 * many["server"], "ms")
    yield Metric("  counter cells read", many["cells"])
    yield Metric("  counter syncs", many["syncs"])
    yield Metric("  entries and queue settings written", many["writes"])
    yield Metric("  missed periods", many["missed"], "", 0)


def main() -> None:
    present(metrics)


if __name__ == "__main__":
    main()
