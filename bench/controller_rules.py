"""A controller with 1,000 rules beside one with ten: `python -m bench.controller_rules`."""

import os
import signal
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from bench.metrics import Metric, present
from bench.rig import ADDRESS, private_veths, process, switch_command
from bench.timing import fastest_s
from rdcommon.errors import UserError
from rdctl.api import client
from rdlab.network.process import python

METRICS = "127.0.0.1:9464"
WATCH_S = 4.0


def _config(folder: Path, numbers: range) -> str:
    rules = (
        f"      - {{name: r{n}, source: 10.{n >> 8}.{n & 255}.0/24, protocol: udp, "
        f"destination_port: {5000 + n}, class: D}}"
        for n in reversed(numbers)
    )
    return "\n".join(
        [
            f"socket: {folder / 'socket'}\nmetrics: {METRICS}\nswitches:\n  s1:",
            f"    target: embedded\n    address: {ADDRESS}\n    forwarding: {{pairs: [[1, 2]]}}",
            "    links: {2: {rate: 1Gbit}}\n    untrusted: [1]\n    rules:",
            *rules,
        ]
    )


def _seconds(work: Callable[[], object]) -> float:
    began = time.monotonic()
    work()
    return time.monotonic() - began


def _measure(folder: Path, count: int, pid: int) -> Iterator[Metric]:
    config, socket = folder / "config.yaml", folder / "socket"

    def show() -> dict[str, Any]:
        return client.request(socket, {"command": "show"})

    def reload(rules: int) -> None:
        """Returns at the first tick after the entries have been written."""
        config.write_text(_config(folder, range(rules)))
        os.kill(pid, signal.SIGHUP)
        _wait(lambda: len(show()["rules"]) == rules + 1)
        ticks = show()["switches"][0]["ticks"]
        _wait(lambda: show()["switches"][0]["ticks"] > ticks)

    def scrape() -> None:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://{METRICS}/metrics") as reply:
            reply.read()

    missed = show()["switches"][0]["missed_periods"]
    yield Metric(
        f"{count} rules: a reload that adds them", 1e3 * _seconds(lambda: reload(count)), "ms"
    )
    time.sleep(1)
    [before] = show()["switches"]
    time.sleep(WATCH_S)
    [after] = show()["switches"]
    tick_s = (after["tick_seconds"] - before["tick_seconds"]) / (after["ticks"] - before["ticks"])
    yield Metric("  a tick", 1e3 * tick_s, "ms", 20)
    yield Metric(
        "  a reload that puts one more first", 1e3 * _seconds(lambda: reload(count + 1)), "ms"
    )
    yield Metric("  rdctl check", 1e3 * fastest_s("rdctl", "check", config), "ms")
    yield Metric("  rdctl show", 1e3 * fastest_s("rdctl", "show", "--socket", socket), "ms", 300)
    yield Metric("  a scrape of the metrics", 1e3 * _seconds(scrape), "ms")
    missed = show()["switches"][0]["missed_periods"] - missed
    yield Metric("  missed periods meanwhile", missed, "", 0)


def _wait(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        with suppress(client.NoController):
            if condition():
                return
        time.sleep(0.02)
    raise UserError("the controller did not put the rules in force in 60 s")


def metrics() -> Iterator[Metric]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        config, log = folder / "config.yaml", folder / "log"
        config.write_text(_config(folder, range(0)))
        stack.enter_context(private_veths())
        stack.enter_context(process(switch_command("embedded", True, folder), log))
        pid = stack.enter_context(process(python("rdctl", "run", config), log))
        _wait(lambda: bool(client.request(folder / "socket", {"command": "show"})["rules"]))
        for count in (10, 1000):
            yield from _measure(folder, count, pid)


def main() -> None:
    present(metrics)


if __name__ == "__main__":
    main()
