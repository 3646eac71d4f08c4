"""RD under the lab's heaviest loads: `python -m bench.lab_load [CASE]...`.

The cases are those of topologies/speed.yaml: 1 Gbit/s, the thesis's 400 flows, and 2,000 flows.
"""

import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from bench.metrics import Metric, present
from rdcommon.errors import UserError
from rdlab.network.process import python

MEMORY_GOALS_MB = {"gigabit": None, "thesis": 500, "crowd": None}


def _kilobytes(path: Path, *keys: str) -> int:
    text = path.read_text()
    return sum(int(number) for key in keys for number in re.findall(rf"(?m)^{key}: +(\d+)", text))


def _memory_mb(root: int) -> float:
    """What a process and its children have resident, with shared pages counted once."""
    total_kb = 0
    for status in Path("/proc").glob("[0-9]*/status"):
        with suppress(OSError):
            if re.search(rf"(?m)^P?Pid:\t{root}$", status.read_text()):
                total_kb += _kilobytes(status.with_name("smaps_rollup"), "Pss")
    return total_kb * 1024 / 1e6


def _kernel_mb() -> float:
    """Kernel memory for sockets, buffers and namespaces. Run nothing else: it is machine-wide."""
    return _kilobytes(Path("/proc/meminfo"), "SUnreclaim") * 1024 / 1e6


def _case(name: str) -> Iterator[Metric]:
    with tempfile.TemporaryDirectory() as out:
        words = ["run", "speed", "--case", name, "--out", out]
        start, peak_mb, kernel_mb = time.monotonic(), 0.0, _kernel_mb()
        with subprocess.Popen(python("rdlab", *words), stdout=sys.stderr) as lab:
            while lab.poll() is None:
                peak_mb = max(peak_mb, _memory_mb(lab.pid) + _kernel_mb() - kernel_mb)
                time.sleep(1)
        if lab.returncode:
            raise UserError(f"{name}: the run failed or is invalid")
        elapsed_s = time.monotonic() - start
        [run] = json.loads(Path(out, "results.json").read_text())["runs"]
    metrics, traffic_s = run["figures"], run["links"][run["main_link"]]["phases"][-1]["end_s"]
    yield Metric(f"{name}: R:D ratio", metrics["ratio"])
    yield Metric(f"{name}: its distance from k", 100 * metrics["ratio_error"], "%", most=10)
    yield Metric(f"{name}: link unused", 100 - 100 * metrics["utilisation"], "%", most=5)
    yield Metric(
        f"{name}: longest D wait, by the switch", 1e3 * metrics["D.switch_wait_max"], "ms", 10
    )
    yield Metric(f"{name}: longest D wait, at the hosts", 1e3 * metrics["D.wait_max"], "ms")
    yield Metric(f"{name}: D packets late at the hosts", 100 * metrics["D.late"], "%", most=0.1)
    yield Metric(f"{name}: processor", sum(run["health"]["cpu"].values()), "cores")
    yield Metric(f"{name}: peak memory in all", peak_mb, "MB", MEMORY_GOALS_MB[name])
    yield Metric(f"{name}: time beyond the traffic's own", elapsed_s - traffic_s, "s")


if __name__ == "__main__":
    present(lambda: (metric for name in sys.argv[1:] or MEMORY_GOALS_MB for metric in _case(name)))
