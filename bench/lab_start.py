"""How long a lab takes to start and stop: `python -m bench.lab_start`."""

import json
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from bench.metrics import Metric, growth, present
from rdlab.network.process import python
from rdlab.network.programs import BMV2

REPEATS = 3


def _timed(*words: object) -> tuple[float, str]:
    start = time.monotonic()
    output = subprocess.check_output(python("rdlab", *words), text=True)
    return time.monotonic() - start, output


def _cycle(topology: object, target: str, scratch: Path) -> tuple[float, float, float]:
    up_s, output = _timed("up", topology, "--target", target, "--socket", scratch / "socket")
    lab = "--lab", output.split()[1]
    try:
        exec_s, _ = _timed("exec", *lab, "h1", "--", "true")
    finally:
        down_s, _ = _timed("down", *lab)
    return up_s, exec_s, down_s


def _chain(scratch: Path, length: int) -> Path:
    names = [f"s{number}" for number in range(length)]
    core = [{"between": names[n : n + 2], "rate": "20Mbit"} for n in range(length - 1)]
    links = [["h1", names[0]], ["h2", names[-1]], *core]
    path = scratch / "chain.yaml"
    path.write_text(json.dumps({"hosts": ["h1", "h2"], "switches": names, "links": links}))
    return path


def metrics() -> Iterator[Metric]:
    with tempfile.TemporaryDirectory() as directory:
        scratch = Path(directory)
        for target in ["embedded", *["bmv2"] * bool(shutil.which(BMV2))]:
            cycles = [_cycle("dumbbell", target, scratch) for _ in range(REPEATS)]
            up_s, exec_s, down_s = map(statistics.median, zip(*cycles, strict=True))
            yield Metric(f"{target} dumbbell: rdlab up", up_s, "s")
            yield Metric(f"{target} dumbbell: rdlab exec", exec_s, "s")
            yield Metric(f"{target} dumbbell: rdlab up and down", up_s + down_s, "s", most=3)
        times_s = (sum(_cycle(_chain(scratch, n), "embedded", scratch)[::2]) for n in (1, 10))
        yield from growth("one embedded switch: rdlab up and down", times_s, "s")


if __name__ == "__main__":
    present(metrics)
